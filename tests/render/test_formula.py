"""Formulas read as a lecturer writes them."""

from fractions import Fraction

import pytest
import sympy as sp

from derive.render.formula import latex, text
from derive.render.html import mathml
from derive.terms.between import Between
from derive.terms.binding import at
from derive.terms.calculus import Gradient, Hessian, LittleO
from derive.terms.extremes import Largest
from derive.terms.logic import ForAll
from derive.terms.matrices import Semidefinite
from derive.terms.optimum import ArgMin, Convex
from derive.terms.probability import IID, E, Independent, Joint, Var

N, m = sp.symbols("N m", integer=True, positive=True)
i, k, n = sp.symbols("i k n", integer=True)
x, y, z, a, b, h, p, t, x0, theta, mu, xi = sp.symbols("x y z a b h p t x0 theta mu xi", real=True)
alpha, lam, sigma = sp.symbols("alpha lam sigma", positive=True)
f, L = sp.symbols("f L", cls=sp.Function)
xs, ys = sp.IndexedBase("x"), sp.IndexedBase("y")
X, H = sp.MatrixSymbol("X", N, m), sp.MatrixSymbol("H", m, m)
w, v = sp.MatrixSymbol("w", m, 1), sp.MatrixSymbol("y", N, 1)
r = X * w - v
u = sp.Dummy("u")
sigmoid = 1 / (1 + sp.exp(-u))
chances = (X * w).applyfunc(sp.Lambda(u, sigmoid))


def slope(order, point):
    return f(x).diff(x, order).subs(x, point)


CASES = [
    (theta - alpha * L(theta).diff(theta), "θ − αL′(θ)"),
    (w - alpha * Gradient(L(w), w), "w − α∇L(w)"),
    (Hessian(L(w), w), "∇²L(w)"),
    (1 + x + x**2 / 2 + x**3 / 6, "1 + x + x²/2 + x³/6"),
    (
        f(x0) + slope(1, x0) * (x - x0) + slope(2, x0) * (x - x0) ** 2 / 2,
        "f(x₀) + f′(x₀)(x − x₀) + ½f″(x₀)(x − x₀)²",
    ),
    (sp.log(x) + h / x - h**2 / (2 * x**2), "log(x) + h/x − h²/(2x²)"),
    (x**4 - 2 * x**2, "x⁴ − 2x²"),
    (x**2 / 2 - x, "−x + x²/2"),
    (sp.Add(y, -x, 3, a, evaluate=False), "y − x + 3 + a"),
    (-y * sp.log(p) - (1 - y) * sp.log(1 - p), "−y log(p) − (1 − y) log(1 − p)"),
    (t * f(x) + (1 - t) * f(y), "tf(x) + (1 − t)f(y)"),
    ((k + lam) / (N + 2 * lam), "(k + λ)/(N + 2λ)"),
    (1 / (sigma * sp.sqrt(2 * sp.pi)), "1/(σ√(2π))"),
    (sp.binomial(n, k) * p**k * (1 - p) ** (n - k), "C(n, k) pᵏ(1 − p)ⁿ⁻ᵏ"),
    (2 * X.T * r / N, "(2/N)Xᵀ(Xw − y)"),
    (r.T * r + lam * w.T * w, "‖Xw − y‖² + λ‖w‖²"),
    ((X.T * X + lam * sp.Identity(m)).I * X.T * v, "(XᵀX + λI)⁻¹Xᵀy"),
    (X.T * (chances - v), "Xᵀ(σ(Xw) − y)"),
    ((X * w).applyfunc(sp.Lambda(u, sigmoid * (1 - sigmoid))), "σ(Xw) ⊙ (1 − σ(Xw))"),
    (sp.Sum((xs[i] - mu) ** 2, (i, 1, N)) / N, "(1/N) Σᵢ₌₁ᴺ (xᵢ − μ)²"),
    (sp.Derivative(sp.Sum(xs[i] ** 2, (i, 1, N)), xs[k]), "∂/∂xₖ Σᵢ₌₁ᴺ xᵢ²"),
    (at(sp.Derivative(f(x), (x, n)), [x], [a]), "f⁽ⁿ⁾(a)"),
    (sp.Limit((f(x + h) - f(x)) / h, h, 0, "+-"), "lim[h → 0] (f(x + h) − f(x))/h"),
    (LittleO(x, 2, x0), "o((x − x₀)²)"),
    (Between(f(xi), xi, LittleO(x, 0, a)), "{f(ξ) for some ξ between a and x}"),
    (Largest(xs[i], (i, 1, N)), "max[1 ≤ i ≤ N] xᵢ"),
    (sp.Piecewise((z + lam, z < -lam), (0, True)), "{z + λ if z < −λ; 0 otherwise}"),
    (sp.Q.invertible(X.T * X), "XᵀX invertible"),
    (sp.Q.positive_definite(H), "H ≻ 0"),
    (Semidefinite(H), "H ⪰ 0"),
    (ForAll(i, xs[i] > 0, (i >= 1) & (i <= N)), "xᵢ > 0 for every i from 1 to N"),
    (ForAll(t, f(t) > 0, (t > 0) & (t <= 1)), "f(t) > 0 for every t with 0 < t ≤ 1"),
    (ForAll(i, xs[i] > 0) & ForAll(i, xs[i] < 1), "(0 < xᵢ < 1 for every i)"),
    (N * sigma**2 * xs[N], "Nσ²x_N"),
    (ArgMin((x - z) ** 2 / 2 + lam * abs(x), x), "argmin[x] (½(x − z)² + λ|x|)"),
    (Convex(x, x > 0), "convex in x on x > 0"),
    (Var(x) + E(x) ** 2, "Var(x) + E[x]²"),
    (IID(xs), "the entries of x i.i.d."),
    (Independent(x, y), "x, y independent"),
    (Joint(f(ys[i], mu), ys[i], (i, 1, n), given=xs[i]), "p(y₁, …, yₙ ∣ x₁, …, xₙ; μ)"),
    (sp.Symbol("Delta_theta") + sp.Symbol("theta_hat"), "θ̂ + Δθ"),
    (sp.Symbol(r"\alpha_{t-1}") * sp.Symbol("learning_rate"), "αₜ₋₁·learning_rate"),
    ({mu: x, sigma: 2}, "μ = x, σ = 2"),
]

