"""The sampling covariance of fitted coefficients, from the derived slope and curvature."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial
from itertools import product
from typing import Any, Literal, get_args

import numpy as np
import sympy as sp
from scipy.special import gammaln, logsumexp, softmax

from derive.methods.differentiation import differentiate
from derive.terms.binding import free_variables, substitute
from numeric.codegen import lambdify
from numeric.linear.blocks import Block, Kernel, columns_of, with_targets
from numeric.linear.conditioning import conditioned
from numeric.linear.problem import Problem
from numeric.loss import Loss
from numeric.solvers.curvature import Curvature
from numeric.solvers.outcome import Array

Errors = Literal["information", "dispersion", "sandwich"]
# For a row's target and data: its possible outcomes, and the term that its loss leaves out of each.
Support = Callable[[Array], tuple[Array, Any] | None]
_MOST_TRIALS = 100_000


def natural_errors(problem: Problem, intercept: float) -> Errors:
    """The classical kind of error where the loss justifies one, and else the sandwich.

    Weights that differ may count rows or undo a sampling design, and only the sandwich is right in
    both cases.
    """
    loss, targets = problem.loss, problem.rows.select([])
    if loss.quadratic and not loss.varying:
        return "dispersion"
    negated, highest, fractional = targets.total(_target_kinds, max)
    (varied,) = targets.total(partial(_targets_between, -negated, highest), max)
    counts = np.arange(2000.0)
    fixed: list[tuple[Array, Any]] = [] if varied else [(np.array([-negated, highest]), 0.0)]
    supports: list[Support] = []
    if negated <= 0:
        # The log y! of a count's probability is often left out of its loss.
        fixed += [(counts[:2], 0.0)] if highest <= 1 else []
        fixed += [(counts, 0.0), (counts, gammaln(counts + 1))]
        # So is a binomial coefficient, whose trials are in the data or a number in the formula.
        numbers = {abs(float(number)) for number in loss.expr.atoms(sp.Number)}
        fixed += [law for n in numbers if n >= highest and (law := _binomial(n))]
        supports += [partial(_trials_in, 1 + k) for k in range(len(loss.varying))]
    supports = [*(partial(_for_any_row, law) for law in fixed), *supports]
    if any(_is_log_probability(problem, intercept, support) for support in supports):
        plain = common_weight(problem) and not (fractional and varied)
        return "information" if plain else "sandwich"
    return "dispersion" if varied and _expected_curvature(loss) and not loss.varying else "sandwich"


def common_weight(problem: Problem) -> float:
    """The weight of every row that has any, or 0 if they differ."""
    if problem.rows.weights is None:
        return 1.0
    negated, highest = problem.rows.select([]).total(_weight_ends, max)
    return highest if highest + negated <= 1e-12 * highest else 0.0


def _weight_ends(block: Block) -> tuple[float, float]:
    weights = block.weighted(np.ones(len(block.y)))
    return -weights.min(initial=np.inf, where=weights > 0), weights.max()


def _counted_targets(block: Block) -> Array:
    y = columns_of(block.y)[0]
    return y if block.weights is None else y[block.weights > 0]


def _target_kinds(block: Block) -> tuple[float, float, bool]:
    """The ends of the targets, and whether any is not whole."""
    y = _counted_targets(block)
    return -y.min(initial=np.inf), y.max(initial=-np.inf), bool((y % 1).any())


def _targets_between(low: float, high: float, block: Block) -> tuple[bool]:
    y = _counted_targets(block)
    return (bool(((low < y) & (y < high)).any()),)


def _binomial(trials: float) -> tuple[Array, Array] | None:
    if trials % 1 or not 1 <= trials <= _MOST_TRIALS:
        return None
    successes = np.arange(trials + 1)
    return successes, gammaln(successes + 1) + gammaln(trials - successes + 1)


def _for_any_row(law: tuple[Array, Any], row: Array) -> tuple[Array, Any]:
    return law


def _trials_in(column: int, row: Array) -> tuple[Array, Array] | None:
    return _binomial(row[column])


def _is_log_probability(problem: Problem, intercept: float, support: Support) -> bool:
    """Whether exp(−loss) has the same total over a row's labels or counts at every z."""
    some = problem.rows.some(16)
    rows, centres = some.y[:1], [0.0]
    if some.y.ndim > 1:
        # The loss's data may shift the predictions at which the outcomes are likely.
        rows = np.unique(some.y, axis=0)
        centres.append(intercept + (0.0 if some.offset is None else some.offset.mean()))

    laws = [(row, *law) for row in rows if (law := support(row))]

    def constant(centre: float, side: int, row: Array, outcomes: Array, omitted: Any) -> bool:
        targets = with_targets(np.repeat([row], len(outcomes), 0), outcomes)
        predictions = (np.full(len(outcomes), centre + side * z) for z in (0.2, 0.45, 0.7))
        logs = np.array([-problem.kernel(z, targets)[0] - omitted for z in predictions])
        # A loss that is flat at these predictions has a constant total for no good reason.
        return np.ptp(logsumexp(logs, axis=1)) < 1e-9 and np.ptp(softmax(logs, 1), 0).max() > 1e-4

    ways = product(centres, (1, -1))
    return bool(laws) and any(all(constant(*way, *law) for law in laws) for way in ways)


