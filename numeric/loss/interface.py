"""``Loss``: its parameters, its calls, and what it tells solvers."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np
import sympy as sp
from sympy.logic.boolalg import Boolean

import derive
from derive.terms.binding import substitute
from derive.terms.claim import hypotheses, term
from numeric.boosting import Objective
from numeric.bottomless import is_bottomless
from numeric.codegen.prepare import evaluated, result_of
from numeric.data import FLOAT, read
from numeric.loss.array import ArrayScores
from numeric.loss.derived import ALL, Derived
from numeric.loss.domain import outside, restricts
from numeric.loss.ignored import LABELS, is_ignored, refuse_ignored
from numeric.loss.symbols import OneScore, SymbolScores
from numeric.open_ends import at_limits
from numeric.stable.entrywise import probing
from numeric.stable.report import Accuracy

# No fault by itself: a row's data may switch it off, or the loss may be flat only over a range.
_FLAT = "flat"


class Loss:
    """A loss for one row, with its first two derivatives in the prediction.

    Each result is within ``1e-13·(|f| + |z·f′|)`` of its true value ``f``. At a kink the gradient
    is a subgradient: one of the two slopes, or a value between. Where the loss is undefined its
    value is NaN, or infinite at a pole.

    Args:
        expr: The loss. Any symbol in it but ``z`` and ``y`` is a parameter, which is set by
            ``bind`` or by name in a call, to one number or to one for each row.
        z: The raw prediction, before any link function. For several outputs, a list of symbols or
            an ``IndexedBase``: then scores, gradients and the Hessian's diagonal all have the
            shape (rows, outputs).
        y: The target. Beside an array ``z`` it may be a label, as in ``z[y]``, or an array too.
        given: Hypotheses on the target and the parameters, or on the range of a single ``z``.

    Attributes:
        parameters: The parameters that are not yet bound.
        data: The vectors that are bound with an entry for each row, by name.
        several: Whether scores have an axis of outputs.
    """

    def __init__(self, expr: Any, z: Any, y: Any, *, given: Iterable[Boolean] = ()) -> None:
        z = tuple(z) if isinstance(z, list | tuple | sp.Tuple | sp.MatrixBase) else z
        array = isinstance(z, sp.IndexedBase)
        listed = z if isinstance(z, tuple) and z else [z]
        if not array and not all(isinstance(symbol, sp.Symbol) for symbol in listed):
            raise TypeError(
                f"z must be a SymPy symbol, a list of them or an IndexedBase: got {z!r}"
            )
        if not isinstance(y, sp.Symbol) and not (array and isinstance(y, sp.IndexedBase)):
            raise TypeError(f"y must be a SymPy symbol, or an IndexedBase if z is one: got {y!r}")
        self.z, self.y, self.given = z, y, hypotheses(given)
        self.several = not isinstance(z, sp.Symbol)
        expr = result_of(expr) if isinstance(expr, derive.Derivation) else expr
        self._derived = _derived(term(expr, "the loss"), z, y, self.given)
        self._bound: dict[sp.Basic, np.ndarray] = {}
        self.data: dict[str, Any] = {}
        self.parameters = self._derived.parameters

    def __reduce__(self) -> tuple:
        from numeric.loss import _restore

        bound = {**self._bound, **self.data}
        return _restore, (self._derived.value, self.z, self.y, self.given, bound)

    def __repr__(self) -> str:
        return f"Loss({self.expr}, {self.z}, {self.y})"

    def bind(self, values: Mapping[Any, Any] | None = None, /, **named: Any) -> Loss:
        """The loss with some parameters set, by symbol or by name.

        Each is a number, or a vector with an entry for each row, which is copied. An array
        parameter, such as ``weight`` in ``weight[y]``, takes an entry for each output.
        """
        given = self._named({**self._bound, **self.data, **(values or {}), **named})
        arrays, loss = self._read({}, given), self.with_data({})
        loss._bound = {}
        for (symbol, value), array in zip(given.items(), arrays, strict=True):
            if array.ndim and symbol.is_Symbol:
                # A pandas column keeps its index, to be compared with those of the other data.
                labelled = hasattr(value, "iloc") and value.ndim == 1
                loss.data[symbol.name] = (value if labelled else array).copy()
            else:
                loss._bound[symbol] = array.copy()
        self._derived.refuse(dict(zip(given, arrays, strict=True)))
        loss.parameters = tuple(p for p in self._derived.parameters if p not in given)
        return loss

    def with_data(self, data: Mapping[str, np.ndarray]) -> Loss:
        """For solvers: the loss with these vectors, unchecked, in place of all its ``data``."""
        loss = object.__new__(Loss)
        vars(loss).update(vars(self), data=dict(data))
        loss.parameters = tuple(p for p in self.varying if p.name not in data)
        return loss

    def __call__(self, z: Any, y: Any, /, **parameters: Any) -> tuple[Any, Any, Any]:
        """The value, the gradient and the Hessian in each row, as float64 arrays."""
        return tuple(self._evaluate(ALL, z, y, parameters))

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
        """The loss, with the numbers that are bound put in."""
        return self._with_numbers(self._derived.value)

    @property
    def formulas(self) -> tuple[Any, ...]:
        """The value, the gradient and the Hessian, with the numbers that are bound put in.

        For a list of outputs the last two are tuples, and for an array they are for entry ``k``.
        """
        return tuple(map(self._with_numbers, self._derived.formulas))

    @property
    def source(self) -> str:
        """The stable forms that were chosen, as NumPy code."""
        return self._derived.source()

    def accuracy(self) -> Accuracy:
        """The measured errors of the results, beside those of the formulas as written."""
        return self._derived.accuracy()

    @property
    def outputs(self) -> int | None:
        """The number of scores in a row; ``None`` if the formula leaves that to the data."""
        derived = self._derived
        tables = (len(value) for value in self._bound.values() if value.ndim)
        sized = [int(self._bound[derived.size])] if derived.size in self._bound else tables
        return derived.outputs or next(iter(sized), None)

    @property
    def first_label(self) -> int | None:
        """If the target picks one of the outputs, the label that picks the first."""
        return self._derived.first_label

    @property
    def kinked(self) -> bool:
        """Whether the gradient may jump, as for the pinball loss but not for Huber's."""
        return self._single().kinked

    @property
    def quadratic(self) -> bool:
        """Whether the loss is a polynomial of degree at most 2 in ``z``."""
        return self._single().quadratic

    @property
    def convex(self) -> bool:
        """Whether the loss is proved convex in ``z``."""
        facts = tuple(fact for fact in self._single().given if not fact.has(*self._bound))
        return _convex(self.expr, self.z, facts)

    @property
    def varying(self) -> tuple[sp.Symbol, ...]:
        """The parameters that are not bound to a number, which solvers take for each row."""
        return tuple(p for p in self._derived.parameters if p not in self._bound)

    def check_targets(self, y: Any, /, **parameters: Any) -> None:
        """Raise ``ValueError`` for a target that is not finite or is outside the loss's domain, or
        for which the loss has no lower bound or does not depend on the prediction.
        """
        derived = self._derived
        plain = type(y) is np.ndarray and y.dtype is FLOAT
        if self.several or parameters or self.data or not plain:
            targets, given = self._read_targets(y, parameters)
        else:
            targets, given = y, self._bound  # This is a good part of a tiny fit's time.
        if not targets.size:
            return
        # A NaN is both the least and the greatest.
        ends = targets.argmin(), targets.argmax()
        for row in ends:
            if not math.isfinite(target := targets.item(row)):
                raise ValueError(f"the targets must be finite: got {target}")
        if derived.restricted or parameters:
            derived.refuse({self.y: targets, **given})
        if not isinstance(derived, SymbolScores):
            self._check_labels(targets, self.outputs)
        elif len(given) == len(derived.parameters):
            least, greatest = targets.item(ends[0]), targets.item(ends[1])
            suspects = [label for label in LABELS if least < label < greatest]
            for row in ends:
                at = [given[p].item(row if given[p].ndim else 0) for p in derived.parameters]
                if (fault := _fault(derived, target := targets.item(row), *at)) is _FLAT:
                    suspects.append(target)
                elif fault:
                    pairs = zip(derived.parameters, at, strict=True)
                    bound = "".join(f", with {p} = {value:g}" for p, value in pairs)
                    raise ValueError(fault.format(f"the target {target:g}{bound}"))
            for target in suspects:
                if is_ignored(derived, target):
                    refuse_ignored(derived, target, targets, given)

    @property
    def restricts_scores(self) -> bool:
        """For solvers: whether the formula or ``given`` is for only some values of a single z."""
        return isinstance(self._derived, OneScore) and restricts(self._derived)

    def refuse_scores(self, z: np.ndarray, y: np.ndarray) -> None:
        """For solvers: raise if a fitted prediction is not one that the loss is for."""
        wrong = outside(self._single(), z, y, list(self._complete({}).values()))
        if wrong.any():
            raise ValueError(
                f"the fit leaves the range of {self.z} that the loss's formula or `given` allows: "
                f"it predicts {z[wrong][0]:g} for a target of {y[wrong][0]:g}. The best model may "
                "lie on the edge of that range, to which a fit is not held: write a link that "
                f"allows every {self.z}, or use a stronger penalty"
            )

    def _read_targets(self, y: Any, named: Mapping[str, Any]) -> tuple[np.ndarray, dict]:
        """The targets and the parameters that have values, with one shape if they are symbols."""
        given = self._given(named)
        if self.several:
            arrays: Sequence[np.ndarray] = self._read({self.y.name: y}, given)
        else:
            each = {self.y.name: y, **{p.name: value for p, value in given.items()}}
            arrays = list(read(each, "entries").values())
        if isinstance(self._derived, SymbolScores):
            arrays = np.broadcast_arrays(*arrays)
        return arrays[0], dict(zip(given, arrays[1:], strict=True))

    def block(self, rows: int) -> Callable[..., None]:
        """The inner call for solvers, which expect to evaluate about ``rows`` rows in all.

        It is ``block(z, y, *varying, value, gradient, hessian)`` on contiguous float64 vectors of
        one length, which it does not check. It fills the last three, in the calling thread.
        """
        function, settings = self._single().function, self._settings()
        varying = (True, True, *(setting is None for setting in settings))
        function.expect(rows)

        def block(z: np.ndarray, y: np.ndarray, *vectors: np.ndarray) -> None:
            function.expect(len(z))
            data = iter(vectors)
            inputs = [z, y, *[next(data) if s is None else s for s in settings]]
            function.fill(ALL, varying, inputs, vectors[-3:])

        return block

    def loop(self) -> tuple[int, list[Any]] | None:
        """For compiled solvers: the address of the machine code behind ``block``, if there is any
        yet, and the parameters that it takes after ``z`` and ``y``: ``None`` for each that varies.
        """
        settings = self._settings()
        address = self._single().function.loop((True, True, *(s is None for s in settings)))
        return (address, settings) if address else None

    def _single(self) -> OneScore:
        if not isinstance(self._derived, OneScore):
            raise ValueError(
                "this needs a loss with one output, whose z is one symbol: train one with several "
                "through numeric.BoostedModel"
            )
        return self._derived

    def _settings(self) -> list[Any]:
        return [self._bound.get(p) for p in self._derived.parameters]

    def _with_numbers(self, formula: sp.Basic) -> sp.Basic:
        return _substituted(formula, *((p, float(v)) for p, v in self._bound.items() if not v.ndim))

    def _evaluate(self, wanted: tuple[int, ...], z: Any, y: Any, named: Mapping[str, Any]) -> list:
        derived = self._derived
        if not isinstance(derived, OneScore):
            return (self.bind(named) if named else self)._evaluate_rows(wanted, z, y)
        if named or self.data or self.parameters:
            values = [z, y, *self._complete(named).values()]
            arrays = read(dict(zip(derived.names, values, strict=True)), "entries", convert=False)
            z, y, *settings = arrays.values()
            if named:
                derived.refuse(dict(zip(derived.parameters, settings, strict=True)))
        else:
            settings = self._settings() if self._bound else []
        evaluate, names = derived.function.evaluate, derived.names
        return at_limits(lambda at: evaluate(wanted, (z, y, *at), names, "entries"), settings)

    def _evaluate_rows(self, wanted: tuple[int, ...], z: Any, y: Any) -> list:
        """The results for several outputs."""
        (scores,) = read({"the scores": z}, "free").values()
        if scores.ndim == 1 and len(scores) == (self.outputs or len(scores)):
            return [result[0] for result in self._evaluate_rows(wanted, scores[None], [y])]
        if scores.ndim != 2 or scores.shape[1] != (self.outputs or scores.shape[1] or 1):
            raise ValueError(
                f"the scores must have the shape (rows, {self.outputs or 'outputs'}): "
                f"got {scores.shape}"
            )
        arrays = {"the scores": z if hasattr(z, "iloc") else scores, self.y.name: y}
        _, targets, *settings = self._read(arrays, self._complete({}))
        shape = scores.shape[:1] if self.y.is_Symbol else scores.shape
        if targets.shape != shape and (targets.ndim or len(shape) > 1):
            raise ValueError(f"{self.y} must have the shape {shape}: got {targets.shape}")
        targets = np.ascontiguousarray(np.broadcast_to(targets, shape))
        self._check_labels(targets, scores.shape[1])
        return at_limits(partial(self._derived.evaluate, wanted, scores, targets), settings)

    def _read(self, arrays: Mapping[str, Any], given: Mapping[sp.Basic, Any]) -> list[np.ndarray]:
        """Some arrays with the same rows, and then the parameters that are given."""
        named = {p.name: value for p, value in given.items() if p.is_Symbol}
        found = read({**arrays, **named}, "rows")
        for p, value in given.items():
            found |= {} if p.is_Symbol else read({p.name: value}, "free")
            shape = found[p.name].shape
            if p == self._derived.size and (shape or found[p.name] % 1 or found[p.name] < 1):
                raise ValueError(f"{p}, the number of outputs, must be one positive whole number")
            if p.is_Symbol and len(shape) > 1:
                raise ValueError(f"{p} must be a number, or one for each row: got shape {shape}")
            if not p.is_Symbol and (len(shape) != 1 or shape[0] != (self.outputs or shape[0])):
                raise ValueError(f"{p} must have a number for each output: got shape {shape}")
        return [found[name] for name in (*arrays, *(p.name for p in given))]

    def _check_labels(self, labels: np.ndarray, count: int | None) -> None:
        if (first := self.first_label) is None or not labels.size:
            return
        last = first + count - 1 if count else math.inf
        if not (
            first <= labels.min() and labels.max() <= last and (labels == labels.round()).all()
        ):
            wrong = labels[~((first <= labels) & (labels <= last) & (labels == labels.round()))][0]
            raise ValueError(
                f"{self.y} picks an entry of {self.z}, as the formula's sums count them, so it "
                f"must be a whole number from {first}{f' to {last}' if count else ''}: "
                f"got {wrong:g}"
            )

    def _named(self, named: Mapping[Any, Any]) -> dict[sp.Basic, Any]:
        symbols = filter(None, (*self._derived.parameters, self._derived.size))
        known = {key: p for p in symbols for key in (p, p.name)}
        if unknown := [str(key) for key in named if key not in known]:
            listed = ", ".join(p.name for p in self._derived.parameters) or "none"
            raise TypeError(f"the loss has no hyperparameter {unknown[0]}: it has {listed}")
        return {known[key]: value for key, value in named.items()}

    def _given(self, named: Mapping[str, Any]) -> dict[sp.Basic, Any]:
        """The parameters that have values, in order."""
        values = {**self._bound, **self._named({**self.data, **named})}
        return {p: values[p] for p in self._derived.parameters if p in values}

    def _complete(self, named: Mapping[str, Any]) -> dict[sp.Basic, Any]:
        values = self._given(named)
        if missing := [p.name for p in self._derived.parameters if p not in values]:
            raise ValueError(
                f"the loss needs a value for {', '.join(missing)}: use loss.bind({missing[0]}=...)"
            )
        return values


