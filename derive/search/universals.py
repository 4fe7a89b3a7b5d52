"""Witnesses under hypotheses about every real value: convexity, a Lipschitz bound, an ODE.

Random functions seldom meet such a hypothesis. So each undefined function is given a
formula with a few parameters, and the hunt meets the hypothesis at the values where earlier
witnesses broke it. A witness counts once the referee has held it to the whole hypothesis.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import combinations_with_replacement, product

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean
from sympy.matrices.expressions.matexpr import MatrixElement
from sympy.utilities.iterables import flatten

from derive.evaluator.quantifiers import declared
from derive.evaluator.smooth import function_of
from derive.search.hunt import SHRINK_EFFORT, hunt
from derive.search.referee import unmet, upheld
from derive.tactics.bounded import bounded
from derive.tactics.context import Context
from derive.terms.binding import DERIVATIVES, differentiated, free_variables, substitute, unfold
from derive.terms.claim import Claim, hypotheses, integers, walk
from derive.terms.logic import ForAll, comparison
from derive.verdict import Counterexample, Status, Verdict

Formulas = dict[sp.Expr, sp.Expr]  # From a call with dummy arguments to a formula in those.
Template = Callable[[Sequence[sp.Symbol]], sp.Expr]
ROUNDS = 5
SOLVED_WITH = 2  # Past the first templates, SymPy seldom finds the remaining function.
SHARE = 0.02  # of a whole search, for each round
# SymPy takes longer to classify an ODE than to solve one of a named kind.
ODE_KINDS = (
    "Bernoulli",
    "1st_linear",
    "nth_linear_constant_coeff_homogeneous",
    "nth_linear_constant_coeff_undetermined_coefficients",
)


def refute(claim: Claim, context: Context) -> Verdict | None:
    """A refutation of a comparison. ``context`` must assume nothing."""
    universal = [fact for fact in claim.given if _is_universal(fact)]
    if not universal or (calls := _calls(claim, universal)) is None:
        return None
    plain = [fact for fact in claim.given if fact not in universal]
    for family in _families(universal, calls, context) if calls else [{}]:
        # A function stays as it is under a derivative or a sum in a symbol that its formula has.
        shared = free_variables(sp.Tuple(*family.values())) & free_variables(sp.Tuple(*universal))
        if not all(isinstance(v, sp.Symbol) for v in shared):
            continue
        copies = {v: sp.Dummy(v.name, **v.assumptions0) for v in sorted(shared, key=str)}
        formulas = {call: substitute(formula, copies) for call, formula in family.items()}
        lhs, rhs, *facts = (unfold(part, formulas) for part in (claim.lhs, claim.rhs, *plain))
        facts += [comparison(copy, "==", v) for v, copy in copies.items()]
        instance = replace(claim, lhs=lhs, rhs=rhs, given=(*facts, *_fitting(formulas, context)))
        found = _witness(instance, [unfold(fact, formulas) for fact in universal])
        if found is not None:
            parameters = free_variables(sp.Tuple(*formulas.values()))
            point = {v: x for v, x in found.items() if v not in parameters}
            point |= {call.func: _shown(call, formula, found) for call, formula in formulas.items()}
            witness = replace(found, point=point)
            verdict = Verdict(
                Status.REFUTED, "the relation fails at this point", claim, (), witness
            )
            if upheld(verdict, claim) is verdict:
                return verdict
    return None


def _shown(call: sp.Expr, formula: sp.Expr, witness: Counterexample) -> sp.Lambda:
    names = {u: sp.Symbol(u.name, real=True) for u in call.args}
    return function_of(names.values(), substitute(formula, _numbers(witness) | names))


def _is_universal(fact: Boolean) -> bool:
    if not isinstance(fact, ForAll) or not all(v.is_Symbol for v in fact.bound_symbols):
        return False
    entries = (node for node in walk(fact) if node.is_Indexed or isinstance(node, MatrixElement))
    return all(free_variables(entry).isdisjoint(fact.bound_symbols) for entry in entries)


def _calls(claim: Claim, facts: Sequence[ForAll]) -> list[sp.Expr] | None:
    """The facts' functions at dummy arguments, if a formula in a few scalars can stand for each."""
    nodes = list(walk(claim.lhs, claim.rhs, *claim.given))
    varied = (v for node in nodes if isinstance(node, DERIVATIVES) for v in differentiated(node))
    functions = {node.func for node in walk(*facts) if isinstance(node, AppliedUndef)}
    found = [node for node in nodes if node.func in functions]
    arities = sorted({(call.func, len(call.args)) for call in found}, key=str)
    scalar = all(len(c.args) <= 3 and not any(arg.is_Matrix for arg in c.args) for c in found)
    if not scalar or len(arities) > len(functions) or any(v.func in functions for v in varied):
        return None
    return [f(*(sp.Dummy(name, real=True) for name in "uvw"[:n])) for f, n in arities]


def _parameter() -> sp.Dummy:
    return sp.Dummy("c", real=True)


def _polynomial(degrees: Sequence[int], variables: Sequence[sp.Symbol]) -> sp.Expr:
    terms = (term for n in degrees for term in combinations_with_replacement(variables, n))
    return sp.Add(*(_parameter() * sp.Mul(*term) for term in terms))


