"""Refutations that come from analysis: an error that is too large, or a missing value."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import reduce

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.logic.boolalg import Boolean

from derive.core.budget import GaveUp
from derive.render.formula import text
from derive.search.hunt import hunt
from derive.tactics.analysis import evaluate, within_order
from derive.tactics.analysis.approximation import Excess, centre, small, split_remainder
from derive.tactics.analysis.cases import Case, Split, Undefined, by_cases
from derive.tactics.analysis.expansion import T
from derive.tactics.analysis.limits import one_sided
from derive.tactics.analysis.moves import outermost
from derive.tactics.analysis.scales import Exponent, weights
from derive.tactics.analysis.smoothness import regular_at
from derive.tactics.context import Context
from derive.tactics.unported import is_analytic, resolved
from derive.terms.between import Between
from derive.terms.binding import free_variables, rebuild, substitute, unfold
from derive.terms.calculus import LittleO
from derive.terms.claim import COMPARISONS, Claim, state, walk
from derive.terms.logic import ForAll
from derive.verdict import Counterexample, Status, Verdict

_ORDERS_TRIED = range(4)
_EFFORT = 0.2
# The k-th undefined function at u. Those that decay total 1: on ℝ, on u > 0, and on 0, 1, ….
_FAMILIES = (lambda u, k: u + k, lambda u, k: u ** (k + 1) + 1, lambda u, k: sp.exp(k * u))
_DECAYING = (
    lambda u, k: sp.exp(-((u - k) ** 2) / 2) / sp.sqrt(2 * sp.pi),
    lambda u, k: k * sp.exp(-k * u),
    lambda u, k: k * sp.Integer(k + 1) ** (-u - 1),
)
_SIGNS = {"positive": sp.Gt, "negative": sp.Lt, "nonnegative": sp.Ge, "nonpositive": sp.Le}


def refute(claim: Claim, context: Context) -> Verdict | None:
    """A refutation of a false order, or of a claim about a limit or integral that has no value."""
    if isinstance(claim.rhs, Between):
        return _wrong_remainder(claim, context)
    if claim.order is None:
        return (
            _with_functions(claim, context)
            if (found := _without_value(claim, context)) is None
            else found
        )
    if len(claim.order.power.free_symbols) != 1:
        return _too_large(claim, claim.order, context)
    (n,) = claim.order.power.free_symbols
    for value in map(sp.Integer, _ORDERS_TRIED):
        facts = [*_assumed(n), *(fact for fact in claim.given if n in free_variables(fact))]
        if all(context.varying(n).holds(substitute(fact, {n: value})) for fact in facts):
            parts = substitute(sp.Tuple(claim.lhs, claim.rhs, claim.order), {n: value})
            lhs, rhs, order = _unrolled(parts)
            found = _too_large(
                replace(claim, lhs=lhs, rhs=rhs, order=order), order, context.varying(n)
            )
            if found is not None and found.counterexample is not None:
                witness = Counterexample({n: value, **found.counterexample})
                return replace(found, claim=claim, counterexample=witness)
    return None


def _too_large(claim: Claim, order: LittleO, context: Context) -> Verdict | None:
    variables = {*order.variables}
    stated = sp.Tuple(claim.lhs, claim.rhs, order)
    try:
        by_cases(
            within_order(order, claim.given, context),
            stated,
            Case(context.varying(*variables)),
        )
    except Excess as error:
        return _witness(claim, order, error)
    except GaveUp:
        return _along_rays(claim, order, context) if len(variables) > 1 else None
    return None


def _along_rays(claim: Claim, order: LittleO, context: Context) -> Verdict | None:
    """Where several variables meet a kink or a pole, a few fixed directions are tried."""
    for first, others in ((1, 1), (1, 2), (-1, 1), (1, -1), (-1, -1)):
        ray = {
            x: a + (others if j else first) * T for j, (x, a) in enumerate(centre(order).items())
        }
        try:
            small(claim.lhs, claim.rhs, order.power, ray, Case(context.varying(*ray)))
        except Excess as error:
            return _witness(claim, order, error)
        except (GaveUp, Split):
            continue
    return None


def _wrong_remainder(claim: Claim, context: Context) -> Verdict | None:
    """As x tends to a so does ξ, so the last term taken at a must raise the order by one."""
    order, (polynomial, last) = claim.rhs.order, split_remainder(claim.rhs)
    (x, a), (xi, *others) = next(iter(centre(order).items())), claim.rhs.bound_symbols
    weight = sp.powsimp(last / (x - a) ** (order.power + 1))
    if (
        others
        or not order.power.is_number
        or x in free_variables(weight)
        or not all(map(context.holds, regular_at(weight, {xi: a})))
    ):
        return None
    sharper = LittleO(x, order.power + 1, a)
    return _too_large(
        replace(claim, rhs=polynomial + substitute(last, {xi: a}), relation="~", order=sharper),
        sharper,
        context,
    )


def _witness(claim: Claim, order: LittleO, error: Excess) -> Verdict | None:
    """Parameters at which the error's first term is not zero, along a path that is allowed."""
    series, variables = error.series, order.variables
    limits = [fact for fact in claim.given if free_variables(fact) & {*variables}]
    limits += [fact for x in variables for fact in _assumed(x)]
    try:
        if any(x.is_integer for x in variables) or not all(map(series.true, limits)):
            return None
    except (GaveUp, Split):
        return None
    found = hunt(state(error.term, 0, given=series.case.context.given))
    if found.status is not Status.REFUTED or found.counterexample is None:
        return None
    if found.counterexample.lhs is None:
        return None
    t = sp.Symbol("t", positive=True)
    path = ", ".join(f"{text(x)} = {text(substitute(p, {T: t}))}" for x, p in series.paths.items())
    if any(T in free_variables(p) for p in series.paths.values()):
        size = error.term * magnitude(error.power, t)
        reason = f"along {path}, as t → 0⁺, the two sides differ by about {text(size)}"
    else:
        reason = f"at {path} itself the two sides differ by {text(error.term)}"
    return Verdict(
        Status.REFUTED, reason, claim, counterexample=Counterexample(found.counterexample.point)
    )


