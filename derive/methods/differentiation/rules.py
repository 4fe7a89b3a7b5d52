"""The rules of differentiation, applied one layer at a time."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from functools import lru_cache

import sympy as sp
from sympy.concrete.expr_with_limits import ExprWithLimits
from sympy.core.function import AppliedUndef
from sympy.matrices.expressions.applyfunc import ElementwiseApplyFunction
from sympy.matrices.expressions.matexpr import MatrixElement

from derive.methods.differentiation.joins import joins, mended
from derive.methods.differentiation.names import Names
from derive.methods.differentiation.primitives import (
    NoRule,
    cannot_vanish,
    partial_of,
    repeated,
    table_slope,
)
from derive.methods.differentiation.tidy import tidy
from derive.methods.differentiation.trees import (
    ENTRIES,
    cases,
    entry,
    mapped,
    merged_powers,
    parts,
    replaced,
    split,
    summed,
)
from derive.render.formula import text
from derive.terms.binding import at, fold, peeled, substitute
from derive.terms.calculus import KINKS

# The scalars that the chain rule reaches but does not look into.
_WHOLE = (
    sp.Symbol,
    *ENTRIES,
    ExprWithLimits,
    sp.Trace,
    sp.Determinant,
    AppliedUndef,
    sp.Derivative,
    sp.Subs,
)


class Pending(sp.Expr):
    """A derivative that a later step takes."""

    is_commutative = True


class Rules:
    """Differentiation in one scalar: a symbol, or one entry of an array.

    Attributes:
        used: The rules that the last layer applied, in words.
    """

    def __init__(self, wrt: sp.Basic, names: Names) -> None:
        self.wrt = wrt
        self.names = names
        self.used: list[str] = []
        self.variable = wrt.args[0] if isinstance(wrt, ENTRIES) else wrt

    @classmethod
    def slope(cls, function: sp.Expr, variable: sp.Symbol) -> sp.Expr:
        """The tidy derivative of a plain function of one symbol."""
        names = Names([variable], [function], {})
        return names.unfold(tidy(cls(variable, names).whole(names.with_sigmoids(function)), names))

    def varies(self, expr: sp.Basic) -> bool:
        return self.variable in self.names.free(expr)

    def linear(self, expr: sp.Expr) -> sp.Expr:
        """The derivative by linearity alone; what that does not settle is ``Pending``."""
        if not self.varies(expr):
            return sp.S.Zero
        if isinstance(expr, sp.Add):
            return sp.Add(*map(self.linear, self._terms(expr)))
        if isinstance(expr, sp.Mul):
            varying, constant = sp.sift(expr.args, self.varies, binary=True)
            return sp.Mul(*constant, self.linear(sp.Mul(*varying))) if constant else Pending(expr)
        if isinstance(expr, sp.Sum):
            return self._sum(expr)
        return self._variable(expr)

    def layer(self, expr: sp.Expr) -> sp.Expr:
        """``expr`` with one rule applied to each pending derivative."""
        self.used = []
        return replaced(replaced(expr, self._take), self._take_elementary)

    def _take(self, node: sp.Basic) -> sp.Expr | None:
        return self._rule(node.args[0]) if isinstance(node, Pending) else None

    def _take_elementary(self, node: sp.Basic) -> sp.Expr | None:
        """The derivative of an inner ``x²`` or ``exp(x)`` needs no line of its own."""
        inner = node.args[0] if isinstance(node, Pending) else node
        simple = inner.is_Pow or isinstance(inner, sp.exp | sp.log | sp.sin | sp.cos)
        return self._take(node) if simple and inner.args[0] == self.wrt else None

    def whole(self, expr: sp.Expr) -> sp.Expr:
        """The derivative, with nothing left pending."""
        used, result = self.used, self.linear(expr)
        while result.has(Pending):
            result = self.layer(result)
        self.used = used
        return result

    def _variable(self, expr: sp.Expr) -> sp.Expr:
        if expr == self.wrt:
            return sp.S.One
        if isinstance(expr, ENTRIES) and expr.args[0] == self.variable:
            if len(expr.args) != len(self.wrt.args):
                raise ValueError(f"{expr} and {self.wrt} have different numbers of indices")
            return sp.Mul(*map(sp.KroneckerDelta, expr.args[1:], self.wrt.args[1:]))
        return Pending(expr)

    def _terms(self, total: sp.Add) -> list[sp.Expr]:
        """The terms of a sum. Those with kinks at one place stay together, as they may cancel."""
        kinked = [term for term in total.args if self._is_kinked(term)]
        places = {term: self._joins(term) for term in kinked} if kinked[1:] else {}
        counts = Counter(place for found in places.values() for place in found)
        shared = [term for term, found in places.items() if any(counts[p] > 1 for p in found)]
        alone = [term for term in total.args if term not in shared]
        return [_Together(sp.Add(*shared)), *alone] if shared else alone

    def _joins(self, expr: sp.Expr) -> set[tuple[sp.Expr, sp.Expr]]:
        """Each part that the kinks depend on, with each of its values at which pieces meet."""
        function, stand_ins = self._in_carriers(expr)
        return {(n, point) for n, slot in stand_ins.items() for point in joins(function, slot)}

    def _in_carriers(self, expr: sp.Expr) -> tuple[sp.Expr, dict[sp.Expr, sp.Dummy]]:
        """``expr`` as a plain function, of a stand-in for each whole part that varies."""
        carriers = [n for n in parts(expr, _WHOLE) if isinstance(n, _WHOLE) and self.varies(n)]
        stand_ins = {carrier: _stand_in(carrier) for carrier in carriers}
        return replaced(expr, stand_ins.get), stand_ins

    def _is_kinked(self, expr: sp.Basic) -> bool:
        return any(isinstance(n, KINKS) and self.varies(n) for n in parts(expr, _WHOLE))

    def _sum(self, total: sp.Sum) -> sp.Expr:
        body, (index, low, high) = peeled(total)
        if self.varies(sp.Tuple(low, high)):
            raise NoRule(f"{self.wrt} is a limit of a sum, so it cannot vary smoothly")
        # The constant term of a power series would otherwise leave 0·x⁻¹ behind.
        if not self.varies(substitute(body, {index: low})):
            low += 1
        return summed(self.linear(body), (index, low, high))

    def _rule(self, expr: sp.Expr) -> sp.Expr:
        if self.names.is_sigmoid(expr):
            self.used.append("{0}′ = {0}(1 − {0})".format(text(sp.Symbol(expr.name))))
            return expr * (1 - expr) * self.linear(expr.args[0])
        if (meaning := self.names.meaning(expr)) is not None:
            head = expr.func if isinstance(expr, AppliedUndef) else getattr(expr, "base", expr)
            self.used.append(f"the definition of {text(head)}")
            return self.linear(meaning)
        if isinstance(expr, _Together):
            return self._kinked(expr.args[0])
        if self._is_kinked(expr) and not isinstance(expr, _WHOLE):
            return self._kinked(expr)
        return self._smooth(expr)

    def _smooth(self, expr: sp.Expr) -> sp.Expr:
        if isinstance(expr, sp.Mul):
            return self._product(expr.args)
        if isinstance(expr, sp.Pow):
            return self._power(expr)
        if isinstance(expr, sp.Product):
            return self._long_product(expr)
        if isinstance(expr, sp.Integral):
            return self._integral(expr)
        if isinstance(expr, AppliedUndef | sp.Derivative | sp.Subs):
            return self._undefined(expr)
        if isinstance(expr, sp.Trace | sp.Determinant | MatrixElement):
            return self._of_matrix(expr)
        if isinstance(expr, sp.Function):
            return self._function(expr)
        raise NoRule(f"there is no rule for the derivative of {expr} in {self.wrt}")

    def _product(self, factors: tuple[sp.Expr, ...]) -> sp.Expr:
        self.used.append("the product rule")
        terms = (
            sp.Mul(*factors[:n], self.linear(factor), *factors[n + 1 :])
            for n, factor in enumerate(factors)
        )
        return sp.Add(*terms)

    def _chain(self, rule: str, inner: sp.Expr) -> sp.Expr:
        self.used += [rule] if inner == self.wrt else [rule, "the chain rule"]
        return self.linear(inner)

    def _power(self, power: sp.Pow) -> sp.Expr:
        base, exponent = power.args
        result = sp.S.Zero
        if self.varies(base):
            result += sp.Mul(exponent, base ** (exponent - 1), self._chain("the power rule", base))
        if self.varies(exponent):
            result += power * sp.log(base) * self._chain("the derivative of aˣ", exponent)
        return merged_powers(result)

    def _function(self, call: sp.Function) -> sp.Expr:
        one, rest = call.args[0].as_coeff_Add()
        if isinstance(call, sp.log) and one == 1 and isinstance(rest, sp.exp):
            inner = self._chain("the derivative of log(1 + eᵘ) is σ(u)", rest.exp)
            return self.names.sigmoid()(rest.exp) * inner
        stand_ins = [_stand_in(n) if self.varies(a) else a for n, a in enumerate(call.args)]
        back = dict(zip(stand_ins, call.args, strict=True))
        result = sp.S.Zero
        for position, arg in enumerate(call.args):
            if self.varies(arg):
                slope = table_slope(call.func(*stand_ins, evaluate=False), position)
                inner = self._chain(f"the derivative of {call.func.__name__}", arg)
                result += replaced(slope, back.get) * inner
        return result

    def _undefined(self, expr: sp.Expr) -> sp.Expr:
        """The chain rule for an undefined function, or a partial derivative of one."""
        call, counts, point = partial_of(expr)
        if call is None:
            raise NoRule(f"there is no rule for the derivative of {expr} in {self.wrt}")
        plain = all(isinstance(a, sp.Symbol) and self.names.meaning(a) is None for a in point)
        if plain and len(set(point)) == len(point):
            slots = list(point)
        else:
            self.used.append("the chain rule")
            slots = [self.names.slot(position) for position in range(len(point))]
        result = sp.S.Zero
        for position, arg in enumerate(point):
            orders = [
                (s, n + (p == position)) for p, (s, n) in enumerate(zip(slots, counts, strict=True))
            ]
            partial = sp.Derivative(call(*slots), *orders)
            value = partial if slots == list(point) else at(partial, slots, point)
            result += value * self.linear(arg)
        return result

    def _long_product(self, product: sp.Product) -> sp.Expr:
        body, (index, low, high) = peeled(product)
        if all(map(cannot_vanish, sp.Mul.make_args(split(body, self.varies)[0]))):
            self.used.append("the product rule, as (∏ f)′ = ∏ f · Σ f′/f")
            return product * summed(self.linear(body) / body, (index, low, high))
        self.used.append("the product rule: one factor at a time is differentiated")
        turn = self.names.index("jilrs")
        before = fold(sp.Product, body, [(index, low, turn - 1)])
        after = fold(sp.Product, body, [(index, turn + 1, high)])
        slope = self.linear(substitute(body, {index: turn}))
        return summed(before * slope * after, (turn, low, high))

    def _integral(self, integral: sp.Integral) -> sp.Expr:
        self.used.append("Leibniz's rule")
        body, (variable, *ends) = peeled(integral)
        if not ends and variable == self.wrt:
            return body
        bound = ends and variable == self.wrt
        inside = sp.S.Zero if bound else self.whole(body)
        result = fold(sp.Integral, inside, integral.limits[-1:]) if inside != 0 else inside
        for sign, end in zip((-1, 1), ends, strict=False):
            if self.varies(end):
                result += sign * substitute(body, {variable: end}) * self.linear(end)
        return result

    def _kinked(self, expr: sp.Expr) -> sp.Expr:
        """The chain rule through each part that the kinks depend on."""
        self.used.append("each piece on its own, and then the joins")
        function, stand_ins = self._in_carriers(expr)
        opened = replaced(
            expr, lambda n: self.names.meaning(n) if self.names.is_sigmoid(n) else None
        )
        # Beside another carrier a sigmoid is opened, so that kinks in the two can cancel.
        if opened != expr and len(stand_ins) > 1:
            return self._kinked(opened)
        back = {stand_in: carrier for carrier, stand_in in stand_ins.items()}
        return sp.Add(
            *(
                replaced(kinked_slope(function, stand_in), back.get) * self.linear(carrier)
                for carrier, stand_in in stand_ins.items()
            )
        )

    def _of_matrix(self, scalar: sp.Expr) -> sp.Expr:
        matrix = scalar.args[0]
        slope = self.matrix(matrix)
        if isinstance(scalar, sp.Determinant):
            self.used.append("Jacobi's formula for a determinant")
            return scalar * sp.Trace(sp.MatMul(sp.Inverse(matrix), slope))
        self.used.append("the product rule for matrices")
        return sp.Trace(slope) if isinstance(scalar, sp.Trace) else entry(slope, *scalar.args[1:])

    def matrix(self, matrix: sp.MatrixExpr) -> sp.MatrixExpr:
        """The derivative of each entry of ``matrix``."""
        if not self.varies(matrix):
            return sp.ZeroMatrix(*matrix.shape)
        if (meaning := self.names.meaning(matrix)) is not None:
            return self.matrix(meaning)
        if isinstance(matrix, sp.MatrixBase):
            return matrix.applyfunc(lambda value: tidy(self.whole(value)))
        if isinstance(matrix, sp.MatAdd):
            return sp.MatAdd(*(self.matrix(term) for term in matrix.args if self.varies(term)))
        if isinstance(matrix, sp.Transpose | sp.DiagMatrix):
            return matrix.func(self.matrix(matrix.args[0]))
        if isinstance(matrix, sp.Inverse):
            return sp.MatMul(-1, matrix, self.matrix(matrix.arg), matrix)
        if isinstance(matrix, sp.MatPow):
            return self.matrix(repeated(matrix))
        if isinstance(matrix, ElementwiseApplyFunction) and not self.varies(matrix.function):
            return sp.HadamardProduct(entrywise_slope(matrix, self.names), self.matrix(matrix.expr))
        if isinstance(matrix, sp.MatMul | sp.HadamardProduct):
            args = matrix.args
            slopes = {
                n: self.matrix(arg) if arg.is_Matrix else self.whole(arg)
                for n, arg in enumerate(args)
                if self.varies(arg)
            }
            return sp.MatAdd(
                *(matrix.func(*args[:n], s, *args[n + 1 :]) for n, s in slopes.items())
            )
        raise NoRule(f"there is no rule for the derivative of {matrix} in {self.wrt}")


@lru_cache(maxsize=1024)
def _stand_in(key: object) -> sp.Dummy:
    """One dummy for each key, so that what is built from it is found in SymPy's cache."""
    return sp.Dummy(real=True)