# Each of these has a shorter spelling that would say something else.
TRAPS = [
    (sigma * (x + 1), "σ·(x + 1)"),
    (sigma * chances, "σ sigmoid(Xw)"),
    (a * b * sp.Symbol("ab"), "a·ab·b"),
    (sp.Symbol("lam") - sp.Symbol("lambda"), "lam − lambda"),
    (xs[1] - sp.Symbol("x1"), "x[1] − x₁"),
    (sp.Sum(xs[i], (i, 1, N)) + ys[i], "(Σᵢ₌₁ᴺ xᵢ) + yᵢ"),
    (sp.Sum(xs[i], (i, 1, N)) ** 2, "(Σᵢ₌₁ᴺ xᵢ)²"),
    (sp.Sum(xs[i], (i, 1, N)) / sp.Sum(ys[i], (i, 1, N)), "(Σᵢ₌₁ᴺ xᵢ)/(Σᵢ₌₁ᴺ yᵢ)"),
    (sp.Lambda(sp.Dummy("x"), x), "u ↦ x"),
    (sp.E * sp.Symbol("e"), "exp(1) e"),
    (sp.Derivative(f(2 * x), x), "df(2x)/dx"),
    (at(sp.Derivative(f(x, x), x), [x], [a]), "[df(x, x)/dx at x = a]"),
    (H.applyfunc(sp.Lambda(t, sp.exp(t))), "entrywise(t ↦ exp(t), H)"),
    (sp.Mul(a, -alpha * a, evaluate=False), "a(−αa)"),
    (sp.Trace(w.T * H * w) * H, "(wᵀHw)H"),
    (sp.sqrt(sp.Trace(w.T * w)), "‖w‖"),
    (sp.Limit(f(x), x, sp.oo) + 1, "(lim[x → ∞] f(x)) + 1"),
    (sp.Integral(sp.Symbol("d") * x, (x, 0, 1)), "∫₀¹ d·x dx"),
    (sp.Symbol("x+y") * z, '"x+y"·z'),
    (sp.Symbol("x^2") - x**2, '"x^2" − x²'),
    (sp.Symbol("pi") - sp.pi, '"pi" − π'),
    (sp.Function("sin")(x) - sp.sin(x), '"sin"(x) − sin(x)'),
    (sp.Symbol("B", commutative=False) * sp.Symbol("A", commutative=False), "BA"),
    (L(w) / f(w), "L(w)/f(w)"),
    (w * w.T, "wwᵀ"),
    (H.T * H, "HᵀH"),
    (X.T * sp.HadamardProduct(r, v), "Xᵀ(y ⊙ (Xw − y))"),
    ((x > 0) & ((y > 0) | (z > 0)), "x > 0 and (y > 0 or z > 0)"),
    (sp.Eq(a, b) & (b < x), "a = b and b < x"),
    (sp.Piecewise((0, sp.Eq(x, 0)), (1, x > 0)), "{0 if x = 0; 1 else if x > 0}"),
    (x - sp.Symbol("x", positive=True), "x − x′"),
    (xs[1, 2] - xs[12], "x₁₂ − x[12]"),
    (xs[i * k] + xs[2, i] + xs[2 * k], "x₂ₖ + x[i·k] + x[2, i]"),
    (xs[i + 1] - sp.Symbol("x_{i+1}"), "x[i + 1] − xᵢ₊₁"),
    (sp.Symbol("x^n") - x**n, '"x^n" − xⁿ'),
    (sp.Function("Gamma")(x) - sp.gamma(x), '"Gamma"(x) − Γ(x)'),
    (sp.Function("lam")(x) - sp.Function("lambda")(x), "lam(x) − lambda(x)"),
    (sp.Function("f_prime")(x) - f(x).diff(x), '"f_prime"(x) − f′(x)'),
    (sp.Symbol("W") * (x + 1) - sp.LambertW(x + 1), "W·(x + 1) − W(x + 1)"),
    (sp.Function("sigma")(x) + sigma**2 * (x + 1), "σ(x) + σ²·(x + 1)"),
    (sp.Symbol("x_bar_hat"), "x_bar_hat"),
    (Fraction(1, 3), "1/3"),
]


