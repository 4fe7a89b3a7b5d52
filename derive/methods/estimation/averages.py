"""The rules by which a lecturer works out a moment, one idea at a time. The kernel checks each."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import combinations

import sympy as sp
from sympy.logic.boolalg import Boolean

from derive.kernel.budget import GaveUp
from derive.kernel.context import Context
from derive.kernel.probability.moments import Averager
from derive.terms.binding import VARIABLES, free_variables, rebuild, substitute
from derive.terms.claim import state, walk
from derive.terms.logic import ForAll
from derive.terms.probability import Cov, E, Moment, Var, declared, over, unbound, undeclared

Rule = Callable[[sp.Expr], sp.Expr | None]
_MOST_STEPS = 40


class Lecturer:
    """Rewrites the moments in ``expr`` under the hypotheses ``given``."""

    def __init__(self, expr: sp.Expr, given: tuple[Boolean, ...]) -> None:
        self.facts = state(expr, 0, given=given).given
        moments = [node for node in walk(expr) if isinstance(node, Moment)]
        unclear = frozenset().union(*(undeclared(node, self.facts) for node in moments))
        if unclear:
            names = ", ".join(sorted(map(str, unclear)))
            raise ValueError(
                f"nothing is declared random: add Random({names}) or the like to given"
            )
        self.averager = Averager(Context(self.facts), declared(self.facts))
        self.varies, self.split = self.averager.varies, self.averager.split

    def steps(self, expr: sp.Expr) -> Iterator[tuple[sp.Expr, str]]:
        """Each later form of ``expr``, with the idea that leads to it."""
        rules: list[tuple[Rule, str]] = [
            (self._linear, "expectation is linear"),
            (self._scaled, "a shift changes no spread, and constant factors come out"),
            (self._square, "E[Y²] = Var(Y) + E[Y]²"),
            (self._of_sum, "the variance of a sum counts every pair of its terms"),
            (self._bilinear, "covariance is linear in each argument"),
            (self._independent, "independent variables do not vary together"),
            (self._stated, "the moments that were given"),
            (
                self._factorised,
                "the mean of a product of independent factors is the product of means",
            ),
            (self._expanded, "multiply out"),
            (self._second_moment, "Cov(X, Y) = E[XY] − E[X] E[Y]"),
            (self._by_law, "average against the density"),
            (self._summed, "add up the terms"),
        ]
        for _ in range(_MOST_STEPS):
            forms = ((_everywhere(rule, expr), note) for rule, note in rules)
            expr, note = next(((form, note) for form, note in forms if form != expr), (expr, ""))
            if not note:
                break
            yield expr, note
        if not expr.has(Moment):
            plain = sp.factor(self._normal(expr)) if not expr.has(sp.Sum) else self._normal(expr)
            if sp.count_ops(plain) < sp.count_ops(expr) or expr.has(sp.Integral, sp.oo):
                yield plain, "work it out" if expr.has(sp.Integral, sp.oo) else "collect the terms"

    def _normal(self, expr: sp.Expr) -> sp.Expr:
        try:
            return Context(self.facts).normal(expr)
        except GaveUp:
            return expr

    def _equal(self, a: sp.Expr, b: sp.Expr) -> bool:
        try:
            return Context(self.facts).equal(a, b)
        except GaveUp:
            return False

    def _is_sum(self, expr: sp.Expr) -> bool:
        return expr.is_Add or self.averager.fixed_length(expr, sp.Sum)

    def _across(self, total: sp.Expr, term: Rule, *outside: sp.Expr) -> sp.Expr:
        """The sum of ``term`` over the terms of ``total``."""
        if total.is_Add:
            return sp.Add(*map(term, total.args))
        body, limit = unbound(total, *outside)
        return over(sp.Sum, term(body), limit)

    def _linear(self, node: sp.Expr) -> sp.Expr | None:
        if not isinstance(node, E):
            return None
        constant, factors = self.split(node.args[0])
        core = sp.Mul(*factors)
        if self._is_sum(core):
            return constant * self._across(core, lambda term: self._linear(E(term)))
        return constant * E(core) if factors else constant

    def _scaled(self, node: sp.Expr) -> sp.Expr | None:
        if not isinstance(node, Var | Cov):
            return None
        (a, _, first), (b, _, last) = (self.averager.affine(node.args[k]) for k in (0, -1))
        if not self.varies(first) or not self.varies(last):
            return sp.S.Zero
        return a * b * (Var(first) if first == last else Cov(first, last))

    def _square(self, node: sp.Expr) -> sp.Expr | None:
        if not (isinstance(node, E) and node.args[0].is_Pow and node.args[0].exp == 2):
            return None
        root = node.args[0].base
        if self._is_sum(root) or (
            self._stated(Var(root)) is not None and self._stated(node) is None
        ):
            return Var(root) + E(root) ** 2
        return None

    def _of_sum(self, node: sp.Expr) -> sp.Expr | None:
        if not isinstance(node, Var) or not self._is_sum(total := node.args[0]):
            return None
        if total.is_Add:
            pairs = (2 * Cov(a, b) for a, b in combinations(total.args, 2))
            return sp.Add(*map(Var, total.args), *pairs)
        return self._across(total, lambda a: self._across(total, lambda b: Cov(a, b), a))

    def _bilinear(self, node: sp.Expr) -> sp.Expr | None:
        for total, other in (node.args, node.args[::-1]) if isinstance(node, Cov) else ():
            if self._is_sum(total):
                return self._across(total, lambda term, other=other: Cov(other, term), other)
        return None

    def _independent(self, node: sp.Expr) -> sp.Expr | None:
        if not isinstance(node, Cov):
            return None
        if self._equal(node, sp.S.Zero):
            return sp.S.Zero
        first, last = node.args
        for i in sorted(free_variables(first) - free_variables(last), key=str):
            for j in sorted(free_variables(last) - free_variables(first), key=str):
                if i.is_Symbol and j.is_Symbol and not self.varies(sp.Tuple(i, j)):
                    alone = self._scaled(Cov(first, substitute(last, {j: i})))
                    if self._equal(node, sp.KroneckerDelta(i, j) * alone):
                        return sp.KroneckerDelta(i, j) * alone
        return None

    def _stated(self, node: sp.Expr) -> sp.Expr | None:
        for fact in self.facts if isinstance(node, Moment) else ():
            bound, body = (
                (fact.bound_symbols, fact.fact) if isinstance(fact, ForAll) else ([], fact)
            )
            if (
                isinstance(body, sp.Eq)
                and isinstance(body.lhs, Moment)
                and not body.rhs.has(Moment)
            ):
                rows = sorted({entry.indices[0] for entry in node.atoms(sp.Indexed)}, key=str)
                indices = bound or sorted(_rows(body.lhs) & body.lhs.atoms(sp.Symbol), key=str)
                place = dict(zip(indices, rows, strict=False))
                value = substitute(body.rhs, place)
                if substitute(body.lhs, place) == node and self._equal(node, value):
                    return value
        return None

    def _factorised(self, node: sp.Expr) -> sp.Expr | None:
        if isinstance(node, E) and node.args[0].is_Mul:
            product = sp.Mul(*map(E, node.args[0].args))
            return product if self._equal(node, product) else None
        return None

    def _expanded(self, node: sp.Expr) -> sp.Expr | None:
        if not isinstance(node, E) or node.has(sp.Sum) or self._by_law(node) is not None:
            return None
        return E(sp.expand(node.args[0], deep=False, power_exp=False, log=False))

    def _second_moment(self, node: sp.Expr) -> sp.Expr | None:
        """For a spread that is not given, but whose parts are known."""
        if not isinstance(node, Var | Cov):
            return None
        first, last = node.args[0], node.args[-1]
        product = E(first * last)
        known = (rule(product) for rule in (self._stated, self._factorised, self._by_law))
        return product - E(first) * E(last) if any(v is not None for v in known) else None

    def _by_law(self, node: sp.Expr) -> sp.Expr | None:
        return self.averager.against_law(node.args[0]) if isinstance(node, E) else None

    def _summed(self, node: sp.Expr) -> sp.Expr | None:
        if not self.averager.fixed_length(node, sp.Sum) or self.varies(node):
            return None
        body, (index, low, high) = unbound(node)
        return (high - low + 1) * body if index not in free_variables(body) else None


def _rows(expr: sp.Expr) -> set[sp.Basic]:
    return {entry.indices[0] for entry in expr.atoms(sp.Indexed)}


def _everywhere(rule: Rule, expr: sp.Expr) -> sp.Expr:
    """``expr`` with ``rule`` applied to each outermost part that it changes."""
    if isinstance(expr, VARIABLES) or not expr.args:
        return expr
    changed = rule(expr)
    if changed is not None and changed != expr:
        return changed
    return rebuild(expr, [_everywhere(rule, arg) for arg in expr.args])
