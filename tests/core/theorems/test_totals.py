"""Each theorem about integrals and series holds, and none of its hypotheses can be dropped."""

from fractions import Fraction as Q

import mpmath
import pytest
import sympy as sp

from derive.core.budget import Refused
from derive.core.infinities import extended
from derive.core.notation import call, exp, log, sin, summed
from derive.core.sorts import INTEGER, REAL
from derive.core.terms import INFINITY, as_term, function, node
from derive.core.theorems import TABLE, cite, equality, standard, totals
from derive.evaluator import evaluate
from derive.translation.expressions import Writer
from derive.translation.formulas import Translator
from tests.core.theorems import quadrature

oo, NONE = INFINITY, node("undefined")
HALF, THIRD = as_term(Q(1, 2)), as_term(Q(1, 3))


def terms(body):
    return function(body, INTEGER)


def negated(f):
    return function(lambda x: -f(x), *f.sort.arguments)


ZERO, ONE, LINE = function(lambda x: 0), function(lambda x: 1), function(lambda x: x)
KINK, JUMP = function(lambda x: call("abs", x)), function(lambda x: call("sign", x))
POLE, SPIKE = function(lambda x: 1 / x), function(lambda x: x**-2)
DECAY, CAUCHY = function(lambda x: exp(-x)), function(lambda x: 1 / (1 + x**2))
LOG, NOWHERE, SQUARE = function(log), function(lambda x: NONE), function(lambda x: x**2)
HALVES, HARMONIC, ONES = terms(lambda k: HALF**k), terms(lambda k: 1 / k), terms(lambda k: 1)
SIGNS, WHOLE = terms(lambda k: (-1) ** k), terms(lambda k: k)
BOTH_WAYS = terms(lambda k: HALF ** call("abs", k))
POWERS = function(lambda i, x: x**i, INTEGER, REAL)
RATIOS = function(lambda i, k: (1 / (i + 1)) ** k, INTEGER, INTEGER)
SURFACE = function(lambda s, x: sin(s * x), REAL, REAL)


def signed(*instance):
    """An instance, and the same with each of its functions negated."""
    bodies = (getattr(part, "op", "") == "function" for part in instance)
    return [
        instance,
        tuple(negated(p) if body else p for p, body in zip(instance, bodies, strict=True)),
    ]


