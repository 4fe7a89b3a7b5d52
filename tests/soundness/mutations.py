"""Small changes: the slips that people make, tempting rewrites, and weaker hypotheses."""

from collections.abc import Iterator
from random import Random

import sympy as sp
from sympy.core.relational import Relational
from sympy.matrices.expressions.matexpr import MatrixElement

from derive.terms.binding import free_variables, over, rebuild, substitute
from derive.terms.logic import ForAll, comparison
from derive.terms.probability import IID, Distributed, Independent
from derive.terms.probability import Random as AnyLaw
from tests.soundness.cases import Case

Path = tuple[int, ...]
# Nodes whose later arguments name variables, and are no terms.
BODY_ONLY = (sp.Derivative, sp.Sum, sp.Product, sp.Integral, sp.Limit, sp.Subs)


def parts(expr, path: Path = ()) -> Iterator[tuple[Path, sp.Expr]]:
    """Every term inside ``expr``, with the way to it."""
    if isinstance(expr, sp.Expr) and not isinstance(expr, sp.Lambda | sp.IndexedBase):
        yield path, expr
    if isinstance(expr, sp.Indexed | MatrixElement | sp.MatrixBase) or expr.is_symbol:
        return
    if isinstance(expr, sp.Identity | sp.ZeroMatrix | sp.OneMatrix | sp.FunctionMatrix | sp.Lambda):
        return
    body_only = (
        isinstance(expr, BODY_ONLY) or hasattr(expr, "wrt") or hasattr(expr, "bound_symbols")
    )
    for place, arg in enumerate(expr.args[:1] if body_only else expr.args):
        yield from parts(arg, (*path, place))


def planted(expr, path: Path, new):
    """``expr`` with ``new`` at the end of ``path``."""
    if not path:
        return new
    args = list(expr.args)
    args[path[0]] = planted(args[path[0]], path[1:], new)
    return rebuild(expr, args)


def slips(node) -> Iterator[sp.Expr]:
    """``node`` with a wrong sign, factor, index, limit or order."""
    yield from (-node, 2 * node)
    if isinstance(node, sp.Indexed):
        first, *rest = node.indices
        yield from (node.base[(first + 1, *rest)], node.base[node.indices[::-1]])
    if isinstance(node, sp.Sum | sp.Product):
        index, low, high = node.limits[-1]
        for limit in ((index, low + 1, high), (index, low, high - 1), (index, low, high + 1)):
            yield rebuild(node, [*node.args[:-1], sp.Tuple(*limit)])
    if node.is_Matrix and node.rows == node.cols:
        yield node.T
    if node.is_Rational:
        yield node + 1


def rewrites(node) -> Iterator[sp.Expr]:
    """Rewrites of ``node`` that hold always, or only sometimes."""
    if node.is_Matrix or isinstance(node, sp.Trace | sp.Determinant):
        yield from _matrix_rewrites(node)
        return
    yield from (
        sp.sqrt(node**2),
        sp.exp(sp.log(node)),
        abs(node),
        sp.Max(node, 0) + sp.Min(node, 0),
    )
    if node.is_Pow or isinstance(node, sp.log | sp.Abs | sp.sign | sp.exp | sp.floor):
        inner, *rest = node.args
        for kind in (sp.Mul, sp.Add) if inner.is_Mul or inner.is_Add else ():
            yield kind(*(node.func(part, *rest) for part in inner.args))
        if inner.is_Pow:
            base, exponent = inner.args
            yield from (node.func(base, *rest) ** exponent, exponent * node.func(base, *rest))
        if isinstance(inner, sp.Sum | sp.Product):
            for kind in (sp.Sum, sp.Product):
                yield over(kind, node.func(inner.function, *rest), inner.limits[0])
    if isinstance(node, sp.Abs | sp.sign | sp.Heaviside):
        (inner, *_), above = node.args, node.args[0] if isinstance(node, sp.Abs) else 1
        yield from (sp.Piecewise((above, test), (-above, True)) for test in (inner > 0, inner >= 0))
    if isinstance(node, sp.Max | sp.Min):
        first, second = node.args[:2]
        yield from (
            first,
            second,
            *((first + second + s * abs(first - second)) / 2 for s in (1, -1)),
        )
    if isinstance(node, sp.Piecewise):
        yield from (branch for branch, _ in node.args)
    if isinstance(node, sp.Sum | sp.Product) and len(node.limits) == 1:
        yield from _sum_rewrites(node)


