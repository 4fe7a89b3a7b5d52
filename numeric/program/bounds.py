"""Code that bounds its own rounding error as it runs.

This is running error analysis, to first order, with a test wherever first order might not be
enough. What can be settled for all inputs is settled here, so that a formula without cancellation
pays almost nothing. Errors are counted in units of ``ROUNDING``.
"""

from __future__ import annotations

import math
import sys
from dataclasses import dataclass, replace
from functools import cache

import sympy as sp
from sympy.codegen.cfunctions import expm1, log1p

from numeric.program.functions import POWER, SQRT, slot
from numeric.program.graph import Graph, Lowering, Node, in_order
from numeric.program.intervals import Intervals
from numeric.program.slopes import Slopes, partial_of

TOLERANCE = 1e-13
# An absolute error that is always allowed: floats this small are about to lose digits anyway.
NEGLIGIBLE = 1e-306
ROUNDING = 2.0**-53
# A tenth of the tolerance is left for the terms of second order.
_ALLOWED = 0.9 * TOLERANCE / ROUNDING
# What an underflow can lose, rounded far up so that the bound itself does not underflow.
_UNDERFLOW = 1e-304
# A fixed error below this can stand for underflow alone.
_TRIFLE = NEGLIGIBLE / ROUNDING / 8
# First order is trusted for perturbations up to this size.
_SMALL = 1e-7 / ROUNDING
_ORDINARY = 1e6
_TAME = 1e200
_LARGEST = sys.float_info.max


@dataclass(frozen=True)
class Error:
    """An error of at most ``relative·|value| + fixed + varying``, wherever ``valid`` holds."""

    relative: float
    fixed: float
    varying: Node
    valid: Node

    @property
    def is_relative(self) -> bool:
        return not self.fixed and self.varying.equals(0)


