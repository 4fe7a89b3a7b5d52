"""Limits, found by replacing each part with its leading term."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from fractions import Fraction

import sympy as sp
from sympy.logic.boolalg import Boolean

from derive.derivation import Derivation, chain
from derive.kernel.analysis.cases import INFINITIES, Case, Split
from derive.kernel.analysis.expansion import Expansion, T
from derive.kernel.analysis.limits import refining
from derive.kernel.budget import GaveUp
from derive.methods.closed import closed_form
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
    body, point = node.args[0], node.args[2]
    if point in INFINITIES and not var.is_integer or (point in INFINITIES and body.is_Pow):
        h = fresh(sp.Symbol("h", positive=True), [node, *derivation.given])
        with suppress(GaveUp, Split):
            moved = sp.Limit(substitute(body, {var: sp.sign(point) / h}), h, 0, "+")
            if value.is_finite is not False and _leading_terms(moved, case):
                derivation = derivation.eq(moved, f"put {var} = {sp.sign(point)}/{h}")
                node = moved
    with suppress(GaveUp, Split):
        derivation = _by_leading_terms(derivation, node, case)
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
    for factor in sp.Mul.make_args(_outer(node)[1]) if point not in INFINITIES else ():
        base, power = factor.as_base_exp()
        if x not in free_variables(base) or not power.is_Integer or base == x - point:
            continue

        def read(series: Expansion, base: sp.Expr = base) -> tuple[sp.Expr, object]:
            return series.factored(series.of(base))[:2]

        lead, order = refining(read, {x: point + sign * T}, case)
        if isinstance(order, int | Fraction) and order != 0:
            distance = sign * (x - point)
            found[base] = (sp.factor(lead) * distance**order, sp.Rational(order))
    return found


def _by_leading_terms(derivation: Derivation, node: sp.Limit, case: Case) -> Derivation:
    _, x, point, side = node.args
    leading = _leading_terms(node, case)
    if not leading:
        return derivation
    raised, body = _outer(node)
    near = {"+": [x > point], "-": [x < point]}.get(str(side), [])
    lemmas = chain(node, given=derivation.given).require(*derivation.requires)
    for base, (lead, order) in leading.items():
        lemmas = lemmas.then(base, "" if lemmas.steps else "Leading terms", case=near)
        lemmas = lemmas.approx(lead, LittleO(x, order, point), "expand")
    factors = (factor.as_base_exp() for factor in sp.Mul.make_args(body))
    simpler = sp.Mul(*(leading.get(base, [base])[0] ** power for base, power in factors))
    lemmas = lemmas.then(derivation.steps[0].lhs if derivation.steps else node, "The limit")
    for step in derivation.steps:
        lemmas = lemmas.eq(step.rhs, step.note)
    if raised:
        lemmas = lemmas.eq(sp.Limit(sp.exp(body, evaluate=False), x, point, side), "write aᵇ as exp(b log a)")
    rest = sp.exp(simpler) if raised else simpler
    if x not in free_variables(rest):
        return lemmas
    return lemmas.eq(sp.Limit(rest, x, point, side), "replace each factor by its leading term")
