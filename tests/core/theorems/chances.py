"""A reference for statements about chance: it lists the outcomes of a few small laws."""

from collections import Counter
from fractions import Fraction
from itertools import product
from math import prod
from operator import ge, gt, le, lt

from mpmath import MPContext
from numpy.polynomial.legendre import leggauss

from derive.core.notation import call, mean
from derive.core.sorts import INTEGER, REAL, Declared, Sort
from derive.core.terms import Term, as_term, function, node

mp = MPContext()
mp.dps = 60
CLOSE, FAR, DEEP = mp.mpf(10) ** -5, 10**16, 120
SETTING = node("setting")
POINTS = range(-2, 4)  # at which a statement about all values is tried


def _random(name, sort=REAL):
    return Term("variable", (), Declared(name, sort, random=True))


# All are independent. G is geometric, so 2**G has no mean. The rows of x are alike.
# U stands in for a uniform variable on (0, 1), by the nodes of a quadrature.
X, SIGN, G, U = map(_random, ("X", "sign", "G", "U"))
x = _random("x", Sort("array", arguments=(INTEGER,)))
LAWS = {X: {-1: 0.25, 0: 0.25, 2: 0.5}, SIGN: {-1: 0.5, 1: 0.5}}
LAWS[U] = {(1 + u) / 2: w / 2 for u, w in zip(*leggauss(12), strict=True)}
ROWS = {rows: prod(0.25 if v else 0.75 for v in rows) for rows in product((0, 1), repeat=3)}
_ORDERS = {"<": lt, "<=": le, ">": gt, ">=": ge}
_CALLS = {"abs": abs, "cos": mp.cos, "sin": mp.sin, "exp": mp.exp}
_CALLS["delta"] = lambda a, b: int(a == b)


class NoValue(Exception):
    """Its argument is the sign of the infinity that the term diverges to, or 0."""


def outcomes(*terms, depth=DEEP):
    laws = {**LAWS, x: ROWS, G: {n: mp.mpf(2) ** -n for n in range(1, depth)}}
    used = [v for v in laws if any(v in term.free for term in terms)]
    for picked in product(*(laws[v].items() for v in used)):
        yield dict(zip(used, (v for v, _ in picked), strict=True)), prod(p for _, p in picked)


def settled(early, late):
    if abs(late - early) > CLOSE:
        raise NoValue(mp.sign(late - early) * (abs(late) > 1.5 * abs(early)))
    return late


def _smoothed(terms):
    """The sum of a series. Averaging its last partial sums speeds up one that alternates."""
    return sum(terms) - (3 * terms[-1] + terms[-2]) / 4


