import pickle
from random import Random

import mpmath
import pytest
import sympy as sp
from sympy import Abs, Derivative, Integral, Sum, binomial, exp, factorial, gamma, log, oo, pi, sqrt

import derive
from derive import check, replay
from derive.core.budget import WORK
from derive.core.theorems import standard
from derive.evaluator import evaluate
from derive.search.check import proves
from derive.search.premises import context_of
from derive.search.proving import attempt
from derive.tactics import totals
from derive.tactics.prover import DEPTH
from derive.tactics.totals import proposals
from derive.tactics.totals.proposals.moves import Change, Cut, Primitive, Span, Standard, Terms, Use
from derive.terms.claim import state

NUMBERS = [sp.Rational(n) for n in ("1", "2", "3", "-1", "-2", "1/2", "-1/2", "3/2")]
z = sp.IndexedBase("z", real=True)
q, r = sp.symbols("q r", cls=sp.Function, positive=True)
x, y, c, d, mu = sp.symbols("x y c d mu", real=True)
a, b, p = sp.symbols("a b p", positive=True)
n = sp.Symbol("n", integer=True, positive=True)
k = sp.Symbol("k", integer=True)
f, g = sp.symbols("f g", cls=sp.Function)
LINE, HALF_LINE, UNIT, NATURALS = (x, -oo, oo), (x, 0, oo), (x, 0, 1), (k, 0, oo)
NORMAL = exp(-((x - mu) ** 2) / (2 * a**2)) / (a * sqrt(2 * pi))
STUDENT = (
    gamma((a + 3) / 2)
    / (sqrt((a + 2) * pi) * gamma(a / 2 + 1))
    * (1 + x**2 / (a + 2)) ** (-(a + 3) / 2)
)

