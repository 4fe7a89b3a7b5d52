"""Means in canonical form, by linearity, independence and identical laws.

What is left is a polynomial in formal means of products that no hypothesis separates.
"""

from __future__ import annotations

from derive.core.chance import ALL_ROWS, Cell, expand, formal, relabel, separate
from derive.core.logic import tautology
from derive.core.notation import equal, exp, mean
from derive.core.sorts import INTEGER
from derive.core.terms import ONE, Term, as_term, function, node
from derive.core.theorem import Theorem
from derive.core.theorems import chance as theorems
from derive.tactics.chance import laws
from derive.tactics.chance.existence import has_mean, mentioned, rewritten_as
from derive.tactics.chance.outcomes import (
    at_an_outcome,
    factors_of,
    facts_of_cells,
    has_value,
    owner,
    parts_of,
    product_of,
    resolved_further,
    same_mean,
    shown,
    valuing,
)
from derive.tactics.prover import Prover
from derive.tactics.splits import continued


def resolve_mean(prover: Prover, term: Term) -> Theorem | None:
    """A mean that exists, in canonical form. Under stated laws it is worked out."""
    body, setting = term.args
    bounded = body.op == "call" and body.data in ("sin", "cos")
    existing = has_mean(prover, body, setting) if bounded else mentioned(prover, term)
    if not laws.are_stated(prover):
        return existing and canonical(prover, existing)
    whole_first = bounded and laws.by_law(prover, body, setting)
    equation = whole_first or (existing and canonical(prover, existing))
    left = parts_of(equation.statement.args[1], "formal_mean") if equation else [term]
    unknown = [atom.args[0] for atom in left if laws.have_laws(prover, atom.args[0])]
    if not unknown:
        return equation
    # Pieces that have no mean could cancel, and leave a value for a whole that has none.
    whole = laws.by_law(prover, body, setting)
    if whole or any(laws.without_mean(prover, piece, setting) for piece in unknown):
        return whole
    return equation


def canonical(prover: Prover, existing: Theorem) -> Theorem:
    """The value of a mean that exists."""
    if (equation := _tidied(prover, existing)) is None:
        return _expanded(prover, existing)
    return continued(equation, _expanded(prover, has_value(prover, equation, 1)))


def resolve_means_within(prover: Prover, term: Term) -> Theorem | None:
    """A derivative, limit or integral that exists. Its means then do, wherever it needs them."""
    if "mean" not in term.ops or term.sort.shape:
        return None
    existing = mentioned(prover, term)
    return existing and _expanded(prover, existing)


def _tidied(prover: Prover, existing: Theorem) -> Theorem | None:
    """The mean of the body's normal form, where that may show more than multiplying out does."""
    body, setting = existing.statement.args[0].args
    related = (fact for fact in prover.stated if fact.op == "always" and "==" in fact.ops)
    if _is_polynomial(body) and not any(related):
        return None
    with prover.attempt():
        inside = at_an_outcome(valuing(prover, existing), setting)
        new = _with_products(inside.normal(inside.rewritten(body)[0]))
        return None if new is body else same_mean(prover, existing, new)
    return None


def _is_polynomial(term: Term) -> bool:
    if term.op == "mean":
        return _is_polynomial(term.args[0])
    plain = term.op in ("variable", "add", "multiply", "sum", "function")
    plain = plain or (term.op == "apply" and term.args[0].sort.kind == "array")
    plain = plain or (term.op == "power" and len(factors_of(term)) > 1)
    return (plain or not term.random) and all(map(_is_polynomial, term.args))


def _with_products(term: Term) -> Term:
    """The exponential of a sum as a product, so that independence can reach its terms."""
    if term.op in ("add", "multiply"):
        return Term(term.op, tuple(map(_with_products, term.args)))
    if term.op == "call" and term.data == "exp" and term.random:
        factors = factors_of(term.args[0])
        total, *others = (factor for factor in factors if factor.random)
        if total.op == "sum" and not others:
            scale = product_of([factor for factor in factors if not factor.random])
            each = function(lambda i: exp(scale * total.args[0](i)), INTEGER)
            return node("product", each, *total.args[1:])
    return term


