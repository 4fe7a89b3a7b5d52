"""``minimize`` on objectives that are a loss of a linear predictor, and on near relatives."""

import numpy as np
import pytest
import sympy as sp
from scipy.special import expit

from numeric import minimize
from numeric.linear import recognition
from numeric.solvers import ConvergenceWarning
from tests.numeric.linear.cases import sample

pytestmark = pytest.mark.filterwarnings("error")
N, m, i, j = sp.symbols("N m i j", integer=True, positive=True)
X, Y, V, w = map(sp.IndexedBase, "XYVw")
b, a = sp.symbols("b a")
SCORE, SQUARES = sp.Sum(X[i, j] * w[j], (j, 1, m)), sp.Sum(w[j] ** 2, (j, 1, m))


def total(z, weight=1, last=N):
    return sp.Sum(weight * (sp.log(1 + sp.exp(z)) - Y[i] * z), (i, 1, last))


@pytest.mark.parametrize(
    ("objective", "recognised"),
    [
        (total(SCORE + b) / N, True),
        (3 * total(SCORE + b) + a * SQUARES / m, True),
        (total(2 * (SCORE + b) + a, V[i]), True),
        (total(SCORE + b) + 7, False),
        (total(SCORE + b) + b**2, False),
        (total(SCORE - b), False),
        (total(SCORE + b * V[i]), False),
        (total(SCORE + b, i), False),
        (total(SCORE + b) ** 2, False),
        (total(SCORE + b) - a * SQUARES, False),
        (total(SCORE + b) + sp.Sum(w[j] ** 2, (j, 2, m)), False),
    ],
)
def test_the_passes_of_fit_give_what_the_general_method_does(objective, recognised, monkeypatch):
    design, labels = sample("logistic")
    arguments = (
        {b: 0.5, w: np.full(4, 0.1)},
        {X: design, Y: labels, V: 1 + np.arange(200) % 3, a: 2},
    )
    found, minimum = [], recognition.minimum
    monkeypatch.setattr(recognition, "minimum", lambda *a: found.append(minimum(*a)) or found[0])
    quick = minimize(objective, *arguments).trace
    monkeypatch.setattr(recognition, "minimum", lambda *a: None)
    general = minimize(objective, *arguments).trace
    assert bool(found[0]) == recognised
    np.testing.assert_allclose(quick.points[[0, -1]], general.points[[0, -1]], atol=1e-9)
    np.testing.assert_allclose(quick.values[[0, -1]], general.values[[0, -1]], rtol=1e-12)
    assert quick.gradient_norms[0] == pytest.approx(general.gradient_norms[0])


@pytest.mark.parametrize("softly", [0, 1])
def test_many_rows_and_columns_reach_the_tolerance_from_the_given_start(softly):
    design, labels = sample("logistic", 9000, 50)
    objective = total(SCORE) + softly * sp.Sum(sp.cosh(w[j]), (j, 1, m))
    result = minimize(objective, {w: np.zeros(50)}, {X: design, Y: labels})
    point = result.params[w]
    chances = expit(design @ point)
    hessian = design.T * (chances * (1 - chances)) @ design + softly * np.diag(np.cosh(point))
    gradient = (chances - labels) @ design + softly * np.sinh(point)
    assert np.abs(np.linalg.solve(hessian, gradient)).max() < 1e-8
    assert result.trace.values[0] == pytest.approx(9000 * np.log(2) + 50 * softly)


@pytest.mark.parametrize("n", [100, 9000])
def test_a_separated_group_has_no_minimum(n):
    design, labels = sample("logistic", n)
    design[:, 0], labels[1:4] = np.isin(np.arange(n), [1, 2, 3]), 0
    with pytest.warns(ConvergenceWarning):
        minimize(total(SCORE) / N, {w: np.zeros(4)}, {X: design, Y: labels})
