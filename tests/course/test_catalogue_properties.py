"""What holds of every catalogue entry, from its being in the catalogue."""

from collections.abc import Mapping
from dataclasses import replace
from random import Random

import pytest
import sympy as sp
from sympy.core.function import AppliedUndef

import numeric
from derive import Status, catalogue
from derive.search.hunt import hunt
from derive.search.premises import is_comparison
from derive.terms.binding import free_variables, unfold
from derive.terms.claim import is_analytic, walk
from derive.terms.probability import NODES, Declaration
from numeric.codegen.layout import Layout
from numeric.testing import assert_matches
from tests.soundness.mutations import changed, slips
from tests.soundness.trials import ILL_FORMED, Trial, describe, hunted_if_proved

EXAMPLES = 10
HUNT_EFFORT = 0.02


def is_about_chance(*parts):
    return any(isinstance(node, (*NODES, Declaration)) for node in walk(*parts))


def formulas(result):
    """The parts of a result that have a numeric meaning."""
    if isinstance(result, Mapping):
        result = list(result.values())
    if isinstance(result, list | tuple | sp.Tuple):
        return [formula for part in result for formula in formulas(part)]
    if isinstance(result, sp.Eq):
        return formulas(result.args)
    varies = isinstance(result, sp.Expr) and free_variables(result)
    return [result] if varies and not is_about_chance(result) else []


def with_functions_chosen(expr):
    """``expr`` with each undefined function replaced by a smooth one with values in (0, 1)."""
    for call in sorted(expr.atoms(AppliedUndef), key=str):
        places = [sp.Dummy(real=True) for _ in call.args]
        mixed = sum(place / weight for weight, place in enumerate(places, 2))
        expr = unfold(expr, {call.func(*places): (3 + sp.sin(mixed + 1)) / 5})
    return expr


@pytest.mark.parametrize("name", catalogue)
def test_the_lambdified_result_matches_the_evaluator(name):
    derivation = catalogue[name]
    results = [with_functions_chosen(formula) for formula in formulas(derivation.result)]
    if not results:
        pytest.skip("the result is a statement, a law or a number, and no formula")
    variables = sorted(free_variables(sp.Tuple(*results)), key=str)
    arrays = [v for v in variables if isinstance(v, sp.IndexedBase | sp.MatrixSymbol)]
    layout = Layout(arrays, sp.Tuple(*results), sp.Tuple())
    args = [v for v in variables if v not in layout.sizes and v not in layout.indices]
    given = [
        fact
        for fact in map(derivation.unfold, (*derivation.given, *derivation.requires))
        if not is_about_chance(fact)
        and not fact.has(AppliedUndef)
        and not any(map(is_analytic, walk(fact)))
    ]
    function = numeric.lambdify(args, results, given=given)
    assert_matches(function, args, results, given=given, examples=EXAMPLES, max_size=3)


def comparisons(name):
    """The claims of an entry's steps that a point can test."""
    for step in catalogue[name].steps:
        claim = step.verdict.claim
        plain = step.status and is_comparison(claim)
        if plain and not is_about_chance(claim.lhs, claim.rhs):
            yield (
                replace(claim, given=tuple(f for f in claim.given if not is_about_chance(f))),
                step,
            )


@pytest.mark.parametrize("name", catalogue)
def test_every_proved_step_survives_the_hunt(name):
    for claim, step in comparisons(name):
        # A step may rest on a hypothesis about moments, which a single point cannot meet.
        if not any(node.has(*NODES) for node in step.verdict.claim.given):
            verdict = hunt(replace(claim, given=(*claim.given, *step.conditions)), HUNT_EFFORT)
            assert verdict.status is not Status.REFUTED, (claim, verdict.counterexample)


def mutants(claim, random):
    """The claim with one slip on its right side, and without one of its hypotheses."""
    try:
        yield replace(claim, rhs=changed(claim.rhs, slips, random))
    except ILL_FORMED:
        return
    if stated := [fact for fact in claim.given if fact not in claim.implied]:
        dropped = random.choice(stated)
        yield replace(claim, given=tuple(fact for fact in claim.given if fact != dropped))


@pytest.mark.parametrize("name", catalogue)
def test_a_mutated_step_is_proved_only_if_it_is_still_true(name):
    random = Random(name)
    steps = [claim for claim, _ in comparisons(name) if not any(map(is_analytic, walk(claim.lhs)))]
    for claim in random.sample(steps, min(len(steps), 1)):
        for mutant in mutants(claim, random):
            if (verdict := hunted_if_proved(mutant, 2 * HUNT_EFFORT)) is not None:
                trial = Trial(0, mutant, verdict)
                assert not trial.disagrees, describe(trial)
