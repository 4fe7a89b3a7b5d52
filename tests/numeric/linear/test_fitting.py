import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from numeric import Loss, fit, fit_path
from tests.numeric.linear.cases import LOGISTIC, POISSON, SLOPES, SQUARED, sample, violation, y, z

pytestmark = pytest.mark.filterwarnings("error")
strengths = st.sampled_from([0, 1e-4, 0.02, 0.5])


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.sampled_from(list(SLOPES)), st.integers(1, 8), strengths, strengths, st.integers(0, 999))
def test_a_fit_meets_the_optimality_conditions(kind, p, l2, l1, seed):
    loss, slope = SLOPES[kind]
    X, ys = sample(kind, 150, p, seed)
    weights = np.random.default_rng(seed).integers(0, 4, len(ys)) if seed % 2 else None
    result = fit(loss, X, ys, l2=l2, l1=l1, weights=weights)
    assert result.converged
    assert violation(result, slope, X, ys, weights) < 1e-8
    mean = np.average(loss.value(result.predict(X), ys), weights=weights)
    penalty = l2 / 2 * result.coef @ result.coef + l1 * abs(result.coef).sum()
    assert result.objective == pytest.approx(mean + penalty, rel=1e-10)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.sampled_from(list(SLOPES)), st.integers(0, 999))
def test_predictions_do_not_depend_on_the_units_or_origins_of_columns(kind, seed):
    X, ys = sample(kind, seed=seed)
    random = np.random.default_rng(seed)
    moved = (X + 10.0 ** random.integers(0, 7, 4)) * 10.0 ** random.integers(-30, 30, 4)
    plain, other = (fit(SLOPES[kind][0], design, ys) for design in (X, moved))
    np.testing.assert_allclose(other.predict(moved), plain.predict(X), atol=1e-7)


@pytest.mark.parametrize("kind", SLOPES)
@pytest.mark.parametrize("penalties", [{}, {"l1": 1e-3, "l2": 1e-3}])
def test_many_rows_with_a_rare_dummy_meet_the_optimality_conditions(kind, penalties):
    loss, slope = SLOPES[kind]
    X, ys = sample(kind, 50_000, 6)
    X[:, 0] = 0
    X[1:400:34, 0] = 1
    assert violation(fit(loss, X, ys, **penalties), slope, X, ys) < 1e-6
    assert violation(fit(loss, X[:, 1:], ys, **penalties), slope, X[:, 1:], ys) < 1e-6


@pytest.mark.parametrize("kind", ["squared", "logistic"])
@pytest.mark.parametrize("mixing", [0, 1])
def test_many_columns_by_samples_and_single_precision_reach_the_objective(kind, mixing):
    X = np.random.default_rng(0).normal(size=(11_000, 100))
    X += mixing * X[:, :1]
    signal = X[:, 1] - X[:, 2] + np.random.default_rng(1).logistic(size=len(X))
    ys = signal if kind == "squared" else signal > 0
    assert violation(fit(SLOPES[kind][0], X, ys), SLOPES[kind][1], X, ys) < 1e-5


@pytest.mark.parametrize("kind", ["squared", "logistic"])
@pytest.mark.parametrize("penalties", [{"l2": 0.1}, {"l1": 0.03}, {"l1": 0.01, "l2": 0.1}])
@pytest.mark.parametrize("p", [90, 8000])
def test_more_columns_than_rows_meet_the_optimality_conditions(kind, penalties, p):
    loss, slope = SLOPES[kind]
    X, ys = sample(kind, 40, p)
    assert violation(fit(loss, X, ys, **penalties), slope, X, ys) < 1e-7


@pytest.mark.parametrize("kind", ["squared", "logistic"])
@pytest.mark.parametrize("penalties", [{"l2": 1e-3}, {"l1": 2e-4}, {"l1": 2e-4, "l2": 1e-3}])
def test_a_sparse_design_with_many_columns_in_use_meets_the_optimality_conditions(kind, penalties):
    loss, slope = SLOPES[kind]
    X = sparse.csr_array(sparse.random(1500, 500, 0.02, random_state=0))
    signal = X @ np.cos(np.arange(500)) + np.random.default_rng(0).logistic(size=1500)
    ys = signal if kind == "squared" else signal > 0
    result = fit(loss, X, ys, **penalties)
    assert np.count_nonzero(result.coef) > 250
    assert violation(result, slope, X, ys) < 1e-9


@pytest.mark.parametrize("penalty", ["l1", "l2"])
def test_a_path_on_more_columns_than_rows_meets_the_optimality_conditions(penalty):
    X, ys = sample("squared", 30, 500)
    for member in fit_path(SQUARED, X, ys, penalty=penalty, count=8).fits:
        assert violation(member, SLOPES["squared"][1], X, ys) < 1e-7


