"""Rules for exponentials, logarithms, roots and angles."""

from __future__ import annotations

from itertools import permutations
from typing import Any

from derive.core.algebra.bits import NEG, NONNEG, NONPOS, NONZERO, POS, ZERO
from derive.core.algebra.calls import MAX_MULTIPLE, Special, added_angles
from derive.core.algebra.change import substitute
from derive.core.algebra.forms import NIL, Form, ratio, term
from derive.core.algebra.kinks import STATES
from derive.core.algebra.leaves import Variable
from derive.core.algebra.powers import Exp, Root, enclosure, exp, log
from derive.core.algebra.quotients import cleared, factor, reciprocal
from derive.core.algebra.scope import Scope
from derive.core.algebra.signs import logarithmic, logarithms, unlogged
from derive.core.algebra.workspace import spend
from derive.tactics.rules.cases import in_cases
from derive.tactics.rules.goal import Goal

_MAX_DIMENSIONS, _MAX_BOXES = 2, 300


def by_common_angle(goal: Goal) -> bool:
    """Write the sine and cosine of an angle in those of a part of it that also occurs."""
    waves = [
        a for a in sorted(goal.form.inner) if isinstance(a, Special) and a.data in ("sin", "cos")
    ]
    for whole, part in permutations(waves, 2):
        (a, angle), (b, other) = whole.args[0].primitive, part.args[0].primitive
        count = ratio(a, b).numerator
        if angle == other and 1 < count <= MAX_MULTIPLE:
            unit = (Special.of(f, angle * ratio(a, count)).form for f in ("sin", "cos"))
            values = added_angles([(next(unit), next(unit))] * count)
            multiple = {
                Special.of(f, *whole.args): v for f, v in zip(("sin", "cos"), values, strict=True)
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
    form = unlogged(goal.form, goal.scope)
    return form is not None and logarithmic(form, goal.scope) is None and goal.reduces_to(form)


def by_sign_of_a_factor(goal: Goal) -> bool:
    """Each sign of a denominator, or of the simplest factor, in turn."""
    powers = factor(goal.form)[1]
    doubtful = [
        a
        for a, e in powers.items()
        if e % 2 == 1 and goal.scope.sign(a.base()) & NONZERO == NONZERO
    ]
    if len(doubtful) < 2:
        return False
    base = min(doubtful, key=lambda atom: (powers[atom] > 0, len(atom.base().terms))).base()
    plain = unlogged(base, goal.scope) or base
    states = (state for state in STATES if goal.scope.sign(base) & state)
    return in_cases(goal, [[(plain, state), (base, state)] for state in states], cost=1)


def by_log_tangents(goal: Goal) -> bool:
    """``1 − 1/r ≤ log r ≤ r − 1``."""
    logs = logarithms(goal.form)
    if not logs:
        return False
    c, value = logs
    for side, wanted in ((1, NONNEG), (-1, NONPOS)):
        if goal.scope.shows(c, wanted):
            bound = (1 - exp(-value * side, goal.scope)) * side
            # The tangent touches at r = 1 only.
            apart = all(goal.scope.shows(part, NONZERO) for part in (c, bound))
            allowed = NONNEG if apart else goal.allowed
            return goal.reduces_to(goal.form + c * (bound - value), allowed)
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


def by_intervals(goal: Goal) -> bool:
    """Ball arithmetic over a box that the facts give in numbers, halved until the sign is plain."""
    variables = sorted(atom for atom in goal.form.inner if isinstance(atom, Variable))
    box = [_interval(variable, goal.scope) for variable in variables]
    if not 0 < len(box) <= _MAX_DIMENSIONS or None in box:
        return False
    waiting = [box]
    for _ in range(_MAX_BOXES):
        if not waiting:
            return True
        spend(100 * len(goal.form.inner))
        box = waiting.pop()
        value = enclosure(goal.form, dict(zip(variables, box, strict=True)))
        if value is None or value < 0:
            return False
        if not value > 0:
            place, side = max(enumerate(box), key=lambda item: item[1].rad())
            halves = (side.mid().union(end) for end in (side.lower(), side.upper()))
            waiting += [[*box[:place], half, *box[place + 1 :]] for half in halves]
    return False


def _interval(variable: Variable, scope: Scope) -> Any:
    """A ball that holds every value that the facts allow the variable."""
    ends: dict[int, Any] = {1: enclosure(NIL)} if scope.shows(variable.form, NONNEG) else {}
    for fact, signs in scope.facts:
        line = fact.linear_in(variable) if signs in (POS, NONNEG) else None
        if (
            line
            and line[0].constant
            and (end := enclosure(-line[1] * reciprocal(line[0]))) is not None
        ):
            ends[1 if line[0].constant > 0 else -1] = end
    return ends[1].union(ends[-1]) if len(ends) == 2 else None
