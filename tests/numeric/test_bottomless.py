import numpy as np
import pytest
from scipy.special import xlogy

from numeric.bottomless import is_bottomless


@pytest.mark.parametrize(
    ("loss", "good", "bad"),
    [
        (lambda z, y: np.logaddexp(0, z) - y * z, [0, 0.3, 1, 1 + 2e-16], [-1, 2, 1.001]),
        (lambda z, y: np.exp(z) - y * z, [0, 1e-9, 1e12], [-1, -1e-3]),
        (lambda z, y: z + (y and y * np.exp(-z)), [1e-200, 1e200], [0, -1]),
        (lambda z, y: z - y * np.log(z), [0, 5], [-1]),
        (lambda z, y: -xlogy(y, z) - xlogy(1 - y, 1 - z + 0 * np.log(z * (1 - z))), [0.5], [-1, 2]),
        (lambda z, y: np.maximum(0, 1 - y * z), [-1, 0, 1], []),
        (lambda z, y: 1 - y * z, [-1, 1], []),
    ],
)
def test_only_targets_that_take_away_the_lower_bound_are_bottomless(loss, good, bad):
    assert [y for y in good + bad if is_bottomless(loss, y)] == bad
