"""What all losses with one formula share, whatever form their scores take."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import sympy as sp
from sympy.logic.boolalg import Boolean

import derive
from derive.methods.differentiation import differentiate
from derive.search.hunt import hunt
from derive.terms.binding import free_variables
from derive.terms.claim import state
from numeric.stable.entrywise import entrywise
from numeric.stable.proof import proves
from numeric.stable.report import Accuracy

# The results are asked for by their positions here.
RESULTS = ("value", "gradient", "hessian")
ALL = (0, 1, 2)
# A derivative whose proof would take more work than this is tested instead.
_PROOF_WORK = 100_000
# What each assumption on a symbol asks of its values.
_ASSUMPTIONS: dict[str, Callable[[Any], Any]] = {
    "positive": lambda x: x > 0,
    "negative": lambda x: x < 0,
    "nonnegative": lambda x: x >= 0,
    "nonpositive": lambda x: x <= 0,
    "nonzero": lambda x: x != 0,
    "integer": lambda x: x == np.floor(x),
}


class Derived(ABC):
    """A loss's formulas, its domain and its code.

    Attributes:
        parameters: The variables besides the scores, the target and ``size``, in order of name.
        outputs: The number of scores in a row, if the formula fixes it.
        size: The symbol for that number, if it does not.
        first_label: Where the target picks one of the scores, the label that picks the first.
        formulas: The value, the gradient and the Hessian's diagonal.
        restricted: Whether there is anything to ask of targets but that they be finite.
    """

    outputs: int | None = None
    size: sp.Symbol | None = None
    first_label: int | None = None
    formulas: tuple[Any, ...]

    def __init__(
        self, value: sp.Expr, scores: Sequence[sp.Basic], y: sp.Basic, given: tuple[Boolean, ...]
    ) -> None:
        self.value, self.y, self.given = value, y, given
        free = free_variables(value)
        for z in scores:
            if z == y or z not in free:
                raise ValueError(
                    f"the loss must depend on the prediction {z}, a symbol apart from {y}"
                )
        self.parameters = tuple(sorted(free - {*scores, y, self.size}, key=str))
        self.symbols = (*scores, y, *self.parameters)
        self.names = [symbol.name for symbol in self.symbols]
        if twice := [name for name in self.names if self.names.count(name) > 1]:
            raise ValueError(f"two different symbols are named {twice[0]}: declare it only once")
        self.restricted = bool(given) or any(map(y.assumptions0.get, _ASSUMPTIONS))

    @abstractmethod
    def evaluate(
        self, wanted: tuple[int, ...], z: np.ndarray, y: np.ndarray, settings: Sequence[np.ndarray]
    ) -> list[np.ndarray]:
        """Some of the results for scores of shape (rows, outputs), which the others pair with."""

    @abstractmethod
    def source(self) -> str:
        """The stable forms that were chosen, as NumPy code."""

    @abstractmethod
    def accuracy(self) -> Accuracy:
        """The measured errors."""

    def refuse(self, values: Mapping[sp.Basic, np.ndarray]) -> None:
        """Raise if some of ``values`` break their symbols' assumptions, or a hypothesis on them."""
        for symbol, value in values.items():
            for name, holds in _ASSUMPTIONS.items():
                if symbol.assumptions0.get(name) and not (met := holds(value)).all():
                    raise ValueError(f"{symbol} is declared {name}: got {value[~met].flat[0]:g}")
        for fact in self.given:
            symbols = sorted(free_variables(fact), key=str)
            if all(symbol in values and symbol.is_Symbol for symbol in symbols):
                arrays = np.broadcast_arrays(*(values[symbol] for symbol in symbols))
                if not (met := condition(tuple(symbols), fact)(*arrays)[0]).all():
                    wrong = (
                        f"{s} = {a[~met].flat[0]:g}" for s, a in zip(symbols, arrays, strict=True)
                    )
                    raise ValueError(f"the loss is only for {fact}: got {', '.join(wrong)}")


def derivative(expr: sp.Expr, z: sp.Expr, given: tuple[Boolean, ...]) -> sp.Expr:
    """The result of ``derive.gradient``, checked as one step, which is many times quicker."""
    asked, result = sp.Derivative(expr, z), differentiate(expr, z, given=given)
    if not proves(asked, result, given, _PROOF_WORK):
        verdict = hunt(state(asked, result, "==", given))
        if verdict.status is derive.Status.REFUTED:
            raise ValueError(f"the derivative that was derived does not check:\n{verdict}")
    return result


condition = lru_cache(maxsize=128)(lambda symbols, fact: entrywise(symbols, [fact]))
