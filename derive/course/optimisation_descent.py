"""Gradient descent: the step, how long it may be, how fast it converges, and its noisy version."""

import sympy as sp

from derive.conclusion import Goal, Named
from derive.course.entry import entry
from derive.course.linear_model import N, i, squared_error, weights
from derive.derivation import Derivation, chain, stating
from derive.methods.gradient import gradient
from derive.methods.steps import gradient_step
from derive.terms.binding import substitute
from derive.terms.logic import ForAll

theta, u, move = sp.symbols("theta u Delta", real=True)
rate, beta = sp.symbols("alpha beta", positive=True)
L = sp.Function("L", real=True)
slope = L(theta).diff(theta)
bounded_curvature = ForAll(u, L(u).diff(u, 2) <= beta)


@entry("gradient-descent", "Gradient descent")
def gradient_descent() -> Derivation:
    return gradient_step(L(theta), theta, rate)


@entry("descent-least-squares", "Gradient descent on the mean squared error")
def descent_least_squares() -> Derivation:
    return gradient_step(squared_error / N, weights, rate)


@entry("descent-lemma", "The descent lemma")
def descent_lemma() -> Derivation:
    bound = L(theta) + slope * move + beta * move**2 / 2
    later = substitute(slope, {theta: theta + move})
    return (
        Derivation(given=(bounded_curvature,))
        .then(later, "The slope grows no faster than β", case=[move >= 0])
        .le(slope + beta * move, "and likewise to the left, where the sign turns")
        .then(L(theta + move), "So the loss stays under a parabola")
        .le(bound, "add up the slopes from θ to θ + Δ")
    )


@entry("safe-step-size", "The safe step size")
def safe_step_size() -> Derivation:
    g = sp.Symbol("g", real=True)
    fall = sp.Mul(rate, 1 - rate * beta / 2, g**2)
    return (
        chain(L(theta - rate * g), given=[bounded_curvature], where={g: slope})
        .le(L(theta) - rate * g**2 + beta * rate**2 * g**2 / 2, "the descent lemma, at Δ = −αg")
        .eq(L(theta) - fall, "collect terms")
        .then(fall, "Every rate below 2/β lowers the loss", case=[rate < 2 / beta, sp.Ne(g, 0)])
        .gt(0, "each factor is positive")
        .then(fall, "The rate 1/β promises the most")
        .le(g**2 / (2 * beta), "the gap is (1 − αβ)²g²/(2β)")
        .conclude(L(theta) - fall)
    )


@entry("descent-rate", "The rate of gradient descent on a quadratic")
def descent_rate() -> Derivation:
    h, mu = sp.symbols("h mu", positive=True)
    best, start = sp.symbols("theta_star theta_0", real=True)
    t = sp.Symbol("t", integer=True, nonnegative=True)
    derived = gradient(h * (theta - best) ** 2 / 2, theta)
    update = theta - rate * derived.result
    iterate = best + (1 - rate * h) ** t * (start - best)
    spectrum = [mu <= h, h <= beta]
    steps = (
        derived.then(update - best, "One step multiplies the error by 1 − αh")
        .eq((1 - rate * h) * (theta - best), "take out the common factor")
        .then(substitute(update, {theta: iterate}), "So t steps multiply it by (1 − αh)ᵗ")
        .eq(substitute(iterate, {t: t + 1}), "a step from iterate t gives iterate t + 1")
        .then(sp.Abs(1 - rate * h), "It shrinks if α < 2/h", case=[rate < 2 / h])
        .lt(1, "αh lies between 0 and 2")
        .then(sp.Abs(1 - 2 * h / (beta + mu)), "One rate for many curvatures", case=spectrum)
        .le((beta - mu) / (beta + mu), "with α = 2/(β + μ), the two ends are the worst")
    )
    point = sp.Function("theta", real=True)
    walk = sp.Tuple(start, substitute(update, {theta: point(t)}))
    return stating(
        steps, Named(point(t), Goal(walk, "==", sp.Tuple(point(0), point(t + 1)))), iterate
    )


@entry("sgd-unbiased", "The stochastic gradient is unbiased")
def sgd_unbiased() -> Derivation:
    x, y, chance = (sp.IndexedBase(name, real=True) for name in "xyp")
    loss = sp.Function("ell", real=True)(theta, x[i], y[i])
    mean = sp.Sum(loss, (i, 1, N)) / N
    one = sp.Derivative(loss, theta)
    return (
        chain(sp.Sum(chance[i] * one, (i, 1, N)), where={chance[i]: 1 / N})
        .eq(sp.Sum(one, (i, 1, N)) / N, "the expectation, when each sample is equally likely")
        .eq(sp.Derivative(mean, theta), "the derivative is linear")
    )
