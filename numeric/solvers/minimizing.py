"""``minimize``: any symbolic objective, on its derived gradient and Hessian."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np
import sympy as sp
from sympy.logic.boolalg import Boolean

from derive.terms.binding import free_variables
from numeric.solvers import rules, stochastic
from numeric.solvers.descent import Descent
from numeric.solvers.driver import check_limits
from numeric.solvers.guarded import confirmable
from numeric.solvers.layout import Layout, Values, exact, read_data
from numeric.solvers.objective import Objective
from numeric.solvers.outcome import Array, Ending, Outcome, Status, Trace, Visit
from numeric.solvers.progress import Progress
from numeric.solvers.region import Confined, constrain, strict
from numeric.solvers.smoothing import WIDTH, piecewise_polynomial, rounded, vanish
from numeric.solvers.table import table

_STEPS = {"newton": 1000, "gradient": 20_000, "sgd": 20_000}
MAX_PARAMETERS = 6000  # the Hessian, by which every method is judged, then takes 300 MB
_NEWTON = rules.line_search(rules.safeguarded_newton)
_UNDECIDED = (Status.STALLED, Status.STEP_LIMIT)
_SINGULAR = "the Hessian is singular, as when parameters run away or data lie far from zero"
_NEARLY_CONSTANT = 1e-6  # a spread, relative to the size, whose square is near rounding error
_MANY_PARAMETERS, _MANY_ENTRIES = 20, 20_000  # from which a Hessian costs many gradients
_PLAIN_STEPS = 50  # after which Newton's method is taken to be caught on a kink or an edge


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Solution(Outcome):
    """Where ``minimize`` stopped.

    Attributes:
        params: The value of each symbol of ``start``.
        value: The objective there.
        trace: The points on the way.
    """

    params: Values
    value: float
    trace: Trace

    def __repr__(self) -> str:
        point = table({"": self.trace.names, "value": self.trace.points[-1]})
        facts = f"objective {self.value:.10g} after {self.trace.steps[-1]} steps"
        return f"{self.status}: {self.reason}\n{facts}\n{point}"


def minimize(
    objective: sp.Expr,
    start: Mapping[sp.Basic, Any],
    data: Mapping[sp.Basic, Any] | None = None,
    *,
    method: Literal["newton", "gradient", "sgd"] = "newton",
    rate: float | Callable[[int], float] | None = None,
    batch_size: int | None = None,
    given: Iterable[Boolean] = (),
    tolerance: float = 1e-8,
    max_steps: int | None = None,
    seed: int = 0,
) -> Solution:
    """Find a local minimum of a formula.

    Args:
        objective: One number, written with symbols, sums over ``IndexedBase`` entries or matrices.
        start: The first value of each parameter: a number for a ``Symbol``, else an array.
        data: The value of every other symbol. Sizes are read from the shapes.
        method: The direction: Newton's step, minus the gradient, or minus a batch's gradient.
        rate: By default the method is safeguarded: by a line search, or for ``"sgd"`` by variance
            reduction. With a number, or a function of the step number, it is the textbook method.
        batch_size: The rows in a batch of ``"sgd"``; by default 32, or a 256th of many rows.
        given: Inequalities and linear equations that the parameters must meet, beside their
            assumptions such as ``positive=True``.
        tolerance: How far from the minimum a parameter may be, relative to its size. With 0, all of
            ``max_steps`` are taken, and reaching that limit is no cause for a warning.
        max_steps: The most steps to take: by default 1,000 of Newton's or 20,000 of the others.
        seed: Fixes the order of the batches.

    Warns:
        ConvergenceWarning: If the result is not a minimum.
    """
    if method not in _STEPS:
        raise ValueError(f"method must be 'newton', 'gradient' or 'sgd': got {method!r}")
    if batch_size is not None and method != "sgd":
        raise ValueError("batch_size goes with method='sgd'")
    max_steps = _STEPS[method] if max_steps is None else max_steps
    check_limits(tolerance, max_steps)
    function = pose(objective, Layout(start), read_data(data or {}), given, "objective")
    advance = _method(function.objective, method, rate, batch_size, max_steps, seed)
    ending, visits = solve(
        function, advance, max_steps, tolerance, method == "newton", rate is None
    )
    if tolerance or ending.status is not Status.STEP_LIMIT:
        ending.announce("minimize")
    layout = function.objective.layout
    params = layout.by_symbol(ending.point)
    trace = Trace.of(layout.names(function.objective.expr), visits)
    return Solution(
        status=ending.status, reason=ending.reason, params=params, value=ending.value, trace=trace
    )


def pose(
    formula: object, layout: Layout, data: Values, given: Iterable[Boolean], name: str
) -> Confined:
    """Check a formula against its values, and confine it to its constraints."""
    expr = exact(formula, name)
    if isinstance(expr, sp.MatrixExpr) and expr.shape == (1, 1):
        expr = sp.Trace(expr)
    if not isinstance(expr, sp.Expr) or isinstance(expr, sp.MatrixExpr):
        raise TypeError(f"the {name} must be a scalar formula: got {expr}")
    if len(layout.start) > MAX_PARAMETERS:
        raise ValueError(
            f"there are {len(layout.start)} parameters, over the limit of {MAX_PARAMETERS}"
        )
    layout.check(expr, data, name)
    used = {symbol: value for symbol, value in data.items() if symbol in free_variables(expr)}
    return Confined(Objective(expr, layout, used), constrain(expr, layout, data, given))


def _method(
    objective: Objective, name: str, rate: Any, batch_size: int | None, max_steps: int, seed: int
) -> rules.Rule:
    if not (rate is None or callable(rate) or 0 < rate < math.inf):
        raise ValueError(f"rate must be above zero, or a function of the step number: got {rate}")
    schedule = rate if callable(rate) else lambda _: float(rate)
    if name == "sgd":
        objective.slope(objective.layout.start)  # Reports shapes that do not fit.
        batches = stochastic.Batches(objective, batch_size, seed)
        if rate is None:
            return stochastic.variance_reduced(batches, max_steps)
        return stochastic.plain(batches, schedule, max_steps)
    if rate is not None:
        return rules.fixed_rate(rules.pure_newton if name == "newton" else rules.steepest, schedule)
    return rules.line_search(
        rules.safeguarded_newton if name == "newton" else rules.secant_scaled()
    )


def solve(
    function: Confined,
    method: rules.Rule = _NEWTON,
    max_steps: int = _STEPS["newton"],
    tolerance: float = 1e-8,
    newton: bool = True,
    safeguarded: bool = True,
) -> tuple[Ending, list[Visit]]:
    """Run a method. Safeguarded Newton goes on to minima that lie on kinks and edges."""
    objective, region = function.objective, function.region
    expr, symbols = objective.expr, objective.layout.symbols
    smooth = rounded(expr, symbols)
    joined = smooth != expr
    with np.errstate(all="ignore"), Progress("minimize") as progress:
        free = not (joined or region.facts or region.equations is not None)
        plain = free and newton and safeguarded and tolerance > 0
        if plain and objective.data:
            from numeric.linear.recognition import minimum

            if found := minimum(objective, tolerance, max_steps, progress):
                return found
        start = region.inside(objective.layout.start)
        if not rules.State(function, start).defined:
            raise ValueError("the objective or its gradient is undefined or infinite at the start")
        attained = piecewise_polynomial(expr, symbols)
        descent = Descent(
            method, max_steps, tolerance, newton, joined, progress, safeguarded, attained
        )
        persistent = newton and safeguarded and tolerance > 0 and (joined or bool(region.facts))
        run = partial(_past_obstacles, descent, smooth) if persistent else descent.run
        ending = None
        if plain and not attained and _has_a_costly_hessian(objective):
            quick = replace(descent, rule=rules.searched_first(method), searched=True)
            ending = quick.run(function, start)
        if ending is None or not ending.status:
            # SciPy's search depends on the parameters' units, and may have led onto a plateau.
            descent.visits.clear()
            ending = run(function, start)
        careful = replace(function, objective=replace(objective, careful=True))
        if (
            not attained
            and confirmable(objective.data.values())
            and _misled(descent.state_at(function, ending.point), careful)
        ):
            descent.visits.clear()
            ending = run(careful, start)
        if ending.status in (*_UNDECIDED, Status.UNBOUNDED):
            shrunk = np.flatnonzero(region.margins(ending.point) < 1e-9 * region.margins(start))
            for edge in [region.facts[k] for k in shrunk if strict(region.facts[k])][:1]:
                reason = f"the objective falls towards the edge of {edge}"
                ending = ending._replace(status=Status.BOUNDARY, reason=reason)
        far = _far_from_zero(objective.data) if ending.status else None
        if far is not None and descent.state_at(function, ending.point).curvature.flat.size:
            reason = f"{far} varies too little for its size to tell the parameters apart: centre it"
            ending = ending._replace(status=Status.STALLED, reason=reason)
        elif ending.status in _UNDECIDED and newton and not (joined or region.curves):
            last = rules.State(function, ending.point)
            if last.defined and last.curvature.flat.size:
                ending = ending._replace(reason=f"{ending.reason}; {_SINGULAR}")
    return ending, descent.visits


def _has_a_costly_hessian(objective: Objective) -> bool:
    entries = sum(map(np.size, objective.data.values()))
    return len(objective.layout.start) >= _MANY_PARAMETERS and entries >= _MANY_ENTRIES


def _far_from_zero(data: Values) -> sp.Basic | None:
    """An array with a column so nearly constant that a Hessian cannot tell it from an intercept."""
    for symbol, values in data.items():
        if isinstance(values, np.ndarray) and values.ndim and values.size:
            columns = values.reshape(len(values), -1)
            small = _NEARLY_CONSTANT * np.abs(columns[0])
            # Two rows rule out nearly every column, at no cost.
            near = np.abs(columns[-1] - columns[0]) < small
            spread = np.ptp(columns[:, near], axis=0)
            if ((spread > 0) & (spread < small[near])).any():
                return symbol
    return None


def _misled(seen: rules.State, careful: Confined) -> bool:
    """Whether the rounding errors of the formula as written matter where a run has ended."""
    true = rules.State(careful, seen.point)
    if not true.defined:
        return False
    shift = np.abs(seen.curvature.solve(seen.gradient - true.gradient))
    moved = shift > 1e-9 * np.abs(seen.point)
    return bool(
        moved.any() and shift @ np.abs(seen.gradient - true.gradient) > 1e-20 * abs(true.value)
    )


def _past_obstacles(descent: Descent, smooth: sp.Expr, function: Confined, start: Array) -> Ending:
    """Plain steps first, since most minima are clear of any kink or edge."""
    if descent.max_steps <= _PLAIN_STEPS:
        return descent.run(function, start)
    plain = replace(descent, max_steps=_PLAIN_STEPS).run(function, start)
    if plain.status not in _UNDECIDED:
        return plain
    margins = function.region.margins
    if descent.joined or (margins(plain.point) < 1e-3 * margins(start)).any():
        other = replace(descent, joined=False, visits=[])
        ending = _by_continuation(other, function, smooth, start, plain)
        lower = ending.value <= plain.value + 1e-9 * (
            abs(plain.value) + abs(descent.visits[0].value) or 1.0
        )
        if lower and ending.status in (Status.CONVERGED, Status.BOUNDARY, Status.UNBOUNDED):
            descent.visits[:] = other.visits
            return ending
    return descent.run(function, plain.point)


def _by_continuation(
    descent: Descent, function: Confined, smooth: sp.Expr, start: Array, plain: Ending
) -> Ending:
    """Round the kinks and put a barrier along the edges, and let both shrink away."""
    objective, region = function.objective, function.region
    widest = max(1.0, float(np.abs(plain.point).max()))
    while widest > 1e-300 and not (region.rounded(widest).margins(start) > 0).all():
        widest /= 10
    pull = float(np.abs(function.slope(plain.point)[1] * (start - plain.point)).sum())
    weight = 1e-2 * (min(function.slope(start)[0] - plain.value, pull) or 1.0) / widest
    margins = []

    def solve_at(width: float, point: Array) -> Ending:
        member, within = objective, region.rounded(width)
        if smooth != objective.expr:
            member = replace(objective, expr=smooth, data=objective.data | {WIDTH: width})
        ending = descent.run(Confined(member, within, weight * width), point)
        margins.append(within.margins(ending.point))
        return ending

    ending = vanish(solve_at, lambda point: function.slope(point)[0], start, widest)
    last = rules.State(function, ending.point)
    descent.visits.append(Visit(ending.steps, last.point, last.value, last.norm))
    if not ending.status:
        return ending
    # A margin that shrinks with the barrier is held open by the barrier alone.
    active = [region.facts[k] for k in np.flatnonzero(margins[-1] < 0.5 * margins[-3])]
    for fact in active:
        if strict(fact):
            reason = f"the best point is on the edge of {fact}, which that inequality excludes"
            return ending._replace(status=Status.BOUNDARY, reason=reason)
    where = f"on the edge of {active[0]}" if active else "as the limit of smooth problems' minima"
    return ending._replace(reason=f"a minimum, found {where}")
