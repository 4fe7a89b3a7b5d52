"""From a SymPy expression to its normal form."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from functools import cache, partial, reduce
from math import prod
from typing import TYPE_CHECKING, Any

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.core.relational import Relational
from sympy.matrices.expressions.matexpr import MatrixElement

from derive.core.algebra import kinks, reading_matrices
from derive.core.algebra.bits import ANY, NEG, NONNEG, NONPOS, NONZERO, POS, ZERO
from derive.core.algebra.calls import Call, call, floor_of, special
from derive.core.algebra.change import Direction, substitute
from derive.core.algebra.factors import MatrixVariable, tabulate
from derive.core.algebra.forms import (
    NIL,
    ONE,
    Atom,
    Form,
    Names,
    Undefined,
    number,
    product,
    total,
)
from derive.core.algebra.leaves import Constant, Entry, fresh, fresh_index, opaque, variable
from derive.core.algebra.matrices import Matrix, entry, lone, unit
from derive.core.algebra.powers import exp, log, power
from derive.core.algebra.quotients import canonical
from derive.core.algebra.sums import Product, Sum
from derive.core.algebra.workspace import spend
from derive.core.budget import GaveUp, obstacles_ignored
from derive.core.functions import DEFINITIONS, FUNCTIONS, definition_of, is_other_branch
from derive.terms import binding

if TYPE_CHECKING:
    from derive.core.algebra.scope import Scope

SIGNS = {"==": ZERO, "!=": NONZERO, "<": NEG, "<=": NONPOS, ">": POS, ">=": NONNEG}
_MAX_ORDER = 64
_LONG = 100  # terms in a product, once it is multiplied out


class Reader:
    """Reads expressions under the facts of ``scope``, with ``values`` for bound variables.

    A bound variable is replaced by a new one, so no name can be captured. So is a variable that is
    differentiated, if anything is known of it: no such fact may be used while it varies.
    """

    def __init__(self, scope: Scope, values: Mapping[sp.Basic, Any]) -> None:
        self.scope = scope
        self.values = values
        self._memo: dict[sp.Basic, Any] = dict(values)

    def __call__(self, expr: sp.Basic) -> Any:
        if expr not in self._memo:
            spend(10)
            value = self._read(expr)
            self._memo[expr] = self.scope.solve(value) if isinstance(value, Form) else value
        return self._memo[expr]

    def scalar(self, expr: sp.Basic) -> Form:
        value = self(expr)
        if isinstance(value, Matrix):
            value = value.scalar
        if value is None:
            raise GaveUp(f"{expr} is a matrix where a number is needed")
        return value

    def under(self, scope: Scope, values: Mapping[sp.Basic, Any]) -> Reader:
        return Reader(scope, {**self.values, **values})

    def _read(self, expr: sp.Basic) -> Any:
        scope, kind = self.scope, expr.func
        if expr.is_Rational:
            return number(Fraction(expr.p, expr.q))
        if isinstance(expr, sp.Symbol | sp.IndexedBase):
            return variable(expr).form
        if isinstance(expr, sp.MatrixExpr | MatrixElement | sp.Trace | sp.Determinant):
            return reading_matrices.read(self, expr)
        if expr.is_Add or expr.is_Mul:
            return self._arithmetic(expr)
        if expr in Constant.BALLS:
            return Constant.of(expr).form
        if expr is sp.E:
            return exp(ONE, scope)
        if kind is sp.log and expr.args[0].is_Mul and len(expr.args) == 1:
            return total(log(self.scalar(part), scope) for part in expr.args[0].args)
        for special_kind, method in _BINDERS:
            if isinstance(expr, special_kind):
                return method(self, expr)
        if kind in DEFINITIONS:
            places, definition = definition_of(kind, len(expr.args))
            return scope.read(
                definition, dict(zip(places, map(self.scalar, expr.args), strict=True))
            )
        if isinstance(expr, AppliedUndef):
            parts = (self(arg) for arg in expr.args)
            return call(
                kind, [a if getattr(a, "scalar", None) is None else a.scalar for a in parts]
            )
        tabled = kind in FUNCTIONS and not is_other_branch(expr)
        if tabled or kind in _CALLS or isinstance(expr, sp.Indexed):
            args = [self.scalar(arg) for arg in expr.args]
            if isinstance(expr, sp.Indexed):
                return Entry.of(None, *args).form if args[0].atom else self.opaque(expr)
            value = (
                _CALLS[kind](*args, scope=scope) if kind in _CALLS else special(kind, args, scope)
            )
            return self.opaque(expr) if value is None else value
        return self.opaque(expr)

    def opaque(self, expr: sp.Basic) -> Form:
        free = binding.free_variables(expr)
        values = {
            old: new.express(Names(self.scope)) for old, new in self.values.items() if old in free
        }
        return opaque(binding.substitute(expr, values), self.scope)

    def _arithmetic(self, expr: sp.Basic) -> Any:
        parts = [self(arg) for arg in expr.args]
        if any(isinstance(part, Matrix) for part in parts):
            return reading_matrices.combine(parts, expr.is_Add, self.scope)
        if expr.is_Add:
            return total(parts)
        if prod(map(_length, parts)) > _LONG:
            # As one fraction a factor is often one term, as σ(z) − σ(z)² is.
            parts = [
                min(part, canonical(part), key=_length) if _length(part) < 8 else part
                for part in parts
            ]
        # Long factors go last, so that they are multiplied once.
        return product(sorted(parts, key=_length))

    def _piecewise(self, expr: sp.Piecewise) -> Form:
        def undefined() -> Form:
            raise Undefined("no branch of the Piecewise applies")

        rest: Callable[[], Form] = undefined
        for value, condition in reversed(expr.args):
            rest = cache(partial(self.choose, condition, partial(self.scalar, value), rest))
        return rest()

    def choose(self, condition: sp.Basic, then: kinks.Branch, otherwise: kinks.Branch) -> Form:
        if condition in (sp.true, sp.false):
            return then() if condition else otherwise()
        if isinstance(condition, Relational):
            gap = self.scalar(condition.lhs) - self.scalar(condition.rhs)
            return kinks.when(gap, SIGNS[condition.rel_op], then, otherwise, self.scope)
        if not isinstance(condition, sp.And | sp.Or | sp.Not | sp.ITE):
            raise GaveUp(f"the condition {condition} is not a comparison")
        first, *others = condition.args
        if isinstance(condition, sp.Not):
            return self.choose(first, otherwise, then)
        rest = [condition.func(*others)] if not isinstance(condition, sp.ITE) else others
        later = [partial(self.choose, part, then, otherwise) for part in rest]
        branches = {sp.And: (*later, otherwise), sp.Or: (then, *later)}.get(type(condition), later)
        return self.choose(first, *branches)

    def _fold(self, expr: sp.Sum | sp.Product) -> Any:
        body, (symbol, *ends) = binding.peeled(expr)
        if any(end.is_infinite for end in ends):
            return self.opaque(expr)
        low, high = map(self.scalar, ends)
        if not (low.is_integer and high.is_integer):
            return self.opaque(expr)
        limit = fresh_index(), low, high
        value = self.under(self.scope.within([limit]), {symbol: limit[0].form})(body)
        if isinstance(value, Form) or value.scalar is not None:
            kind = Sum if isinstance(expr, sp.Sum) else Product
            return kind.over(
                [limit], value if isinstance(value, Form) else value.scalar, self.scope
            )
        if isinstance(expr, sp.Product):
            raise GaveUp("the kernel has no rule for a long product of matrices")

        def entries(i: Form, j: Form, inside: Scope) -> Form:
            return Sum.over([limit], entry(value, i, j, inside.within([limit])), inside)

        return tabulate(value.rows, value.columns, entries, self.scope)

    def _subs(self, expr: sp.Subs) -> Any:
        point = dict(zip(expr.variables, map(self, expr.point), strict=True))
        if not all(isinstance(old, binding.VARIABLES) for old in point):
            return self.opaque(expr)
        return self.under(self.scope, point)(expr.expr)

    def _derivative(self, expr: sp.Derivative) -> Any:
        if any(isinstance(wrt, sp.MatrixExpr) for wrt, _ in expr.variable_count):
            return reading_matrices.derivative(self, expr)
        with obstacles_ignored():
            moving, back = self.varying(binding.differentiated(expr))
            value = moving(expr.expr)
            for wrt, count in expr.variable_count:
                value = moving.repeatedly(value, moving.direction(wrt), self.scalar(count))
            return substitute(value, back, self.scope)
        return self.opaque(expr)

    def varying(self, symbols: Sequence[sp.Basic]) -> tuple[Reader, dict[Atom, Any]]:
        """A reader for which the symbols vary freely, and the way back to their values."""
        return (self, {}) if all(map(self._is_free, symbols)) else self.renewing(symbols)

    def _is_free(self, symbol: sp.Basic) -> bool:
        """Whether nothing ties the symbol to its value: no fact, no binder and no declaration."""
        if symbol in self.values or not isinstance(symbol, binding.VARIABLES):
            return False
        if isinstance(symbol, sp.MatrixSymbol):
            atom = MatrixVariable.named(symbol, *reading_matrices.dimensions(self, symbol))
        elif (atom := variable(symbol)).is_integer() or atom.data.signs not in (POS, ANY):
            return False
        tied = atom in self.scope.mentioned
        return not tied and not any(atom in value.inner for value in self.values.values())

    def renewing(self, symbols: Sequence[sp.Basic]) -> tuple[Reader, dict[Atom, Any]]:
        """A reader for which the symbols are new variables, and the way back to their values."""
        values: dict[sp.Basic, Any] = {}
        back: dict[Atom, Any] = {}
        for symbol in symbols:
            if not isinstance(symbol, binding.VARIABLES):
                raise GaveUp(f"the kernel cannot differentiate in {symbol}")
            now = self(symbol)
            if isinstance(symbol, sp.MatrixSymbol):
                new = MatrixVariable.named(
                    symbol, *reading_matrices.dimensions(self, symbol), new=True
                )
                values[symbol] = lone(new, self.scope)
                back[new] = now if isinstance(now, Matrix) else unit(NIL, ONE) * now
            else:
                # What is positive stays so nearby.
                new = fresh(symbol, POS if self.scope.sign(now) == POS else ANY)
                values[symbol], back[new] = new.form, now
        return self.under(self.scope, values), back

    def direction(self, wrt: sp.Basic, *place: Form) -> Direction:
        """The direction of a varying symbol, of an entry, or of a matrix's entry at ``place``."""
        whole, *indices = wrt.args if isinstance(wrt, sp.Indexed | MatrixElement) else [wrt]
        at, value = [*place, *map(self.scalar, indices)], self(whole)
        [moved] = [atom for atom in value.inner if not atom.args]

        def leaf(atom: Any, scope: Scope) -> Any:
            if isinstance(value, Matrix):
                return unit(at[0], value.rows).dot(unit(at[1], value.columns).T, scope)
            if len(at) != max(len(atom.args) - 1, 0):
                raise GaveUp(f"{whole} is used with different numbers of indices")
            return product(
                kinks.delta(a - b, scope) for a, b in zip(atom.args[1:], at, strict=True)
            )

        return Direction(self.scope, moved, leaf)

    def repeatedly(self, value: Any, along: Direction, count: Form) -> Any:
        if isinstance(count.constant, int) and 0 <= count.constant <= _MAX_ORDER:
            return reduce(lambda value, _: along(value), range(count.constant), value)
        atom = value.atom if isinstance(value, Form) else None
        places = (
            [k for k, arg in enumerate(atom.args) if along.variable in arg.inner] if atom else []
        )
        if isinstance(atom, Call) and [atom.args[k] for k in places] == [along.variable.form]:
            return Call.of(atom.data, *atom.raised_order(places[0], count)).form
        raise GaveUp("the order of a derivative is not a small whole number")


