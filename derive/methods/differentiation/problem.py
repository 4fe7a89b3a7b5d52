"""A formula and the variables to differentiate it in, and the lines that lead to the result."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import sympy as sp
from sympy.logic.boolalg import Boolean
from sympy.matrices.expressions.applyfunc import ElementwiseApplyFunction
from sympy.matrices.expressions.matexpr import MatrixElement

from derive.methods.differentiation.indices import Ranges, contracted, index_range, renamed
from derive.methods.differentiation.lifting import in_matrix_notation
from derive.methods.differentiation.matrices import MatrixRules
from derive.methods.differentiation.names import Names
from derive.methods.differentiation.plain import without_traces
from derive.methods.differentiation.primitives import NoRule
from derive.methods.differentiation.products import Algebra, times
from derive.methods.differentiation.rules import Pending, Rules, shown
from derive.methods.differentiation.tidy import tidy
from derive.methods.differentiation.trees import (
    ENTRIES,
    bound_indices,
    entry,
    is_matrix,
    mapped,
    parts,
    rewritten,
    split,
    without_complex_parts,
)
from derive.render.formula import text
from derive.terms.binding import DERIVATIVES, fold, free_variables, mentions, substitute, unfold
from derive.terms.calculus import Gradient, Hessian
from derive.terms.claim import hypotheses, state, term

# An expression, and the reason why it equals the one before.
Line = tuple[sp.Basic, str]
# A reader follows this many layers of the chain rule; deeper ones are taken in one step.
_LAYERS = 5
_LARGEST_WRITTEN_OUT = 16


@dataclass(frozen=True)
class Problem:
    """A formula to differentiate.

    Attributes:
        expr: The formula as it was given.
        named: The same, ready for the rules, with its parts named.
        wrt: The variables: symbols, entries and matrix symbols.
        several: Whether they were given as a list.
        general: Whether an indexed base was given, and stands for its general entry.
        requires: The ranges of their indices, where ``given`` does not state them.
        known: The hypotheses, those ranges, and that sizes are at least 1.
    """

    expr: sp.Expr
    named: sp.Expr
    wrt: tuple[sp.Basic, ...]
    several: bool
    general: bool
    names: Names
    given: tuple[Boolean, ...]
    requires: tuple[Boolean, ...]
    known: tuple[Boolean, ...]

    def of(self, named: sp.Expr) -> Problem:
        """The same problem for another formula, which may use the names."""
        return replace(self, expr=named, named=named)

    def together(self, derivatives: Sequence[sp.Basic]) -> sp.Basic:
        """The derivatives in each variable, as one result."""
        if not self.several:
            return derivatives[0]
        if any(map(is_matrix, derivatives)):
            return sp.Tuple(*derivatives)
        return sp.ImmutableMatrix(derivatives)

    def result(self) -> sp.Basic:
        """The derivative, in plain SymPy."""
        return self.names.unfold(self.together([self.lines(v)[-1][0] for v in self.wrt]))

    def plain(self, value: sp.Basic) -> sp.Basic:
        """``value`` without names, and with traces only if the formula has one."""
        value = self.names.unfold(value)
        return value if mentions(self.names.unfold(self.expr), sp.Trace) else without_traces(value)

    def lines(self, wrt: sp.Basic) -> list[Line]:
        """The unevaluated derivative in ``wrt``, then each line on the way to its value."""
        if is_matrix(self.named):
            slope = Algebra(self.known).collected(Rules(wrt, self.names).matrix(self.named))
            found = [(slope, "the product rule, entry by entry")]
        elif is_matrix(wrt):
            found = self._in_matrix(wrt)
        elif isinstance(wrt, MatrixElement) and _uses_whole(self.names.unfold(self.named), wrt):
            found = [(self._in_entry(self.named, wrt, self.known), "differentiate in one entry")]
        else:
            found = self._in_scalar(wrt)
        lines = [(derivative(self.named, wrt), "")]
        if self.names.unfold(self.named) != self.names.unfold(self.expr):
            how = "with its parts named" if self.names.used_by([self.named]) else "rewritten"
            renaming = [(lines[0][0], f"the same formula, {how}")]
            # A 1×1 matrix and its entry print alike, so that change gets no line of its own.
            visible = text(self.named) != text(self.expr)
            lines = [(derivative(self.expr, wrt), ""), *(renaming if visible else [])]
        for line in found:
            if line[0] != lines[-1][0]:
                lines.append(line)
        return lines

    def _in_scalar(self, wrt: sp.Basic) -> list[Line]:
        layers = _layers(Rules(wrt, self.names), self.named)
        lines = [(shown(e, lambda part: derivative(part, wrt)), why) for e, why in layers]
        result = contracted(lines[-1][0], Ranges(self.known))
        lines.append((result, "a Kronecker delta picks one term out of its sum"))
        return [*lines, (tidy(Algebra(self.known).scalar(result), self.names), "collect terms")]

    def _in_matrix(self, wrt: sp.MatrixSymbol) -> list[Line]:
        rules = MatrixRules(wrt, self.names, self.known)
        try:
            lines = [(rules.as_matrix(e), why) for e, why in _layers(rules, self.named)]
        except NoRule:
            return [(self.by_entries(wrt), "differentiate in each entry")]
        result = rules.tidied(lines[-1][0])
        if text(result) == text(lines[-1][0]):
            return [*lines[:-1], (result, lines[-1][1])]
        return [*lines, (result, "collect terms")]

    def _in_entry(self, expr: sp.Expr, wrt: MatrixElement, known: Sequence[Boolean]) -> sp.Expr:
        slope = _EntryRules(wrt, self.names).whole(expr)
        return tidy(contracted(slope, Ranges(known)), self.names)

    def by_entries(self, wrt: sp.MatrixSymbol, twice: bool = False) -> sp.MatrixExpr:
        """The gradient, or the Hessian, as a matrix with a formula for its entries."""
        rows, columns = shape = (wrt.rows, wrt.rows) if twice else wrt.shape
        indices = [self.names.index(), self.names.index()]
        inside = [f for i, n in zip(indices, shape, strict=True) for f in (i >= 0, i <= n - 1)]
        places = (
            [(i, 0) for i in indices]
            if twice
            else [(indices[0], indices[1] if columns != 1 else 0)]
        )
        expr = self.named
        for place in places:
            expr = self._in_entry(expr, entry(wrt, *place), [*self.known, *inside])
        expr = self.names.unfold(expr)
        if (rows * columns).is_number and rows * columns <= _LARGEST_WRITTEN_OUT:
            return sp.ImmutableMatrix(
                *shape, lambda *place: substitute(expr, dict(zip(indices, place, strict=True)))
            )
        return sp.FunctionMatrix(*shape, sp.Lambda(tuple(indices), expr))


class _EntryRules(Rules):
    """Differentiation in one entry of a matrix that also occurs whole."""

    def _of_matrix(self, scalar: sp.Expr) -> sp.Expr:
        matrix = self.names.unfold(scalar.args[0])
        if not isinstance(scalar, MatrixElement) or matrix.shape == (1, 1):
            with suppress(NoRule):
                rules = MatrixRules(self.variable, self.names, ())
                return entry(rules.tidied(rules.as_matrix(rules.whole(scalar))), *self.wrt.args[1:])
        if isinstance(scalar, MatrixElement) and not isinstance(matrix, sp.Inverse):
            if (opened := matrix[scalar.i, scalar.j]) == entry(matrix, scalar.i, scalar.j):
                raise NoRule(f"there is no rule for the derivative of {matrix} in {self.wrt}")
            return self.linear(renamed(opened, frozenset(), self.names))
        p, q = self.names.index("pqrs"), self.names.index("pqrs")
        limits = [(index, sp.S.Zero, matrix.rows - 1) for index in (p, q)]
        if isinstance(scalar, sp.Trace):
            return fold(sp.Sum, self.whole(entry(matrix, p, p)), limits[:1])
        if isinstance(scalar, sp.Determinant):
            weight = scalar * entry(sp.Inverse(matrix), q, p)
        else:
            weight, matrix = -entry(matrix, scalar.i, p) * entry(matrix, q, scalar.j), matrix.arg
        return fold(sp.Sum, weight * self.whole(entry(matrix, p, q)), limits)


def _layers(rules: Rules, expr: sp.Expr) -> list[Line]:
    lines = [(rules.linear(expr), "the derivative is linear")]
    while lines[-1][0].has(Pending):
        result, used = rules.layer(lines[-1][0]), list(rules.used)
        while len(lines) >= _LAYERS and result.has(Pending):
            result = rules.layer(result)
            used += rules.used
        lines.append((result, "; ".join(dict.fromkeys(used))))
    # Taking a constant factor out is too small a step to show.
    return lines[1:] if isinstance(split(lines[0][0], rules.varies)[0], Pending) else lines


def _uses_whole(expr: sp.Basic, wrt: MatrixElement) -> bool:
    """Whether the matrix of ``wrt`` occurs other than through its own entries."""
    nodes = parts(expr, (MatrixElement,))
    others = (n.parent if isinstance(n, MatrixElement) else None for n in parts(expr))
    compound = any(m is not None and m != wrt.parent and m.has(wrt.parent) for m in others)
    return compound or wrt.parent in nodes


def derivative(expr: sp.Expr, *wrt: sp.Basic) -> sp.Basic:
    """The unevaluated first or second derivative."""
    if is_matrix(wrt[0]):
        return (Gradient if len(wrt) == 1 else Hessian)(expr, wrt[0])
    counts = [(wrt[0], 2)] if len(wrt) > len(set(wrt)) else [(v, 1) for v in wrt]
    return sp.Expr.__new__(sp.Derivative, expr, *(sp.Tuple(*count) for count in counts))


def pose(
    expr: object,
    wrt: object,
    given: Iterable[Boolean] = (),
    where: Mapping[sp.Basic, sp.Basic] | None = None,
) -> Problem:
    """Validate a request for a derivative, and name the formula's parts."""
    formula, facts = term(expr), hypotheses(given)
    if not isinstance(formula, sp.Expr):
        advice = "write a power as x**2" if isinstance(formula, sp.Xor) else "pass one side of it"
        raise TypeError(f"the formula must be an expression, not the statement {formula}: {advice}")
    several = isinstance(wrt, list | tuple | sp.Tuple | sp.MatrixBase)
    listed = [_variable(variable) for variable in (wrt if several else [wrt])]  # type: ignore[attr-defined]
    if not listed:
        raise ValueError("wrt is empty: name at least one variable")
    arrays = [v.args[0] if isinstance(v, ENTRIES) else v for v in listed]
    names = Names(arrays, [formula, *listed, *facts], where or {})
    plain = names.unfold(formula)
    claim = state(plain, sp.Tuple(*listed), given=[names.unfold(fact) for fact in facts])
    for variable in listed:
        if variable in claim.integers:
            raise ValueError(f"{variable} takes only whole values, so nothing has a slope in it")
    variables = tuple(_an_entry(variable, plain, names) for variable in listed)
    if is_matrix(formula) and formula.shape != (1, 1) and (several or not variables[0].is_Symbol):
        rows, columns = formula.shape
        raise ValueError(f"the formula must be a scalar, and this is a {rows}×{columns} matrix")
    entries = [variable for variable in variables if isinstance(variable, ENTRIES)]
    requires = dict.fromkeys(f for e in entries for f in index_range(plain, e, claim.given))
    clashing = free_variables(sp.Tuple(*variables)) | free_variables(plain)
    bound = set(bound_indices(plain))
    hiding = any(
        bound & free_variables(names.unfold(v)) - free_variables(n) for n, v in names.where.items()
    )
    # The rules must see each index of a sum, so a name that hides one cannot be kept whole.
    ready = _prepared(plain if hiding else formula, names.where)
    if any(map(is_matrix, variables)):
        with suppress(NoRule):
            ready = _prepared(in_matrix_notation(ready, names), {})
    named = names.abbreviated(renamed(ready, clashing, names))
    known = (*claim.given, *requires)
    general = list(variables) != listed
    return Problem(
        formula, named, variables, several, general, names, facts, tuple(requires), known
    )


