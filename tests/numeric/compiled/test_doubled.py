"""Formulas in pairs of floats, against mpmath."""

import mpmath
import numpy as np
import pytest
import sympy as sp
from sympy.codegen.cfunctions import expm1, log1p

import numeric
from numeric.compiled.doubled import GAIN, compile_doubled
from numeric.program.cascade import Cascade
from numeric.program.functions import textbook
from numeric.program.graph import Graph
from numeric.stable import precise

x, c = sp.symbols("x c", real=True)
random = np.random.default_rng(0)
POSITIVE = np.concatenate([10 ** random.uniform(-8, 8, 40), random.uniform(0.01, 20, 40)])
MODERATE = np.concatenate([random.uniform(-300, 300, 20), random.normal(size=60) ** 5 / 10])


def doubled(formula, *columns):
    kernel = compile_doubled(Cascade(Graph([x, c]), [None], [[formula]], GAIN))
    out = np.empty(len(columns[0]))
    kernel(*columns, out)
    return out


def exact(formula, *columns):
    function = sp.lambdify([x, c], textbook(formula), "mpmath")
    with mpmath.workdps(80):
        return np.array([float(function(*map(mpmath.mpf, row))) for row in np.transpose(columns)])


@pytest.mark.parametrize(
    ("function", "points"),
    [
        *((f, MODERATE) for f in (sp.exp(x), expm1(x), abs(x / 3) + sp.Max(x / 7, -x / 9))),
        *((f, POSITIVE) for f in (sp.log(x), log1p(x), sp.sqrt(x), x ** sp.Rational(1, 3))),
        *((f, POSITIVE) for f in (sp.loggamma(x), *(sp.polygamma(n, x) for n in range(3)))),
        (sp.Piecewise((sp.pi / x, x > 1), (x**3, True)), POSITIVE),
    ],
    ids=lambda value: str(value) if isinstance(value, sp.Basic) else "",
)
def test_eight_digits_may_cancel_and_no_answer_is_wrong_when_more_do(function, points):
    values = exact(function, points, points)
    for left, share in ((1e-6, 0.9), (1e-8, 0.7), (1e-13, 0)):
        near = values * (1 + left)
        ours, truth = (way(function - c, points, near) for way in (doubled, exact))
        answered = ~np.isnan(ours)
        assert answered.mean() >= share
        np.testing.assert_allclose(ours[answered], truth[answered], rtol=2e-15)


def test_rows_near_an_underflow_or_outside_the_domain_are_left_open():
    assert np.isnan(
        doubled(x * c - x * c * c, np.array([1e-150, 1e-200]), np.full(2, 1e-150))
    ).all()
    assert np.isnan(doubled(sp.log(x) + sp.exp(c), np.array([-1.0, 1]), np.array([0, 900.0]))).all()
    assert compile_doubled(Cascade(Graph([x]), [None], [[sp.erf(x)]], GAIN)) is None


def test_a_likelihood_in_gamma_functions_seldom_needs_the_slow_ways(monkeypatch):
    slope = (sp.polygamma(0, c + sp.exp(x)) - sp.polygamma(0, sp.exp(x))) * sp.exp(x) - c
    function, slow = numeric.lambdify([x, c], slope), []
    columns = random.uniform(3, 7, 3000), random.integers(2, 9, 3000).astype(float)
    function(*columns)
    monkeypatch.setattr(precise, "_distinct", slow.append)
    found = function(*columns)[:20]
    assert not slow
    np.testing.assert_allclose(found, exact(slope, *(a[:20] for a in columns)), rtol=1e-12)
