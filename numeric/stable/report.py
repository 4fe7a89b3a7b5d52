"""The accuracy report that users see."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from numeric.program.bounds import TOLERANCE
from numeric.program.listing import interpret
from numeric.stable.entrywise import Entrywise
from numeric.stable.errors import relative_errors
from numeric.stable.samples import Samples


@dataclass(frozen=True)
class Measurement:
    """How one formula did. An error is the worst, as a share of ``|f| + |x·f′|``.

    Attributes:
        points: The number of points at which the true value is known and finite.
        error: The error of the generated code.
        plain_error: The error of the formula computed as it is written.
        forms: The number of forms that the code tries in float64.
        slow_points: The number of points that needed higher precision.
    """

    name: str
    points: int
    error: float
    plain_error: float
    forms: int
    slow_points: int


@dataclass(frozen=True, repr=False)
class Accuracy:
    """Errors against ball arithmetic, for ``|x|`` from 1e-30 to 800 and at 0. It prints as a table.

    It is truthy if every error is within the tolerance of 1e-13.
    """

    measurements: tuple[Measurement, ...]

    def __bool__(self) -> bool:
        return all(one.error <= TOLERANCE for one in self.measurements)

    def __repr__(self) -> str:
        rows = [("", "worst error", "as written", "forms", "points", "in high precision")]
        for m in self.measurements:
            counts = str(m.forms), str(m.points), str(m.slow_points)
            rows.append((m.name, f"{m.error:.0e}", f"{m.plain_error:.0e}", *counts))
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join(
            "  ".join([name.ljust(widths[0]), *map(str.rjust, rest, widths[1:])])
            for name, *rest in rows
        )


def measure(function: Entrywise, names: Sequence[str]) -> list[Measurement]:
    """A measurement of each of a function's formulas that is not a constant."""
    return [_measured(function, k, names[k]) for k in function.every if function.principals[k]]


def _measured(function: Entrywise, k: int, name: str) -> Measurement:
    symbols, expr, principal = function.symbols, function.exprs[k], function.principals[k]
    forms, columns = function.forms()[k], Samples(expr, symbols, principal).columns
    fast = np.empty(len(columns[0]))
    function.cascade((k,)).run(columns, [fast])
    with np.errstate(all="ignore"):
        plain = np.broadcast_to(interpret([function.graph.lower(expr)], columns)[0], fast.shape)
    ours, written = (
        relative_errors((expr, *forms), symbols, principal, columns, values, 1e-15)
        for values in (function(*columns)[k], plain)
    )
    known = ~np.isnan(ours)
    error, plain_error = (float(errors[known].max(initial=0)) for errors in (ours, written))
    slow = int(np.isnan(fast[known]).sum())
    return Measurement(name, int(known.sum()), error, plain_error, len(forms), slow)
