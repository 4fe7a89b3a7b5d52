"""Real arithmetic by z3, with each atom an unknown of which some things are known."""

from __future__ import annotations

from functools import reduce
from itertools import combinations
from math import lcm
from operator import mul
from typing import Any

from derive.core.algebra.bits import ANY, NEG, NONNEG, POS, ZERO
from derive.core.algebra.calls import Call, Floor, Special
from derive.core.algebra.clauses import Literal
from derive.core.algebra.forms import NIL, Atom, Form, Number, ratio, size_of
from derive.core.algebra.kinks import STATES, Absolute, Kink
from derive.core.algebra.leaves import Entry, Variable
from derive.core.algebra.powers import Exp, Log, enclosure
from derive.core.algebra.quotients import Exponential, Polynomial, Radical, denominator_free
from derive.core.algebra.scope import Scope
from derive.core.algebra.workspace import spend
from derive.core.budget import GaveUp
from derive.core.functions import FUNCTIONS
from derive.tactics.rules.goal import Goal, surely_defined

_STEPS = 150_000  # z3's own count of work
_MAX_TERMS, _MAX_DEGREE, _MAX_ATOMS = 150, 16, 30
_LINEAR_ROOM = 10  # A piecewise linear problem may be so many times as large.
# z3 does not count all of its work with algebraic numbers. This is only ever a last resort.
_MILLISECONDS = 4_000


class Problem:
    """The facts of a scope, and more, in z3's terms. Integers are relaxed to reals,
    unless the problem is ``linear``.

    Of the ``forms``, only the ``certain`` ones are known to have values.
    """

    def __init__(self, scope: Scope, forms: list[Form], certain: list[Form], linear: bool) -> None:
        import z3

        self.z3, self.scope, self.linear = z3, scope, linear
        self.context = z3.Context()
        self.known: list[Any] = []
        self.unknowns: dict[Atom, Any] = {}
        self.steps: dict[Atom, int] = {}
        self.certain = set(surely_defined(certain, scope))
        self.described: list[Atom] = []
        # An atom with fractional exponents is a power of an unknown with whole ones.
        atoms = frozenset().union(*(form.inner for form in forms))
        within = (arg for atom in atoms for arg in atom.args if isinstance(arg, Form))
        for atom, exponent in (f for form in (*forms, *within) for m in form.terms for f in m):
            self.steps[atom] = lcm(self.steps.get(atom, 1), exponent.denominator)

    def number(self, value: Number) -> Any:
        return self.z3.RealVal(str(value), self.context)

    def has(self, value: Any, signs: int) -> Any:
        tests = value < 0, value == 0, value > 0
        if signs in (NONNEG, NEG | ZERO):
            return value >= 0 if signs == NONNEG else value <= 0
        return self.z3.Or(
            *(t for state, t in zip(STATES, tests, strict=True) if signs & state), self.context
        )

    def literal(self, form: Form, signs: int) -> Any:
        # Whole coefficients let z3 round a bound on integers.
        above, below = denominator_free(form * ratio(1, size_of(form.primitive[0])))
        plain = self.scope.shows(below, NONNEG)
        return self.has(
            self.value(above) if plain else self.value(above) * self.value(below), signs
        )

    def value(self, form: Form) -> Any:
        spend(300 * len(form.terms))
        terms = (
            reduce(mul, (self.power(*factor) for factor in m), self.number(c))
            for m, c in form.terms.items()
        )
        return sum(terms, self.number(0))

    def power(self, atom: Atom, exponent: Number) -> Any:
        count = exponent * self.steps.setdefault(atom, exponent.denominator)
        if count.denominator != 1 or size_of(count) > _MAX_DEGREE:
            raise GaveUp("the degree is too high for z3")
        value = reduce(mul, [self.unknown(atom)] * abs(int(count)))
        return value if count > 0 else 1 / value

    def unknown(self, atom: Atom) -> Any:
        if atom in self.unknowns:
            return self.unknowns[atom]
        if isinstance(atom, Polynomial):
            return self.value(atom.base())
        if isinstance(atom, Kink):
            u, (below, at, above) = self.value(atom.args[0]), map(self.value, atom.branches())
            self.unknowns[atom] = self.z3.If(u < 0, below, self.z3.If(u > 0, above, at))
            return self.unknowns[atom]
        name, whole = f"x{len(self.unknowns)}_{int(atom)}", self.linear and atom.is_integer()
        x = (
            self.z3.ToReal(self.z3.Int(name, self.context))
            if whole
            else self.z3.Real(name, self.context)
        )
        self.unknowns[atom] = x
        if isinstance(atom, Radical):
            base = self.value(atom.base())
            self.known += [x >= 0, self.z3.Implies(base >= 0, self.power(atom, 1) == base)]
        elif atom in self.certain or atom.defined(self.scope, None, False):
            self.described.append(atom)
            signs = POS if isinstance(atom, Exponential) else self.scope.sign(atom.form)
            self.known.append(self.has(x, signs))
            self.known += [self.literal(*bound) for bound in atom.bounds(self.scope)]
            self._describe(atom)
        return x

    def _describe(self, atom: Atom) -> None:
        """A number's enclosure, or a function's tangent at 0 or 1."""
        x, ball = self.unknowns[atom], enclosure(atom.form)
        if ball is not None and ball.is_finite() and abs(ball) < 2**64:
            ends = ((ball * 2**40).lower().floor(), (ball * 2**40).upper().ceil())
            low, high = (self.number(int(end.unique_fmpz())) / 2**40 for end in ends)
            self.known += [low <= self.power(atom, 1), self.power(atom, 1) <= high]
        elif isinstance(atom, Exp):
            u = self.value(atom.args[0]) / self.steps[atom]
            self.known += [x >= 1 + u, (u > 0) == (x > 1), (u == 0) == (x == 1)]
        elif isinstance(atom, Log):
            u = self.value(atom.args[0])
            self.known.append(self.z3.Implies(u > 0, self.z3.And(x <= u - 1, u * x >= u - 1)))

    def relate(self) -> None:
        """A function has one value at one point, and an increasing one keeps the order."""
        for a, b in combinations(list(self.described), 2):
            alike = (type(a), a.data, len(a.args)) == (type(b), b.data, len(b.args))
            if not alike or not all(isinstance(arg, Form) for arg in a.args + b.args):
                continue
            x, y = self.unknowns[a], self.unknowns[b]
            rising = isinstance(a, Special) and FUNCTIONS[a.data].monotone == 1
            if isinstance(a, Exp | Log) or rising:
                u, v = (self.value(c.args[0]) / self.steps[c] for c in (a, b))
                order = self.z3.And((u < v) == (x < y), (u == v) == (x == y))
                self.known.append(
                    self.z3.Implies(self.z3.And(u > 0, v > 0), order)
                    if isinstance(a, Log)
                    else order
                )
            elif isinstance(a, Call | Special) or (isinstance(a, Entry) and a.args[0] == b.args[0]):
                same = (self.value(u - v) == 0 for u, v in zip(a.args, b.args, strict=True))
                self.known.append(self.z3.Implies(self.z3.And(*same), x == y))