def _expected_curvature(loss: Loss) -> Any:
    return _mean_curvature(*loss.formulas[1:], loss.z, loss.y, loss.varying)


@lru_cache(maxsize=64)
def _mean_curvature(
    slope: sp.Expr, curvature: sp.Expr, z: sp.Symbol, y: sp.Symbol, data: tuple[sp.Symbol, ...]
) -> Any:
    """The expected curvature as a function of z and the data, if the slope is linear in y.

    The loss is then the deviance of an exponential family, such as the gamma or Tweedie law, whose
    mean is the target at which the slope vanishes. The curvature is linear in y too.
    """
    tilt = differentiate(slope, y)
    if tilt == 0 or y in free_variables(tilt) or slope.has(sp.sign, sp.Heaviside, sp.Piecewise):
        return None
    rest, bend = (substitute(formula, {y: sp.S.One}) for formula in (slope, curvature))
    return lambdify([z, *data], bend - rest * differentiate(tilt, z) / tilt)


def _expected(kernel: Kernel, curvature: Any, predictions: Array, targets: Array) -> Array:
    terms = kernel(predictions, targets)
    terms[2] = curvature(predictions, *columns_of(targets)[1:])
    return terms


def _scatter(kernel: Kernel, point: Array, block: Block) -> tuple[Any, ...]:
    """The Gram matrix of the scores; the sums of the squared slopes, of Pearson's terms and of the
    curvatures; and the number of rows that count."""
    _, slopes, curvatures = kernel(block.predict(point), block.y)
    squares = block.weighted(slopes) ** 2
    pearson, bend = block.weighted(np.array([slopes**2 / curvatures, curvatures])).sum(axis=1)
    count = len(block.y) if block.weights is None else np.count_nonzero(block.weights)
    return block.gram(squares, squares.min()), squares.sum(), pearson, bend, count


def _unchanged(problem: Problem, coefficients: Array, value: float) -> float:
    """Refuse rows that are no longer those of the fit. Gives their usual curvature."""
    rows, plain = problem.rows, problem.expand(coefficients)
    scale = abs(value) + plain.squares / (plain.curvature or 1.0)
    slack = max(1e-5, problem.tolerance) * scale + 1e-18 * (coefficients @ coefficients)
    same = rows.witness is None or np.array_equal(rows.witness, rows.glance())
    if not (same and abs(plain.value - value) <= slack):
        raise ValueError(
            "the data have changed since the fit, and were too large to copy: "
            "fit again to get standard errors"
        )
    return plain.curvature or 1.0


def covariance(
    problem: Problem, coefficients: Array, value: float, kind: Errors
) -> tuple[Array, int]:
    """The covariance of the slopes and intercept, and the residual degrees of freedom.

    A coefficient that the data leave open has NaN in its row and column.
    """
    if kind not in get_args(Errors):
        raise ValueError(f"kind must be one of {', '.join(get_args(Errors))}: got {kind!r}")
    problem, undetermined = conditioned(problem, _unchanged(problem, coefficients, value))
    if not problem.size:
        return np.full((len(coefficients),) * 2, np.nan), 0
    # Whitening each block keeps the digits that forming the Gram matrix would lose.
    if isinstance(problem.rows.X, np.ndarray):
        problem = replace(problem, rows=replace(problem.rows, transform=problem.basis))
    family = kind == "dispersion" and not problem.quadratic and _expected_curvature(problem.loss)
    if family:
        problem = replace(problem, kernel=partial(_expected, problem.kernel, family))
    point, mass = problem.locate(coefficients), problem.rows.mass
    hessian = problem.expand(point, np.float64).hessian
    scores, squares, pearson, bend, count = problem.rows.total(
        partial(_scatter, problem.kernel, problem.inward(point))
    )
    curvature = Curvature(problem.ridged(hessian))
    inverse = curvature.inverse() * (np.nan if curvature.flat.size else 1.0)
    used = 2 * inverse @ hessian - np.linalg.matrix_power(inverse @ hessian, 2)
    freedom = count - np.nan_to_num(np.trace(used))
    middle = problem.outward(scores) if kind == "sandwich" else hessian
    if kind == "dispersion":
        # In any other loss, one row's curvature says nothing of that row's variance.
        spread = pearson if family or problem.quadratic else count * squares / bend
        middle = middle * (spread / freedom if freedom > 1e-6 else np.nan)
    outer = problem.coefficients(inverse)
    matrix = outer @ middle @ outer.T / mass
    matrix[undetermined] = matrix[:, undetermined] = np.nan
    return matrix, round(freedom)
