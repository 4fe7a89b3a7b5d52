"""Candidate antiderivatives: by recurrences where they apply, and else from SymPy."""

from __future__ import annotations

import sympy as sp
from sympy.core.function import AppliedUndef

from derive.kernel.analysis.cases import Case
from derive.search.bounded import bounded
from derive.search.shapes import Shape, Shapes, coefficients, square
from derive.terms.binding import free_variables, substitute

_MOST_PARTS = 8


def elementary(shapes: Shapes, x: sp.Symbol, case: Case) -> sp.Expr | None:
    """For powers times logarithms, and polynomials times exponentials of degree 1 or 2."""
    parts = []
    for shape, weight in shapes.items():
        if (part := _of_shape(shape, x, case)) is None:
            return None
        parts.append(weight * part)
    return sp.Add(*parts)


def _of_shape(shape: Shape, x: sp.Symbol, case: Case) -> sp.Expr | None:
    power, copower, logs, cologs, exponent, rest = shape
    if rest != 1 or copower != 0 or cologs:
        return None
    if exponent == 0:
        if case.vanishes(power + 1):
            return _real_logs(sp.log(x), x, case) ** (logs + 1) / (logs + 1)
        shares = ((-1) ** k * sp.ff(logs, k) / (power + 1) ** (k + 1) for k in range(logs + 1))
        return x ** (power + 1) * sp.Add(
            *(s * sp.log(x) ** (logs - k) for k, s in enumerate(shares))
        )
    if logs or not (power.is_Integer and power >= 0):
        return None
    if (line := coefficients(exponent, x, 1)) and not case.vanishes(line[1]):
        terms = (
            (-1) ** k * sp.ff(power, k) * x ** (power - k) / line[1] ** (k + 1)
            for k in range(power + 1)
        )
        return sp.exp(exponent) * sp.Add(*terms)
    if not (bell := square(exponent, x)):
        return None
    rate, centre, top = -bell[0], bell[1], bell[2]
    # (xⁿ e^E)′ = (n xⁿ⁻¹ − 2 rate (x − centre) xⁿ) e^E gives each moment from the two before it.
    error_function = sp.sqrt(sp.pi / rate) / 2 * sp.exp(top) * sp.erf(sp.sqrt(rate) * (x - centre))
    moments = [(sp.S.Zero, sp.S.One)]
    for n in range(power):
        (a, b), (c, d) = moments[-1], moments[n - 1]
        moments.append((centre * a + (n * c - x**n) / (2 * rate), centre * b + n * d / (2 * rate)))
    return sp.expand(moments[-1][0]) * sp.exp(exponent) + sp.expand(moments[-1][1]) * error_function


def by_parts(body: sp.Expr, x: sp.Symbol, case: Case) -> sp.Expr | None:
    """For undefined functions: remove the highest derivative, until nothing is left."""
    primitive, y = sp.S.Zero, sp.Dummy("y", real=True)
    for _ in range(_MOST_PARTS):
        left = case.context.normal(body - sp.Derivative(primitive, x))
        if not any(x in free_variables(call) for call in _calls(left)):
            rest = sp.S.Zero if left == 0 else from_sympy(left, x, case)
            return None if rest is None else primitive + rest
        lowered = {node: found for node in _calls(left) if (found := _lowered(node, x))}
        if not lowered:
            return None
        highest = max(lowered, key=lambda node: (lowered[node][0], sp.default_sort_key(node)))
        _, lower, argument = lowered[highest]
        weight = sp.expand(left.xreplace({highest: y})).coeff(y) / argument.diff(x)
        frozen = {node: sp.Dummy(real=True) for node in _calls(weight)} | {lower: y}
        part = from_sympy(weight.xreplace(frozen), y, case) if weight.has(lower) else weight * y
        if part is None:
            return None
        primitive += part.xreplace({name: node for node, name in frozen.items()})
    return None


def _calls(expr: sp.Basic) -> list[sp.Expr]:
    """The undefined functions and their derivatives, each kept whole."""
    if isinstance(expr, AppliedUndef | sp.Derivative | sp.Subs):
        return [expr]
    return [call for arg in expr.args for call in _calls(arg)]


def _lowered(node: sp.Expr, x: sp.Symbol) -> tuple[int, sp.Expr, sp.Expr] | None:
    """A derivative's order, what it is the derivative of, and the argument that moves with x."""
    point = dict(zip(node.variables, node.point, strict=True)) if isinstance(node, sp.Subs) else {}
    slope = node.expr if point else node
    if not isinstance(slope, sp.Derivative) or not slope.derivative_count.is_Integer:
        return None
    for u, _ in slope.variable_count:
        if x in free_variables(argument := point.get(u, u)):
            counts = [(v, n - int(v == u)) for v, n in slope.variable_count]
            return (
                slope.derivative_count,
                substitute(sp.Derivative(slope.expr, *counts), point),
                argument,
            )
    return None


def from_sympy(body: sp.Expr, x: sp.Symbol, case: Case) -> sp.Expr | None:
    found = bounded(lambda: sp.integrate(body, x, conds="none", meijerg=False), case)
    if found is None or found.has(sp.Integral, sp.I, sp.RootSum):
        return None
    for fact in case.context.domain(found):
        if isinstance(fact, sp.Ne) and x not in free_variables(fact):
            case.decide(fact)  # The value that SymPy divided by gets a case of its own.
    return _real_logs(found, x, case)


def _real_logs(expr: sp.Expr, x: sp.Symbol, case: Case) -> sp.Expr:
    """``log(−g)`` for ``log(g)`` where g is negative: it has the same derivative."""
    logs = sorted(expr.atoms(sp.log), key=sp.default_sort_key)
    negative = [f for f in logs if f.has(x) and case.holds(sp.Lt(f.args[0], 0, evaluate=False))]
    return expr.xreplace({f: sp.log(-f.args[0]) for f in negative})
