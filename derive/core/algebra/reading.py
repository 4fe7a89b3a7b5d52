"""From a term to its normal form."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from functools import cache, lru_cache, partial, reduce
from math import prod
from typing import TYPE_CHECKING, Any

from derive.core import terms
from derive.core.algebra import kinks, reading_matrices
from derive.core.algebra.bits import ANY, NEG, NONNEG, NONPOS, NONZERO, POS, ZERO
from derive.core.algebra.calls import Call, call, floor_of, special
from derive.core.algebra.change import Direction, substitute
from derive.core.algebra.factors import MatrixVariable
from derive.core.algebra.forms import NIL, ONE, Atom, Form, Undefined, number, product, total
from derive.core.algebra.leaves import Constant, Entry, Opaque, fresh, fresh_index, variable
from derive.core.algebra.matrices import Matrix, lone, unit
from derive.core.algebra.powers import exp, log, power
from derive.core.algebra.quotients import canonical
from derive.core.algebra.sums import Product, Sum
from derive.core.algebra.workspace import spend
from derive.core.budget import GaveUp, obstacles_ignored
from derive.core.domain import is_analytic, is_total, varied
from derive.core.functions import CONSTANTS, DEFINITIONS, FUNCTIONS, GAMMA_RATIOS
from derive.core.sorts import OVER_OUTCOMES
from derive.core.terms import Term, abstract, opened

if TYPE_CHECKING:
    from derive.core.algebra.scope import Scope

SIGNS = {"==": ZERO, "!=": NONZERO, "<": NEG, "<=": NONPOS, ">": POS, ">=": NONNEG}
_MAX_ORDER = 64
_LONG = 100  # terms in a product, once it is multiplied out


class Reader:
    """Reads terms under the facts of ``scope``, with ``values`` for some of their variables.

    A bound variable gets a new atom. So does one that is differentiated, if anything is known of
    it: no such fact may be used while it varies.
    """

    def __init__(
        self, scope: Scope, values: Mapping[Term, Any], outer: Reader | None = None
    ) -> None:
        self.scope, self.values, self._outer = scope, values, outer
        self._memo: dict[Term, Any] = dict(values)

    def __call__(self, term: Term) -> Any:
        if term not in self._memo:
            if self._outer and term.free.isdisjoint(self.values):
                return self._outer(term)
            spend(10)
            value = self._read(term)
            self._memo[term] = self.scope.solve(value) if isinstance(value, Form) else value
        return self._memo[term]

    def under(self, scope: Scope, values: Mapping[Term, Any]) -> Reader:
        """The reader inside a binder. What does not use the binder's variables is read outside."""
        reader = Reader(scope, values, self)
        reader._memo = {**self.bound(), **values}
        return reader

    def bound(self) -> dict[Term, Any]:
        """The values of the variables of all enclosing binders."""
        return {**(self._outer.bound() if self._outer else {}), **self.values}

    def _read(self, term: Term) -> Any:
        op, args = term.op, term.args
        if op == "number":
            return number(term.data)
        if op == "derivative":
            return self._derivative(term)
        if term.sort.shape or op in ("trace", "determinant", "entry"):
            return reading_matrices.read(self, term)
        match op:
            case "variable" if term.sort.kind != "function":
                return variable(term).form
            case "add":
                return total(map(self, args))
            case "multiply":
                return _multiplied([self(arg) for arg in args])
            case "power":
                return power(self(args[0]), self(args[1]), self.scope)
            case "apply" if args[0].sort.kind == "array":
                return Entry.of(None, *map(self, args)).form
            case "apply":
                return call(args[0], [self(arg) for arg in args[1:]])
            case "call" if (value := self._call(term.data, args)) is not None:
                return value
            case "if" if len(valued := [arg for arg in args[1:] if arg.op != "undefined"]) == 1:
                return self(valued[0])
            case "if":
                return self._choose(args[0], *(cache(partial(self, arg)) for arg in args[1:]))
            case "undefined":
                raise Undefined("it has no value")
            case "sum" | "product" if not is_analytic(term):
                return self._fold(term)
        return self.opaque(term)

    def opaque(self, term: Term) -> Form:
        """The term as an unknown function of its plain parts."""
        if term.sort.kind not in ("number", "truth"):
            raise GaveUp("there is no rule for a matrix or a function in this claim")
        spend(100)
        function, parts = _as_call(term)
        return Opaque.of(function, *map(self, parts)).form

    def _call(self, name: str, args: Sequence[Term]) -> Form | None:
        scope = self.scope
        if name in CONSTANTS:
            return Constant.of(name).form
        if name == "log" and args[0].op == "multiply":
            return total(log(self(part), scope) for part in args[0].args)
        if name in DEFINITIONS:
            return self(DEFINITIONS[name](*args))
        if name in GAMMA_RATIOS:
            short = _binomial(self(args[0]), self(args[1]), scope) if name == "binomial" else None
            return (
                _gamma_ratio(*map(self, GAMMA_RATIOS[name](*args)), scope=scope)
                if short is None
                else short
            )
        values = [self(arg) for arg in args]
        if name in _CALLS:
            return _CALLS[name](*values, scope=scope)
        return special(name, values, scope) if name in FUNCTIONS else None

    def _choose(self, test: Term, then: kinks.Branch, otherwise: kinks.Branch) -> Form:
        if test.op in SIGNS:
            gap = self(test.args[0]) - self(test.args[1])
            return kinks.when(gap, SIGNS[test.op], then, otherwise, self.scope)
        if test.op not in ("and", "or"):
            raise GaveUp("the test of a branch must be made of comparisons")
        if not test.args:
            return then() if test.op == "and" else otherwise()
        later = partial(self._choose, Term(test.op, test.args[1:]), then, otherwise)
        return self._choose(
            test.args[0], *((later, otherwise) if test.op == "and" else (then, later))
        )

    def _fold(self, term: Term) -> Form:
        low, high = map(self, term.args[1:])
        if not (low.is_integer and high.is_integer):
            return self.opaque(term)
        [index], body = opened(term.args[0])
        limit = fresh_index(), low, high
        value = self.under(self.scope.within([limit]), {index: limit[0].form})(body)
        return (Sum if term.op == "sum" else Product).over([limit], value, self.scope)

    def _derivative(self, term: Term) -> Any:
        with obstacles_ignored():
            moving, [x], body, back = self.varying(term)
            count, *place = map(self, term.args[2:])
            value = _repeatedly(moving(body), moving.direction(x, *place), count)
            return substitute(value, back, self.scope)
        return self.opaque(term)

    def varying(self, term: Term) -> tuple[Reader, Sequence[Term], Term, dict[Atom, Any]]:
        """For a derivative: a reader in which its variables are free, those, its body, and the
        way back to the point."""
        variables, body, point = varied(term)
        if term.op != "joined" and variables == point and all(map(self.is_free, variables)):
            return self, variables, body, {}
        values: dict[Term, Any] = {}
        back: dict[Atom, Any] = {}
        for x, now in zip(variables, map(self, point), strict=True):
            if x.sort.shape:
                new = MatrixVariable.named(x, *reading_matrices.dimensions(self, x), new=True)
                values[x] = lone(new, self.scope)
                reading_matrices.same_shape([values[x], now], self.scope)
            else:
                # What is positive stays so nearby.
                new = fresh(x, POS if self.scope.sign(now) == POS else ANY)
                values[x] = new.form
            back[new] = now
        return self.under(self.scope, values), variables, body, back

    def is_free(self, x: Term) -> bool:
        """Whether nothing ties the variable to its value: no fact, binder or declaration."""
        bound = self.bound()
        if x in bound or x.sort.whole or x.data.signs not in (POS, ANY):
            return False
        shape = reading_matrices.dimensions(self, x) if x.sort.shape else None
        atom = MatrixVariable.named(x, *shape) if shape else variable(x)
        tied = atom in self.scope.mentioned
        return not tied and not any(atom in value.inner for value in bound.values())

    def direction(self, x: Term, *place: Form) -> Direction:
        """The direction of a varying number, or of the entry of an array or matrix at ``place``."""
        value = self(x)
        [moved] = [atom for atom in value.inner if not atom.args]
        if len(place) != len(x.sort.shape or x.sort.arguments):
            raise GaveUp("a derivative has the wrong number of indices")

        def leaf(atom: Any, scope: Scope) -> Any:
            if isinstance(value, Matrix):
                return unit(place[0], value.rows).dot(unit(place[1], value.columns).T, scope)
            pairs = zip(atom.args[1:], place, strict=True)
            return product(kinks.delta(a - b, scope) for a, b in pairs)

        return Direction(self.scope, moved, leaf)


