"""Where a fit begins: at the best constant, and on many rows at the fit to a sample of them."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from numeric.linear.newton import Newton
from numeric.linear.problem import Problem
from numeric.solvers.outcome import Array
from numeric.solvers.progress import Progress

# For speed: a sample is worth fitting if it is a small part of the rows, yet has enough of them.
_STRIDES = range(4, 17)
_SAMPLE_ROWS = 2000
_ROWS_PER_COLUMN = 25


def constant_start(problem: Problem) -> Array:
    """No slopes, and the best of a few intercepts that the usual links suggest."""
    start = np.zeros(problem.size)
    if problem.loss.quadratic:
        return start
    targets = problem.rows.some_targets(128 if len(problem.rows) < 4096 else 2048)
    mean = float(targets.sum()) / len(targets)
    guesses = [0.0, mean, 1.0, -1.0]
    if mean > 0:
        guesses += [math.log(mean), 1 / mean, -1 / mean]
    else:
        guesses += [math.atanh(max(mean, -0.999)) * 2]
    guesses.append(float(np.sort(targets)[len(targets) // 2]))
    terms = np.empty((3, len(guesses) * len(targets)))
    every = np.empty((len(guesses), len(targets)))
    every[:] = targets
    problem.kernel(np.array(guesses).repeat(len(targets)), every.ravel(), *terms)
    sums = terms.reshape(3, len(guesses), -1).sum(axis=2)
    losses = np.where(np.isfinite(sums.sum(axis=0)), sums[0], np.inf)
    best = guesses[losses.argmin()]
    if problem.rows.intercept:
        start[-1] = best
    elif losses[0] == np.inf:
        # The loss is undefined at zero, so come as near to the constant as the columns allow.
        (sums,) = problem.rows.total(
            lambda block: (block.transposed(block.weighted(0 * block.y + best)),)
        )
        start = np.linalg.lstsq(problem.metric(), problem.outward(sums))[0]
    return start


def sampled_start(newton: Newton, start: Array) -> Array:
    """A better start than ``start`` if a sample gives one. ``newton`` gets the sample's Hessian."""
    problem = newton.problem
    rows = problem.rows
    stride = min(len(rows) // max(_SAMPLE_ROWS, _ROWS_PER_COLUMN * problem.size), _STRIDES[-1])
    sample = rows.every(stride) if stride in _STRIDES and not problem.loss.quadratic else None
    if sample is None:
        return start
    # There is no use in fitting the sample more closely than it stands for the whole.
    error = problem.size / len(sample)
    rough = Newton(
        replace(problem, rows=sample, tolerance=error, max_steps=12, conditioned=True), rough=True
    )
    with Progress("sample") as progress:
        ending = rough.run(sampled_start(rough, start), progress)
    others = rows.every(4 * stride, offset=1)
    if not ending.status or others is None or rough.concave:
        return start
    held_out = replace(problem, rows=others)
    if not held_out.expand(ending.point).value <= held_out.expand(start).value + 0:
        ending = ending._replace(point=start)
    here = rough.problem.expand(ending.point, True)
    newton.hessian, newton.anchor, newton.source = here.hessian, here.point, sample
    newton.original = rough.original
    return ending.point
