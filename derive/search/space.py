"""What a claim's points are made of: its variables, their domains, and the places worth a visit."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import sympy as sp
from flint import fmpq
from sympy.concrete.expr_with_limits import ExprWithLimits
from sympy.core.function import AppliedUndef
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean
from sympy.matrices.expressions.matexpr import MatrixElement

from derive.evaluator import NoValue
from derive.evaluator.arrays import Array
from derive.evaluator.quantifiers import admits, declared
from derive.evaluator.scalars import ONE, ZERO
from derive.evaluator.scope import Run, Scope
from derive.terms.binding import free_variables
from derive.terms.claim import Claim, integers, walk
from derive.terms.logic import ForAll
from derive.terms.matrices import Semidefinite

MAX_CONSTANTS = 24
MAX_KINKS = 60


@dataclass
class Domain:
    """Where to draw a scalar or an entry. It guides the search: the hypotheses are still checked.

    Attributes:
        facts: What the variable is declared to be.
        choices: The values that an equation such as ``y² = y`` leaves.
    """

    facts: Sequence[str]
    integer: bool
    low: fmpq | None = None
    high: fmpq | None = None
    strict: frozenset[fmpq] = frozenset()
    choices: Sequence[fmpq] = ()

    def narrow(self, bound: fmpq, relation: str) -> None:
        if "=" not in relation:
            self.strict |= {bound}
        if ">" in relation:
            self.low = bound if self.low is None else max(self.low, bound)
        elif "<" in relation:
            self.high = bound if self.high is None else min(self.high, bound)

    def __contains__(self, value: Any) -> bool:
        if not isinstance(value, fmpq):
            return not self.integer
        if (self.low is not None and value < self.low) or (
            self.high is not None and value > self.high
        ):
            return False
        if any(value == bound for bound in self.strict):
            return False
        return not self.integer or (value.q == 1 and bool(admits(self.facts, value)))


@dataclass(frozen=True)
class Kink:
    """A place where a claim may change its behaviour: ``a = b``, inside sums over ``limits``."""

    a: sp.Basic
    b: sp.Basic
    limits: tuple[sp.Tuple, ...] = ()


class Space:
    """The points of a claim.

    Attributes:
        sizes: The symbols in the shapes of matrices.
        counts: Those, and the limits and indices. They are settled before any entry is drawn.
        counting: The hypotheses on integers alone.
        endless: The arrays under a limit or an infinite sum, which may read all of their entries.
    """

    def __init__(self, claim: Claim) -> None:
        self.claim = claim
        self.roots = claim.lhs, claim.rhs, *claim.given
        self.nodes = list(walk(*self.roots))
        free = frozenset().union(*map(free_variables, self.roots))
        self.variables = sorted(free, key=lambda v: (v.name, type(v).__name__, _serial(v)))
        self.matrices = [v for v in self.variables if isinstance(v, sp.MatrixSymbol)]
        self.arrays = [v for v in self.variables if isinstance(v, sp.IndexedBase)]
        symbols = [v for v in self.variables if isinstance(v, sp.Symbol)]
        self.sizes = frozenset().union(*(free_variables(n) for m in self.matrices for n in m.shape))
        self.integers = [
            v for v in symbols if v in claim.integers or v in self.sizes or v.is_integer
        ]
        self.counts = (
            frozenset(self.integers) & integers(n for n in self.nodes if n.args) | self.sizes
        )
        self.reals = [v for v in symbols if v not in self.integers]
        self.calls = {n.func: n for n in self.nodes if isinstance(n, AppliedUndef)}
        self.given = (*claim.given, *(f for c in self.calls.values() for f in declarations(c)))
        self.quantified = any(isinstance(node, ForAll) for node in self.nodes)
        endless = {base for node in self.nodes for base in _read_endlessly(node)}
        self.endless = [v for v in self.arrays if v in endless]
        self.domains = {v: self._domain(v) for v in (*symbols, *self.arrays)}
        self.domains |= {v: Domain((), False) for v in (*self.matrices, *self.calls)}
        self.counting = [f for f in self.given if self.involved(f) <= set(self.integers)]

    def involved(self, node: sp.Basic) -> set[Any]:
        """The variables and undefined functions in ``node``."""
        calls = {call.func for call in node.atoms(AppliedUndef)} if self.calls else ()
        return {*free_variables(node), *calls}

    @cached_property
    def continuous(self) -> list[Any]:
        """The variables and functions whose numbers can move by small steps."""
        return [
            v for v, domain in self.domains.items() if not domain.integer and not domain.choices
        ]

    @cached_property
    def constants(self) -> list[fmpq]:
        """The claim's own numbers, the most unusual first."""
        found = {fmpq(abs(n.p), n.q) for n in self.nodes if n.is_Rational}
        short = (c for c in found if c.height_bits() < 400)
        return sorted(short, key=lambda c: (-c.height_bits(), c))[:MAX_CONSTANTS]

    @cached_property
    def kinks(self) -> list[Kink]:
        found = dict.fromkeys(kink for root in self.roots for kink in kinks_in(root))
        return list(found)[:MAX_KINKS]

    def stated(self, matrix: sp.MatrixSymbol) -> set[str]:
        """The properties that the hypotheses state of a matrix symbol."""
        facts = (fact for fact in self.given if matrix in free_variables(fact))
        return {name for fact in facts if (name := _property(fact, matrix))}

    def equations_of(self, matrix: sp.MatrixSymbol) -> list[sp.Eq]:
        """The equations among the hypotheses that are about this matrix alone."""
        equations = (fact for fact in self.given if isinstance(fact, sp.Eq))
        return [fact for fact in equations if self.involved(fact) - self.sizes == {matrix}]

    def _domain(self, variable: sp.Basic) -> Domain:
        facts = declared(variable)
        domain = Domain(facts, "integer" in facts or variable in self.integers)
        signs = {"positive": ">", "nonnegative": ">=", "negative": "<", "nonpositive": "<="}
        signs["nonzero"] = "apart"
        for name in signs.keys() & facts:
            domain.narrow(ZERO, signs[name])
        if variable in self.sizes:
            domain.narrow(ONE, ">=")
        for fact in self.given:
            if variable not in free_variables(fact):
                continue
            indices = fact.bound_symbols if isinstance(fact, ForAll) else []
            body = fact.fact if indices else fact
            if self.involved(body) - set(indices) != {variable}:
                continue
            if bool(indices) == isinstance(variable, sp.IndexedBase):
                for part in sp.And.make_args(body):
                    self._restrict(domain, variable, part, indices)
        return domain

    def _restrict(self, domain: Domain, variable: sp.Basic, fact: Boolean, indices: list) -> None:
        if isinstance(fact, Relational) and not isinstance(fact, sp.Eq):
            for oriented in (fact, fact.reversed) if fact.lhs.is_Rational else (fact,):
                subject, bound = oriented.args
                if bound.is_Rational and isinstance(subject, sp.Symbol | sp.Indexed):
                    relation = oriented.rel_op.replace("!=", "apart")
                    domain.narrow(fmpq(bound.p, bound.q), relation)
        elif fact.has(sp.Eq, sp.FiniteSet) and not fact.has(sp.Lt, sp.Le, sp.Gt, sp.Ge):
            numbers = dict.fromkeys([ONE, ZERO, *self.constants])
            candidates = dict.fromkeys(side * c for c in numbers for side in (1, -1))
            anywhere = dict.fromkeys(indices, ONE)

            def meets(value: fmpq) -> bool:
                values = {**anywhere, variable: Array({}, value) if indices else value}
                try:
                    return bool(Scope(values, Run(10_000)).value(fact))
                except NoValue:
                    return False

            domain.choices = list(filter(meets, candidates))


