"""Signs that the way an expression is written makes plain, and that expanding it would hide."""

from __future__ import annotations

from collections.abc import Iterable
from functools import reduce

from derive.core.algebra.bits import ANY, NEG, NONNEG, NONZERO, POS, ZERO, plus, times
from derive.core.algebra.forms import Form
from derive.core.algebra.leaves import fresh_index
from derive.core.algebra.matrices import Matrix, trace
from derive.core.algebra.reading import SIGNS, Reader
from derive.core.algebra.scope import Scope
from derive.core.domain import is_analytic
from derive.core.terms import Term, as_term, opened

FEW = 4  # More parts than this are looked at one by one, before they are multiplied out.
# Their arguments have values wherever they do.
_STRICT = (
    "add",
    "multiply",
    "power",
    "call",
    "apply",
    "trace",
    "determinant",
    "transpose",
    "entry",
)


def with_squares(scope: Scope, sides: Iterable[Term]) -> Scope:
    """The scope, knowing the sign of each square, sum of squares or ``BᵀB`` in the sides."""
    parts: dict[Term, None] = {}

    def visit(term: Term) -> None:
        if term not in parts:
            for arg in term.args if term.op in _STRICT else ():
                visit(arg)
            parts[term] = None

    for side in sides:
        visit(side)
    return reduce(_with_sign, parts, scope)


def _is_even(exponent: Term) -> bool:
    return exponent.op == "number" and exponent.data % 2 == 0


def _with_sign(scope: Scope, term: Term) -> Scope:
    if term.sort.shape:
        signs = _definite(term, Reader(scope, {})) if term.op == "multiply" else ANY
        if signs == ANY:
            return scope
        matrix = scope.read(term)
        if matrix.scalar is None and matrix:
            scope = scope.having(definite_facts=(*scope.definite_facts, (matrix, signs)))
        return (
            scope.assuming(trace(matrix, scope), signs) if matrix.rows == matrix.columns else scope
        )
    square = term.op == "power" and term.args[0].op == "add" and _is_even(term.args[1])
    if term.op == "sum" or square:
        return scope.assuming(scope.read(term), _sign(term, Reader(scope, {})))
    return scope


def holds_by_parts(fact: Term, scope: Scope) -> bool:
    """Whether a long sum or product compares with 0 as stated, going by the signs of its parts."""
    if fact.op not in SIGNS or fact.args[1] is not as_term(0):
        return False
    long = fact.args[0].op in ("add", "multiply") and len(fact.args[0].args) > FEW
    return (
        long
        and fact.op != "=="
        and not _by_parts(fact.args[0], Reader(scope, {})) & ~SIGNS[fact.op]
    )


def _by_parts(term: Term, reader: Reader) -> int:
    return reduce(plus if term.op == "add" else times, (_sign(arg, reader) for arg in term.args))


def _sign(term: Term, reader: Reader) -> int:
    scope = reader.scope
    signs, found = scope.sign(reader(term)), ANY
    if signs in (POS, NEG, ZERO):
        return signs
    if term.op in ("add", "multiply"):
        found = _by_parts(term, reader)
    elif term.op == "power":
        base = _sign(term.args[0], reader)
        found = base & ZERO | POS if _is_even(term.args[1]) or not base & NEG else ANY
    elif term.op == "sum" and not is_analytic(term):
        [index], body = opened(term.args[0])
        low, high = map(reader, term.args[1:])
        limit = fresh_index(), low, high
        found = _sign(body, reader.under(scope.within([limit]), {index: limit[0].form}))
        found |= ZERO if found & NONZERO == NONZERO or not scope.shows(high - low, NONNEG) else 0
    return signs & found or ANY


def _definite(term: Term, reader: Reader) -> int:
    """A product that reads the same transposed is as definite as its middle."""
    parts = [reader(arg) for arg in term.args]
    matrices = [part for part in parts if isinstance(part, Matrix)]
    scale = reduce(times, (reader.scope.sign(p) for p in parts if isinstance(p, Form)), POS)
    for cut in range(1, len(matrices)):
        for width in (0, 1):
            sides = matrices[:cut], matrices[cut + width :]
            if not sides[1]:
                continue
            left, right = (reduce(lambda a, b: a.dot(b, reader.scope), side) for side in sides)
            middle = reader.scope.definite(matrices[cut]) if width else POS
            if left == right.T and middle != ANY:
                return times(scale, middle | ZERO)
    return ANY
