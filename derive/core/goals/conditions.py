"""The side conditions that rules share: to have a value, to be new, to be equal, to be smooth."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from typing import Any

from derive.core.algebra.bits import ANY, NONZERO
from derive.core.algebra.calls import Call, Special
from derive.core.algebra.change import substitute
from derive.core.algebra.factors import MatrixVariable, Table
from derive.core.algebra.forms import Atom, Form
from derive.core.algebra.inverses import Determinant, Inverse
from derive.core.algebra.kinks import Case
from derive.core.algebra.leaves import Variable, is_bound
from derive.core.algebra.matrices import Trace, fits
from derive.core.algebra.powers import Exp, Log, Root
from derive.core.algebra.quotients import Polynomial, vanishes
from derive.core.algebra.scope import Scope
from derive.core.algebra.sums import Binder, Fold, Limit, is_filled
from derive.core.goals.goal import Goal, require

# The atoms that are continuous in their arguments, wherever they have values.
_SCALARS = Variable | Polynomial | Exp | Log | Root | Special | Call | Fold
CONTINUOUS = _SCALARS | Trace | Determinant | Inverse | Table


def every_atom(parts: Iterable[Any]) -> set[Atom]:
    """The atoms within forms or matrices, with those that depend on a bound index."""
    found: set[Atom] = set()
    waiting = list(parts)
    while waiting:
        new = [atom for atom in waiting.pop().atoms if atom not in found]
        found.update(new)
        waiting += [arg for atom in new for arg in atom.args]
    return found


def stated_parts(scope: Scope) -> list[Any]:
    """The forms and matrices that have values because a fact is about them."""
    signed = [part for part, _ in (*scope.facts, *scope.definite_facts)]
    solved = [atom.form for atom, value in scope.solutions.items() if isinstance(value, Form)]
    return [*signed, *solved, *scope.solutions.values(), *scope.relations]


def evaluated(parts: Iterable[Any], scope: Scope) -> frozenset[tuple[Atom, bool]]:
    """The atoms that have values wherever the parts do; and again, with ``True``, the divisors.

    One in a branch that may not be chosen, or in a range that may be empty, need have none.
    """
    found: set[tuple[Atom, bool]] = set()
    waiting = list(parts)
    while waiting:
        part = waiting.pop()
        forms = [part] if isinstance(part, Form) else part.terms.values()
        for atom in part.atoms:
            waiting += [] if (atom, False) in found else _needed_arguments(atom, scope)
            found.add((atom, False))
        found.update((atom, True) for form in forms for m in form.terms for atom, e in m if e < 0)
    return frozenset(pair for pair in found if not any(map(is_bound, pair[0].inner)))


def _needed_arguments(atom: Atom, scope: Scope) -> Sequence[Any]:
    if isinstance(atom, Binder) and not is_filled(atom.limits, scope):
        return atom.args[1:]
    return atom.args[:1] if isinstance(atom, Case) else atom.args


def _terms(atoms: Iterable[Atom], limits: Sequence[Limit], scope: Scope) -> Iterator[Form]:
    """The terms of the sums and products among the atoms, at indices that run over their ranges."""
    for atom in atoms:
        if isinstance(atom, Fold):
            fitting = ([at[0].form for at in limits if at[1:] == own[1:]] for own in atom.limits)
            for indices in product(*fitting):
                names = dict(zip((own[0] for own in atom.limits), indices, strict=True))
                yield substitute(atom.args[0], names, scope.bare)


def require_values(goal: Goal, *parts: Any, limits: Sequence[Limit] = ()) -> None:
    """Each part has a value wherever the goal's form has one, for all indices in the limits."""
    scope, known = goal.scope.within(limits), [goal.form, *stated_parts(goal.scope)]
    valued = evaluated(known, goal.scope)
    if all(map(scope.having(valued=valued, outer=scope, indices=()).defined, parts)):
        return
    # A longer look: at the terms of sums, and with each divisor's not being 0 as a fact.
    terms = _terms(sorted(atom for atom, divides in valued if not divides), limits, scope)
    valued |= evaluated(terms, scope)
    divisors = [(atom.base(), NONZERO) for atom, divides in sorted(valued) if divides]
    scope = scope.having(valued=valued, facts=(*scope.facts, *divisors))
    require(all(map(scope.defined, parts)), "a form may have no value where the goal has one")


def require_new(variable: Any, goal: Goal, *parts: Any) -> None:
    """The variable is mentioned by neither the goal, its facts nor the parts."""
    # Only a variable that the core made has a whole serial, and no matrix's size depends on one.
    made = isinstance(variable, Variable | MatrixVariable) and isinstance(variable.data[-1], int)
    others = (goal.form, *goal.scope.cuts, *parts)
    used = variable in goal.scope.mentioned or any(variable in part.inner for part in others)
    require(made and not used, "a variable is not new")


def require_new_number(variable: Any, goal: Goal, *parts: Any, whole: bool = False) -> None:
    """The variable is new, and may take any real value, or if asked any whole one."""
    require_new(variable, goal, *parts)
    free = isinstance(variable, Variable) and not variable.is_array and variable.data.signs == ANY
    require(free and variable.is_integer() == whole, "a new variable is of the wrong sort")


def require_ranges(goal: Goal, limits: Sequence[Limit]) -> None:
    """New indices, each between two whole numbers."""
    ends = [end for _, low, high in limits for end in (low, high)]
    require(all(end.is_integer for end in ends), "the end of a range is not whole")
    require_values(goal, *ends)
    for place, (index, _, _) in enumerate(limits):
        earlier = (other.form for other, _, _ in limits[:place])
        require_new_number(index, goal, *ends, *earlier, whole=True)


def require_equal(a: Form, b: Form, scope: Scope) -> None:
    same = a == b or vanishes(a - b) or vanishes(scope.reduce(a - b))
    require(same, "two forms are not plainly equal")


def require_fit(a: Form, b: Form, scope: Scope) -> None:
    require(fits(a, b, scope), "the shapes of two matrices do not fit")


def require_smooth(form: Form, t: Variable, closed: Scope, opened: Scope) -> None:
    """The form is continuous in ``t`` under the first scope, and smooth under the second."""
    moving = (atom for atom in every_atom([form]) if t in atom.inner)
    unbroken = all(isinstance(atom, CONTINUOUS) for atom in moving) and closed.defined(form, t)
    require(unbroken and opened.defined(form, t, smooth=True), "a function may not be smooth")
