"""Other ways to write a rational function, whose variables are the functions and sums in it."""

from __future__ import annotations

from math import comb, prod

import sympy as sp
from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx

from derive.methods.differentiation.trees import ENTRIES, parts, size

# Multiplying out more terms than this never gives something shorter to read.
_MOST_TERMS = 400
_CLOSED = (sp.Function, sp.Sum, sp.Product, sp.MatrixExpr, *ENTRIES)


def other_forms(expr: sp.Expr) -> list[sp.Expr]:
    """``expr`` in factors, with common factors out, and multiplied out."""
    nodes = list(parts(expr, _CLOSED))
    if not any(type(node) is sp.Add for node in nodes):
        return []
    squared = {
        n.base for n in nodes if n.is_Pow and n.base.is_Add and n.exp.is_Integer and n.exp > 1
    }
    forms = []
    for whole in [squared, set()] if squared else [squared]:
        atoms = _Atoms(whole)
        plain = atoms.over(expr)
        found = [_common_factors(plain)]
        if _terms(plain) <= _MOST_TERMS:
            found += [_factored(plain, list(atoms.stand_ins.values())), _multiplied_out(plain)]
        back = {stand_in: atom for atom, stand_in in atoms.stand_ins.items()}
        forms += [form.xreplace(back) for form in dict.fromkeys(found)]
    return forms


class _Atoms:
    """Stand-ins for whatever is not arithmetic, and for the brackets that stay ``whole``."""

    def __init__(self, whole: set[sp.Expr]) -> None:
        self.whole = whole
        self.stand_ins: dict[sp.Expr, sp.Symbol] = {}

    def over(self, expr: sp.Expr) -> sp.Expr:
        if expr.is_Rational:
            return expr
        if expr.is_Add and self.whole:
            content, rest = expr.primitive()
            for sign in (1, -1):
                if sign * rest in self.whole:
                    return sign * content * self._atom(sign * rest)
        if expr.is_Add or expr.is_Mul:
            return expr.func(*map(self.over, expr.args))
        if isinstance(expr, sp.exp):
            multiple, rest = expr.exp.as_coeff_Mul()
            if multiple.is_Integer:
                return self._atom(sp.exp(sp.sign(multiple) * rest)) ** abs(multiple)
        if expr.is_Pow and not expr.base.is_number:
            whole = sp.floor(expr.exp.as_coeff_Add()[0])
            stem = self._atom(expr.base ** (expr.exp - whole)) if whole != expr.exp else 1
            return stem * self.over(expr.base) ** whole if whole else stem
        return self._atom(expr)

    def _atom(self, expr: sp.Expr) -> sp.Symbol:
        return self.stand_ins.setdefault(expr, sp.Symbol(f"_{len(self.stand_ins)}"))


def _terms(expr: sp.Expr) -> int:
    """A bound on the number of terms when ``expr`` is multiplied out over one denominator."""
    if expr.is_Add:
        factors = (factor for term in expr.args for factor in sp.Mul.make_args(term))
        below = {factor for factor in factors if factor.is_Pow and factor.exp < 0}
        return sum(map(_terms, expr.args)) * prod(map(_terms, below))
    if expr.is_Pow:
        power = abs(int(expr.exp))
        if power > _MOST_TERMS:
            return power
        return comb(min(_terms(expr.base), _MOST_TERMS) + power - 1, power)
    return prod(map(_terms, expr.args))


def _multiplied_out(expr: sp.Expr) -> sp.Expr:
    """``expr`` as a sum of products; denominators stay as they are."""
    if expr.is_Add:
        return sp.Add(*map(_multiplied_out, expr.args))
    result = sp.S.One
    for factor in sp.Mul.make_args(expr):
        base, power = factor.as_base_exp()
        repeats = [_multiplied_out(base)] * power if base.is_Add and power > 0 else [factor]
        for repeat in repeats:
            terms = sp.Add.make_args(repeat)
            result = sp.Add(*(a * b for a in sp.Add.make_args(result) for b in terms))
    return result


def _common_factors(expr: sp.Expr) -> sp.Expr:
    return sp.Mul(*(part for factor in sp.Mul.make_args(expr) for part in _pulled_out(factor)))


def _pulled_out(total: sp.Expr) -> list[sp.Expr]:
    """The number and the factors that the terms of ``total`` share, and what is left."""
    if not total.is_Add:
        return [total]
    terms = [_common_factors(term) for term in total.args]
    powers = [dict(f.as_base_exp() for f in sp.Mul.make_args(t.as_coeff_Mul()[1])) for t in terms]
    shared = (base for base in powers[0] if all(base in other for other in powers))
    common = sp.Mul(*(base ** min(other[base] for other in powers) for base in shared))
    rest = sp.Add(*(term / common for term in terms))
    if _terms(rest) <= len(terms) * 3:
        rest = min(rest, _multiplied_out(rest), key=size)
    return [common, *rest.primitive()]


def _factored(expr: sp.Expr, variables: list[sp.Symbol]) -> sp.Expr:
    """``expr`` in factors, each turned the way it was written, with no stray minus sign."""
    ring = fmpq_mpoly_ctx.get([variable.name for variable in variables], "lex")
    above, below = _fraction(expr, ring, dict(zip(variables, ring.gens(), strict=True)))
    if above.is_zero() or below.is_zero():
        return expr if below.is_zero() else sp.S.Zero
    known = {node for node in parts(expr) if node.is_Add}
    number, factors = sp.S.One, []
    for polynomial, side in ((above, 1), (below, -1)):
        content, found = polynomial.factor()
        number *= _rational(content) ** side
        for factor, power in found:
            base = _expression(factor, variables)
            if base not in known and -base in known:
                base, number = -base, number * (-1) ** int(power)
            factors.append((base, side * int(power)))
    for n, (base, power) in enumerate(factors):
        mixed = any(term.could_extract_minus_sign() for term in sp.Add.make_args(base))
        if number < 0 and mixed and base not in known and power % 2:
            factors[n], number = (-base, power), -number
    return sp.Mul(number, *(base**power for base, power in factors))


def _fraction(expr: sp.Expr, ring: fmpq_mpoly_ctx, generators: dict) -> tuple[fmpq_mpoly, ...]:
    """The numerator and the denominator of ``expr``, in lowest terms."""
    one = ring.constant(1)
    if expr.is_Atom:
        return generators[expr] if expr.is_Symbol else one * fmpq(expr.p, expr.q), one
    if expr.is_Pow:
        pair = [part ** abs(int(expr.exp)) for part in _fraction(expr.base, ring, generators)]
        return tuple(pair if expr.exp > 0 else pair[::-1])
    (above, below), *others = (_fraction(arg, ring, generators) for arg in expr.args)
    for top, bottom in others:
        above, below = above * bottom + top * below if expr.is_Add else above * top, below * bottom
        if not below.is_constant():
            common = above.gcd(below)
            above, below = above / common, below / common
    return above, below


def _rational(number: fmpq) -> sp.Rational:
    return sp.Rational(int(number.p), int(number.q))


def _expression(polynomial: fmpq_mpoly, variables: list[sp.Symbol]) -> sp.Expr:
    return sp.Add(
        *(
            sp.Mul(
                _rational(number),
                *(v ** int(n) for v, n in zip(variables, powers, strict=True) if n),
            )
            for powers, number in polynomial.terms()
        )
    )
