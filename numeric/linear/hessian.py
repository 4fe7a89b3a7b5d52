"""The Hessian that a fit steps with: exact, sampled, or an old one kept up to date.

A pass that forms the Hessian costs several that do not. Between exact Hessians the last one is
corrected from the gradients (BFGS), and it is replaced when the observed rate says that a new one
would save passes. Where it is singular or has misled, a multiple of the Gram matrix damps it.
"""

from __future__ import annotations

import math
from functools import partial

import numpy as np

from numeric.linear.blocks import BROAD, Precision, moved_rows, softened_rows
from numeric.linear.problem import Expansion, Problem
from numeric.linear.rows import Rows
from numeric.solvers.curvature import BENIGN, Curvature
from numeric.solvers.outcome import Array

# Below this many entries a pass costs its calls, not its arithmetic, so every Hessian is exact.
_CHEAP = 20_000
_CACHED = 1 << 21  # entries
# A row that runs away moves by about the width of the loss's bend, which is 1 under the usual links
# and may be less. A row that moves by this share of that is standing.
_STANDING = 1e-3
KEPT = 0.95  # the share of its curvature that every row must keep over a last step
_LEAST_DAMPING = 1e-12  # as a share of the loss's usual curvature


class IllConditioned(Exception):
    """The Hessian cannot be trusted in these coordinates."""


class WorkingHessian:
    """The Hessian of the loss alone, so that it outlasts a change of the penalties.

    Attributes:
        matrix: Its present estimate.
        original: The sum of the first ones, against which fading curvature shows.
        damping: The curvature that is added to every row's.
        constant: Whether ``matrix`` is that of all the rows at every point.
        concave: Whether a row of negative curvature has been met.
        metric: The design's Gram matrix, once damping has needed it.
    """

    def __init__(self, metric: Array | None = None, *, concave: bool = False) -> None:
        self.matrix = self.original = self._anchor = np.zeros(0)
        self._source: Rows | None = None
        self.damping = self._least = 0.0
        self._double = False
        self.constant, self.concave, self.metric = False, concave, metric

    def precision(self, problem: Problem) -> Precision:
        """In which to form it. On a broad design, single precision nearly halves the cost."""
        rows = problem.rows
        small = rows.width < BROAD or rows.entries < (10 if problem.quadratic else 3) * _CHEAP
        return np.float64 if small or self._double else np.float32

    def estimate(self, matrix: Array, point: Array, sample: Rows, original: Array) -> None:
        """Begin with a matrix that a sample of the rows gave at ``point``."""
        self.matrix, self._anchor, self._source, self.original = matrix, point, sample, original

    def take(self, problem: Problem, here: Expansion) -> Expansion:
        """Adopt the Hessian of ``here``, if it has one."""
        self.concave |= here.concave
        if here.hessian is not None:
            if self._source is not problem.rows:
                self.original = self.original + here.hessian if self.original.size else here.hessian
            self.matrix, self._anchor, self._source = here.hessian, here.point, problem.rows
            self.constant = problem.quadratic
        return here

    def renewed(self, problem: Problem, point: Array) -> Expansion:
        return self.take(problem, problem.expand(point, self.precision(problem)))

    def factored(self, problem: Problem, here: Expansion) -> Curvature | None:
        """With the L2 penalty and any damping; ``None`` if only an exact one will do."""
        matrix = problem.ridged(self.matrix)
        model = None if self.damping else Curvature(matrix)
        benign = model is not None and model.inflation < BENIGN
        if not benign and self.precision(problem) is np.float32:
            self._double = self._source is problem.rows
            return None
        if model is not None:
            if model.regular:
                return model
            if here.hessian is None and not self.constant:
                return None
            if not problem.conditioned:
                raise IllConditioned
            usual = here.curvature or math.sqrt(here.squares) / problem.rows.spread() or 1.0
            self.damping = self._least = _LEAST_DAMPING * usual
        return Curvature(matrix + self.damping * self._gram(problem))

    def _gram(self, problem: Problem) -> Array:
        if self.metric is None:
            self.metric = problem.metric()
        return self.metric

    def worth_renewing(self, problem: Problem, rate: float, remaining: float) -> bool:
        """Whether to form it in the next pass, if each step leaves ``rate`` of the decrement and
        all but ``remaining`` of that has yet to go."""
        rows = problem.rows
        if self.constant:
            return False
        if rows.entries < _CHEAP or self.damping or self.concave or rate > 0.9:
            return True
        # Forming it costs a pass, and one more for every 50 columns, or for every 12 if the rows
        # stay in cache. Newton then needs about three.
        columns = 12 if rows.entries < _CACHED else 50
        return rate ** (4 + rows.entries / len(rows) / columns) > remaining

    def follow(
        self, problem: Problem, here: Expansion, there: Expansion, length: float, decrement: float
    ) -> Expansion:
        """Learn from a step that the line search cut to ``length``, and give its end."""
        if length < 0.1:
            # The damping under which the step would have been about as long as it turned out.
            move = there.point - here.point
            self.damping = length * decrement / float(move @ self._gram(problem) @ move or math.inf)
        elif self.damping and length == 1:
            small = self.damping < 1e-6 * there.curvature or self.damping <= self._least
            self.damping = 0.0 if small else self.damping / 10
        if there.hessian is not None or self.constant:
            return self.take(problem, there)
        if length < 1 or there.concave:
            return self.renewed(problem, there.point)
        move = there.point - here.point
        change, expected = there.gradient - here.gradient - problem.ridge(move), self.matrix @ move
        seen, assumed = change.dot(move), expected.dot(move)
        if seen > 1e-3 * assumed > 0:
            pair = np.array([change, expected])
            self.matrix = self.matrix + (pair.T / [seen, -assumed]) @ pair
        return there

    def undamp(self) -> bool:
        """Drop any damping beyond what a singular Hessian needs. True if there was some."""
        damped = self.damping > self._least
        if damped:
            self.damping = 0.0
        return damped

    def softness(self, model: Curvature) -> float:
        """About the most by which any direction's curvature has shrunk since the start."""
        return max(np.vecdot(model.root.T.dot(self.original), model.root.T).tolist())

    def holds_at(self, problem: Problem, point: Array) -> bool:
        """Whether every row that it came from has kept enough curvature for it to certify."""
        return self._keeps(problem, self._anchor, point, 0.02)

    def fades(self, problem: Problem, here: Expansion, step: Array) -> bool:
        """Whether any of those rows loses curvature over a step that should change nothing."""
        bend = min(math.sqrt(here.squares) / (here.curvature or math.inf), 2.0)
        visit = partial(moved_rows, problem.inward(step), _STANDING * bend)
        if self._source is not None and self._source.total(visit, once=True) == (0,):
            return False
        return not self._keeps(problem, here.point, here.point + step, KEPT)

    def _keeps(self, problem: Problem, before: Array, after: Array, share: float) -> bool:
        """Whether each of those rows keeps ``share`` of its curvature between two points."""
        visit = partial(
            softened_rows, problem.kernel, problem.inward(before), problem.inward(after), share
        )
        return self._source is not None and self._source.total(visit) == (0,)
