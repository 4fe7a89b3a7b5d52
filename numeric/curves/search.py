"""From the user's start to a least-squares minimum: SciPy's searches, then our own last steps."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import sympy as sp

from derive.terms.binding import fold, fresh, substitute
from numeric.curves.curve import Curve
from numeric.curves.polish import Linearisation, Polish
from numeric.solvers.driver import descend
from numeric.solvers.guarded import confirmable
from numeric.solvers.layout import Layout
from numeric.solvers.minimizing import pose, solve
from numeric.solvers.outcome import EPSILON, Array, Ending, Status, Visit
from numeric.solvers.progress import Progress

_EVALUATIONS, _FEW_EVALUATIONS = 2000, 40  # for one search
_POLISHING_STEPS, _GENERAL_STEPS = 40, 200  # from the end of a search, and from the best of them
# For speed: a search on a sample of the observations comes as near as Newton's steps need.
_SAMPLE, _SAMPLE_PER_PARAMETER, _LEAST_SAVING = 1500, 100, 4


class Fitted(NamedTuple):
    """How a fit ended, and the way there.

    Attributes:
        inverse: That of JᵀJ, with NaN for the parameters that have no standard error.
        rank: That of the Jacobian J.
        residuals: The weighted errors, if floats cannot give them.
    """

    ending: Ending
    visits: list[Visit]
    inverse: Array
    rank: int
    residuals: Array | None = None


def least_squares(first: Linearisation, layout: Layout, progress: Progress) -> Fitted:
    """The fit from a first point."""
    curve, tried = first.curve, []
    low, high = curve.model.low, curve.model.high
    if found := _from_a_sample(first, progress):
        return found
    for visits in _searches(curve, first.visit(0)):
        found = _polished(Linearisation(curve, visits[-1].point, True), visits, progress)
        if found is None and confirmable([curve.target]):
            # The steps may have been lost in the rounding errors of the model as written.
            careful = Linearisation(replace(curve, careful=True), visits[-1].point, True)
            found = _polished(careful, visits, progress)
        if found:
            return found
        tried.append(visits)
    inside = [v for v in tried if ((low <= v[-1].point) & (v[-1].point <= high)).all()]
    return _in_general(first, layout, min(inside, key=lambda visits: visits[-1].value))


def _polished(here: Linearisation, visits: list[Visit], progress: Progress) -> Fitted | None:
    method, model = Polish(), here.curve.model
    ending = descend(method, here, _POLISHING_STEPS, progress)
    if not (ending.status and ((model.low < ending.point) & (ending.point < model.high)).all()):
        return None
    return Fitted(ending, visits + method.visits, method.inverse, len(here.point), method.residuals)


@lru_cache(maxsize=8)
def _some(rows: int, count: int) -> Array:
    """One row at random from each of ``count`` stretches, so that no period can hide from them."""
    return ((np.arange(count) + np.random.default_rng(0).random(count)) * (rows / count)).astype(
        int
    )


def _from_a_sample(first: Linearisation, progress: Progress) -> Fitted | None:
    curve, count = first.curve, max(_SAMPLE, _SAMPLE_PER_PARAMETER * len(first.point))
    if curve.model.linear or len(curve.target) < _LEAST_SAVING * count:
        return None
    sample = curve.part(_some(len(curve.target), count))

    def faithful(part: Linearisation, whole: Linearisation) -> bool:
        """Whether the sample sees its share of each parameter's effect, and of the residuals."""
        shares = part.gram.diagonal() / whole.gram.diagonal() * len(curve.target) / count
        return bool(((shares > 0.5) & (shares < 2))[: None if whole.value > exact else -1].all())

    start, exact = Linearisation(sample, first.point), 1e-12 * first.value
    if not faithful(start, first):
        return None
    for visits in _searches(sample, start.visit(0), 1e-8):
        here = Linearisation(curve, visits[-1].point, True)
        if faithful(Linearisation(sample, here.point), here):
            return _polished(here, [first.visit(0), here.visit(0)], progress)
    return None


