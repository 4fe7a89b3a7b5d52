"""From a SymPy expression to a term.

Only a node's class and arguments are read. SymPy's equality, assumptions and constructors are not
consulted, apart from what a symbol was declared to be.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.matrices.expressions.matexpr import MatrixElement

from derive.core.algebra.bits import ANY, NEG, POS, ZERO
from derive.core.budget import Refused
from derive.core.notation import call, exp, log, sqrt
from derive.core.sorts import INTEGER, REAL, Declared, Sort, function_sort, matrix_sort
from derive.core.terms import (
    INFINITY,
    Term,
    abstract,
    as_term,
    function,
    node,
    substitute,
)
from derive.terms.binding import VARIABLES
from derive.terms.claim import integers, walk
from derive.terms.extremes import Extreme
from derive.translation.vocabulary import CONSTANTS, NAMES

Translation = Callable[["Translator", Any], Term]
# How each class of node is translated. The first class that a node belongs to counts.
TRANSLATIONS: dict[Any, Translation] = {}
_CONSTANTS = {type(value): call(name) for name, value in CONSTANTS.items()}
_CONSTANTS |= {type(sp.E): exp(1), type(sp.GoldenRatio): (1 + sqrt(as_term(5))) / 2}
_CONSTANTS |= {type(sp.oo): INFINITY, type(-sp.oo): -INFINITY}
_CONSTANTS |= dict.fromkeys([type(sp.nan), type(sp.zoo)], node("undefined"))


def translates(*classes: Any) -> Callable[[Translation], Translation]:
    def register(translation: Translation) -> Translation:
        TRANSLATIONS.update(dict.fromkeys(classes, translation))
        return translation

    return register


class Translator:
    """Translates the parts of one claim, so that a symbol is the same variable throughout.

    Attributes:
        parts: The claim's sides and hypotheses, of which ``given`` are the hypotheses.
        integers: The symbols that are whole by convention.
        random: The symbols and arrays that are random.
        sources: What each term was translated from.
        letters: The symbols that each function's variables had.
        weakened: The facts whose terms may say less than they do.
    """

    def __init__(
        self,
        parts: Sequence[sp.Basic] = (),
        integers: frozenset[sp.Basic] = frozenset(),
        random: frozenset[sp.Basic] = frozenset(),
        given: Sequence[sp.Basic] = (),
    ) -> None:
        self.parts, self.integers, self.random, self.given = parts, integers, random, given
        self.sources: dict[Term, Any] = {}
        self.letters: dict[Term, Sequence[sp.Basic]] = {}
        self.weakened: set[sp.Basic] = set()
        self.variables: dict[Any, Term] = {}
        self._done: dict[int, tuple[sp.Basic, Term]] = {}

    def __call__(self, expr: sp.Basic) -> Term:
        if id(expr) not in self._done:
            term = _translation(type(expr))(self, expr)
            self._done[id(expr)] = expr, term
            if term.args and bool(term.sort.shape) == bool(getattr(expr, "is_Matrix", False)):
                self.sources.setdefault(term, expr)
        return self._done[id(expr)][1]

    def number(self, expr: sp.Basic) -> Term:
        """The term for an expression that must be a number. A 1×1 matrix is its entry."""
        term = self(expr)
        if term.sort.shape == (as_term(1), as_term(1)):
            return node("trace", term)
        if term.sort.kind != "number":
            raise Refused(f"{expr} stands where a real number is needed")
        return term

    def end(self, expr: sp.Basic) -> Term:
        """The term for the end of a range, which may be infinite."""
        return self(expr) if self(expr).op == "infinity" else self.number(expr)

    def variable(self, key: Any, source: Any, sort: Sort, declared: dict[str, bool]) -> Term:
        """The variable for a symbol, an array or a function, under a name that no other has."""
        if key not in self.variables:
            real = declared.get("extended_real", not declared.get("complex"))
            if not real or False in (declared.get("real"), declared.get("commutative")):
                raise Refused(
                    f"{source} is not declared real, and the checker works with real values"
                )
            excluded = (("negative", NEG), ("zero", ZERO), ("positive", POS))
            signs = ANY - sum(bit for name, bit in excluded if declared.get(name) is False)
            label = getattr(source, "label", source)
            name = source.name + (f"·{label.dummy_index}" if isinstance(label, sp.Dummy) else "")
            data = Declared(name, sort, signs, source in self.random)
            while self.sources.setdefault(term := Term("variable", (), data), source) != source:
                data = data._replace(name=data.name + "′")
            self.variables[key] = term
        return self.variables[key]

    def array(self, base: sp.IndexedBase, rank: int | None = None) -> Term:
        """The variable for a whole array. Its rank is that of its entries in the claim."""
        if rank is None and base not in self.variables:
            entries = (e for e in walk(*self.parts) if isinstance(e, sp.Indexed) and e.base == base)
            rank = next((entry.rank for entry in entries), 1)
        declared = base.assumptions0
        sort = Sort("array", bool(declared.get("integer")), arguments=(INTEGER,) * (rank or 1))
        term = self.variable(base, base, sort, declared)
        if rank not in (None, len(term.sort.arguments)):
            raise Refused(f"{base} is used with different numbers of indices")
        return term

    def bound(self, symbol: sp.Basic, body: Term) -> Term:
        """The variable that a binder names in this body.

        One that is only presumed random may be a parameter of the laws, which no setting lists.
        """
        if not isinstance(symbol, VARIABLES):
            raise Refused(f"{symbol} is no variable, so it cannot vary")
        if self(symbol).random and "mean" in body.ops:
            raise Refused("a random variable inside an expectation is also a bound variable")
        return self(symbol)

    def bind(self, symbols: Sequence[sp.Basic], body: Term, sorts: Iterable[Sort] = ()) -> Term:
        """The function of some symbols, which have these sorts in it or are real.

        What was declared of a symbol is not kept.
        """
        variables = [self.bound(symbol, body) for symbol in symbols]
        if len(set(variables)) < len(variables):
            raise Refused(f"a variable is listed twice in {tuple(symbols)}")
        real = [x.sort._replace(whole=False) for x in variables]
        bound = abstract(variables, body, tuple(sorts) or real)
        self.letters.setdefault(bound, symbols)
        return bound


def _translation(kind: type) -> Translation:
    if kind not in TRANSLATIONS:
        known = (TRANSLATIONS[parent] for parent in kind.__mro__ if parent in TRANSLATIONS)
        TRANSLATIONS[kind] = next(known, _unknown)
    return TRANSLATIONS[kind]


def _unknown(translate: Translator, expr: sp.Basic) -> Term:
    raise Refused(f"the prover has no rule for {type(expr).__name__}")


@translates(sp.Rational)
def _rational(translate: Translator, expr: sp.Rational) -> Term:
    return as_term(expr.p if expr.q == 1 else Fraction(expr.p, expr.q))


@translates(*_CONSTANTS)
def _constant(translate: Translator, expr: sp.Basic) -> Term:
    return _CONSTANTS[type(expr)]


@translates(type(sp.I))
def _imaginary(translate: Translator, expr: sp.Basic) -> Term:
    raise Refused("i is not a real number")


@translates(sp.Symbol)
def _symbol(translate: Translator, symbol: sp.Symbol) -> Term:
    if symbol in translate.variables:
        return translate.variables[symbol]
    declared = symbol.assumptions0
    whole = declared.get("integer") or symbol in translate.integers
    return translate.variable(symbol, symbol, INTEGER if whole else REAL, declared)


@translates(sp.MatrixSymbol)
def _matrix_symbol(translate: Translator, symbol: sp.MatrixSymbol) -> Term:
    return translate.variable(symbol, symbol, matrix_sort(*map(translate.number, symbol.shape)), {})


@translates(sp.IndexedBase)
def _array(translate: Translator, base: sp.IndexedBase) -> Term:
    return translate.array(base)


@translates(sp.Indexed)
def _entry(translate: Translator, entry: sp.Indexed) -> Term:
    return translate.array(entry.base, entry.rank)(*map(translate.number, entry.indices))


@translates(AppliedUndef)
def _undefined_function(translate: Translator, expr: AppliedUndef) -> Term:
    parts = [translate(arg) for arg in expr.args]
    args = [
        part if part.sort.shape not in ((), (as_term(1),) * 2) else translate.number(arg)
        for part, arg in zip(parts, expr.args, strict=True)
    ]
    sort = function_sort(*(arg.sort._replace(whole=False) for arg in args))
    declared = dict(expr.func.default_assumptions)
    return translate.variable((expr.func, sort), expr.func, sort, declared)(*args)


@translates(sp.Add, sp.Mul)
def _arithmetic(translate: Translator, expr: sp.Basic) -> Term:
    parts = [translate(arg) for arg in expr.args]
    if any(part.op == "infinity" for part in parts):
        raise Refused(f"{expr} is not a real number")
    if expr.is_Add and len({bool(part.sort.shape) for part in parts}) > 1:
        parts = [translate.number(arg) for arg in expr.args]
    return node("add" if expr.is_Add else "multiply", *parts)


@translates(sp.Pow)
def _power(translate: Translator, expr: sp.Pow) -> Term:
    return translate.number(expr.base) ** translate.number(expr.exp)


@translates(sp.conjugate, sp.UnevaluatedExpr)
def _itself(translate: Translator, expr: sp.Basic) -> Term:
    return translate.number(expr.args[0])


@translates(sp.KroneckerDelta)
def _delta(translate: Translator, expr: sp.KroneckerDelta) -> Term:
    """One that has a range, as an entry of an identity matrix does, is 0 outside it."""
    i, j = map(translate.number, expr.args[:2])
    if not expr.args[2:]:
        return call("delta", i, j)
    low, high = map(translate.number, expr.args[2])
    return node("if", (i >= low) & (i <= high), call("delta", i, j), 0)


@translates(sp.Function, sp.Max, sp.Min)
def _call(translate: Translator, expr: sp.Function) -> Term:
    kind = type(expr)
    if inspect.getattr_static(kind, "free_symbols") is not sp.Basic.free_symbols:
        return _unknown(translate, expr)  # It binds a variable, as an integral transform does.
    args = [translate.number(arg) for arg in expr.args]
    if kind is sp.log and args[1:]:
        return log(args[0]) / log(args[1])
    if kind in NAMES and not (kind is sp.LambertW and args[1:]):
        return call(NAMES[kind], *args)
    return foreign(translate, kind, args)


def foreign(translate: Translator, kind: type, args: Sequence[Term]) -> Term:
    """A function of which the core knows nothing but its name."""
    own = kind.__module__.startswith(("sympy.", "derive."))
    name = kind.__name__ if own else f"{kind.__name__}·{id(kind)}"
    translate.sources.setdefault(node("foreign", data=name), kind)
    return node("foreign", *args, data=name)


def entrywise(term: Term, build: Callable[[Term], Term]) -> Term:
    """``build`` of a number, or the matrix of ``build`` of each entry."""
    if not term.sort.shape:
        return build(term)
    entries = function(lambda i, j: build(node("entry", term, i, j)), INTEGER, INTEGER)
    return node("table", entries, *term.sort.shape)


@translates(sp.Sum, sp.Product, sp.Integral, Extreme)
def _fold(translate: Translator, expr: Any) -> Term:
    term = translate(expr.function)
    if term.sort.shape and not isinstance(expr, sp.Sum | sp.Integral):
        term = translate.number(expr.function)

    def folded(body: Term) -> Term:
        for symbol, *limits in expr.limits:
            over = translate.bind(
                [symbol], body, [REAL if isinstance(expr, sp.Integral) else INTEGER]
            )
            ends = [translate.end(end) for end in limits]
            if isinstance(expr, Extreme):
                body = foreign(translate, type(expr), [over, *ends])
            elif len(ends) < 2:
                body = node("antiderivative", over, *ends or [translate(symbol)])
            else:
                body = node(_FOLDS[type(expr)], over, *ends)
        return body

    return entrywise(term, folded)


_FOLDS = {sp.Sum: "sum", sp.Product: "product", sp.Integral: "integral"}


@translates(sp.Limit)
def _limit(translate: Translator, expr: sp.Limit) -> Term:
    body, symbol, place, direction = expr.args
    point = translate.end(place)
    side = {"+": 1, "-": -1, "+-": 0}[str(direction)]
    if point.op == "infinity":
        side = -point.data
    elif side == 0 and point is as_term(0):
        side = 1 if symbol.is_nonnegative else -1 if symbol.is_nonpositive else 0
    sequence = point.op == "infinity" and symbol in integers([body]) | translate.integers
    sort = INTEGER if sequence or (point.op == "infinity" and symbol.is_integer) else REAL
    return entrywise(
        translate(body),
        lambda u: node("limit", translate.bind([symbol], u, [sort]), point, data=side),
    )


@translates(sp.Derivative)
def _derivative(translate: Translator, expr: sp.Derivative) -> Term:
    term = translate(expr.expr)
    for wrt, count in expr.variable_count:
        order = translate.number(count)
        if isinstance(wrt, sp.MatrixSymbol):
            if len(expr.variable_count) > 1 or order.data not in (1, 2):
                raise Refused("a mixed or high derivative in a matrix has no agreed layout")
            over = translate.bind([wrt], translate.number(expr.expr))
            return node("gradient" if order.data == 1 else "hessian", over, translate(wrt))
        term = partial_derivative(translate, term, wrt, order)
    return term


def partial_derivative(translate: Translator, term: Term, wrt: sp.Basic, order: Term) -> Term:
    """The derivative in a symbol or in one entry."""
    whole, *indices = wrt.args if isinstance(wrt, sp.Indexed | MatrixElement) else [wrt]
    place = [translate.number(index) for index in indices]
    translate(wrt)  # An entry shows its array's rank.
    return node("derivative", translate.bind([whole], term), translate(whole), order, *place)


@translates(sp.Subs)
def _subs(translate: Translator, expr: sp.Subs) -> Term:
    term, values = translate(expr.expr), {}
    for symbol, value in zip(expr.variables, expr.point, strict=True):
        x = translate.bound(symbol, term)
        values[x] = value_of(translate, value, x.sort)
    return substitute(term, values)


def value_of(translate: Translator, value: sp.Basic, sort: Sort) -> Term:
    """The term for a value that a variable of this sort is to have."""
    if isinstance(value, sp.Lambda):
        term = translate.bind(value.variables, translate.number(value.expr), sort.arguments)
    elif isinstance(value, sp.IndexedBase):
        term = translate.array(value, len(sort.arguments))
    else:
        term = translate.number(value) if sort.kind == "number" else translate(value)
    if (term.sort.shape, term.sort.arguments) != (sort.shape, sort.arguments):
        raise Refused(f"{value} does not have the shape of the variable that it is to replace")
    return term
