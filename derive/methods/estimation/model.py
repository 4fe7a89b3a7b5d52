"""A user's density of one observation, read as a model of a whole sample."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import chain, count
from typing import Any, TypeVar

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.logic.boolalg import Boolean

from derive.derivation import Derivation, by_method
from derive.methods.estimation.signs import INEQUALITIES, Signs, for_each, positive
from derive.terms.binding import VARIABLES, free_variables, over, rebuild, substitute
from derive.terms.calculus import Variables, as_tuple
from derive.terms.claim import hypotheses, term, walk
from derive.terms.extremes import Largest, Smallest
from derive.terms.probability import IID, Independent, Joint


@dataclass(frozen=True, repr=False, kw_only=True)
class Sampled(Derivation):
    """A derivation about a sample.

    Attributes:
        sample: The array of observations ``x[1], …, x[N]``; a tuple of them for several variables.
        size: The sample size ``N``.
    """

    sample: Any
    size: sp.Symbol


Kind = TypeVar("Kind", bound=Sampled)


class Names:
    """Hands out names that the user's formulas do not use."""

    def __init__(self, *formulas: sp.Basic) -> None:
        nodes = walk(*formulas)
        self.taken = {node.name for node in nodes if isinstance(node, (*VARIABLES, AppliedUndef))}

    def take(self, wishes: str) -> str:
        """The first free name of those listed, or else a numbered one."""
        numbered = (f"{wishes.split()[0]}_{number}" for number in count(1))
        name = next(name for name in chain(wishes.split(), numbered) if name not in self.taken)
        self.taken.add(name)
        return name

    def real(self, wishes: str) -> sp.Symbol:
        return sp.Symbol(self.take(wishes), real=True)

    def function(self, wishes: str) -> sp.FunctionClass:
        return sp.Function(self.take(wishes))


def listed(variables: Variables, name: str) -> list[sp.Basic]:
    """One variable or several as a list; an entry ``p[k]`` stands for its array."""
    unordered = isinstance(variables, set | frozenset)
    found = list(as_tuple(sorted(variables, key=str) if unordered else variables))
    if len(found) == 1 and isinstance(found[0], sp.Indexed):
        found = [found[0].base]
    if not found or not all(isinstance(variable, VARIABLES) for variable in found):
        raise TypeError(f"{name} must be a SymPy symbol or several: got {variables!r}")
    if len(set(found)) < len(found):
        raise ValueError(f"{name} lists a symbol twice: {variables}")
    return found


