"""Characteristic functions of sums of independent variables, and convergence in law.

A characteristic function is a pair of real means: of the cosine and of the sine of an angle.
"""

from __future__ import annotations

from derive.core import logic
from derive.core.budget import GaveUp
from derive.core.chance import sampled
from derive.core.logic import tautology
from derive.core.notation import defined, equal, mean, same
from derive.core.sorts import INTEGER
from derive.core.terms import INFINITY, ONE, ZERO, Term, abstract, fresh, node, substitute
from derive.core.theorem import Theorem
from derive.core.theorems import chance as theorems
from derive.core.theorems import cite
from derive.core.theorems.limits import same_error
from derive.tactics.chance import laws
from derive.tactics.chance.existence import has_mean
from derive.tactics.chance.means import canonical
from derive.tactics.chance.outcomes import (
    Affine,
    affine,
    almost_surely,
    at_an_outcome,
    facts_of_cells,
    has_value,
    parts_of,
    resolved_further,
    same_mean,
    shown,
)
from derive.tactics.limits import nearby
from derive.tactics.prover import DEPTH, Prover
from derive.tactics.splits import continued

_WAVES = ("cos", "sin")
_NOTE = "characteristic functions"


def _affine(prover: Prover, angle: Term, setting: Term) -> Affine:
    return affine(prover, at_an_outcome(prover, setting).rewritten(angle)[0])


def _is_wave(term: Term) -> bool:
    body = term.args[0] if term.op == "mean" else term
    return body is not term and body.op == "call" and body.data in _WAVES and body.random


def _with_angle(prover: Prover, wave: Term, angle: Term) -> Theorem:
    """The mean of a wave, with another way to write its angle."""
    existing = has_mean(prover, *wave.args)
    body = node("call", angle, data=wave.args[0].data)
    if not existing or not (equation := same_mean(prover, existing, body)):
        raise GaveUp("the angle of a characteristic function may have no value")
    return equation


def as_power(prover: Prover, wave: Term) -> Theorem | None:
    """The mean of a wave of a sum over a sample, as a part of a power."""
    if not _is_wave(wave) or "sum" not in wave.ops:
        return None
    setting = wave.args[1]
    form = _affine(prover, wave.args[0].args[0], setting)
    if form.core.op != "sum":
        return None
    terms, low, high = form.core.args
    for fact in facts_of_cells(prover):
        with prover.attempt():
            using = [prover.detach(sampled(fact, terms, setting))]
            using += filter(None, [almost_surely(prover, defined(terms(1)), setting)])
            values = terms, form.scale, form.shift, low, high, setting
            parts = prover.by(theorems.of_sum, *values, using=using)
            part = _part(parts, _WAVES.index(wave.args[0].data))
            return continued(_with_angle(prover, wave, form.value), part)
    return None


def _part(parts: Theorem, place: int) -> Theorem:
    return tautology((parts,), parts.statement.args[place])


def resolve_wave(prover: Prover, term: Term) -> Theorem | None:
    equation = as_power(prover, term)
    return equation and resolved_further(prover, equation)


def resolve_power(prover: Prover, term: Term) -> Theorem | None:
    """A power whose base turns out to be real."""
    new, sameness = prover.inside(term, Prover.rewritten)
    prover = prover.requiring(*sameness)
    with prover.attempt():
        if prover.sees(equal(new.args[1], 0)):
            equation = _part(prover.by(theorems.real_power, *new.args), term.data)
            return nearby.both(sameness[0], equation) if sameness else equation
    return next(iter(sameness), None)


def in_standard_form(
    prover: Prover, term: Term, like: Affine | None = None
) -> tuple[Affine, Theorem] | None:
    """A part of a power of a characteristic function, with a plain angle and a plain count."""
    first = as_power(prover, term)
    power = first.statement.args[1] if first else term
    if power.op != "complex_power" or not all(map(_is_wave, power.args[:2])):
        return None
    (body, setting), count = power.args[0].args, power.args[2]
    form = like or _affine(prover, body.args[0], setting)
    new = theorems.powered(form.value, prover.normal(count), setting)[power.data]
    steps = [_with_angle(prover, wave, form.value) for wave in power.args[:2]]
    steps += [prover.insist(equal(count, new.args[2])), logic.congruence(power, new)]
    sameness = tautology(tuple(steps), same(power, new))
    if first is None:
        return form, sameness
    return form, nearby.both(tautology((first,), same(term, power)), sameness)


