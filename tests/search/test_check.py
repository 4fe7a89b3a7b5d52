import os
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest
import sympy as sp
from sympy.matrices.expressions.matexpr import MatrixElement

import derive

x, y, b = sp.symbols("x y b", real=True)
i, N, m = sp.symbols("i N m", integer=True, positive=True)
X = sp.IndexedBase("X", real=True)
A = sp.MatrixSymbol("A", N, m)


def test_only_a_proof_is_truthy():
    assert [status for status in derive.Status if status] == ["proved"]
    assert derive.check(x + x, 2 * x)
    assert not derive.check(x, y)


def test_conditions_are_those_of_definedness_that_were_not_given():
    claim = sp.log(x * y), sp.log(x) + sp.log(y)
    assert set(derive.check(*claim).conditions) == {x > 0, y > 0}
    assert derive.check(*claim, given=[x > 0]).conditions in ((y > 0,), (x * y > 0,))
    assert derive.check(*claim, given=[x > 1, y > x]).conditions == ()


def test_a_cancelled_factor_leaves_its_condition():
    assert derive.check((x**2 - 1) / (x - 1), x + 1).conditions == (sp.Ne(x - 1, 0),)


def test_a_kink_is_a_condition_and_a_smooth_join_is_not():
    assert derive.check(sp.Derivative(abs(x), x), sp.sign(x)).conditions == (sp.Ne(x, 0),)
    smooth = derive.check(sp.Derivative(x * abs(x), x), 2 * abs(x))
    assert smooth
    assert smooth.conditions == ()


def test_a_witness_really_separates_the_sides():
    lhs, rhs = (x + y) ** 2, x**2 + y**2
    witness = derive.check(lhs, rhs).counterexample
    assert lhs.subs(dict(witness)) == witness.lhs != witness.rhs == rhs.subs(dict(witness))


@pytest.mark.parametrize("tenth", [0.1, sp.Float("0.1"), np.float64(0.1), Fraction(1, 10)])
def test_numbers_are_exact(tenth):
    assert derive.check(tenth, sp.Rational(1, 10))
    assert derive.check(tenth, sp.Rational(1, 10) + sp.Rational(1, 10**30)).status == "refuted"


def test_plain_symbols_are_real_and_a_plain_size_is_at_least_one():
    u, k, n = sp.symbols("u k n")
    assert derive.check(sp.sqrt(u**2), abs(u))
    found = derive.check(sp.Sum(u, (k, 1, n)), n * u)
    assert found
    assert found.conditions == (n >= 1,)


def test_an_index_that_only_a_hypothesis_has_means_every_index():
    total = sp.Sum(X[i], (i, 1, N))
    assert derive.check(total, 0, ">", given=[X[i] > 0])
    assert derive.check(total + 0 * X[i], 0, ">", given=[X[1] > 0]).status == "refuted"


def test_the_range_of_an_idx_is_a_hypothesis():
    k = sp.Idx("k", (1, N))
    slope = sp.Derivative(sp.Sum(X[i] ** 2, (i, 1, N)), X[k])
    assert derive.check(slope, 2 * X[k])
    assert derive.chain(slope).eq(2 * X[k])


def test_a_symbol_that_is_declared_complex_is_not_taken_to_be_real():
    z = sp.Symbol("z", complex=True)
    assert not derive.check(abs(z) ** 2, z**2)


def test_an_order_between_matrices_is_not_guessed_at():
    assert derive.check(A.T * A, sp.ZeroMatrix(m, m), ">=").status == "unknown"


def test_a_huge_factorial_is_not_worked_out():
    huge = sp.factorial(10**9, evaluate=False)
    assert derive.check(huge, 0, ">")
    assert not derive.check(huge, 1, "<", effort=0.1)


def test_a_product_of_block_matrices_is_a_sum_of_products():
    assert derive.check(sp.BlockMatrix([[A, A]]) * sp.BlockMatrix([[A.T], [A.T]]), 2 * A * A.T)


