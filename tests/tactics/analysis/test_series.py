import sympy as sp
from flint import arb, ctx

from derive.core.budget import Budget, GaveUp
from derive.search.approximation import magnitude
from derive.tactics.analysis.cases import Case, Split
from derive.tactics.analysis.coefficients import Constants
from derive.tactics.analysis.expansion import Expansion, T
from derive.tactics.context import Context
from tests.tactics.analysis.formulas import (
    SINGULAR,
    SMOOTH,
    ball,
    formula,
    holds_for_random_cases,
    x,
)

PATHS = [T, -T, 1 + T, 1 - T, 1 / T, -1 / T]


def breaks_its_bound(random):
    """A formula whose error at a tiny t exceeds the bound; False if not, None if untried."""
    expr, path = formula(random, SMOOTH + SINGULAR, 3), random.choice(PATHS)
    series = Expansion(
        {x: path}, Case(Context()), random.choice([1, 2, 4]), Constants(64, Budget())
    )
    try:
        terms, error = series.of(expr)
    except (GaveUp, Split):
        return None
    known = sp.Add(*(series.value(c) * magnitude(order, x) for order, c in terms))
    bound = sp.S.Zero if error == float("inf") else magnitude(error, x)
    with ctx.workprec(1500):
        t = arb(2) ** -40
        gap = abs(ball(expr, ball(path.subs(T, x), t)) - ball(known, t))
        largest = sum(abs(ball(series.value(c), t)) for _, c in terms)
        allowed = 2**20 * (1 + largest) * ball(bound, t)
        if not gap.is_finite() or not allowed.is_finite():
            return None
        return (expr, path) if gap > allowed else False


def test_a_series_is_within_its_error_bound_of_the_formula():
    assert holds_for_random_cases(breaks_its_bound, 150) > 90
