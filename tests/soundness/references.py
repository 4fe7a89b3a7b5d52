"""Each kind of claim as comparisons that the evaluator can test. Nothing here asks the prover."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import sympy as sp
from sympy.core.relational import Relational

from derive.evaluator import NoValue, Undefined, evaluate
from derive.precision import working_precision
from derive.search import laws, optima, universals
from derive.search.hunt import Hunt, hunt
from derive.search.moves import frozen
from derive.search.points import PRECISION
from derive.search.premises import context_of
from derive.search.witness import counterexample
from derive.terms.binding import free_variables, opened, rebuild, substitute
from derive.terms.claim import COMPARISONS, Claim, state, walk
from derive.terms.logic import ForAll, negation
from derive.terms.optimum import Convex, Optimum, landscape
from derive.terms.probability import Characteristic, Declaration, Distributed, E, Moment
from derive.verdict import Status, Verdict
from tests.soundness.cases import ILL_FORMED, assuming
from tests.soundness.laws import CAUCHY, integrated, with_indices_chosen

MOST_EDGES = 12
GLANCE = 0.03


class Finding(NamedTuple):
    """Whether the evaluator could test a claim, and how the claim failed if it did."""

    evaluated: bool = False
    failure: str = ""


def tested(claim: Claim, effort: float, total: bool = False) -> Finding:
    """The outcome of the search that suits the claim. If ``total``, its sides must have values."""
    sides = sp.Tuple(claim.lhs, claim.rhs)
    if claim.relation == "~":
        return _all(tested(limit, effort) for limit in _remainders(claim))
    if claim.relation == "->":
        return _all(tested(mean, effort, total=True) for mean in _large_numbers(claim))
    if any(isinstance(side, Optimum | Convex) for side in sides):
        return _of_optima(laws.without_chance(claim), effort)
    if claim.relation not in COMPARISONS:
        return Finding()
    if isinstance(claim.lhs, sp.Tuple):
        pairs = (pair for pair in zip(*sides, strict=True) if pair[0] != pair[1])
        return _all(tested(replace(claim, lhs=a, rhs=b), effort, total) for a, b in pairs)
    if sides.has(Characteristic):
        return _all(tested(part, effort) for part in _real_and_imaginary(claim))
    if any(isinstance(node, Moment | Declaration) for node in walk(sides, *claim.given)):
        return _of_chance(claim, effort, total)
    return _of_numbers(claim, effort, total)


def needless(claim: Claim, conditions: tuple) -> str:
    """A point that fails one of the conditions, although both sides have values there."""
    sides = claim.lhs, claim.rhs
    if claim.relation not in COMPARISONS or any(side.is_infinite for side in sides):
        return ""
    if not all(isinstance(side, sp.Expr) for side in sides):
        return ""
    sizes = (sp.Trace(sp.MatMul(side.T, side)) if side.is_Matrix else side for side in sides)
    size = sp.Add(*(sp.Abs(part, evaluate=False) for part in sizes), evaluate=False)
    never = replace(claim, lhs=size, relation="<", rhs=sp.S.NegativeOne)
    for place, condition in enumerate(conditions):
        if isinstance(condition, Relational) and not condition.has(sp.oo, -sp.oo):
            outside = assuming(never, *conditions[:place], negation(condition))
            if found := tested(outside, GLANCE).failure:
                return f"both sides have values where {condition} fails: {found}"
    return ""


def _all(findings) -> Finding:
    findings = list(findings)
    failure = next((finding.failure for finding in findings if finding.failure), "")
    return Finding(bool(failure or (findings and all(f.evaluated for f in findings))), failure)


def _finding(verdict: Verdict | None) -> Finding:
    witness = None if verdict is None else verdict.counterexample
    if witness is not None and witness.lhs is not None:
        shown = f"{verdict.reason}: at {dict(witness)} they are {witness.lhs} and {witness.rhs}"
        return Finding(True, shown)
    return Finding(verdict is not None and verdict.status is Status.TESTED)


def _of_numbers(claim: Claim, effort: float, total: bool) -> Finding:
    if total and (failure := _without_value(claim)):
        return Finding(True, failure)
    verdict = hunt(claim, effort, [*_edges(claim), *_outliers(claim)])
    # An estimate refutes nothing for a user, but against a proof it is worth a look.
    if "estimates of the sides differ" in verdict.reason:
        return Finding(True, verdict.reason)
    found = _finding(verdict)
    if not found.failure and (effort > GLANCE or not found.evaluated):
        # Its witnesses are functions that meet a hypothesis at every point.
        other = _finding(universals.refute(claim, context_of(state(0, 0))))
        if other.failure:
            return other
    return found if found.evaluated else _by_differences(claim)


def _edges(claim: Claim) -> list[dict]:
    """Points with a variable at 0, at ±1, or at a number that a hypothesis names."""
    free = free_variables(sp.Tuple(claim.lhs, claim.rhs))
    symbols = sorted((x for x in free if isinstance(x, sp.Symbol)), key=str)
    pairs = [fact.args for fact in claim.given if isinstance(fact, Relational)]
    named = [
        (x, v) for a, b in pairs for x, v in ((a, b), (b, a)) if x in symbols and v.is_Rational
    ]
    usual = [(x, sp.S(v)) for v in (0, 1, -1) for x in symbols if x not in claim.integers]
    allowed = [(x, v) for x, v in dict.fromkeys(named + usual) if sp.check_assumptions(v, x)]
    return [dict(allowed[::-1]), *({x: v} for x, v in allowed[:MOST_EDGES])] if allowed else []


def _outliers(claim: Claim) -> list[dict]:
    """Arrays with one entry far from the rest, which a hypothesis on a range may not cover."""
    general = sp.Tuple(*(fact for fact in claim.given if isinstance(fact, ForAll)))
    arrays = {e.base for e in general.atoms(sp.Indexed) if e.rank == 1 and not e.is_nonnegative}
    sizes = sorted(free_variables(sp.Tuple(claim.lhs, claim.rhs)) & claim.integers, key=str)
    return [
        {array[place]: sp.S(value), **dict.fromkeys(sizes, sp.S(max(place, 1)))}
        for array in sorted(arrays, key=str)
        if claim.lhs.has(array)
        for place, value in product((-3, -1, 0, 1, 2, 4), (-9, 9))
    ]


def _without_value(claim: Claim) -> str:
    """A point that meets the hypotheses, at which a side certainly has no value."""
    if claim.rhs.is_infinite and claim.relation not in ("<", ">", "!="):
        return ""
    if any(side.has(sp.oo, -sp.oo) for side in claim.rhs.args if claim.rhs.is_Piecewise):
        return ""
    with working_precision(PRECISION), suppress(NoValue):
        search = Hunt(claim, GLANCE)
        search.verdict(_edges(claim))
        if search.undefined_at is not None:
            point = dict(counterexample(search.points, frozen(search.undefined_at)))
            return f"a side has no value at {point}"
    return ""


def _by_differences(claim: Claim) -> Finding:
    """An equation at one point, with each derivative as a difference quotient on a finer scale."""

    def quotients(expr, step):
        if isinstance(expr, sp.Derivative):
            *inner, x = expr.variables
            body = sp.Derivative(expr.expr, *inner) if inner else expr.expr
            ahead, behind = (
                substitute(quotients(body, step**3), {x: x + h}) for h in (step, -step)
            )
            return (ahead - behind) / (2 * step)
        return rebuild(expr, [quotients(arg, step) for arg in expr.args])

    gap = sp.Tuple(claim.lhs, claim.rhs)
    if claim.relation != "==" or not gap.has(sp.Derivative) or gap.has(sp.Integral, sp.Sum):
        return Finding()
    point = {
        f.lhs: f.rhs for f in claim.given if f.is_Equality and f.lhs.is_Symbol and f.rhs.is_Rational
    }
    if len(point) < len(claim.given) or not free_variables(gap) <= set(point):
        return Finding()
    with suppress(NoValue, Undefined, *ILL_FORMED):
        lhs, rhs = (float(evaluate(side, point)) for side in quotients(gap, sp.Rational(1, 10**8)))
        differ = abs(lhs - rhs) > 1e-4 * (1 + abs(rhs))
        return Finding(True, f"by differences the sides are {lhs} and {rhs}" * differ)
    return Finding()


def _of_chance(claim: Claim, effort: float, total: bool) -> Finding:
    claim = with_indices_chosen(claim)
    if any(isinstance(fact, Distributed) for fact in claim.given):
        plain = integrated(claim)
        return Finding() if plain is None else _of_numbers(plain, effort, total)
    # No finite law has heavy tails.
    heavy = integrated(claim, CAUCHY) if total else None
    if heavy and (failure := _of_numbers(heavy, GLANCE, total).failure):
        return Finding(True, f"for Cauchy variables, {failure}")
    return _finding(laws.refute(claim, effort / 4))


def _remainders(claim: Claim) -> Iterator[Claim]:
    """That the error, over its order, tends to 0 along every ray."""
    order, t = claim.order, sp.Dummy("t", positive=True)
    for side in (1, -1):
        ray, facts = {}, []
        for x, start in zip(order.variables, order.at, strict=True):
            if x.is_Matrix:
                direction = sp.MatrixSymbol(f"d_{x.name}", *x.shape)
                ray[x] = t * direction if start == 0 else start + t * direction
            elif len(order.variables) > 1:
                ray[x] = start + t * sp.Dummy(
                    "d", **{"positive" if x.is_positive else "real": True}
                )
            elif side > 0 or not (x.is_nonnegative and start == 0):
                ray[x] = start + side * t
        facts = [f for f in claim.given if free_variables(f).isdisjoint(order.variables)]
        if ray and len(facts) == len(claim.given):
            error = substitute(claim.lhs - claim.rhs, ray) / t**order.power
            yield replace(
                claim, lhs=sp.Limit(error, t, 0), relation="==", rhs=sp.S.Zero, order=None
            )


def _large_numbers(claim: Claim) -> Iterator[Claim]:
    """A sample mean tends to the mean of one term, and has no limit if a power tail denies one."""
    for total in claim.lhs.atoms(sp.Sum) if isinstance(claim.rhs, sp.Expr) else ():
        body, index, (low, size) = opened(total)
        if low == 1 and claim.lhs == total / size and not body.has(size):
            yield replace(claim, lhs=E(substitute(body, {index: 1})), relation="==")


def _real_and_imaginary(claim: Claim) -> Iterator[Claim]:
    """The two parts of an equation between characteristic functions, for a sample of two."""
    limit = claim.lhs if isinstance(claim.lhs, sp.Limit) and claim.rhs == 0 else None
    gap = limit.args[0] if limit else claim.lhs - claim.rhs
    powers = [p.exp for p in gap.atoms(sp.Pow) if p.base.has(Characteristic)]
    sizes = dict.fromkeys(free_variables(sp.Tuple(*powers)), sp.Integer(2))
    if gap.has(sp.Limit):
        return
    gap, means, waves = substitute(gap, sizes), {}, {}
    for function in gap.atoms(Characteristic):
        real, imaginary = sp.Dummy(real=True), sp.Dummy(real=True)
        angle = function.args[0] * function.args[1]
        means |= {real: E(sp.cos(angle)), imaginary: E(sp.sin(angle))}
        waves[function] = real + sp.I * imaginary
    gap = sp.expand(gap.xreplace(waves), deep=False, multinomial=True).expand(power_exp=False)
    given = tuple(substitute(fact, sizes) for fact in claim.given)
    for part in (gap.coeff(sp.I, 0), gap.coeff(sp.I, 1)):
        part = part.xreplace(means)
        lhs = sp.Limit(part, *limit.args[1:]) if limit else part
        yield replace(claim, lhs=lhs, rhs=sp.S.Zero, given=given, implied=())


def _of_optima(claim: Claim, effort: float) -> Finding:
    found = _finding(optima.refute(claim, effort))
    both = isinstance(claim.lhs, Optimum) and isinstance(claim.rhs, Optimum)
    if both and not found.evaluated and (alike := _ranked_alike(claim)):
        return Finding(hunt(alike, effort).status is Status.TESTED)
    return found


def _ranked_alike(claim: Claim) -> Claim | None:
    """That two objectives put any two points in one order, which is more than the claim says."""
    left, right = claim.lhs, claim.rhs
    if (left.variables, left.domain) != (right.variables, right.domain):
        return None
    free = free_variables(sp.Tuple(left, right))
    found = [landscape(side.expr, side, claim.given, free) for side in (left, right)]
    if None in found:
        return None
    (land, given), (other, _) = found
    rival = land.copy([*given, land.expr, other.expr], "′")
    gains = (
        side.sign * (graph.at(rival.variables).expr - graph.at(land.variables).expr)
        for side, graph in ((left, land), (right, other))
    )
    facts = (*given, *land.facts, *rival.facts)
    return state(*(sp.sign(gain, evaluate=False) for gain in gains), "==", facts)
