"""Proposals for where a log-likelihood peaks, one parameter at a time. The kernel judges them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import sympy as sp
from sympy.logic.boolalg import Boolean

from derive.methods.estimation.model import INEQUALITIES, Model
from derive.methods.estimation.signs import Signs, positive
from derive.methods.estimation.sufficient import Entangled, Statistics
from derive.terms.binding import free_variables, substitute


@dataclass(frozen=True)
class Stage:
    """The best value of one parameter, with the earlier ones at theirs.

    Attributes:
        fixed: The values of the earlier parameters.
        summand: The derivative of one observation's log density.
        score: The derivative of the whole objective, in terms of statistics.
        point: Where the objective peaks; it may depend on the later parameters.
        name: What the steps call that point.
        rising: For a peak at an end of the domain, the sign of the score; else ``None``.
        needs: What the data must meet for the point to be a peak within the domain.
    """

    parameter: sp.Symbol
    fixed: dict[sp.Symbol, sp.Expr]
    summand: sp.Expr
    score: sp.Expr
    point: sp.Expr
    name: sp.Expr
    rising: bool | None
    needs: tuple[Boolean, ...]


def slope(expr: sp.Expr, parameter: sp.Symbol) -> sp.Expr:
    """The derivative, term by term and with every symbol taken to be real."""
    real = {s: sp.Dummy(real=True) for s in expr.free_symbols if s.is_Symbol and not s.is_real}
    derivative = expr.xreplace(real).diff(real.get(parameter, parameter))
    derivative = derivative.xreplace({dummy: symbol for symbol, dummy in real.items()})
    return sp.Add(*map(sp.factor_terms, sp.Add.make_args(derivative)))


class Planner:
    """Finds stages that together reach the peak of ``Σ log density + log_prior``."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.statistics = Statistics(model)
        self.facts = [*model.signs.known, *model.signs.assumed]

    def stages(self) -> list[Stage] | None:
        """The stages in order, or ``None`` if some parameter has no closed form."""
        stages: list[Stage] = []
        fixed: dict[sp.Symbol, sp.Expr] = {}
        known = [fact for fact in self.facts if not self.model.observes(fact)]
        while remaining := [p for p in self.model.parameters if p not in fixed]:
            # A peak that is free of the other parameters keeps the later stages simple.
            ranked = {p: rank for p in remaining if (rank := self._rank(p, fixed)) is not None}
            if not ranked:
                return None
            stage = self._stage(min(ranked, key=ranked.__getitem__), fixed, known)
            if stage is None:
                return None
            stages.append(stage)
            move = {stage.parameter: stage.name}
            fixed = {**{p: substitute(value, move) for p, value in fixed.items()}, **move}
            known = [substitute(fact, move) for fact in (*known, *stage.needs)]
        return stages

    def _score(self, parameter: sp.Symbol, fixed: dict, statistics: Statistics) -> tuple:
        summand = slope(substitute(self.model.logarithm, fixed), parameter)
        prior = slope(substitute(self.model.log_prior, fixed), parameter)
        return summand, statistics.total(summand) + prior

    def _rank(self, parameter: sp.Symbol, fixed: dict) -> int | None:
        """How many other parameters the peak depends on; ``None`` if no peak is found."""
        taken = set(self.model.names.taken)
        try:
            score = self._score(parameter, fixed, Statistics(self.model))[1]
        except Entangled:
            return None
        finally:
            self.model.names.taken = taken
        points = [*_roots(score, parameter), *(end for end, _ in self._ends(parameter))]
        return min(
            (len(free_variables(p) & {*self.model.parameters}) for p in points), default=None
        )

    def _ends(self, parameter: sp.Symbol) -> Iterator[tuple[sp.Expr, bool]]:
        """The observations that bound the parameter, and whether each does so from above."""
        for fact in self.facts:
            if isinstance(fact, INEQUALITIES) and fact.rhs in self.model.extremes:
                if fact.lhs == parameter:
                    yield fact.rhs, fact.lts == parameter

    def _stage(self, parameter: sp.Symbol, fixed: dict, known: list[Boolean]) -> Stage | None:
        summand, score = self._score(parameter, fixed, self.statistics)
        roots = [(root, None) for root in _roots(score, parameter)]
        for point, rising in roots or self._ends(parameter):
            needs = self._needs(parameter, point, score, known, rising)
            if needs is not None and not any(map(self.model.involves, needs)):
                loose = self.model.involves(point) or point.is_Symbol and rising is not None
                name = point if loose else self.model.names.real(f"{parameter.name}_hat")
                return Stage(parameter, fixed, summand, score, point, name, rising, needs)
        return None

    def _needs(
        self,
        parameter: sp.Symbol,
        point: sp.Expr,
        score: sp.Expr,
        known: list[Boolean],
        rising: bool | None,
    ) -> tuple[Boolean, ...] | None:
        """Plain conditions under which ``point`` is a peak in the domain; ``None`` if it cannot be."""
        others = [fact for fact in known if parameter not in free_variables(fact)]
        signs = Signs(others, self.statistics.summands)
        limits = [fact for fact in known if fact not in others]
        limits += [sp.Gt(parameter, 0, evaluate=False)] if parameter.is_nonnegative else []
        limits += [sp.Lt(parameter, 0, evaluate=False)] if parameter.is_nonpositive else []
        gaps = [fact.gts - fact.lts for fact in limits if isinstance(fact, INEQUALITIES)]
        radicands = [node.base for node in point.atoms(sp.Pow) if not node.exp.is_integer]
        inner = radicands + [node.args[0] for node in point.atoms(sp.log) if node.args[0].is_Mul]
        if rising is None and not radicands:
            gaps.append(-slope(score, parameter))
        gaps = [sp.factor(substitute(gap, {parameter: point})) for gap in gaps]
        if rising is not None:
            # Only this end is reached: bounds that involve later parameters stay theirs.
            gaps = [gap for gap in gaps if gap != 0 and not self.model.involves(gap)]
        if any(root.is_Add for root in radicands):
            # The sign of a surd is a poor condition, and that of the statistics usually settles it.
            inner = sorted(free_variables(point) & set(self.statistics.summands), key=str) + inner
        try:
            for gap in (*inner, *gaps):
                if not signs.shows(positive(gap)):
                    signs.logarithm(gap)
        except ValueError:
            return None
        return _fewest(signs)


