"""Formulas as graphs of float operations, in which equal parts are one node."""

from __future__ import annotations

import math
import operator
from collections.abc import Container, Iterable, Mapping
from functools import reduce
from typing import Any

import mpmath
import sympy as sp

from derive.terms.binding import free_variables
from numeric.program.definitions import defined
from numeric.program.functions import (
    POWER,
    SQRT,
    erfcx_remainder,
    function_of,
    held,
    slot,
    textbook,
)
from numeric.program.tails import remainder_formula

# Above this, repeated squaring loses more digits than the library's power does.
_LONGEST_PRODUCT = 32
# Outside this range of binary exponents, a constant or its rounding error would not fit a float.
_EXPONENTS = range(-900, 1024)


class Node:
    """One operation. Arithmetic and ordering on nodes build further nodes.

    Attributes:
        op: ``input``, ``constant``, ``call``, or the name of an operator.
        detail: An input's position, a call's ``Function``, or a constant's nearest float together
            with what that rounding left out.
    """

    __slots__ = ("args", "detail", "graph", "op")

    def __init__(self, graph: Graph, op: str, args: tuple[Node, ...], detail: Any) -> None:
        self.graph, self.op, self.args, self.detail = graph, op, args, detail

    def equals(self, value: float) -> bool:
        """Whether this is the constant ``value``."""
        return self.op == "constant" and self.detail == (value, 0.0)

    def __add__(self, other: Node | float) -> Node:
        other = self.graph.wrap(other)
        if self.equals(0) or other.equals(0):
            return other if self.equals(0) else self
        return self.graph.node("add", self, other)

    def __sub__(self, other: Node | float) -> Node:
        other = self.graph.wrap(other)
        if self.equals(0) or other.equals(0):
            return -other if self.equals(0) else self
        return self.graph.node("sub", self, other)

    def __mul__(self, other: Node | float) -> Node:
        other = self.graph.wrap(other)
        if self.equals(0) or other.equals(1):
            return self
        if other.equals(0) or self.equals(1):
            return other
        return self.graph.node("mul", self, other)

    def __truediv__(self, other: Node | float) -> Node:
        other = self.graph.wrap(other)
        return self if other.equals(1) else self.graph.node("div", self, other)

    def __neg__(self) -> Node:
        if self.op == "constant":
            return self.graph.constant(-self.detail[0], -self.detail[1])
        return self.args[0] if self.op == "neg" else self.graph.node("neg", self)

    def __abs__(self) -> Node:
        if self.op == "constant":
            return -self if self.detail[0] < 0 else self
        return abs(self.args[0]) if self.op in ("neg", "abs") else self.graph.node("abs", self)

    def __lt__(self, other: Node | float) -> Node:
        return self.graph.node("lt", self, other)

    def __le__(self, other: Node | float) -> Node:
        return self.graph.node("le", self, other)

    def __and__(self, other: Node) -> Node:
        """Both conditions, with each of their parts tested once."""
        mine, theirs = self.conjuncts(), other.conjuncts()
        if mine.keys() <= theirs.keys():
            return other
        both = self
        for part in theirs:
            both = both if part in mine else self.graph.node("and", both, part)
        return both

    def conjuncts(self) -> dict[Node, None]:
        parts, node = [], self
        while node.op == "and":
            node, last = node.args
            parts.append(last)
        return dict.fromkeys(parts[::-1] if node.op == "true" else [node, *parts[::-1]])

    def __or__(self, other: Node) -> Node:
        return self.graph.node("or", self, other)

    def __invert__(self) -> Node:
        return self.graph.node("not", self)

    def choose(self, chosen: Node | float, otherwise: Node | float) -> Node:
        """``chosen`` where this condition holds, and ``otherwise`` elsewhere."""
        chosen, otherwise = self.graph.wrap(chosen), self.graph.wrap(otherwise)
        if self.op == "true" or chosen is otherwise:
            return chosen
        if chosen.op == "true":
            return self if otherwise is ~chosen else self | otherwise
        return self.graph.node("select", self, chosen, otherwise)

    @property
    def is_condition(self) -> bool:
        if self.op == "select":
            return self.args[1].is_condition
        return self.op in ("true", "lt", "le", "eq", "and", "or", "not")