@pytest.mark.parametrize(("formula", "expected"), CASES + TRAPS)
def test_text_is_what_a_lecturer_writes_and_its_latex_typesets(formula, expected):
    assert text(formula) == expected
    assert mathml(latex(formula)).startswith("<math")


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        (2 * X.T * r / N, r"\frac{2}{N}X^{\top}(Xw-y)"),
        (1 / (1 + sp.exp(-z)), r"\frac{1}{1+e^{-z}}"),
        (sp.Mul(2, sp.Rational(1, 3), evaluate=False), r"2\cdot\frac{1}{3}"),
        ((x / y) ** z, r"\left(\frac{x}{y}\right)^{z}"),
        (sp.IndexedBase("x_1")[i], "(x_{1})_{i}"),
        (w * w.T, r"ww^{\top}"),
        (y * at(x + z, [x], [1]), r"y[x+z]_{x=1}"),
        (sp.Symbol(r"\hat{\mathbf{x}}") - sp.Symbol("xhat"), r"\hat{\mathbf{x}}-\hat{x}"),
        (sp.Symbol(r"\mathbf{\theta}"), r"\boldsymbol{\theta}"),
    ],
)
def test_latex_is_what_a_lecturer_writes(formula, expected):
    assert latex(formula).replace(" ", "") == expected


def test_a_huge_integer_keeps_all_its_digits():
    assert text(x + 10**5000) == "x + 1" + "0" * 5000


def test_a_deep_formula_is_printed_once_over():
    tower = x
    for _ in range(60):
        tower = sp.exp(tower, evaluate=False)
    assert text(tower) == "exp(" * 60 + "x" + ")" * 60


@pytest.mark.parametrize(
    "name", [r"\input{notes}", "a}b{", "50%", "$x$", "<b>", "a&b#", "x^", "_", "价格", "a b", "x\\"]
)
def test_a_name_is_typeset_as_text_whatever_it_holds(name):
    for formula in (sp.Symbol(name) ** 2, sp.Function(name)(x), sp.IndexedBase(name)[i]):
        assert r"\input" not in latex(formula)
        assert "<b>" not in mathml(latex(formula))
