"""The rules are held to known truths, and to exact averages over small joint laws."""

import pickle
from contextlib import suppress
from itertools import product

import pytest
import sympy as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from derive import (
    IID,
    ArgMin,
    Characteristic,
    Constant,
    Convex,
    Cov,
    Distributed,
    E,
    Independent,
    Joint,
    Law,
    LittleO,
    Random,
    Var,
    check,
    replay,
)
from derive.core.budget import GaveUp
from derive.search.proving import attempt
from derive.tactics.context import Context
from derive.terms.binding import rebuild, substitute
from derive.terms.claim import state

N = sp.Symbol("N", integer=True, positive=True)
i, j, k = sp.symbols("i j k", integer=True)
X, Y, Z, eps, c, t, u, mu = sp.symbols("X Y Z eps c t u mu", real=True)
f, g, p = sp.symbols("f g p", cls=sp.Function)
a = sp.IndexedBase("a", real=True)
W, s = sp.symbols("W s", positive=True)
x, y = sp.IndexedBase("x", real=True), sp.IndexedBase("y", real=True)
MEAN = sp.Sum(x[j], (j, 1, N)) / N
MOMENTS = [sp.Eq(E(x[i]), mu), sp.Eq(Var(x[i]), s**2)]
SAMPLE = [IID(x), *MOMENTS]
NORMAL = Law(sp.exp(-(u**2) / 2) / sp.sqrt(2 * sp.pi), u)
UNIFORM = Law(1, u, 0, 1)
CAUCHY = Law(1 / (sp.pi * (1 + u**2)), u)
EXPONENTIAL = Law(s * sp.exp(-s * u), u, 0)
GAUSSIAN = Law(sp.exp(-((u - mu) ** 2) / (2 * s**2)) / (s * sp.sqrt(2 * sp.pi)), u)
SCORE = sp.Derivative(sp.log(GAUSSIAN.density.subs(u, X)), mu)
WIDENING = Law(1 / (2 * N), u, -N, N)
STANDARD = sp.sqrt(N) * (MEAN - mu) / s
EACH = sp.Function("p")(y[i], x[i])
JOINT = Joint(EACH, y[i], (i, 1, N), given=x[i])


def total(body, index=j):
    return sp.Sum(body, (index, 1, N))


