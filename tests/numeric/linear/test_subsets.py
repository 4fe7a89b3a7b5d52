from itertools import combinations

import numpy as np
import pytest

from numeric import fit
from tests.numeric.linear.cases import SLOPES, SQUARED, sample


@pytest.mark.parametrize("kind", ["squared", "logistic"])
@pytest.mark.parametrize("seed", range(3))
def test_with_few_columns_no_subset_is_better(kind, seed):
    loss = SLOPES[kind][0]
    X, ys = sample(kind, 80, 6, seed)
    subsets = [list(subset) for size in range(7) for subset in combinations(range(6), size)]
    losses = [(fit(loss, X[:, subset], ys).objective, len(subset)) for subset in subsets]
    for l0 in (1e-3, 1e-2, 5e-2):
        result = fit(loss, X, ys, l0=l0)
        assert result.method == "best subset"
        assert result.objective == pytest.approx(min(value + l0 * size for value, size in losses))


@pytest.mark.parametrize("p", [40, 1000])
def test_hard_thresholding_recovers_a_sparse_signal_in_any_units(p):
    X, _ = sample("squared", 150, p)
    ys = X[:, [3, 17, 30]] @ [2, -1, 1] + 0.1 * np.random.default_rng(1).normal(size=150)
    result = fit(SQUARED, X * np.geomspace(1e-4, 1e4, p), ys, l0=0.005)
    assert result.method == "hard thresholding"
    assert np.flatnonzero(result.coef).tolist() == [3, 17, 30]
