"""The rules of logic: hypotheses, connectives, quantifiers, and replacing equals by equals."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from derive.core.algebra.bits import ANY
from derive.core.algebra.workspace import spend
from derive.core.notation import all_of, defined, implies, inside, same
from derive.core.sorts import CONNECTIVES, INTEGER, OVER_OUTCOMES, REAL, Sort
from derive.core.terms import FALSE, TRUE, ZERO, Term, abstract, node, opened
from derive.core.theorem import Inference, Theorem, assumed, check, rule


@rule
def assume(statement: Term) -> Inference:
    """``p ⊢ p``."""
    return Inference(frozenset([statement]), statement)


@rule
def discharge(hypothesis: Term, theorem: Theorem) -> Inference:
    """From ``p ⊢ q``, that ``p`` implies ``q``."""
    statement = node("implies", hypothesis, theorem.statement)
    return Inference(assumed([theorem]) - {hypothesis}, statement)


@rule
def noted(theorem: Theorem, note: str) -> Inference:
    """The same theorem, with words for a verdict's reason."""
    return Inference(assumed([theorem]), theorem.statement)


@rule
def tautology(premises: tuple[Theorem, ...], statement: Term) -> Inference:
    """What follows from the premises by the meaning of the connectives alone."""
    facts = [premise.statement for premise in premises]
    absurd = _absurd([~statement, *facts], dict.fromkeys(facts, True))
    check(absurd, "it does not follow by logic alone")
    return Inference(assumed(premises), statement)


def _absurd(facts: Sequence[Term], values: dict[Term, bool]) -> bool:
    """Whether a fact is false, however the statements that have no truth yet are given one."""
    spend(10)
    truths = {fact: _from_parts(fact, values) for fact in facts}
    if any(truth is False for truth in truths.values()):
        return True
    unsettled = {fact: truth for fact, truth in truths.items() if isinstance(truth, Term)}
    letter = next(iter(unsettled.values()), None)
    choices = ({**values, letter: choice} for choice in (True, False) if letter)
    return bool(letter) and all(_absurd([*unsettled], chosen) for chosen in choices)


def _from_parts(statement: Term, values: dict[Term, bool]) -> bool | Term:
    """Its truth, or else a statement with no connective that the truth still depends on."""
    op = statement.op
    if op not in CONNECTIVES and op != "about":
        return values.get(statement, statement)
    decisive, waiting = op != "and", None
    for place, part in enumerate(statement.args[:1] if op == "about" else statement.args):
        truth = values[part] if part in values else _from_parts(part, values)
        if isinstance(truth, Term):
            waiting = waiting or truth
        elif (truth != (op in ("not", "implies") and not place)) == decisive:
            return decisive
    return waiting or not decisive


@rule
def generalise(variables: tuple[Term, ...], theorem: Theorem) -> Inference:
    """What holds of variables about which nothing is assumed or declared holds of all values."""
    assumptions = assumed([theorem])
    for x in variables:
        plain = x.op == "variable" and x.data.signs == ANY and not x.random
        check(plain and x.sort.kind in ("number", "matrix", "array"), f"{x} is no plain variable")
        check(not any(x in fact.free for fact in assumptions), f"something is assumed of {x}")
    return Inference(assumptions, node("forall", abstract(variables, theorem.statement)))


@rule
def instantiate(theorem: Theorem, values: tuple[Term, ...]) -> Inference:
    """What holds of all values holds of these, provided that they are defined."""
    check(theorem.statement.op == "forall", "it is not about all values")
    function = theorem.statement.args[0]
    check(len(values) == len(function.sort.arguments), "the number of values is wrong")
    for sort, value in zip(function.sort.arguments, values, strict=True):
        check(fits(value, sort), f"{value} is not of the variable's sort")
    needs = all_of(map(has_value, values))
    return Inference(assumed([theorem]), node("implies", needs, function(*values)))


def fits(value: Term, sort: Sort) -> bool:
    """Whether a variable of this sort may stand for the value."""
    own = value.sort
    if sort.kind == "array" and own.result is not None:
        entries = INTEGER if sort.whole else REAL
        return own.arguments == sort.arguments and fits(opened(value)[1], entries)
    if sort.result is not None:
        result = own.result or REAL
        takes = own.arguments == sort.arguments and own.kind in ("function", "array")
        return takes and result._replace(whole=sort.result.whole and result.whole) == sort.result
    return own._replace(whole=sort.whole and own.whole) == sort


def has_value(value: Term) -> Term:
    """That a number or a matrix is defined, or that an array is at every index."""
    if value.op == "function":
        indices, entry = opened(value)
        return node("forall", abstract(indices, defined(entry)))
    return TRUE if value.sort.arguments or value.op == "number" else defined(value)


@rule
def congruence(old: Term, new: Term) -> Inference:
    """One operation gives the same on arguments that are the same wherever it looks at them."""
    alike = (old.op, old.data, len(old.args)) == (new.op, new.data, len(new.args))
    check(alike and old.op != "function", "the two terms are different operations")
    check(old.op not in ("infinite", "joined"), "it speaks of more than its arguments' values")
    pairs = enumerate(zip(old.args, new.args, strict=True))
    needs = (need for place, (a, b) in pairs if a is not b for need in _sameness(old, new, place))
    return Inference(frozenset(), node("implies", all_of(needs), same(old, new)))


def _sameness(old: Term, new: Term, place: int) -> Iterator[Term]:
    a, b = old.args[place], new.args[place]
    if old.op in OVER_OUTCOMES:
        check(place == 0, "the parameters of the laws must stay as they are")
        yield node("always", same(a, b), *old.args[1:])
    elif old.op == "if" and place == 0:
        yield from _same_tests(a, b)
    elif a.op == "function":
        check(a.sort.arguments == b.sort.arguments, "the two functions take different sorts")
        variables, body = opened(a, old, new)
        for guard in reach(old, place, variables):
            yield node("forall", abstract(variables, implies(guard, same(body, b(*variables)))))
    else:
        yield implies(reach(old, place, ())[0], same(a, b))


def _same_tests(a: Term, b: Term) -> Iterator[Term]:
    """Two tests that are false alike may still differ in whether their sides have values."""
    check((a.op, len(a.args)) == (b.op, len(b.args)), "the two tests differ in form")
    for left, right in (
        pair for pair in zip(a.args, b.args, strict=True) if pair[0] is not pair[1]
    ):
        yield from _same_tests(left, right) if left.sort.kind == "truth" else [same(left, right)]


def reach(term: Term, place: int, variables: tuple[Term, ...]) -> list[Term]:
    """Where an operation looks at one argument: wherever one of these statements holds."""
    args = term.args
    if term.op == "if" and place:
        return [args[0] if place == 1 else ~args[0]]
    if term.op in ("sum", "product") and not place:
        return [inside(*variables, *args[1:])]
    if term.op == "integral" and not place:
        ways = (inside(*variables, *ends) for ends in (args[1:], args[:0:-1]))
        return [guard for guard in ways if guard is not FALSE]
    if term.op == "table" and not place:
        return [all_of(inside(i, ZERO, n - 1) for i, n in zip(variables, args[1:], strict=True))]
    return [args[0] if term.op == "implies" and place else TRUE]
