"""Softmax losses as functions of one number: the log-odds of the label against all its rivals.

Cross-entropy, its focal form and any other function of the label's probability are ``f(u)``, for
the margin ``u = z[y] − log Σ exp(z[j])`` over ``j ≠ y``. That is a loss of one score, with all the
accuracy of one, and the chain rule spreads its two derivatives over the row.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import sympy as sp
from sympy.logic.boolalg import Boolean

from derive.terms.binding import free_variables, opened, rebuild, substitute
from numeric.compiled.threads import in_threads
from numeric.compiled.vectors import LANES
from numeric.loss.derived import ALL
from numeric.loss.symbols import OneScore
from numeric.stable.proof import proves
from numeric.stable.trees import replaced

# This many scores, and their exponentials, stay in the processor's cache between the two passes.
_CHUNK = 80_000
_UNEQUAL = (sp.Eq, sp.false), (sp.Ne, sp.true)


@dataclass(frozen=True)
class Margin:
    """A loss as ``f(u)``.

    Attributes:
        first_label: The label of the first score.
        tables: The array behind each parameter of ``f`` that is an entry such as ``weight[y]``.
    """

    loss: OneScore
    first_label: int
    tables: Mapping[sp.Symbol, sp.IndexedBase]

    def evaluate(
        self,
        wanted: tuple[int, ...],
        z: np.ndarray,
        y: np.ndarray,
        values: Mapping[sp.Basic, np.ndarray],
    ) -> list[np.ndarray]:
        """Some of the results, for at least two outputs and for labels that are in range."""
        from numeric.compiled.softmax import pool, spread

        rows, count = z.shape
        places = y - self.first_label if self.first_label else y
        settings = [
            values[self.tables[p]][places.astype(int)] if p in self.tables else values[p]
            for p in self.loss.parameters
        ]
        if 0 < rows < LANES:
            padded = np.arange(LANES) % rows
            more = {p: v[padded] if p.is_Symbol and v.ndim else v for p, v in values.items()}
            return [result[:rows] for result in self.evaluate(wanted, z[padded], y[padded], more)]
        value, derivatives = np.empty(rows), np.empty((2 * any(wanted), count, rows))
        pieces = max(1, min(z.size // _CHUNK, rows // LANES))

        def chunk(piece: int) -> None:
            part = slice(rows * piece // pieces, rows * (piece + 1) // pieces)
            margins, shares = pool(z[part], places[part])
            inputs = margins, y[part], *(s[part] if s.ndim else s for s in settings)
            value[part], slope, curve = self.loss.function.evaluate(ALL, inputs, self.loss.names)
            if any(wanted):
                spread(shares, places[part], slope, curve, derivatives[:, :, part])

        in_threads(chunk, range(pieces if rows else 0))
        return [derivatives[k - 1].T if k else value for k in wanted]


def margin_of(
    value: sp.Expr,
    z: sp.IndexedBase,
    y: sp.Symbol,
    ends: tuple[sp.Expr, sp.Expr],
    given: tuple[Boolean, ...],
) -> Margin | None:
    """The loss as a function of the margin, if it is proved to be one."""
    margin, rivals = sp.Dummy("margin", real=True), sp.Dummy("rivals", real=True)

    def split(expr: sp.Basic) -> sp.Basic:
        """``expr``, with each sum as the label's term and a multiple of the rivals' ``Σ exp``."""
        if not isinstance(expr, sp.Sum):
            return rebuild(expr, [split(arg) for arg in expr.args])
        body, j, limits = opened(expr)
        body = split(body)
        apart = {sp.KroneckerDelta(j, y): sp.S.Zero}
        apart |= {kind(*pair): truth for kind, truth in _UNEQUAL for pair in ((j, y), (y, j))}
        factor = sp.powsimp(replaced(body, apart) * sp.exp(-z[j]), combine="exp")
        if tuple(limits) != ends or j in free_variables(factor):
            return expr
        return substitute(body, {j: y}) + factor * sp.exp(rivals)

    pooled = split(value)
    entries = pooled.atoms(sp.Indexed) - {z[y]}
    if pooled.has(sp.Sum, sp.Product) or any(entry.indices != (y,) for entry in entries):
        return None
    names = {entry: sp.Dummy(entry.base.name, real=True) for entry in entries}
    shifted = replaced(pooled, {z[y]: margin + rivals, **names})
    alone = substitute(shifted, {rivals: sp.S.Zero})
    facts = tuple(fact for fact in given if not fact.has(sp.Indexed))
    if not alone.has(margin) or not proves(shifted, alone, facts):
        return None
    tables = {name: entry.base for entry, name in names.items()}
    return Margin(OneScore(alone, margin, y, facts), int(ends[0]), tables)
