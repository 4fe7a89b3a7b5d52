"""From SymPy's relations to statements, with every convention written out."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any

import sympy as sp
from sympy.assumptions.relation.binrel import AppliedBinaryRelation
from sympy.core.relational import Relational
from sympy.logic.boolalg import BooleanAtom

from derive.core.algebra.bits import ANY, NEG, NONNEG, NONPOS, NONZERO, POS, ZERO
from derive.core.budget import Refused
from derive.core.claims import definedness
from derive.core.domain import Condition
from derive.core.notation import all_of, any_of, defined, equal, implies, opposite
from derive.core.sorts import CONNECTIVES, INTEGER
from derive.core.terms import FALSE, ONE, TRUE, Term, abstract, as_term, function, node, opened
from derive.terms.claim import integers, walk
from derive.terms.logic import ForAll
from derive.terms.matrices import Semidefinite
from derive.terms.probability import Declaration
from derive.translation.formulas import Translator, translates
from derive.translation.matrices import matrix
from derive.translation.vocabulary import PROPERTIES

Q = sp.Q
_AGAINST_ZERO = {
    Q.positive: ">",
    Q.negative: "<",
    Q.nonnegative: ">=",
    Q.nonpositive: "<=",
    Q.nonzero: "!=",
    Q.zero: "==",
}
_BINARY = {Q.eq: "==", Q.ne: "!=", Q.gt: ">", Q.ge: ">=", Q.lt: "<", Q.le: "<="}
_OF_SIGNS = {POS: ">", NEG: "<", NONNEG: ">=", NONPOS: "<=", NONZERO: "!=", ZERO: "=="}
_ENDLESS = (sp.oo, -sp.oo)
_MIRRORED = {"==": "==", "!=": "!=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}


def statement(translate: Translator, fact: sp.Basic) -> Term:
    term = translate(fact)
    if term.sort.kind != "truth":
        raise Refused(f"{fact} is no statement")
    return term


def exactly(translate: Translator, fact: sp.Basic) -> Term:
    """The statement for a fact that is tested or denied, where to say less would not be safe."""
    term = statement(translate, fact)
    for part in walk(fact):
        if isinstance(part, Declaration) or part in translate.weakened:
            raise Refused(f"{part} can only be assumed")
    return term


def compared(translate: Translator, lhs: sp.Basic, relation: str, rhs: sp.Basic) -> Term:
    """That two numbers, two matrices, or the pairs in two tuples stand in a relation."""
    if isinstance(lhs, sp.Tuple) and isinstance(rhs, sp.Tuple):
        if relation != "==" or len(lhs) != len(rhs):
            raise Refused("two tuples can only be equal, and must have one length")
        return all_of(compared(translate, a, "==", b) for a, b in zip(lhs, rhs, strict=True))
    if _may_be_infinite(lhs) and not _may_be_infinite(rhs):
        return compared(translate, rhs, _MIRRORED[relation], lhs)
    if isinstance(rhs, sp.Piecewise) and _may_be_infinite(rhs):
        otherwise = FALSE
        for value, condition in reversed(rhs.args):
            test, then = exactly(translate, condition), compared(translate, lhs, relation, value)
            otherwise = _choice(_cases, test, then, otherwise)
        return otherwise
    a, b = translate(lhs), translate(rhs)
    if b.op == "infinity":
        return _against_infinity(a, relation, b.data)
    shapes = {side.sort.shape for side in (a, b)}
    if shapes <= {(), (ONE, ONE)}:
        return node(relation, translate.number(lhs), translate.number(rhs))
    if relation not in ("==", "!="):
        raise Refused("matrices have no order: ask whether their difference is Semidefinite")
    # The number 0 stands for a zero matrix of any shape.
    a, b = (node("zeros", *max(shapes, key=len)) if side is as_term(0) else side for side in (a, b))
    if not (a.sort.shape and b.sort.shape):
        a, b = matrix(translate, lhs), matrix(translate, rhs)
    return node(relation, a, b)


def _cases(test: Term, then: Term, otherwise: Term) -> Term:
    return all_of([implies(test, then), implies(opposite(test), otherwise)])


def _may_be_infinite(side: sp.Basic) -> bool:
    if isinstance(side, sp.Piecewise):
        return any(_may_be_infinite(value) for value, _ in side.args)
    return side is sp.oo or side is -sp.oo


def _against_infinity(a: Term, relation: str, sign: int) -> Term:
    """To be short of infinity is to be finite, and to equal it is to diverge to it."""
    relation = relation if sign > 0 else _MIRRORED[relation]
    if a.op == "infinity":
        return TRUE if sp.Rel(a.data * sign, 1, relation) else FALSE
    infinite = node("infinite", a, data=sign)
    if relation in ("<=", "!="):
        return defined(a) | (infinite if relation == "<=" else node("infinite", a, data=-sign))
    return {"<": defined(a), ">": FALSE}.get(relation, infinite)


@translates(Relational)
def _relation(translate: Translator, fact: Relational) -> Term:
    return compared(translate, fact.lhs, fact.rel_op, fact.rhs)


@translates(BooleanAtom)
def _truth(translate: Translator, fact: BooleanAtom) -> Term:
    return TRUE if fact else FALSE


@translates(sp.And, sp.Or, sp.Not, sp.Implies, sp.ITE)
def _connective(translate: Translator, fact: Any) -> Term:
    first = (statement if isinstance(fact, sp.And | sp.Or) else exactly)(translate, fact.args[0])
    others = [statement(translate, part) for part in fact.args[1:]]
    if isinstance(fact, sp.Not):
        return opposite(first)
    if isinstance(fact, sp.Implies):
        return implies(first, *others)
    if isinstance(fact, sp.ITE):
        return (first & others[0]) | (opposite(first) & others[1])
    return (all_of if isinstance(fact, sp.And) else any_of)([first, *others])


@translates(sp.Contains)
def _membership(translate: Translator, fact: sp.Contains) -> Term:
    member, members = fact.args
    if isinstance(members, sp.FiniteSet):
        return any_of(compared(translate, member, "==", value) for value in members.args)
    if not isinstance(members, sp.Interval):
        raise Refused(f"the prover has no rule for the set {members}")
    ends = (
        (">" if members.left_open else ">=", members.start),
        ("<" if members.right_open else "<=", members.end),
    )
    return all_of(compared(translate, member, *end) for end in ends if end[1] not in _ENDLESS)


@translates(AppliedBinaryRelation)
def _binary(translate: Translator, fact: AppliedBinaryRelation) -> Term:
    return compared(translate, fact.lhs, _BINARY[fact.function], fact.rhs)


@translates(sp.AppliedPredicate)
def _predicate(translate: Translator, fact: sp.AppliedPredicate) -> Term:
    predicate, subject = fact.function, fact.arguments[0]
    if predicate in _AGAINST_ZERO:
        return compared(translate, subject, _AGAINST_ZERO[predicate], sp.S.Zero)
    if predicate in (Q.integer, Q.finite):
        return node("integer" if predicate == Q.integer else "defined", translate.number(subject))
    square = matrix(translate, subject)
    if predicate == Q.orthogonal:
        turned, one = node("transpose", square), node("identity", square.sort.shape[0])
        return equal(turned * square, one) & equal(square * turned, one)
    for name, known in PROPERTIES.items():
        if predicate == known:
            return node(name, square)
    raise Refused(f"the prover has no rule for {predicate}")


@translates(Semidefinite)
def _semidefinite(translate: Translator, fact: Semidefinite) -> Term:
    return node("semidefinite", matrix(translate, fact.args[0]))


@translates(sp.Piecewise)
def _piecewise(translate: Translator, expr: sp.Piecewise) -> Term:
    values = [translate(value) for value, _ in expr.args]
    shapes = {value.sort.shape for value in values}

    def chosen(branches: list[Term]) -> Term:
        term = node("undefined")
        for value, (_, condition) in zip(branches[::-1], expr.args[::-1], strict=True):
            test = exactly(translate, condition)
            term = value if test is TRUE else _choice(partial(node, "if"), test, value, term)
        return term

    if shapes <= {(), (ONE, ONE)}:
        return chosen([translate.number(value) for value, _ in expr.args])
    if len(shapes) > 1:
        raise Refused("the branches of a Piecewise differ in shape")
    entries = function(
        lambda *at: chosen([node("entry", v, *at) for v in values]), INTEGER, INTEGER
    )
    return node("table", entries, *shapes.pop())


def _choice(choose: Callable[..., Term], test: Term, then: Term, otherwise: Term) -> Term:
    """The parts of a test that always have values are asked first, since they may settle it."""
    parts = test.args if test.op in ("and", "or") else ()
    doubtful = [part for part in parts if definedness(part)]
    if len(doubtful) in (0, len(parts)):
        return choose(test, then, otherwise)
    join = all_of if test.op == "and" else any_of
    later = _choice(choose, join(doubtful), then, otherwise)
    branches = (later, otherwise) if test.op == "and" else (then, later)
    return choose(join(part for part in parts if part not in doubtful), *branches)


@translates(ForAll)
def _for_all(translate: Translator, fact: ForAll) -> Term:
    """It speaks of the declared values of its symbols at which its terms are defined."""
    symbols, whole = fact.bound_symbols, integers([fact.fact, fact.guard])
    own = [translate(symbol).sort for symbol in symbols]
    sorts = [
        sort._replace(whole=sort.whole or x in whole) for sort, x in zip(own, symbols, strict=True)
    ]
    stated = all_of([*(declaration(translate, x) for x in symbols), exactly(translate, fact.guard)])
    over = translate.bind(symbols, node("implies", stated, statement(translate, fact.fact)), sorts)
    variables, general = opened(over)
    guard, body = general.args
    needed = where_defined(body, variables)
    if any(c.usual or not c.exact for c in needed):
        translate.weakened.add(fact)
    needs = (need for c in needed for need in c.usual or [c.fact])
    guarded = abstract(variables, implies(all_of([guard, *needs]), body))
    translate.letters.setdefault(guarded, symbols)
    return node("forall", guarded)


def where_defined(body: Term, variables: Sequence[Term]) -> list[Condition]:
    """What the terms of a statement ask of these variables.

    That a mean exists is not among it, nor that a term is finite if the statement says so.
    """
    if body.op == "implies":
        needed = where_defined(body.args[1], variables)
        return [c.changed(partial(implies, body.args[0])) for c in needed]
    if body.op == "forall":
        inner, general = opened(body.args[0], *variables)
        needed = where_defined(general, variables)
        return [c.changed(lambda need: node("forall", abstract(inner, need))) for c in needed]
    if body.op in CONNECTIVES and not body.ops.isdisjoint(("implies", "forall")):
        return [c for part in body.args for c in where_defined(part, variables)]
    own = (c for c in definedness(body) if not c.fact.free.isdisjoint(variables))
    stated = body.args if body.op == "and" else ()
    return [c for c in own if c.fact not in stated and not _is_of_a_mean(c.fact)]


def _is_of_a_mean(fact: Term) -> bool:
    """Whether it says that a mean exists: in some case, or at each index of a sum."""
    if fact.op in ("implies", "forall", "function"):
        return _is_of_a_mean(fact.args[-1])
    return fact.op == "defined" and fact.args[0].op == "mean"


def declaration(translate: Translator, symbol: sp.Basic) -> Term:
    """What a symbol was declared to be, as a statement. Being whole is left to its sort."""
    x = translate(symbol)
    if not _is_plain(symbol):
        raise Refused(f"more is declared of {symbol} than a sign and being whole")
    if x.data.signs == ANY:
        return TRUE
    if x.sort.kind == "array":
        entries = function(lambda *at: node(_OF_SIGNS[x.data.signs], x(*at), 0), *x.sort.arguments)
        return node("forall", entries)
    return node(_OF_SIGNS[x.data.signs], x, 0)


@lru_cache
def _is_plain(symbol: sp.Basic) -> bool:
    declared = symbol.assumptions0
    kept = {name: declared[name] for name in ("negative", "zero", "positive") if name in declared}
    like = sp.Dummy(**kept, **{"integer" if declared.get("integer") else "real": True})
    return symbol.is_Matrix or declared.items() <= like.assumptions0.items()
