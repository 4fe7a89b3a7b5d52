"""The language of claims: immutable, sorted terms, in which a binder cannot capture.

Every binder is an operation on a ``function``, whose variables have numbers and no names. Equal
terms are one object, so terms that differ only in the names of bound variables are the same term.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from fractions import Fraction
from functools import cache, lru_cache
from itertools import count
from typing import Any
from weakref import WeakValueDictionary

from derive.core.budget import Refused
from derive.core.sorts import (
    DERIVATIVES,
    INFINITE,
    INTEGER,
    OVER_OUTCOMES,
    REAL,
    SETTING,
    SIGNATURES,
    STATEMENTS,
    TRUTH,
    Declared,
    Sort,
    function_sort,
    letter,
    matrix_sort,
)

_TERMS: WeakValueDictionary[Any, Term] = WeakValueDictionary()
_BOUND_SIZE = "the size of a matrix depends on a bound variable"


class Term:
    """An operation on other terms. Python's arithmetic, ``<``, ``&``, ``|`` and ``~`` build terms.

    Attributes:
        op: A key of ``SIGNATURES`` or ``STATEMENTS``.
        data: What the operation needs besides terms, such as a number's value.
        free: The variables in it.
        ops: The operations in it.
        loose: The place and the sort of each enclosing bound variable that it uses.
        random: Whether its value depends on the outcome.
    """

    __slots__ = ("__weakref__", "args", "data", "free", "loose", "op", "ops", "random", "sort")
    op: str
    args: tuple[Term, ...]
    data: Any
    sort: Sort
    free: frozenset[Term]
    ops: frozenset[str]
    loose: frozenset[tuple[int, Sort]]
    random: bool

    def __new__(cls, op: str, args: tuple[Term, ...] = (), data: Hashable = None) -> Term:
        term = _TERMS.get((op, args, data))
        if term is None:
            term = super().__new__(cls)
            term._describe(op, args, data)
            _TERMS[op, args, data] = term
        return term

    def _describe(self, op: str, args: tuple[Term, ...], data: Any) -> None:
        _check_signature(op, "".join([letter(arg.sort) for arg in args]))
        self.op, self.args, self.data, self.sort = op, args, data, _sort(op, args, data)
        self.free, self.loose = frozenset(), frozenset()
        self.ops, self.random = frozenset([op]), False
        for arg in args:
            self.free, self.ops = self.free | arg.free, self.ops | arg.ops
            self.loose = self.loose | arg.loose if self.loose else arg.loose
            self.random = self.random or arg.random
        for size in _declared_sizes(self):
            self.free = self.free | size.free
            if size.loose:
                raise Refused(_BOUND_SIZE)
        if op == "variable":
            self.free, self.random = self.free | {self}, data.random
        elif op == "bound":
            self.loose = frozenset([data])
        elif op == "function":
            outer = self.loose.difference(enumerate(data))
            if any(place < len(data) for place, _ in outer):
                raise Refused("a bound variable does not have the sort that its binder gives it")
            self.loose = frozenset((place - len(data), sort) for place, sort in outer)
        elif op in OVER_OUTCOMES:
            self.random = args[-1].random

    def __reduce__(self) -> tuple[Any, ...]:
        return Term, (self.op, self.args, self.data)

    def __repr__(self) -> str:
        if self.op in ("number", "variable", "bound"):
            return {"number": "{}", "variable": "{[0]}", "bound": "#{[0]}"}[self.op].format(
                self.data
            )
        datum = "" if self.data is None or self.op == "function" else f"[{self.data}]"
        return f"{self.op}{datum}({', '.join(map(repr, self.args))})"

    def __call__(self, *arguments: Value) -> Term:
        values = tuple(map(as_term, arguments))
        return _applied(self, values) if self.op == "function" else Term("apply", (self, *values))

    def __add__(self, other: Value) -> Term:
        return node("add", self, other)

    def __radd__(self, other: Value) -> Term:
        return node("add", other, self)

    def __mul__(self, other: Value) -> Term:
        return node("multiply", self, other)

    def __rmul__(self, other: Value) -> Term:
        return node("multiply", other, self)

    def __neg__(self) -> Term:
        return Term(self.op, (), -self.data) if self.op in ("number", "infinity") else -1 * self

    def __sub__(self, other: Value) -> Term:
        return self + -other

    def __rsub__(self, other: Value) -> Term:
        return other + -self

    def __truediv__(self, other: Value) -> Term:
        return self * as_term(other) ** -1

    def __rtruediv__(self, other: Value) -> Term:
        return other * self**-1

    def __pow__(self, other: Value) -> Term:
        return node("power", self, other)

    def __rpow__(self, other: Value) -> Term:
        return node("power", other, self)

    def __lt__(self, other: Value) -> Term:
        return node("<", self, other)

    def __le__(self, other: Value) -> Term:
        return node("<=", self, other)

    def __gt__(self, other: Value) -> Term:
        return node(">", self, other)

    def __ge__(self, other: Value) -> Term:
        return node(">=", self, other)

    def __and__(self, other: Term) -> Term:
        return node("and", self, other)

    def __or__(self, other: Term) -> Term:
        return node("or", self, other)

    def __invert__(self) -> Term:
        return node("not", self)


Value = Term | int | Fraction


def as_term(value: Value) -> Term:
    if isinstance(value, Term):
        return value
    return Term("number", (), value.numerator if value.denominator == 1 else value)


def node(op: str, *args: Value, data: Hashable = None) -> Term:
    return Term(op, tuple(map(as_term, args)), data)


def variable(name: str, sort: Sort = REAL) -> Term:
    return Term("variable", (), Declared(name, sort))


def _declared_sizes(term: Term) -> list[Term]:
    """The sizes in the sort of a variable or of a binder's variables, which nothing replaces."""
    if term.op in ("variable", "bound"):
        sorts = term.sort, *term.sort.arguments, term.sort.result or REAL
    else:
        sorts = term.data if term.op == "function" else ()
    return [size for sort in sorts for size in sort.shape]