def magnitude(order: Exponent, t: sp.Expr) -> sp.Expr:
    """``t**order`` as a formula."""
    factors = []
    for large, weight in weights(order).items():
        if isinstance(large, int) and large > 0:
            factors.append(reduce(lambda u, _: sp.log(u), range(large - 1), 1 / t) ** -weight)
        else:
            factors.append(sp.exp(-weight * magnitude(large, t)))
    return sp.Mul(*factors)


def _assumed(x: sp.Basic) -> list[Boolean]:
    signs = [kind for name, kind in _SIGNS.items() if getattr(x, f"is_{name}")]
    return [kind(x, 0, evaluate=False) for kind in signs]


def _unrolled(expr: sp.Basic) -> sp.Basic:
    """``expr`` with each short sum written out."""
    if isinstance(expr, sp.Sum) and len(expr.limits) == 1:
        ((k, low, high),) = expr.limits
        if low.is_Integer and high.is_Integer and high - low <= 2 * len(_ORDERS_TRIED):
            return sp.Add(*(substitute(expr.function, {k: j}) for j in range(low, high + 1)))
    algebraic = isinstance(expr, sp.Tuple | sp.Add | sp.Mul)
    return rebuild(expr, [*map(_unrolled, expr.args)]) if algebraic else expr


def _without_value(claim: Claim, context: Context) -> Verdict | None:
    for node in needed((claim.lhs, claim.rhs), is_analytic):
        try:
            by_cases(evaluate, node, Case(context))
        except Undefined as undefined:
            return Verdict(Status.REFUTED, f"{text(node)} does not exist: {undefined}", claim)
        except GaveUp:
            if isinstance(node, sp.Sum) and _terms_stay_large(node, claim, context):
                return Verdict(Status.REFUTED, f"{text(node)} diverges: its terms do not tend to 0")
    return None


def _terms_stay_large(series: sp.Sum, claim: Claim, context: Context) -> bool:
    """For a claim that gives the series a finite value."""
    others = [side for side in (claim.lhs, claim.rhs) if side != series]
    if claim.relation != "==" or len(others) != 1 or others[0].has(sp.oo, -sp.oo):
        return False
    span = outermost(series)
    try:
        size = one_sided(abs(span.body), span.x, sp.oo, -1, Case(context))
    except (GaveUp, Split):
        return False
    return size == sp.oo or context.compare(size, ">", 0)


def needed(exprs: Iterable[sp.Basic], wanted: Callable[[sp.Basic], bool]) -> Iterator[sp.Expr]:
    """The nodes of the wanted kind without which one of ``exprs`` has no value."""
    for expr in exprs:
        if wanted(expr):
            yield expr
        elif isinstance(expr, sp.Add | sp.Mul | sp.Pow):
            yield from needed(expr.args, wanted)


def _with_functions(claim: Claim, context: Context) -> Verdict | None:
    """Put functions whose integrals are known in place of the undefined ones."""
    stated = sp.Tuple(claim.lhs, claim.rhs, *claim.given)
    functions = sorted(
        {(call.func, len(call.args)) for call in stated.atoms(AppliedUndef)}, key=str
    )
    if not functions or claim.relation not in COMPARISONS or not stated.has(sp.Integral, sp.Sum):
        return None
    plain = [
        f for f in claim.given if not f.has(AppliedUndef) and not any(map(is_analytic, walk(f)))
    ]
    for family in _DECAYING if stated.has(sp.oo, -sp.oo) else _FAMILIES:
        choice = {}
        for count, (function, arity) in enumerate(functions):
            us = [
                sp.Dummy(name, real=True) for name in ("u", *(f"u{j}" for j in range(2, arity + 1)))
            ]
            choice[function(*us)] = sp.Mul(*(family(u, count + j + 1) for j, u in enumerate(us)))
        inner = Context(
            plain, integers=claim.integers, oracle=context.oracle, budget=context.budget
        )
        lhs, rhs, *given = (resolved(part, inner) for part in unfold(stated, choice))
        given = [f for f in given if not (isinstance(f, ForAll) and inner.holds(f))]
        if any(map(is_analytic, walk(lhs, rhs, *given))):
            continue
        facts = (*given, *inner.ledger.of_kind(Boolean))
        found = hunt(replace(claim, lhs=lhs, rhs=rhs, given=facts), _EFFORT)
        seen = found.counterexample
        if found.status is Status.REFUTED and seen is not None and seen.lhs is not None:
            chosen = {call.func: sp.Lambda(call.args, body) for call, body in choice.items()}
            return replace(found, counterexample=replace(seen, point={**chosen, **seen.point}))
    return None
