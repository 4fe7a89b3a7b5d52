"""What a claim says: two sides, a relation, and hypotheses, with every convention made explicit."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from itertools import chain
from math import inf
from numbers import Integral, Real

import sympy as sp
from sympy.concrete.expr_with_limits import ExprWithLimits
from sympy.core.function import AppliedUndef
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean
from sympy.matrices.expressions.matexpr import MatrixElement

from derive.terms.binding import Subs, TooLarge, free_variables, mentions, rebuild
from derive.terms.calculus import LittleO
from derive.terms.entries import binding_symbols, binds_entry
from derive.terms.logic import ForAll, bounds

COMPARISONS = ("==", "<=", "<", ">=", ">", "!=")
# Approximation to an order, membership of a set, having a property, convergence in law.
RELATIONS = (*COMPARISONS, "~", "in", "is", "->")
SIZED = (sp.MatrixSymbol, sp.Identity, sp.ZeroMatrix, sp.OneMatrix)
_ENDLESS = (sp.Limit, sp.Integral, type(sp.oo), type(-sp.oo))
MAX_DEPTH = 120
MAX_NODES = 50_000
MAX_FLOAT_EXPONENT = 2**13  # In bits. Python prints no integer of over 4,300 digits.


@dataclass(frozen=True)
class Claim:
    """``lhs relation rhs``, wherever ``given`` holds and both sides are defined.

    Every value is real and every number exact. A hypothesis at every index is a ``ForAll``.
    ``integers`` are the symbols that are declared integer or used as a size, limit or index.
    ``implied`` is the part of ``given`` that convention adds: an undeclared size is at least 1.
    """

    lhs: sp.Basic
    relation: str
    rhs: sp.Basic
    given: tuple[Boolean, ...] = ()
    order: LittleO | None = None
    integers: frozenset[sp.Symbol] = frozenset()
    implied: tuple[Boolean, ...] = ()


def state(
    lhs: object,
    rhs: object,
    relation: str = "==",
    given: Iterable[Boolean] | Boolean = (),
    order: LittleO | None = None,
    held: frozenset[sp.Basic] = frozenset(),
) -> Claim:
    """Validate a user's claim and spell out its conventions.

    ``held`` are variables to treat as the claim's own, though its sides may lack them.
    """
    if relation not in RELATIONS:
        raise ValueError(f"relation must be one of {', '.join(RELATIONS)}: got {relation!r}")
    if (relation == "~") != isinstance(order, LittleO):
        raise ValueError("the relation '~' and an order, such as order=LittleO(h, 2), go together")
    left, right = term(lhs, "lhs"), term(rhs, "rhs")
    for name, side in (("lhs", left), ("rhs", right)):
        if relation in COMPARISONS and isinstance(side, Boolean) and not isinstance(side, sp.Expr):
            raise TypeError(f"{name} is the statement {side}: pass its two sides separately")
        if relation in COMPARISONS and isinstance(side, sp.Lambda):
            raise TypeError(f"{name} is a function: compare its values at a symbol instead")
    facts = hypotheses((*hypotheses(given), *index_ranges(lhs, rhs)))
    nodes = set(walk(left, right, *facts))
    _refuse_bare_arrays(nodes, (left, right) if relation in COMPARISONS else ())
    _refuse_namesakes(free_variables(sp.Tuple(left, right, *facts)), nodes)
    facts = _quantify(facts, free_variables(left) | free_variables(right) | held)
    implied = _sizes(nodes, facts)
    parts = left, right, *facts
    whole = integers(parts).union(*map(bound_indices, parts))
    return Claim(left, relation, right, facts + implied, order, whole, implied)


def term(value: object, name: str = "the formula") -> sp.Basic:
    """``value`` as a SymPy expression with exact numbers. Text is never evaluated."""
    if isinstance(value, sp.MatrixBase):
        value = sp.ImmutableMatrix(value)
    if isinstance(value, sp.Basic):
        nodes = list(walk(value))
        _refuse_uneven_slices(nodes)
        return _exact(value) if any(map(_needs_restating, nodes)) else value
    if isinstance(value, bool) or not isinstance(value, Real):
        advice = ": for LaTeX, use derive.check_latex" if isinstance(value, str) else ""
        advice = ": a == b compares trees, so pass a and b" if isinstance(value, bool) else advice
        advice = ": use its .result" if hasattr(value, "result") else advice
        kind = type(value).__name__
        raise TypeError(f"{name} must be a SymPy expression or a number, not {kind}{advice}")
    if isinstance(value, Integral | Fraction):
        return sp.Rational(int(value.numerator), int(value.denominator))
    double = float(value)
    out_of_range = double != value and abs(double) in (0, inf)
    return _exact(sp.Float(str(value), precision=53) if out_of_range else sp.Float(double))


def index_ranges(*values: object) -> list[Boolean]:
    """What the ``Idx`` objects that are free in the values declare of their ranges."""
    parts = [value for value in values if isinstance(value, sp.Basic) and mentions(value, sp.Idx)]
    indices = {node for node in walk(*parts) if isinstance(node, sp.Idx) and node.lower is not None}
    free = frozenset().union(*(free_variables(term(part)) for part in parts))
    declared = (
        bounds(i.label, i.lower, i.upper) for i in sorted(indices, key=str) if i.label in free
    )
    return [fact for pair in declared for fact in pair if not fact.rhs.is_infinite]


def as_stated(given: Iterable[Boolean] | Boolean) -> tuple[Boolean, ...]:
    """``given`` as a tuple, of facts that are not yet checked or made exact."""
    return (given,) if isinstance(given, Boolean | bool | str) else tuple(given)


def hypotheses(given: Iterable[Boolean] | Boolean) -> tuple[Boolean, ...]:
    """``given`` as a flat tuple of facts."""
    facts: list[Boolean] = []
    for fact in as_stated(given):
        if fact is False or fact is sp.false:
            raise ValueError(
                "the assumptions are contradictory: one of them is False. "
                "(To assume an equality, write Eq(a, b), since a == b compares the two trees.)"
            )
        if isinstance(fact, sp.And):
            facts += hypotheses(fact.args)
        elif fact is not True and fact is not sp.true:
            if not isinstance(fact, Boolean) or isinstance(fact, sp.Symbol):
                raise TypeError(f"given must hold relations such as x > 0: got {fact!r}")
            if (
                getattr(fact, "function", None) == sp.Q.orthogonal
                and not fact.arguments[0].is_square
            ):
                raise ValueError(
                    f"{fact} needs a square matrix: for orthonormal columns, write Eq(X.T * X, I)"
                )
            facts += [*index_ranges(fact), term(fact)]
    return tuple(dict.fromkeys(facts))


def walk(*roots: sp.Basic) -> Iterator[sp.Basic]:
    """Every node under ``roots``, once for each object."""
    stack, seen = [(root, 0) for root in roots], {}
    while stack:
        node, depth = stack.pop()
        if id(node) in seen:
            continue
        seen[id(node)] = node
        if depth > MAX_DEPTH or len(seen) > MAX_NODES:
            raise TooLarge(f"the formula is over {MAX_DEPTH} levels deep or {MAX_NODES} nodes long")
        yield node
        stack += [(arg, depth + 1) for arg in node.args]


def is_analytic(node: sp.Basic) -> bool:
    """Whether the node is a limit, an integral, or a sum or product without end."""
    endless = isinstance(node, sp.Sum | sp.Product) and any(
        end.is_infinite for limit in node.limits for end in limit[1:]
    )
    return endless or isinstance(node, sp.Limit | sp.Integral)


def has_analytic(*parts: sp.Basic) -> bool:
    return any(map(is_analytic, walk(*(part for part in parts if mentions(part, _ENDLESS)))))


def integers(parts: Iterable[sp.Basic]) -> frozenset[sp.Symbol]:
    """The symbols that are declared whole, or are used freely as a size, limit or index."""
    return frozenset().union(*map(_integers, parts))


@lru_cache(maxsize=1 << 16)
def _integers(expr: sp.Basic) -> frozenset[sp.Symbol]:
    if expr.is_Symbol:
        return frozenset([expr] if isinstance(expr, sp.Symbol) and expr.is_integer else [])
    found = integers(expr.args).union(*map(_made_whole, _whole_positions(expr)))
    if isinstance(expr, sp.Piecewise):
        # A branch that is not chosen asks nothing of a symbol that was declared real.
        found = frozenset(symbol for symbol in found if symbol.is_integer or not symbol.is_real)
    if isinstance(expr, sp.Limit) or hasattr(expr, "bound_symbols"):
        bound = {expr.args[1]} if isinstance(expr, sp.Limit) else set(expr.bound_symbols)
        return frozenset(s for s in found if s.is_integer or s not in bound or s in _outside(expr))
    return found


def _outside(binder: sp.Basic) -> frozenset[sp.Symbol]:
    """The symbols that the outermost ends of a sum or a product make whole."""
    if not isinstance(binder, sp.Sum | sp.Product):
        return frozenset()
    return frozenset().union(*map(_made_whole, binder.limits[-1][1:]))


@lru_cache(maxsize=1 << 16)
def bound_indices(expr: sp.Basic) -> frozenset[sp.Symbol]:
    """The undeclared symbols that are whole where a binder binds them.

    If such a symbol is free as well, its author may mean it to be whole or real there. So a proof
    must cover the reals, and a witness must be whole.
    """
    found = frozenset().union(*map(bound_indices, expr.args))
    if isinstance(expr, sp.Sum | sp.Product):
        found |= set(expr.variables)
    elif hasattr(expr, "bound_symbols"):
        found |= integers(expr.args) & set(expr.bound_symbols)
    return frozenset(symbol for symbol in found if symbol.is_Symbol and not symbol.is_real)


def _made_whole(position: sp.Basic) -> set[sp.Symbol]:
    """The symbols that a whole position shows, or by convention takes, to be whole."""
    parts = sp.Add.make_args(position)
    unsettled = [part for part in parts if not part.is_integer]
    found = set()
    for part in unsettled:
        multiple, symbol = part.as_coeff_Mul() if part.is_Mul else (sp.S.One, part)
        alone = abs(multiple) == 1 and all(
            other is part or not other.is_real for other in unsettled
        )
        if isinstance(symbol, sp.Symbol) and multiple.is_Integer and (alone or not symbol.is_real):
            found.add(symbol)
    return found


def _whole_positions(node: sp.Basic) -> Iterable[sp.Basic]:
    if not node.args or node.is_Add or node.is_Mul or node.is_Pow:
        return ()
    if isinstance(node, sp.Indexed | MatrixElement):
        return node.args[1:]
    if isinstance(node, SIZED):
        return node.shape
    if isinstance(node, sp.Sum | sp.Product):
        return [end for limit in node.limits for end in limit[1:]]
    if isinstance(node, sp.Derivative):
        return [count for _, count in node.variable_count]
    if isinstance(node, sp.KroneckerDelta):
        # It has a value at all reals, so a symbol that was declared real stays so.
        return [part for arg in node.args for part in sp.Add.make_args(arg) if not part.is_real]
    return ()


def _needs_restating(node: sp.Basic) -> bool:
    return isinstance(node, sp.Float | sp.Idx) or type(node) is sp.Subs or binds_entry(node)


def _exact(expr: sp.Basic) -> sp.Basic:
    if isinstance(expr, sp.Float):
        return _typed(expr)
    if isinstance(expr, sp.Idx):
        return expr.label
    if isinstance(expr, ForAll):
        guard = sp.And(_exact(expr.guard), *index_ranges(*expr.bound_symbols))
        return ForAll(_exact(expr.args[0]), _exact(expr.fact), guard)
    args = [_exact(arg) for arg in expr.args]
    # SymPy's own Subs substitutes unsafely as it is built.
    exact = Subs(*args) if type(expr) is sp.Subs else rebuild(expr, args)
    return binding_symbols(exact) if binds_entry(exact) else exact


def _typed(number: sp.Float) -> sp.Rational:
    """The shortest decimal that names a float, which is what its author typed."""
    _, _, exponent, bits = number._mpf_
    if abs(exponent + bits) > MAX_FLOAT_EXPONENT:
        raise TooLarge(f"the float {number} is too far from 1 to be made exact")
    if number._prec > 53:
        return sp.Rational(str(number))
    if abs(float(number)) < inf and sp.Float(float(number))._mpf_ == number._mpf_:
        return sp.Rational(repr(float(number)))
    # SymPy's floats reach further than Python's.
    decimals = [str(sp.Float(number, digits)) for digits in (15, 16, 17)]
    same = (text for text in decimals if sp.Float(text, precision=53)._mpf_ == number._mpf_)
    return sp.Rational(next(same, decimals[-1]))


def _refuse_uneven_slices(nodes: Iterable[sp.Basic]) -> None:
    for node in (node for node in nodes if type(node) is sp.MatrixSlice):
        for start, stop, step in (node.rowslice, node.colslice):
            if step != 1 and not (step.is_positive and ((stop - start) / step).is_integer):
                raise ValueError(
                    f"SymPy miscounts the size of {node}: a slice must span a whole number of "
                    "forward steps"
                )


def _refuse_bare_arrays(nodes: Iterable[sp.Basic], sides: Iterable[sp.Basic]) -> None:
    arithmetic = (node for node in nodes if isinstance(node, sp.Add | sp.Mul | sp.Pow | Relational))
    for part in chain(sides, *(node.args for node in arithmetic)):
        if isinstance(part, sp.IndexedBase):
            raise TypeError(f"{part} is a whole array where a number is needed: write {part}[i]")


def _refuse_namesakes(free: frozenset[sp.Basic], nodes: Collection[sp.Basic]) -> None:
    """SymPy tells apart two variables of one name and kind; their author surely meant one."""
    functions = {node.func for node in nodes if isinstance(node, AppliedUndef)}
    binders = (node for node in nodes if isinstance(node, ExprWithLimits))
    inside = (free_variables(node.function) | set(node.variables) for node in binders)
    for group in (free, functions, *inside):
        seen: dict[tuple[type, str], object] = {}
        for item in group:
            made_up = isinstance(getattr(item, "label", item), sp.Dummy)
            if not made_up and seen.setdefault((type(item), item.name), item) != item:
                raise ValueError(
                    f"two different symbols are named {item.name}: they were declared with "
                    "different assumptions or sizes, so declare it once and use that one throughout"
                )


def _quantify(facts: tuple[Boolean, ...], mentioned: frozenset[sp.Basic]) -> tuple[Boolean, ...]:
    """Read an index that only the hypotheses mention as "at every index"."""

    def loose(fact: Boolean) -> set[sp.Basic]:
        entries = [node for node in walk(fact) if isinstance(node, sp.Indexed | MatrixElement)]
        indices = {v for entry in entries for i in entry.args[1:] for v in free_variables(i)}
        return indices & free_variables(fact) - mentioned

    every = {fact: loose(fact) for fact in facts}
    indices = set().union(*every.values())
    guards = [fact for fact in facts if not every[fact] and free_variables(fact) & indices]
    quantified = []
    for fact in facts:
        if every[fact]:
            guard = sp.And(*(g for g in guards if free_variables(g) & every[fact]))
            quantified.append(ForAll(sorted(every[fact], key=str), fact, guard))
        elif fact not in guards:
            quantified.append(fact)
    return tuple(quantified)


def _sizes(nodes: Iterable[sp.Basic], facts: tuple[Boolean, ...]) -> tuple[Boolean, ...]:
    """``n ≥ 1`` for each free size of which no lower bound is stated."""
    sizes, bound = set(), set()
    for node in nodes:
        if isinstance(node, SIZED):
            sizes |= set(node.shape)
        elif isinstance(node, sp.Sum | sp.Product):
            sizes |= {top.as_coeff_Add()[1] for _, low, top in node.limits if low.is_number}
            bound |= set(node.variables)
    for fact in facts:
        if isinstance(fact, Relational) and not isinstance(fact, sp.Ne):
            ends = fact.args if isinstance(fact, sp.Eq) else [fact.gts]
            if any(side.is_number for side in fact.args):
                sizes -= set(ends)
    unsigned = [n for n in sizes - bound if isinstance(n, sp.Symbol) and n.is_negative is None]
    return tuple(sp.Ge(n, 1, evaluate=False) for n in sorted(unsigned, key=str))
