"""What every plot shares: its axes, its colours, and a formula's values along a line."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from functools import partial
from textwrap import fill
from typing import TYPE_CHECKING, Any

import numpy as np
import sympy as sp

from derive.derivation import Derivation
from derive.render.formula import text
from derive.terms.binding import free_variables, substitute
from derive.terms.claim import term
from numeric.codegen import lambdify
from numeric.codegen.prepare import result_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Formulas = Any
Values = Mapping[sp.Symbol, float] | None

# Mid tones, which show on white and on dark grey. Dashes tell the lines apart without colour.
COLOURS = ("#2f86d6", "#e0731d", "#1fa37c", "#c75bb3", "#d9484c", "#8d7be0", "#a88f12", "#2ca8bd")
DASHES = ("-", "--", "-.", ":")
# Black is the ink, which the site replaces with the page's text colour.
INK = "black"
SAMPLES = 801
# About so many characters fit across a figure, and a line's sample takes the room of so many.
_ACROSS, _SAMPLE = 58, 7
MAX_INTEGERS = 100_000
# The pad is the room for the ticks and the label of the horizontal axis.
_LEGEND: dict[str, Any] = {
    "bbox_to_anchor": (0.5, 0),
    "borderaxespad": 3.6,
    "frameon": False,
    "columnspacing": 1.0,
    "handlelength": 1.7,
    "handletextpad": 0.5,
}


def axes(ax: Axes | None, across: str, up: str = "", height: float = 3.4) -> Axes:
    """``ax``, or the axes of a new figure, with labels."""
    if ax is None:
        ax = _new_axes(height)
    ax.spines[["top", "right"]].set_visible(False)
    # Ticks that depended on the size of the axes could outgrow the margin that was left for them.
    ax.locator_params(nbins=7)
    ax.set_xlabel(across, parse_math=False)
    ax.set_ylabel(up, parse_math=False)
    return ax


def _new_axes(height: float) -> Axes:
    try:
        from matplotlib import pyplot
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            "numeric.plots needs matplotlib: install the 'plot' extra"
        ) from error
    figure, ax = pyplot.subplots(figsize=(4.9, height), layout="constrained")
    if "inline" in pyplot.get_backend():
        # A notebook shows a cell's value and then each open figure. Once shown, this one closes.
        figure._repr_html_ = partial(pyplot.close, figure)  # type: ignore[method-assign]
    return ax


def finish(ax: Axes, title: str) -> Figure:
    """Add the title and the legend, which goes under the axes so that it hides nothing."""
    ax.set_title(title, parse_math=False)
    # The axes may be in a subfigure, whose own figure is the whole.
    figure: Any = ax.figure.figure
    handles, labels = ax.get_legend_handles_labels()
    if labels:
        labels = [fill(label, _ACROSS - _SAMPLE) for label in labels]
        rows = math.ceil(len(labels) / max(1, _ACROSS // (max(map(len, labels)) + _SAMPLE)))
        columns = math.ceil(len(labels) / rows)
        legend = ax.legend(handles, labels, loc="upper center", ncols=columns, **_LEGEND)
        for label in legend.get_texts():
            label.set_parse_math(False)
        # A long legend would squeeze the axes to nothing.
        if (lines := rows + "".join(labels).count("\n")) > 3:
            figure.set_figheight(max(figure.get_figheight(), 2.9 + 0.22 * lines))
    return figure


def style(place: int) -> dict[str, Any]:
    """The look of the ``place``-th line."""
    return {"color": COLOURS[place % len(COLOURS)], "linestyle": DASHES[place % len(DASHES)]}


def labelled(formulas: Formulas) -> dict[str, sp.Basic]:
    """One formula, a list or a mapping of them, as a mapping from labels."""
    if isinstance(formulas, Mapping):
        return {str(label): formula(value) for label, value in formulas.items()}
    listed = formulas if isinstance(formulas, list | tuple) else [formulas]
    return {text(expr): expr for expr in map(formula, listed)}


def formula(value: Any) -> sp.Basic:
    """An expression, or the result of a derivation."""
    return term(result_of(value) if isinstance(value, Derivation) else value)


def fixed(expr: Any, variables: Sequence[sp.Symbol], values: Values) -> sp.Basic:
    """``expr`` with ``values`` put in, which must leave nothing free but ``variables``."""
    numbers = {symbol: term(value) for symbol, value in (values or {}).items()}
    expr = substitute(formula(expr), numbers)
    if loose := sorted(map(str, free_variables(expr) - set(variables))):
        raise ValueError(f"cannot draw {text(expr)} without a value for {', '.join(loose)}")
    return expr


def function(expr: Any, variables: Sequence[sp.Symbol], values: Values = None) -> Any:
    """An expression or a derivation, as a function of arrays."""
    return lambdify(list(variables), fixed(expr, variables, values))


def grid(x: sp.Symbol, low: float, high: float) -> np.ndarray:
    """The points at which to sample. They include 0, where penalties have their corners."""
    low, high = float(low), float(high)
    if not (np.isfinite([low, high]).all() and low < high):
        raise ValueError(f"the range of {x} must be finite, with low < high: got {low}, {high}")
    if x.is_integer:
        if high - low > MAX_INTEGERS:
            raise ValueError(f"the range of {x} holds over {MAX_INTEGERS} integers")
        return np.arange(np.ceil(low), np.floor(high) + 1)
    # Rounded, so that a sample falls on a corner at 1 and not just beside it.
    places = 13 - min(math.floor(math.log10(high - low)), 0)
    return np.union1d(np.linspace(low, high, SAMPLES).round(places), [0.0] * (low < 0 < high))


def draw(ax: Axes, x: sp.Symbol, xs: np.ndarray, ys: np.ndarray, **look: Any) -> None:
    """Draw a graph, with dots for an integer variable, and with its jumps left open."""
    if x.is_integer:
        ax.plot(xs, ys, **{**look, "linestyle": "", "marker": "o", "markersize": 4})
        return
    ys = np.where(np.isfinite(ys), ys, np.nan)
    rise = np.nan_to_num(np.abs(np.diff(ys)))
    # A steep slope changes little from one step to the next; a jump is far above its neighbours.
    padded = np.pad(rise, 1, mode="edge")
    nearby = np.minimum(padded[:-2], padded[2:])
    jumps = (rise > 30 * nearby) & (rise > 0.02 * rise.sum())
    cuts = np.flatnonzero(jumps) + 1
    ax.plot(np.insert(xs, cuts, np.nan), np.insert(ys, cuts, np.nan), **look)
    alone = np.flatnonzero(jumps[:-1] & jumps[1:]) + 1
    ax.plot(xs[alone], ys[alone], "o", color=look["color"], markersize=5)


def mark(ax: Axes, x: float, y: float, label: str = "", colour: str = INK) -> None:
    """Draw a point, and its label if it has one."""
    ax.plot([x], [y], "o", color=colour, markersize=5, zorder=5, clip_on=False)
    if label:
        ax.annotate(label, (x, y), xytext=(5, 6), textcoords="offset points", parse_math=False)
