"""Tactics for sums of symbolic length."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import permutations

from derive.core.algebra.bits import NEG, NONNEG, POS, ZERO
from derive.core.algebra.calls import Special
from derive.core.algebra.change import Change, derivative, substitute
from derive.core.algebra.forms import ONE, Atom, Form, number, product, ratio, term, total
from derive.core.algebra.kinks import STATES, delta
from derive.core.algebra.leaves import Entry, Variable, fresh, fresh_index, is_bound
from derive.core.algebra.matrices import Trace
from derive.core.algebra.quotients import cleared, reciprocal
from derive.core.algebra.scope import Scope
from derive.core.algebra.sums import Fold, Sum
from derive.core.algebra.workspace import spend
from derive.core.budget import GaveUp
from derive.core.goals import calculus, ranges, steps
from derive.core.goals.evidence import Goal, Prover, Shown, evident
from derive.tactics.rules.goal import Task, already, attempt, surely_defined, using

Range = tuple[Form, Form]
# Weights on an index that add up to 1 over its range; they may use the indices already placed.
Weights = Callable[[Form, Sequence[Form], Scope], Form]


def _folds(part: Form) -> Iterator[Fold]:
    spend(5)
    for atom in (atom for atom in part.atoms if atom.height):
        if isinstance(atom, Fold):
            yield atom
        for arg in atom.args:
            yield from _folds(arg)


def _ranges(folds: Sequence[Fold]) -> list[Range]:
    ends = dict.fromkeys((low, high) for fold in folds for _, low, high in fold.limits)
    return [pair for pair in ends if not any(is_bound(a) for end in pair for a in end.inner)]


def by_aligning(task: Task) -> Shown | None:
    """Split ranges that overlap at each other's ends."""
    facts = (
        *(fact for fact, _ in task.scope.facts),
        *(a.form for a in task.scope.solutions if isinstance(a, Fold)),
    )
    folds = [fold for form in (task.form, *facts) for fold in _folds(form)]
    spans = _ranges(folds) if any(_folds(task.form)) else []
    ends = (end for fold in folds for _, low, high in fold.limits for end in (low - 1, high))
    cuts = tuple(end for end in dict.fromkeys(ends) if not any(map(is_bound, end.inner)))
    if len(cuts) < 3:
        return None
    for low, high in spans:
        for cut in cuts:
            gaps = cut - low + 1, high - cut
            for gap, other in (gaps, gaps[::-1]):
                near = other.constant is not None and 0 < other.constant <= 8
                if near and task.scope.sign(gap) & NEG and task.scope.sign(gap) != NEG:
                    # The range may be too short to hold the cut.
                    return task.by(steps.cases, gap + 1, STATES[::-1], cost=0)

    def if_changed(goal: Goal) -> Shown | None:
        return None if goal.form == task.form else task.prover()(goal)

    return task.by(steps.split, cuts, then=[if_changed])


def _summand(
    form: Form, span: Range, indices: list[Variable], held: set[Atom], spread: Weights, scope: Scope
) -> Form:
    """A form, symmetric in the indices, whose sum over them is ``form``.

    Sums in ``held`` are treated as constants. A term with too few sums is spread by weights.
    """
    terms = []
    for monomial, c in form.terms.items():
        sums = [
            a for a, e in monomial if isinstance(a, Sum) and a not in held for _ in range(int(e))
        ]
        rest = term(c, {a: e for a, e in monomial if a not in sums})
        places = [
            (n, p) for n, a in enumerate(sums) for p, at in enumerate(a.limits) if at[1:] == span
        ]
        used = min(len(places), len(indices))
        ways = [(a, b) for a in permutations(places, used) for b in permutations(indices)]
        for chosen, order in ways:
            names = dict(zip(chosen, order, strict=False))
            factors = [rest * ratio(1, len(ways))]
            for n, atom in enumerate(sums):
                limits = [
                    (names.get((n, p)) or fresh_index(), *at[1:])
                    for p, at in enumerate(atom.limits)
                ]
                inner = [limit for limit in limits if limit[0] not in indices]
                whole = len(inner) == len(limits)
                factors.append(
                    atom.form
                    if whole
                    else Sum.over(inner, atom.body(limits, Change(scope, {})), scope)
                )
            for k in range(used, len(order)):
                factors.append(spread(order[k].form, [index.form for index in order[:k]], scope))
            terms.append(product(factors))
    return total(terms)


