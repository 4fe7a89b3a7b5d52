"""Claims about chance as ordinary ones: each mean is an integral or a series over stated laws."""

from collections import defaultdict
from dataclasses import replace

import sympy as sp

from derive.terms.binding import VARIABLES, free_variables, opened, over, rebuild, substitute
from derive.terms.claim import Claim, walk
from derive.terms.probability import Cov, Declaration, Distributed, Law, Moment, Var, declared

_u = sp.Dummy("u", real=True)
CAUCHY = Law(1 / (sp.pi * (1 + _u**2)), _u)
COIN = Law(sp.S.Half, sp.Dummy("k", integer=True), 1, 2)
SIZE = sp.Integer(2)


def with_indices_chosen(claim: Claim) -> Claim:
    """An instance in which each random index picks the larger of an array's first two entries."""
    random = declared(claim.given)
    entries = [e for e in walk(claim.lhs, claim.rhs) if e.is_Indexed and e.base in random]
    picks = {k: e.base for e in entries for k in free_variables(sp.Tuple(*e.indices)) & random}
    for k, array in picks.items():
        stated = [fact for fact in claim.given if k in free_variables(fact)]
        if any(isinstance(fact, Declaration) and fact.args != (k,) for fact in stated):
            return claim

        def chosen(expr, k=k, array=array):
            if k not in free_variables(expr):
                return expr
            if isinstance(expr, sp.Indexed | sp.Symbol):
                first, second = (substitute(expr, {k: row}) for row in (1, 2))
                return sp.Piecewise((first, array[1] >= array[2]), (second, True))
            return rebuild(expr, [chosen(arg) for arg in expr.args])

        kept = (f for f in claim.given if not (isinstance(f, Declaration) and f in stated))
        given = tuple(map(chosen, kept))
        claim = replace(claim, lhs=chosen(claim.lhs), rhs=chosen(claim.rhs), given=given)
    return claim


def integrated(claim: Claim, unstated: Law = COIN) -> Claim | None:
    """An instance at small sizes, in which all variables are independent and each has a law."""
    random = declared(claim.given)
    laws = dict.fromkeys(random, unstated) | dict(
        fact.args for fact in claim.given if isinstance(fact, Distributed)
    )
    facts = [fact for fact in claim.given if not isinstance(fact, Declaration)]
    if not random.isdisjoint(free_variables(sp.Tuple(*facts))):
        return None
    nodes = list(walk(claim.lhs, claim.rhs))
    rows = {e.base: e.indices[0] for e in nodes if e.is_Indexed and e.base in random}
    ends = [s.limits[-1][1:] for s in nodes if isinstance(s, sp.Sum) and s.has(*random)]
    counted = free_variables(sp.Tuple(*rows.values(), *ends))
    sizes = dict.fromkeys(counted & free_variables(sp.Tuple(claim.lhs, claim.rhs)), SIZE)

    def law_of(entry):
        if not entry.is_Indexed:
            return substitute(laws[entry], sizes)
        # A law that mentions the array's index is that of the entry there.
        row = {rows[entry.base]: entry.indices[0]} if rows[entry.base].is_Symbol else {}
        return substitute(laws[entry.base], sizes | row)

    def members(expr):
        return {e for e in walk(expr) if (e.base if e.is_Indexed else e) in random and e.is_Atom}

    def mean(body):
        total = sp.S.Zero
        for term in sp.Add.make_args(sp.expand(body, power_exp=False, log=False)):
            factors = defaultdict(lambda: sp.S.One)
            for factor in sp.Mul.make_args(term):
                used = {e for e in members(factor) if not isinstance(e, sp.IndexedBase)}
                factors[frozenset(used)] *= factor
            if sum(map(len, factors)) > len(frozenset().union(*factors)):
                factors = {frozenset().union(*factors): term}
            total += sp.Mul(*(averaged(part, used) for used, part in factors.items()))
        return total

    def averaged(body, entries):
        for entry in sorted(entries, key=str):
            density, variable, *ends = law_of(entry).args
            new = sp.Dummy("v", **{"integer" if variable.is_integer else "real": True})
            body = body.xreplace({entry: new}) * substitute(density, {variable: new})
            body = over(sp.Sum if variable.is_integer else sp.Integral, body, (new, *ends))
        return body

    def written(expr):
        if isinstance(expr, VARIABLES) or not expr.has(*random):
            return expr
        if isinstance(expr, sp.Sum) and expr.has(*rows):
            body, index, (low, high) = opened(expr)
            return sp.Add(*(written(substitute(body, {index: k})) for k in range(low, high + 1)))
        parts = [written(arg) for arg in expr.args]
        if isinstance(expr, Var | Cov):
            return mean(parts[0] * parts[-1]) - mean(parts[0]) * mean(parts[-1])
        return mean(parts[0]) if isinstance(expr, Moment) else rebuild(expr, parts)

    lhs, rhs, *given = (written(substitute(part, sizes)) for part in (claim.lhs, claim.rhs, *facts))
    if not random.isdisjoint(free_variables(sp.Tuple(lhs, rhs))):
        return None
    return replace(claim, lhs=lhs, rhs=rhs, given=tuple(given), implied=())
