"""The course: named derivations, one topic a module, each derived when it is first asked for."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from functools import cached_property
from importlib import import_module
from pkgutil import iter_modules
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from derive.course.entry import Entry
    from derive.derivation import Derivation

_FIRST = ("taylor", "mse-gradient", "gradient-descent", "newton-step", "erm-mle")
# Modules are read in the order of these words in their names; any others follow.
_TOPICS = ("calculus", "probability", "estimation", "optimisation", "regularisation")


class UnknownEntry(KeyError):
    """The catalogue has no entry of this name."""

    def __str__(self) -> str:
        return str(self.args[0])


def _place(module: str) -> tuple[int, str]:
    return next((n for n, topic in enumerate(_TOPICS) if topic in module), len(_TOPICS)), module


class Catalogue(Mapping[str, "Derivation"]):
    """Every derivation of the course, by name. Listing the names derives nothing."""

    @cached_property
    def _entries(self) -> dict[str, Entry]:
        from derive.course.entry import Entry

        found: dict[str, Entry] = {}
        for module in sorted((module.name for module in iter_modules(__path__)), key=_place):
            for entry in vars(import_module(f"{__name__}.{module}")).values():
                if isinstance(entry, Entry) and found.setdefault(entry.name, entry) is not entry:
                    raise ValueError(f"two catalogue entries are named {entry.name!r}")
        return {name: found[name] for name in _FIRST if name in found} | found

    @property
    def titles(self) -> dict[str, str]:
        """The title of each entry, by name."""
        return {name: entry.title for name, entry in self._entries.items()}

    def __getitem__(self, name: str) -> Derivation:
        if name not in self._entries:
            wanted = str(name).lower().replace("_", "-")
            near = [*get_close_matches(wanted, self), *(key for key in self if wanted in key)]
            advice = ", ".join(list(dict.fromkeys(near))[:5])
            advice = f"did you mean {advice}?" if advice else "`derive list` gives the names."
            raise UnknownEntry(f"the catalogue has no entry {name!r}: {advice}")
        return self._entries[name].derivation

    def __contains__(self, name: object) -> bool:
        return name in self._entries

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def __repr__(self) -> str:
        width = max(map(len, self), default=0)
        return "\n".join(f"{name:<{width}}  {title}" for name, title in self.titles.items())


catalogue = Catalogue()