def _term_at(atom: Sum, index: Form, scope: Scope) -> Form:
    return substitute(atom.args[0], {atom.limits[0][0]: index}, scope)


def _spreads(span: Range, scope: Scope) -> Iterator[Weights]:
    """Even weights, those that each hypothesis such as Σp = 1 supplies, and the mean of those."""

    def mixture(sums: list[Sum]) -> Weights:
        shares = {atom: reciprocal(scope.reduce(atom.form) * len(sums)) for atom in sums}
        return lambda index, _, at: total(_term_at(a, index, at) * c for a, c in shares.items())

    if scope.shows(span[1] - span[0], NONNEG):
        yield lambda *_: reciprocal(span[1] - span[0] + 1)
    solved = (atom for atom in scope.solutions if isinstance(atom, Sum) and atom.args[1:] == span)
    known = [atom for atom in solved if scope.shows(scope.reduce(atom.form), POS)]
    yield from (mixture([atom]) for atom in known)
    if len(known) > 1:
        yield mixture(known)


def _no_weights(index: Form, placed: Sequence[Form], scope: Scope) -> Form:
    raise GaveUp("a term cannot be spread over a range that may be empty")


def _on_diagonal(spread: Weights, index: Form, placed: Sequence[Form], scope: Scope) -> Form:
    return delta(index - placed[0], scope) if placed else spread(index, placed, scope)


def _aggregates(form: Form) -> set[Atom]:
    """The sums that stand in a denominator or inside another atom, as softmax's does."""
    below = {atom for monomial in form.terms for atom, e in monomial if e < 0}
    return below.union(*(atom.inner - {atom} for atom in form.atoms))


def _termwise(task: Task, count: int, held: set[Atom], diagonal: bool = False) -> Shown | None:
    tops = [atom for atom in task.form.atoms if isinstance(atom, Sum) and atom not in held]
    for span in _ranges(tops):
        indices = [fresh_index() for _ in range(count)]
        limits = tuple((index, *span) for index in indices)
        inside, tried = task.scope.within(limits), []
        for spread in [*_spreads(span, task.scope)] or [_no_weights]:
            weights = partial(_on_diagonal, spread) if diagonal else spread
            body = _summand(task.form, span, indices, held, weights, inside)
            if body not in tried and (shown := task.by(ranges.summed, limits, body)):
                return shown
            tried.append(body)
    return None


def by_terms(task: Task) -> Shown | None:
    """Bring everything under one sum, and prove the goal of each term."""
    held = _aggregates(task.form)
    below = {atom for monomial in task.form.terms for atom, e in monomial if e < 0}
    plain = held.isdisjoint(a for a in task.form.atoms if isinstance(a, Sum) and a not in below)
    return _termwise(task, 1, held) or (None if plain else _termwise(task, 1, below))


def by_pairs(task: Task) -> Shown | None:
    """Bring everything under a double sum, and prove the goal of each pair of terms."""
    return task.by_numerator(_in_pairs) if task.form.height else None


def _in_pairs(task: Task) -> Shown | None:
    counts = (sum(e * len(a.limits) for a, e in m if isinstance(a, Sum)) for m in task.form.terms)
    if not 2 <= max(counts, default=0) <= 6:
        return None
    return _termwise(task, 2, set()) or _termwise(task, 2, set(), diagonal=True)


def by_one_term(task: Task) -> Shown | None:
    """A sum of terms that are not negative is at least any one of them."""
    scope, gaps = task.scope, {}
    places = [s for _, s in task.form.slots if s.is_integer and not any(map(is_bound, s.inner))]
    stated = (atom for fact, _ in scope.facts for atom in fact.atoms)
    for atom in sorted({*surely_defined([task.form], scope), *scope.solutions, *stated}):
        if not isinstance(atom, Sum) or len(atom.limits) > 1:
            continue
        [(index, low, high)], body = atom.opened(scope)
        inside = scope.within([(index, low, high)])
        for place in dict.fromkeys(places) if inside.shows(body, NONNEG) else ():
            if all(scope.shows(gap, NONNEG) for gap in (place - low, high - place)):
                elsewhere = 1 - delta(index.form - place, inside)
                each = using(steps.multiplied, ((body, 1, NONNEG), (elsewhere, 1, NONNEG)))
                others = using(ranges.summed, ((index, low, high),), body * elsewhere, then=[each])
                gap = atom.form - substitute(body, {index: place}, scope)
                gaps[gap] = others(Goal(gap, NONNEG, scope))
    return task.with_lemmas(filter(None, gaps.values()))


