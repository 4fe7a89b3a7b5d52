"""Printing relations, hypotheses, sets and the terms of probability."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from itertools import permutations
from typing import Any

import sympy as sp
from sympy.core.relational import Relational

from derive.render.algebra import nodes
from derive.render.matrices import MatrixPrinter
from derive.render.notation import Gap, Level, Piece
from derive.render.order import mirrored
from derive.terms.between import Between
from derive.terms.binding import free_variables
from derive.terms.claim import integers
from derive.terms.logic import ForAll
from derive.terms.matrices import Semidefinite
from derive.terms.optimum import Convex, Optimum
from derive.terms.probability import (
    Characteristic,
    Declaration,
    Distributed,
    E,
    FiniteLaw,
    Independent,
    Joint,
    Law,
)

RELATIONS = {"==": "=", "!=": "≠", "<=": "≤", ">=": "≥", "~": "≈", "in": "∈", "->": "→"}
_AGAINST_ZERO = {
    "positive": ">",
    "nonnegative": "≥",
    "negative": "<",
    "nonpositive": "≤",
    "nonzero": "≠",
    "zero": "=",
    "positive_definite": "≻",
}
_SETS = {sp.S.Reals: "ℝ", sp.S.Integers: "ℤ", sp.S.EmptySet: "∅"}
_SET_SIGNS = {sp.Union: "∪", sp.Intersection: "∩", sp.Complement: "∖", sp.ProductSet: "×"}


class FactPrinter(MatrixPrinter):
    """The whole printer: adds statements to the terms that they are about."""

    def phrase(self, *parts: str | Piece, level: Level = Level.RELATION) -> Piece:
        """Formulas with prose between them."""
        written = (self.notation.words(p) if isinstance(p, str) else p.text for p in parts)
        return Piece("".join(written), level)

    def related(self, lhs: Any, glyph: str, rhs: Any) -> Piece:
        sides = (self.piece(side, Level.SUM) for side in (lhs, rhs))
        return self.infix(glyph, sides, Level.RELATION)

    def _print_Relational(self, fact: Relational) -> Piece:
        lhs, operator, rhs = fact.lhs, fact.rel_op, fact.rhs
        if lhs.is_Number and not rhs.is_number:
            lhs, operator, rhs = rhs, mirrored(operator), lhs
        return self.related(lhs, RELATIONS.get(operator, operator), rhs)

    def chained(self, facts: Iterable[sp.Basic], level: Level = Level.CLAUSE) -> list[Piece]:
        """The facts in order, with each pair such as ``1 ≤ k`` and ``k ≤ m`` made one."""
        rest, pieces = _gathered(facts), []
        while rest:
            first = rest.pop(0)
            links = (pair for other in rest for pair in ((first, other), (other, first)))
            if link := next((pair for pair in links if _chains(*pair)), None):
                low, high = link
                rest.remove(high if low is first else low)
                sides = self.related(low.lts, _rising(low), low.gts), self.piece(high.gts)
                pieces.append(self.infix(_rising(high), sides, Level.RELATION))
            else:
                pieces.append(self.piece(first, level))
        return pieces

    def _print_And(self, fact: sp.And) -> Piece:
        pieces = {part: self.piece(part) for part in fact.args}
        with self.showing(pieces):
            linked = self.chained(sorted(pieces, key=lambda p: pieces[p].text), Level.RELATION)
        return self._joined(" and ", linked, Level.AND)

    def _print_Or(self, fact: sp.Or) -> Piece:
        pieces = sorted((self.piece(part, Level.RELATION) for part in fact.args), key=str)
        return self._joined(" or ", pieces, Level.OR)

    def _joined(self, word: str, pieces: Sequence[Piece], level: Level) -> Piece:
        if len(pieces) == 1:
            return pieces[0]
        return Piece(self.notation.words(word).join(map(str, pieces)), level)

    def _print_Not(self, fact: sp.Not) -> Piece:
        return self.phrase("not ", self.piece(fact.args[0], Level.ATOM))

    def _print_Implies(self, fact: sp.Basic) -> Piece:
        glyph = "⇒" if isinstance(fact, sp.Implies) else "⇔"
        return self.infix(glyph, (self.piece(part, Level.OR) for part in fact.args), Level.CLAUSE)

    _print_Equivalent = _print_Implies

    def _print_ForAll(self, fact: ForAll) -> Piece:
        body, variables = self.piece(fact.fact, Level.OR), Piece(self.listed(fact.bound_symbols))
        guard = self._qualified(" with ", fact.guard)
        for low, high in permutations(fact.guard.args, 2) if len(fact.guard.args) == 2 else ():
            closed = isinstance(fact.guard, sp.And) and _chains(low, high)
            if closed and [low.gts] == fact.bound_symbols and _rising(low) + _rising(high) == "≤≤":
                guard = self.phrase(" from ", self.piece(low.lts), " to ", self.piece(high.gts))
        return self.phrase(body, " for every ", variables, guard, level=Level.CLAUSE)

    def _qualified(self, word: str, fact: sp.Basic) -> Piece:
        """A word and a condition, or nothing if the condition always holds."""
        return Piece("") if fact == sp.true else self.phrase(word, self.piece(fact, Level.AND))

    def _print_AppliedPredicate(self, fact: sp.AppliedPredicate) -> Piece:
        name, (subject, *rest) = str(fact.function.name), fact.arguments
        if rest:
            return self.call(self.word(name), fact.arguments)
        if name in _AGAINST_ZERO:
            return self.related(subject, _AGAINST_ZERO[name], 0)
        quality = "of full rank" if name == "fullrank" else name.replace("_", " ")
        return self.phrase(self.piece(subject), " " + quality)

    def _print_Semidefinite(self, fact: Semidefinite) -> Piece:
        return self.related(fact.args[0], "⪰", 0)

    def _print_Contains(self, fact: sp.Contains) -> Piece:
        return self.related(fact.args[0], "∈", fact.args[1])

    def _print_Set(self, points: sp.Set) -> Piece:
        if points in _SETS:
            return self.glyph(_SETS[points])
        if type(points) in _SET_SIGNS:
            parts = (self.piece(part, Level.ATOM) for part in points.args)
            return self.infix(_SET_SIGNS[type(points)], parts, Level.SUM)
        return self.emptyPrinter(points)

    _print_Reals = _print_Set

    def _print_FiniteSet(self, points: Iterable[sp.Basic]) -> Piece:
        return self.call(Piece(""), points, "{}")

    def _print_Interval(self, span: sp.Interval) -> Piece:
        return self.call(
            Piece(""), span.args[:2], "[("[bool(span.left_open)] + "])"[bool(span.right_open)]
        )

    def _print_dict(self, mapping: Mapping[Any, Any]) -> Piece:
        pairs = (self.infix("=", map(self.piece, pair), Level.RELATION) for pair in mapping.items())
        return Piece(f",{self.notation.sign(' ')}".join(map(str, pairs)), Level.CLAUSE)

    _print_Dict = _print_dict

    def _print_Optimum(self, best: Optimum) -> Piece:
        script = self.listed(best.variables)
        if best.domain != sp.true:
            script += f":{self.notation.sign(' ')}{self.piece(best.domain)}"
        head = self.notation.under("argmin" if best.sign > 0 else "argmax", script)
        return self.operator(head, self.piece(best.expr), Level.SUM)

    def for_some(self, values: Between) -> Piece:
        """Where the unknown point of a remainder lies."""
        point, start, end = (
            self.piece(listed if listed[1:] else listed[0])
            for listed in (values.args[1], values.order.at, values.order.variables)
        )
        return self.phrase("for some ", point, " between ", start, " and ", end)

    def _print_Between(self, values: Between) -> Piece:
        inside = self.phrase(self.piece(values.expr), " ", self.for_some(values))
        return Piece(self.notation.fence(inside.text, "{", "}"))

    def _print_Convex(self, shape: Convex) -> Piece:
        variables = Piece(self.listed(shape.variables))
        return self.phrase("convex in ", variables, self._qualified(" on ", shape.domain))

    def _print_E(self, mean: E) -> Piece:
        letter = r"\mathbb{E}" if self.notation.typeset else "E"
        return self.call(Piece(letter, before=Gap.SPACE), mean.args, "[]")

    def _print_Characteristic(self, expr: Characteristic) -> Piece:
        head = self.notation.below(self.glyph("φ"), self.piece(expr.args[0]).text)
        return self.call(head, expr.args[1:])

    def _print_Joint(self, joint: Joint) -> Piece:
        density, member, (index, *ends), known = joint.args

        def run(entry: sp.Basic) -> str:
            written = []
            for end in ends:
                with self.showing({index: self.piece(end)}):
                    written.append(self.piece(entry).text)
            return f", {self.notation.sign('…')}, ".join(written)

        bar = f" {self.notation.sign('∣')} " if known else ""
        letter = next((name for name in "pPfq" if name not in self.stems), "p")
        inside = run(member) + bar + ", ".join(map(run, known))
        parameters = free_variables(density) - free_variables(sp.Tuple(member, known))
        parameters -= integers(nodes([density]))
        if parameters:
            inside += "; " + ", ".join(sorted(self.piece(v).text for v in parameters))
        return Piece(letter + self.notation.fence(inside), before=Gap.SPACE, after=Gap.SPACE)

    def _print_Law(self, law: Law) -> Piece:
        density, variable, low, high = law.args
        kind = "the law with mass " if variable.is_integer else "the law with density "
        piece = self.phrase(kind, self.piece(density), " in ", self.piece(variable))
        if not (low.is_infinite and high.is_infinite):
            piece = self.phrase(piece, " from ", self.piece(low), " to ", self.piece(high))
        return Piece(piece.text, Level.SUM)

    def _print_FiniteLaw(self, law: FiniteLaw) -> Piece:
        rows = [
            (self.piece(value).text, self.phrase("with probability ", self.piece(chance)).text)
            for value, chance in law.args
        ]
        return self.notation.cases(rows)

    def _print_Declaration(self, fact: Declaration) -> Piece:
        return self.phrase(Piece(self.listed(fact.args)), " " + type(fact).__name__.lower())

    def _print_Independent(self, fact: Independent) -> Piece:
        blocks = Piece(self.listed(block if block[1:] else block[0] for block in fact.blocks))
        if fact.blocks.has(sp.IndexedBase):
            blocks = self.phrase("the entries of ", blocks)
        piece = self.phrase(blocks, " independent" if type(fact) is Independent else " i.i.d.")
        return (
            self.phrase(piece, " given ", Piece(self.listed(fact.given))) if fact.given else piece
        )

    def _print_Distributed(self, fact: Distributed) -> Piece:
        variable, law = fact.args
        each = ["each entry of "] * isinstance(variable, sp.IndexedBase)
        return self.phrase(*each, self.piece(variable), " has ", self.piece(law))


def _gathered(facts: Iterable[sp.Basic]) -> list[sp.Basic]:
    """The facts, with those that hold over one range of one variable made one."""
    groups: dict[sp.Basic, list[sp.Basic]] = {}
    for fact in facts:
        key = sp.Tuple(fact.args[0], fact.guard) if isinstance(fact, ForAll) else fact
        groups.setdefault(key, []).append(fact)
    return [
        ForAll(key[0], sp.And(*(fact.fact for fact in group)), key[1])
        if isinstance(key, sp.Tuple)
        else key
        for key, group in groups.items()
    ]


def _is_order(fact: sp.Basic) -> bool:
    return isinstance(fact, Relational) and not isinstance(fact, sp.Eq | sp.Ne)


def _chains(low: sp.Basic, high: sp.Basic) -> bool:
    """Whether two facts read as ``a < x < b``."""
    return _is_order(low) and _is_order(high) and low.gts == high.lts and not low.gts.is_number


def _rising(fact: Relational) -> str:
    return "≤" if "=" in fact.rel_op else "<"
