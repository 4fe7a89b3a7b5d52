import numpy as np
import pytest
import statsmodels.api as sm
import sympy as sp

from numeric import Loss, fit
from numeric.linear.blocks import Block, LossKernel, expansion
from tests.numeric.linear.cases import LOGISTIC, POISSON, SLOPES, sample, violation, y, z


@pytest.mark.parametrize(("width", "stride"), [(4, 1), (7, 3), (13, 1), (22, 2), (150, 1)])
@pytest.mark.parametrize("intercept", [True, False])
def test_the_compiled_pass_gives_the_sums_of_the_plain_formulas(width, stride, intercept):
    random = np.random.default_rng(width)
    X = random.normal(size=(4104 * stride, width + 1))[::stride, 1:]
    ys, weights = random.random(4104), random.integers(0, 3, 4104) / 2
    design = np.column_stack([X, np.ones(4104)])[:, : width + intercept]
    point = random.normal(size=width + intercept) / width
    a = sp.Symbol("a", positive=True)
    kernel = LossKernel(Loss(a * sp.exp(z) - y * z, z, y).bind(a=3), 10**6)
    block, means = Block(X, ys, weights, intercept), 3 * np.exp(design @ point)
    assert block.swept(kernel, point, 2) is not None
    value, *_, gradient, hessian = expansion(kernel, point, np.float64, block)
    assert value == pytest.approx(weights @ (means - ys * (design @ point)))
    np.testing.assert_allclose(gradient, (weights * (means - ys)) @ design, atol=1e-9)
    np.testing.assert_allclose(hessian, (design.T * weights * means) @ design, atol=1e-9)
    product = block.normal_product(weights, point)
    np.testing.assert_allclose(product, (weights * (design @ point)) @ design, atol=1e-9)


def test_an_overflow_in_a_row_of_no_weight_adds_nothing():
    X, ys = sample("poisson", 9001, 5)
    X[7], weights = 1e6 * np.sign(fit(POISSON, X, ys).coef), np.arange(9001) != 7
    result = fit(POISSON, X, ys, weights=weights)
    assert violation(result, SLOPES["poisson"][1], X[weights], ys[weights]) < 1e-8


def test_a_large_badly_scaled_fit_has_six_digits():
    X, ys = sample("logistic", 85_003, 12)
    X = (X + np.arange(12)) * np.geomspace(1e-3, 1e4, 12)
    result = fit(LOGISTIC, X, ys)
    expected = sm.Logit(ys, sm.add_constant(X)).fit(disp=0)
    np.testing.assert_allclose(result.coef, expected.params[1:], rtol=1e-6)
    np.testing.assert_allclose(result.stderr, expected.bse[1:], rtol=1e-6)
