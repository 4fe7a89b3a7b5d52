"""The gradients of the standard models."""

import sympy as sp

from derive.course.entry import entry
from derive.course.linear_model import (
    N,
    X,
    b,
    i,
    k,
    log_loss,
    m,
    prediction,
    squared_error,
    targets,
    w,
    weights,
    y,
)
from derive.derivation import Derivation
from derive.methods.gradient import gradient
from derive.methods.hessian import hessian
from derive.methods.minimizer import minimizer

K = sp.Symbol("K", integer=True, positive=True)
n = sp.Symbol("n", integer=True)


@entry("mse-gradient", "The gradient of the mean squared error")
def mse_gradient() -> Derivation:
    r = sp.IndexedBase("r", real=True)
    residual = {r[i]: prediction - y[i]}
    mean = sp.Sum(r[i] ** 2, (i, 1, N)) / N
    e = sp.MatrixSymbol("e", N, 1)
    errors = {e: X * weights - targets}
    in_matrices = gradient(e.T * e / N, weights, where=errors)
    return (
        Derivation()
        .include(gradient(r[i] ** 2, w[k], where=residual), "One sample, in a weight")
        .include(gradient(r[i] ** 2, b, where=residual), "One sample, in the intercept")
        .include(gradient(mean, w[k], where=residual), "The batch, in a weight")
        .include(gradient(mean, b, where=residual), "The batch, in the intercept")
        .include(hessian(e.T * e / N, weights, where=errors), "In matrix form, with the Hessian")
        .conclude(in_matrices.result)
    )


@entry("normal-equations", "The normal equations")
def normal_equations() -> Derivation:
    return minimizer(squared_error, weights)


@entry("logistic-loss", "The slope and curvature of the logistic loss")
def logistic_loss() -> Derivation:
    z, label = sp.symbols("z y", real=True)
    p = 1 / (1 + sp.exp(-z))
    return hessian(-label * sp.log(p) - (1 - label) * sp.log(1 - p), z)


@entry("logistic-gradient", "The gradient of logistic regression")
def logistic_gradient() -> Derivation:
    loss = sp.Sum(sp.log(1 + sp.exp(prediction)) - y[i] * prediction, (i, 1, N))
    by_weight = gradient(loss, w[k])
    score = sp.MatrixSymbol("s", N, 1)
    in_matrices = gradient(log_loss, weights, where={score: X * weights})
    return Derivation().include(by_weight, "In one weight").include(in_matrices, "In matrix form")


@entry("softmax-jacobian", "The Jacobian of the softmax")
def softmax_jacobian() -> Derivation:
    z = sp.IndexedBase("z", real=True)
    return gradient(sp.exp(z[i]) / sp.Sum(sp.exp(z[n]), (n, 1, K)), z[k])


@entry("softmax-gradient", "The gradient of softmax regression")
def softmax_gradient() -> Derivation:
    x, W = sp.IndexedBase("x", real=True), sp.IndexedBase("W", real=True)
    j, l = sp.symbols("j l", integer=True)
    score = sp.Sum(x[i, j] * W[j, n], (j, 1, m))
    loss = sp.log(sp.Sum(sp.exp(score), (n, 1, K))) - sp.Sum(y[i, n] * score, (n, 1, K))
    return gradient(sp.Sum(loss, (i, 1, N)), W[k, l])


@entry("gaussian-gradient", "The gradients of the multivariate Gaussian")
def gaussian_gradient() -> Derivation:
    x, mean, r = (sp.MatrixSymbol(name, m, 1) for name in ("x", "mu", "r"))
    covariance = sp.MatrixSymbol("Sigma", m, m)
    log_density = -(sp.log(sp.Determinant(covariance)) + sp.Trace(r.T * covariance.I * r)) / 2
    given, where = [sp.Q.positive_definite(covariance)], {r: x - mean}
    in_mean, in_covariance = (
        gradient(log_density, v, given=given, where=where) for v in (mean, covariance)
    )
    return Derivation().include(in_mean, "In the mean").include(in_covariance, "In the covariance")