KNOWN = [
    (Integral(x**3 * NORMAL, LINE), mu**3 + 3 * mu * a**2),
    (Integral(-NORMAL * log(NORMAL), LINE), log(2 * pi * sp.E * a**2) / 2),
    (Integral(Abs(x - mu) * NORMAL, LINE), a * sqrt(2 / pi)),
    (Integral(x * NORMAL.subs(x, log(x)) / x, HALF_LINE), exp(mu + a**2 / 2)),
    (Integral(x**2 * exp(-x) / (1 + exp(-x)) ** 2, LINE), pi**2 / 3),
    (Integral(x * exp(-x - exp(-x)), LINE), sp.EulerGamma),
    (Integral(x**2 * STUDENT, LINE), (a + 2) / a),
    (Integral(x * exp(-a * x) * sp.sin(x) ** 2, HALF_LINE), (6 * a**2 + 8) / (a * (a**2 + 4)) ** 2),
    (Integral(sp.erfc(x) ** 2, HALF_LINE), (2 - sqrt(2)) / sqrt(pi)),
    (Integral(a * x**a * exp(-(x**a)), HALF_LINE), gamma(1 + 1 / a)),
    (
        Integral(log(x) * x ** (a - 1) * exp(-b * x), HALF_LINE),
        gamma(a) * (sp.digamma(a) - log(b)) / b**a,
    ),
    (Integral(sqrt(1 - x**2), (x, -1, 1)), pi / 2),
    (Integral(x, (x, c, d)), (d**2 - c**2) / 2),
    (Integral(Abs(x - y), (y, 0, 1), UNIT), sp.Rational(1, 3)),
    (
        Integral((d - x) * Derivative(f(x), x, 2), (x, 0, d)),
        f(d) - f(0) - d * Derivative(f(x), x).subs(x, 0),
    ),
    (Sum(k**2 * a**k / factorial(k), NATURALS), (a + a**2) * exp(a)),
    (Sum(k * binomial(k + n - 1, k) * p**n * (1 - p) ** k, NATURALS), n * (1 - p) / p),
    (Sum(1 / (k * (k + 2)), (k, 1, oo)), sp.Rational(3, 4)),
    (Sum(p ** Abs(k), (k, -oo, oo)), (1 + p) / (1 - p)),
    (
        Sum((k - n * p) ** 2 * binomial(n, k) * p**k * (1 - p) ** (n - k), (k, 0, n)),
        n * p * (1 - p),
    ),
    (sp.Product(1 - 1 / k**2, (k, 2, oo)), sp.S.Half),
    (Derivative(Integral((d - x) * f(x), (x, c, d)), d), Integral(f(x), (x, c, d))),
    (
        Integral(f(x), (x, c, d)) + Integral(2 * g(y), (y, c, d)),
        -Integral(f(x) + 2 * g(x), (x, d, c)),
    ),
    (
        Integral(f(x) * g(x).diff(x), UNIT),
        f(1) * g(1) - f(0) * g(0) - Integral(f(x).diff(x) * g(x), UNIT),
    ),
    (Integral(sp.cos(c * x) * NORMAL, LINE), exp(-((a * c) ** 2) / 2) * sp.cos(c * mu)),
    (Integral(sp.sin(n * x) ** 2, (x, 0, pi)), pi / 2),
    (Integral(Sum(z[k] * x**2, (k, 1, n)) * exp(-x), HALF_LINE), 2 * Sum(z[k], (k, 1, n))),
    (Integral(f(x), (x, c, d)) + Integral(f(x), (x, d, y)), Integral(f(x), (x, c, y))),
    (
        Integral(q(x) * log(q(x) / r(x)), LINE),
        Integral(q(x) * log(q(x)), LINE) - Integral(q(x) * log(r(x)), LINE),
    ),
    (Sum(z[k], NATURALS), z[0] + Sum(z[k + 1], NATURALS)),
    (Sum(1 / k**3, (k, 2, oo)), sp.zeta(3) - 1),
    (Sum((-1) ** k / k**2, (k, 1, oo)), -(pi**2) / 12),
    (Sum(1 / (2 * k + 1) ** 6, NATURALS), pi**6 / 960),
    (Sum(1 / ((4 * k + 1) * (4 * k + 3)), NATURALS), pi / 8),
    (Sum(1 / ((3 * k + 1) * (3 * k + 2)), NATURALS), pi / (3 * sqrt(3))),
    (Sum(binomial(n, k) ** 2, (k, 0, n)), binomial(2 * n, n)),
    (sp.Limit(Sum(1 / k**2, (k, 1, n)), n, oo), pi**2 / 6),
    (Derivative(Integral(f(x), x), x), f(x)),
    (Derivative(Integral(f(x), (x, d**2, oo)), d), -2 * d * f(d**2)),
    (Derivative(Integral(f(x), (x, 0, d)), d, 2), Derivative(f(d), d)),
    (Integral(1 / (d - c), (x, c, d)), 1),
    (Integral(log(x), HALF_LINE), oo),
    (1 - 2 * Sum(1 / k, (k, 1, oo)), -oo),
]


def resolved(node):
    """The prover's value for ``node``, if it finds one, and the conditions that it asks for."""
    [value], conditions = context_of(state(node, 0)).closed(node)
    return None if value.has(Integral, Sum, sp.Limit) else value, conditions


def is_proved(lhs, rhs, relation="==", given=()):
    """Whether the prover alone proves it, under conditions of definedness only."""
    found, _ = attempt(state(lhs, rhs, relation, given), DEPTH, WORK)
    return found is not None and not found.further


@pytest.mark.parametrize(("total", "value"), KNOWN, ids=str)
def test_an_integral_or_series_has_its_value(total, value):
    verdict = check(total, value, given=[p < 1])
    assert verdict
    assert replay(pickle.loads(pickle.dumps(verdict.proof))) == verdict.proof.statement


@pytest.mark.parametrize(("total", "value"), KNOWN[:24:8], ids=str)
def test_a_value_that_is_slightly_off_is_refuted(total, value):
    assert check(total, value + sp.Rational(1, 1000), given=[p < 1]).status == "refuted"


