"""``lambdify``, and the function that it returns."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import sympy as sp
from sympy.concrete.expr_with_limits import ExprWithLimits
from sympy.logic.boolalg import Boolean

import derive
from derive.terms.binding import free_variables
from derive.terms.claim import hypotheses, term
from numeric.codegen.contraction import replaced
from numeric.codegen.generate import Generated, Result
from numeric.codegen.layout import Array, Layout
from numeric.codegen.prepare import evaluated, result_of
from numeric.codegen.signature import Signature
from numeric.program.listing import identifiers
from numeric.stable.entrywise import common_shape, entrywise
from numeric.stable.report import Accuracy, measure

Assembler = Callable[[Iterator[Any]], Any]


def lambdify(
    args: Any,
    expr: Any,
    modules: object = None,
    *,
    given: Iterable[Boolean] = (),
    stable: bool = True,
) -> Lambdified:
    """Turn a formula into a NumPy function, as ``sympy.lambdify`` does, but accurate and vectorised.

    Args:
        args: A symbol, ``IndexedBase`` or ``MatrixSymbol``, or a list of them, which may be nested.
            Sizes may be left out: they are read from the arrays' shapes. An index that is left out
            becomes an axis of the result.
        expr: A formula, a matrix or a ``Derivation``, or a list, tuple or dict of them.
            Unevaluated derivatives are derived.
        modules: Accepted as in SymPy, if it names only NumPy and SciPy.
        given: Hypotheses for deriving the derivatives.
        stable: Whether to guard against overflow and cancellation. If not, the formula is computed
            as it is written.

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
        self._recipe = args, expr, given, stable
        self._signature = Signature(args)
        self._given, self._stable = given, stable
        variables = self._signature.variables
        self._names = dict(zip(variables, identifiers(self._signature.names), strict=True))
        self._groups: list[tuple[list[sp.Basic], sp.Basic]] = []
        self._sources: list[sp.Basic] = []
        self._assemble = self._read(expr)
        exprs = [part for parts, _ in self._groups for part in parts]
        formula = sp.Tuple(*exprs)
        self._layout = layout = Layout(variables, formula, sp.Tuple(*self._sources))
        self._sizes = sorted(layout.inferable(), key=layout.sizes.index)
        self._results = [
            Result(
                part,
                tuple(k for k in layout.indices if k in free_variables(sp.Tuple(written, *parts))),
            )
            for parts, written in self._groups
            for part in parts
        ]
        self._refuse_unknowns(formula)
        self._generated: dict[frozenset[sp.Basic], Generated] = {}
        self._solve = lru_cache(maxsize=64)(self._sizes_for)
        self._arrays = [(k, v) for k, v in enumerate(variables) if isinstance(v, Array)]
        self._passed = [k for k, v in enumerate(variables) if v in self._sizes]
        self._scalars = [
            k for k, v in enumerate(variables) if not isinstance(v, Array) and v not in self._sizes
        ]
        self._entrywise = None
        if (
            len(self._scalars) == len(variables)
            and stable
            and exprs
            and not formula.has(ExprWithLimits, sp.MatrixExpr)
        ):
            self._entrywise = entrywise(variables, exprs)
        else:
            self._code(frozenset())

    def __reduce__(self) -> tuple:
        return Lambdified, self._recipe

    def __repr__(self) -> str:
        return f"<lambdified function of {', '.join(self._signature.names)}>"

    @property
    def source(self) -> str:
        """The code that runs, with the stable forms that were chosen."""
        if self._entrywise is not None:
            return self._entrywise.source("formula", list(self._names.values()))
        code = self._code(frozenset())
        return "\n\n".join([code.source, *(part.source(name) for name, part in code.parts.items())])

    def accuracy(self) -> Accuracy:
        """The measured error of each entrywise formula in the code, beside that of the plain one."""
        if self._entrywise is not None:
            names = [f"result{k}" for k in range(len(self._results))]
            return Accuracy(tuple(measure(self._entrywise, names)))
        parts = self._code(frozenset()).parts.items()
        return Accuracy(tuple(found for name, part in parts for found in measure(part, [name])))

    def __call__(self, /, *values: Any, **named: Any) -> Any:
        arrays = self._signature.bind(values, named)
        if self._entrywise is not None:
            results = self._entrywise.evaluate(self._entrywise.every, arrays, self._signature.names)
        else:
            results = self._run([np.asarray(array, float) for array in arrays])
        return self._assemble(iter(results))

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

    def _refuse_unknowns(self, formula: sp.Basic) -> None:
        known = {*self._names, *self._sizes}
        indices = {
            k
            for k, ends in self._layout.indices.items()
            if free_variables(sp.Tuple(*ends)) <= known
        }
        if missing := sorted(free_variables(formula) - known - indices, key=str):
            namesake = any(v.name == other.name for v in missing for other in self._names)
            raise ValueError(
                f"the formula has {', '.join(map(str, missing))}, which the arguments do not give"
                + (": an argument has that name, but other assumptions or another kind" * namesake)
            )

    def _code(self, batched: frozenset[sp.Basic]) -> Generated:
        if batched not in self._generated:
            self._generated[batched] = Generated(
                self._results, self._layout, self._names, self._sizes, batched, self._stable
            )
        return self._generated[batched]

    def _sizes_for(self, shapes: tuple, passed: tuple) -> list[int]:
        """The value of each size. The shapes are as they were passed."""
        variables, full = self._signature.variables, {}
        for (_, array), shape in zip(self._arrays, shapes, strict=True):
            full[array] = _full_shape(array, shape, len(self._layout.dimensions[array]))
        for k, value in zip(self._passed, passed, strict=True):
            if not isinstance(value, float) or not value.is_integer():
                raise ValueError(f"the size {variables[k]} must be one whole number: got {value}")
        sizes = self._layout.solve(
            full, {variables[k]: int(n) for k, n in zip(self._passed, passed, strict=True)}
        )
        return [sizes[size] for size in self._sizes]

    def _run(self, values: list[Any]) -> list[Any]:
        shapes = tuple([values[k].shape for k, _ in self._arrays])
        passed = tuple(
            [values[k].item() if values[k].size == 1 else values[k].shape for k in self._passed]
        )
        sizes, given = self._solve(shapes, passed), list(values)
        flat = False
        for k, array in self._arrays:
            if isinstance(array, sp.MatrixSymbol):
                flat |= values[k].ndim == 1
                values[k] = _without_unit_axes(array, values[k])
        variables = self._signature.variables
        batched = [k for k in self._scalars if values[k].ndim]
        batch = common_shape([values[k] for k in batched], (variables[k].name for k in batched))
        for k in batched:
            values[k] = np.broadcast_to(values[k], batch).ravel()
        code = self._code(frozenset([variables[k] for k in batched]))
        with np.errstate(all="ignore"):
            outputs = code.run(*values, *sizes, values[batched[0]].size if batched else 1)
        finished = []
        for result, output in zip(self._results, outputs, strict=True):
            shared = any(output is other for other in (*given, *finished))
            output = np.array(
                output, copy=shared or getattr(output, "base", None) is not None or None
            )
            if batched:
                output = output.reshape(*output.shape[:-1], *batch)
            if not flat and isinstance(result.expr, sp.MatrixExpr):
                output = np.expand_dims(
                    output, [k for k, n in enumerate(result.expr.shape) if n == 1]
                )
            finished.append(output if output.ndim else output[()])
        return finished


def _derivatives(stand_ins: Mapping[sp.Basic, sp.Basic]) -> dict[sp.Basic, sp.Basic]:
    return {part: symbol for part, symbol in stand_ins.items() if isinstance(part, sp.Derivative)}


def _full_shape(array: Array, shape: tuple[int, ...], rank: int) -> tuple[int, ...]:
    """``shape``, with the axes of length 1 that a vector or a 1×1 matrix may be passed without."""
    if isinstance(array, sp.MatrixSymbol) and len(shape) < 2:
        if array.cols == 1 and (shape or array.rows == 1):
            return (*shape, 1, 1)[:2]
        if array.rows == 1 and shape:
            return (1, *shape)
    if rank and len(shape) != rank:
        raise ValueError(f"{array} must be a {rank}-dimensional array, but has shape {shape}")
    return shape


def _without_unit_axes(matrix: sp.MatrixSymbol, value: np.ndarray) -> np.ndarray:
    kept = sum(length != 1 for length in matrix.shape)
    return value if kept == value.ndim else value.reshape((-1,) * kept)
