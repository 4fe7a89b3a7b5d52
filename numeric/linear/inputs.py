"""From what users pass to rows that can be fitted, or to an error that names the fault."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import numpy as np

from numeric.data import check_weights, read
from numeric.linear.blocks import Block, columns_of
from numeric.linear.rows import DaskRows, Rows
from numeric.loss import Loss
from numeric.loss.ignored import IgnoredTargetError
from numeric.open_ends import with_ends_closed

# A design of up to this many entries is copied for the standard errors: 8 MB, and one pass.
_COPIED = 1 << 20


def bound(loss: Loss, parameters: dict[str, Any]) -> Loss:
    """The loss with a value, or one for each row, for all its parameters."""
    if not hasattr(loss, "block"):
        raise TypeError(f"loss must be a numeric.Loss(expr, z, y), not {type(loss).__name__}")
    loss = loss.bind(parameters) if parameters else loss
    for missing in loss.parameters:
        raise ValueError(
            f"the loss needs a value for {missing}: use loss.bind({missing}=...), with a number or "
            "one for each row"
        )
    return loss


def read_rows(
    loss: Loss, X: Any, y: Any, weights: Any, offset: Any, intercept: bool, lasting: bool
) -> Rows:
    """Check all but the entries of ``X``: those show in the first pass, at no cost.

    Rows that are ``lasting`` are to be read again after the caller has had time to change them.
    """
    given = {"X": X, "y": y}
    if weights is not None:
        given["weights"] = weights
    if offset is not None:
        given["offset"] = offset
    data = {f"the loss's {p.name}": loss.data[p.name] for p in loss.varying} if loss.data else {}
    if data and any(np.isinf(column).any() for column in read(data, "free").values()):
        paired = read(given | data, "rows", as_is=["X"])
        columns = {p.name: paired[name] for p, name in zip(loss.varying, data, strict=True)}
        closed = with_ends_closed(loss.with_data(columns), paired["y"]).data
        data = dict(zip(data, closed.values(), strict=True))
    arrays = read(given | data, "rows", design="X", finite=True)
    X = arrays.pop("X")
    if X.shape[0] == 0:
        raise ValueError("X is empty: there are no rows to fit")
    if X.shape[1] == 0 and not intercept:
        raise ValueError("X has no columns and there is no intercept: there is nothing to fit")
    if offset is not None and not arrays["offset"].ndim:
        arrays["offset"] = arrays["offset"] + 0 * arrays["y"]
    lazy = hasattr(X, "dask")
    copied = lasting and not lazy and X.size <= _COPIED
    for name, array in arrays.items():
        if array.ndim != 1:
            raise ValueError(
                f"{name} must hold one number for each of the {X.shape[0]} rows of X, "
                f"but its shape is {array.shape}"
            )
        if not lazy:
            arrays[name] = array.copy() if copied else np.ascontiguousarray(array)
    if copied:
        X = X.copy("K") if isinstance(X, np.ndarray) else X.copy()
    y, weights, offset = arrays["y"], arrays.get("weights"), arrays.get("offset")
    if data:
        y = np.stack([y, *(arrays[name] for name in data)]).T
    if lazy:
        y = y.rechunk({1: -1}) if data else y
        rows: Rows = DaskRows(X, y, weights, bool(intercept), 0.0, offset=offset)
        (rows.mass,) = rows.select([]).total(partial(_checked_mass, loss))
    else:
        (mass,) = _checked_mass(loss, Block(X, y, weights, False))
        rows = Rows(X, y, weights, bool(intercept), mass, offset=offset)
        rows.witness = rows.glance() if lasting and not copied else None
    if not rows.mass:
        raise ValueError("the weights are all zero")
    return rows


def check_counted_targets(
    loss: Loss, y: np.ndarray, weights: np.ndarray | None, data: dict[str, Any]
) -> None:
    """``loss.check_targets``, but a row of weight 0 may have a target that the loss ignores."""
    try:
        loss.check_targets(y, **data)
    except IgnoredTargetError:
        if weights is None:
            raise
        kept = weights > 0
        loss.check_targets(y[kept], **{name: np.asarray(v)[kept] for name, v in data.items()})


def _checked_mass(loss: Loss, block: Block) -> tuple[float]:
    target, *data = columns_of(block.y)
    named = {p.name: column for p, column in zip(loss.varying, data, strict=True)} if data else {}
    check_counted_targets(loss, target, block.weights, named)
    if block.weights is None:
        return (float(len(block.y)),)
    check_weights(block.weights)
    return (float(block.weights.sum()),)


def strength(value: float, name: str) -> float:
    """A penalty's strength."""
    if not 0 <= value < math.inf:
        raise ValueError(f"{name} must be a finite number, zero or more: got {value}")
    return float(value)
