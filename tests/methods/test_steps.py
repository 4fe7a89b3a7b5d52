import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

import derive
import numeric
from derive import minimizer

N, m = sp.symbols("N m", integer=True, positive=True)
a, b, x, y, rate = sp.symbols("a b x y alpha")
i = sp.Symbol("i", integer=True)
X, w, v = sp.MatrixSymbol("X", N, m), sp.MatrixSymbol("w", m, 1), sp.MatrixSymbol("y", N, 1)
squares = (X * w - v).T * (X * w - v)
f = sp.Function("f")


@pytest.fixture(scope="module")
def steps():
    descent = numeric.lambdify([X, v, w, rate], derive.gradient_step(squares, w, rate))
    return descent, numeric.lambdify([X, v, w], derive.newton_step(squares, w))


@settings(max_examples=25, deadline=None)
@given(seed=st.integers(0, 999), columns=st.integers(1, 5), share=st.floats(0.01, 0.99))
def test_on_least_squares_descent_falls_as_promised_and_newton_lands(steps, seed, columns, share):
    rng = np.random.default_rng(seed)
    data, targets, start = (
        rng.normal(size=(12, columns)),
        rng.normal(size=12),
        rng.normal(size=columns),
    )
    beta = 2 * np.linalg.eigvalsh(data.T @ data)[-1]
    alpha = share * 2 / beta
    slope = 2 * data.T @ (data @ start - targets)
    before, after = (
        np.sum((data @ point - targets) ** 2)
        for point in (start, start + steps[0](data, targets, start, alpha))
    )
    assert before - after >= alpha * (1 - alpha * beta / 2) * slope @ slope - 1e-9
    best = np.linalg.lstsq(data, targets)[0]
    assert start + steps[1](data, targets, start) == pytest.approx(best)


def test_the_steps_of_an_undefined_function_carry_their_conditions():
    descent, newton = derive.gradient_step(f(x), x, rate), derive.newton_step(f(x), x)
    assert descent and newton
    assert descent.result == -rate * f(x).diff(x)
    assert newton.result == -f(x).diff(x) / f(x).diff(x, 2)
    assert descent.conditions == (rate > 0,)
    assert newton.conditions == (f(x).diff(x, 2) > 0,)


def test_newton_in_several_variables_solves_a_quadratic():
    derivation = derive.newton_step((a - 1) ** 2 + (a + b - 5) ** 2, [a, b])
    assert derivation
    assert derivation.conditions == ()
    assert (sp.Matrix([a, b]) + derivation.result).expand() == sp.Matrix([1, 4])


def test_newton_on_a_concave_function_is_shown_to_be_a_maximum():
    derivation = derive.newton_step(-sp.exp(x), x)
    assert derivation
    assert derivation.result == -1
    assert any(isinstance(step.lhs, derive.ArgMax) for step in derivation.steps)


@pytest.mark.parametrize(
    ("objective", "step"), [(x**2 - y**2, [-x, -y]), (x**2 / y**2 + sp.log(y), None)]
)
def test_newton_at_a_saddle_claims_no_optimum(objective, step):
    derivation = derive.newton_step(objective, [x, y])
    assert derivation
    assert step is None or list(derivation.result) == step
    assert not any(step.lhs.has(derive.ArgMin, derive.ArgMax) for step in derivation.steps)


def test_steps_that_do_not_exist_are_refused():
    with pytest.raises(ValueError, match="singular"):
        derive.newton_step(3 * x, x)
    with pytest.raises(ValueError, match="positive"):
        derive.gradient_step(x**2, x, -0.1)


def test_minimizer_finds_the_mean_and_the_lower_of_two_wells():
    data = sp.IndexedBase("y")
    mean = minimizer(sp.Sum((data[i] - b) ** 2, (i, 1, N)), b)
    assert mean
    assert mean.result == sp.Sum(data[i], (i, 1, N)) / N
    well = minimizer(3 * x**4 - 4 * x**3 - 12 * x**2, x)
    assert well
    assert well.result == 2


@pytest.mark.parametrize(
    ("objective", "wrt", "given", "best"),
    [
        ((x - 2) ** 2, x, [x <= 1], 1),
        (x**3 - 3 * x, x, [x >= -3], -3),
        (abs(x - 1) + abs(x - 3) + abs(x - 7), x, [], 3),
        (x**2 + 2 * y**2, [x, y], [sp.Eq(x + y, 3)], sp.Matrix([2, 1])),
        (x + 2 * y, [x, y], [x >= 0, y >= 0, x + y >= 1], sp.Matrix([1, 0])),
    ],
)
def test_minimizer_finds_a_minimum_at_a_kink_or_an_edge(objective, wrt, given, best):
    found = minimizer(objective, wrt, given=given)
    assert found
    assert found.result == best


def test_minimizer_clips_a_minimum_that_may_leave_its_interval():
    found = minimizer((x - a) ** 2, x, given=[x >= 0, x <= 1])
    assert found
    assert [found.result.subs(a, value) for value in (-2, sp.S.Half, 3)] == [0, sp.S.Half, 1]


def test_minimizer_chooses_between_pieces_by_cases():
    found = minimizer(b * x**2 / 2 - a * x + abs(x), x, given=[b > 0])
    assert found
    assert [found.result.subs({a: value, b: 2}) for value in (-5, 1, 3)] == [-2, 0, 1]


def test_a_stationary_point_is_required_to_lie_in_an_open_domain():
    data = sp.IndexedBase("y")
    found = minimizer(sp.Sum(sp.log(x) + data[i] ** 2 / x, (i, 1, N)), x)
    assert found
    assert found.result == sp.Sum(data[i] ** 2, (i, 1, N)) / N
    assert (found.result > 0) in found.conditions


def test_minimizer_solves_for_a_matrix_on_either_side():
    data, targets = np.random.default_rng(0).normal(size=(2, 5, 3))
    W, Y = sp.MatrixSymbol("W", m, m), sp.MatrixSymbol("Y", N, m)
    best = np.linalg.lstsq(data, targets)[0]
    for residual, expected in ((X * W - Y, best), (W * X.T - Y.T, best.T)):
        found = minimizer(sp.Trace(residual.T * residual), W)
        assert found
        assert numeric.lambdify([X, Y], found.result)(data, targets) == pytest.approx(expected)


@pytest.mark.parametrize("objective", [x**3 - 3 * x, x])
def test_minimizer_refuses_what_has_no_minimum(objective):
    with pytest.raises(ValueError, match="found no minimum"):
        minimizer(objective, x)


def test_newton_on_huber_steps_within_the_curved_piece():
    huber = sp.Piecewise((x**2 / 2, abs(x) <= a), (a * (abs(x) - a / 2), True))
    step = derive.newton_step(huber, x)
    assert step
    assert step.result == -x
    assert not sp.And(*step.conditions).subs({a: 1, x: 2})


def test_a_step_is_proved_when_each_sample_has_its_own_kink():
    data = sp.IndexedBase("y")
    step = derive.gradient_step(sp.Sum(abs(data[i] - b), (i, 1, N)), b, 1)
    assert step
    assert numeric.lambdify([data, b], step.result)([1, 2, 9], 3) == -1


def test_a_step_is_proved_when_each_sample_has_a_smooth_join():
    data = sp.IndexedBase("y")
    step = derive.gradient_step(sp.Sum(sp.Max(0, data[i] - b) ** 2, (i, 1, N)), b, 1)
    assert step
    assert numeric.lambdify([data, b], step.result)([1, 3, 9], 3) == 12
