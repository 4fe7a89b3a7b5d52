"""Whether a formula with kinks is differentiable across them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import reduce
from itertools import combinations_with_replacement
from typing import Any

from derive.core.algebra.bits import ANY, NEG, NONZERO, POS, ZERO
from derive.core.algebra.calls import Call
from derive.core.algebra.change import substitute
from derive.core.algebra.factors import MatrixVariable
from derive.core.algebra.forms import Atom, Form
from derive.core.algebra.kinks import STATES, Absolute, Kink
from derive.core.algebra.leaves import Entry
from derive.core.algebra.powers import Power
from derive.core.algebra.reading import SIGNS, Reader
from derive.core.algebra.scope import Scope
from derive.core.algebra.sums import Binder
from derive.core.domain import MAX_ORDER, comparisons, conditions
from derive.core.goals import Goal
from derive.core.goals.conditions import CONTINUOUS, evaluated, every_atom
from derive.core.goals.steps import supposing
from derive.core.hypotheses import known_from, literal_of
from derive.core.notation import opposite
from derive.core.sorts import INTEGER, REAL, Sort
from derive.core.terms import Term, abstract, node, unused


def _is_unbroken(atom: Atom) -> bool:
    """Whether it is continuous in its arguments, wherever it has a value."""
    if isinstance(atom, Power):
        return atom.args[1].is_integer
    return isinstance(atom, CONTINUOUS | Absolute | Entry | MatrixVariable)


def _plainly_true(fact: Term, *guards: Term) -> bool:
    if fact.op == "implies":
        return _plainly_true(fact.args[1], *guards, fact.args[0])
    known = known_from(guards)
    return known is None or known.sees(fact)


def branches_agree(
    joined: Term, scope: Scope, new: Callable[[Sort], Iterator], ask: Callable[[Goal], bool]
) -> bool:
    """Whether all the branches that meet at a point agree there, derivatives included.

    Then the formula has those derivatives, and each can be taken branch by branch. ``new`` gives
    variables that nothing mentions.
    """
    if joined.data > MAX_ORDER:
        return False
    reader, indices = Reader(scope, {}), new(INTEGER)
    moving, variables, body, back = reader.varying(joined)
    orders: list[tuple] = [()]
    for count in range(1, joined.data + 1):
        for chosen in combinations_with_replacement(variables, count):
            places = ([next(indices) for _ in x.sort.shape or x.sort.arguments] for x in chosen)
            orders.append(
                tuple(moving.direction(x, *at) for x, at in zip(chosen, places, strict=True))
            )

    def slopes(piece: Form, top: int) -> list[Form]:
        wanted = (order for order in orders if len(order) <= top)
        return [reduce(lambda form, along: along(form), order, piece) for order in wanted]

    def at_point(part: Any, at: Scope, point: dict[Atom, Any] = back) -> Any:
        return at.reduce(substitute(part, point, scope))

    def has_value(part: Any, at: Scope) -> bool:
        """Atom by atom, since a factor of 0 at the point would hide a pole of another."""
        forms = [part] if isinstance(part, Form) else part.terms.values()
        below = {atom for form in forms for m in form.terms for atom, e in m if e < 0}
        valued = all(atom_has_value(atom, at) for atom in part.atoms)
        return valued and all(at.shows(at_point(atom.base(), at), NONZERO) for atom in below)

    def atom_has_value(atom: Atom, at: Scope) -> bool:
        if isinstance(atom, Binder):
            limits, term = atom.opened(scope)
            ends = all(has_value(end, at) for end in atom.args[1:])
            return ends and has_value(term, at.within(limits))
        if not all(has_value(arg, at) for arg in atom.args):
            return False
        unsimplified = type(atom).of(atom.data, *(at_point(arg, at) for arg in atom.args))
        return unsimplified.defined(at, None, False)

    def moved(*forms: Form) -> list[Atom]:
        return sorted(atom for atom in every_atom(forms) if not atom.inner.isdisjoint(back))

    def is_continuous(form: Form, at: Scope) -> bool:
        return all(map(_is_unbroken, moved(form))) and has_value(form, at)

    def holds_around(fact: Term, at: Scope) -> bool:
        if fact.op == "implies":
            return holds_around(fact.args[1], at)
        form, signs = literal_of(fact, moving, scope)
        if not moved(form):
            return at.shows(at.reduce(form), signs)
        return is_continuous(form, at) and at.shows(at_point(form, at), signs & NONZERO)

    def holds_everywhere(fact: Term) -> bool:
        anywhere = unused((x.sort for x in variables), joined, *variables)
        return _plainly_true(abstract(variables, fact)(*anywhere))

    def holds_nearby(guard: Term, fact: Term) -> bool:
        """Wherever the guard does; or else around each point at which the guard may turn."""
        if holds_everywhere(node("implies", guard, fact)):
            return True
        gaps = [literal_of(comparison, moving, scope)[0] for comparison in comparisons(guard)]
        gaps = [gap for gap in gaps if moved(gap)]
        edges = (at for gap in gaps for at in supposing(scope, at_point(gap, scope), ZERO))
        steady = all(is_continuous(gap, scope) for gap in gaps)
        return steady and all(holds_around(fact, at) for at in edges)

    def stays_faithful(term: Term) -> bool:
        """A branch's conditions are asked only where it is chosen, but its neighbours count too."""
        if term.op == "function" or term.free.isdisjoint(variables):
            return True  # The body of a binder has a join of its own.
        if term.op in ("sum", "product") and any(end.free & {*variables} for end in term.args[1:]):
            return False  # A range that moves takes in terms of which nothing was asked.
        if term.op == "if" and not term.args[0].free.isdisjoint(variables):
            test, then, otherwise = term.args
            for guard, branch in ((test, then), (opposite(test), otherwise)):
                facts = (fact for c in conditions(branch) for fact in c.usual or [c.fact])
                if not all(holds_nearby(guard, fact) for fact in facts):
                    return False
        return all(map(stays_faithful, term.args))

    def never_jumps(fact: Term) -> bool:
        """A condition that holds at the point holds next to it only if its terms do not jump."""
        need = fact
        while need.op == "implies":
            need = need.args[1]
        if need.op not in (*SIGNS, "invertible", "joined") or need.free.isdisjoint(variables):
            return True
        if need.op == "joined":
            parts = [moving(coordinate) for coordinate in need.args[1:]]
        else:
            parts = [literal_of(need, moving, scope)[0]]
        if not any(isinstance(a, Kink) and not isinstance(a, Absolute) for a in moved(*parts)):
            return True
        return holds_everywhere(fact) or all(
            isinstance(part, Form) and agree([part], scope, 0) for part in parts
        )

    def agree(pieces: list[Form], at: Scope, top: int, point: dict[Atom, Any] = back) -> bool:
        """Up to the order ``top``. Another point stands for those near one where they agree."""
        here = point is back
        kinks = [atom for atom in moved(*pieces) if isinstance(atom, Kink)]
        # One that is under a binder, or in a branch, cannot be taken by cases here.
        valued = evaluated(pieces, scope)
        kink = next((atom for atom in kinks if (atom, False) in valued), None)
        if kink is None:
            if kinks:
                return False
            if len(pieces) == 1:
                return True
            jets = [slopes(piece, top) for piece in pieces]
            if here and not all(is_continuous(slope, at) for jet in jets for slope in jet):
                return False
            first, *others = ([at_point(slope, at, point) for slope in jet] for jet in jets)
            gaps = (a - b for other in others for a, b in zip(first, other, strict=True))
            return all(ask(Goal(gap, ZERO, at)) for gap in gaps)
        u = kink.args[0]
        if here and not is_continuous(u, at):
            return False
        kept = ANY if here else scope.sign(at_point(u, scope))
        same = [atom for atom in kinks if atom.args[0] == u]
        for place, state in enumerate(STATES):
            if kept in (POS, NEG) and state != kept:
                continue
            for there in supposing(at, substitute(u, point, scope), state):
                near = range(3) if state == ZERO else [place]
                choices = ({atom: atom.branches()[k] for atom in same} for k in near)
                branches = (
                    substitute(piece, choice, scope) for choice in choices for piece in pieces
                )
                if not agree(list(dict.fromkeys(branches)), there, top, point):
                    return False
        return True

    def is_smooth(form: Form) -> bool:
        """A higher derivative also needs the lower ones nearby, all along the kinks."""
        if not agree([form], scope, joined.data):
            return False
        # The kinks of a formula in one number are isolated, unless it has an undefined function.
        isolated = [x.sort for x in variables] == [REAL] and not any(
            isinstance(atom, Call) for atom in moved(form)
        )
        untied = variables == joined.args[1:] and all(map(reader.is_free, variables))
        if joined.data < 2 or isolated or untied:
            return True
        supply = {x.sort: new(x.sort) for x in variables}
        nearby = {atom: next(supply[x.sort]) for atom, x in zip(back, variables, strict=True)}
        return agree([form], scope, joined.data - 1, nearby)

    if body.sort.shape or not stays_faithful(body):
        return False
    if not all(never_jumps(fact) for c in conditions(body) for fact in (c.fact, *c.usual)):
        return False
    # The kinks of a long sum are seldom tied, and their cases would multiply.
    terms = body.args if body.op == "add" and len(body.args) > 2 else ()
    apart = bool(terms) and all(is_smooth(moving(term)) for term in terms)
    return apart or is_smooth(moving(body))