def _length(form: Form) -> int:
    return len(form.terms)


def _gamma_ratio(top: Form, bottom: Sequence[Form], scope: Scope) -> Form | None:
    """``Γ(top) / Π Γ(bottom)``, if no argument can be at a pole."""
    if not all(scope.shows(arg, POS) for arg in (top, *bottom)):
        return None
    below = product(special(sp.gamma, [arg], scope) for arg in bottom)
    return special(sp.gamma, [top], scope) * power(below, -ONE, scope)


def _binomial(n: Form, k: Form, scope: Scope) -> Form | None:
    for count in (k.constant, (n - k).constant if scope.shows(n, NONNEG) else None):
        if isinstance(count, int) and 0 <= count <= _MAX_ORDER:
            return product((n - j) * Fraction(1, j + 1) for j in range(count))
    return _gamma_ratio(n + 1, [k + 1, n - k + 1], scope)


def _harmonic(n: Form, order: Form = ONE, *, scope: Scope) -> Form | None:
    if not n.is_integer or not scope.shows(n, NONNEG):
        return None
    limit = fresh_index(), ONE, n
    return Sum.over([limit], power(limit[0].form, -order, scope.within([limit])), scope)


def _heaviside(u: Form, middle: Form, scope: Scope) -> Form:
    return kinks.case(u, [lambda: NIL, lambda: middle, lambda: ONE], scope)


