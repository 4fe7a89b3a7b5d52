"""Tactics that split a goal into cases, or into its factors."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations

from derive.core.algebra.bits import NEG, NONNEG, NONZERO, POS, ZERO, flip, sign_of, times
from derive.core.algebra.calls import Lambert
from derive.core.algebra.change import substitute
from derive.core.algebra.forms import NIL, ONE, Atom, Form, number, ratio, term
from derive.core.algebra.kinks import STATES, Kink
from derive.core.algebra.leaves import Entry, Variable, fresh_index
from derive.core.algebra.matrices import Factor
from derive.core.algebra.powers import Exp, Power
from derive.core.algebra.quotients import Polynomial, Radical, denominator_free, factor
from derive.core.algebra.scope import Scope
from derive.core.algebra.signs import power_sign
from derive.core.algebra.sums import Fold, Sum, geometric
from derive.core.budget import obstacles_ignored
from derive.core.goals import steps
from derive.core.goals.evidence import Goal, Prover, Shown, at_a_glance, evident
from derive.tactics.rules.goal import Task, already, attempt, first, surely_defined, using

_MAX_PAIRS = 8


def _undecided(atom: Atom, scope: Scope) -> Sequence[Form]:
    """Forms whose signs, once known, would simplify the atom."""
    if isinstance(atom, Sum) and len(atom.limits) == 1 and len(atom.args[0].terms) == 1:
        [(index, low, high)], [monomial] = atom.limits, atom.args[0].terms
        if series := geometric(index, dict(monomial), scope):
            return [series[0] - 1, high - low + 1]
    return atom.args[:1] if isinstance(atom, Kink | Power | Lambert) else ()


def open_questions(form: Form, scope: Scope) -> list[Form]:
    """The forms whose signs, once known, would simplify the goal; innermost first."""
    atoms = surely_defined([form], scope)
    asked = dict.fromkeys(u for atom in atoms for u in _undecided(atom, scope))
    # Inside an empty sum a denominator may be 0, and then no case would cover the point.
    safe = (u for u in asked if scope.shows(denominator_free(u)[1], NONZERO))
    return [u for u in safe if scope.sign(u) not in STATES]


def by_separating(task: Task) -> Shown | None:
    """In a long sum, the few terms in one variable are never below their value at 0, or at 1."""
    form, scope = task.form, task.scope
    variables = [a for a in sorted(form.inner) if isinstance(a, Variable | Entry) and _is_real(a)]

    def part_in(x: Atom) -> Form:
        return Form({m: c for m, c in form.terms.items() if any(x in a.inner for a, _ in m)})

    def above_least(part: Form, x: Atom) -> Shown | None:
        for point in (NIL, ONE):
            with obstacles_ignored():
                value = substitute(part, {x: point}, scope)
                if scope.defined(value) and (shown := task.show(part - value, task.allowed | ZERO)):
                    return shown
        return None

    few = [x for x in variables if 3 * len(part_in(x).terms) <= len(form.terms) + 2]
    found = []
    for x in few if len(few) > 2 else ():
        if (shown := above_least(part_in(x), x)) is None:
            break
        found.append(shown)
        form -= shown.goal.form
    if form == task.form:
        return None
    parts = tuple((shown.goal.form, shown.goal.allowed) for shown in found)
    return task.by(steps.added, task.allowed, parts, then=[task.prover(), *map(already, found)])


def _is_real(atom: Atom) -> bool:
    return not atom.is_integer() and not getattr(atom, "is_array", False)


def by_kinks(task: Task) -> Shown | None:
    """Each branch of a kink, and the join between them."""
    for u in open_questions(task.form, task.scope)[:1]:
        return task.by(steps.cases, u, tuple(s for s in STATES if task.scope.sign(u) & s), cost=0)
    return None


def by_alternatives(task: Task) -> Shown | None:
    """Each alternative that a hypothesis offers; or the one thing that it says of these atoms."""
    for place, literals in enumerate(task.scope.instances(task.form)):
        useful = any(not form.inner.isdisjoint(task.form.inner) for form, _ in literals)
        known = len(literals) == 1 and literals[0][1] != ZERO
        new = not known and not any(literal in task.scope.facts for literal in literals)
        if useful and new and (shown := task.by(steps.instance, place)):
            return shown
    # A hypothesis such as |x| ≤ 1 may say more on each side of its own kink.
    for fact, _ in task.scope.facts:
        if not fact.inner.isdisjoint(task.form.inner):
            for u in open_questions(fact, task.scope)[:1]:
                return task.by(steps.cases, u, STATES)
    return None


def by_factors(task: Task) -> Shown | None:
    """The sign of each factor, or that one of them is zero."""
    content, powers = factor(task.form)
    bases = {atom: atom.base() for atom in powers}
    if task.form.primitive[1] in bases.values():
        return None
    found = {atom: power_sign(atom, exponent, task.scope) for atom, exponent in powers.items()}
    if task.allowed == ZERO:
        zeros = [atom for atom in powers if found[atom] & ZERO]
        for atom in zeros:
            if shown := task.show(bases[atom], cost=len(zeros) > 1):
                return _from_factors(task, {atom: shown})
        return None
    wanted = NONNEG if task.allowed & ZERO else POS
    doubtful = [a for a in powers if found[a] & ~wanted and flip(found[a]) & ~wanted]
    signs, proofs = sign_of(content), {}
    for atom in sorted(powers, key=lambda atom: (atom in doubtful, len(bases[atom].terms))):
        if atom in doubtful:
            options = [wanted, flip(wanted)] if powers[atom] % 2 == 1 else [NONZERO]
            if atom == max(doubtful, key=lambda a: (len(bases[a].terms), a)) and len(options) > 1:
                options = [o for o in options if not times(signs, o) & ~task.allowed]
            shown = first(task.show(bases[atom], o, cost=len(doubtful) > 1) for o in options)
            if shown is None:
                return None
            proofs[atom] = shown
            found[atom] = POS if shown.goal.allowed == NONZERO else shown.goal.allowed
        signs = times(signs, found[atom])
    return None if signs & ~task.allowed else _from_factors(task, proofs)


def _from_factors(task: Task, proofs: dict[Atom, Shown]) -> Shown | None:
    """The sign of the form, from evidence about some factors and what is plain of the others."""
    content, powers = factor(task.form)
    factors = [(number(content), 1, sign_of(content))]
    provers: list[Prover] = [at_a_glance]
    for atom, exponent in powers.items():
        base, count = (term(1, {atom: exponent}), 1) if exponent % 1 else (atom.base(), exponent)
        shown, prover = proofs.get(atom), provers[0]
        if shown is None:
            signs = task.scope.sign(base)
        elif exponent % 1:
            signs = ZERO if shown.goal.allowed == ZERO else POS
            literal = shown.goal.form, shown.goal.allowed
            prover = using(steps.lemmas, (literal,), then=[already(shown), evident])
        else:
            signs, prover = shown.goal.allowed, already(shown)
        factors.append((base, int(count), signs))
        provers.append(prover)
    return task.by(steps.multiplied, tuple(factors), then=provers)


def by_congruence(task: Task) -> Shown | None:
    """Two sums, or two calls on sums, are one atom if they can be shown to be equal."""
    atoms = [atom for atom in surely_defined([task.form], task.scope) if atom.height]
    plain = [atom for atom in atoms if not isinstance(atom, Factor | Polynomial | Radical | Exp)]
    pairs = [(a, b) for a, b in combinations(plain, 2) if (type(a), a.data) == (type(b), b.data)]
    for a, b in pairs[:_MAX_PAIRS]:
        if a not in b.inner and len(a.args) == len(b.args) and (shown := _equal(b, a, task)):
            return task.by(steps.replaced, b, a.form, then=[already(shown), task.prover(0)])
    return None


def _equal(a: Atom, b: Atom, task: Task) -> Shown | None:
    if isinstance(a, Sum) and {a, b} != set(task.form.atoms):
        return task.show(a.form - b.form, ZERO)
    indices = tuple(fresh_index() for _ in a.limits) if isinstance(a, Fold) else ()
    goal = Goal(a.form - b.form, ZERO, task.scope)
    return attempt(steps.equal_arguments, goal, a, b, indices, then=[task.prover()])


def by_a_hypothesis(task: Task) -> Shown | None:
    """A multiple of a hypothesis, plus something that is not negative."""
    for fact, signs in task.scope.facts_about(task.form):
        heavy = [m for m in fact.terms if any(atom.args for atom, _ in m)]
        if signs not in (POS, NONNEG) or len(heavy[0] if heavy else ()) != 1:
            continue
        [(atom, exponent)] = heavy[0]
        parts = task.form.powers_of(atom).get(exponent)
        for monomial, c in parts.terms.items() if parts else ():
            multiple = Form({monomial: c}) * ratio(1, fact.terms[heavy[0]])
            factors = (multiple, 1, task.scope.sign(multiple)), (fact, 1, signs)
            taken = times(factors[0][2], signs)
            if taken & NEG:
                continue
            rest = NONNEG if taken == POS else task.allowed
            then = [task.prover(), using(steps.multiplied, factors)]
            if shown := task.by(steps.added, rest, ((multiple * fact, taken),), then=then):
                return shown
    return None
