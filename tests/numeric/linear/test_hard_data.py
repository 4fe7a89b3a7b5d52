import numpy as np
import pytest
import sympy as sp
from flint import fmpq, fmpq_mat
from scipy import optimize, sparse

from numeric import Loss, fit
from numeric.solvers import ConvergenceWarning, Status
from tests.numeric.linear.cases import (
    HUBER,
    LOGISTIC,
    POISSON,
    SLOPES,
    SQUARED,
    r,
    sample,
    violation,
    y,
    z,
)  # fmt: skip

pytestmark = pytest.mark.filterwarnings("error")


def unbounded(*arguments, **options):
    with pytest.warns(ConvergenceWarning, match="no finite coefficients"):
        return fit(*arguments, **options).status is Status.UNBOUNDED


@pytest.mark.parametrize("n", [10, 300, 40_000])
def test_separable_classes_have_no_fit_until_they_are_penalised(n):
    X, _ = sample("logistic", n)
    ys = X[:, 0] + X[:, 1] > 0.1
    assert unbounded(LOGISTIC, X, ys)
    assert violation(fit(LOGISTIC, X, ys, l2=1e-8), SLOPES["logistic"][1], X, ys) < 1e-9


@pytest.mark.parametrize("kind", ["logistic", "poisson"])
@pytest.mark.parametrize(("n", "group"), [(100, 1), (100, 20), (40_000, 1), (40_000, 50)])
@pytest.mark.parametrize("reference", [False, True])
def test_a_group_of_zeros_is_found_to_separate(kind, n, group, reference):
    X, ys = sample(kind, n)
    X[:, 0] = (np.arange(n) < group) != reference
    ys[:group] = 0
    assert unbounded(SLOPES[kind][0], X, ys)


def test_one_separated_row_among_very_many_is_found():
    random = np.random.default_rng(0)
    X = np.column_stack([np.arange(400_000) == 5, random.normal(size=(400_000, 2))])
    ys = X[:, 1] + random.logistic(size=len(X)) > 7
    assert unbounded(LOGISTIC, X, ys)


@pytest.mark.parametrize("penalties", [{}, {"l2": 1}, {"l1": 1}])
def test_one_class_alone_has_no_intercept(penalties):
    assert unbounded(LOGISTIC, sample("logistic")[0], np.ones(200), **penalties)


def test_a_loss_without_a_lower_bound_has_no_fit():
    X, ys = sample("poisson")
    with pytest.raises(ValueError, match="no lower bound"):
        fit(POISSON, X, -1 - ys)
    assert unbounded(Loss(-(r**2), z, y), X, ys)


def test_one_overlapping_pair_or_a_far_row_is_not_separation():
    X = np.linspace(-50, 50, 400)[:, None]
    ys = X[:, 0] > 0
    ys[[199, 200]] = True, False
    assert fit(LOGISTIC, X, ys).converged
    X, ys = sample("logistic", p=1)
    plain = fit(LOGISTIC, X, ys)
    far = fit(LOGISTIC, np.vstack([X, 1e7 * plain.coef]), np.append(ys, 1))
    np.testing.assert_allclose(far.coef, plain.coef)


@pytest.mark.parametrize("kind", SLOPES)
@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_dependent_columns_share_their_slope_and_have_no_errors(kind, convert):
    loss = SLOPES[kind][0]
    X, ys = sample(kind, p=2)
    plain = fit(loss, X, ys)
    wider = np.column_stack([X, 3 * X[:, 1], np.full(len(X), 0.1), np.zeros(len(X))])
    result = fit(loss, convert(wider), ys)
    shares = [plain.coef[0], plain.coef[1] / 10, plain.coef[1] * 3 / 10, 0, 0]
    np.testing.assert_allclose(result.coef, shares, atol=1e-9)
    np.testing.assert_allclose(result.stderr, [plain.stderr[0], *[np.nan] * 4], rtol=1e-6)
    lasso = fit(loss, convert(wider), ys, l1=0.01)
    assert violation(lasso, SLOPES[kind][1], wider, ys) < 1e-8


def test_dummies_that_add_up_to_the_intercept_are_fitted_on_many_rows():
    X, ys = sample("poisson", 40_000, 2)
    group = X[:, 0] > 0
    result = fit(POISSON, np.column_stack([group, ~group, X[:, 1]]), ys)
    plain = fit(POISSON, np.column_stack([group, X[:, 1]]), ys)
    np.testing.assert_allclose(result.stderr, [np.nan, np.nan, plain.stderr[1]], rtol=1e-6)