def in_order(roots: Iterable[Node], done: Container[Node] = ()) -> list[Node]:
    """The nodes that ``roots`` need, beyond those ``done``, each after its arguments."""
    order: dict[Node, None] = {}
    stack = list(roots)[::-1]
    while stack:
        node = stack[-1]
        if node in order or node in done:
            stack.pop()
        elif waiting := [arg for arg in node.args if arg not in order and arg not in done]:
            stack += waiting[::-1]
        else:
            order[stack.pop()] = None
    return list(order)


class Graph:
    """The operations on one list of inputs."""

    def __init__(self, symbols: Iterable[sp.Symbol]) -> None:
        self._nodes: dict[tuple, Node] = {}
        self.inputs = {symbol: self.node("input", detail=k) for k, symbol in enumerate(symbols)}
        self._lowering = Lowering(self, self.inputs)
        self.true = self.node("true")

    def node(self, op: str, *args: Node | float, detail: Any = None) -> Node:
        parts = tuple(map(self.wrap, args))
        key = (op, parts, detail)
        return self._nodes.get(key) or self._nodes.setdefault(key, Node(self, op, parts, detail))

    def constant(self, value: float, rest: float = 0.0) -> Node:
        # NaN is unequal to itself, so only the one object finds its node again.
        return self.node("constant", detail=(math.nan if value != value else value + 0.0, rest))

    def wrap(self, value: Node | float) -> Node:
        return value if isinstance(value, Node) else self.constant(float(value))

    def lower(self, expr: sp.Basic) -> Node:
        """The node that computes ``expr``, operation by operation as it is written."""
        return self._lowering(expr)


