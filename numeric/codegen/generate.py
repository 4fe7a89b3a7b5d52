"""The source and the function for a list of results with sums or matrices in them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import sympy as sp

from derive.terms.binding import free_variables
from numeric.codegen import arrays
from numeric.codegen.layout import Array, Layout
from numeric.codegen.scaling import scaled_kinds
from numeric.codegen.translation import Scope, Translation
from numeric.codegen.values import Values
from numeric.program.listing import define, identifiers


@dataclass(frozen=True)
class Result:
    """One array to return.

    Attributes:
        expr: A scalar, a condition or a matrix expression.
        indices: The free indices that are its axes, after a matrix's own.
    """

    expr: sp.Basic
    indices: tuple[sp.Symbol, ...]


class Generated:
    """Code for one choice of which symbols are given arrays.

    ``run`` takes the arguments, then the sizes, and then, if there are such arrays, the length that
    they are flattened to.
    Their one axis is the last of every result, and a matrix has no axis of declared length 1.

    Args:
        names: The parameter for each argument.
        sizes: The sizes, in the order that they are passed.
        batched: The symbols that are given arrays.
    """

    def __init__(
        self,
        results: Sequence[Result],
        layout: Layout,
        names: Mapping[sp.Basic, str],
        sizes: Sequence[sp.Symbol],
        batched: frozenset[sp.Basic],
        stable: bool,
    ) -> None:
        values = Values(stable)
        counts = identifiers([*names.values(), *(size.name for size in sizes), "points"])
        counts = counts[len(names) :]
        *lengths, points = map(values.whole, counts)
        size_values = dict(zip(sizes, lengths, strict=True))
        batch = (values.axis(sp.S.Zero, points - 1),) if batched else ()
        symbols = {a: values.add(name, batch if a in batched else ()) for a, name in names.items()}
        for index, ends in layout.indices.items():
            if all(free_variables(end) <= size_values.keys() for end in ends):
                symbols[index] = values.axis(*(end.xreplace(size_values) for end in ends))
        scope = Scope({**symbols, **size_values})
        held = {a: name for a, name in names.items() if isinstance(a, Array)}
        formula = sp.Tuple(*(result.expr for result in results))
        scales = scaled_kinds(formula) if stable else set()
        translation = Translation(values, layout, held, size_values, scales)
        returned = []
        for result in results:
            if isinstance(result.expr, sp.MatrixExpr):
                at, axes = translation.positions(*result.expr.shape)
                value = translation.entry(result.expr, at[0], at[1], scope)
            else:
                value, axes = translation.scalar(result.expr, scope), ()
            name = values.full(value, (*axes, *(symbols[k] for k in result.indices), *batch))
            shared = name in returned or name in names.values()
            returned.append(f"numpy.array({name})" if shared else name)
        self.source = values.listing.function(
            "formula",
            [*names.values(), *counts[: len(sizes) + bool(batched)]],
            f"[{', '.join(returned)}]",
        )
        self.parts = {
            name: part for part, name in values.parts.items() if f"{name}(" in self.source
        }
        self.run = define(self.source, {"arrays": arrays, **self.parts})