def test_a_product_of_explicit_matrices_has_entries():
    row, other = sp.ImmutableMatrix([[x, y]]), sp.ImmutableMatrix([[1, b]])
    assert derive.check(MatrixElement(sp.MatMul(row, sp.Transpose(other)), 0, 0), x + y * b)


def test_a_covariance_matrix_given_by_entries_is_not_refuted_by_reading_its_indices_as_free():
    c, d = sp.symbols("c d", integer=True)
    by_entries = sp.FunctionMatrix(N, N, sp.Lambda((c, d), derive.Cov(X[c], X[d])))
    turned = sp.FunctionMatrix(N, N, sp.Lambda((d, c), derive.Cov(X[c], X[d])))
    assert derive.check(by_entries, turned, given=[derive.Random(X)]).status != "refuted"


def test_an_index_out_of_range_is_named_as_the_cause():
    j, k, n = sp.symbols("j k n")
    claim = sp.Derivative(sp.Sum(X[j] ** 2, (j, 1, n)), X[k]), 2 * X[k]
    assert derive.check(*claim).hint == "it holds where 1 ≤ k ≤ n"
    assert derive.check(*claim, given=[k >= 1, k <= n]).conditions == ()


def test_completing_a_square_ends_though_a_cosine_brings_the_sine_back():
    assert derive.check(sp.Derivative(sp.tan(y - sp.S.Half), y), 1, "!=").status == "refuted"


def test_a_reversed_range_is_empty():
    assert derive.check(sp.Sum(i, (i, 5, 2)), 0)


@pytest.mark.parametrize(
    "given",
    [
        [x > 1, x < 0],
        [x**2 + y**2 < 1, x * y > 1],
        [sp.Eq(x, y), x < y],
        [sp.log(1 + x**2) > x**2],
        [x == y],
    ],
)
def test_contradictory_assumptions_raise(given):
    with pytest.raises(ValueError, match="contradictory"):
        derive.check(x, y, given=given)


@pytest.mark.parametrize("nowhere", [sp.log(x) + sp.log(-x), sp.log(sp.log(1 - x**2))])
def test_a_claim_that_is_defined_nowhere_is_refuted(nowhere):
    assert derive.check(nowhere + y, y + nowhere).status == "refuted"


def test_shapes_that_cannot_fit_are_refuted():
    assert derive.check(A, A.T).status == "refuted"


def test_a_wide_gram_matrix_of_full_rank_is_singular_and_a_tall_one_is_not():
    for shape, status in (((3, 2), "proved"), ((2, 3), "refuted")):
        M = sp.MatrixSymbol("M", *shape)
        found = derive.check(sp.Determinant(M.T * M), 0, ">", given=[sp.Q.fullrank(M)])
        assert found.status == status


def test_a_mean_of_piecewise_terms_has_its_true_value():
    huber = sp.Piecewise((X[i] ** 2 / 2, abs(X[i]) <= 1), (abs(X[i]) - sp.S.Half, True))
    at = [sp.Eq(X[1], 0), sp.Eq(X[2], 3)]
    assert derive.check(sp.Sum(huber, (i, 1, 2)) / 2, sp.Rational(5, 4), given=at)


def test_the_square_of_a_scaled_matrix_can_be_differentiated():
    M = sp.MatrixSymbol("M", 2, 2)
    assert derive.check(sp.Derivative((x * M) * (x * M), x), 2 * x * M**2)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (("x + 1", x), TypeError, "not str"),
        ((x < y, True), TypeError, "not bool|two sides"),
        ((x, y, "=<"), ValueError, "relation must be"),
        ((x, y, "~"), ValueError, "order"),
        ((x, sp.Symbol("x")), ValueError, "two different symbols are named x"),
    ],
)
def test_bad_input_names_its_cause(arguments, error, message):
    with pytest.raises(error, match=message):
        derive.check(*arguments)


def test_a_claim_past_the_budget_is_not_decided_and_says_why():
    terms = sp.symbols("a:12", real=True)
    lhs, rhs = sum(terms) ** 40, (sum(terms) ** 2 - 1) * sum(terms) ** 38 + sum(terms) ** 38
    found = derive.check(lhs, rhs, effort=0.1)
    assert found.status in ("tested", "unknown")
    assert "budget" in found.reason


