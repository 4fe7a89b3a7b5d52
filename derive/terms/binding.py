"""Free variables and substitution that respect binders, which SymPy's ``subs`` does not.

A node binds variables if it is a sum, product, integral, limit, ``Subs`` or ``Lambda``, or if it
has ``bound_symbols``; the last kind binds them in all of its arguments.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import sympy as sp
from sympy.concrete.expr_with_limits import ExprWithLimits
from sympy.core.function import AppliedUndef
from sympy.matrices.expressions.applyfunc import ElementwiseApplyFunction
from sympy.matrices.expressions.matexpr import MatrixElement
from sympy.utilities.iterables import iterable

from derive.terms.calculus import Gradient, Hessian

VARIABLES = (sp.Symbol, sp.MatrixSymbol, sp.IndexedBase)
DERIVATIVES = (sp.Derivative, Gradient, Hessian)
Replacements = Mapping[sp.Basic, sp.Basic]
_GAMMAS = (sp.gamma, sp.loggamma, sp.polygamma)
_GROWING = (*_GAMMAS, sp.factorial, sp.binomial, sp.harmonic, sp.rf, sp.ff)
_MAX_BITS, _MAX_FACTORIAL = 10**6, 10**4


class TooLarge(ValueError):
    """An expression is deeper, longer or greater than any formula that a person writes."""


@lru_cache(maxsize=1 << 16)
def free_variables(expr: sp.Basic) -> frozenset[sp.Basic]:
    """The symbols, matrix symbols and indexed bases that occur free in ``expr``."""
    if isinstance(expr, sp.MatrixSymbol):
        return _union(expr.shape) | {expr}
    if isinstance(expr, VARIABLES):
        return frozenset([expr])
    if isinstance(expr, ExprWithLimits):
        free = free_variables(expr.function)
        for index, *bounds in expr.limits:
            free = free - {index} | _union(bounds) if bounds else free | {index}
        return free
    if isinstance(expr, sp.Limit):
        return free_variables(expr.args[0]) - {expr.args[1]} | free_variables(expr.args[2])
    if isinstance(expr, sp.Subs):
        return free_variables(expr.expr) - set(expr.variables) | free_variables(expr.point)
    if isinstance(expr, sp.AppliedPredicate):
        return _union(expr.arguments)
    return _union(expr.args) - set(getattr(expr, "bound_symbols", ()))


@lru_cache(maxsize=1 << 16)
def kinds(expr: sp.Basic) -> frozenset[type]:
    """The classes of all the nodes in ``expr``."""
    return frozenset([type(expr)]).union(*map(kinds, expr.args))


@lru_cache(maxsize=1 << 16)
def length(expr: sp.Basic) -> int:
    """The number of nodes in ``expr``, with a part counted each time that it occurs."""
    return 1 + sum(map(length, expr.args))


def mentions(expr: sp.Basic, classes: Any) -> bool:
    """Whether a node of ``expr`` is an instance of ``classes``. It is a quicker ``has``."""
    return any(issubclass(kind, classes) for kind in kinds(expr))


def _union(parts: Iterable[sp.Basic]) -> frozenset[sp.Basic]:
    return frozenset().union(*map(free_variables, parts))


def fresh(variable: sp.Basic, avoid: Iterable[sp.Basic]) -> sp.Basic:
    """A variable of the same sort, with a readable name that nothing in ``avoid`` uses."""
    taken = {atom.name for part in avoid for atom in part.atoms(*VARIABLES)}
    letters = "jklrspq" if variable.name in "ijklrspq" else ""
    numbered = (f"{variable.name}_{count}" for count in range(1, len(taken) + 2))
    name = next(name for name in (variable.name, *letters, *numbered) if name not in taken)
    if isinstance(variable, sp.MatrixSymbol):
        return sp.MatrixSymbol(name, *variable.shape)
    return type(variable)(name, **variable.assumptions0)


def undeclared(variable: sp.Basic, integer: bool = False) -> sp.Basic:
    """A variable like this one that occurs nowhere else, and is declared to have no sign."""
    dummy = sp.Dummy(variable.name, **{"integer" if integer else "real": True})
    if isinstance(variable, sp.MatrixSymbol):
        return sp.MatrixSymbol(f"{variable.name}′{dummy.dummy_index}", *variable.shape)
    return sp.IndexedBase(dummy, real=True) if isinstance(variable, sp.IndexedBase) else dummy


def peeled(binder: ExprWithLimits) -> tuple[sp.Expr, sp.Tuple]:
    """All that stands under the outermost limit of a sum, product or integral, and that limit."""
    *inner, limit = binder.limits
    return fold(type(binder), binder.function, inner) if inner else binder.function, limit


def opened(binder: sp.Basic) -> tuple[sp.Basic, sp.Basic, list[sp.Basic]]:
    """The body, outermost variable and ends of a sum, product, integral or limit.

    The variable is renamed if its declaration could claim more, or less, than its range does.
    """
    if isinstance(binder, sp.Limit):
        body, variable, ends = binder.args[0], binder.args[1], [binder.args[2]]
    else:
        entry = isinstance(binder.limits[-1][0], sp.Indexed)
        body, (variable, *ends) = peeled(over_symbols(binder) if entry else binder)
    sequence = isinstance(binder, sp.Limit) and bool(variable.is_integer)
    integer = sequence or isinstance(binder, sp.Sum | sp.Product)
    signed = any(sign in variable.assumptions0 for sign in ("positive", "negative", "zero"))
    if signed or bool(variable.is_integer) != integer or variable in _union(ends):
        new = undeclared(variable, integer)
        return substitute(body, {variable: new}), new, ends
    return body, variable, ends


@lru_cache(maxsize=1 << 10)
def over_symbols(expr: sp.Basic) -> sp.Basic:
    """``expr`` with a new symbol as the variable of each sum or integral over an array's entry."""
    if not mentions(expr, ExprWithLimits):
        return expr
    if not isinstance(expr, ExprWithLimits):
        return rebuild(expr, [over_symbols(arg) for arg in expr.args])
    body, (variable, *ends) = peeled(expr)
    body, ends = over_symbols(body), [over_symbols(end) for end in ends]
    if isinstance(variable, sp.Indexed) and ends:
        entry, variable = variable, sp.Dummy("u", real=True)
        at = [sp.Dummy("i", integer=True) for _ in entry.indices]
        here = sp.And(*map(sp.Eq, at, entry.indices))
        changed = sp.Piecewise((variable, here), (entry.base[tuple(at)], True))
        body = substitute(body, {entry.base: sp.Lambda(tuple(at), changed)})
    return fold(type(expr), body, [(variable, *ends)])


