"""A function's arguments: how they are listed, and how their values are read."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.matrices.expressions.matexpr import MatrixElement

from derive.terms.binding import VARIABLES
from numeric.data import read

_LISTS = (list, tuple, sp.Tuple, sp.MatrixBase)
# Parts of a formula that may be listed as if they were symbols.
_NAMED_PARTS = (sp.Indexed, MatrixElement, AppliedUndef, sp.Derivative)


class Signature:
    """The arguments of ``lambdify``.

    Attributes:
        listed: The arguments, as they were given.
        variables: The arguments, flattened.
        names: Their names. A name that repeats is numbered.
        stand_ins: The symbol that takes the place of each argument that is not a variable.
    """

    def __init__(self, args: Any) -> None:
        self.listed = (
            list(args) if isinstance(args, (*_LISTS, Mapping, type({}.keys()))) else [args]
        )
        flat = [a.label if isinstance(a, sp.Idx) else a for a in _flatten(self.listed)]
        for argument, count in Counter(flat).items():
            if not isinstance(argument, VARIABLES + _NAMED_PARTS):
                raise TypeError(
                    f"an argument must be a symbol or an array symbol: got {argument!r}"
                )
            if count > 1:
                raise ValueError(f"the argument {argument} is listed twice")
        self.stand_ins = {
            a: sp.Dummy(str(a), real=True) for a in flat if isinstance(a, _NAMED_PARTS)
        }
        self.variables = [self.stand_ins.get(argument, argument) for argument in flat]
        names = [variable.name for variable in self.variables]
        self.names = [
            f"{name} (argument {k + 1})" if name in names[:k] else name
            for k, name in enumerate(names)
        ]
        self._nested = any(isinstance(item, _LISTS) for item in self.listed)
        self._keywords = [getattr(item, "name", None) or str(item) for item in self.listed]

    def bind(self, values: Sequence[Any], named: Mapping[str, Any]) -> Sequence[Any]:
        """The value of each variable."""
        if named or len(values) != len(self.listed):
            rest = self._keywords[len(values) :]
            if len(values) > len(self.listed) or sorted(rest) != sorted(named):
                raise TypeError(
                    f"the function takes the arguments ({', '.join(self._keywords)}): got "
                    f"{len(values)} by position"
                    + (f" and {', '.join(named)} by name" if named else "")
                )
            values = [*values, *(named[name] for name in rest)]
        return list(_unpack(self.listed, values)) if self._nested else values


def _flatten(listed: Any) -> Iterator[Any]:
    for item in listed:
        yield from _flatten(item) if isinstance(item, _LISTS) else [item]


def _unpack(listed: Any, values: Any) -> Iterator[Any]:
    if isinstance(listed, sp.MatrixBase) and np.shape(values)[:2] == listed.shape:
        values = [entry for row in values for entry in row]
    if hasattr(values, "columns"):
        (values,) = read({str(listed): values}, "free").values()
    if not hasattr(values, "__len__") or len(values) != len(listed):
        raise ValueError(f"the argument {listed} needs a sequence of {len(listed)} values")
    for item, value in zip(listed, values, strict=True):
        yield from _unpack(item, value) if isinstance(item, _LISTS) else [value]