def _maximum(*args: Form, scope: Scope) -> Form:
    return reduce(partial(kinks.maximum, scope=scope), args)


_CALLS: dict[type, Callable[..., Form | None]] = {
    sp.Pow: power,
    sp.exp: exp,
    sp.log: lambda u, *base, scope: None if base else log(u, scope),
    sp.Abs: kinks.absolute,
    sp.sign: kinks.signum,
    sp.Max: _maximum,
    sp.Min: lambda *args, scope: -_maximum(*(-arg for arg in args), scope=scope),
    sp.KroneckerDelta: lambda i, j, *within, scope: kinks.delta(i - j, scope),
    sp.Heaviside: _heaviside,
    sp.floor: lambda u, scope: floor_of(u),
    sp.binomial: _binomial,
    sp.RisingFactorial: lambda x, k, scope: _gamma_ratio(x + k, [x], scope),
    sp.FallingFactorial: lambda x, k, scope: _gamma_ratio(x + 1, [x - k + 1], scope),
    sp.harmonic: _harmonic,
}
_BINDERS: list[tuple[Any, Callable[[Reader, Any], Any]]] = [
    (sp.Piecewise, Reader._piecewise),
    (sp.Sum | sp.Product, Reader._fold),
    (sp.Subs, Reader._subs),
    (sp.Derivative, Reader._derivative),
]
