"""``lambdify``, and the function that it returns."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import sympy as sp
from sympy.concrete.expr_with_limits import ExprWithLimits
from sympy.logic.boolalg import Boolean

import derive
from derive.terms.binding import free_variables, mentions
from derive.terms.claim import hypotheses, term
from numeric.codegen.calling import ArrayFunction
from numeric.codegen.generate import Result
from numeric.codegen.layout import Layout
from numeric.codegen.prepare import evaluated, result_of
from numeric.codegen.signature import Signature
from numeric.codegen.sizes import inferable
from numeric.program.listing import identifiers, readable
from numeric.stable.entrywise import Entrywise, entrywise
from numeric.stable.report import Accuracy, measure
from numeric.stable.trees import replaced

Assembler = Callable[[Iterator[Any]], Any]


def lambdify(
    args: Any,
    expr: Any,
    modules: object = None,
    *,
    given: Iterable[Boolean] = (),
    stable: bool = True,
    cse: object = True,
) -> Lambdified:
    """Turn a formula into an accurate, vectorised NumPy function. Use it as ``sympy.lambdify``.

    Args:
        args: A symbol, ``IndexedBase`` or ``MatrixSymbol``, or a list of them, which may be nested.
            Sizes may be left out: they are read from the arrays' shapes. An index that is left out
            becomes an axis of the result.
        expr: A formula, a matrix or a ``Derivation``, or a list, tuple or dict of them.
            Unevaluated derivatives are derived.
        modules: Accepted as in SymPy, if it names only NumPy and SciPy.
        given: Hypotheses for deriving derivatives and closed forms. Calls must keep to them.
        stable: Whether to guard against overflow and cancellation. If not, the formula is computed
            as it is written.
        cse: Accepted as in SymPy. A part that is repeated is always computed once.

    Raises:
        ValueError: If the formula has a symbol that is not an argument, or a part without code.
    """
    named = modules if isinstance(modules, list | tuple) else [modules or "numpy"]
    if any(getattr(module, "__name__", module) not in ("numpy", "scipy") for module in named):
        raise ValueError(f"the code is always NumPy and SciPy: got modules={modules!r}")
    return Lambdified(args, expr, hypotheses(given), stable)


class Lambdified:
    """A formula as a function of numbers and arrays. Call it by position or by name."""

    def __init__(self, args: Any, expr: Any, given: tuple[Boolean, ...], stable: bool) -> None:
        self._signature = Signature(args)
        self._recipe = self._signature.listed, expr, given, stable
        self._given = given
        variables = self._signature.variables
        self._names = dict(zip(variables, identifiers(self._signature.names), strict=True))
        self._groups: list[tuple[list[sp.Basic], sp.Basic]] = []
        self._sources: list[sp.Basic] = []
        self._assemble = self._read(expr)
        exprs = [part for parts, _ in self._groups for part in parts]
        formula = sp.Tuple(*exprs)
        self._function: Entrywise | ArrayFunction
        whole = sp.Tuple(formula, *variables)
        if (
            stable
            and exprs
            and not mentions(whole, (ExprWithLimits, sp.MatrixExpr, sp.IndexedBase))
        ):
            _refuse_unknowns(formula, variables)
            self._function = entrywise(variables, exprs)
            return
        layout = Layout(variables, formula, sp.Tuple(*self._sources))
        known = {*variables, *inferable(layout)}
        known |= {
            k for k, ends in layout.indices.items() if free_variables(sp.Tuple(*ends)) <= known
        }
        _refuse_unknowns(formula, known)
        results = []
        for parts, written in self._groups:
            free = free_variables(sp.Tuple(written, *parts))
            results += [
                Result(part, tuple(k for k in layout.indices if k in free)) for part in parts
            ]
        self._function = ArrayFunction(results, layout, self._names, stable)

    def __reduce__(self) -> tuple:
        return Lambdified, self._recipe

    def __repr__(self) -> str:
        return f"<lambdified function of {', '.join(self._signature.names)}>"

    @property
    def source(self) -> str:
        """The code that runs, with the stable forms that were chosen."""
        if isinstance(self._function, Entrywise):
            return self._function.source("formula", list(self._names.values()))
        code = self._function.code(frozenset())
        return "\n\n".join(
            [readable(code.source), *(part.source(name) for name, part in code.parts.items())]
        )

    def accuracy(self) -> Accuracy:
        """The measured error of each entrywise formula in the code, and of it as written."""
        function = self._function
        if isinstance(function, Entrywise):
            return Accuracy(tuple(measure(function, [f"result{k}" for k in function.every])))
        parts = function.code(frozenset()).parts.items()
        return Accuracy(tuple(found for name, part in parts for found in measure(part, [name])))

    def __call__(self, /, *values: Any, **named: Any) -> Any:
        function, arrays = self._function, self._signature.bind(values, named)
        if isinstance(function, Entrywise):
            return self._assemble(
                iter(function.evaluate(function.every, arrays, self._signature.names))
            )
        return self._assemble(iter(function(arrays, self._signature.names)))

    def _read(self, expr: Any) -> Assembler:
        """Note the results in ``expr``, and return what puts their values back in its shape."""
        if isinstance(expr, derive.Derivation):
            self._sources += [expr.unfold(step.lhs) for step in expr.steps[:1]]
            return self._read(result_of(expr))
        if isinstance(expr, Mapping | sp.Dict):
            keyed = {key: self._read(value) for key, value in expr.items()}
            return lambda values: {key: part(values) for key, part in keyed.items()}
        if isinstance(expr, list | tuple | sp.Tuple):
            parts, kind = (
                [self._read(item) for item in expr],
                list if isinstance(expr, list) else tuple,
            )
            return lambda values: kind(part(values) for part in parts)
        stand_ins = self._signature.stand_ins
        written = term(sp.ImmutableDenseNDimArray(expr) if isinstance(expr, sp.NDimArray) else expr)
        result = replaced(
            evaluated(replaced(written, _derivatives(stand_ins)), self._given), stand_ins
        )
        if result != written:
            self._sources.append(written if not stand_ins else result)
        if not isinstance(result, sp.MatrixBase | sp.NDimArray):
            self._groups.append(([result], written))
            return next
        entries = list(sp.flatten(result.tolist()))
        self._groups.append((entries, written))

        def stacked(values: Iterator[Any]) -> np.ndarray:
            array = np.array([next(values) for _ in entries], float)
            return array.reshape(*map(int, result.shape), *array.shape[1:])

        return stacked


def _refuse_unknowns(formula: sp.Basic, known: Collection[sp.Basic]) -> None:
    if missing := sorted(free_variables(formula).difference(known), key=str):
        namesake = any(v.name == other.name for v in missing for other in known)
        raise ValueError(
            f"the formula has {', '.join(map(str, missing))}, which the arguments do not give"
            + ": an argument has that name, but other assumptions or another kind" * namesake
        )


def _derivatives(stand_ins: Mapping[sp.Basic, sp.Basic]) -> dict[sp.Basic, sp.Basic]:
    return {part: symbol for part, symbol in stand_ins.items() if isinstance(part, sp.Derivative)}