@pytest.mark.parametrize(
    ("total", "tempting"),
    [
        (Integral(1 / x**2, (x, -1, 1)), -2),
        (Integral(exp(-x) / x, HALF_LINE), 0),
        (Sum(2**k, NATURALS), -1),
        (Sum(1 / sqrt(k), (k, 1, oo)), -sp.Rational(146, 100)),
    ],
    ids=str,
)
def test_divergence_is_never_given_a_finite_value(total, tempting):
    assert resolved(total)[0] == oo
    assert check(total, tempting).status == "refuted"


@pytest.mark.parametrize(
    "total", [Integral(x, LINE), Integral(1 / x, (x, -1, 1)), Sum((-1) ** k, NATURALS)]
)
def test_what_has_no_value_is_not_zero_by_symmetry(total):
    assert check(total, 0).status == "refuted"


@pytest.mark.parametrize(
    "total",
    [Integral(x**10**9 * exp(x), UNIT), Sum(1 / factorial(k + 10**8), NATURALS)],
    ids=["power", "index"],
)
def test_a_huge_power_or_index_is_left_alone(total):
    assert resolved(total)[0] is None


def test_convergence_is_a_listed_condition():
    verdict = check(Sum(c**k, NATURALS), 1 / (1 - c))
    assert verdict
    meets = {
        v: all(fact.subs(c, v) for fact in verdict.conditions) for v in (-2, -1, -0.9, 0, 0.9, 1, 2)
    }
    assert [v for v in meets if meets[v]] == [-0.9, 0, 0.9]


def test_a_square_has_a_nonnegative_integral_only_from_left_to_right():
    assert check(Integral(f(x) ** 2, (x, c, d)), 0, ">=", given=[c <= d])
    assert not check(Integral(f(x) ** 2, (x, c, d)), 0, ">=")


def test_linearity_does_not_assume_that_an_integral_runs_forwards():
    sides = Integral(Abs(x) * f(x), (x, 0, c)), Integral(x * f(x), (x, 0, c))
    assert proves(*sides, given=[c >= 0])
    assert not proves(*sides)


@pytest.mark.parametrize(
    "node",
    [
        sp.Limit(y * Integral(1 / x, UNIT), y, 0),
        Integral(y * Sum(1 / (k + 1), NATURALS), (y, -1, 1)),
    ],
    ids=["limit", "integral"],
)
def test_an_inner_total_that_diverges_is_no_constant(node):
    assert not is_proved(node, 0)


def test_a_limit_may_stand_inside_an_integrand():
    factor = sp.Limit(sp.sin(c * y) / y, y, 0)
    assert check(resolved(Integral(factor / (1 + x**2), UNIT))[0], c * pi / 4)


@pytest.mark.parametrize(
    ("total", "value", "inside", "outside"),
    [
        (Integral(exp(-c * x), HALF_LINE), 1 / c, 1, -1),
        (Integral(x**c * log(x), UNIT), -1 / (c + 1) ** 2, 0, -2),
        (Integral(exp(-c * x) + exp(-x), HALF_LINE), 1 / c + 1, 1, -1),
        (Sum(c**k / k, (k, 1, oo)), -log(1 - c), -1, -2),
        (Sum(k**-c, (k, 1, oo)), sp.zeta(c), 2, 0),
    ],
    ids=str,
)
def test_convergence_is_a_condition_of_definedness(total, value, inside, outside):
    verdict = check(total, value)
    assert verdict
    plain = [fact for fact in verdict.conditions if fact.is_Relational]
    assert [all(fact.subs(c, v) for fact in plain) for v in (inside, outside)] == [True, False]


def test_a_boundary_at_which_the_integral_exists_is_not_left_out():
    density = Integral(c * exp(-c * x), HALF_LINE)
    assert check(density, 1, given=[c >= 0]).status == "refuted"
    assert check(density, sp.sign(c), given=[c >= 0])