@pytest.mark.parametrize(
    ("lhs", "relation", "rhs", "facts"),
    [
        (Var(X), "==", E(X**2) - E(X) ** 2, []),
        (Var(c), "==", 0, [Constant(c)]),
        (Var(X * Y), "==", E(X**2) * E(Y**2) - (E(X) * E(Y)) ** 2, [Independent(X, Y)]),
        (E((X - Y) ** 2), "==", 2 * Var(X), [IID(X, Y)]),
        (E(sp.exp(t * N * MEAN)), "==", E(sp.exp(t * x[1])) ** N, [IID(x)]),
        (E(X**4), "==", 3, [Distributed(X, NORMAL)]),
        (E(sp.log(W)), "<=", sp.log(E(W)), [Random(W)]),
        (sp.Abs(E(X)), "<=", E(sp.Abs(X)), [Random(X)]),
        (Cov(X, Y) ** 2, "<=", Var(X) * Var(Y), [Random(X, Y)]),
        (Var(X), "<=", E((X - c) ** 2), [Random(X)]),
        (STANDARD, "->", NORMAL, SAMPLE),
        (MEAN, "->", mu, SAMPLE[:2]),
        (N * MEAN / (N + 1), "->", mu, SAMPLE[:2]),
        (sp.Sum(x[j] ** 2, (j, 1, N)) / N, "->", mu**2 + s**2, SAMPLE),
        (E(sp.Max(X, Y)), "==", sp.Rational(2, 3), [IID(X, Y), Distributed(X, UNIFORM)]),
        (E(1 / X - 1 / (X + X**2)), "==", sp.log(2), [Distributed(X, UNIFORM)]),
        (Var(X), "==", sp.oo, [Distributed(X, Law(2 / u**3, u, 1))]),
        (JOINT, "==", JOINT.product, [Independent(y, given=x)]),
        (JOINT, "==", JOINT.product, [IID((x, y))]),
        (E(X), "in", ArgMin(E((X - c) ** 2), c), [Random(X)]),
        (E(X * Y) / E(X**2), "in", ArgMin(E((Y - c * X) ** 2), c), [Random(X, Y), E(X**2) > 0]),
        (E((X - c) ** 2), "is", Convex(c), [Random(X)]),
        # Inside a mean, a derivative in a parameter of the law holds the variable fixed.
        (E(SCORE**2), "==", 1 / s**2, [Distributed(X, GAUSSIAN)]),
        (E(X + Y + Z), "==", E(X + Y) + E(Z), [Random(X, Y, Z)]),
        (E(total((x[k] - MEAN) ** 2, k)), "==", (N - 1) * s**2, SAMPLE),
        (E(MEAN**3), "==", s / N**2, [IID(x), sp.Eq(E(x[i]), 0), sp.Eq(E(x[i] ** 3), s)]),
        (Var(total(a[j] * x[j])), "==", total(a[j] ** 2 * Var(x[j])), [Independent(x)]),
        (Var(total(x[j])), "==", total(total(Cov(x[j], x[k]), k)), [Random(x)]),
        (Var(MEAN), "==", s**2 / N, [Independent(x), *MOMENTS]),
        (E(MEAN), "==", mu, [Random(x), *MOMENTS]),
        (
            E((g(X) + eps - f(X)) ** 2),
            "==",
            s**2 + E((g(X) - f(X)) ** 2),
            [Independent(X, eps), sp.Eq(E(eps), 0), sp.Eq(Var(eps), s**2)],
        ),
        (E(eps * f(X, Y)), "==", 0, [Independent(X, Y, eps), sp.Eq(E(eps), 0)]),
        (E(Z * f(X, Y)), "==", E(Z) * E(f(X, Y)), [Independent(X, Y, Z)]),
        (E(sp.Abs(x[2] - x[3])), "==", E(sp.Abs(x[1] - x[2])), [IID(x)]),
        (
            Var(total(y[j])) + Var(total(x[j])),
            "==",
            N * Var(x[1]) + N * Var(y[1]),
            [IID(x), IID(y)],
        ),
        (E(x[2] + y[3]), "==", E(x[1]) + E(y[1]), [IID(x), IID(y)]),
        (Cov(Y, Z) + Cov(X, Y), "==", 0, [Independent(X, Y), Independent(Y, Z)]),
        (sp.Derivative(E((X - c) ** 2), c), "==", 2 * c - 2 * E(X), [Random(X)]),
        (
            E(sp.Derivative(sp.log(sp.exp(-((X - c) ** 2) / 2)), c)),
            "==",
            0,
            [Random(X), sp.Eq(E(X), c)],
        ),
        (Var(X), ">=", 0, [Random(X)]),
        (E(W), ">", 0, [Random(W)]),
        (E(X), "<=", E(Y), [Random(X, Y), X <= Y]),
        (E(X), ">=", 0, [Random(X), X >= 0]),
        (E(1 / W), ">=", 1 / E(W), [Random(W)]),
        (E(X * Y) ** 2, "<=", E(X**2) * E(Y**2), [Random(X, Y)]),
        (E(X**2), ">=", E(X) ** 2, [Random(X)]),
        (E(Y), "==", 2 * E(X) + 1, [Random(X, Y), sp.Eq(Y, 2 * X + 1)]),
        (Var((X - E(X)) / sp.sqrt(Var(X))), "==", 1, [Random(X)]),
        (E(sp.exp(X + Y)), "==", E(sp.exp(X)) * E(sp.exp(Y)), [Independent(X, Y)]),
        (E(X / c), "==", E(X) / c, [Random(X)]),
        (E(X), "<", sp.oo, [Random(X), sp.Eq(E(X**2), 1)]),
        (Cov(x[i], x[k]), "==", 0, [IID(x), sp.Ne(i, k)]),
        (E(sp.log(X)), "<=", sp.log(E(X)), [Random(X)]),
        (Var(X), "==", 1 / s**2, [Distributed(X, EXPONENTIAL)]),
        (E(X**3), "==", mu**3 + 3 * mu * s**2, [Distributed(X, GAUSSIAN)]),
        (sp.Derivative(E(X**2), mu), "==", 2 * mu, [Distributed(X, GAUSSIAN)]),
        (E(sp.exp(t * X)), "==", sp.exp(mu * t + s**2 * t**2 / 2), [Distributed(X, GAUSSIAN)]),
        (E(sp.cos(t * X)), "==", sp.exp(-(t**2) / 2), [Distributed(X, NORMAL)]),
        (E(sp.Abs(X)), "==", sp.sqrt(2 / sp.pi), [Distributed(X, NORMAL)]),
        (Var(X), "==", s, [Distributed(X, Law(s**k * sp.exp(-s) / sp.factorial(k), k, 0))]),
        (
            Var(X),
            "==",
            c * (1 - c),
            [Distributed(X, Law(c**k * (1 - c) ** (1 - k), k, 0, 1)), c > 0, c < 1],
        ),
        (E(X), "==", s / (s - 1), [Distributed(X, Law(s / u ** (s + 1), u, 1))]),
        (E(f(X)), "==", sp.Integral(f(u), (u, 0, 1)), [Distributed(X, UNIFORM)]),
        (Var(MEAN), "==", 1 / (12 * N), [IID(x), Distributed(x, UNIFORM)]),
        (Characteristic(X, t), "==", sp.exp(-(t**2) / 2), [Distributed(X, NORMAL)]),
        (Characteristic(N * MEAN, t), "==", Characteristic(x[1], t) ** N, [IID(x)]),
        (
            sp.sqrt(N) * (MEAN - mu) + 1,
            "->",
            Law(sp.exp(-((u - 1) ** 2) / (2 * s**2)) / (s * sp.sqrt(2 * sp.pi)), u),
            SAMPLE,
        ),
        (Var(X), "==", 1 / c**2, [Distributed(X, Law(c * sp.exp(-c * u), u, 0))]),
        (E(X), "==", c, [Distributed(X, Law(c**k * (1 - c) ** (1 - k), k, 0, 1))]),
        (MEAN, "->", sp.S.Half, [IID(x), Distributed(x, UNIFORM)]),
    ],
)
def test_true_claims_are_proved(lhs, relation, rhs, facts):
    verdict = check(lhs, rhs, relation, given=facts)
    assert verdict.status == "proved"
    assert replay(pickle.loads(pickle.dumps(verdict.proof))) == verdict.proof.statement


