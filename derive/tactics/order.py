"""Which tactics are tried on what."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from derive.core.terms import Term
from derive.tactics import totals
from derive.tactics.chance import characteristic, existence, inequalities, laws, means
from derive.tactics.limits import approximation, derivatives, nearby
from derive.tactics.limits import values as limits
from derive.tactics.optima.minima import about_optima
from derive.tactics.prover import Tactic
from derive.tactics.statistics import for_any_statistics

# By the operation of a term, where ``infinity`` stands for a sum or a product without end. Each
# gives ``term == value`` or ``same`` of the two, with no closed form left to put into the value, or
# else ``None``.
RESOLVERS: dict[str, Sequence[Tactic]] = {
    "limit": [
        characteristic.resolve_limit,
        means.resolve_means_within,
        totals.closed_form,
        limits.resolve,
    ],
    "derivative": [
        means.resolve_means_within,
        derivatives.of_closed_form,
        derivatives.at_isolated_point,
        totals.differentiated,
    ],
    "gradient": [derivatives.of_closed_form],
    "hessian": [derivatives.of_closed_form],
    "integral": [means.resolve_means_within, totals.closed_form],
    "infinity": [means.resolve_means_within, totals.closed_form],
    "sum": [totals.finite_sum],
    "mean": [characteristic.resolve_wave, means.resolve_mean],
    "complex_power": [characteristic.resolve_power],
    "formal_mean": [means.resolve_formal],
}
# A resolver is tried within any term that has a limit, an integral, a series or a mean, and within
# those that one of these picks out.
CLUES: list[Callable[[Term], bool]] = [derivatives.has_isolated_point, totals.counts]
# By an operation that occurs in a statement. They are tried once algebra has failed, on statements
# with no connective, and on negations before anything else.
TACTICS: dict[str, Sequence[Tactic]] = {
    "eventually": [nearby.eventually],
    "limit": [limits.is_infinite, limits.has_no_value, limits.is_nonnegative],
    "negligible": [approximation.approximates],
    "not": [approximation.has_remainder],
    "infinite": [totals.diverging],
    "integral": [totals.diverging, totals.converging, totals.by_linearity, for_any_statistics],
    "infinity": [totals.diverging, totals.converging, totals.by_linearity],
    "mean": [
        existence.by_existence,
        laws.diverging,
        laws.by_density,
        inequalities.by_monotonicity,
    ],
    # These are tried on a statement with means before its closed forms are put in.
    "as_written": [characteristic.equal_powers, characteristic.expands],
    "in_law": [characteristic.converges],
    "about": [for_any_statistics, about_optima],
}
