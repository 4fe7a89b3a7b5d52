"""What holds of every catalogue entry, from its being in the catalogue."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from random import Random

import pytest
import sympy as sp
from sympy.core.function import AppliedUndef

import numeric
from derive import catalogue
from derive.terms.binding import free_variables, unfold
from derive.terms.claim import is_analytic, walk
from derive.terms.probability import NODES, Declaration
from numeric.codegen.layout import Layout
from numeric.testing import assert_matches
from tests.soundness import references
from tests.soundness.cases import ILL_FORMED, Case, assuming
from tests.soundness.mutations import bolder, changed, slips
from tests.soundness.trials import tried

EXAMPLES = 10
EFFORT = 0.02
# The steps that no evaluation reaches, by their places in ``steps``.
NOT_EVALUATED = {
    # Lagrange's remainder, at an unknown point and of any order.
    "taylor": {1},
    # Convergence in law, and characteristic functions under a limit: no finite sample tests them.
    "large-numbers": {3},
    "central-limit": {4, 8, "conclusion"},
    # Step 2 is a double integral that oscillates over the whole plane.
    "cauchy-sample-mean": {2, 4, "conclusion"},
}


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


def proved_claims(name):
    """The verdicts of an entry's steps, by their places, and of its conclusion."""
    derivation = catalogue[name]
    verdicts = {place: step.verdict for place, step in enumerate(derivation.steps)}
    verdicts["conclusion"] = derivation.conclusion
    return {place: verdict for place, verdict in verdicts.items() if verdict}


@cache
def finding(claim, conditions):
    claim = assuming(claim, *conditions)
    found = references.tested(claim, EFFORT)
    if found.evaluated or is_about_chance(claim.lhs, claim.rhs):
        return found
    # No finite law makes a sample vary at every outcome, so test the claim at any sample that does.
    plain = tuple(fact for fact in claim.given if not isinstance(fact, Declaration))
    return references.tested(replace(claim, given=plain), EFFORT)


@pytest.mark.parametrize("name", catalogue)
def test_every_proved_step_and_conclusion_survives_the_evaluator(name):
    verdicts = proved_claims(name)
    found = {place: finding(v.claim, v.conditions) for place, v in verdicts.items()}
    assert {place: f.failure for place, f in found.items() if f.failure} == {}
    untested = {place for place, f in found.items() if not f.evaluated}
    claims = {place: str(Case.of(verdicts[place].claim)) for place in untested}
    assert untested == NOT_EVALUATED.get(name, set()), claims


@pytest.mark.parametrize("name", catalogue)
def test_a_mutated_step_is_proved_only_if_it_is_still_true(name):
    random = Random(name)
    case = Case.of(random.choice(list(proved_claims(name).values())).claim)
    mutants = []
    with suppress(*ILL_FORMED):
        mutants.append(case._replace(rhs=changed(case.rhs, slips, random)))
    with suppress(*ILL_FORMED):
        mutants.append(random.choice(list(bolder(case))))
    for mutant in mutants:
        trial = tried(mutant, EFFORT)
        assert not trial.failure, str(trial)
