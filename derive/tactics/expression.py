"""From a normal form back to a term. It is only a proposal: the core reads it again."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Any, NamedTuple

from derive.core.algebra.blocks import Embedding
from derive.core.algebra.calls import Call, Floor, Special
from derive.core.algebra.factors import Field, MatrixVariable, Table
from derive.core.algebra.forms import NIL, Atom, Form
from derive.core.algebra.inverses import Determinant, Inverse, Repeated
from derive.core.algebra.kinks import Absolute, Case, Delta, Sign, absolute
from derive.core.algebra.leaves import Constant, Entry, Opaque, Variable
from derive.core.algebra.matrices import Matrix, Trace, Unit, Word, between_units, mirrored
from derive.core.algebra.powers import Exp, Log, Parity, Power, Root
from derive.core.algebra.quotients import Polynomial
from derive.core.algebra.scope import Scope
from derive.core.algebra.sums import Binder, Sum
from derive.core.algebra.workspace import spend
from derive.core.budget import GaveUp
from derive.core.notation import call, equal, exp, log
from derive.core.sorts import INTEGER
from derive.core.terms import ONE, ZERO, Term, abstract, as_term, fresh, function, node


class Expression(NamedTuple):
    """Writes forms as terms. ``letters`` stand for the variables that the algebra made."""

    scope: Scope
    letters: Mapping[Any, Term] = {}

    def __call__(self, value: Form | Matrix) -> Term:
        spend(10 * len(value.terms))
        if isinstance(value, Matrix):
            return self._matrix(value)
        terms = []
        for monomial, c in value.key:
            factors = [self._power(atom, exponent) for atom, exponent in monomial]
            terms.append(_joined("multiply", [as_term(c)] * (c != 1) + factors, ONE))
        return _joined("add", terms, ZERO)

    def _power(self, atom: Atom, exponent: Any) -> Term:
        if isinstance(atom, Exp):
            return exp(self(atom.args[0] * exponent))
        return self._atom(atom) if exponent == 1 else self._atom(atom) ** exponent

    def _matrix(self, matrix: Matrix) -> Term:
        rows, columns = self(matrix.rows), self(matrix.columns)
        parts = []
        for word, c in matrix.terms.items():
            part = self._word(word) if word else node("identity", rows)
            parts.append(part if c.constant == 1 else self(c) * part)
        return _joined("add", parts, node("zeros", rows, columns))

    def _word(self, word: Word) -> Term:
        parts = [node("transpose", self._atom(f)) if flag else self._atom(f) for f, flag in word]
        return _joined("multiply", parts, ONE)

    def _atom(self, atom: Any) -> Term:
        if atom in self.letters:
            return self.letters[atom]
        match atom:
            case Variable() | MatrixVariable():
                if atom.data[-1] is not None:
                    raise GaveUp("a variable of the algebra's own has no name")
                return atom.data[0]
            case Binder():
                return self._binder(atom)
            case Trace():
                return self._trace(atom)
            case Log():
                return log(self(absolute(atom.args[0], self.scope)))
            case Delta():
                left = Form({m: c for m, c in atom.args[0].terms.items() if c > 0})
                sides = self(left), self(left - atom.args[0])
                whole = atom.args[0].is_integer
                return call("delta", *sides) if whole else node("if", equal(*sides), 1, 0)
            case Unit() | Embedding():
                first = self(atom.first_column)
                entries = function(
                    lambda i, j: call(
                        "delta", i, first if atom.columns.constant == 1 else j + first
                    ),
                    INTEGER,
                    INTEGER,
                )
                return node("table", entries, self(atom.rows), self(atom.columns))
        return _applied(atom, [self(arg) for arg in atom.args])

    def _binder(self, atom: Binder) -> Term:
        indices = [fresh(INTEGER, "i") for _ in atom.limits]
        letters = {limit[0]: index for limit, index in zip(atom.limits, indices, strict=True)}
        body = Expression(self.scope.within(atom.limits), {**self.letters, **letters})(atom.args[0])
        if isinstance(atom, Table):
            return node("table", abstract(indices, body), self(atom.rows), self(atom.columns))
        for index, (_, low, high) in zip(indices, atom.limits, strict=True):
            op = "sum" if isinstance(atom, Sum) else "product"
            body = node(op, abstract([index], body), self(low), self(high))
        return body

    def _trace(self, atom: Trace) -> Term:
        i, within, j = between_units(atom.word) if atom.is_bracket else (NIL, atom.word, NIL)
        if len(within) == len(atom.word) > 1 or not atom.is_bracket:
            return node("trace", self._word(atom.word))
        if len(within) == 1 and within[0][1]:
            i, within, j = j, mirrored(within), i
        return node("entry", self._word(within), self(i), self(j))


def _joined(op: str, parts: Sequence[Term], empty: Term) -> Term:
    return node(op, *parts) if parts[1:] else parts[0] if parts else empty


def _applied(atom: Any, args: list[Term]) -> Term:
    """An atom that is an operation on its arguments."""
    match atom:
        case Polynomial() | Root():
            return args[0]
        case Entry():
            return args[0](*args[1:])
        case Opaque():
            return atom.data(*args)
        case Special() | Constant():
            return call(atom.data, *args)
        case Absolute() | Sign() | Floor():
            return call({Absolute: "abs", Sign: "sign", Floor: "floor"}[type(atom)], *args)
        case Case():
            u, below, at, above = args
            return node("if", u < 0, below, node("if", u > 0, above, at))
        case Power() | Repeated():
            return args[0] ** args[1]
        case Parity():
            return (-1) ** args[0]
        case Inverse():
            return args[0] ** -1
        case Determinant():
            return node("determinant", *args)
        case Call():
            return _partial_derivative(atom, args[: atom.arity], args[atom.arity :])
    raise GaveUp(f"{type(atom).__name__} has no notation")


def _partial_derivative(atom: Call, point: list[Term], orders: list[Term]) -> Term:
    moving = [place for place, order in enumerate(orders) if order is not ZERO]
    if isinstance(atom, Field) and moving[1:]:
        raise GaveUp("a mixed derivative in a matrix and a scalar has no notation")
    variables = {place: fresh(atom.data.sort.arguments[place]) for place in moving}

    def differentiated(body: Term, place: int) -> Term:
        over = abstract([variables[place]], body)
        if isinstance(atom, Field):
            return node("hessian" if atom.symmetric else "gradient", over, point[place])
        return node("derivative", over, point[place], orders[place])

    value = atom.data(*(variables.get(place, at) for place, at in enumerate(point)))
    return reduce(differentiated, moving, value)
