"""Faults to plant in what is trusted, each of a kind that the families must find."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from importlib import import_module
from pkgutil import iter_modules
from typing import NamedTuple

import sympy as sp
from pytest import MonkeyPatch

from derive.core import domain, hypotheses, theorems
from derive.core.goals import conditions
from derive.core.terms import ONE, node
from derive.terms import claim, entries
from derive.terms.logic import ForAll
from derive.translation import chance, formulas, statements
from tests.soundness.cases import Case
from tests.soundness.trials import Trial, trials, tried

Plant = Callable[[MonkeyPatch], None]


class Fault(NamedTuple):
    """How to plant a fault, the family that finds it, and a seed at which it does."""

    plant: Plant
    family: str
    seed: int = 0


def _ours() -> list:
    return [module for name, module in sys.modules.items() if name.startswith("derive.")]


def swapped(owner, name: str, faulty: Callable) -> Plant:
    """``faulty(original, …)`` in place of a function, under every name that it has."""

    def plant(patch: MonkeyPatch) -> None:
        original = getattr(owner, name)
        for module in _ours():
            for alias in [key for key, value in vars(module).items() if value is original]:
                patch.setattr(module, alias, partial(faulty, original))

    return plant


def table() -> dict[str, theorems.Classical]:
    for module in iter_modules(theorems.__path__):
        import_module(f"{theorems.__name__}.{module.name}")
    return theorems.TABLE


def without_hypothesis(name: str, place: int) -> Plant:
    """A theorem of the table that lacks one of its hypotheses."""

    def written(original, entry, variables):
        needs, conclusion = original(entry, variables)
        if entry is table()[name]:
            # Tactics pick hypotheses by their places, so a plain truth keeps this one's.
            needs = [ONE > 0 if other == place else need for other, need in enumerate(needs)]
        return needs, conclusion

    return swapped(theorems, "_written", written)


def _undefined_guards_trusted(patch: MonkeyPatch) -> None:
    patch.setattr(hypotheses._Reading, "_given", lambda *_: True)


def _entry_stays(original, body, entry, whole=False):
    return body, original(body, entry, whole)[1]


def _no_joins(original, term, motion):
    return tuple(found for found in original(term, motion) if found.fact.op != "joined")


def _no_guards(patch: MonkeyPatch) -> None:
    original = formulas.TRANSLATIONS[ForAll]
    patch.setitem(
        formulas.TRANSLATIONS,
        ForAll,
        lambda translate, fact: original(translate, ForAll(fact.args[0], fact.fact)),
    )


def _bound_counts_as_free(original, expr):
    bound = expr.variables if isinstance(expr, sp.Sum | sp.Product) else ()
    return original(expr) | {x for x in bound if x.is_Symbol}


def _first_index_only(original, term, ranges, motion):
    return original(term, [(low, low) for low, _ in ranges], motion)


def _positive_divisors(original, base, exponent, motion):
    dividing = exponent.op == "number" and exponent.data < 0 and not base.sort.shape
    return [domain.Condition(base > 0)] if dividing else original(base, exponent, motion)


def _indices_are_constant(original, *args):
    return frozenset(x for x in original(*args) if not (x.is_Symbol and x.is_integer))


def _means_exist(original, term, *rest):
    return () if term.op == "mean" else original(term, *rest)


FAULTS = {
    "an entry as a binder is a constant": Fault(
        swapped(entries, "freed", _entry_stays), "bound_entries"
    ),
    "a bound index makes a free symbol whole": Fault(
        swapped(claim, "_integers", _bound_counts_as_free), "shadows", 1
    ),
    "the range of an Idx is dropped": Fault(
        swapped(claim, "index_ranges", lambda *_: []), "ranges", 1
    ),
    "the guard of a ForAll is dropped": Fault(_no_guards, "ranges"),
    "a guard is read without its conditions": Fault(_undefined_guards_trusted, "guards", 1),
    "a hypothesis is used outside its matrix": Fault(
        swapped(statements, "where_defined", lambda *_: []), "matrix_edges", 1
    ),
    "a sum needs only its first term defined": Fault(
        swapped(domain, "_over", _first_index_only), "ranges"
    ),
    "joins are ignored": Fault(swapped(domain, "_region", _no_joins), "special_points", 4),
    "a function with jumps counts as smooth": Fault(
        swapped(conditions, "require_smooth", lambda *_: None), "rough_sums"
    ),
    "a condition of definedness asks for more than a value": Fault(
        swapped(domain, "_power", _positive_divisors), "guards", 7
    ),
    "the parameters of a law are left out": Fault(
        swapped(chance, "setting", lambda *_: node("setting")), "stated_laws"
    ),
    "a random index is a constant": Fault(
        swapped(chance, "random_variables", _indices_are_constant), "samples"
    ),
    "a mean is taken to exist": Fault(swapped(domain, "_unknown", _means_exist), "samples", 1),
    "a theorem lacks a hypothesis": Fault(
        without_hypothesis("convexity.convex_in_pieces", 5), "convexity"
    ),
    "a float is read as a double": Fault(
        swapped(claim, "_typed", lambda _, number: sp.Rational(repr(float(number)))), "floats"
    ),
}


def _forget() -> None:
    for module in _ours():
        for value in vars(module).values():
            if hasattr(value, "cache_clear") and value.__module__ == module.__name__:
                value.cache_clear()


@contextmanager
def planted(plant: Plant) -> Iterator[None]:
    """The fault is there, and no result that is remembered crosses either edge of the block."""
    table()
    _forget()
    try:
        with MonkeyPatch.context() as patch:
            plant(patch)
            yield
    finally:
        _forget()


def exposure(plant: Plant, cases: Iterable[Case]) -> Trial | None:
    """A disagreement on one of these claims that is due to the fault."""
    failed = None
    with planted(plant):
        for case in cases:
            # A tactic may take apart a hypothesis that is no longer there.
            with suppress(LookupError, ValueError):
                if (trial := tried(case)).failure:
                    failed = trial
                    break
    return failed if failed and not tried(failed.case).failure else None


def first_exposure(fault: Fault, seeds: Iterable[int]) -> tuple[int, Trial] | None:
    """The first seed with a disagreement that is due to the fault."""
    for seed in seeds:
        with planted(fault.plant):
            failed = next((trial for trial in trials(fault.family, seed) if trial.failure), None)
        if failed and not tried(failed.case).failure:
            return seed, failed
    return None


def citing(family: str, seed: int) -> Iterator[tuple[Trial, set[str]]]:
    """Each trial, with the theorems that the tactics tried on the way to it."""
    cited: set[str] = set()

    def written(original, entry, variables):
        cited.add(entry.name)
        return original(entry, variables)

    with planted(swapped(theorems, "_written", written)):
        for trial in trials(family, seed):
            yield trial, set(cited)
            cited.clear()
