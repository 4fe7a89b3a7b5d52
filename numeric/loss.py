"""A loss, with its derived gradient and Hessian, as accurate and fast functions of arrays."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import sympy as sp
from sympy.concrete.expr_with_limits import ExprWithLimits
from sympy.logic.boolalg import Boolean

import derive
from derive.methods.differentiation import differentiate
from derive.search.hunt import hunt
from derive.terms.binding import free_variables, substitute
from derive.terms.claim import hypotheses, state, term
from numeric.boosting import Objective
from numeric.codegen.prepare import evaluated, result_of
from numeric.data import read
from numeric.program.functions import KINKS
from numeric.program.listing import identifiers
from numeric.stable.entrywise import entrywise
from numeric.stable.proof import proves
from numeric.stable.report import Accuracy, measure

_NAMES = ("value", "gradient", "hessian")
_ALL = (0, 1, 2)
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


class Loss:
    """A loss for one row, with its first two derivatives in the prediction.

    Each result is within ``1e-13·(|f| + |z·f′|)`` of its true value ``f``. At a kink the gradient
    is a subgradient: one of the two slopes, or a value between. Where the loss is undefined its
    value is NaN, or infinite at a pole.

    Args:
        expr: The loss. Any symbol in it but ``z`` and ``y`` is a hyperparameter, which is set by
            ``bind`` or by name in a call.
        z: The raw prediction, before any link function.
        y: The target.
        given: Hypotheses on the target and the hyperparameters.

    Attributes:
        parameters: The hyperparameters that are not yet bound.
        data: The vectors that are bound, by name.
    """

    def __init__(
        self, expr: Any, z: sp.Symbol, y: sp.Symbol, *, given: Iterable[Boolean] = ()
    ) -> None:
        for name, symbol in (("z", z), ("y", y)):
            if not isinstance(symbol, sp.Symbol):
                raise TypeError(f"{name} must be a SymPy symbol: got {symbol!r}")
        self.z, self.y, self.given = z, y, hypotheses(given)
        expr = result_of(expr) if isinstance(expr, derive.Derivation) else expr
        self._derived = _derived(term(expr, "the loss"), z, y, self.given)
        self._bound: dict[sp.Symbol, np.ndarray] = {}
        self.parameters = self._derived.parameters
        self.data: dict[str, Any] = {}

    def __reduce__(self) -> tuple:
        return _restore, (self._derived.formulas[0], self.z, self.y, self.given, self._given({}))

    def __repr__(self) -> str:
        return f"Loss({self.expr}, {self.z}, {self.y})"

    def bind(self, values: Mapping[Any, Any] | None = None, /, **named: Any) -> Loss:
        """The loss with some parameters set, by symbol or by name.

        Each is a number, or a vector with an entry for each row, which is copied.
        """
        given = self._named({**self._bound, **self.data, **(values or {}), **named})
        arrays = read({p.name: value for p, value in given.items()}, "rows")
        loss = object.__new__(Loss)
        vars(loss).update(vars(self), _bound={}, data={})
        for (symbol, value), array in zip(given.items(), arrays.values(), strict=True):
            if array.ndim > 1:
                raise ValueError(
                    f"{symbol} must be a number, or one for each row: its shape is {array.shape}"
                )
            if array.ndim:
                # A pandas column keeps its index, to be compared with those of the other data.
                labelled = hasattr(value, "iloc") and value.ndim == 1
                loss.data[symbol.name] = (value if labelled else array).copy()
            else:
                loss._bound[symbol] = array.copy()
        self._derived.refuse(dict(zip(given, arrays.values(), strict=True)))
        loss.parameters = tuple(p for p in self.parameters if p not in given)
        return loss

    def __call__(self, z: Any, y: Any, /, **parameters: Any) -> tuple[Any, Any, Any]:
        """The value, the gradient and the Hessian in each row, as float64 arrays."""
        return tuple(self._evaluate(_ALL, z, y, parameters))

    def value(self, z: Any, y: Any, /, **parameters: Any) -> Any:
        """The loss in each row."""
        return self._evaluate((0,), z, y, parameters)[0]

    def gradient(self, z: Any, y: Any, /, **parameters: Any) -> Any:
        """The first derivative in ``z``, in each row."""
        return self._evaluate((1,), z, y, parameters)[0]

    def hessian(self, z: Any, y: Any, /, **parameters: Any) -> Any:
        """The true second derivative in ``z``, in each row, even where it is zero or negative."""
        return self._evaluate((2,), z, y, parameters)[0]

    def derivatives(self, z: Any, y: Any, /, **parameters: Any) -> tuple[Any, Any]:
        """The gradient and the Hessian together, without the value."""
        return tuple(self._evaluate((1, 2), z, y, parameters))

    @property
    def objective(self) -> Objective:
        """The objective to give LightGBM or XGBoost."""
        self._complete({})
        return Objective(self)

    @property
    def expr(self) -> sp.Expr:
        """The loss, with its bound hyperparameters put in."""
        return self.formulas[0]

    @property
    def formulas(self) -> tuple[sp.Expr, ...]:
        """The value, the gradient and the Hessian, with the bound hyperparameters put in."""
        return _with_values(self._derived, *((p, float(v)) for p, v in self._bound.items()))

    @property
    def source(self) -> str:
        """The stable forms that were chosen, as NumPy code."""
        names = identifiers(symbol.name for symbol in self._derived.symbols)
        return self._derived.function.source("loss", names, _NAMES)

    def accuracy(self) -> Accuracy:
        """The measured errors of the three results, beside those of the formulas as written."""
        return Accuracy(tuple(measure(self._derived.function, _NAMES)))

    @property
    def kinked(self) -> bool:
        """Whether the gradient may jump, as for the pinball loss but not for Huber's."""
        return self._derived.kinked

    @property
    def quadratic(self) -> bool:
        """Whether the loss is a polynomial of degree at most 2 in ``z``."""
        return self._derived.quadratic

    @property
    def convex(self) -> bool:
        """Whether the loss is proved convex in ``z``."""
        return _convex(self.expr, self.z, tuple(f for f in self.given if not f.has(*self._bound)))

    @property
    def varying(self) -> tuple[sp.Symbol, ...]:
        """The parameters that are not bound to a number, which solvers take for each row."""
        return tuple(p for p in self._derived.parameters if p not in self._bound)

    def check_targets(self, y: Any, /, **parameters: Any) -> None:
        """Raise ``ValueError`` for a target that is not finite, or is outside the loss's domain."""
        given = {self.y: y, **self._given(parameters)}
        arrays = read({s.name: value for s, value in given.items()}, "entries").values()
        values = dict(zip(given, arrays, strict=True))
        targets, *settings = np.broadcast_arrays(*arrays)
        if not targets.size:
            return
        # A NaN is both the least and the greatest.
        ends = targets.argmin(), targets.argmax()
        for row in ends:
            if not math.isfinite(target := targets.item(row)):
                raise ValueError(f"the targets must be finite: got {target}")
        if self._derived.restricted or parameters:
            self._derived.refuse(values)
        for row in ends if len(settings) == len(self._derived.parameters) else ():
            at = {p: column.item(row) for p, column in zip(list(given)[1:], settings, strict=True)}
            if not _defined(self._derived, target := targets.item(row), *at.values()):
                bound = "".join(f", with {p} = {value:g}" for p, value in at.items())
                raise ValueError(f"the loss is undefined for the target {target:g}{bound}")

    def block(self, rows: int) -> Callable[..., None]:
        """The inner call for solvers, which expect to evaluate about ``rows`` rows in all.

        It is ``block(z, y, *varying, value, gradient, hessian)`` on contiguous float64 vectors of
        one length, which it does not check. It fills the last three, in the calling thread.
        """
        function, settings = self._derived.function, self._settings()
        varying = (True, True, *(setting is None for setting in settings))
        function.expect(rows)

        def block(z: np.ndarray, y: np.ndarray, *vectors: np.ndarray) -> None:
            function.expect(len(z))
            data = iter(vectors)
            inputs = [z, y, *[next(data) if s is None else s for s in settings]]
            function.fill(_ALL, varying, inputs, vectors[-3:])

        return block

    def loop(self) -> tuple[int, list[Any]] | None:
        """For compiled solvers: the address of the machine code behind ``block``, if there is any
        yet, and the parameters that it takes after ``z`` and ``y``: ``None`` for each that varies.
        """
        settings = self._settings()
        address = self._derived.function.loop((True, True, *(s is None for s in settings)))
        return (address, settings) if address else None

    def _settings(self) -> list[np.ndarray | None]:
        return [self._bound.get(p) for p in self._derived.parameters]

    def _evaluate(self, wanted: tuple[int, ...], z: Any, y: Any, named: Mapping[str, Any]) -> list:
        derived = self._derived
        if named or self.data or self.parameters:
            values = [z, y, *self._complete(named).values()]
            arrays = read(dict(zip(derived.names, values, strict=True)), "entries", convert=False)
            z, y, *settings = arrays.values()
            if named:
                derived.refuse(dict(zip(derived.parameters, settings, strict=True)))
        else:
            settings = self._settings() if self._bound else []
        return derived.function.evaluate(wanted, (z, y, *settings), derived.names, "entries")

    def _named(self, named: Mapping[Any, Any]) -> dict[sp.Symbol, Any]:
        known = {key: p for p in self._derived.parameters for key in (p, p.name)}
        if unknown := [str(key) for key in named if key not in known]:
            listed = ", ".join(p.name for p in self._derived.parameters) or "none"
            raise TypeError(f"the loss has no hyperparameter {unknown[0]}: it has {listed}")
        return {known[key]: value for key, value in named.items()}

    def _given(self, named: Mapping[str, Any]) -> dict[sp.Symbol, Any]:
        """The parameters that have values, in order."""
        values = {**self._bound, **self._named({**self.data, **named})}
        return {p: values[p] for p in self._derived.parameters if p in values}

    def _complete(self, named: Mapping[str, Any]) -> dict[sp.Symbol, Any]:
        values = self._given(named)
        if missing := [p.name for p in self._derived.parameters if p not in values]:
            raise ValueError(
                f"the loss needs a value for {', '.join(missing)}: use loss.bind({missing[0]}=...)"
            )
        return values


