"""The sorts of terms, and every operation of the language with the sorts that it takes.

A term may have no value, as ``log(0)`` has none. A statement is always true or false: a comparison
is true only if both of its sides have values, and the connectives are the classical ones.
"""

from __future__ import annotations

from typing import Any, NamedTuple

from derive.core.algebra.bits import ANY


class Sort(NamedTuple):
    """What kind of thing a term is.

    Attributes:
        kind: ``number``, ``matrix``, ``array``, ``function``, ``infinity``, ``setting``
            or ``truth``.
        whole: Whether the number, or each entry of the array, is an integer.
        shape: The rows and the columns of a matrix, as terms.
        arguments: The sorts that a function takes, or one ``INTEGER`` for each axis of an array.
        result: The sort that a function gives.
    """

    kind: str
    whole: bool = False
    shape: tuple[Any, ...] = ()
    arguments: tuple[Sort, ...] = ()
    result: Sort | None = None


REAL, INTEGER = Sort("number"), Sort("number", whole=True)
INFINITE, SETTING, TRUTH = Sort("infinity"), Sort("setting"), Sort("truth")


class Declared(NamedTuple):
    """A variable. An array has a value at every integer, and a function is smooth everywhere.

    Attributes:
        signs: The signs that its values can have.
        random: Whether its value depends on the outcome.
    """

    name: str
    sort: Sort
    signs: int = ANY
    random: bool = False


def matrix_sort(rows: Any, columns: Any) -> Sort:
    return Sort("matrix", shape=(rows, columns))


def function_sort(*arguments: Sort, result: Sort = REAL) -> Sort:
    return Sort("function", arguments=arguments, result=result)


def letter(sort: Sort) -> str:
    """The letter that stands for a sort in ``SIGNATURES``."""
    if sort.result is None:
        return sort.kind[0]
    if sort.result == TRUTH:
        return "P"
    special = {(INTEGER,): "S", (REAL,): "F", (INTEGER, INTEGER): "T"}
    return special.get(sort.arguments, "G") if sort.result.kind == "number" else "M"


# The sorts of each operation's arguments, as a regular expression: n is a number, m a matrix,
# a an array, i an infinity, s a setting and t a statement. Functions are capitals: S is a sequence,
# F a real function, T a table, G any other to numbers, M one to matrices, and P a property.
SIGNATURES = {
    "number": "",
    "variable": "",
    "bound": "",  # A variable of an enclosing function, counted from the innermost.
    "infinity": "",  # Its datum is its sign. It is only ever the end of a range.
    "undefined": "",
    "function": "[nmt]",
    "apply": "[aSFTGMP][nm]+",
    "add": "n+|m+",
    "multiply": "[nm]+",
    "power": "[nm]n",  # A negative base takes whole exponents only, and 0⁰ is 1.
    "if": "tnn",
    "call": "n*",  # Its datum names a function in ``functions.py``.
    "foreign": "[nmS]*",  # Its datum names a function of which nothing is known.
    "sum": "S[ni][ni]",  # A range whose top is below its bottom is empty.
    "product": "S[ni][ni]",
    "derivative": "[FGM][nmaST]nn*",  # At a point, to an order, and in one entry of an array.
    "integral": "F[ni][ni]",
    "antiderivative": "Fn",
    "limit": "[SF][ni]",  # Its datum is the side: 1 for the right, -1 for the left, 0 for both.
    "setting": "[nma]*",  # The chances of the outcomes, where the laws have these parameters.
    "mean": "ns",  # It has a value if its body has one almost surely, and the mean size is finite.
    "formal_mean": "ns",  # A linear extension of the mean to every body: see ``chance.py``.
    "complex_power": "nnn",  # Of a + ib, to a natural power. Its datum is 1 for the imaginary part.
    "transpose": "m",
    "trace": "m",
    "determinant": "m",
    "entry": "mnn",
    "identity": "n",
    "zeros": "nn",
    "table": "Tnn",
    "grid": "n+",  # Row by row. Its datum is the number of columns, as is that of blocks.
    "blocks": "m+",
    "gradient": "Gm|[FG]n+",
    "hessian": "Gm|[FG]n+",
}
COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
MATRIX_PROPERTIES = ("invertible", "symmetric", "definite", "semidefinite", "fullrank")
STATEMENTS = {
    **dict.fromkeys(COMPARISONS[:2], "nn|mm"),
    **dict.fromkeys(COMPARISONS[2:], "nn"),
    **dict.fromkeys(MATRIX_PROPERTIES, "m"),
    "defined": "[nm]",
    "integer": "n",
    "and": "t*",
    "or": "t*",
    "not": "t",
    "implies": "tt",
    "forall": "P",
    # The branches that meet at a point agree there, with their derivatives to the datum's order.
    "joined": "[FGM][nmaST]+",
    "continuous": "F",  # On its domain.
    # It is its first argument. Its conditions of definedness are those of the others.
    "about": "t.*",
    "infinite": "n",  # It diverges to infinity, with the datum's sign.
    "eventually": "P[ni]",  # On the datum's side of a point, and near enough to it.
    # An error, a property, a power n and a point a: for every ε > 0, at all x near enough to a
    # that have the property and at which the error has a value, its size is at most ε‖x − a‖ⁿ.
    # At a itself this says that it is 0, unless n < 0.
    "negligible": "[FG]Pn[nm]+",
    "always": "ts",  # Almost surely.
    "cells": "",  # Its datum lists random variables that are independent, in every setting.
    "independent": "n[nFS]s",
    "sample": "Ss",  # The terms are independent, and have one law.
    "in_law": "S[FS][ni][ni]s|Sns",  # It converges in law, to a density or to a constant.
    "law": "n[FS][ni][ni]s",  # It has this density on this range. With a datum: if that is one.
}
DERIVATIVES = ("derivative", "gradient", "hessian")
CONNECTIVES = ("and", "or", "not", "implies")
# These speak of all outcomes at once, so they are not random themselves.
OVER_OUTCOMES = frozenset(
    ["mean", "formal_mean", "always", "independent", "sample", "law", "in_law"]
)
