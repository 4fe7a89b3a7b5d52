"""The reference is the density itself, evaluated in floats: no estimate may be beaten."""

from functools import cache

import numpy as np
import pytest
import sympy as sp
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from sympy import exp, pi, sqrt

import derive
import numeric
from derive.terms.binding import free_variables

x, y, a, b, c = sp.symbols("x y a b c")
REAL, POSITIVE, UNIT = st.floats(-4, 4), st.floats(0.2, 5), st.floats(0.05, 0.95)
COUNT, FLIP = st.integers(0, 6), st.integers(0, 1)
KNOWN = 7 / 4

# The density, the range of each parameter, and that of an observation; c is a known constant.
FAMILIES = {
    "Bernoulli": (a**x * (1 - a) ** (1 - x), {a: UNIT}, FLIP),
    "Bernoulli by cases": (sp.Piecewise((a, sp.Eq(x, 1)), (1 - a, True)), {a: UNIT}, FLIP),
    "Bernoulli by log-odds": (exp(a * x) / (1 + exp(a)), {a: REAL}, FLIP),
    "normal": (
        exp(-((x - a) ** 2) / (2 * b**2)) / sqrt(2 * pi * b**2),
        {a: REAL, b: POSITIVE},
        REAL,
    ),
    "normal with tied moments": (
        exp(-((x - a) ** 2) / (2 * a)) / sqrt(2 * pi * a),
        {a: POSITIVE},
        REAL,
    ),
    "Bernoulli by its bias": (((1 + a) / 2) ** x * ((1 - a) / 2) ** (1 - x), {a: UNIT}, FLIP),
    "Gumbel location": (exp((a - x) / 2 - exp((a - x) / 2)), {a: REAL}, REAL),
    "Poisson": (a**x * exp(-a) / sp.factorial(x), {a: POSITIVE}, COUNT),
    "geometric": (a * (1 - a) ** x, {a: UNIT}, COUNT),
    "exponential": (sp.Piecewise((a * exp(-a * x), x >= 0), (0, True)), {a: POSITIVE}, POSITIVE),
    "Weibull scale": (2 * x / a**2 * exp(-((x / a) ** 2)), {a: POSITIVE}, POSITIVE),
    "Laplace scale": (exp(-sp.Abs(x - c) / a) / (2 * a), {a: POSITIVE}, REAL),
    "inverse Gaussian": (
        sqrt(b / (2 * pi * x**3)) * exp(-b * (x - a) ** 2 / (2 * a**2 * x)),
        {a: POSITIVE, b: POSITIVE},
        POSITIVE,
    ),
    "Lindley": (a**2 / (1 + a) * (1 + x) * exp(-a * x), {a: POSITIVE}, POSITIVE),
    "power of a root": (sqrt(a) * x ** (sqrt(a) - 1), {a: POSITIVE}, UNIT),
    "uniform": (sp.Piecewise((1 / a, (x >= 0) & (x <= a)), (0, True)), {a: POSITIVE}, POSITIVE),
    "centred uniform": (
        sp.Piecewise((1 / (2 * a), (x >= -a) & (x <= a)), (0, True)),
        {a: POSITIVE},
        REAL,
    ),
    "genotypes": (
        sp.Piecewise(
            (a**2, sp.Eq(x, 0)), (2 * a * (1 - a), sp.Eq(x, 1)), ((1 - a) ** 2, sp.Eq(x, 2))
        ),
        {a: UNIT},
        st.integers(0, 2),
    ),
    "Pareto": (
        sp.Piecewise((a * b**a / x ** (a + 1), x >= b), (0, True)),
        {a: POSITIVE, b: POSITIVE},
        POSITIVE,
    ),
}


@cache
def solved(name):
    density, parameters, _ = FAMILIES[name]
    estimate = derive.mle(density, x, list(parameters))
    formulas = [estimate.result[parameter] for parameter in parameters]
    # The sample starts at 1, and SymPy indexes the list as it stands.
    formula = sp.lambdify([estimate.sample, estimate.size, c], formulas, "math")
    return estimate, formula, sp.lambdify([x, c, *parameters], density, "mpmath")