def fold(kind: type, body: sp.Basic, limits: Iterable[Sequence[sp.Basic]]) -> sp.Expr:
    """A sum, product or integral. SymPy's constructors would rearrange a Piecewise in the body."""
    node = sp.Expr.__new__(kind, body, *(sp.Tuple(*limit) for limit in limits))
    node.is_commutative = body.is_commutative
    return node


def over(kind: type, body: sp.Basic, limit: Sequence[sp.Basic]) -> sp.Expr:
    """A ``fold`` in one variable."""
    return fold(kind, body, [limit])


def rebuild(expr: sp.Basic, args: Sequence[sp.Basic]) -> sp.Basic:
    """``expr`` with new arguments, and without the evaluation that SymPy gets wrong."""
    if all(new is old for new, old in zip(args, expr.args, strict=True)):
        return expr
    if isinstance(expr, ExprWithLimits):
        return fold(type(expr), args[0], args[1:])
    if isinstance(expr, sp.core.relational.Relational):
        return sp.Basic.__new__(type(expr), *args)
    if isinstance(expr, sp.Piecewise):
        return expr.func(*args, evaluate=False)
    if isinstance(expr, sp.functions.elementary.piecewise.ExprCondPair):
        return sp.Tuple.__new__(type(expr), *args)
    if isinstance(expr, sp.Subs):
        return Subs(*args)
    if isinstance(expr, MatrixElement):
        return sp.Expr.__new__(MatrixElement, *args)
    if isinstance(expr, ElementwiseApplyFunction):
        return sp.Basic.__new__(ElementwiseApplyFunction, *args)
    _refuse_huge(expr.func, args)
    return expr.func(*args)


def _refuse_huge(function: type, args: Sequence[sp.Basic]) -> None:
    """SymPy would work out such a power or factorial in full, and never finish."""
    if function is sp.Pow and args[1].is_Rational:
        base = args[0].as_coeff_Mul()[0]
        bits = max(abs(base.p), base.q).bit_length() - 1 if base.is_Rational else 0
        huge = bits * abs(args[1].p) > _MAX_BITS * args[1].q
    else:
        huge = function in _GROWING and any(a.is_Rational and abs(a) > _MAX_FACTORIAL for a in args)
    if huge:
        raise TooLarge("a power or a factorial is too large to work out")