@lru_cache(maxsize=128)
def _derived(expr: sp.Basic, z: Any, y: sp.Basic, given: tuple[Boolean, ...]) -> Derived:
    value = evaluated(expr, given)
    if not isinstance(value, sp.Expr) or isinstance(value, sp.MatrixExpr):
        raise ValueError("the loss must be a scalar formula for one row")
    if isinstance(z, sp.IndexedBase):
        return ArrayScores(value, z, y, given)
    return (SymbolScores if isinstance(z, Sequence) else OneScore)(value, z, y, given)


@lru_cache(maxsize=512)
def _substituted(formula: sp.Basic, *values: tuple[sp.Symbol, float]) -> sp.Basic:
    return substitute(formula, {symbol: term(value) for symbol, value in values})


@lru_cache(maxsize=128)
def _convex(expr: sp.Expr, z: sp.Symbol, given: tuple[Boolean, ...]) -> bool:
    return bool(derive.convexity(expr, z, given=given))


@lru_cache(maxsize=1024)
def _fault(derived: SymbolScores, target: float, *settings: float) -> str | None:
    """What is wrong with a target, if anything, with a place to name it."""

    def values(z: np.ndarray, y: float, others: np.ndarray) -> np.ndarray:
        inputs = z, *[others] * (derived.outputs - 1), y, *settings
        with probing():
            return derived.function.evaluate((0,), inputs, derived.names)[0]

    def allowed(z: np.ndarray, y: float) -> np.ndarray:
        return np.where(outside(derived, z, y, settings), np.nan, values(z, y, z))

    guesses = np.array([0.3, -0.7, 2.1, target, target + 0.6, target - 0.6])
    found = values(guesses, target, guesses[:, None])
    if not (found := found[np.isfinite(found)]).size:
        return "the loss is undefined for {}"
    # A scale may shrink for ever around one target, so only a single output is held to this.
    curved = isinstance(derived, OneScore) and not (derived.quadratic and derived.formulas[2] != 0)
    if curved and is_bottomless(allowed, target):
        return "the loss has no lower bound for {}: check that the targets are coded as it expects"
    return _FLAT if found.min() == found.max() else None
