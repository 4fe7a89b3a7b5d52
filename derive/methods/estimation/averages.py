"""The rules by which a lecturer works out a moment, one idea at a time. The prover checks each."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations, product

import sympy as sp
from sympy.logic.boolalg import Boolean

from derive.core.budget import WORK, GaveUp
from derive.derivation import Derivation
from derive.methods.closed import gathered
from derive.methods.differentiation.tidy import tidy
from derive.render.formula import text
from derive.search.premises import context_of
from derive.tactics.context import Context
from derive.terms.binding import (
    VARIABLES,
    free_variables,
    over,
    rebuild,
    substitute,
    whole_variable,
)
from derive.terms.claim import state, walk
from derive.terms.logic import between
from derive.terms.probability import (
    IID,
    Cov,
    Distributed,
    E,
    Moment,
    Var,
    declared,
    entries,
    unbound,
    undeclared,
)
from derive.terms.randomness import Randomness

Rule = Callable[[sp.Expr], sp.Expr | None]
Case = tuple[Boolean, ...]
_MOST_STEPS = 40


class Lecturer:
    """Works out moments under the hypotheses and names of a derivation."""

    def __init__(self, start: Derivation, expr: sp.Expr) -> None:
        self.start = start
        whole = start.unfold(expr)
        claim = state(whole, 0, given=(*start.given, *start.requires))
        moments = [node for node in walk(whole) if isinstance(node, Moment)]
        if unclear := {v for node in moments for v in undeclared(node, start.given)}:
            names = ", ".join(sorted(map(str, unclear)))
            raise ValueError(
                f"nothing is declared random: add Random({names}) or the like to given"
            )
        random = declared(start.given)
        self.named = {name for name in start.where if free_variables(start.unfold(name)) & random}
        self.context, self.parts = context_of(claim), Randomness(random | self.named)
        self.varies = self.parts.varies
        self._contexts: dict[tuple, Context] = {}

    def worked(
        self, derivation: Derivation, expr: sp.Expr, case: Case = (), heading: str = ""
    ) -> Derivation:
        """``derivation`` with a line from ``expr`` to its value. Long parts get their own lines."""
        derivation = derivation.then(expr, heading, case=case)
        for _ in range(_MOST_STEPS):
            long = dict(self._long(expr, case))
            if len(long) > 1:
                values = {}
                for moment, inside in long.items():
                    derivation = self.worked(derivation, moment, inside, f"The part {text(moment)}")
                    values[moment] = (
                        derivation.steps[-1].rhs if self._next(moment, inside) else moment
                    )
                if (form := _everywhere(values.get, expr)) != expr:
                    derivation = derivation.then(expr, "Put the parts together", case=case).eq(
                        form, "from the lines above"
                    )
                    expr = form
            if (following := self._next(expr, case)) is None:
                break
            expr, note = following
            derivation = derivation.eq(expr, note)
        # The hypotheses on moments could put a moment back in place of its value.
        plain = self._normal(expr, case, *self.parts.random)
        if not expr.has(Moment) or _totals(plain) < _totals(expr):
            plain = tidy(gathered(plain))
            if (_totals(plain), sp.count_ops(plain)) < (_totals(expr), sp.count_ops(expr)):
                return derivation.eq(plain, "work it out")
        return derivation

    def _long(self, expr: sp.Expr, case: Case) -> Iterator[tuple[sp.Expr, Case]]:
        """The moments of sums, each with the ranges of the sums around it."""
        if isinstance(expr, Moment):
            if expr.has(sp.Sum, *self.named):
                yield expr, tuple(f for f in case if not f.free_symbols.isdisjoint(_rows(expr)))
            return
        if isinstance(expr, sp.Sum):
            case += tuple(fact for limit in expr.limits for fact in between(*limit).args)
        for arg in expr.args:
            yield from self._long(arg, case)

    def _next(self, expr: sp.Expr, case: Case) -> tuple[sp.Expr, str] | None:
        """The next form of ``expr``, with the idea that leads to it."""
        rules: list[tuple[Rule, str]] = [
            (self._linear, "expectation is linear"),
            (self._scaled, "a shift changes no spread, and constant factors come out"),
            (self._square, "E[Y²] = Var(Y) + E[Y]²"),
            (self._of_sum, "the variance of a sum counts every pair of its terms"),
            (self._bilinear, "covariance is linear in each argument"),
            (self._independent, "independent variables have covariance 0"),
            (self._contracted, "only the terms with equal indices are left"),
            (self._stated, "the moments that were given"),
            (self._defined, "by its definition"),
            (self._factorised, "the means of independent factors multiply"),
            (partial(self._second_moment, Var), "Var(Y) = E[Y²] − E[Y]²"),
            (partial(self._second_moment, Cov), "Cov(X, Y) = E[XY] − E[X] E[Y]"),
            (self._by_law, "average against the density"),
            (self._expanded, "multiply out"),
            (self._counted, "the terms of the sum are all alike"),
            (self._canonical, "multiply out the sums, and average each term"),
        ]
        for rule, note in rules:
            form = _everywhere(rule, expr)
            # An index may lie outside the range of the sum that would meet it.
            if form != expr and (rule != self._contracted or self._equal(expr, form, case)):
                return form, note
        return None

    def _normal(self, expr: sp.Expr, case: Case, *without: sp.Basic) -> sp.Expr:
        try:
            if (key := (case, without)) not in self._contexts:
                self._contexts[key] = self.context.without(*without).assuming(*case)
            context = self._contexts[key]
            context.budget.left = WORK  # Each question has a budget of its own.
            return context.normal(self.start.unfold(expr))
        except GaveUp:
            return expr

    def _equal(self, a: sp.Expr, b: sp.Expr, case: Case = ()) -> bool:
        return self._normal(a - b, case) == 0

    def _is_sum(self, expr: sp.Expr) -> bool:
        return expr.is_Add or self.parts.is_fixed_sum(expr)

    def _across(self, total: sp.Expr, term: Rule, *outside: sp.Expr) -> sp.Expr:
        """The sum of ``term`` over the terms of ``total``."""
        if total.is_Add:
            return sp.Add(*map(term, total.args))
        body, limit = unbound(total, *outside)
        return over(sp.Sum, term(body), limit)

    def _mean(self, expr: sp.Expr) -> sp.Expr:
        constant, factors = self.parts.split(expr)
        core = sp.Mul(*factors)
        if self._is_sum(core):
            return constant * self._across(core, self._mean)
        return constant * E(core) if factors else constant

    def _covariance(self, left: sp.Expr, right: sp.Expr) -> sp.Expr:
        (a, _, first), (b, _, last) = map(self.parts.affine, (left, right))
        if not self.varies(first) or not self.varies(last):
            return sp.S.Zero
        return a * b * (Var(first) if first == last else Cov(first, last))

    def _linear(self, node: sp.Expr) -> sp.Expr | None:
        return self._mean(node.args[0]) if isinstance(node, E) else None

    def _scaled(self, node: sp.Expr) -> sp.Expr | None:
        return (
            self._covariance(node.args[0], node.args[-1]) if isinstance(node, Var | Cov) else None
        )

    def _square(self, node: sp.Expr) -> sp.Expr | None:
        if isinstance(node, E) and node.args[0].is_Pow and node.args[0].exp == 2:
            root = node.args[0].base
            given = self._stated(Var(root)) is not None and self._value(node) is None
            if given or self._is_sum(root) or root in self.named:
                return Var(root) + E(root) ** 2
        return None

    def _of_sum(self, node: sp.Expr) -> sp.Expr | None:
        if not isinstance(node, Var) or not self._is_sum(total := node.args[0]):
            return None
        if total.is_Add:
            pairs = (2 * self._covariance(*pair) for pair in combinations(total.args, 2))
            return sp.Add(*(self._covariance(term, term) for term in total.args), *pairs)
        return self._across(total, lambda a: self._across(total, partial(Cov, a), a))

    def _bilinear(self, node: sp.Expr) -> sp.Expr | None:
        for total, other in (node.args, node.args[::-1]) if isinstance(node, Cov) else ():
            if self._is_sum(total):
                return self._across(total, partial(self._covariance, other), other)
        return None

    def _independent(self, node: sp.Expr) -> sp.Expr | None:
        if not isinstance(node, Cov):
            return None
        first, last = node.args
        values = [sp.S.Zero]
        for i, j in product(_rows(first), _rows(last)):
            if j.is_Symbol and i != j:
                values.append(
                    sp.KroneckerDelta(i, j) * self._covariance(first, substitute(last, {j: i}))
                )
        return next((value for value in values if self._equal(node, value)), None)

    def _contracted(self, node: sp.Expr) -> sp.Expr | None:
        if isinstance(node, sp.Sum):
            body, (index, _, _) = unbound(node)
            for factor in sp.Mul.make_args(body):
                if isinstance(factor, sp.KroneckerDelta) and index in factor.args:
                    return substitute(body, {index: sum(factor.args) - index})
        return None

    def _value(self, node: sp.Expr) -> sp.Expr | None:
        """What a hypothesis says of this very moment, or of the same one at another index."""
        for fact in self.start.given:
            if (
                isinstance(fact, sp.Eq)
                and type(fact.lhs) is type(node)
                and not fact.rhs.has(Moment)
            ):
                place = dict(zip(_rows(fact.lhs), _rows(node), strict=False))
                if substitute(fact.lhs, place) == node:
                    return substitute(fact.rhs, place)
        return None

    def _stated(self, node: sp.Expr) -> sp.Expr | None:
        value = self._value(node) if isinstance(node, Moment) else None
        return value if value is not None and self._equal(node, value) else None

    def _defined(self, node: sp.Expr) -> sp.Expr | None:
        return (
            self.start.unfold(node) if isinstance(node, Moment) and node.has(*self.named) else None
        )

    def _factorised(self, node: sp.Expr) -> sp.Expr | None:
        if isinstance(node, E) and node.args[0].is_Mul:
            parted = sp.Mul(*map(E, node.args[0].args))
            return parted if self._equal(node, parted) else None
        return None

    def _second_moment(self, kind: type[Moment], node: sp.Expr) -> sp.Expr | None:
        """For a spread that is not given, but whose parts are known."""
        if not isinstance(node, kind):
            return None
        first, last = node.args[0], node.args[-1]
        joint = E(first * last)
        known = (rule(joint) for rule in (self._stated, self._factorised, self._by_law))
        return joint - E(first) * E(last) if any(value is not None for value in known) else None

    def _by_law(self, node: sp.Expr) -> sp.Expr | None:
        """The average against the laws of the entries, if it is the mean."""
        if not isinstance(node, E):
            return None
        laws = dict(fact.args for fact in self.start.given if isinstance(fact, Distributed))
        for sample in (f.random for f in self.start.given if isinstance(f, IID) and f.blocks[1:]):
            for variable in sorted(sample & laws.keys(), key=str):
                laws = dict.fromkeys(sample, laws[variable]) | laws
        average, rows = node.args[0], entries(node.args[0], self.parts.random)
        for entry, row in rows.items():
            law = laws.get(whole_variable(entry))
            if law is None or row is None or self.varies(law):
                return None
            average = law.average(average, entry)
        return average if len(rows) < 2 or self._equal(node, average) else None

    def _expanded(self, node: sp.Expr) -> sp.Expr | None:
        if not isinstance(node, E) or node.has(sp.Sum):
            return None
        return E(sp.expand(node.args[0], deep=False, power_exp=False, log=False))

    def _canonical(self, node: sp.Expr) -> sp.Expr | None:
        if not isinstance(node, Moment) or not node.has(sp.Sum):
            return None
        form = self._normal(node, (), *self.parts.random)
        return None if any(moment.has(sp.Sum) for moment in form.atoms(Moment)) else form

    def _counted(self, node: sp.Expr) -> sp.Expr | None:
        if not self.parts.is_fixed_sum(node):
            return None
        body, (index, low, high) = unbound(node)
        return (high - low + 1) * body if index not in free_variables(body) else None


def _totals(expr: sp.Expr) -> int:
    return len(expr.atoms(sp.Integral, sp.Sum))


def _rows(expr: sp.Expr) -> list[sp.Basic]:
    return sorted({entry.indices[0] for entry in expr.atoms(sp.Indexed)}, key=str)


def _everywhere(rule: Rule, expr: sp.Expr) -> sp.Expr:
    """``expr`` with ``rule`` applied to each outermost part that it changes."""
    if isinstance(expr, VARIABLES) or not expr.args:
        return expr
    changed = rule(expr)
    if changed is not None and changed != expr:
        return changed
    return rebuild(expr, [_everywhere(rule, arg) for arg in expr.args])
