"""``maximum_likelihood``: numeric MLE and MAP estimates, with standard errors."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import sympy as sp
from sympy.logic.boolalg import Boolean

from derive.terms.binding import fold, free_variables, fresh, substitute
from derive.terms.claim import hypotheses, term
from numeric.solvers.curvature import Curvature
from numeric.solvers.densities import logarithm, supported, value_of
from numeric.solvers.layout import Layout, Values, read_data
from numeric.solvers.minimizing import pose, solve
from numeric.solvers.objective import RowSum
from numeric.solvers.outcome import Array, Outcome, Trace
from numeric.solvers.region import Confined
from numeric.solvers.smoothing import rounded
from numeric.solvers.table import table


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Estimate(Outcome):
    """Estimated parameters and their uncertainty.

    Attributes:
        params: The value of each symbol of ``start``.
        stderr: The standard error of each; NaN where there is none.
        covariance: Of the parameters, laid end to end in the order of ``start``.
        trace: The points on the way.
    """

    params: Values
    stderr: Values
    covariance: Array
    trace: Trace

    def __repr__(self) -> str:
        values = np.concatenate(list(self.params.values()), axis=None)
        errors = np.sqrt(self.covariance.diagonal())
        cells = table({"": self.trace.names, "estimate": values, "stderr": errors})
        return f"{self.status}: {self.reason}\n{cells}"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LikelihoodEstimate(Estimate):
    """An ``Estimate`` that also has ``log_likelihood``, the log density of the data at it."""

    log_likelihood: float


def maximum_likelihood(
    density: sp.Expr,
    data: Mapping[sp.Basic, Any],
    start: Mapping[sp.Basic, Any],
    *,
    prior: sp.Expr | None = None,
    given: Iterable[Boolean] = (),
) -> LikelihoodEstimate:
    """Maximise the likelihood of independent observations, or with ``prior`` the posterior.

    Standard errors come from the inverse of the observed information: the derived Hessian of the
    negative log-likelihood, or log-posterior. There are none on an edge or a kink.

    Args:
        density: The density or probability of one observation, as it is printed.
        data: For each other symbol, an array with a row for each observation, or a known number.
        start: The first value of each parameter: a number for a ``Symbol``, else an array.
        prior: A density of the parameters; it need not be normalised.
        given: Constraints, as for ``minimize``.

    Warns:
        ConvergenceWarning: If the result is not a maximum.
    """
    layout, values = Layout(start), read_data(data)
    density, prior = term(density, "density"), term(1 if prior is None else prior, "prior")
    layout.check(sp.Tuple(density, prior), values, "density")
    given = hypotheses(given)
    used = free_variables(sp.Tuple(density, prior, *given))
    rows = _Observations(sp.Tuple(density, *given), {s: values[s] for s in values if s in used})
    read_data({symbol: data[symbol] for symbol in rows.entries}, "rows")
    known = rows.data | layout.by_symbol(layout.start)
    density, *given = (substitute(formula, rows.entries) for formula in (density, *given))
    with np.errstate(all="ignore"):
        rows.check_support(logarithm(density, known), known)
        (density, edges), (prior, bounds) = (supported(e, layout.symbols) for e in (density, prior))
        log_density, log_prior = logarithm(density, known), logarithm(prior, known)
        function = rows.posed(log_density, log_prior, layout, [*given, *edges, *bounds])
        ending, visits = solve(function)
        ending.announce("maximum_likelihood")
        covariance = _covariance(function, ending.point) if ending.status else None
        if covariance is None:
            covariance = np.full((len(ending.point),) * 2, np.nan)
        params = layout.by_symbol(ending.point)
        return LikelihoodEstimate(
            status=ending.status,
            reason=ending.reason,
            params=params,
            stderr=layout.by_symbol(np.sqrt(covariance.diagonal())),
            covariance=covariance,
            trace=Trace.of(layout.names(function.objective.expr), visits),
            log_likelihood=-ending.value
            - float(value_of(log_prior, rows.data | params) if log_prior != 0 else 0),
        )


class _Observations:
    """Data whose arrays have one row for each observation.

    Attributes:
        entries: Each observed symbol as an entry of its array.
        data: The values, with those arrays in place of the symbols.
    """

    def __init__(self, formulas: sp.Basic, data: Values) -> None:
        index, self._size = (fresh(sp.Symbol(s, integer=True), [formulas]) for s in ("row", "rows"))
        ranks = {entry.base: entry.rank for entry in formulas.atoms(sp.Indexed)}
        self.entries: dict[sp.Basic, sp.Basic] = {}
        self.data, self._arrays, lengths = {}, [], {}
        for symbol, value in data.items():
            rank = ranks.get(symbol, 0)
            if value.ndim == rank or isinstance(symbol, sp.MatrixSymbol):
                self.data[symbol] = value
                continue
            if value.ndim != rank + 1:
                raise ValueError(f"data[{symbol}] must be {rank + 1}-D: its shape is {value.shape}")
            base = sp.IndexedBase(symbol.name, real=True)
            others = sp.symbols(f"column_:{rank}", integer=True)
            self.entries[symbol] = (
                sp.Lambda(others, base[(index, *others)]) if rank else base[index]
            )
            self.data[base], lengths[symbol] = value, len(value)
            self._arrays.append(base)
        if len(set(lengths.values())) != 1:
            found = ", ".join(f"{symbol} has {length}" for symbol, length in lengths.items())
            raise ValueError(
                "the arrays in data must have one row for each observation: "
                + (found or "none has any")
            )
        starts = (low for s in formulas.atoms(sp.Sum) for _, low, _ in s.limits if low.is_Integer)
        first = min(starts, default=0)
        self._limit, self._count = (index, first, first + self._size - 1), max(lengths.values())

    def check_support(self, log_density: sp.Expr, known: Values) -> None:
        # With no array under it, a sum would have no shape to take its length from.
        varies = self._limit[0] in free_variables(log_density)
        beside = [fold(sp.Sum, log_density, [self._limit])] * varies
        bad = np.flatnonzero(~np.isfinite(value_of(log_density, known, *beside)))
        if len(bad):
            raise ValueError(
                f"at the start, the density is not positive for {len(bad)} of the observations, "
                f"the first at index {bad[0]}: check that they lie in its support, and that start "
                "is valid"
            )

    def posed(
        self, log_density: sp.Expr, log_prior: sp.Expr, layout: Layout, given: list[Boolean]
    ) -> Confined:
        """Minus the log-posterior."""
        if self._limit[0] not in free_variables(log_density):
            return pose(-self._count * log_density - log_prior, layout, self.data, given, "density")
        # Each part of the rows bears its share of the prior.
        expr = -fold(sp.Sum, log_density, [self._limit]) - log_prior * self._size / self._count
        function = pose(expr, layout, self.data, given, "density")
        data = function.objective.data
        arrays = tuple(array for array in self._arrays if array in data)
        return replace(function, objective=RowSum(expr, layout, data, arrays=arrays))


def _covariance(function: Confined, point: Array) -> Array | None:
    """The inverse information, unless the point is held by a kink or an edge."""
    curvature = Curvature(function.hessian(point))
    value, gradient = function.slope(point)
    if curvature.falling is not None or not gradient @ curvature.solve(gradient) < 1e-10:
        return None
    covariance = function.along(function.along(curvature.inverse()).T)
    unknown = curvature.undetermined()
    objective = function.objective
    if rounded(objective.expr, objective.layout.symbols) != objective.expr:
        # The Hessian misses what kinks add to the curvature, and over a fraction of a standard
        # error they show as a greater rise than it predicts.
        for k, step in enumerate(covariance / np.sqrt(covariance.diagonal())[:, None] / 4):
            rise = sum(objective.slope(point + sign * step)[0] - value for sign in (1, -1))
            unknown[k] |= 16 * rise > 1.5
    covariance[unknown] = covariance[:, unknown] = np.nan
    return covariance
