"""The rules of probability that look at where random variables stand in a term.

Linearity would ask at each step that the pieces have means, although the whole may have one when
they do not. So a mean is multiplied out into *formal* means, which always have a value. Each
belongs to one statement of independence, its datum, and has these properties:

1. It is linear, and is the mean wherever that exists.
2. Of a product of functions of different cells, it is the product of their formal means.
3. Of a function of one cell, it depends only on the function and on the cell's law.

There is such a thing. For each law, extend its mean linearly to all functions, by a basis. The
tensor product of these extensions, over the cells, has properties 2 and 3. By Fubini's theorem an
integrable sum of products of functions of single cells is such a sum with integrable factors, so
the tensor product agrees with the mean. Extend the two together to all random variables, and give
0 to a body that may have no value. A formal mean is not monotone, and no rule says that it is.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from functools import cache
from itertools import combinations
from typing import NamedTuple

from derive.core.algebra.workspace import spend
from derive.core.domain import is_analytic, is_total
from derive.core.notation import all_of, always, call, defined, equal, implies, mean, same, unequal
from derive.core.sorts import COMPARISONS, DERIVATIVES
from derive.core.terms import INFINITY, ONE, Term, abstract, node, opened
from derive.core.theorem import Inference, Theorem, assumed, check, rule

# Where one of these has a value, it keeps it when its arguments are given values in more places.
_EXTENSIBLE = {"add", "multiply", "power", "call", "apply", "if", "and", "or", *COMPARISONS}
_EXTENSIBLE |= {"function", "sum", "product", "integral", "limit", "trace", "table", *DERIVATIVES}
_HIGHEST_POWER = 32
LINEARITY = "the linearity of expectation"
ALL_ROWS = INFINITY
PRODUCT_RULE = "the product rule for independent variables"


class Cell(NamedTuple):
    """One row of a block of variables, or ``ALL_ROWS``. A number has the one row 1."""

    block: tuple[Term, ...]
    row: Term


class Cells(NamedTuple):
    """The datum of ``cells``: all rows of all blocks are independent, and perhaps of one law."""

    blocks: tuple[tuple[Term, ...], ...] = ()
    alike: bool = False

    def covers(self, term: Term) -> bool:
        return all(any(x in block for block in self.blocks) for _, x, _ in entries(term))

    def used(self, term: Term) -> dict[Term, Cell]:
        """The cell of each random entry of a term."""
        check(self.covers(term), "a variable is not said to be independent")
        blocks = {x: block for block in self.blocks for x in block}
        return {entry: Cell(blocks[x], row) for entry, x, row in entries(term)}

    def only(self, term: Term) -> Cell | None:
        """The one row that a term depends on, if that is all."""
        cells = list({*self.used(term).values()}) if self.covers(term) else []
        return cells[0] if len(cells) == 1 and cells[0].row is not ALL_ROWS else None


def entries(term: Term) -> Iterator[tuple[Term, Term, Term]]:
    """Each random entry that a term's value depends on, with its variable and its row."""
    parts = term.args if term.random else ()
    if term.random and term.op == "variable":
        yield term, term, ALL_ROWS if term.sort.arguments else ONE
    elif term.op == "apply" and parts and parts[0].op == "variable" and parts[0].random:
        array, row, *columns = parts
        if array.sort.kind == "array" and _is_row(row):
            yield term, array, row
            parts = tuple(columns)
    yield from (found for part in parts for found in entries(part))


def _is_row(row: Term) -> bool:
    return row.sort.whole and is_total(row) and not row.random and not row.loose


def moved(term: Term, cells: Mapping[Term, Cell], places: Mapping[Cell, Cell]) -> Term:
    """The term with its entries taken from other cells. The means within it stay as they are."""
    if not term.random:
        return term
    args = tuple(moved(arg, cells, places) for arg in term.args)
    if term not in cells:
        return Term(term.op, args, term.data)
    old, new = cells[term], places[cells[term]]
    variable = new.block[old.block.index(term.args[0] if args else term)]
    return variable(new.row, *args[2:]) if args else variable


