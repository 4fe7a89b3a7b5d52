"""A witness under a hypothesis about every real value meets it at every real value."""

import pytest
import sympy as sp
from sympy import Derivative as D
from sympy import Eq, exp

from derive import ForAll
from derive.search import universals
from derive.search.premises import context_of
from derive.terms.claim import state

x, y, b, c, u, v = sp.symbols("x y b c u v", real=True)
a = sp.Symbol("a", positive=True)
f, g = sp.Function("f"), sp.Function("g")
convex = ForAll((u, v), f(v) >= f(u) + D(f(u), u) * (v - u))
lipschitz = ForAll((u, v), abs(f(u) - f(v)) <= a * abs(u - v))
decay = ForAll(u, Eq(D(f(u), u), -a * f(u)))

FALSE = {
    "convex": (f((x + y) / 2), ">=", (f(x) + f(y)) / 2, convex),
    "Lipschitz": (abs(f(f(x)) - f(f(y))), "<=", a * abs(x - y), lipschitz),
    "monotone": (f(x) ** 2, "<=", f(y) ** 2, ForAll((u, v), f(u) <= f(v), u <= v), x <= y),
    "odd": (f(x + y), "==", f(x) + f(y), ForAll(u, Eq(f(-u), -f(u)))),
    "inverse": (D(g(x), x), "==", D(f(x), x), ForAll(u, Eq(f(g(u)), u))),
    "ODE": (f(x), "==", f(0) * exp(a * x), decay),
    "discriminant": (b**2, "<=", a * c, ForAll(u, a * u**2 + b * u + c >= 0)),
}
TRUE = {
    "discriminant": (b**2, "<=", 4 * a * c, ForAll(u, a * u**2 + b * u + c >= 0)),
    "a far exception": (
        c,
        "<=",
        0,
        ForAll(u, c * sp.log(sp.log(sp.log(u**2 + 99))) <= 10**6 * c**2),
    ),
    "a function that stays put": (D(a * f(x), a), "==", f(x), decay),
    "a solution that blows up": (f(x), "==", 0, ForAll(u, Eq(D(f(u), u), f(u) ** 2))),
    "a hole": (c, ">", 0, ForAll(u, 1 / (sp.Max(c, 0) + (u**3 + u - 5) ** 2) >= 0)),
}


def refutation(lhs, relation, rhs, *given):
    return universals.refute(state(lhs, rhs, relation, given), context_of(state(0, 0)))


@pytest.mark.parametrize("name", FALSE)
def test_a_slip_is_refuted(name):
    assert refutation(*FALSE[name]) is not None


@pytest.mark.parametrize("name", TRUE)
def test_a_hypothesis_that_holds_at_every_value_tried_is_not_enough(name, monkeypatch):
    monkeypatch.setattr(universals, "TEMPLATES", universals.TEMPLATES[:1])
    assert refutation(*TRUE[name]) is None


def test_the_witness_solves_the_equation():
    witness = refutation(*FALSE["ODE"]).counterexample
    solution = witness[f](x)
    assert solution != 0
    assert sp.expand(solution.diff(x) + witness[a] * solution) == 0
    assert set(witness) == {x, a, f}
