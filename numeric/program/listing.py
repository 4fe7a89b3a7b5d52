"""NumPy source code: written line by line, then run or shown."""

from __future__ import annotations

import ast
import builtins
import keyword
import math
import operator
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from importlib import import_module
from types import SimpleNamespace
from typing import Any

import numpy as np

from numeric.program.graph import Node, in_order

_TEMPORARY = re.compile(r"\bt\d+\b")
# Names that generated code uses for itself.
_RESERVED = re.compile(r"(t|arg|part)\d+|numpy|scipy|math|arrays|real_part")
_LONGEST_INLINE = 60
_OPERATORS = {
    "add": "{0} + {1}",
    "sub": "{0} - {1}",
    "mul": "{0} * {1}",
    "div": "{0} / {1}",
    "neg": "-{0}",
    "abs": "abs({0})",
    "max": "numpy.maximum({0}, {1})",
    "min": "numpy.minimum({0}, {1})",
    "lt": "{0} < {1}",
    "le": "{0} <= {1}",
    "eq": "{0} == {1}",
    "and": "{0} & {1}",
    "or": "{0} | {1}",
    "not": "numpy.logical_not({0})",
    "select": "numpy.where({0}, {1}, {2})",
    "true": "True",
}
_FOR_FLOATS = SimpleNamespace(
    **vars(np)
    | {name.replace("a", "arc", name[0] == "a"): function for name, function in vars(math).items()}
    | {"power": math.pow, "maximum": max, "minimum": min, "logical_not": operator.not_}
    | {"floor": lambda x: x // 1, "ceil": lambda x: -(-x // 1)}
    | {"where": lambda condition, chosen, otherwise: chosen if condition else otherwise}
)


def identifiers(names: Iterable[str]) -> list[str]:
    """A distinct Python name for each of a user's names: itself only if it is a harmless word."""
    chosen: list[str] = []
    for name in names:
        harmless = re.fullmatch("[A-Za-z][A-Za-z0-9_]{0,30}", name) and not (
            keyword.iskeyword(name) or hasattr(builtins, name) or _RESERVED.fullmatch(name)
        )
        chosen.append(name if harmless and name not in chosen else f"arg{len(chosen)}")
    return chosen


class Listing:
    """The body of a function. Code that is added twice runs once, and unused code not at all."""

    def __init__(self) -> None:
        self._names: dict[str, str] = {}

    def add(self, code: str) -> str:
        """The name of a variable that holds the value of ``code``."""
        if code.isidentifier() or code.isdigit():
            return code
        return self._names.setdefault(code, f"t{len(self._names)}")

    def compute(self, roots: Sequence[Node], inputs: Sequence[str]) -> list[str]:
        """The names of the values of ``roots``, given those of their graph's inputs."""
        names: dict[Node, str] = {}
        for node in in_order(roots):
            if node.op == "input":
                names[node] = inputs[node.detail]
            elif node.op == "constant":
                value = node.detail[0]
                names[node] = f"({value!r})" if math.isfinite(value) else f"float('{value}')"
            else:
                names[node] = self.add(_template(node).format(*(names[arg] for arg in node.args)))
        return [names[root] for root in roots]

    def function(self, name: str, parameters: Sequence[str], result: str) -> str:
        """The source of a function that returns ``result``."""
        uses = Counter(_TEMPORARY.findall(result))
        for code, variable in reversed(self._names.items()):
            if variable in uses:
                uses.update(_TEMPORARY.findall(code))
        spelled: dict[str, str] = {}
        lines: list[str] = []

        def spell(code: str) -> str:
            return _TEMPORARY.sub(lambda match: spelled[match[0]], code)

        for code, variable in self._names.items():
            if variable in uses:
                full = spell(code)
                if uses[variable] == 1 and len(full) <= _LONGEST_INLINE:
                    spelled[variable] = f"({full})"
                else:
                    spelled[variable] = f"t{len(lines)}"
                    lines.append(f"{spelled[variable]} = {full}")
        body = "\n ".join([*lines, f"return {spell(result)}"])
        return f"def {name}({', '.join(parameters)}):\n {body}"


def readable(source: str) -> str:
    """``source`` without the brackets that it does not need."""
    return ast.unparse(ast.parse(source))


def define(source: str, names: Mapping[str, Any] | None = None) -> Callable[..., Any]:
    """The function that ``source``, as a ``Listing`` wrote it, defines."""
    scope = {"numpy": np, "math": math, "real_part": _real_part, **(names or {})}
    if "scipy." in source:
        import_module("scipy.special")
        scope["scipy"] = import_module("scipy")
    defined: dict[str, Any] = {}
    exec(source, scope, defined)  # noqa: S102 - users' names enter only through `identifiers`
    return defined.popitem()[1]


def for_floats(source: str) -> Callable[..., Any]:
    """As ``define``, but for Python's floats, on which NumPy is many times slower than ``math``.

    Where NumPy would give NaN or an infinity, the function may raise instead.
    """
    function = define(source, {"numpy": _FOR_FLOATS})
    # SciPy returns NumPy's floats, which warn.
    return np.errstate(all="ignore")(function) if "scipy." in source else function


@lru_cache(maxsize=256)
def operation(code: str, count: int) -> Callable[..., Any]:
    """The function of ``count`` arguments that a code template stands for."""
    names = [f"arg{k}" for k in range(count)]
    return define(Listing().function("operation", names, code.format(*names)))


def interpret(roots: Sequence[Node], inputs: Sequence[Any]) -> list[Any]:
    """The values of ``roots``, computed once, which is quicker than writing their code."""
    values: dict[Node, Any] = {}
    for node in in_order(roots):
        if node.op in ("input", "constant"):
            values[node] = inputs[node.detail] if node.op == "input" else node.detail[0]
        else:
            values[node] = operation(_template(node), len(node.args))(*map(values.get, node.args))
    return [values[root] for root in roots]


def _template(node: Node) -> str:
    return node.detail.code if node.op == "call" else _OPERATORS[node.op]


def _real_part(values: Any) -> Any:
    return np.where(np.imag(values) == 0, np.real(values), np.nan)
