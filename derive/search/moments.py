"""The values of moments under stated laws, in SymPy's terms."""

from __future__ import annotations

from typing import NamedTuple

import sympy as sp
from sympy.logic.boolalg import Boolean

from derive.core.domain import conditions
from derive.core.terms import Term, node
from derive.core.theorem import Theorem, assumed
from derive.tactics.chance.laws import without_mean
from derive.tactics.context import Context
from derive.tactics.definedness import defining
from derive.tactics.prover import Prover


class Worked(NamedTuple):
    """The value of a formula where ``conditions`` hold. It is ``nan`` if a mean does not exist."""

    value: sp.Expr
    conditions: tuple[Boolean, ...] = ()


def worked_out(expr: sp.Expr, context: Context) -> Worked:
    """A formula with the values of its moments put in, as far as the prover finds them."""

    def work(prover: Prover, term: Term) -> Worked:
        needed = conditions(term)
        inside = defining(prover, needed)[0]
        new, sameness = inside.rewritten(term)
        for fact in (c.fact for c in needed if c.opaque and "mean" in new.ops):
            if _is_absent(prover, fact):
                signs = (
                    s
                    for s in (1, -1)
                    if _surely(prover, prover.prove(node("infinite", term, data=s)))
                )
                return Worked(next(signs, 0) * sp.oo)
        inside = inside.requiring(*sameness)
        required = assumed(inside.facts) - assumed(prover.facts)
        listed = (context.write(fact) for fact in sorted(required, key=repr))
        return Worked(context.write(inside.normal(new)), tuple(listed))

    return context.asking(expr, work, Worked(expr))


def _is_absent(prover: Prover, fact: Term) -> bool:
    """Whether the fact says that a mean exists, and it does not."""
    about_mean = fact.op == "defined" and fact.args[0].op == "mean"
    return about_mean and _surely(prover, without_mean(prover, *fact.args[0].args))


def _surely(prover: Prover, theorem: Theorem | None) -> bool:
    return theorem is not None and theorem.assumptions <= assumed((*prover.facts, *prover.granted))
