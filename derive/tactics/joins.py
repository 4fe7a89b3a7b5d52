"""Whether a formula with kinks is differentiable across them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from itertools import combinations

import sympy as sp

from derive.core.algebra.bits import ZERO
from derive.core.algebra.change import substitute
from derive.core.algebra.forms import Form
from derive.core.algebra.kinks import STATES, Kink
from derive.core.algebra.leaves import fresh_index
from derive.core.algebra.powers import Power
from derive.core.algebra.reading import Reader
from derive.core.algebra.scope import Scope
from derive.tactics.rules.goal import Goal, Ledger, branch, surely_defined
from derive.tactics.rules.order import prove
from derive.terms.binding import whole_variable


def smooth_across_kinks(expr: sp.Basic, directions: Sequence[sp.Basic], scope: Scope) -> bool:
    """Whether all the branches that meet at a point agree there, derivatives included.

    Then the formula has those derivatives, and each can be taken branch by branch.
    """
    symbols = list(dict.fromkeys(map(whole_variable, directions)))
    moving, back = Reader(scope, {}).renewing(symbols)
    places = ([fresh_index().form, fresh_index().form] if w.is_Matrix else [] for w in directions)
    alongs = [moving.direction(wrt, *place) for wrt, place in zip(directions, places, strict=True)]
    orders = [chosen for count in range(len(alongs) + 1) for chosen in combinations(alongs, count)]

    def jets(piece: Form, at: Scope) -> list[Form]:
        slopes = (reduce(lambda form, along: along(form), order, piece) for order in orders)
        return [at.reduce(substitute(slope, back, scope)) for slope in slopes]

    def agree(pieces: list[Form], at: Scope) -> bool:
        atoms = [a for a in surely_defined(pieces, scope) if not a.inner.isdisjoint(back)]
        kink = next((atom for atom in atoms if isinstance(atom, Kink)), None)
        if kink is None:
            if len(pieces) == 1:
                return True
            if any(isinstance(atom, Power) and not atom.args[1].is_integer for atom in atoms):
                return False
            first, *others = (jets(piece, at) for piece in pieces)
            gaps = (a - b for other in others for a, b in zip(first, other, strict=True))
            defined = all(at.defined(jet) for found in (first, *others) for jet in found)
            return defined and all(prove(Goal(gap, ZERO, at, 1, Ledger(), prove)) for gap in gaps)
        u = kink.args[0]
        same = [atom for atom in atoms if isinstance(atom, Kink) and atom.args[0] == u]
        for place, state in enumerate(STATES):
            if there := branch(at, (substitute(u, back, scope), state)):
                near = range(3) if state == ZERO else [place]
                choices = ({atom: atom.branches()[k] for atom in same} for k in near)
                branches = (
                    substitute(piece, choice, scope) for choice in choices for piece in pieces
                )
                if not agree(list(dict.fromkeys(branches)), there):
                    return False
        return True

    return agree([moving.scalar(expr)], scope)
