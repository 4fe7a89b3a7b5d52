import sympy as sp

import derive
from derive.course.linear_model import N, X, b, i, prediction, targets, weights, y


def test_the_mse_entry_ends_in_the_textbook_gradient():
    expected = 2 * X.T * (X * weights - targets) / N
    assert (derive.catalogue["mse-gradient"].result - expected).doit().expand().is_ZeroMatrix


def test_the_intercept_gradient_without_its_factor_two_is_refuted():
    residual = prediction - y[i]
    verdict = derive.check(sp.Derivative(residual**2, b), residual)
    assert verdict.status == "refuted"
    assert verdict.counterexample.lhs == 2 * verdict.counterexample.rhs != 0


def test_the_descent_lemma_needs_its_bound_on_the_curvature():
    step = derive.catalogue["descent-lemma"].steps[-1]
    assert step.status == "proved"
    assert derive.check(step.lhs, step.rhs, "<=").status == "refuted"
