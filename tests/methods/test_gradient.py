from functools import cache
from itertools import pairwise

import numpy as np
import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

import derive
from derive.methods.differentiation import differentiate
from tests.methods.differences import Point, close, difference, value

N, m, K = sp.symbols("N m K", integer=True, positive=True)
i, j, k, l, c = sp.symbols("i j k l c", integer=True)
x, y, z, a, b, t, g = sp.symbols("x y z a b t g")
xs, ys, ws, zs = (sp.IndexedBase(name) for name in "xywz")
X, w, v = sp.MatrixSymbol("X", N, m), sp.MatrixSymbol("w", m, 1), sp.MatrixSymbol("y", N, 1)
S, B, M = sp.MatrixSymbol("S", m, m), sp.MatrixSymbol("B", m, m), sp.MatrixSymbol("M", 2, 2)
W, Y = sp.MatrixSymbol("W", m, K), sp.MatrixSymbol("Y", N, K)
r, score = X * w - v, sp.Sum(ws[j] * xs[i, j], (j, 1, m)) + b


def sigmoid(u):
    return 1 / (1 + sp.exp(-u))


def huber(u):
    return sp.Piecewise((u**2 / 2, sp.Abs(u) <= 1), (sp.Abs(u) - sp.S.Half, True))


def cross_entropy(label, u):
    return -label * sp.log(sigmoid(u)) - (1 - label) * sp.log(1 - sigmoid(u))


CASES = {
    "focal": (-((1 - sigmoid(z)) ** g) * sp.log(sigmoid(z)), z),
    "probit": (-sp.log(1 + sp.erf(y * z)), z),
    "tower": (x**x * sp.atan(x), x),
    "huber": (huber(3 * z - y), z),
    "squared hinge": (sp.Max(0, 1 - y * z) ** 2, z),
    "curve": (a * sp.exp(-b * x) / (1 + t * x), [a, b, t]),
    "mean squared error": (sp.Sum((score - ys[i]) ** 2, (i, 1, N)) / N, ws[k]),
    "logistic": (sp.Sum(cross_entropy(ys[i], score), (i, 1, N)), [ws[k], b]),
    "softmax": (sp.exp(zs[l]) / sp.Sum(sp.exp(zs[c]), (c, 1, K)), zs[k]),
    "neighbours": (sp.Sum((ws[j + 1] - ws[j]) ** 2, (j, 1, m - 1)), ws[k]),
    "triangle": (sp.Sum(sp.Sum(ws[j], (j, 1, i)) ** 2, (i, 1, m)), ws[k]),
    "mean huber": (sp.Sum(huber(4 * a * xs[i] - ys[i]), (i, 1, N)), a),
    "product": (sp.Product(ws[j], (j, 1, m)), ws[k]),
    "likelihood": (sp.Product(t ** xs[i] * (1 - t) ** (1 - xs[i]), (i, 1, N)), t),
    "ridge": (sp.Trace(r.T * r) + a * sp.Trace(w.T * w), w),
    "entry of a product": ((r.T * r)[0, 0], w),
    "rayleigh": (sp.Trace(w.T * B * w) / sp.Trace(w.T * w), w),
    "matrix logistic": (sp.Sum(cross_entropy(v[i, 0], (X * w)[i, 0]), (i, 0, N - 1)), w),
    "matrix softmax": (
        sp.Sum(sp.log(sp.Sum(sp.exp((X * W)[i, c]), (c, 0, K - 1))), (i, 0, N - 1))
        - sp.Trace(Y.T * X * W),
        W,
    ),
    "gaussian": (sp.log(sp.Determinant(S)) + sp.Trace(w.T * S.I * w), S),
    "cube": (sp.exp(sp.Trace(B * S**3) / 100), S),
    "one entry": (S[0, 0] ** 2 * sp.Trace(S), S),
    "relu layer": (sp.Trace(Y.T * (X * W).applyfunc(sp.Lambda(t, sp.Max(t - 2, 0)))), W),
    "layers": ((sp.Max(0, a * sigmoid(b * sp.tanh(g * x + t) + z) + t) - y) ** 2, g),
    "slice": (sp.Trace(M[:1, :] * M * M[:, 1:]), M),
    "along a line": (sp.log(sp.Determinant(S + t * B)), t),
}


@cache
def derived(name):
    return derive.gradient(*CASES[name])


@pytest.mark.parametrize("name", CASES)
@settings(max_examples=2, deadline=None)
@given(seed=st.integers(0, 999), rows=st.integers(1, 3), columns=st.integers(1, 3), data=st.data())
def test_gradient_agrees_with_central_differences(name, seed, rows, columns, data):
    expr, wrt = CASES[name]
    index = st.integers(1, columns).map(sp.S)
    sizes = {N: sp.S(rows), m: sp.S(columns), K: sp.S(columns)}
    point = Point(seed, {**sizes, k: data.draw(index), l: data.draw(index)})
    assert close(value(derived(name).result, point), difference(expr, wrt, point))


