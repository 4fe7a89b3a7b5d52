"""The functions that every note may use without defining them."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import sympy as sp

from derive.notes.limits import Senseless, Unsupported
from derive.notes.meaning import derivatives, symbols
from derive.notes.meaning.arrays import is_array
from derive.notes.meaning.factors import LOGS
from derive.notes.meaning.numbers import exponential, is_number, small
from derive.notes.syntax.labels import Label
from derive.notes.syntax.tree import Node, show
from derive.notes.syntax.vocabulary import is_bold, plain
from derive.terms.probability import Cov, E, Var

if TYPE_CHECKING:
    from derive.notes.meaning.values import Meaning


def _sigmoid(z: sp.Expr) -> sp.Expr:
    return 1 / (1 + exponential(-z))


def normal_density(x: sp.Expr, mean: sp.Expr, variance: sp.Expr) -> sp.Expr:
    return exponential(-((x - mean) ** 2) / (2 * variance)) / sp.sqrt(2 * sp.pi * variance)


def _gamma(x: sp.Expr) -> sp.Expr:
    return sp.gamma(small(x, 1000))


_STANDARD: dict[str, Callable[[sp.Expr], sp.Expr]] = {
    "exp": exponential, "sin": sp.sin, "cos": sp.cos, "tan": sp.tan, "cot": sp.cot, "sec": sp.sec,
    "csc": sp.csc, "sinh": sp.sinh, "cosh": sp.cosh, "tanh": sp.tanh, "coth": sp.coth,
    "arcsin": sp.asin, "arccos": sp.acos, "arctan": sp.atan, "artanh": sp.atanh, "erf": sp.erf,
    "sqrt": sp.sqrt, "abs": sp.Abs, "sign": sp.sign,
}  # fmt: skip
_CIRCULAR = ("sin", "cos", "tan", "cot", "sec", "csc")
# Names that have a usual meaning, which a note's own definition overrides. Each has its number of
# arguments, and the topic that the prose must raise before that meaning can refute a step.
USUAL: dict[str, tuple[Callable[..., sp.Expr], int, str]] = {
    "sigmoid": (_sigmoid, 1, ""),
    "σ": (_sigmoid, 1, "sigmoid"),
    "relu": (lambda z: sp.Max(z, 0), 1, ""),
    "softplus": (lambda z: sp.log(1 + exponential(z)), 1, ""),
    "logit": (lambda p: sp.log(p / (1 - p)), 1, ""),
    "Γ": (_gamma, 1, ""),
    "ψ": (lambda x: sp.digamma(small(x, 1000)), 1, "digamma"),
    "B": (lambda a, b: _gamma(a) * _gamma(b) / _gamma(a + b), 2, "beta"),
    "Φ": (lambda z: (1 + sp.erf(z / sp.sqrt(2))) / 2, 1, "normal"),
    "𝒩": (normal_density, 3, ""),
}
MOMENTS = {"E": E, "𝔼": E, "𝐄": E, "var": Var, "𝕍": Var, "cov": Cov}


def usual_name(base: str) -> str:
    """``base`` as the tables above spell it."""
    return base.lower() if len(base) > 2 else base


def standard(m: Meaning, operator: Node, operand: Node) -> sp.Basic:
    """log, sin, tr, max and the like."""
    text, below = operator.core.text, operator.script("sub")
    powers = [script for script in operator.scripts if script.kind != "sub"]
    inner = operand.args[0] if operand.kind == "bracket" and operand.args[0].is_list else operand
    builds = inner.is_list and any(item.kind == "relation" for item in inner.items)
    if builds or any(item.kind == "dots" for item in inner.items) or (below and text != "log"):
        raise Unsupported(f"{text} over a set is not checked")
    values = [m.value(item) for item in inner.items]
    if text in ("max", "min") and len(values) > 1:
        result = m.arrays.entrywise(sp.Max if text == "max" else sp.Min, *values)
    elif len(values) > 1 or any(show(script.args[-1]) == "−1" for script in powers):
        raise Unsupported(f"this form of {text} is not checked")
    elif text in LOGS:
        result = _logarithm(m, text, below, values[0])
    elif text in _STANDARD:
        angle = text in _CIRCULAR and values[0].is_Integer and values[0] > 2 * sp.pi
        if angle and m.choices.whether("degrees", True):
            values[0] *= sp.pi / 180
        result = m.arrays.entrywise(lambda v: _STANDARD[text](small(v)), values[0])
    elif text in ("tr", "det", "diag"):
        if not is_array(values[0]) and not values[0].has(sp.MatrixSymbol, sp.Sum):
            m.arrays.promote(values[0])
        result = _of_matrix(m, text, values[0])
    else:
        raise Unsupported(f"{text} over a set is not checked")
    return (
        m.operate(result, powers)
        if not any(p.text == "'" for p in powers)
        else _slope(m, operator, operand)
    )


def _slope(m: Meaning, operator: Node, operand: Node) -> sp.Basic:
    return derivatives.slope(m, lambda at: standard(m, operator.args[0], at), operand, sp.S.One)


def _logarithm(m: Meaning, text: str, below: Node | None, value: sp.Basic) -> sp.Basic:
    if is_number(value) and not value.is_positive:
        raise Senseless("it takes the logarithm of a number that is not positive")
    if below:
        base = m.arrays.number(m.written(below), "a base")
    elif text == "lg":
        base = m.choices.among("lg", (10, 2))
    elif text == "log" and (is_number(value) or "bits" in m.scope.topics):
        base = m.choices.among("log", (sp.E, 2, 10))
    else:
        base = sp.E
    if not is_array(value):
        m.trace.needs[sp.Gt(value, 0, evaluate=False)] = value
    return m.arrays.entrywise(lambda v: _log(v) / sp.log(base), value)


def _log(value: sp.Expr) -> sp.Expr:
    return sp.log(value, evaluate=is_number(value))


def _of_matrix(m: Meaning, text: str, value: sp.Basic) -> sp.Basic:
    if text == "tr":
        return m.arrays.trace(value)
    if text == "det":
        return determinant(m, value)
    if not is_array(value) or value.cols != 1:
        raise Unsupported("diag of anything but a column is not checked")
    return m.arrays.tabulate(
        (value.rows, value.rows), lambda i, j: sp.KroneckerDelta(i, j) * m.arrays.entry(value, i, 0)
    )


def determinant(m: Meaning, value: sp.Basic) -> sp.Basic:
    return sp.Determinant(m.arrays.square(value, "a determinant")) if is_array(value) else value


def norm(m: Meaning, value: sp.Basic, kind: Node | None) -> sp.Basic:
    if not is_array(value):
        m.arrays.promote(value)
        return sp.Abs(value)
    order = show(kind) if kind else "2"
    if 1 not in value.shape and order != "F":
        m.trace.doubts.append("the norm of a matrix is read as the Frobenius norm")
    if order in ("2", "F"):
        return sp.sqrt(m.arrays.inner(value, value))
    if kind is None or order not in ("1", "p", "q") or 1 not in value.shape:
        raise Unsupported(f"the norm ‖·‖_{order} is not checked")
    column, power = value if value.cols == 1 else m.arrays.transpose(value), m.written(kind)
    total = m.arrays.total(column.rows, lambda i: sp.Abs(m.arrays.entry(column, i, 0)) ** power)
    return total ** (1 / power)


def magnitude(m: Meaning, inner: Node, label: Label | None) -> sp.Basic:
    """|·|: the size of a set, a determinant, a length, or an absolute value."""
    if (
        label
        and plain(label.base)[0].isupper()
        and not is_bold(label.base)
        and (m.knows("set", label.base) or plain(label.base) != label.base or label.base == "D")
    ):
        return symbols.cardinality(m, inner)
    value = m.value(inner)
    if not is_array(value):
        return sp.Abs(value)
    if 1 in value.shape:
        whole = m.choices.whether(("length", inner), True)
        return norm(m, value, None) if whole else m.arrays.entrywise(sp.Abs, value)
    return determinant(m, value)


def softmax(m: Meaning, value: sp.Basic) -> sp.Basic:
    if not is_array(value) and not value.has(sp.Indexed):
        m.arrays.promote(value, 1)
    if not is_array(value) or value.cols != 1:
        raise Unsupported("softmax of anything but a column is not checked")
    total = m.arrays.total(value.rows, lambda i: sp.exp(m.arrays.entry(value, i, 0)))
    return m.arrays.entrywise(lambda v: sp.exp(v) / total, value, by_entry=True)
