"""The order in which a lecturer writes terms and factors. Only commuting parts are ever moved."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence
from functools import cmp_to_key
from itertools import pairwise

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.core.relational import Relational
from sympy.matrices.expressions.matexpr import MatrixElement

from derive.render.names import Name, read
from derive.terms.binding import MatrixSubs, free_variables
from derive.terms.calculus import Gradient, Hessian, LittleO

Bases = Collection[sp.Basic]
_OPERATORS = (sp.Sum, sp.Product, sp.Integral, sp.Limit, sp.Piecewise)


def factors(term: sp.Basic) -> list[sp.Basic]:
    """The factors of a term, numbers first. An inner product with a sign stays whole: g(−αg)."""
    if not isinstance(term, sp.Mul):
        return [term]
    found: list[sp.Basic] = []
    for arg in term.args:
        inner = factors(arg)
        found += [arg] if found and is_negative(inner[0]) else inner
    return sorted(found, key=lambda part: not part.is_Number)


def is_negative(term: sp.Basic) -> bool:
    """Whether a term is written with a minus sign."""
    first = factors(term)[0]
    return bool(first.is_Number and first.is_extended_negative)


def ordered_terms(total: sp.Basic, small: Bases) -> tuple[list[sp.Basic], Bases]:
    """The terms of a sum in reading order, and the bases that go last in each product.

    A series rises in order. Any other sum opens with a positive term, and ends with its
    constant. A sum that was built unevaluated keeps its author's order.
    """
    terms = list(total.args)
    degrees = {term: _degrees(term) for term in terms}
    rising = _series_bases(list(degrees.values()), small)
    steps = [base for base in rising if _is_step(base) or not _name(base).is_greek]
    if _is_authored(total):
        return terms, steps
    linear = all(len(powers) < 2 and set(powers.values()) <= {1} for powers in degrees.values())
    bracketed = any(isinstance(base, sp.Add) for powers in degrees.values() for base in powers)
    greek = any(_name(base).is_greek for powers in degrees.values() for base in powers)
    # x + 1, but 1 + x², 1 + λ and 1 + exp(x).
    simple = linear and not greek and not total.has(sp.exp)

    def key(term: sp.Basic) -> tuple:
        powers, parts = degrees[term], factors(term)
        return (
            isinstance(term, LittleO | sp.Order),
            # A series: by degree, then by the order of its derivatives.
            sum(powers[base] for base in rising),
            [-powers[base] for base in rising],
            sum(map(_derivative_order, parts)),
            # Late come cases, minus signs, constants, steps, parameters, 1 − p and the intercept.
            any(part.is_Piecewise for part in parts),
            is_negative(term),
            bool(term.is_number) == (simple or term != 1),
            any(map(_is_step, powers)),
            any(_name(base).is_greek for base in powers),
            any(
                _complement(part) is not None for base in powers for part in (base, *base.args[:1])
            ),
            _name(term).stem == "b",
            # Early come sums, counts, and the w of w + α(…).
            not term.has(sp.Sum),
            not _name(term).stem.isupper(),
            bracketed and not _name(term).stem,
            sorted(_spelling(part) for part in parts if not part.is_Number),
        )

    terms.sort(key=key)
    # Read backwards, −1 + x and −2x² + x⁴ lose their opening sign; −x + x²/2 is a series.
    whole = all(part.is_Integer for term in terms for part in factors(term) if part.is_Number)
    series = sum(any(degrees[term][base] for base in rising) for term in terms) > 1
    reversible = (whole and set(rising).isdisjoint(small)) if series else len(terms) == 2
    if reversible and is_negative(terms[0]) and not is_negative(terms[-1]):
        terms.reverse()
    return terms, steps


def ordered_factors(parts: Sequence[sp.Basic], small: Bases) -> list[sp.Basic]:
    """Scalar factors in reading order: constants, letters, brackets, functions, operators."""

    def key(part: sp.Basic) -> tuple:
        base = _base(part)
        other = _complement(base)
        if part.is_Number:
            return (0,)
        if other is not None and (_name(other).stem or other in map(_base, parts)):
            return (*key(next((p for p in parts if _base(p) == other), other)), 1)
        if isinstance(base, _OPERATORS) or _is_open_derivative(base):
            rank = 9
        elif base in small or (_name(base).stem.startswith("Δ")):
            rank = 8
        elif isinstance(part, sp.Pow) and part.exp.is_Rational and part.exp.q == 2:
            rank = 4
        elif _name(base).stem or base.is_NumberSymbol:
            rank = 2 if isinstance(base, sp.Symbol | sp.NumberSymbol) else 3
        elif isinstance(base, sp.binomial):
            rank = 1
        elif isinstance(base, sp.Add | sp.Mul):
            rank = 6
        else:
            rank = 5 if _derivative_order(base) else 7
        # 2πNσ²x, and a plain letter before a power that varies: Cλᵃ.
        varying = isinstance(part, sp.Pow) and not part.exp.is_number
        count = base.is_Symbol and base.is_integer and _name(base).stem.isupper()
        return (
            rank,
            varying,
            not base.is_number,
            not count,
            not _name(base).is_greek,
            _spelling(base),
        )

    return sorted(parts, key=key)


def increments(order: LittleO) -> list[sp.Basic]:
    """The quantities that are small in an approximation."""
    return [
        variable if point == 0 or point.is_infinite else variable - point
        for variable, point in zip(order.variables, order.at, strict=True)
    ]


def mirrored(operator: str) -> str:
    """The comparison that holds when the two sides change places."""
    return operator.translate(str.maketrans("<>", "><"))


def subject_first(condition: sp.Basic) -> sp.Basic:
    """``z < −λ`` for the ``λ < −z`` that a ``Piecewise`` makes of it."""
    if not isinstance(condition, Relational):
        return condition
    lhs, rhs = condition.args

    def is_parameter(side: sp.Basic) -> bool:
        return all(_name(variable).is_greek for variable in free_variables(side))

    if is_parameter(rhs) or not is_parameter(lhs):
        return condition
    if is_negative(rhs):
        return condition.func(-rhs, -lhs, evaluate=False)
    return condition.ValidRelationOperator[mirrored(condition.rel_op)](rhs, lhs, evaluate=False)


def _is_authored(total: sp.Basic) -> bool:
    if isinstance(total, sp.MatrixExpr):
        return False
    rest = list(total.args[1:] if total.args[0].is_Number else total.args)
    return rest != sorted(rest, key=cmp_to_key(sp.Basic.compare)) or any(t.is_Number for t in rest)


def _base(part: sp.Basic) -> sp.Basic:
    return part.args[0] if isinstance(part, sp.Pow | sp.Transpose) else part


def _name(part: sp.Basic) -> Name:
    whole = part.args[0] if isinstance(part, sp.Indexed | MatrixElement) else part
    named = isinstance(whole, sp.Symbol | sp.MatrixSymbol | sp.IndexedBase)
    return read(whole.name) if named else Name("")


def _spelling(part: sp.Basic) -> tuple:
    """A key that orders by name, and that is the same in every process."""
    name = part.name if isinstance(part, sp.Symbol | AppliedUndef | sp.MatrixSymbol) else ""
    if part.is_Atom or isinstance(part, sp.MatrixSymbol):
        return (name.lower(), name)
    inner = tuple(word for arg in part.args for word in _spelling(arg))
    return (name.lower(), *inner) if name else inner


def _complement(base: sp.Basic) -> sp.Basic | None:
    """``p``, if ``base`` is ``1 − p``."""
    if isinstance(base, sp.Add) and len(base.args) == 2 and base.args[0] == 1:
        parts = factors(base.args[1])
        return parts[1] if len(parts) == 2 and parts[0] == -1 else None
    return None


def _is_step(base: sp.Basic) -> bool:
    return _name(base).stem[:1] in ("Δ", "δ", "ε") or _name(base).stem == "h"


def _is_open_derivative(part: sp.Basic) -> bool:
    return isinstance(part, sp.Derivative) and not isinstance(part.expr, AppliedUndef | sp.Symbol)


def _derivative_order(part: sp.Basic) -> int:
    if isinstance(part, sp.Derivative):
        return int(part.derivative_count) if part.derivative_count.is_Integer else 99
    if isinstance(part, Gradient | Hessian):
        return 1 if isinstance(part, Gradient) else 2
    if isinstance(part, sp.Subs | MatrixSubs | sp.Transpose | sp.Trace | MatrixElement | sp.Pow):
        return sum(map(_derivative_order, factors(part.args[0])))
    return 0


def _degrees(term: sp.Basic) -> Counter[sp.Basic]:
    """The whole positive power to which each base occurs in a term."""
    found: Counter[sp.Basic] = Counter()
    for part in factors(term):
        scalar = isinstance(part, MatrixElement) and part.parent.shape == (1, 1)
        if scalar or isinstance(part, sp.Trace):
            found += _degrees(part.args[0])
        elif isinstance(part, sp.Pow) and part.exp.is_Integer:
            found[part.base] += max(int(part.exp), 0)
        elif not part.is_number:
            found[_base(part)] += 1
    return +found


def _series_bases(degrees: Sequence[Counter[sp.Basic]], small: Bases) -> list[sp.Basic]:
    """The bases whose powers order the terms: the small ones, or those that come in several."""
    bases = sorted({base for powers in degrees for base in powers}, key=_spelling)
    if known := [base for base in bases if base in small]:
        return known
    graded = [base for base in bases if _is_graded({powers[base] for powers in degrees} - {0})]
    for wanted in (lambda b: _name(b).stem.startswith("Δ"), _is_step, lambda b: b.is_Add):
        if chosen := [base for base in graded if wanted(base)]:
            return chosen
    return graded


def _is_graded(powers: set[int]) -> bool:
    """Whether powers follow each other as in a series, which may skip every other one."""
    return any(high - low <= 2 for low, high in pairwise(sorted(powers)))