def by_arithmetic(goal: Goal) -> bool:
    """The facts and the goal's negation have no real solution."""
    if goal.form.atoms:
        return _unsolvable(goal.scope, goal.form, ANY - goal.allowed)
    return goal.scope.remembered(_unsolvable)


def _is_linear(form: Form) -> bool:
    """Whether it is linear in variables, entries and the sizes and floors of such forms."""
    parts = (form, *(atom.args[0] for atom in form.inner if isinstance(atom, Absolute | Floor)))
    plain = all(isinstance(atom, Variable | Entry | Absolute | Floor) for atom in form.inner)
    return plain and all(not m or (not m[1:] and m[0][1] == 1) for p in parts for m in p.terms)


def _unsolvable(scope: Scope, target: Form = NIL, signs: int = ZERO) -> bool:
    clauses: list[tuple[Literal, ...]] = [(fact,) for fact in scope.facts]
    for form in (target, *(fact for fact, _ in scope.facts)):
        clauses += scope.instances(form)
    # Only facts that are linked to the goal, through shared atoms, can bear on it.
    linked = set(target.inner)
    chosen: dict[tuple[Literal, ...], None] = {}
    count = -1
    while count < len(chosen):
        count = len(chosen)
        for clause in clauses:
            if not target.atoms or any(not linked.isdisjoint(form.inner) for form, _ in clause):
                chosen[clause] = None
                linked.update(*(form.inner for form, _ in clause))
    forms = [target, *(form for clause in chosen for form, _ in clause)]
    if not chosen and not target.atoms:
        return False
    linear = all(map(_is_linear, forms))
    room = _LINEAR_ROOM if linear else 1
    if sum(len(f.terms) for f in forms) > room * _MAX_TERMS or len(linked) > room * _MAX_ATOMS:
        return False
    spend(40_000)
    problem = Problem(
        scope, forms, [target, *(only[0][0] for only in chosen if len(only) == 1)], linear
    )
    z3 = problem.z3
    stated = [z3.Or(*(problem.literal(*literal) for literal in clause)) for clause in chosen]
    stated.append(problem.literal(target, signs))
    problem.relate()
    solver = (
        z3.Solver(ctx=problem.context)
        if linear
        else z3.Tactic("qfnra-nlsat", problem.context).solver()
    )
    solver.set(rlimit=room * _STEPS, timeout=_MILLISECONDS)
    solver.add(*stated, *problem.known)
    answer = solver.check()
    spend(400_000 if answer == z3.unknown else 0)
    return answer == z3.unsat
