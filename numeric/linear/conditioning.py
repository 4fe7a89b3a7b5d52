"""Coordinates in which an offset, nearly collinear or dependent design is well conditioned.

The Gram matrix squares the design's condition number, so its small eigenvalues say only which
directions are weak. A second pass measures the design along just those, which resolves them as
well as a QR factorisation would. Directions that prove empty are left out, and if any other weak
one remains, every block is multiplied by the basis before its sums are formed.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from numeric.linear.blocks import Block, unit_gram
from numeric.linear.problem import Problem
from numeric.linear.rows import Rows
from numeric.solvers.outcome import Array

_WEAK = 1e-7  # an eigenvalue of the Gram matrix with unit diagonal
_EMPTY = 1e-23  # columns that agree to eleven digits are taken to be dependent
_RANGE = 1e140  # whose square, summed, still fits a float


def _extent(block: Block) -> tuple[Array, Array]:
    ends = block.X.max(axis=0), -block.X.min(axis=0)
    return ends if isinstance(block.X, np.ndarray) else tuple(e.toarray().ravel() for e in ends)


def _column_sums(block: Block) -> tuple[Array, Array]:
    X = block.X
    dense = isinstance(X, np.ndarray)
    stored = (
        np.full(X.shape[1], len(block.y)) if dense else np.bincount(X.indices, None, X.shape[1])
    )
    return X.T @ block.weighted(np.ones(len(block.y))), stored


def _moments(block: Block) -> tuple[Array, Array]:
    weights = block.weighted(np.ones(len(block.y)))
    X = block.X
    if isinstance(X, np.ndarray) and block.weights is None:
        return weights @ X, np.einsum("ij,ij->j", X, X)
    return X.T @ weights, (X**2).T @ weights


def moments(rows: Rows) -> tuple[Array, Array]:
    """Each column's mean (zero without an intercept) and variance, well enough to choose scales."""
    means, squares = (sums / rows.mass for sums in rows.total(_moments))
    means = means * rows.intercept
    return means, np.maximum(squares - means**2, 1e-16 * squares)


def check_entries(rows: Rows) -> tuple[Array, Array]:
    """Refuse a design that holds NaN, or numbers too extreme to square. Gives its columns' ends."""
    highest, negated = rows.total(_extent, np.maximum)
    size = np.maximum(highest, negated)
    labels = np.arange(len(size)) if rows.columns is None else rows.columns
    for k in np.flatnonzero(~np.isfinite(size))[:1]:
        kind = "NaN" if np.isnan(size[k]) else "an infinity"
        raise ValueError(f"X must be finite, but its column {labels[k]} holds {kind}")
    for k in np.flatnonzero((size > _RANGE) | ((size < 1 / _RANGE) & (size > 0)))[:1]:
        raise ValueError(
            f"column {labels[k]} of X is of size {size[k]:.1e}, whose square a float cannot hold: "
            "rescale it"
        )
    return -negated, highest


def centred(problem: Problem) -> Problem:
    """The problem with its columns' means taken into the intercept."""
    rows = problem.rows
    lowest, highest = check_entries(rows)
    if rows.intercept:
        sums, stored = rows.total(_column_sums)
        # The clip makes a constant column exactly zero.
        means = np.clip(sums / rows.mass, lowest, highest)
        rows = replace(rows, centre=np.where(stored == len(rows), means, 0.0))
    return replace(problem, rows=rows, conditioned=True)


def conditioned(problem: Problem, curvature: float) -> tuple[Problem, Array]:
    """The centred problem in a basis that whitens it, and which coefficients the data leave open.

    Among coefficients that predict alike, the basis spans those with the shortest slopes.

    Args:
        problem: A problem on the user's own columns.
        curvature: A usual curvature of the loss, against which the L2 penalty is weighed.
    """
    problem = centred(problem)
    rows, width = problem.rows, problem.rows.width
    if problem.l1:
        return problem, np.zeros(problem.size, bool)  # The penalty is tied to the user's columns.
    ridge = problem.l2 / curvature
    gram = replace(problem, l2=ridge).ridged(problem.metric())
    squares = gram.diagonal().copy()
    if rows.centre is not None:
        # A column far from zero holds fewer digits of its spread.
        squares[:width] += (1e-4 * rows.centre) ** 2
    scale = np.sqrt(np.where(squares > 0, squares, 1.0))[:, None]
    values, vectors = np.linalg.eigh(gram / scale / scale.T)
    directions, weak = vectors / scale, values < _WEAK
    if weak.any():
        doubtful = directions[:, weak]
        (fine,) = replace(rows, transform=doubtful).total(unit_gram)
        fine = fine / rows.mass + ridge * doubtful[:width].T @ doubtful[:width]
        values[weak], turn = np.linalg.eigh(fine)
        directions[:, weak] = doubtful @ turn
    empty = values < max(_EMPTY, 1e-14 * values[weak].max(initial=0))
    basis = directions[:, ~empty] / np.sqrt(values[~empty])
    null = np.where(np.abs(directions * scale) > 1e-9, directions, 0.0)[:, empty]
    if null.size:
        null /= np.linalg.norm(null[:width], axis=0)
        basis -= null @ np.linalg.lstsq(null[:width], basis[:width])[0]
    elif ridge:
        # Turned back to the columns, so that a slope that the penalty crushes keeps its digits.
        basis = basis @ (directions * scale).T
    if (weak & ~empty).any():
        rows = replace(rows, transform=basis)
    moved = np.abs(problem.coefficients(null))
    size = np.abs(null[:width]).T @ (scale[:width, 0] * 1e4)
    undetermined = moved.sum(axis=1) > 0
    if rows.intercept:
        undetermined[-1] = (moved[-1] > 1e-12 * size).any()
    return replace(problem, rows=rows, basis=basis), undetermined