def declarations(call: sp.Expr) -> Iterator[Boolean]:
    """What the declaration of the function that is called says of all its values."""
    for name in declared(call):
        anywhere = [sp.Dummy("u", real=True) for _ in call.args]
        yield ForAll(anywhere, getattr(sp.Q, name)(call.func(*anywhere)))


def property_of(fact: Boolean) -> tuple[str | None, sp.Basic]:
    """The name of the property that ``fact`` gives to one term, and that term."""
    if isinstance(fact, sp.AppliedPredicate) and len(fact.arguments) == 1:
        return str(fact.function.name), fact.arguments[0]
    return ("semidefinite", fact.args[0]) if isinstance(fact, Semidefinite) else (None, fact)


def _property(fact: Boolean, matrix: sp.MatrixSymbol) -> str | None:
    """The name of what ``fact`` says of ``matrix``, unless a general matrix may meet it."""
    name, subject = property_of(fact)
    if subject == matrix:
        return name
    if not isinstance(fact, sp.Eq):
        return None if isinstance(fact, Relational) else "constrained"
    if set(fact.args) == {matrix, matrix.T}:
        return "symmetric"
    grams = {matrix.T * matrix, matrix * matrix.T}
    is_identity = any(isinstance(side, sp.Identity) for side in fact.args)
    return "orthogonal" if is_identity and grams & set(fact.args) else "constrained"


def _read_endlessly(node: sp.Basic) -> Iterator[sp.IndexedBase]:
    """The sequences whose index ``node`` takes to infinity."""
    running = {node.args[1]} if isinstance(node, sp.Limit) else set()
    if isinstance(node, sp.Sum | sp.Product):
        running = {index for index, _, high in node.limits if high is sp.oo}
    for entry in node.atoms(sp.Indexed) if running else ():
        if entry.rank == 1 and running & free_variables(entry):
            yield entry.base


def _serial(variable: sp.Basic) -> int:
    return getattr(getattr(variable, "label", variable), "dummy_index", 0)


def kinks_in(node: sp.Basic, limits: tuple[sp.Tuple, ...] = ()) -> Iterator[Kink]:
    """The kinks, ties, guards and edges of domains in ``node``."""
    if isinstance(node, sp.Abs | sp.sign | sp.Heaviside | sp.floor | sp.ceiling):
        yield Kink(node.args[0], sp.S.Zero, limits)
    elif isinstance(node, sp.Max | sp.Min | sp.KroneckerDelta | Relational):
        yield from (Kink(a, b, limits) for a, b in combinations(node.args[:5], 2))
    elif node.is_Pow and not node.exp.is_Integer and node.base.args:
        yield Kink(node.base, sp.S.Zero, limits)
    elif isinstance(node, sp.atan | sp.atan2):
        yield Kink(node.args[-1].as_numer_denom()[1], sp.S.Zero, limits)
    if isinstance(node, ExprWithLimits):
        limits = (*limits, *(limit for limit in reversed(node.limits) if len(limit) == 3))
    if not isinstance(node, ForAll | MatrixElement | sp.Indexed):
        for arg in node.args:
            yield from kinks_in(arg, limits)