class Bounds:
    """The errors of a graph's nodes.

    Args:
        quick: Accept only rows whose inputs are of ordinary size. Then far less need be tested.
        gain: How many times smaller than a float's the errors of the arithmetic are.
    """

    def __init__(self, graph: Graph, quick: bool = False, gain: float = 1) -> None:
        self._graph, self._quick, self._allowed = graph, quick, _ALLOWED * gain
        limit = _ORDINARY if quick else math.inf
        self._zero = graph.constant(0)
        self._exact = Error(0, 0, self._zero, graph.true)
        self._range = Intervals([(-limit, limit)] * len(graph.inputs))
        self._ordinary: set[Node] = set()
        self._tamed: dict[Node, bool] = {}
        self._errors: dict[Node, Error] = {}
        self._slopes = cache(Slopes)

    def accurate(self, value: Node, principal: sp.Symbol | None = None) -> Node:
        """The condition that ``value`` is finite, and within the tolerance of the truth.

        Args:
            principal: The input ``x`` whose conditioning is allowed for, as ``TOLERANCE·|x·f′|``.
        """
        for node in in_order([value], self._errors):
            self._errors[node] = self._settled(node, self._error(node))
        error = self._errors[value]
        if value.is_condition:
            return error.valid
        valid = error.valid & self._finite(value)
        spare, fixed = self._allowed - error.relative, error.fixed - NEGLIGIBLE / ROUNDING
        if spare <= 0:
            return ~self._graph.true
        if error.varying.equals(0) and fixed <= 0:
            return valid
        allowance = self._size(value)
        if principal is not None:
            x = self._graph.inputs[principal]
            change = abs(x * self._slopes(x)(value))
            allowance += (change <= _LARGEST).choose(change, 0)
        # The tolerance divides the error, since multiplying the value by it could overflow.
        return valid & (error.varying * (1 / spare) + fixed / spare <= allowance)

    def _size(self, node: Node) -> Node:
        return node if self._range(node)[0] >= 0 else abs(node)

    def _extent(self, node: Node) -> tuple[float, float]:
        """The least and the greatest that ``|node|`` can be."""
        low, high = map(float, self._range(node))
        return max(low, -high, 0), max(-low, high)

    def _total(self, node: Node) -> Node:
        error = self._errors[node]
        return self._size(node) * error.relative + error.varying + error.fixed

    def _settled(self, node: Node, error: Error) -> Error:
        """Count a fixed error as a relative one where the value keeps away from zero."""
        if error.fixed and error.fixed <= 16 * (least := self._extent(node)[0]):
            return replace(error, relative=error.relative + error.fixed / least, fixed=0)
        return error

    def _finite(self, node: Node) -> Node:
        """The condition that ``node``, where its error is valid, is not infinite or NaN."""
        if self._tame(node):
            return self._graph.true
        wild = [arg for arg in node.args if not self._tame(arg)]
        if len(wild) == 1 and node.op in ("add", "sub", "neg", "abs"):
            return self._finite(wild[0])
        return self._size(node) <= _LARGEST

    def _tame(self, root: Node) -> bool:
        """Whether ``root`` is surely defined, and too small for an addition to overflow."""
        tame = self._tamed
        for node in in_order([root], tame):
            if node.is_condition or node.op == "constant":
                # A condition has its own test for NaN, and a constant NaN is never valid.
                tame[node] = node.is_condition or not abs(node.detail[0]) > _TAME
                continue
            tame[node] = all(map(tame.get, node.args)) and self._extent(node)[1] <= _TAME
            if node.op == "div":
                tame[node] &= self._extent(node.args[1])[0] > 0
            elif node.op == "call":
                (low, high), (start, stop) = self._range(node.args[0]), node.detail.domain
                start = 0 if node.detail is POWER else start
                tame[node] &= bool(start <= low and high <= stop) and bool(node.detail.native)
        return tame[root]

    def _error(self, node: Node) -> Error:
        if node.op == "input" and self._quick:
            self._ordinary.add(small := abs(node) <= _ORDINARY)
            return replace(self._exact, valid=small)
        if node.op == "constant" and math.isnan(node.detail[0]):
            return replace(self._exact, valid=~self._graph.true)
        if node.op == "constant":
            return replace(self._exact, relative=float(node.detail[1] != 0))
        if node.op == "select":
            return self._choice(node)
        match node.op:
            case "add" | "sub":
                error = self._sum(node)
            case "mul":
                error = self._product(node)
            case "div":
                error = self._quotient(node)
            case "max" | "min":
                error = self._extreme(node)
            case "lt" | "le" | "eq":
                error = self._comparison(*node.args)
            case "call":
                error = self._power(node) if node.detail in (POWER, SQRT) else self._call(node)
            case "neg" | "abs":
                return self._errors[node.args[0]]
            case _:
                error = self._exact
        valid = error.valid
        for arg in node.args:
            valid = self._errors[arg].valid & valid
        return replace(error, valid=valid)

    def _sum(self, node: Node) -> Error:
        a, b = (self._errors[arg] for arg in node.args)
        (p, q), (r, s) = map(self._range, node.args)
        r, s = (r, s) if node.op == "add" else (-s, -r)
        error = Error(1, a.fixed + b.fixed, a.varying + b.varying, self._graph.true)
        if min(p, r) >= 0 or max(q, s) <= 0:
            return replace(error, relative=1 + max(a.relative, b.relative))
        varying = error.varying
        for arg in node.args:
            varying += self._size(arg) * self._errors[arg].relative
        return replace(error, varying=varying)

    def _scaled(self, error: Error, factor: Node) -> tuple[float, Node]:
        """The fixed and varying parts of ``error``, times ``|factor|``."""
        most = self._extent(factor)[1]
        if error.fixed * most <= _TRIFLE or not error.fixed:
            return error.fixed and error.fixed * most, error.varying * self._size(factor)
        return 0, (error.varying + error.fixed) * self._size(factor)

    def _product(self, node: Node) -> Error:
        x, y = node.args
        a, b = self._errors[x], self._errors[y]
        (fixed, varying), (more_fixed, more_varying) = self._scaled(a, y), self._scaled(b, x)
        varying += more_varying
        if not a.is_relative and not b.is_relative and not self._only_underflow(a, b):
            # Both factors may have cancelled to nothing.
            varying += (a.varying + a.fixed) * ROUNDING * (b.varying + b.fixed)
        rounding = not any(_is_power_of_two(arg) for arg in node.args)
        fixed += more_fixed + _UNDERFLOW * all(self._extent(arg)[0] < 1 for arg in node.args)
        return Error(a.relative + b.relative + rounding, fixed, varying, self._graph.true)

    def _only_underflow(self, *errors: Error) -> bool:
        return any(e.varying.equals(0) and e.fixed <= _TRIFLE for e in errors)

    def _perturbation(self, node: Node) -> tuple[Node, Node]:
        """The rest of the relative error of ``node``, and the condition that it is small."""
        error = self._errors[node]
        if error.is_relative:
            return self._zero, self._graph.true
        size = self._size(node)
        if self._extent(node)[0] == 0:
            size = self._graph.node("max", size, math.ulp(0))
        share = (error.varying + error.fixed) / size
        return share, share <= _SMALL

    def _quotient(self, node: Node) -> Error:
        x, y = node.args
        a, b = self._errors[x], self._errors[y]
        share, small = self._perturbation(y)
        (least, most), varying, fixed = self._extent(y), share * self._size(node), _UNDERFLOW
        rest = a.varying + a.fixed
        if a.fixed and a.fixed <= _TRIFLE * least:
            rest, fixed = a.varying, fixed + a.fixed / least
        if not rest.equals(0):
            # Taking a divisor of narrow range at its least saves a division, and loses little.
            varying += (
                rest * (1 / least) if 0 < most <= 3 * least < math.inf else rest / self._size(y)
            )
        return Error(a.relative + b.relative + 1, fixed, varying, small & self._finite(y))

    def _power(self, node: Node) -> Error:
        base = node.args[0]
        share, small = self._perturbation(base)
        relative, valid = self._errors[base].relative, small & self._finite(base)
        if node.detail is SQRT:
            return Error(1 + relative / 2, 0, share * node * 0.5, small)
        exponent = node.args[1]
        share = (share + relative) * self._size(exponent)
        if not (moved := self._total(exponent)).equals(0):
            nonzero = self._graph.node("max", abs(base), math.ulp(0))
            share += moved * abs(self._apply(sp.log(slot(0)), nonzero))
        valid &= self._graph.true if share.equals(0) else share <= _SMALL
        return Error(POWER.error, _UNDERFLOW, share * self._size(node), valid)

    def _call(self, node: Node) -> Error:
        function, first = node.detail, node.args[0]
        inner, (low, high) = self._errors[first], self._range(first)
        fixed = function.absolute + _UNDERFLOW * (function.image[0] == 0 or function.rough)
        error = Error(function.error, fixed, self._zero, self._graph.true)
        if function.wide and not low > 0:
            error = replace(error, valid=self._zero < first)
        if function.formula.func in (sp.floor, sp.ceiling):
            margin = self._total(first) * (2 * ROUNDING)
            ends = (self._graph.node("call", first + m, detail=function) for m in (margin, -margin))
            return replace(error, valid=self._graph.node("eq", *ends))
        if function.formula.func is sp.log:
            share, small = self._perturbation(first)
            return replace(error, fixed=inner.relative, varying=share, valid=small)
        gentle = function.gentle and function.gentle[0] <= low and high <= function.gentle[1]
        if gentle and (inner.is_relative or self._only_underflow(inner)):
            valid = error.valid if first.op == "input" else self._finite(first)
            relative = function.error + inner.relative
            return Error(relative, fixed + 2 * inner.fixed, self._zero, valid)
        varying, valid = error.varying, error.valid
        if function.loose:
            logarithms = (self._apply(4 * slot(0) * log1p(slot(0)), abs(a)) for a in node.args)
            varying, valid = abs(node) * sum(logarithms, self._zero), self._zero < abs(node)
        for position, arg in enumerate(node.args):
            moved = self._total(arg) + self._size(arg) * (3 * function.rough)
            if moved.equals(0):
                continue
            if (partial := partial_of(node, position, function.steepness)) is None:
                # The library's own looseness covers a few roundings of an order.
                valid &= moved <= self._size(arg) * 8
                continue
            # At a stationary point the second order is all there is.
            bounded = function.direction or function.steepness
            varying += (abs(partial) if bounded else abs(partial) + moved * ROUNDING) * moved
            valid &= self._linear(node, moved)
        return replace(error, varying=varying, valid=valid)

    def _apply(self, formula: sp.Expr, argument: Node) -> Node:
        return Lowering(self._graph, {slot(0): argument})(formula)

    def _linear(self, node: Node, moved: Node) -> Node:
        """The condition that a call is close to linear, over the error of its argument."""
        function, first = node.detail, node.args[0]
        small = moved <= _SMALL
        if function.formula.func in (sp.exp, expm1):
            return small | (first + moved * ROUNDING <= math.log(math.ulp(0)))
        if function.gentle == function.domain:
            return small | (moved <= self._size(first) * _SMALL)
        for end in filter(math.isfinite, function.domain):
            small = moved <= abs(first - end) * _SMALL
        return small

    def _extreme(self, node: Node) -> Error:
        x, y = node.args
        a, b = self._errors[x], self._errors[y]
        valid = self._finite(x - y)
        if all(e.is_relative or self._only_underflow(e) for e in (a, b)):
            return Error(max(a.relative, b.relative), a.fixed + b.fixed, self._zero, valid)
        both = self._total(x) + self._total(y)
        chosen = (y < x if node.op == "max" else x < y).choose(self._total(x), self._total(y))
        return Error(0, 0, (both * ROUNDING < abs(x - y)).choose(chosen, both), valid)

    def _comparison(self, x: Node, y: Node) -> Error:
        """Valid where rounding cannot have changed the order, and so never for NaN."""
        margin = (self._total(x) + self._total(y)) * ROUNDING
        if (x.equals(0) or y.equals(0)) and all(self._errors[n].is_relative for n in (x, y)):
            margin = self._zero
        if margin.equals(0) and self._quick and {x.op, y.op} <= {"input", "constant"}:
            return self._exact
        return replace(self._exact, valid=margin <= abs(x - y))

    def _choice(self, node: Node) -> Error:
        condition = node.args[0]
        a, b = (self._errors[arg] for arg in node.args[1:])
        first, second = a.valid.conjuncts(), b.valid.conjuncts()
        valid, apart = self._errors[condition].valid, [self._graph.true] * 2
        for part in first | second:
            # A test of an input's size is needed anyway, whichever branch asks for it.
            if (part in first and part in second) or part in self._ordinary:
                valid &= part
            else:
                apart[part in second] &= part
        valid &= condition.choose(*apart)
        varying = condition.choose(a.varying, b.varying)
        if max(a.fixed, b.fixed) > _TRIFLE:
            varying = condition.choose(a.varying + a.fixed, b.varying + b.fixed)
            return Error(max(a.relative, b.relative), 0, varying, valid)
        return Error(max(a.relative, b.relative), max(a.fixed, b.fixed), varying, valid)


def _is_power_of_two(node: Node) -> bool:
    return node.op == "constant" and not node.detail[1] and math.frexp(node.detail[0])[0] == 0.5
