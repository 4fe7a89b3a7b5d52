"""Which sums have the scale ``exp(peak)`` taken out of them, and how it then cancels."""

from __future__ import annotations

from collections.abc import Callable, Set

import sympy as sp
from sympy.codegen.cfunctions import log1p

from derive.terms.binding import rebuild
from numeric.program.functions import held


def scaled_kinds(formula: sp.Basic) -> set[type]:
    """The kinds of term to compute from their logs, of ``exp``, ``Pow`` and ``Product``.

    They are those of the sums that may be in a log or a denominator, where a scale cancels.
    """
    below = (node.args[0] for node in formula.atoms(sp.log, sp.Pow, sp.MatPow, sp.HadamardPower))
    mapped = (node.expr for node in formula.atoms(sp.MatrixExpr) if hasattr(node, "function"))
    parts = sp.Tuple(*(p for p in (*below, *mapped) if p.has(sp.Sum, sp.MatMul, sp.Trace)))
    factors = (f for total in parts.atoms(sp.Sum) for f in sp.Mul.make_args(total.function))
    return {type(f) for f in (*filter(unbounded, factors), *parts.atoms(sp.exp))}


def unbounded(factor: sp.Basic) -> bool:
    """Whether it is a product or a power that has any number of factors."""
    return isinstance(factor, sp.Product) or (factor.is_Pow and not factor.exp.is_number)


def rescaled(
    expr: sp.Basic, peaks: Set[sp.Symbol], computed: Callable[[sp.Expr], sp.Symbol]
) -> sp.Basic:
    """``expr`` with each product's exponentials made one, and taken out of logs.

    Args:
        computed: Makes an exponent a value, so that it is rounded just as it was for its peak.
    """

    def split(part: sp.Basic) -> tuple[sp.Expr, sp.Basic]:
        """``e`` and ``m`` for which ``part`` is ``exp(e)·m``."""
        if isinstance(part, sp.exp):
            multiple, inner = part.exp.as_coeff_Mul()
            whole = multiple.is_Integer and inner.is_Symbol
            return (
                part.exp if whole or part.free_symbols & peaks else computed(part.exp)
            ), sp.S.One
        if not part.has(sp.exp):
            return sp.S.Zero, part
        if part.is_Mul:
            exponents, mantissas = zip(*map(split, part.args), strict=True)
            return sp.Add(*exponents), sp.Mul(*mantissas)
        if not part.free_symbols & peaks:
            return sp.S.Zero, part
        if part.is_Pow:
            exponent, mantissa = split(part.base)
            return exponent * part.exp, mantissa**part.exp
        if part.is_Add:
            terms = list(map(split, part.args))
            # Beside a plain term, as in log(1 + Σ exp), the sum may be the smaller by far.
            scales = [e for e, _ in terms] if all(e != 0 for e, _ in terms) else []
            common = next((e for e in scales if e.free_symbols and e.free_symbols <= peaks), 0)
            return sp.S(common), sp.Add(*(joined(e - common, m) for e, m in terms))
        if isinstance(part, sp.log):
            exponent, mantissa = split(part.args[0])
            return sp.S.Zero, computed(exponent) + _log(mantissa)
        return sp.S.Zero, rebuild(part, [joined(*split(arg)) for arg in part.args])

    def joined(exponent: sp.Expr, mantissa: sp.Basic) -> sp.Basic:
        # As a value of its own, the distance from the peak is the variable that accuracy is in.
        return mantissa if exponent == 0 else sp.exp(computed(exponent)) * mantissa

    return joined(*split(expr)) if expr.free_symbols & peaks else expr


def _log(mantissa: sp.Expr) -> sp.Expr:
    """The log of a product, in which a sum beyond its peak stands as ``held(1 + rest)``."""
    powers = mantissa.as_powers_dict()
    sums = {base: power for base, power in powers.items() if isinstance(base, held)}
    others = sp.Mul(*(base**power for base, power in powers.items() if base not in sums))
    return sp.log(others) + sum(power * log1p(base.args[0] - 1) for base, power in sums.items())
