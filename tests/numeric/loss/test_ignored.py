"""Targets at which a loss does not depend on the prediction."""

import numpy as np
import pytest
import sympy as sp
from numpy.testing import assert_allclose

from numeric import Loss, fit

z, y, c = sp.symbols("z y c")
MARGIN, HINGE = sp.log(1 + sp.exp(-y * z)), sp.Max(0, 1 - y * z)


@pytest.mark.parametrize("formula", [MARGIN, HINGE, HINGE**2, sp.exp(-y * z)], ids=str)
def test_a_label_of_zero_is_refused_in_a_loss_of_the_margin(formula):
    loss = Loss(formula, z, y)
    loss.check_targets([-1, 1])
    for labels in ([0, 1], [-1, 0, 1]):
        with pytest.raises(ValueError, match=r"not depend on the prediction.*target 0.*drop"):
            loss.check_targets(labels)


def test_any_ignored_target_is_named():
    with pytest.raises(ValueError, match="target 99"):
        Loss(sp.Piecewise(((z - y) ** 2, y < 99), (0, True)), z, y).check_targets([1, 99])


def test_rows_that_are_switched_off_or_flat_over_a_range_pass():
    Loss(c * (z - y) ** 2, z, y).check_targets([0, 1], c=[0, 1])
    Loss(c * sp.log(1 + sp.exp(z)) - y * z, z, y).check_targets([0, 1], c=[0, 2])
    Loss(sp.Max(0, abs(z - y) - 100), z, y).check_targets([0, 1])
    flagged = Loss(c * MARGIN, z, y)
    flagged.check_targets([-1, 0, 1], c=[1, 0, 1])
    with pytest.raises(ValueError, match="target 0"):
        flagged.check_targets([0, 0, 1], c=[0, 1, 1])


def test_a_fit_refuses_such_rows_unless_their_weight_is_zero():
    X, labels = np.random.default_rng(0).normal(size=(60, 2)), np.arange(60) % 3 - 1
    loss, kept = Loss(MARGIN, z, y), labels != 0
    for weights in (None, np.ones(60)):
        with pytest.raises(ValueError, match="target 0"):
            fit(loss, X, labels, weights=weights)
    assert_allclose(fit(loss, X, labels, weights=kept).coef, fit(loss, X[kept], labels[kept]).coef)