def test_a_column_of_zeros_alone_has_no_slope_and_no_error():
    result = fit(POISSON, np.zeros((5, 1)), np.arange(5), intercept=False)
    assert result.coef == 0 and result.objective == 1 and np.isnan(result.stderr)


def test_more_columns_than_rows_give_the_shortest_interpolant():
    X, ys = sample("squared", 8, 20)
    result = fit(SQUARED, X, ys, intercept=False)
    np.testing.assert_allclose(result.coef, np.linalg.pinv(X) @ ys, atol=1e-10)


def test_nearly_dependent_columns_are_resolved():
    x = np.linspace(1, 3, 60)
    X, ys = x[:, None] ** np.arange(1, 9), np.sin(5 * x)
    rows = np.column_stack([X, np.ones(60), ys])
    A, b = (
        fmpq_mat([[fmpq(*v.as_integer_ratio()) for v in row] for row in part])
        for part in (rows[:, :-1], rows[:, -1:])
    )
    exact = [float(v) for v in (A.transpose() * A).solve(A.transpose() * b).entries()]
    np.testing.assert_allclose(fit(SQUARED, X, ys).coef, exact[:-1], rtol=1e-7)


@pytest.mark.parametrize("scale", [1e-9, 1e3, 1e6])
def test_targets_of_any_size_are_fitted(scale):
    X, ys = sample("squared")
    result = fit(HUBER, X, scale * ys)
    assert violation(result, SLOPES["huber"][1], X, scale * ys) < 1e-8 * min(scale, 1)
    result = fit(Loss(sp.log(sp.cosh(r)), z, y), X, scale * ys)
    assert violation(result, lambda z, y: np.tanh(z - y), X, scale * ys) < 1e-7 * min(scale, 1)
    X, counts = sample("poisson")
    np.testing.assert_allclose(fit(POISSON, X, scale * counts).coef, fit(POISSON, X, counts).coef)


def test_a_loss_that_is_nearly_kinked_converges_with_many_columns_or_a_penalty():
    X, ys = sample("squared", 400, 30)
    for l2 in (0, 1e-3):
        assert violation(fit(HUBER, X, 1e6 * ys, l2=l2), SLOPES["huber"][1], X, 1e6 * ys) < 1e-7


def test_an_exact_fit_converges():
    X, _ = sample("squared")
    signal = X @ [1, 0, -2, 0.5] + 1
    for loss, ys in ((SQUARED, signal), (POISSON, np.exp(signal)), (Loss(r**4, z, y), signal)):
        np.testing.assert_allclose(fit(loss, X, ys).coef, [1, 0, -2, 0.5], atol=1e-9)


def test_a_loss_that_is_undefined_at_zero_is_fitted():
    X, _ = sample("poisson")
    ys = np.random.default_rng(0).poisson(20 + 2 * X[:, 0])
    result = fit(Loss(z - y * sp.log(z), z, y), X, ys)
    assert violation(result, lambda z, y: 1 - y / z, X, ys) < 1e-10


@pytest.mark.parametrize("formula", [sp.log(1 + r**2), 1 - sp.exp(-(r**2) / 50)])
def test_a_robust_loss_that_is_not_convex_finds_the_line_among_outliers(formula):
    random = np.random.default_rng(0)
    X = random.normal(size=(300, 2))
    ys = X @ [200, -100] + 1000 + random.normal(size=300)
    ys[:15] += 80
    result = fit(Loss(formula, z, y), X, ys)
    assert "local minimum" in result.reason
    np.testing.assert_allclose(result.coef, [200, -100], atol=0.3)


def test_a_saddle_is_left_and_a_plateau_is_reported():
    X, _ = sample("squared")
    ys = (X @ [1, 2, 0, 0]) ** 2
    result = fit(Loss((z**2 - y) ** 2, z, y), X, ys, intercept=False)
    np.testing.assert_allclose(abs(result.coef), [1, 2, 0, 0], atol=1e-8)
    mistakes = Loss(sp.Piecewise((1, y * z <= 0), (0, True)), z, y)
    with pytest.warns(ConvergenceWarning):
        assert not fit(mistakes, X, np.sign(np.sin(ys * 50) + X[:, 0])).converged


