"""The paths that solvers take."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import sympy as sp

import derive
from derive.render.formula import text
from numeric.plots import canvas

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# A diverging path is cut where it is this many times as far from the start as the others reach.
_RUNAWAY = 3.0


def descent(
    objective: sp.Expr,
    start: Mapping[sp.Symbol, float],
    *,
    rate: float | Sequence[float],
    steps: int = 20,
    newton: bool = True,
    title: str = "",
    ax: Axes | None = None,
) -> Figure:
    """Draw the derived steps of gradient descent and of Newton's method, with no safeguards.

    Args:
        objective: A formula in one symbol, drawn as a graph, or in two, drawn as contours.
        start: The first point.
        rate: The step size of gradient descent, or several to compare.
        steps: How many steps each method takes.
        newton: Whether to draw Newton's path too.
        title: Shown above the plot.
        ax: The axes to draw on, in place of a new figure.
    """
    variables, objective = list(start), canvas.formula(objective)
    if len(variables) not in (1, 2):
        raise ValueError(f"start must give one or two variables: got {len(variables)}")
    f = canvas.function(objective, variables)
    slope = canvas.function(derive.gradient(objective, variables), variables)
    moves: dict[str, Any] = {
        f"descent, α = {size:g}": lambda p, size=size: -size * slope(*p).ravel()
        for size in map(float, np.atleast_1d(rate))
    }
    if newton:
        curvature = canvas.function(derive.hessian(objective, variables), variables)
        moves["Newton"] = lambda p: -np.linalg.solve(curvature(*p), slope(*p).ravel())
    origin = np.array([float(value) for value in start.values()])
    paths = {label: _walk(origin, move, steps) for label, move in moves.items()}
    low, high = _window(origin, list(paths.values()), f)
    names = [text(variable) for variable in variables]
    ax = canvas.axes(ax, names[0], "".join(names[1:]))
    _backdrop(ax, f, low, high)
    for place, (label, points) in enumerate(paths.items()):
        up = points[:, 1] if len(variables) == 2 else f(points[:, 0])
        ax.plot(points[:, 0], up, marker="o", markersize=3.5, label=label, **canvas.style(place))
    canvas.mark(ax, origin[0], origin[1] if len(variables) == 2 else f(origin[0]), "start")
    return canvas.finish(ax, title)


def _walk(origin: np.ndarray, move: Any, steps: int) -> np.ndarray:
    """The points of an iteration, as far as they exist."""
    points = [origin]
    for _ in range(steps):
        try:
            with np.errstate(all="ignore"):
                point = points[-1] + move(points[-1])
        except np.linalg.LinAlgError:
            break
        # Beyond this, matplotlib's own arithmetic overflows.
        if not (np.abs(point) < 1e30).all():
            break
        points.append(point)
    return np.array(points)


def _window(origin: np.ndarray, paths: list[np.ndarray], f: Any) -> tuple[np.ndarray, np.ndarray]:
    """The corners of a box around all paths that end lower, and the opening of the others."""
    falling = [path for path in paths if f(*path[-1]) <= f(*origin)]
    core = np.vstack([origin, *falling, *(path[:3] for path in paths if not falling)])
    points = np.vstack([origin, *paths])
    distances = np.linalg.norm(points - origin, axis=1)
    shown = points[distances <= _RUNAWAY * np.linalg.norm(core - origin, axis=1).max()]
    low, high = shown.min(axis=0), shown.max(axis=0)
    margin = 0.2 * (high - low) + 0.05 * ((high - low).max() or 20.0)
    return low - margin, high + margin


def _backdrop(ax: Axes, f: Any, low: np.ndarray, high: np.ndarray) -> None:
    lines = np.linspace(low, high, 161).T
    if len(lines) == 1:
        ax.plot(lines[0], f(lines[0]), color=canvas.INK, linewidth=1.2)
        ax.set_ylim(ax.get_ylim())
    else:
        heights = f(*np.meshgrid(*lines))
        levels = np.unique(np.nanquantile(heights, np.linspace(0.06, 0.97, 12) ** 2))
        ax.contour(
            *lines, heights, levels, colors=canvas.INK, alpha=0.3, linewidths=0.7, linestyles="-"
        )
        ax.set_ylim(low[1], high[1])
    ax.set_xlim(low[0], high[0])


def trace(solutions: Any, *, title: str = "", ax: Axes | None = None) -> Figure:
    """Draw the size of the gradient at each step, on a logarithmic scale.

    Args:
        solutions: A result of ``numeric.minimize``, or a mapping from labels to several.
        title: Shown above the plot.
        ax: The axes to draw on, in place of a new figure.
    """
    several = solutions if isinstance(solutions, Mapping) else {"": solutions}
    ax = canvas.axes(ax, "step", "‖gradient‖")
    for place, (label, solution) in enumerate(several.items()):
        norms = np.asarray(solution.trace.gradient_norms)
        marker = "o" if len(norms) < 60 else ""
        ax.plot(norms, marker=marker, markersize=3.5, label=str(label), **canvas.style(place))
    ax.set_yscale("log")
    # Below this, a gradient is rounding error.
    bottom, top = ax.get_ylim()
    largest = ax.dataLim.ymax
    ax.set_ylim(max(bottom, 1e-17 * largest), min(top, 10 * largest))
    ax.locator_params(axis="x", integer=True)
    return canvas.finish(ax, title)
