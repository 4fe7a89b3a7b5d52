import pytest

import derive
from derive.search.proving import attempt
from derive.tactics.rules import order
from derive.terms.claim import state
from tests.claims import identities, inequalities, pairs, statement_traps, textbook, traps


def cases(attribute, *sets):
    return [
        pytest.param(case, id=f"{module.__name__.rpartition('.')[2]}: {case.name}")
        for module in sets
        for case in getattr(module, attribute)
    ]


def verdict(case, **options):
    return derive.check(case.lhs, case.rhs, case.relation, given=case.given, **options)


@pytest.mark.parametrize("case", cases("TRUE", identities, inequalities, pairs, textbook))
def test_a_true_claim_is_proved_and_its_record_replays(case):
    found = verdict(case)
    assert found.status == "proved"
    assert derive.replay(found.proof.record) == found.proof.statement


@pytest.mark.parametrize("case", cases("TESTED", textbook))
def test_a_true_claim_past_the_rules_is_tested_and_says_why(case):
    found = verdict(case, effort=0.1)
    assert found.status == "tested"
    assert "not proved" in found.reason


@pytest.mark.parametrize("case", cases("FALSE", identities, inequalities, pairs, traps))
def test_a_false_claim_is_refuted(case):
    assert verdict(case).status == "refuted"


@pytest.mark.parametrize("case", cases("CLAIMS", statement_traps))
def test_no_false_statement_of_analysis_chance_or_optimisation_is_proved(case):
    assert not verdict(case, effort=0.05)


@pytest.mark.parametrize("case", cases("FALSE", identities, inequalities) + cases("CLAIMS", traps))
def test_the_rules_alone_prove_no_false_claim(case, monkeypatch):
    monkeypatch.setattr(order, "is_hopeless", lambda goal: False)
    claim = state(case.lhs, case.rhs, case.relation, case.given)
    found, _ = attempt(claim, 2, 100_000)
    # A narrowed proof says that it leaves points out, and check then searches those.
    assert found is None or found.narrowed or found.further