def equal_powers(prover: Prover, statement: Term) -> Theorem | None:
    """That two ways to write one power of a characteristic function are equal."""
    if statement.op != "==" or "complex_power" not in statement.ops:
        return None
    left = in_standard_form(prover, statement.args[0])
    right = left and in_standard_form(prover, statement.args[1], left[0])
    if not left or not right or not (valued := prover.sees(defined(statement.args[0]))):
        return None
    (a, b), power = statement.args, nearby.other_side(left[1])
    first = tautology((valued, left[1]), equal(a, power))
    second = tautology((has_value(prover, first, 1), right[1]), equal(b, power))
    return prover.knowing(first, second).sees(statement)


def resolve_limit(prover: Prover, limit: Term) -> Theorem | None:
    """The limit of the n-th power of a characteristic function, whose scale shrinks."""
    function, point = limit.args
    if "mean" not in limit.ops or point is not INFINITY or function.sort.arguments != (INTEGER,):
        return None
    n = fresh(INTEGER)
    if (standard := in_standard_form(prover.assuming(n > 1), function(n))) is None:
        return None
    (scale, core, shift), sameness = standard
    power = nearby.other_side(sameness)
    setting = power.args[0].args[1]
    if power.args[2] is not n or n in core.free | setting.free:
        return None
    moved = nearby.replaced(prover, limit, [n], [n > 1], sameness)
    values = core, abstract([n], scale), abstract([n], shift), setting
    for entry, moments in [
        (theorems.first_order_limit, [core]),
        (theorems.second_order_limit, [core, core**2]),
    ]:
        with prover.attempt():
            existing = shown(*(_has_moment(prover, body, setting) for body in moments))
            inside = prover.requiring(*existing).granting(*existing)
            equation = _part(inside.by(entry, *values, using=existing), power.data)
            return logic.noted(nearby.both(moved, resolved_further(inside, equation)), _NOTE)
    return None


def _has_moment(prover: Prover, body: Term, setting: Term) -> Theorem | None:
    by_law = laws.by_law(prover, body, setting)
    return has_value(prover, by_law, 0) if by_law else has_mean(prover, body, setting)


def _moment(prover: Prover, body: Term, setting: Term) -> Theorem | None:
    """The value of a mean that is shown to exist."""
    if equation := laws.by_law(prover, body, setting):
        return equation
    existing = has_mean(prover, body, setting)
    return existing and canonical(prover, existing)


def expands(prover: Prover, statement: Term) -> Theorem | None:
    """``φ(t) = 1 + o(t)``, or ``1 − t² Var/2 + o(t²)``, for a variable with mean 0."""
    if statement.op != "negligible" or statement.args[3:] != (ZERO,):
        return None
    error, guard, order, _ = statement.args
    entry = {1: theorems.first_order, 2: theorems.second_order}.get(order.data)
    t = fresh()
    wave = next(filter(_is_wave, parts_of(error(t), "mean")), None)
    if entry is None or wave is None or t in wave.args[1].free:
        return None
    (angle,), setting = wave.args[0].args, wave.args[1]
    x = angle.args[1] if angle.args[0] is t else substitute(angle, {t: ONE})
    moments = shown(*(_moment(prover, body, setting) for body in (x, x**2)[: order.data]))
    prover = prover.requiring(*moments).knowing(*moments)
    centred = prover.sees(equal(mean(x, setting), 0))
    using = filter(None, [centred, has_value(prover, moments[-1], 0)])
    known = _part(prover.by(entry, x, setting, using=using), _WAVES.index(wave.args[0].data))
    # The wave stands on both sides, so there is no need to work it out.
    proved, counts = known.statement.args[0], guard(t) & defined(error(t))
    there, wanted = prover.knowing(logic.assume(counts)), equal(error(t), proved(t))
    alike = prover.every([t], counts, there.sees(wanted) or there.insist(wanted))
    theorem = prover.by(same_error, proved, error, guard, order, ZERO, using=[known, alike])
    return logic.noted(theorem, "a zero mean" + " and a finite variance" * (order.data == 2))


def converges(prover: Prover, statement: Term) -> Theorem | None:
    """Convergence in law, by Lévy's theorem."""
    if statement.op != "in_law":
        return None
    entry = theorems.to_law if len(statement.args) > 3 else theorems.to_constant
    implication = cite(entry.name, statement.args)
    needs = prover.prove_fully(implication.statement.args[0], DEPTH)
    return needs and tautology((implication, needs), statement)
