"""An objective of ``minimize`` that is a loss of a linear predictor, solved with ``fit``'s passes.

Those read each row once, and form a Hessian only when it pays. Anything but a plain minimum is left
to the general method, which says best what went wrong.
"""

from __future__ import annotations

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import sympy as sp

from derive.terms.binding import free_variables
from numeric.linear.blocks import LossKernel
from numeric.linear.hessian import IllConditioned, WorkingHessian
from numeric.linear.newton import Newton
from numeric.linear.problem import Expansion, Problem
from numeric.linear.rows import Rows
from numeric.linear.starts import sampled_start
from numeric.loss import Loss
from numeric.solvers.descent import least_units, units
from numeric.solvers.guarded import Guarded
from numeric.solvers.method import Step
from numeric.solvers.objective import Objective
from numeric.solvers.outcome import Array, Ending, Visit
from numeric.solvers.progress import Progress

_Z, _Y = sp.symbols("row_prediction row_target", real=True)
_PATIENCE = 40  # steps


class _Form(NamedTuple):
    """factor · Σ loss(row of ``design`` · slopes + intercept) + ridge · ‖slopes‖².

    Attributes:
        vectors: The data with an entry for each row. The first is the loss's target.
        numbers: The data of the loss that are the same in every row.
        factors: The two, from the numbers of rows and of columns and from ``scalars``.
    """

    loss: Loss
    design: sp.IndexedBase
    vectors: tuple[sp.IndexedBase, ...]
    numbers: tuple[sp.Symbol, ...]
    factors: Guarded
    scalars: tuple[sp.Symbol, ...]


def _length(total: sp.Sum, taken: frozenset) -> sp.Symbol | None:
    """The size that a sum runs over, if that is left for the arrays' shapes to give."""
    length = total.limits[0][2] - total.limits[0][1] + 1
    return length if len(total.limits) == 1 and length.is_Symbol and length not in taken else None


@lru_cache(maxsize=128)
def _form(expr: sp.Expr, parameters: tuple, known: frozenset) -> _Form | None:
    slopes, *intercept = sorted(parameters, key=lambda p: isinstance(p, sp.Symbol))
    outer = [s for s in expr.atoms(sp.Sum) if s.function.has(sp.Sum)]
    if len(outer) != 1 or expr.has(sp.MatrixExpr):
        return None
    total, taken = outer[0], known | set(parameters)
    score, *others = total.function.atoms(sp.Sum)
    (i, *_), (j, *ends) = total.limits[0], score.limits[0]
    entry, sizes = score.function / slopes[j], (_length(total, taken), _length(score, taken))
    if others or not (isinstance(entry, sp.Indexed) and entry.indices == (i, j) and all(sizes)):
        return None
    row = total.function.xreplace({score: _Z - sum(intercept)})
    entries = sorted(row.atoms(sp.Indexed), key=str)
    numbers = sorted(free_variables(row) & known - {e.base for e in entries}, key=str)
    if not entries or any(e.indices != (i,) or e.base not in known for e in entries):
        return None
    names = [_Y, *sp.symbols(f"row_datum:{len(entries) + len(numbers) - 1}", real=True)]
    row = row.xreplace(dict(zip([*entries, *numbers], names, strict=True)))
    squares = [
        s
        for s in expr.atoms(sp.Sum)
        if len(s.limits) == 1 and s.function == slopes[s.limits[0][0]] ** 2
        if list(s.limits[0][1:]) == ends
    ]
    a, b = sp.Dummy(), sp.Dummy()
    outline = expr.xreplace({total: a} | dict.fromkeys(squares, b))
    factor, ridge = (outline.xreplace({a: k, b: 1 - k}) for k in (sp.S.One, sp.S.Zero))
    scalars = sorted(free_variables(outline) - {a, b, *sizes}, key=str)
    plain = all(isinstance(s, sp.Symbol) and s in known for s in (*scalars, *numbers))
    clean = not expr.has(_Z, *names) and _Z in free_variables(row) <= {_Z, *names}
    if not (plain and clean and entry.base in known and sizes[0] != sizes[1]):
        return None
    if outline.has(sp.Sum) or sp.expand(outline - a * factor - b * ridge) != 0:
        return None
    try:
        loss = Loss(row, _Z, _Y)
    except ValueError:
        return None
    factors = Guarded((*sizes, *scalars), (factor, ridge))
    vectors = tuple(e.base for e in entries)
    return _Form(loss, entry.base, vectors, tuple(numbers), factors, tuple(scalars))


