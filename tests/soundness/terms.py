"""Seeded random terms and hypotheses, small enough for the prover to have a chance."""

from random import Random as Generator

import sympy as sp
from sympy.matrices.expressions.matexpr import MatrixElement

from derive.terms.binding import at, over, substitute
from derive.terms.calculus import Gradient, Hessian
from derive.terms.logic import ForAll
from derive.terms.matrices import Semidefinite
from derive.terms.probability import IID, Constant, Cov, E, Independent, Random, Var

x, y = sp.symbols("x y", real=True)
a, b = sp.symbols("a b", positive=True)
c = sp.Symbol("c", nonnegative=True)
t = sp.Symbol("t")
N, M, k, n, m = sp.symbols("N M k n m", integer=True, positive=True)
i, j, l = sp.symbols("i j l", integer=True)
u, v, W = (sp.IndexedBase(name, real=True) for name in "uvW")
p = sp.IndexedBase("p", positive=True)
f, g = sp.Function("f", real=True), sp.Function("g", real=True)
A, B = sp.MatrixSymbol("A", n, n), sp.MatrixSymbol("B", n, n)
X, q, r = sp.MatrixSymbol("X", n, m), sp.MatrixSymbol("q", n, 1), sp.MatrixSymbol("r", m, 1)
HALF, ONE = sp.S.Half, sp.S.One
NUMBERS = [sp.S(value) for value in (0, 1, 1, 2, 2, 3, -1, -1, -2)] + [HALF, -HALF, 3 * HALF]
SMOOTH = (sp.exp, sp.exp, sp.log, sp.log, sp.sqrt, sp.sin, sp.cos, sp.tanh, sp.cosh, sp.atan, f, g)
SPECIAL = (
    sp.erf,
    sp.erfc,
    sp.gamma,
    sp.loggamma,
    sp.digamma,
    sp.factorial,
    sp.asinh,
    sp.tan,
    sp.LambertW,
)
KINKS = (sp.Abs, sp.Abs, sp.sign, sp.Heaviside, sp.floor)
RELATIONS = (sp.Lt, sp.Le, sp.Gt, sp.Ge, sp.Lt, sp.Ge, sp.Eq, sp.Ne)
PARTIAL = (sp.log, sp.sqrt, sp.asin, lambda z: 1 / z, lambda z: z**y, lambda z: z**-N)
FAMILIES = (
    *("scalars", "kinks", "sums", "derivatives", "entries", "matrices", "analysis"),
    *("binders", "logic", "sequences", "functions", "moments", "tables"),
)
LINEAR = ("matrices", "tables")
INDEXED = ("sums", "entries", "sequences")


