import pytest
import sympy as sp
from sympy import stats

from derive import IID, Cov, Distributed, E, Independent, Law, Random, Var, check
from derive.search.laws import refute
from derive.terms.claim import state

N = sp.Symbol("N", integer=True, positive=True)
i, j, k = sp.symbols("i j k", integer=True)
X, Y, a, mu = sp.symbols("X Y a mu", real=True)
W, s = sp.symbols("W s", positive=True)
x, y = sp.IndexedBase("x", real=True), sp.IndexedBase("y", real=True)
MEAN = sp.Sum(x[j], (j, 1, N)) / N
SQUARES = sp.Sum((x[k] - MEAN) ** 2, (k, 1, N))
MOMENTS = [sp.Eq(E(x[i]), mu), sp.Eq(Var(x[i]), s**2)]


@pytest.mark.parametrize(
    ("lhs", "relation", "rhs", "facts"),
    [
        (E(SQUARES / N), "==", s**2, [IID(x), *MOMENTS]),
        (Var(MEAN), "==", s**2 / N, [Random(x), *MOMENTS]),
        (Var(X - Y), "==", Var(X) - Var(Y), [Independent(X, Y)]),
        (E(X**2 * Y**2), "==", E(X**2) * E(Y**2), [Random(X, Y), sp.Eq(Cov(X, Y), 0)]),
        (E(x[i] * y[i]), "==", E(x[i]) * E(y[i]), [IID((x, y))]),
        (E(X**3), "==", 0, [Random(X), sp.Eq(E(X), 0), sp.Eq(Var(X), 1)]),
        (E(1 / W), "<=", 1 / E(W), [Random(W)]),
        (Var(X), "==", E(X**2), []),
    ],
)
def test_false_claims_are_refuted(lhs, relation, rhs, facts):
    assert refute(state(lhs, rhs, relation, facts)).status == "refuted"


@pytest.mark.parametrize(
    ("lhs", "relation", "rhs", "facts"),
    [
        (E(SQUARES), "==", (N - 1) * s**2, [IID(x), *MOMENTS]),
        (E(x[1] * y[1]), "==", E(x[2] * y[2]), [IID((x, y))]),
        (E(X * Y), "==", E(X) * E(Y), [Independent(X, Y)]),
        (E(X**3), "==", E(Y**3), [IID(X, a), IID(a, Y)]),
        (Var(X), "<=", sp.Rational(1, 4), [Random(X), X >= 0, X <= 1]),
        (E(W), ">", 0, [Random(W)]),
    ],
)
def test_true_claims_survive_every_law_that_meets_the_hypotheses(lhs, relation, rhs, facts):
    assert refute(state(lhs, rhs, relation, facts), 0.2).status == "tested"


CAUCHY = Law(1 / (sp.pi * (1 + a**2)), a)


def normal(mean, deviation):
    return Law(
        sp.exp(-((a - mean) ** 2) / (2 * deviation**2)) / (deviation * sp.sqrt(2 * sp.pi)), a
    )


@pytest.mark.parametrize(
    ("statistic", "wrong", "right", "cause"),
    [
        (sp.sqrt(N) * (MEAN - mu), normal(0, 1), normal(0, s), "spread"),
        (sp.sqrt(N) * (MEAN - mu) + 1, normal(0, s), normal(1, s), "mean"),
        (MEAN, normal(mu, s), mu, "spread"),
        (N * (MEAN - mu), normal(0, s), None, "spread"),
        (sp.sqrt(N) * MEAN, normal(0, s), None, "mean"),
    ],
)
def test_a_wrong_limit_law_is_refuted_and_the_right_one_is_not(statistic, wrong, right, cause):
    verdict = refute(state(statistic, wrong, "->", [IID(x), *MOMENTS]))
    assert verdict.status == "refuted"
    assert cause in verdict.reason
    if right is not None:
        assert refute(state(statistic, right, "->", [IID(x), *MOMENTS]), 0.1).status == "unknown"


def test_the_cauchy_law_has_no_mean_to_tend_to():
    assert refute(state(MEAN, 0, "->", [IID(x), Distributed(x, CAUCHY)])).status == "refuted"
    assert "does not exist" in refute(state(E(X), 0, given=[Distributed(X, CAUCHY)])).reason


def test_the_witness_is_a_law_that_gives_the_two_values():
    witness = check(E(X**2), E(X) ** 2, given=[Random(X), sp.Eq(E(X), 3)]).counterexample
    outcomes = witness[X].args
    assert sum(chance for _, chance in outcomes) == 1
    assert sum(chance * value for value, chance in outcomes) == 3
    assert (witness.lhs, witness.rhs) == (sum(chance * value**2 for value, chance in outcomes), 9)


def test_an_undeclared_variable_is_pointed_out():
    verdict = check(E(X**2), E(X) ** 2)
    assert verdict.status == "unknown"
    assert "Random" in verdict.reason


def test_claims_may_be_written_with_sympy_stats():
    normal, die = stats.Normal("G", mu, s), stats.Die("D")
    assert check(stats.Variance(2 * normal + 1), 4 * s**2)
    assert check(stats.Expectation(normal * die), 7 * mu / 2)
    assert check(stats.Expectation(normal**2), mu**2).status == "refuted"
    with pytest.raises(TypeError, match="conditional"):
        check(stats.Expectation(normal, normal > 0), mu)
    with pytest.raises(ValueError, match="one name"):
        check(stats.Variance(normal - stats.Normal("G", 0, 1)), 0)


def test_pairs_must_be_asked_for_plainly():
    with pytest.raises(ValueError, match="pairs"):
        IID(x, y)
