"""Case splits on the parameters. A rule asks for a sign, and is run again for each answer."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

from derive.core import logic
from derive.core.budget import GaveUp, obstacles_ignored
from derive.core.logic import tautology
from derive.core.notation import all_of, any_of, defined, equal, opposite, unequal
from derive.core.terms import TRUE, Term, node
from derive.core.theorem import Theorem
from derive.core.theorems.equality import sides
from derive.tactics.prover import Prover

_SPLIT_WORK = 20_000
_SIGNS = {1: ">", -1: "<", 0: "=="}
_TWO_SIGNS = {frozenset(pair[:2]): pair[2] for pair in [(">", "==", ">="), ("<", "==", "<=")]}
_TWO_SIGNS[frozenset("<>")] = "!="


class Excluded(GaveUp):
    """A theorem's hypothesis fails in this case."""


class Split(Exception):
    """One of ``facts`` holds, and the rule must know which. It may have ``needed`` the first."""

    def __init__(self, *facts: Term, needed: bool = False) -> None:
        self.facts, self.needed = facts, needed


def decide(prover: Prover, fact: Term, needed: bool = False) -> bool:
    """Whether the fact holds. Raises ``Split`` if that depends on the case."""
    facts = {True: fact, False: opposite(fact)}
    for show in (prover.sees, prover.prove):
        for answer, statement in facts.items():
            if show(statement):
                return answer
    if needed and fact.op in ("<", ">") and not prover.prove(unequal(*fact.args), 1):
        # The boundary is a case of its own, since a rule may find a value there.
        beyond, boundary = node("<" if fact.op == ">" else ">", *fact.args), equal(*fact.args)
        raise Split(
            fact, *[beyond] * (not prover.prove(opposite(beyond), 1)), boundary, needed=True
        )
    raise Split(*facts.values(), needed=needed)


def need(prover: Prover, *facts: Term) -> None:
    """Go on only where the facts hold. They become conditions of the result."""
    for fact in facts:
        if not decide(prover, fact, needed=True):
            raise Excluded("a hypothesis of a theorem does not hold")


def sign(prover: Prover, value: Term) -> int:
    """The sign of a number or an infinity. Raises ``Split`` if that depends on the case."""
    if value.op in ("number", "infinity"):
        return (value.data > 0) - (value.data < 0)
    facts = {side: node(relation, value, 0) for side, relation in _SIGNS.items()}
    if (seen := next((side for side in facts if prover.sees(facts[side])), None)) is not None:
        return seen
    possible = [side for side in facts if not prover.prove(opposite(facts[side]))]
    if len(possible) == 1:
        return possible[0]
    raise Split(*(facts[s] for s in possible)) if possible else Excluded("the case is impossible")


class Cases(NamedTuple):
    """What a rule found in each of some cases, and that they leave nothing out."""

    complete: Theorem
    found: dict[Term, Found]


# A theorem says ``term == value``, ``infinite(term)`` or ``~defined(term)``.
Found = Cases | Theorem | Excluded


def by_cases(
    rule: Callable[[Prover], Theorem], prover: Prover, term: Term, thorough: bool = True
) -> Found:
    """Run a rule about ``term`` in each case that it asks for.

    Unless it is ``thorough``, it is not run where a hypothesis that it needs fails.
    """
    try:
        return rule(prover)
    except Excluded as failure:
        return failure
    except Split as asked:
        split = asked
    if not split.facts[0].free <= term.free:
        raise GaveUp(f"could not decide whether {prover.session.write(split.facts[0])}")
    found: dict[Term, Found] = {}
    for fact in split.facts:
        prover.budget.spend(_SPLIT_WORK)
        if not (split.needed and found):
            found[fact] = by_cases(rule, prover.assuming(fact), term, thorough)
            continue
        found[fact] = Excluded("a hypothesis of a theorem does not hold")
        with prover.budget.share(0.5), obstacles_ignored():
            if thorough:
                found[fact] = by_cases(rule, prover.assuming(fact), term)
    return Cases(prover.insist(any_of(split.facts)), found)


def leaves(found: Found) -> Iterator[Theorem | Excluded]:
    if isinstance(found, Cases):
        yield from (leaf for part in found.found.values() for leaf in leaves(part))
    else:
        yield found


def value_of(found: Found) -> Term | None:
    """The value that one theorem gives, if it gives one."""
    valued = isinstance(found, Theorem) and found.statement.op == "=="
    return found.statement.args[1] if valued else None  # type: ignore[union-attr]


