"""From moments and hypotheses about what is random, to terms."""

from __future__ import annotations

from derive.core.terms import Term, node
from derive.terms.probability import Cov, E, Var
from derive.translation.formulas import Translator, translates


@translates(E)
def _mean(translate: Translator, expr: E) -> Term:
    return node("mean", translate.number(expr.args[0]), *map(translate, expr.args[1:]))


@translates(Var, Cov)
def _covariance(translate: Translator, expr: Var | Cov) -> Term:
    a, b = (translate.number(expr.args[place]) for place in (0, -1))
    return node("mean", (a - node("mean", a)) * (b - node("mean", b)))
