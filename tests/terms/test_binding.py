import sympy as sp

import derive
from derive.terms.binding import anonymous, free_variables, substitute, unfold

i, j, N = sp.symbols("i j N", integer=True, positive=True)
x, y, t = sp.symbols("x y t", real=True)
W, X = sp.IndexedBase("W"), sp.IndexedBase("X")
f = sp.Function("f")


def test_a_bound_index_is_renamed_rather_than_capture():
    moved = substitute(sp.Sum(W[j] * X[i, j], (j, 1, N)), {i: j})
    assert moved.subs(N, 2).doit() == W[1] * X[j, 1] + W[2] * X[j, 2]


def test_a_bound_index_is_not_replaced():
    assert substitute(X[i] + sp.Sum(X[i], (i, 1, N)), {i: 7}) == X[7] + sp.Sum(X[i], (i, 1, N))


def test_an_outer_index_is_free_in_no_inner_limit():
    assert free_variables(sp.Sum(X[i, j], (j, 1, i), (i, 1, N))) == {X, N}


def test_a_derivative_is_taken_before_its_variable_is_replaced():
    assert substitute(sp.Derivative(x**2 * y, x), {y: x}).doit() == 2 * x**2
    assert substitute(sp.Derivative(x**3, x), {x: 2}).doit() == 12


def test_a_condition_stays_inside_its_sum():
    total = sp.Sum(sp.Piecewise((W[i], W[i] > x), (0, True)), (i, 1, N))
    assert i not in free_variables(substitute(total, {x: y}))


def test_a_gradient_at_a_point_can_be_substituted_again():
    w, d = sp.MatrixSymbol("w", N, 1), sp.MatrixSymbol("d", N, 1)
    along = substitute(derive.Gradient(sp.Trace(w.T * w), w), {w: t * d})
    assert derive.check(substitute(along, {t: 3}), 6 * d)


def test_names_of_bound_variables_do_not_matter():
    first, second = (sp.Integral(f(v) * y, (v, 0, 1)) for v in (x, t))
    assert anonymous(first) == anonymous(second) != anonymous(sp.Integral(f(y) * y, (y, 0, 1)))


def test_a_name_shows_its_variables_to_a_derivative_around_it():
    r = sp.IndexedBase("r")
    unfolded = unfold(sp.Derivative(r[2] ** 2, x), {r[i]: x * X[i]})
    assert unfolded.doit() == 2 * x * X[2] ** 2
