"""The tree of a formula as it was written, and its text with every grouping made plain."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import lru_cache
from math import gcd
from typing import NamedTuple


class Node(NamedTuple):
    """A part of a formula.

    The grammar gives ``number``, ``name``, ``operator``, ``dots``, ``sign`` (a separator of any
    kind), ``sum``, ``signed``, ``term``, ``sub``, ``sup``, ``postfix``, ``at``, ``bracket``,
    ``fraction``, ``table``, ``row``, ``relation``, ``logic``, ``listing`` and ``given``. A reading
    replaces each ``term`` by ``product``, ``call``, ``apply``, ``derivative`` and ``integral``.
    """

    kind: str
    text: str = ""
    args: tuple[Node, ...] = ()

    def walk(self) -> Iterator[Node]:
        yield self
        for arg in self.args:
            yield from arg.walk()

    def names(self) -> set[str]:
        return {node.text for node in self.walk() if node.kind == "name"}

    def replaced(self, replacements: Mapping[Node, Node]) -> Node:
        if self in replacements:
            return replacements[self]
        return self._replace(args=tuple(arg.replaced(replacements) for arg in self.args))

    @property
    def core(self) -> Node:
        """The node without its scripts and primes."""
        return self.args[0].core if self.kind in ("sub", "sup", "postfix") else self

    @property
    def scripts(self) -> list[Node]:
        """The script and prime nodes around the core, innermost first."""
        return [*self.args[0].scripts, self] if self.kind in ("sub", "sup", "postfix") else []

    def script(self, kind: str) -> Node | None:
        return next((node.args[1] for node in self.scripts if node.kind == kind), None)

    @property
    def bare(self) -> Node:
        """The node without brackets that only group."""
        grouping = self.kind == "bracket" and self.text in ("()", "[]", "⦃⦄")
        return self.args[0].bare if grouping and not self.args[0].is_list else self

    @property
    def as_sum(self) -> Node:
        return self if self.kind == "sum" else Node("sum", "", (Node("signed", "+", (self,)),))

    @property
    def is_list(self) -> bool:
        return self.kind in ("listing", "given")

    @property
    def is_result(self) -> bool:
        """Whether it is a finished value: 0.25, −3, 25%, 2.5 × 10⁻³, 1/3 or a matrix of such."""
        kind, text, args = self
        if kind in ("sum", "signed", "postfix") and len(args) == 1:
            return text != "!" and args[0].is_result
        if kind in ("table", "row", "listing", "bracket"):
            return all(arg.is_result for arg in args if arg.kind != "sign")
        parts = [arg for arg in args if arg.kind != "sign"]
        if text == "frac" or (kind == "term" and len(args) == 3 and args[1].text == "/"):
            whole = [int(part.text) for part in parts if part.text.isdecimal()]
            return len(whole) == 2 and gcd(*whole) == 1
        if kind == "term" and len(args) == 3:
            return args[0].kind == "number" and args[2].kind == "sup" and args[2].core.text == "10"
        return kind == "number"

    @property
    def items(self) -> list[Node]:
        """The members of a list, on both sides of any bar; anything else is a list of one."""
        if not self.is_list:
            return [self]
        return [item for arg in self.args if arg.kind != "sign" for item in arg.items]


def name(text: str) -> Node:
    return Node("name", text)


def number(value: int) -> Node:
    return Node("number", str(value))


_LOOSE = ("sum", "signed", "relation", "logic")
_SHOWN = str.maketrans("⦃⦄-", "{}−")


@lru_cache(maxsize=1 << 12)
def show(node: Node) -> str:
    """``node`` as one line of text."""
    kind, text, args = node
    parts = [show(arg) for arg in args]
    match kind:
        case "sum":
            rest = [f"{a.text.translate(_SHOWN)} {_tight(a.args[0], _LOOSE)}" for a in args[1:]]
            return " ".join([parts[0].removeprefix("+"), *rest])
        case "signed":
            return text.translate(_SHOWN) + _tight(args[0], _LOOSE)
        case "term" | "relation" | "logic" | "given":
            return " ".join(parts)
        case "listing":
            return " ".join(parts).replace(" ,", ",").replace(" ;", ";")
        case "product":
            return (text or "·").join(_tight(arg, (*_LOOSE, "fraction")) for arg in args)
        case "sub" | "sup":
            parts[1] = parts[1].replace(" ", "") if args[1].kind == "term" else parts[1]
            script = (
                parts[1] if len(parts[1]) == 1 or args[1].kind == "bracket" else f"{{{parts[1]}}}"
            )
            return _operand(args[0]) + ("_" if kind == "sub" else "^") + script
        case "postfix":
            return _operand(args[0]) + text
        case "at":
            return f"({parts[0]})|_{{{parts[1]}}}"
        case "bracket":
            return text[0].translate(_SHOWN) + parts[0] + text[1].translate(_SHOWN)
        case "fraction" if text == "frac":
            return f"{_operand(args[0])}/{_operand(args[1])}"
        case "fraction":
            return (
                f"√({parts[0]})"
                if text == "root" and parts[1] == "2"
                else f"{text}({', '.join(parts)})"
            )
        case "table":
            return ("" if text in ("matrix", "array") else text) + "[" + "; ".join(parts) + "]"
        case "row":
            return ", ".join(parts)
        case "call" | "apply":
            return f"{parts[0]}({_inside(args[1])})"
        case "derivative":
            return " ".join(f"∂/∂{part}" for part in parts[1:]) + f"({show(args[0].bare)})"
        case "integral":
            return f"{parts[0]}({show(args[1].bare)}) d{parts[2]}"
    return text


def _inside(operand: Node) -> str:
    inner = operand.bare
    return show(inner.args[0] if inner.text in ("()", "[]", "⦃⦄") else inner)


def _tight(node: Node, loose: tuple[str, ...]) -> str:
    return f"({show(node)})" if node.kind in loose else show(node)


def _operand(node: Node) -> str:
    return _tight(node, (*_LOOSE, "term", "product", "fraction", "derivative", "integral"))