@lru_cache(maxsize=1 << 12)
def _as_call(term: Term) -> tuple[Term, tuple[Term, ...]]:
    """A function and arguments that give the term. These have values, whatever the term has."""
    holes: list[Term] = []
    parts: list[Term] = []

    def is_plain(part: Term, averaged: bool) -> bool:
        valued = part.sort.kind in ("number", "matrix", "array") and not part.loose
        return (
            valued and not (averaged and part.random) and (part.op == "variable" or is_total(part))
        )

    def outline(part: Term, averaged: bool) -> Term:
        if part is not term and is_plain(part, averaged):
            parts.append(part)
            holes.append(terms.fresh(part.sort._replace(whole=False)))
            return holes[-1]
        args, averaged = part.args, averaged or part.op in OVER_OUTCOMES
        plain = tuple(arg for arg in args if is_plain(arg, averaged) and not arg.sort.shape)
        if part.op in ("add", "multiply") and 1 < len(plain) < len(args):
            args = (Term(part.op, plain), *(arg for arg in args if arg not in plain))
        return Term(part.op, tuple(outline(arg, averaged) for arg in args), part.data)

    body = outline(term, False)
    return abstract(holes, body), tuple(parts)


def _repeatedly(value: Any, along: Direction, count: Form) -> Any:
    if isinstance(count.constant, int) and 0 <= count.constant <= _MAX_ORDER:
        return reduce(lambda value, _: along(value), range(count.constant), value)
    atom = value.atom if isinstance(value, Form) else None
    places = [k for k, arg in enumerate(atom.args) if along.variable in arg.inner] if atom else []
    if isinstance(atom, Call) and [atom.args[k] for k in places] == [along.variable.form]:
        return Call.of(atom.data, *atom.raised_order(places[0], count)).form
    raise GaveUp("the order of a derivative is not a small whole number")