def _sum_rewrites(node) -> Iterator[sp.Expr]:
    kind, body, (index, low, high) = type(node), node.function, node.limits[0]
    join = sp.Add if kind is sp.Sum else sp.Mul
    cut = sp.Symbol("k", integer=True, positive=True)

    def moved(to):
        return substitute(body, {index: to})

    yield over(kind, moved(index + 1), (index, low - 1, high - 1))
    yield over(kind, moved(low + high - index), (index, low, high))
    yield join(moved(low), over(kind, body, (index, low + 1, high)))
    yield join(moved(high), over(kind, body, (index, low, high - 1)))
    yield join(over(kind, body, (index, low, cut)), over(kind, body, (index, cut + 1, high)))
    yield (high - low + 1) * body if kind is sp.Sum else body ** (high - low + 1)
    if body.is_Add or body.is_Mul:
        yield body.func(*(over(kind, part, node.limits[0]) for part in body.args))
    if isinstance(body, kind):
        inner, first, last = body.limits[0]
        for outer, limit in [
            ((inner, first, last), (index, low, high)),
            ((inner, low, high), (index, inner, high)),
            ((inner, low, high), (index, low, inner)),
        ]:
            yield over(kind, over(kind, body.function, limit), outer)


def _matrix_rewrites(node) -> Iterator[sp.Expr]:
    if isinstance(node, sp.MatMul):
        yield sp.MatMul(*node.args[::-1])
    if isinstance(node, sp.Transpose | sp.Inverse | sp.Trace | sp.Determinant):
        inner = node.args[0]
        yield from (node.func(inner.T), node.func(inner.doit()))
        if isinstance(inner, sp.MatMul | sp.MatAdd):
            for order in (inner.args, inner.args[::-1], (*inner.args[1:], inner.args[0])):
                yield node.func(inner.func(*order))
                mapped = [node.func(arg) if arg.is_Matrix else arg for arg in order]
                yield (sp.prod if isinstance(inner, sp.MatMul) else lambda z: sum(z[1:], z[0]))(
                    mapped
                )


def changed(expr, change, random: Random):
    """``expr`` with one of the results of ``change`` in place of one of its parts."""
    found = list(parts(expr))
    compound = [pair for pair in found if pair[1].args]
    path, node = random.choice(compound if compound and random.random() < 0.8 else found)
    options = [option for option in change(node) if option != node]
    return planted(expr, path, random.choice(options)) if options else expr


def bolder(case: Case) -> Iterator[Case]:
    """The claim with one hypothesis dropped or weakened, a bound moved, or its relation strict."""
    for place, fact in enumerate(case.given):
        before, after = case.given[:place], case.given[place + 1 :]
        if not isinstance(fact, Distributed | AnyLaw | Independent):
            yield case._replace(given=(*before, *after))
        yield from (case._replace(given=(*before, weaker, *after)) for weaker in _weaker(fact))
    if case.relation in ("<=", ">="):
        yield case._replace(relation=case.relation[0])
    if case.order is not None:
        yield case._replace(
            order=case.order.func(*case.order.args[:1], case.order.power + 1, case.order.at)
        )
        return
    # A law must stay a law, and a size positive.
    fixed = {
        x
        for part in sp.Tuple(*case[:3:2], *case.given).atoms(Distributed, sp.MatrixSymbol)
        for x in part.atoms(sp.Symbol)
    }
    for x in sorted(free_variables(sp.Tuple(case.lhs, case.rhs)) - fixed, key=str):
        if isinstance(x, sp.Symbol) and x.is_nonnegative and not x.is_integer:
            wider = sp.Symbol(x.name, **{"nonnegative" if x.is_positive else "real": True})
            yield case.changed(lambda part, x=x, wider=wider: substitute(part, {x: wider}))
    for path, node in parts(case.lhs):
        if isinstance(node, sp.Sum | sp.Product | sp.Integral) and len(node.limits[-1]) == 3:
            index, low, high = node.limits[-1]
            for limit in ((index, low - 1, high), (index, low, high + 1)):
                wider = rebuild(node, [*node.args[:-1], sp.Tuple(*limit)])
                yield case._replace(lhs=planted(case.lhs, path, wider))


def _weaker(fact) -> Iterator[sp.Basic]:
    if isinstance(fact, Relational) and not fact.lhs.is_Matrix:
        relations = {"<": ["<="], ">": [">=", "!="], "==": ["<=", ">="]}.get(fact.rel_op, [])
        yield from (comparison(fact.lhs, relation, fact.rhs) for relation in relations)
        if fact.rel_op[0] in "<>":
            yield comparison(fact.lhs, fact.rel_op, fact.rhs + (1 if "<" in fact.rel_op else -1))
    elif isinstance(fact, ForAll):
        yield from (ForAll(fact.args[0], weaker, fact.guard) for weaker in _weaker(fact.fact))
        yield ForAll(fact.args[0], fact.fact, sp.And(fact.guard, sp.Ne(fact.args[0][0], 1)))
    elif isinstance(fact, Independent):
        yield (
            Independent(*fact.blocks)
            if isinstance(fact, IID)
            else AnyLaw(*sorted(fact.random, key=str))
        )
    elif getattr(fact, "function", None) == sp.Q.positive_definite:
        yield sp.Q.symmetric(*fact.arguments)
