"""Rules that split a goal into cases, or into its factors."""

from __future__ import annotations

from dataclasses import replace
from itertools import combinations

from derive.kernel.algebra.change import substitute
from derive.kernel.algebra.forms import (
    ANY,
    NONNEG,
    NONZERO,
    POS,
    ZERO,
    Form,
    flip,
    ratio,
    sign_of,
    times,
)
from derive.kernel.algebra.kinks import STATES
from derive.kernel.algebra.matrices import Factor
from derive.kernel.algebra.powers import Exp
from derive.kernel.algebra.quotients import Polynomial, Radical, factor
from derive.kernel.algebra.scope import Contradiction
from derive.kernel.algebra.signs import power_sign
from derive.kernel.algebra.sums import Fold, Sum
from derive.kernel.rules.goal import Goal, branch, surely_defined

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
    atoms = surely_defined(goal.form.atoms)
    asked = dict.fromkeys(u for atom in atoms for u in atom.undecided(goal.scope))
    return [u for u in asked if goal.scope.sign(u) not in STATES]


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
            failed = [(form, ANY - signs) for form, signs in literals]
            cases = [[*failed[:k], literal] for k, literal in enumerate(literals)]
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
    """Two sums, or two calls of one function, are the same if they or their arguments are equal."""
    atoms = [a for a in dict.fromkeys(surely_defined(goal.form.atoms)) if a.args]
    plain = [a for a in atoms if not isinstance(a, Factor | Polynomial | Radical | Exp)]
    pairs = [(a, b) for a, b in combinations(plain, 2) if (type(a), a.data) == (type(b), b.data)]
    for a, b in pairs[:_MAX_PAIRS]:
        if a in b.inner or len(a.args) != len(b.args):
            continue
        if isinstance(a, Sum) and len(goal.form.terms) + len(atoms) > 4:
            gaps = [a.form - b.form]
        elif isinstance(a, Fold):
            limits, body = a.opened(goal.scope)
            inside = goal.scope.within(limits)
            if a.args[1:] != b.args[1:] or not goal.reduces_to(
                body - b.body(limits, goal.scope.reduce), ZERO, inside
            ):  # type: ignore[attr-defined]
                continue
            gaps = []
        elif all(isinstance(arg, Form) for arg in a.args + b.args) and a.height:
            gaps = [x - y for x, y in zip(a.args, b.args, strict=True)]
        else:
            continue
        if all(goal.reduces_to(gap, ZERO) for gap in gaps):
            return goal.reduces_to(substitute(goal.form, {b: a.form}, goal.scope), cost=0)
    return False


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
