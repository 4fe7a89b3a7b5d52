import pytest
import sympy as sp

import derive
from derive.course import estimation
from derive.search.laws import refute
from derive.terms.claim import state


@pytest.mark.parametrize(
    "name",
    ["sample-mean", "sample-mean-variance", "variance-bias", "bias-variance", "prediction-error"],
)
def test_each_moment_survives_small_laws(name):
    derivation = derive.catalogue[name]
    start = derivation.unfold(derivation.steps[0].lhs)
    assert refute(state(start, derivation.result, given=derivation.given), 0.1).status == "tested"


def test_smoothing_is_both_a_mean_and_a_mode():
    mode = derive.catalogue["smoothing-map"]
    smoothed = (mode.sample[1] + mode.sample[2] + estimation.lam) / (2 + 2 * estimation.lam)
    for formula in (derive.catalogue["smoothing-mean"].result, mode.result[estimation.p]):
        assert sp.cancel(formula.subs(mode.size, 2).doit() - smoothed) == 0


def test_the_central_limit_theorem_is_derived_and_not_assumed():
    theorems = " ".join(derive.catalogue["central-limit"].theorems)
    assert "Lévy" in theorems
    assert "central limit" not in theorems.lower()
