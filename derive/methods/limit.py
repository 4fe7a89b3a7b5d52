"""Limits, found by replacing each part with its leading term."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from fractions import Fraction
from functools import partial

import sympy as sp
from sympy.logic.boolalg import Boolean

from derive.derivation import Derivation, chain
from derive.kernel.analysis.cases import INFINITIES, Case, Split
from derive.kernel.analysis.expansion import Expansion, T, refining
from derive.kernel.analysis.scales import Exponent
from derive.kernel.analysis.series import Imprecise
from derive.kernel.budget import GaveUp
from derive.methods.closed import closed_form
from derive.render.formula import text
from derive.terms.binding import free_variables, fresh, substitute
from derive.terms.calculus import LittleO
from derive.terms.claim import term


def limit(
    expr: sp.Expr, var: sp.Symbol, to: sp.Expr, side: str = "+-", *, given: Iterable[Boolean] = ()
) -> Derivation:
    """The limit of ``expr`` as ``var`` tends to ``to``, derived and checked.

    Args:
        expr: A scalar formula.
        var: The symbol that moves.
        to: A point, ``oo`` or ``-oo``.
        side: ``"+"`` from the right, ``"-"`` from the left, or ``"+-"`` from both.
        given: Hypotheses on the other symbols.

    Returns:
        A derivation whose ``result`` is the limit. It may be ``±oo``, or a ``Piecewise``.

    Raises:
        ValueError: If the limit does not exist, or was not found.
    """
    if not isinstance(var, sp.Symbol):
        raise TypeError(f"var must be a symbol: got {var!r}")
    if side not in ("+", "-", "+-"):
        raise ValueError(f"side must be '+', '-' or '+-': got {side!r}")
    node = sp.Limit(term(expr, "expr"), var, term(to, "to"), side)
    derivation, value, case = closed_form(chain(node, given=given), node)
    with suppress(GaveUp, Split):
        if explained := _by_leading_terms(derivation, node, case).eq(value, "take the limit"):
            return explained
    return derivation.eq(value, "take the limit")


def _outer(node: sp.Limit) -> tuple[bool, sp.Expr]:
    """Whether the body is a power in which both parts move, and then its logarithm."""
    body, x = node.args[:2]
    if body.is_Pow and all(x in free_variables(part) for part in body.args):
        return True, body.exp * sp.log(body.base)
    return False, body


def _leading_terms(node: sp.Limit, case: Case) -> dict[sp.Expr, tuple[sp.Expr, sp.Rational]]:
    """Each factor that tends to 0 or ∞ like a power, and is not one, with its leading term."""
    _, x, point, side = node.args
    sign = -1 if str(side) == "-" else 1
    found = {}
    for factor in sp.Mul.make_args(_outer(node)[1]):
        base, power = factor.as_base_exp()
        if x not in free_variables(base) or not power.is_Integer or base == x - point:
            continue

        lead, order = refining(partial(_first_term, base), {x: point + sign * T}, case)
        if isinstance(order, int | Fraction) and order != 0:
            distance = sign * (x - point)
            found[base] = (sp.factor(lead) * distance**order, sp.Rational(order))
    return found


def _first_term(expr: sp.Expr, series: Expansion) -> tuple[sp.Expr, Exponent]:
    for order, coefficient in series.of(expr).terms:
        if not series.case.context.equal(lead := series.value(coefficient), 0):
            return lead, order
    raise Imprecise


def _by_leading_terms(derivation: Derivation, original: sp.Limit, case: Case) -> Derivation:
    node, (body, var, point, _) = original, original.args
    if point in INFINITIES:
        h = fresh(sp.Symbol("h", positive=True), [node, *derivation.given])
        node = sp.Limit(substitute(body, {var: sp.sign(point) / h}), h, 0, "+")
    leading = _leading_terms(node, case)
    if not leading:
        return derivation
    (raised, body), (_, x, at, side) = _outer(node), node.args
    near = {"+": [x > at], "-": [x < at]}.get(str(side), [])
    for base, (lead, order) in leading.items():
        derivation = derivation.then(base, "" if derivation.steps else "Leading terms", case=near)
        derivation = derivation.approx(lead, LittleO(x, order, at), "expand")
    derivation = derivation.then(original, "The limit")
    if node != original:
        derivation = derivation.eq(node, f"put {text(var)} = {text(sp.sign(point) / x)}")
    if raised:
        exponential = sp.Limit(sp.exp(body, evaluate=False), x, at, side)
        derivation = derivation.eq(exponential, "write aᵇ as exp(b log a)")
    factors = [factor.as_base_exp() for factor in sp.Mul.make_args(body)]
    leads = [leading.get(base, [base])[0] ** power for base, power in factors]
    if x not in free_variables(simpler := sp.Mul(*leads)):
        above = sp.Mul(
            *(lead for lead, (_, n) in zip(leads, factors, strict=True) if not n.is_negative)
        )
        simpler = sp.Mul(above, sp.Pow(above / simpler, -1, evaluate=False), evaluate=False)
    rest = sp.exp(simpler, evaluate=False) if raised else simpler
    return derivation.eq(sp.Limit(rest, x, at, side), "replace each factor by its leading term")
