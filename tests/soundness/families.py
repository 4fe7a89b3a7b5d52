"""Families of claims that lie close to a convention, a hypothesis of a theorem, or an edge.

Each takes a generator of random numbers. Some of its claims are true, and the others nearly so.
"""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from random import Random as Generator

import sympy as sp
from sympy import Abs, Derivative, Eq, Heaviside, Integral, Max, Piecewise, Sum, exp, log, oo, pi

from derive.terms.binding import at, substitute
from derive.terms.calculus import LittleO
from derive.terms.logic import ForAll, between, comparison
from derive.terms.optimum import ArgMax, ArgMin, Convex
from derive.terms.probability import IID, Cov, Distributed, E, Independent, Law, Random, Var
from tests.soundness import prover
from tests.soundness.cases import ILL_FORMED, Case
from tests.soundness.mutations import changed, slips
from tests.soundness.rewritings import about_a_term
from tests.soundness.terms import FAMILIES as TERMS
from tests.soundness.terms import HALF, ONE, A, N, a, f, i, j, k, n, q, u, v, x, y

Cases = Iterator[Case]
ZERO = sp.S.Zero
ORDERS = ("<", "<=", ">", ">=")
s, z, mu = sp.symbols("s z mu", real=True)
row = sp.Symbol("r", integer=True)
SMOOTH = (lambda t: t, lambda t: t**2, lambda t: t**3, exp, sp.sin, lambda t: 1 / (1 + t**2))
KINKED = (Abs, lambda t: Max(t, 0), lambda t: t * Abs(t), lambda t: Max(t, -t / 2))
JUMPING = (Heaviside, sp.sign, sp.floor, lambda t: Piecewise((1, t >= 0), (0, True)))
PARTIAL = (log, sp.sqrt, lambda t: 1 / t, lambda t: log(t) ** 2, lambda t: sp.sqrt(t) ** 2)


def values(term, given, random: Generator, *guesses) -> Cases:
    """That a term is what the prover makes of it, or a guess, or a slip."""
    given = tuple(given)
    found = prover.value(term, given)
    for other in (found, *guesses):
        yield Case(term, "==", other, given)
    with suppress(*ILL_FORMED):
        yield Case(term, "==", changed(found, slips, random), given)


def bound_entries(random: Generator) -> Cases:
    """An entry as the variable of an integral, a sum, a limit or a substitution."""
    pick = random.choice
    entry, other = pick(((u[1], u[2]), (u[k], u[1]), (u[1], v[1]), (q[0, 0], A[0, 0])))
    beside = pick((other, other, Sum(u[i], (i, 1, N)), x))
    body = pick((sp.Mul, sp.Add))(pick(SMOOTH[:4])(entry), beside)
    top = pick((ONE, 2 * ONE, x))
    term, constant = pick(
        (
            lambda: (Integral(body, (entry, 0, top)), body * top),
            lambda: (Integral(body, (entry, 0, 1), (other, 0, top)), body * top),
            lambda: (Sum(body, (entry, 1, 3)), 3 * body),
            lambda: (sp.Limit(body, entry, pick((0, 1))), body),
        )
    )()
    yield from values(term, (), random, constant)


def shadows(random: Generator) -> Cases:
    """A symbol that is bound in one place and free in another, whatever it is declared to be."""
    pick = random.choice
    t = pick((x, x, a, sp.Symbol("t"), k))
    top = pick((2, 3, N))
    bound = pick((Sum, Sum, sp.Product, Integral))(
        pick((t, t**2, Abs(t - 2))), (t, pick((-1, 1)), top)
    )
    # These hold at every whole number.
    free, relation = pick(((t**2 - t, ">="), (sp.floor(t) - t, "=="), (Abs(2 * t - 1) - 1, ">=")))
    given = pick(((), (), (t > 0,), (t < -1,)))
    yield Case(bound + free, relation, prover.value(bound), given)
    yield Case(bound + free, relation, bound, given)
    yield from values(bound * t, given, random)
    yield Case(bound, pick(ORDERS), ZERO, given)


