"""A formula with its arguments, and its true values on arrays."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import product
from typing import Any, TypeAlias

import numpy as np
import sympy as sp
from flint import arb
from sympy.logic.boolalg import Boolean

import derive
from derive.evaluator import Matrix, NoValue, Undefined, Unsupported, evaluate
from derive.evaluator.point import values_of
from derive.evaluator.scalars import TooClose
from derive.evaluator.scope import Run, Scope
from derive.precision import working_precision
from derive.search.space import Space
from derive.terms.binding import free_variables, substitute, undeclared
from derive.terms.claim import hypotheses, state, term
from derive.terms.probability import Declaration
from numeric.codegen.layout import Layout
from numeric.codegen.prepare import result_of
from numeric.codegen.signature import Signature
from numeric.codegen.sizes import inferable, solve
from numeric.data import read
from numeric.stable.trees import replaced

# The value of each variable, in the order of the flattened arguments.
Row: TypeAlias = Sequence[np.ndarray]
BITS = 64
# A value that is known less well than this is not used.
RELATIVE_RADIUS, ABSOLUTE_RADIUS = 1e-12, 1e-300
# The budget of one entry of a result grows with the number of entries that the arguments have.
WORK, WORK_PER_ENTRY = 1_000_000, 10_000
# The most work that a result may take in the fixed sample of long arrays.
CHEAP = 200_000


class OutOfReach(ValueError):
    """The formula may have a value at this point, but the evaluator cannot find it."""


def reference(args: Any, expr: Any) -> Callable[..., Any]:
    """The formula as a slow, exact function, to test fast ones against.

    It evaluates the original tree in ball arithmetic, and rounds once at the end. Derivatives are
    taken by power series, so nothing in it depends on a derivation.

    Args:
        args: The arguments, as for ``numeric.lambdify``.
        expr: A formula or a ``Derivation``, or a list, tuple or dict of them.

    Returns:
        A function that takes one value for each argument: a number for a symbol, and an array for
        an ``IndexedBase`` or a ``MatrixSymbol``. It returns NaN where the formula has no value,
        and raises ``ValueError`` if it cannot evaluate the formula.
    """
    formula = Formula(args, expr)

    def exactly(*values: Any, **named: Any) -> Any:
        signature = formula.signature
        given = dict(zip(signature.names, signature.bind(values, named), strict=True))
        row = list(read(given, "free", convert=False).values())
        results = (formula.value(row, part) for part in range(len(formula.parts)))
        return _nested(formula.structure, (result[()] for result in results))

    return exactly


class Formula:
    """The results that are asked for, as functions of the arguments.

    Attributes:
        structure: The results, in the containers in which they were given.
        parts: The same, flattened.
        space: The points that meet the hypotheses.
    """

    def __init__(self, args: Any, expr: Any, given: Iterable[Boolean] = ()) -> None:
        self.signature = Signature(args)
        self.listed = list(args) if isinstance(args, list | tuple | sp.Tuple) else [args]
        self.variables = self.signature.variables
        self._sources: list[sp.Basic] = []
        self._facts = list(hypotheses(given))
        self.structure = self._read(expr)
        self.parts: list[sp.Basic] = list(leaves(self.structure, self.structure))
        results = sp.Tuple(*self.parts)
        self.layout = Layout(self.variables, results, sp.Tuple(*self._sources))
        known = {*self.variables, *inferable(self.layout), *self.layout.indices}
        if missing := sorted(map(str, free_variables(results) - known)):
            raise ValueError(
                f"the formula has {', '.join(missing)}, which the arguments do not give"
            )
        # The result has an entry for each value of a free index, so a hypothesis holds at each.
        every = {k: undeclared(k, integer=True) for k in self.layout.indices}
        facts = [substitute(replaced(f, self.signature.stand_ins), every) for f in self._facts]
        facts += [sp.Ge(size, 1, evaluate=False) for size in self.layout.sizes if size.is_Dummy]
        everything = sp.Tuple(results, *self.variables, *self.layout.sizes)
        self.space = Space(state(everything, 0, "==", facts))
        self._inverted = sorted(results.atoms(sp.Inverse, sp.Determinant), key=str)
        self._sizes = lru_cache(
            lambda shapes, passed: solve(self.layout, dict(shapes), dict(passed))
        )

    def _read(self, expr: Any) -> Any:
        if isinstance(expr, derive.Derivation):
            self._sources += [expr.unfold(step.lhs) for step in expr.steps[:1]]
            facts = map(expr.unfold, (*expr.given, *expr.requires))
            self._facts += [fact for fact in facts if not isinstance(fact, Declaration)]
            return self._read(result_of(expr))
        if isinstance(expr, Mapping | sp.Dict):
            return {key: self._read(value) for key, value in expr.items()}
        if isinstance(expr, list | tuple | sp.Tuple):
            return (list if isinstance(expr, list) else tuple)(map(self._read, expr))
        return replaced(term(expr), self.signature.stand_ins)

    @property
    def entrywise(self) -> bool:
        """Whether every argument is a number, so that arrays of them are taken entry by entry."""
        return not self.layout.dimensions and not self.space.counts

    def arguments(self, values: Iterable[Any]) -> tuple[Any, ...]:
        """The flat ``values``, nested as the arguments were listed."""
        return tuple(_nested(self.listed, iter(values)))

    def point(self, row: Row) -> dict[Any, Any]:
        """The point that arrays stand for, with the sizes that their shapes give."""
        point: dict[Any, Any] = {}
        shapes = {}
        for variable, array in zip(self.variables, row, strict=True):
            if isinstance(variable, sp.MatrixSymbol):
                if array.ndim < 2:
                    array = array.reshape((-1, 1) if variable.cols == 1 else (1, -1))
                point[variable], shapes[variable] = array, array.shape
            elif isinstance(variable, sp.IndexedBase):
                origins = [axis.origin for axis in self.layout.dimensions[variable]]
                if array.ndim != len(origins):
                    raise ValueError(f"{variable} needs {len(origins)} axes: got {array.shape}")
                cells = product(
                    *(range(k, k + n) for k, n in zip(origins, array.shape, strict=True))
                )
                point[variable] = dict(zip(cells, array.ravel().tolist(), strict=True))
                shapes[variable] = array.shape
            elif array.size == 1:
                point[variable] = array.item()
            else:
                raise ValueError(f"{variable} must be one number: got shape {array.shape}")
        if shapes:
            passed = tuple((size, int(point[size])) for size in self.layout.sizes if size in point)
            point |= self._sizes(tuple(shapes.items()), passed)
        return values_of(point)

    def condition(self, row: Row) -> float:
        """The greatest condition number of a matrix under an inverse or a determinant."""
        point = self.point(row) if self._inverted else {}
        nodes = (node for node in self._inverted if free_variables(node) <= point.keys())
        matrices = (_value(node.arg, point, WORK) for node in nodes)
        with np.errstate(all="ignore"):
            numbers = [np.linalg.cond(a) if np.isfinite(a).all() else np.inf for a in matrices]
        return float(max(numbers, default=0))

    def is_defined(self, row: Row) -> bool:
        """Whether every result is known, and fits in a float."""
        return all(np.isfinite(self.known(row, part)).all() for part in range(len(self.parts)))

    def known(self, row: Row, part: int, variant: sp.Basic | None = None) -> np.ndarray:
        """As ``value``, but NaN too where the value is out of reach."""
        with suppress(OutOfReach):
            return self.value(row, part, variant)
        return np.array(np.nan)

    def value(self, row: Row, part: int, variant: sp.Basic | None = None) -> np.ndarray:
        """One result, correctly rounded, with NaN where it has no value or none is certain.

        A ``variant`` of its formula, with the same free indices, may take its place.
        """
        shape, points = self._entries(row, part)
        expr = self.parts[part] if variant is None else variant
        work = WORK + WORK_PER_ENTRY * sum(array.size for array in row)
        found = np.array(np.broadcast_arrays(*(_value(expr, point, work) for point in points)))
        return found.reshape((*shape, *found.shape[1:]))

    def is_cheap(self, row: Row) -> bool:
        """Whether the results take little work, judged by the last entry of each."""
        with suppress(OutOfReach):
            for part, expr in enumerate(self.parts):
                points = self._entries(row, part)[1]
                for point in points[-1:]:
                    _value(expr, point, CHEAP // len(points))
            return True
        return False

    def _entries(self, row: Row, part: int) -> tuple[list[int], list[dict[Any, Any]]]:
        """The axes that its free indices give a result, and the point of each entry."""
        point = self.point(row)
        scope = Scope(point, Run())
        indices = [k for k in self.layout.indices if k in free_variables(self.parts[part])]
        ends = (map(scope.integer, self.layout.indices[k]) for k in indices)
        ranges = [range(first, last + 1) for first, last in ends]
        points = [point | dict(zip(indices, at, strict=True)) for at in product(*ranges)]
        return [*map(len, ranges)], points


def _value(expr: sp.Basic, point: Mapping[Any, Any], work: int) -> np.ndarray:
    try:
        value = evaluate(expr, point, bits=BITS, work=work)
    except Unsupported as obstacle:
        raise ValueError(f"{expr} cannot be evaluated: {obstacle}") from None
    except (Undefined, TooClose):
        return np.array(np.nan)
    except NoValue as obstacle:
        raise OutOfReach(f"{expr} cannot be evaluated here: {obstacle}") from None
    with working_precision(2 * BITS):
        return np.array(value.map(_rounded).rows if isinstance(value, Matrix) else _rounded(value))


def _rounded(x: Any) -> float:
    ball = arb(int(x) if isinstance(x, bool) else x)
    accurate = ball.rad() <= abs(ball.mid()) * RELATIVE_RADIUS + ABSOLUTE_RADIUS
    return (0.0 if 0 in ball else float(ball.mid())) if accurate else np.nan


def leaves(structure: Any, value: Any) -> Iterator[Any]:
    """The parts of ``value`` that stand where ``structure`` has a formula."""
    if not isinstance(structure, dict | list | tuple):
        yield value
        return
    if not hasattr(value, "__len__") or len(value) != len(structure):
        raise ValueError(f"it should return {len(structure)} results")
    for key in structure if isinstance(structure, dict) else range(len(structure)):
        yield from leaves(structure[key], value[key])


def _nested(structure: Any, values: Iterator[Any]) -> Any:
    if isinstance(structure, dict):
        return {key: _nested(part, values) for key, part in structure.items()}
    if isinstance(structure, list | tuple):
        return type(structure)([_nested(part, values) for part in structure])
    return next(values)