def _variable(wrt: object) -> sp.Basic:
    if not isinstance(wrt, (sp.Symbol, sp.MatrixSymbol, sp.IndexedBase, *ENTRIES)):
        raise TypeError(
            "wrt must be a symbol, an entry such as w[k], a MatrixSymbol, or a list of them: "
            f"got {wrt!r}"
        )
    return term(wrt)


def _an_entry(variable: sp.Basic, expr: sp.Expr, names: Names) -> sp.Basic:
    """A general entry ``w[k]`` for an indexed base ``w``; any other variable as it is."""
    if not isinstance(variable, sp.IndexedBase):
        return variable
    ranks = (node.rank for node in expr.atoms(sp.Indexed) if node.base == variable)
    return variable[tuple(names.index() for _ in range(max(ranks, default=1)))]


def _prepared(expr: sp.Expr, where: Mapping[sp.Basic, sp.Basic]) -> sp.Expr:
    """``expr`` with a 1×1 matrix as a scalar, and the derivatives in it taken."""

    def rule(node: sp.Basic) -> sp.Basic:
        if isinstance(node, DERIVATIVES):
            return _taken(unfold(node, where))
        if isinstance(node, ElementwiseApplyFunction):
            return mapped(node.function.variables[0], node.function.expr, node.expr)
        if isinstance(node, sp.Trace) and isinstance(node.arg, sp.MatMul):
            scalar, factors = node.arg.as_coeff_matrices()
            return scalar * sp.Trace(times(*factors))
        if isinstance(node, sp.Add | sp.Mul | sp.Pow | sp.Function) and not is_matrix(node):
            args = [_scalar(arg) for arg in node.args]
            node = node if args == list(node.args) else node.func(*args)
        return without_complex_parts(node)

    return _scalar(rewritten(expr, rule))


