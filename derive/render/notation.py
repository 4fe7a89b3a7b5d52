"""The two alphabets that one printer writes in: a line of Unicode text, and LaTeX."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

from derive.render.names import GREEK, Name


class Level(IntEnum):
    """How tightly a printed formula holds together."""

    CLAUSE = 0
    OR = 1
    AND = 2
    RELATION = 3
    SUM = 4
    ENTRYWISE = 5
    QUOTIENT = 6
    PRODUCT = 7
    POWER = 8
    ATOM = 9


class Gap(IntEnum):
    """What must stand between a factor and its neighbour."""

    NONE = 0
    SPACE = 1
    DOT = 2


@dataclass(frozen=True)
class Piece:
    """A printed formula, and what its neighbours must know about it.

    Attributes:
        open: Whether it would swallow a factor written after it, as ``Σ x`` does.
        callable: Whether it would be taken for a function if a bracket followed.
        subscripted: Whether it has a subscript, and so needs brackets to take another.
    """

    text: str
    level: Level = Level.ATOM
    before: Gap = Gap.NONE
    after: Gap = Gap.NONE
    open: bool = False
    callable: bool = False
    subscripted: bool = False

    def __str__(self) -> str:
        return self.text


_RAISED = dict(
    zip(
        "0123456789+−-=()abcdefghijklmnoprstuvwxyzABDEGHIJKLMNOPRUW",
        "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁼⁽⁾ᵃᵇᶜᵈᵉᶠᵍʰⁱʲᵏˡᵐⁿᵒᵖʳˢᵗᵘᵛʷˣʸᶻᴬᴮᴰᴱᴳᴴᴵᴶᴷᴸᴹᴺᴼᴾᴿᵁᵂ",
        strict=True,
    )
)
_LOWERED = dict(
    zip("0123456789+−-=()aehijklmnoprstuvx", "₀₁₂₃₄₅₆₇₈₉₊₋₋₌₍₎ₐₑₕᵢⱼₖₗₘₙₒₚᵣₛₜᵤᵥₓ", strict=True)
)
_COMBINING = {"hat": "\u0302", "bar": "\u0304", "tilde": "\u0303", "dot": "\u0307", "vec": "\u20d7"}


def _shifted(text: str, table: dict[str, str]) -> str | None:
    tight = text.replace(" ", "")
    # Whole words are hard to read in these small letters.
    fits = set(tight) <= table.keys() and not re.search(r"[a-z]{3}\(|[a-z]{4}", tight)
    return "".join(table[c] for c in tight) if fits else None


def _run_together(indices: Sequence[str]) -> str:
    """The indices as one subscript. Commas part them if one is long, or they look like ``2i``."""
    tight = "".join(indices)
    return (
        tight if len(tight) == len(indices) and not re.search(r"\d\D", tight) else ",".join(indices)
    )


class Text:
    """One line of Unicode, for terminals."""

    typeset = False
    gaps = ("", " ", "·")

    def sign(self, glyph: str) -> str:
        """A mathematical sign, given as its Unicode glyph."""
        return glyph

    def words(self, prose: str) -> str:
        """Prose inside a formula, with the spaces around it."""
        return prose

    def operator(self, word: str) -> str:
        """An upright name such as ``log``."""
        return word

    def stem(self, name: Name) -> str:
        """The letters of a name with their accent."""
        return name.stem + _COMBINING.get(name.accent, "")

    def label(self, text: str) -> str:
        """The subscript or superscript that is part of a name."""
        return text

    def fence(self, text: str, left: str = "(", right: str = ")") -> str:
        return f"{left}{text}{right}"

    def bracket(self, piece: Piece, level: Level = Level.ATOM, *, closed: bool = False) -> Piece:
        """``piece``, in brackets if it is looser than ``level``, or open where it must not be."""
        loose = piece.level < level or (closed and piece.open)
        return Piece(self.fence(piece.text)) if loose else piece

    def above(self, base: Piece, script: str) -> Piece:
        small = _shifted(script, _RAISED)
        if small:
            return Piece(base.text + small, Level.POWER, base.before, min(base.after, Gap.SPACE))
        script = script if len(script) == 1 else f"({script})"
        return Piece(f"{base}^{script}", Level.POWER, base.before, Gap.DOT)

    def below(self, base: Piece, script: str) -> Piece:
        small = _shifted(script, _LOWERED)
        if small:
            return replace(base, text=base.text + small, subscripted=True)
        script = script if script.isalpha() else f"({script})"
        after = Gap.DOT if script[1:] else Gap.SPACE
        return replace(base, text=f"{base}_{script}", after=after, subscripted=True)

    def entry(self, base: Piece, indices: Sequence[str]) -> Piece:
        if len(indices) == len(indices[0]) == 1:
            return self.below(base, indices[0])
        small = _shifted(_run_together(indices), _LOWERED)
        return replace(
            base, text=base.text + (small or f"[{', '.join(indices)}]"), subscripted=True
        )

    def mark(self, base: Piece, glyph: str) -> Piece:
        """A transpose or a star."""
        return replace(base, text=base.text + glyph, level=Level.POWER)

    def fraction(self, top: Piece, bottom: Piece) -> Piece:
        if (top.text, bottom.text) == ("1", "2"):
            return Piece("½", Level.PRODUCT, Gap.DOT)
        top = self.bracket(top, Level.PRODUCT, closed=True)
        return Piece(f"{top}/{self.bracket(bottom, Level.POWER)}", Level.QUOTIENT, top.before)

    def root(self, piece: Piece) -> Piece:
        if piece.level is Level.ATOM and not piece.text.endswith(")"):
            return Piece(f"√{piece}", Level.POWER, after=Gap.DOT)
        return Piece(f"√({piece})", Level.POWER)

    def big(self, glyph: str, lower: str, upper: str) -> str:
        """The sign of a sum, a product or an integral, with its limits."""
        small = _shifted(lower, _LOWERED), _shifted(upper, _RAISED)
        return f"{glyph}{small[0]}{small[1]}" if all(small) else f"{glyph}[{lower}…{upper}]"

    def under(self, word: str, script: str) -> str:
        """An operator such as ``lim``, with what is written under it."""
        return f"{word}[{script}]"

    def binomial(self, top: Piece, bottom: Piece) -> Piece:
        return Piece(f"C({top}, {bottom})", before=Gap.SPACE, after=Gap.SPACE)

    def cases(self, rows: Sequence[tuple[str, str]]) -> Piece:
        return Piece("{" + "; ".join(f"{value} {when}" for value, when in rows) + "}")

    def followed(self, text: str) -> str:
        """A formula, made ready for a sign to come after it."""
        return text

    def matrix(self, rows: Sequence[Sequence[str]]) -> Piece:
        return Piece("[" + "; ".join(", ".join(row) for row in rows) + "]", before=Gap.SPACE)


_COMMANDS = (
    "≤le ≥ge ≠ne ≈approx ≻succ ⪰succeq ∈in →to ↦mapsto ⇒Rightarrow ⇔Leftrightarrow ∣mid …dots "
    "∪cup ∩cap ∖setminus ∅emptyset ×times ⊙odot ⊗otimes ∞infty ∂partial ∇nabla ∫int ᵀtop "
    "⌊lfloor ⌋rfloor ⌈lceil ⌉rceil {{ }} ‖| ℝmathbb{R} ℤmathbb{Z} 𝟏mathbf{1} "
    "·cdot √surd ½tfrac{1}{2} ±pm ≡equiv ∝propto ∼sim ≺prec ⪯preceq ←leftarrow ∑Sigma ∏Pi ∘circ "
    "∀forall ∃exists ∉notin ⊂subset ⊆subseteq ⊥perp ⟨langle ⟩rangle ℕmathbb{N} ςvarsigma ℏhbar"
)
_SIGNS = {
    **{glyph: rf"\{word}" for word, glyph in GREEK.items()},
    **{entry[0]: "\\" + entry[1:] for entry in _COMMANDS.split()},
    **dict(zip("−′″‴ ", ["-", "'", "''", "'''", r"\,"], strict=True)),
}
_ESCAPES = {
    **{c: "\\" + c for c in "#$%&_{}"},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
}
_ACCENTED = {mark: accent for accent, mark in _COMBINING.items()}
_UP, _DOWN = "".join(_RAISED.values()) + "ᵀ", "".join(_LOWERED.values())
# TeX's text fonts lack these, or have other glyphs in their places, as ¿ for >.
_SYMBOLS = "<>|" + "".join(glyph for glyph in _SIGNS if not glyph.isascii())
_MATHS_IN_PROSE = re.compile(f"(\\w[{''.join(_ACCENTED)}]|[{_UP}]+|[{_DOWN}]+|[{_SYMBOLS}])")
_BIG = {"Σ": r"\sum", "Π": r"\prod", "∫": r"\int"}
_TALL = re.compile(r"\\(frac|sum|prod|int|begin|binom|left)(?![a-z])")
_BUILT_IN = "log exp sin cos tan cot sec csc sinh cosh tanh arcsin arccos arctan det max min lim"


class Latex(Text):
    """LaTeX that needs only amsmath and amssymb."""

    typeset = True
    gaps = (" ", " ", r" \cdot ")

    def sign(self, glyph: str) -> str:
        command = _SIGNS.get(glyph, glyph)
        return command + " " if command[0] == "\\" and command[-1].isalpha() else command

    def words(self, prose: str, command: str = "text") -> str:
        written = ""
        for place, run in enumerate(_MATHS_IN_PROSE.split(re.sub(r"\s", " ", prose))):
            if place % 2:
                written += "{" + self._maths(run).strip() + "}"
            elif run:
                written += rf"\{command}{{{''.join(_ESCAPES.get(c, c) for c in run)}}}"
        return written

    def _maths(self, run: str) -> str:
        """A sign, an accented letter, or a run of small letters, as ``Text`` writes them."""
        if run[-1] in _ACCENTED:
            return self.stem(Name(run[0], _ACCENTED[run[-1]]))
        if run[0] not in _UP + _DOWN:
            return self.sign(run)
        full = (c if c == "ᵀ" else unicodedata.normalize("NFKC", c) for c in run)
        return "{}" + "_^"[run[0] in _UP] + "{" + "".join(map(self.sign, full)) + "}"

    def operator(self, word: str) -> str:
        if word in _BUILT_IN.split():
            return rf"\{word} "
        plain = word.isascii() and word.isalnum()
        return rf"\operatorname{{{word}}}" if plain else self.words(word)

    def stem(self, name: Name) -> str:
        if not name.stem.isalnum():
            text = self.words(name.stem)
        elif name.is_word and name.stem.isascii() and name.stem.isalpha():
            text = rf"\mathrm{{{name.stem}}}"
        else:
            text = self.label(name.stem)
        # \mathbf leaves a small Greek letter as it is.
        face = "boldsymbol" if name.face and name.is_greek else name.face
        text = rf"\{face}{{{text}}}" if face else text
        return rf"\{name.accent}{{{text}}}" if name.accent else text

    def label(self, text: str) -> str:
        def letters(run: str) -> str:
            if run.isascii() and run.isalpha() and len(run) > 2:
                return rf"\mathrm{{{run}}}"
            known = all(c in _SIGNS or (c.isascii() and c.isalnum()) or c in "+-,()*" for c in run)
            return "".join(map(self.sign, run)) if known else self.words(run)

        return "".join(map(letters, re.findall(r"[A-Za-z]+|[^A-Za-z]+", text)))

    def fence(self, text: str, left: str = "(", right: str = ")") -> str:
        left, right = (r"\lvert ", r"\rvert ") if left == "|" else map(self.sign, (left, right))
        if _TALL.search(text) or left == ".":
            return rf"\left{left}{text}\right{right}"
        return f"{left}{text}{right}"

    def above(self, base: Piece, script: str) -> Piece:
        return replace(base, text=f"{base}^{{{script}}}", level=Level.POWER)

    def below(self, base: Piece, script: str) -> Piece:
        return replace(base, text=f"{base}_{{{script}}}", subscripted=True)

    def entry(self, base: Piece, indices: Sequence[str]) -> Piece:
        return self.below(base, _run_together(indices))

    def mark(self, base: Piece, glyph: str) -> Piece:
        return self.above(base, self.sign(glyph).strip())

    def fraction(self, top: Piece, bottom: Piece) -> Piece:
        # Without the dot, 2 times a third would read as two and a third.
        gap = Gap.DOT if top.text.isdigit() and bottom.text.isdigit() else Gap.NONE
        return Piece(rf"\frac{{{top}}}{{{bottom}}}", Level.PRODUCT, gap)

    def root(self, piece: Piece) -> Piece:
        return Piece(rf"\sqrt{{{piece}}}", Level.POWER)

    def big(self, glyph: str, lower: str, upper: str) -> str:
        return f"{_BIG[glyph]}_{{{lower}}}^{{{upper}}}"

    def under(self, word: str, script: str) -> str:
        head = r"\lim" if word == "lim" else rf"\operatorname*{{{word}}}"
        return f"{head}_{{{script}}}"

    def binomial(self, top: Piece, bottom: Piece) -> Piece:
        return Piece(rf"\binom{{{top}}}{{{bottom}}}")

    def cases(self, rows: Sequence[tuple[str, str]]) -> Piece:
        return Piece(self._table("cases", rows), Level.PRODUCT, open=True)

    def followed(self, text: str) -> str:
        # Without a closing brace, the sign would seem to go on with the middle case.
        return self.fence(text, ".", "}") if text.endswith(r"\end{cases}") else text

    def matrix(self, rows: Sequence[Sequence[str]]) -> Piece:
        return Piece(self._table("bmatrix", [[*map(self.followed, row)] for row in rows]))

    def _table(self, kind: str, rows: Sequence[Sequence[str]]) -> str:
        # The empty group keeps a row that opens with a bracket from being read as a length.
        body = r" \\ ".join(" & ".join(row) for row in rows).replace(r"\\ [", r"\\ {}[")
        return rf"\begin{{{kind}}} {body} \end{{{kind}}}"


TEXT, LATEX = Text(), Latex()
