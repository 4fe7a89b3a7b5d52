"""Which functions are continuous on their domains, going by how they are written."""

from __future__ import annotations

from derive.core.functions import DEFINITIONS, FUNCTIONS
from derive.core.sorts import REAL
from derive.core.terms import Term, node, opened
from derive.core.theorem import Inference, check, rule

_CONTINUOUS = ("add", "multiply", "transpose", "trace", "determinant", "grid", "blocks")


@rule
def continuity(function: Term) -> Inference:
    """A function that is built from continuous ones is continuous wherever it has a value."""
    check(function.sort.arguments == (REAL,), "it is no real function")
    [x], body = opened(function)
    check(_is_continuous(body, x), "a part of it may jump")
    return Inference(frozenset(), node("continuous", function))


def _is_continuous(term: Term, x: Term) -> bool:
    if term is x or x not in term.free:
        return True
    op, args = term.op, term.args
    if op == "call" and term.data in DEFINITIONS:
        return _is_continuous(DEFINITIONS[term.data](*args), x)
    if op == "call":
        known = term.data in FUNCTIONS and not any(x in order.free for order in args[:-1])
        steady = known or term.data in ("abs", "max", "min")
    elif op == "power":
        # 0 to a moving power jumps.
        steady = x not in args[1].free or (args[0].op == "number" and args[0].data > 0)
    elif op in ("sum", "product", "table", "entry"):
        steady = not any(x in end.free or end.op == "infinity" for end in args[1:])
        args = (opened(args[0], x)[1],) if args[0].op == "function" else args
    else:
        steady = op in _CONTINUOUS or (op == "apply" and args[0].sort.kind == "function")
    return steady and all(_is_continuous(arg, x) for arg in args)
