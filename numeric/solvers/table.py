"""Columns of names and numbers as aligned text."""

from __future__ import annotations

from collections.abc import Iterable, Mapping


def table(columns: Mapping[str, Iterable[object]]) -> str:
    """The first column is set flush left and the others flush right; numbers have six digits."""
    padded: list[list[str]] = []
    for title, values in columns.items():
        cells = [title, *(f"{v:.6g}" if isinstance(v, float) else str(v) for v in values)]
        width = max(map(len, cells))
        padded.append([cell.rjust(width) if padded else cell.ljust(width) for cell in cells])
    return "\n".join("  ".join(row) for row in zip(*padded, strict=True))
