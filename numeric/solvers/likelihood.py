"""``maximum_likelihood``: numeric MLE and MAP estimates, with standard errors."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy as sp
from sympy.logic.boolalg import Boolean

from derive.terms.binding import free_variables, fresh, rebuild, substitute
from derive.terms.claim import term
from numeric.solvers.curvature import Curvature
from numeric.solvers.guarded import Guarded
from numeric.solvers.layout import Layout, Values, read_values
from numeric.solvers.minimizing import pose, solve
from numeric.solvers.outcome import Array, Outcome, Trace
from numeric.solvers.region import Confined
from numeric.solvers.table import table


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Estimate(Outcome):
    """Estimated parameters and their uncertainty.

    Attributes:
        params: The value of each symbol of ``start``.
        stderr: The standard error of each; NaN where there is none.
        covariance: Of the parameters, laid end to end in the order of ``start``.
        trace: The points on the way.
    """

    params: Values
    stderr: Values
    covariance: Array
    trace: Trace

    def __repr__(self) -> str:
        values = np.concatenate(list(self.params.values()), axis=None)
        errors = np.sqrt(self.covariance.diagonal())
        cells = table({"": self.trace.names, "estimate": values, "stderr": errors})
        return f"{self.status}: {self.reason}\n{cells}"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LikelihoodEstimate(Estimate):
    """An ``Estimate`` that also has ``log_likelihood``, the log density of the data at it."""

    log_likelihood: float


def maximum_likelihood(
    density: sp.Expr,
    data: Mapping[sp.Basic, Any],
    start: Mapping[sp.Basic, Any],
    *,
    prior: sp.Expr | None = None,
    given: Iterable[Boolean] = (),
) -> LikelihoodEstimate:
    """Maximise the likelihood of independent observations, or with ``prior`` the posterior.

    Standard errors come from the inverse of the observed information: the derived Hessian of the
    negative log-likelihood, or log-posterior. There are none on an edge or a kink.

    Args:
        density: The density or probability of one observation, as it is printed.
        data: For each other symbol, an array with a row for each observation, or a known number.
        start: The first value of each parameter: a number for a ``Symbol``, else an array.
        prior: A density of the parameters; it need not be normalised.
        given: Constraints, as for ``minimize``.

    Warns:
        ConvergenceWarning: If the result is not a maximum.
    """
    layout, values = Layout(start), read_values(data, "data")
    density, prior = term(density, "density"), term(1 if prior is None else prior, "prior")
    layout.check(sp.Tuple(density, prior), values, "density")
    values = {
        s: value for s, value in values.items() if s in free_variables(sp.Tuple(density, prior))
    }
    entries, limit, values = _by_observation(density, values)
    known = values | layout.by_symbol(layout.start)
    rows = _logarithm(substitute(density, entries), known)
    with np.errstate(all="ignore"):
        likelihood = rebuild(sp.Sum(limit[0], limit), [rows, limit])
        _check_support(rows, likelihood, known)
        function = pose(-likelihood - _logarithm(prior, known), layout, values, given, "density")
        ending, trace = solve(function)
        ending.announce("maximum_likelihood")
        covariance = _covariance(function, ending.point) if ending.status else None
        if covariance is None:
            covariance = np.full((len(ending.point),) * 2, np.nan)
        params = layout.by_symbol(ending.point)
        return LikelihoodEstimate(
            status=ending.status,
            reason=ending.reason,
            params=params,
            stderr=layout.by_symbol(np.sqrt(covariance.diagonal())),
            covariance=covariance,
            trace=trace,
            log_likelihood=float(_value(likelihood, values | params)),
        )


def _value(expr: sp.Expr, known: Values, *beside: sp.Expr) -> Any:
    """Sums ``beside`` the formula say where its indices start."""
    return Guarded(list(known), [expr, *beside])(*known.values(), careful=False)[0]


def _by_observation(density: sp.Expr, data: Values) -> tuple[dict, sp.Tuple, Values]:
    """Each observed symbol as an entry of an array, the range of the rows, and the new data."""
    index, count = (fresh(sp.Symbol(name, integer=True), [density]) for name in ("row", "rows"))
    entries: dict[sp.Basic, sp.Basic] = {}
    arrays, lengths = {}, {}
    for symbol, value in data.items():
        rank = max((e.rank for e in density.atoms(sp.Indexed) if e.base == symbol), default=0)
        if value.ndim == rank or isinstance(symbol, sp.MatrixSymbol):
            arrays[symbol] = value
            continue
        if value.ndim != rank + 1:
            raise ValueError(f"data[{symbol}] must be {rank + 1}-D, but its shape is {value.shape}")
        base = sp.IndexedBase(symbol.name, real=True)
        others = tuple(sp.Dummy(integer=True) for _ in range(rank))
        entries[symbol] = sp.Lambda(others, base[(index, *others)]) if rank else base[index]
        arrays[base], lengths[symbol] = value, len(value)
        for name, holds in (
            ("positive", value > 0),
            ("nonnegative", value >= 0),
            ("integer", value % 1 == 0),
        ):
            if getattr(symbol, f"is_{name}") and not holds.all():
                raise ValueError(
                    f"{symbol} is declared {name}, but data[{symbol}] holds {value[~holds][0]}"
                )
    if len(set(lengths.values())) != 1:
        found = (
            ", ".join(f"{symbol} has {length}" for symbol, length in lengths.items())
            or "none has any"
        )
        raise ValueError(f"the arrays in data must have one row for each observation: {found}")
    first = min(
        (limit[1] for s in density.atoms(sp.Sum) for limit in s.limits if limit[1].is_Integer),
        default=0,
    )
    return entries, sp.Tuple(index, first, first + count - 1), arrays


def _logarithm(density: sp.Expr, known: Values) -> sp.Expr:
    """log density as a sum of logarithms, which neither overflows nor underflows with it."""
    if isinstance(density, sp.Piecewise):
        branches = [
            (_logarithm(value, known) if value != 0 else sp.nan, case)
            for value, case in density.args
        ]
        kept = [branch for branch in branches if branch[0] is not sp.nan]
        return sp.Piecewise(*(kept if kept == branches[: len(kept)] else branches), evaluate=False)
    if isinstance(density, sp.Product):
        return rebuild(
            sp.Sum(1, *density.limits), [_logarithm(density.function, known), *density.args[1:]]
        )
    if isinstance(density, sp.factorial | sp.binomial | sp.beta | sp.RisingFactorial):
        return _logarithm(_as_gammas(density), known)
    if isinstance(density, sp.gamma):
        return sp.loggamma(density.args[0])
    if isinstance(density, sp.exp):
        return density.exp
    if isinstance(density, sp.Mul):
        factors = [_magnitude(factor, known) for factor in density.args]
        if sum(new is not old for new, old in zip(factors, density.args, strict=True)) % 2 == 0:
            return sp.Add(*(_logarithm(factor, known) for factor in factors))
    if isinstance(density, sp.Pow) and not (
        density.exp.is_even and _sign(density.base, known) <= 0
    ):
        logarithm = density.exp * _logarithm(density.base, known)
        # 0⁰ is 1, so a factor whose exponent is zero adds nothing whatever its base.
        vanishes = np.any(_value(density.exp, known) == 0) and _sign(density.base, known) == 0
        return (
            sp.Piecewise((0, sp.Eq(density.exp, 0)), (logarithm, True)) if vanishes else logarithm
        )
    return sp.log(density)


def _as_gammas(expr: sp.Expr) -> sp.Expr:
    """The general formula, free of SymPy's special cases for these arguments."""
    general = [sp.Dummy(positive=True) for _ in expr.args]
    return substitute(
        expr.func(*general).rewrite(sp.gamma), dict(zip(general, expr.args, strict=True))
    )


