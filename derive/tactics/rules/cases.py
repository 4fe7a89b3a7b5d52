"""Rules that split a goal into cases, or into its factors."""

from __future__ import annotations

from dataclasses import replace
from itertools import combinations

from derive.core.algebra.bits import NONNEG, NONZERO, POS, ZERO, flip, sign_of, times
from derive.core.algebra.change import substitute
from derive.core.algebra.forms import NIL, ONE, Atom, Form, ratio
from derive.core.algebra.kinks import STATES
from derive.core.algebra.leaves import Entry, Variable
from derive.core.algebra.matrices import Factor
from derive.core.algebra.powers import Exp
from derive.core.algebra.quotients import Polynomial, Radical, denominator_free, factor
from derive.core.algebra.scope import Contradiction
from derive.core.algebra.signs import power_sign
from derive.core.algebra.sums import Fold, Sum
from derive.core.budget import obstacles_ignored
from derive.tactics.rules.goal import Goal, branch, surely_defined

_MAX_PAIRS = 8


def in_cases(goal: Goal, cases: list[list[tuple[Form, int]]], cost: int = 0) -> bool:
    """Prove the goal in each of some cases that leave nothing out."""
    for facts in cases:
        try:
            scope = branch(goal.scope, *facts)
            scope = scope and scope.refreshed()
        except Contradiction:
            continue
        if scope and not goal.reduces_to(goal.form, scope=scope, cost=cost):
            return False
    return True


def open_questions(goal: Goal) -> list[Form]:
    """The forms whose signs, once known, would simplify the goal; innermost first."""
    atoms = surely_defined([goal.form], goal.scope)
    asked = dict.fromkeys(u for atom in atoms for u in atom.undecided(goal.scope))
    # Inside an empty sum a denominator may be 0, and then no case would cover the point.
    safe = (u for u in asked if goal.scope.shows(denominator_free(u)[1], NONZERO))
    return [u for u in safe if goal.scope.sign(u) not in STATES]


def by_separating(goal: Goal) -> bool:
    """In a long sum, the few terms in one variable are never below their value at 0, or at 1."""
    form, scope = goal.form, goal.scope
    variables = [a for a in sorted(form.inner) if isinstance(a, Variable | Entry) and _is_real(a)]

    def part_in(x: Atom) -> Form:
        return Form({m: c for m, c in form.terms.items() if any(x in a.inner for a, _ in m)})

    def least(part: Form, x: Atom) -> Form | None:
        for point in (NIL, ONE):
            with obstacles_ignored():
                value = substitute(part, {x: point}, scope)
                if scope.defined(value) and goal.reduces_to(part - value, goal.allowed | ZERO):
                    return value
        return None

    few = [x for x in variables if 3 * len(part_in(x).terms) <= len(form.terms) + 2]
    for x in few if len(few) > 2 else ():
        if (value := least(part := part_in(x), x)) is None:
            break
        form = form - part + value
    return form != goal.form and goal.reduces_to(form)


def _is_real(atom: Atom) -> bool:
    return not atom.is_integer() and not getattr(atom, "is_array", False)


def by_kinks(goal: Goal) -> bool:
    """Each branch of a kink, and the join between them."""
    for u in open_questions(goal)[:1]:
        return in_cases(goal, [[(u, state)] for state in STATES if goal.scope.sign(u) & state])
    return False


def by_alternatives(goal: Goal) -> bool:
    """Each alternative that a hypothesis offers; or the one thing that it says of these atoms."""
    for literals in goal.scope.instances(goal.form):
        useful = any(not form.inner.isdisjoint(goal.form.inner) for form, _ in literals)
        known = len(literals) == 1 and literals[0][1] != ZERO
        if useful and not known and not any(literal in goal.scope.facts for literal in literals):
            cases = [[literal] for literal in literals]
            if in_cases(goal, cases, cost=1):
                return True
    # A hypothesis such as |x| ≤ 1 may say more on each side of its own kink.
    for fact, _ in goal.scope.facts:
        if not fact.inner.isdisjoint(goal.form.inner):
            for u in open_questions(replace(goal, form=fact))[:1]:
                return in_cases(goal, [[(u, state)] for state in STATES], cost=1)
    return False