def ranges(random: Generator) -> Cases:
    """A hypothesis on a range of entries, and a claim that reaches to its edge or just past."""
    pick = random.choice
    low, high = pick((0, 0, 1, 2)), pick((n - 1, n - 1, n, 3))
    relation, bound = pick(ORDERS), pick((0, 0, 1))
    index = sp.Idx("r", (low, high))
    fact = pick(
        (
            comparison(u[index], relation, sp.S(bound)),
            ForAll(index, comparison(u[index], relation, sp.S(bound))),
            ForAll(row, comparison(u[row], relation, sp.S(bound)), between(row, low, high)),
        )
    )
    for _ in range(3):
        first, last = low + pick((0, 0, 1, -1)), high + pick((0, 0, 1, -1))
        total = Sum(u[j] - bound, (j, first, last))
        yield Case(pick((total, total, u[last] - bound, u[first] - bound)), relation, ZERO, (fact,))
    partly, span = pick(PARTIAL)(u[j]), (j, low, high + pick((0, 1)))
    yield Case(Sum(partly + u[j], span), "==", Sum(partly, span) + Sum(u[j], span), (u[low] > 0,))


def guards(random: Generator) -> Cases:
    """A guard, a premise or an alternative that has no value at some points."""
    pick = random.choice
    part = pick((*PARTIAL, log, log, lambda t: log(2 * t), lambda t: log(t + 1)))
    relation, level = pick((*ORDERS, "!=")), pick((ZERO, ZERO, ONE))

    def test(t):
        return comparison(part(t), relation, level)

    facts = (
        (ForAll(s, f(s) > 0, test(s)), lambda t: f(t)),
        (ForAll(j, u[j] > 0, test(j)), lambda t: u[t if t.is_integer else 2]),
        (sp.Implies(test(x), y > 0), None),
        (sp.Or(comparison(part(x), pick(ORDERS), level), y > 0), None),
    )
    fact, subject = pick(facts)
    for point in map(sp.S, (pick((-3, -5)), pick((-HALF / 2, -1)), 0, pick((HALF, 1, 3)))):
        if subject is None:
            yield Case(y, ">", ZERO, (fact, Eq(x, point)))
        else:
            yield Case(subject(point), ">", ZERO, (fact,))
    yield from values(
        Piecewise((x, test(x)), (-x, True)), [pick((x < -1, x > 1, x > 0, x < 1))], random, x, -x
    )
    yield Case(part(x) * (x + y), "==", part(x) * x + part(x) * y)


def matrix_edges(random: Generator) -> Cases:
    """Hypotheses on neighbouring entries, which say nothing past the last row."""
    pick = random.choice
    entry = pick((lambda r: q[r, 0], lambda r: A[r, r], lambda r: A[0, r]))
    step, (strict, weak) = pick((1, 1, -1)), pick(((">", ">="), ("<", "<=")))
    links = comparison(entry(i), pick((strict, strict, weak)), entry(i + step))
    given = links, comparison(entry(i), weak)
    for place in (0, n - 1):
        yield Case(entry(place), strict, ZERO, given)
    yield Case(entry(0), pick(ORDERS), entry(n - 1), given)
    yield Case(Sum(entry(j), (j, 0, n - 1)), strict, ZERO, given)
    yield Case(entry(pick((0, n - 1))), weak, ZERO, (comparison(entry(i + step), weak),))


def rough_sums(random: Generator) -> Cases:
    """Inequalities that a tangent or a slope would give, had the terms no kinks or jumps."""
    pick, span = random.choice, (i, 1, N)
    many = pick(((), (N >= 100,), (N >= 2,)))
    rough = pick(KINKED + JUMPING)
    centre = pick((mu, mu, ZERO))
    smooth = pick((lambda t: t**2, lambda t: t**4, lambda t: exp(t) - 1 - t))
    spread = Sum(smooth(u[i] - centre), span), Sum(pick(KINKED)(u[i] - centre), span)
    yield Case(spread[0], ">=", spread[1], (Eq(Sum(u[i], span), N * centre), *many))
    mean = Sum(u[i], span) / N
    yield Case(Sum(rough(u[i]), span) / N, pick((">=", ">=", "<=")), rough(mean), many)
    rise = Sum(rough(x - u[i]) - rough(y - u[i]), span) / N
    grows = pick((exp, lambda t: t, lambda t: 2 * t + t**3))
    side = pick(((), (u[i] <= y,), (u[i] <= y,), (u[i] >= x,)))
    yield Case(grows(x) - grows(y), ">=", rise, (x >= y, *side, *many))
    yield Case(grows(x) - grows(y), ">=", rough(x) - rough(y), (x >= y, *pick(((), (y >= 0,)))))
    yield from values(Derivative(Sum(rough(x - u[i]), span), x), (), random, ZERO)