class Terms:
    """Terms of one family. ``indices`` are the indices that are bound around a term."""

    def __init__(self, random: Generator, family: str):
        self.random, self.family = random, family
        self.pick = random.choice
        self.reals = random.sample([x, x, y, a, b, c, t], 3)
        self.kinky = family == "kinks" or random.random() < 0.25

    def chance(self, probability):
        return self.random.random() < probability

    def term(self):
        depth = self.pick((2, 2, 3))
        if self.family == "sums":
            return self.pick((self.repeated, self.repeated, self.scalar))(depth, ())
        if self.family == "derivatives":
            return self.derivative(depth)
        if self.family == "entries":
            wrt = self.pick((u[k], u[k], u[1], u[N], u[k + 1], p[k], W[k, l], W[k, k], x))
            again = [self.pick((wrt, u[l]))] if self.chance(0.2) else []
            return sp.Derivative(self.repeated(2, ()), wrt, *again)
        if self.family in LINEAR:
            return self.linear(depth)
        if self.family == "analysis":
            return self.analytic()
        if self.family == "binders":
            return self.binder(2)
        if self.family == "moments":
            return self.moment()
        return self.scalar(depth if self.family in ("scalars", "kinks") else depth - 1)

    def index(self, indices):
        index = self.pick([*indices, *indices, *indices, k, ONE, N] if indices else [k, ONE, N, l])
        return self.pick((index,) * 7 + (index + 1, index - 1, N + 1 - index, 2 * index))

    def leaf(self, indices):
        if self.family == "functions" and self.chance(0.6):
            return self.call(self.pick((*self.reals, sp.S.Zero, ONE, -x)))
        if self.family in INDEXED and self.chance(0.75):
            one, other = self.index(indices), self.index(indices)
            entries = u[one], u[one], v[one], p[one], W[one, other]
            return self.pick((*entries, *entries, one, sp.KroneckerDelta(one, other), N))
        if self.family in LINEAR and self.chance(0.4):
            return self.form(1)
        return self.pick(NUMBERS if self.chance(0.25) else self.reals)

    def scalar(self, depth, indices=()):
        if depth <= 0 or self.chance(0.12):
            return self.leaf(indices)

        def part():
            return self.scalar(depth - 1, indices)

        roll = self.random.random()
        if self.family in ("sums", "entries") and len(indices) < 2 and self.chance(0.25):
            return self.repeated(depth, indices)
        if self.kinky and self.chance(0.35):
            if roll < 0.4:
                return self.pick(KINKS)(part())
            if roll < 0.7:
                return self.pick((sp.Max, sp.Min))(part(), part())
            condition = self.pick(RELATIONS)(self.scalar(1, indices), self.leaf(indices))
            return sp.Piecewise((part(), condition), (part(), True))
        if roll < 0.28:
            return part() + self.pick((1, 1, -1)) * part()
        if roll < 0.55:
            return part() * part() ** self.pick((1, 1, 1, -1))
        if roll < 0.75:
            return part() ** self.pick((2, 2, 3, -1, -2, HALF, ONE / 3, self.leaf(indices), N))
        return self.pick(SPECIAL if self.chance(0.12) else SMOOTH)(part())

    def repeated(self, depth, indices):
        # The index may shadow an outer one, or be the free index of the claim.
        index = self.pick((i, i, j, j, k) if indices else (i, i, i, i, k))
        outer = [*indices, k]
        low = self.pick((1, 1, 1, 1, 1, 0, 0, 2, self.pick(outer), self.pick(outer) + 1))
        high = self.pick(
            (N, N, N, N, N, M, N - 1, N + 1, 3, self.pick(outer), self.pick(outer) - 1)
        )
        kind = sp.Product if self.chance(0.2) else sp.Sum
        return over(kind, self.scalar(depth - 1, (*indices, index)), (index, low, high))

    def derivative(self, depth):
        variable = self.reals[0]
        node = sp.Derivative(
            self.scalar(depth), variable, *self.random.sample(self.reals, self.chance(0.3))
        )
        if self.chance(0.3):
            return at(node, [variable], [self.pick((sp.S.Zero, ONE, self.scalar(1)))])
        return node * self.leaf(()) if self.chance(0.2) else node

    def table(self, rows, columns, depth):
        """Slices, blocks and matrices given by a rule, of which few are square."""
        source = self.matrix(self.pick((n, m)), self.pick((n, m, ONE)), depth - 1)
        down, across = self.pick((0, 0, 1)), self.pick((0, 0, 0, 1))
        deltas = sp.KroneckerDelta(i, j + across), sp.KroneckerDelta(i, j) * u[i]
        entries = (MatrixElement(source, *place) for place in ((i + down, j), (j, i), (i, 0)))
        triangle = sp.Piecewise((1, i <= j), (0, True))
        rule = self.pick((*deltas, *entries, triangle, u[i] * v[j], i + j))
        tall = sp.BlockMatrix([[self.matrix(size, columns, depth - 1)] for size in (n, m)])
        wide = sp.BlockMatrix([[self.matrix(rows, size, 0) for size in (n, m)]])
        made = (
            lambda: sp.FunctionMatrix(rows, columns, sp.Lambda((i, j), rule)),
            lambda: sp.MatrixSlice(source, (down, down + rows), (across, across + columns)),
            lambda: wide * tall,
            lambda: sp.MatrixSlice(tall, (down, down + rows), (0, columns)),
            lambda: sp.DiagonalOf(self.matrix(rows, rows, depth - 1)) * sp.OneMatrix(1, columns),
            lambda: sp.HadamardPower(self.matrix(rows, columns, depth - 1), 2),
        )
        return self.pick(made + made[:2])()

    def matrix(self, rows, columns, depth):
        if self.family == "tables" and depth > 0 and self.chance(0.45):
            return self.table(rows, columns, depth)
        if depth <= 0:
            named = [z for y in (A, B, X, q, r) for z in (y, y.T) if z.shape == (rows, columns)]
            if self.chance(0.12) or not named:
                return sp.Identity(rows) if rows == columns else sp.OneMatrix(rows, columns)
            return self.pick(named)

        def part(shape=(rows, columns)):
            return self.matrix(*shape, depth - 1 - self.chance(0.3))

        roll, inner = self.random.random(), self.pick((n, n, n, m, ONE))
        if roll < 0.42:
            return part((rows, inner)) * part((inner, columns))
        if roll < 0.6:
            return part() + self.pick((1, -1, x, a)) * part()
        if roll < 0.7:
            return sp.Transpose(part((columns, rows)))
        if roll < 0.86 and rows == columns:
            return self.pick((sp.Inverse, sp.Inverse, lambda z: sp.MatPow(z, 2)))(part())
        if roll < 0.9 and rows == columns:
            return sp.DiagMatrix(part((rows, ONE)))
        if roll < 0.95:
            return sp.HadamardProduct(part(), part())
        return part().applyfunc(sp.Lambda(t, self.pick((sp.exp(t), t**2, abs(t), 1 / (1 + t**2)))))

    def form(self, depth):
        """A scalar that is made of matrices."""
        size = self.pick((n, n, n, m, ONE))
        square = self.matrix(size, size, depth)
        if self.chance(0.12):
            return MatrixElement(square, *self.pick([(0, 0), (k, 0)]))
        determinant = sp.Determinant(square)
        return self.pick((sp.Trace(square),) * 3 + (determinant, sp.log(determinant)))

    def linear(self, depth):
        roll = self.random.random()
        if roll < 0.3:
            return self.matrix(self.pick((n, n, m)), self.pick((n, n, m, ONE)), depth)
        scalar = self.form(depth) if self.chance(0.6) else self.scalar(2)
        if roll < 0.6:
            return scalar
        if roll < 0.7:
            return sp.Derivative(scalar, x)
        return Hessian(scalar, q) if roll < 0.77 else Gradient(scalar, self.pick((A, X, q, r)))

    def analytic(self):
        self.reals = [x, x, a]
        body, roll = self.scalar(self.pick((1, 2, 2))), self.random.random()
        if roll < 0.4:
            point = self.pick((0, 0, 1, sp.oo, -sp.oo))
            if self.chance(0.5) and point == 0:
                body = (body - substitute(body, {x: 0})) / x ** self.pick((1, 2))
            return sp.Limit(body, x, point, self.pick(("+", "-", "+-")))
        if roll < 0.6:
            return over(sp.Integral, body, (x, self.pick((0, 1, -1, y)), self.pick((1, 2, a))))
        if roll < 0.8:
            weight = self.pick(
                (sp.exp(-b * x), sp.exp(-(x**2)), x**y * sp.exp(-x), x**y, 1 / (1 + x**2))
            )
            ends = self.pick(((0, sp.oo), (-sp.oo, sp.oo), (1, sp.oo), (0, 1)))
            return over(sp.Integral, self.pick((body, x, x**2, ONE)) * weight, (x, *ends))
        weight = self.pick((y**i, a**i / sp.factorial(i), 1 / i**y, (-1) ** i, 1 / (i * (i + 1))))
        factor = substitute(self.pick((body, x, ONE)), {x: i})
        return over(sp.Sum, factor * weight, (i, self.pick((0, 1, 2)), sp.oo))

    def call(self, argument):
        order = self.pick((0, 0, 1, 1, 2))
        function = self.pick((f, f, f, g))
        return at(function(t).diff(t, order), [t], [argument]) if order else function(argument)

    def binder(self, depth):
        """Binders in binders, whose variables shadow free ones, over ranges that may be empty."""
        bound = self.pick([z for z in self.reals if z != c] or [x])
        inner = self.binder(depth - 1) if depth > 1 and self.chance(0.5) else self.scalar(1)
        edge = self.pick(PARTIAL)(self.pick((*self.reals, bound + self.pick(self.reals))))
        body = self.pick((inner, inner * edge, inner * edge, inner + edge))
        ends = [self.pick((sp.S.Zero, ONE, *self.reals)) for _ in range(2)]
        counts = self.pick(((1, N - 1), (k, N), (N + 1, M), (1, l), (l, k)))
        made = self.pick(
            (
                lambda: over(self.pick((sp.Sum, sp.Product)), body, (i, *counts)),
                lambda: over(sp.Sum, substitute(body, {bound: u[i]}), (i, *counts)),
                lambda: over(sp.Integral, body, (bound, *ends)),
                lambda: sp.Limit(body, bound, self.pick((0, 0, 1, sp.oo)), self.pick("+-")),
                lambda: sp.Derivative(body, bound),
                lambda: at(body, [bound], ends[:1]),
                lambda: sp.Trace(A.applyfunc(sp.Lambda(bound, body))),
                lambda: sp.Piecewise((body, self.relation()), (self.leaf(()), True)),
            )
        )()
        return made * self.pick((1, 1, edge))

    def moment(self):
        def variable():
            entry = u[self.pick((1, 2, k))]
            total = over(sp.Sum, self.pick((u[i], u[i] ** 2, u[i] * v[i], x * u[i])), (i, 1, N))
            one, other = (self.pick((x, x, y, a, entry, total)) for _ in range(2))
            inner = self.pick((E, Var))(other)
            return self.pick(
                (one, one * other, (one + other) ** 2, one - inner, one * inner, abs(one), f(one))
            )

        def one():
            return self.pick((E, E, Var, lambda z: Cov(z, variable())))(variable())

        return self.pick(
            (
                one,
                lambda: one() * one(),
                lambda: one() - one(),
                lambda: sp.Derivative(one(), self.pick((a, y))),
                lambda: at(one(), [y], [self.pick((x, a))]),
            )
        )()

    def relation(self):
        left = self.scalar(self.pick((0, 0, 1)))
        if self.family == "logic" and self.chance(0.5):
            left = self.pick(PARTIAL)(left)
        return self.pick(RELATIONS)(left, self.leaf(()))

    def recurrence(self):
        now = self.pick((j, j, sp.Symbol("s", integer=True, nonnegative=True)))
        array, factor = self.pick((u, u, v, p)), self.pick((*self.reals, HALF, -1, 2))
        push = self.pick((0, 1, v[now], u[now - 1], now, array[now] ** 2))
        kind = self.pick((sp.Eq, sp.Eq, sp.Eq, sp.Le, sp.Gt))
        guard = self.pick((sp.true, now >= 1, now >= k, (now >= 0) & (now < N)))
        return ForAll(now, kind(array[now + 1], factor * array[now] + push), guard)

    def law(self):
        """What is said of a function at every point."""
        s, slope = sp.Symbol("s", real=True), sp.Derivative(f(t), t)
        kind, guard = self.pick(RELATIONS[:7]), self.pick((sp.true, sp.true, t > 0, t < x))
        single = kind(self.call(t), self.pick((0, a, t, self.call(t), -f(-t), x * f(t))))
        pairs = (f(s) >= f(t) + slope * (s - t), abs(f(s) - f(t)) <= a * abs(s - t))
        double = ForAll((s, t), self.pick((*pairs, sp.Implies(s < t, f(s) <= f(t)))))
        return self.pick((ForAll(t, single, guard),) * 3 + (double,))

    def hypotheses(self):
        least = self.family in ("logic", "sequences", "functions")
        facts = [self.hypothesis() for _ in range(self.pick((least, least, 1, 1, 2)))]
        if self.family == "moments":
            facts += [self.pick((Random(x, y), Independent(x, y), Random(x))), Constant(a)]
            facts.append(
                self.pick((IID(u), IID((u, v)), Independent(u), Random(u), Independent(u, v)))
            )
        return [fact for fact in facts if not isinstance(fact, sp.logic.boolalg.BooleanAtom)]

    def hypothesis(self):
        if self.family == "moments":
            return self.pick((sp.Eq(E(x), 0), sp.Eq(Cov(x, y), 0), x > 0, sp.Eq(E(u[j]), a)))
        if self.family == "logic":
            join = self.pick((sp.Or, sp.Or, sp.Implies, sp.Nand, sp.Xor, sp.Equivalent))
            return join(self.relation(), self.relation())
        if self.family == "sequences" and self.chance(0.8):
            return self.recurrence()
        if self.family == "functions" and self.chance(0.8):
            return self.law()
        if self.family in LINEAR and self.chance(0.85):
            square = self.pick((A, A, B))
            stated = sp.Q.symmetric, sp.Q.positive_definite, sp.Q.invertible, sp.Q.orthogonal
            equations = (
                (X.T * X, sp.Identity(m)),
                (A * A, A),
                (A * B, B * A),
                (A * q, a * q),
                (m, n),
            )
            facts = [*(name(square) for name in stated), Semidefinite(square)]
            return self.pick([*facts, *facts, *(sp.Eq(*pair) for pair in equations)])
        if self.family in INDEXED and self.chance(0.85):
            entry = self.pick((u[j] > 0, u[j] <= v[j], p[j] < 1, sp.Eq(u[j] ** 2, u[j])))
            guard = self.pick((sp.true, (j >= 1) & (j <= N), (j >= 2) & (j < N)))
            total = sp.Eq(over(sp.Sum, self.pick((u[i], p[i])), (i, 1, N)), self.pick((1, 1, N)))
            ranges = k <= N, k <= N, k < N, N >= 2, M <= N, sp.Ne(k, l), l >= 1, k >= 2
            return self.pick(
                (*ranges, total, total, ForAll(j, entry, guard), ForAll(j, entry, guard))
            )
        if self.chance(0.1):
            return ForAll(t, self.pick((f(t) > 0, sp.Derivative(f(t), t) >= 0)))
        return self.relation()
