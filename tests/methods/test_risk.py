import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import derive

x, y, w = sp.symbols("x y w")
VALUE = st.floats(-2, 2)
# The density, the prior, and SciPy's logarithm of both.
MODELS = {
    "ridge": (
        sp.exp(-((y - w * x) ** 2) / 18) / (3 * sp.sqrt(2 * sp.pi)),
        sp.exp(-(w**2) / 8),
        lambda ys, xs, v: stats.norm.logpdf(ys, v * xs, 3).sum() + stats.norm.logpdf(v, 0, 2),
    ),
    "logistic lasso": (
        (1 / (1 + sp.exp(-w * x))) ** y * (1 - 1 / (1 + sp.exp(-w * x))) ** (1 - y),
        sp.exp(-sp.Abs(w) / 2) / 4,
        lambda ys, xs, v: (
            stats.bernoulli.logpmf(ys, 1 / (1 + np.exp(-v * xs))).sum()
            + stats.laplace.logpdf(v, 0, 2)
        ),
    ),
}


@pytest.mark.parametrize("name", MODELS)
def test_the_risk_orders_parameters_as_the_posterior_does(name):
    density, prior, reference = MODELS[name]
    risk = derive.empirical_risk(density, [y, x], w, prior)
    objective = sp.lambdify([*risk.sample, risk.size, w], risk.result)
    assert risk.status == "proved"

    @settings(max_examples=20)
    @given(st.lists(st.tuples(st.integers(0, 1), VALUE), min_size=1, max_size=5), VALUE, VALUE)
    def orders_alike(pairs, first, second):
        ys, xs = np.array(pairs).T
        gain = reference(ys, xs, first) - reference(ys, xs, second)
        losses = [objective([0, *ys], [0, *xs], len(ys), point) for point in (first, second)]
        assert abs(gain) < 1e-9 or (gain > 0) == (losses[0] < losses[1])

    orders_alike()


def test_the_strengths_of_ridge_and_lasso_are_exact():
    sigma, tau, s = sp.symbols("sigma tau s", positive=True)
    ridge, lasso = derive.catalogue["ridge-map"], derive.catalogue["lasso-map"]
    assert ridge.strength == sigma**2 / (ridge.size * tau**2)
    assert lasso.strength == 2 * sigma**2 / (lasso.size * s)


def test_the_first_link_needs_independence():
    claim = derive.catalogue["erm-mle"].steps[0].verdict.claim
    others = [fact for fact in claim.given if not isinstance(fact, derive.Independent)]
    assert derive.check(claim.lhs, claim.rhs, given=claim.given)
    assert derive.check(claim.lhs, claim.rhs, given=others).status in ("tested", "unknown")
