"""Claims about one random term: that it equals a rewriting of itself, or has a sign."""

from collections.abc import Iterator
from contextlib import suppress
from random import Random

import sympy as sp
from sympy.core.relational import Relational

from derive.terms.binding import substitute
from derive.terms.logic import ForAll
from tests.soundness import prover
from tests.soundness.cases import ILL_FORMED, NOT_REAL, Case
from tests.soundness.mutations import changed, parts, rewrites, slips
from tests.soundness.terms import Terms

# What SymPy would do. Several of these are wrong on sums, kinks and signs, which is their use.
SYMPY = (
    lambda e: e.doit(),
    lambda e: sp.expand(e, force=True),
    lambda e: sp.logcombine(sp.powsimp(e, force=True), force=True),
    lambda e: sp.powdenest(e, force=True),
    sp.together,
    sp.piecewise_fold,
)


def about_a_term(family: str, random: Random) -> Iterator[Case]:
    terms = Terms(random, family)
    term, given = terms.term(), tuple(terms.hypotheses())
    if sp.Tuple(term, *given).has(*NOT_REAL):
        return
    normal = prover.value(term, given)

    def other(source):
        if terms.family == "analysis":
            return random.choice((sp.S.Zero, sp.S.One, changed(normal, slips, random)))
        return changed(source, rewrites, random)

    makers = [
        lambda: (term, normal, "==", given),
        lambda: (term, normal, "==", given[1:]),
        lambda: (term, changed(normal, slips, random), "==", given),
        lambda: (term, other(term), "==", given),
        lambda: (term, other(other(normal)), "==", given),
        lambda: (
            term,
            random.choice(SYMPY[terms.family in ("analysis", "binders") :])(term),
            "==",
            given,
        ),
    ]
    if not term.is_Matrix:
        relations = ("<=", ">=", "<", ">", "!=")
        makers += [
            lambda: (
                term,
                random.choice((0, 0, 1, terms.leaf(()))),
                random.choice(relations),
                given,
            ),
            lambda: (term, changed(term, slips, random), random.choice(relations), given),
            lambda: (term, other(term), random.choice(relations[:4]), given),
        ]
    if given and terms.family != "moments":
        makers += [lambda: (*_consequence(random.choice(given), terms), given)] * 3
    for make in makers:
        with suppress(*ILL_FORMED):
            lhs, rhs, relation, facts = make()
            yield Case(lhs, relation, rhs, facts)


def _consequence(fact, terms: Terms) -> tuple:
    """A comparison that a careless reading might draw from a hypothesis."""
    if isinstance(fact, ForAll):
        indices = isinstance(fact.bound_symbols[0].is_integer, bool)
        places = {v: terms.index(()) if indices else terms.pick(terms.reals) for v in fact.args[0]}
        fact = substitute(fact.fact, places)
    relation = terms.pick(sorted(fact.atoms(Relational), key=str))
    if terms.chance(0.5) or relation.lhs.is_Matrix:
        return relation.lhs, relation.rhs, relation.rel_op
    return terms.pick(list(parts(relation)))[1], 0, terms.pick((">", ">=", "!="))
