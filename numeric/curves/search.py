"""From the user's start to a least-squares minimum: SciPy's searches, then our own last steps."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np
import sympy as sp

from derive.terms.binding import fold, fresh, substitute
from numeric.curves.curve import Curve
from numeric.curves.polish import Linearisation, Polished, Visit, polish
from numeric.solvers.guarded import confirmable
from numeric.solvers.layout import Layout
from numeric.solvers.minimizing import pose, solve
from numeric.solvers.outcome import EPSILON, Array, Ending, Status

_EVALUATIONS, _FEW_EVALUATIONS = 2000, 40  # for one search
_GENERAL_STEPS = 200  # from the best point of the searches
_SPENT = 5  # MINPACK's code for having used them all
_MINIMUM = "the residuals are orthogonal to the Jacobian and the curvature is positive"


def bounds(curve: Curve) -> tuple[Array, Array]:
    """The least and greatest values that the parameters' declared signs allow."""
    low = [0.0 if symbol.is_nonnegative else -np.inf for symbol in curve.parameters]
    return np.array(low), np.array([0.0 if s.is_nonpositive else np.inf for s in curve.parameters])


def least_squares(curve: Curve, layout: Layout) -> tuple[Ending, Polished, int]:
    """How the fit ends, what is known there, and the rank of the Jacobian."""
    low, high = bounds(curve)
    tried = []
    for visits in _searches(curve, layout.start):
        found = polish(curve, visits[-1].point)
        if found is None and confirmable([curve.target]):
            # The steps may have been lost in the rounding errors of the model as written.
            found = polish(replace(curve, careful=True), visits[-1].point)
        if found and ((low < found.visits[-1].point) & (found.visits[-1].point < high)).all():
            ending = Ending(*found.visits[-1][:2], Status.CONVERGED, _MINIMUM)
            return ending, found._replace(visits=visits + found.visits), len(low)
        tried.append(visits)
    inside = [v for v in tried if ((low <= v[-1].point) & (v[-1].point <= high)).all()]
    return _in_general(curve, layout, min(inside, key=lambda visits: visits[-1].value))


def _searches(curve: Curve, start: Array) -> Iterator[list[Visit]]:
    """The points of trust-region searches that measure their regions in different units."""
    visits = [Visit.at(start, curve.residuals(start), curve.jacobian(start))]
    if curve.linear:
        yield visits
        return
    from scipy import optimize

    def residuals(point: Array) -> Array:
        return curve.residuals(np.asarray_chkfinite(point)).copy()

    def jacobian(point: Array) -> Array:
        matrix = curve.jacobian(point)
        visit = Visit.at(point.copy(), curve.residuals(point), matrix)
        if visit.value < visits[-1].value:
            visits.append(visit)
        return matrix if visit.slope < np.inf else np.nan_to_num(matrix, posinf=0, neginf=0)

    def by_rows(point: Array) -> Array:
        return jacobian(point).T

    sizes, cause = np.where(start == 0, 1.0, np.abs(start)), _SPENT
    # A search that overflows, or meets a zero gradient, ends there; its points so far stand.
    # MINPACK's is much the quickest, but takes no bounds, and from a far start it wanders more.
    options: dict = {"ftol": 1e-10, "xtol": 1e-11, "maxfev": _FEW_EVALUATIONS, "full_output": True}
    with suppress(ValueError):
        *_, cause = optimize.leastsq(
            residuals, start, Dfun=jacobian, col_deriv=True, diag=1 / sizes, factor=1, **options
        )
    if cause != _SPENT:
        yield visits
    options = {"ftol": 1e-11, "xtol": 1e-11, "gtol": None, "max_nfev": _EVALUATIONS}
    for units in (sizes, "jac", 1.0):
        visits = visits[:1]
        with suppress(ValueError):
            optimize.least_squares(
                residuals, start, by_rows, bounds(curve), x_scale=units, **options
            )
        yield visits


def _in_general(curve: Curve, layout: Layout, visits: list[Visit]) -> tuple[Ending, Polished, int]:
    """At a kink, an edge, a saddle or with parameters left open, the general solver decides."""
    low, high = bounds(curve)
    point = visits[-1].point
    restart = Layout(
        layout.by_symbol(np.where((low < point) & (point < high), point, layout.start))
    )
    ending, trace = solve(
        pose(*_sum_of_squares(curve, restart), (), "model"), max_steps=_GENERAL_STEPS
    )
    visits = visits + list(map(Visit, trace.points, trace.values, trace.gradient_norms))
    local = Linearisation(curve, ending.point)
    size = np.linalg.norm(local.terms())
    first = np.linalg.norm(Linearisation(curve, layout.start).terms())
    if not curve.linear and size > 300 * first:
        # Along such a valley the Hessian, which squares the conditioning, resolves nothing.
        reason = "parameters have grown until they cancel, with no minimum met: try another start"
        ending = ending._replace(status=Status.UNBOUNDED, reason=reason)
    # A parameter that an edge or a kink holds against its slope has no standard error.
    pull = np.abs(local.jacobian @ local.residuals) / np.linalg.norm(local.jacobian, axis=1)
    held = pull > 1e-6 * np.sqrt(local.squares) + 1e4 * EPSILON * size
    inverse, unknown = local.root @ local.root.T, local.undetermined | held | (not ending.status)
    inverse[unknown] = inverse[:, unknown] = np.nan
    return ending, Polished(visits, inverse, local.residuals), local.rank


def _sum_of_squares(curve: Curve, layout: Layout) -> tuple[sp.Expr, Layout, dict]:
    row, rows, target, weight = (
        fresh(sp.Symbol(name), [curve.model]) for name in ("row", "rows", "target", "weight")
    )
    weights = np.array(1.0) if curve.weights is None else curve.weights
    data = curve.data | {target: curve.target, weight: weights}
    bases = {symbol: sp.IndexedBase(symbol.name, real=True) for symbol in data if data[symbol].ndim}
    square = substitute(
        weight * (curve.model - target) ** 2, {s: base[row] for s, base in bases.items()}
    )
    total = fold(sp.Sum, square, [(row, 0, rows - 1)])
    return total, layout, {bases.get(symbol, symbol): value for symbol, value in data.items()}
