"""True claims with many terms, factors or layers, and a slip in each. Model-labelled."""

import pytest
import sympy as sp

import derive
from tests.claims.symbols import d, huber, sigmoid, t, x

V = sp.symbols("v:24", real=True)


def layers():
    value, slope = x, 1
    for weight in V:
        value = sp.tanh(weight * value)
        slope *= weight * (1 - value**2)
    return sp.Derivative(value, x), "==", slope


def matrix_layers():
    sizes = sp.symbols("n:4", integer=True, positive=True)
    U, W, Z = (sp.MatrixSymbol(name, sizes[k + 1], sizes[k]) for k, name in enumerate("UWZ"))
    given = sp.MatrixSymbol("u", sizes[0], 1)
    second = W * (U * given).applyfunc(sp.tanh)
    output = error = Z * second.applyfunc(sp.tanh)
    for weights, before in ((Z, second), (W, U * given)):
        slope = before.applyfunc(sp.Lambda(t, 1 - sp.tanh(t) ** 2))
        error = sp.HadamardProduct(slope, weights.T * error)
    return derive.Gradient(sp.Trace(output.T * output) / 2, U), "==", sp.MatMul(error, given.T)


def fractions():
    return sum(sigmoid(v) + sigmoid(-v) for v in V), "==", sp.Integer(len(V))


def factors():
    return sp.log(sp.prod(1 + v**2 for v in V)), "==", sum(sp.log(1 + v**2) for v in V)


def curvature():
    total = sum(v**2 * sigmoid(v * x) * sigmoid(-v * x) for v in V)
    return total / sp.Derivative(sum(sp.log(1 + sp.exp(v * x)) for v in V), x, 2), "==", sp.S.One


def power():
    return sp.Derivative((x + sum(V)) ** 50, x), "==", 50 * (x + sum(V)) ** 49


def kinks():
    clipped = sum(sp.Max(-d, sp.Min(d, x - v)) for v in V[:4])
    return sp.Derivative(sum(huber(x - v) for v in V[:4]), x), "==", clipped


def tangents():
    return sum(map(sp.exp, V[:12])), ">=", 12 + sum(V[:12])


def triangle():
    return sum(map(abs, V[:7])), ">=", abs(sum(V[:7]))


CLAIMS = [layers, matrix_layers, fractions, factors, curvature, power, kinks, tangents, triangle]


@pytest.mark.parametrize("make", CLAIMS)
def test_a_long_claim_is_proved(make):
    lhs, relation, rhs = make()
    assert derive.check(lhs, rhs, relation).status == "proved"


@pytest.mark.parametrize("make", CLAIMS)
def test_a_long_claim_with_a_slip_is_not_proved(make):
    lhs, relation, rhs = make()
    assert not derive.check(lhs, rhs * sp.Rational(101, 100), relation, effort=0.3)


def test_a_large_matrix_of_numbers_has_an_inverse_a_determinant_and_a_sign():
    size = 20
    second_difference = sp.Matrix(size, size, lambda i, j: {0: 2, 1: -1}.get(abs(i - j), 0))
    v = sp.MatrixSymbol("v", size, 1)
    assert derive.check(sp.Determinant(second_difference), size + 1)
    assert derive.check(sp.Trace(sp.Inverse(second_difference)), sp.Rational(size * (size + 2), 6))
    assert derive.check(v.T * second_difference * v, 0, ">=")
    shifted = second_difference - sp.eye(size) / 40
    assert not derive.check(v.T * shifted * v, 0, ">=", effort=0.2)


def test_a_formula_that_doubles_with_each_layer_is_not_searched():
    value = x
    for weight in V[:16]:
        value += sp.tanh(weight * value)
    assert derive.check(value * (sp.sin(t) ** 2 + sp.cos(t) ** 2), value).status == "proved"
    assert "too long to search" in derive.check(value * t, value, effort=0.01).reason
