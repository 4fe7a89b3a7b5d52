"""Newton's method: the step, its speed, its failures, and reweighted least squares."""

import sympy as sp

from derive.course.entry import entry
from derive.course.linear_model import N, X, log_loss, squared_error, targets, weights
from derive.derivation import Derivation, chain
from derive.methods.steps import newton_step
from derive.terms.binding import substitute
from derive.terms.logic import ForAll

theta, u = sp.symbols("theta u", real=True)
L = sp.Function("L", real=True)


@entry("newton-step", "Newton's step")
def newton() -> Derivation:
    general = newton_step(L(theta), theta)
    step = newton_step(squared_error, weights).result
    solved = sp.Inverse(X.T * X) * X.T * targets
    return (
        general.then(weights + step, "On least squares, one step from any w is enough")
        .eq(solved, "w cancels")
        .then(sp.MatMul(X.T, X * solved - targets))
        .eq(sp.ZeroMatrix(*weights.shape), "and the gradient is 0 there")
        .conclude(general.result)
    )


@entry("newton-convergence", "Newton's method converges quadratically")
def newton_convergence() -> Derivation:
    best, g, h = sp.symbols("theta_star g h", real=True)
    least, M = sp.symbols("mu M", positive=True)
    slope, curvature = L(theta).diff(theta), L(theta).diff(theta, 2)
    at_best = substitute(slope, {theta: best})
    third = L(u).diff(u, 3)
    given = [sp.Eq(at_best, 0), curvature >= least, ForAll(u, (third <= M) & (third >= -M))]
    left_out = at_best - g - h * (best - theta)
    return (
        chain(sp.Abs(theta - g / h - best), given=given, where={g: slope, h: curvature})
        .eq(sp.Abs(left_out) / h, "L′(θ*) = 0, so this is what the tangent to L′ misses at θ*")
        .le(M * (theta - best) ** 2 / (2 * h), "Lagrange's remainder for L′")
        .le(M * (theta - best) ** 2 / (2 * least), "h ≥ μ")
    )


@entry("newton-diverges", "Newton's method can diverge on a convex loss")
def newton_diverges() -> Derivation:
    derived = newton_step(sp.sqrt(1 + theta**2), theta)
    return (
        derived.then(theta + derived.result, "The new point")
        .eq(-(theta**3))
        .then(
            sp.Abs(theta**3, evaluate=False),
            "It is further from the minimum at 0",
            case=[sp.Abs(theta) > 1],
        )
        .gt(sp.Abs(theta))
        .conclude(-(theta**3))
    )


@entry("newton-uphill", "Newton's method can go uphill")
def newton_uphill() -> Derivation:
    loss = -(theta**2)
    derived = newton_step(loss, theta)
    after = substitute(loss, {theta: theta + derived.result})
    return (
        derived.then(loss, "The loss rises", case=[sp.Ne(theta, 0)])
        .lt(after)
        .conclude(derived.result)
    )


@entry("irls", "Newton's method as reweighted least squares")
def irls() -> Derivation:
    p, z = sp.MatrixSymbol("p", N, 1), sp.MatrixSymbol("z", N, 1)
    D = sp.MatrixSymbol("D", N, N)
    chances = (X * weights).applyfunc(sp.Lambda(u, 1 / (1 + sp.exp(-u))))
    weighting = {p: chances, D: sp.DiagMatrix(sp.HadamardProduct(p, sp.OneMatrix(N, 1) - p))}
    inverse = sp.Inverse(X.T * D * X)
    update = weights + inverse * X.T * (targets - p)
    # The algebra holds for any p and D, so it is checked before they are given a meaning.
    refit = (
        Derivation()
        .define({z: X * weights + sp.Inverse(D) * (targets - p)})
        .then(update, case=[sp.Q.invertible(D), sp.Q.invertible(X.T * D * X)])
        .eq(inverse * (X.T * D * X * weights + X.T * (targets - p)), "take out the inverse")
        .eq(inverse * X.T * D * z, "the least-squares fit to z, with weights D")
    )
    start = chain(weights + newton_step(log_loss, weights).result, where=weighting)
    return start.eq(update, "the Hessian is XᵀDX").include(refit).conclude(update)
