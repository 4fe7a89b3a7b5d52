"""Probabilities that sum to 1, estimated through a Lagrange multiplier."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any

import sympy as sp
from sympy.logic.boolalg import Boolean

from derive.conclusion import Goal
from derive.derivation import stating
from derive.methods.estimation.model import Model, Names, listed
from derive.methods.estimation.peak import Estimate
from derive.methods.estimation.signs import for_each
from derive.methods.estimation.statements import Unbeaten, moved, through
from derive.render.formula import text
from derive.terms.binding import free_variables, fresh, over, substitute
from derive.terms.claim import hypotheses, walk
from derive.terms.logic import ForAll, bounds
from derive.terms.probability import renamed


@dataclass(frozen=True)
class Categories:
    """Probabilities and their counts: several symbols, or the entry of an array at ``limit``."""

    counts: dict[sp.Expr, sp.Expr]
    limit: sp.Tuple | None

    def total(self, term: Callable[[sp.Expr, sp.Expr], sp.Expr]) -> sp.Expr:
        """The sum of ``term(probability, count)`` over the categories."""
        body = sp.Add(*(term(p, count) for p, count in self.counts.items()))
        if self.limit is None:
            return body
        index, *ends = self.limit
        other = fresh(index, [body, self.limit])
        return over(sp.Sum, substitute(body, {index: other}), (other, *ends))

    def each(self, fact: Boolean) -> Boolean:
        return fact if self.limit is None or fact is sp.true else for_each(fact, self.limit)

    def spelled_out(self, fact: Boolean) -> Boolean:
        """A fact with a free index, such as ``p[k] ≤ 1/2``, as one about each category."""
        if self.limit is None:
            return fact
        ends = self.limit[1:]
        indices = {v for entry in fact.atoms(sp.Indexed) for v in free_variables(entry.indices[0])}
        loose = indices & free_variables(fact) - free_variables(sp.Tuple(*ends))
        for index in sorted(loose, key=str):
            fact = for_each(fact, (index, *ends))
        return fact

    @property
    def inside(self) -> list[Boolean]:
        """That the index, if there is one, is that of a category."""
        return [] if self.limit is None else [*bounds(*self.limit)]


def constraint(parameters: list[sp.Basic], facts: tuple[Boolean, ...]) -> Boolean | None:
    """The hypothesis that the parameters sum to 1, if there is one."""
    for fact in facts:
        if isinstance(fact, sp.Eq):
            total = (fact.lhs - fact.rhs + 1, fact.rhs - fact.lhs + 1)
            summands = [
                getattr(side.function, "base", None) for side in total if isinstance(side, sp.Sum)
            ]
            if sp.Add(*parameters) in total or summands == parameters:
                return fact
    return None


def on_simplex(
    density: sp.Expr, x: object, parameters: list[sp.Basic], facts: tuple[Boolean, ...]
) -> Estimate:
    """The estimate for a density whose logarithm is ``Σ count·log(probability)``."""
    total = constraint(parameters, facts)
    facts = tuple(fact for fact in facts if fact != total)
    observed = listed(x, "x")
    if len(observed) == 1 and _is_label(density, observed[0]) and not observed[0].is_integer:
        whole = {observed[0]: sp.Symbol(observed[0].name, integer=True)}
        density, *stated = substitute(sp.Tuple(density, *facts), whole)
        observed, facts = [*whole.values()], tuple(stated)
    product, ranges = _as_product(density, observed[0], parameters[0], total)
    model = Model(product, observed, parameters, (*facts, *ranges))
    summands, limit, rest = _summands(model)
    counts = _named(summands, limit, model.names, "n c")
    categories = Categories(counts, limit)
    start = model.begin(Estimate, "Maximum likelihood")
    start = start.define({counts[p]: model.total(summand) for p, summand in summands.items()})
    if product != density:
        start = start.then(model.at_index(density), "The density", case=model.inside)
        start = start.eq(model.at_index(product), "only the observed category has the exponent 1")
    height = categories.total(lambda p, count: count * sp.log(p))
    start = (
        start.then(model.joint, "The log-likelihood")
        .eq(model.joint.product, "the observations are independent")
        .then(sp.log(model.joint.product))
        .eq(model.total(model.logarithm), "the log of a product is the sum of the logs")
        .eq(height + (model.total(rest) if rest != 0 else 0), "gather the terms of each category")
    )
    counted = categories.total(lambda _, count: count)
    if model.shows(sp.Eq(start.unfold(counted), model.size)):
        mass = model.size
        start = start.then(counted).eq(mass, "each observation is counted once")
    else:
        mass = model.names.real("M C")
        start = start.define({mass: start.unfold(counted)})
    start = start.require(*(categories.each(count > 0) for count in counts.values()))
    lemma = _multiplier(model.apart(start, ()), model, categories, height, mass)
    gaps = _named(counts, limit, model.names, "d e")
    values = {gaps[p]: p * mass - n - n * sp.log(p * mass / n) for p, n in counts.items()}
    steps = _highest(lemma.define(values), categories, gaps, mass).steps
    equations = tuple(map(start.unfold, lemma.equations))
    start = replace(start.define(values), steps=steps, equations=equations)
    return _ended(start, model, categories, height, mass)


def _ended(
    start: Estimate, model: Model, categories: Categories, height: sp.Expr, mass: sp.Expr
) -> Estimate:
    """The shares of the sample are the estimate for those samples whose shares are allowed."""
    shares = {p: count / mass for p, count in categories.counts.items()}
    result = {p: start.unfold(share) for p, share in shares.items()}
    constraints = [categories.spelled_out(fact) for fact in model.given if model.involves(fact)]
    for fact in constraints:
        if not model.shows(substitute(fact, moved(result))):
            start = start.require(substitute(fact, moved(shares)))
    whole = sp.Eq(categories.total(lambda p, _: p), 1)
    start = replace(start, given=(*start.given, whole))
    statement = _Shares(
        objective=height,
        parameters=tuple(shares),
        named={result[p]: share for p, share in shares.items()},
        constraints=(*constraints, whole, *filter(model.involves, start.requires)),
        counted=sp.Eq(categories.total(lambda _, count: count), mass),
        climb=_by_tangents(categories, height, mass),
        example=_evenly(categories),
    )
    return replace(stating(replace(start, where={}), statement, result), where=start.where)


def _evenly(categories: Categories) -> tuple[Boolean, ...]:
    """One observation of each named category, at equal chances: a search seldom hits a simplex."""
    share = sp.Rational(1, len(categories.counts))
    pairs = categories.counts.items() if categories.limit is None else ()
    return tuple(fact for p, n in pairs for fact in (sp.Eq(p, share), sp.Eq(n, 1)))


def _by_tangents(categories: Categories, height: sp.Expr, mass: sp.Expr) -> tuple[Goal, ...]:
    """Named categories are raised to their tangents one at a time, which keeps each proof short."""
    if categories.limit is not None:
        return ()
    rises = (
        n * sp.log(n / mass) + p * mass - n - n * sp.log(p) for p, n in categories.counts.items()
    )
    return through(*accumulate(rises, initial=height))


@dataclass(frozen=True, kw_only=True)
class _Shares(Unbeaten):
    """The claim is about any counts with the total that the steps give them."""

    counted: Boolean
    example: tuple[Boolean, ...]

    def about(self, result: Any) -> Goal:
        goal, known = super().about(result), (self.counted,)
        needs = tuple(replace(need, case=(*need.case, *known)) for need in goal.needs)
        return replace(goal, known=known, needs=needs, example=self.example)


def _named(
    probabilities: Iterable[sp.Expr], limit: sp.Tuple | None, names: Names, wishes: str
) -> dict[sp.Expr, sp.Expr]:
    """A name for each category: numbered symbols, or the entry of an array."""
    if limit is None:
        return {p: names.real(f"{wishes[0]}_{k}") for k, p in enumerate(probabilities, 1)}
    return dict.fromkeys(probabilities, sp.IndexedBase(names.take(wishes), real=True)[limit[0]])


def _is_label(density: sp.Expr, x: sp.Basic) -> bool:
    """Whether the observation is the number of a category."""
    return (
        any(x in node.args for node in density.atoms(sp.Indexed, sp.KroneckerDelta)) and x.is_Symbol
    )


def _as_product(
    density: sp.Expr, x: sp.Basic, p: sp.Basic, total: Boolean | None
) -> tuple[sp.Expr, list[Boolean]]:
    """``p[x]`` as ``Π p[k]**δ(x, k)``, and the range of ``x`` in which the two agree."""
    if not isinstance(p, sp.IndexedBase) or not _is_label(density, x):
        return density, []
    names = Names(density, *([total] if total is not None else []))
    stated = walk(density, *([total] if total is not None else []))
    limits = (node.limits[0] for node in stated if isinstance(node, sp.Sum | sp.Product))
    count = sp.Symbol(names.take("K C"), integer=True, positive=True)
    k, low, high = next(limits, (sp.Symbol(names.take("k j"), integer=True), 1, count))
    every = sp.Symbol(k.name, integer=True)
    product = over(sp.Product, p[k] ** sp.KroneckerDelta(x, k), (k, low, high))
    return renamed(density, {p[x]: product}), [
        x >= low,
        x <= high,
        *([] if p.is_positive else [ForAll(every, p[every] > 0)]),
    ]


def _summands(model: Model) -> tuple[dict[sp.Expr, sp.Expr], sp.Tuple | None, sp.Expr]:
    """What multiplies each log probability, the range of categories, and the terms left over."""
    moving, fixed = sp.sift(sp.Add.make_args(model.logarithm), model.involves, binary=True)
    body, limit, probabilities = sp.Add(*moving), None, model.parameters
    if isinstance(body, sp.Sum):
        body, limit = body.function, body.limits[0]
        probabilities = [p[limit[0]] for p in model.parameters if isinstance(p, sp.IndexedBase)]
    body = sp.expand_mul(body)
    summands = {p: body.coeff(sp.log(p)) for p in probabilities}
    rest = sp.expand_mul(body - sp.Add(*(count * sp.log(p) for p, count in summands.items())))
    if not summands or 0 in summands.values() or model.involves(sp.Tuple(rest, *summands.values())):
        raise ValueError(
            "an array of parameters, or parameters that sum to 1, must be probabilities that the "
            "density raises to powers; for other models, use numeric.maximum_likelihood"
        )
    inner = over(sp.Sum, rest, limit) if limit is not None and rest != 0 else rest
    return summands, limit, sp.Add(*fixed, inner)


def _multiplier(
    start: Estimate, model: Model, categories: Categories, height: sp.Expr, mass: sp.Expr
) -> Estimate:
    """The stationary point of the Lagrangian, and the multiplier that makes it sum to 1."""
    multiplier = sp.Symbol(model.names.take("lambda nu"), positive=True)
    lagrangian = height - multiplier * (categories.total(lambda p, _: p) - 1)
    heading = "A Lagrange multiplier for the constraint"
    positive = [categories.each(p > 0) for p in categories.counts]
    equations: list[sp.Eq] = []
    for p, count in categories.counts.items():
        line = _given(start, *positive).then(
            sp.Derivative(lagrangian, p), heading, case=categories.inside
        )
        start = line.eq(
            count / p - multiplier, "0 when the probability is the count over the multiplier"
        )
        heading, equations = "", [*equations, sp.Eq(start.result, 0, evaluate=False)]
    counted = sp.Eq(categories.total(lambda _, count: count), mass)
    start = _given(start, counted).then(categories.total(lambda _, count: count / multiplier))
    note = f"this must be 1, so {text(sp.Eq(multiplier, mass))}"
    return replace(start.eq(mass / multiplier, note), equations=tuple(equations))


def _highest(
    start: Estimate, categories: Categories, gaps: dict[sp.Expr, sp.Expr], mass: sp.Expr
) -> Estimate:
    """Gibbs' inequality: each category's term falls short of a linear bound by its gap."""
    heading, facts = "No other probabilities do better", [mass > 0]
    for p, n in categories.counts.items():
        line = _given(start, p > 0, n > 0, mass > 0).then(gaps[p], heading)
        start, heading = line.ge(0, "log u ≤ u − 1"), ""
        facts += map(categories.each, (p > 0, n > 0))
    total, counts = categories.total(lambda p, _: p), categories.total(lambda _, n: n)
    loss = categories.total(lambda p, n: n * sp.log(p) - n * sp.log(n / mass))
    start = _given(start, *facts).then(loss)
    start = start.eq(mass * total - counts - categories.total(lambda p, _: gaps[p]), "use the gaps")
    start = _given(replace(start, where={}), *(categories.each(gap >= 0) for gap in gaps.values()))
    start = start.le(mass * total - counts, "no gap is negative")
    return _given(start, sp.Eq(total, 1), sp.Eq(counts, mass)).eq(0, "the probabilities sum to 1")


def _given(start: Estimate, *facts: Boolean) -> Estimate:
    """The lemma with only those of its facts that the next steps use: more would slow them."""
    return replace(start, given=hypotheses(facts))
