"""Replace a defined name by what it stands for."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import sympy as sp

from derive.notes.limits import Senseless, TooBig, Unsupported
from derive.notes.meaning.scope import PROBABILITIES, Definition
from derive.notes.syntax.labels import Label, label_of, offset
from derive.notes.syntax.tree import Node, number
from derive.notes.syntax.vocabulary import is_letter

if TYPE_CHECKING:
    from derive.notes.meaning.values import Meaning

_MAX_UNFOLDING, _MAX_UNROLLING = 12, 3
# Letters are reused, so a definition from further back than this can confirm but not refute.
_SECTIONS_KEPT, _LINES_KEPT = 2, 50


def definitions(m: Meaning, label: Label) -> list[tuple[Definition, dict[Label, Node]]]:
    """The definitions that cover ``label``, each with the values of its placeholders."""
    if not m.unfolds or m.knows("held", label.base):
        return []
    found = []
    for known in m.scope.definitions_of(label.base):
        if known.head.label.kind == label.kind:
            places = _placeholders(m, known, label)
            if places is not None:
                found.append((known, places))
    return found


def _placeholders(m: Meaning, known: Definition, label: Label) -> dict[Label, Node] | None:
    places = {}
    for mine, theirs in zip(known.head.label.positions, label.positions, strict=True):
        if known.recurs and (pattern := offset(mine)) and (wanted := offset(theirs)):
            if not _unrolls(m, known, label, *wanted):
                return None
            if mine != theirs:
                back = Node("signed", "-" if pattern[1] > 0 else "+", (number(abs(pattern[1])),))
                places[Label(pattern[0])] = Node("sum", "", (Node("signed", "+", (theirs,)), back))
        elif known.stands_for_any(mine) and not known.recurs:
            if theirs.text == "0" and theirs != mine:
                return None  # the first of a sequence, or a prior, is given and not worked out
            if mine != theirs:
                places[Label(mine.text)] = theirs
        elif mine != theirs or (m.runs(theirs) and mine.names() - known.bodies[0].names()):
            return None
    return places


def _unrolls(m: Meaning, known: Definition, label: Label, letter: str, shift: int) -> bool:
    """A recurrence is unrolled as far back as the step itself goes, or else once."""
    members = {other for other in m.labels if other.kind == label.kind}
    if members == {known.head.label} and known not in m.opening:
        return label in members
    offsets = [offset(index) for member in members for index in member.positions]
    earliest = min((found[1] for found in offsets if found and found[0] == letter), default=shift)
    return bool(shift + m.bound.get(Label(letter), sp.S.Zero).as_coeff_Add()[0] > earliest)


def unfold(
    m: Meaning,
    known: Definition,
    places: Mapping[Label, Node],
    arguments: Mapping[Label, sp.Basic] | None = None,
) -> sp.Basic | None:
    """The value of a definition, or ``None`` if it cannot be worked out here."""
    values = {label: m.count(node) for label, node in places.items()} | dict(arguments or {})
    subject = f"the definition on line {known.line}"
    if m.opening.count(known) > _MAX_UNROLLING * known.recurs or len(m.opening) > _MAX_UNFOLDING:
        m.trace.doubts.append(f"{subject} refers to itself")
        return None
    # The ends of a chain can differ, if a step between them is wrong or rests on the unsaid.
    bodies, problem = m.choices.among(known, (known.bodies, known.bodies[::-1])), ""
    for body in bodies:
        doubts, atoms = len(m.trace.doubts), set(m.trace.atoms)
        m.structure.notice(body)
        try:
            with m.binding(values):
                m.opening += (known,)
                result = m.written(body)
        except TooBig:
            raise
        except Unsupported as error:
            problem = str(error)
            m.choices.met.pop(known, None)
        else:
            if len(m.trace.doubts) == doubts or body == bodies[-1]:
                m.trace.unfolded[known] = None
                if _may_have_lapsed(m, known):
                    m.trace.doubts.append(f"{subject} may have lapsed")
                return m.power(result, sp.S.Half) if known.head.squared else result
        del m.trace.doubts[doubts:]
        m.trace.atoms = atoms
    if m.varying:
        raise Senseless(f"{subject} cannot be used: {problem}")
    m.trace.doubts.append(f"{subject} cannot be used: {problem}")
    return None


def _may_have_lapsed(m: Meaning, known: Definition) -> bool:
    far = known.head.arguments is None and m.scope.moment.overall - known.line.overall > _LINES_KEPT
    old = far or m.scope.section - known.section > _SECTIONS_KEPT
    return old and is_letter(known.head.label.base)


def defined(m: Meaning, label: Label) -> sp.Basic | None:
    """The value of a defined symbol. A function's bare name stands for its body."""
    for known, places in definitions(m, label):
        if known.head.arguments is None:
            return unfold(m, known, places)
        general = all(
            label_of(argument) or argument.kind in ("sup", "dots", "term")
            for argument in known.head.arguments
        )
        if general and label.base not in PROBABILITIES and not m.scope.shape_of(label):
            meant = bool(m.varying) or m.choices.whether(("bare", label), label.base not in "σψφϕ")
            return unfold(m, known, places) if meant else None
    return None
