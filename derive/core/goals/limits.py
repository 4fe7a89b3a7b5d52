"""The mean value theorem, starting from a limit."""

from __future__ import annotations

from collections.abc import Iterator

from derive.core.algebra.bits import NEG, NONNEG, NONZERO, POS, ZERO
from derive.core.algebra.change import derivative
from derive.core.algebra.forms import Atom, Form
from derive.core.algebra.leaves import Variable
from derive.core.goals.calculus import MEAN_VALUE, curve_of
from derive.core.goals.conditions import require_equal, require_smooth, require_values
from derive.core.goals.evidence import primitive
from derive.core.goals.goal import Goal, require
from derive.core.hypotheses import Known
from derive.core.series.expansion import ASYMPTOTIC, TAYLOR
from derive.core.series.rules import limit_of
from derive.core.series.setting import Setting
from derive.core.sorts import REAL
from derive.core.terms import Term, as_term, node, opened


@primitive("the sign of a derivative", theorems=(MEAN_VALUE, TAYLOR, ASYMPTOTIC))
def from_limit(goal: Goal, x: Atom, t: Variable, end: int, function: Term) -> Iterator[Goal]:
    """The slope on the way from ``end · ∞``, or from just above an ``end`` of 0; and the limit.

    ``function`` is the form near that end, written as a term.
    """
    scope, curve = goal.scope, curve_of(goal, x, t)
    require(end in (-1, 0, 1) and goal.allowed & NONZERO != NONZERO, "there is no such way")
    require(end or scope.shows(x.form, POS), "the variable may not be above 0")
    side = -1 if end == 1 else 1
    path = scope.given((x.form - t.form) * side, NONNEG)
    path = path if end else path.given(t.form, POS)
    piece = path.reduce(curve)
    require_smooth(piece, t, path, path)
    yield Goal(derivative(piece, t, path) * side, goal.allowed, path)
    require(function.sort.arguments == (REAL,) and not function.loose, "it is no such function")
    [place], body = opened(function)
    far = scope.given(t.form, NEG if end == -1 else POS)
    require_equal(far.read(body, {place: t.form}), piece, far)
    point = node("infinity", data=end) if end else as_term(0)
    setting = Setting(Known(scope, frozenset()), lambda _: False)
    value = limit_of(setting, node("limit", function, point, data=side))
    require(isinstance(value, Form), "the limit is not finite")
    require_values(goal, value)
    yield Goal(value, goal.allowed | ZERO, scope)
