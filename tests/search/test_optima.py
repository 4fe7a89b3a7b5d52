import pytest
import sympy as sp

from derive import ArgMax, ArgMin, check

x, a = sp.symbols("x a")
f = sp.Function("f")


@pytest.mark.parametrize(
    ("left", "right"),
    [
        (ArgMin((x - 1) ** 2, x), ArgMax(-((x - 2) ** 2), x)),
        (ArgMin(f(x), x), ArgMax(f(x), x)),
        (ArgMin(a * f(x), x), ArgMin(f(x), x)),
        (ArgMin((x - a) ** 2, x, x >= 0), ArgMin((x - a) ** 2, x)),
    ],
)
def test_different_sets_of_optima_are_refuted(left, right):
    assert check(left, right).status == "refuted"


@pytest.mark.parametrize(
    ("left", "right", "given"),
    [
        (ArgMin(f(x) ** 3, x), ArgMin(f(x), x), []),
        (ArgMin(x**2, x), ArgMin(x**2, x, x > -1), []),
        (ArgMin((x - 1) ** 2, x), ArgMin((x**2 - 1) ** 2, x), [x > 0]),
        (ArgMin((x - a) ** 2, x, x >= 0), ArgMin((x - a) ** 2, x), [a > 0]),
    ],
)
def test_equal_sets_of_optima_are_not_refuted(left, right, given):
    assert check(left, right, given=given).status != "refuted"
