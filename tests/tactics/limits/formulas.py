"""Random formulas, and their values by means that share nothing with the core."""

import operator
import pickle
from functools import reduce
from random import Random

import sympy as sp
from flint import arb, fmpq
from hypothesis import given, settings
from hypothesis import strategies as st

from derive import replay
from derive.core.budget import GaveUp
from derive.search.premises import context_of
from derive.terms.claim import state

x = sp.Symbol("x", real=True)
NUMBERS = [sp.Rational(n) for n in ("1", "2", "3", "-1", "-2", "1/2", "-1/2", "3/2")]
SMOOTH = [
    sp.exp,
    sp.sin,
    sp.cos,
    sp.atan,
    sp.erf,
    sp.tanh,
    lambda u: sp.log(1 + u**2),
    lambda u: 1 / (2 + u**2),
    lambda u: sp.sqrt(1 + sp.exp(u)),
    lambda u: u**3,
]
SINGULAR = [
    sp.log,
    sp.sqrt,
    sp.Abs,
    sp.sign,
    sp.gamma,
    sp.digamma,
    sp.asin,
    lambda u: 1 / u,
    lambda u: 1 / u,
    lambda u: u ** sp.Rational(-1, 3),
    lambda u: sp.Max(u, x),
    lambda u: sp.exp(-1 / u),
    lambda u: sp.Abs(x) ** u,
]
_METHODS = {
    **{f: f.__name__ for f in (sp.exp, sp.log, sp.sin, sp.cos, sp.atan, sp.asin, sp.erf)},
    **{f: f.__name__ for f in (sp.tanh, sp.gamma, sp.sinh, sp.cosh)},
    sp.Abs: "__abs__",
    sp.sign: "sgn",
}


def formula(random, functions, depth):
    if depth == 0:
        return random.choice([x, x, x + random.choice(NUMBERS), random.choice(NUMBERS) * x])
    first = formula(random, functions, depth - 1)
    if random.random() < 0.55:
        return random.choice(functions)(first)
    second = formula(random, functions, random.randrange(depth))
    return random.choice([operator.add, operator.sub, operator.mul])(first, second)


def ball(expr, point):
    """An enclosure of ``expr`` where x is the ball ``point``; not finite outside its domain."""
    if expr == x:
        return point
    if expr.is_Rational:
        return arb(fmpq(expr.p, expr.q))
    if expr.is_number and not expr.args:
        named = {sp.pi: arb.pi, sp.E: arb.const_e, sp.EulerGamma: arb.const_euler}
        return named.get(expr, arb.nan)()
    args = [ball(arg, point) for arg in expr.args]
    if expr.is_Pow:
        return args[0] ** (int(expr.exp) if expr.exp.is_Integer else args[1])
    if isinstance(expr, sp.polygamma):
        n = int(expr.args[0])
        return (
            (-1) ** (n + 1) * arb.fac_ui(n) * arb(n + 1).zeta(args[1]) if n else args[1].digamma()
        )
    folds = {sp.Add: operator.add, sp.Mul: operator.mul, sp.Max: arb.max}
    if type(expr) in folds:
        return reduce(folds[type(expr)], args)
    method = "zeta" if isinstance(expr, sp.zeta) else _METHODS.get(type(expr))
    return getattr(args[0], method)() if method else arb.nan()


def resolved(limit):
    """The core's value for a limit, and the conditions that it asks for."""
    try:
        [value], conditions = context_of(state(limit, 0)).closed(limit)
    except GaveUp:
        return None, ()
    return value, conditions


def replayed(verdict):
    """Whether the claim is proved, by a proof that the core alone accepts again."""
    return bool(verdict) and bool(replay(pickle.loads(pickle.dumps(verdict.proof))))


def holds_for_random_cases(case, examples):
    """Run ``case``, which returns a fault, False or (if it tried nothing) None; count the tries."""
    outcomes = []

    @settings(max_examples=examples)
    @given(st.integers(0, 10**6))
    def run(seed):
        outcomes.append(case(Random(seed)))
        assert not outcomes[-1]

    run()
    return outcomes.count(False)
