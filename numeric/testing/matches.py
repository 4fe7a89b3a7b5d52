"""``assert_matches``: search for an input at which code and formula differ."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import chain, islice
from random import Random
from typing import Any

import numpy as np
from hypothesis import HealthCheck, Phase, Verbosity, find, settings
from hypothesis import strategies as st
from hypothesis.errors import NoSuchExample, Unsatisfiable
from sympy.logic.boolalg import Boolean

from numeric.testing.calls import Caller, callers
from numeric.testing.formula import Formula, Row
from numeric.testing.rows import larger_rows, ordinary_rows, rows_in_tails, rows_near_kinks
from numeric.testing.slips import name_slip
from numeric.testing.strategies import LARGEST, MAX_SIZE, rows
from numeric.testing.tolerance import Comparison, Tolerance

TRIED_FIRST = 5
MAX_STACKED = 6
# Hypothesis draws no array longer than this, and tries so many inputs to shrink a failure.
MAX_DRAWN_SIZE, MAX_SHRINKS = 8, 120


def assert_matches(
    func: Callable[..., Any],
    args: Any,
    expr: Any,
    *,
    given: Iterable[Boolean] = (),
    examples: int = 200,
    rtol: float | None = None,
    atol: float | None = None,
    max_size: int | None = None,
    largest: float = LARGEST,
    seed: int = 0,
) -> None:
    """Assert that ``func`` computes ``expr``, over generated shapes and values.

    Hypothesis draws arguments that meet ``given``, aims at tails, kinks and zero, and shrinks a
    failure. A fixed sample adds long arrays, whole arrays in a tail, and points beside each kink.
    The formula is evaluated in ball arithmetic. An error is allowed up to
    ``rtol·(|f| + Σ|x·∂f/∂x|) + atol``, and a result must be finite wherever the true one is.

    Args:
        func: A function of NumPy arrays, JAX arrays, PyTorch tensors or plain floats.
        args: Its arguments, as for ``numeric.lambdify``.
        expr: A formula, which may hold a ``Derivative``, or a ``Derivation``; or a list, tuple or
            dict of them, if ``func`` returns one.
        given: Hypotheses on the arguments.
        examples: How many calls Hypothesis tries. It also bounds each part of the fixed sample.
        rtol: By default about 1e-9 for a float64 result, and 1e-4 for float32.
        atol: By default, rounding at the size that the result has for ordinary arguments. Pass 0
            to ask for relative accuracy in the tails too.
        max_size: The bound on a size such as ``N``. By default sizes run to 4, and a few go on
            to 129 as far as the formula is cheap to evaluate.
        largest: The usual bound on a number's magnitude.
        seed: Another seed tries other inputs.

    Raises:
        AssertionError: With a small failing input, both values, and the slip if it can be named.
        ValueError: If no input was found at which the formula has a value.
    """
    __tracebackhide__ = True
    if not callable(func):
        raise TypeError(f"func must be a function: got {type(func).__name__}")
    if examples < 1 or (max_size is not None and max_size < 1) or not largest > 0:
        raise ValueError("examples, max_size and largest must be positive")
    formula = Formula(args, expr, given)
    trial = _Trial(func, formula, Tolerance(formula, ordinary_rows(formula), rtol, atol))
    one = rows(formula, min(max_size or MAX_SIZE, MAX_DRAWN_SIZE), largest)
    drawn = st.lists(one, min_size=1, max_size=MAX_STACKED if trial.caller.stacked else 1)
    search = settings(
        max_examples=examples,
        database=None,
        deadline=None,
        derandomize=False,
        phases=(Phase.generate, Phase.shrink),
        suppress_health_check=list(HealthCheck),
        verbosity=Verbosity.quiet,
    )
    try:
        failing = find(drawn, trial.fails, settings=search, random=Random(seed))
    except (NoSuchExample, Unsatisfiable):
        directed = (
            rows_near_kinks(formula, seed),
            rows_in_tails(formula, trial.ordinary, largest),
            larger_rows(formula, seed, max_size),
        )
        sample = chain(trial.ordinary, *(islice(kind, examples) for kind in directed))
        failing = next(([row] for row in sample if trial.fails([row])), [])
    if failing:
        raise trial.report(failing)
    if not trial.judged:
        # If the evaluator is the obstacle, this raises with its reason.
        for row in trial.ordinary[:1]:
            for part in range(len(formula.parts)):
                formula.value(row, part)
        raise ValueError(
            "no input was found that meets the hypotheses and gives the formula a value"
        )


class _Trial:
    """The function under test, with the way of calling it that suits it."""

    def __init__(self, func: Callable[..., Any], formula: Formula, tolerance: Tolerance) -> None:
        self.formula, self.tolerance, self.judged = formula, tolerance, False
        self.ordinary = tolerance.ordinary
        self.verdicts: dict[tuple, bool] = {}
        self.shrinks = 0
        self.caller = self._best(callers(func, formula))

    def _best(self, ways: Sequence[Caller]) -> Caller:
        """The way that gives right results, or any results, or else the most telling error."""
        # The largest arrays tell a vector from a column, and a product from a broadcast.
        first = sorted(self.ordinary, key=lambda row: -sum(a.size for a in row))[:TRIED_FIRST]
        ranks = []
        for way in ways if first else ():
            try:
                if not any(sample.failed for sample in self._samples(first, way)) or way.stacked:
                    return way
                ranks.append(0)
            except Exception as error:
                # These two mostly say that the arrays are another library's.
                ranks.append(
                    1 + isinstance(error, TypeError) + 2 * isinstance(error, AttributeError)
                )
        return ways[ranks.index(min(ranks))] if ranks else ways[0]

    def _samples(self, tried: Sequence[Row], caller: Caller) -> list[Comparison]:
        pairs = zip(tried, caller(tried), strict=True)
        samples = [sample for pair in pairs for sample in self.tolerance.compare(*pair)]
        self.judged |= bool(samples)
        return samples

    def fails(self, tried: Sequence[Row]) -> bool:
        """Whether the function is wrong here. Past the budget for shrinking, no new input is."""
        key = tuple((array.shape, array.tobytes()) for row in tried for array in row)
        if key not in self.verdicts and self.shrinks <= MAX_SHRINKS:
            self.verdicts[key] = self._fails(tried)
            self.shrinks += bool(self.shrinks or self.verdicts[key])
        return self.verdicts.get(key, False)

    def _fails(self, tried: Sequence[Row]) -> bool:
        try:
            return any(sample.failed for sample in self._samples(tried, self.caller))
        except Exception:
            # Code may raise where the formula has no value, or none that a float can hold.
            fair = all(self.tolerance.is_fair(row, np.finfo(float)) for row in tried)
            return fair and all(map(self.formula.is_defined, tried))

    def report(self, tried: Sequence[Row]) -> AssertionError:
        tried = next(([row] for row in tried if self._fails([row])), tried)
        try:
            failure = next(sample for sample in self._samples(tried, self.caller) if sample.failed)
        except Exception as error:
            slip = "\n  likely slip: overflow" if isinstance(error, OverflowError) else ""
            raised = f"\n  error:    {type(error).__name__}: {error}{slip}"
            report = AssertionError(f"the function fails at\n{self._shown(tried)}{raised}")
            report.__cause__ = error
            return report
        ordinary = []
        for row in self.ordinary:
            with suppress(Exception):
                found = self._samples([row], self.caller)
                ordinary += [sample for sample in found if sample.part == failure.part]
        which = f"result {failure.part} of " if len(self.formula.parts) > 1 else ""
        lines = [
            f"{which}the function does not match the formula at\n{self._shown(tried)}",
            _line("function:", failure.got),
            _line("formula: ", failure.want),
        ]
        if len(tried) > 1:
            lines.append("  likely slip: a result depends on the other entries of the arrays")
        elif named := name_slip(self.formula, failure, ordinary):
            lines.append(f"  likely slip: {named}")
        return AssertionError("\n".join(lines))

    def _shown(self, tried: Sequence[Row]) -> str:
        values = tried[0] if len(tried) == 1 else map(np.array, zip(*tried, strict=True))
        names = (f"{name} =" for name in self.formula.signature.names)
        return "\n".join(map(_line, names, values))


def _line(label: str, value: np.ndarray) -> str:
    return f"  {label} {value.tolist()}"