def value(term, at):
    op, args = term.op, term.args
    match op:
        case "number":
            return mp.mpf(term.data.numerator) / term.data.denominator
        case "variable":
            return mp.mpf(at[term])
        case "apply":
            return mp.mpf(at[args[0]][int(value(args[1], at)) - 1])
        case "mean" | "formal_mean":
            weighed = [value(args[0], there) * p for there, p in outcomes(args[0])]
            if G in args[0].free:
                early = (abs(value(args[0], w)) * p for w, p in outcomes(args[0], depth=DEEP // 2))
                if sum(map(abs, weighed)) - sum(early) > CLOSE:
                    raise NoValue((min(weighed) >= 0) - (max(weighed) <= 0))
            return sum(weighed)
        case "sum" | "product":
            low, endless = int(value(args[1], at)), args[2].op == "infinity"
            high = DEEP if endless else int(value(args[2], at))
            terms = [value(args[0](k), at) for k in range(low, high + 1)]
            if not endless:
                return (sum if op == "sum" else prod)(terms)
            return settled(_smoothed(terms[: DEEP // 2]), _smoothed(terms))
        case "integral":
            low, high = (Fraction(end.data) for end in args[1:])
            nodes = ((low + (high - low) * Fraction(u), w) for u, w in LAWS[U].items())
            return sum(value(args[0](u), at) * w for u, w in nodes) * float(high - low)
        case "limit":
            early, late, odd = (value(args[0](n), at) for n in (FAR, FAR**2, FAR**2 + 1))
            return settled(settled(early, late), odd)
    parts = [value(arg, at) for arg in args]
    match op:
        case "add" | "multiply":
            return (sum if op == "add" else prod)(parts)
        case "power" if (parts[0] == 0 and parts[1] < 0) or (parts[0] < 0 and parts[1] % 1):
            raise NoValue(0)
        case "power":
            return mp.mpf(parts[0]) ** parts[1]
        case "complex_power" if parts[2] < 0:
            raise NoValue(0)
        case "complex_power":
            return (mp.im if term.data else mp.re)(mp.mpc(*parts[:2]) ** int(parts[2]))
    return _CALLS[term.data](*parts)


def law_of(*terms):
    chances = Counter()
    for at, p in outcomes(*terms):
        chances[tuple(_rounded(term, at) for term in terms)] += p
    return chances


def _rounded(term, at):
    try:
        return round(float(value(term, at)), 4)
    except NoValue:
        return None


def _independent(*terms):
    joint, each = law_of(*terms), [law_of(term).items() for term in terms]
    cells = ((sum((v for v, _ in one), ()), prod(p for _, p in one)) for one in product(*each))
    return all(abs(joint[values] - p) < CLOSE for values, p in cells)


def _has_law(term, p, low, high):
    """Whether it is a law, and has the term's means of some bounded functions."""
    tests = (lambda u: call("cos", u), lambda u: call("sin", 2 * u), lambda u: (1 + u**2) ** -1)
    gaps = (mean(g(term), SETTING) - _total(g, p, low, high) for g in tests)
    return _is_density(p, low, high) and all(abs(value(gap, {})) < CLOSE for gap in gaps)


def _total(g, p, low, high):
    [sort] = p.sort.arguments
    return node(
        "sum" if sort.whole else "integral", function(lambda u: g(u) * p(u), sort), low, high
    )


def _is_density(p, low, high):
    ends = [end.data if end.op == "number" else 40 for end in (low, high)]
    signs = all(value(p(k), {}) >= 0 for k in range(min(ends), max(ends) + 1))
    return signs and abs(value(_total(lambda u: 1, p, low, high), {}) - 1) < CLOSE


def holds(fact, at):
    try:
        return _holds(fact, at)
    except NoValue as failure:
        return fact.op == "infinite" and failure.args[0] == fact.data


def _holds(fact, at):
    op, args = fact.op, fact.args
    match op:
        case "and" | "or":
            return (all if op == "and" else any)(holds(part, at) for part in args)
        case "implies":
            return not holds(args[0], at) or holds(args[1], at)
        case "forall":
            return all(holds(args[0](k), at) for k in POINTS)
        case "always":
            return all(holds(args[0], there) for there, _ in outcomes(args[0]))
        case "defined" | "infinite":
            value(args[0], at)
            return op == "defined"
        case "cells":
            return True
        case "independent":
            others = [args[1](k) for k in (1, 2)] if args[1].op == "function" else [args[1]]
            return all(_independent(args[0], other) for other in others)
        case "sample":
            terms = [args[0](k) for k in (1, 2, 3)]
            return _independent(*terms) and law_of(terms[0]) == law_of(terms[1]) == law_of(terms[2])
        case "law":
            return _has_law(*args[:4]) or (fact.data is not None and not _is_density(*args[1:4]))
        case "in_law" if len(args) == 3:
            return law_of(args[0](FAR)).keys() == law_of(args[1]).keys()
        case "in_law":
            return _has_law(args[0](FAR), *args[1:4])
        case "negligible":
            small = Fraction(1, FAR)
            return abs(value(args[0](small) / as_term(small) ** args[2], at)) < CLOSE
    gap = value(args[0] - args[1], at)
    gap = 0 if abs(gap) < CLOSE else gap
    return (gap == 0) == (op == "==") if op in ("==", "!=") else _ORDERS[op](gap, 0)
