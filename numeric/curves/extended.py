"""Newton's step for a curve in 256-bit arithmetic, for when rounding limits a float's digits."""

from __future__ import annotations

import math

import numpy as np
from flint import arb, arb_mat

from derive.evaluator.scope import Run, Scope
from derive.precision import working_precision
from numeric.curves.curve import Curve
from numeric.solvers.outcome import Array

# The normal equations square a condition number of up to 2^50, and the answer needs 53 bits.
_BITS = 256
_BLOCK = 4096


def extended_step(curve: Curve, point: Array, bending: Array) -> tuple[Array, Array, Array]:
    """Newton's step, the inverse of JᵀJ, and the residuals, taking the data as exact."""
    formulas, parameters = curve.model.formulas, curve.model.parameters
    size, count = len(point), len(curve.target)
    columns = {symbol: np.broadcast_to(data, count) for symbol, data in curve.data.items()}
    residuals = np.empty(count)
    weights = np.ones(count) if curve.weights is None else curve.weights
    with working_precision(_BITS):
        scope = Scope(dict(zip(parameters, map(arb, point), strict=True)), Run(math.inf))
        sums = arb_mat(size + 1, size + 1)
        for first in range(0, count, _BLOCK):
            rows = []
            for k in range(first, min(first + _BLOCK, count)):
                scope.values.update((symbol, arb(data[k])) for symbol, data in columns.items())
                row = [arb(scope.scalar(formula)) for formula in formulas]
                row[-1] -= curve.target[k]
                root = arb(weights[k]).sqrt()
                rows.append([root * entry for entry in row])
                residuals[k] = float(rows[-1][-1])
            block = arb_mat(rows)
            sums += block.transpose() * block
        entries = sums.mid().tolist()[:size]
        gram, slope = (
            arb_mat([row[:size] for row in entries]),
            arb_mat([row[size:] for row in entries]),
        )
        step = (gram + arb_mat(bending.tolist())).solve(-slope, algorithm="approx")
        inverse = gram.solve(arb_mat(np.eye(size).tolist()), algorithm="approx")
        return np.array(step.entries(), float), np.array(inverse.tolist(), float), residuals
