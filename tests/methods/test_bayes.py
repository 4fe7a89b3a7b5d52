"""The reference is likelihood times prior, on a grid or under numerical integration."""

from functools import cache

import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import quad
from sympy import exp, pi, sqrt

import derive

x, t = sp.symbols("x t")
# The density, the prior, the parameter's range, the family and the observations.
MODELS = {
    "coin": (t**x * (1 - t) ** (1 - x), t * (1 - t) ** 2, (0, 1), "Beta", st.integers(0, 1)),
    "geometric": (t * (1 - t) ** x, 1 - t, (0, 1), "Beta", st.integers(0, 4)),
    "waits": (t * exp(-t * x), t * exp(-3 * t), (0, np.inf), "Gamma", st.floats(0.1, 3)),
    "variance": (
        exp(-(x**2) / (2 * t)) / sqrt(2 * pi * t),
        exp(-2 / t) / t**4,
        (0, np.inf),
        "inverse Gamma",
        st.floats(-2, 2),
    ),
    "mean": (
        exp(-((x - t) ** 2) / 8),
        exp(-((t - 1) ** 2) / 2),
        (-np.inf, np.inf),
        "normal",
        st.floats(-3, 3),
    ),
}


@cache
def derived(name):
    density, prior, *_ = MODELS[name]
    law, mode = derive.posterior(density, x, t, prior), derive.map_estimate(density, x, t, prior)
    values = sp.lambdify(
        [law.sample, law.size, t], [law.result, law.mean, mode.result[t]], "mpmath"
    )
    return law, mode, values, sp.lambdify([x, t], density), sp.lambdify(t, prior)


@pytest.mark.parametrize("name", MODELS)
@settings(max_examples=4)
@given(data=st.data())
def test_posterior_mean_and_mode_are_those_of_likelihood_times_prior(name, data):
    law, mode, values, density, prior = derived(name)
    *_, span, family, observation = MODELS[name]
    sample = data.draw(st.lists(observation, min_size=1, max_size=5))
    assert (law.status, mode.status, law.family) == ("proved", "proved", family)

    def weight(point):
        return prior(point) * np.prod([density(value, point) for value in sample])

    mass = quad(weight, *span, epsabs=0)[0]
    height, mean, peak = map(float, values([None, *sample], len(sample), 0.4))
    assert height == pytest.approx(weight(0.4) / mass, rel=1e-6)
    first = quad(lambda point: point * weight(point) / mass, *span)[0]
    assert mean == pytest.approx(first, rel=1e-6, abs=1e-7)
    assert weight(peak) > max(weight(peak - 1e-3), weight(peak + 1e-3))


def test_a_pareto_prior_on_the_end_of_a_uniform_law_is_conjugate():
    law = derive.posterior(1 / t, x, t, t**-3, given=[x >= 0, x <= t, t >= 2])
    values = sp.lambdify([law.sample, law.size, t], [law.result, law.mean], "math")
    assert (law.status, law.family) == ("proved", "Pareto")
    # Two observations make the kernel t⁻⁵, above the larger of 2 and the largest observation.
    assert values([None, 1, 3], 2, 4) == pytest.approx([4 * 3**4 / 4**5, 4])
    assert values([None, 1, 1], 2, 4) == pytest.approx([4 * 2**4 / 4**5, 8 / 3])


def test_a_cut_range_is_not_taken_for_the_whole_family():
    law = derive.posterior(t**x * (1 - t) ** (1 - x), x, t, 1, given=[t < sp.Rational(1, 2)])
    assert law.family is None
    assert [node.limits for node in law.result.atoms(sp.Integral)] == [((t, 0, sp.Rational(1, 2)),)]


def test_a_prior_must_not_see_the_data():
    with pytest.raises(ValueError, match="must not depend on the observation"):
        derive.posterior(t * exp(-t * x), x, t, exp(-t * x))
