"""Matplotlib figures as inline SVG that takes its ink from the page, light or dark."""

from __future__ import annotations

import io
import re
import sys
from html import escape
from typing import Any


def is_figure(value: object) -> bool:
    """Whether ``value`` is a figure, without loading matplotlib for a page that has none."""
    module = sys.modules.get("matplotlib.figure")
    return module is not None and isinstance(value, module.Figure)


def svg(figure: Any) -> str:
    """The figure, with black as the page's text colour and white as its background."""
    from matplotlib import pyplot, rc_context

    saved = io.StringIO()
    with rc_context({"svg.hashsalt": "derive", "svg.fonttype": "path"}):
        unsigned = dict.fromkeys(["Creator", "Date", "Format", "Type"])
        figure.savefig(
            saved, format="svg", transparent=True, bbox_inches="tight", metadata=unsigned
        )
    pyplot.close(figure)
    drawing = saved.getvalue().partition("<svg")[2]
    # Its style element would apply to the whole page; page.css says the same of figures alone.
    drawing = re.sub(r"<style.*?</style>|<!--.*?-->", "", drawing, flags=re.DOTALL)
    drawing = drawing.replace(": #000000", ": currentColor")
    drawing = drawing.replace(": #ffffff", ": var(--md-default-bg-color, #fff)")
    label = figure.get_label() or "; ".join(filter(None, (a.get_title() for a in figure.axes)))
    return f'<svg role="img" aria-label="{escape(label or "A plot")}"' + re.sub(
        r"\s+", " ", drawing
    )