def _expanded(prover: Prover, existing: Theorem) -> Theorem:
    term = existing.statement.args[0]
    samples = tuple(fact for fact in facts_of_cells(prover) if fact.data.alike)
    fact = owner(prover, node("add", *(part.args[0] for part in parts_of(term, "mean"))))
    return resolved_further(prover, prover.detach(expand(term, fact, samples), [existing]))


def resolve_formal(prover: Prover, term: Term) -> Theorem | None:
    """What follows for a formal mean if it, or its factors, can be shown to exist."""
    body, setting = term.args
    fact = owner(prover, body)
    cells = {*fact.data.used(body).values()} if fact.data.covers(body) else set()
    if equation := laws.by_law(prover, body, setting):
        return as_formal(prover.requiring(equation), term, equation)
    if fact is not term.data and cells:
        existing = has_mean(prover, body, setting)
        equation = existing and _expanded(prover, existing)
    elif len(cells) > 1:
        equation = _factorised(prover, fact, body, setting)
        equation = equation or _in_first_rows(prover, fact, body, setting)
    return equation and as_formal(prover, term, equation)


def _factorised(prover: Prover, fact: Term, body: Term, setting: Term) -> Theorem | None:
    """The mean of a product, of which some factors share no cell with the others."""
    factors = factors_of(body)
    for first in dict.fromkeys(factors):
        own = {*fact.data.used(first).values()}
        left = [f for f in factors if own >= {*fact.data.used(f).values()}]
        a, b = product_of(left), product_of([f for f in factors if f not in left])
        with prover.attempt():
            if b.random and (equation := _product(prover, fact, a, b, body, setting)):
                [rewording] = shown(same_mean(prover, has_value(prover, equation, 0), body))
                turned = prover.knowing(rewording).sees(equal(*rewording.statement.args[::-1]))
                return turned and continued(turned, equation)
    return None


def _product(
    prover: Prover, fact: Term, a: Term, b: Term, body: Term, setting: Term
) -> Theorem | None:
    apart = prover.detach(separate(fact, a, b, setting))
    if (first := has_mean(prover, a, setting)) is None:
        return None
    if second := has_mean(prover, b, setting):
        both = prover.by(theorems.product, a, b, setting, using=[apart, first, second])
        return resolved_further(prover.granting(first, second), both)
    whole = rewritten_as(prover, has_mean(prover, body, setting), a * b)
    return prover.granting(first).by(
        theorems.centred_product, a, b, setting, using=shown(apart, whole)
    )


def _in_first_rows(prover: Prover, fact: Term, body: Term, setting: Term) -> Theorem | None:
    """The mean of a function of several members of a sample, as that of the first ones."""
    cells, blocks = list(dict.fromkeys(fact.data.used(body).values())), fact.data.blocks
    if not fact.data.alike or any(cell.row is ALL_ROWS for cell in cells):
        return None
    cells.sort(key=lambda cell: (blocks.index(cell.block), len(repr(cell.row)), repr(cell.row)))
    first = [Cell(block, ONE) for block in blocks]
    first += [Cell(blocks[0], as_term(row + 1)) for row in range(1, len(cells))]
    if cells == first[: len(cells)] or not (existing := has_mean(prover, body, setting)):
        return None
    places = tuple(zip(cells, first, strict=False))
    sameness = prover.detach(relabel(fact, mean(body, setting), places))
    equation = tautology((existing, sameness), sameness.statement.args[1])
    return continued(equation, canonical(prover, has_value(prover, equation, 1)))


def as_formal(prover: Prover, term: Term, equation: Theorem) -> Theorem:
    """The value of a formal mean, from that of the mean."""
    bridge = prover.detach(formal(term.data, *term.args), [has_value(prover, equation, 0)])
    return continued(bridge, equation)
