"""How results show themselves in a terminal, in Jupyter and as LaTeX."""

from __future__ import annotations

from typing import Any


class Displayed:
    """Gives a result its printed forms. The printers load when one is first asked for."""

    def __repr__(self) -> str:
        from derive.render import notation, outline, plain

        return plain.write(outline.outline(self, notation.TEXT))

    def latex(self, *, paragraphs: bool = False) -> str:
        """One ``aligned`` block, to be put inside display maths.

        Args:
            paragraphs: Whether to write paragraphs in its place, which may run over several pages.
        """
        from derive.render import notation, outline, tex

        return tex.write(outline.outline(self, notation.LATEX), paragraphs=paragraphs)

    def html(self) -> str:
        """HTML with MathML, laid out by the style sheet ``derive/render/derive.css``."""
        from derive.render import html, notation, outline

        return html.write(outline.outline(self, notation.LATEX))

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(repr(self))

    def _repr_latex_(self) -> str:
        # A notebook shows the HTML, and takes this only when it is exported through TeX.
        return self.latex(paragraphs=True)

    def _repr_html_(self) -> str:
        from derive.render.html import for_notebook

        return for_notebook(self.html(), repr(self))
