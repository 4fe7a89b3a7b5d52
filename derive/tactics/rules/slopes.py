"""Rules that go by the sign of a derivative."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from derive.core.algebra.bits import NEG, NONNEG, NONZERO, POS, ZERO, flip
from derive.core.algebra.calls import Call, Floor
from derive.core.algebra.change import derivative, substitute
from derive.core.algebra.forms import NIL, ONE, Atom, Form
from derive.core.algebra.kinks import Kink
from derive.core.algebra.leaves import Entry, Opaque, Variable, fresh
from derive.core.algebra.matrices import Trace
from derive.core.algebra.powers import Power
from derive.core.algebra.quotients import factor, reciprocal, vanishes
from derive.core.algebra.scope import Scope
from derive.core.algebra.signs import logarithmic, unlogged
from derive.core.algebra.sums import Sum
from derive.core.budget import obstacles_ignored
from derive.tactics.rules.cases import in_cases
from derive.tactics.rules.goal import Goal, branch
from derive.tactics.theorems import Theorem

_LEAVES = Variable | Entry | Sum | Call | Trace | Opaque
_MAX_VARIABLES, _MAX_STARTS = 4, 8


@dataclass(frozen=True)
class _Curve:
    """The goal as a function of ``t``, which stands for the atom ``x``."""

    x: Atom
    t: Variable
    form: Form
    slope: Form

    def turns(self, scope: Scope) -> Iterator[Form]:
        """Guesses at the zeros of the derivative."""
        slope = substitute(self.slope, {self.t: self.x.form}, scope)
        for form in (atom.base() for atom, exponent in factor(slope)[1].items() if exponent > 0):
            for version in filter(None, (form, logarithmic(form, scope), unlogged(form, scope))):
                if (line := version.linear_in(self.x)) and scope.shows(line[0], NONZERO):
                    yield -line[1] * reciprocal(line[0])

    def is_smooth(self, closed: Scope, opened: Scope) -> bool:
        """Whether it is continuous on a segment, and differentiable within."""
        form, t = closed.reduce(self.form), self.t
        broken = any(isinstance(a, Kink | Floor | Power) and t in a.inner for a in form.inner)
        return not broken and closed.defined(form, t) and opened.defined(form, t, smooth=True)


def _variables(form: Form) -> list[Atom]:
    leaves = (atom for atom in sorted(form.inner) if isinstance(atom, _LEAVES))
    return [atom for atom in leaves if not (isinstance(atom, Variable) and atom.is_array)]


def _curves(goal: Goal) -> Iterator[_Curve]:
    """The goal as a function of each variable in which it is more than a polynomial."""
    compound = [a for a in goal.form.atoms if isinstance(a, Call) or not isinstance(a, _LEAVES)]
    curved = [x for x in _variables(goal.form) if any(x in a.inner - {a} for a in compound)]
    for x in curved[:_MAX_VARIABLES]:
        t, curve = fresh(), None
        with obstacles_ignored():
            form = substitute(goal.form, {x: t.form}, goal.scope)
            curve = _Curve(x, t, form, derivative(form, t, goal.scope))
        if curve:
            yield curve


def segments(t: Variable, a: Form, b: Form, scope: Scope) -> Iterator[tuple[int, Scope, Scope]]:
    """Each side of ``a`` that ``b`` can be on, with ``t`` on the closed and the open segment."""
    for side in (1, -1):
        if ordered := branch(scope, ((b - a) * side, POS)):
            gaps = (t.form - a) * side, (b - t.form) * side
            closed, opened = (ordered.given(gaps[0], s).given(gaps[1], s) for s in (NONNEG, POS))
            yield side, closed, opened


def by_monotonicity(goal: Goal) -> bool:
    """The goal holds at some point or in a limit, and the slope has the right sign from there."""
    scope, curves, starts = goal.scope, list(_curves(goal)), []
    for curve in curves:
        for point in dict.fromkeys(_landmarks(curve, goal)):
            with obstacles_ignored():
                value = scope.reduce(substitute(curve.form, {curve.t: point}, scope))
                if scope.sign(value) & (goal.allowed | ZERO) and scope.defined(point):
                    starts.append((curve, point, value))
    starts.sort(key=lambda start: (not vanishes(start[2]), len(start[0].slope.terms)))
    found = any(_from_point(goal, *start) for start in starts[:_MAX_STARTS])
    return found and goal.cite(Theorem.MEAN_VALUE)


def _landmarks(curve: _Curve, goal: Goal) -> Iterator[Form]:
    """Points worth starting from: zeros of the derivative, ends of the domain, other variables."""
    x = curve.x
    yield from (*curve.turns(goal.scope), NIL, ONE)
    for fact, _ in goal.scope.facts:
        line = fact.linear_in(x)
        if line and line[0].constant and not any(a.is_integer() and a != x for a in fact.atoms):
            yield -line[1] * reciprocal(line[0])
    yield from (v.form for v in _variables(goal.form) if x not in v.inner and not v.is_integer())


def _from_point(goal: Goal, curve: _Curve, point: Form, value: Form) -> bool:
    weak = goal.allowed | ZERO
    if goal.reduces_to(value):
        needed = weak
    elif weak != goal.allowed and goal.scope.shows(curve.x.form - point, NONZERO):
        needed = POS
    else:
        return False
    return (needed == weak or goal.reduces_to(value, weak)) and all(
        curve.is_smooth(closed, opened)
        and goal.reduces_to(curve.slope, needed if side > 0 else flip(needed), opened)
        for side, closed, opened in segments(curve.t, point, curve.x.form, goal.scope)
    )


def by_turning_points(goal: Goal) -> bool:
    """Each side of a point where the derivative may change sign."""
    for curve in _curves(goal):
        for gap in (curve.x.form - point for point in curve.turns(goal.scope)):
            if goal.scope.sign(gap) & NONZERO == NONZERO and goal.scope.defined(gap):
                return in_cases(goal, [[(gap, NONNEG)], [(gap, NEG)]], cost=1)
    return False