def _searches(curve: Curve, first: Visit, tolerance: float = 1e-10) -> Iterator[list[Visit]]:
    """The points of trust-region searches that measure their regions in different units."""
    visits, start, spare = [first], first.point, _FEW_EVALUATIONS
    if curve.model.linear:
        yield visits
        return
    from scipy import optimize

    def residuals(point: Array) -> Array:
        nonlocal spare
        spare -= 1
        if not (spare and math.isfinite(sum(point.tolist()))):
            raise ValueError("the search has ended")
        table = curve.table(point)
        *slopes, value = table.dot(table[-1]).tolist()
        if value < visits[-1].value:
            visits.append(Visit(0, point.copy(), value, 2 * math.hypot(*slopes)))
        return table[-1].copy()

    def jacobian(point: Array) -> Array:
        matrix = curve.table(point)[:-1]
        return matrix if curve.finite else np.nan_to_num(matrix, posinf=0, neginf=0)

    def by_rows(point: Array) -> Array:
        return jacobian(point).T

    sizes = np.abs(start) + (start == 0)
    # A search that overflows, or meets a zero gradient, ends there; its points so far stand.
    # MINPACK's is much the quickest, but takes no bounds, and from a far start it wanders more.
    options: dict = {"ftol": tolerance, "xtol": 1e-11, "gtol": 4 * EPSILON, "diag": 1 / sizes}
    with suppress(ValueError):
        optimize.leastsq(residuals, start, Dfun=jacobian, col_deriv=True, factor=1, **options)
    if spare:
        yield visits
    options = {"ftol": 1e-11, "xtol": 1e-11, "gtol": None, "max_nfev": _EVALUATIONS}
    bounds, spare = (curve.model.low, curve.model.high), -1
    for units in (sizes, "jac", 1.0):
        visits = visits[:1]
        with suppress(ValueError):
            optimize.least_squares(residuals, start, by_rows, bounds, x_scale=units, **options)
        yield visits


def _in_general(first: Linearisation, layout: Layout, visits: list[Visit]) -> Fitted:
    """At a kink, an edge, a saddle or with parameters left open, the general solver decides."""
    curve, point = first.curve, visits[-1].point
    inside = (curve.model.low < point) & (point < curve.model.high)
    restart = Layout(layout.by_symbol(np.where(inside, point, layout.start)))
    ending, more = solve(
        pose(*_sum_of_squares(curve, restart), (), "model"), max_steps=_GENERAL_STEPS
    )
    local = Linearisation(curve, ending.point)
    size, (root, _, undetermined) = local.terms(), local.factored
    if not curve.model.linear and size > 300 * first.terms():
        # Along such a valley the Hessian, which squares the conditioning, resolves nothing.
        reason = "parameters have grown until they cancel, with no minimum met: try another start"
        ending = ending._replace(status=Status.UNBOUNDED, reason=reason)
    # A parameter that an edge or a kink holds against its slope has no standard error.
    pull = np.abs(local.gram[-1, :-1]) / np.sqrt(local.gram.diagonal()[:-1])
    held = pull > 1e-6 * np.sqrt(local.value) + 1e4 * EPSILON * size
    inverse, unknown = root @ root.T, undetermined | held | (not ending.status)
    inverse[unknown] = inverse[:, unknown] = np.nan
    return Fitted(ending, visits + more, inverse, root.shape[1])


def _sum_of_squares(curve: Curve, layout: Layout) -> tuple[sp.Expr, Layout, dict]:
    row, rows, target, weight = (
        fresh(sp.Symbol(name), [curve.model.expr]) for name in ("row", "rows", "target", "weight")
    )
    weights = np.array(1.0) if curve.weights is None else curve.weights
    data = curve.data | {target: curve.target, weight: weights}
    bases = {symbol: sp.IndexedBase(symbol.name, real=True) for symbol in data if data[symbol].ndim}
    square = substitute(
        weight * (curve.model.expr - target) ** 2, {s: base[row] for s, base in bases.items()}
    )
    total = fold(sp.Sum, square, [(row, 0, rows - 1)])
    return total, layout, {bases.get(symbol, symbol): value for symbol, value in data.items()}
