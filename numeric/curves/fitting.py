"""``curve_fit``: least squares for a symbolic model."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import sympy as sp

from derive.terms.binding import free_variables
from derive.terms.claim import term
from numeric.curves.curve import Curve
from numeric.curves.search import bounds, least_squares
from numeric.data import check_weights
from numeric.solvers.layout import Layout, read_data
from numeric.solvers.likelihood import Estimate
from numeric.solvers.outcome import Array, Trace, Visit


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
    whole = _curve(term(model, "model"), layout, arrays, target, weights)
    with np.errstate(all="ignore"):
        curve = _counted(whole, layout)
        ending, (visits, inverse, residuals), rank = least_squares(curve, layout)
        ending.announce("curve_fit")
        freedom = len(curve.target) - rank
        variance = residuals.dot(residuals) / freedom if freedom else np.nan
        errors = (
            residuals / curve.weighted(np.ones(1)) if curve is whole else whole.errors(ending.point)
        )
        covariance = variance * inverse
        return CurveFit(
            status=ending.status,
            reason=ending.reason,
            params=layout.by_symbol(ending.point),
            stderr=layout.by_symbol(np.sqrt(covariance.diagonal())),
            covariance=covariance,
            trace=Trace.of(layout.names(curve.model), [Visit(k, *v) for k, v in enumerate(visits)]),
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
    return Curve(model, layout.symbols, used, target.ravel(), weights)


def _counted(curve: Curve, layout: Layout) -> Curve:
    """The observations that have any weight, if a fit to them can begin at the start."""
    rows = np.arange(len(curve.target))
    if curve.weights is not None and not curve.weights.all():
        rows = np.flatnonzero(curve.weights)
        data = {s: v[rows] if v.ndim else v for s, v in curve.data.items()}
        curve = replace(curve, data=data, target=curve.target[rows], weights=curve.weights[rows])
    start = layout.start
    if len(rows) < len(start):
        raise ValueError(f"{len(start)} parameters need as many observations: got {len(rows)}")
    low, high = bounds(curve)
    for k in ((start < low) | (start > high)).nonzero()[0]:
        raise ValueError(f"start[{layout.symbols[k]}] does not have the sign that was declared")
    for name, values in (("", curve.residuals(start)), ("'s Jacobian", curve.jacobian(start))):
        if not np.isfinite(values).all():
            row = rows[np.argwhere(~np.isfinite(values))[0, -1]]
            raise ValueError(f"at the start, the model{name} is not finite for observation {row}")
    return curve