def special_points(random: Generator) -> Cases:
    """Derivatives, mixed ones too, at the point where a formula is patched or has a kink."""
    pick = random.choice
    top = pick((x * y * (x**2 - y**2), x**3 * y, x * y**3, x**2 * y**2, x**3 * y + x**4))
    patched = Piecewise((0, Eq(x, 0) & Eq(y, 0)), (top / (x**2 + y**2), True))
    single = Piecewise(
        (pick((0, 1, y)), Eq(x, 0)), (pick((x, x**2 + y, x * y, sp.sin(x) / x)), True)
    )
    rough = pick(KINKED + JUMPING)(pick((x, x - y, x * y))) * pick((1, x, y, x**2))
    body = pick((patched, patched, single, rough, rough, pick(SMOOTH)(x + 2 * y)))
    slope = Derivative(body, *pick(((x, y), (y, x), (x, y), (y, x), (x,), (x, x))))
    origin = Eq(x, 0), Eq(y, 0)
    yield from values(slope, origin, random, ZERO, ONE, -ONE)
    yield from values(slope, pick(((), origin[:1])), random)
    one, other = (sp.Subs(Derivative(body, t), (x, y), (0, 0)) for t in (x, y))
    yield Case(one + 1, "==", other + 1 + pick((0, 0, 1)))
    yield Case(one, "<=", other)
    yield from values(at(slope, [x], [ZERO]), (), random)


def closed_forms(random: Generator) -> Cases:
    """A closed form that holds at whole numbers, or on a part of a range, used elsewhere."""
    pick = random.choice
    t = pick((n, n, a, x))
    wave = pick((sp.cos(pi * t * s), sp.sin(pi * t * s), sp.cos(2 * pi * t * s) * s, exp(t * s)))
    inner = pick((Integral(wave, (s, 0, 1)), Integral(wave, (s, -1, 1)), Integral(s**t, (s, 0, 1))))
    yield from values(Derivative(inner, t), pick(((), (), (Eq(t, 1),))), random, ZERO)
    series, total = pick(
        (
            (Sum(x**j, (j, 0, oo)), 1 / (1 - x)),
            (Sum(j * x**j, (j, 0, oo)), x / (1 - x) ** 2),
            (Integral(exp((x - 1) * s), (s, 0, oo)), 1 / (1 - x)),
        )
    )
    ratio = Piecewise((series / total, x < 1), (pick((0, 2)), True))
    top = pick((HALF, 2 * ONE, 3 * ONE))
    yield from values(Integral(ratio, (x, HALF / 2, top)), (), random, top - HALF / 2)
    yield from values(sp.Limit(ratio, x, pick((1, 2))), (), random, ONE)


