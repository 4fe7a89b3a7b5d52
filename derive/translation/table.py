"""The core's table of functions, for code that works in SymPy."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import sympy as sp

from derive.core import functions
from derive.core.terms import Term, variable
from derive.terms.binding import substitute
from derive.translation.expressions import Writer
from derive.translation.formulas import Translator
from derive.translation.vocabulary import CLASSES


def _in_sympy(rule: Callable[..., Term]) -> Callable[..., sp.Expr]:
    @cache
    def general(count: int) -> tuple[list[sp.Symbol], sp.Expr]:
        write, places = Writer(Translator()), [variable(f"u·{n}") for n in range(count)]
        return [write(place) for place in places], write(rule(*places))

    def applied(*args: sp.Expr) -> sp.Expr:
        places, formula = general(len(args))
        return substitute(formula, dict(zip(places, args, strict=True)))

    return applied


def _facts(facts: functions.Function) -> Any:
    write = Writer(Translator())
    domain, values = (tuple(map(write, ends)) for ends in (facts.domain, facts.values))
    return replace(facts, derivative=_in_sympy(facts.derivative), domain=domain, values=values)


FUNCTIONS = {CLASSES[name]: _facts(facts) for name, facts in functions.FUNCTIONS.items()}
DEFINITIONS = {CLASSES[name]: _in_sympy(rule) for name, rule in functions.DEFINITIONS.items()}
TOTAL = {CLASSES[name] for name in functions.TOTAL & functions.DEFINITIONS.keys()}
