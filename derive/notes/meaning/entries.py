"""Subscripts that pick an entry, a row or a column of an array."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import sympy as sp

from derive.notes.limits import Unsupported
from derive.notes.meaning.arrays import is_array
from derive.notes.meaning.unfolding import definitions
from derive.notes.syntax.labels import INDEX_LETTERS, Label
from derive.notes.syntax.tree import Node
from derive.notes.syntax.vocabulary import is_bold, is_letter, plain, styled
from derive.terms.binding import free_variables

if TYPE_CHECKING:
    from derive.notes.meaning.values import Meaning


def member(m: Meaning, label: Label) -> sp.Basic | None:
    """x_j as an entry of the vector x, or a_{ij} as one of the matrix A."""
    base, indices = label.base, label.indices
    if (
        not indices
        or m.scope.shape_of(label)
        or m.arrays.ranks.get(label.kind)
        or not is_letter(base)
    ):
        return None
    if len(indices) == 1 and len(indices[0].text) == 2 and indices[0].text.isdecimal():
        indices = tuple(Node("number", digit) for digit in indices[0].text)
    if any(index.text == "0" for index in indices):
        return None
    running = all(m.runs(i) or i.names() & INDEX_LETTERS for i in indices)
    if is_bold(base) and not (len(indices) == 2 and running):
        return _line(m, label) if len(indices) == 1 else None
    capital = base[0].upper() + base[1:]
    wholes = [
        (Label(b, indices[:-1], label.samples), indices[-1:]) for b in (base, styled(base, "BOLD"))
    ]
    if len(indices) == 2:
        names = (base, styled(base, "BOLD"), capital, styled(capital, "BOLD"))
        wholes = [(Label(b, (), label.samples), indices) for b in names] + wholes
    if label.samples and not any(m.runs(sample) for sample in label.samples):
        wholes += [(whole._replace(samples=()), at) for whole, at in wholes]
    for whole, at in wholes:
        if _is_whole(m, whole):
            atoms = set(m.trace.atoms)
            array = m.labelled(whole)
            if is_array(array) and (len(at) == 1) == (1 in array.shape):
                listed = any(other.kind == label.kind and other != label for other in m.labels)
                if running or listed or m.choices.whether(("entry", label.base), True):
                    if (whole.base, whole.positions) in m.trace.atoms:
                        m.trace.atoms.add((whole.base, None))
                    return entry(m, array, at)
            elif whole in m.bound and not is_array(array) and running and not array.is_number:
                m.arrays.promote(array)
            m.trace.atoms = atoms
    return None


def _is_whole(m: Meaning, label: Label) -> bool:
    """Whether the step has an array of this name, of which other symbols may be entries."""
    if label in m.bound or m.arrays.ranks.get(label.kind):
        return True
    declared = m.scope.shape_of(label)
    met = any(other.kind == label.kind for other in m.structure.uncalled)
    if declared or any(known.head.arguments is None for known, _ in definitions(m, label)):
        return met or bool(declared and declared.dimensions) or not declared
    return met and (is_bold(label.base) or (label.base[0].isupper() and m.arrays.matrices_about))


def _line(m: Meaning, label: Label) -> sp.Basic | None:
    """A bold x_i as a row or a column of the matrix X, or as an entry of the vector x."""
    letter = plain(label.base)
    whole = Label(styled(letter[0].upper() + letter[1:], "BOLD"))
    (index,) = label.indices
    if label.samples or not m.runs(index):
        return None
    if whole in m.structure.uncalled:
        side = m.choices.among(("line", label.base), ("own", "row", "column"))
        array = m.labelled(whole) if side != "own" else None
        if array is not None and is_array(array):
            array = array if side == "row" else m.arrays.transpose(array)
            at = _position(m, array, 0, m.count(index))
            return m.arrays.tabulate((array.cols, 1), lambda j, _: m.arrays.entry(array, at, j))
    vector = Label(label.base)
    if vector in m.structure.uncalled and m.choices.whether(("entry", label.base), False):
        return entry(m, m.labelled(vector), label.indices)
    return None


def entry(m: Meaning, array: sp.Basic, indices: Sequence[Node]) -> sp.Basic:
    """The entry of an array at indices that count from 1."""
    if not is_array(array):
        m.arrays.promote(array, len(indices))
    if not is_array(array) or len(indices) != 2 - (1 in array.shape):
        raise Unsupported("a subscript on a bracket does not name one entry")
    axes = [axis for axis in (0, 1) if array.shape[axis] != 1]
    at = {
        axis: _position(m, array, axis, m.count(i)) for axis, i in zip(axes, indices, strict=True)
    }
    return m.arrays.entry(array, at.get(0, 0), at.get(1, 0))


def _position(m: Meaning, array: sp.MatrixExpr, axis: int, index: sp.Expr) -> sp.Expr:
    size = array.shape[axis]
    if index in m.trace.ranges:
        low, high = m.trace.ranges[index]
        if low == 0:
            m.trace.doubts.append("the entries of a vector may count from 0")
        elif not free_variables(high) & set(m.trace.ranges):
            renamed = not m.arrays.fits(size, high) and m.knows("old shape")
            m.trace.doubts += [f"the size {size} may have been renamed {high}"] * renamed
    elif not free_variables(index) & set(m.trace.ranges):
        m.trace.given += [sp.Ge(index, 1), sp.Le(index, size)]
    return index - 1
