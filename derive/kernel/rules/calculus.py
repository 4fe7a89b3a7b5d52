"""Rules for exponentials, logarithms, roots and angles."""

from __future__ import annotations

from itertools import permutations

import sympy as sp

from derive.kernel.algebra.calls import MAX_MULTIPLE, Special, added_angles
from derive.kernel.algebra.change import substitute
from derive.kernel.algebra.forms import (
    NEG,
    NONNEG,
    NONPOS,
    NONZERO,
    POS,
    ZERO,
    Form,
    ratio,
    size_of,
    term,
    total,
)
from derive.kernel.algebra.kinks import STATES
from derive.kernel.algebra.powers import Exp, Log, Root, exp, log
from derive.kernel.algebra.quotients import canonical, cleared, factor, reciprocal
from derive.kernel.algebra.scope import Scope
from derive.kernel.algebra.signs import logarithmic
from derive.kernel.rules.cases import in_cases
from derive.kernel.rules.goal import Goal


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


def unlogged(form: Form, scope: Scope) -> Form | None:
    """A form with the same sign, in which constant multiples of logarithms are undone."""
    logs = _logarithms(form)
    if not logs or logs[0].constant is None:
        return None
    common, rest = cleared(exp(form * ratio(1, size_of(logs[0].constant)), scope) - 1)
    return rest if scope.shows(term(1, common), POS) else None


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


def _logarithms(form: Form) -> tuple[Form, Form] | None:
    """``(c, L)`` such that ``c·L`` is among the form's terms, and ``L`` a sum of logarithms."""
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
