"""Where a fit begins: at the best constant, and on many rows at the fit to a sample of them."""

from __future__ import annotations

import math
from dataclasses import replace
from operator import itemgetter

import numpy as np

from numeric.linear.blocks import Block, columns_of
from numeric.linear.hessian import WorkingHessian
from numeric.linear.newton import Newton
from numeric.linear.problem import Problem
from numeric.open_ends import FAR
from numeric.solvers.outcome import Array
from numeric.solvers.progress import Progress

# For speed: a sample is worth fitting if it is a small part of the rows, yet has enough of them.
_STRIDES = range(4, 17)
_SAMPLE_ROWS = 2000
_ROWS_PER_COLUMN, _AMPLE_ROWS_PER_COLUMN = 25, 1000
_THIN = 100  # nonzero entries of a sampled column
_QUADRATIC_COLUMNS = 100  # below which the one exact pass of a quadratic loss is quicker


def constant_start(problem: Problem) -> Array:
    """No slopes, and the best of a few intercepts that the usual links suggest."""
    start = np.zeros(problem.size)
    if problem.quadratic:
        return start
    some = problem.rows.some(48 if len(problem.rows) < 4096 else 1024)
    targets, *data = columns_of(some.y)
    ordered = sorted(targets.tolist())
    count, mean = len(ordered), sum(ordered) / len(ordered)
    guesses = [0.0, mean, ordered[count // 2], 1.0, -1.0]
    if mean > 0:
        guesses += [math.log(mean), 1 / mean, -1 / mean]
    else:
        guesses += [math.atanh(max(mean, -0.999)) * 2]
    # The loss's own data may act as an offset too.
    plain = guesses.copy()
    for shift in data if some.offset is None else [*data, some.offset]:
        near = shift[np.abs(shift) < FAR]
        ends = (near.min(), near.mean(), near.max()) if near.size else ()
        guesses += [guess - end for guess in plain for end in ends]
    predictions = np.array(guesses).repeat(count)
    if some.offset is not None:
        predictions += np.tile(some.offset, len(guesses))
    terms = problem.kernel(predictions, np.concatenate([some.y] * len(guesses)))
    losses = np.add.reduce(terms.reshape(3, len(guesses), -1), 2).T.tolist()
    defined = [
        (row[0], z) for row, z in zip(losses, guesses, strict=True) if math.isfinite(sum(row))
    ]
    best = min(defined, key=itemgetter(0), default=(0, 0.0))[1]
    if problem.rows.intercept:
        start[-1] = best
    elif not math.isfinite(sum(losses[0])):
        # The loss is undefined at zero, so come as near to the constant as the columns allow.
        (columns,) = problem.rows.total(_column_sums)
        start = np.linalg.lstsq(problem.metric(), best * problem.outward(columns))[0]
    return start


def _column_sums(block: Block) -> tuple[Array]:
    return (block.transposed(block.weighted(np.ones(len(block.y)))),)


def sampled_start(
    problem: Problem, hessian: WorkingHessian, start: Array, progress: Progress
) -> Array:
    """A better start than ``start`` if samples give one, and then ``hessian`` gets an estimate."""
    rows = problem.rows
    stride = min(len(rows) // max(_SAMPLE_ROWS, _ROWS_PER_COLUMN * problem.size), _STRIDES[-1])
    if stride not in _STRIDES or (problem.quadratic and rows.width < _QUADRATIC_COLUMNS):
        return start
    if problem.basis is not None:
        return start  # What follows looks at the columns one by one.
    # One to fit, two for Hessians that show each other's noise, and one four times as large.
    samples = [
        rows.every(*rule)
        for rule in ((stride, 0), (2 * stride, 1), (2 * stride, 2), (max(stride // 4, 2), 1))
    ]
    parts = [replace(problem, rows=sample) for sample in samples if sample is not None]
    if len(parts) < len(samples):
        return start
    fitted, first, second, large = parts
    point, original = (start, None) if problem.quadratic else _rough_fit(fitted, start, progress)
    precision = hessian.precision(problem)
    one, other = first.expand(point, precision), second.expand(point, precision)
    if one.concave or not one.value <= first.expand(start).value:
        return start
    matrix, source = _denoised(one.hessian, other.hessian, point, rows.intercept), first.rows
    if matrix is None and problem.quadratic:
        return start
    if matrix is None and len(first.rows) > _AMPLE_ROWS_PER_COLUMN * problem.size:
        matrix = (one.hessian + other.hessian) / 2
    elif matrix is None:
        matrix, source = large.expand(point, precision).hessian, large.rows
    hessian.estimate(matrix, point, source, matrix if original is None else original)
    return point


def _rough_fit(sample: Problem, start: Array, progress: Progress) -> tuple[Array, Array]:
    """The fit to a sample, no closer than that stands for the whole, and its first Hessian."""
    error = sample.size / len(sample.rows)
    sample, hessian = (
        replace(sample, tolerance=error, max_steps=12, conditioned=True),
        WorkingHessian(),
    )
    ending = Newton(sample, hessian, rough=True).run(
        sampled_start(sample, hessian, start, progress), progress
    )
    if not ending.status:
        return start, hessian.original
    # A dummy's few sampled rows are easily separated, and its slope is then worse than none.
    for rows in (sample.rows.every(max(1, len(sample.rows) // (4 * _THIN))), sample.rows):
        (counts,) = (rows or sample.rows).total(_nonzeros)
        if counts.min() > _THIN:
            break
    return np.where(counts > _THIN, ending.point, start), hessian.original


def _nonzeros(block: Block) -> tuple[Array]:
    return (np.append((block.X != 0).sum(axis=0), [len(block.y)] * block.intercept),)


def _denoised(one: Array, other: Array, point: Array, intercept: bool) -> Array | None:
    """The mean of two samples' Hessians with its correlations shrunk, if they are mostly noise."""
    mean, noise, width = (one + other) / 2, (one - other) / 2, len(one) - intercept
    if not (np.abs(noise.diagonal()) < 0.25 * mean.diagonal()).all():
        return None  # The samples have not seen enough of some column.
    means = mean[-1, :width] / mean[-1, -1] if intercept else np.zeros(width)
    centred = mean[:width, :width] - mean[-1, -1] * np.outer(means, means)
    variances = centred.diagonal().copy()
    scale = np.outer(variances**-0.5, variances**-0.5)
    np.fill_diagonal(scale, 0)
    size = np.sum((centred * scale) ** 2)
    share = np.sum((noise[:width, :width] * scale) ** 2) / size
    if not (share > 0.5 and size < 0.005 * width**2):
        return None
    # The curvature varies most along the slopes themselves, so what lies along them is kept.
    slopes = point[:width] / (np.sqrt(variances @ point[:width] ** 2) or 1.0)
    along = variances * slopes
    removed = min(share, 1) * (centred - np.diag(variances))
    centred -= removed - (slopes @ removed @ slopes) * np.outer(along, along)
    if intercept:
        across = means - (means @ slopes) * along
        chance = np.sum((noise[-1, :width] / mean[-1, -1]) ** 2 / variances)
        means = means - across * min(chance / np.sum(across**2 / variances), 1)
        mean[-1, :width] = mean[:width, -1] = mean[-1, -1] * means
    mean[:width, :width] = centred + mean[-1, -1] * np.outer(means, means)
    return mean
