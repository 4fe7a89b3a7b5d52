"""The conditions under which a term has a value, and its normal form has the same one."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

from derive.core.algebra.bits import POS
from derive.core.budget import Refused
from derive.core.functions import DEFINITIONS, FUNCTIONS, GAMMA_RATIOS, KINKS, TOTAL
from derive.core.notation import all_of, defined, implies, inside, opposite, unequal
from derive.core.sorts import COMPARISONS, DERIVATIVES, MATRIX_PROPERTIES
from derive.core.terms import FALSE, TRUE, ZERO, Term, abstract, node, opened, substitute

MAX_ORDER = 6  # of a derivative that is checked across kinks
# The statements that are true only if their arguments have values.
STRICT = (*COMPARISONS, *MATRIX_PROPERTIES, "defined", "integer")
_POLYNOMIAL = {"number", "variable", "bound", "function", "apply", "add", "multiply", "sum"}
_POLYNOMIAL |= {*DERIVATIVES, "transpose", "trace", "grid", "blocks"}


class Condition(NamedTuple):
    """One of the conditions, each of which has a meaning once those before it hold.

    Attributes:
        exact: Whether the term has no value without it. If not, it may have one, but the normal
            form cannot be relied on, as that of a derivative cannot at a kink.
        usual: Plainer statements that together imply it, such as a positive base for a power.
        opaque: Whether it only says that some part, such as an integral, has a value.
    """

    fact: Term
    exact: bool = True
    usual: tuple[Term, ...] = ()
    opaque: bool = False

    def changed(self, change: Callable[[Term], Term]) -> Condition:
        if self.fact is TRUE:
            return self
        return self._replace(fact=change(self.fact), usual=tuple(map(change, self.usual)))


class Motion(NamedTuple):
    """The variables of the enclosing derivatives, and how many derivatives are taken in all."""

    variables: frozenset[Term] = frozenset()
    order: int = 0

    def moves(self, *terms: Term) -> bool:
        return any(not self.variables.isdisjoint(term.free) for term in terms)

    def within(self, term: Term) -> Motion:
        kept = self.variables & term.free
        return Motion(kept, self.order if kept else 0)


class Join(NamedTuple):
    """That the point is not one at which two branches meet."""

    apart: Term


# It stands among the conditions of a moving part whose derivative the table does not give.
_ROUGH = Condition(TRUE, exact=False, opaque=True)
Found = tuple[Condition | Join, ...]
_STILL = Motion()


def conditions(term: Term) -> tuple[Condition, ...]:
    """The conditions of a term, or of the terms of a strict statement; innermost first."""
    if term.sort.kind == "truth" and term.op not in STRICT:
        return ()
    return _region(term, _STILL)


def smoothness(function: Term, point: Sequence[Term]) -> Iterator[Condition]:
    """Conditions under which a function has a value, and all derivatives, around a point."""
    variables, body = opened(function)
    needed = _region(body, Motion(frozenset(variables), 1))
    if _ROUGH in needed:
        raise Refused("a part of the formula is not known to be smooth")
    for found in (c.changed(lambda fact: abstract(variables, fact)(*point)) for c in needed):
        yield from [found] if found.exact else map(Condition, found.usual or [found.fact])


def is_analytic(term: Term) -> bool:
    """Whether the term is a limit, an integral, or a sum or product without end."""
    endless = term.op in ("sum", "product") and any(end.op == "infinity" for end in term.args)
    return endless or term.op in ("integral", "antiderivative", "limit")


@lru_cache(maxsize=1 << 14)
def is_total(term: Term) -> bool:
    """Whether the term is plainly defined, and smooth, everywhere."""
    args = term.args
    if is_analytic(term):
        return False
    if term.op == "power":
        own = args[1].op == "number" and args[1].sort.whole and args[1].data >= 0
    elif term.op == "call":
        own = term.data in TOTAL
    else:
        own = term.op in _POLYNOMIAL and not any(_whole_parts(term)) and not any(_sizes(term))
    return own and all(map(is_total, args))


def _counts(term: Term) -> tuple[Term, ...]:
    """The arguments of one operation that are indices, ends of a range or orders."""
    indexed = term.op == "apply" and term.args[0].sort.kind == "array"
    if indexed or term.op in ("sum", "product", "entry"):
        return term.args[1:]
    return term.args[2:] if term.op == "derivative" else ()


def _whole_parts(term: Term) -> Iterator[Term]:
    """That those are whole, where their sorts do not say so."""
    parts = _counts(term)
    yield from (node("integer", part) for part in parts if not part.sort.whole)
    if term.op == "derivative" and not (parts[0].op == "number" and parts[0].data >= 0):
        yield parts[0] >= 0


def _sizes(term: Term) -> Iterator[Term]:
    own = term.op in ("variable", "bound", "identity", "zeros", "table")
    for size in term.sort.shape if own else ():
        declared = size.op == "variable" and size.data.signs == POS and size.sort.whole
        if not declared and not (size.op == "number" and size.data >= 1):
            yield size >= 1


@lru_cache(maxsize=1 << 14)
def _region(term: Term, motion: Motion) -> tuple[Condition, ...]:
    """The conditions of a term, and one more that rules out its joins or smooths them over."""
    found = _visit(term, motion)
    needed = tuple(item for item in found if isinstance(item, Condition))
    joins = tuple(item.apart for item in found if isinstance(item, Join))
    if not joins:
        return needed
    variables = sorted(motion.variables & term.free, key=repr)
    joined = node("joined", abstract(variables, term), *variables, data=motion.order)
    return (*needed, Condition(joined, exact=False, usual=joins))


@lru_cache(maxsize=1 << 14)
def _visit(term: Term, motion: Motion) -> Found:
    return () if is_total(term) else tuple(dict.fromkeys(_node(term, motion)))


def _parts(motion: Motion, *terms: Term) -> Iterator[Condition | Join]:
    for term in terms:
        yield from () if term.op == "infinity" else _visit(term, motion.within(term))


def _node(term: Term, motion: Motion) -> Iterator[Condition | Join]:
    op, args = term.op, term.args
    if op == "if":
        yield from _branches(args[0], args[1], args[2], motion)
    elif op == "call" and term.data in DEFINITIONS and term.data not in TOTAL:
        yield from _parts(motion, *args, DEFINITIONS[term.data](*args))
    elif op == "mean":
        yield from (found for found in conditions(args[0]) if found.exact and not found.fact.random)
        yield from _unknown(term, motion)
    elif op == "formal_mean":
        yield from [_ROUGH] if motion.moves(term) else []
    elif is_analytic(term) or op == "foreign":
        for part in args:
            yield from _outside(part, term) if part.op == "function" else _parts(motion, part)
        yield from _unknown(term, motion)
    else:
        yield from _parts(motion, *(part for part in args if part.op != "function"))
        yield from map(Condition, (*_sizes(term), *_whole_parts(term)))
        yield from [_ROUGH] if motion.moves(*_counts(term)) else []
        yield from _own(term, motion)


def _unknown(term: Term, motion: Motion, *usual: Term) -> Iterator[Condition]:
    """A part of which the normal form knows nothing."""
    yield Condition(defined(term), usual=usual, opaque=True)
    yield from [_ROUGH] if motion.moves(term) else []


def _outside(function: Term, term: Term) -> Iterator[Condition]:
    """What the body of a limit or an integral needs, whatever the value of its variable."""
    variables, body = opened(function)
    needed = (c for c in conditions(body) if c.exact and c.fact.free.isdisjoint(variables))
    if term.op in ("sum", "product") and inside(*variables, *term.args[1:]) is FALSE:
        return iter(())
    ends = {end.op for end in term.args[1:]}
    if term.op != "integral" or "infinity" in ends or ends == {"number"}:
        return iter(()) if term.op == "integral" and term.args[1] is term.args[2] else needed
    # From a point to itself the body needs nothing, so these are necessary only between two.
    plain, apart = list(needed), unequal(*term.args[1:])
    exact = (c._replace(fact=implies(apart, c.fact), usual=c.usual or (c.fact,)) for c in plain)
    return iter((*(c._replace(exact=False) for c in plain if not c.opaque), *exact))


def _own(term: Term, motion: Motion) -> Iterator[Condition | Join]:
    op, args, moves = term.op, term.args, motion.moves(term)
    if op == "undefined":
        yield Condition(FALSE)
    elif op == "call":
        yield from _call(term, motion)
    elif op == "power":
        yield from _power(args[0], args[1], motion)
    elif op == "complex_power":
        yield from (Condition(node("integer", args[2])), Condition(args[2] >= 0))
        yield from [_ROUGH] if moves else []
    elif op == "determinant" and moves:
        yield Condition(node("invertible", *args), exact=False)
    elif op == "entry":
        for index, size in zip(args[1:], args[0].sort.shape, strict=True):
            if not (
                index is ZERO or (index.op == size.op == "number" and 0 < index.data < size.data)
            ):
                yield from (Condition(index >= 0), Condition(index < size))
    elif op in ("sum", "product"):
        yield from _over(term, [args[1:]], motion)
    elif op == "table":
        yield from _over(term, [(ZERO, size - 1) for size in args[1:]], motion)
    elif op in DERIVATIVES:
        yield from _derivative(term, motion)


def _call(term: Term, motion: Motion) -> Iterator[Condition | Join]:
    name, args = term.data, term.args
    if name in KINKS:
        pairs = combinations(args, 2) if name in ("max", "min", "delta") else [(args[0], ZERO)]
        ordered = ((a, b) if b.op == "number" else (b, a) for a, b in pairs)
        yield from (Join(unequal(a, b)) for a, b in ordered if motion.moves(a, b))
    elif name == "floor" or (name == "binomial" and args[1].sort.whole):
        yield from [_ROUGH] if motion.moves(term) else []
    elif name in GAMMA_RATIOS:
        yield from _unknown(term, motion, *(u > 0 for u in GAMMA_RATIOS[name](*args)))
    elif name == "harmonic":
        yield from _unknown(term, motion, args[0] >= 0)
    elif name in FUNCTIONS and FUNCTIONS[name].beyond:
        yield Condition(defined(term), usual=(args[-1] > 0,))
        yield from [_ROUGH] if motion.moves(*args[:-1]) else []
    elif name in FUNCTIONS:
        facts = FUNCTIONS[name]
        for end, relation in zip(facts.domain, "><", strict=True):
            if end.op != "infinity":
                yield Condition(node(relation + "=" * facts.closed, args[-1], end))
                if facts.closed and motion.moves(term):
                    yield Condition(node(relation, args[-1], end), exact=False)
    elif name not in TOTAL:
        raise Refused(f"there is no function named {name}")


def _power(base: Term, exponent: Term, motion: Motion) -> Iterator[Condition]:
    if base.sort.shape and base.sort.shape[0].data != 1:
        regular = node("invertible", base)
        yield from [] if exponent.sort.whole else [Condition(node("integer", exponent))]
        yield from [_ROUGH] if motion.moves(exponent) else []
    else:
        base = node("trace", base) if base.sort.shape else base
        regular = unequal(base, 0)
    if exponent.sort.whole and exponent.op == "number":
        yield from [Condition(regular)] if exponent.data < 0 else []
    elif base.sort.shape or (exponent.sort.whole and not motion.moves(exponent)):
        yield Condition(implies(exponent < 0, regular))
    else:
        if exponent.op == "number":
            yield Condition(base > 0 if exponent.data < 0 else base >= 0)
        else:
            whole = node("integer", exponent) & regular
            yield Condition(((base >= 0) & (exponent >= 0)) | (base > 0) | whole, usual=(base > 0,))
        if motion.moves(base, exponent):
            yield Condition(base > 0, exact=False)


def _branches(
    test: Term, then: Term, otherwise: Term, motion: Motion
) -> Iterator[Condition | Join]:
    """Every comparison in the test must have a value, and so must the branch that it chooses."""
    for comparison in comparisons(test):
        yield from _parts(motion, *comparison.args)
        yield from [Join(unequal(*comparison.args))] if motion.moves(comparison) else []
    for guard, branch in ((test, then), (opposite(test), otherwise)):
        for item in _parts(motion, branch):
            if isinstance(item, Join):
                yield item
            elif item.fact is FALSE:
                yield Condition(opposite(guard))
            else:
                yield item.changed(lambda fact, guard=guard: implies(guard, fact))  # type: ignore[misc]


def comparisons(test: Term) -> Iterator[Term]:
    if test.op in COMPARISONS:
        yield test
    elif test.op in ("and", "or"):
        yield from (comparison for part in test.args for comparison in comparisons(part))
    else:
        raise Refused("the test of a branch must be made of comparisons")


def _over(term: Term, ranges: list, motion: Motion) -> Iterator[Condition]:
    """The conditions of a body, at every index."""
    indices, body = opened(term.args[0], term)

    def everywhere(fact: Term) -> Term:
        guards, used = [], [index for index in indices if index in fact.free]
        for index, (low, high) in zip(indices, ranges, strict=True):
            filled = TRUE if term.op == "table" else low <= high
            guards.append(inside(index, low, high) if index in used else filled)
        guarded = implies(all_of(guards), fact)
        return node("forall", abstract(used, guarded)) if used else guarded

    within = {*(inside(i, *ends).args for i, ends in zip(indices, ranges, strict=True))}
    needed = _region(body, motion.within(term.args[0]))
    return (c.changed(everywhere) for c in needed if not any(c.fact in ends for ends in within))


def _derivative(term: Term, motion: Motion) -> Iterator[Condition]:
    variables, body, point = varied(term)
    count = term.args[2].data if term.op == "derivative" else 1 + (term.op == "hessian")
    order = count if isinstance(count, int) else MAX_ORDER + 1
    outer = motion.within(term.args[0])
    inner = Motion(outer.variables | {*variables}, order + motion.order)
    back = {x: value for x, value in zip(variables, point, strict=True) if x is not value}
    needed = _region(body, inner)
    yield from (c.changed(lambda fact: substitute(fact, back)) for c in needed if c != _ROUGH)
    if _ROUGH in needed or any(value.op == "function" for value in point):
        yield from _unknown(term, motion)
    if term.op == "derivative" and variables[0].sort.shape:
        ranged = _own(node("entry", point[0], *term.args[3:]), _STILL)
        yield from (found for found in ranged if isinstance(found, Condition))


def varied(term: Term) -> tuple[tuple[Term, ...], Term, tuple[Term, ...]]:
    """The variables of a derivative, its body in them, and the point at which it is taken."""
    function, count = term.args[0], len(term.args[0].sort.arguments)
    point = term.args[1 : 1 + count]
    plain = all(x.op == "variable" and not x.random and x not in function.free for x in point)
    if plain and tuple(x.sort for x in point) == function.sort.arguments and len({*point}) == count:
        return point, function(*point), point
    return (*opened(function, term), point)
