"""A claim as its author typed it, and the same claim with nothing left to convention."""

from dataclasses import replace
from typing import NamedTuple

import sympy as sp
from sympy.core.relational import Relational
from sympy.matrices.expressions.matexpr import MatrixElement

from derive.terms.binding import fold, free_variables, over, rebuild, substitute
from derive.terms.calculus import LittleO
from derive.terms.claim import Claim, state
from derive.terms.logic import ForAll, between, comparison
from derive.terms.probability import Moment

# SymPy refuses many random terms as it builds them, and in many ways.
ILL_FORMED = (
    TypeError,
    ValueError,
    ArithmeticError,
    AttributeError,
    LookupError,
    NotImplementedError,
)
NOT_REAL = (sp.I, sp.nan, sp.zoo, sp.AccumBounds)


class Case(NamedTuple):
    """The arguments of ``check``."""

    lhs: sp.Basic
    relation: str
    rhs: sp.Basic
    given: tuple = ()
    order: LittleO | None = None

    @classmethod
    def of(cls, claim: Claim) -> "Case":
        return cls(claim.lhs, claim.relation, claim.rhs, claim.given, claim.order)

    @property
    def claim(self) -> Claim:
        return state(self.lhs, self.rhs, self.relation, self.given, self.order)

    def changed(self, change) -> "Case":
        lhs, rhs, *given = (change(sp.S(part)) for part in (self.lhs, self.rhs, *self.given))
        return self._replace(lhs=lhs, rhs=rhs, given=tuple(given))

    def __str__(self) -> str:
        symbols = sp.Tuple(self.lhs, self.rhs, *self.given).atoms(sp.Symbol)
        declared = {
            f"{x}: {name}"
            for x in symbols
            for name in ("integer", "positive" if x.is_positive else "nonnegative")
            if x.assumptions0.get(name)
        }
        order = f" + {self.order}" if self.order else ""
        return f"{self.lhs} {self.relation} {self.rhs}{order} given {self.given} {sorted(declared)}"


def meant(case: Case) -> Claim:
    """The claim with no ``Idx``, float, bound entry or shadowed index.

    The prover and the search read those through the same code, whose faults they would share.
    """
    free = free_variables(sp.Tuple(case.lhs, case.rhs).replace(_is_idx, lambda index: index.label))
    facts = [fact for stated in case.given for fact in _with_ranges(stated, free)]
    ranges = [_range(index) for index in _ranged(case.lhs, case.rhs) if index.label in free]
    claim = case._replace(given=(*facts, *ranges)).changed(_spelled_out).claim
    return replace(claim, given=tuple(_two_valued(_within_matrices(f)) for f in claim.given))


def _two_valued(fact):
    """A guard or a premise is false where it has no value."""
    if isinstance(fact, ForAll):
        return ForAll(fact.args[0], fact.fact, _with_domain(fact.guard))
    if isinstance(fact, sp.Implies):
        return sp.Implies(_with_domain(fact.args[0]), fact.args[1], evaluate=False)
    return fact


def _with_domain(test):
    if isinstance(test, sp.And):
        return sp.And(*map(_with_domain, test.args), evaluate=False)
    if not isinstance(test, Relational) or test.has(sp.Piecewise, sp.Sum, sp.Product):
        return test
    needs = [comparison(call.args[0], ">") for call in test.atoms(sp.log)]
    for base, exponent in (power.args for power in test.atoms(sp.Pow) if power.exp.is_Rational):
        needs += [comparison(base, "!=")] * bool(exponent < 0)
        needs += [comparison(base, ">=")] * (not exponent.is_Integer)
    return sp.And(*needs, test, evaluate=False) if needs else test


def _within_matrices(fact):
    """A hypothesis on all entries speaks of those that there are."""
    if not isinstance(fact, ForAll):
        return fact
    places = [
        between(variable, variable - index, variable - index + size - 1)
        for entry in sorted(fact.fact.atoms(MatrixElement), key=str)
        for index, size in zip(entry.args[1:], entry.parent.shape, strict=True)
        for variable in fact.bound_symbols
        if (index - variable).is_Integer
    ]
    return ForAll(fact.args[0], fact.fact, sp.And(fact.guard, *places)) if places else fact


def _is_idx(node) -> bool:
    return isinstance(node, sp.Idx)


def _ranged(*parts) -> list[sp.Idx]:
    return sorted((i for i in sp.Tuple(*parts).atoms(sp.Idx) if i.lower is not None), key=str)


def _range(index: sp.Idx):
    return between(index.label, index.lower, index.upper)


def _with_ranges(fact, free) -> list:
    indices = _ranged(fact)
    if not indices:
        return [fact]
    if isinstance(fact, ForAll):
        return [ForAll(fact.args[0], fact.fact, sp.And(fact.guard, *map(_range, indices)))]
    if loose := [index for index in indices if index.label not in free]:
        fact = ForAll([index.label for index in loose], fact, sp.And(*map(_range, loose)))
    return [fact, *(_range(index) for index in indices if index not in loose)]


def _spelled_out(expr):
    if isinstance(expr, sp.Float):
        return sp.Rational(str(expr))
    if isinstance(expr, sp.Idx):
        return expr.label
    expr = rebuild(expr, [_spelled_out(arg) for arg in expr.args])
    if isinstance(expr, sp.Limit) and not expr.args[1].is_Symbol:
        body, entry, *rest = expr.args
        return sp.Limit(_with_entry(body, entry, new := sp.Dummy(real=True)), new, *rest)
    if isinstance(expr, sp.Sum | sp.Product | sp.Integral) and len(expr.limits[-1]) == 3:
        *inner, (old, *ends) = expr.limits
        body = fold(type(expr), expr.function, inner) if inner else expr.function
        whole = not isinstance(expr, sp.Integral)
        new = sp.Dummy("v", integer=True) if whole else sp.Dummy("v", real=True)
        body = _spelled_out(body) if inner else body
        if not old.is_Symbol:
            return over(type(expr), _with_entry(body, old, new), (new, *ends))
        # A mean may depend on the index through a law, where no new name would reach.
        if whole and old.is_real and not old.is_integer and not body.has(Moment):
            return over(type(expr), substitute(body, {old: new}), (new, *ends))
    return expr


def _with_entry(expr, entry, value):
    """``expr`` with ``value`` for each entry whose indices come to those of ``entry``."""
    if isinstance(expr, sp.Indexed | MatrixElement) and expr.args[0] == entry.args[0]:
        here = sp.And(*map(sp.Eq, expr.args[1:], entry.args[1:]))
        return sp.Piecewise((value, here), (expr, True))
    return rebuild(expr, [_with_entry(arg, entry, value) for arg in expr.args])


def assuming(claim: Claim, *facts) -> Claim:
    return replace(claim, given=(*claim.given, *facts))
