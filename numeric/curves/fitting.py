"""``curve_fit``: least squares for a symbolic model."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import sympy as sp

from derive.terms.binding import free_variables, fresh, rebuild, substitute
from derive.terms.claim import term
from numeric.curves.curve import Curve
from numeric.curves.polish import Linearisation, polish
from numeric.solvers.arrays import finite, sample_weights
from numeric.solvers.guarded import confirmable
from numeric.solvers.layout import Layout, read_values
from numeric.solvers.likelihood import Estimate
from numeric.solvers.minimizing import pose, solve
from numeric.solvers.outcome import Array, Ending, Status, Trace

_EVALUATIONS = 2000  # for one search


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
    layout, target = Layout(start), finite(target, "target")
    curve = _curve(term(model, "model"), layout, read_values(data, "data"), target, weights)
    with np.errstate(all="ignore"):
        ending, points, inverse, errors = _least_squares(curve, layout)
        ending.announce("curve_fit")
        local = Linearisation(curve, ending.point)
        freedom = np.count_nonzero(curve.weights) - local.rank
        variance = curve.weights @ errors**2 / freedom if freedom else np.nan
        covariance = variance * (local.root @ local.root.T if inverse is None else inverse)
        unknown = local.undetermined | (not ending.status)
        covariance[unknown] = covariance[:, unknown] = np.nan
        return CurveFit(
            status=ending.status,
            reason=ending.reason,
            params=layout.by_symbol(ending.point),
            stderr=layout.by_symbol(np.sqrt(covariance.diagonal())),
            covariance=covariance,
            trace=Trace.of(layout.names(curve.model), points),
            residuals=-errors.reshape(target.shape),
            residual_sd=float(np.sqrt(variance)),
        )


def _curve(model: sp.Expr, layout: Layout, data: dict, target: Array, weights: Any) -> Curve:
    layout.check(model, data, "model")
    for symbol in (*layout.symbols, *data):
        if not isinstance(symbol, sp.Symbol):
            raise TypeError(f"{symbol} must be a plain Symbol: write the model for one observation")
    weights = np.ones_like(target) if weights is None else sample_weights(weights)
    for name, array in {
        "weights": weights,
        **{f"data[{s}]": v for s, v in data.items() if v.ndim},
    }.items():
        if array.shape != target.shape:
            raise ValueError(f"{name} has shape {array.shape}, but target has shape {target.shape}")
    if (count := np.count_nonzero(weights)) < len(layout.start):
        raise ValueError(f"{len(layout.start)} parameters need as many observations: got {count}")
    used = {s: v.ravel() if v.ndim else v for s, v in data.items() if s in free_variables(model)}
    curve = Curve(model, layout.symbols, used, target.ravel(), weights.ravel())
    low, high = _bounds(curve)
    for k in np.flatnonzero((layout.start < low) | (layout.start > high))[:1]:
        raise ValueError(f"start[{layout.symbols[k]}] does not have the sign that was declared")
    for name, values in (
        ("", curve.errors(layout.start)),
        ("'s Jacobian", curve.slopes(layout.start)),
    ):
        if not np.isfinite(values).all():
            row = np.argwhere(~np.isfinite(values))[0, 0]
            raise ValueError(f"at the start, the model{name} is not finite for observation {row}")
    return curve


def _bounds(curve: Curve) -> tuple[Array, Array]:
    low = [0.0 if symbol.is_nonnegative else -np.inf for symbol in curve.parameters]
    return np.array(low), np.array([0.0 if s.is_nonpositive else np.inf for s in curve.parameters])


def _visit(
    step: int, point: Array, residuals: Array, jacobian: Array
) -> tuple[int, Array, float, float]:
    return (
        step,
        point,
        float(residuals @ residuals),
        float(2 * np.linalg.norm(residuals @ jacobian)),
    )


def _searches(curve: Curve, start: Array) -> Iterator[list[tuple[int, Array, float, float]]]:
    """The points of trust-region searches that measure their regions in different units."""
    from scipy.optimize import least_squares

    if curve.linear:
        yield [_visit(0, start, curve.residuals(start), curve.jacobian(start))]
        return

    def residuals(point: Array) -> Array:
        return curve.residuals(finite(point, "the step"))

    for units in (np.where(start == 0, 1.0, np.abs(start)), "jac", 1.0):
        visits: list[tuple[int, Array, float, float]] = []

        def jacobian(point: Array, visits: list = visits) -> Array:
            matrix = np.nan_to_num(curve.jacobian(point), posinf=0, neginf=0)
            visits.append(_visit(len(visits), point.copy(), curve.residuals(point), matrix))
            return matrix

        options = {"ftol": 1e-11, "xtol": 1e-11, "gtol": None, "max_nfev": _EVALUATIONS}
        # A search that overflows, or meets a zero gradient, ends there; its points so far stand.
        with suppress(ValueError):
            least_squares(residuals, start, jacobian, _bounds(curve), x_scale=units, **options)
        yield visits


def _least_squares(curve: Curve, layout: Layout) -> tuple[Ending, list, Array | None, Array]:
    """How the fit ends, its visits, (JᵀJ)⁻¹ if that is known exactly, and the model's errors."""
    low, high = _bounds(curve)
    tried = []
    for visits in _searches(curve, layout.start):
        polished = polish(replace(curve, careful=confirmable([curve.target])), visits[-1][1])
        if polished and ((low < polished.points[-1]) & (polished.points[-1] < high)).all():
            for point in polished.points:
                visits.append(
                    _visit(len(visits), point, curve.residuals(point), curve.jacobian(point))
                )
            reason = "the residuals are orthogonal to the Jacobian and the curvature is positive"
            ending = Ending(point, visits[-1][2], Status.CONVERGED, reason)
            return ending, visits, polished.inverse, polished.errors
        tried.append(visits)
    # A kink, an edge, a saddle or parameters that the data leave open: the general solver decides.
    visits = min(tried, key=lambda visits: visits[-1][2])
    point = np.where((visits[-1][1] == low) | (visits[-1][1] == high), layout.start, visits[-1][1])
    restart = Layout(layout.by_symbol(point))
    ending, trace = solve(pose(*_sum_of_squares(curve, restart), (), "model"))
    for visit in zip(trace.points, trace.values, trace.gradient_norms, strict=True):
        visits.append((len(visits), *visit))
    return ending, visits, None, curve.errors(ending.point)


def _sum_of_squares(curve: Curve, layout: Layout) -> tuple[sp.Expr, Layout, dict]:
    row, rows, target, weight = (
        fresh(sp.Symbol(name), [curve.model]) for name in ("row", "rows", "target", "weight")
    )
    data = curve.data | {target: curve.target, weight: curve.weights}
    bases = {symbol: sp.IndexedBase(symbol.name, real=True) for symbol in data if data[symbol].ndim}
    square = substitute(
        weight * (curve.model - target) ** 2, {s: base[row] for s, base in bases.items()}
    )
    total = rebuild(sp.Sum(row, (row, 0, rows - 1)), [square, sp.Tuple(row, 0, rows - 1)])
    return total, layout, {bases.get(symbol, symbol): value for symbol, value in data.items()}
