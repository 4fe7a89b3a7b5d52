"""The central limit theorem, likelihoods and posteriors."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
import sympy as sp

from derive.render.formula import text
from numeric.plots import canvas
from numeric.plots.canvas import Values

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# The law of a sum is worked out on this many points at most.
_MAX_POINTS = 1 << 24
_DEVIATIONS = 4


def clt(
    density: sp.Expr,
    x: sp.Symbol,
    low: float,
    high: float,
    *,
    sizes: Iterable[int] = (1, 2, 8, 32),
    title: str = "",
    ax: Axes | None = None,
) -> Figure:
    """Draw the law of the standardised sample mean against the standard normal density.

    The laws come from convolving the density, with no sampling.

    Args:
        density: The density of one observation, or its mass if ``x`` is declared integer.
        x: Its variable.
        low: The left end of a range that holds at least 99% of the mass.
        high: The right end.
        sizes: The sample sizes to draw.
        title: Shown above the plot.
        ax: The axes to draw on, in place of a new figure.
    """
    xs, spacing = canvas.grid(x, low, high), 1.0
    if not x.is_integer:
        # Midpoints, since a density may be infinite at an end.
        edges, spacing = np.linspace(float(low), float(high), 4001, retstep=True)
        xs = edges[1:] - spacing / 2
    mass = canvas.function(density, [x])(xs) * spacing
    if not ((mass >= 0).all() and 0.99 <= mass.sum() <= 1.01):
        raise ValueError(
            f"the density must have mass 1 from {low} to {high}: it has {mass.sum():.3g}"
        )
    mass /= mass.sum()
    mean = mass @ xs
    deviation = np.sqrt(mass @ (xs - mean) ** 2)
    sizes = list(sizes)
    if not deviation or not all(1 <= n <= _MAX_POINTS // len(xs) for n in sizes):
        raise ValueError(
            f"the law must have spread, and sizes run from 1 to {_MAX_POINTS // len(xs)}"
        )
    ax = canvas.axes(ax, "√N (mean − μ)/σ", "density")
    for place, n in enumerate(sizes):
        length = n * (len(xs) - 1) + 1
        padded = 1 << (length - 1).bit_length()
        law = np.fft.irfft(np.fft.rfft(mass, padded) ** n, padded)[:length]
        scale = deviation * np.sqrt(n)
        zs = (n * (xs[0] - mean) + spacing * np.arange(length)) / scale
        shown = np.abs(zs) <= _DEVIATIONS
        look = canvas.style(place)
        if x.is_integer:
            look.update(marker="o", markersize=3, linewidth=0.8)
        ax.plot(zs[shown], law[shown] * scale / spacing, label=f"N = {n}", **look)
    z = sp.Symbol("z", real=True)
    zs = canvas.grid(z, -_DEVIATIONS, _DEVIATIONS)
    normal = canvas.function(sp.exp(-(z**2) / 2) / sp.sqrt(2 * sp.pi), [z])(zs)
    ax.fill_between(zs, normal, color=canvas.INK, alpha=0.15, lw=0, label="normal")
    ax.set_ylim(0, min(ax.get_ylim()[1], 1.3))
    return canvas.finish(ax, title)


def posterior(
    likelihood: sp.Expr,
    parameter: sp.Symbol,
    low: float,
    high: float,
    *,
    prior: sp.Expr | None = None,
    values: Values = None,
    title: str = "",
    ax: Axes | None = None,
) -> Figure:
    """Draw a likelihood and, given a ``prior``, the posterior too, and mark their peaks.

    Each curve is scaled to area 1 from ``low`` to ``high``, so constant factors do not matter.
    """
    shapes = {"likelihood": canvas.formula(likelihood)}
    if prior is not None:
        shapes["prior"] = canvas.formula(prior)
        shapes["posterior"] = shapes["likelihood"] * shapes["prior"]
    xs = canvas.grid(parameter, low, high)
    lines = {}
    for label, shape in shapes.items():
        ys = canvas.function(shape, [parameter], values)(xs)
        ys = np.where(np.isfinite(ys), ys, np.nan)
        area = np.nansum(ys) if parameter.is_integer else np.trapezoid(np.nan_to_num(ys), xs)
        if not area > 0 or (ys < 0).any():
            raise ValueError(
                f"the {label} must be positive, and not underflow, from {low} to {high}"
            )
        lines[label] = ys / area
    ax = canvas.axes(ax, text(parameter), "scaled to area 1")
    # The samples place a peak to within a hundredth of the range.
    places = 2 - math.floor(math.log10(high - low))
    for place, (label, ys) in enumerate(lines.items()):
        look, peak = canvas.style(place), np.nanargmax(ys)
        if label != "prior":
            label += f", peak at {xs[peak].round(places):.10g}"
            canvas.mark(ax, xs[peak], ys[peak], colour=look["color"])
        canvas.draw(ax, parameter, xs, ys, label=label, **look)
    ax.set_ylim(bottom=0)
    return canvas.finish(ax, title)
