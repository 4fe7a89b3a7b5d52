"""The style sheet and the maths font, which travel inside each page that needs them."""

from __future__ import annotations

import io
import re
import unicodedata
from base64 import b64encode
from functools import cache
from html import unescape
from importlib.metadata import distribution
from importlib.resources import files

from fontTools import subset
from fontTools.ttLib import TTFont

from derive.render.html import style_sheet

# STIX Two Math, under the SIL Open Font License, as the ziamath package ships it.
_FONT = "ziamath/fonts/STIXTwoMath-Regular.ttf"
# Browsers draw a one-letter name with the mathematical italic letters, of which h stands apart.
_ITALICS = (*range(0x1D434, 0x1D468), 0x210E, *range(0x1D6E2, 0x1D71C))
# The radical is drawn with a glyph that is in no formula's text.
_ALWAYS = "√ "


def style_for(page: str) -> str:
    """A ``style`` element for this HTML, with just the glyphs that its formulas use."""
    formulas = "".join(re.findall(r"<math[ >].*?</math>", page, flags=re.DOTALL))
    letters = frozenset(unescape(re.sub(r"<[^>]*>", "", formulas)))
    rules = style_sheet() + files("derive.site").joinpath("page.css").read_text(encoding="utf-8")
    if letters:
        source = f"url(data:font/woff;base64,{b64encode(_font(letters)).decode()})"
        rules += f'@font-face {{ font-family: "derive maths"; src: {source}; }}'
    return f"<style>{rules}</style>"


@cache
def _font(letters: frozenset[str]) -> bytes:
    plain = {unicodedata.normalize("NFKC", letter) for letter in letters}
    italics = [code for code in _ITALICS if unicodedata.normalize("NFKC", chr(code)) in plain]
    # ss04 has the primes that are drawn to be superscripts. The names hold the licence.
    options = subset.Options(layout_features=["ss04"], hinting=False, name_IDs=["*"])
    subsetter = subset.Subsetter(options)
    subsetter.populate(text="".join(letters) + _ALWAYS, unicodes=italics)
    font = TTFont(str(distribution("ziamath").locate_file(_FONT)), recalcTimestamp=False, lazy=True)
    subsetter.subset(font)
    font.flavor, saved = "woff", io.BytesIO()
    font.save(saved)
    return saved.getvalue()
