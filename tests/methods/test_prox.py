from functools import cache

import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

import derive

x, z, lam, d = sp.symbols("x z lam d")
PENALTIES = {
    "l1": lam * sp.Abs(x),
    "l0": lam * sp.Piecewise((0, sp.Eq(x, 0)), (1, True)),
    "ridge": lam * x**2,
    "elastic net": lam * sp.Abs(x) + d * x**2 / 2,
    "one-sided": lam * sp.Max(x, 0),
    "hinge": lam * sp.Max(1 - x, 0),
    "huber": lam * sp.Piecewise((x**2 / 2, sp.Abs(x) <= d), (d * (sp.Abs(x) - d / 2), True)),
    "dead zone": lam * sp.Max(sp.Abs(x) - d, 0),
    "box": sp.Piecewise((0, sp.Abs(x) <= d), (sp.oo, True)),
    "barrier": -lam * sp.log(x),
    "exponential": lam * sp.exp(x),
    "entropy": lam * x * sp.log(x),
    "reverse huber": sp.Piecewise((sp.Abs(x), sp.Abs(x) <= d), ((x**2 + d**2) / (2 * d), True)),
    "repelling": -lam * sp.Abs(x),
    "truncated": sp.Min(x**2, 1),
}
GRID = np.arange(-8000, 8001) / 1000


@cache
def derived(name):
    return derive.prox(PENALTIES[name], x, z)


@cache
def functions(name):
    objective = PENALTIES[name] + (x - z) ** 2 / 2
    return sp.lambdify([z, lam, d], derived(name).result), sp.lambdify([x, z, lam, d], objective)


@pytest.mark.parametrize("name", PENALTIES)
def test_each_map_is_proved(name):
    assert derived(name).status == "proved", derived(name).first_failure


@pytest.mark.parametrize("name", PENALTIES)
@settings(max_examples=10, deadline=None)
@given(values=st.tuples(st.floats(-5, 5), st.floats(0.05, 2), st.floats(0.05, 2)))
def test_no_point_of_a_grid_beats_the_map(name, values):
    prox, objective = functions(name)
    with np.errstate(all="ignore"):
        assert (
            objective(np.real(prox(*values)), *values)
            <= np.nanmin(objective(GRID, *values)) + 1e-12
        )


def test_soft_thresholding_is_right_on_both_sides_and_states_its_condition():
    values = [derived("l1").result.subs({lam: 1, z: point}) for point in (-3, -1, 0, 1, 3)]
    assert values == [-2, 0, 0, 0, 2]
    assert derived("l1").conditions == (lam >= 0,)


@pytest.mark.parametrize("weight", [sp.Rational(1, 10**8), sp.Integer(10**8)])
def test_a_threshold_is_found_at_any_scale(weight):
    derivation = derive.prox(weight * sp.Abs(x), x, z)
    assert derivation
    assert [derivation.result.subs(z, n * weight) for n in (-3, 1, 3)] == [
        -2 * weight,
        0,
        2 * weight,
    ]


def test_a_hypothesis_on_x_is_a_constraint_and_z_may_be_a_number():
    assert derive.prox(sp.Abs(x), x, -3, given=[x >= 0]).result == 0
    assert derive.prox(sp.Abs(x), x, -3).result == -2


def test_a_penalty_without_a_minimum_or_a_closed_form_is_not_proved():
    with pytest.raises(ValueError, match="no closed form"):
        derive.prox(sp.log(1 + sp.exp(x)), x, z)
    with pytest.raises(ValueError, match="no minimum"):
        derive.prox(-(x**2), x, z)


def test_a_kronecker_delta_counts_nonzero_weights():
    found = derive.prox(2 * (1 - sp.KroneckerDelta(x, 0)), x, z)
    assert found
    assert [found.result.subs(z, value) for value in (-3, 1, 3)] == [-3, 0, 3]


def test_a_penalty_in_another_variable_is_refused():
    with pytest.raises(ValueError, match="does not depend on x"):
        derive.prox(sp.Abs(d), x, z)
