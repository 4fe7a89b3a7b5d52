"""Newton's step from products with a Hessian that is never formed."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from numeric.linear.blocks import Block, Kernel
from numeric.linear.conditioning import centred, moments
from numeric.linear.problem import Problem
from numeric.solvers.outcome import Array


def levelled(problem: Problem) -> tuple[Problem, Array | None, Array]:
    """The problem, centred if it needs to be, and roughly the mean and variance behind each
    coordinate. There are no means without an intercept."""
    means, variances = moments(problem.rows)
    if not (means**2 <= variances).all():
        problem = centred(problem)
    if problem.rows.centre is not None:
        means = means - problem.rows.centre
    if not problem.rows.intercept:
        return problem, None, variances
    return problem, np.append(means, 0.0), np.append(variances, 1.0)


def _product(
    kernel: Kernel, point: Array, least: float, vector: Array, block: Block
) -> tuple[Array]:
    factors = block.weighted(np.maximum(kernel(block.times(point), block.y)[2], least))
    return (block.normal_product(factors, vector),)


def hessian_times(problem: Problem, point: Array, least: float, vector: Array) -> Array:
    """The Hessian at ``point`` times ``vector``, with no row's curvature below ``least``."""
    # Predictions from zero cost nothing, and a quadratic loss curves alike everywhere.
    about = 0 * point if problem.quadratic else point
    (sums,) = problem.rows.total(partial(_product, problem.kernel, about, least, vector), once=True)
    return problem.outward(sums) + problem.ridge(vector)


def scaled(diagonal: Array, means: Array | None, gradient: Array) -> Array:
    """The step that would be exact if the centred columns were uncorrelated."""
    if means is None:
        return gradient / diagonal
    step = (gradient - gradient[-1] * means) / diagonal
    step[-1] -= step @ means
    return step


def iterates(
    times: Callable[[Array], Array], precondition: Callable[[Array], Array], gradient: Array
) -> Iterator[tuple[Array, Array]]:
    """Preconditioned conjugate gradients: each step from zero on, and the gradient after it."""
    step, left, direction, previous = 0 * gradient, gradient, 0 * gradient, 1.0
    yield step, left
    while (size := float(left @ (pull := precondition(left)))) > 0:
        direction, previous = size / previous * direction - pull, size
        change = times(direction)
        length = size / (direction @ change)
        step, left = step + length * direction, left + length * change
        yield step, left
