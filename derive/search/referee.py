"""The one place where a refutation is decided: no estimates, and every hypothesis met.

A search may turn a claim into an easier one, with a formula for a function or a die for a law. The
evaluator alone holds the point to the hypotheses and declarations of that one (``failure_at``), and
the formulas to those of the claim itself (``upheld``). What it cannot check refutes nothing.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from itertools import product
from typing import Any

import sympy as sp
from sympy.logic.boolalg import Boolean

from derive.evaluator import NoValue, Undecided
from derive.evaluator.exact import closed_forms
from derive.evaluator.point import values_of
from derive.evaluator.quantifiers import nowhere_defined
from derive.evaluator.scalars import Misshapen
from derive.evaluator.scope import Run, Scope
from derive.precision import working_precision
from derive.render.formula import text
from derive.search.draws import Draws
from derive.search.moves import Point
from derive.search.points import PRECISION, Outcome, Points
from derive.search.repair import truth
from derive.search.space import Space, declarations
from derive.terms.binding import mentions
from derive.terms.claim import Claim
from derive.terms.logic import ForAll
from derive.terms.probability import NODES, Declaration
from derive.verdict import Counterexample, Status, Verdict

Failure = Outcome | Misshapen
HIGH_PRECISION = 4096
# The bits to which a limit, integral or series is bounded, in turn.
ACCURACIES = (20, 40)
CONFIRM_WORK = 1_500_000


@dataclass(frozen=True, eq=False, repr=False)
class Witness(Counterexample):
    """A counterexample that ``failure_at`` has passed.

    Attributes:
        held: The variables and functions of the claim that was evaluated. Any other function in
            the point is a formula that a search put in beforehand.
    """

    held: frozenset[Any] = frozenset()


def upheld(verdict: Verdict, claim: Claim) -> Verdict:
    """The verdict, unless it refutes with a function that is not known to fit the claim."""
    witness = verdict.counterexample
    if verdict.status is not Status.REFUTED or witness is None:
        return verdict
    held = witness.held if isinstance(witness, Witness) else frozenset()
    formulas = {f for f in witness if isinstance(f, sp.FunctionClass)} - held
    facts = [fact for fact in claim.given if fact.has(*formulas) and _is_pointwise(fact)]
    for function in sorted(formulas, key=str):
        places = witness[function].variables
        call = function(*(sp.Dummy(v.name, real=True) if v.is_Symbol else v for v in places))
        facts += declarations(call)
        facts += [ForAll(call.args, sp.Q.real(sp.Derivative(call, u))) for u in call.args]
    if (fact := unmet(facts, witness)) is None:
        return verdict
    return Verdict(Status.UNKNOWN, f"a likely witness could not be held to {text(fact)}", claim)


def _is_pointwise(fact: Boolean) -> bool:
    """Any other fact reached ``failure_at`` with closed forms for its integrals and moments."""
    endless = any(total.has(sp.oo, -sp.oo) for total in fact.atoms(sp.Sum, sp.Product))
    return not endless and not mentions(fact, (sp.Integral, sp.Limit, Declaration, *NODES))


def unmet(facts: Iterable[Boolean], shown: Mapping[Any, sp.Basic]) -> Boolean | None:
    """The first fact that is not certain at the exact values of a point, as users see it."""
    exact = {
        key: value
        for key, value in shown.items()
        if not value.has(sp.Float)
        and not (isinstance(key, sp.Indexed) and not all(k.is_Integer for k in key.indices))
    }
    for fact in facts:
        with working_precision(PRECISION), suppress(NoValue):
            if truth(fact, values_of(exact), Run(CONFIRM_WORK)):
                continue
        return fact
    return None


def failure_at(space: Space, point: Point, work: float) -> Failure | None:
    """How the claim certainly fails at ``point``, whose arrays are frozen.

    Raises:
        NoValue: If a side has no value there, or no bound that is narrow enough to tell.
    """
    run = Run(work, estimates=False, accuracy=ACCURACIES[0])
    points = Points(Draws(space, run))
    if not points.is_valid(point):
        return None
    try:
        outcome = points.examine(point)
    except Misshapen as mismatch:
        return mismatch
    if outcome.holds is None and run.approximate:
        run.accuracy = ACCURACIES[1]
        outcome = points.examine(point)
        if not outcome.informative:
            raise Undecided("the bounds are too wide")
    for precision, forms in ((HIGH_PRECISION, nullcontext), (PRECISION, closed_forms)):
        if outcome.holds is None and not run.approximate:
            with working_precision(precision), forms():
                outcome = points.examine(point)
    return outcome if outcome.holds is False else None


def undefined_side(space: Space, point: Point, work: float) -> str | None:
    """The side that has no value anywhere on a domain that ``point`` shows not to be empty."""
    claim, run = space.claim, Run(work)
    sides = ("left", claim.lhs), ("right", claim.rhs)
    for forms, (name, side) in product((nullcontext, closed_forms), sides):
        with suppress(NoValue), forms():
            valid = Points(Draws(space, run)).is_valid(point)
            if valid and nowhere_defined(side, claim.given, Scope({}, run)):
                return name
    return None