@pytest.mark.parametrize(
    ("lhs", "relation", "rhs", "facts"),
    [
        (E(X**2), "==", E(X) ** 2, []),
        (E(Y**2), "==", E(Y) ** 2, [Random(X)]),
        (Cov(X, Y), "==", 0, [Random(X)]),
        (E(x[i] * x[j]), "==", E(x[i]) * E(x[j]), [IID(x)]),
        (E(x[1] * y[2]), "==", E(x[1]) * E(y[2]), [IID(x), IID(y)]),
        (E(y[1] * y[2]), "==", E(y[1]) * E(y[2]), [Independent(y, given=x)]),
        (E(x[1]), "==", E(x[2]), [Independent(x)]),
        (sp.Piecewise((E(sp.Abs(X)), X > 0), (E(X), True)), "==", E(X), [Random(X)]),
        (X * E(X), ">=", 0, [Random(X)]),
        (E(X), "==", 0, [Distributed(X, Law(2 * NORMAL.density, u))]),
        (
            sp.Derivative(E(X * Y), mu),
            "==",
            0,
            [Random(Y), Distributed(X, Law(sp.exp(mu - u), u, mu))],
        ),
        (Characteristic(X, t) ** 2, ">=", 0, [Random(X)]),
        (STANDARD, "->", NORMAL, [Random(x), *MOMENTS]),
        (STANDARD, "->", NORMAL, SAMPLE[:2]),
        (STANDARD * s, "->", NORMAL, SAMPLE),
        (N ** sp.Rational(2, 5) * (MEAN - mu), "->", 0, SAMPLE[:2]),
        (MEAN, "->", 0, [IID(x), Distributed(x, WIDENING)]),
        (E(sp.Max(X, Y)), "==", sp.Rational(2, 3), [Distributed(v, UNIFORM) for v in (X, Y)]),
        (E(X - Y), "==", 0, [IID(X, Y), Distributed(X, Law(1 / u**2, u, 1))]),
        (
            sp.Limit(Characteristic(X, sp.Max(t, 1)), t, 0),
            "==",
            sp.Limit(Characteristic(X, t), t, 0),
            [Random(X)],
        ),
        (sp.Limit(E(X) * s / (X**2 + s), s, 0), "==", 0, [Random(X)]),
        (JOINT, "==", JOINT.product, []),
        (E(X) + 1, "in", ArgMin(E((X - c) ** 2), c), [Random(X)]),
        # The index may be that of the larger entry.
        (E(x[k]), "==", 0, [Independent(x), Random(k), sp.Eq(E(x[i]), 0)]),
        (E(total(x[j])), "==", N * mu, [IID(x), Random(N), sp.Eq(E(x[i]), mu)]),
        (total(E(x[j] ** 2)), "<", sp.oo, [Random(x)]),
        (Var(X), "<", sp.oo, [Random(X), sp.Eq(E(X), 0)]),
        (E(X), "<", sp.oo, [Random(X, Y), sp.Eq(E(X + Y), 0)]),
        # A moment moves with whatever a hypothesis ties to it.
        (sp.Derivative(E(X), t), "==", 0, [Distributed(X, Law(p(u - t), u))]),
        (sp.Derivative(E(X), mu), "==", 0, [Random(X), sp.Eq(E(X), mu)]),
        (sp.Derivative(E(X), c), "==", 0, [Random(X), c < X]),
        (MEAN, "->", 1 / s, [IID(x), sp.Eq(E(x[i]), 1 / s), sp.Eq(Var(x[i]), N)]),
        (E(X * Y), "==", 0, [Independent(X, Y), Distributed(X, NORMAL), Distributed(Y, CAUCHY)]),
        (
            total(x[j] * y[j]) / N,
            "->",
            0,
            [IID((x, y)), Independent(x, y), Distributed(x, NORMAL), Distributed(y, CAUCHY)],
        ),
        (E(X * Y), "==", E(X) * E(Y), [Random(X, Y), Independent(X, Y) | (c > 0)]),
        (E(y[1]), "==", 1, [Random(y), ~Independent(y, given=x)]),
        (E(X), ">", 0, [Random(X, Y), E(X + Y) > 0, sp.Eq(X * Y, 0)]),
        (Characteristic(X, t), "==", Characteristic(-X, t), [Random(X)]),
        (Characteristic(total(x[j]), t), "==", Characteristic(x[1], t) ** N, [Independent(x)]),
        (JOINT, "==", JOINT.product, [Independent(y), Random(x)]),
    ],
)
def test_claims_that_lack_a_hypothesis_are_not_proved(lhs, relation, rhs, facts):
    assert not kernel_proves(state(lhs, rhs, relation, facts))


