"""Real arithmetic by z3, with each atom an unknown of which some things are known."""

from __future__ import annotations

import signal
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import combinations
from math import lcm

from derive.core.algebra.bits import ANY, NEG, NONNEG, NONPOS, NONZERO, POS, ZERO
from derive.core.algebra.calls import Call, Special
from derive.core.algebra.clauses import Literal
from derive.core.algebra.forms import Atom, Form, Number, ratio, size_of
from derive.core.algebra.kinks import Kink
from derive.core.algebra.leaves import Entry
from derive.core.algebra.powers import Exp, Log, enclosure
from derive.core.algebra.quotients import Exponential, Polynomial, Radical, denominator_free
from derive.core.algebra.scope import Scope
from derive.core.algebra.workspace import spend
from derive.core.functions import FUNCTIONS
from derive.core.goals.conditions import evaluated
from derive.core.goals.evidence import primitive
from derive.core.goals.goal import Goal, require

_STEPS, _LINEAR_STEPS = 150_000, 1_500_000  # z3's own count of work
# z3 does not count all of its work with algebraic numbers. This is only ever a last resort.
_MILLISECONDS = 4_000
_MAX_DEGREE = 16
_RELATIONS = {NEG: "<", NONPOS: "<=", ZERO: "=", NONZERO: "distinct", NONNEG: ">=", POS: ">"}


def _number(value: Number) -> str:
    size = f"(/ {abs(value.numerator):d}.0 {value.denominator:d}.0)"
    return f"(- {size})" if value < 0 else size


def _has(value: str, signs: int) -> str:
    return f"({_RELATIONS[signs]} {value} 0.0)" if signs in _RELATIONS else str(signs > 0).lower()


class _Problem:
    """Clauses in SMT-LIB, with what is known of their atoms. Integers are relaxed unless asked."""

    def __init__(self, clauses: list[tuple[Literal, ...]], scope: Scope, integers: bool) -> None:
        self.scope, self.integers = scope, integers
        self.lines: list[str] = []
        self.names: dict[Atom, str] = {}
        self.described: list[Atom] = []
        # An alternative that does not hold need not have a value.
        self.valued = evaluated((only[0][0] for only in clauses if len(only) == 1), scope)
        # An atom with fractional exponents is a power of an unknown with whole ones.
        self.steps: dict[Atom, int] = {}
        forms = [form for clause in clauses for form, _ in clause]
        atoms = frozenset().union(*(form.inner for form in forms))
        within = (arg for atom in atoms for arg in atom.args if isinstance(arg, Form))
        for atom, exponent in (f for form in (*forms, *within) for m in form.terms for f in m):
            self.steps[atom] = lcm(self.steps.get(atom, 1), exponent.denominator)
        for clause in clauses:
            self.state(f"(or false {' '.join(self.literal(*literal) for literal in clause)})")
        for a, b in combinations(list(self.described), 2):
            self.relate(a, b)

    def state(self, *facts: str) -> None:
        self.lines += [f"(assert {fact})" for fact in facts]

    def literal(self, form: Form, signs: int) -> str:
        # Whole coefficients let z3 round a bound on integers.
        above, below = denominator_free(form * ratio(1, size_of(form.primitive[0])))
        if self.scope.shows(below, NONNEG):
            return _has(self.value(above), signs)
        return _has(f"(* {self.value(above)} {self.value(below)})", signs)

    def value(self, form: Form) -> str:
        spend(100 * len(form.terms))
        terms = (
            f"(* {_number(c)} {' '.join(self.power(*factor) for factor in m)})" if m else _number(c)
            for m, c in form.terms.items()
        )
        return f"(+ 0.0 {' '.join(terms)})" if form else "0.0"

    def power(self, atom: Atom, exponent: Number) -> str:
        count = exponent * self.steps.setdefault(atom, exponent.denominator)
        require(count.denominator == 1 and size_of(count) <= _MAX_DEGREE, "the degree is too high")
        value = f"(* 1.0 {' '.join([self.unknown(atom)] * abs(int(count)))})"
        return value if count > 0 else f"(/ 1.0 {value})"

    def unknown(self, atom: Atom) -> str:
        if atom in self.names:
            return self.names[atom]
        x = self.names[atom] = f"x{len(self.names)}"
        if isinstance(atom, Polynomial):
            self.lines.append(f"(define-fun {x} () Real {self.value(atom.base())})")
        elif isinstance(atom, Kink):
            u, below, at, above = map(self.value, (atom.args[0], *atom.branches()))
            chosen = f"(ite (< {u} 0.0) {below} (ite (> {u} 0.0) {above} {at}))"
            self.lines.append(f"(define-fun {x} () Real {chosen})")
        elif self.integers and atom.is_integer():
            self.lines.append(f"(declare-const n{x} Int) (define-fun {x} () Real (to_real n{x}))")
        else:
            self.lines.append(f"(declare-const {x} Real)")
        if isinstance(atom, Radical):
            base = self.value(atom.base())
            self.state(f"(>= {x} 0.0)", f"(=> (>= {base} 0.0) (= {self.power(atom, 1)} {base}))")
        elif not isinstance(atom, Polynomial | Kink):
            self.describe(atom, x)
        return x

    def argument(self, atom: Atom) -> str:
        """The argument at which the function has the value of the atom's unknown."""
        return self.value(atom.args[-1] * ratio(1, self.steps[atom]))

    def describe(self, atom: Atom, x: str) -> None:
        """Its sign and bounds; and a number's enclosure, or a function's tangent at 0 or 1."""
        if (atom, False) not in self.valued and not atom.defined(self.scope, None, False):
            return
        self.described.append(atom)
        self.state(_has(x, POS if isinstance(atom, Exponential) else self.scope.sign(atom.form)))
        self.state(*(self.literal(*bound) for bound in atom.bounds(self.scope)))
        ball = enclosure(atom.form)
        if ball is not None and ball.is_finite() and abs(ball) < 2**64:
            ends = (ball * 2**40).lower().floor(), (ball * 2**40).upper().ceil()
            low, high = (_number(ratio(int(end.unique_fmpz()), 2**40)) for end in ends)
            self.state(f"(<= {low} {self.power(atom, 1)} {high})")
        elif isinstance(atom, Exp):
            u = self.argument(atom)
            self.state(f"(>= {x} (+ 1.0 {u}))", _same_order(u, "0.0", x, "1.0"))
        elif isinstance(atom, Log):
            u = self.argument(atom)
            tangents = f"(<= {x} (- {u} 1.0)) (>= (* {u} {x}) (- {u} 1.0))"
            self.state(f"(=> (> {u} 0.0) (and {tangents}))")

    def relate(self, a: Atom, b: Atom) -> None:
        """A function has one value at one point, and an increasing one keeps the order."""
        alike = (type(a), a.data, len(a.args)) == (type(b), b.data, len(b.args))
        if not alike or not all(isinstance(arg, Form) for arg in a.args + b.args):
            return
        x, y = self.names[a], self.names[b]
        if isinstance(a, Exp | Log) or (isinstance(a, Special) and FUNCTIONS[a.data].monotone == 1):
            u, v = self.argument(a), self.argument(b)
            where = f"(and (> {u} 0.0) (> {v} 0.0))" if isinstance(a, Log) else "true"
            self.state(f"(=> {where} {_same_order(u, v, x, y)})")
        elif isinstance(a, Call | Special) or (isinstance(a, Entry) and a.args[0] == b.args[0]):
            same = (_has(self.value(u - v), ZERO) for u, v in zip(a.args, b.args, strict=True))
            self.state(f"(=> (and true {' '.join(same)}) (= {x} {y}))")