def _restore(expr: sp.Expr, z: sp.Symbol, y: sp.Symbol, given: tuple, bound: dict) -> Loss:
    return Loss(expr, z, y, given=given).bind(bound)


class _Derived:
    """What all losses with one formula share."""

    def __init__(
        self, expr: sp.Expr, z: sp.Symbol, y: sp.Symbol, given: tuple[Boolean, ...]
    ) -> None:
        value = evaluated(expr, given)
        if not isinstance(value, sp.Expr) or value.has(sp.Indexed, sp.MatrixExpr, ExprWithLimits):
            raise ValueError(
                "the loss must be a scalar formula for one row, without sums or arrays"
            )
        if z == y or z not in free_variables(value):
            raise ValueError(f"the loss must depend on the prediction {z}, a symbol apart from {y}")
        self.parameters = tuple(sorted(free_variables(value) - {z, y}, key=str))
        self.symbols, self._given = (z, y, *self.parameters), given
        self.names = [symbol.name for symbol in self.symbols]
        if twice := [name for name in self.names if self.names.count(name) > 1]:
            raise ValueError(f"two different symbols are named {twice[0]}: declare it only once")
        gradient = _derivative(value, z, given)
        self.formulas = value, gradient, _derivative(gradient, z, given)
        self.function = entrywise(self.symbols, self.formulas, z)
        # In real symbols, SymPy also shows the kink in sqrt(z²).
        kinks = self.function.exprs[0].atoms(*KINKS)
        self._smooth = not any(kink.has(self.function.symbols[0]) for kink in kinks)
        self.quadratic = self._smooth and not self.formulas[2].has(z)
        self.restricted = bool(given) or any(map(y.assumptions0.get, _ASSUMPTIONS))

    @cached_property
    def kinked(self) -> bool:
        z, value = self.symbols[0], self.formulas[0]
        if self._smooth:
            return False
        defined = derive.check(value, value, given=self._given).conditions
        first = derive.gradient(value, z, given=self._given)
        return not first or any(c.has(z) and c not in defined for c in first.conditions)

    def refuse(self, values: Mapping[sp.Symbol, np.ndarray]) -> None:
        """Raise if some of ``values`` break their symbols' assumptions, or a hypothesis on them."""
        for symbol, value in values.items():
            for name, holds in _ASSUMPTIONS.items():
                if symbol.assumptions0.get(name) and not (met := holds(value)).all():
                    raise ValueError(f"{symbol} is declared {name}: got {value[~met].flat[0]:g}")
        for fact in self._given:
            symbols = sorted(free_variables(fact), key=str)
            if all(symbol in values for symbol in symbols):
                arrays = np.broadcast_arrays(*(values[symbol] for symbol in symbols))
                if not (met := _condition(tuple(symbols), fact)(*arrays)[0]).all():
                    wrong = (
                        f"{s} = {a[~met].flat[0]:g}" for s, a in zip(symbols, arrays, strict=True)
                    )
                    raise ValueError(f"the loss is only for {fact}: got {', '.join(wrong)}")


