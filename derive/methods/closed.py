"""The value of an integral or a sum, which the methods then explain in steps."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace

import sympy as sp
from sympy.logic.boolalg import Boolean

from derive.core.budget import GaveUp
from derive.core.domain import conditions
from derive.core.logic import assume
from derive.core.notation import defined
from derive.core.proof import working_in
from derive.core.theorem import assumed
from derive.derivation import Derivation
from derive.methods.differentiation.tidy import tidy
from derive.methods.estimation.signs import fewest, positive
from derive.render.formula import text
from derive.search.premises import context_of
from derive.tactics.context import Context
from derive.tactics.definedness import worded
from derive.tactics.splits import by_cases, joined, leaves
from derive.tactics.totals.resolvers import divergence, in_one_case
from derive.terms.binding import DERIVATIVES
from derive.terms.claim import state


def closed_form(derivation: Derivation, node: sp.Expr) -> tuple[Derivation, sp.Expr, Context]:
    """The derivation with what convergence needs, the value, and the context in which it holds."""
    context = context_of(state(node, 0, given=[*derivation.given, *derivation.requires]))
    with working_in(context.prover.session.workspace):
        try:
            value, needed = _value(node, context)
        except GaveUp as failure:
            raise ValueError(f"cannot evaluate {text(node)}: {failure}") from None
    context = context.assuming(*needed)
    return requiring(derivation, needed), readable(value, context), context


def _value(node: sp.Expr, context: Context) -> tuple[sp.Expr, list[Boolean]]:
    """An integral or a sum, and the conditions under which it is that."""
    prover, total = context.prover, context.translate.number(node)
    inner = (c.fact for c in conditions(total) if c.opaque and c.fact is not defined(total))
    prover = prover.granting(*map(assume, inner))
    found = by_cases(lambda case: in_one_case(case, total), prover, total, thorough=False)
    if equation := joined(found, prover, total, generic=True):
        needed = sorted(equation.assumptions - assumed(prover.facts), key=repr)
        plain = (worded(prover, fact) for fact in needed if not prover.has_work(fact))
        return context.write(equation.statement.args[1]), [*map(context.write, plain)]
    ways = divergence(prover, total)
    if ways in ({1}, {-1}):
        return ways.pop() * sp.oo, []
    if ways:
        raise ValueError(f"{text(node)} does not exist: it diverges")
    failures = (leaf for leaf in leaves(found) if isinstance(leaf, GaveUp))
    raise next(failures, GaveUp("it has a value only for special values of its parameters"))


def requiring(derivation: Derivation, facts: Iterable[Boolean]) -> Derivation:
    """Add conditions as a person would list them: ``a > 1``, and not ``a − 1 > 0, a ≠ 1``."""
    longer = derivation.require(*sorted(map(_plain, facts), key=sp.default_sort_key))
    if longer.requires == derivation.requires:
        return derivation
    return replace(longer, requires=tuple(fewest([], [*longer.requires])))


def _plain(fact: Boolean) -> Boolean:
    if not isinstance(fact, sp.Gt | sp.Lt):
        return fact
    above, below = sp.fraction(fact.gts - fact.lts)
    return positive((above * below).primitive()[1])


def readable(value: sp.Expr, context: Context) -> sp.Expr:
    """The shortest of a few forms of ``value``."""
    if value.has(sp.oo, -sp.oo):
        return value
    if isinstance(value, sp.Piecewise):
        values = {branch.expr for pieces in value.atoms(sp.Piecewise) for branch in pieces.args}
        plain = [branch for branch in values if not branch.has(sp.Piecewise)]
        extremes = (kind(*plain) for kind in (sp.Max, sp.Min))
        value = next((e for e in extremes if context.equal(e, value)), value)
    forms = [value, context.normal(value)]
    forms += [sp.powsimp(form.replace(sp.exp, _as_powers)) for form in forms if form.has(sp.log)]
    if value.has(sp.gamma) and context.equal(joined_gammas := sp.gammasimp(value), value):
        forms.append(joined_gammas)
    return min((tidy(gathered(form)) for form in forms), key=sp.count_ops)


def _as_powers(exponent: sp.Expr) -> sp.Expr:
    """``exp(exponent)``, with ``u**c`` for each term ``c · log u``."""
    parts = (part.as_independent(sp.log, as_Add=False) for part in sp.Add.make_args(exponent))
    return sp.Mul(*(u.args[0] ** c if isinstance(u, sp.log) else sp.exp(c * u) for c, u in parts))


def gathered(value: sp.Expr) -> sp.Expr:
    """``value`` with one exponential in each product, and factorials for whole numbers."""

    def root(node: sp.Basic) -> bool:
        return node.is_Pow and isinstance(node.base, sp.exp)

    def factored(function: type) -> Callable[[sp.Expr], sp.Expr]:
        return lambda u: function(min(u, sp.factor(u), key=sp.count_ops))

    if value.has(sp.Sum, sp.Product, sp.Integral, sp.Piecewise, *DERIVATIVES):
        return value
    if value.has(sp.exp):
        value = value.replace(root, lambda node: sp.exp(node.base.exp * node.exp))
        value = sp.powsimp(value, combine="exp").replace(sp.exp, factored(sp.exp))
    value = value.replace(sp.erf, factored(sp.erf))
    return value.replace(sp.gamma, lambda u: sp.factorial(u - 1) if u.is_integer else sp.gamma(u))
