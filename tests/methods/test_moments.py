import pytest
import sympy as sp

import derive
from derive import IID, Cov, Distributed, E, Independent, Law, Random, Var

N = sp.Symbol("N", integer=True, positive=True)
i, j, k = sp.symbols("i j k", integer=True)
X, Y, u, mu = sp.symbols("X Y u mu", real=True)
s = sp.Symbol("s", positive=True)
x, a = sp.IndexedBase("x", real=True), sp.IndexedBase("a", real=True)
SAMPLE = [IID(x), sp.Eq(E(x[i]), mu), sp.Eq(Var(x[i]), s**2)]
MEAN = sp.Sum(x[j], (j, 1, N)) / N
UNIFORM = Law(1 / s, u, 0, s)


@pytest.mark.parametrize(
    ("method", "expr", "given", "value"),
    [
        (derive.expectation, MEAN**2, SAMPLE, mu**2 + s**2 / N),
        (derive.expectation, x[1] * x[2] + x[3] ** 2, SAMPLE, 2 * mu**2 + s**2),
        (derive.expectation, sp.Sum((x[k] - MEAN) ** 2, (k, 1, N)), SAMPLE, (N - 1) * s**2),
        (
            derive.expectation,
            MEAN**3,
            [IID(x), sp.Eq(E(x[i]), 0), sp.Eq(E(x[i] ** 3), s)],
            s / N**2,
        ),
        (derive.variance, 3 * x[1] - x[2] + 5, SAMPLE, 10 * s**2),
        (derive.variance, X - 2 * Y, [Random(X, Y)], Var(X) + 4 * Var(Y) - 4 * Cov(X, Y)),
        (
            derive.variance,
            X * Y,
            [Independent(X, Y), sp.Eq(E(X), 0), sp.Eq(E(X**2), 2), sp.Eq(E(Y**2), 3)],
            6,
        ),
        (derive.variance, MEAN, [IID(x), Distributed(x, UNIFORM)], s**2 / (12 * N)),
    ],
)
def test_moments_are_worked_out_and_proved(method, expr, given, value):
    derivation = method(expr, given=given)
    assert derivation.status == "proved"
    assert sp.expand(derivation.result - value) == 0
    assert not derivation.conditions


def test_weights_stay_inside_their_sum():
    derivation = derive.variance(sp.Sum(a[k] * x[k], (k, 1, N)), given=SAMPLE)
    written = derivation.result.subs(N, 2).doit()
    assert sp.expand(written - s**2 * (a[1] ** 2 + a[2] ** 2)) == 0


def test_twice_the_mean_is_unbiased_for_the_end_of_a_uniform_law():
    assert derive.bias(2 * MEAN, s, given=[IID(x), Distributed(x, UNIFORM)]).result == 0


c = sp.Symbol("c")


@pytest.mark.parametrize(
    ("law", "moments", "conditions"),
    [
        (Law(s**k * sp.exp(-s) / sp.factorial(k), k, 0, sp.oo), (1, s, s), ()),
        (Law(c**k * (1 - c) ** (1 - k), k, 0, 1), (1, c, c * (1 - c)), (c > 0, c < 1)),
        (Law(c / u ** (c + 1), u, 1), (1, c / (c - 1), c / ((c - 2) * (c - 1) ** 2)), (c > 2,)),
        (Law(u, u, 0, 1), (sp.S.Half, sp.Rational(2, 3), sp.Rational(1, 18)), ()),
    ],
    ids=["Poisson", "Bernoulli", "Pareto", "not normalised"],
)
def test_a_law_has_its_mass_mean_and_variance(law, moments, conditions):
    derivation = derive.law_moments(law)
    assert derivation
    assert [sp.cancel(v - w) for v, w in zip(derivation.result, moments, strict=True)] == [0, 0, 0]
    assert derivation.conditions == conditions


@pytest.mark.parametrize(
    ("law", "cause"), [(Law(12 * u - 5, u, 0, 1), "negative"), (Law(1 / u**2, u, 1), "no variance")]
)
def test_a_law_without_moments_is_refused(law, cause):
    with pytest.raises(ValueError, match=cause):
        derive.law_moments(law)


def test_the_law_of_large_numbers_needs_only_a_mean():
    n = sp.Symbol("n")
    derivation = derive.limit_law(sp.Sum(x[j], (j, 0, n - 1)) / n, given=SAMPLE[:2])
    assert (derivation.status, derivation.result) == ("proved", mu)


def test_forgetting_to_declare_a_variable_is_an_error():
    with pytest.raises(ValueError, match="declared random"):
        derive.expectation(X**2)


def test_the_limit_of_a_standardised_sum_has_its_variance():
    squares = sp.Sum(x[j] ** 2, (j, 1, N))
    given = [IID(x), Distributed(x, Law(1, u, 0, 1))]
    derivation = derive.limit_law((squares - N / 3) / sp.sqrt(N), given=given)
    assert derivation.status == "proved"
    assert tuple(derive.law_moments(derivation.result).result) == (1, 0, sp.Rational(4, 45))


@pytest.mark.parametrize(
    ("statistic", "given", "message"),
    [
        (N * (MEAN - mu), SAMPLE, "divide by the standard deviation"),
        (MEAN, [IID(x)], "no finite mean"),
        (MEAN**2, SAMPLE, "must be a sum"),
    ],
)
def test_a_statistic_with_no_derivable_limit_is_refused(statistic, given, message):
    with pytest.raises(ValueError, match=message):
        derive.limit_law(statistic, given=given)