def _cells(fact: Term) -> Cells:
    check(fact.op == "cells" and type(fact.data) is Cells, "it is no statement of independence")
    return fact.data


def _distinct(a: Cell, b: Cell) -> Term:
    check(a.block != b.block or ALL_ROWS not in (a.row, b.row), "the rows cannot be told apart")
    return unequal(a.row, b.row) if a.block == b.block else all_of([])


@rule
def surely(theorem: Theorem, setting: Term) -> Inference:
    """What follows at each outcome holds almost surely, if what is assumed does."""
    check(not setting.random, "the laws cannot depend on the outcome")
    needs = (always(fact, setting) if fact.random else fact for fact in assumed([theorem]))
    return Inference(frozenset(needs), always(theorem.statement, setting))


@rule
def separate(fact: Term, a: Term, b: Term, setting: Term) -> Inference:
    """Terms that have no cell in common are independent."""
    left, right = _cells(fact).used(a), fact.data.used(b)
    needs = all_of([fact, *(_distinct(p, q) for p in left.values() for q in right.values())])
    return Inference(frozenset(), implies(needs, node("independent", a, b, setting)))


@rule
def relabel(fact: Term, term: Term, places: tuple[tuple[Cell, Cell], ...]) -> Inference:
    """Different members of a sample may stand for any others that differ, in a mean or a law."""
    check(term.op in ("mean", "law"), "it depends on more than the law of its body")
    cells, mapping = _cells(fact).used(term.args[0]), dict(places)
    check(fact.data.alike, "the variables are no sample")
    for cell in (*mapping, *mapping.values()):
        listed = cell.block in fact.data.blocks and _is_row(cell.row)
        check(listed and (cell.row is ONE or cell.block[0].sort.kind == "array"), "it is no row")
    check({*cells.values()} == {*mapping}, "each cell needs a place")
    pairs = (*combinations(mapping, 2), *combinations(mapping.values(), 2))
    new = Term(term.op, (moved(term.args[0], cells, mapping), *term.args[1:]), term.data)
    needs = all_of([fact, *(_distinct(*pair) for pair in pairs)])
    return Inference(frozenset(), implies(needs, same(term, new)))


@rule
def sampled(fact: Term, terms: Term, setting: Term) -> Inference:
    """One function of each row of a sample is a sample."""
    [index], body = opened(terms, setting)
    cells = _cells(fact).used(body)
    check(fact.data.alike and fact.data.only(body), "a term uses more than one row of a sample")
    check(all(cell.row is index for cell in cells.values()), "a term does not use its own row")
    first = moved(body, cells, {cell: cell._replace(row=ONE) for cell in cells.values()})
    check(index not in first.free, "the terms are different functions of their rows")
    return Inference(frozenset(), implies(fact, node("sample", terms, setting)))


@rule
def formal(fact: Term, body: Term, setting: Term) -> Inference:
    """A mean that exists is the formal mean."""
    _cells(fact)
    term, extended = mean(body, setting), node("formal_mean", body, setting, data=fact)
    return Inference(frozenset(), implies(defined(term), equal(extended, term)))


@rule
def expand(term: Term, fact: Term, samples: tuple[Term, ...]) -> Inference:
    """A term that has a value keeps it when its means are multiplied out into formal ones.

    ``fact`` says which cells are independent, and ``samples`` which of them have one law.
    """
    expansion = _Expansion(fact, samples)
    new = expansion.within(term)
    needs = all_of([defined(term), *[fact] * bool(fact.data.blocks), *samples])
    cited = (LINEARITY, *[PRODUCT_RULE] * expansion.factorised)
    return Inference(frozenset(), implies(needs, equal(term, new)), cited)


