"""Proves the conclusion of a derivation from the theorems of its steps."""

from __future__ import annotations

from collections.abc import Sequence

from derive.core import logic
from derive.core.claims import definedness
from derive.core.logic import tautology
from derive.core.notation import all_of, any_of, same
from derive.core.proof import Proof, rechecked
from derive.core.sorts import DERIVATIVES
from derive.core.terms import Term, fresh, node
from derive.core.theorem import Theorem
from derive.tactics.assumptions import supposing_all
from derive.tactics.definedness import defining
from derive.tactics.prover import DEPTH, Prover

_DIRECTION = {"==": 0, "<": 1, "<=": 1, ">": -1, ">=": -1}


def usable(proofs: Sequence[Proof], given: Sequence[Term]) -> list[Theorem]:
    """The steps' theorems. One that holds in a case of its own says so in its statement."""
    theorems = []
    for proof in (p if isinstance(p, Proof) else rechecked(p) for p in proofs):
        theorem = proof.theorems[0]
        if not theorem.assumptions.isdisjoint({*proof.given} - {*given}):
            own = sorted(theorem.assumptions - {*given}, key=repr)
            theorem = supposing_all(own, theorem)
        theorems.append(theorem)
    return theorems


def chained(prover: Prover, goal: Term, steps: Sequence[Theorem]) -> Theorem | None:
    """The goal, if it is a step or if steps lead from its one side to its other."""
    if step := next((step for step in steps if step.statement is goal), None):
        return step
    if goal.op == "about":
        prover, _ = defining(prover, definedness(goal))
    if theorem := _by_cases(prover, goal, steps):
        return theorem
    if goal.op == "and":
        parts = [chained(prover, part, steps) or prover.prove(part) for part in goal.args]
        return tautology(tuple(filter(None, parts)), goal) if all(parts) else None
    if goal.op == "about":
        return _same_optima(prover, goal, steps)
    if goal.op not in _DIRECTION:
        return None
    reached: dict[Term, Theorem | None] = {goal.args[0]: None}
    for step in steps:
        link = step.statement
        if (
            link.op in _DIRECTION
            and _DIRECTION[link.op] in (0, _DIRECTION[goal.op])
            and link.args[0] in reached
        ):
            before = reached[link.args[0]]
            reached[link.args[1]] = step if before is None else _linked(prover, before, step)
    found = reached.get(goal.args[1])
    if found is None:
        return _by_values(prover, goal, steps)
    return found if found.statement is goal else _in_general(prover, [found], goal)


def _by_values(prover: Prover, goal: Term, steps: Sequence[Theorem]) -> Theorem | None:
    """The goal, once the derivatives in it are replaced by the values that steps gave them."""
    equations = (step for step in steps if step.statement.op == "==")
    values = {e.statement.args[0]: e for e in equations if e.statement.args[0].op in DERIVATIVES}

    def replaced(inner: Prover, term: Term) -> tuple[Term, tuple[Theorem, ...]]:
        if term not in values:
            return inner.inside(term, replaced)
        value = values[term].statement.args[1]
        return value, (tautology((values[term],), same(term, value)),)

    with prover.attempt():
        new, sameness = replaced(prover, goal) if values else (goal, ())
        if sameness and (theorem := defining(prover, definedness(new))[0].prove(new, DEPTH)):
            return tautology((theorem, *sameness), goal)
    return None


def _by_cases(prover: Prover, goal: Term, steps: Sequence[Theorem]) -> Theorem | None:
    """The goal, if steps show it in each of some cases that leave nothing out."""
    branches = [s for s in steps if s.statement.op == "implies" and s.statement.args[1] is goal]
    cover = branches and prover.prove(any_of(branch.statement.args[0] for branch in branches))
    return tautology((cover, *branches), goal) if cover else None


def _same_optima(prover: Prover, goal: Term, steps: Sequence[Theorem]) -> Theorem | None:
    """A claim about an optimum, from steps that equate it with others and place the last."""
    if goal.data not in ("same", "least", "only"):
        return None
    x = tuple(fresh(sort) for sort in goal.args[1].sort.arguments)
    point, premises = x if goal.data == "same" else goal.args[3:], []
    for step in steps:
        link = step.statement
        if link.op != "about" or link.args[1].sort.arguments != goal.args[1].sort.arguments:
            continue
        premises.append(step)
        if link.data in ("same", "only"):
            general = tautology(
                (step,), link.args[0].args[1] if link.data == "only" else link.args[0]
            )
            premises += [prover.instance(general, *place) for place in dict.fromkeys([x, point])]
    with prover.attempt():
        if goal.data != "least":
            each = goal.args[0].args[1] if goal.data == "only" else goal.args[0]
            premises.append(logic.generalise(x, tautology(tuple(premises), each.args[0](*x))))
        return tautology(tuple(premises), goal)
    return None


def _linked(prover: Prover, first: Theorem, second: Theorem) -> Theorem:
    (a, b), c = first.statement.args, second.statement.args[1]
    relations = first.statement.op, second.statement.op
    goal = node(min(relations, key=lambda relation: (relation == "==", len(relation))), a, c)
    if relations[1] != "==":
        return _in_general(prover, [first, second], goal)
    if goal is first.statement:
        return first
    equals = tautology((second,), same(b, c))
    return tautology((first, equals, logic.congruence(first.statement, goal)), goal)


def _in_general(prover: Prover, premises: Sequence[Theorem], goal: Term) -> Theorem:
    """The goal, as it follows for any numbers in place of the sides."""
    names = {side: fresh() for premise in premises for side in premise.statement.args}
    *facts, wanted = (
        node(s.op, *map(names.__getitem__, s.args))
        for s in (*(p.statement for p in premises), goal)
    )
    bare = Prover(prover.session)
    general = logic.generalise(
        (*names.values(),), bare.insist(node("implies", all_of(facts), wanted))
    )
    return tautology((*premises, bare.knowing(*premises).instance(general, *names)), goal)
