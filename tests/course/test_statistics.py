import pytest
import sympy as sp

import derive
from derive.course import estimation, probability
from derive.course.entry import Entry
from derive.search.laws import refute
from derive.terms.claim import state
from derive.terms.probability import Moment

ENTRIES = [
    e for module in (probability, estimation) for e in vars(module).values() if isinstance(e, Entry)
]


@pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: entry.name)
def test_each_entry_is_proved_and_its_moments_survive_small_laws(entry):
    derivation = entry.derivation
    assert derivation.status == "proved"
    start = derivation.unfold(derivation.steps[0].lhs)
    if start.has(Moment) and derivation.steps[-1].relation == "==":
        claim = state(start, derivation.result, given=derivation.given)
        assert refute(claim, 0.1).status == "tested"


def test_smoothing_is_both_a_mean_and_a_mode():
    mode = derive.catalogue["smoothing-map"]
    smoothed = (mode.sample[1] + mode.sample[2] + estimation.lam) / (2 + 2 * estimation.lam)
    for formula in (derive.catalogue["smoothing-mean"].result, mode.result[estimation.p]):
        assert sp.cancel(formula.subs(mode.size, 2).doit() - smoothed) == 0


def test_the_central_limit_theorem_is_derived_and_not_assumed():
    theorems = " ".join(derive.catalogue["central-limit"].theorems)
    assert "Lévy" in theorems
    assert "central limit" not in theorems.lower()