class Model:
    """A sample of independent observations with one density.

    Attributes:
        samples: For each observed variable, the array of its values.
        formula: The density of one observation, as a product, where it is positive.
        extremes: Names for statistics that the steps know only by the facts in ``defining``,
            such as the largest observation.
        logarithm: ``log(formula)``, as a sum.
        prior: The prior as a product, and ``log_prior`` its logarithm as a sum.
        facts: The user's hypotheses, and ``given`` the same in terms of the sample.
        signs: Those hypotheses for one observation, and what positive factors need besides.
    """

    def __init__(
        self,
        density: object,
        observed: Variables,
        parameters: Variables,
        given: Iterable[Boolean],
        prior: sp.Expr = sp.S.One,
        *,
        scales: bool = True,
    ) -> None:
        """If ``scales``, a parameter that divides the density or is squared in it is positive."""
        self.density = term(density, "density")
        if isinstance(observed, sp.Indexed) and observed.indices[0] in free_variables(self.density):
            raise TypeError(
                f"write the density of one observation with a symbol in place of {observed}: "
                "the sample is made from that symbol"
            )
        self.observed, self.parameters = listed(observed, "x"), listed(parameters, "parameters")
        facts = hypotheses(given)
        self._validate(facts)
        self.names = Names(self.density, *facts, prior)
        self.size = sp.Symbol(self.names.take("N n M"), integer=True, positive=True)
        self.index = sp.Symbol(self.names.take("i n r"), integer=True)
        self.limit = sp.Tuple(self.index, 1, self.size)
        self.inside = [self.index >= 1, self.index <= self.size]
        self.samples = {x: sp.IndexedBase(x.name, **_assumptions(x)) for x in self.observed}
        self.extremes: dict[sp.Symbol, sp.Expr] = {}
        self.defining: list[Boolean] = []
        self.formula, support = _on_support(self.density, self.parameters)
        self.prior, believed = _on_support(prior, self.parameters)
        if self.observes(prior):
            raise ValueError("the prior must not depend on the observation")
        support += believed
        facts, support = (
            tuple(part for fact in some for part in self._by_extreme(fact))
            for some in (facts, support)
        )
        self.given = tuple(map(self.each, facts))
        self.facts = facts
        self.signs = Signs(facts, self.observed)
        # Where the density cannot tell θ from −θ and the prior can, both signs count.
        lopsided = (p for p in self.parameters if is_even(self.formula, p) > is_even(self.prior, p))
        self.signs.signed = frozenset(lopsided if scales else self.parameters)
        for fact in support:
            self.signs.assume(fact)
        self.logarithm = self.signs.logarithm(self.formula)
        for power in sorted(self.formula.atoms(sp.Pow), key=str):
            # A parameter that divides is a scale, even where only its square appears.
            if power.base in {*self.parameters} - self.signs.signed and power.exp.is_negative:
                self.signs.logarithm(power.base)
        self.logarithm = self.logarithm.replace(sp.Abs, self._magnitude)
        self.signs.signed = frozenset(self.parameters)
        self.log_prior = self.signs.logarithm(self.prior)

    def _validate(self, facts: tuple[Boolean, ...]) -> None:
        if not isinstance(self.density, sp.Expr) or self.density.is_Matrix:
            raise TypeError(f"density must be a scalar formula: got {self.density}")
        if any(isinstance(x, sp.MatrixSymbol) for x in self.observed):
            raise TypeError("an observation must be symbols or arrays (IndexedBase), not a matrix")
        if both := set(self.observed) & set(self.parameters):
            raise ValueError(f"{both.pop()} cannot be both the observation and a parameter")
        used = free_variables(self.density)
        # A flat density holds its observation only in the hypotheses that give its support.
        unseen = [] if self.observes(sp.Tuple(self.density, *facts)) else self.observed
        for parameter in (*self.parameters, *unseen):
            if parameter not in used:
                twin = any(variable.name == parameter.name for variable in used)
                cause = ": its symbol of that name has other assumptions" if twin else ""
                if parameter in unseen and not twin:
                    cause = f". If it is flat, give its support, as in given=[{parameter} > 0, …]"
                raise ValueError(f"the density does not depend on {parameter}{cause}")

    def _magnitude(self, inner: sp.Expr) -> sp.Expr:
        """``|inner|`` with its positive factors outside, so that a scale parts from the data."""
        factors = sp.Mul.make_args(sp.together(inner) if self.involves(inner) else inner)
        outside, inside = sp.sift(factors, lambda f: self.signs.shows(positive(f)), binary=True)
        return sp.Mul(*outside) * sp.Abs(sp.Mul(*inside)) if outside else sp.Abs(inner)

    def _by_extreme(self, fact: Boolean) -> list[Boolean]:
        """``x ≤ θ`` for the whole sample as ``x ≤ x_max ≤ θ``. The end counts as included."""
        if not (isinstance(fact, INEQUALITIES) and self.involves(fact) and self.observes(fact)):
            return [fact]
        end, data = (fact.gts - fact.lts).as_independent(*self.observed, as_Add=True)
        if self.involves(data):
            return [fact]
        kind, word, bound = Smallest, "min", sp.Ge
        if data.could_extract_minus_sign():
            kind, word, bound, data, end = Largest, "max", sp.Le, -data, -end
        name = self.names.real(f"{data.name if data.is_Symbol else 'm'}_{word}")
        self.extremes[name] = kind(self.at_index(data), self.limit)
        self.defining.append(self.each(bound(data, name)))
        return [bound(data, name), bound(name, -end).reversed]

    def at_index(self, expr: sp.Basic) -> sp.Basic:
        """``expr`` for observation ``i`` of the sample."""
        if isinstance(expr, sp.Indexed) and expr.base in self.samples:
            return self.samples[expr.base][(self.index, *expr.indices)]
        if expr in self.samples:
            return self.samples[expr][self.index]
        if not self.observes(expr):
            return expr
        return rebuild(expr, [self.at_index(arg) for arg in expr.args])

    def observes(self, expr: sp.Basic) -> bool:
        return not free_variables(expr).isdisjoint(self.observed)

    def involves(self, expr: sp.Basic) -> bool:
        """Whether ``expr`` depends on a parameter."""
        return not free_variables(expr).isdisjoint(self.parameters)

    def total(self, expr: sp.Expr) -> sp.Expr:
        """The sum of ``expr`` over the sample."""
        return over(sp.Sum, self.at_index(expr), self.limit)

    def each(self, fact: Boolean) -> Boolean:
        """``fact`` for every observation."""
        return for_each(self.at_index(fact), self.limit) if self.observes(fact) else fact

    def shows(self, fact: Boolean) -> bool:
        """Whether a fact about the whole sample follows from the hypotheses."""
        return Signs(map(self.each, (*self.signs.known, *self.signs.assumed))).shows(fact)

    @property
    def joint(self) -> Joint:
        """The density of the whole sample: of the first variable, given any others."""
        member, *inputs = (array[self.index] for array in self.samples.values())
        return Joint(self.at_index(self.formula), member, self.limit, inputs)

    def begin(self, kind: type[Kind], title: str) -> Kind:
        """A derivation with the model's hypotheses, and the step from its cases to one formula."""
        array, *inputs = self.samples.values()
        independent = Independent(array, given=inputs) if inputs else IID(array)
        sample = (array, *inputs) if inputs else array
        start = kind(title=title, given=(independent, *self.given), sample=sample, size=self.size)
        start = by_method(start).require(*map(self.each, self.signs.assumed))
        if self.formula == self.density or self.extremes:
            return start
        start = start.then(self.at_index(self.density), "The density", case=self.inside)
        return start.eq(self.at_index(self.formula), "one formula for every possible observation")

    def apart(self, start: Kind, facts: Iterable[Boolean]) -> Kind:
        """The derivation with each statistic as a free number, of which only ``facts`` are known.

        What is proved for every such number holds for the sums, and is much quicker to prove.
        """
        data = {*self.samples.values()}
        names = {name: v for name, v in start.where.items() if not free_variables(v) & data}
        return replace(start, given=tuple(facts), requires=(), where=names)

    def finish(self, derivation: Kind) -> Kind:
        """Say what the names in ``extremes`` stand for, so that their facts are no conditions."""
        given = tuple(dict.fromkeys((*derivation.given, *self.defining)))
        needs = tuple(fact for fact in derivation.requires if fact not in self.defining)
        where = {**self.extremes, **derivation.where}
        return replace(derivation, given=given, requires=needs, where=where)