@pytest.mark.parametrize("name", FAMILIES)
@settings(max_examples=4)
@given(data=st.data())
def test_no_parameter_is_more_likely_than_the_proved_estimate(name, data):
    estimate, formula, density = solved(name)
    assert estimate.status == "proved"
    _, ranges, observation = FAMILIES[name]
    sample = data.draw(st.lists(observation, min_size=3, max_size=8))
    assume(np.std(sample) > 0.1)
    best = formula([None, *sample], len(sample), KNOWN)

    def likelihood(point):
        return np.prod([float(density(value, KNOWN, *point)) for value in sample])

    far = [data.draw(strategy) for strategy in ranges.values()]
    for share in (1, 0.01):
        rival = [own + share * (other - own) for own, other in zip(best, far, strict=True)]
        assert likelihood(rival) <= likelihood(best) * (1 + 1e-9)
    assert likelihood(best) > 0


def test_the_ends_of_a_coin_are_covered():
    estimate, formula, _ = solved("Bernoulli")
    peaks = [step.rhs for step in estimate.steps if isinstance(step.lhs, derive.ArgMax)]
    assert {sp.FiniteSet(0), sp.FiniteSet(1)} <= set(peaks)
    assert formula([None, 0, 0], 2, KNOWN) == [0]


def test_an_end_outside_the_stated_domain_becomes_a_condition():
    rate = sp.Symbol("r", positive=True)
    estimate = derive.mle(rate**x * exp(-rate) / sp.factorial(x), x, rate)
    total = sp.Sum(estimate.sample[sp.Symbol("i", integer=True)], ("i", 1, estimate.size))
    strict = [estimate.unfold(fact) for fact in estimate.conditions if isinstance(fact, sp.Gt)]
    assert [(str(fact.lhs), fact.rhs) for fact in strict] == [(str(total), 0)]


def test_results_work_with_subs_doit_and_our_lambdify():
    estimate, _, _ = solved("normal")
    sample = [1, 2, 6]
    written = estimate.result[b].subs(estimate.size, 3).doit()
    value = written.subs({estimate.sample[k + 1]: v for k, v in enumerate(sample)})
    assert value == sqrt(sp.Rational(14, 3))
    assert numeric.lambdify(estimate.sample, estimate.result[b])(sample) == pytest.approx(
        np.std(sample)
    )


def test_regression_agrees_with_a_least_squares_fit():
    estimate = derive.mle(exp(-((y - a * x - b) ** 2) / 2) / sqrt(2 * pi), [y, x], [a, b])
    labels, inputs = [1.0, 2.5, 2.0, 5.0], [0.0, 1.0, 3.0, 4.0]
    fit = numeric.lambdify(list(estimate.sample), [estimate.result[a], estimate.result[b]])
    assert estimate.status == "proved"
    assert fit(labels, inputs) == pytest.approx(np.polyfit(inputs, labels, 1))


@pytest.mark.parametrize("count", [3, 4])
def test_many_coefficients_solve_the_normal_equations(count):
    inputs, weights = sp.symbols(f"x:{count}"), sp.symbols(f"w:{count}")
    residual = y - sum(w * v for w, v in zip(weights, inputs, strict=True))
    prior = exp(-(weights[0] ** 2))
    estimate = derive.map_estimate(exp(-(residual**2)), [y, *inputs], weights, prior)
    labels, *columns = data = np.random.default_rng(0).normal(size=(count + 1, 9))
    design, ridge = np.transpose(columns), np.diag(np.arange(count) == 0)
    fit = numeric.lambdify(list(estimate.sample), [estimate.result[w] for w in weights])
    assert estimate.status == "proved"
    assert fit(*data) == pytest.approx(
        np.linalg.solve(design.T @ design + ridge, design.T @ labels)
    )


