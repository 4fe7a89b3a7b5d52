"""Forms of a formula that may be more accurate than it, the likeliest first."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache, partial, reduce
from itertools import product

import sympy as sp
from sympy.codegen.cfunctions import expm1, log1p
from sympy.functions.elementary.hyperbolic import HyperbolicFunction

from derive.terms.binding import rebuild, substitute
from derive.translation.table import DEFINITIONS
from numeric.program.functions import KINKS, cases, held, textbook
from numeric.stable.normal import Normaliser, Style, direction, without_numbers
from numeric.stable.rational import LONGEST, Unwieldy
from numeric.stable.trees import length

# Each split doubles the number of cases.
_MOST_SPLITS = 2
_MOST_REFERENCES = 4


def candidates(
    expr: sp.Expr, principal: sp.Symbol, labels: Mapping[sp.Symbol, bool]
) -> Iterator[list[sp.Expr]]:
    """Batches of forms. Later batches cost more to make, and are wanted only if rows still fail.

    Args:
        labels: Symbols that may be exactly 0 or 1, and whether that is likely.
    """
    try:
        expr = _in_exponentials(expr)
    except Unwieldy:
        return
    by_sign, by_label = partial(_by_sign, expr, principal), partial(_by_label, expr, principal)
    likely = [partial(by_label, y, Style()) for y in labels if labels[y]]
    yield _made([partial(by_sign, Style()), *likely])
    if expr.has(sp.erf, sp.erfc):
        yield _made([partial(by_sign, Style(tails=True))])
    batch: list[Callable[[], sp.Expr]] = [partial(by_sign, Style(centred=True))]
    batch += [partial(by_sign, Style(whole_logs=True))] * expr.has(sp.log)
    batch += [partial(by_label, y, Style()) for y in labels if not labels[y]]
    yield _made([*batch, *_relative(expr, principal)])
    series = Style(series=True, whole_logs=True)
    yield _made([partial(by_sign, series), *(partial(by_label, y, series) for y in labels)])


def _made(recipes: list[Callable[[], sp.Expr]]) -> list[sp.Expr]:
    forms = []
    for recipe in recipes:
        try:
            forms.append(recipe())
        except Unwieldy:
            continue
    return forms


@lru_cache(maxsize=4096)
def _in_exponentials(expr: sp.Basic) -> sp.Basic:
    """``expr`` in the few functions that the normaliser knows."""
    expr = rebuild(expr, [_in_exponentials(arg) for arg in expr.args])
    if isinstance(expr, HyperbolicFunction):
        expr = _in_exponentials(DEFINITIONS[expr.func](*expr.args))
    if length(expr) > LONGEST:
        raise Unwieldy
    if isinstance(expr, sp.binomial | sp.factorial | sp.beta | sp.rf):
        return expr.rewrite(sp.gamma, deep=False, piecewise=False)
    return textbook(expr) if isinstance(expr, log1p | expm1 | held) else expr


def _calls(expr: sp.Basic, *kinds: type) -> list[sp.Expr]:
    return sorted(expr.atoms(*kinds), key=sp.default_sort_key)


def _steps(expr: sp.Expr) -> dict[sp.Expr, sp.Rational]:
    """For each exponent, the greatest rational that divides all its multiples, with their sign."""
    exponents = [call.exp for call in _calls(expr, sp.exp)]
    exponents += [-(call.args[0] ** 2) for call in _calls(expr, sp.erf, sp.erfc)]
    multiples: dict[sp.Expr, list[sp.Rational]] = {}
    for multiple, core in map(direction, exponents):
        multiples.setdefault(core, []).append(multiple)
    return {
        core: abs(reduce(sp.Rational.gcd, found)) * sp.sign(max(found))
        for core, found in multiples.items()
    }


def _residual(expr: sp.Expr, z: sp.Symbol) -> tuple[sp.Expr, sp.Expr]:
    """``expr`` in terms of a difference such as ``z − y``, if it has one, and that variable.

    Expanding in ``z`` would turn the one exact subtraction into many that cancel.
    """
    for part in sp.preorder_traversal(expr):
        if not (part.is_Function or part.is_Pow) or isinstance(part, sp.Piecewise):
            continue
        for inner in sp.preorder_traversal(part.args[0]):
            if inner.is_Add and inner.has(z):
                offset, moving = inner.as_independent(z, as_Add=True)
                slope, rest = moving.as_independent(z, as_Add=False)
                if rest == z and offset.free_symbols:
                    shift = sp.expand(offset / slope) if slope.is_number else None
                    variable = held(inner if shift is None else z + shift)
                    value = (variable - offset) / slope if shift is None else variable - shift
                    return _moved(expr, z, value, variable), variable
    return expr, z


def _moved(expr: sp.Basic, z: sp.Symbol, value: sp.Expr, variable: sp.Expr) -> sp.Basic:
    """Replace ``z`` by ``value``, and cancel the offsets that this brings in."""
    if expr == z:
        return value
    moved = rebuild(expr, [_moved(arg, z, value, variable) for arg in expr.args])
    linear = moved.is_Add and moved.has(variable) and moved.is_polynomial(variable)
    return min(moved, sp.expand_mul(moved, deep=False), key=sp.count_ops) if linear else moved


def _splits(expr: sp.Expr, variable: sp.Expr) -> list[sp.Expr]:
    """The parts on whose signs the best form depends."""
    inner = [*_steps(expr), *(call.args[0] for call in _calls(expr, sp.erf, sp.erfc))]
    roots = [p for p in expr.atoms(sp.Pow) if p.exp.is_Rational and p.exp.q == 2]
    if any(part.has(variable) for part in (*roots, *expr.atoms(*KINKS))):
        inner.append(variable)
    cores = dict.fromkeys(without_numbers(part)[1] for part in inner)
    unknown = [core for core in cores if core.has(variable) and not core.is_nonnegative]
    return sorted(unknown, key=sp.count_ops)[:_MOST_SPLITS]


def _by_sign(expr: sp.Expr, z: sp.Symbol, style: Style) -> sp.Expr:
    if not expr.has(z):
        return expr
    expr, variable = _residual(expr, z)
    steps, splits, forms = _steps(expr), _splits(expr, variable), {}
    for signs in product((1, -1), repeat=len(splits)):
        case = dict(zip(splits, signs, strict=True))
        forms[signs] = Normaliser(variable, case, steps, style).rewrite(expr)
    form = _assembled(forms, splits, ())
    for core in splits if expr.has(sp.sign, sp.Heaviside, sp.Piecewise) else ():
        # A jump may have a value of its own at the join, which neither side gives.
        form = _cases((form, sp.Ne(core, 0, evaluate=False)))
    return form


def _cases(*pieces: tuple[sp.Expr, object]) -> sp.Expr:
    return cases(sp.Piecewise(*pieces, evaluate=False))


def _assembled(forms: Mapping[tuple, sp.Expr], splits: Sequence[sp.Expr], signs: tuple) -> sp.Expr:
    if len(signs) == len(splits):
        return forms[signs]
    sides = (_assembled(forms, splits, (*signs, sign)) for sign in (1, -1))
    return _either(sp.Ge(splits[len(signs)], 0, evaluate=False), *sides)


def _either(condition: sp.Basic, first: sp.Expr, second: sp.Expr) -> sp.Expr:
    """A choice between two forms, with what they have in common outside it."""
    if first == second:
        return first
    if first.func is second.func is held and len(first.args + second.args) == 2:
        return held(_either(condition, first.args[0], second.args[0]))
    for kind in (sp.Mul, sp.Add):
        a, b = kind.make_args(first), kind.make_args(second)
        if common := [part for part in a if part in b]:
            rests = (kind(*(part for part in side if part not in common)) for side in (a, b))
            return kind(*common, _either(condition, *rests))
    return _cases((first, condition), (second, True))


def _by_label(expr: sp.Expr, z: sp.Symbol, label: sp.Symbol, style: Style) -> sp.Expr:
    """A form for the labels 0 and 1 alone, in which the other label's terms are gone."""
    pieces = []
    for value in (sp.S.One, sp.S.Zero):
        special = substitute(expr, {label: value})
        if not special.has(sp.nan, sp.zoo, sp.oo, -sp.oo):
            pieces.append((_by_sign(special, z, style), sp.Eq(label, value, evaluate=False)))
    if not pieces:
        raise Unwieldy
    return _cases(*pieces)


def _relative(expr: sp.Expr, z: sp.Symbol) -> list[Callable[[], sp.Expr]]:
    """Forms in which several exponentials are measured against one of them, or the largest."""
    steps = _steps(expr)
    exponents = {core: step * core for core, step in steps.items() if not core.has(sp.exp)}

    def against(reference: sp.Expr) -> sp.Expr:
        def scaled(call: sp.exp) -> sp.Expr:
            multiple, core = direction(call.exp)
            if core not in exponents or exponents[core] == reference:
                return call
            gap = held(exponents[core] - reference)
            return (sp.exp(reference) * sp.exp(gap)) ** (multiple / steps[core])

        shifted = expr.xreplace({call: scaled(call) for call in expr.atoms(sp.exp)})
        return Normaliser(z, {}, _steps(shifted), Style()).rewrite(shifted)

    references = list(exponents.values())
    if len(references) > 2:
        largest = held(sp.Max(*references, evaluate=False))
        references = [largest, *references] if len(references) <= _MOST_REFERENCES else [largest]
    return [partial(against, reference) for reference in references] if len(exponents) > 1 else []
