import mpmath
import pytest
import sympy as sp
from sympy import Abs, Derivative, Integral, Sum, binomial, exp, factorial, gamma, log, oo, pi, sqrt

from derive import check
from derive.search.check import proves
from derive.tactics.analysis import resolve, standard
from derive.tactics.analysis.moves import Change, Cut, Primitive, Span, Standard, Terms, Use
from derive.tactics.context import Context
from tests.tactics.analysis.formulas import NUMBERS, holds_for_random_cases, resolved, x

y, c, d, mu = sp.symbols("y c d mu", real=True)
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
]


@pytest.mark.parametrize(("total", "value"), KNOWN, ids=str)
def test_an_integral_or_series_has_its_value(total, value):
    assert check(total, value, given=[p < 1])


@pytest.mark.parametrize(("total", "value"), KNOWN[::5], ids=str)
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
    assert resolved(node)[0] is None


def test_a_limit_may_stand_inside_an_integrand():
    factor = sp.Limit(sp.sin(c * y) / y, y, 0)
    assert check(resolved(Integral(factor / (1 + x**2), UNIT))[0], c * pi / 4)


HALF, THIRD = sp.S.Half, sp.Rational(1, 3)
PARAMETERS = {
    standard.gaussian: (THIRD, -HALF, 4),
    standard.gaussian_transform: (THIRD, -HALF, sp.S(2), THIRD, False, 2),
    standard.cauchy_wave: (sp.S(2), THIRD, -HALF, THIRD),
    standard.gamma: (7 * THIRD, HALF, 2),
    standard.beta: (5 * THIRD, 5 * HALF, 2, 1),
    standard.exponential: (-3 * HALF, 2),
    standard.geometric: (-THIRD, 3),
    standard.negative_binomial: (THIRD, 5 * HALF, 2),
    standard.logarithmic: (-THIRD,),
    standard.arctangent: (THIRD,),
    standard.alternate: (3 * HALF, True, True),
    standard.zeta: (sp.S(3), THIRD),
    standard.alternating_zeta: (5 * HALF,),
    standard.digamma: (THIRD,),
    standard.binomial: (THIRD, -HALF, sp.S(5), 2),
    standard.beta_binomial: (THIRD, HALF, sp.S(5), 2),
    standard.hypergeometric: (sp.S(6), 15 * HALF, sp.S(5), 2),
}


@pytest.mark.parametrize(
    ("kind", "formula"), [(kind, f) for kind, listed in standard.FORMULAS.items() for f in listed]
)
def test_each_standard_formula_agrees_with_numerical_evaluation(kind, formula):
    body, span, value, hypotheses, _ = formula(x, *PARAMETERS[formula])
    assert all(fact.doit() for fact in hypotheses)
    function, ends = sp.lambdify(x, body, "mpmath"), [float(end) for end in span]
    if formula is standard.cauchy_wave:
        found = mpmath.quadosc(function, ends, omega=0.5)
    else:
        found = (mpmath.quad if kind is Integral else mpmath.nsum)(function, ends)
    assert float(found) == pytest.approx(float(value), rel=1e-7)


class Liar:
    """Proposes one wrong move for the whole, and a right one for each polynomial."""

    def __init__(self, lie):
        self.lie = lie

    def moves(self, span, case):
        lie, self.lie = self.lie, None
        yield lie(span.x) if lie else Primitive(sp.integrate(span.body, span.x))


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
def test_the_kernel_rejects_a_wrong_move(body, lie):
    assert resolve(Integral(body, (x, -1, 1)), Context(oracle=Liar(lie))) is None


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
    assert holds_for_random_cases(differs_from_quadrature, 6) > 2
