"""Candidate antiderivatives: by recurrences where they apply, and else from SymPy."""

from __future__ import annotations

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.simplify.fu import TR8

from derive.tactics.bounded import bounded
from derive.tactics.totals.proposals.case import Case
from derive.tactics.totals.proposals.shapes import (
    Reader,
    Shape,
    Shapes,
    coefficients,
    square,
    with_signs,
)
from derive.terms.binding import free_variables, substitute

_MOST_PARTS = 8


def elementary(shapes: Shapes, reader: Reader) -> sp.Expr | None:
    """For powers times logarithms, and polynomials times exponentials, waves and erf."""
    parts = []
    for shape, weight in shapes.items():
        if isinstance(shape.rest.as_base_exp()[0], sp.erf):
            part = _with_error_function(shape, reader)
        elif shape.rest.has(sp.sin, sp.cos):
            part = _with_waves(shape, reader.x, reader.case)
        else:
            part = _of_shape(shape, reader.x, reader.case)
        if part is None:
            return None
        parts.append(weight * part)
    return sp.Add(*parts)


def _with_error_function(shape: Shape, reader: Reader) -> sp.Expr | None:
    """By parts, which lowers the power of erf."""
    x, (function, n) = reader.x, shape.rest.as_base_exp()
    if not (n.is_Integer and n > 0 and coefficients(function.args[0], x, 1)):
        return None
    if (outer := _of_shape(shape._replace(rest=sp.S.One), x, reader.case)) is None:
        return None
    plain, own = outer.as_independent(sp.erf, as_Add=True)
    share = with_signs(
        lambda a, b: sp.cancel(sp.expand(a) / sp.expand(b)), reader.case, own, function
    )
    if share.has(x):
        return None
    rest = elementary(reader.read(plain * shape.rest.diff(x)), reader)
    return None if rest is None else (plain + share * function / (n + 1)) * shape.rest - rest


def _with_waves(shape: Shape, x: sp.Symbol, case: Case) -> sp.Expr | None:
    """Write a product of sines and cosines as a sum, and take each wave alone."""
    if shape != Shape(shape.power, exponent=shape.exponent, rest=shape.rest):
        return None
    waves = sp.expand_mul(TR8(sp.expand_multinomial(TR8(shape.rest))))
    parts = []
    for term in sp.Add.make_args(waves):
        weight, wave = term.as_independent(x, as_Add=False)
        if wave == 1:
            part = _of_shape(shape._replace(rest=wave), x, case)
        elif isinstance(wave, sp.sin | sp.cos):
            part = _damped(shape, wave.args[0] - sp.pi / 2 * int(isinstance(wave, sp.sin)), x, case)
        else:
            return None
        if part is None:
            return None
        parts.append(weight * part)
    return sp.Add(*parts)


def _damped(shape: Shape, angle: sp.Expr, x: sp.Symbol, case: Case) -> sp.Expr | None:
    """``xⁿ · exp(ax + c) · cos(bx + d)``, by parts n times."""
    power, exponent = shape.power, shape.exponent
    a, b = exponent.diff(x), angle.diff(x)
    if sp.Tuple(a, b).has(x) or not (power.is_Integer and power >= 0):
        return None
    if case.vanishes(a) and case.vanishes(b):
        return None
    p, q, total = sp.S.One, sp.S.Zero, sp.S.Zero
    for k in range(power + 1):
        p, q = sp.expand(a * p - b * q), sp.expand(a * q + b * p)
        mixture = (p * sp.cos(angle) + q * sp.sin(angle)) / (a**2 + b**2) ** (k + 1)
        total += (-1) ** k * sp.ff(power, k) * x ** (power - k) * mixture
    return sp.exp(exponent) * total


def _of_shape(shape: Shape, x: sp.Symbol, case: Case) -> sp.Expr | None:
    power, copower, logs, cologs, exponent, rest = shape
    base, n = rest.as_base_exp()
    if shape == Shape(rest=rest) and not n.has(x) and (line := coefficients(base, x, 1)):
        if case.vanishes(line[1]):
            return None
        logarithmic = case.vanishes(n + 1)
        return (_real_logs(sp.log(base), x, case) if logarithmic else base * rest / (n + 1)) / line[
            1
        ]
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
    if coefficients(exponent, x, 1):
        return _damped(shape, sp.S.Zero, x, case)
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
        left = case.normal(body - sp.Derivative(primitive, x))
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
    def integrate(integrand: sp.Expr, variable: sp.Symbol) -> sp.Expr:
        found = bounded(
            lambda: sp.integrate(integrand, variable, conds="none", meijerg=False), case.budget
        )
        return sp.nan if found is None or found.has(sp.Integral) else found

    found = with_signs(integrate, case, body, x)
    if found.has(sp.nan, sp.I, sp.RootSum):
        return None
    for fact in case.domain(found):
        if isinstance(fact, sp.Ne) and x not in free_variables(fact):
            case.decide(fact)  # The value that SymPy divided by gets a case of its own.
    return _real_logs(found, x, case)


def _real_logs(expr: sp.Expr, x: sp.Symbol, case: Case) -> sp.Expr:
    """``log(−g)`` for ``log(g)`` where g is negative: it has the same derivative."""
    logs = sorted(expr.atoms(sp.log), key=sp.default_sort_key)
    negative = [f for f in logs if f.has(x) and case.holds(sp.Lt(f.args[0], 0, evaluate=False))]
    return expr.xreplace({f: sp.log(-f.args[0]) for f in negative})
