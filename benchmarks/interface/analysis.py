"""Expansions, limits, integrals, moments and estimators."""

import sympy as sp

import derive
from benchmarks.interface.case import case

x, y, t = sp.symbols("x y t")
N = sp.Symbol("N", integer=True, positive=True)
i = sp.Symbol("i", integer=True)


def proved(derivation):
    if not derivation:
        raise RuntimeError(f"expected a proof: {derivation.first_failure}")


def normal(value, mean, deviation):
    return sp.exp(-((value - mean) ** 2) / (2 * deviation**2)) / (deviation * sp.sqrt(2 * sp.pi))


def regression(size, variant):
    """The density of a linear model, its variables and its weights."""
    inputs, weights = (sp.symbols(f"{letter}{variant}_:{size}") for letter in "xw")
    return normal(y, sp.Matrix(inputs).dot(weights), 1), [y, *inputs], weights


def independent(size, variant):
    """A weighted sum of independent variables, and the hypotheses."""
    variables = sp.symbols(f"z{variant}_:{size}", real=True)
    moments = [(sp.Eq(derive.E(z), k), sp.Eq(derive.Var(z), t)) for k, z in enumerate(variables)]
    total = sum(k * z for k, z in enumerate(variables, 1))
    return total, [derive.Independent(*variables), *(fact for pair in moments for fact in pair)]


@case("derive.taylor", "softplus to order {n}", 10)
def taylor_in_one_variable(size, variant):
    return lambda: proved(derive.taylor(sp.log(1 + sp.exp((variant + 1) * x)), x, order=size))


@case("derive.taylor", "log-sum-exp in {n} variables, to order 2", 4)
def taylor_in_many_variables(size, variant):
    variables = sp.symbols(f"v{variant}_:{size}")
    return lambda: proved(derive.taylor(sp.log(sum(map(sp.exp, variables))), variables))


@case("derive.limit", "the power mean of {n} numbers, as the power tends to 0", 3)
def limit(size, variant):
    numbers = sp.symbols(f"a{variant}_:{size}", positive=True)
    return lambda: proved(derive.limit((sum(a**t for a in numbers) / size) ** (1 / t), t, 0))


@case("derive.integrate", "moment {n} of a normal law", 2)
def integrate(size, variant):
    body = x**size * normal(x, sp.Symbol(f"mu{variant}"), sp.Symbol("sigma", positive=True))
    return lambda: proved(derive.integrate(body, (x, -sp.oo, sp.oo)))


@case("derive.law_moments", "a mixture of {n} exponential laws", 2)
def law_moments(size, variant):
    density = sum(k * sp.exp(-k * x) for k in range(variant + 1, variant + size + 1)) / size
    return lambda: proved(derive.law_moments(derive.Law(density, x, 0, sp.oo)))


@case("derive.expectation", "the square of a sum of {n} independent variables", 2)
def expectation(size, variant):
    def call():
        total, given = independent(size, variant)
        proved(derive.expectation(total**2, given=given))

    return call


@case("derive.variance", "a sum of {n} independent variables", 2)
def variance(size, variant):
    def call():
        total, given = independent(size, variant)
        proved(derive.variance(total, given=given))

    return call


@case("derive.bias", "a sum of {n} independent variables", 2)
def bias(size, variant):
    def call():
        total, given = independent(size, variant)
        proved(derive.bias(total, y, given=given))

    return call


@case("derive.limit_law", "the mean of power {n} of a uniform sample", 2)
def limit_law(size, variant):
    sample = sp.IndexedBase(f"u{variant}", real=True)
    error = sp.Sum(sample[i] ** size, (i, 1, N)) / N - sp.Rational(1, size + 1)

    def call():
        given = [derive.IID(sample), derive.Distributed(sample, derive.Law(1, x, 0, 1))]
        proved(derive.limit_law(sp.sqrt(N) * error, given=given))

    return call


@case("derive.mle", "linear regression on {n} inputs", 1)
def mle_of_a_regression(size, variant):
    return lambda: proved(derive.mle(*regression(size, variant)))


@case("derive.mle", "the chances of {n} categories", 3)
def mle_of_chances(size, variant):
    counts, chances = (sp.symbols(f"{letter}{variant}_:{size}") for letter in "cp")
    density = sp.Mul(*map(sp.Pow, chances, counts))
    return lambda: proved(derive.mle(density, counts, chances, given=[sp.Eq(sum(chances), 1)]))


@case("derive.map_estimate", "ridge regression on {n} inputs", 1)
def map_estimate(size, variant):
    density, observed, weights = regression(size, variant)
    prior = sp.exp(-sum(w**2 for w in weights))
    return lambda: proved(derive.map_estimate(density, observed, weights, prior))


@case("derive.posterior", "one weight of a regression on {n} inputs", 1)
def posterior(size, variant):
    density, observed, (first, *_) = regression(size, variant)
    return lambda: proved(derive.posterior(density, observed, first, sp.exp(-(first**2))))


@case("derive.empirical_risk", "Poisson regression on {n} inputs, with a normal prior", 1)
def empirical_risk(size, variant):
    _, observed, weights = regression(size, variant)
    score = sp.Matrix(observed[1:]).dot(weights)
    density = sp.exp(y * score - sp.exp(score)) / sp.factorial(y)
    prior = sp.exp(-sum(w**2 for w in weights))
    return lambda: proved(derive.empirical_risk(density, observed, weights, prior))