# The first instance of each standard total is also checked to many digits.
STANDARD = {
    standard.gaussian: [(THIRD, -HALF, 4), (1, 1, 1), (0, 0, 0), (1, 0, -1)],
    standard.gaussian_wave: [(THIRD, -HALF, 2, THIRD, 2), (0, 0, 0, 0, 0), (1, 0, 0, 0, -1)],
    standard.gaussian_erf: [(THIRD, -HALF, 2, THIRD, 2), (0, 0, 0, 1, 0), (1, 0, 0, 1, -1)],
    standard.cauchy_wave: [(2, THIRD, -HALF, THIRD), (0, 0, 0, 0)],
    standard.gamma_integral: [(Q(7, 3), HALF, 2), (0, 1, 0), (1, 0, 0), (1, 1, -1)],
    standard.beta_integral: [
        (Q(5, 3), Q(5, 2), 2, 1),
        (0, 1, 0, 0),
        (1, 0, 0, 0),
        (1, 1, -1, 0),
        (1, 1, 0, -1),
    ],
    standard.exponential: [(Q(-3, 2), 2), (1, -1)],
    standard.geometric: [(-THIRD, 3), (-1, 0), (2, 0), (HALF, -1)],
    standard.negative_binomial: [
        (THIRD, Q(5, 2), 2),
        (-1, 1, 0),
        (1, 1, 0),
        (HALF, -1, 2),
        (HALF, 2, -1),
    ],
    standard.logarithmic: [(-THIRD,), (-2,), (1,)],
    standard.arctangent: [(THIRD,), (-2,), (2,)],
    standard.alternate: [(Q(3, 2), 1, 1), (1, 0, 0), (1, 0, 1), (1, 1, 0), (1, 2, 0), (1, 0, 2)],
    standard.hurwitz: [(4, THIRD), (1, 1), (2, 0)],
    standard.riemann: [(5,), (1,)],
    standard.even_zeta: [(3,), (0,)],
    standard.odd_terms: [(3,), (1,)],
    standard.alternating_zeta: [(3,), (0,)],
    standard.polygamma: [(2, THIRD), (0, 1), (1, 0)],
    standard.digamma: [(THIRD,), (0,)],
    standard.binomial: [
        (THIRD, -HALF, 5, 2),
        (1, 1, 1, 2),
        (1, 1, -1, 0),
        (1, 1, 1, -1),
        (1, -1, 1, 2),
    ],
    standard.beta_binomial: [
        (THIRD, HALF, 5, 2),
        (2, 2, -1, 0),
        (2, 2, 1, -1),
        (0, 1, 1, 1),
        (1, 0, 1, 0),
    ],
    standard.vandermonde: [
        (6, Q(15, 2), 5, 2),
        (-2, 1, 3, 1),
        (3, 2, 1, 2),
        (3, 2, -1, 0),
        (3, 2, 2, -1),
    ],
}
GENERAL = {
    equality.sides: [(1, 1), (NONE, 1)],
    equality.itself: [(HALF,)],
    totals.equal_bodies: [
        (KINK, LINE, 0, 1, HALF),
        (function(lambda x: 1 / call("abs", x)), POLE, 0, 1, NONE),
        (negated(ONES), terms(lambda k: k - k - 1), 0, oo, NONE),
        (ONE, LINE, 1, 0, -HALF),
        (KINK, LINE, -1, 1, 0),
    ],
    totals.vanishing: [
        (function(lambda x: x / x - 1), 1, -1),
        (terms(lambda k: k - call("abs", k)), 0, oo),
        (NOWHERE, 0, 1),
        (function(lambda x: x - call("abs", x)), 0, -1),
    ],
    totals.multiple: [(JUMP, -2, -1, 3, 2), (HALVES, 3, 0, oo, 2), (LINE, 2, 0, 1, 0)],
    totals.added: [
        (KINK, JUMP, -1, 1, 1, 0),
        (POLE, negated(POLE), 0, 1, NONE, NONE),
        *signed(POLE, LINE, 0, 1, NONE, HALF),
        (HALVES, SIGNS, 0, oo, 2, NONE),
    ],
    totals.exchanged: [
        (POWERS, terms(lambda i: 1 / (i + 1)), 0, 2, 0, 1),
        (RATIOS, terms(lambda i: 1 + 1 / i), 1, 2, 0, oo),
        (RATIOS, ONES, 1, 0, HALF, oo),
        (POWERS, ONES, 0, 2, 0, 1),
    ],
    totals.empty: [(POLE, 0, 0), (ONE, oo, oo), (ONE, -oo, oo), (ONE, 0, 1)],
    totals.backwards: [(KINK, 1, -1, 1), *signed(POLE, 1, 0, NONE), (POLE, 1, -1, NONE)],
    totals.cut: [
        (JUMP, -1, 0, 2, -1, 2),
        (POLE, -1, 0, 1, NONE, NONE),
        *signed(SPIKE, -1, 0, 1, NONE, NONE),
        (BOTH_WAYS, -oo, 0, oo, 1, 2),
        (POLE, 1, -1, 2, NONE, NONE),
        (ONES, 0, HALF, 2, NONE, NONE),
    ],
    totals.chained: [(KINK, 0, 2, 1, 2, Q(-3, 2)), (ONE, 0, 1, 2, 0, 1), (ONE, 0, 1, 2, 1, 0)],
    totals.mirrored: [(BOTH_WAYS, 1, Q(5, 2)), *signed(ONES, 0, NONE), (SIGNS, 0, NONE)],
    totals.shifted: [(HALVES, 1, 3, 1), *signed(HARMONIC, 1, 0, NONE), (HARMONIC, 0, 1, NONE)],
    totals.trimmed: [
        (HALVES, 0, oo, 1, oo, 2, 2),
        (WHOLE, 0, 5, 0, 2, 1, 15),
        (HALVES, 0, oo, 1, oo, 2, 3),
        (HALVES, 0, oo, 0, oo, -1, 2),
        (WHOLE, 0, 5, 0, 6, 0, 15),
        (WHOLE, 0, 5, 4, 1, 0, 15),
    ],
    totals.fundamental: [
        (DECAY, negated(DECAY), 0, oo, 0, 1),
        *signed(POLE, LOG, 0, 1, 0, NONE),
        (LINE, function(lambda x: x**2 / 2), -oo, oo, NONE, NONE),
        (ONE, ZERO, 1, 0, 0, 0),
        (SPIKE, negated(POLE), -1, 1, -1, -1),
        (ZERO, JUMP, -1, 1, 1, 1),
    ],
    totals.telescoping: [
        (terms(lambda k: -(HALF ** (k + 1))), HALVES, 0, -1),
        *signed(ONES, WHOLE, 0, NONE),
        (terms(lambda k: -2 * (-1) ** k), SIGNS, 0, NONE),
        (ONES, HALVES, 0, -1),
    ],
    totals.substitution: [
        (LINE, 0, 1, DECAY, 0, oo, -1, HALF),
        (KINK, -2, 2, function(lambda u: 2 * u), -1, 1, 1, 4),
        (POLE, 0, 1, SQUARE, 0, 1, 1, NONE),
        (negated(POLE), 0, 1, SQUARE, 0, 1, 1, NONE),
        (ONE, 1, -1, JUMP, 1, -1, 1, 0),
        (ONE, -2, 2, function(lambda u: u + JUMP(u)), -1, 1, 1, NONE),
        (ONE, 0, 2, LINE, 0, 1, 1, 1),
    ],
    totals.partial_sums: [(HALVES, 0, 2), *signed(ONES, 0, NONE), (SIGNS, 0, NONE)],
    totals.partial_integrals: [(DECAY, 0, 1), (ONE, oo, 0), (DECAY, 0, 2)],
    totals.product: [(terms(lambda k: exp(HALF**k)), 0, 2), (HALVES, 0, NONE), (WHOLE, 1, NONE)],
    totals.one_signed: [
        (SPIKE, 0, 1, 1),
        (negated(ONES), 0, oo, -1),
        (CAUCHY, 0, oo, 1),
        (POLE, 1, 0, 1),
        (POLE, -1, 1, 1),
    ],
    totals.nonnegative: [
        (KINK, -1, 1),
        (function(lambda x: x / x), -1, 1),
        (ONE, 1, 0),
        (LINE, -1, 0),
        (POLE, 0, 1),
    ],
    totals.positive: [(CAUCHY, -oo, oo), (HALVES, 0, oo), (ONE, 0, 0), (ZERO, 0, 1), (POLE, 0, 1)],
    totals.dominated: [
        (function(lambda x: JUMP(x) * CAUCHY(x)), CAUCHY, -oo, oo),
        (terms(lambda k: (-HALF) ** k), HALVES, 0, oo),
        (POLE, ONE, 1, 0),
        (POLE, ONE, 0, 1),
        (POLE, POLE, 0, 1),
    ],
    totals.heavy_end: [(POLE, 0, 1, 1), (ONE, 0, oo, NONE), (LOG, 0, 1, 0), (POLE, 0, 0, 1)],
    totals.heavy_tail: [
        (HARMONIC, 1, 1),
        (negated(HARMONIC), 1, -1),
        (ONES, 0, NONE),
        (HALVES, 0, 0),
        (HARMONIC, 0, 1),
    ],
    totals.small_terms: [(SIGNS, ONES, 0, 1), (HALVES, HALVES, 0, 0), (HALVES, ONES, 0, 1)],
    totals.continuous: [(CAUCHY, 2, -1), (POLE, 0, 1)],
    totals.moving_end: [
        (KINK, -1, SQUARE, HALF),
        (DECAY, oo, LINE, 2),
        (POLE, -1, LINE, 2),
        (ONE, -1, KINK, 0),
        (JUMP, -1, LINE, 0),
    ],
    totals.leibniz: [
        (SURFACE, LINE, SQUARE, Q(3, 2)),
        (SURFACE, KINK, ONE, 0),
        (SURFACE, ONE, KINK, 0),
        (function(lambda s, x: KINK(s) * x, REAL, REAL), ZERO, ONE, 0),
    ],
    totals.antiderivative: [(KINK, -HALF), (JUMP, 0)],
}


