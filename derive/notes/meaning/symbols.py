"""What a symbol stands for: a bound variable, a constant, or an unknown of some shape."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterable, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

import sympy as sp

from derive.notes.limits import Senseless
from derive.notes.meaning.arrays import is_array
from derive.notes.meaning.entries import member
from derive.notes.meaning.scope import Shape
from derive.notes.meaning.unfolding import defined, definitions
from derive.notes.syntax.labels import INDEX_LETTERS, Label, label_of, labels_in, offset, peel
from derive.notes.syntax.tree import Node, name, show
from derive.notes.syntax.vocabulary import is_bold, is_letter, plain
from derive.render.formula import text as text_of
from derive.terms.binding import free_variables

if TYPE_CHECKING:
    from derive.notes.meaning.values import Meaning

SQUARE_TRAITS = {"symmetric", "positive definite", "semidefinite", "invertible", "diagonal"}
# Capitals that are counts or objectives far more often than matrices.
_CAPITAL_NUMBERS = "NKLTJEFΔ"
# Sizes are renamed freely, so a shape from further back than this cannot show a misfit. A name
# that has had another shape before lapses sooner.
_SHAPE_LINES, _RESHAPED_LINES = 15, 4


def split(m: Meaning, node: Node) -> tuple[Label, list[Node]]:
    """The label of a scripted name under this reading, and the scripts that act on it."""

    def is_index(label: Label, script: Node) -> bool:
        if any(known.head.label.samples for known in m.scope.definitions_of(label.base)):
            return m.choices.whether(("index", label.base), True)
        letter, base = (offset(script.bare) or ("",))[0], plain(label.base)
        if letter == "i" and base in tuple("xyz"):
            return m.choices.whether("samples", True)
        bold = is_bold(label.base) and (base.islower() or script.kind == "bracket")
        return m.choices.whether(("index", label.base), bold or (letter == "t" and base in "xwθ"))

    return peel(node, is_index)


def value(m: Meaning, node: Node) -> sp.Basic:
    """The value of a name with its scripts."""
    below = node.script("sub")
    if below and below.bare.kind in ("relation", "logic") and plain(node.core.text) in "1I":
        return m.written(below)
    label, operations = split(m, node)
    unprimed = label._replace(base=label.base.removesuffix("'"))
    if unprimed != label and not m.scope.definitions_of(label.base) and not m.scope.shape_of(label):
        for function, _ in definitions(m, unprimed):
            if function.head.arguments and len(function.head.arguments) == 1:
                point = Node("bracket", "()", function.head.arguments)
                return m.value(Node("call", "", (node, point)))
        known = m.arrays.matrices_about or m.scope.shape_of(unprimed) or is_bold(label.base)
        capital = plain(label.base)[0].isupper() and "⊤" not in m.bases
        if (known or capital) and m.choices.whether("a prime transposes", False):
            return m.operate(m.arrays.transpose(labelled(m, unprimed)), operations)
    return m.operate(labelled(m, label), operations)


def labelled(m: Meaning, label: Label) -> sp.Basic:
    if label in m.bound:
        return m.bound[label]
    if _sample_left_out(m, label):
        label = label._replace(samples=())
    for find in (defined, _constant, member):
        if (found := find(m, label)) is not None:
            return found
    return variable(m, label)


def _sample_left_out(m: Meaning, label: Label) -> bool:
    """Whether the step writes x for the x^(i) of a definition, as notes on one sample do."""
    if not m.opening or label.samples != (name("i"),) or label.indices or m.runs(name("i")):
        return False

    def sampled(trees: Iterable[Node]) -> set[bool]:
        uses = (n for tree in trees for n in tree.walk() if name(label.base) in n.args)
        return {n.args[-1].bare == name("i") for n in uses if n.kind != "sub"}

    bodies = [body for known in m.opening for body in known.bodies]
    return sampled(m.sides) == {False} and sampled(bodies) == {True}


def _constant(m: Meaning, label: Label) -> sp.Basic | None:
    base, letter = label.base, plain(label.base)
    declared = m.scope.shape_of(label)
    sized = [m.count(index) for index in label.indices] if letter in ("I", "1", "0") else []
    if (
        base == "δ"
        and len(label.indices) == 2
        and not declared
        and m.choices.whether("Kronecker", True)
    ):
        return sp.KroneckerDelta(*map(m.count, label.indices))
    if "identity" in m.scope.traits.get(base, ()) or (
        letter == "I" and len(sized) < 2 and (is_bold(base) or m.arrays.matrices_about or declared)
    ):
        return sp.Identity(sized[0] if sized else m.arrays.size())  # each I has a size of its own
    if letter == "0":
        return sp.S.Zero
    if letter == "1" and len(sized) < 2:
        return sp.OneMatrix(sized[0] if sized else m.arrays.size(), 1)
    if (
        label.positions
        or declared
        or m.knows("held", base)
        or (base == "e" and any(label_of(f.left) == label for f in m.scope.facts_about([base])))
    ):
        return None
    if base == "π" and any(other.base == "π" and other.positions for other in m.labels):
        return None
    return {"∞": sp.oo, "π": sp.pi, "e": sp.E}.get(base)


def is_family(m: Meaning, label: Label) -> bool:
    """Whether the scripts of ``label`` are indices to compute with, and not only a name."""
    if any(m.runs(index) for index in label.positions):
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
    if re.search(r"[_^].*[^\w_^,'].*\b[ijk]\b", label.base):
        m.trace.doubts.append(f"the index in {label.base} is not read")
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
    else:
        shape = _declared(m, label, declared)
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
    if declared is None:
        m.trace.undeclared.add(array)
    if declared is None and not is_bold(label.base):
        m.trace.inferred.add(array)
        if label.kind not in m.arrays.ranks:
            m.arrays.guessed[array] = label.kind
        if 1 not in shape and plain(text)[0].islower():
            m.trace.doubts.append(f"{text} is read as a matrix, and may be a row or a column")
    return array


def _has_shape(m: Meaning, size: Node) -> bool:
    return any((found := m.scope.shape_of(label)) and found.dimensions for label in labels_in(size))


def _declared(m: Meaning, label: Label, declared: Shape) -> list[sp.Basic]:
    # In z ∈ ℝ^z, or once a letter is reused, a size may have a declared shape itself.
    shape = [
        sp.Symbol(show(size)) if _has_shape(m, size) else m.count(size)
        for size in declared.dimensions
    ]
    # A shape given for H^(l) need not be that of H^(0).
    general = label not in m.scope.shapes and any(not i.names() for i in label.positions)
    kept = _RESHAPED_LINES if label.base in m.scope.reshaped else _SHAPE_LINES
    far = m.scope.moment.overall - declared.line.overall > kept
    if shape and (general or far or declared.section != m.scope.section):
        m.learnt.add(("old shape",))
    if shape and not is_bold(label.base):
        m.arrays.expect_matrices()
    if len(shape) != 1:
        return shape
    row = m.knows("misfit") and m.choices.whether("vectors are rows", False)
    return [sp.S.One, *shape] if row else [*shape, sp.S.One]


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
    return _member(text, tuple(indices), tuple(shape))


@lru_cache(maxsize=1 << 10)
def _member(text: str, indices: tuple[sp.Basic, ...], shape: tuple[sp.Basic, ...]) -> sp.Basic:
    """One array of a family, given by its entries. SymPy is slow to build these."""
    places = sp.symbols("row column", integer=True)
    own = [place + 1 for place, size in zip(places, shape, strict=True) if size != 1]
    return sp.FunctionMatrix(*shape, sp.Lambda(places, sp.IndexedBase(text)[(*indices, *own)]))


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
        found = (
            sp.Function(text, commutative=True, **assumptions)(*inputs)
            if inputs
            else sp.Symbol(text)
        )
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