class _Traced(Newton):
    """``fit``'s steps with ``minimize``'s tolerance and record."""

    def __init__(self, problem: Problem, hessian: WorkingHessian, start: Array) -> None:
        super().__init__(problem, hessian)
        self._quick = self._polish = self._narrow = False
        self._least = least_units(start)
        self.points: list[Expansion] = []

    def _allowed(self, here: Expansion, move: Array, decrement: float, dispersion: float) -> float:
        sizes = units(here.point, np.abs(self._model.matrix.diagonal()), self._least)
        distance = float((np.abs(move) / sizes).max()) / self._problem.tolerance
        return decrement / distance**2 if distance else 0.0

    def _watches_fading(self) -> bool:
        return False  # A row that runs away takes long steps, however little it gains by them.

    def advance(self, here: Expansion, step: Step) -> Expansion | None:
        there = super().advance(here, step)
        self._hessian.undamp()  # The trace is to show Newton's own direction.
        return there

    def record(self, here: Expansion, steps: int) -> None:
        if not self.points or (here.point != self.points[-1].point).any():
            self.points.append(here)

    def finish(self, here: Expansion, step: Step) -> tuple[Array, float]:
        if step.excess > 1 or here.hessian is not None:
            self.record(self._problem.expand(here.point + step.move), 0)
        return self.points[-1].point, self.points[-1].value


def minimum(
    objective: Objective, tolerance: float, max_steps: int, progress: Progress
) -> tuple[Ending, list[Visit]] | None:
    """The minimum and the way there, if the objective has this form and all goes smoothly."""
    layout, data = objective.layout, objective.data
    if sorted(map(len, layout.shapes)) not in ([1], [0, 1]):
        return None
    form = _form(objective.expr, layout.symbols, frozenset(data))
    if form is None or form.loss.kinked:
        return None
    X, vectors = data[form.design], [data[base] for base in form.vectors]
    intercept = len(layout.shapes) == 2
    shapes = [(X.shape[-1:], ())[isinstance(symbol, sp.Symbol)] for symbol in layout.symbols]
    if X.ndim != 2 or list(layout.shapes) != shapes or {v.shape for v in vectors} != {X.shape[:1]}:
        return None
    if any(data[symbol].ndim for symbol in (*form.numbers, *form.scalars)):
        return None
    values = [*map(np.float64, X.shape), *(data[symbol] for symbol in form.scalars)]
    factor, ridge = form.factors.stacked(1, values, False)[0][:, 0].tolist()
    if not (0 < factor < math.inf and 0 <= ridge < math.inf):
        return None
    # The intercept comes last in a fit's point.
    scale, turn = factor * len(X), int(intercept and not layout.shapes[0])
    numbers = {
        f"row_datum{k}": data[symbol] for k, symbol in enumerate(form.numbers, len(vectors) - 1)
    }
    loss = form.loss.bind(numbers) if numbers else form.loss
    by_name = {f"row_datum{k}": vector for k, vector in enumerate(vectors[1:])}
    y = np.array([vectors[0], *(by_name[p.name] for p in loss.varying)]).T
    rows = Rows(X, y if by_name else y[:, 0], None, intercept, float(len(X)))
    kernel, limit = LossKernel(loss, len(X)), min(max_steps, _PATIENCE)
    problem = Problem(loss, kernel, rows, 2 * ridge / scale, 0.0, tolerance, limit)
    start, hessian = _turned(layout.start, turn), WorkingHessian()
    method = _Traced(problem, hessian, start)
    with rows.threads():
        try:
            near = sampled_start(problem, hessian, start, progress)
            if near is not start:
                method.record(problem.expand(start), 0)
            ending = method.run(near, progress)
        except IllConditioned:
            return None
    if not ending.status or hessian.damping or not method.points[0].defined:
        return None
    visits = [
        Visit(k, _turned(p.point, -turn), scale * p.value, scale * math.hypot(*p.gradient.tolist()))
        for k, p in enumerate(method.points)
    ]
    return ending._replace(point=visits[-1].point, value=visits[-1].value), visits


def _turned(point: Array, turn: int) -> Array:
    return np.roll(point, -turn) if turn else point