def test_whole_weights_are_repeated_rows():
    X, ys = sample("poisson")
    counts = np.arange(len(ys)) % 3
    repeated = fit(POISSON, X.repeat(counts, axis=0), ys.repeat(counts), l2=0.1)
    np.testing.assert_allclose(fit(POISSON, X, ys, l2=0.1, weights=counts).coef, repeated.coef)


@pytest.mark.parametrize(
    "convert",
    [sparse.csr_matrix, sparse.csc_array, sparse.coo_array, pd.DataFrame, np.asfortranarray,
     np.ndarray.tolist, np.float32, np.int8],
)  # fmt: skip
@pytest.mark.parametrize("penalties", [{}, {"l1": 0.01}, {"l0": 0.01}])
def test_every_container_gives_the_same_fit(convert, penalties):
    X, ys = sample("logistic")
    X = X.round()
    expected = fit(LOGISTIC, X, ys, **penalties).coef
    np.testing.assert_allclose(fit(LOGISTIC, convert(X), ys > 0, **penalties).coef, expected, 1e-8)


def test_a_data_frame_keeps_its_names():
    X, ys = sample("squared", p=2)
    frame = pd.DataFrame(X, columns=["age", "dose"])
    result = pickle.loads(pickle.dumps(fit(SQUARED, frame, pd.Series(ys))))
    assert result.names == ("age", "dose")
    assert "dose" in str(result)
    with pytest.raises(ValueError, match="columns"):
        result.predict(frame[["dose", "age"]])


def test_without_an_intercept_the_line_passes_through_zero():
    X, ys = sample("squared")
    result = fit(SQUARED, X, ys, intercept=False)
    assert result.intercept == 0
    np.testing.assert_allclose(result.coef, np.linalg.lstsq(X, ys)[0])


def test_a_large_design_is_neither_copied_nor_changed(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    X, ys = sample("logistic", 100_000, 40)
    X.flags.writeable = False
    fit(LOGISTIC, X, ys)
    tracemalloc.start()
    assert fit(LOGISTIC, X, ys).converged
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 4


@pytest.mark.parametrize("penalty", ["l1", "l2", "l0"])
@pytest.mark.parametrize("kind", ["squared", "logistic"])
def test_a_path_is_the_fits_at_its_strengths(kind, penalty):
    loss = SLOPES[kind][0]
    X, ys = sample(kind)
    path = fit_path(loss, X, ys, penalty=penalty, count=8)
    assert path.converged and abs(path.coefs[0]).max() < 0.02 and path.coefs[-1].any()
    for strength, coef in zip(path.strengths, path.coefs, strict=True):
        np.testing.assert_allclose(coef, fit(loss, X, ys, **{penalty: strength}).coef, atol=1e-8)


def spoiled(array, value):
    array = array.copy()
    array.flat[5] = value
    return array


X, YS = sample("poisson", 20)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"X": spoiled(X, np.nan)}, "column 1 holds NaN"),
        ({"X": spoiled(X, np.nan), "l1": 9}, "column 1 holds NaN"),
        ({"X": spoiled(X, np.nan), "l0": 9}, "column 1 holds NaN"),
        ({"X": sparse.csr_array(spoiled(X, np.inf))}, "column 1 holds an infinity"),
        ({"X": X * 1e200}, "rescale"),
        ({"X": X * 1e-200}, "rescale"),
        ({"X": X[:0], "ys": YS[:0]}, "empty"),
        ({"X": X[:, 0]}, "reshape"),
        ({"X": X + 1j}, "real numbers"),
        ({"X": pd.DataFrame({"town": ["a"] * 20})}, "real numbers"),
        ({"ys": YS[1:]}, "20 rows"),
        ({"ys": spoiled(YS, np.nan)}, "finite|NaN"),
        ({"weights": -np.ones(20)}, "negative"),
        ({"weights": np.zeros(20)}, "all zero"),
        ({"weights": np.ones(3)}, "weights must hold one number"),
        ({"l2": -1}, "l2"),
        ({"l1": np.nan}, "l1"),
        ({"max_steps": -1}, "max_steps"),
        ({"loss": Loss((z - sp.log(y)) ** 2, z, y), "ys": YS - 1}, "target"),
    ],
)
def test_bad_input_is_refused_by_name(changes, message):
    with pytest.raises(ValueError, match=message):
        fit(**{"loss": POISSON, "X": X, "ys": YS} | changes)