def substitute(expr: sp.Basic, replacements: Replacements) -> sp.Basic:
    """Replace free variables, all at once, renaming a bound one where it would capture.

    A derivative in a replaced variable becomes a ``Subs``: it is taken first and evaluated after.
    """
    free = free_variables(expr)
    live = {
        old: sp.sympify(new, strict=True)
        for old, new in replacements.items()
        if old in free and old != new
    }
    if not live:
        return expr
    if expr in live:
        return live[expr]
    if isinstance(expr, ExprWithLimits):
        return _substitute_limits(expr, live)
    if isinstance(expr, sp.Limit):
        body, variable, point, side = expr.args
        inner = _under([variable], body, live)
        moved = inner.get(variable, variable)
        return sp.Limit(substitute(body, inner), moved, substitute(point, live), side)
    if isinstance(expr, MatrixSubs):
        return substitute(expr.args[0], live)
    if isinstance(expr, sp.Subs):
        inner = _under(expr.variables, expr.expr, live)
        variables = [inner.get(variable, variable) for variable in expr.variables]
        return at(substitute(expr.expr, inner), variables, substitute(expr.point, live))
    if isinstance(expr, DERIVATIVES):
        return _substitute_derivative(expr, live)
    if isinstance(expr, sp.Indexed) and isinstance(live.get(expr.base), sp.Lambda):
        return apply(live[expr.base], [substitute(index, live) for index in expr.indices])
    inner = _under(getattr(expr, "bound_symbols", ()), expr, live)
    return rebuild(expr, [substitute(arg, inner) for arg in expr.args])


def apply(function: sp.Lambda, arguments: Sequence[sp.Basic]) -> sp.Basic:
    """The value of ``function`` at ``arguments``."""
    if len(arguments) != len(function.variables):
        raise ValueError(f"{function} takes {len(function.variables)} arguments: got {arguments}")
    return substitute(function.expr, dict(zip(function.variables, arguments, strict=True)))


class Subs(sp.Subs):
    """SymPy's ``Subs``, without the unsafe substitution by which that one builds and compares."""

    def __new__(cls, expr: sp.Basic, variables: Any, point: Any) -> Subs:
        listed = (sp.Tuple(*(part if iterable(part) else [part])) for part in (variables, point))
        return sp.Expr.__new__(cls, expr, *listed)

    @property
    def _expr(self) -> sp.Basic:
        return self.expr

    def _hashable_content(self) -> tuple[sp.Basic, ...]:
        return self.args


class MatrixSubs(sp.MatrixExpr):
    """``Subs`` for a matrix expression, so that it can take part in matrix arithmetic."""

    def __new__(cls, inner: sp.Subs) -> MatrixSubs:
        return sp.Basic.__new__(cls, inner)

    @property
    def shape(self) -> tuple[sp.Expr, sp.Expr]:
        return self.args[0].expr.shape

    def _entry(self, i: sp.Expr, j: sp.Expr, **hints: object) -> sp.Expr:
        return MatrixElement(self, i, j)

    def doit(self, **hints: object) -> MatrixSubs:
        return self


def at(expr: sp.Basic, variables: Sequence[sp.Basic], point: Sequence[sp.Basic]) -> sp.Basic:
    """The unevaluated value of ``expr`` where ``variables`` equal ``point``."""
    node = Subs(expr, variables, point)
    return MatrixSubs(node) if isinstance(expr, sp.MatrixExpr) else node


def _under(bound: Iterable[sp.Basic], body: sp.Basic, live: Replacements) -> dict:
    """The replacements to make under a binder, with the renaming that avoids capture."""
    bound = list(bound)
    inner = {old: new for old, new in live.items() if old not in bound}
    incoming = {v.name for v in _union(inner.values())}
    for variable in bound:
        if variable.name in incoming:
            inner[variable] = fresh(variable, [body, *bound, *inner.values()])
    return inner


def _substitute_limits(expr: ExprWithLimits, live: Replacements) -> sp.Basic:
    limits = []
    for index, *bounds in reversed(expr.limits):
        if not bounds and index in live:
            return _evaluated_after(expr, [index], live)
        bounds = [substitute(bound, live) for bound in bounds]
        live = _under([index], expr, live) if bounds else live
        limits.append(sp.Tuple(live.get(index, index), *bounds))
    return rebuild(expr, [substitute(expr.function, live), *reversed(limits)])


