"""Signs that a reading is not what the author meant, so that its failure shows no slip."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise

import sympy as sp

from derive.notes.meaning.values import Meaning
from derive.notes.syntax.tree import Node
from derive.notes.syntax.vocabulary import is_bold, plain
from derive.terms.binding import free_variables


def misreadings(m: Meaning, trees: Sequence[Node], lhs: sp.Basic, rhs: sp.Basic) -> Iterator[str]:
    """Each doubt about a step that was resolved to ``trees`` and given these values."""
    for label in sorted(m.labels, key=lambda label: label.text):
        twin = label._replace(base=plain(label.base))
        if label.positions and is_bold(label.base) and twin in m.labels:
            yield f"{twin.text} and {label.text} may be one symbol"
    nodes = [node for tree in trees for node in tree.walk()]
    yield from _called_and_multiplied(m, nodes)
    yield from _whole_and_parts(lhs, rhs)
    yield from _whole_and_parts(rhs, lhs)
    step = sp.Tuple(lhs, rhs)
    for unit in free_variables(step) & {sp.Symbol("i"), sp.Symbol("j")}:
        turns = any(power.has(unit) for power in step.atoms(sp.exp))
        if unit.name not in m.trace.counts and (turns or "complex" in m.scope.topics):
            yield "i or j may be the imaginary unit"
    if "Einstein" in m.scope.topics and any(label.positions for label in m.labels):
        yield "repeated indices may be summed over"


def _called_and_multiplied(m: Meaning, nodes: Sequence[Node]) -> Iterator[str]:
    called = {node.args[0] for node in nodes if node.kind == "call"}
    varying = {letter.name for letter in m.trace.functions}
    for node in nodes:
        for factor, following in pairwise(node.args if node.kind == "product" else ()):
            if following[:2] == ("bracket", "[]") and following.bare.kind == "name":
                yield f"[{following.bare.text}] may be an index"
            if following[:2] != ("bracket", "()"):
                continue
            if factor in called or (factor.text in varying and following.bare.kind == "name"):
                yield f"{factor.core.text} is read both as a function and as a factor"


def _whole_and_parts(side: sp.Basic, other: sp.Basic) -> Iterator[str]:
    """As in n = Σ n_k, where nothing else ties n to the n_k."""
    mine, theirs = free_variables(side), free_variables(other)
    parts = {
        variable.name.split("_")[0]
        for variable in theirs - mine
        if isinstance(variable, sp.IndexedBase) or "_" in variable.name
    }
    for whole in sorted(mine - theirs, key=str):
        # A number beside a sum is more likely to have lost its index.
        summed = whole.is_Symbol and side.has(sp.Sum)
        if whole.name in parts and not summed and not isinstance(whole, sp.IndexedBase):
            yield f"it may say how {whole.name} is made up of its parts"
