"""Which losses are convex, and what convexity buys."""

from typing import Any

import sympy as sp

from derive.conclusion import Goal, Named, Statement, members
from derive.course.entry import entry
from derive.course.linear_model import N, k, log_loss, squared_error, weights
from derive.derivation import Derivation, chain, stating
from derive.methods.convexity import convexity
from derive.terms.logic import ForAll
from derive.terms.optimum import ArgMin, Convex

z, y, t, u, v = sp.symbols("z y t u v", real=True)


class _EachConvex(Statement):
    """Every mixture of the losses is convex in ``z``, and so each of them is."""

    def about(self, result: Any) -> Goal:
        weights = sp.symbols(f"c:{len(result)}", nonnegative=True)
        mixture = sp.Add(*map(sp.Mul, weights, members(result, len(weights))))
        return Goal(mixture, "is", Convex(z))


@entry("convex-losses", "The common losses are convex in the prediction")
def convex_losses() -> Derivation:
    delta, tau = sp.symbols("delta tau", positive=True)
    r = z - y
    huber = sp.Piecewise((r**2 / 2, sp.Abs(r) <= delta), (delta * (sp.Abs(r) - delta / 2), True))
    losses = {
        "squared error": r**2,
        "absolute error": sp.Abs(r),
        "Huber": huber,
        "pinball": sp.Max(-tau * r, (1 - tau) * r),
        "log-cosh": sp.log(sp.cosh(r)),
        "logistic": sp.log(1 + sp.exp(z)) - y * z,
        "hinge": sp.Max(0, 1 - y * z),
        "exponential": sp.exp(-y * z),
        "Poisson": sp.exp(z) - y * z,
    }
    derivation = Derivation()
    for name, loss in losses.items():
        derivation = derivation.then(loss).step("is", Convex(z), name)
    return stating(derivation, _EachConvex(), sp.Tuple(*losses.values()))


@entry("least-squares-convex", "Least squares is convex in the weights")
def least_squares_convex() -> Derivation:
    return convexity(squared_error / N, weights)


@entry("logistic-convex", "Logistic regression is convex in the weights")
def logistic_convex() -> Derivation:
    return convexity(log_loss, weights)


@entry("softmax-convex", "The softmax loss is convex in the scores")
def softmax_convex() -> Derivation:
    K = sp.Symbol("K", integer=True, positive=True)
    scores, labels = sp.IndexedBase("z", real=True), sp.IndexedBase("y", real=True)
    normaliser = sp.log(sp.Sum(sp.exp(scores[k]), (k, 1, K)))
    return convexity(normaliser - sp.Sum(labels[k] * scores[k], (k, 1, K)), scores)


@entry("local-is-global", "A local minimum of a convex function is global")
def local_is_global() -> Derivation:
    f = sp.Function("f", real=True)
    a, b = sp.symbols("a b", real=True)
    radius = sp.Symbol("epsilon", positive=True)
    under_chords = f((1 - t) * u + t * v) <= (1 - t) * f(u) + t * f(v)
    convex = ForAll((u, v, t), under_chords, (t >= 0) & (t <= 1))
    local = ForAll(u, f(a) <= f(u), sp.Abs(u - a) <= radius)
    s, near = sp.symbols("s c", real=True)
    short = [s > 0, s <= 1, s * sp.Abs(b - a) <= radius]
    return (
        Derivation()
        .define({near: (1 - s) * a + s * b})
        .then(
            radius * sp.Abs(b - a) / (radius + sp.Abs(b - a)), "Go a small part s of the way to b"
        )
        .le(radius, "s = ε/(ε + |b − a|) is small enough")
        .then(sp.Abs(near - a), "That point c is near a", case=short)
        .eq(s * sp.Abs(b - a))
        .le(radius)
        .then(f(b), "So b is no lower than a", case=[convex, local, *short])
        .ge((f(near) - (1 - s) * f(a)) / s, "the graph at c is under the chord from a to b")
        .ge((f(a) - (1 - s) * f(a)) / s, "a is a local minimum, so f(c) ≥ f(a)")
        .eq(f(a))
    )


@entry("double-well", "Without convexity, a local minimum need not be global")
def double_well() -> Derivation:
    loss = 3 * t**4 + 4 * t**3 - 12 * t**2
    f = sp.Function("f", real=True)
    steps = (
        chain(sp.Derivative(f(t), t), where={f(t): loss})
        .eq(12 * t * (t - 1) * (t + 2), "flat at −2, 0 and 1")
        .then(ArgMin(f(t), t, t > 0), "A local minimum")
        .eq(sp.FiniteSet(1), "among the positive numbers")
        .then(f(-2), "It is not the lowest point")
        .lt(f(1), "−32 against −5")
        .then(ArgMin(f(t), t))
        .eq(sp.FiniteSet(-2), "the global minimum")
        .then(f(0), "The graph rises above a chord")
        .gt((f(-1) + f(1)) / 2, "so f is not convex")
    )
    return stating(steps, Named(f(t), Goal(ArgMin(f(t), t), "==", sp.FiniteSet(-2))), loss)
