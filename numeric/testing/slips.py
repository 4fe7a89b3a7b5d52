"""Names the slip in a function that does not match its formula, from its values alone."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice

import numpy as np
import sympy as sp
from sympy.matrices.expressions.matexpr import MatrixElement

from derive.evaluator import NoValue, evaluate
from derive.render.formula import text
from derive.search.space import kinks_in
from derive.terms.binding import at, free_variables, fresh, substitute
from derive.terms.claim import walk
from numeric.stable.trees import replaced
from numeric.testing.formula import Formula
from numeric.testing.tolerance import Comparison, magnitudes, size_of

MAX_GUESSES = 60
MIN_EVIDENCE = 3
EXTREME = 10
BRANCH, CHAIN = "right only on one branch", "missing chain rule"


def name_slip(formula: Formula, failure: Comparison, ordinary: Sequence[Comparison]) -> str | None:
    """The likely slip, from the failing input and a sample of ordinary ones."""
    wrong = [sample for sample in ordinary if sample.failed]
    often = len(wrong) >= MIN_EVIDENCE
    got, want = failure.got, failure.want
    least, greatest = magnitudes(failure.row)
    extreme = greatest > EXTREME or least < 0.01
    if not np.isfinite(got).all() and extreme and not often:
        return "overflow: a step leaves the range of floats, though the result is within it"
    factor, variant = (name(formula, ordinary) if often else None for name in (_factor, _variant))
    if factor is not None:
        # A lost inner derivative explains a factor, but is one of many ways to lose a sign.
        explained = variant is not None and variant.startswith(CHAIN) and "sign" not in factor
        return f"{factor}; {variant}" if explained else factor
    if variant is not None and variant.startswith(BRANCH):
        return variant
    if named := [words for words in (_branch(formula, [*ordinary, failure]), variant) if words]:
        return "; ".join(named)
    if not extreme and (sizes := _sizes(formula, [*ordinary, failure])):
        return sizes
    if often and all(abs(s.got - s.want).max() < 1e-5 * size_of(s.want) for s in wrong):
        return "right to a few digits only, as from float32, a rounded constant or an added ε"
    if not np.isfinite(got).all():
        return "no value where the formula has one, as from 0/0 or 0·log 0"
    if not wrong and extreme and np.abs(got - want).max() < 1e-3:
        return "loss of accuracy in a tail, as from cancellation, a cut-off or an added ε"
    if not wrong and not any(map(np.any, failure.row)):
        return "wrong only at zero, as from a kink inside the code"
    return None if wrong else f"{BRANCH}: it matches at ordinary inputs, but not here"


def _is_close(got: np.ndarray, want: np.ndarray) -> bool:
    if got.size != want.size:
        return False
    precision = float(np.finfo(got.dtype).eps)
    allowed = precision**0.5 * size_of(want)
    # Where the formula is zero, the function may hold rounding noise.
    return bool((abs(got.ravel() - want.ravel()) <= (allowed or 100 * precision)).all())


def _factor(formula: Formula, samples: Sequence[Comparison]) -> str | None:
    """A constant factor, a size as a factor, or a constant offset."""
    pairs = [(sample.got, sample.want) for sample in samples]
    got, want = max(pairs, key=lambda pair: abs(pair[1]).max())
    place = abs(want).argmax()
    ratio, offset = got.flat[place] / (want.flat[place] or np.nan), (got - want).flat[place]
    if all(_is_close(got, -want) for got, want in pairs):
        return "wrong sign: the function is minus the formula"
    if ratio and all(_is_close(got, ratio * want) for got, want in pairs):
        return f"constant factor: the function is {ratio:.8g} times the formula"
    if ratio and all(_is_close(got, want + offset) for got, want in pairs):
        return f"constant offset: the function is the formula plus {offset:.6g}"
    points = [formula.point(sample.row) for sample in samples]
    for size in formula.layout.sizes:
        counts = [float(point.get(size, 1)) for point in points]
        for power, words in ((1, "times"), (-1, "over")):
            if all(_is_close(g, w * n**power) for (g, w), n in zip(pairs, counts, strict=True)):
                return f"a sum for a mean or the reverse: it is the formula {words} {text(size)}"
    return None


def _sizes(formula: Formula, samples: Sequence[Comparison]) -> str | None:
    """Values of one size at which the function always fails, and outside which it never does."""
    points = [(formula.point(sample.row), sample.failed) for sample in samples]
    for size in formula.layout.sizes:
        wrong, right = (
            {p.get(size, 1) for p, failed in points if failed == side} for side in (1, 0)
        )
        # Most slips vanish at size 1.
        if right - {1} and wrong.isdisjoint(right):
            listed = " or ".join(map(str, sorted(wrong)))
            return f"right only at some sizes: it fails where {text(size)} is {listed}"
    return None


def _variant(formula: Formula, samples: Sequence[Comparison]) -> str | None:
    """A slightly different formula that the function does match."""
    part = samples[0].part

    def matches(variant: sp.Basic) -> bool:
        evidence = 0
        for sample in sorted(samples, key=lambda sample: not sample.failed):
            want = formula.known(sample.row, part, variant)
            if not np.isnan(want).all():
                if not _is_close(sample.got, want):
                    return False
                evidence += sample.failed
        return evidence >= MIN_EVIDENCE

    # SymPy refuses to build some variants, such as one with a scalar in place of a matrix.
    with suppress(TypeError, ValueError):
        variants = islice(_variants(formula, formula.parts[part]), MAX_GUESSES)
        return next((words for variant, words in variants if matches(variant)), None)
    return None


def _variants(formula: Formula, expr: sp.Basic) -> Iterator[tuple[sp.Basic, str]]:
    nodes = [node for node in walk(expr) if isinstance(node, sp.Expr) and not node.is_Matrix]
    for node in nodes:
        for branch, where in _branches(node):
            words = f"{BRANCH}: it takes {text(branch)} everywhere, not just {where}"
            yield replaced(expr, {node: branch}), words
    derivatives = [node for node in nodes if isinstance(node, sp.Derivative)]
    for node in derivatives:
        for inner, variant in _without_inner_slopes(node):
            words = f"{CHAIN}: the derivative of {text(inner)} is left out"
            yield replaced(expr, {node: variant}), words
    for inner in () if derivatives or expr.is_Matrix else _inner_terms(expr):
        for variable in free_variables(inner) & {*formula.space.reals} if inner.args else ():
            slope = sp.Derivative(inner, variable, evaluate=False)
            yield expr / slope, f"{CHAIN}: the derivative of {text(inner)} is left out"
    for node in [node for node in nodes if node.is_Add][:3]:
        for term in node.args:
            yield replaced(expr, {node: node - 2 * term}), f"wrong sign of the term {text(term)}"
            yield replaced(expr, {node: node - term}), f"the term {text(term)} is left out"


def _branches(node: sp.Expr) -> Iterator[tuple[sp.Expr, str]]:
    if isinstance(node, sp.Piecewise):
        for branch, condition in node.args:
            yield branch, "in the last case" if condition is sp.true else f"where {text(condition)}"
    elif isinstance(node, sp.Max | sp.Min):
        extreme = "greatest" if isinstance(node, sp.Max) else "least"
        yield from ((arg, f"where that is the {extreme}") for arg in node.args)
    elif isinstance(node, sp.Abs | sp.sign):
        inner = node.args[0]
        above = inner if isinstance(node, sp.Abs) else sp.S.One
        yield from ((side * above, f"where {text(side * inner)} > 0") for side in (1, -1))


def _inner_terms(expr: sp.Basic) -> list[sp.Expr]:
    """The terms to which a function or a power is applied, and the powers themselves."""
    applied = [node for node in walk(expr) if node.is_Pow or isinstance(node, sp.Function)]
    found = [*(arg for node in applied for arg in node.args), *applied]
    scalars = (node for node in found if isinstance(node, sp.Expr) and not node.is_Matrix)
    return [node for node in dict.fromkeys(scalars) if node.args and node != expr]


def _without_inner_slopes(node: sp.Derivative) -> Iterator[tuple[sp.Expr, sp.Expr]]:
    """The derivative as it would be if one inner term had slope 1."""
    wrt = node.variable_count[0][0]
    variable = wrt.args[0] if isinstance(wrt, sp.Indexed | MatrixElement) else wrt
    if wrt.is_Matrix or not variable.is_symbol:
        return
    held = fresh(variable, [node])
    for inner in _inner_terms(node.expr):
        if variable in free_variables(inner) and inner != wrt:
            level = substitute(inner - wrt, {variable: held}) + wrt
            body = replaced(node.expr, {inner: level})
            yield (
                inner,
                at(sp.Derivative(body, *node.variable_count, evaluate=False), [held], [variable]),
            )


def _branch(formula: Formula, samples: Sequence[Comparison]) -> str | None:
    """A kink of the formula with all the failures on one side of it."""
    for kink in kinks_in(formula.parts[samples[0].part]):
        sides: dict[bool, set[int]] = {True: set(), False: set()}
        with suppress(NoValue):
            for sample in samples:
                gap = evaluate(kink.a - kink.b, formula.point(sample.row))
                sides[sample.failed].add(int(gap > 0) - int(gap < 0))
            a, b = text(kink.a), text(kink.b)
            if sides[True] == {0}:
                return f"wrong only at the kink {a} = {b}"
            failing = sides[True] - {0}
            mostly = sum(sample.failed for sample in samples) >= MIN_EVIDENCE
            if mostly and len(failing) == 1 and -min(failing) in sides[False]:
                return f"{BRANCH}: it fails where {a} {'>' if 1 in failing else '<'} {b}"
    return None