@cache
def _check_signature(op: str, letters: str) -> None:
    pattern = SIGNATURES.get(op, STATEMENTS.get(op))
    if pattern is None or not re.fullmatch(pattern, letters):
        raise Refused(f"the operation '{op}' does not take arguments of these kinds")


def _sort(op: str, args: tuple[Term, ...], data: Any) -> Sort:
    if op in (*DERIVATIVES, "joined") and any(x.whole for x in args[0].sort.arguments):
        raise Refused("there is no derivative in a whole number")
    if op in STATEMENTS:
        return TRUTH
    shapes = [arg.sort.shape for arg in args if arg.sort.shape]
    match op:
        case "number" if isinstance(data, int | Fraction):
            return INTEGER if data.denominator == 1 else REAL
        case "number" | "infinity" if op == "number" or data not in (1, -1):
            raise Refused("a number must be exact, and an infinity must have a sign")
        case "variable" if not data.signs:
            raise Refused(f"{data.name} is declared to have no real value")
        case "variable" | "bound":
            return data[1]
        case "infinity":
            return INFINITE
        case "setting":
            return SETTING
        case "function":
            return function_sort(*data, result=args[0].sort)
        case "apply" if len(args) != len(args[0].sort.arguments) + 1:
            raise Refused("an array or a function is given the wrong number of arguments")
        case "apply":
            return args[0].sort.result or Sort("number", args[0].sort.whole)
        case "derivative" if args[0].sort.result and args[0].sort.result.shape:
            return args[0].sort.result
        case "multiply" if shapes:
            chain = [shape for shape in shapes if shape != (ONE, ONE)] or shapes
            return matrix_sort(chain[0][0], chain[-1][1])
        case "add" | "power" if shapes:
            return args[0].sort
        case "transpose":
            return matrix_sort(*shapes[0][::-1])
        case "identity":
            return matrix_sort(args[0], args[0])
        case "zeros" | "table":
            return matrix_sort(*args[-2:])
        case "grid":
            return matrix_sort(as_term(len(args) // data), as_term(data))
        case "blocks":
            rows, columns = [s[0] for s in shapes[::data]], [s[1] for s in shapes[:data]]
            return matrix_sort(node("add", *rows), node("add", *columns))
        case "gradient" | "hessian":
            height, width = shapes[0] if shapes else (as_term(len(args) - 1), ONE)
            return matrix_sort(height, width if op == "gradient" else height)
    natural = op == "power" and args[1].op == "number" and args[1].data >= 0
    name = data if op == "call" else None
    keeps_whole = op in ("add", "multiply") or natural or name in ("abs", "max", "min")
    whole = (keeps_whole and all(arg.sort.whole for arg in args)) or name == "floor"
    return INTEGER if whole else REAL


ZERO, ONE = as_term(0), as_term(1)
INFINITY = Term("infinity", (), 1)
TRUE, FALSE = Term("and"), Term("or")


def _replaced(term: Term, touches: Callable[[Term, int], Any], leaf: Callable) -> Term:
    """``term`` with ``leaf`` for each variable that it ``touches``, under so many binders."""

    @cache
    def visit(part: Term, depth: int, averaged: bool) -> Term:
        if not touches(part, depth):
            return part
        if any(touches(size, depth) for size in _declared_sizes(part)):
            raise Refused(_BOUND_SIZE)
        if not part.args:
            value = leaf(part, depth)
            if averaged and value.random and not part.random:
                raise Refused("a random value cannot stand for a constant inside an expectation")
            if averaged and part.random and value.op == "bound":
                raise Refused("a random variable inside an expectation is also a bound variable")
            return value
        depth += len(part.data) if part.op == "function" else 0
        args = tuple(visit(a, depth, averaged or part.op in OVER_OUTCOMES) for a in part.args)
        return args[0](*args[1:]) if part.op == "apply" else Term(part.op, args, part.data)

    return visit(term, 0, False)


def _reaches_out(part: Term, depth: int) -> bool:
    return any(place >= depth for place, _ in part.loose)


def _shifted(term: Term, by: int) -> Term:
    """A term that is moved under so many more binders."""

    def leaf(bound: Term, depth: int) -> Term:
        return Term("bound", (), (bound.data[0] + by, bound.sort))

    return _replaced(term, _reaches_out, leaf) if by and term.loose else term


@lru_cache(maxsize=1 << 12)
def _applied(function: Term, values: tuple[Term, ...]) -> Term:
    if len(values) != len(function.data):
        raise Refused("a function is given the wrong number of arguments")

    def leaf(bound: Term, depth: int) -> Term:
        place = bound.data[0] - depth
        if place < len(values):
            return _shifted(values[place], depth)
        return Term("bound", (), (bound.data[0] - len(values), bound.sort))

    return _replaced(function.args[0], _reaches_out, leaf)


def _free_replaced(term: Term, variables: Iterable[Term], leaf: Callable) -> Term:
    moved = frozenset(variables)
    return _replaced(term, lambda part, _: not moved.isdisjoint(part.free), leaf)


def substitute(term: Term, values: Mapping[Term, Term]) -> Term:
    """Replace variables, all at once. A function that replaces one is applied on the spot."""
    return _free_replaced(term, values, lambda old, _: values.get(old, old))


def abstract(variables: Sequence[Term], body: Term, sorts: Sequence[Sort] = ()) -> Term:
    """The function of ``variables``, which have these ``sorts`` in it or else their own."""
    sorts = tuple(sorts or (v.sort for v in variables))
    places = {v: place for place, v in enumerate(variables)}

    def leaf(old: Term, depth: int) -> Term:
        return (
            Term("bound", (), (depth + places[old], sorts[places[old]])) if old in places else old
        )

    return Term("function", (_free_replaced(body, variables, leaf),), sorts)


def unused(sorts: Iterable[Sort], *beside: Term) -> tuple[Term, ...]:
    """Variables that the terms ``beside`` them do not have. The same terms get the same ones."""
    taken = {v.data.name for term in beside for v in term.free}
    names = (name for n in count() if (name := f"_{n}") not in taken)
    return tuple(variable(next(names), sort) for sort in sorts)


def opened(function: Term, *beside: Term) -> tuple[tuple[Term, ...], Term]:
    """Unused variables for a function, and its body in them."""
    variables = unused(function.sort.arguments, function, *beside)
    return variables, function(*variables)


_SERIALS = count()


def fresh(sort: Sort = REAL, name: str = "u") -> Term:
    """A variable with a new name. A rule that needs one to be new checks that for itself."""
    return variable(f"{name}·{next(_SERIALS)}", sort)


def function(body: Callable[..., Value], *sorts: Sort) -> Term:
    """The function that a Python function describes, of one real number unless said otherwise."""
    variables = [fresh(sort) for sort in sorts or [REAL]]
    return abstract(variables, as_term(body(*variables)))
