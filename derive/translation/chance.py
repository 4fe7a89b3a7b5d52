"""From moments and hypotheses about what is random, to terms."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import sympy as sp
from sympy.logic.boolalg import Boolean
from sympy.matrices.expressions.matexpr import MatrixElement

from derive.core.budget import Refused
from derive.core.chance import Cells
from derive.core.notation import all_of, always, equal, for_all, implies, mean, sqrt
from derive.core.sorts import INTEGER, REAL
from derive.core.terms import TRUE, ZERO, Term, abstract, node
from derive.core.theorems.chance import IF_A_LAW, WAVES
from derive.terms import binding
from derive.terms.binding import free_variables, mentions
from derive.terms.claim import Claim, walk
from derive.terms.logic import ForAll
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
    nodes = list(walk(*(part for part in parts if mentions(part, _AVERAGES))))
    moments = [E(n.args[0]) if isinstance(n, Characteristic) else n for n in nodes]
    _refuse_indexed_laws(nodes)
    unsure = (undeclared(n, given) for n in moments if isinstance(n, Moment))
    return declared(walk(*given)).union(*unsure)


def _refuse_indexed_laws(nodes: Sequence[sp.Basic]) -> None:
    """A law whose parameter is also an index might be meant to differ from entry to entry."""
    for array, law in (fact.args for fact in nodes if isinstance(fact, Distributed)):
        own = _indices(entry for entry in nodes if entry.is_Indexed and entry.base == array)
        bound = (n.bound_symbols for n in nodes if isinstance(n, sp.Sum | sp.Product | ForAll))
        unclear = free_variables(law) & own.union(*bound)
        if unclear and isinstance(array, sp.IndexedBase):
            raise ValueError(
                f"the law of {array} depends on {min(unclear, key=str)}, which is also an index: "
                "a stated law is the same for all entries, so rename its parameter"
            )


def setting(translate: Translator) -> Term:
    """The laws depend on every constant that a hypothesis ties to a random variable.

    One that the hypothesis binds counts if the claim varies it too. An index that picks a random
    entry does not count.
    """
    tied: set[sp.Basic] = set()
    moving = _varied(part for part in translate.parts if part not in translate.given)
    for fact in translate.given:
        if isinstance(fact, Distributed):
            tied |= free_variables(fact)
        elif not isinstance(fact, Declaration) and translate.random & free_variables(fact):
            entries = (e for e in walk(fact) if e.args and e.args[0] in translate.random)
            tied |= (free_variables(fact) | _varied([fact]) & moving) - _indices(entries)
    parameters = sorted(tied - translate.random, key=sp.default_sort_key)
    return node("setting", *map(translate, parameters))


def _indices(parts: Iterable[sp.Basic]) -> frozenset[sp.Basic]:
    entries = (entry for entry in parts if isinstance(entry, sp.Indexed | MatrixElement))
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
    if fact not in translate.given:
        raise Refused(f"{fact} must be a hypothesis of its own")
    return TRUE


@translates(Independent)
def _independent(translate: Translator, fact: Independent) -> Term:
    if fact.given or fact not in translate.given:
        return _declaration(translate, fact)
    blocks = tuple(tuple(map(translate, block)) for block in fact.blocks)
    return node("cells", data=Cells(blocks, isinstance(fact, IID)))


@translates(Distributed)
def _distributed(translate: Translator, fact: Distributed) -> Term:
    """If the claim lets a parameter vary, the law holds at each value that makes it a law."""
    _declaration(translate, fact)
    x, laws, ranged = translate(fact.args[0]), setting(translate), law_of(translate, fact.args[1])

    def stated(data: str | None) -> Term:
        if not x.sort.arguments:
            return node("law", x, *ranged, laws, data=data)
        return for_all(lambda *at: node("law", x(*at), *ranged, laws, data=data), *x.sort.arguments)

    moving = sorted(free_variables(fact.args[1]) & _varied(translate.parts), key=str)
    if not moving:
        return stated(None)
    signs = all_of(declaration(translate, symbol) for symbol in moving)
    family = abstract([*map(translate, moving)], implies(signs, stated(IF_A_LAW)))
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
    if joint.factorises(translate.given):
        return translate.number(joint.product)
    density, member, (index, *ends), known = joint.args
    terms = [
        translate.bind([index], translate.number(p), [INTEGER]) for p in (density, member, *known)
    ]
    return foreign(translate, Joint, [*terms, *map(translate.number, ends)])


def sample_size(statistic: sp.Expr, target: sp.Basic) -> sp.Symbol:
    """The symbol that grows, in a claim of convergence in law."""
    ends = [node.limits[-1][2] for node in walk(statistic) if isinstance(node, sp.Sum)]
    sizes = free_variables(sp.Tuple(*ends))
    if len(sizes) != 1 or sizes & free_variables(target) or not min(sizes).is_Symbol:
        raise Refused("'->' needs sums up to one sample size, and a limit that is free of it")
    return min(sizes)


def in_law(translate: Translator, statistic: sp.Basic, target: sp.Basic) -> Term:
    """That a statistic converges in law as its sample grows."""
    size, laws = sample_size(statistic, target), setting(translate)
    if size in translate.random:
        raise Refused(f"the sample size {size} cannot be random")
    if translate(size) in laws.free:
        raise Refused(f"the law of the terms changes with {size}")
    limit = law_of(translate, target) if isinstance(target, Law) else (translate.number(target),)
    if limit[0].random:
        raise Refused("the limit of '->' must be a Law or a constant")
    terms = translate.bind([size], translate.number(statistic), [INTEGER])
    return node("in_law", terms, *limit, laws)


@translates(sp.re, sp.im)
def _part(translate: Translator, expr: sp.re | sp.im) -> Term:
    return _parts(translate, expr.args[0])[isinstance(expr, sp.im)]


def parts_of(expr: sp.Basic) -> list[sp.Basic]:
    """The real and the imaginary part, as they stand."""
    return [sp.Expr.__new__(part, expr) for part in (sp.re, sp.im)]


def _parts(translate: Translator, expr: sp.Basic) -> Sequence[Term]:
    """The real and the imaginary part. Only a characteristic function makes the second not 0."""
    if not mentions(expr, Characteristic):
        return translate.number(expr), 0 * translate.number(expr)
    if isinstance(expr, Characteristic):
        x, t = map(translate.number, expr.args)
        if t.random:
            raise Refused("the argument of a characteristic function cannot be random")
        return [mean(wave(t * x), setting(translate)) for wave in WAVES]
    if isinstance(expr, sp.Limit):
        limits = (sp.Expr.__new__(sp.Limit, p, *expr.args[1:]) for p in parts_of(expr.args[0]))
        return [translate.number(limit) for limit in limits]
    if not isinstance(expr, sp.Add | sp.Mul | sp.Pow | sp.Abs):
        return translate.number(expr), ZERO
    a, b = _parts(translate, expr.args[0])
    if isinstance(expr, sp.Abs):
        return sqrt(a**2 + b**2), ZERO
    if isinstance(expr, sp.Pow):
        if expr.exp.is_Number and not (expr.exp.is_Integer and expr.exp >= 0):
            raise Refused("a characteristic function takes only natural powers")
        return [node("complex_power", a, b, translate.number(expr.exp), data=k) for k in (0, 1)]
    for c, d in (_parts(translate, part) for part in expr.args[1:]):
        a, b = (a + c, b + d) if expr.is_Add else (a * c - b * d, a * d + b * c)
    return a, b


def complex_claim(translate: Translator, claim: Claim, real: Callable[[Claim], Term]) -> Term:
    """A claim about a characteristic function, from the ``real`` claims about its two parts."""
    (a, b), (c, d) = parts_of(claim.lhs), parts_of(claim.rhs)
    first = real(replace(claim, lhs=a, rhs=c))
    if claim.relation in ("==", "~"):
        return first & real(replace(claim, lhs=b, rhs=d))
    return all_of([first, *(equal(translate.number(part), 0) for part in (b, d))])
