"""Whatever the kernel proves about random terms survives the evaluator."""

import pytest

from derive import Status
from derive.search.proving import Found
from tests.soundness import trials
from tests.soundness.terms import FAMILIES

SEEDS = 2


def proved(family):
    seeds = range(FAMILIES.index(family), SEEDS * len(FAMILIES), len(FAMILIES))
    return (trial for seed in seeds for trial in trials.trials(seed) if trial)


@pytest.mark.parametrize("family", FAMILIES)
def test_no_proved_claim_is_refuted(family):
    found = list(proved(family))
    assert [trials.describe(trials.shrunk(trial)) for trial in found if trial.disagrees] == []
    assert any(trial.verdict.status is Status.TESTED for trial in found)


@pytest.mark.parametrize("family", ["kinks", "entries", "matrices"])
def test_a_prover_that_proves_everything_is_caught(family, monkeypatch):
    monkeypatch.setattr(trials, "attempt", lambda *_: (Found(None, (), (), False, (), (), ()), ""))
    assert any(trial.disagrees for trial in proved(family))
