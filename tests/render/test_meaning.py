"""A reader who knows only the usual conventions gets the formula's value from its text."""

import cmath
import unicodedata

import sympy as sp
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from lark import Lark, Transformer, v_args

from derive.render.formula import latex, text
from derive.render.html import mathml

# The grammar has no reading for what people dispute, such as a/bc, a/b/c, √xy or x^yz.
READER = Lark(
    r"""
    start: sum
    ?sum: term | "−" term -> negate | sum " + " term -> add | sum " − " term -> subtract
    ?term: product | product "/" last -> divide
    ?product: last | run last -> times
    ?run: factor | run factor -> times
    ?factor: tight " "? | tight "·" | loose "·"
    ?last: tight | loose
    ?loose: atom "^" atom -> power | "√" LETTER -> root | "√" NUMBER -> root
    ?tight: atom | atom RAISED -> power | "√(" sum ")" -> root | "½" -> half
    ?atom: NUMBER | LETTER | "(" sum ")" | "exp(" sum ")" -> exp | "sin(" sum ")" -> sin
    NUMBER: /[0-9]+(?![0-9])/
    LETTER: /[abhα]/
    RAISED: /[⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁽⁾ᵃᵇʰ]+(?![⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁽⁾ᵃᵇʰ])/
    """
)
VALUES = {"a": 0.83, "b": 1.37, "h": 0.41, "α": 1.91}


@v_args(inline=True)
class Value(Transformer):
    NUMBER = staticmethod(float)
    LETTER = staticmethod(VALUES.get)
    start, exp, sin = staticmethod(complex), staticmethod(cmath.exp), staticmethod(cmath.sin)

    def RAISED(self, script):
        flat = unicodedata.normalize("NFKC", script).replace("+", " + ").replace("−", " − ")
        return read(flat.replace("( − ", "(−").replace(" − ", "−", flat.startswith(" ")))

    def negate(self, a):
        return -a

    def add(self, a, b):
        return a + b

    def subtract(self, a, b):
        return a - b

    def times(self, a, b):
        return a * b

    def divide(self, a, b):
        return a / b

    def power(self, a, b):
        return a**b

    def root(self, a):
        return a**0.5

    def half(self):
        return 0.5


def read(written):
    return Value().transform(READER.parse(written))


def value(expr):
    """The real value of the tree itself, if no part of it is huge or tiny."""
    if expr.is_Atom:
        return VALUES[expr.name] if expr.is_Symbol else float(expr)
    found = expr.func(*(sp.Float(value(arg)) for arg in expr.args))
    assume(found.is_real and 1e-3 < abs(found) < 1e3)
    return float(found)


def grow(parts):
    built = st.booleans()
    several = st.lists(parts, min_size=2, max_size=3)
    exponents = st.sampled_from([sp.S(e) for e in (-1, -1, -2, 2, sp.S.Half, -sp.S.Half)]) | parts
    return st.one_of(
        st.builds(lambda args, now: sp.Add(*args, evaluate=now), several, built),
        st.builds(lambda args, now: sp.Mul(*args, evaluate=now), several, built),
        st.builds(lambda base, power: sp.Pow(base, power, evaluate=False), parts, exponents),
        st.builds(lambda f, arg: f(arg, evaluate=False), st.sampled_from([sp.exp, sp.sin]), parts),
    )


NUMBERS = [*map(sp.Integer, (-3, -1, 1, 2, 12)), sp.S.Half, sp.Rational(-2, 3), sp.sqrt(2)]
LEAVES = [*sp.symbols(list(VALUES), positive=True), *NUMBERS]


@settings(max_examples=200)
@given(st.recursive(st.sampled_from(LEAVES), grow, max_leaves=9))
def test_the_text_has_the_value_of_the_tree(expr):
    assume(not expr.has(sp.E, sp.I, sp.zoo, sp.nan))
    expected = value(expr)
    assert cmath.isclose(read(text(expr)), expected, rel_tol=1e-6), text(expr)
    assert mathml(latex(expr)).startswith("<math")