def by_tangents(task: Task) -> Shown | None:
    """A term that is convex in an entry lies above its tangent at that entry's mean."""
    scope, held = task.scope, _aggregates(task.form)
    tops = [atom for atom in task.form.atoms if isinstance(atom, Sum) and atom not in held]
    for span in _ranges(tops):
        over = {a for a in tops if span in _ranges([a])}
        summed = Form({m: c for m, c in task.form.terms.items() if any(a in over for a, _ in m)})
        limit = fresh_index(), *span
        inside = scope.within([limit])
        body = _summand(summed, span, [limit[0]], held, lambda *_: ONE, inside)
        entries = [
            a for a in sorted(body.inner) if isinstance(a, Entry | Trace) and limit[0] in a.inner
        ]

        def mean(x: Form, weight: Form, limit: tuple = limit) -> Form | None:
            above, below = (scope.reduce(Sum.over([limit], f, scope)) for f in (x * weight, weight))
            return above * reciprocal(below) if scope.shows(below, POS) else None

        for x in entries:
            others = [other.form for other in entries if other != x]
            points = [mean(x.form, weight) for weight in (ONE, *others)]
            shares = (a for a in sorted(held) if isinstance(a, Sum) and a.args[1:] == span)
            for other in (*others, *(_term_at(atom, limit[0].form, inside) for atom in shares)):
                if inside.shows(other, POS) and (scale := mean(x.form * reciprocal(other), other)):
                    points.append(other * scale)
            t = fresh()
            curve = substitute(body, {x: t.form}, inside)
            slope = derivative(curve, t, inside)
            for point in filter(None, points) if derivative(slope, t, inside) else ():
                value, rate = (substitute(f, {t: point}, inside) for f in (curve, slope))
                tangent = inside.reduce(value + rate * (x.form - point))
                # The gap is 0 at the point, and so is its slope, which grows from there.
                convex = using(
                    calculus.mean_value,
                    t,
                    fresh(),
                    point,
                    ZERO,
                    NONNEG,
                    then=[evident, task.prover(2)],
                )
                above = using(
                    calculus.mean_value, x, t, point, ZERO, NONNEG, then=[evident, convex]
                )
                gap = Goal(summed - Sum.over([limit], tangent, scope), NONNEG, scope)
                if shown := attempt(ranges.summed, gap, (limit,), body - tangent, then=[above]):
                    then = [task.prover(), already(shown)]
                    if shown := task.by(
                        steps.added, task.allowed, ((gap.form, NONNEG),), then=then
                    ):
                        return shown
    return None


def by_induction(task: Task) -> Shown | None:
    """Induction on a size, from the least value that the facts allow it."""
    return _inducted(task) or (task.by_numerator(_inducted) if cleared(task.form)[0] else None)


def _inducted(task: Task) -> Shown | None:
    form, scope = task.form, task.scope
    tops = [high for fold in _folds(form) for _, _, high in fold.limits]
    tops += [a.args[0] for a in form.atoms if isinstance(a, Special) and a.data == "gamma"]
    if any(len(clause.variables) == 1 for clause in scope.clauses):
        tops += [slot for _, slot in form.slots]
    whole = (a for top in tops for a in top.atoms if isinstance(a, Variable) and a.is_integer())
    sizes = dict.fromkeys(atom for atom in whole if not is_bound(atom))
    for size in sizes:
        lines = (fact.linear_in(size) for fact, signs in scope.facts if signs == NONNEG)
        stated = [-line[1] for line in lines if line and line[0] == ONE and line[1].is_integer]
        starts = [
            start for start in (*stated, ONE, number(0)) if scope.shows(size.form - start, NONNEG)
        ]
        # Both ways have the same base case.
        then: list[Prover] = [cache(task.prover()), task.prover()]
        n = fresh_index()
        for by_steps in (True, False) if starts else ():
            if shown := task.by(ranges.induction, size, n, starts[0], by_steps, then=then):
                return shown
    return None
