"""Every classical theorem that the kernel takes as given.

The rule that uses a theorem checks its hypotheses, and the verdict names it. School algebra, the
rules of differentiation and the table in ``functions.py`` are trusted too, and are not repeated.
"""

from __future__ import annotations

from enum import Enum


class Theorem(Enum):
    """A theorem's name and its statement."""

    INDUCTION = ("induction", "What holds at n₀, and at n + 1 whenever at n, holds for all n ≥ n₀.")
    MEAN_VALUE = (
        "the mean value theorem",
        "A function whose derivative is not negative on an interval does not fall there.",
    )
    CAUCHY_SCHWARZ = ("the Cauchy–Schwarz inequality", "(Σ aᵢbᵢ)² ≤ Σ aᵢ² · Σ bᵢ².")
    SPECTRAL = (
        "the spectral theorem",
        "A symmetric matrix is diagonal in some basis that is orthonormal, for any given inner "
        "product.",
    )
    JENSEN = (
        "Jensen's inequality",
        "A convex function lies above its tangents, so its mean is at least its value at the mean.",
    )
    TAYLOR = (
        "Taylor's theorem",
        "If f is smooth near a, it differs from its Taylor polynomial of order n by o(‖x − a‖ⁿ), "
        "and by the next term with its derivative taken at some point between a and x.",
    )
    CALCULUS = (
        "the fundamental theorem of calculus",
        "If f is continuous on (a, b) and F′ = f there, then ∫ f = F(b−) − F(a+).",
    )
    LEIBNIZ = (
        "Leibniz's integral rule",
        "A smooth integrand over a bounded interval may be differentiated under the integral.",
    )
    SUBSTITUTION = (
        "integration by substitution",
        "For a smooth monotone g, ∫ f(g(t)) g′(t) dt = ∫ f(x) dx between the matching limits.",
    )
    GAUSSIAN_INTEGRAL = ("the Gaussian integral", "∫ exp(−x²) dx = √π over the real line.")
    GAMMA_INTEGRAL = (
        "the Gamma integral",
        "∫ xᵃ⁻¹ exp(−x) dx = Γ(a) over x > 0, for a > 0; it may be differentiated in a.",
    )
    BETA_INTEGRAL = (
        "the Beta integral",
        "∫ xᵃ⁻¹ (1 − x)ᵇ⁻¹ dx = Γ(a) Γ(b) / Γ(a + b) over (0, 1), for a, b > 0; "
        "it may be differentiated in a and b.",
    )
    TRANSFORMS = (
        "the transforms of the Gaussian and Cauchy densities",
        "E cos(tX) is exp(−t²/2) for a standard normal X and exp(−|t|) for a standard Cauchy X; "
        "E erf(aX + b) = erf(b / √(1 + 2a²)) for a standard normal X.",
    )
    POWER_SERIES = (
        "the standard power series",
        "The geometric, exponential, logarithmic and binomial series converge to their functions "
        "inside their radius, and may be differentiated term by term there.",
    )
    ASYMPTOTIC = (
        "the standard asymptotic series",
        "Stirling's series for log Γ and its derivatives, and the series for the tail of erf, "
        "are right to the order of the first term that is left out.",
    )
    ZETA = (
        "the series of ζ and ψ",
        "Over k ≥ 0, Σ (k + a)⁻ˢ = ζ(s, a) and Σ (1/(k + 1) − 1/(k + a)) = ψ(a) + γ, "
        "for s > 1 and a > 0. With alternating signs and a = 1, the first is (1 − 2¹⁻ˢ) ζ(s).",
    )
    COMPARISON = (
        "the comparison test",
        "A series or an integral converges if its size is bounded by that of one that does.",
    )
    BINOMIAL = (
        "the binomial theorem",
        "Σ C(n, k) aᵏ bⁿ⁻ᵏ = (a + b)ⁿ, over k from 0 to n; also with rising or falling factorials "
        "in place of the powers.",
    )
    SECOND_ORDER = (
        "the second-order test of convexity",
        "A twice differentiable function on a convex set is convex if its Hessian is positive "
        "semidefinite there, and strictly convex if it is positive definite.",
    )
    CONVEX_PARTS = (
        "the calculus of convex functions",
        "Sums, maxima, norms of affine parts, log Σ exp of convex parts, and −log det on positive "
        "definite matrices are convex; so is g(u) for a convex g, if u is affine or bends the way "
        "that g runs.",
    )
    PREKOPA = (
        "Prékopa's theorem",
        "If f is log-concave, so is its integral from a to b, as a function of a < b. Either end "
        "may be held at infinity.",
    )
    FIRST_ORDER = (
        "the first-order test of a minimum",
        "A convex function is least exactly where it has the subgradient 0, along the constraints.",
    )
    EXPECTATION = (
        "the linearity of expectation",
        "E[aX + Y] = a E[X] + E[Y], and E[X] ≥ 0 if X ≥ 0, where the expectations exist.",
    )
    INDEPENDENCE = (
        "the product rule for independent variables",
        "The joint density, and the expectation of a product, of independent variables factorise.",
    )
    CHARACTERISTIC = (
        "the expansion of a characteristic function",
        "If X has mean 0, then φ(t) = 1 + o(t); with a finite variance too, "
        "φ(t) = 1 − t² Var(X)/2 + o(t²).",
    )
    LEVY = (
        "Lévy's continuity theorem",
        "Laws converge exactly when their characteristic functions converge at every point "
        "to that of a law.",
    )

    def __init__(self, title: str, statement: str) -> None:
        self.title = title
        self.statement = statement
