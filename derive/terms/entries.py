"""An entry such as ``x[1]`` as the variable of a sum, an integral, a limit or a ``Subs``.

A symbol is put in its place as a formula comes in, so that nothing later takes it for a constant.
"""

from __future__ import annotations

import sympy as sp
from sympy.concrete.expr_with_limits import ExprWithLimits
from sympy.matrices.expressions.matexpr import MatrixElement

from derive.terms.binding import Subs, apply, fold, fresh, peeled, rebuild, substitute

ENTRIES = (sp.Indexed, MatrixElement)
_Marked = sp.Function("entry of the array that varies")


def binds_entry(node: sp.Basic) -> bool:
    if isinstance(node, ExprWithLimits):
        return any(isinstance(limit[0], ENTRIES) for limit in node.limits)
    if isinstance(node, sp.Subs):
        return any(isinstance(variable, ENTRIES) for variable in node.variables)
    return isinstance(node, sp.Limit) and isinstance(node.args[1], ENTRIES)


def binding_symbols(binder: sp.Basic) -> sp.Basic:
    """The same binder, with a symbol for each entry that it binds."""
    if isinstance(binder, sp.Limit):
        return sp.Limit(*freed(*binder.args[:2]), *binder.args[2:])
    if isinstance(binder, sp.Subs):
        body, symbols = binder.expr, []
        for variable in binder.variables:
            body, symbol = freed(body, variable)
            symbols.append(symbol)
        return Subs(body, symbols, binder.point)
    body, (variable, *ends) = peeled(binder)
    inner = binding_symbols(body) if binds_entry(body) else body
    body, symbol = freed(inner, variable, whole=not isinstance(binder, sp.Integral))
    plain = fold(type(binder), body, [(symbol, *ends)])
    return plain if ends or symbol is variable else Subs(plain, [symbol], [variable])


def freed(body: sp.Basic, entry: sp.Basic, whole: bool = False) -> tuple[sp.Basic, sp.Basic]:
    """The body with a new symbol for the entry, and for any other that may be the same one."""
    if not isinstance(entry, ENTRIES):
        return body, entry
    array, *place = entry.args
    if not isinstance(array, sp.IndexedBase | sp.MatrixSymbol):
        raise ValueError(f"{entry} is an entry of a computed matrix, so it cannot vary")
    name = f"{array.name}_{','.join(map(str, place))}"
    symbol = fresh(sp.Symbol(name, **{"integer" if whole else "real": True}), [body])
    indices = tuple(sp.Dummy("k", integer=True) for _ in place)
    # The place is an argument so that a binder of its indices is renamed, and cannot capture it.
    marked = sp.Lambda(indices, _Marked(*indices, *place))
    changed = sp.FunctionMatrix(*array.shape, marked) if array.is_Matrix else marked

    def settled(node: sp.Basic) -> sp.Basic:
        if isinstance(node, MatrixElement) and node.parent == changed:
            node = apply(marked, node.args[1:])
        args = [settled(arg) for arg in node.args]
        if not isinstance(node, _Marked):
            return rebuild(node, args)
        at = args[: len(place)]
        here = sp.And(*(sp.Eq(a - b, 0) for a, b in zip(at, place, strict=True)))
        return sp.Piecewise((symbol, here), (rebuild(entry, [array, *at]), True))

    return settled(substitute(body, {array: changed})), symbol