def _fewest(signs: Signs) -> tuple[Boolean, ...]:
    """The assumed facts, without those that the rest imply."""
    kept = list(signs.assumed)
    for fact in sorted(kept, key=sp.count_ops, reverse=True):
        rest = [other for other in kept if other != fact]
        if rest and Signs([*signs.known, *rest]).shows(fact):
            kept = rest
    return tuple(kept)


def _roots(score: sp.Expr, parameter: sp.Symbol) -> list[sp.Expr]:
    """The zeros of a score that is a short polynomial in the parameter, or in one function of it.

    Those that are positive for positive data come first.
    """
    positives = {s: sp.Dummy(s.name, positive=True) for s in sorted(score.free_symbols, key=str)}
    variable = positives.get(parameter)
    numerator = sp.numer(sp.together(sp.expand(score.xreplace(positives))))
    found = []
    for factor in sp.Mul.make_args(sp.factor(numerator)):
        base = factor.base if factor.is_Pow and factor.exp.is_Integer else factor
        if base.is_Add and base.has(variable):
            found += _zeros(base, variable)
    found.sort(key=lambda root: not _at_ones(root).is_positive)
    return [root.xreplace({dummy: s for s, dummy in positives.items()}) for root in found]


def _zeros(expr: sp.Expr, variable: sp.Dummy) -> list[sp.Expr]:
    generators = [generator for generator in sp.Poly(expr).gens if generator.has(variable)]
    if len(generators) != 1:
        return []
    (generator,), value = generators, sp.Dummy(real=True)
    polynomial = sp.Poly(expr, generator)
    if polynomial.length() == 2 and polynomial.degree() > 1 and generator == variable:
        generator, coefficients = variable ** polynomial.degree(), polynomial.coeffs()
    else:
        coefficients = polynomial.all_coeffs()
    if len(coefficients) == 2:
        values = [_tidy(-coefficients[1] / coefficients[0])]
    elif len(coefficients) == 3:
        a, b, c = coefficients if not coefficients[0].is_negative else [-k for k in coefficients]
        values = [(-b + sign * sp.sqrt(sp.expand(b**2 - 4 * a * c))) / (2 * a) for sign in (1, -1)]
    else:
        return []
    inverse = _inverse(generator, variable, value)
    return [] if inverse is None else [_held(inverse, value, found) for found in values]


def _inverse(generator: sp.Expr, variable: sp.Dummy, value: sp.Dummy) -> sp.Expr | None:
    """The variable, in terms of the ``value`` of a nest of monotone functions of it."""
    if generator == variable:
        return value
    moving = [arg for arg in generator.args if arg.has(variable)]
    if len(moving) != 1:
        return None
    if generator.is_Add or generator.is_Mul:
        rest = generator.as_independent(variable)[0]
        undone = value - rest if generator.is_Add else value / rest
    elif generator.is_Pow:
        base, exponent = generator.args
        undone = value ** (1 / exponent) if base == moving[0] else sp.log(value) / sp.log(base)
    elif isinstance(generator, sp.exp | sp.log):
        undone = generator.inverse()(value)
    else:
        return None
    inner = _inverse(moving[0], variable, value)
    return None if inner is None else inner.xreplace({value: undone})


def _held(inverse: sp.Expr, value: sp.Dummy, found: sp.Expr) -> sp.Expr:
    """``inverse`` at ``found``, keeping ``√(S/N)`` whole where SymPy would part it."""
    if inverse.is_Pow and inverse.base == value:
        return sp.Pow(found, inverse.exp, evaluate=False)
    return inverse.xreplace({value: found})


def _tidy(expr: sp.Expr) -> sp.Expr:
    return sp.factor_terms(sp.cancel(expr))


def _at_ones(expr: sp.Expr) -> sp.Expr:
    return expr.xreplace(dict.fromkeys(expr.free_symbols, sp.S.One))
