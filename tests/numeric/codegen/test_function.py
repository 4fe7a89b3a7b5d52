"""The calling conventions of lambdify."""

import pickle

import numpy as np
import pandas as pd
import pytest
import sympy as sp
from numpy.testing import assert_allclose, assert_array_equal

import derive
from numeric import lambdify

x, y, z = sp.symbols("x y z")
N, m, i, j = sp.symbols("N m i j", integer=True)
X, Y, W = map(sp.IndexedBase, "XYW")


def test_containers_come_back_as_they_went_in():
    f = lambdify([[x, y], z], {"sum": x + y, "rest": [x * z, (y, x < y)]})
    assert f([1, 2], 3) == {"sum": 3, "rest": [3, (2, True)]}


def test_arguments_go_by_position_or_by_name():
    f = lambdify([x, y], x - y)
    assert f(5, y=2) == f(y=2, x=5) == 3
    with pytest.raises(TypeError, match=r"takes the arguments \(x, y\)"):
        f(1)


@pytest.mark.parametrize("stable", [True, False])
def test_constant_entries_broadcast(stable):
    hessian = lambdify((x, y), sp.hessian(x**3 + y**2, (x, y)), stable=stable)([1, 2, 3], 0)
    assert_array_equal(hessian, [[[6, 12, 18], [0, 0, 0]], [[0, 0, 0], [2, 2, 2]]])


@pytest.mark.parametrize(
    "kind", [list, pd.Series, np.int8, np.uint8, np.float32, lambda v: pd.array(v, "Int64")]
)
def test_any_real_array_is_computed_in_float64(kind):
    values = kind([1, 100, 120])
    assert_array_equal(lambdify(x, 1 - x**5)(values), [0, 1 - 1e10, 1 - 120.0**5])
    assert lambdify([X], sp.Sum(X[i] ** 2, (i, 1, N)))(values) == 24401


def test_masked_entries_are_not_computed_with():
    assert_array_equal(lambdify(x, 2 * x)(np.ma.array([1, 2], mask=[0, 1])), [2, np.nan])


@pytest.mark.parametrize("value", ["1", [1j], None.__class__, [[1], [1, 2]]])
def test_other_values_are_refused_by_name(value):
    for f in (lambdify([x, Y], x * Y[0]), lambdify([x, y], x * y)):
        with pytest.raises((TypeError, ValueError), match=r"^x must be"):
            f(value, np.ones(1))


def test_wrong_shapes_are_refused_by_name():
    f = lambdify([X, W], sp.Sum(X[i, j] * W[j], (j, 1, m), (i, 1, N)))
    with pytest.raises(ValueError, match=r"W has shape \(4,\).*3 entries.*from the shape of X"):
        f(np.ones((5, 3)), np.ones(4))
    with pytest.raises(ValueError, match="X must be a 2-dimensional array"):
        f(np.ones(3), np.ones(3))
    with pytest.raises(ValueError, match=r"x has shape \(2,\), y has shape \(3,\)"):
        lambdify([x, y], x + y)([1, 2], [1, 2, 3])


def test_a_size_that_is_passed_must_fit():
    f = lambdify([X, N], sp.Sum(X[i], (i, 1, N)) / N)
    assert f([1, 2, 6], 3) == 3
    for size in (2, 4, 2.5):
        with pytest.raises(ValueError, match="N"):
            f([1, 2, 6], size)


def test_a_formula_that_cannot_run_is_refused_at_once():
    with pytest.raises(ValueError, match="has y, which the arguments do not give"):
        lambdify(x, x + y)
    with pytest.raises(ValueError, match="other assumptions"):
        lambdify(sp.Symbol("x", positive=True), x)
    with pytest.raises(ValueError, match="f has no definition"):
        lambdify(x, sp.Function("f")(x))
    with pytest.raises(ValueError, match="refuted step"):
        lambdify(x, derive.chain((x + 1) ** 2).eq(x**2 + 1))
    with pytest.raises(TypeError, match="not str"):
        lambdify(x, "x + 1")


@pytest.mark.parametrize("name", ["1/0", "a'); raise SystemExit #", "numpy", "t0", "lambda", "abs"])
def test_a_name_is_never_code(name):
    scalar, array = sp.Symbol(name), sp.IndexedBase(sp.Symbol(name + " "))
    size = sp.Symbol(name + "\n", integer=True)
    f = lambdify([scalar, array], sp.Sum(abs(scalar) * array[i] * array[i * i], (i, 0, size - 1)))
    assert f(-2, [3, 4]) == 50
    assert lambdify(scalar, sp.exp(abs(scalar)))(0) == 1
    assert "raise" not in f.source


def test_entries_and_calls_can_be_arguments():
    f = sp.Function("f")
    assert lambdify([W[1], f(x), f(x).diff(x)], W[1] * f(x) + f(x).diff(x))(2, 3, 4) == 10


def test_derivatives_and_closed_forms_are_worked_out():
    assert_allclose(lambdify(x, sp.Derivative(sp.sin(x) * x, x, 2))(1), 2 * np.cos(1) - np.sin(1))
    assert lambdify(x, sp.Integral(y**2, (y, 0, x)))(3) == 9
    assert_array_equal(lambdify([x, y], derive.Gradient(x * x * y, [x, y]))(1, 3), [[6], [1]])


def test_a_closed_form_is_nan_where_it_diverges():
    assert_array_equal(lambdify(x, sp.Integral(y**-2, (y, x, 1)))([-1, 0.5]), [np.nan, 1])
    assert_array_equal(lambdify(x, sp.Sum(x**i, (i, 0, sp.oo)))([0.5, 2]), [2, np.nan])


def test_the_second_derivative_of_huber_has_no_delta():
    huber = sp.Piecewise((x**2 / 2, abs(x) <= 1), (abs(x) - sp.S.Half, True))
    real = sp.Symbol("x", real=True)
    assert_array_equal(lambdify(real, huber.subs(x, real).diff(real, 2))([0, 0.5, 3]), [1, 1, 0])


def test_functions_beyond_the_table_come_from_scipy():
    formulas = [sp.besselj(1, x), sp.LambertW(x), sp.binomial(7, x), sp.atan2(x, -1), sp.sec(x)]
    expected = [float(formula.subs(x, 2)) for formula in formulas]
    assert_allclose(lambdify(x, formulas)(2), expected, rtol=1e-13)


def test_a_result_shares_no_memory():
    values, k = np.arange(3.0), sp.Symbol("k")
    first, second, third = lambdify([X], [X[k], 2 * X[k], 2 * X[k]])(values)
    assert not np.shares_memory(first, values)
    assert not np.shares_memory(second, third)


def test_a_function_pickles():
    f = lambdify([X], sp.log(sp.Sum(sp.exp(X[i]), (i, 1, N))))
    assert pickle.loads(pickle.dumps(f))([800, 0]) == 800
    assert pickle.loads(pickle.dumps(lambdify({x: 0}.keys(), 2 * x, cse=True)))(4) == 8
