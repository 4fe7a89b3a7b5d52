"""The derivative, and Taylor's theorem."""

from __future__ import annotations

import sympy as sp
from sympy import Derivative, Limit, exp, factorial, log

from derive.conclusion import Goal, Named
from derive.course.entry import entry
from derive.derivation import Derivation, chain, stating
from derive.methods.limit import limit
from derive.methods.taylor import taylor
from derive.terms.between import Between
from derive.terms.calculus import LittleO

x, y, z, a, h, xi = sp.symbols("x y z a h xi", real=True)
f, g = sp.symbols("f g", cls=sp.Function, real=True)


@entry("taylor", "Taylor's theorem")
def taylor_theorem() -> Derivation:
    n = sp.Symbol("n", integer=True, nonnegative=True)
    k = sp.Symbol("k", integer=True)
    last, step = sp.Symbol("x_t", real=True), sp.Symbol("Delta_x", real=True)
    polynomial = sp.Sum(Derivative(f(a), (a, k)) / factorial(k) * (x - a) ** k, (k, 0, n))
    remainder = Derivative(f(xi), (xi, n + 1)) / factorial(n + 1) * (x - a) ** (n + 1)
    order = LittleO(x, n, at=a)
    iterative = taylor(f(x), x, at=last).result.subs(x - last, step).subs(x, last + step)
    return (
        Derivation()
        .then(f(x), "To any order")
        .approx(polynomial, order, "the polynomial has the same first n derivatives at a")
        .then(f(x), "With Lagrange's remainder")
        .step("in", Between(polynomial + remainder, xi, order), "the error is the next term, at ξ")
        .include(taylor(f(x), x, at=a, order=1), "To first order: the tangent")
        .include(taylor(f(x), x, at=a, order=2), "To second order: a parabola")
        .then(f(last + step), "As one step of an iteration")
        .approx(iterative, LittleO(step, 2), "expand around the current point")
    )


@entry("derivative", "The derivative is a limit of slopes")
def derivative() -> Derivation:
    def slope(function: sp.Expr) -> sp.Expr:
        return (function.subs(x, x + h) - function) / h

    return (
        Derivation()
        .then(Derivative(f(x), x), "The definition")
        .eq(Limit(slope(f(x)), h, 0, "+-"), "the slope of the chord from x to x + h")
        .then(Derivative(x**2, x), "A square")
        .eq(Limit(slope(x**2), h, 0, "+-"), "the definition")
        .eq(Limit(2 * x + h, h, 0, "+-"), "multiply out, and divide by h")
        .eq(2 * x, "let h tend to 0")
        .include(limit(slope(exp(x)), h, 0), "The exponential")
    )


@entry("finite-differences", "The error of finite differences")
def finite_differences() -> Derivation:
    first, second, third = (Derivative(f(x), (x, k)) for k in (1, 2, 3))
    return (
        Derivation()
        .then((f(x + h) - f(x)) / h, "Forward")
        .approx(first + second * h / 2, LittleO(h, 1), "the error falls like h")
        .then((f(x + h) - f(x - h)) / (2 * h), "Central")
        .approx(first + third * h**2 / 6, LittleO(h, 2), "the even terms cancel, which leaves h²")
    )


@entry("sigmoid-derivative", "The derivative of the sigmoid")
def sigmoid_derivative() -> Derivation:
    sigma = sp.Function("sigma", real=True)
    share = sp.Mul(sigma(z), exp(-z) / (1 + exp(-z)), evaluate=False)
    return (
        chain(Derivative(sigma(z), z), where={sigma(z): 1 / (1 + exp(-z))})
        .eq(-Derivative(1 + exp(-z), z) / (1 + exp(-z)) ** 2, "the chain rule, for 1/u")
        .eq(exp(-z) / (1 + exp(-z)) ** 2, "differentiate the exponential")
        .eq(share, "take out one factor σ(z)")
        .eq(sigma(z) * (1 - sigma(z)), "the two factors add up to 1")
    )


@entry("softplus-taylor", "The logistic loss is a parabola near 0")
def softplus_taylor() -> Derivation:
    return taylor(log(1 + exp(z)), z, order=2)


@entry("taylor-two-variables", "A Taylor polynomial in two variables")
def taylor_two_variables() -> Derivation:
    return taylor(log(exp(x) + exp(y)), [x, y], order=2)


@entry("flat-function", "A smooth function that is not its Taylor series")
def flat_function() -> Derivation:
    n = sp.Symbol("n", integer=True, positive=True)
    u = sp.Symbol("u", positive=True)
    bump = sp.Piecewise((0, sp.Eq(x, 0)), (exp(-1 / x**2), True))
    steps = (
        Derivation()
        .define({g(x): bump})
        .then(Limit(g(x) / x ** (2 * n), x, 0, "+-"), "It is smaller than every power")
        .eq(Limit(u**n * exp(-u), u, sp.oo), "put u = 1/x²")
        .eq(0, "the exponential outgrows every power")
        .then(g(x), "So each of its Taylor polynomials is 0")
        .approx(0, LittleO(x, n), "whatever the order n")
        .then(g(x), "Yet it is not 0", case=[sp.Ne(x, 0)])
        .gt(0, "an exponential is positive")
    )
    return stating(steps, Named(g(x), Goal(g(x), "~", sp.S.Zero, LittleO(x, n))), bump)
