"""A formula in pairs of floats, for the rows in which it cancels too many of one float's digits.

The error bounds are those of the float code. Each of their units is then worth ``GAIN`` times less.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from operator import add, mul, sub, truediv

from numeric.compiled import pairs
from numeric.compiled.kernel import compile_cascade
from numeric.compiled.loop import Loop, NotCompilable
from numeric.compiled.pairs import SMALLEST, Pair
from numeric.program.cascade import Cascade
from numeric.program.graph import Node, in_order

# A unit becomes 7e-24, which leaves room for a power, whose logarithm's error is magnified.
GAIN = 2.0**24
_ARITHMETIC = {"add": add, "sub": sub, "mul": mul, "div": truediv}


def compile_doubled(cascade: Cascade) -> Callable[..., int] | None:
    """The kernel for a cascade whose bounds allow for ``GAIN``, if all its functions have pairs."""
    return compile_cascade(cascade, [True] * len(cascade.inputs), _DoubledLoop)


class _DoubledLoop(Loop):
    """The values are pairs. Their bounds need few digits, and see only the higher float."""

    def __init__(self, cascade: Cascade, varying: Sequence[bool]) -> None:
        values = [attempt.value for attempts in cascade.rounds for attempt in attempts]
        self._doubled = {node for node in in_order(values) if not node.is_condition}
        self._pairs: dict[Node, Pair] = {}
        super().__init__(cascade, varying)

    def _instruction(self, node: Node) -> str:
        if node not in self._doubled or node.op == "constant":
            return super()._instruction(node)
        self._pairs[node] = self._computed(node, *map(self._pair, node.args))
        return str(self._pairs[node].high)

    def _pair(self, node: Node) -> Pair:
        rest = node.detail[1] if node.op == "constant" else 0.0
        return self._pairs.get(node) or Pair(self.code, self._values[node], rest)

    def _computed(self, node: Node, *args: Pair) -> Pair:
        code, first = self.code, args[0]
        match node.op:
            case "neg":
                return -first
            case "abs":
                return first.where(first.between(0, math.inf), -first)
            case "max" | "min":
                lead = first - args[1] if node.op == "max" else args[1] - first
                other = args[1].where(lead.between(-math.inf, 0), math.nan)
                return first.where(lead.between(0, math.inf), other)
            case "select":
                return args[1].where(str(first.high), args[2])
            case "call" if node.detail.native in pairs.FUNCTIONS:
                result = pairs.call(node.detail.native, *args)
                zeros = [result]
            case "call":
                raise NotCompilable(node.detail.native)
            case "add" | "sub":
                return _ARITHMETIC[node.op](*args)
            case _:
                result, zeros = _ARITHMETIC[node.op](*args), list(args)
        # The bounds allow for an underflow as for an error that ``GAIN`` shrinks, which it is not.
        safe = code.floats("fcmp oge", code.intrinsic("fabs", result.high), SMALLEST)
        for factor in zeros:
            safe = code.flags("or", safe, code.floats("fcmp oeq", factor.high, 0.0))
        return result.where(safe, math.nan)