def _same_order(u: str, v: str, x: str, y: str) -> str:
    return f"(and (= (< {u} {v}) (< {x} {y})) (= (= {u} {v}) (= {x} {y})))"


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """Put Ctrl-C off until after the block. z3's wrappers and destructors would swallow it."""
    handler, caught = signal.getsignal(signal.SIGINT), []
    if threading.current_thread() is not threading.main_thread() or not callable(handler):
        yield
        return
    signal.signal(signal.SIGINT, lambda *arguments: caught.append(arguments))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if caught:
            handler(*caught[0])


def _answer(text: str, linear: bool) -> str:
    import z3

    context = z3.Context()
    solver = z3.Solver(ctx=context) if linear else z3.Tactic("qfnra-nlsat", context).solver()
    solver.set(rlimit=_LINEAR_STEPS if linear else _STEPS, timeout=_MILLISECONDS, ctrl_c=False)
    solver.add(z3.parse_smt2_string(text, ctx=context))
    return str(solver.check())


def hypotheses(goal: Goal) -> list[tuple[Literal, ...]]:
    """The facts, and the instances of clauses that bear on them or on the goal."""
    facts = goal.scope.facts
    forms = goal.form, *(form for form, _ in facts)
    return [*((fact,) for fact in facts), *(c for f in forms for c in goal.scope.instances(f))]


@primitive("real arithmetic (z3)", oracles=("z3",))
def arithmetic(goal: Goal, places: Sequence[int], linear: bool) -> Iterable[Goal]:
    """Some of the hypotheses, and the goal's negation, have no solution."""
    known, denial = hypotheses(goal), ((goal.form, ANY - goal.allowed),)
    spend(40_000)
    problem = _Problem([*(known[place] for place in places), denial], goal.scope, linear)
    with _interrupts_held():
        answer = _answer("\n".join(problem.lines), linear)
    spend(400_000 if answer == "unknown" else 0)
    require(answer == "unsat", "z3 does not rule out a counterexample")
    return ()
