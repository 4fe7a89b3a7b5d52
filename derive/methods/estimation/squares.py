"""Many parameters that enter the log density through one square: the normal equations.

Settling them one at a time would give formulas that grow like a factorial.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import sympy as sp
from sympy.matrices.expressions.matexpr import MatrixElement

from derive.conclusion import Goal
from derive.methods.estimation.model import Kind, Model
from derive.methods.estimation.roots import slope
from derive.terms.binding import free_variables, substitute, unfold

_FEWEST = 3  # Two are clearer one at a time.
_MOST_WRITTEN_OUT = 3


class Square(NamedTuple):
    """The term ``−weight · inner²``, where ``inner`` is affine in the coefficients."""

    weight: sp.Expr
    inner: sp.Expr


class Squares(NamedTuple):
    """All terms with the ``coefficients``, over ``scale``: one of the density, any of the prior."""

    coefficients: list[sp.Symbol]
    scale: sp.Expr
    own: Square
    prior: list[Square]


def squares(model: Model) -> Squares | None:
    """Coefficients that no hypothesis restricts, and whose peak is free of the other parameters."""
    bound = free_variables(sp.Tuple(*model.signs.known, *model.signs.assumed))
    free = [
        p
        for p in model.parameters
        if p not in bound and not p.assumptions0.keys() & {"positive", "negative"}
    ]
    for term in sp.Add.make_args(model.logarithm):
        own = _square(term, free)
        inside = [p for p in free if own and p in free_variables(own.inner)]
        if own is None or len(inside) < _FEWEST or (model.logarithm - term).has(*inside):
            continue
        believed = (part for part in sp.Add.make_args(model.log_prior) if part.has(*inside))
        found = [own, *(_square(part, inside) for part in believed)]
        scale = own.weight.as_independent(*model.observed, as_Add=False)[0]
        parts = [Square(part.weight / scale, part.inner) for part in found if part]
        others = free_variables(sp.Tuple(*parts)) & {*model.parameters} - {*inside}
        signs = (model.signs.shows(weight > 0) for weight in (scale, *(p.weight for p in parts)))
        if len(parts) == len(found) and not others and all(signs):
            return Squares(inside, scale, parts[0], parts[1:])
    return None


def _square(term: sp.Expr, coefficients: list[sp.Symbol]) -> Square | None:
    squared = (
        f for f in sp.Mul.make_args(term) if f.is_Pow and f.exp == 2 and f.has(*coefficients)
    )
    if (square := next(squared, None)) is None:
        return None
    weight, inner = -term / square, square.base
    inside = [p for p in coefficients if inner.has(p)]
    rest = sp.Tuple(weight, *(slope(inner, p) for p in inside))
    return None if rest.has(*inside) else Square(weight, inner)


def at_the_solution(
    start: Kind, model: Model, objective: sp.Expr, found: Squares
) -> tuple[Kind, dict[sp.Symbol, sp.Symbol], tuple[Goal, ...], tuple[Goal, ...]]:
    """The steps that show no values to beat a solution of the normal equations.

    With them come the solution's names, the way to that claim, and that its formulas solve them.
    """
    coefficients, scale, own, prior = found
    best = {p: model.names.real(f"{p.name}_hat") for p in coefficients}
    zero = dict.fromkeys(coefficients, sp.S.Zero)

    inners = [own.inner, *(square.inner for square in prior)]

    def over_all(terms: Iterable[sp.Expr]) -> sp.Expr:
        """The weighted sum, over the sample and the prior, of one term for each square."""
        each, *others = (s.weight * term for s, term in zip((own, *prior), terms, strict=True))
        return sp.Add(model.total(each) if model.observes(each) else model.size * each, *others)

    heading = "Every score is 0 where the normal equations hold"
    scores: dict[sp.Symbol, sp.Expr] = {}
    for p in coefficients:
        score = over_all(-slope(u, p) * u for u in inners)
        line = start.then(sp.Derivative(objective, p), heading)
        start, heading = line.eq(2 * scale * score, "differentiate each term"), ""
        scores[model.names.real(f"g_{len(scores) + 1}")] = substitute(score, best)
    change = sp.IndexedBase(model.names.take("d e"), real=True)[model.index]
    start = start.define({**scores, change: model.at_index(_linear(own.inner, best))})
    believed = (weight * _linear(inner, best) ** 2 for weight, inner in prior)
    bowl = scale * sp.Add(model.total(own.weight * change**2), *believed)
    tangent = sp.Add(*((best[p] - p) * g for p, g in zip(coefficients, scores, strict=True)))
    start = start.then(substitute(objective, best) - objective, "There it is highest")
    start = start.eq(bowl + 2 * scale * tangent, "multiply out the square around that point")
    equations = [sp.Eq(g, 0) for g in scores]
    lemma = model.apart(start, (*start.given, *start.requires, *equations))
    lemma = lemma.eq(bowl, "the normal equations").ge(0, "it is a sum of squares")
    start = replace(start, steps=lemma.steps)
    model.defining += equations

    gram = sp.ImmutableMatrix(
        [[over_all(slope(u, p) * slope(u, q) for u in inners) for q in best] for p in best]
    )
    right = [over_all(-slope(u, p) * substitute(u, zero) for u in inners) for p in best]
    A = sp.MatrixSymbol(model.names.take("A G"), *gram.shape)
    model.extremes[A] = gram
    for k, name in enumerate(best.values()):
        # Entry by entry: to print a product of matrices, SymPy would work out the inverse.
        solution = sp.Add(*(MatrixElement(A.I, k, j) * r for j, r in enumerate(right)))
        model.extremes[name] = (
            solution if gram.rows > _MOST_WRITTEN_OUT else _cramer(gram, k, right)
        )
    low, high = start.unfold(objective), start.unfold(substitute(objective, best))
    below = high - start.unfold(bowl)
    slopes = sp.Tuple(*scores.values())
    misses = sp.ImmutableMatrix(right) - gram * sp.ImmutableMatrix([*best.values()])
    solved = Goal(slopes, "==", sp.Tuple(*misses))
    if gram.rows <= _MOST_WRITTEN_OUT:
        case = (sp.Ne(_determinant(gram), 0, evaluate=False),)
        solved = Goal(unfold(slopes, model.extremes), "==", sp.Tuple(*[0] * gram.rows), case=case)
    climb = (
        Goal(low, "==", below),
        Goal(below, "<=", high, lemmas=(Goal(start.unfold(bowl), ">=", sp.S.Zero),)),
    )
    return start.require(sp.Q.invertible(A)), best, climb, (solved,)


def _linear(inner: sp.Expr, best: dict[sp.Symbol, sp.Symbol]) -> sp.Expr:
    """By how much ``inner`` changes on the way to ``best``."""
    return sp.Add(*(slope(inner, p) * (value - p) for p, value in best.items()))


def _cramer(gram: sp.MatrixBase, k: int, right: list[sp.Expr]) -> sp.Expr:
    """Entry ``k`` of the solution, with the entries of the matrix kept whole."""
    names = {entry: sp.Dummy() for entry in gram}
    cofactors = gram.xreplace(names).adjugate().xreplace({v: e for e, v in names.items()})
    return sp.Add(*(cofactors[k, j] / _determinant(gram) * r for j, r in enumerate(right)))


def _determinant(gram: sp.MatrixBase) -> sp.Expr:
    names = {entry: sp.Dummy() for entry in gram}
    return gram.xreplace(names).det().xreplace({name: entry for entry, name in names.items()})
