"""The parts of a series, as terms and as SymPy formulas."""

from __future__ import annotations

from functools import reduce

import sympy as sp

from derive.core.algebra.forms import Form
from derive.core.series.scales import Exponent, is_depth, weights
from derive.core.terms import Term, abstract, fresh, node
from derive.tactics.expression import Expression
from derive.tactics.prover import Prover


def written(prover: Prover, value: Form | float) -> Term:
    """A form, or ``±inf``."""
    if isinstance(value, Form):
        return Expression(prover.scope)(value)
    return node("infinity", data=1 if value > 0 else -1)


def formula(prover: Prover, value: Form | float) -> sp.Expr:
    if isinstance(value, Form) and value.constant is not None:
        return sp.Rational.from_coprime_ints(*value.constant.as_integer_ratio())
    key = formula, prover.scope, value
    if key not in prover.session.memo:
        prover.session.memo[key] = prover.session.write(_tidied(prover, written(prover, value)))
    return prover.session.memo[key]


def _tidied(prover: Prover, term: Term) -> Term:
    """The term with the derivatives under its integrals worked out."""
    if "integral" not in term.ops or term.op == "function":
        return term
    if term.op != "integral":
        return Term(term.op, tuple(_tidied(prover, part) for part in term.args), term.data)
    y = fresh()
    return node("integral", abstract([y], prover.normal(term.args[0](y))), *term.args[1:])


def magnitude(prover: Prover, order: Exponent, t: sp.Expr) -> sp.Expr:
    """``t**order``."""
    factors = []
    for large, weight in weights(order).items():
        if is_depth(large):
            logarithm = reduce(lambda u, _: sp.log(u), range(large - 1), 1 / t)
            factors.append(logarithm ** -formula(prover, weight))
        else:
            factors.append(sp.exp(-formula(prover, weight) * magnitude(prover, large, t)))
    return sp.Mul(*factors)
