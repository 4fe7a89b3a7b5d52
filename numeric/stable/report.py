"""The accuracy report that users see."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from numeric.program.bounds import TOLERANCE
from numeric.program.cascade import Cascade
from numeric.program.functions import textbook
from numeric.program.graph import Graph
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
        rows += [
            (
                m.name,
                f"{m.error:.0e}",
                f"{m.plain_error:.0e}",
                *map(str, (m.forms, m.points, m.slow_points)),
            )  # type: ignore[misc]
            for m in self.measurements
        ]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join(
            "  ".join([name.ljust(widths[0]), *map(str.rjust, rest, widths[1:])])
            for name, *rest in rows
        )


def measure(function: Entrywise, names: Sequence[str]) -> list[Measurement]:
    """A measurement of each of a function's formulas."""
    symbols, principal = function.symbols, function.principal
    found: list[Measurement] = []
    if principal is None:
        return found
    for k, (name, expr, forms) in enumerate(
        zip(names, function.exprs, function.forms, strict=True)
    ):
        columns = Samples(expr, symbols, principal).columns
        fast, references = np.empty(len(columns[0])), (expr, *map(textbook, forms))
        Cascade(symbols, principal, [forms]).run(columns, [fast])
        with np.errstate(all="ignore"):
            plain = interpret([Graph(symbols).lower(expr)], columns)[0]
        ours, written = (
            relative_errors(
                references, symbols, principal, columns, np.broadcast_to(values, fast.shape), 1e-15
            )
            for values in (function(*columns)[k], plain)
        )
        known = ~np.isnan(ours)
        worst = (float(errors[known].max(initial=0)) for errors in (ours, written))
        found.append(
            Measurement(
                name,
                int(known.sum()),
                next(worst),
                next(worst),
                len(forms),
                int(np.isnan(fast[known]).sum()),
            )
        )
    return found