def differentiated(expr: sp.Basic) -> list[sp.Basic]:
    """The variables that a derivative is taken in; an entry counts as its whole array."""
    if isinstance(expr, sp.Derivative):
        listed = [variable for variable, _ in expr.variable_count]
    else:
        listed = list(expr.wrt) if isinstance(expr.wrt, sp.Tuple) else [expr.wrt]
    return list(dict.fromkeys(map(whole_variable, listed)))


def whole_variable(variable: sp.Basic) -> sp.Basic:
    """The array or matrix of an entry; any other variable itself."""
    return variable.args[0] if isinstance(variable, sp.Indexed | MatrixElement) else variable


def _substitute_derivative(expr: sp.Basic, live: Replacements) -> sp.Basic:
    variables = differentiated(expr)
    kept = free_variables(expr) - set(live)

    def renamed(old: sp.Basic) -> bool:
        new = live.get(old, old)
        others = _union(value for key, value in live.items() if key != old)
        alone = new == old or (isinstance(new, VARIABLES) and new not in kept)
        return alone and new not in others

    held = [variable for variable in variables if not renamed(variable)]
    if held:
        return _evaluated_after(expr, held, live)
    return rebuild(expr, [substitute(arg, live) for arg in expr.args])


def _evaluated_after(expr: sp.Basic, held: list[sp.Basic], live: Replacements) -> sp.Basic:
    inner = _under(held, expr, live)
    variables = [inner.get(variable, variable) for variable in held]
    return at(substitute(expr, inner), variables, [live.get(v, v) for v in held])


def anonymous(expr: sp.Basic, depth: int = 0) -> sp.Basic:
    """``expr`` with its bound variables named by depth, so that their names no longer matter."""

    def renamed(body: sp.Basic, old: sp.Basic, level: int) -> tuple[sp.Basic, sp.Basic]:
        new = _placeholder(level)
        return substitute(body, {old: new}), new

    while _placeholder(depth) in free_variables(expr):
        depth += 1
    if isinstance(expr, ExprWithLimits) and all(len(limit) == 3 for limit in expr.limits):
        body, (index, low, high) = peeled(expr)
        body, index = renamed(body, index, depth)
        ends = anonymous(low, depth), anonymous(high, depth)
        return fold(type(expr), anonymous(body, depth + 1), [(index, *ends)])
    if isinstance(expr, sp.Limit):
        body, variable = renamed(expr.args[0], expr.args[1], depth)
        return sp.Limit(anonymous(body, depth + 1), variable, *expr.args[2:])
    if isinstance(expr, (*VARIABLES, sp.Subs)) or not expr.args:
        return expr
    return rebuild(expr, [anonymous(arg, depth) for arg in expr.args])


@lru_cache
def _placeholder(level: int) -> sp.Dummy:
    return sp.Dummy("stuv"[level % 4] + "′" * (level // 4), real=True)


def unfold(expr: sp.Basic, definitions: Replacements) -> sp.Basic:
    """Replace names by what they stand for.

    A key is a symbol, a matrix symbol, an entry ``r[i]`` or a call ``L(x, y)``; in the last two
    the indices and arguments are placeholders. A name abbreviates its text, so a derivative or a
    sum around it sees the variables inside. A definition may use the ones before it. A derivative
    in a name, as the chain rule has them, is taken first and evaluated after.
    """
    for name, value in reversed(list(definitions.items())):
        expr = _unfold_one(expr, name, sp.sympify(value, strict=True))
    return expr


@lru_cache(maxsize=1 << 14)
def _unfold_one(expr: sp.Basic, name: sp.Basic, value: sp.Basic) -> sp.Basic:
    if expr == name:
        return value
    if isinstance(expr, VARIABLES) or not expr.args:
        return expr
    if isinstance(expr, DERIVATIVES) and whole_variable(name) in differentiated(expr):
        if differentiated(expr) != [name]:
            raise ValueError(f"a derivative in {name} can only be in that whole name, and alone")
        return at(expr, [name], [value])
    args = [_unfold_one(arg, name, value) for arg in expr.args]
    if isinstance(name, AppliedUndef) and expr.func == name.func:
        return substitute(value, dict(zip(name.args, args, strict=True)))
    if isinstance(name, sp.Indexed) and isinstance(expr, sp.Indexed) and expr.base == name.base:
        return substitute(value, dict(zip(name.indices, args[1:], strict=True)))
    return rebuild(expr, args)