def written(entry, instance):
    return entry.written(*map(as_term, instance))


def test_every_theorem_has_cases():
    own = {t for name, t in TABLE.items() if name.startswith(("totals", "standard", "equality"))}
    assert own == {*STANDARD, *GENERAL}


@pytest.mark.parametrize("entry", [*STANDARD, *GENERAL], ids=lambda entry: entry.name)
def test_each_hypothesis_is_needed(entry):
    needed = set()
    for instance in (STANDARD | GENERAL)[entry][entry in STANDARD :]:
        hypotheses, conclusion = written(entry, instance)
        failing = [place for place, fact in enumerate(hypotheses) if not quadrature.true(fact)]
        if not quadrature.true(conclusion):
            assert failing, instance
            needed |= {*failing} if len(failing) == 1 else set()
    assert needed == set(range(len(entry.stated[0])))


@pytest.mark.parametrize("entry", GENERAL, ids=lambda entry: entry.name)
def test_each_part_of_a_general_theorem_is_put_to_use(entry):
    used = set()
    for instance in GENERAL[entry]:
        needs, conclusion = cite(entry.name, tuple(map(as_term, instance))).statement.args
        parts = conclusion.args if conclusion.op == "and" else [conclusion]
        for place, part in enumerate(parts) if quadrature.true(needs) else ():
            assert quadrature.true(part), instance
            if part.op != "implies" or quadrature.true(part.args[0]):
                used.add(place)
    assert used == set(range(len(parts)))


