"""The shortest of a few ways to write a scalar, with its functions and sums kept whole."""

from __future__ import annotations

from functools import lru_cache

import sympy as sp

from derive.methods.differentiation.names import Names
from derive.methods.differentiation.rational import other_forms
from derive.methods.differentiation.trees import (
    cases,
    knowing,
    merged_powers,
    parts,
    replaced,
    rewritten,
    size,
    split,
    summed,
    without_complex_parts,
)
from derive.terms.binding import free_variables, peeled


def tidy(expr: sp.Expr, names: Names | None = None) -> sp.Expr:
    """``expr`` with common factors taken out and like terms collected."""
    forms = [expr]
    if names is not None:
        expr = _one_sigmoid(names.with_sigmoids(expr), names)
        forms = list(dict.fromkeys([expr, names.with_softmax(expr)]))
    return rewritten(min(map(_tidy, forms), key=size), without_complex_parts)


def _one_sigmoid(expr: sp.Expr, names: Names) -> sp.Expr:
    """Write ``σ(-u)`` as ``1 - σ(u)`` where both occur."""
    found = {node for node in parts(expr) if names.is_sigmoid(node)}
    mirrored = {
        node: 1 - node.func(-node.args[0])
        for node in found
        if node.func(-node.args[0]) in found and node.args[0].could_extract_minus_sign()
    }
    return replaced(expr, mirrored.get) if mirrored else expr


@lru_cache(maxsize=1024)
def _tidy(expr: sp.Expr) -> sp.Expr:
    expr = _arithmetic(_inside(expr))
    joined = [rewritten(expr, rule) for rule in (_one_sum, _into_cases)]
    return min([expr, *(_arithmetic(form) for form in joined if form != expr)], key=size)


def _inside(expr: sp.Expr) -> sp.Expr:
    """Tidy under each sum and in each branch."""
    if isinstance(expr, sp.Sum):
        body, limit = peeled(expr)
        return summed(_tidy(body), limit)
    if isinstance(expr, sp.Piecewise):
        return _branches(expr)
    if isinstance(expr, sp.Add | sp.Mul) and expr.has(sp.Sum, sp.Piecewise):
        return expr.func(*map(_inside, expr.args))
    return expr


def _branches(pieces: sp.Piecewise) -> sp.Expr:
    """Tidy each branch, knowing that its condition holds and the earlier ones do not."""
    known: dict[sp.Basic, sp.Basic] = {}
    branches = []
    for value, condition in pieces.args:
        known[condition] = sp.true
        branches.append(_tidy(value if value.has(sp.Sum) else knowing(value, known)))
        known[condition] = sp.false
    first, *others = conditions = [condition for _, condition in pieces.args]
    if isinstance(first, sp.Gt) and others == [sp.true] and branches[1] == 0:
        hinge = sp.Max(0, first.lhs - first.rhs, evaluate=False)
        powers = dict(factor.as_base_exp() for factor in sp.Mul.make_args(branches[0]))
        # A multiple of max(0, u) is already 0 wherever u > 0 fails.
        if hinge in powers and powers[hinge].is_Number and powers[hinge] > 0:
            return branches[0]
        branches[0] = _tidy(replaced(branches[0], {hinge: first.lhs - first.rhs}.get))
    return cases(*zip(branches, conditions, strict=True))


def _one_sum(node: sp.Basic) -> sp.Basic:
    """``a Σ f + b Σ g`` as ``Σ (a f + b g)``, where that is shorter."""
    if type(node) is not sp.Add:
        return node
    groups: dict[tuple, list[sp.Expr]] = {}
    rest = []
    for term in node.args:
        total, factor = split(term, lambda f: isinstance(f, sp.Sum))
        if isinstance(total, sp.Sum) and total.limits[-1][0] not in free_variables(factor):
            body, limit = peeled(total)
            groups.setdefault(limit, []).append(factor * body)
        else:
            rest.append(term)
    if all(len(bodies) == 1 for bodies in groups.values()):
        return node
    sums = (summed(_tidy(sp.Add(*bodies)), limit) for limit, bodies in groups.items())
    return min(node, sp.Add(*rest, *sums), key=size)


def _into_cases(node: sp.Basic) -> sp.Basic:
    """Combine pieces that have the same conditions, or move a factor into the branches."""
    if type(node) not in (sp.Add, sp.Mul):
        return node
    found = [n for n in parts(node, (sp.Piecewise, sp.Sum)) if isinstance(n, sp.Piecewise)]
    conditions = {tuple(condition for _, condition in piece.args) for piece in found}
    if len(conditions) != 1:
        return node
    branches = (
        (replaced(node, {piece: piece.args[n].expr for piece in found}.get), condition)
        for n, condition in enumerate(conditions.pop())
    )
    merged = cases(*branches)
    if merged.has(sp.zoo, sp.nan):
        return node
    return min(node, _branches(merged) if merged.is_Piecewise else merged, key=size)


def _arithmetic(expr: sp.Expr) -> sp.Expr:
    expr = rewritten(expr, _product)
    return min([expr, *(rewritten(form, _product) for form in other_forms(expr))], key=size)


def _product(node: sp.Basic) -> sp.Basic:
    """Merge powers of a base; use ``u·sign u = |u|``, ``|u|·sign u = u``, ``sinh/cosh = tanh``."""
    node = merged_powers(node)
    if type(node) is not sp.Mul:
        return node
    powers = dict(factor.as_base_exp() for factor in node.args)
    for base, power in powers.items():
        if isinstance(base, sp.sinh) and powers.get(sp.cosh(*base.args)) == -power:
            return node * (sp.tanh(*base.args) * sp.cosh(*base.args) / base) ** power
        if isinstance(base, sp.sign) and power == 1:
            inner, length = base.args[0], sp.Abs(*base.args, evaluate=False)
            for old, new in ((inner, length), (length, inner)):
                if old in powers and powers[old].is_Integer and powers[old] > 0:
                    others = (b**p for b, p in powers.items() if b not in (base, old))
                    return sp.Mul(*others, old ** (powers[old] - 1), new)
    return node