@pytest.mark.parametrize("name", CASES)
def test_every_step_of_a_gradient_is_proved(name):
    derivation = derived(name)
    assert derivation.status == "proved", derivation.first_failure
    assert not derivation.result.has(sp.re, sp.im, sp.DiracDelta, sp.Derivative)


@pytest.mark.parametrize(
    "name", ["focal", "huber", "curve", "logistic", "rayleigh", "matrix logistic"]
)
def test_hessian_is_the_difference_of_the_gradient(name):
    expr, wrt = CASES[name]
    point = Point(1, {N: sp.S(3), m: sp.S(2), k: sp.S(2)})
    slope, derivation = differentiate(expr, wrt), derive.hessian(expr, wrt)
    variables = [w[0, 0], w[1, 0]] if wrt == w else wrt if isinstance(wrt, list) else [wrt]
    columns = [sp.Matrix([difference(slope, variable, point)]) for variable in variables]
    assert derivation.status == "proved", derivation.first_failure
    assert close(value(derivation.result, point), sp.Matrix.hstack(*columns))


@pytest.mark.parametrize(
    ("expr", "wrt", "expected"),
    [
        (cross_entropy(y, z), z, "1/(1 + exp(−z)) − y"),
        (r.T * r / N, w, "(2/N)Xᵀ(Xw − y)"),
        (CASES["matrix logistic"][0], w, "Xᵀ(σ(Xw) − y)"),
        (sp.log(sp.Determinant(S)), S, "(Sᵀ)⁻¹"),
        (sp.Abs(x) ** 3, x, "3x|x|"),
    ],
)
def test_results_read_as_in_a_textbook(expr, wrt, expected):
    assert derive.text(derive.gradient(expr, wrt).result) == expected


@pytest.mark.parametrize("name", ["matrix logistic", "matrix softmax", "rayleigh", "relu layer"])
def test_sympy_can_lambdify_a_matrix_result(name):
    sizes = {N: sp.S(3), m: sp.S(2), K: sp.S(2)}
    point, result = Point(0, sizes), derived(name).result
    matrices = sorted(result.atoms(sp.MatrixSymbol), key=str)
    function = sp.lambdify([matrix.subs(sizes) for matrix in matrices], result.subs(sizes))
    found = function(*(np.array(value(matrix, point), float) for matrix in matrices))
    assert found == pytest.approx(np.array(difference(*CASES[name], point), float))


def test_a_result_holds_no_trace_unless_the_formula_does():
    assert not derive.gradient((w.T * B * w) * (w.T * w), w).result.has(sp.Trace)


def test_a_hessian_in_many_variables_is_one_step():
    variables = sp.symbols("p:6")
    chain = sum(p * q**2 for p, q in pairwise(variables))
    derivation = derive.hessian(chain, variables)
    assert derivation
    assert derivation.result == sp.hessian(chain, variables)
    assert len(derivation.steps) == len(derive.gradient(chain, variables).steps) + 1


def test_kinks_cancel_in_a_named_part_that_is_written_at_two_scales():
    softplus = sp.Max(2 * score, 0) + sp.log(1 + sp.exp(-2 * sp.Abs(score, evaluate=False)))
    assert value(differentiate(softplus, b), Point(0, {m: sp.S.Zero, b: sp.S.Zero})) == 1


def test_no_name_hides_the_variable_of_an_integral():
    slope = differentiate(sp.Integral((a * t + b + x) ** 2, (t, 0, x)), x)
    assert slope.doit().subs({a: 3, b: 0, x: 1}) == 21


def test_a_free_index_is_not_captured_by_a_sum():
    derivation = derive.gradient(sp.Sum(xs[j] * ws[j] ** 2, (j, 1, m)), ws[j])
    assert derivation.result == 2 * ws[j] * xs[j]
    assert set(derivation.conditions) == {j >= 1, j <= m}
    softmax = derive.gradient(sp.exp(zs[j]) / sp.Sum(sp.exp(zs[j]), (j, 1, K)), zs[j]).result
    assert value(softmax, Point(0, {K: sp.S(2), j: sp.S(1), (zs, 1): 0, (zs, 2): 0})) == sp.S(1) / 4


def test_a_given_range_is_not_a_condition_and_an_entry_outside_it_has_slope_zero():
    total = sp.Sum(ws[j] ** 2, (j, 1, m))
    assert derive.gradient(total, ws[k], given=[k >= 1, k <= m]).conditions == ()
    assert derive.gradient(total, ws[k], given=[k > m]).result == 0
    assert derive.gradient(total, ws[0]).result == 0


def test_hessian_in_an_array_is_its_general_mixed_entry():
    derivation = derive.hessian(sp.Sum(score**2, (i, 1, N)), ws)
    assert derivation.result == 2 * sp.Sum(xs[i, k] * xs[i, l], (i, 1, N))
    assert derivation


