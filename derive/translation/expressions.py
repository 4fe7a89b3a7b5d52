"""From a term back to SymPy, for conditions and proposals. No proof depends on this."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import sympy as sp
from sympy.matrices.expressions.matexpr import MatrixElement

from derive.core.algebra.bits import NEG, NONNEG, NONPOS, NONZERO, POS
from derive.core.domain import varied
from derive.core.sorts import COMPARISONS
from derive.core.terms import TRUE, Term, fresh
from derive.terms import binding
from derive.terms.calculus import Gradient, Hessian
from derive.terms.logic import ForAll, comparison
from derive.terms.matrices import Semidefinite
from derive.terms.probability import IID, Distributed, E, Independent, Law
from derive.translation.formulas import Translator
from derive.translation.vocabulary import CLASSES, CONSTANTS, PROPERTIES

if TYPE_CHECKING:
    from derive.core.claims import Statement

_SIGNS = {POS: "positive", NEG: "negative", NONNEG: "nonnegative", NONPOS: "nonpositive"}
_SIGNS[NONZERO] = "nonzero"
_FOLDS = {"sum": sp.Sum, "product": sp.Product, "integral": sp.Integral}
# The operations that are one SymPy constructor of their arguments.
_PLAIN: dict[str, Callable[..., sp.Basic]] = {
    "transpose": sp.Transpose,
    "trace": sp.Trace,
    "determinant": sp.Determinant,
    "entry": MatrixElement,
    "identity": sp.Identity,
    "zeros": sp.ZeroMatrix,
    "undefined": lambda: sp.nan,
    "setting": sp.Tuple,
    "mean": lambda body, setting: E(body),
    "formal_mean": lambda body, setting: E(body),
    "always": lambda fact, setting: fact,
    "defined": sp.Q.finite,
    "integer": sp.Q.integer,
    "semidefinite": Semidefinite,
    "and": sp.And,
    "or": sp.Or,
    "not": sp.Not,
    "implies": lambda guard, fact: sp.Implies(guard, fact, evaluate=False),
    **PROPERTIES,
}


class Writer:
    """Writes terms in the symbols that they were translated from."""

    def __init__(self, translate: Translator) -> None:
        self.translate = translate
        self._done: dict[Term, Any] = {}

    def __call__(self, term: Term) -> Any:
        if term in self.translate.sources:
            return self.translate.sources[term]
        if term not in self._done:
            self._done[term] = self._write(term)
        return self._done[term]

    def _write(self, term: Term) -> Any:
        op, args = term.op, term.args
        if op in _PLAIN:
            return _PLAIN[op](*map(self, args))
        if op in COMPARISONS:
            return comparison(self(args[0]), op, self(args[1]))
        match op:
            case "number":
                return sp.Rational(term.data)
            case "infinity":
                return term.data * sp.oo
            case "variable":
                return self._named(term, self._symbol(term))
            case "function":
                symbols, body = self.opened(term)
                return sp.Lambda(tuple(symbols), body)
            case "apply" if args[0].sort.kind == "array":
                return sp.Indexed(*map(self, args))
            case "apply":
                return self(args[0])(*map(self, args[1:]))
            case "add" | "multiply":
                return self._arithmetic(op == "add", [self(arg) for arg in args])
            case "power" if term.sort.shape:
                inverse = args[1].data == -1
                return sp.Inverse(self(args[0])) if inverse else sp.MatPow(*map(self, args))
            case "power":
                return sp.Pow(*map(self, args))
            case "call":
                return self._call(term.data, [self(arg) for arg in args])
            case "foreign":
                return self._foreign(term)
            case "if":
                test, then, otherwise = map(self, args)
                rest = (
                    otherwise.args if isinstance(otherwise, sp.Piecewise) else [(otherwise, True)]
                )
                return sp.Piecewise((then, test), *rest if args[2].op != "undefined" else [])
            case "sum" | "product" | "integral":
                return self._fold(_FOLDS[op], term)
            case "antiderivative":
                [x], body = self.opened(args[0])
                return binding.substitute(
                    binding.fold(sp.Integral, body, [(x,)]), {x: self(args[1])}
                )
            case "limit":
                [x], body = self.opened(args[0], term)
                return sp.Limit(body, x, self(args[1]), {1: "+", -1: "-", 0: "+-"}[term.data])
            case "derivative" | "gradient" | "hessian":
                return self._derivative(term)
            case "table":
                return sp.FunctionMatrix(self(args[1]), self(args[2]), self(args[0]))
            case "grid":
                return sp.ImmutableMatrix(len(args) // term.data, term.data, [*map(self, args)])
            case "blocks":
                cells = [self(arg) for arg in args]
                starts = range(0, len(cells), term.data)
                return sp.BlockMatrix([cells[start : start + term.data] for start in starts])
            case "cells":
                kind = IID if term.data.alike else Independent
                return kind(*([*map(self, block)] for block in term.data.blocks))
            case "law":
                [u], density = self.opened(args[1], term)
                whole = args[0].args[0] if args[0].args else args[0]
                return Distributed(self(whole), Law(density, u, self(args[2]), self(args[3])))
            case "about":
                return self(args[0])
            case "infinite":
                return comparison(self(args[0]), "==", term.data * sp.oo)
            case "forall":
                variables, body = self._variables(args[0], ())
                guard, fact = body.args if body.op == "implies" else (TRUE, body)
                return ForAll([*map(self, variables)], self(fact), self(guard))
        return sp.AppliedPredicate(sp.Predicate(op), *map(self, args))

    def _symbol(self, term: Term) -> Any:
        """A new symbol for a variable that was not translated from one."""
        name, sort = term.data.name.partition("·")[0], term.sort
        declared = {"integer" if sort.whole else "real": True}
        declared |= {_SIGNS[term.data.signs]: True} if term.data.signs in _SIGNS else {}
        if sort.shape:
            return sp.MatrixSymbol(term.data.name.replace("·", "′"), *map(self, sort.shape))
        if sort.kind == "function":
            return sp.Function(name, **declared)
        symbol = (
            sp.Dummy(name, **declared) if "·" in term.data.name else sp.Symbol(name, **declared)
        )
        return sp.IndexedBase(symbol, **declared) if sort.kind == "array" else symbol

    def _named(self, term: Term, symbol: Any) -> Any:
        self.translate.sources[term] = symbol
        key = (symbol, term.sort) if term.sort.kind == "function" else symbol
        self.translate.variables.setdefault(key, term)
        return symbol

    def opened(self, function: Term, *beside: Term) -> tuple[list[Any], Any]:
        variables, body = self._variables(function, beside)
        return [self(x) for x in variables], self(body)

    def _variables(self, function: Term, beside: Sequence[Term]) -> tuple[list[Term], Term]:
        """Variables for a function, under their old letters where they can be, and its body."""
        free = frozenset().union(*(term.free for term in (function, *beside)))
        taken = [self(x) for x in free if x.sort.kind != "function"]
        letters, variables = self.translate.letters.get(function, ()), []
        for place, sort in enumerate(function.sort.arguments):
            old = (
                letters[place]
                if letters and isinstance(letters[place], binding.VARIABLES)
                else None
            )
            x = None if old is None else self.translate(old)
            if x is not None and x.sort != sort and x not in free and sort.kind == "number":
                self.translate.sources[x := fresh(sort)] = old
            elif x is None or x.sort != sort or x in free:
                x = fresh(sort, "i" if sort.whole else "u")
                if sort.kind == "number":
                    plain = (
                        sp.Symbol("i", integer=True) if sort.whole else sp.Symbol("u", real=True)
                    )
                    self.translate.sources[x] = binding.fresh(plain, taken)
            variables.append(x)
            taken.append(self(x))
        return variables, function(*variables)

    @staticmethod
    def _arithmetic(adding: bool, parts: list[Any]) -> sp.Basic:
        if not any(part.is_Matrix for part in parts):
            return (sp.Add if adding else sp.Mul)(*parts)
        if adding:
            return sum(parts[1:], parts[0])
        matrices, scalars = sp.sift(parts, lambda part: part.is_Matrix, binary=True)
        return sp.Mul(*scalars) * (sp.MatMul(*matrices) if matrices[1:] else matrices[0])

    @staticmethod
    def _call(name: str, args: list[Any]) -> sp.Basic:
        if name in CONSTANTS:
            return CONSTANTS[name]
        if name == "abs":
            return sp.Abs(*args, evaluate=False)
        return CLASSES[name](*args)

    def _foreign(self, term: Term) -> sp.Basic:
        kind = self.translate.sources.get(Term("foreign", (), term.data))
        kind = kind or getattr(sp, term.data, None) or sp.Function(term.data)
        if term.args and term.args[0].op == "function":
            return self._fold(kind, term)
        return kind(*map(self, term.args))

    def _fold(self, kind: Any, term: Term) -> sp.Basic:
        [x], body = self.opened(term.args[0], term)
        limit = (x, *map(self, term.args[1:]))
        if type(body) is kind and x not in binding.free_variables(sp.Tuple(*body.limits)):
            return binding.fold(kind, body.function, [*body.limits, limit])
        return binding.fold(kind, body, [limit])

    def _derivative(self, term: Term) -> sp.Basic:
        variables, body, point = varied(term)
        if variables != point:
            variables = tuple(fresh(x.sort) for x in variables)
            body = term.args[0](*variables)
        symbols = [self(x) for x in variables]
        if term.op == "derivative":
            order, *place = map(self, term.args[2:])
            slope = sp.Derivative(
                self(body), (symbols[0][tuple(place)] if place else symbols[0], order)
            )
        else:
            wrt = symbols[0] if variables[0].sort.shape else symbols
            slope = (Gradient if term.op == "gradient" else Hessian)(self(body), wrt)
        return slope if variables == point else binding.at(slope, symbols, [*map(self, point)])


def statement_in_sympy(statement: Statement) -> sp.Basic:
    write = Writer(Translator())
    hypotheses = (*statement.given, *statement.conditions, *statement.further)
    claim = write(statement.claim)
    return (
        sp.Implies(sp.And(*map(write, hypotheses)), claim, evaluate=False) if hypotheses else claim
    )
