import pytest
import sympy as sp

import derive

x, h, b = sp.symbols("x h b", real=True)
i, N = sp.symbols("i N", integer=True, positive=True)
y, r = sp.IndexedBase("y"), sp.IndexedBase("r")


def test_a_chain_has_the_status_of_its_weakest_step_and_names_the_first_break():
    steps = derive.chain((x + 1) ** 2).eq(x**2 + 2 * x + 1).eq(x**2 + 1, "slip").le(x**2 + 2)
    assert [step.status for step in steps.steps] == ["proved", "refuted", "proved"]
    assert steps.status == "refuted"
    assert not steps
    assert steps.first_failure.note == "slip"
    assert steps.counterexample[x] != 0


def test_a_chain_without_steps_proves_nothing():
    assert derive.chain(x).status == "unknown"


def test_names_are_shown_in_steps_and_unfolded_in_the_result():
    loss = sp.Sum(r[i] ** 2, (i, 1, N))
    steps = derive.chain(sp.Derivative(loss, b), where={r[i]: b - y[i]})
    steps = steps.eq(2 * sp.Sum(r[i], (i, 1, N)))
    assert steps
    assert steps.steps[0].rhs.has(r)
    assert steps.result == 2 * sp.Sum(b - y[i], (i, 1, N))


def test_conditions_of_every_step_are_kept():
    steps = derive.chain(sp.log(x * b)).eq(sp.log(x) + sp.log(b))
    assert set(steps.conditions) == {x > 0, b > 0}


@pytest.mark.parametrize(("first", "second"), [("<=", ">="), ("<", "!="), ("!=", "!=")])
def test_relations_that_say_nothing_together_do_not_chain(first, second):
    with pytest.raises(ValueError, match="does not chain"):
        derive.chain(x).step(first, x + 1).step(second, x)


def test_an_approximation_does_not_chain_with_an_inequality():
    near = derive.chain(sp.exp(h)).approx(1 + h, derive.LittleO(h, 1))
    assert near
    with pytest.raises(ValueError, match="does not chain"):
        near.le(2 + h)


def test_a_case_holds_for_its_own_line_only():
    steps = derive.chain(x).then(abs(x), case=[x > 0]).eq(x).then(abs(x)).eq(x)
    assert [step.status for step in steps.steps] == ["proved", "refuted"]


def test_a_name_cannot_be_given_a_second_meaning():
    with pytest.raises(ValueError, match="already stands for"):
        derive.chain(x, where={b: x}).define({b: 2 * x})


def test_a_hypothesis_about_one_index_stays_so_after_the_index_cancels():
    j, k = sp.symbols("j k", integer=True)
    start = abs(y[j]) + y[k] * (sp.sin(x) ** 2 + sp.cos(x) ** 2 - 1)
    steps = derive.chain(start, given=[y[k] > 0]).eq(abs(y[j])).eq(y[j])
    assert [step.status for step in steps.steps] == ["proved", "refuted"]


def test_a_condition_is_given_in_plain_terms():
    steps = derive.chain(abs(h), where={h: x - b}).require(h > 0).eq(h)
    assert steps.conditions == (x - b > 0,)


def test_the_chain_rule_can_be_written_with_derivatives_in_names():
    z, p, loss = sp.symbols("z p L", real=True)
    D = sp.Derivative
    start = derive.chain(D(loss, b), where={z: b * x, p: 1 / (1 + sp.exp(-z)), loss: -sp.log(p)})
    assert start.eq(D(loss, p) * D(p, z) * D(z, b)).eq(-1 / p * p * (1 - p) * x)
    assert start.eq(D(loss, p) * D(z, b)).status == "refuted"


def test_backpropagation_can_be_written_with_a_gradient_in_a_named_matrix():
    X, W, Z = (sp.MatrixSymbol(name, N, N) for name in "XWZ")
    loss = sp.Trace(Z.T * Z)
    start = derive.chain(derive.Gradient(loss, W), where={Z: X * W})
    assert start.eq(X.T * derive.Gradient(loss, Z)).eq(2 * X.T * Z)
    assert start.eq(derive.Gradient(loss, Z) * X.T).status == "refuted"