def test_an_integral_over_one_point_says_nothing_of_its_body():
    assert not is_proved(c, 0, "!=", [sp.Eq(Integral(x / c, (x, d, y)), 0)])
    assert is_proved(c, 0, "!=", [sp.Eq(Integral(x / c, (x, d, y)), 0), d < y])


def test_a_hypothesis_about_an_integral_says_that_it_converges():
    assert is_proved(c, 2, given=[sp.Eq(Integral(exp(-c * x), HALF_LINE), sp.S.Half)])


def test_an_entry_can_be_a_variable_of_integration():
    area = Integral(z[1] * z[2], (z[1], 0, 1), (z[2], 0, 1))
    assert check(area, sp.Rational(1, 4))
    assert check(area, z[1] * z[2]).status == "refuted"
    assert float(evaluate(Sum(z[1] * z[k], (z[1], 1, 3)), {k: 1, z[1]: 7})) == 14


def test_a_closed_form_serves_only_where_it_holds():
    inner = sp.Piecewise(((1 - x) * Sum(x**k, NATURALS), x < 1), (0, True))
    assert check(Integral(inner, (x, 0, 2)), 1)
    slope = Derivative(Integral(sp.cos(pi * n * x), UNIT), n)
    assert check(slope, (-1) ** n / n)
    assert not is_proved(slope, 0)


def test_a_sum_of_unknown_moments_need_not_be_finite():
    assert not is_proved(Sum(derive.E(z[k] ** 2), (k, 1, n)), oo, "<", [derive.Random(z)])


def test_facts_about_integrals_are_used_by_linearity():
    given = [sp.Eq(Integral(q(x), LINE), 1), sp.Eq(Integral(x * q(x), LINE), mu)]
    spread, square = (Integral(u**2 * q(x), LINE) for u in (x - mu, x))
    assert is_proved(spread, square - mu**2, given=given)
    assert not is_proved(spread, square - mu**2, given=given[1:])


@pytest.mark.parametrize(
    ("lhs", "relation", "rhs"),
    [
        (Integral(1 / x, UNIT) - Integral(1 / x - 1, UNIT), "==", 1),
        (Integral(1 / x, (x, -1, 1)) + Integral(-1 / x, (x, -1, 1)), "==", 0),
        (Integral(1 / x, (x, -1, 1)), "==", oo),
        (Integral(1 / x, (x, 1, 0)), "==", oo),
        (Integral(sp.sin(x), HALF_LINE), "==", oo),
        (Integral(sp.sign(x) / (1 + x**2), (x, -1, 2)), "==", sp.atan(2) + pi / 4),
        (Integral(f(x) ** 2, UNIT), ">", 0),
        (Integral(f(x) ** 2, UNIT), "==", Integral(f(x), UNIT) ** 2),
        (Integral(f(x), (x, 0, 2)), ">=", Integral(f(x), UNIT)),
        (Integral(q(x), (x, c, d)), ">=", 0),
        (Integral(exp(-c * x), HALF_LINE), "<", oo),
        (c * Sum(1 / k, (k, 1, oo)), "==", oo),
        (Sum((-1) ** k * k, NATURALS), "==", oo),
        (Sum(z[k + 1], NATURALS), "==", Sum(z[k], NATURALS)),
        (Sum(binomial(k, n) * 0**k, (k, 0, n)), "==", 1),
        (Derivative(Integral(sp.sign(x - c), (x, -1, 1)), c), "==", 0),
        (
            Derivative(Integral(sp.sin(c * x) / x, HALF_LINE), c),
            "==",
            Integral(sp.cos(c * x), HALF_LINE),
        ),
        (Derivative(Integral(f(x, d), (x, 0, d)), d), "==", f(d, d)),
    ],
    ids=str,
)
def test_what_lacks_a_hypothesis_is_not_proved(lhs, relation, rhs):
    assert not is_proved(lhs, rhs, relation)


