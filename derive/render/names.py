"""How a symbol's name is read: ``theta_hat``, ``x0``, ``Delta_w`` and ``\\hat{y}_{t-1}``."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain, count
from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.printing.conventions import split_super_sub

from derive.terms.binding import VARIABLES, free_variables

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
_COMMAND = re.compile(rf"\\({'|'.join((*_ACCENTS, *_FACES))})\s*" + r"\{((?:[^{}]|\{[^{}]*\})*)\}")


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
    bare, worn = name, []
    while found := _COMMAND.match(bare):
        bare = found[2] + bare[found.end() :]
        worn.append(found[1])
    bare = re.sub(r"\\?Delta[_ ]?(?=\\?[^\W\d_])", "Δ", bare)
    bare = re.sub(r"\\([A-Za-z]+)", lambda found: _LETTERS.get(found[1], found[0]), bare)
    bare = re.sub(r"([_^])\{([^{}_^]+)\}", r"\1\2", bare)
    stem, above, below = split_super_sub(bare)
    if not (stem and all(above) and all(below)):
        return _as_typed(name)
    signs = (*_ACCENTS, *_MARKS)
    for word in signs:
        rest = stem.removesuffix(word)
        if rest != stem and len(_letters(rest)) == 1:
            stem, below = rest, [*below, word]
    worn += [word for word in (*below, *above) if word in signs]
    dress = {_kind(word): _MARKS.get(word, word) for word in worn}
    below, above = ([_letters(w) for w in words if w not in signs] for words in (below, above))
    parts = Name(_letters(stem), below=",".join(below), above=",".join(above), **dress)
    # TeX has calligraphic and blackboard letters for the capitals alone.
    missing = parts.face in ("mathcal", "mathbb") and not re.fullmatch("[A-Z]+", parts.stem)
    if missing or len(dress) < len(worn) or not parts.stem.isidentifier():
        return _as_typed(name)
    return replace(parts, stem=bare, below="") if _is_phrase(parts, below) else parts


def _kind(sign: str) -> str:
    return "accent" if sign in _ACCENTS else "mark" if sign in _MARKS else "face"


def _quoted(name: str) -> Name:
    return Name(f'"{name}"')


def _as_typed(name: str) -> Name:
    """The name itself, in quotes if it could be taken for a formula such as ``x+y``."""
    return Name(name) if name.isidentifier() else _quoted(name)


def _letters(word: str) -> str:
    if word.startswith("Δ"):
        return "Δ" + _LETTERS.get(word[1:], word[1:])
    return _LETTERS.get(word, word)


def _is_phrase(parts: Name, below: list[str]) -> bool:
    """``learning_rate`` is two words, not a word with a subscript."""
    plain = not (parts.accent or parts.mark or parts.above)
    return plain and parts.is_word and any(len(word) > 2 for word in below)


def christen(
    parts: Sequence[sp.Basic], constants: Collection[str], heads: Collection[str], *, faces: bool
) -> dict[Any, Name]:
    """A name for each variable and undefined function, such that it reads like nothing else.

    Args:
        parts: Every part of the formulas.
        constants: The signs of the standard constants among them.
        heads: The signs of the standard functions among them.
        faces: Whether a bold letter can be told from a plain one.
    """
    variables = [part for part in parts if isinstance(part, VARIABLES)]
    functions = dict.fromkeys(part.func for part in parts if isinstance(part, AppliedUndef))
    standard = [f.name for f in functions if read(f.name).is_word and hasattr(sp.functions, f.name)]
    names = _apart([v for v in variables if not isinstance(v, sp.Dummy)], constants, faces)
    taken = set(names.values())
    for variable in chain(_namesakes(names, parts), (v for v in variables if v not in names)):
        names[variable] = next(name for name in _wishes(variable, names) if name not in taken)
        taken.add(names[variable])
    return names | _apart(functions, [*heads, *standard], faces)


def _apart(named: Iterable[Any], reserved: Collection[str], faces: bool) -> dict[Any, Name]:
    """Each name as it is read, or as it was typed where that reading is not its alone."""
    names = {thing: read(thing.name) for thing in named}
    looks = {thing: name if faces else replace(name, face="") for thing, name in names.items()}
    spellings: dict[Name, set[str]] = {}
    for thing, look in looks.items():
        spellings.setdefault(look, set()).add(thing.name)
    for thing, look in looks.items():
        # Beside x and n, the name x^n is a power; beside the function f, f′ is a derivative.
        exponent = look.above.lstrip("-").isdigit() or Name(look.above) in spellings
        power = exponent and replace(look, above="") in spellings
        primed = isinstance(thing, sp.FunctionClass) and look.mark == "′"
        if power or (primed and replace(look, mark="") in spellings) or look in map(Name, reserved):
            names[thing] = _quoted(thing.name)
        elif len(spellings[look]) > 1:
            names[thing] = _as_typed(thing.name)
    return names


def _namesakes(variables: Iterable[sp.Basic], parts: Sequence[sp.Basic]) -> list[sp.Basic]:
    """The variables that meet an earlier one of the same name within one formula."""
    groups = sp.sift(variables, lambda v: (v.name, isinstance(v, sp.IndexedBase))).values()
    return [
        variable
        for group in groups
        for place, variable in enumerate(group)
        for earlier in group[:place]
        if any(isinstance(p, sp.Expr) and {earlier, variable} <= free_variables(p) for p in parts)
    ]


def _wishes(variable: sp.Basic, names: dict[Any, Name]) -> Iterable[Name]:
    """What to call a namesake or a dummy, the best first."""
    if own := names.get(variable):
        return (replace(own, mark=own.mark + "′" * primes) for primes in count(1))
    stem = re.sub(r"_?\d+$", "", variable.name.strip("_"))
    letters = "ijklrspq" if variable.is_integer or stem in "ijkl" else "utsv"
    short = [read(stem)] if stem and not read(stem).is_word else []
    numbered = (Name(letters[0], below=str(number)) for number in count(1))
    return chain(short, map(Name, letters), numbered)
