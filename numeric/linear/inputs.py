"""From what users pass to rows that can be fitted, or to an error that names the fault."""

from __future__ import annotations

import math
import sys
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from numeric.linear.blocks import Block
from numeric.linear.rows import DaskRows, Rows
from numeric.solvers.arrays import real_array, sample_weights

if TYPE_CHECKING:
    from numeric.loss import Loss


def _is_dask(data: Any) -> bool:
    return hasattr(data, "__dask_graph__")


def design(X: Any) -> tuple[Any, tuple[str, ...] | None]:
    """``X`` as a 2-D dense, CSR or Dask array, and the names of its columns if it has any."""
    names = tuple(map(str, X.columns)) if hasattr(X, "columns") else None
    sparse = sys.modules.get("scipy.sparse")
    if type(X) is np.ndarray and X.dtype.kind in "fiub":
        pass  # Blocks are converted to float64 one at a time.
    elif _is_dask(X):
        X = _sized(X)
    elif sparse is not None and sparse.issparse(X):
        real_array(X.dtype.type(0), "X")
        X = sparse.csr_array(X)
        if not X.has_canonical_format:
            X = X.copy()
            X.sum_duplicates()
    else:
        X = real_array(X, "X")
    if X.ndim != 2:
        advice = ": for a single feature, pass X.reshape(-1, 1)" if X.ndim == 1 else ""
        raise ValueError(f"X must have rows and columns, but its shape is {X.shape}{advice}")
    return X, names


def _sized(data: Any) -> Any:
    if hasattr(data, "to_dask_array"):
        return data.to_dask_array(lengths=True)
    return data.copy().compute_chunk_sizes() if math.isnan(data.size) else data


def read(
    loss: Loss, X: Any, y: Any, weights: Any, intercept: bool
) -> tuple[Rows, tuple[str, ...] | None]:
    """Check all but the entries of ``X``: those show in the first pass, at no cost."""
    if not hasattr(loss, "block"):
        raise TypeError(f"loss must be a numeric.Loss(expr, z, y), not {type(loss).__name__}")
    X, names = design(X)
    if X.shape[0] == 0:
        raise ValueError("X is empty: there are no rows to fit")
    if X.shape[1] == 0 and not intercept:
        raise ValueError("X has no columns and there is no intercept: there is nothing to fit")
    y = _column(y, "y", X)
    if weights is not None:
        weights = _column(weights, "weights", X)
    if _is_dask(X):
        rows: Rows = DaskRows(X.rechunk({1: -1}), y, weights, bool(intercept), 0.0)
        (rows.mass,) = rows.select([]).total(partial(_checked_mass, loss))
    else:
        (mass,) = _checked_mass(loss, Block(X, y, weights, False))
        rows = Rows(X, y, weights, bool(intercept), mass)
    if not rows.mass:
        raise ValueError("the weights are all zero")
    return rows, names


def _column(values: Any, name: str, X: Any) -> Any:
    values = _sized(values) if _is_dask(values) and _is_dask(X) else real_array(values, name)
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.shape != X.shape[:1]:
        raise ValueError(
            f"{name} must hold one number for each of the {X.shape[0]} rows of X, "
            f"but its shape is {values.shape}"
        )
    if not _is_dask(X):
        return np.ascontiguousarray(values)
    import dask.array

    return dask.array.asarray(values).astype(float).rechunk((X.chunks[0],))


def _checked_mass(loss: Loss, block: Block) -> tuple[float]:
    loss.check_targets(block.y)
    if block.weights is None:
        return (float(len(block.y)),)
    return (float(sample_weights(block.weights).sum()),)


def strength(value: float, name: str) -> float:
    """A penalty's strength."""
    if not 0 <= value < math.inf:
        raise ValueError(f"{name} must be a finite number, zero or more: got {value}")
    return float(value)
