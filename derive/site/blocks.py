"""Running the ``derive`` blocks of a page, and holding each to the verdict that it expects."""

from __future__ import annotations

import ast
import os
import traceback
from collections.abc import Sequence
from html import escape
from typing import Any

import sympy as sp

import derive
from derive.derivation import Derivation
from derive.lines import Step
from derive.render.display import Displayed
from derive.render.formula import latex
from derive.render.html import mathml
from derive.site.figures import is_figure, svg
from derive.verdict import Status, Verdict

FLAGS = ("source", *Status)
_FILENAME = "<derive block>"
_STEP_METHODS = {"eq", "le", "lt", "ge", "gt", "approx", "step"}


class BlockError(Exception):
    """A block failed at ``line``, where its opening fence is line 0."""

    def __init__(self, line: int, problem: str) -> None:
        super().__init__(problem)
        self.line = line


def new_namespace() -> dict[str, Any]:
    """The names that a page's first block starts with."""
    # Figures are only ever saved, so no window may open for them.
    os.environ.setdefault("MPLBACKEND", "agg")
    namespace = {"__name__": "__page__", "derive": derive, "sp": sp}
    _run(ast.parse("import numeric"), namespace)
    return namespace


def publish(code: str, flags: Sequence[str], namespace: dict[str, Any]) -> str:
    """Run a block, and return the HTML for the value of its last expression."""
    expected = _expected(flags)
    try:
        tree = ast.parse(code, _FILENAME)
        value = _run(tree, namespace)
    except Exception as error:
        raise BlockError(_line_of(error), f"{type(error).__name__}: {error}") from error
    values = _items(value)
    results = [item for item in values if isinstance(item, Derivation | Step | Verdict)]
    if expected is not Status.PROVED and not results:
        raise BlockError(0, f"the block is marked '{expected}', but does not end with a verdict")
    for result in results:
        if result.status is not expected:
            problem = f"expected {expected}, but this is {result.status}:\n\n{result}"
            raise BlockError(_line_of_failure(result, tree), problem)
    return "".join(map(_html, values))


def _items(value: Any) -> list[Any]:
    """What a value shows, one by one, so that no result goes unchecked inside a container."""
    if isinstance(value, dict):
        inside = _items(list(value.values()))
        return inside if any(isinstance(item, Displayed) for item in inside) else [value]
    if isinstance(value, tuple | list):
        return [item for part in value for item in _items(part)]
    return [value] * (value is not None)


def _expected(flags: Sequence[str]) -> Status:
    statuses = [Status(flag) for flag in flags if flag in FLAGS[1:]]
    if not set(flags) <= set(FLAGS) or len(statuses) > 1:
        known = f"'source' and one of {', '.join(FLAGS[1:])}"
        raise BlockError(0, f"a derive block takes {known}: got {' '.join(flags)!r}")
    return statuses[0] if statuses else Status.PROVED


def _run(tree: ast.Module, namespace: dict[str, Any]) -> Any:
    """A block is the site author's own code, and runs as a MkDocs hook would."""
    body, last = tree.body, None
    if body and isinstance(final := body[-1], ast.Expr):
        body, last = body[:-1], ast.Expression(final.value)
    exec(compile(ast.Module(body, []), _FILENAME, "exec", dont_inherit=True), namespace)  # noqa: S102
    return last and eval(compile(last, _FILENAME, "eval"), namespace)  # noqa: S307


def _line_of(error: Exception) -> int:
    if isinstance(error, SyntaxError) and error.filename == _FILENAME:
        return error.lineno or 0
    frames = traceback.extract_tb(error.__traceback__)
    return next((frame.lineno or 0 for frame in frames if frame.filename == _FILENAME), 0)


def _line_of_failure(result: Derivation | Step | Verdict, tree: ast.Module) -> int:
    """The line of the broken step if the block spells its steps out, and else of its result."""
    calls = (node.func for node in ast.walk(tree) if isinstance(node, ast.Call))
    written = sorted(
        call.end_lineno or 0
        for call in calls
        if isinstance(call, ast.Attribute) and call.attr in _STEP_METHODS
    )
    if isinstance(result, Derivation) and len(written) == len(result.steps):
        for line, step in zip(written, result.steps, strict=True):
            if step is result.first_failure:
                return line
    return tree.body[-1].lineno


def _html(value: Any) -> str:
    if isinstance(value, Displayed):
        return value.html()
    if is_figure(value):
        return f'<figure class="derive-figure">{svg(value)}</figure>'
    formulas = list(value.values()) if isinstance(value, dict) else [value]
    if all(isinstance(formula, sp.Basic | sp.MatrixBase) for formula in formulas):
        return f'<div class="derive-display">{mathml(latex(value), block=True)}</div>'
    return f"<pre><code>{escape(str(value))}</code></pre>"