def precisely(expr):
    """A number whose integrals and series are worked out by mpmath."""
    if not expr.has(sp.Integral, sp.Sum):
        return float(sp.N(expr.doit()) if expr.has(sp.zeta) else evaluate(expr))
    if not isinstance(expr, sp.Integral | sp.Sum):
        return float(expr.func(*map(precisely, expr.args)))
    [(x, *ends)] = expr.limits
    body, ends = (
        sp.lambdify(x, expr.function, [{"binomial": mpmath.binomial}, "mpmath"]),
        [float(end) for end in ends],
    )
    if expr.has(sp.cos) and not expr.has(sp.exp):
        return float(mpmath.quadosc(body, ends, omega=0.5))
    return float((mpmath.quad if isinstance(expr, sp.Integral) else mpmath.nsum)(body, ends))


@pytest.mark.parametrize("entry", STANDARD, ids=lambda entry: entry.name)
def test_a_standard_total_has_its_value(entry):
    needs, conclusion = cite(entry.name, tuple(map(as_term, STANDARD[entry][0]))).statement.args
    assert quadrature.true(needs)
    total, value = (precisely(Writer(Translator())(side)) for side in conclusion.args)
    assert total == pytest.approx(value, rel=1e-7)


def test_an_infinite_part_decides_the_whole_only_with_the_right_signs():
    part = summed(HARMONIC, 1, oo)

    def follows(whole, sign):
        needs = extended(node("infinite", whole, data=sign), 1, 1).statement.args[0]
        return quadrature.true(needs)

    assert follows(2 * part, 1) and follows(-2 * part, -1) and follows(-2 + part, 1)
    assert not any(follows(whole, 1) for whole in (-2 * part, 0 * part, -part + part))
    with pytest.raises(Refused):
        follows(2 + part, -1)