def test_a_law_may_not_move_with_the_variable_of_an_expansion():
    wide = [Distributed(X, Law(s / 2, u, -1 / s, 1 / s))]
    assert not kernel_proves(
        state(Characteristic(X, s), sp.Rational(5, 6), "~", wide, LittleO(s, 2))
    )


def test_a_law_whose_parameter_is_an_index_is_refused():
    shifting = Distributed(x, Law(sp.exp(i - u), u, i))
    with pytest.raises(ValueError, match="also an index"):
        check(E(total(x[i], i)), N * (i + 1), given=[shifting])


def test_nothing_is_proved_on_the_condition_that_an_absent_value_exists():
    v, w = sp.symbols("v w", real=True)
    cauchy = [Distributed(w, Law(1 / (sp.pi * (1 + v**2)), v))]
    assert not check(E(w**2), 0, ">=", given=cauchy, effort=0.5)
    assert not check(sp.Limit(1 / v, v, 0) ** 2, 0, ">=")
    assert check(E(w**2), 0, ">=", given=[Distributed(w, Law(sp.exp(-v), v, 0, sp.oo))])


def test_a_density_that_goes_negative_proves_nothing():
    law = Law((1 + c) / 2 - 3 * c * u**2 / 2, u, -1, 1)
    assert not check(Var(X), 0, "<", given=[Distributed(X, law), c > 2, c < 4])


def test_a_mean_that_exists_for_some_parameters_says_for_which():
    verdict = check(E(X), s / (s - 1), given=[Distributed(X, Law(s / u ** (s + 1), u, 1))])
    assert verdict
    assert [bool(sp.And(*verdict.conditions).subs(s, n)) for n in (1, 2)] == [False, True]


def kernel_proves(claim):
    with suppress(GaveUp):
        return attempt(claim, 5, 3_000_000)[0] is not None
    return False


TERMS = st.recursive(
    st.sampled_from([x[1], x[2], x[i], x[j], y[1], y[i], c, sp.S(2)]),
    lambda parts: st.one_of(
        st.builds(lambda a, b: a + b, parts, parts),
        st.builds(lambda a, b: a * b, parts, parts),
        st.builds(lambda a: a**2, parts),
        st.builds(sp.Abs, parts),
        st.builds(E, parts),
        st.builds(lambda a, index: sp.Sum(a, (index, 1, N)), parts, st.sampled_from([i, j])),
    ),
    max_leaves=5,
)
# One row (x, y) of the sample, whose two parts are dependent.
ROW = {(-1, 2): sp.Rational(1, 3), (3, 1): sp.Rational(2, 3)}


def averaged(expr):
    """``expr`` with two independent rows, by listing the outcomes."""
    if isinstance(expr, sp.Sum):
        *inner, (index, low, high) = expr.limits
        body = sp.Sum(expr.function, *inner) if inner else expr.function
        return sum(averaged(substitute(body, {index: n})) for n in range(low, high + 1))
    if not expr.args or isinstance(expr, sp.Indexed):
        return expr
    args = [averaged(arg) for arg in expr.args]
    if not isinstance(expr, E):
        return rebuild(expr, args)
    return sum(
        ROW[one]
        * ROW[two]
        * args[0].xreplace(dict(zip([x[1], y[1], x[2], y[2]], map(sp.S, one + two), strict=True)))
        for one, two in product(ROW, repeat=2)
    )


@settings(max_examples=60)
@given(TERMS, TERMS, st.sampled_from([IID, Independent]), st.integers(1, 2), st.integers(1, 2))
def test_the_canonical_form_has_the_same_value(left, right, kind, first, second):
    moment = E(left * right)
    canonical = Context([kind((x, y)), Constant(c)], sides=[moment]).normal(moment)
    place = {N: 2, i: first, j: second, c: sp.Rational(-1, 2)}
    assert averaged(substitute(canonical, place)) == averaged(substitute(moment, place))