def _sign(expr: sp.Expr, known: Values) -> int:
    """1 or −1 if ``expr`` has that sign at the start for every observation, and else 0."""
    if expr.is_positive or expr.is_negative:
        return 1 if expr.is_positive else -1
    values = _value(expr, known)
    return int(np.all(values > 0)) - int(np.all(values < 0))


def _magnitude(factor: sp.Expr, known: Values) -> sp.Expr:
    base, exponent = factor.as_base_exp()
    return (-base) ** exponent if exponent.is_odd and _sign(base, known) < 0 else factor


def _check_support(rows: sp.Expr, likelihood: sp.Expr, known: Values) -> None:
    bad = np.flatnonzero(~np.isfinite(_value(rows, known, likelihood)))
    if len(bad):
        raise ValueError(
            f"at the start, the density is not positive for {len(bad)} of the observations, the "
            f"first at index {bad[0]}: check that they lie in its support, and that start is valid"
        )


def _covariance(function: Confined, point: Array) -> Array | None:
    """The inverse information, unless the point is held by a kink or an edge."""
    curvature = Curvature(function.hessian(point))
    gradient = function.slope(point)[1]
    if curvature.falling is not None or not gradient @ curvature.solve(gradient) < 1e-10:
        return None
    covariance = function.along(function.along(curvature.inverse()).T)
    open_ended = curvature.undetermined()
    covariance[open_ended] = covariance[:, open_ended] = np.nan
    return covariance
