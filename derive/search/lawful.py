"""What the hypotheses on laws demand of a witness, as facts that the evaluator can check."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import combinations

import sympy as sp
from sympy.logic.boolalg import Boolean

from derive.core.budget import GaveUp
from derive.evaluator.quantifiers import declared as declared_facts
from derive.search.points import find_point
from derive.search.premises import about_chance
from derive.tactics.context import Context
from derive.terms.binding import free_variables, substitute
from derive.terms.claim import Claim, walk
from derive.terms.logic import ForAll, comparison
from derive.terms.probability import IID, Declaration, Distributed, Law, declared


class Unsupported(Exception):
    """No law can stand in. The message says why, to the user."""


def alike(variable: sp.Basic, claim: Claim) -> frozenset[sp.Basic]:
    """The variables that must have the same law as this one, itself among them."""
    samples = [f.random for f in claim.given if isinstance(f, IID) and len(f.blocks) > 1]
    found = frozenset({variable})
    for sample in samples * len(samples):
        found |= sample if sample & found else set()
    return found


def properties(variable: sp.Basic, claim: Claim) -> list[str]:
    """What is declared of every value of a random variable, or of one with the same law."""
    return sorted({name for other in alike(variable, claim) for name in declared_facts(other)})


def stated_laws(claim: Claim) -> dict[sp.Basic, Law]:
    """The law of each variable that has one."""
    laws: dict[sp.Basic, Law] = {}
    for variable, law in (fact.args for fact in claim.given if isinstance(fact, Distributed)):
        if free_variables(law) & declared(claim.given):
            raise Unsupported("the search cannot use a stated law that involves other variables")
        if any(laws.setdefault(other, law) != law for other in alike(variable, claim)):
            raise Unsupported(f"the search cannot make two laws of {variable} agree")
    return laws


def real_laws(claim: Claim) -> Iterator[Boolean]:
    """That each stated law is a law, of values that its variable is declared to have."""
    random = declared(claim.given)
    plain = [f for f in claim.given if not isinstance(f, Declaration)]
    plain = [f for f in plain if random.isdisjoint(free_variables(f))]
    for variable, law in stated_laws(claim).items():
        context = Context(plain, integers=claim.integers)
        [mass], needs = context.closed(law.average(sp.S.One, variable))
        yield from needs
        yield comparison(mass, "==", sp.S.One)
        u, guard = law.variable, sp.And(*_inside(law, law.variable), evaluate=False)
        names = set(properties(variable, claim))
        names -= {"integer", "rational"} if u.is_integer else {"nonzero"}
        facts = [*_nonnegative(law.density), *(getattr(sp.Q, name)(u) for name in sorted(names))]
        yield from (ForAll(u, f, guard) if u in free_variables(f) else f for f in facts)


def can_hold(claim: Claim, conditions: Sequence[Boolean]) -> bool:
    """Whether some values of the parameters are found that make each stated law a law."""
    plain = (fact for fact in (*claim.given, *conditions) if not about_chance(fact))
    with suppress(Unsupported, GaveUp):
        facts = (*plain, *real_laws(claim))
        return find_point(Claim(sp.S.Zero, "==", sp.S.Zero, facts, None, claim.integers))
    return False


def _inside(law: Law, value: sp.Expr) -> list[Boolean]:
    """That a value lies between the ends of a law. The ends of a density have no mass."""
    above, below = (">=", "<=") if law.variable.is_integer else (">", "<")
    ends = zip((above, below), law.args[2:], strict=True)
    return [comparison(value, relation, end) for relation, end in ends if not end.is_infinite]


def _nonnegative(density: sp.Expr) -> Iterator[Boolean]:
    """Facts that keep a density from being negative where it is defined: one for each factor."""
    factors = sp.Mul.make_args(density)
    for factor in (density,) if factors[0].is_negative else factors:
        base, exponent = factor.args if factor.is_Pow else (factor, sp.S.One)
        if isinstance(base, sp.Piecewise):
            pieces = ((fact, where) for value, where in base.args for fact in _nonnegative(value))
            yield from (f if where == sp.true else sp.Implies(where, f) for f, where in pieces)
        elif isinstance(base, sp.factorial | sp.gamma):
            yield comparison(base.args[0], ">=")
        elif isinstance(base, sp.binomial):
            yield from (
                comparison(base.args[1], ">="),
                comparison(base.args[0], ">=", base.args[1]),
            )
        elif not (isinstance(base, sp.exp) or exponent.is_even):
            yield comparison(base, ">=")


def one_outcome(claim: Claim) -> Iterator[Boolean]:
    """Facts under which the values at a point are a possible outcome of the random variables."""
    if not any(isinstance(fact, IID | Distributed) for fact in claim.given):
        return
    laws = stated_laws(claim)
    yield from real_laws(claim)
    facts = [fact for fact in claim.given if not isinstance(fact, Declaration)]
    random = declared(claim.given)
    samples = declared(fact for fact in claim.given if isinstance(fact, IID))
    for fact in facts:
        if _is_of_each_row(fact, samples) and not samples.isdisjoint(free_variables(fact)):
            # The rows have one law, so what is sure of some is sure of all.
            row = sp.Dummy("k", integer=True)
            yield ForAll(row, substitute(fact.fact, {fact.bound_symbols[0]: row}))
    entries = [node for node in walk(claim.lhs, claim.rhs, *facts) if node.is_Indexed]
    for variable in sorted(random, key=str):
        ranks = {entry.rank for entry in entries if entry.base == variable}
        indices = [sp.Dummy("k", integer=True) for _ in range(max(ranks, default=0))]
        if isinstance(variable, sp.IndexedBase) and not indices:
            continue
        value = variable[indices] if indices else variable
        needs = []
        if (law := laws.get(variable)) is not None:
            if any(variable in free_variables(fact) for fact in facts):
                raise Unsupported("the search uses a stated law only inside an expectation")
            density = substitute(law.density, {law.variable: value})
            needs += [*_inside(law, value), comparison(density, ">")]
            needs += [getattr(sp.Q, name)(value) for name in declared_facts(law.variable)]
        elif _is_singled_out(variable, claim, facts):
            # What is said of one member holds of all. A law with one value sees to that.
            others = combinations(sorted(alike(variable, claim), key=str), 2)
            needs += [comparison(a, "==", b) for a, b in others]
            needs += [comparison(value, "==", variable[1, *indices[1:]])] if indices else []
        yield from (ForAll(indices, fact) if indices else fact for fact in needs)


def _is_singled_out(variable: sp.Basic, claim: Claim, facts: list[Boolean]) -> bool:
    """Whether the hypotheses may say more of one member of a sample than of another."""
    samples = [f.random for f in claim.given if isinstance(f, IID) and variable in f.random]
    members = alike(variable, claim).union(*samples)
    every = declared(fact for fact in claim.given if isinstance(fact, IID))
    if any(declared_facts(variable) != declared_facts(v) for v in alike(variable, claim)):
        return True
    about = (fact for fact in facts if members & free_variables(fact))
    return bool(samples) and not all(_is_of_each_row(fact, every) for fact in about)


def _is_of_each_row(fact: Boolean, sample: frozenset[sp.Basic]) -> bool:
    """Whether it says one and the same thing of each row that it covers, on its own."""
    if not isinstance(fact, ForAll) or len(fact.bound_symbols) > 1:
        return False
    (index,) = fact.bound_symbols
    entries = [e for e in walk(fact.fact) if e.is_Indexed and e.base in sample]
    rest = fact.fact.xreplace({e: sp.Dummy(real=True) for e in entries if e.indices[0] == index})
    return free_variables(rest).isdisjoint({index, *sample})