def test_a_formula_past_the_size_limit_is_unknown():
    deep = x
    for _ in range(200):
        deep = sp.sin(deep, evaluate=False)
    assert "levels deep" in derive.check(deep, x).reason


def test_one_claim_gets_one_verdict_whatever_the_hash_seed():
    script = (
        "import derive; from tests.claims import pairs\n"
        "for c in (*pairs.TRUE[12:34:3], *pairs.FALSE[12:34:3]):\n"
        "    print(ascii(derive.check(c.lhs, c.rhs, c.relation, given=c.given)))"
    )
    runs = {
        subprocess.run(
            [sys.executable, "-c", script],
            env={**os.environ, "PYTHONHASHSEED": seed},
            capture_output=True,
            check=True,
        ).stdout
        for seed in ("1", "2")
    }
    assert len(runs) == 1


def test_a_root_of_high_degree_is_not_worked_out_in_closed_form():
    root = sp.Rational(7, 3) ** x
    assert derive.check(root, 0, ">", given=[sp.Eq(x, sp.Rational(123457, 1048576)), y < root])


@pytest.mark.parametrize(
    "sides",
    [
        (0.1 * x + 0.2 * x, 0.3 * x),
        (x / 3.0, x / 3),
        (sp.sqrt(2.0) * x, sp.sqrt(2) * x),
        (sp.Derivative((1 - 0.9) * x**2, x), 0.2 * x),
        (sp.Matrix([x / 3.0, y]), sp.Matrix([x / 3, y])),
    ],
)
def test_rounding_done_as_a_claim_was_typed_does_not_refute_it(sides):
    for found in (derive.check(*sides), derive.chain(sides[0]).eq(sides[1]).steps[0]):
        assert found.status == "unknown"
        assert "rounding" in found.reason


@pytest.mark.parametrize(
    "sides",
    [(x / 3.0, x / 2), (0.333333333 * x, x / 3), (x * (1 + sp.Rational(1, 10**20)), x)],
)
def test_an_error_that_rounding_cannot_explain_is_refuted(sides):
    assert derive.check(*sides).status == "refuted"


@pytest.mark.parametrize(
    "sides",
    [
        (X[1], sp.IndexedBase("X")[1]),
        (sp.Function("f")(x), sp.Function("f", real=True)(x)),
        (sp.Sum(X[i], (sp.Symbol("i"), 1, N)), sp.Sum(X[i], (i, 1, N))),
    ],
)
def test_a_variable_that_was_declared_twice_is_an_error_and_no_refutation(sides):
    with pytest.raises(ValueError, match="two different symbols"):
        derive.check(*sides)


def test_an_array_without_an_index_is_an_error():
    with pytest.raises(TypeError, match="whole array"):
        derive.check(X[1], 0, given=[sp.Eq(X, 0)])


def test_orthogonal_is_not_said_of_a_rectangle():
    with pytest.raises(ValueError, match="orthonormal columns"):
        derive.check(A * A.T, sp.Identity(N), given=[sp.Q.orthogonal(A)])


def test_a_slice_must_lie_within_its_matrix():
    found = derive.check(sp.Trace(sp.Identity(N)[:m, :m]), m)
    assert (found.status, found.conditions) == ("proved", (m <= N,))


def test_a_moment_that_is_given_at_every_positive_index_is_known_at_the_first():
    assert derive.check(derive.E(X[1]), 0, given=[derive.IID(X), sp.Eq(derive.E(X[i]), 0)])


def test_a_slice_that_sympy_miscounts_is_refused():
    v = sp.MatrixSymbol("v", 4, 1)
    assert derive.check(v[0:4:2, :].T * v[0:4:2, :], v[0] ** 2 + v[2] ** 2)
    with pytest.raises(ValueError, match="whole number"):
        derive.check(v[0:3:2, :].T * v[0:3:2, :], v[0] ** 2)