def _length(form: Form) -> int:
    return len(form.terms)


def _multiplied(parts: list[Form]) -> Form:
    if prod(map(_length, parts)) > _LONG:
        # As one fraction a factor is often one term, as σ(z) − σ(z)² is.
        parts = [min(p, canonical(p), key=_length) if _length(p) < 8 else p for p in parts]
    # Long factors go last, so that they are multiplied once.
    return product(sorted(parts, key=_length))


def _gamma_ratio(top: Form, *bottom: Form, scope: Scope) -> Form | None:
    """``Γ(top) / Π Γ(bottom)``, if no argument can be at a pole."""
    if not all(scope.shows(arg, POS) for arg in (top, *bottom)):
        return None
    below = product(special("gamma", [arg], scope) for arg in bottom)
    return special("gamma", [top], scope) * power(below, -ONE, scope)


def _binomial(n: Form, k: Form, scope: Scope) -> Form | None:
    for count in (k.constant, (n - k).constant if scope.shows(n, NONNEG) else None):
        if isinstance(count, int) and 0 <= count <= _MAX_ORDER:
            return product((n - j) * Fraction(1, j + 1) for j in range(count))
    return None


def _harmonic(n: Form, order: Form = ONE, *, scope: Scope) -> Form | None:
    if not n.is_integer or not scope.shows(n, NONNEG):
        return None
    limit = fresh_index(), ONE, n
    return Sum.over([limit], power(limit[0].form, -order, scope.within([limit])), scope)


def _step(u: Form, middle: Form, scope: Scope) -> Form:
    return kinks.case(u, [lambda: NIL, lambda: middle, lambda: ONE], scope)


def _maximum(*args: Form, scope: Scope) -> Form:
    return reduce(partial(kinks.maximum, scope=scope), args)


_CALLS: dict[str, Callable[..., Form | None]] = {
    "exp": exp,
    "log": log,
    "abs": kinks.absolute,
    "sign": kinks.signum,
    "max": _maximum,
    "min": lambda *args, scope: -_maximum(*(-arg for arg in args), scope=scope),
    "delta": lambda i, j, scope: kinks.delta(i - j, scope),
    "step": _step,
    "floor": lambda u, scope: floor_of(u),
    "harmonic": _harmonic,
}
