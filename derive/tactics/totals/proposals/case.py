"""The questions that a proposal may ask of the prover, in SymPy."""

from __future__ import annotations

from typing import NamedTuple

import sympy as sp
from sympy.logic.boolalg import Boolean

from derive.core.budget import Budget, obstacles_ignored
from derive.core.domain import conditions
from derive.core.terms import Term
from derive.tactics import splits
from derive.tactics.prover import Prover
from derive.terms.logic import comparison

INFINITIES = (sp.oo, -sp.oo)


class Case(NamedTuple):
    """A prover's facts. ``decide``, ``vanishes`` and ``sign`` may raise ``Split``."""

    prover: Prover

    @property
    def budget(self) -> Budget:
        return self.prover.budget

    def term(self, expr: sp.Basic | int) -> Term:
        return self.prover.session.translate(sp.sympify(expr, strict=True))

    def assuming(self, *facts: Boolean) -> Case:
        return Case(self.prover.assuming(*map(self.term, facts)))

    def sees(self, fact: Boolean) -> bool:
        return bool(self.prover.sees(self.term(fact)))

    def holds(self, fact: Boolean) -> bool:
        return bool(self.prover.prove(self.term(fact)))

    def decide(self, fact: Boolean) -> bool:
        return splits.decide(self.prover, self.term(fact))

    def vanishes(self, value: sp.Expr) -> bool:
        return value == 0 if value.is_Rational else self.decide(comparison(value, "=="))

    def sign(self, value: sp.Expr) -> int:
        return splits.sign(self.prover, self.term(value))

    def normal(self, expr: sp.Expr) -> sp.Expr:
        with obstacles_ignored():
            return self.prover.session.write(self.prover.normal(self.term(expr)))
        return expr

    def domain(self, expr: sp.Expr) -> list[Boolean]:
        """What it takes, beyond the facts, for ``expr`` to have a value."""
        prover = self.prover
        needed: list[Term] = []
        for condition in conditions(self.term(expr)):
            if not (condition.opaque or prover.meets(condition) or prover.condition(condition, 1)):
                needed += condition.usual or [condition.fact]
        return [prover.session.write(fact) for fact in needed]