def is_even(expr: sp.Expr, variable: sp.Basic) -> bool:
    """Whether ``expr`` is plainly the same at ``−variable``."""
    return variable.is_Symbol and substitute(expr, {variable: -variable}) == expr


def _assumptions(variable: sp.Basic) -> dict[str, bool]:
    facts = {name: True for name, holds in variable.assumptions0.items() if holds}
    return {**facts, "real": True}


def _on_support(
    density: sp.Expr, parameters: list[sp.Basic]
) -> tuple[sp.Expr, tuple[Boolean, ...]]:
    """A density that is written by cases, as one product and the set where that is its value."""
    factors, support = [], []
    for factor in sp.Mul.make_args(density):
        if isinstance(factor, sp.Heaviside):
            factor = sp.Piecewise((1, factor.args[0] >= 0), (0, True))
        if not isinstance(factor, sp.Piecewise):
            factors.append(factor)
            continue
        earlier: list[Boolean] = []
        live = []
        for value, condition in factor.args:
            if value != 0:
                live.append((value, sp.And(condition, *map(sp.Not, earlier)).to_nnf(), condition))
            earlier.append(condition)
        if len(live) == 1:
            factors.append(live[0][0])
        elif any(free_variables(where) & set(parameters) for _, where, _ in live):
            raise ValueError(
                "the density's cases must not depend on the parameters, unless it is 0"
            )
        else:
            factors += [value ** _indicator(where, condition) for value, where, condition in live]
        if len(live) < len(factor.args) or earlier[-1] != sp.true:
            support.append(sp.Or(*(c if isinstance(c, sp.Eq) else w for _, w, c in live)))
    return sp.Mul(*factors), hypotheses(support)


def _indicator(where: Boolean, condition: Boolean) -> sp.Expr:
    if isinstance(condition, sp.Eq):
        return sp.KroneckerDelta(*condition.args)
    if isinstance(where, sp.Ne):
        return 1 - sp.KroneckerDelta(*where.args)
    return sp.Piecewise((1, where), (0, True))
