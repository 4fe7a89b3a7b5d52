"""What a symbol stands for: a bound variable, a definition, an entry of an array, or an unknown."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING

import sympy as sp

from derive.notes.arrays import is_array
from derive.notes.labels import INDEX_LETTERS, Label, label_of, offset, peel
from derive.notes.limits import Senseless, TooBig, Unsupported
from derive.notes.scope import PROBABILITIES, Definition
from derive.notes.tree import Node, show
from derive.notes.vocabulary import is_bold, is_letter, plain, styled
from derive.render.formula import text as text_of
from derive.terms.binding import free_variables

if TYPE_CHECKING:
    from derive.notes.meaning import Meaning

SQUARE_TRAITS = {"symmetric", "positive definite", "semidefinite", "invertible", "diagonal"}
# Capitals that are counts or objectives far more often than matrices.
_CAPITAL_NUMBERS = "NKLTJEFΔ"
_MAX_UNFOLDING, _MAX_UNROLLING = 12, 3
# Letters are reused, so a definition from further back than this can confirm but not refute.
_SECTIONS_KEPT = 2


def split(m: Meaning, node: Node) -> tuple[Label, list[Node]]:
    """The label of a scripted name under this reading, and the scripts that act on it."""

    def is_index(label: Label, script: Node) -> bool:
        if any(k.head.label.samples for k in m.scope.definitions_of(label.base)):
            return m.choices.whether(("index", label.base), True)
        letter = (offset(script.bare) or ("",))[0]
        sample = label.base in {"i": "xy", "t": "xwθ"}.get(letter, "")
        usual = sample or (is_bold(label.base) and plain(label.base).islower())
        return m.choices.whether(("index", label.base), usual)

    return peel(node, is_index)


def value(m: Meaning, node: Node) -> sp.Basic:
    """The value of a name with its scripts."""
    below = node.script("sub")
    if below and below.bare.kind in ("relation", "logic") and plain(node.core.text) in "1I":
        return m.written(below)
    label, operations = split(m, node)
    unprimed = label._replace(base=label.base.removesuffix("'"))
    if unprimed != label and not m.scope.definitions_of(label.base) and not m.scope.shape_of(label):
        known = m.arrays.matrices_about or m.scope.shape_of(unprimed) or is_bold(label.base)
        capital = plain(label.base)[0].isupper() and "⊤" not in m.bases
        if (known or capital) and m.choices.whether("a prime transposes", False):
            return m.operate(m.arrays.transpose(labelled(m, unprimed)), operations)
    return m.operate(labelled(m, label), operations)


def labelled(m: Meaning, label: Label) -> sp.Basic:
    if label in m.bound:
        return m.bound[label]
    for find in (_defined, _constant, _entry):
        if (found := find(m, label)) is not None:
            return found
    return variable(m, label)


def _counted(m: Meaning, index: Node) -> bool:
    """Whether an index runs, so that its symbol is one of a family."""
    values = {text: m.bound[Label(text)] for text in index.names() if Label(text) in m.bound}
    return any(
        text in INDEX_LETTERS
        or (not is_array(value) and free_variables(value) & set(m.trace.ranges))
        for text, value in values.items()
    )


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
            # Unroll a recurrence as far back as the step itself goes.
            earliest = min(
                (found[1] for other in m.labels if other.kind == label.kind
                 for found in map(offset, other.positions) if found and found[0] == wanted[0]),
                default=wanted[1],
            )  # fmt: skip
            shift = m.bound.get(Label(wanted[0]), sp.S.Zero).as_coeff_Add()[0]
            first = not any(opened[0] == known for opened in m.opening)
            latest = all(other == label or other.kind != label.kind for other in m.labels)
            if wanted[1] + shift <= earliest and not (first and latest):
                return None
            if mine != theirs:
                step = Node(
                    "signed",
                    "-" if pattern[1] > 0 else "+",
                    (Node("number", str(abs(pattern[1]))),),
                )
                places[Label(pattern[0])] = Node("sum", "", (Node("signed", "+", (theirs,)), step))
        elif known.stands_for_any(mine) and not known.recurs:
            if (mine.text, theirs.text) == ("n", "0"):
                return None  # a prior μ_0 is no case of the posterior μ_n
            if mine != theirs:
                places[Label(mine.text)] = theirs
        elif mine != theirs or (_counted(m, theirs) and mine.names() - known.bodies[0].names()):
            return None
    return places


def unfold(
    m: Meaning,
    known: Definition,
    places: Mapping[Label, Node],
    given: Mapping[Label, sp.Basic] = {},
) -> sp.Basic | None:
    """The value of a definition, or ``None`` if it cannot be worked out here."""
    values = {label: m.count(node) for label, node in places.items()} | dict(given)
    mark = (
        known,
        *(m.bound.get(Label(text)) for text in sorted(known.head.label.text)),
        *values.values(),
    )
    again = sum(opened[0] == known for opened in m.opening)
    if (
        again > (_MAX_UNROLLING if known.recurs else 0)
        or mark in m.opening
        or len(m.opening) > _MAX_UNFOLDING
    ):
        m.trace.doubts.append(f"the definition on line {known.line} refers to itself")
        return None
    # The ends of a chain can differ, if a step between them is wrong or rests on the unsaid.
    bodies = m.choices.among(known, (known.bodies, known.bodies[::-1]))
    for body in bodies:
        doubts, atoms = len(m.trace.doubts), set(m.trace.atoms)
        m.structure.notice(body)
        with m.binding(values):
            m.opening += (mark,)
            try:
                result = m.written(body)
            except TooBig:
                raise
            except Unsupported as error:
                problem = str(error)
                m.choices.met.pop(known, None)
            else:
                if len(m.trace.doubts) == doubts or body == bodies[-1]:
                    m.trace.unfolded[known] = None
                    if m.scope.section - known.section > _SECTIONS_KEPT and is_letter(
                        known.head.label.base
                    ):
                        m.trace.doubts.append(
                            f"the definition on line {known.line} may have lapsed"
                        )
                    return m.power(result, sp.S.Half) if known.head.squared else result
        del m.trace.doubts[doubts:]
        m.trace.atoms = atoms
    if m.varying:
        raise Senseless(f"the definition on line {known.line} cannot be used: {problem}")
    m.trace.doubts.append(f"the definition on line {known.line} cannot be used: {problem}")
    return None


def _defined(m: Meaning, label: Label) -> sp.Basic | None:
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


def _constant(m: Meaning, label: Label) -> sp.Basic | None:
    base, letter = label.base, plain(label.base)
    declared = m.scope.shape_of(label)
    sized = [m.count(index) for index in label.indices] if letter in ("I", "1", "0") else []
    if base == "δ" and len(label.indices) == 2 and not declared:
        if m.choices.whether("Kronecker", True):
            return sp.KroneckerDelta(*map(m.count, label.indices))
    if "identity" in m.scope.traits.get(base, ()) or (
        letter == "I" and len(sized) < 2 and (is_bold(base) or m.arrays.matrices_about or declared)
    ):
        stated = [m.count(size) for size in declared.dimensions] if declared else []
        return sp.Identity(next(iter(stated + sized), None) or m.arrays.size())
    if letter == "0":
        return sp.S.Zero
    if letter == "1" and len(sized) < 2:
        return sp.OneMatrix(sized[0] if sized else m.arrays.size(), 1)
    if (
        label.positions
        or declared
        or m.knows("held", base)
        or (m.scope.facts_about([base])
        and base == "e")
    ):
        return None
    if base == "π" and any(other.base == "π" and other.positions for other in m.labels):
        return None
    return {"∞": sp.oo, "π": sp.pi, "e": sp.E}.get(base)


def _entry(m: Meaning, label: Label) -> sp.Basic | None:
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
    running = all(_counted(m, i) or i.names() & INDEX_LETTERS for i in indices)
    if is_bold(base) and not (len(indices) == 2 and running):
        return _line(m, label) if len(indices) == 1 else None
    capital = base[0].upper() + base[1:]
    wholes = [
        (Label(b, indices[:-1], label.samples), indices[-1:]) for b in (base, styled(base, "BOLD"))
    ]
    if len(indices) == 2:
        names = (base, styled(base, "BOLD"), capital, styled(capital, "BOLD"))
        wholes = [(Label(b, (), label.samples), indices) for b in names] + wholes
    if label.samples and not any(_counted(m, sample) for sample in label.samples):
        wholes += [(whole._replace(samples=()), at) for whole, at in wholes]
    for whole, at in wholes:
        if _is_whole(m, whole):
            atoms = set(m.trace.atoms)
            array = labelled(m, whole)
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
    if declared or definitions(m, label):
        return met or bool(declared and declared.dimensions) or not declared
    return met and (is_bold(label.base) or (label.base[0].isupper() and m.arrays.matrices_about))


def _line(m: Meaning, label: Label) -> sp.Basic | None:
    """A bold x_i as a row or a column of the matrix X, or as an entry of the vector x."""
    letter = plain(label.base)
    whole = Label(styled(letter[0].upper() + letter[1:], "BOLD"))
    (index,) = label.indices
    if label.samples or not _counted(m, index):
        return None
    if whole in m.structure.uncalled:
        side = m.choices.among(("line", label.base), ("own", "row", "column"))
        array = labelled(m, whole) if side != "own" else None
        if array is not None and is_array(array):
            array = array if side == "row" else m.arrays.transpose(array)
            at = _position(m, array, 0, m.count(index))
            return m.arrays.tabulate((array.cols, 1), lambda j, _: m.arrays.entry(array, at, j))
    vector = Label(label.base)
    if vector in m.structure.uncalled and m.choices.whether(("entry", label.base), False):
        return entry(m, labelled(m, vector), label.indices)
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
            m.arrays.fits(size, high)
    elif not free_variables(index) & set(m.trace.ranges):
        m.trace.given += [sp.Ge(index, 1), sp.Le(index, size)]
    return index - 1


def is_family(m: Meaning, label: Label) -> bool:
    """Whether the scripts of ``label`` are indices to compute with, and not only a name."""
    if any(_counted(m, index) for index in label.positions):
        m.learn("family", label.kind)
    tags = any(
        not (text in INDEX_LETTERS or Label(text) in m.bound or text.isascii())
        for i in label.positions
        for text in i.names()
    )
    return m.knows("family", label.kind) and not tags


def variable(m: Meaning, label: Label) -> sp.Basic:
    """A symbol that stands for nothing else."""
    if " " in label.base or plain(label.base).startswith("const"):
        m.trace.doubts.append(f"“{label.base}” is a description, not a quantity")
    family = is_family(m, label)
    indices = [m.count(index) for index in label.positions] if family else []
    for position, index in enumerate(indices):
        m.trace.slots[label.kind, position].append(index)
    running = any(free_variables(index) & set(m.trace.ranges) for index in indices)
    m.trace.atoms.add((label.base, None if running else tuple(indices) or label.positions))
    declared = m.scope.shape_of(label)
    text = label.base if family else label.text
    if declared is None and is_bold(label.base) and plain(label.base).islower():
        declared = m.scope.shape_of(Label(label.base))
    if declared is None:
        shape = _inferred(m, label, label.kind if family else label)
    elif declared.dimensions:
        shape = [m.count(size) for size in declared.dimensions]
        if declared.section != m.scope.section:
            m.learnt.add(("old shape",))
        if not is_bold(label.base):
            m.arrays.expect_matrices()
        if len(shape) == 1:
            shape = [*shape, sp.S.One][
                :: m.choices.among("vectors are columns", (1, -1)) if m.knows("misfit") else 1
            ]
    else:
        shape = []
    if len(shape) > 2:
        raise Senseless(f"{label.text} has more than two axes")
    if shape in ([], [1, 1]):
        whole = {"integer": True} if declared and declared.whole else {}
        found = sp.IndexedBase(text)[tuple(indices)] if family else sp.Symbol(text, **whole)
        if (
            declared is None
            and label.kind not in m.arrays.ranks
            and is_letter(label.base.removeprefix("Δ") or "Δ")
        ):
            m.arrays.open[found] = (label.kind, label.base)
        return found
    array = _array(m, text, indices, shape)
    if declared is None and not is_bold(label.base) and label.kind not in m.arrays.ranks:
        m.arrays.guessed[array] = label.kind
    return array


def _inferred(m: Meaning, label: Label, owner: Hashable) -> list[sp.Basic]:
    letter = plain(label.base.removeprefix("Δ") or "Δ")[0]
    square = letter.isupper() and SQUARE_TRAITS & m.scope.traits.get(label.text, set())
    rank = m.arrays.ranks.get(label.kind)
    if rank is None and (is_bold(label.base) or square):
        rank = 2 if letter.isupper() else 1
    elif rank is None and m.arrays.matrices_about and letter.isupper() and letter == label.base[0]:
        entries = len(label.indices) == 2 and all(i.names() & INDEX_LETTERS for i in label.indices)
        rank = 2 if is_letter(label.base) and letter not in _CAPITAL_NUMBERS and not entries else 0
    if not rank:
        return []
    rows = m.arrays.size((owner, 0))
    if rank == 2 and not square and m.knows("misfit"):
        rank = m.choices.among(("capital vector", label.base), (2, 1))
    return [rows, sp.S.One if rank == 1 else rows if square else m.arrays.size((owner, 1))]


def _array(
    m: Meaning, text: str, indices: Sequence[sp.Basic], shape: Sequence[sp.Basic]
) -> sp.Basic:
    if not indices and not (m.knows("random vectors") and 1 in shape):
        return sp.MatrixSymbol(text, *shape)
    axes = [axis for axis in (0, 1) if shape[axis] != 1]
    base = sp.IndexedBase(text)
    return m.arrays.tabulate(shape, lambda *at: base[(*indices, *(at[axis] + 1 for axis in axes))])


def unknown(
    m: Meaning,
    text: str,
    inputs: Sequence[sp.Basic],
    shape: Sequence[sp.Basic] = (),
    **assumptions: bool,
) -> sp.Basic:
    """An unknown quantity named ``text`` that depends on ``inputs``."""
    free = set().union(*map(free_variables, inputs))
    running = sorted(free & set(m.trace.ranges), key=str)
    varies = any(free & carriers(variable) for variable in m.varying)
    m.trace.atoms.add((text.rstrip("'"), None if running or varies else (text, *inputs)))
    m.trace.calls.add(text.rstrip("'"))
    rank = m.arrays.ranks.get(text)
    if not shape and rank:
        shape = [m.arrays.size((text, 0)), m.arrays.size((text, 1)) if rank == 2 else sp.S.One]
    if not shape:
        found = sp.Function(text, **assumptions)(*inputs) if inputs else sp.Symbol(text)
        m.arrays.open.setdefault(found, (text, text.lower() + "?"))
        return found
    if varies:
        raise Senseless(f"{text} is an unknown array that varies")
    places = {index: sp.Symbol(f"·{number}") for number, index in enumerate(running)}
    shown = ", ".join(text_of(value.xreplace(places)) for value in inputs)
    return _array(m, f"{text}({shown})" if inputs else text, running, shape)


def carriers(value: sp.Basic) -> set[sp.Basic]:
    """The symbol or the array that a variable is, or is an entry of."""
    return value.atoms(sp.MatrixSymbol, sp.IndexedBase) or {value}


def cardinality(m: Meaning, collection: Node) -> sp.Basic:
    """The number of members of a set."""
    running = [value for label, value in m.bound.items() if label.base in collection.names()]
    if running:
        return sp.IndexedBase(f"|{collection.core.text}|")[tuple(running)]
    return sp.Symbol(f"|{show(collection)}|")


def local(m: Meaning, text: str, like: sp.Basic | None = None, **assumptions: bool) -> sp.Basic:
    """A bound variable, named so that it captures nothing that is in use."""
    taken = {str(v) for value in (*m.bound.values(), *m.varying) for v in free_variables(value)}
    while text in taken:
        text += "′"
    shape = like.shape if like is not None and is_array(like) else ()
    found = sp.MatrixSymbol(text, *shape) if shape else sp.Symbol(text, **assumptions)
    m.trace.locals.add(found)
    return found
