"""The solvers against their theory, on generated problems."""

import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_diabetes

from numeric import minimize
from numeric.solvers import ConvergenceWarning, Status

pytestmark = pytest.mark.filterwarnings("error")
N, m, i, j = sp.symbols("N m i j", integer=True, positive=True)
X, Y, w = map(sp.IndexedBase, "XYw")
b = sp.Symbol("b")
score = sp.Sum(X[i, j] * w[j], (j, 1, m))
MSE = sp.Sum((score - Y[i]) ** 2, (i, 1, N)) / N
LOG_LOSS = sp.Sum(sp.log(1 + sp.exp(score)) - Y[i] * score, (i, 1, N)) / N
examples = settings(derandomize=True, deadline=None, max_examples=15)


@st.composite
def regressions(draw):
    """Data, a start, the least-squares solution, and the Hessian's eigenvalues."""
    random, columns = np.random.default_rng(draw(st.integers(0, 999))), draw(st.integers(1, 4))
    design, targets = random.normal(size=(24, columns)), random.normal(size=24)
    start = {w: 3 * random.normal(size=columns)}
    curvatures = np.linalg.eigvalsh(2 * design.T @ design / 24)
    return {X: design, Y: targets}, start, np.linalg.lstsq(design, targets)[0], curvatures


@examples
@given(regressions(), st.floats(0.1, 1.9))
def test_descent_obeys_the_descent_lemma_and_its_rate_on_a_quadratic(problem, share):
    data, start, solution, curvatures = problem
    rate = share / curvatures[-1]
    trace = minimize(
        MSE, start, data, method="gradient", rate=rate, max_steps=15, tolerance=0
    ).trace
    promised = rate * (1 - share / 2) * trace.gradient_norms[:-1] ** 2
    assert (np.diff(trace.values) <= -promised + 1e-12).all()
    distances = np.linalg.norm(trace.points - solution, axis=1)
    assert (distances[1:] <= abs(1 - rate * curvatures).max() * distances[:-1] + 1e-12).all()


@examples
@given(regressions(), st.floats(2.2, 50))
def test_a_rate_beyond_the_safe_one_is_reported_to_diverge(problem, share):
    data, start, _, curvatures = problem
    with pytest.warns(ConvergenceWarning, match="smaller rate"):
        result = minimize(
            MSE, start, data, method="gradient", rate=share / curvatures[-1], max_steps=99
        )
    assert result.status is Status.DIVERGED


@examples
@given(regressions())
def test_newton_solves_least_squares_in_one_step(problem):
    data, start, solution, _ = problem
    np.testing.assert_allclose(minimize(MSE, start, data).trace.points[1], solution, atol=1e-12)


@examples
@given(regressions())
def test_newton_descends_and_then_squares_its_error(problem):
    data, start, _, _ = problem
    data[Y] = 1 / (1 + np.exp(-data[Y]))
    trace = minimize(LOG_LOSS, start, data).trace
    assert (np.diff(trace.values) <= 1e-15).all()
    errors = np.linalg.norm(trace.points - trace.points[-1], axis=1)
    near = errors[:-1] < 0.05
    assert near.any() and (errors[1:][near] <= 5 * errors[:-1][near] ** 2 + 1e-14).all()


@examples
@given(regressions(), st.sampled_from([1, 4, 24]))
def test_the_batches_of_an_epoch_average_to_the_gradient(problem, size):
    data, start, _, _ = problem
    ridge = MSE + sp.Sum(w[j] ** 2, (j, 1, m)) / N
    steps = 24 // size
    options = {"batch_size": size, "rate": 1e-8, "max_steps": steps, "tolerance": 0}
    moved = minimize(ridge, start, data, method="sgd", **options).params[w] - start[w]
    gradient = 2 * (data[X].T @ (data[X] @ start[w] - data[Y]) + start[w]) / 24
    np.testing.assert_allclose(-moved / (1e-8 * steps), gradient, atol=1e-4)


@pytest.mark.parametrize("method", ["newton", "gradient", "sgd"])
def test_every_method_fits_the_diabetes_data(method):
    """The data of Efron, Hastie, Johnstone and Tibshirani (2004), which ship with scikit-learn."""
    design, targets = load_diabetes(return_X_y=True)
    design = design[:, :4] / design[:, :4].std(axis=0)
    objective = sp.Sum((score + b - Y[i]) ** 2, (i, 1, N)) / N
    result = minimize(objective, {w: np.zeros(4), b: 0}, {X: design, Y: targets}, method=method)
    solution = np.linalg.lstsq(np.column_stack([design, np.ones(len(design))]), targets)[0]
    assert result.converged and result.trace.names == ("w[1]", "w[2]", "w[3]", "w[4]", "b")
    np.testing.assert_allclose(np.append(result.params[w], result.params[b]), solution, rtol=1e-7)


def test_sgd_at_a_fixed_rate_is_seeded_and_does_not_claim_to_converge():
    random = np.random.default_rng(0)
    data = {X: random.normal(size=(64, 2)), Y: random.normal(size=64)}
    with pytest.warns(ConvergenceWarning, match="step limit"):
        ends = [
            minimize(
                MSE,
                {w: [1, 1]},
                data,
                method="sgd",
                rate=0.1,
                batch_size=4,
                seed=seed,
                max_steps=200,
            ).value
            for seed in (0, 0, 1)
        ]
    assert ends[0] == ends[1] != ends[2]


@pytest.mark.parametrize(
    "objective", [sp.log(MSE), sp.Sum(w[j] ** 2, (j, 1, m)), MSE + Y[1] * w[1]]
)
def test_sgd_refuses_an_objective_that_batches_would_bias(objective):
    with pytest.raises(ValueError, match="needs an objective"):
        minimize(objective, {w: [1, 1]}, {X: np.eye(2), Y: [3, 4]}, method="sgd")
