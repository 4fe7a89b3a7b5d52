"""Whether a formula with kinks is differentiable across them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import reduce
from itertools import combinations_with_replacement
from typing import Any

from derive.core.algebra.bits import NONZERO, ZERO
from derive.core.algebra.change import substitute
from derive.core.algebra.forms import Atom, Form
from derive.core.algebra.kinks import STATES, Kink
from derive.core.algebra.powers import Power
from derive.core.algebra.reading import Reader
from derive.core.algebra.scope import Scope
from derive.core.algebra.sums import Binder
from derive.core.domain import MAX_ORDER
from derive.core.goals import Goal
from derive.core.goals.conditions import evaluated, every_atom
from derive.core.goals.steps import supposing
from derive.core.terms import Term


def branches_agree(
    joined: Term, scope: Scope, indices: Iterator[Form], ask: Callable[[Goal], bool]
) -> bool:
    """Whether all the branches that meet at a point agree there, derivatives included.

    Then the formula has those derivatives, and each can be taken branch by branch.
    """
    if joined.data > MAX_ORDER:
        return False
    moving, variables, body, back = Reader(scope, {}).varying(joined)
    orders: list[tuple] = [()]
    for count in range(1, joined.data + 1):
        for chosen in combinations_with_replacement(variables, count):
            places = ([next(indices) for _ in x.sort.shape or x.sort.arguments] for x in chosen)
            orders.append(
                tuple(moving.direction(x, *at) for x, at in zip(chosen, places, strict=True))
            )

    def slopes(piece: Form) -> list[Form]:
        return [reduce(lambda form, along: along(form), order, piece) for order in orders]

    def at_point(part: Any, at: Scope) -> Any:
        return at.reduce(substitute(part, back, scope))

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

    def agree(pieces: list[Form], at: Scope) -> bool:
        atoms = sorted(a for a in every_atom(pieces) if not a.inner.isdisjoint(back))
        kinks = [atom for atom in atoms if isinstance(atom, Kink)]
        # One that is under a binder, or in a branch, cannot be taken by cases here.
        valued = evaluated(pieces, scope)
        kink = next((atom for atom in kinks if (atom, False) in valued), None)
        if kink is None:
            if kinks:
                return False
            if len(pieces) == 1:
                return True
            if any(isinstance(atom, Power) and not atom.args[1].is_integer for atom in atoms):
                return False
            jets = [slopes(piece) for piece in pieces]
            if not all(has_value(slope, at) for jet in jets for slope in jet):
                return False
            first, *others = ([at_point(slope, at) for slope in jet] for jet in jets)
            gaps = (a - b for other in others for a, b in zip(first, other, strict=True))
            return all(ask(Goal(gap, ZERO, at)) for gap in gaps)
        u = kink.args[0]
        if not has_value(u, at):
            return False
        same = [atom for atom in kinks if atom.args[0] == u]
        for place, state in enumerate(STATES):
            for there in supposing(at, substitute(u, back, scope), state):
                near = range(3) if state == ZERO else [place]
                choices = ({atom: atom.branches()[k] for atom in same} for k in near)
                branches = (
                    substitute(piece, choice, scope) for choice in choices for piece in pieces
                )
                if not agree(list(dict.fromkeys(branches)), there):
                    return False
        return True

    if body.sort.shape:
        return False
    # The kinks of a long sum are seldom tied, and their cases would multiply.
    terms = body.args if body.op == "add" and len(body.args) > 2 else ()
    apart = bool(terms) and all(agree([moving(term)], scope) for term in terms)
    return apart or agree([moving(body)], scope)
