"""From moments and hypotheses about what is random, to terms."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import sympy as sp
from sympy.logic.boolalg import Boolean
from sympy.matrices.expressions.matexpr import MatrixElement

from derive.core.budget import Refused
from derive.core.chance import Cells
from derive.core.notation import all_of, always, for_all, implies, mean
from derive.core.sorts import INTEGER, REAL
from derive.core.terms import TRUE, Term, abstract, node
from derive.terms import binding
from derive.terms.binding import free_variables, mentions
from derive.terms.claim import walk
from derive.terms.probability import (
    IID,
    Characteristic,
    Cov,
    Declaration,
    Distributed,
    E,
    Independent,
    Joint,
    Law,
    Moment,
    Var,
    declared,
    undeclared,
)
from derive.translation.formulas import Translator, foreign, translates
from derive.translation.statements import declaration

_AVERAGES = (Moment, Characteristic, Law)


def random_variables(parts: Sequence[sp.Basic], given: Sequence[Boolean]) -> frozenset[sp.Basic]:
    """Those that are declared random, and those that may have been meant to be."""
    nodes = walk(*(part for part in parts if mentions(part, Moment)))
    return declared(given).union(*(undeclared(n, given) for n in nodes if isinstance(n, Moment)))


def setting(translate: Translator) -> Term:
    """The laws depend on every constant that a hypothesis ties to a random variable."""
    tied: set[sp.Basic] = set()
    for fact in translate.given:
        if not translate.random.isdisjoint(free_variables(fact)):
            law = isinstance(fact, Distributed)
            listing = isinstance(fact, Declaration) and not law
            tied |= set() if listing else free_variables(fact) - _indices([] if law else [fact])
    parameters = sorted(tied - translate.random, key=sp.default_sort_key)
    return node("setting", *map(translate, parameters))


def _indices(parts: Iterable[sp.Basic]) -> frozenset[sp.Basic]:
    entries = (entry for entry in walk(*parts) if isinstance(entry, sp.Indexed | MatrixElement))
    return free_variables(sp.Tuple(*(index for entry in entries for index in entry.args[1:])))


def at_every_outcome(translate: Translator, fact: Term) -> list[Term]:
    """What a hypothesis on random variables says besides, if there are means to take."""
    averaged = fact.random and any(mentions(part, _AVERAGES) for part in translate.parts)
    return [always(fact, setting(translate))] if averaged else []


@translates(E)
def _mean(translate: Translator, expr: E) -> Term:
    return mean(translate.number(expr.args[0]), setting(translate))


@translates(Var, Cov)
def _covariance(translate: Translator, expr: Var | Cov) -> Term:
    laws, parts = setting(translate), map(translate.number, (expr.args[0], expr.args[-1]))
    a, b = (part - mean(part, laws) for part in parts)
    return mean(a**2 if a is b else a * b, laws)


@translates(Declaration)
def _declaration(translate: Translator, fact: Declaration) -> Term:
    """What is random is told by the variables themselves."""
    return TRUE


@translates(Independent)
def _independent(translate: Translator, fact: Independent) -> Term:
    if fact.given:
        return TRUE
    blocks = tuple(tuple(map(translate, block)) for block in fact.blocks)
    return node("cells", data=Cells(blocks, isinstance(fact, IID)))


@translates(Distributed)
def _distributed(translate: Translator, fact: Distributed) -> Term:
    """If the claim lets a parameter vary, the law holds at each value that makes it a law."""
    x, laws, ranged = translate(fact.args[0]), setting(translate), law_of(translate, fact.args[1])

    def stated(data: str | None) -> Term:
        if not x.sort.arguments:
            return node("law", x, *ranged, laws, data=data)
        return for_all(lambda *at: node("law", x(*at), *ranged, laws, data=data), *x.sort.arguments)

    moving = sorted(free_variables(fact.args[1]) & _varied(translate.parts), key=str)
    if not moving:
        return stated(None)
    signs = all_of(declaration(translate, symbol) for symbol in moving)
    family = abstract([*map(translate, moving)], implies(signs, stated("if it is one")))
    return stated(None) & node("forall", family)


def law_of(translate: Translator, law: Law) -> tuple[Term, Term, Term]:
    """The density as a function, and the ends of its range."""
    density, u, low, high = law.args
    over = translate.bind([u], translate.number(density), [INTEGER if u.is_integer else REAL])
    parts = over, translate.end(low), translate.end(high)
    if any(part.random for part in parts):
        raise Refused("the prover has no rule for a law that depends on a random variable")
    return parts


def _varied(parts: Iterable[sp.Basic]) -> set[sp.Basic]:
    """The variables of the derivatives, limits and other binders that have a moment within."""
    found: set[sp.Basic] = set()
    for part in (part for part in walk(*parts) if mentions(part, (Moment, Characteristic))):
        if isinstance(part, binding.DERIVATIVES):
            found.update(binding.differentiated(part))
        else:
            found.update(part.args[1:2] if isinstance(part, sp.Limit) else ())
            found.update(getattr(part, "bound_symbols", ()))
    return found


@translates(Joint)
def _joint(translate: Translator, joint: Joint) -> Term:
    """A joint density is the product of its members' if they are independent, and else unknown."""
    if _is_independent(joint, translate.given):
        return translate.number(joint.product)
    density, member, (index, *ends), known = joint.args
    terms = [
        translate.bind([index], translate.number(p), [INTEGER]) for p in (density, member, *known)
    ]
    return foreign(translate, Joint, [*terms, *map(translate.number, ends)])


def _is_independent(joint: Joint, given: Sequence[Boolean]) -> bool:
    density, member, (index, _, _), inputs = joint.args
    known, random, nodes = {entry.base for entry in inputs}, declared(given), list(walk(density))
    own = known | {member.base}
    rows = {node.indices[0] for node in nodes if node.is_Indexed and node.args[0] in own}
    rebound = any(index in getattr(node, "bound_symbols", ()) for node in nodes)
    if rebound or rows - {index} or free_variables(density) & random - own or member.base in known:
        return False
    facts = (f for f in given if isinstance(f, Independent) and set(f.given) in (set(), known))
    return any({member.base} | known & random <= fact.random for fact in facts)
