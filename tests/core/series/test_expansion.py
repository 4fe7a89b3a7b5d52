import sympy as sp
from flint import arb, ctx

from derive.core.budget import GaveUp
from derive.core.proof import working_in
from derive.core.series.expansion import Expansion
from derive.tactics.context import Context
from derive.tactics.limits import writing
from derive.tactics.limits.asking import setting_of
from tests.tactics.limits.formulas import SINGULAR, SMOOTH, ball, formula, holds_for_random_cases, x

# Where x starts from, its direction, and whether it moves by 1/t and not by t.
PATHS = [(0, 1, False), (0, -1, False), (1, 1, False), (1, -1, False), (0, 1, True), (0, -1, True)]


def breaks_its_bound(random):
    """A formula whose error at a tiny t exceeds the bound; False if not, None if untried."""
    expr, (start, way, endless) = formula(random, SMOOTH + SINGULAR, 3), random.choice(PATHS)
    context = Context()
    prover, translate = context.prover, context.translate
    with working_in(prover.session.workspace):
        series = Expansion(setting_of(prover), random.choice([1, 2, 4]), translate(x), endless)
        try:
            function = translate.bind([x], translate(expr))
            terms, error = series.of(function(start + way * translate(x)))
        except GaveUp:
            return None
        terms = [(writing.formula(prover, c), writing.magnitude(prover, e, x)) for e, c in terms]
        bound = sp.S.Zero if error == float("inf") else writing.magnitude(prover, error, x)
    with ctx.workprec(1500):
        t = arb(2) ** -40
        known = sum(ball(c, t) * ball(size, t) for c, size in terms)
        gap = abs(ball(expr, start + way * (1 / t if endless else t)) - known)
        allowed = 2**20 * (1 + sum(abs(ball(c, t)) for c, _ in terms)) * ball(bound, t)
        if not gap.is_finite() or not allowed.is_finite():
            return None
        return (expr, start, way, endless) if gap > allowed else False


def test_a_series_is_within_its_error_bound_of_the_formula():
    assert holds_for_random_cases(breaks_its_bound, 150) > 90