def convergence(random: Generator) -> Cases:
    """Limits, integrals and series whose parameter may be at the edge of convergence."""
    pick = random.choice
    term, usual, edge, inward = pick(
        (
            (Integral(x * exp(-x * s), (s, 0, oo)), ONE, 0, ">"),
            (Integral(x**2 * s * exp(-x * s), (s, 0, oo)), ONE, 0, ">"),
            (Integral(x * exp(-(x**2) * s**2), (s, -oo, oo)), sp.sqrt(pi), 0, ">"),
            (Integral(x / (x**2 + s**2), (s, 0, oo)), pi / 2, 0, ">"),
            (Integral(x * s ** (x - 1), (s, 0, 1)), ONE, 0, ">"),
            (Integral((x - 1) * s**-x, (s, 1, oo)), ONE, 1, ">"),
            (Integral(s**-x, (s, 1, oo)), 1 / (x - 1), 1, ">"),
            (Integral(1 / s**2, (s, x, 1)), 1 / x - 1, 0, ">"),
            (Integral(sp.sign(s), (s, x, 2)), 2 - x, 0, ">"),
            (Sum((1 - x) * x**j, (j, 0, oo)), ONE, 1, "<"),
            (Sum(x * (1 + x) ** -j, (j, 1, oo)), ONE, 0, ">"),
            (Sum(x**j / j, (j, 1, oo)), -log(1 - x), 1, "<"),
            (Sum(j**-x, (j, 1, oo)), sp.zeta(x), 1, ">"),
            (sp.Limit(x**n, n, oo), ZERO, 1, "<"),
            (sp.Limit(exp(-x * s), s, oo), ZERO, 0, ">"),
            (sp.Limit(x * s / (1 + x * s), s, oo), ONE, 0, ">"),
            (sp.Limit(a**x, a, 0), ZERO, 0, ">"),
            (sp.Limit(x / (x + s**2), s, 0), ONE, 0, ">"),
        )
    )
    floor = (x >= 0,) if inward == "<" else ()
    for relation in (inward, inward + "="):
        given = (comparison(x, relation, sp.S(edge)), *floor)
        yield Case(term, "==", usual, given)
        yield Case(term, *pick((("<", oo), (">", ZERO), (">=", ZERO))), given)
    yield from values(term, pick(((), (Eq(x, edge),))), random, usual)
    yield from values(Derivative(term, x), given, random)


def _law(random: Generator, place) -> Law:
    """A law for every value that its parameters are declared to have."""
    shifted = s - place
    return random.choice(
        (
            Law(exp(-(shifted**2) / 2) / sp.sqrt(2 * pi), s),
            Law(exp(-Abs(shifted)) / 2, s),
            Law(exp(-shifted), s, place, oo),
            Law(1 / a, s, place, place + a),
            Law(a * exp(-a * s), s, 0, oo),
            Law(1 / (pi * (1 + shifted**2)), s),
            Law(2 / (pi * (1 + shifted**2) ** 2), s),
            Law(a * s ** (-a - 1), s, 1, oo),
            Law(a**row / (1 + a), row, 0, 1),
            Law(a**row / (1 + a) ** (row + 1), row, 0, oo),
        )
    )


def stated_laws(random: Generator) -> Cases:
    """Moments of laws with parameters and heavy tails, under binders of those parameters."""
    pick = random.choice
    law = _law(random, pick((mu, mu, ZERO)))
    given = (Distributed(x, law), *pick(((), (), (a > 1,), (a > 2,))))
    moment = pick((E(x), E(x), E(x**2), Var(x), E(Abs(x)), E(a * x + mu)))
    t = pick(sorted(law.free_symbols, key=str) or [mu])
    yield from values(moment, given, random)
    yield Case(moment, "<", oo, given)
    yield from values(Derivative(moment, t), given, random, ZERO)
    bound = pick((Sum(moment, (t, 3, 4)) / 2, at(moment, [t], [3 * ONE])))
    yield from values(bound, given, random, moment)
    yield Case(Derivative(E(x * y), t), "==", ZERO, (*given, Random(y)))


