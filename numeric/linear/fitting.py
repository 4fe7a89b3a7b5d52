"""``fit`` and ``fit_path``."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from numeric.data import column_names
from numeric.linear.blocks import Block, LossKernel, columns_of
from numeric.linear.conditioning import moments
from numeric.linear.inputs import bound, read_rows, strength
from numeric.linear.problem import Problem
from numeric.linear.results import Fit, Path
from numeric.linear.solver import Solver
from numeric.linear.subsets import Subsets
from numeric.solvers.driver import check_limits
from numeric.solvers.outcome import Array, Ending
from numeric.solvers.progress import Progress

if TYPE_CHECKING:
    from numeric.loss import Loss

_TOLERANCE = 1e-10
_MAX_STEPS = 500


def fit(
    loss: Loss,
    X: Any,
    ys: Any,
    *,
    l2: float = 0,
    l1: float = 0,
    l0: float = 0,
    weights: Any = None,
    offset: Any = None,
    intercept: bool = True,
    tolerance: float = _TOLERANCE,
    max_steps: int = _MAX_STEPS,
    **parameters: Any,
) -> Fit:
    """Minimise mean loss(Xw + b + offset, y) + l2/2·‖w‖² + l1·‖w‖₁ + l0·‖w‖₀ over w and b.

    Args:
        loss: Any ``Loss``, smooth or kinked. If it is not convex, the minimum is a local one.
        X: One row for each observation: an array, data frame, SciPy sparse matrix or Dask array.
        ys: One target for each row.
        l2: The strength of the ridge penalty.
        l1: The strength of the lasso penalty.
        l0: The price of each column that is used. The search is exact for up to 15 columns, and
            is by hard thresholding beyond; ``Fit.method`` says which.
        weights: One for each row; the mean is then a weighted one.
        offset: What is added to each row's prediction, such as the log of its exposure.
        intercept: Whether to fit b, which is never penalised.
        tolerance: Stop when the objective can fall by no more than this share of the rows'
            dispersion, the mean squared slope of the loss over its mean curvature.
        max_steps: The most Newton steps to take.
        **parameters: For any other symbol of the loss, a number or one for each row.

    Warns:
        ConvergenceWarning: If the result is not a minimum, as when the classes are separable.
    """
    check_limits(tolerance, max_steps)
    l2, l1, l0 = strength(l2, "l2"), strength(l1, "l1"), strength(l0, "l0")
    loss, names = bound(loss, parameters), column_names(X)
    rows = read_rows(loss, X, ys, weights, offset, intercept, not (l1 or l0 or loss.kinked))
    problem = Problem(loss, LossKernel(loss, len(rows)), rows, l2, l1, tolerance, max_steps)
    with np.errstate(all="ignore"), rows.threads(), Progress("fit") as progress:
        if l0:
            subsets = Subsets(problem, progress)
            ending, method = subsets.best(l0), subsets.method
        else:
            ending, method = Solver(problem, progress).solve(l2, l1), "Newton"
        _check_predictions(problem, ending.point)
    ending.announce("fit")
    return _result(problem, names, ending, method, l2, l1, l0)


def fit_path(
    loss: Loss,
    X: Any,
    ys: Any,
    *,
    penalty: Literal["l1", "l2", "l0"] = "l1",
    strengths: Iterable[float] | None = None,
    count: int = 50,
    l2: float = 0,
    l1: float = 0,
    weights: Any = None,
    offset: Any = None,
    intercept: bool = True,
    tolerance: float = _TOLERANCE,
    max_steps: int = _MAX_STEPS,
    **parameters: Any,
) -> Path:
    """Fit at each of a falling sequence of penalties, each from the one before.

    Args:
        loss: As for ``fit``.
        X: As for ``fit``.
        ys: As for ``fit``.
        penalty: Which penalty varies.
        strengths: Its values. By default they fall geometrically, from one at which the slopes
            are zero (for ``"l2"``, nearly zero).
        count: How many default strengths there are.
        l2: A ridge penalty that is held fixed, which makes an ``"l1"`` path the elastic net's.
        l1: A lasso penalty that is held fixed.
        weights: As for ``fit``.
        offset: As for ``fit``.
        intercept: As for ``fit``.
        tolerance: As for ``fit``.
        max_steps: As for ``fit``, at each strength.
        **parameters: As for ``fit``.
    """
    check_limits(tolerance, max_steps)
    fixed = {"l2": strength(l2, "l2"), "l1": strength(l1, "l1"), "l0": 0.0}
    if penalty not in fixed:
        raise ValueError(f"penalty must be 'l1', 'l2' or 'l0': got {penalty!r}")
    if fixed[penalty]:
        raise ValueError(f"{penalty} varies along this path: pass its values as strengths")
    loss, names = bound(loss, parameters), column_names(X)
    lasting = penalty == "l2" and not (l1 or loss.kinked)
    rows = read_rows(loss, X, ys, weights, offset, intercept, lasting)
    problem = Problem(loss, LossKernel(loss, len(rows)), rows, l2, l1, tolerance, max_steps)
    fits: list[Fit] = []
    with np.errstate(all="ignore"), rows.threads(), Progress("fit_path") as progress:
        subsets = Subsets(problem, progress)
        if strengths is None:
            strengths = _default_strengths(problem, subsets, penalty, count)
        falling = np.sort(np.fromiter(strengths, float))[::-1]
        if not len(falling):
            raise ValueError("a path needs at least one strength")
        for end in (falling[0], falling[-1]):
            strength(end, "a strength")
        if penalty == "l0":
            endings, method = subsets.path(falling), subsets.method
        else:
            endings, method = Solver(problem, progress).path(penalty, falling), "Newton"
        for value, ending in zip(falling.tolist(), endings, strict=True):
            fixed[penalty] = value
            _check_predictions(problem, ending.point)
            if not ending.status:
                ending.announce(f"fit_path at {penalty} = {value:g}")
            fits.append(_result(problem, names, ending, method, **fixed))
    return Path(penalty, falling, tuple(fits))


def _default_strengths(problem: Problem, subsets: Subsets, penalty: str, count: int) -> Array:
    rows = problem.rows
    here = problem.expand(subsets.fit(frozenset()).point)
    if penalty == "l1":
        # The margin covers the tolerance of the constant fit.
        highest, span = (1 + 1e-6) * np.abs(here.gradient[: rows.width]).max(initial=0), 1e-3
    elif penalty == "l0":
        highest, span = (subsets.scores(frozenset())[1] ** 2).max(initial=0), 1e-4
    else:
        curvature = here.curvature or here.squares / (2 * abs(here.value) or 1.0)
        highest, span = 1e2 * curvature * moments(rows)[1].max(initial=0), 1e-6
    if rows.width >= len(rows):
        span = span ** (2 / 3)
    return (highest or 1.0) * np.geomspace(1, span, count)


def _check_predictions(problem: Problem, point: Array) -> None:
    if problem.loss.restricts_scores:
        problem.rows.total(partial(_refuse_predictions, problem.loss, point))


def _refuse_predictions(loss: Loss, point: Array, block: Block) -> tuple[()]:
    kept = slice(None) if block.weights is None else block.weights > 0
    y, *columns = (column[kept] for column in columns_of(block.y))
    data = {p.name: column for p, column in zip(loss.varying, columns, strict=True)}
    loss.with_data(data).refuse_scores(block.predict(point)[kept], y)
    return ()


def _result(
    problem: Problem,
    names: tuple[str, ...] | None,
    ending: Ending,
    method: str,
    l2: float,
    l1: float,
    l0: float,
) -> Fit:
    width = problem.rows.width
    return Fit(
        status=ending.status,
        reason=ending.reason,
        coef=ending.point[:width],
        intercept=float(ending.point[-1]) if problem.rows.intercept else 0.0,
        objective=ending.value,
        method=method,
        steps=ending.steps,
        l2=l2,
        l1=l1,
        l0=l0,
        _problem=problem,
        _names=names,
    )
