"""Names for the parts that a lecturer would keep whole: a residual, a score, the sigmoid."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import count

import sympy as sp
from sympy.concrete.expr_with_limits import ExprWithLimits
from sympy.core.function import Application, AppliedUndef
from sympy.matrices.expressions.applyfunc import ElementwiseApplyFunction

from derive.methods.differentiation.trees import (
    ENTRIES,
    SLOT,
    bound_indices,
    is_matrix,
    parts,
    replaced,
    rewritten,
)
from derive.terms.binding import VARIABLES, free_variables, substitute, unfold
from derive.terms.claim import walk

_SIGMOID = 1 / (1 + sp.exp(-SLOT))
_RESIDUALS, _SCORES, _TOTALS = "red", "zsa", "SZT"
# A part, and the letters from which its name is chosen.
Naming = tuple[sp.Basic, Sequence[str]]
# More names than this help no reader, and each makes SymPy build a deep composition again.
_MOST_NAMES = 12


class _Crowded(Exception):
    """The formula has too many long parts to name."""


class Names:
    """The names in use, and which expressions vary with ``variables``.

    Attributes:
        where: Each name and what it stands for, in the form that ``Derivation.define`` takes.
    """

    def __init__(
        self,
        variables: Iterable[sp.Basic],
        context: Iterable[sp.Basic],
        where: Mapping[sp.Basic, sp.Basic],
    ) -> None:
        self.variables = frozenset(variables)
        self.where = dict(where)
        everything = sp.Tuple(*self.variables, *context, *where, *where.values())
        self.taken = {atom.name for atom in everything.atoms(*VARIABLES, AppliedUndef)}
        self._free: dict[sp.Basic, frozenset[sp.Basic]] = {}
        self._slots: dict[int, sp.Symbol] = {}

    def unfold(self, expr: sp.Basic) -> sp.Basic:
        return unfold(expr, self.where)

    def free(self, expr: sp.Basic) -> frozenset[sp.Basic]:
        """The free variables of ``expr``, those behind its names included."""
        if expr not in self._free:
            if isinstance(expr, sp.Add | sp.Mul | sp.Pow):
                self._free[expr] = frozenset().union(*map(self.free, expr.args))
            else:
                self._free[expr] = free_variables(self.unfold(expr))
        return self._free[expr]

    def varies(self, expr: sp.Basic) -> bool:
        return not self.variables.isdisjoint(self.free(expr))

    def meaning(self, node: sp.Basic) -> sp.Basic | None:
        """What ``node`` stands for, if it is a name."""
        for name, value in self.where.items():
            if _head(name) == _head(node):
                return unfold(node, {name: value})
        return None

    def used_by(self, exprs: Iterable[sp.Basic]) -> dict[sp.Basic, sp.Basic]:
        """The definitions that a reader of ``exprs`` needs."""
        heads = {_head(node) for node in walk(*exprs)}
        for name, value in reversed(self.where.items()):
            if _head(name) in heads:
                heads |= {_head(node) for node in walk(value)}
        return {name: value for name, value in self.where.items() if _head(name) in heads}

    def unused(self, letters: Iterable[str]) -> str:
        """Take the first of ``letters`` that is free, or else number the first of them."""
        listed = list(letters)
        name = next((letter for letter in listed if letter not in self.taken), None)
        numbered = (f"{listed[0]}_{number}" for number in count(1))
        name = name or next(n for n in numbered if n not in self.taken)
        self.taken.add(name)
        return name

    def like(self, value: sp.Expr, letter: str) -> sp.Expr:
        """A new symbol with the shape of ``value``."""
        name = self.unused([letter])
        return (
            sp.MatrixSymbol(name, *value.shape) if is_matrix(value) else sp.Symbol(name, real=True)
        )

    def index(self, letters: str = "klrs") -> sp.Symbol:
        return sp.Symbol(self.unused(letters), integer=True)

    def slot(self, position: int) -> sp.Symbol:
        """The placeholder for an argument of an undefined function."""
        if position not in self._slots:
            self._slots[position] = sp.Symbol(self.unused("uvst"), real=True)
        return self._slots[position]

    def is_sigmoid(self, node: sp.Basic) -> bool:
        return isinstance(node, AppliedUndef) and self.where.get(node.func(SLOT)) == _SIGMOID

    def with_sigmoids(self, expr: sp.Basic) -> sp.Basic:
        """``expr`` with ``1/(1 + exp(-u))`` and ``exp(u)/(1 + exp(u))`` written as ``σ(u)``."""
        return rewritten(expr, self._sigmoid_in) if expr.has(sp.exp) else expr

    def _sigmoid_in(self, node: sp.Basic) -> sp.Basic:
        if type(node) is sp.Pow and node.exp.is_Integer and node.exp < 0:
            one, rest = node.base.as_coeff_Add()
            if one == 1 and isinstance(rest, sp.exp) and self.varies(rest):
                return self.sigmoid()(-rest.exp) ** -node.exp
        if type(node) is sp.Mul:
            for factor in node.args:
                base, power = factor.as_base_exp()
                if (
                    self.is_sigmoid(base)
                    and sp.exp(-base.args[0]) in node.args
                    and power.is_Integer
                ):
                    others = (f for f in node.args if f not in (factor, sp.exp(-base.args[0])))
                    return sp.Mul(*others, base ** (power - 1), base.func(-base.args[0]))
        return node

    def sigmoid(self) -> type[AppliedUndef]:
        for name in self.where:
            if self.is_sigmoid(name):
                return name.func
        function = sp.Function(self.unused(["sigma", "sigmoid"]), positive=True)
        self.where = {function(SLOT): _SIGMOID, **self.where}
        return function

    def with_softmax(self, expr: sp.Expr) -> sp.Expr:
        """``expr`` with each term of a named ``S = Σ exp(…)`` written as its share ``p·S``."""
        for name, total in list(self.where.items()):
            if isinstance(total, sp.Sum) and isinstance(total.function, sp.exp) and expr.has(name):
                expr = replaced(expr, partial(self._share, name, total))
        return expr

    def _share(self, name: sp.Expr, total: sp.Sum, node: sp.Basic) -> sp.Expr | None:
        if not isinstance(node, sp.exp) or len(total.limits) > 1:
            return None
        (index,), term = total.variables, total.function
        for position in (i for n in parts(node) if isinstance(n, sp.Indexed) for i in n.indices):
            power = node.exp / substitute(term.exp, {index: position})
            if power.is_Integer:
                share = self._name(term / name, "pq", [*name.args[1:], index])
                return (substitute(share, {index: position}) * name) ** power
        return None

    def abbreviated(self, expr: sp.Basic) -> sp.Basic:
        """``expr`` with a name for each long part that stands inside something nonlinear."""
        expr, indices = self.with_sigmoids(expr), bound_indices(expr)
        integrated = [v for n in parts(expr) if isinstance(n, sp.Integral) for v in n.variables]
        named: list[partial] = []

        def fits(naming: Naming) -> bool:
            """No name has a place for an integral's variable, nor a matrix for a sum's index."""
            unnamed = [*integrated, *indices] if is_matrix(naming[0]) else integrated
            return free_variables(naming[0]).isdisjoint(unnamed)

        def known(node: sp.Basic) -> sp.Basic:
            return next((form for rule in named if (form := rule(node)) is not None), node)

        def naming(node: sp.Basic) -> sp.Basic:
            node = known(node)
            while found := next(filter(fits, self._candidates(node)), None):
                if len(named) == _MOST_NAMES:
                    raise _Crowded
                named.append(partial(_in_terms_of, self._name(*found, indices), found[0]))
                node = replaced(node, named[-1])
            return node

        given = dict(self.where)
        try:
            return rewritten(rewritten(expr, naming), known)
        except _Crowded:
            self.where = given
            return expr

    def _candidates(self, node: sp.Basic) -> list[Naming]:
        if isinstance(node, sp.MatMul):
            sums = [f for f in reversed(node.args) if f.is_MatAdd]
            squares = [f for f in sums if f.T in sums and f != f.T]
            if not squares and sum(map(self.varies, node.args)) > 1:
                squares = [f for f in sums if self.varies(f)]
            return [(f, _RESIDUALS) for f in sorted(squares, key=lambda f: f.rows == 1)]
        if isinstance(node, ElementwiseApplyFunction):
            return [self._score(node.expr)] if isinstance(node.expr, sp.MatAdd | sp.MatMul) else []
        if not isinstance(node, sp.Pow | Application):
            return []
        long = filter(self._is_long, node.args[:1] if node.is_Pow else node.args)
        if isinstance(node, sp.Abs) or (node.is_Pow and (node.exp - 1).is_positive):
            return [(part, _RESIDUALS) for part in long]
        if isinstance(node, sp.log | sp.Pow):
            return [(part, _TOTALS) for part in long]
        return [self._score(part) for part in long]

    def _score(self, part: sp.Expr) -> Naming:
        """A function's argument. Those of a network's later layers are numbered."""
        if not is_matrix(part) and all(
            t.could_extract_minus_sign() for t in sp.Add.make_args(part)
        ):
            part = -part
        later = any(self.meaning(n) is not None and not self.is_sigmoid(n) for n in parts(part))
        return part, [f"z_{n}" for n in range(2, len(self.taken) + 3)] if later else _SCORES

    def _is_long(self, part: sp.Basic) -> bool:
        """Whether a scalar varies, and is a sum over an index, of many terms, or of a layer."""
        if not isinstance(part, sp.Expr) or is_matrix(part) or not self.varies(part):
            return False
        if part.has(ExprWithLimits):
            return isinstance(part, sp.Sum | sp.Add | sp.Mul)
        terms = [term for term in sp.Add.make_args(part) if not term.is_number]
        calls = (node for node in parts(part) if isinstance(node, Application))
        many = len(sp.Add.make_args(part)) > 2 or (len(terms) > 1 and any(map(self.varies, calls)))
        return many and len(self.free(part)) > 3

    def _name(self, part: sp.Basic, letters: Sequence[str], order: list[sp.Basic]) -> sp.Basic:
        """The name of ``part``, with its indices: the free ones, then those in ``order``."""
        for name, value in self.where.items():
            if value == part:
                return name
        positions = (i for n in parts(part) if isinstance(n, ENTRIES) for i in n.args[1:])
        listed = (n for position in positions for n in parts(position) if n.is_Symbol)
        indices = [
            index for index in dict.fromkeys([*listed, *order]) if index in free_variables(part)
        ]
        indices.sort(key=lambda index: order.index(index) if index in order else -1)
        if is_matrix(part):
            wide = part.cols != 1
            name = sp.MatrixSymbol(
                self.unused(c.upper() if wide else c for c in letters), *part.shape
            )
        elif indices:
            name = sp.IndexedBase(self.unused(letters), real=True)[tuple(indices)]
        else:
            name = sp.Symbol(self.unused(letters), real=True)
        self.where[name] = part
        return name


def _head(node: sp.Basic) -> object:
    if isinstance(node, sp.Indexed):
        return node.base
    return node.func if isinstance(node, AppliedUndef) else node


def _in_terms_of(name: sp.Basic, part: sp.Basic, node: sp.Basic) -> sp.Basic | None:
    """``node`` written with ``name``, if it is a multiple of ``part`` or its transpose."""
    if node == part:
        return name
    if is_matrix(part):
        return sp.Transpose(name) if node in (part.T, sp.Transpose(part)) else None
    if type(node) is type(part) and (node.is_Add or node.is_Mul):
        (size, shape), (unit, own) = node.primitive(), part.primitive()
        if shape in (own, -own):
            return (size if shape == own else -size) / unit * name
    return None
