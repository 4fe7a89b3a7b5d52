import warnings

import numpy as np
import pytest
import sympy as sp

from numeric import minimize
from numeric.solvers import ConvergenceWarning, Status, progress

pytestmark = pytest.mark.filterwarnings("error")
x, y = sp.symbols("x y")
s = sp.Symbol("s", positive=True)
n, m, j = sp.symbols("n m j", integer=True, positive=True)
w, c = sp.IndexedBase("w"), sp.IndexedBase("c")
ROSENBROCK = (1 - x) ** 2 + 100 * (y - x**2) ** 2


@pytest.mark.parametrize(
    ("objective", "start", "given", "minimum"),
    [
        (ROSENBROCK, {x: -1.2, y: 1}, [], [1, 1]),
        (ROSENBROCK + 10**9, {x: -1.2, y: 1}, [], [1, 1]),
        (ROSENBROCK / 10**30, {x: -1.2, y: 1}, [], [1, 1]),
        ((x - 10**6) ** 2 + (y - 2e-6) ** 2 + (x * y - 2) ** 2, {x: 1, y: 1}, [], [1e6, 2e-6]),
        (sp.sqrt(1 + x**2), {x: 50}, [], [0]),
        (sp.exp(x) - 2 * x, {x: -300}, [], [np.log(2)]),
        (sp.exp(x) - 2 * x, {x: 300}, [], [np.log(2)]),
        (sp.log(1 + sp.exp(x)) - x / 2, {x: 900}, [], [0]),
        (((1 - sp.cos(x / 10**9)) * 10**18 - 2) ** 2, {x: 1}, [], [2]),
        (x**4, {x: 1}, [], [0]),
        (x**4, {x: 0}, [], [0]),
        (x**4 / 4 + x**3 / 3, {x: 1}, [], [-1]),
        (x**2 + (y**2 - 1) ** 2, {x: 0, y: 1e-3}, [], [0, 1]),
        (x - sp.log(x), {x: 40}, [], [1]),
        (s * sp.log(s), {s: 9}, [], [1 / np.e]),
        (abs(x - 2) + x**2 / 8, {x: -7}, [], [2]),
        (abs(x - y) + (x + y - 2) ** 2, {x: 5, y: 0}, [], [1, 1]),
        (sp.Max(x + y, -x, 3 - y), {x: 5, y: 0}, [], [-1, 2]),
        ((x + 1) ** 2, {x: 0}, [x >= 0], [0]),
        (x + y, {x: 0, y: 0}, [x**2 + y**2 <= 2], [-1, -1]),
        (x**2 + 2 * y**2, {x: 0, y: 0}, [sp.Eq(x + y, 3)], [2, 1]),
        (x**2 + 2 * y**2, {x: 0, y: 3}, [sp.Eq(x + y, 3), x <= 1], [1, 2]),
        ((x - 2) ** 2 + (y - 0.5) ** 2, {x: 0.1, y: 0.1}, [abs(x) + abs(y) <= 1], [1, 0]),
        ((x - 2) ** 2 + (y - 3) ** 2, {x: 0, y: 0}, [sp.Max(x, y) <= 1], [1, 1]),
        (x**2 + y**2, {x: 2e17, y: 1}, [x / 10 >= 10**16], [1e17, 0]),
        (x**2 + y**2 + s**2, {x: 0, y: 0, s: 1}, [sp.Eq(10**18 * x, 10**18), sp.Eq(y + s, 2)],
         [1, 1, 1]),
    ],
)  # fmt: skip
def test_newton_reaches_the_minimum(objective, start, given, minimum):
    result = minimize(objective, start, given=given)
    assert result.converged
    np.testing.assert_allclose(list(result.params.values()), minimum, rtol=1e-8, atol=1e-10)


@pytest.mark.parametrize("method", ["newton", "gradient"])
@pytest.mark.parametrize(
    ("objective", "start"),
    [
        (x, {x: 0}),
        (x / 10**30, {x: 1}),
        (x**3, {x: 1}),
        (1 + x**5, {x: 0}),
        (2 * y**3 + sp.sqrt(1 + x**2) + sp.exp(x), {x: -3.1, y: 1.45}),
        (x**2 - y**2, {x: 1, y: 0}),
        (x * y * (x - y), {x: 0, y: 0}),
        ((y - x**2) * (y - 2 * x**2), {x: 0, y: 0}),
        (-abs(x), {x: 0}),
        (sp.exp(-x), {x: 0}),
        (1 + sp.exp(-x) + y**2, {x: 0, y: 1}),
        (sp.log(1 + sp.exp(x - y)) + (x + y) ** 2, {x: 0, y: 1}),
        (1 / s, {s: 1}),
        (s**2 + s, {s: 1}),
        (sp.log(s), {s: 1}),
        (-sp.exp(-((x - 500) ** 2)), {x: 0}),
    ],
)
def test_an_objective_with_no_minimum_in_reach_never_converges(objective, start, method):
    with pytest.warns(ConvergenceWarning):
        assert not minimize(objective, start, method=method, max_steps=300).converged


@pytest.mark.parametrize("objective", [(x + y - 1) ** 2, (x * y - 1) ** 2, sp.cosh(x - 2 * y) - 1])
def test_a_valley_of_minima_converges(objective):
    assert minimize(objective, {x: 3, y: 2}).value < 1e-15


