"""The hypotheses of a step: what the note has said about the variables in it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.logic.boolalg import Boolean

from derive.notes.limits import TooBig, Unsupported
from derive.notes.meaning import conditions
from derive.notes.meaning.functions import normal_density
from derive.notes.meaning.scope import Fact
from derive.notes.meaning.values import Meaning
from derive.notes.syntax.labels import INDEX_LETTERS, Label
from derive.notes.syntax.tree import Node, show
from derive.notes.syntax.vocabulary import ACCENTS, plain
from derive.terms.binding import free_variables, substitute
from derive.terms.claim import walk
from derive.terms.logic import ForAll
from derive.terms.matrices import Semidefinite
from derive.terms.probability import (
    Constant,
    Cov,
    Distributed,
    E,
    Independent,
    Law,
    Moment,
    Random,
    Var,
)

_EVERYWHERE = set("ijkmndeπI01")
_MAX_FACTS = 10
_MAX_FACT_NODES, _SMALL_FACT_NODES, _SIMPLE_NODES = 80, 35, 12
_TRAITS = {
    "symmetric": sp.Q.symmetric,
    "positive definite": sp.Q.positive_definite,
    "semidefinite": Semidefinite,
    "invertible": sp.Q.invertible,
    "orthonormal": lambda a: sp.Eq(
        sp.MatMul(sp.Transpose(a), a), sp.Identity(a.cols), evaluate=False
    ),
}


def gather(m: Meaning, lhs: sp.Basic, rhs: sp.Basic) -> tuple[list[Boolean], dict[Fact, Boolean]]:
    """The conditions on the variables of a step and, apart from them, the equations among them."""
    step = sp.Tuple(lhs, rhs)
    mentioned = _unknowns(step)
    given = [fact for fact in m.trace.given if fact is not sp.true]
    moments = step.has(Moment)
    stated: dict[Fact, Boolean] = {}
    facts = m.scope.facts_about(m.bases | m.trace.counts)[:_MAX_FACTS]
    letters = Counter(letter for fact in facts for letter in _letters(fact.bases))
    letters.update(2 * [*_letters(m.bases | m.trace.counts | _EVERYWHERE)])
    for fact in facts:
        own = [
            b
            for b in fact.bases
            if letters[plain(b)[0].lower()] < 2 and not m.scope.definitions_of(b)
        ]
        if own and fact.relation == "=" and not moments:
            continue  # it constrains an unknown of its own, and not the step
        if not moments and (fact.relation == "∼" or (fact.relation == "=" and not m.unfolds)):
            continue
        current = fact.section == m.scope.section
        if fact.size > (_SMALL_FACT_NODES if m.trace.doubts else _MAX_FACT_NODES):
            if current and fact.relation == "=" and fact.bases <= m.bases:
                m.trace.doubts.append(f"it may rest on line {fact.line}")
        elif (
            (current or fact.bases <= m.bases or len(fact.bases) == 1)
            and (found := _converted(m, fact)) is not None
            and _unknowns(found) & mentioned
        ):
            stated[fact] = found
    uses = Counter(unknown for found in stated.values() for unknown in _unknowns(found))
    # Conditions on whole expressions come from a discussion by cases, and only the last one stands.
    cases = [f.line for f in stated if f.relation in "<≤>≥" and not _is_simple(stated[f])]
    stated = {
        f: found
        for f, found in stated.items()
        if f.line not in cases or f.line == cases[0] or f.relation == "="
    }
    equations = {}
    for fact, found in stated.items():
        if fact.relation == "=" and not found.has(Moment):
            if all(
                u in mentioned or uses[u] > 1 or str(u) in m.trace.counts for u in _unknowns(found)
            ):
                equations[fact] = found
        elif (moments or not found.has(Moment)) and not _is_bound_on_unknown(found):
            given.append(found)
    given += _traits(m, step)
    partial = any(
        fact.relation == "∼" and not found.has(Distributed) for fact, found in stated.items()
    )
    if partial and _order(step) > 2:
        m.trace.doubts.append("only the mean and the variance of a stated law are used")
    if moments:
        given += list(_randomness(m, step, given))
        arguments = [arg for moment in step.atoms(Moment) for arg in moment.args]
        lone = all(isinstance(arg, sp.Symbol | sp.Indexed) for arg in arguments)
        evaluated = lhs.has(Moment) != rhs.has(Moment)
        if (lone or evaluated) and not parameters(step, given):
            m.trace.doubts.append("it may be a property of one particular law")
        tied = free_variables(sp.Tuple(*arguments, *given)) | (
            free_variables(lhs) & free_variables(rhs)
        )
        if m.trace.unfolded and (loose := {*map(str, _outside(step) - tied)} - m.trace.counts):
            m.trace.doubts.append(f"{min(loose)} may be a parameter of a law that is not read")
    return given, equations


def _is_bound_on_unknown(fact: Boolean) -> bool:
    """Whether a fact is about the mean or the integral of an unknown function: too hard to use."""
    return any(part.has(AppliedUndef) for part in fact.atoms(Moment, sp.Integral))


def _order(expr: sp.Basic) -> int:
    """The highest moment of one variable that ``expr`` asks for; 3 stands for anything over 2."""
    orders = [0]
    for moment in expr.atoms(Moment):
        inner = [p.exp for p in moment.atoms(sp.Pow) if p.base.has(sp.Indexed) or p.exp.is_positive]
        whole = not any(arg.has(sp.Function) for arg in moment.args) and all(
            e.is_Integer for e in inner
        )
        power = max([1, *inner]) if whole else 3
        orders.append(min(3, power * (1 if isinstance(moment, E) else 2)))
    return 3 if expr.has(Distributed) else max(orders)


def parameters(side: sp.Basic, given: list[Boolean]) -> set[sp.Basic]:
    """The constants in the stated means and variances, if those settle the moments of ``side``."""
    facts = [fact for fact in given if _order(fact)]
    if not 0 < _order(side) <= max(map(_order, facts), default=0):
        return set()
    return {variable for fact in facts for variable in free_variables(fact)}


def _is_simple(fact: Boolean) -> bool:
    return sum(1 for _ in walk(fact)) < _SIMPLE_NODES


def _letters(bases: set[str]) -> set[str]:
    return {plain(base)[0].lower() for base in bases}


def _unknowns(expr: sp.Basic) -> set[sp.Basic]:
    calls = {node.func for node in walk(expr) if isinstance(node, AppliedUndef)}
    return {*free_variables(expr), *calls}


def _converted(m: Meaning, fact: Fact) -> Boolean | None:
    # Reading a fact must leave no mark on the step's own trace.
    outer, asked = m.trace, dict(m.choices.met)
    m.trace = replace(outer, doubts=[], needs={}, unfolded={})
    try:
        left, right = (m.structure.resolve(side) for side in (fact.left, fact.right))
        if fact.relation == "∼":
            found = _distributed(m, left, right)
        else:
            found = conditions.relation(m, left, fact.relation, right)
        problem = next(iter(m.trace.doubts), "")
    except TooBig:
        raise
    except (Unsupported, TypeError, ValueError) as error:
        found, problem = None, str(error)
    finally:
        m.trace, m.choices.met = outer, asked
    current = fact.section == m.scope.section and fact.relation in "=∼"
    if problem and current and (fact.relation == "∼" or fact.bases - {"𝐈", "I"} <= m.bases):
        m.trace.doubts.append(f"it may rest on line {fact.line}, where {problem}")
    if problem or found is None or found in (sp.true, sp.false):
        return None
    indices = {
        index
        for entry in walk(found)
        if isinstance(entry, sp.Indexed) and fact.relation != "∼"
        for index in entry.indices
        if index in free_variables(found) and str(index) in tuple("ijkl")
    }
    whole = {index: sp.Symbol(f"{index}″", integer=True) for index in sorted(indices, key=str)}
    return ForAll([*whole.values()], substitute(found, whole)) if whole else found


def _distributed(m: Meaning, left: Node, right: Node) -> Boolean:
    """X ∼ N(μ, σ²) and the like, as the mean and the variance that they give."""
    law = plain(right.args[0].core.text).lower() if right.kind == "call" else ""
    variable = m.arrays.number(m.value(left), "a random variable")
    values = [m.value(item) for item in right.args[1].args[0].items] if law else []
    match law[:4], values:
        case ("n" | "norm", [mean, variance]):
            if isinstance(variable, sp.Symbol):
                z = sp.Symbol("outcome")
                normal = Law(normal_density(z, mean, variance), z)
                return sp.And(Distributed(variable, normal), sp.Gt(variance, 0))
        case ("bern" | "ber", [mean]):
            variance = mean * (1 - mean)
        case ("bin" | "bino", [trials, chance]):
            mean, variance = trials * chance, trials * chance * (1 - chance)
        case ("pois" | "poi", [mean]):
            variance = mean
        case ("u" | "unif", [low, high]):
            mean, variance = (low + high) / 2, (high - low) ** 2 / 12
        case _:
            raise Unsupported(f"the law {show(right)} is not known")
    return sp.And(
        sp.Eq(E(variable), mean, evaluate=False), sp.Eq(Var(variable), variance, evaluate=False)
    )


def _traits(m: Meaning, step: sp.Basic) -> Iterator[Boolean]:
    for variable in sorted(free_variables(step), key=str):
        for trait in sorted(m.scope.traits.get(variable.name, ())):
            if isinstance(variable, sp.MatrixSymbol) and trait in _TRAITS:
                if trait == "orthonormal" or variable.rows == variable.cols:
                    yield _TRAITS[trait](variable)
            elif trait == "positive" and variable.is_Symbol:
                yield sp.Gt(variable, 0)
            elif trait in ("diagonal", "orthonormal", "special"):
                m.trace.doubts.append(
                    f"the prose gives {variable.name} a property that is not read"
                )


def _outside(expr: sp.Basic) -> set[sp.Basic]:
    """The variables that occur outside every expectation, or as a size or an index."""
    if isinstance(expr, Moment):
        nodes = list(walk(expr))
        counts = [node.indices for node in nodes if isinstance(node, sp.Indexed)]
        counts += [node.shape for node in nodes if isinstance(node, sp.MatrixSymbol)]
        counts += [limit for node in nodes if isinstance(node, sp.Sum) for limit in node.limits]
        return {variable for parts in counts for part in parts for variable in free_variables(part)}
    if not expr.has(Moment):
        return set(free_variables(expr))
    return set().union(*map(_outside, expr.args))


def _randomness(m: Meaning, step: sp.Basic, given: list[Boolean]) -> Iterator[Boolean]:
    """Which variables under an expectation are random, and which of those are independent."""
    traits = m.scope.traits
    fixed = _outside(step).union(*(_outside(fact) for fact in given if fact.has(Moment)))
    inside = {v for node in walk(step) if isinstance(node, Moment) for v in free_variables(node)}
    inside &= free_variables(step)
    declared = {v for fact in given for law in fact.atoms(Distributed) for v in law.random}
    declared |= {
        v for v in inside if "random" in traits.get(v.name, ()) or v.name in m.trace.random
    }
    if not all(map(_outside, step.args)):
        declared -= _outside(step)  # one side is a plain number, so the other is too
    possible = {v for v in inside - fixed if "constant" not in traits.get(v.name, ())} | declared
    likely = {v for v in possible if v in declared or _looks_random(m, v)}
    options = [frozenset(likely or possible), frozenset(possible)]
    random = sorted(m.choices.among("random", options), key=str)
    if not random:
        m.trace.doubts.append("nothing under its expectations is known to be random")
        return
    yield Random(*random)
    sizes = m.trace.counts | set(map(str, m.arrays.sizes.values()))
    if constants := sorted((v for v in inside - set(random) if str(v) not in sizes), key=str):
        yield Constant(*constants)
    if "independent" in m.scope.topics:
        yield Independent(*random)
    elif not step.has(Cov):
        m.trace.unsaid.append(("its random variables are independent", [Independent(*random)]))


def _looks_random(m: Meaning, variable: sp.Basic) -> bool:
    text = variable.name
    if isinstance(variable, sp.MatrixSymbol):
        return False
    if m.knows("random vectors"):
        return plain(text)[0] in "xyzεXYZ" or ACCENTS[r"\hat"] in text
    declared = m.scope.shape_of(Label(text))
    marked = text[0].isupper() or ACCENTS[r"\hat"] in text or text[0] == "ε"
    return marked and text[0] not in INDEX_LETTERS and not declared