def _scalar(expr: sp.Basic) -> sp.Basic:
    if not is_matrix(expr) or expr.shape != (1, 1):
        return expr
    if isinstance(expr, sp.MatrixBase):
        return expr[0, 0]
    if isinstance(expr, sp.MatAdd):
        return sp.Add(*map(_scalar, expr.args))
    if isinstance(expr, sp.MatPow):
        return _scalar(expr.base) ** expr.exp
    scalar, matrix = expr.as_coeff_mmul() if isinstance(expr, sp.MatMul) else (1, expr)
    factors = matrix.args if isinstance(matrix, sp.MatMul) else [matrix]
    end = next(n for n, factor in enumerate(factors) if factor.cols == 1) + 1
    if factors[end:]:
        return scalar * _scalar(times(*factors[:end])) * _scalar(times(*factors[end:]))
    if len(factors) == 1 and factors[0] != expr:
        return scalar * _scalar(factors[0])
    return scalar * sp.Trace(times(*factors))


def _taken(node: sp.Basic) -> sp.Basic:
    """The value of an unevaluated derivative, where the rules can give it."""
    if isinstance(node, Gradient):
        return pose(node.expr, node.wrt).result()
    if isinstance(node, Hessian) or not all(n.is_Integer for _, n in node.variable_count):
        return node
    result = node.expr
    for variable in node.variables:
        # No range is assumed for an index here, since there is nowhere to state it.
        problem = pose(result, variable)
        stated = tuple(fact for fact in problem.known if fact not in problem.requires)
        result = replace(problem, known=stated).result()
    return result
