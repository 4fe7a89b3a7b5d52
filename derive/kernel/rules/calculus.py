"""Rules for exponentials, logarithms and roots, and the use of a derivative's sign."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import permutations

import sympy as sp

from derive.kernel.algebra.calls import MAX_MULTIPLE, Call, Floor, Special, added_angles
from derive.kernel.algebra.change import derivative, substitute
from derive.kernel.algebra.forms import (
    NEG,
    NIL,
    NONNEG,
    NONPOS,
    NONZERO,
    ONE,
    POS,
    ZERO,
    Atom,
    Form,
    flip,
    ratio,
    term,
    total,
)
from derive.kernel.algebra.kinks import Kink
from derive.kernel.algebra.leaves import Entry, Opaque, Variable, fresh
from derive.kernel.algebra.matrices import Trace
from derive.kernel.algebra.powers import Exp, Log, Power, Root, exp, log
from derive.kernel.algebra.quotients import canonical, cleared, factor, reciprocal, vanishes
from derive.kernel.algebra.scope import Scope
from derive.kernel.algebra.signs import logarithmic
from derive.kernel.algebra.sums import Sum
from derive.kernel.budget import GaveUp, OutOfWork
from derive.kernel.rules.goal import Goal, branch
from derive.kernel.theorems import Theorem

_MAX_VARIABLES = 4


def by_common_angle(goal: Goal) -> bool:
    """Write the sine and cosine of an angle in those of a part of it that also occurs."""
    waves = [
        a for a in sorted(goal.form.inner) if isinstance(a, Special) and a.data in (sp.sin, sp.cos)
    ]
    for whole, part in permutations(waves, 2):
        (a, angle), (b, other) = whole.args[0].primitive, part.args[0].primitive
        count = ratio(a, b).numerator
        if angle == other and 1 < count <= MAX_MULTIPLE:
            unit = (Special.of(f, angle * ratio(a, count)).form for f in (sp.sin, sp.cos))
            values = added_angles([(next(unit), next(unit))] * count)
            multiple = {
                Special.of(f, *whole.args): v for f, v in zip((sp.sin, sp.cos), values, strict=True)
            }
            return goal.reduces_to(substitute(goal.form, multiple, goal.scope), cost=0)
    return False


def by_logarithms(goal: Goal) -> bool:
    """Take logarithms of both sides."""
    growing = [atom for atom in goal.form.atoms if isinstance(atom, Exp | Root)]
    signs = (
        {m: goal.scope.sign(Form({m: c})) for m, c in goal.form.terms.items()} if growing else {}
    )
    if set(signs.values()) != {POS, NEG}:
        return False
    sides = [Form({m: c for m, c in goal.form.terms.items() if signs[m] == s}) for s in (POS, NEG)]
    alone = any(len(side.terms) == 1 and set(side.atoms) & set(growing) for side in sides)
    gap = log(sides[0], goal.scope) - log(sides[1], goal.scope) if alone else None
    return gap is not None and goal.reduces_to(gap)


def by_exponentials(goal: Goal) -> bool:
    """Take exponentials of both sides, to be rid of logarithms."""
    logs = _logarithms(goal.form)
    if not logs or logs[0].constant is None:
        return False
    whole = goal.form * ratio(1, abs(logs[0].constant))
    common, rest = cleared(exp(whole, goal.scope) - 1)
    positive = goal.scope.shows(term(1, common), POS)
    return positive and logarithmic(rest, goal.scope) is None and goal.reduces_to(rest)


def _logarithms(form: Form) -> tuple[Form, Form] | None:
    """``(c, L)`` such that the logarithms in the form add up to ``c·L``, with ``L`` linear in them."""
    lines = {atom: form.powers_of(atom) for atom in form.atoms if isinstance(atom, Log)}
    if not lines or any(line.keys() - {0} != {1} for line in lines.values()):
        return None
    c = lines[max(lines)][1]
    weights = {atom: canonical(line[1] * reciprocal(c)).constant for atom, line in lines.items()}
    return c, total(atom.form * weight for atom, weight in weights.items() if weight)


def by_log_tangents(goal: Goal) -> bool:
    """``1 − 1/r ≤ log r ≤ r − 1``."""
    logs = _logarithms(goal.form)
    if not logs:
        return False
    c, value = logs
    for side, wanted in ((1, NONNEG), (-1, NONPOS)):
        if goal.scope.shows(c, wanted):
            bound = (1 - exp(-value * side, goal.scope)) * side
            return goal.reduces_to(goal.form + c * (bound - value))
    return False


def by_squaring(goal: Goal) -> bool:
    """Compare the squares of two sides, of which the greater is not negative."""
    common, form = cleared(goal.form)
    roots = [
        a
        for a in form.atoms
        if isinstance(a, Root) and form.powers_of(a).keys() == {0, ratio(1, 2)}
    ]
    if not roots or not goal.scope.shows(term(1, common), POS):
        return False
    signs = {m: goal.scope.sign(Form({m: c})) for m, c in form.terms.items()}
    positive = Form({m: c for m, c in form.terms.items() if not signs[m] & NEG})
    free = form.powers_of(roots[-1])[0]
    for greater in dict.fromkeys((positive, free, form - free)):
        lesser = greater - form
        squares = greater * greater - lesser * lesser
        sides = (greater, lesser) if goal.allowed == ZERO else (greater,)
        simpler = sum(a in squares.atoms for a in roots) < len(roots)
        if (
            simpler
            and all(goal.reduces_to(side, NONNEG) for side in sides)
            and goal.reduces_to(squares)
        ):
            return True
    return False


def segments(t: Variable, a: Form, b: Form, scope: Scope) -> Iterator[tuple[int, Scope, Scope]]:
    """For each side of ``a`` that ``b`` can be on: the side, and ``t`` on the closed and open segment."""
    for side in (1, -1):
        if ordered := branch(scope, ((b - a) * side, POS)):
            gaps = (t.form - a) * side, (b - t.form) * side
            closed, opened = (ordered.given(gaps[0], s).given(gaps[1], s) for s in (NONNEG, POS))
            yield side, closed, opened


def by_monotonicity(goal: Goal) -> bool:
    """The goal holds at some point, and the derivative has the right sign from there on."""
    leaves = Variable | Entry | Sum | Call | Trace | Opaque
    arrays = {atom for atom in goal.form.inner if isinstance(atom, Variable) and atom.is_array}
    variables = [a for a in sorted(goal.form.inner) if isinstance(a, leaves) and a not in arrays]
    curved = [
        a
        for a in variables
        if any(a in b.inner and not isinstance(b, leaves) for b in goal.form.atoms)
    ]
    attempts = []
    for x in curved[:_MAX_VARIABLES]:
        t = fresh()
        try:
            curve = substitute(goal.form, {x: t.form}, goal.scope)
            slope = derivative(curve, t, goal.scope)
        except OutOfWork:
            raise
        except GaveUp:
            continue
        for point in dict.fromkeys(
            _landmarks(x, substitute(slope, {t: x.form}, goal.scope), variables, goal.scope)
        ):
            try:
                value = goal.scope.reduce(substitute(curve, {t: point}, goal.scope))
            except OutOfWork:
                raise
            except GaveUp:
                continue
            if goal.scope.sign(value) & (goal.allowed | ZERO):
                attempts.append(
                    (not vanishes(value), len(slope.terms), x, t, curve, slope, point, value)
                )
    attempts.sort(key=lambda attempt: attempt[:2])
    found = any(_from_point(goal, *attempt[2:]) for attempt in attempts[: 2 * _MAX_VARIABLES])
    return found and goal.cite(Theorem.MEAN_VALUE)


def _landmarks(x: Atom, slope: Form, variables: list[Atom], scope: Scope) -> Iterator[Form]:
    """Points worth starting from: zeros of the derivative, ends of the domain, other variables."""
    for form in (atom.base() for atom, exponent in factor(slope)[1].items() if exponent > 0):
        logs = _logarithms(form)
        scale = logs and logs[0].constant
        unlogged = cleared(exp(form * ratio(1, scale), scope) - 1)[1] if scale else None
        for version in filter(None, (form, logarithmic(form, scope), unlogged)):
            if (line := version.linear_in(x)) and scope.shows(line[0], NONZERO):
                yield -line[1] * reciprocal(line[0])
    yield from (NIL, ONE)
    for fact, _ in scope.facts:
        line = fact.linear_in(x)
        if line and line[0].constant and not any(a.is_integer() and a != x for a in fact.atoms):
            yield -line[1] * reciprocal(line[0])
    yield from (
        other.form for other in variables if x not in other.inner and not other.is_integer()
    )


def _from_point(
    goal: Goal, x: Atom, t: Variable, curve: Form, slope: Form, point: Form, value: Form
) -> bool:
    scope, weak = goal.scope, goal.allowed | ZERO
    if not scope.defined(point):
        return False
    if goal.reduces_to(value):
        needed = weak
    elif (
        weak != goal.allowed
        and scope.shows(x.form - point, NONZERO)
        and goal.reduces_to(value, weak)
    ):
        needed = POS
    else:
        return False
    for side, closed, opened in segments(t, point, x.form, scope):
        along = closed.reduce(curve)
        if any(isinstance(a, Kink | Floor | Power) and t in a.inner for a in along.inner):
            return False
        if not (closed.defined(along, t) and opened.defined(along, t, smooth=True)):
            return False
        if not goal.reduces_to(slope, needed if side > 0 else flip(needed), opened):
            return False
    return True
