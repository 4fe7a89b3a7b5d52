"""The one way in for users' arrays: ``read``.

NumPy will make floats of dates, categories and masked entries, and pairs rows by position whatever
their labels say. Here each of those gives the right numbers, or an error that names the cause.
"""

from __future__ import annotations

import math
import sys
from collections.abc import Collection, Mapping
from datetime import date, time, timedelta
from functools import partial
from itertools import combinations
from typing import Any, Literal

import numpy as np

Pairing = Literal["rows", "entries", "broadcast", "free"]
FLOAT = np.dtype(float)
_PLAIN = (np.ndarray, float, int, list, tuple)
_TIMES = (date, time, timedelta, np.datetime64, np.timedelta64)
_DATES = "dates or durations: make them numbers in a unit that you choose, such as days"
_CATEGORIES = (
    "categories: encode them, as pandas.get_dummies does, or use astype(float) if they are amounts"
)
_BY_POSITION = "put them in one order, or use to_numpy() to pair them by position"


class DataError(ValueError, TypeError):
    """An argument is not an array of real numbers, or does not go with the others."""


def read(
    values: Mapping[str, Any],
    pairing: Pairing,
    *,
    finite: bool = False,
    convert: bool = True,
    design: str | None = None,
    as_is: Collection[str] = (),
) -> dict[str, Any]:
    """The arguments of one call as arrays of real numbers, in the same order. None is written to.

    Args:
        values: Each argument, by the name that an error should call it.
        pairing: How they go together. With ``"rows"``, each is one number or has the same rows, and
            a column becomes a vector. With ``"broadcast"`` they follow NumPy's rules, and with
            ``"entries"`` too, except that a column is refused beside a vector as long. In those
            three, all pandas indices must be equal. With ``"free"`` any shapes will do, and only
            labels that the arguments share must be in the same places.
        finite: Whether to refuse NaN, infinities and masked entries. If not, masked ones are NaN.
        convert: Whether to make every array float64. If not, any real type is kept.
        design: The one that is a matrix of rows. It keeps its type, may be sparse (it becomes CSR)
            or a Dask array (the others then become ones with its row chunks), and its entries are
            not searched for NaN, which the caller's first pass shows at no cost.
        as_is: Those that another library will read. Only their rows are checked.

    Raises:
        DataError: A ``ValueError`` that names the argument and the cause.
    """
    arrays, labelled = dict(values), {}
    lazy = design is not None and _is_dask(values[design])
    for name, value in values.items():
        if type(value) not in _PLAIN and _has_labels(value):
            labelled[name] = value
        if name in as_is:
            continue
        if name == design:
            arrays[name] = _design(value, name, finite)
        elif lazy and _is_dask(value):
            arrays[name] = _lazily(value, name, partial(_checked, finite=finite, convert=True))
        else:
            arrays[name] = _checked(value, name, finite, convert)
    if pairing == "rows":
        _pair_rows(arrays, {design, *as_is})
    elif pairing != "free":
        _pair_entries(arrays, labelled, pairing == "entries")
    if len(labelled) > 1:
        _compare_labels(labelled, pairing != "free")
    if design is not None and lazy:
        _match_chunks(arrays, design)
    return arrays


def column_names(table: Any) -> tuple[str, ...] | None:
    """The names of a data frame's columns."""
    if type(table) in _PLAIN or getattr(table, "ndim", 2) != 2:
        return None
    names = getattr(table, "column_names" if _is_arrow(table) else "columns", None)
    return None if names is None else tuple(map(str, names))


def all_finite(array: np.ndarray) -> bool:
    """Whether there is no NaN or infinity. A sum of squares shows that soonest, if it is so."""
    quick = array.dtype is FLOAT and array.flags.c_contiguous
    return (quick and math.isfinite(np.vdot(array, array))) or bool(np.isfinite(array).all())


def check_weights(weights: np.ndarray, name: str = "weights") -> None:
    """Refuse a negative weight."""
    if (least := weights.min(initial=0)) < 0:
        raise DataError(f"{name} must not be negative, but one is {least}")


def _has_labels(value: Any) -> bool:
    return hasattr(type(value), "dropna") and hasattr(value, "index")


def _is_dask(value: Any) -> bool:
    return type(value) not in _PLAIN and hasattr(value, "__dask_graph__")


