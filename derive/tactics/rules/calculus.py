"""Tactics for exponentials, logarithms, roots and angles."""

from __future__ import annotations

from itertools import permutations

from derive.core.algebra.bits import NEG, NONNEG, NONPOS, NONZERO, POS
from derive.core.algebra.calls import MAX_MULTIPLE, Special
from derive.core.algebra.forms import NIL, Form, ratio
from derive.core.algebra.kinks import STATES
from derive.core.algebra.leaves import Variable
from derive.core.algebra.powers import Exp, Root, enclosure, exp
from derive.core.algebra.quotients import factor, reciprocal
from derive.core.algebra.scope import Scope
from derive.core.algebra.signs import logarithmic, logarithms, unlogged
from derive.core.goals import calculus, steps
from derive.core.goals.evidence import Goal, Shown, at_a_glance, evident
from derive.tactics.rules.goal import Task, attempt, using

_MAX_DIMENSIONS = 2


def by_common_angle(task: Task) -> Shown | None:
    """Write the sine and cosine of an angle in those of a part of it that also occurs."""
    waves = [
        a for a in sorted(task.form.inner) if isinstance(a, Special) and a.data in ("sin", "cos")
    ]
    for whole, part in permutations(waves, 2):
        (a, angle), (b, other) = whole.args[0].primitive, part.args[0].primitive
        count = ratio(a, b).numerator
        if angle == other and 1 < count <= MAX_MULTIPLE:
            return task.by(calculus.multiple_angle, angle * ratio(a, count), count, cost=0)
    return None


def by_logarithms(task: Task) -> Shown | None:
    """Take logarithms of both sides."""
    growing = [atom for atom in task.form.atoms if isinstance(atom, Exp | Root)]
    signs = (
        {m: task.scope.sign(Form({m: c})) for m, c in task.form.terms.items()} if growing else {}
    )
    if set(signs.values()) != {POS, NEG}:
        return None
    sides = [Form({m: c for m, c in task.form.terms.items() if signs[m] == s}) for s in (POS, NEG)]
    alone = any(len(side.terms) == 1 and set(side.atoms) & set(growing) for side in sides)
    return task.by(calculus.logarithms, sides[0]) if alone else None


def by_exponentials(task: Task) -> Shown | None:
    """Take exponentials of both sides, to be rid of logarithms."""
    form = unlogged(task.form, task.scope)
    # Otherwise logarithms would be taken again at once.
    simpler = form is not None and logarithmic(form, task.scope) is None
    return task.by(calculus.exponentials) if simpler else None


def by_sign_of_a_factor(task: Task) -> Shown | None:
    """Each sign of a denominator, or of the simplest factor, in turn."""
    powers = factor(task.form)[1]
    doubtful = [
        a
        for a, e in powers.items()
        if e % 2 == 1 and task.scope.sign(a.base()) & NONZERO == NONZERO
    ]
    if len(doubtful) < 2:
        return None
    base = min(doubtful, key=lambda atom: (powers[atom] > 0, len(atom.base().terms))).base()
    plain = unlogged(base, task.scope) or base
    states = tuple(state for state in STATES if task.scope.sign(base) & state)
    if plain == base:
        return task.by(steps.cases, base, states)

    def in_case(goal: Goal) -> Shown | None:
        literal = base, goal.scope.sign(goal.scope.reduce(plain))
        then = [using(calculus.exponentials, then=[evident]), task.prover()]
        return attempt(steps.lemmas, goal, (literal,), then=then)

    return task.by(steps.cases, plain, STATES, then=[in_case])


def by_log_tangents(task: Task) -> Shown | None:
    """``1 − 1/r ≤ log r ≤ r − 1``."""
    logs = logarithms(task.form)
    if not logs:
        return None
    c, value = logs
    for side, wanted in ((1, NONNEG), (-1, NONPOS)):
        if task.scope.shows(c, wanted):
            u = -value * side
            rise = exp(u, task.scope) - 1
            # The tangent touches at r = 1 only.
            apart = all(task.scope.shows(part, NONZERO) for part in (c, rise))
            signs, rest = (POS, NONNEG) if apart else (NONNEG, task.allowed)
            factors = (rise - u, 1, signs), (c * side, 1, signs)
            above = using(steps.multiplied, factors, then=[using(calculus.tangent, u), at_a_glance])
            part = (rise - u) * c * side, signs
            return task.by(steps.added, rest, (part,), then=[task.prover(), above])
    return None


def by_squaring(task: Task) -> Shown | None:
    """Compare the squares of two sides, of which the greater is not negative."""
    rooted = any(isinstance(atom, Root) for atom in task.form.atoms)
    return task.by_numerator(_squared) if rooted else None


def _squared(task: Task) -> Shown | None:
    form = task.form
    roots = [
        a
        for a in form.atoms
        if isinstance(a, Root) and form.powers_of(a).keys() == {0, ratio(1, 2)}
    ]
    if not roots:
        return None
    signs = {m: task.scope.sign(Form({m: c})) for m, c in form.terms.items()}
    positive = Form({m: c for m, c in form.terms.items() if not signs[m] & NEG})
    free = form.powers_of(roots[-1])[0]
    for greater in dict.fromkeys((positive, free, form - free)):
        lesser = greater - form
        squares = greater * greater - lesser * lesser
        simpler = sum(a in squares.atoms for a in roots) < len(roots)
        if simpler and (shown := task.by(calculus.squares, greater)):
            return shown
    return None


def by_intervals(task: Task) -> Shown | None:
    """Ball arithmetic over a box that the facts give in numbers."""
    variables = sorted(atom for atom in task.form.inner if isinstance(atom, Variable))
    sides = tuple(_interval(variable, task.scope) for variable in variables)
    if not 0 < len(sides) <= _MAX_DIMENSIONS or None in sides:
        return None
    return task.by(calculus.enclosed, sides, then=[at_a_glance])


def _interval(variable: Variable, scope: Scope) -> tuple[Variable, Form, Form] | None:
    """The variable, and two numbers that the facts put it between."""
    ends = {1: NIL} if scope.shows(variable.form, NONNEG) else {}
    for fact, signs in scope.facts:
        line = fact.linear_in(variable) if signs in (POS, NONNEG) else None
        if line and line[0].constant and enclosure(line[1]) is not None:
            ends[1 if line[0].constant > 0 else -1] = -line[1] * reciprocal(line[0])
    return (variable, ends[1], ends[-1]) if len(ends) == 2 else None