class _Expansion:
    def __init__(self, fact: Term, samples: tuple[Term, ...]) -> None:
        self.fact, self.cells, self.factorised = fact, _cells(fact), False
        self.samples = [sample for sample in map(_cells, samples) if sample.alike]
        self.within, self._random = cache(self._within), cache(self._multiplied_out)

    def _within(self, term: Term) -> Term:
        if term.op == "mean" and not term.random:
            return self._mean(term.args[1], self.within(term.args[0]))
        # A limit from both sides leaves out a side on which its body has no values.
        both_sides = term.op == "limit" and not term.data
        if "mean" not in term.ops or term.op not in _EXTENSIBLE or both_sides:
            return term
        if term.op == "function":
            variables, body = opened(term)
            return abstract(variables, self.within(body))
        return Term(term.op, tuple(map(self.within, term.args)), term.data)

    def _mean(self, setting: Term, *factors: Term) -> Term:
        random = tuple(sorted((f for f in factors if f.random), key=_place))
        constants = (f for f in factors if not f.random)
        return node("multiply", *constants, self._random(setting, random) if random else 1)

    def _multiplied_out(self, setting: Term, factors: tuple[Term, ...]) -> Term:
        spend(50)
        for place, factor in enumerate(factors):
            op, args, rest = factor.op, factor.args, (*factors[:place], *factors[place + 1 :])
            if op == "add":
                return node("add", *(self._mean(setting, part, *rest) for part in args))
            if op == "multiply":
                return self._mean(setting, *args, *rest)
            if op == "power" and args[1].op == "number" and args[1].data in range(_HIGHEST_POWER):
                return self._mean(setting, *[args[0]] * int(args[1].data), *rest)
            if op in ("sum", "product") and not (
                is_analytic(factor) or args[1].random or args[2].random
            ):
                [index], body = opened(args[0], setting, *factors)
                own = op == "product" and not rest and self.cells.only(body)
                if op == "sum" or (own and own.row is index):
                    self.factorised |= op == "product"
                    return node(op, abstract([index], self._mean(setting, body, *rest)), *args[1:])
        if all(map(self.cells.only, factors)):
            return self._grouped(setting, factors, {})
        return self._formal(setting, factors)

    def _grouped(self, setting: Term, factors: tuple[Term, ...], groups: dict[Cell, tuple]) -> Term:
        """Each factor joins the group in its cell, or starts one. The groups' cells all differ."""
        spend(50)
        if not factors:
            self.factorised |= len(groups) > 1
            return node("multiply", *(self._in_cell(setting, *group) for group in groups.items()))

        def joining(cell: Cell) -> Term:
            longer = {**groups, cell: (*groups.get(cell, ()), factors[0])}
            return self._grouped(setting, factors[1:], longer)

        block, row = own = next(iter(self.cells.used(factors[0]).values()))
        value = joining(own)
        for other in () if own in groups else groups:
            if other.block == block and not row.op == other.row.op == "number":
                equal_rows = call("delta", row, other.row)
                value = equal_rows * joining(other) + (1 - equal_rows) * value
        return value

    def _in_cell(self, setting: Term, cell: Cell, factors: tuple[Term, ...]) -> Term:
        """The formal mean of factors in one cell, written in the first cell that has its law."""
        for sample in self.samples:
            if {*cell.block} <= {*sample.blocks[0]}:
                cell = cell._replace(row=ONE)
            elif cell.block in sample.blocks and sample.blocks[0] in self.cells.blocks:
                cell = Cell(sample.blocks[0], ONE)
        used = self.cells.used(node("multiply", *factors))
        here = (moved(factor, used, dict.fromkeys(used.values(), cell)) for factor in factors)
        return self._formal(setting, tuple(sorted(here, key=_place)))

    def _formal(self, setting: Term, factors: tuple[Term, ...]) -> Term:
        body = node("multiply", *factors) if factors[1:] else factors[0]
        return node("formal_mean", body, setting, data=self.fact)


def _place(factor: Term) -> str:
    """Any order of factors is sound. In this one, outer indices come before inner ones."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(9), repr(factor).replace("_", "~"))