def test_pure_newton_reports_a_maximum_and_an_overshoot():
    with pytest.warns(ConvergenceWarning):
        assert minimize(sp.cos(x), {x: 0.3}, rate=1).status is Status.NOT_A_MINIMUM
        assert minimize(sp.sqrt(1 + x**2), {x: 1.1}, rate=1).status is Status.DIVERGED
    assert minimize(sp.cos(x), {x: 0.3}).value == pytest.approx(-1)


def test_vector_parameters_may_be_chained_kinked_or_constrained():
    chain = sp.Sum((w[j + 1] - w[j] - 1) ** 2, (j, 1, m - 1)) + w[1] ** 2
    np.testing.assert_allclose(minimize(chain, {w: np.ones(4)}).params[w], range(4), atol=1e-12)
    lasso = sp.Sum((w[j] - c[j]) ** 2 / 2 + abs(w[j]), (j, 1, m))
    found = minimize(lasso, {w: np.ones(3)}, {c: [3, 0.5, -2]}).params[w]
    np.testing.assert_allclose(found, [2, 0, -1], atol=1e-10)
    simplex = [sp.Eq(sp.Sum(w[j], (j, 1, m)), 1), w[j] >= 0]
    distance = sp.Sum((w[j] - c[j]) ** 2, (j, 1, m))
    found = minimize(distance, {w: np.ones(3)}, {c: [1, 0.5, -2]}, given=simplex).params[w]
    np.testing.assert_allclose(found, [0.75, 0.25, 0], atol=1e-10)


@pytest.mark.parametrize(
    ("constraint", "minimum"), [(w[1] ** 2 <= 1, [1, 0.5, -3]), (w[j] ** 2 <= 1, [1, 0.5, -1])]
)
def test_a_curved_constraint_indexes_arrays_as_the_objective_does(constraint, minimum):
    distance = sp.Sum((w[j] - c[j]) ** 2, (j, 1, m))
    result = minimize(distance, {w: np.zeros(3)}, {c: [2, 0.5, -3]}, given=[constraint])
    np.testing.assert_allclose(result.params[w], minimum, atol=1e-9)


def test_an_endless_fall_along_an_edge_is_unbounded():
    with pytest.warns(ConvergenceWarning):
        assert minimize(y - x, {x: 1, y: 1}, given=[x >= 0, y >= 0]).status is Status.UNBOUNDED


@pytest.mark.parametrize("columns", [1, 2])
def test_matrix_parameters_solve_ridge_regression(columns):
    A, W, B = (
        sp.MatrixSymbol("A", n, m),
        sp.MatrixSymbol("W", m, columns),
        sp.MatrixSymbol("B", n, columns),
    )
    random = np.random.default_rng(0)
    a, b = random.normal(size=(9, 3)), random.normal(size=(9, columns))
    objective = sp.Trace((A * W - B).T * (A * W - B)) + x * sp.Trace(W.T * W)
    found = minimize(objective, {W: np.zeros((3, columns))}, {A: a, B: b, x: 2}).params[W]
    np.testing.assert_allclose(found, np.linalg.solve(a.T @ a + 2 * np.eye(3), a.T @ b))


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((x * y, {x: 1}), {}, "y, which is in neither"),
        ((x**2, {x: 1, y: 1}), {}, "does not depend"),
        ((x**2, {}), {}, "empty"),
        ((x**2, {x: np.nan}), {}, r"start\[x\] must be finite"),
        ((x * y, {x: 1}, {y: [1, 2]}), {}, "one number"),
        ((x * y, {x: 1}, {y: []}), {}, "empty"),
        ((sp.log(x), {x: -1}), {}, "undefined"),
        ((s**2, {s: -1}), {}, "s > 0"),
        ((x**2 * s, {x: 1}, {s: -1}), {}, "s is declared positive"),
        ((x**2, {x: 1}), {"given": [x >= y]}, "y, which is in neither"),
        ((x**2, {x: 1}), {"method": "adam"}, "method"),
        ((x**2, {x: 1}), {"rate": -1}, "rate"),
        ((x**2, {x: 1}), {"given": [sp.Eq(x**2, 1)]}, "not linear"),
        ((sp.Sum(w[j] * c[j], (j, 1, m)), {w: [1, 2]}, {c: [1, 2, 3]}), {}, "c"),
    ],
)
def test_bad_input_is_refused_by_name(arguments, options, message):
    with pytest.raises(ValueError, match=message):
        minimize(*arguments, **options)


@pytest.mark.parametrize("terminal", [True, False])
def test_a_long_run_shows_progress_on_a_terminal_only(terminal, monkeypatch, capsys):
    monkeypatch.setattr(progress, "_PATIENCE", 0)
    monkeypatch.setattr("sys.stderr.isatty", lambda: terminal)
    minimize(ROSENBROCK, {x: -1.2, y: 1})
    assert ("minimize" in capsys.readouterr().err) == terminal


@pytest.mark.parametrize("offset", [1e9, 1e11, 1e13])
def test_data_far_from_zero_never_give_a_false_minimum(offset):
    spread, noise = np.random.default_rng(0).normal(size=(2, 200))
    inputs, targets = spread + offset, 2 * spread + noise + offset
    slope = np.polyfit(inputs - offset, targets - offset, 1)[0]
    squares = sp.Sum((w[j] - x - y * c[j]) ** 2, (j, 1, m))
    with warnings.catch_warnings(action="ignore"):
        found = minimize(squares, {x: 0, y: 0}, {c: inputs, w: targets})
    assert not found.converged or found.params[y] == pytest.approx(slope, rel=1e-5)
