"""``curve_fit``: least squares for a symbolic model."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy as sp

from derive.terms.binding import free_variables
from numeric.curves.curve import Curve, model_of
from numeric.curves.polish import Linearisation
from numeric.curves.search import least_squares
from numeric.data import check_weights
from numeric.solvers.layout import Layout, exact, read_data
from numeric.solvers.likelihood import Estimate
from numeric.solvers.outcome import Array, Trace
from numeric.solvers.progress import Progress


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CurveFit(Estimate):
    """An ``Estimate`` whose errors are scaled by the residual variance.

    Attributes:
        residuals: The target minus the model.
        residual_sd: The root of the weighted sum of their squares over the degrees of freedom.
    """

    residuals: Array
    residual_sd: float


def curve_fit(
    model: sp.Expr,
    data: Mapping[sp.Basic, Any],
    target: Any,
    start: Mapping[sp.Basic, float],
    *,
    weights: Any = None,
) -> CurveFit:
    """Minimise Σ weight·(target − model)², with the model's derived Jacobian.

    Args:
        model: A formula in the symbols of ``data`` and ``start``.
        data: For each predictor an array like ``target``, and for each known constant a number.
        target: The observed values.
        start: The first value of each parameter. One that is declared positive stays so.
        weights: One for each observation, such as 1/σ².

    Warns:
        ConvergenceWarning: If the result is not a minimum.
    """
    beside = {"target": target} if weights is None else {"target": target, "weights": weights}
    layout, arrays = Layout(start), read_data(data, "rows", **beside)
    shape = np.shape(target)
    target, weights = arrays.pop("target"), arrays.pop("weights", None)
    whole = _curve(exact(model, "model"), layout, arrays, target, weights)
    with np.errstate(all="ignore"), Progress("curve_fit") as progress:
        first = _first(whole, layout)
        curve = first.curve
        ending, visits, inverse, rank, residuals = least_squares(first, layout, progress)
        ending.announce("curve_fit")
        errors = whole.errors(ending.point)
        if residuals is None:
            residuals = curve.weighted(errors if curve is whole else curve.errors(ending.point))
        elif curve is whole:
            errors = residuals / curve.weighted(np.ones(1))
        squares, freedom = float(residuals.dot(residuals)), len(curve.target) - rank
        variance = squares / freedom if freedom else np.nan
        visits[-1] = visits[-1]._replace(value=squares)
        trace = Trace.of(layout.names(curve.model.expr), visits)
        trace.steps[:] = range(len(visits))
        covariance = variance * inverse
        return CurveFit(
            status=ending.status,
            reason=ending.reason,
            params=layout.by_symbol(ending.point),
            stderr=layout.by_symbol(np.sqrt(covariance.diagonal())),
            covariance=covariance,
            trace=trace,
            residuals=-errors.reshape(shape),
            residual_sd=float(np.sqrt(variance)),
        )


def _curve(model: sp.Expr, layout: Layout, data: dict, target: Array, weights: Any) -> Curve:
    layout.check(model, data, "model")
    for symbol in (*layout.symbols, *data):
        if not isinstance(symbol, sp.Symbol):
            raise TypeError(f"{symbol} must be a plain Symbol: write the model for one observation")
    arrays = {f"data[{symbol.name}]": value for symbol, value in data.items() if value.ndim}
    if weights is not None:
        check_weights(weights)
        arrays["weights"] = weights
    for name, array in arrays.items():
        if array.shape != target.shape:
            raise ValueError(f"{name} has shape {array.shape}, but target has shape {target.shape}")
    used = {s: v.ravel() if v.ndim else v for s, v in data.items() if s in free_variables(model)}
    weights = None if weights is None else weights.ravel()
    known = tuple((symbol, values.ndim) for symbol, values in used.items())
    return Curve(model_of(model, layout.symbols, known), used, target.ravel(), weights)


def _first(whole: Curve, layout: Layout) -> Linearisation:
    """The start, on the observations that have any weight, if a fit to them can begin there."""
    counted = whole.weights is None or whole.weights.all()
    curve, start = whole if counted else whole.part(whole.weights != 0), layout.start
    if (count := len(curve.target)) < len(start):
        raise ValueError(f"{len(start)} parameters need as many observations: got {count}")
    for k in ((start < curve.model.low) | (start > curve.model.high)).nonzero()[0]:
        raise ValueError(f"start[{layout.symbols[k]}] does not have the sign that was declared")
    first = Linearisation(curve, start)
    if not first.defined:
        rows = np.arange(count) if whole.weights is None else np.flatnonzero(whole.weights)
        table = curve.table(start)
        for name, values in (("", table[-1]), ("'s Jacobian", table[:-1])):
            for row in rows[np.argwhere(~np.isfinite(values))[:1, -1]]:
                raise ValueError(
                    f"at the start, the model{name} is not finite for observation {row}"
                )
    return first
