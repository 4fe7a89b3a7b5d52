import pytest
import sympy as sp

from derive import ArgMax, ArgMin, Convex, ForAll, check
from derive.search.proving import attempt
from derive.terms.claim import state

x, y, a, t = sp.symbols("x y a t", real=True)
s, c = sp.symbols("s c", positive=True)
N = sp.Symbol("N", integer=True, positive=True)
i, j = sp.symbols("i j", integer=True)
p, counts = sp.IndexedBase("p", real=True), sp.IndexedBase("n", positive=True)
f = sp.Function("f", real=True)
only = sp.FiniteSet
unit = [x >= 0, x <= 1]
simplex = [ForAll(i, p[i] > 0, (i >= 1) & (i <= N)), sp.Eq(sp.Sum(p[i], (i, 1, N)), 1)]
log_likelihood = sp.Sum(counts[i] * sp.log(p[i]), (i, 1, N))
shares = sp.Lambda(i, counts[i] / sp.Sum(counts[i], (i, 1, N)))
signs = sp.Trace((x * sp.OneMatrix(2, 2)).applyfunc(sp.Lambda(t, sp.sign(t))))
positive = [ForAll(t, f(t) > 0)]

TRUE = [
    (ArgMin((x - a) ** 2, x), "==", only(a), []),
    (ArgMin(sp.Abs(x - a), x), "==", only(a), []),
    (ArgMax(x * sp.exp(-x), x), "==", only(1), []),
    (ArgMax(sp.exp(-c / s**2) / s, s), "==", only(sp.sqrt(2 * c)), []),
    (ArgMin(x, x, unit), "==", only(0), []),
    (0, "in", ArgMax((1 - x) ** N, x, unit), []),
    (1, "in", ArgMin((x**2 - 1) ** 2, x), []),
    (sp.Tuple(1, 1), "in", ArgMin(x**2 + y**2, [x, y], sp.Eq(x + y, 2)), []),
    (sp.Tuple(a, 1), "in", ArgMin(sp.log(s) + ((x - a) ** 2 + 1) / (2 * s**2), [x, s]), []),
    (shares, "in", ArgMax(log_likelihood, p, simplex), []),
    (ArgMin(f(x), x), "==", ArgMax(a - c * f(x), x), []),
    (ArgMin(f(x), x), "==", ArgMin(sp.exp(f(y)), y), []),
    (ArgMax(f(x), x), "==", ArgMin(-sp.log(f(x)), x), positive),
    (ArgMax(f(x), x), "==", ArgMin(1 / f(x), x), positive),
    (2, "in", ArgMin(x**2, x), [x >= 2]),
    (sp.S.Half, "in", ArgMin(sp.Integral((t - x) ** 2, (t, 0, 1)), x), []),
    (sp.Sum(x**i, (i, 0, sp.oo)), "is", Convex(x), [x > -1, x < 1]),
]
FALSE = [
    (sp.gamma(a) * x**2, "is", Convex(x), []),
    (0, "in", ArgMin(x**3, x), []),
    (0, "in", ArgMin(sp.cos(x), x), []),
    (0, "in", ArgMin(a * x**2, x), []),
    (0, "in", ArgMin(x**2, x, x >= 1), []),
    (0, "in", ArgMin(s**2, s), []),
    (1, "in", ArgMin(x + 1 / x, x), []),
    (0, "in", ArgMin(sp.Piecewise((-1, sp.Eq(x, 3)), (x**2, True)), x), []),
    (sp.Tuple(0, 0), "in", ArgMin(x**2 + y**2 - 3 * x * y, [x, y]), []),
    (ArgMin((x**2 - 1) ** 2, x), "==", only(1), []),
    (ArgMin(sp.Max(x, 0), x), "==", only(0), []),
    (ArgMin((x + y) ** 2, [x, y]), "==", only(sp.Tuple(0, 0)), []),
    # A jump at the end of an interval, inside an entrywise map.
    (0, "in", ArgMin(x - signs, x, x >= 0), []),
    (signs, "is", Convex(x), [x >= 0]),
    # One alternative of a domain holds where the other is undefined.
    (1, "in", ArgMin(x, x, (sp.log(x) >= 0) | sp.Eq(x, -1)), []),
    (x**3, "is", Convex(x), [(sp.sqrt(x) >= 0) | (x < 0)]),
]
# No single point is a witness against these.
UNPROVED = [
    (ArgMin(f(x), x), "==", ArgMin(f(x) ** 2, x), []),
    (ArgMin(f(x), x), "==", ArgMin(sp.log(f(x)), x), []),
    (ArgMin(f(x), x), "==", ArgMin(f(x), x, x > 0), []),
    (ArgMin(f(x), x), "==", ArgMin(f(x) + x, x), []),
    (ArgMin(x, x), "==", ArgMin(s, s), []),
    (x, "in", ArgMin(f(x), x), [sp.Eq(f(x), 0)]),
    (-(x**2), "is", Convex([x, y], [x + y >= 0, x + y <= 0]), []),
    (sp.I * x, "is", Convex(x), []),
    (x**2, "is", Convex(x, sp.Ne(x, 0)), []),
    (sp.Piecewise((x**2, x > 0), (x**2 + 1, x < -1)), "is", Convex(x), []),
    (p[1] ** 2, "is", Convex(p, ForAll((i, j), (p[i] - p[j]) ** 2 >= 1, i < j)), []),
    # The objective has no value at the point.
    (2, "in", ArgMin((x - 2) ** 2 * sp.Sum(x ** (2 * i), (i, 0, sp.oo)), x), []),
    (0, "in", ArgMin(x**2 + sp.Sum(1 / i, (i, 1, sp.oo)), x), []),
    (1, "in", ArgMin((x - 1) ** 2 / (1 + sp.zeta(x) ** 2), x), []),
]


def status(lhs, relation, rhs, given):
    return check(lhs, rhs, relation, given=given).status


@pytest.mark.parametrize("claim", TRUE, ids=str)
def test_true_claims_about_optima_are_proved(claim):
    assert status(*claim) == "proved"


@pytest.mark.parametrize("claim", FALSE, ids=str)
def test_a_better_tied_or_forbidden_point_refutes(claim):
    assert status(*claim) == "refuted"


@pytest.mark.parametrize("claim", UNPROVED, ids=str)
def test_the_prover_proves_no_false_claim_that_lacks_a_witness(claim):
    lhs, relation, rhs, given = claim
    stated = state(lhs, rhs, relation, given)
    found, _ = attempt(stated, 5, 3_000_000)
    assert found is None or found.further


def test_variables_and_domains_are_validated():
    with pytest.raises(TypeError, match="variables must be"):
        ArgMin(x**2, 2 * x)
    with pytest.raises(TypeError, match="relations"):
        ArgMin(x**2, x, sp.Interval(0, 1))
