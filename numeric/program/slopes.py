"""Derivatives of a graph's nodes by the chain rule. Bounds need only a few digits of them."""

from __future__ import annotations

from functools import cache

import sympy as sp

from numeric.program.functions import Function, slot
from numeric.program.graph import Lowering, Node, in_order


class Slopes:
    """Derivatives in one input."""

    def __init__(self, variable: Node) -> None:
        self._graph = variable.graph
        self._known = {variable: self._graph.constant(1)}

    def __call__(self, root: Node) -> Node:
        for node in in_order([root], self._known):
            self._known[node] = self._slope(node, [self._known[arg] for arg in node.args])
        return self._known[root]

    def _slope(self, node: Node, inner: list[Node]) -> Node:
        args, slope = node.args, self._graph.constant(0)
        match node.op if any(not part.equals(0) for part in inner) else "constant":
            case "add":
                return inner[0] + inner[1]
            case "sub":
                return inner[0] - inner[1]
            case "neg":
                return -inner[0]
            case "mul":
                return inner[0] * args[1] + args[0] * inner[1]
            case "div":
                return (inner[0] - node * inner[1]) / args[1]
            case "abs":
                return (args[0] < 0).choose(-inner[0], inner[0])
            case "max" | "min":
                return self._graph.node("eq", node, args[0]).choose(*inner)
            case "select":
                return args[0].choose(*inner[1:])
            case "call":
                for position, part in enumerate(inner):
                    if not part.equals(0):
                        slope += part * (partial_of(node, position) or 0)
        return slope


def partial_of(call: Node, position: int, formula: sp.Expr | None = None) -> Node | None:
    """A call's derivative in one argument; ``None`` for an order, as of a Bessel function.

    Args:
        formula: A formula in the slots, to use in the derivative's place.
    """
    formula = formula or _derivative(call.detail, position)
    slots = {slot(k): arg for k, arg in enumerate(call.args)}
    return None if formula is None else Lowering(call.graph, slots)(formula)


@cache
def _derivative(function: Function, position: int) -> sp.Expr | None:
    formula = function.formula.diff(slot(position))
    return None if formula.has(sp.Derivative, sp.Subs, sp.meijerg) else formula
