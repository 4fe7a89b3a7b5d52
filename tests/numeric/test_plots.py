"""Each plot draws the numbers that theory gives."""

import math

import numpy as np
import pytest
import sympy as sp
from matplotlib import pyplot
from scipy import stats

import derive
import numeric
from numeric import plots

x, y, p = sp.symbols("x y p", real=True)
k = sp.Symbol("k", integer=True)


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")


def lines(figure):
    drawn = figure.axes[0].lines
    return {str(line.get_label()): line.get_xydata().T for line in drawn if len(line.get_xdata())}


def dots(figure):
    return [line.ravel() for line in lines(figure).values() if line.shape == (2, 1)]


def test_curves_are_labelled_by_their_formulas_and_take_values():
    xs, ys = lines(plots.curves([p * x**2, 1], x, -1, 2, values={p: 3}))["px²"]
    np.testing.assert_allclose(ys, 3 * xs**2)


def test_a_jump_is_left_open_and_a_steep_slope_is_not():
    count = sp.Piecewise((0, sp.Eq(x, 0)), (1, True))
    figure = plots.curves(
        {"step": sp.floor(x), "steep": sp.tanh(40 * x), "count": count}, x, -1, 1.5
    )
    assert np.isnan(lines(figure)["step"][1]).sum() == 2
    assert not np.isnan(lines(figure)["steep"][1]).any()
    np.testing.assert_array_equal(dots(figure), [[0, 0]])


def test_a_label_is_never_read_as_maths(tmp_path):
    figure = plots.curves({r"$\nosuch$": x}, x, 0, 1, title=r"$\nosuch$")
    figure.savefig(tmp_path / "plot.svg")
    assert r"\nosuch" in (tmp_path / "plot.svg").read_text()


def test_a_long_legend_leaves_room_for_the_axes():
    figure = plots.curves({f"line {n} " * 12: x + n for n in range(12)}, x, 0, 1)
    figure.draw_without_rendering()
    assert figure.axes[0].bbox.height > 150
    assert figure.bbox.containsy(figure.axes[0].get_legend().get_window_extent().y0)


def test_a_chord_joins_two_points_of_the_graph():
    chord = lines(plots.chord(x**3, x, -2, 2, between=(1, -2)))["chord"]
    np.testing.assert_allclose(chord, [[-2, 1], [-8, 1]])


def test_taylor_draws_the_polynomial_about_the_point():
    xs, ys = lines(plots.taylor(sp.log(x), x, 0.1, 3, at=1, orders=[2]))["order 2"]
    np.testing.assert_allclose(ys, (xs - 1) - (xs - 1) ** 2 / 2, atol=1e-12)


def test_descent_shrinks_each_axis_by_its_own_factor_and_newton_needs_one_step():
    drawn = lines(plots.descent(x**2 + 4 * y**2, {x: 2, y: 1}, rate=0.2, steps=5))
    steps = np.arange(6)
    np.testing.assert_allclose(drawn["descent, α = 0.2"], [2 * 0.6**steps, (-0.6) ** steps])
    np.testing.assert_allclose(drawn["Newton"][:, 1], 0, atol=1e-15)


def test_a_path_that_runs_away_does_not_set_the_scale():
    figure = plots.descent(sp.sqrt(1 + x**2), {x: 1.2}, rate=0.5)
    assert np.abs(lines(figure)["Newton"][0]).max() > 1e6
    assert np.abs(figure.axes[0].get_xlim()).max() < 10


def test_trace_draws_the_gradient_norms():
    solution = numeric.minimize(sp.cosh(x - 1), {x: 3.0})
    drawn = lines(plots.trace({"Newton": solution}))["Newton"]
    assert drawn[1, 0] == pytest.approx(math.sinh(2))


def test_the_mean_of_exponentials_has_a_gamma_law():
    zs, heights = lines(plots.clt(sp.exp(-x), x, 0, 25, sizes=[4]))["N = 4"]
    np.testing.assert_allclose(heights, 2 * stats.gamma(4).pdf(4 + 2 * zs), atol=1e-4)


def test_the_mean_of_tosses_has_a_binomial_law():
    zs, heights = lines(plots.clt(sp.Rational(1, 2), k, 0, 1, sizes=[4]))["N = 4"]
    np.testing.assert_allclose([zs, heights], [range(-2, 3), np.array([1, 4, 6, 4, 1]) / 16])


def test_the_posterior_of_a_coin_is_a_beta_density():
    drawn = lines(plots.posterior(p**3, p, 0, 1, prior=p * (1 - p)))
    ps, heights = drawn["posterior, peak at 0.8"]
    np.testing.assert_allclose(heights, stats.beta(5, 2).pdf(ps), atol=1e-4)


def test_a_peak_is_named_to_the_precision_of_the_range():
    assert "likelihood, peak at 104.3" in lines(plots.posterior(1 / sp.cosh(x - 104.3), x, 90, 110))


def test_a_tiny_range_keeps_all_its_samples():
    assert len(set(lines(plots.curves(x, x, 0, 1e-15))["x"][0])) > 800


def test_a_loss_touches_the_l1_ball_at_a_corner_and_the_l2_ball_elsewhere():
    touching = dots(plots.norm_balls([1, 2], loss=(x - 2) ** 2 + (y - 0.5) ** 2))
    np.testing.assert_allclose(touching[:2], [[1, 0], [2, 0.5] / np.hypot(2, 0.5)], atol=0.01)


def test_a_path_has_one_line_for_each_column():
    X = np.random.default_rng(0).normal(size=(30, 2))
    path = numeric.fit_path(numeric.Loss((x - y) ** 2, x, y), X, X @ [1, -2], count=5)
    drawn = lines(plots.path(path))
    np.testing.assert_array_equal(drawn[path.names[1]], [path.strengths, path.coefs[:, 1]])


def test_the_proximal_map_of_l1_is_the_soft_threshold():
    zs, shrunk = lines(plots.prox(p * abs(x), x, -3, 3, values={p: 1}))["p|x|"]
    np.testing.assert_allclose(shrunk, np.sign(zs) * np.maximum(np.abs(zs) - 1, 0))


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: plots.curves(p * x, x, 0, 1), "without a value for p"),
        (lambda: plots.curves(derive.chain(x).eq(2 * x), x, 0, 1), "refuted"),
        (lambda: plots.curves(x, x, 1, 1), "low < high"),
        (lambda: plots.curves(k, k, 0, 1e12), "integers"),
        (lambda: plots.clt(sp.exp(-x), x, 0, 1), "mass 1"),
        (lambda: plots.posterior(-p, p, 0, 1), "must be positive"),
        (lambda: plots.descent(x, {x: 0, y: 0, p: 0}, rate=1), "one or two"),
        (lambda: plots.norm_balls([0]), "must be positive"),
    ],
)
def test_bad_input_is_named(draw, message):
    with pytest.raises(ValueError, match=message):
        draw()
