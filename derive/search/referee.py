"""The one place where a refutation is decided: no estimates, and every hypothesis met."""

from __future__ import annotations

from contextlib import nullcontext, suppress
from itertools import product

from derive.evaluator import NoValue, Undecided
from derive.evaluator.exact import closed_forms
from derive.evaluator.quantifiers import nowhere_defined
from derive.evaluator.scalars import Misshapen
from derive.evaluator.scope import Run, Scope
from derive.precision import working_precision
from derive.search.draws import Draws
from derive.search.moves import Point
from derive.search.points import PRECISION, Outcome, Points
from derive.search.space import Space

Failure = Outcome | Misshapen
HIGH_PRECISION = 4096
# The bits to which a limit, integral or series is bounded, in turn.
ACCURACIES = (20, 40)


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
