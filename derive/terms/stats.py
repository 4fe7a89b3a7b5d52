"""Claims written with ``sympy.stats``, restated in our own terms."""

from __future__ import annotations

import sys
from collections.abc import Iterable

import sympy as sp
from sympy.logic.boolalg import Boolean

from derive.terms.binding import VARIABLES, free_variables, rebuild
from derive.terms.claim import hypotheses, walk
from derive.terms.probability import (
    Constant,
    Cov,
    Distributed,
    E,
    Independent,
    Law,
    Random,
    Var,
    declared,
    exposed,
)


def adopt(
    lhs: object, rhs: object, given: Iterable[Boolean] | Boolean
) -> tuple[object, object, Iterable[Boolean] | Boolean]:
    """A claim with plain symbols for random ones, and hypotheses that say what those were."""
    if "sympy.stats" not in sys.modules:
        return lhs, rhs, given
    from sympy.stats import Covariance, Expectation, Variance
    from sympy.stats.rv import RandomSymbol

    moments = {Expectation: (E, 1), Variance: (Var, 1), Covariance: (Cov, 2)}
    facts = hypotheses(given)
    parts = [part for part in (lhs, rhs, *facts) if isinstance(part, sp.Basic)]
    if not any(isinstance(node, (RandomSymbol, *moments)) for node in walk(*parts)):
        return lhs, rhs, facts
    symbols: dict[sp.Basic, sp.Symbol] = {}

    def restate(expr: object) -> object:
        if not isinstance(expr, sp.Basic) or isinstance(expr, VARIABLES):
            return expr
        if isinstance(expr, RandomSymbol):
            return symbols.setdefault(expr, sp.Symbol(expr.name, real=True))
        args = [restate(arg) for arg in expr.args]
        kind, count = moments.get(type(expr), (None, len(args)))
        if len(args) > count:
            raise TypeError(f"a conditional moment is not supported: {expr}")
        return rebuild(expr, args) if kind is None else kind(*args)

    lhs, rhs, *stated = map(restate, (lhs, rhs, *facts))
    laws = {symbol: _law(random) for random, symbol in symbols.items()}
    plain = {node.name for part in parts for node in _outside(part, RandomSymbol)}
    if len(laws) < len(symbols) or plain & {symbol.name for symbol in laws}:
        raise ValueError("two different variables have one name: give each random one its own")
    known = {symbol: law for symbol, law in laws.items() if law is not None}
    if any(exposed(fact) & set(known) for fact in stated):
        raise ValueError("a hypothesis cannot condition a random variable that has a law")
    sides = [side for side in (lhs, rhs) if isinstance(side, sp.Basic)]
    others = free_variables(sp.Tuple(*sides, *stated)) - set(laws) - declared(stated)
    # In sympy.stats, variables with laws of their own are independent, and symbols are constants.
    added = [Random(*laws), Constant(*sorted(others, key=str))]
    added += [Distributed(*pair) for pair in known.items()]
    added += [Independent(*known)] if len(known) > 1 else []
    return lhs, rhs, (*stated, *(fact for fact in added if fact.args))


def _outside(expr: sp.Basic, kind: type) -> set[sp.Basic]:
    """The variables of ``expr`` that lie in no node of this kind."""
    if isinstance(expr, VARIABLES):
        return {expr}
    return set() if isinstance(expr, kind) else set().union(*(_outside(a, kind) for a in expr.args))


def _law(random: sp.Expr) -> Law | None:
    from sympy.stats.crv import SingleContinuousPSpace
    from sympy.stats.drv import SingleDiscretePSpace
    from sympy.stats.frv import SingleFinitePSpace
    from sympy.stats.rv import PSpace, RandomSymbol

    space = random.pspace
    if type(random) is RandomSymbol and type(space) is PSpace:
        return None
    whole = sp.Dummy("k", integer=True)
    if type(random) is RandomSymbol and not any(arg.has(RandomSymbol) for arg in space.args):
        support = getattr(getattr(space, "distribution", None), "set", None)
        if isinstance(space, SingleContinuousPSpace) and isinstance(support, sp.Interval):
            value = sp.Dummy("x", real=True)
            return Law(space.distribution.pdf(value), value, support.inf, support.sup)
        if isinstance(space, SingleDiscretePSpace) and support in (sp.S.Naturals0, sp.S.Naturals):
            return Law(space.distribution.pdf(whole), whole, support.inf, sp.oo)
        if isinstance(space, SingleFinitePSpace) and not space.distribution.is_symbolic:
            chances = space.distribution.dict
            if all(sp.S(value).is_Integer for value in chances):
                mass = sp.Add(*(p * sp.KroneckerDelta(whole, k) for k, p in chances.items()))
                return Law(mass, whole, min(chances), max(chances))
    raise TypeError(f"the law of {random} is not supported: state it with Distributed and Law")
