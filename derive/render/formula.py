"""Formulas and results as a lecturer would write them."""

from __future__ import annotations

from derive.render.display import Displayed
from derive.render.notation import LATEX, TEXT
from derive.render.outline import printer_for


def text(shown: object) -> str:
    """A formula as one line of Unicode text, or a verdict or derivation as several.

    Args:
        shown: A SymPy expression, fact or matrix, a tuple or dict of them, or any result.
    """
    if isinstance(shown, Displayed):
        return repr(shown)
    return printer_for(shown, TEXT).piece(shown).text


def latex(shown: object) -> str:
    """A formula, verdict or derivation as LaTeX, without delimiters. It needs amsmath and amssymb.

    Args:
        shown: A SymPy expression, fact or matrix, a tuple or dict of them, or any result.
    """
    if isinstance(shown, Displayed):
        return shown.latex()
    return printer_for(shown, LATEX).piece(shown).text.strip()
