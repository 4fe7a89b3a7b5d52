import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster

from numeric import fit
from tests.numeric.linear.cases import LOGISTIC, sample


@pytest.fixture(scope="module", autouse=True)
def cluster():
    options = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": None}
    with LocalCluster(n_workers=2, processes=False, **options) as local, Client(local):
        yield


@pytest.mark.parametrize("penalties", [{}, {"l1": 0.01}])
def test_dask_arrays_give_the_fit_of_the_whole(penalties):
    X, ys = sample("logistic", 900)
    weights = 1.0 + np.arange(900) % 3
    chunked = da.from_array(X, chunks=((400, 0, 500), (2, 2)))
    result = fit(LOGISTIC, chunked, da.from_array(ys, chunks=250), weights=weights, **penalties)
    expected = fit(LOGISTIC, X, ys, weights=weights, **penalties)
    np.testing.assert_allclose(result.predict(chunked).compute(), expected.predict(X), atol=1e-9)
    if not penalties:
        np.testing.assert_allclose(result.stderr, expected.stderr)


def test_a_fault_in_a_remote_chunk_is_named():
    X, ys = sample("logistic")
    X[150, 2] = np.nan
    with pytest.raises(ValueError, match="column 2 holds NaN"):
        fit(LOGISTIC, da.from_array(X, chunks=(100, 4)), ys)