def test_a_run_that_is_cut_short_says_so():
    with pytest.warns(ConvergenceWarning, match="step limit"):
        result = fit(LOGISTIC, *sample("logistic"), max_steps=1)
    with pytest.raises(ValueError, match="did not converge"):
        result.covariance()


def least_pinball(X, ys, level, l1):
    """The optimum of the linear programme in w⁺, w⁻, b, and the residuals' two signs."""
    n, p = X.shape
    costs = np.r_[np.full(2 * p, l1), 0, np.full(n, level / n), np.full(n, (1 - level) / n)]
    rows = sparse.hstack([X, -X, np.ones((n, 1)), sparse.eye(n), -sparse.eye(n)])
    bounds = [(0, None)] * (2 * p) + [(None, None)] + [(0, None)] * (2 * n)
    return optimize.linprog(costs, A_eq=rows, b_eq=ys, bounds=bounds).fun


LEVEL = sp.Rational(4, 5)
PINBALLS = [
    sp.Max(LEVEL * r, (LEVEL - 1) * r),
    sp.Piecewise((LEVEL * r, r >= 0), ((LEVEL - 1) * r, True)),
    r * (LEVEL - sp.Piecewise((1, r < 0), (0, True))),
    abs(r) / 2 + (LEVEL - sp.S.Half) * r,
]


@pytest.mark.parametrize("formula", PINBALLS)
@pytest.mark.parametrize(("kind", "l1"), [("squared", 0), ("squared", 0.03), ("poisson", 0)])
def test_a_kinked_loss_reaches_the_optimum_of_its_linear_programme(formula, kind, l1):
    X, ys = sample(kind)
    X = X.round() if kind == "poisson" else X  # Ties put many rows on their kinks at once.
    result = fit(Loss(formula, z, y), X, ys, l1=l1)
    assert result.objective == pytest.approx(least_pinball(X, ys, 0.8, l1), rel=1e-10)


def test_the_hinge_loss_gives_the_support_vector_machine():
    from sklearn.svm import SVC

    hinge = Loss(sp.Max(0, 1 - y * z), z, y)
    X, labels = sample("logistic")
    result = fit(hinge, X, 2 * labels - 1, l2=0.05)
    machine = SVC(kernel="linear", C=1 / (0.05 * len(X)), tol=1e-10).fit(X, labels)
    np.testing.assert_allclose(result.coef, machine.coef_[0], atol=1e-5)
    assert fit(hinge, X, np.sign(X[:, 0])).objective < 1e-12


@pytest.mark.parametrize("penalties", [{}, {"l1": 1e-3}])
def test_labels_in_the_wrong_coding_have_no_fit(penalties):
    X, ys = sample("logistic")
    for labels in (2 * ys - 1, ys + 1):
        with pytest.raises(ValueError, match="no lower bound"):
            fit(LOGISTIC, X, labels, **penalties)


@pytest.mark.parametrize(("loss", "far"), [(Loss(PINBALLS[0], z, y), 1e15), (HUBER, 1e37)])
def test_a_robust_fit_does_not_depend_on_how_far_its_outliers_lie(loss, far):
    X, ys = sample("squared")
    near, far = (fit(loss, X, np.r_[[top] * 3, ys[3:]]) for top in (1e3, far))
    np.testing.assert_allclose(far.coef, near.coef, atol=1e-8)


def test_a_kinked_loss_fits_targets_that_are_far_from_zero():
    X, ys = sample("squared")
    result = fit(Loss(PINBALLS[0], z, y), X, ys + 1e8)
    assert result.objective == pytest.approx(least_pinball(X, ys, 0.8, 0), rel=1e-7)


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("scale", "offset", "l2"), [(1, 1e8, 1), (1e3, 0, 1e-6)])
def test_a_wide_ridge_fit_is_that_of_the_singular_values(convert, scale, offset, l2):
    X, ys = sample("squared", 40, 700)
    X *= np.geomspace(1 / scale, scale, 700)
    left, values, right = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)
    exact = ((ys - ys.mean()) @ left * values / (values**2 + 40 * l2))[:-1] @ right[:-1]
    result = fit(SQUARED, convert(X), ys + offset, l2=l2)
    np.testing.assert_allclose(result.coef, exact, atol=1e-7 * abs(exact).max())
    assert result.predict(X).mean() == pytest.approx(ys.mean() + offset, rel=1e-10)