def _is_arrow(value: Any) -> bool:
    return type(value).__module__.startswith("pyarrow")


def _is_sparse(value: Any) -> bool:
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and sparse.issparse(value)


def _refusal(name: str, what: str) -> DataError:
    return DataError(f"{name} must be real numbers in a dense array, but it holds {what}")


def _checked(value: Any, name: str, finite: bool, convert: bool) -> np.ndarray:
    array = value
    if isinstance(value, float) or (type(value) is int and convert and abs(value) < 1e300):
        array = np.array(float(value))
        finite = finite and not math.isfinite(value)
    elif type(value) is not np.ndarray or value.dtype is not FLOAT:
        array = _numbers(value, name, finite)
        array = array.astype(float, copy=False) if convert else array
    if finite and not all_finite(array):
        place = tuple(np.argwhere(~np.isfinite(array))[0].tolist()) if array.ndim else ()
        where = f" at index {', '.join(map(str, place))}" if place else ""
        raise DataError(f"{name} must be finite, with no NaN: it is {array[place]}{where}")
    return array


def _numbers(value: Any, name: str, unmasked: bool) -> np.ndarray:
    """One argument as a dense array of any real type."""
    if type(value) not in _PLAIN:
        if _is_dask(value):
            return _numbers(value.compute(), name, unmasked)
        if _is_sparse(value):
            raise _refusal(name, f"a {type(value).__name__}: use its toarray()")
        if np.ma.isMaskedArray(value):
            if unmasked and np.ma.is_masked(value):
                raise DataError(f"{name} has masked entries: leave those rows out, or fill them in")
            return np.where(np.ma.getmaskarray(value), np.nan, _numbers(value.data, name, False))
        value = _from_table(value, name)
    elif isinstance(value, list | tuple) and any(map(_hides_its_kind, set(map(type, value)))):
        parts = {f"{name}[{k}]": part for k, part in enumerate(value)}
        value = list(read(parts, "free").values())
    try:
        array = np.asarray(value)
    except (TypeError, ValueError) as error:
        raise DataError(
            f"{name} must be a number or a rectangular array of them: {error}"
        ) from None
    if array.dtype.kind == "O":
        return _from_objects(array, name)
    _check_type(array.dtype, name)
    return array


def _hides_its_kind(kind: type) -> bool:
    """Whether stacking arrays of this class would lose a mask, categories or labels."""
    return issubclass(kind, np.ma.MaskedArray) or hasattr(kind, "isna")


def _check_type(dtype: Any, name: str) -> None:
    """Refuse a type of NumPy's or pandas' that is not numbers. Objects are judged one by one."""
    if (kind := getattr(dtype, "kind", "O")) in "biuf":
        return
    text = str(dtype).lower()
    if kind in "mM" or text.startswith(("period", "date", "time", "duration")):
        raise _refusal(name, _DATES)
    if text.startswith(("categor", "dictionary", "enum")):
        # Levels of 0 and 1 are their own encoding.
        if not set(getattr(dtype, "categories", [None])) <= {0, 1}:
            raise _refusal(name, _CATEGORIES)
    elif kind != "O":
        raise _refusal(name, f"values of type {dtype}")


def _check_columns(table: Any, name: str) -> None:
    if (names := column_names(table)) is not None and hasattr(table, "dtypes"):
        # One column of each type, since a frame may have very many.
        for dtype, column in dict(zip(table.dtypes, names, strict=True)).items():
            _check_type(dtype, f"column {column!r} of {name}")
    elif hasattr(table, "dtype"):
        _check_type(table.dtype, name)


def _from_table(value: Any, name: str) -> Any:
    """A data frame or column as an array, with NaN where it has no value."""
    value = value.to_pandas() if _is_arrow(value) else value
    _check_columns(value, name)
    if not hasattr(value, "isna"):
        return value
    array = np.asarray(value)
    return np.where(np.asarray(value.isna()), np.nan, array) if array.dtype.kind == "O" else array


def _from_objects(array: np.ndarray, name: str) -> np.ndarray:
    for kind in set(map(type, array.flat)):
        if issubclass(kind, _TIMES):
            raise _refusal(name, _DATES)
        if issubclass(kind, str | bytes | complex | np.complexfloating):
            raise _refusal(name, f"values of type {kind.__name__}")
    try:
        return array.astype(float)
    except (TypeError, ValueError) as error:
        raise _refusal(name, f"something else: {error}") from None


