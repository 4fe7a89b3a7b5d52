"""An objective near a point, with the names L, g, H and Δ that a step is written in."""

from __future__ import annotations

from dataclasses import dataclass

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.logic.boolalg import Boolean
from sympy.matrices.expressions.applyfunc import ElementwiseApplyFunction
from sympy.matrices.expressions.matexpr import MatrixElement

from derive.derivation import Derivation
from derive.methods.conditions import off_the_joins
from derive.methods.differentiation import Problem
from derive.methods.differentiation.problem import Line, derivative
from derive.methods.differentiation.second import second_derivatives
from derive.methods.differentiation.trees import is_matrix
from derive.methods.gradient import checked
from derive.terms.binding import DERIVATIVES, substitute
from derive.terms.calculus import KINKS, LittleO


@dataclass(frozen=True)
class Expansion:
    """The checked derivatives of an objective, ready to be used in a polynomial model.

    Attributes:
        derivation: The steps so far, with the names defined.
        moves: The free variables of the step, one for each variable of the objective.
        step: The step as one scalar or matrix.
        slope: The name of the gradient.
        curvature: The name of the Hessian, in an expansion of second order.
    """

    problem: Problem
    derivation: Derivation
    value: sp.Expr
    moves: tuple[sp.Expr, ...]
    step: sp.Expr
    slope: sp.Expr
    curvature: sp.Expr | None

    def meaning(self, name: sp.Expr) -> sp.Expr:
        """What ``name`` stands for, with the smaller names left in."""
        return self.derivation.where[name]

    def after(self, moves: tuple[sp.Expr, ...]) -> sp.Expr:
        """The objective once each variable has moved."""
        moved: dict[sp.Basic, sp.Basic] = {}
        for variable, move in zip(self.problem.wrt, moves, strict=True):
            if isinstance(variable, sp.Indexed):
                indices = tuple(sp.Dummy("j", integer=True) for _ in variable.indices)
                old = moved.get(variable.base, sp.Lambda(indices, variable.base[indices]))
                picked = sp.Mul(*map(sp.KroneckerDelta, old.variables, variable.indices))
                moved[variable.base] = sp.Lambda(old.variables, old.expr + picked * move)
            else:
                moved[variable] = variable + move
        return substitute(self.value, moved)

    def change(self, step: sp.Expr) -> sp.Expr:
        """What the model predicts that ``step`` adds to the objective."""
        linear = dot(self.slope, step)
        if self.curvature is None:
            return linear
        return linear + dot(step, self.curvature * step) / 2

    def expanded(self) -> Derivation:
        """The derivation, with the objective's expansion as its next line."""
        order, word = (1, "first") if self.curvature is None else (2, "second")
        case = self._smooth_terms()
        line = self.derivation.then(self.after(self.moves), f"The model of {word} order", case=case)
        model = self.value + self.change(self.step)
        return line.approx(model, LittleO(self.moves, order), "Taylor's theorem, for a short step")

    def _smooth_terms(self) -> list[Boolean]:
        """That no term of a sum is at a join: the prover cannot take cases for each of them."""
        formula, wrt = self.derivation.unfold(self.value), self.problem.wrt
        sums = formula.atoms(sp.Sum, ElementwiseApplyFunction)
        if not any(total.has(*KINKS) for total in sums):
            return []
        twice = sp.Tuple(
            *(derivative(formula, v, v) for v in wrt if not is_matrix(v) or v.cols == 1)
        )
        needed = off_the_joins(self.derivation, twice).requires
        return [fact for fact in needed if fact not in self.derivation.requires]


def dot(a: sp.Expr, b: sp.Expr) -> sp.Expr:
    """The inner product of two scalars, vectors or matrices."""
    if not is_matrix(a):
        return a * b
    scalar, matrix = b.as_coeff_mmul()
    return scalar * sp.Trace(a.T * matrix)


def expand(problem: Problem, order: int, taken: sp.Basic = sp.S.One) -> Expansion:
    """Differentiate to the given order, and choose names that ``taken`` does not use."""
    if any(isinstance(v, MatrixElement) for v in problem.wrt):
        raise TypeError("a step moves a whole MatrixSymbol: pass that, not one of its entries")
    if len(problem.wrt) > 1 and any(map(is_matrix, problem.wrt)):
        raise TypeError("a step moves several scalars or one matrix: stack the parameters in one")
    names = problem.names
    names.taken |= {symbol.name for symbol in taken.atoms(sp.Symbol)}
    curvature = None
    if order == 1:
        runs = [problem.lines(variable) for variable in problem.wrt]
    else:
        problem, runs, curvature = second_derivatives(problem)
    slope = problem.together([lines[-1][0] for lines in runs[: len(problem.wrt)]])
    labels = (getattr(variable, "base", variable).name for variable in problem.wrt)
    moves = tuple(
        names.like(variable, f"Delta_{label}")
        for variable, label in zip(problem.wrt, labels, strict=True)
    )
    value, where = _objective(problem)
    parts = {"g": slope, "H" if is_matrix(slope) else "h": curvature}
    parts["Delta"] = sp.ImmutableMatrix(moves) if problem.several else None
    named = {k: names.like(part, k) for k, part in parts.items() if part is not None}
    where |= {name: parts[letter] for letter, name in named.items()}
    derivation = checked(problem, [lines for lines in runs if _informative(lines)])
    derivation = derivation.define(names.used_by(where.values())).define(where)
    step, bend = named.get("Delta", moves[0]), named.get("H", named.get("h"))
    return Expansion(problem, derivation, value, moves, step, named["g"], bend)


def _objective(problem: Problem) -> tuple[sp.Expr, dict[sp.Basic, sp.Basic]]:
    """The objective as ``L(θ)``, and that name's definition, unless it needs none."""
    formula = problem.names.unfold(problem.named)
    if isinstance(problem.expr, AppliedUndef):
        return problem.expr, problem.names.used_by([problem.expr])
    if any(isinstance(variable, sp.Indexed) for variable in problem.wrt):
        return formula, {}
    name = sp.Function(problem.names.unused("LJF"), real=True)(*problem.wrt)
    return name, {name: formula}


def _informative(lines: list[Line]) -> bool:
    """Whether the lines do more than restate the derivative of an undefined function."""
    last = lines[-1][0]
    return not (isinstance(last, DERIVATIVES) and isinstance(last.expr, AppliedUndef))
