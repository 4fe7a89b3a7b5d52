"""What each LaTeX command and each character is to the grammar."""

from __future__ import annotations

import unicodedata


def _table(rows: str) -> dict[str, str]:
    """Rows of "meaning spelling spelling …", as a map from each spelling to its meaning."""
    split = [row.split() for row in rows.split(" ; ")]
    return {spelling: row[0] for row in split for spelling in row}


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _greek() -> dict[str, str]:
    names = (
        "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
        "upsilon phi chi psi omega"
    )
    letters = {}
    for name in names.split():
        official = name.upper().replace("LAMBDA", "LAMDA")
        letters[f"\\{name}"] = unicodedata.lookup(f"GREEK SMALL LETTER {official}")
        letters[f"\\{name.title()}"] = unicodedata.lookup(f"GREEK CAPITAL LETTER {official}")
    return {f"\\var{name[1:]}": letter for name, letter in letters.items()} | letters


SIGNS = {
    "NAME": _greek()
    | _table(
        r"ℓ \ell ; ∞ \infty \infin ; ⊤ \top \intercal ; ∅ \emptyset \varnothing ; † \dagger ; "
        r"# \# ; ⊥ \bot ; ° \degree ; φ \varphi ; ϕ \phi ; ε ϵ ; Δ \triangle ∆ ; ? ; P \Pr ; "
        r"ℝ \R \Re \Reals \reals ; ℕ \N ; ℤ \Z ; 𝔼 \E ; □ \square \Box ; ħ \hbar"
    ),
    "REL": _table(
        r"= ＝ ; := \coloneqq \triangleq \doteq \defeq ≔ ≜ ; =: \eqqcolon ; ≡ \equiv ; < \lt ; "
        r"> \gt ; ≤ \le \leq \leqslant \leqq ⩽ ; ≥ \ge \geq \geqslant \geqq ⩾ ; ≠ \ne \neq ; "
        r"≈ \approx \simeq \cong \approxeq ; ∝ \propto ; ∼ \sim ; ∈ \in ; ∉ \notin ; ∋ \ni ; "
        r"← \leftarrow \gets \longleftarrow ; → \to \rightarrow \longrightarrow \downarrow "
        r"\uparrow ; ↦ \mapsto ; ⊂ \subset \subseteq ; ⊃ \supset \supseteq ; ≻ \succ ; "
        r"⪰ \succeq \succcurlyeq ; ≺ \prec ; ⪯ \preceq ; ≪ \ll ; ≫ \gg ; ⟂ \perp ; "
        r"≲ \lesssim \lessapprox ; ≳ \gtrsim \gtrapprox ; ↔ \leftrightarrow"
    ),
    "SIGN": _table(r"+ ; - − – ; ± \pm ; ∓ \mp"),
    "MUL": _table(
        r"· \cdot \cdotp \bullet ⋅ ; * \ast \star ∗ ; × \times ; / \div ÷ ; ⊙ \odot ; ∘ \circ ; "
        r"⊗ \otimes ; ⊕ \oplus ; ⊘ \oslash ; ∪ \cup ; ∩ \cap ; ∖ \setminus \backslash ; "
        r"mod \bmod \mod"
    ),
    "LOGIC": _table(r"∧ \wedge \land ; ∨ \vee \lor"),
    "IMPLIES": _table(
        r"⇒ \Rightarrow \Longrightarrow \implies \therefore ; ⇐ \Leftarrow \because ; "
        r"⇔ \Leftrightarrow \Longleftrightarrow \iff"
    ),
    "SEP": _table(r", ， 、 ; : \colon ： ; ∀ \forall ; ∃ \exists \exist") | {";": ";", "；": ";"},
    "OPERATOR": _table(
        r"Σ \sum ∑ ; Π \prod ∏ ; ∫ \int ; ∬ \iint \iiint \oint ; ⋃ \bigcup \bigvee ; "
        r"⋂ \bigcap \bigwedge ; ∂ \partial ; ∇ \nabla ; ¬ \neg \lnot"
    ),
    "DOTS": _table(r"… \ldots \cdots \dots \dotsc \dotsb \vdots \ddots ⋯"),
    "OPEN": _table(r"( （ ; [ \lbrack ; ⦃ \{ \lbrace ; ⟨ \langle ; ⌊ \lfloor ; ⌈ \lceil"),
    "CLOSE": _table(r") ） ; ] \rbrack ; ⦄ \} \rbrace ; ⟩ \rangle ; ⌋ \rfloor ; ⌉ \rceil"),
    "BAR": _table(r"| \vert \lvert \rvert ; ‖ \| \Vert \lVert \rVert \parallel ∥"),
    "MID": _table(r"| \mid ∣"),
    "POSTFIX": _table(r"' \prime ’ ′ ; ! ; % \%"),
    "GAP": _table(r"\quad \qquad \hfill"),
    "STOP": _table(". 。"),
    "AMP": _table("&"),
    "ROW": _table(r"\\ \cr \newline"),
}
# Where a character is listed twice, as a Greek letter and as an operator, it is the letter.
TOKENS = {
    spelling: (kind, meaning)
    for kind, table in reversed(SIGNS.items())
    for spelling, meaning in table.items()
}

