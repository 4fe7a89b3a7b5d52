"""Orders of approximation, and Lagrange's form of the remainder."""

from __future__ import annotations

from collections.abc import Sequence

import sympy as sp

from derive.core import logic
from derive.core.series import rules
from derive.core.sorts import INTEGER, REAL
from derive.core.terms import Term, abstract, as_term, fresh, function
from derive.core.theorem import Theorem
from derive.core.theorems import Classical, cite
from derive.core.theorems import limits as theorems
from derive.tactics.limits.asking import by_rule
from derive.tactics.limits.nearby import NEAR
from derive.tactics.prover import DEPTH, Prover
from derive.tactics.splits import by_cases, throughout
from derive.terms.between import Between
from derive.translation.orders import centre

_NOTE = "both sides have the same series to this order"


def approximates(prover: Prover, statement: Term) -> Theorem | None:
    if statement.op != "negligible":
        return None
    if statement.args[2].op != "number":
        with prover.attempt():
            if theorem := _of_any_order(prover, statement):
                return theorem

    def rule(case: Prover) -> Theorem:
        theorem = by_rule(case, rules.negligible, statement)
        return theorem if theorem.statement is statement else case.detach(theorem)

    found = by_cases(rule, prover, statement)
    return logic.noted(throughout(found, prover, statement, lambda _, theorem: theorem), _NOTE)


def _by(prover: Prover, entry: Classical, *values: Term, using: Sequence[Theorem] = ()) -> Theorem:
    """``Prover.by``, for a theorem whose hypotheses are most of the work."""
    implication, given = cite(entry.name, values), {theorem.statement for theorem in using}
    needs = (need for need in implication.statement.args[0].args if need not in given)
    return prover.detach(implication, [*using, *(prover.insist(need, DEPTH) for need in needs)])


def _of_any_order(prover: Prover, statement: Term) -> Theorem | None:
    """Taylor's theorem itself, where the approximation is a sum up to the order."""
    error, guard, n, a, *others = statement.args
    if others or error.sort.arguments != (REAL,):
        return None
    x = fresh()
    match error(x):
        case Term(op="add", args=(value, Term(op="multiply", args=(_, Term(op="sum") as total)))):
            f, (terms, low, _) = abstract([x], value), total.args
        case _:
            return None
    shifted = value.op == "apply" and value.args[0].sort.arguments == (REAL,)
    whole = (value.args[0], abstract([x], value.args[1])(a)) if shifted else (f, a)
    coefficients = function(lambda k: abstract([x], terms(k))(a + 1), INTEGER)
    for entry, *values in (
        (theorems.taylor, *whole, a, n),
        (theorems.power_series, f, coefficients, low, a, as_term(NEAR), n),
    ):
        with prover.attempt():
            known = _by(prover, entry, *values)
            own = known.statement.args[0]
            return _by(prover, theorems.same_error, own, error, guard, n, a, using=[known])
    return None


def has_remainder(prover: Prover, statement: Term) -> Theorem | None:
    """Lagrange's form. The order is no part of the statement, so it is read from the claim."""
    translate = prover.session.translate
    source = translate.sources.get(statement)
    if not isinstance(source, sp.Contains) or not isinstance(source.args[1], Between):
        return None
    lhs, between = source.args
    order, (polynomial, _) = between.order, between.split()
    symbols, point, n = [*order.variables], centre(translate, order), translate(order.power)
    ends = [*zip(point, map(translate, symbols), strict=True)]
    value = translate.number(lhs)

    def along(over: Term) -> Term:
        return function(lambda s: over(*(a + s * (x - a) for a, x in ends)))

    form = along(translate.bind(between.bound_symbols, translate.number(between.expr)))
    if n.op != "number" and len(ends) == 1:
        values = translate.bind(symbols, value), *ends[0], n, value, form
        return _by(prover, theorems.lagrange, *values)
    error = along(translate.bind(symbols, value - translate.number(polynomial)))
    return _by(prover, theorems.remainder, error, n, value, form)
