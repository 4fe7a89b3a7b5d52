"""Go through a document's formulas in order, and report on every relation in them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

import sympy as sp

from derive.notes import declarations, prose
from derive.notes.document import Formula
from derive.notes.finding import Finding, Report
from derive.notes.intent import Setting
from derive.notes.judge import Judge, Link, Ruling
from derive.notes.labels import label_of
from derive.notes.layout import Statement, statements
from derive.notes.limits import Unread
from derive.notes.macros import Macros
from derive.notes.readings import plainly
from derive.notes.tree import Node
from derive.notes.trial import Outcome, Trial, undecided
from derive.render.formula import text
from derive.verdict import Counterexample, Status

_MAX_SOURCE = 300
_RELATION = re.compile(r"[=<>≤≥≈]|\\(?:[lg]eq?|approx|in\b|newcommand|def\b)")


def read(file: str, formulas: Sequence[Formula], report: Report) -> None:
    """Add the findings of one document to ``report``."""
    _Reader(file, formulas).run(report)


class _Reader:
    def __init__(self, file: str, formulas: Sequence[Formula]) -> None:
        self.file, self.formulas = file, formulas
        self.cues = list(prose.cues(formulas))
        self.judge = Judge()
        self.findings: list[list[tuple[int, Finding]]] = [[] for _ in formulas]
        self.last_side: Node | Unread = Unread("it continues no earlier formula")
        macros = Macros()
        self.parsed = [self._parse(at, macros) for at in range(len(formulas))]

    def _parse(self, at: int, macros: Macros) -> list[Statement]:
        formula = self.formulas[at]
        try:
            return statements(formula, macros)
        except Unread as error:
            if formula.display or formula.problem or _RELATION.search(formula.source):
                self._record(at, 0, formula.line, "unread", "", str(error))
            return []

    def run(self, report: Report) -> None:
        at = 0
        while at < len(self.formulas):
            end = at + 1
            while (
                end < len(self.formulas)
                and self.cues[end].qualifies
                and self.formulas[end].section == self.formulas[at].section
            ):
                end += 1
            # A "where" clause is read before the formula that it explains.
            for each in [*range(at + 1, end), at]:
                self._formula(each)
            at = end
        for formula, findings in zip(self.formulas, self.findings, strict=True):
            kind = "display" if formula.display else "inline"
            report.steps += [finding for _, finding in sorted(findings, key=lambda pair: pair[0])]
            report.formulas[kind] += bool(findings)
            report.formulas[f"unread {kind}"] += any(f.status == "unread" for _, f in findings)

    def _formula(self, at: int) -> None:
        formula, scope = self.formulas[at], self.judge.scope
        scope.enter(formula.section)
        scope.topics |= prose.topics(formula.before[-2000:]) | prose.topics(formula.after[:200])
        if not formula.display and re.search(r"\n\s*\n|[.。]\s", formula.before):
            scope.moment = formula.line
        declarations.describe(scope, self.formulas, self.parsed, at)
        listed = list(enumerate(self.parsed[at]))
        rows = [0]
        for _, statement in listed[1:]:
            rows.append(rows[-1] + (not statement.qualifies))
        for _, group in groupby(listed, key=lambda pair: rows[pair[0]]):
            main, *conditions = group
            for place, statement in [*conditions, main]:
                self._statement(at, place, statement, aside=statement is not main[1])

    def _statement(self, at: int, place: int, statement: Statement, *, aside: bool) -> None:
        formula, sides = self.formulas[at], list(statement.sides)
        earlier = self.parsed[at][:place]
        if not formula.display and not any(isinstance(side, Node) for side in sides):
            if statement.continues:
                return  # a lone sign, such as an arrow in the prose
        if statement.continues:
            sides[0] = self.last_side if formula.display else Unread("it has no left side")
        if not aside and formula.display:
            self.last_side = sides[-1]
        if ":" in statement.lead and earlier and isinstance(named := earlier[-1].sides[-1], Node):
            if (label := label_of(named)) and not earlier[-1].relations:
                self.judge.scope.functions.add(label.base)
        if not statement.relations and formula.display:
            if isinstance(sides[0], Unread):
                self._record(at, place, statement.line, "unread", "", str(sides[0]))
            else:
                shown = plainly(self.judge.scope, sides[0])[0]
                self._record(
                    at,
                    place,
                    statement.line,
                    "definition",
                    shown,
                    "an expression, which claims nothing",
                )
        cues = self.cues[at]
        if aside or re.search(r"s\.t|subject", " ".join(s.lead for s in [*earlier, statement])):
            cues = replace(cues, mood=prose.Mood.ASSUMES, passing=aside)
        refuted = False
        for number, relation in enumerate(statement.relations):
            left, right = sides[number : number + 2]
            if isinstance(left, Unread) or isinstance(right, Unread):
                problem = left if isinstance(left, Unread) else right
                self._record(at, place, relation.line, "unread", "", str(problem))
                continue
            later = number > 0 or statement.continues
            link = Link(
                left,
                relation.text,
                right,
                relation.line,
                Setting(cues, formula.display, len(sides) > 2 or later, later),
                equals=tuple(_equals(sides[number + 1 :], statement.relations[number + 1 :])),
                last=number == len(statement.relations) - 1,
                restates=not statement.same_row
                and any(s.sides[0] == left and not s.qualifies for s in earlier[-1:]),
                implied="⇒" in statement.lead or "⇔" in statement.lead,
                beside=statement.same_row or bool(statement.lead),
                formula_line=formula.line,
            )
            ruling = self._ruled(link)
            failed = isinstance(ruling, Outcome) and ruling.verdict.status is Status.REFUTED
            if (
                refuted
                and failed
                and isinstance(ruling, Outcome)
                and isinstance(sides[number - 1], Node)
            ):
                ruling = self._across(ruling, sides[number - 1], link)
            refuted = failed
            self._report(at, place, link, ruling)

    def _ruled(self, link: Link) -> Ruling:
        try:
            return self.judge.rule(link)
        except Exception as error:  # one bad formula must not stop the rest
            return undecided(f"the checker failed on it ({type(error).__name__}: {error})"[:200])

    def _across(self, outcome: Outcome, before: Node, link: Link) -> Outcome:
        """When the steps on both sides of an expression fail, see whether they fail without it."""
        trial = Trial(self.judge.scope, before, link.sign, link.right)
        hint = None
        if link.sign == "=" and trial.confirmation():
            hint = "the expression on the left is the wrong one: the chain holds without it"
        elif (
            link.sign == "=" and trial.readings and (found := trial.verdict(trial.readings[0]).hint)
        ):
            hint = f"compared with the step before, {found}"
        return replace(outcome, verdict=replace(outcome.verdict, hint=hint)) if hint else outcome

    def _report(self, at: int, place: int, link: Link, ruling: Ruling) -> None:
        reading = ruling.reading if isinstance(ruling, Outcome) else None
        shown = (
            reading.text
            if reading
            else f" {link.sign} ".join(plainly(self.judge.scope, link.left, link.right))
        )
        if isinstance(ruling, str):
            return self._record(at, place, link.line, "definition", shown, ruling)
        verdict = ruling.verdict
        used = [*(reading.trace.unfolded if reading else ()), *ruling.premises]
        self._record(
            at,
            place,
            link.line,
            str(verdict.status),
            shown,
            verdict.reason,
            using=tuple(sorted({said.line for said in used})),
            conditions=tuple(said for said in map(text, verdict.conditions) if "size" not in said),
            hint=verdict.hint,
            **_witness(verdict.counterexample),
        )

    def _record(
        self, at: int, place: int, line: int, status: str, shown: str, reason: str, **more: object
    ) -> None:
        formula = self.formulas[at]
        lines = formula.source.split("\n")
        source = " ".join(lines[min(max(line - formula.line, 0), len(lines) - 1)].split())
        source = source or " ".join(formula.source.split())
        if len(source) > _MAX_SOURCE:
            source = source[:_MAX_SOURCE] + " …"
        if line in formula.silenced and status != "definition":
            status, reason, more = "unknown", "silenced by a comment", {"silenced": True}
        finding = Finding(
            self.file, line, status, shown, reason, source, formula.source, formula.cell, **more
        )  # type: ignore[arg-type]
        self.findings[at].append((place, finding))


def _equals(sides: Sequence[Node | Unread], relations: Sequence[object]) -> Iterator[Node]:
    for side, relation in zip(sides, [*relations, None], strict=True):
        if isinstance(side, Node):
            yield side
        if getattr(relation, "text", "") != "=":
            return


def _witness(witness: Counterexample | None) -> dict[str, object]:
    if witness is None:
        return {}
    point = {}
    for variable, value in witness.items():
        if isinstance(value, sp.Lambda) and isinstance(variable, sp.FunctionClass):
            variable, value = variable(*value.variables), value.expr
        point[text(variable)] = text(value)
    sides = [witness.lhs, witness.rhs]
    known = any(side is not None for side in sides)
    shown = tuple("undefined" if side is None else text(side) for side in sides if known)
    return {"witness": point, "sides": shown}
