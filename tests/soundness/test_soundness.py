"""Whatever the prover proves survives the evaluator, and a planted fault does not."""

import pytest
import sympy as sp

from derive import IID, ArgMin, Convex, Distributed, E, Independent, Law, LittleO, Random
from derive.terms.probability import Characteristic
from tests.soundness import faults, references, trials
from tests.soundness.cases import Case, meant
from tests.soundness.families import FAMILIES
from tests.soundness.laws import CAUCHY
from tests.soundness.terms import N, a, i, k, u, x, y

# A change to the tactics may move the seed at which a fault shows.
SPARE_SEEDS = 20


@pytest.mark.parametrize("family", FAMILIES)
def test_no_proved_claim_is_refuted(family):
    for seed in range(SPARE_SEEDS):
        found = list(trials.trials(family, seed))
        assert [str(trials.shrunk(trial)) for trial in found if trial.failure] == []
        if any(trial.evaluated for trial in found):
            return
    pytest.fail("no claim of this family was both proved and evaluated")


@pytest.mark.parametrize("name", faults.FAULTS)
def test_a_planted_fault_is_found(name):
    fault = faults.FAULTS[name]
    assert faults.first_exposure(fault, range(fault.seed, fault.seed + SPARE_SEEDS))


s, row = sp.Symbol("s", real=True), sp.Symbol("row", integer=True)
MEAN = sp.Sum(u[i], (i, 1, N)) / N
EXPONENTIAL = Distributed(x, Law(a * sp.exp(-a * s), s, 0, sp.oo))
PEANO = sp.Piecewise((0, sp.Eq(x, 0) & sp.Eq(y, 0)), (x**3 * y / (x**2 + y**2), True))
FALSE = [
    Case(sp.Integral(u[1] * u[2], (u[1], 0, 1)), "==", u[1] * u[2]),
    Case(u[k], ">", 0, (u[sp.Idx("r", (1, 3))] > 0,)),
    Case(sp.Integral(x * sp.exp(-x * s), (s, 0, sp.oo)), "==", 1, (x >= 0,)),
    Case(sp.Derivative(PEANO, x, y), "==", 1, (sp.Eq(x, 0), sp.Eq(y, 0))),
    Case(sp.Tuple(x, x**2), "==", sp.Tuple(x, x)),
    Case(sp.Abs(x), "~", x, (), LittleO(x, 1)),
    Case(sp.exp(x * y), "~", 1, (), LittleO((x, y), 2)),
    Case(-sp.Abs(x), "is", Convex(x)),
    Case(ArgMin(x**2, x), "==", ArgMin((x - 1) ** 2, x)),
    Case(E(x**2), "==", 1 / a**2, (EXPONENTIAL,)),
    Case(E(x**2), "<", sp.oo, (Random(x),)),
    Case(E(u[row]), "==", 0, (Independent(u), Random(row), sp.Eq(E(u[i]), 0))),
    Case(MEAN, "->", 0, (IID(u), Distributed(u, CAUCHY))),
    Case(Characteristic(x + y, s), "==", Characteristic(x, s) ** 2, (Independent(x, y),)),
]


@pytest.mark.parametrize("case", FALSE, ids=range(len(FALSE)))
def test_a_false_claim_of_each_kind_fails_its_reference(case):
    assert references.tested(meant(case), trials.EFFORT, total=True).failure


def test_a_condition_is_not_of_definedness_if_both_sides_have_values_without_it():
    claim = Case(sp.log(x**2), "==", 2 * sp.log(sp.Abs(x))).claim
    assert references.needless(claim, (x > 0,))
    assert not references.needless(claim, (sp.Ne(x, 0),))
