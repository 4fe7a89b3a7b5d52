"""Limits, found by replacing each part with its leading term."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from fractions import Fraction
from functools import partial

import sympy as sp
from sympy.logic.boolalg import Boolean

from derive.conclusion import Related
from derive.core.budget import GaveUp
from derive.derivation import Derivation, by_method, chain, so_far, stating
from derive.methods.closed import closed_form
from derive.render.formula import text
from derive.tactics.analysis.cases import INFINITIES, Case, Split
from derive.tactics.analysis.expansion import Expansion, T, refining
from derive.tactics.analysis.scales import Exponent
from derive.tactics.analysis.series import Imprecise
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
    derivation, value, case = closed_form(by_method(chain(node, given=given)), node)
    with suppress(GaveUp, Split):
        if so_far(explained := _in_steps(derivation, node, value, case)):
            return stating(explained, Related(node), value)
    return stating(derivation.eq(value, "take the limit"), Related(node), value)


def _outer(node: sp.Limit) -> tuple[bool, sp.Expr]:
    """Whether the body is a power in which both parts move, and then its logarithm."""
    body, x = node.args[:2]
    if body.is_Pow and all(x in free_variables(part) for part in body.args):
        return True, body.exp * sp.log(body.base)
    return False, body


def _approximations(node: sp.Limit, case: Case) -> dict[sp.Expr, tuple[sp.Expr, sp.Rational]]:
    """Parts of the body that simpler ones may replace, each with the order of its error.

    A factor that tends to 0 or ∞ gives way to its leading term. Where no factor does, each term
    of a sum gives way to those of its own terms that do not tend to 0.
    """
    _, x, point, side = node.args
    sign, body, found = -1 if str(side) == "-" else 1, _outer(node)[1], {}

    def expanded(part: sp.Expr, leading: bool) -> list[tuple[sp.Expr, Exponent]]:
        return refining(partial(_first_terms, part, leading), {x: point + sign * T}, case)

    def written(terms: list[tuple[sp.Expr, Exponent]]) -> sp.Expr:
        return sp.Add(*(sp.factor(c) * (sign * (x - point)) ** order for c, order in terms))

    for factor in sp.Mul.make_args(body):
        base, power = factor.as_base_exp()
        if x in free_variables(base) and power.is_Integer and base != x - point:
            ((_, order),) = terms = expanded(base, True)
            if isinstance(order, int | Fraction) and order != 0:
                found[base] = written(terms), sp.Rational(order)
    for part in body.args if body.is_Add and not found else ():
        terms = expanded(part, False)
        if all(isinstance(order, int | Fraction) for _, order in terms) and written(terms) != part:
            found[part] = written(terms), sp.S.Zero
    return found


def _first_terms(expr: sp.Expr, leading: bool, series: Expansion) -> list[tuple[sp.Expr, Exponent]]:
    """The leading term, or else all that do not tend to 0."""
    found = series.of(expr)
    terms = [(series.value(coefficient), order) for order, coefficient in found.terms]
    terms = [term for term in terms if not series.case.context.equal(term[0], 0)]
    if not (terms if leading else found.error > 0):
        raise Imprecise
    return terms[:1] if leading else [(c, order) for c, order in terms if not order > 0]


def _in_steps(derivation: Derivation, original: sp.Limit, value: sp.Expr, case: Case) -> Derivation:
    """The steps to the value, or a derivation without any if no part is simpler near the point."""
    node, (body, var, point, _) = original, original.args
    if point in INFINITIES:
        h = fresh(sp.Symbol("h", positive=True), [node, *derivation.given])
        node = sp.Limit(substitute(body, {var: sp.sign(point) / h}), h, 0, "+")
    if not (parts := _approximations(node, case)):
        return derivation
    (raised, body), (_, x, at, side) = _outer(node), node.args
    near = {"+": [x > at], "-": [x < at]}.get(str(side), [])
    for part, (simpler, order) in parts.items():
        derivation = derivation.then(part, "" if derivation.steps else "Leading terms", case=near)
        derivation = derivation.approx(simpler, LittleO(x, order, at), "expand")
    derivation = derivation.then(original, "The limit")
    if node != original:
        derivation = derivation.eq(node, f"put {text(var)} = {text(sp.sign(point) / x)}")
    if raised:
        exponential = sp.Limit(sp.exp(body, evaluate=False), x, at, side)
        derivation = derivation.eq(exponential, "write aᵇ as exp(b log a)")
    if body.is_Add and body not in parts:
        simpler = sp.Add(*(parts.get(part, [part])[0] for part in body.args))
    else:
        factors = (factor.as_base_exp() for factor in sp.Mul.make_args(body))
        simpler = sp.Mul(*(parts.get(base, [base])[0] ** power for base, power in factors))
    note = "replace each part by its leading terms"
    if x not in free_variables(simpler):
        return derivation.eq(value, f"{note}, and {text(x)} cancels")
    rest = sp.exp(simpler, evaluate=False) if raised else simpler
    return derivation.eq(sp.Limit(rest, x, at, side), note).eq(value, "take the limit")
