"""Graphs of formulas in one variable."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import sympy as sp

import derive
from derive.render.formula import text
from numeric.plots import canvas
from numeric.plots.canvas import Formulas, Values

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def curves(
    formulas: Formulas,
    x: sp.Symbol,
    low: float,
    high: float,
    *,
    values: Values = None,
    ylim: tuple[float, float] | None = None,
    points: Iterable[Sequence[Any]] = (),
    title: str = "",
    ax: Axes | None = None,
) -> Figure:
    """Draw formulas against ``x``, from ``low`` to ``high``.

    Args:
        formulas: An expression or derivation, a list of them, or a mapping from labels to them.
        x: The variable. If it is declared integer, the graph is drawn as dots.
        low: The left end.
        high: The right end.
        values: Numbers for the other symbols.
        ylim: The range of the vertical axis.
        points: Points to mark, each ``(x, y)`` or ``(x, y, label)``.
        title: Shown above the plot.
        ax: The axes to draw on, in place of a new figure.
    """
    xs = canvas.grid(x, low, high)
    lines = {
        label: canvas.function(expr, [x], values)(xs)
        for label, expr in canvas.labelled(formulas).items()
    }
    ax = canvas.axes(ax, text(x))
    for place, (label, ys) in enumerate(lines.items()):
        canvas.draw(ax, x, xs, ys, label=label, **canvas.style(place))
    for across, up, *label_of_point in points:
        canvas.mark(ax, float(across), float(up), *label_of_point)
    if ylim:
        ax.set_ylim(ylim)
    return canvas.finish(ax, title)


def chord(
    expr: sp.Expr,
    x: sp.Symbol,
    low: float,
    high: float,
    *,
    between: tuple[float, float],
    values: Values = None,
    title: str = "",
    ax: Axes | None = None,
) -> Figure:
    """Draw a graph and its chord ``between`` two values of ``x``.

    No chord of a convex function lies under its graph; where this one does, the gap is shaded.
    """
    xs, f = canvas.grid(x, low, high), canvas.function(expr, [x], values)
    under = canvas.grid(x, *sorted(between))
    ends = under[[0, -1]]
    line = np.interp(under, ends, f(ends))
    ax = canvas.axes(ax, text(x))
    canvas.draw(ax, x, xs, f(xs), label=text(canvas.formula(expr)), **canvas.style(0))
    ax.plot(ends, f(ends), marker="o", label="chord", **canvas.style(1))
    ax.fill_between(
        under, line, np.maximum(line, f(under)), color=canvas.COLOURS[4], alpha=0.3, lw=0
    )
    return canvas.finish(ax, title)


def taylor(
    expr: sp.Expr,
    x: sp.Symbol,
    low: float,
    high: float,
    *,
    at: float = 0,
    orders: Iterable[int] = (1, 2, 3),
    title: str = "",
    ax: Axes | None = None,
) -> Figure:
    """Draw a formula with its Taylor polynomials of the given ``orders``, about ``at``."""
    expr = canvas.formula(expr)
    xs, f = canvas.grid(x, low, high), canvas.function(expr, [x])
    polynomials = {order: derive.taylor(expr, x, at=at, order=order) for order in orders}
    ax = canvas.axes(ax, text(x))
    canvas.draw(ax, x, xs, f(xs), label=text(expr), color=canvas.INK, linewidth=2)
    # The polynomials run off far from the point, so the formula alone sets the scale.
    bottom, top = ax.get_ylim()
    ax.set_ylim(bottom - 0.3 * (top - bottom), top + 0.3 * (top - bottom))
    for place, (order, polynomial) in enumerate(polynomials.items()):
        ys = canvas.function(polynomial, [x])(xs)
        canvas.draw(ax, x, xs, ys, label=f"order {order}", **canvas.style(place))
    canvas.mark(ax, float(at), float(f(float(at))))
    return canvas.finish(ax, title)
