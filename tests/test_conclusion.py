"""A derivation is proved only if its steps establish its result."""

import pickle
from dataclasses import replace

import pytest
import sympy as sp

import derive
import numeric
from derive import chain, derivation
from derive.site.blocks import BlockError, publish

x, y, h, k = sp.symbols("x y h k", real=True)
slope = sp.Derivative(x**2, x)


def two_lines():
    return chain(slope).eq(2 * x).then((x + 1) ** 2).eq(x**2 + 2 * x + 1)


def test_a_chain_concludes_how_its_two_ends_stand():
    claim = chain(x).le(abs(x)).eq(sp.sqrt(x**2)).lt(abs(x) + 1).conclusion.claim
    assert (claim.lhs, claim.relation, claim.rhs) == (x, "<", abs(x) + 1)


def test_the_proof_is_that_of_the_conclusion():
    steps = chain(slope).eq(sp.Add(x, x, evaluate=False)).eq(2 * x)
    assert derive.replay(steps.proof).claim is derive.replay(derive.check(slope, 2 * x).proof).claim
    assert steps.then(x).eq(x + 1).conclude(2 * x).proof is None


@pytest.mark.parametrize(
    "result", [2 * x, slope, (2 * x, x**2 + 2 * x + 1), {slope: 2 * x}, x * (x + 2) + 1]
)
def test_whatever_the_steps_establish_may_be_concluded(result):
    concluded = two_lines().conclude(result)
    assert concluded
    assert concluded.result == result


@pytest.mark.parametrize(
    "result", [999 * x, (2 * x, 999 * x), [999 * x], {slope: 3 * x}, {y: 2 * x}, (), "2x", None]
)
def test_nothing_else_is_proved_or_gets_code(result):
    for wrong in (two_lines().conclude(result), replace(two_lines(), result=result)):
        assert wrong.status in ("refuted", "unknown")
        assert "do not establish" in wrong.first_failure.reason
        assert wrong.proof is None
        assert "at the result" in repr(wrong) and "at the result" in wrong.html()
        with pytest.raises(ValueError, match="does not establish its result"):
            numeric.lambdify(x, wrong)


def test_a_wrong_result_has_a_witness():
    witness = chain(slope).eq(2 * x).conclude(999 * x).counterexample
    assert witness.rhs == 999 * witness[x] != witness.lhs


def test_a_wrong_result_is_not_published():
    code = "derive.chain(2 * x).eq(x + x).conclude(3 * x)"
    with pytest.raises(BlockError, match="expected proved"):
        publish(code, [], {"derive": derive, "x": x})


def test_a_looser_bound_is_not_what_the_steps_found():
    assert not chain(x).le(x + 1).conclude(x + 2)


def test_a_wrong_result_stays_wrong_when_it_is_carried_on():
    wrong = chain(slope).eq(2 * x).conclude(3 * x)
    assert not wrong.then(y)
    assert not two_lines().include(wrong)
    assert not wrong.conclude(3 * x)
    assert not derive.Derivation(steps=two_lines().steps, result=3 * x)


def test_a_result_that_is_changed_in_place_is_judged_again():
    steps = two_lines().conclude({slope: 2 * x})
    assert steps
    steps.result[slope] = 3 * x
    assert not steps


def test_a_result_does_not_outlive_its_hypotheses():
    assert not replace(chain(abs(x), given=[x > 0]).eq(x), given=())


def test_the_case_of_a_line_is_a_condition_of_its_result():
    steps = chain(x).then(abs(x), case=[x > 0]).eq(x).then(abs(x), case=[x < 0]).eq(-x)
    assert steps.conditions == (x < 0,)
    assert steps.conclude(x).conditions == (x > 0,)
    assert not steps.conclude((x, -x))


def test_conditions_that_cannot_hold_together_prove_nothing():
    root = sp.sqrt(abs(x))
    steps = chain(1).eq(sp.sqrt(x) / root).eq(sp.sign(x)).eq(-sp.sqrt(-x) / root).eq(-1)
    assert all(step.status for step in steps.steps)
    assert not steps
    assert not chain(abs(x), given=[x > 0]).eq(x).require(x < 0)
    assert not chain(abs(x), given=[x > 0]).eq(x).include(chain(abs(x), given=[x < 0]).eq(-x))


def test_a_condition_of_another_line_is_shown_at_its_step():
    steps = chain(sp.log(x * y)).eq(sp.log(x) + sp.log(y)).then(2 * x).eq(x + x)
    assert steps.conditions == ()
    assert "provided: x > 0" in repr(steps)


def test_approximations_conclude_with_the_coarser_order():
    fine = chain(sp.exp(h)).approx(1 + h + h**2 / 2, derive.LittleO(h, 2))
    assert fine.approx(1 + h, derive.LittleO(h, 1)).conclusion.claim.order.power == 1
    near = chain(sp.exp(h) + k).approx(1 + k, derive.LittleO(h, 0))
    assert not near.approx(1, derive.LittleO(k, 0))


def test_the_one_point_of_an_optimum_may_be_concluded():
    steps = chain(derive.ArgMin((x - 2) ** 2, x)).eq(sp.FiniteSet(2))
    assert steps.conclude(sp.Integer(2)) and steps.conclude({x: 2})
    assert not steps.conclude({x: 3})


def test_only_a_methods_own_steps_may_assume(monkeypatch):
    seen, check_step = [], derivation.check_step

    def spy(*args, assuming):
        seen.append(assuming)
        return check_step(*args, assuming=assuming)

    monkeypatch.setattr(derivation, "check_step", spy)
    found = derive.gradient(x**3, x)
    own = len(seen)
    assert found.eq(x * 3 * x).include(found).then(x).eq(x)
    assert seen == [True] * own + [False, False]


def test_a_pickled_derivation_is_judged_as_before():
    found = derive.gradient(x**2 * y, [x, y])
    assert found
    copy = pickle.loads(pickle.dumps(found))
    assert copy and not replace(copy, result=-copy.result)