def by_factors(goal: Goal) -> bool:
    """The sign of each factor, or that one of them is zero."""
    content, powers = factor(goal.form)
    bases = {atom: atom.base() for atom in powers}
    if goal.form.primitive[1] in bases.values():
        return False
    found = {atom: power_sign(atom, exponent, goal.scope) for atom, exponent in powers.items()}
    if goal.allowed == ZERO:
        zeros = [bases[a] for a in powers if found[a] & ZERO]
        return any(goal.reduces_to(base, cost=len(zeros) > 1) for base in zeros)
    wanted = NONNEG if goal.allowed & ZERO else POS
    doubtful = [a for a in powers if found[a] & ~wanted and flip(found[a]) & ~wanted]
    signs = sign_of(content)
    for atom in sorted(powers, key=lambda atom: (atom in doubtful, len(bases[atom].terms))):
        if atom in doubtful:
            options = [wanted, flip(wanted)] if powers[atom] % 2 == 1 else [NONZERO]
            if atom == max(doubtful, key=lambda a: (len(bases[a].terms), a)) and len(options) > 1:
                options = [o for o in options if not times(signs, o) & ~goal.allowed]
            cost = len(doubtful) > 1
            proved = next((o for o in options if goal.reduces_to(bases[atom], o, cost=cost)), None)
            if proved is None:
                return False
            found[atom] = POS if proved == NONZERO else proved
        signs = times(signs, found[atom])
    return not signs & ~goal.allowed


def by_congruence(goal: Goal) -> bool:
    """Two sums, or two calls on sums, are one atom if they can be shown to be equal."""
    atoms = [atom for atom in surely_defined([goal.form], goal.scope) if atom.height]
    plain = [atom for atom in atoms if not isinstance(atom, Factor | Polynomial | Radical | Exp)]
    pairs = [(a, b) for a, b in combinations(plain, 2) if (type(a), a.data) == (type(b), b.data)]
    for a, b in pairs[:_MAX_PAIRS]:
        if a not in b.inner and len(a.args) == len(b.args) and _equal_atoms(a, b, goal):
            return goal.reduces_to(substitute(goal.form, {b: a.form}, goal.scope), cost=0)
    return False


def _equal_atoms(a: Atom, b: Atom, goal: Goal) -> bool:
    if isinstance(a, Sum) and {a, b} != set(goal.form.atoms):
        return goal.reduces_to(a.form - b.form, ZERO)
    if isinstance(a, Fold) and isinstance(b, Fold):
        limits, body = a.opened(goal.scope)
        gap = body - b.body(limits, goal.scope.reduce)
        return a.args[1:] == b.args[1:] and goal.reduces_to(gap, ZERO, goal.scope.within(limits))
    pairs = zip(a.args, b.args, strict=True)
    return all(isinstance(x, Form) and goal.reduces_to(x - y, ZERO) for x, y in pairs)


def by_a_hypothesis(goal: Goal) -> bool:
    """A multiple of a hypothesis, plus something that is not negative."""
    for fact, signs in goal.scope.facts_about(goal.form):
        heavy = [m for m in fact.terms if any(atom.args for atom, _ in m)]
        if signs not in (POS, NONNEG) or len(heavy[0] if heavy else ()) != 1:
            continue
        [(atom, exponent)] = heavy[0]
        parts = goal.form.powers_of(atom).get(exponent)
        for monomial, c in parts.terms.items() if parts else ():
            multiple = Form({monomial: c}) * ratio(1, fact.terms[heavy[0]])
            taken = times(goal.scope.sign(multiple), signs)
            rest = NONNEG if taken == POS else goal.allowed
            if not taken & ~NONNEG and goal.reduces_to(goal.form - multiple * fact, rest):
                return True
    return False