def throughout(
    found: Found, prover: Prover, goal: Term, show: Callable[[Prover, Theorem], Theorem | None]
) -> Theorem:
    """The goal, which in each possible case ``show`` proves from the rule's theorem."""
    if not isinstance(found, Cases):
        theorem = show(prover, found) if isinstance(found, Theorem) else None
        return theorem or prover.absurd(goal)
    branches = (
        logic.discharge(fact, throughout(part, prover.assuming(fact), goal, show))
        for fact, part in found.found.items()
    )
    return tautology((found.complete, *branches), goal)


def joined(found: Found, prover: Prover, term: Term, generic: bool = False) -> Theorem | None:
    """``term == value`` in one formula. It assumes that the case is one which has a value.

    If ``generic``, it leaves out a boundary case that has a value while its neighbours have none.
    """
    if not isinstance(found, Cases):
        return found if isinstance(found, Theorem) and value_of(found) else None
    if (formula := _formula(found, prover, generic)) is None:
        return None
    goal = equal(term, formula.value)

    def show(case: Prover, theorem: Theorem) -> Theorem | None:
        if (value := value_of(theorem)) is None or value is formula.value:
            return None if value is None else theorem
        equation = _valued(case, theorem).prove(equal(value, formula.value))
        return equation and continued(theorem, equation)

    return throughout(found, prover.assuming(*_parts(formula.condition)), goal, show)


def continued(first: Theorem, second: Theorem) -> Theorem:
    """``a == c``, from ``a == b`` and ``b == c``."""
    goal = equal(first.statement.args[0], second.statement.args[1])
    if goal is first.statement:
        return first
    return tautology((first, second, logic.congruence(first.statement, goal)), goal)


def _valued(prover: Prover, equation: Theorem) -> Prover:
    """The prover that may take the right side of an equation to have a value."""
    return prover.granting(sides_defined(prover, equation)[1])


def sides_defined(prover: Prover, equation: Theorem) -> list[Theorem]:
    """That each side of an equation has a value."""
    both = prover.by(sides, *equation.statement.args, using=[equation])
    return [tautology((both,), defined(side)) for side in equation.statement.args]


class _Formula(NamedTuple):
    value: Term
    condition: Term


def _formula(found: Found, prover: Prover, generic: bool) -> _Formula | None:
    if not isinstance(found, Cases):
        value = value_of(found)
        return None if value is None else _Formula(value, TRUE)
    every = {f: _formula(part, prover.assuming(f), generic) for f, part in found.found.items()}
    parts = {fact: formula for fact, formula in every.items() if formula}
    if not parts or (generic and all(fact.op == "==" for fact in parts)):
        return None
    conditions = {formula.condition for formula in parts.values()}
    if len(conditions) > 1:
        condition = any_of(_within(prover, f, formula.condition) for f, formula in parts.items())
    else:
        held = TRUE if len(parts) == len(every) else _either(list(parts))
        condition = _within(prover, held, conditions.pop())
    return _Formula(_chosen(parts, prover), condition)


def _within(prover: Prover, fact: Term, condition: Term) -> Term:
    implied = condition is not TRUE and prover.assuming(condition).sees(fact)
    return condition if implied else all_of([fact, *_parts(condition)])


def _parts(condition: Term) -> tuple[Term, ...]:
    return condition.args if condition.op == "and" else (condition,)


def _chosen(parts: dict[Term, _Formula], prover: Prover) -> Term:
    """One formula for all cases. A boundary case shares a neighbour's formula where it can."""

    def serves(value: Term, fact: Term) -> bool:
        own, condition = parts[fact]
        if value is own or (fact.op != "==" and condition.op != "=="):
            return value is own
        return bool(prover.assuming(fact, condition).prove(equal(value, own), 1))

    groups: dict[Term, list[Term]] = {}
    for fact in sorted(parts, key=lambda fact: fact.op == "=="):
        shared = next((value for value in groups if serves(value, fact)), parts[fact].value)
        groups.setdefault(shared, []).append(fact)
    *first, formula = groups
    for value in reversed(first):
        formula = node("if", _either(groups[value]), value, formula)
    return formula


def _either(facts: list[Term]) -> Term:
    """One fact, or two of the three signs of a value."""
    relation = _TWO_SIGNS.get(frozenset(fact.op for fact in facts))
    return node(relation, *facts[0].args) if relation else any_of(facts)