@pytest.mark.parametrize(
    ("total", "converges"),
    [
        (Integral(x**3 * sp.cos(x) * NORMAL, LINE), True),
        (Integral(x / (1 + x**2) ** sp.Rational(5, 4), LINE), True),
        (Sum((k - c) * a**k / factorial(k), NATURALS), True),
        (Integral(x / (1 + x**2), LINE), False),
        (Sum((-1) ** k / (k + 1), NATURALS), False),
    ],
    ids=str,
)
def test_absolute_convergence(total, converges):
    assert bool(context_of(state(total, 0)).asking(total, totals.absolutely, None)) == converges


HALF = sp.S.Half


@pytest.mark.parametrize(
    ("body", "lie"),
    [
        (x**2, lambda v: Primitive(v**3)),
        (1 / (1 + x**2), lambda v: Primitive(-sp.atan(1 / v))),
        (x**2, lambda v: Cut(sp.S(2))),
        (x**2, lambda v: Terms((v**2, v))),
        (x**2, lambda v: Change(2 * y, Span(Integral, 8 * y**2, y, sp.S(-1), sp.S(1)))),
        (x**2, lambda v: Change(2 * y, Span(Integral, 4 * y**2, y, -HALF, HALF))),
        (exp(-(x**2)), lambda v: Standard((Use(sp.S.One, standard.gaussian, (1, 0, 0)),))),
    ],
)
def test_a_wrong_move_is_rejected(body, lie, monkeypatch):
    lies = [lie]

    def moves(span, case):
        """One wrong move for the whole, and a right one for each polynomial."""
        yield lies.pop()(span.x) if lies else Primitive(sp.integrate(span.body, span.x))

    monkeypatch.setattr(proposals, "moves", moves)
    assert resolved(Integral(body, (x, -1, 1)))[0] is None


def differs_from_quadrature(random):
    first, second, value = (random.choice(NUMBERS) for _ in range(3))
    factors = [
        x,
        x**2,
        x + c,
        Abs(x - first),
        Abs(x - c),
        sp.Max(x, second),
        exp(first * x),
        exp(c * x),
    ]
    factors += [
        exp(-(x**2)),
        exp(-Abs(x)),
        1 / (1 + x**2),
        sqrt(Abs(x)),
        log(Abs(x)),
        sp.sign(x - c),
    ]
    factors += [sp.Piecewise((x, x < first), (c, True)), Abs(x) ** c, exp(-((x - c) ** 2) / 2)]
    body = sp.Mul(*random.sample(factors, 2))
    low, high = (random.choice([*NUMBERS, 0, c, end, end]) for end in (-oo, oo))
    found, conditions = resolved(Integral(body, (x, low, high)))
    if found is None or not all(fact.subs(c, value) for fact in conditions):
        return None
    found, (low, high) = found.subs(c, value), sp.Tuple(low, high).subs(c, value)
    inner = [
        point for point in (0, first, second, value) if min(low, high) < point < max(low, high)
    ]
    points = sorted({*map(float, (low, high, *inner))}, reverse=bool(low > high))
    function = sp.lambdify(x, body.subs(c, value), "mpmath")
    wanted, error = mpmath.quad(function, points, error=True) if low != high else (0, 0)
    if not error < 1e-6 * (1 + abs(wanted)) or abs(wanted) > 1e8:
        return None
    return not abs(complex(found) - wanted) < 1e-4 * (1 + abs(wanted)) and (body, low, high, value)


def test_closed_forms_agree_with_quadrature():
    outcomes = [differs_from_quadrature(Random(seed)) for seed in range(5)]
    assert not any(outcomes)
    assert outcomes.count(False) > 1


def test_convergence_is_not_tested_only_where_it_holds():
    power, index = sp.Symbol("power", real=True), sp.Symbol("index", integer=True)
    series = sp.Sum(index ** (-2 * power), (index, 1, sp.oo))
    assert check(series, sp.oo, "<", given=[2 * power >= 1]).status in ("unknown", "refuted")
    assert check(series, sp.oo, "<", given=[2 * power > 1], effort=0.1).status != "unknown"