@pytest.mark.parametrize(
    ("expr", "expected"),
    [
        (sp.Trace(M.T * M) + 1, 2 * M),
        (sp.Trace(sp.Identity(2) - M) ** 2, (2 * sp.Trace(M) - 4) * sp.Identity(2)),
        (sp.exp(sp.Trace(M)), sp.exp(sp.Trace(M)) * sp.Identity(2)),
        (M[0, 1] ** 2, sp.ImmutableMatrix([[0, 2 * M[0, 1]], [0, 0]])),
    ],
)
def test_a_scalar_function_of_a_matrix_does_not_lose_its_gradient(expr, expected):
    derivation, point = derive.gradient(expr, M), Point(0, {})
    assert derivation
    assert close(value(derivation.result, point), value(expected, point))


def test_a_matrix_has_a_derivative_in_a_scalar_and_an_entry_in_an_entry():
    assert derive.gradient((t * M) * (t * M), t).result.doit() == 2 * t * M**2
    assert derive.gradient(S[i, j], S[k, l]).result == sp.KroneckerDelta(i, k) * sp.KroneckerDelta(
        j, l
    )


def test_a_power_series_keeps_its_slope_at_zero():
    slope = derive.gradient(sp.Sum(ws[k] * x**k, (k, 0, N)), x).result
    assert slope.subs(N, 2).doit().subs(x, 0) == ws[1]


@pytest.mark.parametrize(
    ("expr", "first", "second"),
    [
        (sp.Piecewise((1, sp.Eq(x, 0)), ((sp.exp(x) - 1) / x, True)), "1/2", "1/3"),
        (sp.Max(x, 0) + sp.log(1 + sp.exp(-sp.Abs(x))), "1/2", "1/4"),
        (sp.Max(x, 0) - sp.Max(-x, 0), "1", "0"),
        (sp.Abs(x) ** 2, "0", "2"),
        (x**3 * sp.Abs(a - sp.Piecewise((1, x < 0), (0, True))), "0", "0"),
    ],
)
def test_a_smooth_join_gets_its_true_slope_and_curvature(expr, first, second):
    for method, expected in ((derive.gradient, first), (derive.hessian, second)):
        derivation = method(expr, x)
        assert derivation.result.subs(x, 0) == sp.Rational(expected)
        assert derivation.status != "refuted"


def test_boosting_objectives_have_their_true_slopes_and_curvatures():
    focal = -((1 - sigmoid(z)) ** 2) * sp.log(sigmoid(z)) / 2
    assert derive.gradient(focal, z).result.subs(z, 0) == -(1 + 2 * sp.log(2)) / 16
    smape = 2 * sp.Abs(z - y) / (sp.Abs(z) + sp.Abs(y))
    assert derive.hessian(smape, z).result.subs({y: 1, z: 2}) == sp.Rational(-8, 27)
    normaliser = sp.log(sp.exp(x) + sp.exp(y) + sp.exp(z))
    assert derive.hessian(normaliser, x).result.subs({x: 0, y: 0, z: 0}) == sp.Rational(2, 9)


def test_a_width_without_a_sign_is_required_to_be_positive():
    loss = sp.Piecewise((x**2 / 2, sp.Abs(x) <= a), (a * (sp.Abs(x) - a / 2), True))
    derivation = derive.hessian(loss, x)
    assert derivation.status == "proved"
    assert (a > 0) in derivation.conditions


def test_a_true_kink_is_a_condition_and_a_smooth_join_is_not():
    assert derive.gradient(sp.Abs(x), x).conditions == (sp.Ne(x, 0),)
    assert derive.gradient(huber(x), x).conditions == ()


def test_an_undefined_function_follows_the_chain_rule():
    f = sp.Function("f")
    derivation = derive.hessian(f(x * y, x), x)
    concrete = derivation.result.replace(f, lambda u, v: u**3 * v**2).doit()
    assert derivation
    assert sp.expand(concrete) == 20 * x**3 * y**3


@pytest.mark.parametrize(
    ("expr", "wrt", "error", "message"),
    [
        ("x**2", x, TypeError, "SymPy expression"),
        (x**2, 2 * x, TypeError, "wrt must be a symbol"),
        (x**2, [], ValueError, "wrt is empty"),
        (X * w, w, ValueError, "must be a scalar"),
        (sp.Sum(xs[i], (i, 1, N)), N, ValueError, "whole values"),
        (x**2, sp.Symbol("x", positive=True), ValueError, "two different symbols"),
        (sp.zeta(x), x, ValueError, "no rule"),
    ],
)
def test_bad_input_names_its_cause(expr, wrt, error, message):
    with pytest.raises(error, match=message):
        derive.gradient(expr, wrt)


def test_a_sigmoid_keeps_its_name_inside_a_kink():
    t = sp.Symbol("t")
    found = derive.gradient(sp.Max(1 / (1 + sp.exp(-t)) - sp.Rational(1, 4), 0) ** 2, t)
    assert found
    assert found.result.subs(t, 0) == sp.Rational(1, 8)
    assert not any(step.rhs.has(sp.exp) for step in found.steps)
