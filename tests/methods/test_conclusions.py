"""Each method ends in a claim about its result, which catches an error that no step shows."""

from dataclasses import replace

import numpy as np
import pytest
import sympy as sp
from scipy.integrate import quad
from sympy import Eq, Rational, exp, oo

import derive
from derive.methods import bayes, gradient, hessian, minimizer, prox, steps, taylor
from derive.methods.estimation import peak

x, y, z, t, u = sp.symbols("x y z t u", real=True)
p, q = sp.symbols("p q", positive=True)
i, k = sp.symbols("i k", integer=True)
N, K = sp.symbols("N K", integer=True, positive=True)
draws, face = sp.IndexedBase("d", real=True), sp.Symbol("x", integer=True, nonnegative=True)
sample = [derive.IID(draws), Eq(derive.E(draws[i]), 1), Eq(derive.Var(draws[i]), 4)]
mean = sp.Sum(draws[i], (i, 1, N)) / N
normal, waiting = exp(-((x - t) ** 2) / 2), p * exp(-p * x)
CALLS = {
    "gradient": lambda: derive.gradient(x**3, x),
    "gradient in a list": lambda: derive.gradient(x**2 * y, [x, y]),
    "hessian": lambda: derive.hessian(x**3, x),
    "hessian in a list": lambda: derive.hessian(x**2 * y, [x, y]),
    "gradient_step": lambda: derive.gradient_step(x**2, x, p),
    "newton_step": lambda: derive.newton_step(exp(x) - x, x),
    "newton_step at a saddle": lambda: derive.newton_step(x**2 - y**2, [x, y]),
    "minimizer": lambda: derive.minimizer((x - y) ** 2, x),
    "prox": lambda: derive.prox(abs(x), x, z),
    "taylor": lambda: derive.taylor(exp(x), x),
    "lagrange": lambda: derive.taylor(exp(x), x, order=1).lagrange,
    "limit": lambda: derive.limit(sp.sin(x) / x, x, 0),
    "integrate": lambda: derive.integrate(x * exp(-x), (x, 0, oo)),
    "expectation": lambda: derive.expectation(mean, given=sample),
    "variance": lambda: derive.variance(mean, given=sample),
    "bias": lambda: derive.bias(mean, 0, given=sample),
    "law_moments": lambda: derive.law_moments(derive.Law(exp(-x), x, 0, oo)),
    "limit_law": lambda: derive.limit_law(mean, given=sample),
    "mle": lambda: derive.mle(normal, x, t),
    "mle without a closed form": lambda: derive.mle(1 / (1 + (x - t) ** 2), x, t),
    "mle on a simplex": lambda: derive.mle(p**x * q ** (1 - x), x, [p, q], given=[Eq(p + q, 1)]),
    "map_estimate": lambda: derive.map_estimate(normal, x, t, exp(-(t**2))),
    "posterior": lambda: derive.posterior(waiting, x, p, exp(-p), given=[x > 0]),
    "posterior with an integral": lambda: derive.posterior(normal, x, t, 1 / (1 + t**2)),
    "empirical_risk": lambda: derive.empirical_risk(exp(-((y - t * x) ** 2)), [y, x], t),
}


def spoiled(result):
    if isinstance(result, dict):
        return {key: spoiled(value) for key, value in result.items()}
    if isinstance(result, tuple | sp.Tuple):
        return sp.Tuple(*map(spoiled, result))
    return Eq(-7 * result.lhs, 0) if isinstance(result, Eq) else -7 * result


@pytest.mark.parametrize("name", CALLS)
def test_a_result_times_minus_seven_is_not_proved(name):
    found = CALLS[name]()
    assert found, found.first_failure
    assert not replace(found, result=spoiled(found.result))


@pytest.mark.parametrize(
    ("module", "name"),
    [
        (gradient, "gradient"),
        (hessian, "hessian"),
        (steps, "gradient_step"),
        (prox, "prox"),
        (taylor, "taylor"),
        (peak, "mle"),
        (bayes, "posterior"),
    ],
)
def test_a_slip_in_a_methods_last_formula_is_caught(monkeypatch, module, name):
    stating = module.stating
    monkeypatch.setattr(module, "stating", lambda d, said, value: stating(d, said, spoiled(value)))
    found = CALLS[name]()
    assert all(step.status for step in found.steps)
    assert not found


