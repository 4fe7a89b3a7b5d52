"""How a symbol's name is read: ``theta_hat``, ``x0``, ``Delta_w`` and ``\\hat{y}_{t-1}``."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain, count

import sympy as sp
from sympy.printing.conventions import split_super_sub

_WORDS = (
    "alpha beta gamma delta varepsilon epsilon zeta eta theta vartheta iota kappa lambda mu nu xi "
    "pi rho sigma tau upsilon varphi phi chi psi omega ell "
    "Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
)
GREEK = dict(zip(_WORDS.split(), "αβγδεϵζηθϑικλμνξπρστυφϕχψωℓΓΔΘΛΞΠΣΥΦΨΩ", strict=True))
_LETTERS = {**GREEK, "lam": "λ", "lamda": "λ", "Lamda": "Λ", "epsilon": "ε", "eps": "ε", "phi": "φ"}
_ACCENTS = ("hat", "bar", "tilde", "dot", "vec")
_MARKS = {"star": "*", "*": "*", "prime": "′", "'": "′", "′": "′"}
_FACES = ("mathbf", "boldsymbol", "mathcal", "mathbb")
_COMMAND = re.compile(rf"\\({'|'.join((*_ACCENTS, *_FACES))})\s*\{{([^{{}}]*)\}}")


@dataclass(frozen=True)
class Name:
    """A name's letters, and what is written on and around them."""

    stem: str
    accent: str = ""
    face: str = ""
    mark: str = ""
    below: str = ""
    above: str = ""

    @property
    def is_word(self) -> bool:
        """Whether it could be taken for a product of letters."""
        return len(self.stem.removeprefix("Δ")) > 1

    @property
    def is_greek(self) -> bool:
        return self.stem in GREEK.values()


@lru_cache(maxsize=1 << 12)
def read(name: str) -> Name:
    """The parts of ``name``. What is not understood stays as it is, as text."""
    dress: dict[str, str] = {}

    def undress(found: re.Match[str]) -> str:
        dress["accent" if found[1] in _ACCENTS else "face"] = found[1]
        return found[2]

    bare = name
    while found := _COMMAND.match(bare):
        bare = undress(found) + bare[found.end() :]
    bare = re.sub(r"\\?Delta[_ ]?(?=\\?[^\W\d_])", "Δ", bare)
    bare = re.sub(r"\\([A-Za-z]+)", lambda found: _LETTERS.get(found[1], found[0]), bare)
    bare = re.sub(r"([_^])\{([^{}_^]+)\}", r"\1\2", bare)
    stem, above, below = split_super_sub(bare)
    if not (stem and all(above) and all(below)):
        return Name(name) if name.isidentifier() else quoted(name)
    for word in (*_ACCENTS, *_MARKS):
        rest = stem.removesuffix(word)
        if rest != stem and len(_letters(rest)) == 1:
            stem, below = rest, [*below, word]
    for word in [*below, *above]:
        if word in _ACCENTS or word in _MARKS:
            dress["accent" if word in _ACCENTS else "mark"] = _MARKS.get(word, word)
    below, above = (
        [_letters(word) for word in words if word not in (*_ACCENTS, *_MARKS)]
        for words in (below, above)
    )
    parts = Name(_letters(stem), below=",".join(below), above=",".join(above), **dress)
    if not parts.stem.isidentifier():
        return quoted(name)
    return replace(parts, stem=bare, below="") if _is_phrase(parts, below) else parts


def quoted(name: str) -> Name:
    """A name that would be taken for a formula, such as ``x+y``, as it was typed."""
    return Name(f'"{name}"')


def read_function(name: str) -> Name:
    """The name of an undefined function, which must not pass for a standard one."""
    return quoted(name) if read(name).is_word and hasattr(sp.functions, name) else read(name)


def _letters(word: str) -> str:
    if word.startswith("Δ"):
        return "Δ" + _LETTERS.get(word[1:], word[1:])
    return _LETTERS.get(word, word)


def _is_phrase(parts: Name, below: list[str]) -> bool:
    """``learning_rate`` is two words, not a word with a subscript."""
    plain = not (parts.accent or parts.mark or parts.above)
    return plain and parts.is_word and any(len(word) > 2 for word in below)


def christen(variables: Iterable[sp.Basic], constants: Collection[str]) -> dict[sp.Basic, Name]:
    """A name for each variable, such that it reads like no other, and like no constant."""
    variables = list(variables)
    dummies = [v for v in variables if isinstance(v, sp.Dummy)]
    names = {v: read(v.name) for v in variables if not isinstance(v, sp.Dummy)}
    spellings: dict[Name, set[str]] = {}
    for variable, name in names.items():
        spellings.setdefault(replace(name, face=""), set()).add(variable.name)
    for variable, name in names.items():
        power = name.above.isdigit() and replace(name, above="") in spellings
        if power or name in map(Name, constants):
            names[variable] = quoted(variable.name)
        elif len(spellings[replace(name, face="")]) > 1:
            plain = variable.name.isidentifier()
            names[variable] = Name(variable.name) if plain else quoted(variable.name)
    taken = set(names.values())
    for dummy in dummies:
        own = re.sub(r"_?\d+$", "", dummy.name.strip("_"))
        letters = "ijklrspq" if dummy.is_integer or own in "ijkl" else "utsv"
        wishes = [read(own)] if own and not read(own).is_word else []
        numbered = (Name(letters[0], below=str(number)) for number in count(1))
        candidates = chain(wishes, map(Name, letters), numbered)
        names[dummy] = next(name for name in candidates if name not in taken)
        taken.add(names[dummy])
    return names
