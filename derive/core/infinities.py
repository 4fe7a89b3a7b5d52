"""Sums and products in which one part diverges to an infinity."""

from __future__ import annotations

from derive.core.notation import defined
from derive.core.terms import ONE, Term, node
from derive.core.theorem import Inference, check, rule


@rule
def extended(statement: Term, place: int, sign: int) -> Inference:
    """The whole is infinite if one part is, with this sign, and the others are fit numbers."""
    check(statement.op == "infinite" and {sign, statement.data} <= {1, -1}, "it is no infinity")
    whole = statement.args[0]
    check(whole.op in ("add", "multiply") and place >= 0, "it is no sum or product")
    others = node(whole.op, ONE, *whole.args[:place], *whole.args[place + 1 :])
    check(whole.op == "multiply" or sign == statement.data, "the signs differ")
    fit = defined(others) if whole.op == "add" else sign * statement.data * others > 0
    needs = node("infinite", whole.args[place], data=sign) & fit
    return Inference(frozenset(), node("implies", needs, statement))