def test_the_answer_on_convexity_cannot_be_turned():
    assert not replace(derive.convexity(x**2, x), result=sp.false)
    assert not replace(derive.convexity(x**3, x), result=sp.true)


@pytest.mark.parametrize("close", [exp(x), 1 + x + x**2 / 2 + x**5])
def test_what_is_merely_close_is_no_taylor_polynomial(close):
    assert not replace(derive.taylor(exp(x), x), result=close)


def test_a_point_at_which_there_is_no_slope_still_competes():
    """It has a local minimum of 11/3 at 4, but is 0 at the edge."""
    with pytest.raises(ValueError, match="found no minimum"):
        minimizer.minimizer(6 * sp.sqrt(x) - 7 * x / 2 + 2 * x ** Rational(3, 2) / 3, x)


def holds(derivation, data, **values):
    """Whether the conditions hold on a sample."""
    entries = {derivation.sample[n]: value for n, value in enumerate(data, 1)}
    facts = (fact.subs(derivation.size, len(data)).doit() for fact in derivation.conditions)
    return all(fact.subs(entries).subs(values) for fact in facts)


def test_shares_that_break_a_constraint_are_ruled_out():
    given = [Eq(p + q, 1), p >= Rational(9, 10), face <= 1]
    estimate = derive.mle(p**face * q ** (1 - face), face, [p, q], given=given)
    assert estimate
    assert not holds(estimate, [1, 0])
    assert holds(estimate, [1] * 19 + [0])


def test_a_constraint_on_every_chance_is_a_condition_on_every_share():
    chances = sp.IndexedBase("p", positive=True)
    given = [Eq(sp.Sum(chances[k], (k, 1, K)), 1), chances[k] <= Rational(1, 2)]
    estimate = derive.mle(chances[face], face, chances, given=given)
    assert estimate
    assert estimate.conditions[-1].fact == (estimate.result[chances[k]] <= Rational(1, 2))


def test_an_estimate_at_an_end_lies_in_the_stated_range():
    estimate = derive.mle(t**x * (1 - t) ** (1 - x), x, t)
    assert estimate
    assert {t >= 0, t <= 1} <= set(estimate.conditions)


@pytest.mark.parametrize(
    ("density", "prior"),
    [(normal, t**2 * exp(-(t**2) / 2)), (t**2 * exp(-(t**2) * x**2), exp(-((t - 1) ** 2)))],
)
def test_a_squared_parameter_keeps_its_negative_values(density, prior):
    law = derive.posterior(density, x, t, prior)
    (evidence,) = law.result.atoms(sp.Integral)
    weight = sp.lambdify(t, (density * prior).subs(x, 1))
    height = law.result.subs(law.size, 1).replace(sp.Product, lambda body, _: body.subs(i, 1))
    assert law
    assert evidence.limits == ((t, -oo, oo),)
    assert sp.Q.finite(evidence) in law.conditions
    expected = weight(-1) / quad(weight, -np.inf, np.inf)[0]
    assert float(height.subs(law.sample[1], 1).subs(t, -1)) == pytest.approx(expected)


def test_a_prior_with_two_humps_gives_no_mode_on_one_side():
    assert not derive.map_estimate(normal, x, t, t**2 * exp(-(t**2) / 2)).closed_form


def test_a_posterior_whose_evidence_always_diverges_is_not_proved():
    law = derive.posterior(1 / (1 + exp(-t * x)), x, t, 1, given=[x > 0])
    assert law.status == "unknown"
    assert "finite" in law.conclusion.reason


def test_the_shares_of_several_named_categories_are_concluded():
    counts, chances = sp.symbols("count:4"), sp.symbols("chance:4")
    density = sp.Mul(*map(sp.Pow, chances, counts))
    estimate = derive.mle(density, counts, chances, given=[sp.Eq(sum(chances), 1)])
    assert estimate.conclusion.status == "proved"
    assert sp.cancel(sum(estimate.result.values())) == 1