FUNCTIONS = _table(
    "log ; ln ; lg ; exp ; sin ; cos ; tan ; cot ; sec ; csc ; sinh ; cosh ; tanh ; coth ; "
    "arcsin asin ; arccos acos ; arctan atan ; artanh arctanh atanh ; erf ; det ; sqrt ; abs ; "
    "tr Tr trace Trace ; diag Diag ; sign sgn ; max ; min ; sup ; inf ; lim ; argmax ; argmin ; arg"
)
# Names of several letters that people type without \mathrm.
BARE_WORDS = _words("Var var Cov cov Corr MSE RSS TSS ESS SSE MAE KL LL NLL obj std Std Pr ReLU")
CONNECTIVES = _words(
    "if at for when where with and or s.t. s.t st i.e. e.g. since then so as iff whenever given "
    "若 如果 当 其中 且 或 则 即 时"
)

FONTS = _table(
    r"BOLD \mathbf \boldsymbol \bm \pmb \bold \textbf \mathbfit \bf ; "
    r"SCRIPT \mathcal \mathscr \cal ; DOUBLE-STRUCK \mathbb \mathds \mathbbm \Bbb ; "
    r"FRAKTUR \mathfrak ; WORD \mathrm \operatorname \mathsf \mathit \mathtt \rm \sf \it \tt"
)
FONT_SWITCHES = _words(r"\bf \cal \rm \sf \it \tt")
TEXTS = _words(r"\text \textrm \textit \textsf \texttt \textnormal \textup \mbox \hbox \textsc")
ACCENTS = {
    spelling: unicodedata.lookup("COMBINING " + name.replace("_", " "))
    for spelling, name in _table(
        r"CIRCUMFLEX_ACCENT \hat \widehat ; MACRON \bar \overline ; TILDE \tilde \widetilde ; "
        r"DOT_ABOVE \dot ; DIAERESIS \ddot ; CARON \check ; LOW_LINE \underline ; "
        r"RIGHT_ARROW_ABOVE \vec \overrightarrow ; LEFT_ARROW_ABOVE \overleftarrow"
    ).items()
    if spelling.startswith("\\")
}
FRACTIONS = _table(r"frac \frac \dfrac \tfrac \cfrac \nicefrac ; binom \binom \dbinom \tbinom")

# These change how a formula looks, never what it says.
SPACING = _words(
    r"\, \; \: \! \> ~ \displaystyle \textstyle \scriptstyle \limits \nolimits \nonumber \notag "
    r"\hline \thinspace \enspace \space \small \large \Large \normalsize \footnotesize \tiny "
    r"\big \Big \bigg \Bigg \bigl \Bigl \biggl \Biggl \bigr \Bigr \biggr \Biggr \bigm \middle "
    r"\$ \strut \allowbreak \qed \qedhere \blacksquare"
)
INVISIBLE = _words(
    r"\label \tag \hspace \vspace \phantom \hphantom \vphantom \color \textcolor \textcircled "
    r"\eqref \ref"
)
WRAPPERS = _words(
    r"\mathop \mathrel \mathbin \boxed \smash \ensuremath \substack \mathclap \cancel"
)

MATRICES = _table("matrix bmatrix pmatrix Bmatrix smallmatrix ; vmatrix ; cases dcases ; array")


def styled(letter: str, font: str) -> str:
    """``letter`` in one of Unicode's mathematical alphabets, or itself if there is none."""
    name = unicodedata.name(letter[0], "").removeprefix("LATIN ").removeprefix("GREEK ")
    name = name.replace("LETTER ", "")
    for prefix in ("MATHEMATICAL ", ""):
        try:
            return unicodedata.lookup(f"{prefix}{font} {name}") + letter[1:]
        except KeyError:
            continue
    return letter


def plain(name: str) -> str:
    """``name`` without its font."""
    return unicodedata.normalize("NFKD", name)


def is_bold(name: str) -> bool:
    """Whether ``name`` is set as vectors and matrices are."""
    return any("BOLD" in unicodedata.name(c, "") or c == ACCENTS[r"\vec"] for c in name)


def is_letter(name: str) -> bool:
    """Whether ``name`` is one letter, with any accents and primes."""
    return sum(character.isalnum() for character in name) == 1 and name[0].isalpha()
