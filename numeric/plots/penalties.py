"""Norm balls, regularisation paths and proximal maps."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
import sympy as sp

import derive
from derive.render.formula import text
from derive.terms.binding import free_variables, fresh
from numeric.plots import canvas
from numeric.plots.canvas import Formulas, Values

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# More columns than this are drawn without a legend.
_MAX_LABELS = 12


def norm_balls(
    orders: Iterable[float] = (0.5, 1, 2),
    *,
    loss: sp.Expr | None = None,
    title: str = "",
    ax: Axes | None = None,
) -> Figure:
    """Draw the sets where ``|w₁|ᵖ + |w₂|ᵖ ≤ 1``, for each order ``p``.

    Args:
        orders: Positive orders; ``math.inf`` gives the square.
        loss: A formula in two symbols. Its best point in each ball is marked, with its contour.
        title: Shown above the plot.
        ax: The axes to draw on, in place of a new figure.
    """
    orders = [float(order) for order in orders]
    if not all(order > 0 for order in orders):
        raise ValueError(f"orders must be positive, or the set has no area to draw: got {orders}")
    symbols = sp.symbols("w_1 w_2") if loss is None else free_variables(canvas.formula(loss))
    variables = sorted(symbols, key=str)
    if len(variables) != 2:
        raise ValueError(f"the loss must be a formula in two symbols: it has {len(variables)}")
    f = None if loss is None else canvas.function(loss, variables)
    ax = canvas.axes(ax, text(variables[0]), text(variables[1]), height=4.0)
    angles = np.linspace(0, 2 * np.pi, 721)
    directions = np.array([np.cos(angles), np.sin(angles)]).round(15)
    edges = [directions / np.linalg.norm(directions, ord=order, axis=0) for order in orders]
    for place, (order, edge) in enumerate(zip(orders, edges, strict=True)):
        ax.plot(*edge, label=f"p = {order:g}".replace("inf", "∞"), **canvas.style(place))
        ax.fill(*edge, color=canvas.style(place)["color"], alpha=0.1, lw=0)
    for rule in (ax.axhline, ax.axvline):
        rule(0, color=canvas.INK, alpha=0.25, linewidth=0.7)
    centre = np.zeros(2) if f is None else _contours(ax, f, edges)
    low, high = np.minimum(centre, 0) - 1.3, np.maximum(centre, 0) + 1.3
    ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), aspect="equal")
    return canvas.finish(ax, title)


def _contours(ax: Axes, f: Any, edges: list[np.ndarray]) -> np.ndarray:
    """Draw the lowest contour that meets each ball. Returns the lowest point that is in view."""
    line = np.linspace(-6, 6, 601)
    heights = f(*np.meshgrid(line, line))
    for place, edge in enumerate(edges):
        colour = canvas.style(place)["color"]
        ball = (edge[:, :, None] * np.linspace(1, 0, 101)).reshape(2, -1)
        best = ball[:, np.nanargmin(f(*ball))]
        ax.contour(line, line, heights, [f(*best)], colors=colour, linewidths=0.9, linestyles="-")
        canvas.mark(ax, best[0], best[1], colour=colour)
    row, column = np.unravel_index(np.nanargmin(heights), heights.shape)
    lowest = line[[column, row]]
    if np.abs(lowest).max() == line[-1]:
        return np.zeros(2)
    canvas.mark(ax, lowest[0], lowest[1])
    return lowest


def path(path: Any, *, title: str = "", ax: Axes | None = None) -> Figure:
    """Draw each coefficient of a ``numeric.fit_path`` against the strength of the penalty."""
    ax = canvas.axes(ax, f"strength of the {path.penalty.upper()} penalty", "coefficient")
    ax.axhline(0, color=canvas.INK, alpha=0.25, linewidth=0.7)
    for place, name in enumerate(path.names):
        look = canvas.style(place)
        look["linestyle"] = canvas.style(place // len(canvas.COLOURS))["linestyle"]
        label = name if len(path.names) <= _MAX_LABELS else ""
        ax.plot(path.strengths, path.coefs[:, place], label=label, **look)
    ax.set_xscale("log")
    return canvas.finish(ax, title)


def prox(
    penalties: Formulas,
    x: sp.Symbol,
    low: float,
    high: float,
    *,
    values: Values = None,
    title: str = "",
    ax: Axes | None = None,
) -> Figure:
    """Derive the proximal map of each penalty in ``x``, and draw it from ``low`` to ``high``.

    The arguments are those of ``curves``. The faint diagonal is the map of no penalty.
    """
    formulas = canvas.labelled(penalties)
    z = fresh(sp.Symbol("z", real=True), [x, *formulas.values()])
    zs = canvas.grid(z, low, high)
    maps = {
        label: canvas.function(derive.prox(canvas.fixed(penalty, [x], values), x, z), [z])
        for label, penalty in formulas.items()
    }
    ax = canvas.axes(ax, text(z), f"prox({text(z)})")
    ax.plot(zs, zs, color=canvas.INK, alpha=0.25, linewidth=0.7)
    for place, (label, shrink) in enumerate(maps.items()):
        canvas.draw(ax, z, zs, shrink(zs), label=label, **canvas.style(place))
    return canvas.finish(ax, title)
