import datetime

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from numeric.data import read

DAYS = pd.date_range("2020", periods=3)
MASKED = np.ma.array([1, 2, 3], mask=[0, 1, 0])
SERIES = pd.Series([1.0, 2.0, 3.0])
PAIRINGS = ["rows", "entries", "broadcast", "free"]


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (DAYS, "dates"),
        (DAYS.to_numpy(), "dates"),
        (pd.Series(DAYS.tz_localize("UTC")), "dates"),
        (pd.Series(DAYS.to_period()), "dates"),
        (pd.DataFrame({"a": [1.0, 2, 3], "wait": DAYS - DAYS[0]}), "'wait' of v .* durations"),
        ([datetime.date(2020, 1, 1)], "dates"),
        ([1.0, np.datetime64(5, "ns")], "dates"),
        (da.from_array(DAYS.to_numpy()), "dates"),
        (pd.Categorical([10, 20]), "categories"),
        (pd.CategoricalIndex([10, 20]), "categories"),
        (pd.DataFrame({"code": pd.Categorical([1, 2]), "b": [0.5, 1]}), "'code' .* categories"),
        ([pd.Series([1, 2], dtype="category")], "categories"),
        (pd.Series(["1", "2"]), "type str"),
        (np.array([1, "2"], object), "type str"),
        ([1j], "complex"),
        (sparse.eye(2), "toarray"),
        ([[1, 2], [3]], "rectangular"),
    ],
)
def test_what_is_not_numbers_is_refused_with_its_cause(value, cause):
    with pytest.raises(ValueError, match=cause):
        read({"v": value}, "free")


@pytest.mark.parametrize(
    "value",
    [
        MASKED,
        [MASKED],
        da.from_array(MASKED, chunks=2, asarray=False),
        pd.Series([1, None, 3], dtype="Int64"),
        pd.DataFrame({"a": pd.array([1, None, 3], "Int64")}),
        pd.Series([1, pd.NA, 3], dtype=object),
    ],
)
def test_a_missing_entry_is_nan_or_an_error(value):
    assert_array_equal(read({"v": value}, "free")["v"].ravel(), [1, np.nan, 3])
    with pytest.raises(ValueError, match=r"masked|NaN"):
        read({"v": value}, "free", finite=True)


def test_categories_of_zero_and_one_are_their_own_encoding():
    assert_array_equal(read({"v": pd.Categorical([1, 0, 1], [1, 0])}, "free")["v"], [1, 0, 1])


@pytest.mark.parametrize("pairing", PAIRINGS)
def test_labels_in_another_order_are_refused(pairing):
    with pytest.raises(ValueError, match="indices"):
        read({"a": SERIES, "b": SERIES[::-1]}, pairing)
    frame = pd.DataFrame({"p": SERIES, "q": SERIES})
    with pytest.raises(ValueError, match="columns"):
        read({"a": frame, "b": frame[["q", "p"]]}, pairing)
    assert_array_equal(read({"a": SERIES[::-1], "b": SERIES[::-1]}, pairing)["b"], [3, 2, 1])


def test_free_arguments_need_agree_only_on_the_labels_that_they_share():
    frame = pd.DataFrame(np.eye(3), columns=list("pqr"))
    slopes = pd.Series([1.0, 2, 3], list("pqr"))
    assert len(read({"X": frame, "w": slopes, "y": SERIES}, "free")) == 3
    with pytest.raises(ValueError, match="X and w"):
        read({"X": frame, "w": slopes[::-1]}, "free")
    with pytest.raises(ValueError, match="w and y"):
        read({"w": slopes, "y": SERIES}, "rows")


def test_a_column_meets_a_vector_row_by_row_or_not_at_all():
    both = {"column": np.ones((3, 1)), "vector": np.ones(3)}
    assert read(both, "rows")["column"].shape == (3,)
    assert read(both, "broadcast")["column"].shape == (3, 1)
    with pytest.raises(ValueError, match="every row"):
        read(both, "entries")
    with pytest.raises(ValueError, match="every row"):
        read({"column": SERIES.to_frame(), "vector": SERIES}, "broadcast")


def test_a_dask_design_is_checked_where_its_chunks_are_computed():
    masked = da.ma.masked_equal(da.from_array(np.arange(6).reshape(3, 2), chunks=1), 4)
    arrays = read({"X": masked, "y": [1, 2, 3]}, "rows", design="X", finite=True)
    assert arrays["y"].chunks[0] == arrays["X"].chunks[0]
    with pytest.raises(ValueError, match="X has masked"):
        arrays["X"].compute(scheduler="sync")
    frame = dd.from_pandas(pd.DataFrame({"a": SERIES, "day": DAYS}), npartitions=2)
    with pytest.raises(ValueError, match="dates"):
        read({"X": frame}, "rows", design="X")
    assert read({"X": frame[["a"]], "y": frame["a"]}, "rows", design="X")["y"].shape == (3,)
    with pytest.raises(ValueError, match="indices"):
        read({"X": frame[["a"]], "y": SERIES[::-1]}, "rows", design="X")
