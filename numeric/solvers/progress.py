"""A progress line for long runs, on a terminal only."""

from __future__ import annotations

from time import monotonic
from typing import Any, Self

_PATIENCE = 2.0  # seconds before anything is shown


class Progress:
    """Counts steps. It costs a clock reading until the run has gone on for a while."""

    def __init__(self, title: str, total: int | None = None, unit: str = " steps") -> None:
        self._options = {"desc": title, "total": total, "unit": unit}
        self._due = monotonic() + _PATIENCE
        self._count = 0
        self._bar: Any = None

    def advance(self, objective: float) -> None:
        self._count += 1
        if self._bar is not None:
            self._bar.set_postfix_str(f"objective {objective:.10g}", refresh=False)
            self._bar.update()
        elif monotonic() >= self._due:
            from tqdm import tqdm

            self._bar = tqdm(**self._options, initial=self._count, disable=None, leave=False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._bar is not None:
            self._bar.close()