def test_a_peak_past_a_stated_bound_gives_way_to_the_bound():
    estimate = derive.mle(exp(-((x - a) ** 2)), x, a, given=[a >= -1, a <= 2])
    best = sp.lambdify([estimate.sample, estimate.size], estimate.result[a], "math")
    assert (estimate.status, estimate.conditions) == ("proved", ())
    assert [best([None, first, 1], 2) for first in (-9, 0, 9)] == [-1, 0.5, 2]


@pytest.mark.parametrize("name", ["normal", "Pareto"])
def test_conditions_hold_no_names_but_the_users(name):
    estimate, _, _ = solved(name)
    assert free_variables(sp.Tuple(*estimate.conditions)) <= {a, b, estimate.sample, estimate.size}


def test_category_chances_are_the_shares_of_the_sample():
    p, (k, K) = sp.IndexedBase("p"), sp.symbols("k K", integer=True, positive=True)
    estimate = derive.mle(p[x], x, p, given=[sp.Eq(sp.Sum(p[k], (k, 1, K)), 1)])
    written = estimate.result[p[k]].subs(estimate.size, 4).doit()
    data = {estimate.sample[n + 1]: face for n, face in enumerate([3, 1, 3, 2])}
    assert estimate.status == "proved"
    assert [4 * written.subs(data).subs(k, face) for face in (1, 2, 3)] == [1, 1, 2]


def test_without_a_closed_form_the_result_is_the_score_equations():
    estimate = derive.mle(1 / (pi * (1 + (x - a) ** 2)), x, a)
    (equation,) = estimate.result
    score = equation.lhs.subs(estimate.size, 2).doit()
    assert not estimate.closed_form
    assert "No closed form" in str(estimate)
    assert score.subs({estimate.sample[1]: 1, estimate.sample[2]: 2, a: 0}) == sp.Rational(9, 5)


def test_a_bound_that_no_stage_can_use_gives_no_formula():
    assert not derive.mle(a * exp(-a * x), x, a, given=[a * x <= 1]).closed_form


def test_our_names_avoid_the_users():
    N, S, i = sp.symbols("N S i", positive=True)
    estimate = derive.mle(S * exp(-S * i / N) / N, i, S)
    value = estimate.result[S].subs(estimate.size, 1).doit()
    assert value == N / estimate.sample[1]


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ((1 / a, x, a), ValueError, "give its support"),
        ((exp(-x), x, a), ValueError, "does not depend on a"),
        ((a * exp(-a * x), x, x), ValueError, "both"),
        ((a * exp(-a * x), x, sp.Symbol("a", positive=True)), ValueError, "other assumptions"),
        (("a * exp(-a * x)", x, a), TypeError, "SymPy expression"),
        ((a * exp(-a * x), x, "a"), TypeError, "SymPy symbol"),
        ((-exp(-a * x), x, a), ValueError, "must be positive"),
    ],
)
def test_bad_input_is_named(arguments, error, message):
    with pytest.raises(error, match=message):
        derive.mle(*arguments)


def test_a_laplace_location_is_the_median():
    estimate = derive.mle(exp(-sp.Abs((x - a) / b)) / (2 * b), x, [a, b])
    assert estimate
    sample, both = estimate.sample, [estimate.result[a], estimate.result[b]]
    for data, best in (([3, 1, 10, 4], [3.5, 2.5]), ([9, 0, 3], [3, 3])):
        written = (e.subs(estimate.size, len(data)).doit() for e in both)
        values = {sample[n]: value for n, value in enumerate(data, 1)}
        assert [float(e.subs(values)) for e in written] == best
        assert sp.lambdify([sample, estimate.size], both)([None, *data], len(data)) == best
        assert numeric.lambdify(sample, both)(data) == best


@pytest.mark.parametrize(
    ("density", "observed", "cause"),
    [(exp(-a * x), x, "normalising factor"), (a * exp(-a * x), y, "does not depend on y")],
)
def test_a_slip_in_the_density_is_named(density, observed, cause):
    with pytest.raises(ValueError, match=cause):
        derive.mle(density, observed, a)
