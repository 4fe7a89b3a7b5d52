"""Expectations, laws, and hypotheses about what is random.

A variable is random if a hypothesis here names it, and else a constant. But an expectation in which
nothing is declared random is a likely slip, so its variables count as constants only if
``Constant`` says so. A relation among random variables, such as ``x > 0``, holds at every outcome.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TypeAlias

import sympy as sp
from sympy.logic.boolalg import Boolean
from sympy.matrices.expressions.matexpr import MatrixElement

from derive.terms.binding import (
    DERIVATIVES,
    VARIABLES,
    free_variables,
    fresh,
    opened,
    over,
    rebuild,
    substitute,
)
from derive.terms.claim import walk

Block: TypeAlias = sp.Basic | Sequence[sp.Basic]


def _scalar(value: object, name: str) -> sp.Expr:
    expr = sp.sympify(value, strict=True)
    if getattr(expr, "is_Matrix", False) and expr.shape == (1, 1):
        return sp.Trace(expr)
    if not isinstance(expr, sp.Expr) or expr.is_Matrix or isinstance(expr, sp.IndexedBase):
        raise TypeError(f"{name} takes a scalar expression, such as one entry: got {value}")
    return expr


def _block(variables: Block, name: str) -> sp.Tuple:
    listed = variables if isinstance(variables, list | tuple | sp.Tuple) else [variables]
    for variable in listed:
        if not isinstance(variable, VARIABLES):
            raise TypeError(f"{name} takes symbols and whole arrays (x, not x[i]): got {variable}")
    return sp.Tuple(*listed)


class Moment(sp.Expr):
    """A real number that summarises random variables, and is not itself random."""

    is_commutative = True
    is_real = True

    def __new__(cls, expr: sp.Expr) -> Moment:
        return sp.Expr.__new__(cls, _scalar(expr, cls.__name__))

    @property
    def is_number(self) -> bool:
        return False


class E(Moment):
    """The expectation ``E[expr]``."""


class Var(Moment):
    """The variance ``E[(expr − E[expr])²]``."""


class Cov(Moment):
    """The covariance ``E[(a − E[a])(b − E[b])]``."""

    def __new__(cls, a: sp.Expr, b: sp.Expr) -> Cov:
        return sp.Expr.__new__(cls, _scalar(a, "Cov"), _scalar(b, "Cov"))


class Characteristic(sp.Expr):
    """The characteristic function ``E[exp(i·t·expr)]``: the one term that may be complex."""

    is_commutative = True

    def __new__(cls, expr: sp.Expr, t: sp.Expr) -> Characteristic:
        return sp.Expr.__new__(cls, *(_scalar(part, cls.__name__) for part in (expr, t)))


class Joint(sp.Expr):
    """The joint density of a sample, of which each member has the density shown.

    ``Joint(p(y[i], x[i]), y[i], (i, 1, N), given=x[i])`` is that of ``y[1], …, y[N]`` given the
    inputs ``x``. It is the product of the members' densities only if they are independent.
    """

    is_commutative = True
    is_real = True

    def __new__(
        cls, density: sp.Expr, member: sp.Indexed, limit: Sequence[sp.Basic], given: Block = ()
    ) -> Joint:
        known = given if isinstance(given, list | tuple | sp.Tuple) else [given]
        for entry in (member, *known):
            if not isinstance(entry, sp.Indexed) or entry.indices[0] != limit[0]:
                raise TypeError(f"Joint takes entries at the index {limit[0]}: got {entry}")
        parts = _scalar(density, "Joint"), member, sp.Tuple(*limit), sp.Tuple(*known)
        return sp.Expr.__new__(cls, *parts)

    @property
    def bound_symbols(self) -> list[sp.Basic]:
        return [self.args[2][0]]

    @property
    def free_symbols(self) -> set[sp.Basic]:
        return self.product.free_symbols

    @property
    def product(self) -> sp.Product:
        """What the joint density would be if the members were independent."""
        return over(sp.Product, self.args[0], self.args[2])

    def factorises(self, given: Sequence[Boolean]) -> bool:
        """Whether the hypotheses make it that product."""
        density, member, (index, _, _), inputs = self.args
        known, random, nodes = {e.base for e in inputs}, declared(given), list(walk(density))
        own = known | {member.base}
        rows = {node.indices[0] for node in nodes if node.is_Indexed and node.args[0] in own}
        rebound = any(index in getattr(node, "bound_symbols", ()) for node in nodes)
        strays = rows - {index} or free_variables(density) & random - own
        if rebound or strays or member.base in known:
            return False
        facts = (f for f in given if isinstance(f, Independent) and set(f.given) in (set(), known))
        return any({member.base} | known & random <= fact.random for fact in facts)


class Law(sp.Basic):
    """The law with this density in ``x`` between ``low`` and ``high``.

    If ``x`` is declared integer, the density is a probability mass, and the ends are included.
    """

    def __new__(
        cls, density: sp.Expr, x: sp.Symbol, low: sp.Expr = -sp.oo, high: sp.Expr = sp.oo
    ) -> Law:
        if not isinstance(x, sp.Symbol):
            raise TypeError(f"the variable of a law must be a symbol: got {x}")
        ends = (_scalar(end, "Law") for end in (low, high))
        return sp.Basic.__new__(cls, _scalar(density, "Law"), x, *ends)

    @property
    def density(self) -> sp.Expr:
        return self.args[0]

    @property
    def variable(self) -> sp.Symbol:
        return self.args[1]

    @property
    def bound_symbols(self) -> list[sp.Basic]:
        return [self.variable]

    @property
    def free_symbols(self) -> set[sp.Basic]:
        return sp.Tuple(*self.args).free_symbols - {self.variable}

    def average(self, expr: sp.Expr, entry: sp.Basic) -> sp.Expr:
        """The mean of ``expr`` if the symbol or entry has this law, as an integral or a sum."""
        value = fresh(self.variable, [expr, *free_variables(self)])
        density = substitute(self.density, {self.variable: value})
        kind = sp.Sum if value.is_integer else sp.Integral
        return over(kind, renamed(expr, {entry: value}) * density, (value, *self.args[2:]))


class FiniteLaw(sp.Basic):
    """Outcomes and their probabilities: how a witness shows random variables."""

    def __new__(cls, *outcomes: tuple[sp.Basic, sp.Rational]) -> FiniteLaw:
        return sp.Basic.__new__(cls, *(sp.Tuple(*outcome) for outcome in outcomes))


class Declaration(Boolean):
    """A hypothesis that says of some variables whether they are random."""

    def __new__(cls, *variables: sp.Basic) -> Declaration:
        return sp.Basic.__new__(cls, *_block(variables, cls.__name__))

    @property
    def random(self) -> frozenset[sp.Basic]:
        """The variables that this makes random."""
        return frozenset(self.args)


class Random(Declaration):
    """These symbols, and the entries of these arrays, are random, with any joint law."""


class Constant(Declaration):
    """These symbols, and the entries of these arrays, are not random."""

    @property
    def random(self) -> frozenset[sp.Basic]:
        return frozenset()


class Independent(Declaration):
    """The arguments are mutually independent, and so are the entries of each array among them.

    A tuple is one block, whose parts may depend on each other: ``Independent((x, y))`` says that
    the pairs ``(x[i], y[i])`` are independent. ``Independent(y, given=x)`` says that the ``y[i]``
    are independent once the inputs ``x`` are known, and that each depends on its own ``x[i]`` only.
    Of an array with several indices, it is the rows that are independent.
    """

    def __new__(cls, *blocks: Block, given: Block = ()) -> Independent:
        listed = [_block(block, cls.__name__) for block in blocks]
        known = _block(given, cls.__name__)
        variables = [variable for block in (*listed, known) for variable in block]
        if not all(listed) or not listed or len(set(variables)) < len(variables):
            raise ValueError(f"{cls.__name__} takes one or more variables, each once: got {blocks}")
        if any(len({type(v) is sp.IndexedBase for v in block}) > 1 for block in listed):
            raise TypeError(f"a block of {cls.__name__} holds arrays or symbols, not both")
        return sp.Basic.__new__(cls, sp.Tuple(*listed), known)

    @property
    def func(self) -> object:
        return lambda blocks, known: type(self)(*blocks, given=known)

    @property
    def blocks(self) -> sp.Tuple:
        return self.args[0]

    @property
    def given(self) -> sp.Tuple:
        return self.args[1]

    @property
    def random(self) -> frozenset[sp.Basic]:
        return frozenset(variable for block in (*self.blocks, self.given) for variable in block)


class IID(Independent):
    """Independent, and all with one law.

    ``IID(x)`` is about the entries of an array, ``IID((x, y))`` about the pairs ``(x[i], y[i])``,
    and ``IID(a, b, c)`` about symbols.
    """

    def __new__(cls, *blocks: Block, given: Block = ()) -> IID:
        fact = super().__new__(cls, *blocks, given=given)
        scalars = all(len(block) == 1 and isinstance(block[0], sp.Symbol) for block in fact.blocks)
        if fact.given or not (scalars or len(fact.blocks) == 1):
            raise ValueError(
                "IID takes one array, one tuple of arrays or several symbols: "
                "for pairs (x[i], y[i]) write IID((x, y))"
            )
        return fact


class Distributed(Declaration):
    """The symbol ``x``, or each entry of the array ``x``, has this law."""

    def __new__(cls, x: sp.Basic, law: Law) -> Distributed:
        if not isinstance(x, sp.Symbol | sp.IndexedBase) or not isinstance(law, Law):
            raise TypeError(f"Distributed takes a symbol or whole array, and a Law: got {x}, {law}")
        return sp.Basic.__new__(cls, x, law)

    @property
    def random(self) -> frozenset[sp.Basic]:
        return frozenset(self.args[:1])


NODES = (Moment, Characteristic, Joint)


def unbound(binder: sp.Sum | sp.Product, *outside: sp.Basic) -> tuple[sp.Expr, sp.Tuple]:
    """The body and the outermost limit, under an index that nothing ``outside`` uses."""
    body, old, (low, high) = opened(binder)
    clashes = old.name in {v.name for v in free_variables(sp.Tuple(low, high, *outside))}
    index = fresh(old, [binder, *outside]) if clashes else old
    return substitute(body, {old: index}), sp.Tuple(index, low, high)


def declared(given: Iterable[Boolean]) -> frozenset[sp.Basic]:
    """The variables that ``given`` makes random."""
    return frozenset().union(*(fact.random for fact in given if isinstance(fact, Declaration)))


def exposed(expr: sp.Basic) -> frozenset[sp.Basic]:
    """The variables whose values, and not just whose laws, ``expr`` depends on."""
    if isinstance(expr, Moment):
        return frozenset()
    if not expr.has(Moment):
        return free_variables(expr)
    return free_variables(expr) & frozenset().union(*map(exposed, expr.args))


def undeclared(moment: sp.Basic, given: Sequence[Boolean]) -> frozenset[sp.Basic]:
    """The variables of ``moment`` that its author may have forgotten to declare random."""
    random = declared(given)
    fixed = {variable for fact in given if isinstance(fact, Constant) for variable in fact.args}
    unclear = [part for part in moment.args if not free_variables(part) & random]
    for node in walk(*unclear):
        if isinstance(node, sp.Indexed | MatrixElement):
            fixed |= free_variables(sp.Tuple(*node.args[1:]))
        elif isinstance(node, sp.Sum | sp.Product):
            fixed |= free_variables(sp.Tuple(*node.limits))
        elif isinstance(node, sp.MatrixSymbol):
            fixed |= free_variables(sp.Tuple(*node.shape))
    return frozenset().union(*map(exposed, unclear)) - fixed


def entries(expr: sp.Basic, random: frozenset[sp.Basic]) -> dict[sp.Basic, sp.Basic | None]:
    """The random symbols and entries whose values ``expr`` uses, each with its row.

    The row of an entry is its first index, and that of a symbol is 1. An array or symbol that is
    used under a binder, or at a random index, is listed whole and has no row.
    """
    used = exposed(expr) & random
    if not used:
        return {}
    if isinstance(expr, sp.Symbol | sp.MatrixSymbol):
        return {expr: sp.S.One}
    if isinstance(expr, sp.Indexed) and not free_variables(sp.Tuple(*expr.indices)) & random:
        return {expr: expr.indices[0]}
    if isinstance(expr, (sp.Indexed, *DERIVATIVES, sp.Limit)) or hasattr(expr, "bound_symbols"):
        return dict.fromkeys(sorted(used, key=str))
    found: dict[sp.Basic, sp.Basic | None] = {}
    for entry, row in (item for arg in expr.args for item in entries(arg, random).items()):
        found[entry] = row if found.get(entry, row) is not None else None
    return found


def renamed(expr: sp.Basic, names: Mapping[sp.Basic, sp.Basic]) -> sp.Basic:
    """``expr`` with the ``entries`` that have a row replaced, and its moments left alone."""
    if expr in names:
        return names[expr]
    if isinstance(expr, (Moment, *VARIABLES)):
        return expr
    return rebuild(expr, [renamed(arg, names) for arg in expr.args])