TEMPLATES: Sequence[Template] = (
    partial(_polynomial, (0, 1)),
    partial(_polynomial, (0, 1, 2)),
    lambda us: _parameter() * sp.exp(_polynomial((1,), us)),
    lambda us: _parameter() * sp.sin(sum(us)) + _parameter(),
    lambda us: 1 / (1 + sp.exp(-sum(us))),
    lambda us: 1 / (1 + _parameter() * sp.exp(_polynomial((1,), us))),
    lambda us: sp.tanh(sum(us)),
    partial(_polynomial, (0, 1, 2, 3)),
)


def _families(facts: list[ForAll], calls: list[sp.Expr], context: Context) -> Iterator[Formulas]:
    """Formulas for the functions: a template for each, or for all but one that is solved for."""
    equations = [f for f in facts if isinstance(f.fact, sp.Eq) and len(f.bound_symbols) == 1]
    solved = set()
    for place, template in enumerate(TEMPLATES):
        formulas = {call: template(call.args) for call in calls}
        for fact, call in product(equations, calls) if place < SOLVED_WITH else ():
            others = {other: formula for other, formula in formulas.items() if other != call}
            at_argument = substitute(fact.fact, {fact.bound_symbols[0]: call.args[0]})
            equation = unfold(at_argument, others)
            if equation not in solved:
                solved.add(equation)
                for solution in bounded(partial(_solutions, equation, call), context.budget) or ():
                    yield {**others, call: solution}
        yield formulas


def _solutions(equation: sp.Eq, call: sp.Expr) -> list[sp.Expr]:
    """SymPy's proposals for a function that an equation or an ODE defines."""
    gap = (equation.lhs - equation.rhs).doit()
    if gap.atoms(AppliedUndef) != {call}:
        return []
    roots = _integrated(gap, call) if gap.has(sp.Derivative) else sp.solve(gap, call)
    constants = sorted(sp.Tuple(*roots).free_symbols - gap.free_symbols, key=str)
    names = {constant: _parameter() for constant in constants}
    return [root.xreplace(names) for root in roots if not root.has(sp.I, AppliedUndef)]


def _integrated(gap: sp.Expr, call: sp.Expr) -> list[sp.Expr]:
    for kind in ODE_KINDS:
        with suppress(ValueError):  # The ODE is of another kind.
            found = flatten([sp.dsolve(gap, call, hint=kind)])
            return [root.rhs for root in found if root.lhs == call]
    return []


def _fitting(formulas: Formulas, context: Context) -> Iterator[Boolean]:
    """That each formula is smooth everywhere, and is what its function is declared to be."""
    for call, formula in formulas.items():
        slopes = (sp.Derivative(formula, u) for u in call.args)
        yield from (
            ForAll(call.args, sp.Q.real(slope)) for slope in slopes if context.domain(slope)
        )
        yield from (ForAll(call.args, getattr(sp.Q, name)(formula)) for name in declared(call))


def _witness(claim: Claim, universal: list[ForAll]) -> Counterexample | None:
    """A witness against ``claim`` at which the ``universal`` facts hold too."""
    # Every parameter needs a value, even one that only the universal facts mention.
    loose = sorted(free_variables(sp.Tuple(*universal)), key=sp.default_sort_key)
    given = [*claim.given, *(sp.Q.real(v) for v in loose if v.is_Symbol)]
    for _ in range(ROUNDS):
        instance = replace(claim, given=tuple(given))
        if hunt(instance, SHARE).status is not Status.REFUTED:
            return None
        found = hunt(instance, SHRINK_EFFORT).counterexample
        if found is None or found.lhs is None:
            return None
        fixed = [substitute(fact, _numbers(found)) for fact in universal]
        places = list(map(_exception, fixed))
        if not any(places):
            return found if unmet(universal, found) is None else None
        given += [_at(fact, place) for fact, place in zip(universal, places, strict=True) if place]
    return None


def _at(fact: ForAll, place: dict[sp.Basic, sp.Basic]) -> Boolean:
    """What the fact says at values that met its guard, for some values of its free variables."""
    guard, body = substitute(fact.guard, place), substitute(fact.fact, place)
    return sp.Implies(guard, body, evaluate=False) if free_variables(guard) else body


def _numbers(point: Mapping[sp.Basic, sp.Basic]) -> dict[sp.Basic, sp.Basic]:
    exact = ((variable, x) for variable, x in point.items() if not x.has(sp.Float))
    return {variable: x for variable, x in exact if isinstance(variable, sp.Symbol)}


def _exception(fact: ForAll) -> dict[sp.Basic, sp.Basic]:
    """Values of the bound variables at which the fact fails, if any are found."""
    guards, body = [fact.guard], fact.fact
    if isinstance(body, sp.Implies):
        guards, body = [*guards, body.args[0]], body.args[1]
    guards += [sp.Q.real(v) for v in fact.bound_symbols]
    for part in sp.And.make_args(body):
        if isinstance(part, Relational):
            one = Claim(
                part.lhs, part.rel_op, part.rhs, hypotheses(guards), None, integers(walk(fact))
            )
            if (place := hunt(one, SHRINK_EFFORT).counterexample) is not None:
                return {v: place[v] for v in fact.bound_symbols}
    return {}
