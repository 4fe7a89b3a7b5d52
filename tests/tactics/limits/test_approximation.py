import pytest
import sympy as sp
from sympy import Abs, Derivative, Sum, Trace, exp, factorial, log

from derive import Gradient, Hessian, LittleO, check
from derive.search.check import proves
from derive.terms.between import Between
from tests.tactics.limits.formulas import replayed

x, y, h, a, xi = sp.symbols("x y h a xi", real=True)
n = sp.Symbol("n", integer=True, positive=True)
k = sp.Symbol("k", integer=True)
f = sp.Function("f")
w, d = sp.MatrixSymbol("w", n, 1), sp.MatrixSymbol("d", n, 1)
M = sp.MatrixSymbol("M", n, n)
QUADRATIC = f(w) + Trace(Gradient(f(w), w).T * d) + Trace(d.T * Hessian(f(w), w) * d) / 2


@pytest.mark.parametrize(
    ("lhs", "rhs", "order"),
    [
        (log(1 + exp(x)), log(2) + x / 2 + x**2 / 8, LittleO(x, 3)),
        (f(x - h * f(x).diff(x)), f(x) - h * f(x).diff(x) ** 2, LittleO(h, 1)),
        (Abs(x) ** 3, 0, LittleO(x, 2)),
        (x / y, 1 + x - y, LittleO([x, y], 1, at=1)),
        (f(w + d), QUADRATIC, LittleO(d, 2)),
        (log(sp.Determinant(sp.Identity(n) + h * M)), h * Trace(M), LittleO(h, 1)),
        (f(x + h), Sum(Derivative(f(x), (x, k)) * h**k / factorial(k), (k, 0, n)), LittleO(h, n)),
        (exp(x), Sum(x**k / factorial(k), (k, 0, n)), LittleO(x, n)),
    ],
    ids=str,
)
def test_an_approximation_has_its_order_and_not_the_next(lhs, rhs, order):
    assert replayed(check(lhs, rhs, "~", order=order))
    sharper = check(lhs, rhs, "~", order=LittleO(order.variables, order.power + 1, order.at))
    assert sharper.status == "refuted"


def test_both_sides_of_the_point_count_unless_a_hypothesis_bars_one():
    assert check(Abs(x), x, "~", order=LittleO(x, 1)).status == "refuted"
    assert check(Abs(x), x, "~", order=LittleO(x, 1), given=[x >= 0])


def test_a_power_series_must_be_one_on_both_sides():
    folded = Sum(Abs(x) ** k / factorial(k), (k, 0, n))
    assert check(exp(x), folded, "~", order=LittleO(x, n)).status == "refuted"


def test_the_point_itself_counts():
    spike = sp.Piecewise((1, sp.Eq(x, 0)), (x, True))
    assert check(spike, x, "~", order=LittleO(x, 1)).status == "refuted"


def test_a_kink_that_moves_with_a_parameter_is_the_witness():
    verdict = check(Abs(x + h), Abs(x) + sp.sign(x) * h, "~", order=LittleO(h, 1))
    assert verdict.status == "refuted"
    assert verdict.counterexample[x] == 0


def test_a_kink_in_several_variables_is_no_hidden_condition():
    sides, order = (Abs(x + y + a), Abs(a) + sp.sign(a) * (x + y)), LittleO([x, y], 1)
    assert check(*sides, "~", order=order).status == "refuted"
    assert replayed(check(*sides, "~", order=order, given=[sp.Ne(a, 0)]))


def test_matrices_are_close_entry_by_entry():
    one, order = sp.Identity(n), LittleO(h, 1)
    assert replayed(check((one + h * M) ** -1, one - h * M, "~", order=order))
    assert check((one + h * M) ** -1, one - h * M.T, "~", order=order).status == "refuted"


def test_an_entry_of_an_array_may_be_the_variable():
    v = sp.IndexedBase("v", real=True)
    assert replayed(check(exp(v[1]), 1 + v[1], "~", order=LittleO(v[1], 1)))
    assert not check(exp(v[1]), 1, "~", order=LittleO(v[1], 1))


def test_a_proper_integral_is_expanded_under_the_sign():
    mass, mean, whole = (sp.Integral(g * f(y), (y, 0, 1)) for g in (1, y, exp(h * y)))
    assert replayed(check(whole, mass + h * mean, "~", order=LittleO(h, 1)))
    assert not check(whole, mass + h * mean, "~", order=LittleO(h, 2))


def test_nothing_is_proved_of_sides_that_have_no_value_near_the_point():
    assert not check(log(x), 5, "~", order=LittleO(x, 1, at=-1))
    assert not check(Abs(x), 5, "~", order=LittleO(x, 1), given=[x > 1])


def test_vanishing_along_every_ray_is_not_enough():
    assert not check(x**2 * y / (x**4 + y**2), 0, "~", order=LittleO([x, y], 0))


def test_a_direction_that_the_hypotheses_bar_refutes_nothing():
    verdict = check(x - y, 0, "~", order=LittleO([x, y], 1), given=[sp.Eq(x, y)])
    assert verdict.status != "refuted"


def test_lagranges_remainder_must_be_the_next_term():
    order = LittleO(x, 1)
    assert replayed(check(exp(x), Between(1 + x + exp(xi) * x**2 / 2, xi, order), "in"))
    assert check(exp(x), Between(1 + x + exp(xi) * x**2, xi, order), "in").status == "refuted"
    assert not check(exp(x), Between(1 + x + x**2 + exp(xi) * x**2 / 2, xi, order), "in")


def test_lagranges_remainder_does_not_reach_across_a_pole():
    value = Between(1 + x / (1 - xi) ** 2, xi, LittleO(x, 0))
    assert proves(1 / (1 - x), value, "in", given=[x < 1])
    assert not proves(1 / (1 - x), value, "in", given=[x > 1])
