"""Recognising data on which the loss falls for ever, as it does when the classes are separable."""

from __future__ import annotations

from functools import partial

import numpy as np

from numeric.linear.blocks import Block, Kernel
from numeric.linear.problem import Expansion, Problem
from numeric.loss import Loss
from numeric.solvers.curvature import Curvature
from numeric.solvers.outcome import EPSILON, HUGE, Array
from numeric.solvers.smoothing import piecewise_polynomial

REASON = (
    "no finite coefficients minimise the loss: it keeps falling as they grow, as it does when the "
    "columns separate the targets (wholly, or for one group of rows)"
)
BOTTOMLESS = (
    "no finite coefficients minimise the loss, which falls without bound: check its sign, and that "
    "the targets are coded as it expects (such as 0 and 1, or −1 and 1)"
)


def can_fade(loss: Loss) -> bool:
    """Whether the loss may near a bound that it never reaches, as no piecewise polynomial does."""
    return not piecewise_polynomial(loss.expr, (loss.z,))


def bottomless(problem: Problem, here: Expansion) -> bool:
    """Whether the objective has fallen about in proportion to the point, and goes on doing so."""
    if here.value < -HUGE:
        return True
    return here.value < 0 and problem.expand(1e3 * here.point).value < 1e2 * here.value


def faded_directions(point: Array, start: Array, now: Array) -> list[Array]:
    """The parts of ``point`` along which the Hessian ``start`` has faded away to ``now``."""
    metric = Curvature(start + now)
    values, vectors = np.linalg.eigh(metric.root.T @ now @ metric.root)
    directions = metric.root @ vectors
    shares = directions.T @ metric.definite() @ point
    counts = {int((values < limit).sum()) for limit in (1e-3, 1e-6, 1e-9)} - {0}
    return [directions[:, :count] @ shares[:count] for count in sorted(counts)]


def runs_away(problem: Problem, point: Array, direction: Array, slack: float) -> bool:
    """Whether no row's loss rises along ``direction``, however far it is followed.

    A row that moves less than ``slack`` times the most that any does is taken to stand still.
    """
    if problem.l1 or problem.l2:
        # Only the intercept can grow for free.
        rises = partial(_rises, problem.kernel, problem.inward(point), None)
        ends = (1e3, -1e3) if problem.rows.intercept else ()
        return any(problem.rows.total(partial(rises, far, 0.0)) == (0,) for far in ends)
    point, direction = problem.inward(point), problem.inward(direction)
    size, move = problem.rows.total(partial(_reach, point, direction), max)
    if not 0 < move < np.inf:
        return False
    visit = partial(_rises, problem.kernel, point, direction / move, 1e3 * (1 + size), slack)
    return problem.rows.total(visit) == (0,)


def _reach(point: Array, direction: Array, block: Block) -> tuple[float, ...]:
    return tuple(float(np.abs(block.times(vector)).max()) for vector in (point, direction))


def _rises(
    kernel: Kernel, point: Array, direction: Array | None, far: float, slack: float, block: Block
) -> tuple[int]:
    predictions = block.predict(point)
    moves = np.ones_like(predictions) if direction is None else block.times(direction)
    moves[np.abs(moves) < slack] = 0
    lengths = (0, far * 1e-3, far)
    losses = np.array(
        [block.weighted(kernel(predictions + t * moves, block.y)[0]) for t in lengths]
    )
    # From a far start a loss may dip and then rise, and yet stay below where it began.
    limits = losses[:-1] + 8 * EPSILON * np.abs(np.nan_to_num(losses[:-1]))
    return (int(np.count_nonzero(~(losses[1:] <= limits))),)
