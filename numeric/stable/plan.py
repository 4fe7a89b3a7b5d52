"""Choose, for each formula, the forms to try and their order."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import sympy as sp
from sympy.functions.elementary.hyperbolic import HyperbolicFunction

from derive.terms.binding import free_variables
from numeric.compiled.vectors import LANES
from numeric.program.bounds import TOLERANCE, Bounds
from numeric.program.functions import KINKS
from numeric.program.graph import Graph, Node, in_order
from numeric.program.listing import interpret
from numeric.stable.candidates import candidates
from numeric.stable.errors import relative_errors
from numeric.stable.precise import out_of_range
from numeric.stable.proof import proved_equal
from numeric.stable.rational import LONGEST
from numeric.stable.samples import Point, Samples
from numeric.stable.trees import length

_MOST_FORMS = 4
# Rewriting a formula of more operations than this would take longer than it could save.
_MOST_OPERATIONS = 1500
_MOST_KINKS = 8
# What still fails this far out after two batches is an underflow, which no series will mend.
_FAR = 100
# The work allowed for one formula, and for a list of them. A unit is one operation of a form that
# is tried, and takes about 0.1 ms.
_WORK, _TOTAL_WORK, _FAILED_PROOF = 5_000, 30_000, 2_500
# Costs, in additions. A row that fails takes its whole vector through the later forms.
_COSTS = {"input": 0, "constant": 0, "div": 4}
_VECTOR_CALLS = {"exp": 25, "expm1": 25, "log": 30, "log1p": 30, "sqrt": 6}
_VECTOR_CALLS |= dict.fromkeys(("tanh", "sin", "cos", "polygamma1", "polygamma2"), 40)
_SCALAR_CALL = 200
_FAILURE = 400


@dataclass(frozen=True, eq=False)
class _Trial:
    """A form, the operations that it needs, and how it did at the sample points."""

    form: sp.Basic
    nodes: frozenset[Node]
    values: np.ndarray
    passed_quickly: np.ndarray
    passed: np.ndarray


def choose_forms(
    symbols: Sequence[sp.Symbol],
    exprs: Sequence[sp.Basic],
    principals: Sequence[sp.Symbol | None],
    met: Sequence[Point] = (),
) -> list[list[sp.Basic]]:
    """For each formula, a few forms that are proved equal to it and together accurate widely.

    Args:
        met: Points at which the formulas as written have failed.
    """
    forms, spent = [[expr] for expr in exprs], 0
    if max(map(length, exprs)) > LONGEST:
        return forms
    groups: dict[sp.Symbol, list[int]] = {}
    for k, (expr, principal) in enumerate(zip(exprs, principals, strict=True)):
        if principal and isinstance(expr, sp.Expr):
            groups.setdefault(principal, []).append(k)
    for principal, group in groups.items():
        together = sp.Tuple(*(exprs[k] for k in group))
        used = tuple(s for s in symbols if s == principal or s in free_variables(together))
        planner = _Planner(used, Samples(together, used, principal, met), principal, spent)
        for k in group:
            if planner.spent < _TOTAL_WORK:
                forms[k] = planner.forms(exprs[k])
        spent = planner.spent
    return forms


class _Planner:
    """The choice for formulas that have one principal symbol, after ``spent`` units of work."""

    def __init__(
        self, symbols: tuple[sp.Symbol, ...], samples: Samples, principal: sp.Symbol, spent: int
    ) -> None:
        self._symbols, self._samples, self._principal = symbols, samples, principal
        self._graph = Graph(symbols)
        self._bounds, self._quick = Bounds(self._graph), Bounds(self._graph, quick=True)
        # What the first forms of earlier formulas compute is free for later ones.
        self._shared: set[Node] = set()
        self.spent = self._limit = spent

    def forms(self, expr: sp.Expr) -> list[sp.Basic]:
        plain = self._try(expr)
        trials, trusted, chosen = [plain], {plain}, [plain]
        # In exp, hyperbolic functions vectorise and share their work, so that is worth a look.
        improvable = not plain.passed.all() or expr.has(HyperbolicFunction)
        small = len(plain.nodes) < _MOST_OPERATIONS and len(expr.atoms(*KINKS)) <= _MOST_KINKS
        self._limit = min(self.spent + _WORK, _TOTAL_WORK)
        if improvable and small:
            hopeless = out_of_range(self._graph.lower(expr), self._samples.columns)
            labels = {y: likely for y, likely in self._samples.labels.items() if expr.has(y)}
            far = abs(self._samples.columns[self._symbols.index(self._principal)]) > _FAR
            for turn, batch in enumerate(candidates(expr, self._principal, labels)):
                hopeless |= far & (turn > 0)
                known = {trial.form for trial in trials}
                trials += [self._try(form) for form in dict.fromkeys(batch) if form not in known]
                chosen = self._verified(expr, trials, trusted)
                covered = np.any([hopeless, *(trial.passed for trial in chosen)], axis=0)
                if covered.all() or self.spent >= self._limit:
                    break
        self._shared |= chosen[0].nodes
        return [trial.form for trial in chosen]

    def _try(self, form: sp.Basic) -> _Trial:
        value = self._graph.lower(form)
        quickly = self._quick.accurate(value)
        roots = [value, quickly, self._bounds.accurate(value, self._principal)]
        with np.errstate(all="ignore"):
            results = interpret(roots, self._samples.columns)
        values, *passes, _ = np.broadcast_arrays(*results, self._samples.weights)
        nodes = frozenset(in_order([value, quickly]))
        self.spent += len(nodes)
        return _Trial(form, nodes, values, *passes)

    def _verified(self, expr: sp.Expr, trials: list[_Trial], trusted: set[_Trial]) -> list[_Trial]:
        """The best order of forms, once any that is not proved or is measured wrong is dropped."""
        while True:
            chosen = self._cover(trials)
            unchecked = next((trial for trial in chosen if trial not in trusted), None)
            if unchecked is None:
                return chosen
            if self._measures_up(expr, unchecked) and proved_equal(expr, unchecked.form):
                trusted.add(unchecked)
                continue
            self.spent += _FAILED_PROOF
            trials.remove(unchecked)
            if self.spent >= self._limit:
                return self._cover([trial for trial in trials if trial in trusted])

    def _measures_up(self, expr: sp.Expr, trial: _Trial) -> bool:
        columns = [column[trial.passed] for column in self._samples.columns]
        values = trial.values[trial.passed]
        errors = relative_errors(
            (expr,), self._symbols, self._principal, columns, values, TOLERANCE
        )
        return not (errors > TOLERANCE).any()

    def _cover(self, trials: list[_Trial]) -> list[_Trial]:
        """Take the form with the least expected cost, then the same for the rows that it leaves."""
        left = self._samples.weights * np.any([trial.passed for trial in trials], axis=0)
        chosen: list[_Trial] = []
        have = set(self._shared)
        while left.any() and len(chosen) < _MOST_FORMS:
            useful = [trial for trial in trials if left[trial.passed].any()]
            costs = [_expected_cost(trial, have, left) for trial in useful]
            chosen.append(useful[int(np.argmin(costs))])
            have |= chosen[-1].nodes
            left = left * ~chosen[-1].passed
        return chosen or trials[:1]


def _expected_cost(trial: _Trial, have: set[Node], weights: np.ndarray) -> float:
    def some_lane_fails(passed: np.ndarray) -> float:
        failed = weights[~passed].sum() / weights.sum()
        return 1 - (1 - failed) ** LANES + failed

    work = sum(map(_cost, trial.nodes - have))
    again = some_lane_fails(trial.passed_quickly) * len(trial.nodes)
    return work + again + some_lane_fails(trial.passed) * _FAILURE


def _cost(node: Node) -> int:
    if node.op == "call":
        return _VECTOR_CALLS.get(node.detail.native, _SCALAR_CALL)
    return _COSTS.get(node.op, 1)