def _derivative(expr: sp.Expr, z: sp.Symbol, given: tuple[Boolean, ...]) -> sp.Expr:
    """The result of ``derive.gradient``, checked as one step, which is many times quicker."""
    asked, result = sp.Derivative(expr, z), differentiate(expr, z, given=given)
    if not proves(asked, result, given, _PROOF_WORK):
        verdict = hunt(state(asked, result, "==", given))
        if verdict.status is derive.Status.REFUTED:
            raise ValueError(f"the derivative that was derived does not check:\n{verdict}")
    return result


_derived = lru_cache(maxsize=128)(_Derived)
_condition = lru_cache(maxsize=128)(lambda symbols, fact: entrywise(symbols, [fact]))


@lru_cache(maxsize=128)
def _with_values(derived: _Derived, *values: tuple[sp.Symbol, float]) -> tuple[sp.Expr, ...]:
    exact = {symbol: term(value) for symbol, value in values}
    return tuple(substitute(formula, exact) for formula in derived.formulas)


@lru_cache(maxsize=128)
def _convex(expr: sp.Expr, z: sp.Symbol, given: tuple[Boolean, ...]) -> bool:
    return bool(derive.convexity(expr, z, given=given))


@lru_cache(maxsize=1024)
def _defined(derived: _Derived, target: float, *settings: float) -> bool:
    """Whether the loss has a value for a target, at any of a few likely predictions."""
    guesses = np.array([0.3, -0.7, 2.1, target, target + 0.6, target - 0.6])
    return bool(np.isfinite(derived.function(guesses, target, *settings)[0]).any())
