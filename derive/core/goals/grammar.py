"""Whether what a tactic chose is something that the algebra could have built."""

from __future__ import annotations

from fractions import Fraction
from itertools import pairwise
from typing import Any

from derive.core.algebra.bits import ANY, POS
from derive.core.algebra.blocks import Embedding
from derive.core.algebra.change import Change
from derive.core.algebra.factors import MatrixVariable
from derive.core.algebra.forms import Atom, Form
from derive.core.algebra.inverses import Determinant, OfSquare
from derive.core.algebra.leaves import Constant, Entry, Variable
from derive.core.algebra.matrices import Factor, Matrix, Trace, lone, size
from derive.core.algebra.quotients import Exponential, Radical
from derive.core.algebra.scope import Scope
from derive.core.algebra.sums import Binder
from derive.core.algebra.workspace import WORKSPACE
from derive.core.goals.conditions import every_atom, require_fit, stated_parts
from derive.core.goals.goal import Goal, require


def _require_own(atom: Atom) -> None:
    """Atoms are told apart by their numbers, which begin again in each workspace."""
    known = WORKSPACE.get().atoms.get((type(atom), atom.data, atom.args))
    require(known is atom, "an atom belongs to another claim")


def checked_form(form: Form) -> Form:
    for monomial, c in form.terms.items():
        numbers = c, *(e for _, e in monomial)
        require(all(type(n) in (int, Fraction) and n for n in numbers), "a number is 0 or inexact")
        require(all(a[0] < b[0] for a, b in pairwise(monomial)), "a product is out of order")
        for atom, e in monomial:
            _require_own(atom)
            fits = (
                e > 0 if isinstance(atom, Radical) else isinstance(atom, Exponential) or not e % 1
            )
            low = atom.ceiling is None or e < atom.ceiling
            require(fits and low and not isinstance(atom, Factor), "a power is ill-formed")
    return form


def _parts(value: Any, scope: Scope) -> list[Any]:
    if isinstance(value, tuple):
        return [part for item in value for part in _parts(item, scope)]
    if isinstance(value, Atom):
        return [lone(value, scope) if isinstance(value, Factor) else value.form]
    return [value] if isinstance(value, Form | Matrix) else []


def require_well_formed(value: Any, goal: Goal) -> None:
    """Every atom in the value is the goal's own, or comes out the same when it is built again."""
    scope, parts = goal.scope, _parts(value, goal.scope)
    if not parts:
        return
    literals = (form for clause in scope.clauses for form, _ in clause.literals)
    own = every_atom([goal.form, *stated_parts(scope), *literals])
    sizes = {n for atom in own if isinstance(atom, Factor) for n in (atom.rows, atom.columns)}
    new = sorted(every_atom(parts) - own)
    for part in (*parts, *(arg for atom in new for arg in atom.args)):
        if isinstance(part, Form):
            checked_form(part)
        else:
            for n in {part.rows, part.columns, *_inner_sizes(part, scope)} - sizes:
                made = any(isinstance(a, Variable) and a.data.serial is not None for a in n.inner)
                require(n.is_integer and not made and scope.shows(n, POS), "a size is no count")
    for atom in new:
        require(_is_standard(atom, scope), "an atom is ill-formed")


def _inner_sizes(matrix: Matrix, scope: Scope) -> list[Form]:
    """The sizes of the letters, which must fit each other and the whole."""
    found: list[Form] = []
    for word, c in matrix.terms.items():
        typed = all(isinstance(f, Factor) and isinstance(turned, bool) for f, turned in word)
        require(typed and isinstance(c, Form), "a matrix is ill-formed")
        checked_form(c)
        for factor, _ in word:
            _require_own(factor)
        chain = [matrix.rows, *(n for letter in word for n in size(letter)), matrix.columns]
        for left, right in zip(chain[::2], chain[1::2], strict=True):
            require_fit(left, right, scope)
        found += chain
    return found


def _is_standard(atom: Atom, scope: Scope) -> bool:
    if isinstance(atom, Variable | MatrixVariable | Constant | Embedding):
        return not atom.args and _is_plain_leaf(atom)
    if isinstance(atom, OfSquare | Determinant | Trace):
        require_fit(atom.args[0].rows, atom.args[0].columns, scope)
    if isinstance(atom, Binder) and not all(end.is_integer for end in atom.args[1:]):
        return False
    if isinstance(atom, Entry) and not atom.array.is_array:
        return False
    if type(atom).remade is Atom.remade and type(atom).remade_power is Atom.remade_power:
        return False  # A kind that only stands for narrower ones.
    again = atom.remade_power(Change(scope.bare, {}), 1)
    return again == (lone(atom, scope.bare) if isinstance(atom, Factor) else atom.base())


def _is_plain_leaf(atom: Atom) -> bool:
    if isinstance(atom, Variable):
        return 0 < atom.data.signs <= ANY
    if isinstance(atom, MatrixVariable):
        return not atom.symmetric or atom.rows == atom.columns
    return isinstance(atom, Constant)  # No tactic cuts a matrix into new blocks.
