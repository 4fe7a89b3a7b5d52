"""Results say all that a reader needs, in every format."""

import re
from dataclasses import replace
from html import unescape

import pytest
import sympy as sp

import derive
from derive.render.html import mathml

x, y, r = sp.symbols("x y r", real=True)
alpha = sp.Symbol("alpha", positive=True)


def visible(html):
    return unescape(re.sub(r"<[^>]*>", "", html))


FORMATS = {
    "text": repr,
    "html": lambda shown: visible(shown.html()),
    "latex": lambda shown: visible(mathml(shown.latex(), block=True)),
}


@pytest.fixture(params=FORMATS.values(), ids=FORMATS)
def show(request):
    """What a reader sees in one format, without its spaces and colons."""
    return lambda shown: re.sub(r"[\s:\u2061]", "", request.param(shown))


def test_a_verdict_shows_its_conditions_and_reason(show):
    verdict = replace(derive.check(sp.log(x * y), sp.log(x) + sp.log(y)), reason="a rule")
    for part in ("proved", "x>0", "y>0", "arule"):
        assert part in show(verdict)


def test_a_refutation_shows_the_witness_both_values_and_the_hint(show):
    witness = derive.Counterexample({x: sp.Integer(17)}, sp.Integer(34), sp.Integer(51))
    verdict = replace(derive.check(2 * x, 3 * x), counterexample=witness, hint="mind the factor")
    for part in ("refuted", "x=17", "leftside34", "rightside51", "mindthefactor"):
        assert part in show(verdict)


def test_a_derivation_shows_hypotheses_names_notes_and_its_first_break(show):
    chain = derive.chain(alpha * r**2, where={r: x - 7}, given=[y > 5], title="A square")
    chain = chain.eq(alpha * (x**2 - 14 * x + 49), "open it").eq(x, "one slip").eq(y, "another")
    shown = show(chain)
    for part in ("Asquare", "refutedatstep2of3", "αpositive", "y>5", "r=x−7", "openit"):
        assert part in shown
    assert shown.count("firstbreak") == 1
    assert shown.index("oneslip") < shown.index("firstbreak") < shown.index("another")


def test_whatever_is_declared_and_may_matter_is_shown_as_given():
    n, k = sp.Symbol("n", even=True), sp.Symbol("k", integer=True, positive=True)
    f, p = sp.Function("f", positive=True), sp.IndexedBase("p", nonnegative=True)
    shown = repr(derive.check(k * f(x) * (2 + sp.cos(n)) + p[k], 0, ">"))
    assert "given: f positive, k positive integer, n even, p nonnegative" in shown


def test_a_long_value_in_a_result_is_shown_by_its_name():
    long, short = sum(sp.symbols("a:50")), x - 7
    chain = derive.chain(r, where={r: long, y: short}).eq(r).conclude({r: long, y: short})
    assert "result: r = r, y = x − 7" in repr(chain)


def test_an_approximation_shows_its_order_and_its_theorem(show):
    f = sp.Function("f")
    chain = derive.chain(f(x + y)).approx(f(x) + y * f(x).diff(x), derive.LittleO(y, 1))
    assert "o(y)asy→0" in show(chain)
    assert "Taylor" in show(chain)


def test_prose_is_never_markup(show):
    prose = "<i>50%&$5_a#1}{"
    chain = derive.chain(x, title=prose).then(x, prose).eq(x, prose)
    assert show(chain).count(prose) == 3
    assert "<i>" not in chain._repr_html_()


def test_a_notebook_that_strips_styles_is_left_with_the_text():
    verdict = derive.check(x**2, x * x)
    hidden, _, shown = verdict._repr_html_().rpartition("</div>")
    assert hidden.index('style="display: none"') < hidden.index("<math")
    assert visible(shown) == repr(verdict)


def test_a_chain_with_no_steps_prints(show):
    assert "0steps" in show(derive.chain(x))


@pytest.mark.parametrize("paragraphs", [False, True])
def test_latex_needs_no_font_beyond_those_of_pdflatex(paragraphs):
    chain = derive.chain(x).eq(x, "∂‖w‖²/∂wᵢ > x̄ − αᵀ")
    written = chain.latex(paragraphs=paragraphs)
    assert written.isascii()
    assert r"\text{w}{{}_{i}}\text{ }{>}\text{ }{\bar{x}}" in written
    assert ("aligned" in written) != paragraphs


def test_a_long_sum_is_broken_between_its_terms_in_latex():
    total = sum(sp.symbols("a:60"))
    lines = derive.check(total, total).latex().splitlines()
    assert sum(line.count("a_") for line in lines) == 120
    assert max(line.count("a_") for line in lines) < 20
