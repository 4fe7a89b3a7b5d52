import itertools
import random
import unicodedata

import pytest

from derive import check_latex
from derive.notes import limits
from derive.notes.syntax.document import Formula
from derive.notes.syntax.layout import statements
from derive.notes.syntax.macros import Macros
from derive.notes.syntax.tree import Node, show


@pytest.mark.parametrize(
    ("latex", "read_as"),
    [
        (r"a + \frac{1}{2} {w}_{k} + b", "a + (1/2)·w_k + b"),
        (r"p(1-p)", "p·(1 − p)"),
        (r"x^23", "x^2·3"),
        (r"\frac12 x", "(1/2)·x"),
        (r"\sin x \cos x", "sin(x)·cos(x)"),
        (r"\sum_i a_i + b_i + c", "Σ_i(a_i + b_i) + c"),
        (r"\sum_j - p_j \log p_j", "Σ_j(−p_j·log(p_j))"),
        (r"a |x| + p(y|x)", "a·|x| + p(y | x)"),
        (r"||\mathbf{W x}||_2^2", "‖𝐖·𝐱‖_2^2"),
        (r"\hat{y_i} \, \bar x \; .", "ŷ_i·x̄"),
        (r"{n \choose k} \tag{3}", "binom(n, k)"),
        (r"\nabla f(x)^\top d", "∇(f(x))^⊤·d"),
        (r"\frac{\partial^2 f}{\partial x \partial y}", "∂/∂x ∂/∂y(f)"),
        (r"\mathop{\arg\min}\limits_{w} f(w) + g(w)", "argmin_w(f(w) + g(w))"),
        (r"x_1 + \cdots + x_n", "Σ_{ι = 1}^n(x_ι)"),
        (r"\int_0^1 x \, \mathrm{d}x", "∫_0^1(x) dx"),
    ],
)
def test_notation_is_grouped_as_a_reader_would(latex, read_as):
    (step,) = check_latex(latex).steps
    assert step.read_as == unicodedata.normalize("NFD", read_as)


@pytest.mark.parametrize(
    ("latex", "cause"),
    [
        (r"1 + 1 = 2 + \unheardof", r"\unheardof"),
        (r"1 + 1 = (2", "never closes"),
        (r"1 + 1 = 2 +", "not expected"),
        (r"1 + 1 = \frac{2}", "lacks its argument"),
        (r"1 + 1 = 2 @", "@"),
        ("x = " + "(" * 500 + "x" + ")" * 500, "limit"),
        ("x = " + "{" * 5000 + "x" + "}" * 5000, "limit"),
        ("x = " + r"\sqrt" * 5000 + " x", "limit"),
        ("x = " + "x+" * limits.MAX_TOKENS * 2 + "x", "limit"),
        ("x = " + "9" * 10_000, "limit"),
        (r"\newcommand{\a}{\a\a} x = \a", "limit"),
    ],
    ids=range(11),
)
def test_a_formula_is_read_whole_or_is_unread_with_the_cause(latex, cause):
    first, second = check_latex(f"$${latex}$$\n\n$$2 + 2 = 5$$").steps
    assert (first.status, second.status) == ("unread", "refuted")
    assert cause in first.reason


@pytest.mark.parametrize(
    "side",
    [
        "9^{9^{9^9}}",
        "e^{e^{e^{e^{10}}}}",
        "(10^{9})!",
        r"\Gamma(10^{9})",
        "(2x)^{10^9}",
        r"\binom{10^9}{10^8}",
    ],
)
def test_a_huge_number_meets_the_limit(side):
    (step,) = check_latex(f"{side} = 1 + 1").steps
    assert step.status == "unknown"
    assert "limit" in step.reason


def test_definitions_that_double_in_size_meet_the_limit():
    names = [f"a_{{{n}}}" for n in range(1, 13)]
    doubling = [
        f"$${new} = {old} {old} + {old} + {old}$$" for old, new in itertools.pairwise(names)
    ]
    step = check_latex("\n\n".join([*doubling, f"$$2 {names[-1]} + 1 = 3 + a_1 a_1$$"])).steps[-1]
    assert step.status == "unknown"
    assert "symbols long" in step.reason


SOUP = (
    r"x y i n 1 2 0.5 + - = = ^ _ { } ( ) [ ] | \| , ' ! / & \\ \frac \sum \int d \log \hat \cdot "
    r"\mathbf \left( \right) \partial \nabla \dots \text{if} \begin{cases} \end{cases} \le \in E "
    r"\top \max \lim \to \quad \sqrt \begin{bmatrix} \end{bmatrix} \mathbb{R} 的 % #1 \def"
)
PIECES = SOUP.split()


def test_random_pieces_are_parsed_or_refused_and_lose_no_name():
    chance, parsed = random.Random(0), 0
    for _ in range(4000):
        pieces = chance.choices(PIECES, k=chance.randint(1, 9))
        try:
            found = statements(Formula(" ".join(pieces), 1, True), Macros())
        except limits.Unread:
            continue
        sides = [side for statement in found for side in statement.sides]
        if all(isinstance(side, Node) for side in sides) and not {"%", r"\def", r"\mathbf"} & {
            *pieces
        }:
            parsed += 1
            assert " ".join(map(show, sides)).count("y") == pieces.count("y"), pieces
    assert parsed > 200


def test_damaged_formulas_never_break_the_linter():
    chance = random.Random(1)
    seeds = [
        r"\sum _ { i = 1 } ^ n ( x _ i - y ) ^ 2 = n y",
        r"\frac { \partial } { \partial x } \log ( 1 + x ) = \frac { 1 } { x }",
        r"\| \mathbf x - y \| ^ 2 \le x ^ \top y",
        r"f ( x ) = \max ( 0 , x ) \quad f ' ( x ) = E [ x ]",
    ]
    for _ in range(120):
        pieces = chance.choice(seeds).split()
        pieces[chance.randrange(len(pieces))] = chance.choice(PIECES)
        for step in check_latex(f"$${' '.join(pieces)}$$").steps:
            assert "failed on it" not in step.reason, pieces
