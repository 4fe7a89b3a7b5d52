"""The sampling covariance of fitted coefficients, from the derived slope and curvature."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any, Literal, get_args

import numpy as np
from scipy.special import gammaln, logsumexp, softmax

from numeric.linear.blocks import Block, Kernel
from numeric.linear.conditioning import conditioned
from numeric.linear.problem import Problem
from numeric.solvers.curvature import Curvature
from numeric.solvers.outcome import Array

Errors = Literal["information", "dispersion", "sandwich"]


def natural_errors(problem: Problem) -> Errors:
    """The classical kind of error where the loss justifies one, and else the sandwich."""
    if problem.loss.quadratic:
        return "dispersion"
    return "information" if _is_log_probability(problem) else "sandwich"


def _target_kinds(block: Block) -> tuple[float, float, bool, bool]:
    """The ends of the targets; whether any is not whole; and whether any is not so as a count."""
    y, counts = block.y, block.weighted(block.y)
    return -y.min(), y.max(), bool((y % 1).any()), not np.allclose(counts, counts.round(), 0, 1e-6)


def _targets_between(low: float, high: float, block: Block) -> tuple[bool]:
    return (bool(((low < block.y) & (block.y < high)).any()),)


def _is_log_probability(problem: Problem) -> bool:
    """Whether exp(−loss) has the same total over the possible labels or counts at every z."""
    targets = problem.rows.select([])
    negated, highest, fractional, uncounted = targets.total(_target_kinds, max)
    counts = np.arange(2000.0)
    supports: list[tuple[Array, Any]] = []
    if not any(targets.total(partial(_targets_between, -negated, highest), max)):
        supports.append((np.array([-negated, highest]), 0.0))
    if negated <= 0 and highest <= 1 and not (fractional and uncounted):
        # A share is a mean of labels only if its weight is their number.
        supports.append((counts[:2], 0.0))
    if negated <= 0 and not (fractional and uncounted):
        # The log y! of a count's probability is often left out of its loss.
        supports += [(counts, 0.0), (counts, gammaln(counts + 1))]
    for (outcomes, omitted), side in product(supports, (1, -1)):
        predictions = (np.full(len(outcomes), side * z) for z in (0.2, 0.45, 0.7))
        logs = np.array([-problem.kernel(z, outcomes)[0] - omitted for z in predictions])
        # A loss that is flat at these predictions has a constant total for no good reason.
        if np.ptp(logsumexp(logs, axis=1)) < 1e-9 and np.ptp(softmax(logs, 1), 0).max() > 1e-4:
            return True
    return False


def _scatter(kernel: Kernel, point: Array, block: Block) -> tuple[Any, ...]:
    """The Gram matrix of the scores; Pearson's statistic; the number of rows that count."""
    _, slopes, curvatures = kernel(block.times(point), block.y)
    squares = block.weighted(slopes) ** 2
    pearson = block.weighted(slopes**2 / curvatures).sum()
    count = len(block.y) if block.weights is None else np.count_nonzero(block.weights)
    return block.gram(squares, squares.min()), pearson, count


def covariance(
    problem: Problem, coefficients: Array, value: float, kind: Errors
) -> tuple[Array, int]:
    """The covariance of the slopes and intercept, and the residual degrees of freedom.

    A coefficient that the data leave open has NaN in its row and column.
    """
    if kind not in get_args(Errors):
        raise ValueError(f"kind must be one of {', '.join(get_args(Errors))}: got {kind!r}")
    plain = problem.expand(coefficients)
    scale = abs(value) + plain.squares / (plain.curvature or 1.0)
    if not abs(plain.value - value) <= max(1e-5, problem.tolerance) * scale + 1e-18 * (
        coefficients @ coefficients
    ):
        raise ValueError("the data have changed since the fit: fit again to get standard errors")
    problem, undetermined = conditioned(problem, plain.curvature or 1.0)
    # Whitening each block keeps the digits that forming the Gram matrix would lose.
    if isinstance(problem.rows.X, np.ndarray):
        problem = replace(problem, rows=replace(problem.rows, transform=problem.basis))
    point, mass = problem.locate(coefficients), problem.rows.mass
    hessian = problem.expand(point, np.float64).hessian
    scores, pearson, count = problem.rows.total(
        partial(_scatter, problem.kernel, problem.inward(point))
    )
    curvature = Curvature(problem.ridged(hessian))
    inverse = curvature.inverse() * (np.nan if curvature.flat.size else 1.0)
    used = 2 * inverse @ hessian - np.linalg.matrix_power(inverse @ hessian, 2)
    freedom = count - np.nan_to_num(np.trace(used))
    middle = problem.outward(scores) if kind == "sandwich" else hessian
    if kind == "dispersion":
        middle = middle * (pearson / freedom if freedom > 1e-6 else np.nan)
    outer = problem.coefficients(inverse)
    matrix = outer @ middle @ outer.T / mass
    matrix[undetermined] = matrix[:, undetermined] = np.nan
    return matrix, round(freedom)
