"""What a result says, in reading order and in no particular format."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.matrices.expressions.matexpr import MatrixElement

from derive.render.algebra import nodes
from derive.render.facts import RELATIONS, FactPrinter
from derive.render.notation import Piece, Text
from derive.terms.between import Between
from derive.terms.binding import free_variables
from derive.terms.optimum import Optimum
from derive.terms.probability import Law

if TYPE_CHECKING:
    from derive.derivation import Derivation
    from derive.lines import Step
    from derive.terms.claim import Claim
    from derive.verdict import Counterexample, Verdict

# A formula, in the parts between which a line may break.
Formula = tuple[str, ...]
# A value with more parts than this is easier to read by its name.
_WALL = 40
# What a symbol may be declared to be, the narrowest first.
_SIGNS = ("zero", "positive", "negative", "nonnegative", "nonpositive", "nonzero")
_NUMBERS = ("prime", "composite", "even", "odd", "integer", "irrational", "rational", "noninteger")


@dataclass(frozen=True)
class Remark:
    """A label, such as "given", and the formulas or sentences that it introduces."""

    label: str
    items: Sequence[Formula | str]


@dataclass(frozen=True)
class Row:
    """One claim and its verdict. ``left`` is empty if the row continues the one before."""

    left: Formula
    right: Formula
    status: str
    reason: str
    note: str = ""
    heading: str = ""
    case: Sequence[Remark] = ()
    remarks: Sequence[Remark] = ()
    breaks: bool = False


@dataclass(frozen=True)
class Outline:
    """A whole result: what is assumed, the rows, and what follows."""

    title: str = ""
    summary: str = ""
    status: str = ""
    opening: Sequence[Remark] = ()
    rows: Sequence[Row] = ()
    closing: Sequence[Remark] = ()


def outline(shown: Any, notation: Text) -> Outline:
    """The outline of a derivation, a step, a verdict or a counterexample."""
    writer = _Writer(notation, list(_formulas(shown)), getattr(shown, "where", {}))
    if hasattr(shown, "steps"):
        return writer.derivation(shown)
    if hasattr(shown, "verdict"):
        return Outline(rows=[writer.step(shown, alone=True)])
    if hasattr(shown, "claim"):
        return writer.verdict(shown)
    return Outline(closing=writer.witness(shown))


def _formulas(shown: Any) -> Iterator[sp.Basic]:
    """Every formula that will be printed, so that each name can be chosen once."""
    if isinstance(shown, sp.Basic | sp.MatrixBase):
        yield sp.ImmutableMatrix(shown) if isinstance(shown, sp.MatrixBase) else shown
    elif isinstance(shown, list | tuple):
        for item in shown:
            yield from _formulas(item)
    elif isinstance(shown, Mapping):
        yield from _formulas([*shown.items(), getattr(shown, "lhs", 0), getattr(shown, "rhs", 0)])
    elif hasattr(shown, "__dataclass_fields__"):
        public = [v for name, v in vars(shown).items() if name[0] != "_" and name != "proof"]
        yield from _formulas([public, getattr(shown, "first_failure", None)])


def printer_for(shown: Any, notation: Text) -> FactPrinter:
    """A printer that knows every name in ``shown``."""
    return FactPrinter(notation, _formulas(shown), {})


def _remarks(**items: Iterable[Formula | str]) -> list[Remark]:
    listed = {label.replace("_", " "): list(found) for label, found in items.items()}
    return [Remark(label, found) for label, found in listed.items() if found]


def _kind(value: sp.Basic) -> str:
    """What a variable, or the value of a function, is declared to be, other than real."""
    if value.is_Matrix:
        return ""
    found = (next((w for w in ws if getattr(value, f"is_{w}")), "") for ws in (_SIGNS, _NUMBERS))
    return " ".join(filter(None, found))


class _Writer(FactPrinter):
    def formula(self, expr: Any) -> Formula:
        return tuple(self.terms(expr))

    def equation(self, lhs: Any, relation: str, rhs: Any) -> Formula:
        return (*self.before(lhs), *self.after(relation, rhs))

    def before(self, lhs: Any) -> Formula:
        return tuple(map(self.notation.followed, self.terms(lhs)))

    def after(self, relation: str, rhs: Any) -> Formula:
        first, *rest = self.formula(rhs)
        if relation != "is":
            return (
                f"{self.notation.sign(RELATIONS.get(relation, relation)).strip()} {first}",
                *rest,
            )
        return (self.notation.words(" is " if self.notation.typeset else "is ") + first, *rest)

    def facts(self, facts: Iterable[sp.Basic]) -> Iterator[Formula]:
        for text in dict.fromkeys(map(str, self.chained(facts))):
            yield (text,)

    def declared(self, claims: Iterable[Claim | None]) -> list[Formula]:
        """The hypotheses that the symbols carry in their own assumptions."""
        sides = [side for claim in claims if claim for side in (claim.lhs, claim.rhs)]
        parts = nodes(sides)
        entries = (p for p in parts if isinstance(p, sp.Indexed | MatrixElement))
        indices = {index for entry in entries for index in entry.args[1:]}
        variables = {v for side in sides for v in free_variables(side)}
        variables |= {v for p in parts if isinstance(p, Optimum) for v in p.variables}
        # That an index is an integer goes without saying.
        variables -= {index for index in indices if _kind(index) == "integer"}
        named = {(self.piece(v).text, _kind(v)) for v in variables}
        named |= {(self.head(p).text, _kind(p)) for p in parts if isinstance(p, AppliedUndef)}
        groups = sp.sift(sorted(pair for pair in named if pair[1]), lambda pair: pair[1])
        words, found = self.notation.words, []
        for kind, members in groups.items():
            plural = "s" * (kind.endswith("integer") and len(members) > 1)
            found.append(words(", ").join(name for name, _ in members) + words(f" {kind}{plural}"))
        return [(line,) for line in found]

    def witness(self, witness: Counterexample | None) -> list[Remark]:
        if witness is None:
            return []
        point = [
            self.equation(sp.Function(str(name))(*value.variables), "==", value.expr)
            if isinstance(value, sp.Lambda) and isinstance(name, sp.FunctionClass)
            else self.equation(name, "==", value)
            for name, value in witness.items()
        ]
        sides = {"left_side": witness.lhs, "right_side": witness.rhs}
        values = {
            label: ["undefined" if v is None else self.formula(v)] for label, v in sides.items()
        }
        known = any(side is not None for side in sides.values())
        return _remarks(witness=point, **(values if known else {}))

    def findings(self, verdict: Verdict, conditions: Iterable[sp.Basic]) -> list[Remark]:
        hint = _remarks(hint=[verdict.hint] if verdict.hint else [])
        return [
            *_remarks(provided=self.facts(conditions)),
            *self.witness(verdict.counterexample),
            *hint,
        ]

    def sides(self, claim: Claim | Step) -> Formula:
        """The relation and the right side, with any words that qualify them."""
        gap = r"\quad " if self.notation.typeset else " "
        if claim.relation == "in" and isinstance(claim.rhs, Between):
            return (*self.after("==", claim.rhs.expr), gap + self.for_some(claim.rhs).text)
        if claim.relation == "->" and not isinstance(claim.rhs, Law):
            return (*self.after("->", claim.rhs), gap + self.notation.words("in law"))
        if claim.order is None:
            return self.after(claim.relation, claim.rhs)
        limits = zip(claim.order.variables, claim.order.at, strict=True)
        moves = ", ".join(self.related(variable, "→", point).text for variable, point in limits)
        error = self.phrase("up to ", self.piece(claim.order), " as ", Piece(moves))
        return (*self.after(claim.relation, claim.rhs), gap + error.text)

    def verdict(self, verdict: Verdict) -> Outline:
        claim = verdict.claim
        left, right = (self.before(claim.lhs), self.sides(claim)) if claim else ((), ())
        stated = [fact for fact in claim.given if fact not in claim.implied] if claim else []
        remarks = [
            *_remarks(given=[*self.declared([claim]), *self.facts(stated)]),
            *self.findings(verdict, verdict.conditions),
            *_remarks(using=verdict.theorems),
        ]
        return Outline(rows=[Row(left, right, verdict.status, verdict.reason, remarks=remarks)])

    def step(
        self, step: Step, *, alone: bool = False, breaks: bool = False, listed: Container = ()
    ) -> Row:
        """``listed`` are the conditions that a derivation shows once, at its end."""
        opens = alone or not step.continues
        return Row(
            self.before(step.lhs) if opens else (),
            self.sides(step),
            step.status,
            step.reason,
            step.note,
            step.heading,
            _remarks(when=self.facts(step.case) if opens else []),
            self.findings(step.verdict, [fact for fact in step.conditions if fact not in listed]),
            breaks,
        )

    def derivation(self, derivation: Derivation) -> Outline:
        steps, failure, status = derivation.steps, derivation.first_failure, derivation.status
        summary = f"{status}, {len(steps)} step{'s' * (len(steps) != 1)}"
        place = next((n for n, step in enumerate(steps, 1) if step is failure), None)
        if place is not None:
            summary = f"{status} at step {place} of {len(steps)}"
        elif failure is not None:
            summary, steps = f"{status} at the result", (*steps, failure)
        declared = self.declared(step.verdict.claim for step in steps)
        opening = _remarks(
            given=[*declared, *self.facts(derivation.given)],
            where=[self.equation(name, "==", value) for name, value in derivation.where.items()],
        )
        listed = {*derivation.conditions, *derivation.named_conditions}
        rows = [
            self.step(step, breaks=step is failure and len(steps) > 1, listed=listed)
            for step in steps
        ]
        with self.showing(self.abbreviations(derivation)):
            conditions = list(self.facts(derivation.named_conditions))
        result = self.result(derivation)
        closing = _remarks(result=result, provided=conditions, using=derivation.theorems)
        return Outline(derivation.title, summary, status, opening, rows, closing)

    def abbreviations(self, derivation: Derivation) -> dict[sp.Basic, Piece]:
        """The derivation's names by their meanings, which are all that the checker sees."""
        meanings = {derivation.unfold(name): name for name in derivation.where if name.is_symbol}
        return {value: self.piece(name) for value, name in meanings.items() if not value.is_Atom}

    def result(self, derivation: Derivation) -> list[Formula]:
        """The result as the steps wrote it, unless the last step plainly ends with it."""
        result, steps = derivation.result, derivation.steps
        if isinstance(result, Mapping) and derivation.status:
            names = self.abbreviations(derivation)
            with self.showing({v: name for v, name in names.items() if len(nodes([v])) > _WALL}):
                return [self.equation(name, "==", value) for name, value in result.items()]
        if not (derivation.status and isinstance(result, sp.Expr | sp.MatrixBase)):
            return []
        for step in reversed(steps):
            if step.verdict.claim and step.verdict.claim.rhs == result:
                return [] if step is steps[-1] else [self.formula(step.rhs)]
        names = self.abbreviations(derivation)
        with self.showing({value: name for value, name in names.items() if value != result}):
            return [self.formula(result)]