class Lowering:
    """The translation of SymPy expressions, given the node of each symbol."""

    def __init__(self, graph: Graph, symbols: Mapping[sp.Symbol, Node]) -> None:
        self._graph = graph
        self._known: dict[sp.Basic, Node] = dict(symbols)

    def __call__(self, expr: sp.Basic) -> Node:
        if expr not in self._known:
            self._known[expr] = self._translate(expr)
        return self._known[expr]

    def _translate(self, expr: sp.Basic) -> Node:
        if not isinstance(expr, sp.Expr):
            return self._condition(expr)
        if not free_variables(expr) and expr.is_number and not expr.has(sp.DiracDelta):
            return self._number(expr)
        if expr.is_Add:
            return self._sum(expr)
        if expr.is_Mul or (expr.is_Pow and expr.exp.is_Rational):
            return self._product(expr)
        if expr.is_Pow:
            return self._graph.node("call", *map(self, expr.args), detail=POWER)
        if (definition := defined(expr)) != expr:
            return self(definition)
        if isinstance(expr, erfcx_remainder):
            return Lowering(self._graph, {slot(0): self(expr.args[0])})(remainder_formula())
        if (kink := self._kink(expr)) is not None:
            return kink
        function, args = function_of(expr)
        return self._graph.node("call", *map(self, args), detail=function)

    def _number(self, expr: sp.Expr) -> Node:
        exact = textbook(expr).doit()
        precise = exact if exact.is_Rational else exact.evalf(40)
        if not precise.is_extended_real:
            return self._graph.constant(math.nan)
        if precise.is_finite and precise and (size := mpmath.mag(precise) - 1) not in _EXPONENTS:
            scale = self._graph.node("call", 2, self(sp.Integer(size)), detail=POWER)
            return self._number(sp.Float(precise, 40) / sp.Float(2, 40) ** size) * scale
        nearest = float(precise)
        rest = float(precise - sp.Rational(nearest)) if math.isfinite(nearest) else 0.0
        return self._graph.constant(nearest, rest)

    def _sum(self, expr: sp.Add) -> Node:
        # Inputs and constants are exact, so they go first: 1 − y is then exact at y = 1.
        terms = sorted(expr.args, key=lambda term: not term.as_coeff_Mul()[1].is_Atom)
        total = self._graph.constant(0)
        if terms[0].as_coeff_Mul()[0] < 0 <= terms[1].as_coeff_Mul()[0]:
            terms[:2] = terms[1], terms[0]
        for term in terms:
            total = total - self(-term) if term.as_coeff_Mul()[0] < 0 else total + self(term)
        return total

    def _product(self, expr: sp.Expr) -> Node:
        coefficient, factors = expr.as_coeff_mul()
        above = below = self._graph.constant(1)
        for factor in factors:
            base, exponent = factor.args if factor.is_Pow else (factor, sp.S.One)
            if not (free_variables(factor) and exponent.is_Rational):
                above *= self(factor)
            elif exponent > 0:
                above *= self._power(self(base), exponent)
            else:
                below *= self._power(self(base), -exponent)
        size = abs(coefficient)
        if size.p == 1 and size.q & (size.q - 1) and size.q < 2**53:
            product = above / below / size.q
        else:
            product = above / below * self(size)
        return -product if coefficient < 0 else product

    def _power(self, base: Node, exponent: sp.Rational) -> Node:
        if exponent.q > 2 or exponent > _LONGEST_PRODUCT:
            return self._graph.node("call", base, self(exponent), detail=POWER)
        if exponent.q == 2:
            root = self._graph.node("call", base, detail=SQRT)
            return root if exponent.p == 1 else root * self._power(base, exponent - sp.S.Half)
        if exponent == 1:
            return base
        half = self._power(base, exponent // 2)
        return half * half * base if exponent % 2 else half * half

    def _kink(self, expr: sp.Expr) -> Node | None:
        graph = self._graph
        match expr:
            case sp.Piecewise():
                node = graph.constant(math.nan)
                for value, condition in reversed(expr.args):
                    node = self(condition).choose(self(value), node)
                return node
            case sp.Abs():
                return abs(self(expr.args[0]))
            case sp.Max() | sp.Min():
                op = type(expr).__name__.lower()
                return reduce(lambda a, b: graph.node(op, a, b), map(self, expr.args))
            case sp.sign():
                return _step(self(expr.args[0]), -1, 0)
            case sp.Heaviside():
                return _step(self(expr.args[0]), 0, self(expr.args[1]))
            case sp.KroneckerDelta():
                return graph.node("eq", *map(self, expr.args[:2])).choose(1, 0)
            case sp.DiracDelta():
                return graph.constant(0)
            case held():
                return self(expr.args[-1])
        return None

    def _condition(self, fact: sp.Basic) -> Node:
        graph = self._graph
        if isinstance(fact, sp.logic.boolalg.BooleanAtom):
            return graph.true if fact else ~graph.true
        if not isinstance(fact, sp.Rel | sp.And | sp.Or | sp.Not | sp.ITE):
            raise ValueError(f"no numeric code can be made for {type(fact).__name__}")
        parts = [self(arg) for arg in fact.args]
        match fact:
            case sp.And() | sp.Or():
                return reduce(operator.and_ if isinstance(fact, sp.And) else operator.or_, parts)
            case sp.Not():
                return ~parts[0]
            case sp.ITE():
                return parts[0].choose(*parts[1:])
            case sp.Eq():
                return graph.node("eq", *parts)
            case sp.Ne():
                return ~graph.node("eq", *parts)
        return graph.node("le" if "=" in fact.rel_op else "lt", self(fact.lts), self(fact.gts))


def _step(x: Node, below: float, middle: Node | float) -> Node:
    """1 above zero, ``middle`` at it and ``below`` under it. A NaN stays one."""
    at_zero = x.graph.node("eq", x, 0).choose(middle, math.nan)
    return (x.graph.constant(0) < x).choose(1, (x < 0).choose(below, at_zero))
