"""A float that was rounded as the claim was typed neither proves it nor refutes it."""

import math

import numpy as np
import pytest
import sympy as sp
from sympy import Derivative as D
from sympy import Eq, Limit, Rational, exp, oo, sqrt

import derive
from derive.terms.claim import term

x, y = sp.symbols("x y", real=True)
a = sp.Symbol("a", positive=True)
ROOT, SINE, WEIGHT = math.sqrt(2), math.sin(1), 0.7310585786300049
SEVENTHS = Limit((a + 1) ** (1 / 7) / a ** Rational(1, 7), a, oo)

TURNING = {
    "a strict order": (0.1 * 7 * a, ">", 0.7 * a),
    "a weak order": (0.1 * 7 * a, "<=", 0.7 * a),
    "a difference": (x + (0.1 + 0.2), "!=", x + 0.3),
    "a root": (ROOT * a, ">", sqrt(2) * a),
    "two ways to one root": (ROOT * math.sqrt(3) * a, "!=", math.sqrt(6) * a),
    "a constant that is not named": (a**2, ">", 2, a >= ROOT),
    "a crossing between the neighbours": (a**2, "!=", 2, Eq(a, ROOT)),
    "a hypothesis that proves": (x, ">", 0.3, x >= 0.1 + 0.2),
    "a hypothesis that refutes": (x, "<=", 0.3, x <= 0.1 + 0.2),
    "an equation among the hypotheses": (10**20 * (x**2 - 2), "==", 0, Eq(x, ROOT)),
    "an exponent": (SEVENTHS, "==", 1),
    "an exponent that proves": (SEVENTHS, "==", 0),
    "an irrational exponent": (Limit((a + 1) ** SINE / a ** sp.sin(1), a, oo), "==", 1),
    "exponents that should cancel": (
        Limit((a + 1) ** (1 / 3) * a ** (2 / 3) - a, a, oo),
        "==",
        1 / 3,
    ),
    "amplified": (10**30 * sp.Abs(SINE * x - sp.sin(1) * x), "==", 0),
    "cancellation": (a / (1 - 0.999999), "<", 10**6 * a),
    "a residue": ((0.1 + 0.2 - 0.3) * a, ">", 0),
    "single precision": (np.float32(0.1), ">", 0.1),
    "a jump": (sp.sign(x - 0.3), "==", 0, Eq(x, 0.1 + 0.2)),
}
SETTLED = {
    "an order": ("proved", WEIGHT * a, "<", a),
    "the same float twice": ("proved", WEIGHT * (x + y) ** 2, ">=", 4 * WEIGHT * x * y),
    "a float and its double": ("proved", D(WEIGHT * x**2, x), "==", 2 * WEIGHT * x),
    "thirds": ("proved", D(x**2 / 3.0, x), "==", 2 * x / 3.0),
    "a hypothesis": ("proved", x, ">", 0.7, x >= WEIGHT),
    "a difference": ("proved", WEIGHT * a, "!=", a),
    "a tiny float": ("proved", exp(-900.0) * a, ">", 0),
    "a huge float": ("proved", exp(900.0) * a, ">", 10**390 * a),
    "a wrong factor": ("refuted", D(WEIGHT * x**2, x), "==", WEIGHT * x),
    "a wrong digit": ("refuted", math.pi * x, "==", 3.14159 * x),
    "a tie": ("refuted", WEIGHT * x**2, ">", 0),
    "a tiny float is not 0": ("refuted", exp(-900.0), "==", 0),
    "a wrong limit": ("refuted", SEVENTHS, "==", 2),
}


def verdicts(lhs, relation, rhs, *given):
    yield derive.check(lhs, rhs, relation, given=given, effort=0.3)
    yield derive.chain(lhs, given=given).step(relation, rhs).steps[0].verdict


@pytest.mark.parametrize("name", TURNING)
def test_a_claim_that_turns_on_a_rounding_is_not_decided(name):
    for verdict in verdicts(*TURNING[name]):
        assert verdict.status in ("unknown", "tested")


@pytest.mark.parametrize("name", SETTLED)
def test_a_claim_that_does_not_keeps_its_verdict(name):
    status, *claim = SETTLED[name]
    assert [verdict.status for verdict in verdicts(*claim)] == [status] * 2


def test_a_float_in_a_definition_is_followed_through_arithmetic():
    assert derive.chain(7 * y * a, where={y: 0.1 + 0.2}).gt(2.1 * a).status == "unknown"


@pytest.mark.parametrize("digits", ["2.5e-400", "-1.25e400", "1.2345678e-320", "0.1"])
def test_a_float_keeps_its_value_at_any_size(digits):
    assert term(sp.Float(digits, 15)) == Rational(digits)