def _design(X: Any, name: str, unmasked: bool) -> Any:
    if type(X) is np.ndarray and X.dtype.kind in "biuf":
        pass
    elif _is_dask(X):
        X = _lazily(X, name, partial(_numbers, unmasked=unmasked))
    elif _is_sparse(X):
        _check_type(X.dtype, name)
        X = sys.modules["scipy.sparse"].csr_array(X)
        if not X.has_canonical_format:
            X = X.copy()
            X.sum_duplicates()
    else:
        X = _numbers(X, name, unmasked)
    if X.ndim != 2:
        advice = f": for a single feature, pass {name}.reshape(-1, 1)" if X.ndim == 1 else ""
        raise DataError(f"{name} must have rows and columns, but its shape is {X.shape}{advice}")
    return X


def _lazily(value: Any, name: str, check: Any) -> Any:
    """A Dask array of known shape, each of whose chunks is checked where it is computed."""
    _check_columns(value, name)
    if hasattr(value, "to_dask_array"):
        value = value.astype(float).to_dask_array(lengths=True)
    elif math.isnan(value.size):
        value = value.copy().compute_chunk_sizes()
    return value.map_blocks(partial(check, name=name), meta=np.empty((0,) * value.ndim))


def _match_chunks(arrays: dict[str, Any], design: str) -> None:
    import dask.array

    X = arrays[design] = arrays[design].rechunk({1: -1})
    for name, array in arrays.items():
        if name != design and array.ndim:
            arrays[name] = dask.array.asarray(array).rechunk({0: X.chunks[0]})


def _pair_rows(arrays: dict[str, Any], matrices: Collection[str | None]) -> None:
    first, count = None, 0
    for name, array in arrays.items():
        shape = array.shape if hasattr(array, "shape") else np.shape(array)
        if not shape:
            continue
        if first is None:
            first, count = name, shape[0]
        if shape[0] != count:
            raise DataError(
                f"{name} must hold one number for each of the {count} rows of {first}, "
                f"but its shape is {shape}"
            )
        if shape[1:] == (1,) and name not in matrices:
            arrays[name] = array[:, 0]


def _pair_entries(arrays: dict[str, Any], labelled: Collection[str], strict: bool) -> None:
    shapes = {name: array.shape for name, array in arrays.items() if array.ndim}
    if len(set(shapes.values())) < 2:
        return
    for name, shape in shapes.items():
        vector = next((other for other in shapes if shapes[other] == shape[:1] != (1,)), None)
        meant_by_rows = strict or name in labelled or vector in labelled
        if vector is not None and shape[1:] == (1,) and meant_by_rows:
            raise DataError(
                f"{name} is a column and {vector} is a vector, so every row of one would meet "
                "every entry of the other: make both columns, or both vectors"
            )
    try:
        np.broadcast_shapes(*shapes.values())
    except ValueError:
        listed = ", ".join(f"{name} has shape {shape}" for name, shape in shapes.items())
        raise DataError(f"the arguments do not broadcast together: {listed}") from None


def _compare_labels(labelled: Mapping[str, Any], same_rows: bool) -> None:
    axes = {name: _axes(value) for name, value in labelled.items()}
    for (one, ours), (other, theirs) in combinations(axes.items(), 2):
        if same_rows:
            if len(ours[0]) == len(theirs[0]) and not ours[0].equals(theirs[0]):
                raise DataError(f"the indices of {one} and {other} differ: {_BY_POSITION}")
            ours, theirs = ours[1:], theirs[1:]
        alike = [(a, b) for a in ours for b in theirs if len(a) == len(b)]
        for a, b in alike:
            matched = any(x.equals(y) for x, y in alike if x is a or y is b)
            if not matched and not set(a).isdisjoint(b):
                raise DataError(
                    f"the indices or columns of {one} and {other} have the same labels in "
                    f"different places: {_BY_POSITION}"
                )


def _axes(table: Any) -> list[Any]:
    index = table.index.compute() if _is_dask(table) else table.index
    return [index, table.columns] if table.ndim == 2 else [index]
