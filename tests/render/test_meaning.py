"""A reader who knows only the usual conventions gets the formula's value from how it is printed."""

import math
import unicodedata

import sympy as sp
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from lark import Lark, Transformer, v_args

from derive.evaluator import NoValue, evaluate
from derive.render.formula import latex, text
from derive.render.html import mathml
from derive.terms.binding import fold

# An operator reaches to the end of its term. The grammars have no reading for what people
# dispute, such as a/bc, a/b/c, √xy, x^yz or 2½.
SHARED = r"""
    start: sum
    ?sum: term | _MINUS term -> negate | sum _PLUS term -> add | sum _LESS term -> subtract
    ?reach: SUM term -> total | PRODUCT term -> product | SLOPE term -> slope
    NUMBER: /[0-9]+(?![0-9])/
"""
TEXT = Lark(
    SHARED
    + r"""
    ?term: plain | plain "/" last -> divide | reach | run reach -> times
    ?plain: last | run last -> times
    ?run: factor | run factor -> times
    ?factor: tight " "? | tight "·" | loose "·"
    ?last: tight | loose
    ?loose: atom "^" atom -> power | "√" atom -> root
    ?tight: atom | atom RAISED -> power | "√(" sum ")" -> root | "½" -> half
    ?atom: NUMBER | LETTER | "(" sum ")" | "exp(" sum ")" -> exp | "sin(" sum ")" -> sin
         | "|" sum "|" -> size
    _MINUS: "−"
    _PLUS: " + "
    _LESS: " − "
    SUM: "Σᵢ₌₁ⁿ "
    PRODUCT: "Πᵢ₌₁ⁿ "
    SLOPE: "d/da " | "∂/∂a "
    LETTER: /[abhα]|xᵢ/
    RAISED: /[⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁽⁾ᵃᵇʰ]+(?![⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁽⁾ᵃᵇʰ])/
    """
)
LATEX = Lark(
    SHARED
    + r"""
    ?term: factor | reach | factor "\\cdot"? term -> times
    ?factor: atom | atom "^{" sum "}" -> power | "e^{" sum "}" -> exp | "\\sqrt{" sum "}" -> root
           | _FRACTION sum "}{" sum "}" -> divide | atom "^{" sum "/" NUMBER "}" -> rooted
    ?atom: NUMBER | LETTER | "(" sum ")" | "\\exp(" sum ")" -> exp | "\\sin(" sum ")" -> sin
         | "\\lvert" sum "\\rvert" -> size
    _FRACTION: /(?!(?<=[0-9])\\frac\{[0-9]+\}\{[0-9]+\})\\frac\{/
    _MINUS: "-"
    _PLUS: "+"
    _LESS: "-"
    SUM: "\\sum_{i=1}^{n}"
    PRODUCT: "\\prod_{i=1}^{n}"
    SLOPE: "\\frac{d}{da}" | "\\frac{\\partial}{\\partiala}"
    LETTER: /[abh]|\\alpha|x_\{i\}/
    """
)
a, b, h, alpha = sp.symbols("a b h alpha", positive=True)
i, n = sp.symbols("i n", integer=True)
x = sp.IndexedBase("x")
LETTERS = {
    written(letter): letter for letter in (a, b, h, alpha, x[i]) for written in (text, latex)
}
POINT = {a: 0.83, b: 1.37, h: 0.41, alpha: 1.91, n: 2, i: 3, x[1]: 0.7, x[2]: 1.6, x[3]: 1.2}


def kept(kind):
    """A constructor that leaves its arguments as they are."""
    return lambda *args: kind(*args, evaluate=False)


add, times, power, exp, sin, size = map(kept, (sp.Add, sp.Mul, sp.Pow, sp.exp, sp.sin, sp.Abs))


@v_args(inline=True)
class Tree(Transformer):
    NUMBER, LETTER = staticmethod(lambda n: sp.Integer(int(n))), staticmethod(LETTERS.get)
    add, times, power, exp, sin, size = map(staticmethod, (add, times, power, exp, sin, size))

    def RAISED(self, script):
        flat = unicodedata.normalize("NFKC", script).replace("+", " + ").replace("−", " − ")
        return read_text(flat.replace("( − ", "(−").replace(" − ", "−", flat.startswith(" ")))

    def start(self, whole):
        return whole

    def negate(self, u):
        return times(-1, u)

    def subtract(self, u, v):
        return add(u, times(-1, v))

    def divide(self, u, v):
        return times(u, power(v, -1))

    def rooted(self, u, top, bottom):
        return power(u, self.divide(top, bottom))

    def root(self, u):
        return power(u, sp.S.Half)

    def half(self):
        return sp.S.Half

    def total(self, _, body):
        return fold(sp.Sum, body, [(i, 1, n)])

    def product(self, _, body):
        return fold(sp.Product, body, [(i, 1, n)])

    def slope(self, _, body):
        return sp.Derivative(body, a, evaluate=False)


def read_text(written):
    return Tree().transform(TEXT.parse(written))


def read_latex(written):
    seen = written.replace(r"\left", "").replace(r"\right", "").replace(" ", "")
    return Tree().transform(LATEX.parse(seen))


def value(expr):
    return float(evaluate(expr, POINT))


def grow(parts):
    built, several = st.booleans(), st.lists(parts, min_size=2, max_size=3)
    exponents = st.sampled_from([sp.S(e) for e in (-1, -1, -2, 2, sp.S.Half, -sp.S.Half)]) | parts
    operators = st.sampled_from([Tree().total, Tree().product, Tree().slope])
    return st.one_of(
        st.builds(lambda args, now: sp.Add(*args, evaluate=now), several, built),
        st.builds(lambda args, now: sp.Mul(*args, evaluate=now), several, built),
        st.builds(power, parts, exponents),
        st.builds(lambda f, arg: f(arg), st.sampled_from([exp, sin, size]), parts),
        st.builds(
            lambda f, body: f(None, body),
            operators,
            parts.filter(lambda p: not (p.is_symbol or p.is_Derivative)),
        ),
    )


NUMBERS = [*map(sp.Integer, (-3, -1, 1, 2, 12)), sp.S.Half, sp.Rational(-2, 3), sp.sqrt(2)]


@settings(max_examples=120)
@given(st.recursive(st.sampled_from([a, x[i], b, h, alpha, *NUMBERS]), grow, max_leaves=9))
def test_text_and_latex_have_the_value_of_the_tree(expr):
    assume(not expr.has(sp.E, sp.I, sp.zoo, sp.nan))
    try:
        expected = value(expr)
    except NoValue:
        expected = math.nan
    assume(1e-9 < abs(expected) < 1e9)
    assert math.isclose(value(read_text(text(expr))), expected), text(expr)
    assert math.isclose(value(read_latex(latex(expr))), expected), latex(expr)
    assert mathml(latex(expr)).startswith("<math")