class _Together(sp.Expr):
    """Terms that are differentiated as one."""

    is_commutative = True


def shown(expr: sp.Expr, derivative: Callable[[sp.Expr], sp.Expr]) -> sp.Expr:
    """``expr`` with each pending derivative written out by ``derivative``."""

    def rule(node: sp.Basic) -> sp.Basic | None:
        if not isinstance(node, Pending):
            return None
        inner = node.args[0]
        return derivative(inner.args[0] if isinstance(inner, _Together) else inner)

    return replaced(expr, rule)


class _Pieces(Rules):
    """Differentiation between the joins."""

    def _is_kinked(self, expr: sp.Basic) -> bool:
        return False

    def _smooth(self, expr: sp.Expr) -> sp.Expr:
        if isinstance(expr, sp.Abs):
            return sp.sign(expr.args[0]) * self.linear(expr.args[0])
        if isinstance(expr, sp.sign | sp.Heaviside):
            return sp.S.Zero
        if isinstance(expr, sp.Piecewise):
            return cases(*((self.whole(value), condition) for value, condition in expr.args))
        if isinstance(expr, sp.Max | sp.Min):
            beats = sp.Gt if isinstance(expr, sp.Max) else sp.Lt
            args = sorted(expr.args, key=lambda arg: not self.varies(arg))
            wins = (
                sp.And(*(beats(arg, other, evaluate=False) for other in args[n + 1 :]))
                for n, arg in enumerate(args)
            )
            return cases(*zip(map(self.whole, args), wins, strict=True))
        return super()._smooth(expr)


def kinked_slope(function: sp.Expr, variable: sp.Symbol) -> sp.Expr:
    """The derivative of a function with kinks, right wherever the function has one."""
    return mended(function, _Pieces.slope(function, variable), variable)


def entrywise_slope(matrix: ElementwiseApplyFunction, names: Names) -> sp.MatrixExpr:
    """``f′`` applied to each entry, given ``f`` applied to each."""
    (variable,), body = matrix.function.variables, names.unfold(matrix.function.expr)
    slope = Rules.slope(body, variable)
    return mapped(variable, slope, matrix.expr)
