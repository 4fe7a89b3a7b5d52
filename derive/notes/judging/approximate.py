"""Steps that are not meant exactly: rounded numbers, and expansions to an order."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from itertools import takewhile

import sympy as sp

from derive.notes.judging.trial import Outcome, Trial, ask, holds, undecided
from derive.notes.meaning.readings import Reading, readings
from derive.notes.syntax.tree import Node
from derive.render.formula import text
from derive.terms.binding import free_variables
from derive.terms.calculus import LittleO
from derive.verdict import Status

# A decimal with fewer digits than this, such as 0.5 or 0.03, is more likely exact than rounded.
_ROUNDED_DIGITS = 2
_ROUGHLY = sp.Rational(1, 20)
_MAX_ORDER = 8


def decimals(*trees: Node) -> list[Node]:
    found = (node for tree in trees for node in tree.walk() if node.kind == "number")
    return [node for node in dict.fromkeys(found) if not node.text.isdecimal()]


def rounded(trial: Trial) -> Outcome | None:
    """The outcome of a step between numbers, if its last digits may have been rounded."""
    outcomes = []
    for reading in takewhile(lambda found: found.is_numeric, trial.each()):
        bodies = [body for known in reading.trace.unfolded for body in known.bodies]
        if trial.sign not in "=≈" or isinstance(reading.lhs, sp.MatrixExpr):
            return None
        magnitude = any(_is_power_of_ten(side) for side in trial.sides)
        if trial.sign == "=" and not (
            decimals(*trial.sides, *bodies) or "%" in reading.text or magnitude
        ):
            return None
        outcomes.append(
            _rounded(
                trial,
                reading,
                loose=trial.sign == "≈" or magnitude or any(map(_is_rounded, decimals(*bodies))),
            )
        )
        if holds(outcomes[-1].verdict):
            return outcomes[-1]
    return min(outcomes, key=lambda o: o.verdict.status is Status.REFUTED, default=None)


def _is_power_of_ten(side: Node) -> bool:
    last = side.args[-1] if side.kind == "term" and len(side.args) == 3 else side
    return last.kind == "sup" and last.args[0].text == "10"


def _is_ratio(side: Node) -> bool:
    return any(node.text in ("frac", "/") for node in side.walk())


def _is_rounded(literal: Node) -> bool:
    return len(Decimal(literal.text).as_tuple().digits) >= _ROUNDED_DIGITS


def _rounded(trial: Trial, reading: Reading, *, loose: bool) -> Outcome:
    exact = trial.verdict(reading)
    if exact.status is not Status.REFUTED:
        return Outcome(exact, reading)
    gap, slack = reading.lhs - reading.rhs, sp.S.Zero
    for side in trial.sides:
        numbers = [node for node in side.walk() if node.kind == "number"]
        result = numbers[:1] if side.is_result and not _is_ratio(side) else []
        if trial.sign == "=" and "%" not in reading.text:
            result = [literal for literal in result if decimals(literal) or len(numbers) > 1]
        for literal in result or filter(_is_rounded, decimals(side)):
            shift = _shift(trial, reading, literal, whole=trial.sign == "≈" and bool(result))
            value = reading.rhs if side is trial.sides[1] else reading.lhs
            other = reading.lhs + reading.rhs - value
            truncated = result and ask(abs(value), "<", abs(other))
            slack += shift * (sp.Rational(999, 1000) if truncated else sp.Rational(501, 1000))
    if holds(close := ask(sp.Abs(gap, evaluate=False), "≤", slack)):
        return Outcome(replace(close, reason="equal to the digits shown", claim=None), reading)
    wide = 2 * slack + _ROUGHLY * sp.Abs(reading.lhs, evaluate=False)
    vague = trial.sign == "≈" and (0 in (reading.lhs, reading.rhs) or not decimals(trial.sides[1]))
    if (
        vague
        or reading.trace.doubts
        or (loose and ask(sp.Abs(gap, evaluate=False), "≤", wide).status is not Status.REFUTED)
    ):
        return undecided("the sides differ in the digits shown, but may be meant roughly", reading)
    return Outcome(exact, reading)


def _shift(trial: Trial, reading: Reading, literal: Node, *, whole: bool) -> sp.Rational:
    """How far the two sides move apart when the last digit of ``literal`` goes up by one."""
    value = Decimal(literal.text)
    digits = value.normalize() if whole and "." not in literal.text else value
    bumped = Node("number", f"{value + Decimal(1).scaleb(int(digits.as_tuple().exponent)):f}")
    shift = sp.S.Zero
    for at, side in enumerate(trial.sides):
        sides = list(trial.sides)
        sides[at] = side.replaced({literal: bumped})
        moved = next(readings(trial.scope, sides[0], trial.sign, sides[1]))
        if isinstance(moved, Reading):
            change = (moved.lhs - moved.rhs - reading.lhs + reading.rhs).evalf(20)
            shift = max(shift, abs(sp.Rational(str(change))) if change.is_Number else 0)
    return shift


def remainder(side: Node) -> tuple[Node, Node] | None:
    """A side that ends in + O(…) or + o(…), split there."""
    last = side.args[-1].args[0] if side.kind == "sum" and len(side.args) > 1 else side
    if last.kind == "term" and len(last.args) == 2 and last.args[0].text in ("O", "o", "𝒪"):
        return (side._replace(args=side.args[:-1]), last) if last is not side else None
    return None


def expansion(trial: Trial, rest: Node | None = None) -> Outcome:
    """Check a ≈ b, or a = b + O(…), as an expansion to the order that it shows."""
    reading = next(trial.each(), None)
    if reading is None:
        return undecided(str(trial.errors[0]))
    if holds(exact := trial.verdict(reading)):
        return Outcome(exact, reading)
    failures = []
    for order in _orders(reading) if rest is None else _stated_order(trial, rest):
        verdict = ask(reading.lhs, "≈", reading.rhs, reading.given, order)
        if holds(verdict):
            moves = f"{text(order.variables[0])} → {text(order.at[0])}"
            reason = f"to order {order.power} as {moves}: {verdict.reason}"
            return Outcome(replace(verdict, reason=reason), reading)
        leading = LittleO(order.variables, 0, order.at)
        if rest is not None or holds(ask(reading.lhs, "≈", reading.rhs, reading.given, leading)):
            failures.append(verdict)
    meant = rest is not None or "expansion" in trial.scope.topics
    failed = {verdict.status for verdict in failures} == {Status.REFUTED}
    doubtful = reading.trace.doubts or reading.equations or _foreign(reading)
    if meant and failed and not doubtful and all(r is reading or r.one_sided for r in trial.each()):
        return Outcome(failures[0], reading)
    return undecided(
        "≈ states no order, and the step is not an expansion that could be checked", reading
    )


def _foreign(reading: Reading) -> bool:
    """Whether the right side has an unknown function or constant that the left lacks."""
    bases = {base for base, _ in reading.left}
    return len({base for base, _ in reading.right} - bases) > 0 and not any(
        reading.rhs.has(v - point)
        for v in free_variables(reading.lhs)
        if v.is_Symbol
        for point in free_variables(reading.rhs)
        if point.is_Symbol and point != v
    )


def _orders(reading: Reading) -> Iterator[LittleO]:
    """Each variable in which the right side is a polynomial, with its degree and its centre."""
    rhs = reading.rhs
    if not isinstance(rhs, sp.Expr) or rhs.is_Matrix:
        return
    for variable in sorted(free_variables(reading.lhs) & free_variables(rhs), key=str):
        degree = _degree(rhs, variable) if variable.is_Symbol else None
        if degree and degree <= _MAX_ORDER:
            shifts = [
                part
                for part in rhs.atoms(sp.Add)
                if len(part.args) == 2 and variable in part.args and part != rhs
            ]
            for centre in dict.fromkeys(
                [*sorted((variable - s for s in shifts), key=str), sp.S.Zero]
            ):
                if variable not in free_variables(centre):
                    yield LittleO(variable, degree, centre)


def _degree(expr: sp.Basic, variable: sp.Symbol) -> int | None:
    if variable not in free_variables(expr) or expr == variable:
        return int(expr == variable)
    if expr.is_Pow and expr.exp.is_Integer and expr.exp > 0:
        inner = _degree(expr.base, variable)
        return inner and inner * int(expr.exp)
    degrees = [_degree(arg, variable) for arg in expr.args]
    known = [degree for degree in degrees if degree is not None]
    if len(known) < len(degrees) or not (expr.is_Add or expr.is_Mul):
        return None
    return max(known) if expr.is_Add else sum(known)


def _stated_order(trial: Trial, rest: Node) -> Iterator[LittleO]:
    """For a smooth function, O(hⁿ) is o(hⁿ⁻¹)."""
    size = next(readings(trial.scope, rest.args[1], "=", rest.args[1]))
    if isinstance(size, Reading) and isinstance(size.lhs, sp.Expr):
        base, power = size.lhs.as_base_exp()
        base = base.args[0] if isinstance(base, sp.Abs) else base
        if (
            base.is_Symbol
            and power.is_Integer
            and 0 < power <= _MAX_ORDER
            and base.name not in "nN"
        ):
            yield LittleO(base, power - int(rest.args[0].text != "o"))
