"""What ``fit`` and ``fit_path`` return."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from numeric.data import column_names, read
from numeric.linear.problem import Problem
from numeric.linear.solver import MAX_HESSIAN
from numeric.solvers.outcome import Array, Outcome
from numeric.solvers.table import table

if TYPE_CHECKING:
    from numeric.linear.inference import Errors

_SHOWN = 60  # rows of a summary


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Fit(Outcome):
    """A fitted linear predictor. Printing it gives a summary.

    Standard errors are computed on first use, so a fit keeps its data: a copy, or beyond about a
    million entries a reference.

    Attributes:
        coef: One slope for each column.
        intercept: The constant term; 0 if none was fitted.
        objective: The mean loss plus the penalties.
        method: ``"Newton"`` or, with an L0 penalty, ``"best subset"`` or ``"hard thresholding"``.
        steps: How many steps were taken or, with an L0 penalty, how many subsets were fitted.
        l2: The strength of the L2 penalty.
        l1: The strength of the L1 penalty.
        l0: The price of a column.
    """

    coef: Array
    intercept: float
    objective: float
    method: str
    steps: int
    l2: float
    l1: float
    l0: float
    _problem: Problem
    _names: tuple[str, ...] | None
    _covariances: dict[str, tuple[Array, int]] = field(default_factory=dict)

    @property
    def names(self) -> tuple[str, ...]:
        """The data frame's column names, or ``x0``, ``x1`` and so on."""
        return self._names or tuple(f"x{k}" for k in range(len(self.coef)))

    def predict(self, X: Any, *, offset: Any = None) -> Any:
        """The raw prediction z for each row of ``X``, plus any ``offset``; lazily for Dask."""
        given = {"X": X, "offset": 0.0 if offset is None else offset}
        names, (X, offset) = column_names(X), read(given, "rows", design="X").values()
        if offset.ndim > 1:
            raise ValueError(f"offset must be a vector, but its shape is {offset.shape}")
        if names and self._names and names != self._names:
            raise ValueError(f"X has the columns {names}, but the fit was to {self._names}")
        if X.shape[1] != len(self.coef):
            raise ValueError(f"X has {X.shape[1]} columns, but the fit was to {len(self.coef)}")
        return X @ self.coef + (self.intercept + offset)

    @cached_property
    def errors(self) -> Errors:
        """The kind of standard error that suits the loss; see ``covariance``."""
        from numeric.linear.inference import natural_errors

        with np.errstate(all="ignore"):
            return natural_errors(self._problem, self.intercept)

    def covariance(self, kind: Errors | None = None) -> Array:
        """The covariance of the slopes and, last, the intercept.

        Args:
            kind: ``"information"`` takes the loss to be a negative log-likelihood, and weights to
                count rows. ``"dispersion"`` estimates the loss's scale from Pearson's residuals.
                ``"sandwich"`` holds for any smooth loss. The default is ``errors``, with the scale
                of the weights ignored.

        Raises:
            ValueError: If the fit has no standard errors, with the reason.
        """
        return self._inference(kind)[0]

    @property
    def stderr(self) -> Array:
        """The standard error of each slope; NaN for one that the data leave open."""
        return np.sqrt(self.covariance().diagonal()[: len(self.coef)])

    @property
    def intercept_stderr(self) -> float:
        """The standard error of the intercept."""
        return float(np.sqrt(self.covariance()[-1, -1])) if self._problem.rows.intercept else 0.0

    @property
    def _point(self) -> Array:
        return np.append(self.coef, [self.intercept] * self._problem.rows.intercept)

    def _obstacle(self) -> str | None:
        """Why there are no standard errors, if there are none."""
        if not self.converged:
            return "the fit did not converge"
        if self.l1 or self.l0:
            return "the penalty chose the columns, which the usual formulas ignore"
        if self._problem.loss.kinked:
            return "the loss has kinks, so its curvature says nothing of the coefficients' spread"
        return f"there are over {MAX_HESSIAN} columns" if len(self.coef) > MAX_HESSIAN else None

    def _inference(self, kind: Errors | None) -> tuple[Array, int]:
        from numeric.linear.inference import common_weight, covariance

        if obstacle := self._obstacle():
            raise ValueError(f"there are no standard errors: {obstacle}")
        if kind is None:
            matrix, freedom = self._inference(self.errors)
            unit = common_weight(self._problem) if self.errors == "information" else 1.0
            return (unit or 1.0) * matrix, freedom
        if kind not in self._covariances:
            with np.errstate(all="ignore"), self._problem.rows.threads():
                problem = replace(self._problem, l2=self.l2)  # A path's fits share theirs.
                self._covariances[kind] = covariance(problem, self._point, self.objective, kind)
        return self._covariances[kind]

    def summary(self) -> str:
        """How the fit ended, and a table of the coefficients with their errors and tests."""
        from scipy import special

        rows, point = self._problem.rows, self._point
        penalties = [f"{k} = {v:g}" for k in ("l2", "l1", "l0") if (v := getattr(self, k))]
        facts = [f"{len(rows)} rows", *penalties, f"objective {self.objective:.10g}", self.method]
        columns: dict[str, Any] = {
            "": [*self.names, *["(intercept)"] * rows.intercept],
            "coef": point,
        }
        note = self._obstacle()
        if note is None:
            matrix, freedom = self._inference(None)
            columns["stderr"] = errors = np.sqrt(matrix.diagonal())
            note = self.errors
            if not self.l2:  # A shrunken coefficient has no such test.
                with np.errstate(all="ignore"):
                    ratios = point / errors
                name, degrees = ("t", freedom) if self.errors == "dispersion" else ("z", np.inf)
                columns |= {name: ratios, "p": 2 * special.stdtr(degrees, -np.abs(ratios))}
        else:
            note = f"none, since {note}"
        shown = np.arange(len(point)) if len(point) <= _SHOWN else np.flatnonzero(point)[:_SHOWN]
        lines = [f"{self.status}: {self.reason}", ", ".join(facts)]
        lines.append(table({title: [cells[k] for k in shown] for title, cells in columns.items()}))
        if len(shown) < len(point):
            lines.append(f"... and {len(point) - len(shown)} more")
        return "\n".join([*lines, f"standard errors: {note}"])

    __str__ = summary

    def __repr__(self) -> str:
        coef = np.array2string(self.coef, separator=", ", threshold=12, precision=6)
        return f"Fit({self.status}, coef={coef}, intercept={self.intercept:.6g})"


@dataclass(frozen=True, eq=False, repr=False)
class Path:
    """Fits along a falling sequence of penalties.

    Attributes:
        penalty: Which penalty varies: ``"l1"``, ``"l2"`` or ``"l0"``.
        strengths: Its values, the largest first.
        fits: The fit at each.
    """

    penalty: str
    strengths: Array
    fits: tuple[Fit, ...]

    @property
    def coefs(self) -> Array:
        """One row of slopes for each strength."""
        return np.array([fit.coef for fit in self.fits])

    @property
    def intercepts(self) -> Array:
        """The intercept at each strength."""
        return np.array([fit.intercept for fit in self.fits])

    @property
    def names(self) -> tuple[str, ...]:
        """The names of the columns."""
        return self.fits[0].names

    @property
    def converged(self) -> bool:
        """Whether every fit converged."""
        return all(fit.converged for fit in self.fits)

    def __repr__(self) -> str:
        columns: dict[str, Any] = {
            self.penalty: self.strengths,
            "nonzero": [np.count_nonzero(fit.coef) for fit in self.fits],
            "objective": [fit.objective for fit in self.fits],
            "status": [fit.status for fit in self.fits],
        }
        return table(columns)