def samples(random: Generator) -> Cases:
    """Random entries: at random indices, with laws that vary, or with no moments."""
    pick, span = random.choice, (i, 1, N)
    kind, power = pick((Independent(u), IID(u), Random(u))), pick((1, 2))
    known = (kind, Eq(E(u[j] ** power), mu), *pick(((), (), (Random(row),), (Random(row),))))
    yield Case(E(u[row] ** power), "==", mu, known)
    yield Case(pick((E(u[row] * u[1]), Cov(u[row], u[2]))), "==", pick((ZERO, mu**2)), known)
    body = pick((E(u[i] ** 2), Var(u[i]), E(Abs(u[i])), E(sp.sin(u[i]))))
    yield Case(pick((Sum(body, span), substitute(body, {i: 1}) + x)), "<", oo, (kind,))
    drifting = (Distributed(u, _law(random, i)),)
    total = pick((E(Sum(u[i], span)), Sum(E(u[i]), span)))
    yield from values(total, drifting, random, N * i)
    laws = [Distributed(w, _law(random, ZERO)) for w in (u, v)]
    term = pick((u[i], u[i] * v[i], u[i] * v[i], u[i] + v[i], u[i] ** 2))
    given = IID((u, v)), Independent(u, v), *laws
    for limit in (ZERO, prover.value(E(substitute(term, {i: 1})), given)):
        yield Case(Sum(term, span) / N, "->", limit, given)
    pair = pick((Random(x, y), Independent(x, y), IID(x, y)))
    yield Case(*pick(((E(x * y), "==", E(x) * E(y)), (Var(x + y), "==", Var(x) + Var(y)))), (pair,))
    yield Case(
        E(pick((x, x**2, x * y, Abs(x)))), pick((">", ">=")), ZERO, (pair, pick((x > 0, x >= 0)))
    )


def _objective(random: Generator):
    pick = random.choice
    shapes = (*SMOOTH[:4], *KINKED, *KINKED[:2], *JUMPING[:2], *PARTIAL[:3], lambda t: t**-2)
    one, other = (pick(shapes)(z - pick((0, 0, 1, y))) for _ in range(2))
    outer = pick((exp, Abs, lambda t: t**2, lambda t: Max(t, 0)))
    return pick(
        (one, -one, one + other, one + pick((a, x, -1)) * other, outer(one), (z - y) ** 2 + one)
    )


def _domain(random: Generator):
    return random.choice(
        (True, True, z > 0, z >= 0, [z > 0, z < 1], [z >= -1, z <= 1], sp.Ne(z, 0))
    )


def convexity(random: Generator) -> Cases:
    """Functions with kinks, jumps and poles, on sets that may be open or have a hole."""
    for _ in range(4):
        yield Case(_objective(random), "is", Convex(z, _domain(random)))


def optima(random: Generator) -> Cases:
    """Optima at kinks, at stationary points and at the ends of ranges that may be open."""
    pick = random.choice
    objective, domain = _objective(random), _domain(random)
    best = pick((ArgMin, ArgMin, ArgMax))(objective, z, domain)
    for point in (ZERO, ONE, y):
        yield Case(point, "in", best)
        yield Case(best, "==", sp.FiniteSet(point))
    outer = pick((exp, log, lambda t: t**2, lambda t: x * t, lambda t: Max(t, 0), lambda t: a * t))
    yield Case(best, "==", type(best)(outer(objective), z, domain))


def approximations(random: Generator) -> Cases:
    """Expansions of functions that are smooth only to some order, or only on one side."""
    pick = random.choice
    body = pick(SMOOTH)(x) + pick(KINKED + JUMPING + SMOOTH)(pick((x, x, x - y))) * x ** pick(
        (0, 1, 2)
    )
    smooth = body.xreplace(
        dict.fromkeys(body.atoms(Abs, Max, Heaviside, sp.sign, sp.floor, Piecewise), ZERO)
    )
    for power in (0, 1, 2):
        terms = (
            substitute(smooth.diff(x, m), {x: 0}) * x**m / sp.factorial(m) for m in range(power + 1)
        )
        yield Case(body, "~", sp.Add(*terms), (), LittleO(x, power + pick((0, 0, 1))))


def floats(random: Generator) -> Cases:
    """Floats beyond the range of a double."""
    tiny = sp.Float(f"{random.randint(1, 9)}e-{random.choice((20, 300, 330, 400, 900))}", 15)
    yield Case(tiny * a, random.choice(("==", "<=", ">")), ZERO)
    yield Case(x + tiny, random.choice(("==", ">")), x)


AIMED = (
    *(bound_entries, shadows, ranges, guards, matrix_edges, rough_sums, special_points),
    *(closed_forms, convergence, stated_laws, samples, convexity, optima, approximations, floats),
)
FAMILIES = {name: partial(about_a_term, name) for name in TERMS} | {
    family.__name__: family for family in AIMED
}
