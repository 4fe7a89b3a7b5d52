"""Tactics that go by the sign of a derivative."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from derive.core import terms
from derive.core.algebra.bits import NEG, NONNEG, NONZERO, POS, ZERO
from derive.core.algebra.calls import Call
from derive.core.algebra.change import derivative, substitute
from derive.core.algebra.forms import NIL, ONE, Atom, Form
from derive.core.algebra.leaves import Entry, Opaque, Variable, fresh
from derive.core.algebra.matrices import Trace
from derive.core.algebra.quotients import factor, reciprocal, vanishes
from derive.core.algebra.scope import Scope
from derive.core.algebra.signs import logarithmic, unlogged
from derive.core.algebra.sums import Sum
from derive.core.budget import obstacles_ignored
from derive.core.goals import calculus, limits, steps
from derive.core.goals.evidence import Shown
from derive.tactics.expression import Expression
from derive.tactics.rules.goal import Task, already, first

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


def _variables(form: Form) -> list[Atom]:
    leaves = (atom for atom in sorted(form.inner) if isinstance(atom, _LEAVES))
    return [atom for atom in leaves if not (isinstance(atom, Variable) and atom.is_array)]


def _curves(task: Task) -> Iterator[_Curve]:
    """The goal as a function of each variable in which it is more than a polynomial."""
    compound = [a for a in task.form.atoms if isinstance(a, Call) or not isinstance(a, _LEAVES)]
    curved = [x for x in _variables(task.form) if any(x in a.inner - {a} for a in compound)]
    for x in curved[:_MAX_VARIABLES]:
        t, curve = fresh(), None
        with obstacles_ignored():
            form = substitute(task.form, {x: t.form}, task.scope)
            curve = _Curve(x, t, form, derivative(form, t, task.scope))
        if curve:
            yield curve


def by_monotonicity(task: Task) -> Shown | None:
    """The goal holds at some point or in a limit, and the slope has the right sign from there."""
    scope, curves, starts = task.scope, list(_curves(task)), []
    for curve in curves:
        for point in dict.fromkeys(_landmarks(curve, task)):
            with obstacles_ignored():
                value = scope.reduce(substitute(curve.form, {curve.t: point}, scope))
                if scope.sign(value) & (task.allowed | ZERO) and scope.defined(point):
                    starts.append((curve, point, value))
    starts.sort(key=lambda start: (not vanishes(start[2]), len(start[0].slope.terms)))
    near = first(_from_point(task, *start) for start in starts[:_MAX_STARTS])
    return near or first(_from_afar(task, curve, end) for curve in curves for end in (1, -1, 0))


def _landmarks(curve: _Curve, task: Task) -> Iterator[Form]:
    """Points worth starting from: zeros of the derivative, ends of the domain, other variables."""
    x = curve.x
    yield from (*curve.turns(task.scope), NIL, ONE)
    for fact, _ in task.scope.facts:
        line = fact.linear_in(x)
        if line and line[0].constant and not any(a.is_integer() and a != x for a in fact.atoms):
            yield -line[1] * reciprocal(line[0])
    yield from (v.form for v in _variables(task.form) if x not in v.inner and not v.is_integer())


def _from_point(task: Task, curve: _Curve, point: Form, value: Form) -> Shown | None:
    weak = task.allowed | ZERO
    if shown := task.show(value):
        signs, start = (task.allowed, weak), already(shown)
    elif weak != task.allowed and task.scope.shows(curve.x.form - point, NONZERO):
        signs, start = (weak, POS), task.prover()
    else:
        return None
    then = [start, task.prover()]
    return task.by(calculus.mean_value, curve.x, curve.t, point, *signs, then=then)


def _from_afar(task: Task, curve: _Curve, end: int) -> Shown | None:
    """Start from the limit at ``end · ∞``, or at 0 from above."""
    scope, t = task.scope, curve.t
    if curve.form.height or (not end and scope.given(t.form, ZERO).defined(curve.form, t)):
        return None
    far, place = scope.given(t.form, NEG if end == -1 else POS), terms.fresh()
    with obstacles_ignored():
        function = terms.abstract([place], Expression(far, {t: place})(far.reduce(curve.form)))
        return task.by(limits.from_limit, curve.x, t, end, function)
    return None


def by_turning_points(task: Task) -> Shown | None:
    """Each side of a point where the derivative may change sign."""
    for curve in _curves(task):
        for gap in (curve.x.form - point for point in curve.turns(task.scope)):
            if task.scope.sign(gap) & NONZERO == NONZERO and task.scope.defined(gap):
                return task.by(steps.cases, gap, (NONNEG, NEG))
    return None
