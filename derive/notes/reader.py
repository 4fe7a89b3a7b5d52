"""Go through a document's formulas in order, and report on every relation in them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import filterfalse
from typing import Any

import sympy as sp

from derive.notes.finding import Finding, Report
from derive.notes.judging import declarations
from derive.notes.judging.judge import rule
from derive.notes.judging.link import Link
from derive.notes.judging.trial import Outcome, Ruling, Trial, undecided
from derive.notes.limits import Unread
from derive.notes.meaning.readings import plainly
from derive.notes.meaning.scope import Line, Scope
from derive.notes.syntax import prose
from derive.notes.syntax.document import Formula
from derive.notes.syntax.labels import label_of
from derive.notes.syntax.layout import Statement, statements
from derive.notes.syntax.macros import Macros
from derive.notes.syntax.tree import Node
from derive.render.formula import text
from derive.verdict import Counterexample, Status

_MAX_SOURCE = 300
_SIZE = re.compile(r"\bsize[₀-₉]")
_STATES_SOMETHING = re.compile(r"[=<>≤≥≈]|\\(?:[lg]eq?|approx|in\b|newcommand|def\b)")


def read(file: str, formulas: Sequence[Formula], report: Report, macros: Macros) -> None:
    """Add the findings of one document to ``report``."""
    found = _Reader(file, formulas, macros).findings()
    for formula, findings in zip(formulas, found, strict=True):
        kind = "display" if formula.display else "inline"
        report.steps += findings
        report.formulas[kind] += bool(findings)
        report.formulas[f"unread {kind}"] += any(step.status == "unread" for step in findings)


def _place(formula: Formula, line: int) -> Line:
    return Line(formula.lines_above + line, formula.cell, line)


def _explained_first(explains: Sequence[bool]) -> Iterator[int]:
    """Positions in order, except that a "where" or a condition precedes what it explains."""
    held: list[int] = []
    for at, explaining in enumerate(explains):
        if explaining and held:
            yield at
        else:
            yield from held
            held = [at]
    yield from held


def _sets_scene(statement: Statement) -> bool:
    """Whether a statement in a "where" clause defines or assumes, and works nothing out."""
    left = statement.sides[0]
    parts = {node.text for node in left.walk()} if isinstance(left, Node) else set()
    return not parts & {"∇", "∂", "∫", "d", "'", "lim"}


class _Reader:
    def __init__(self, file: str, formulas: Sequence[Formula], macros: Macros) -> None:
        self.file, self.formulas = file, formulas
        self.cues = list(prose.cues(formulas))
        self.scope = Scope()
        self.last_side: Node | Unread = Unread("it continues no earlier formula")
        self.found: list[list[Finding]] = [[] for _ in formulas]
        self.parsed = [self._parse(at, macros) for at in range(len(formulas))]

    def _parse(self, at: int, macros: Macros) -> list[Statement]:
        formula = self.formulas[at]
        try:
            return statements(formula, macros)
        except Unread as error:
            if formula.display or formula.problem or _STATES_SOMETHING.search(formula.source):
                self.found[at].append(
                    self._finding(formula, formula.line, "unread", "", str(error))
                )
            return []

    def findings(self) -> list[list[Finding]]:
        pairs = zip(self.cues, self.parsed, strict=True)
        explains = [cues.qualifies and all(map(_sets_scene, listed)) for cues, listed in pairs]
        for at in _explained_first(explains):
            formula, listed = self.formulas[at], self.parsed[at]
            self.scope.enter(formula.section)
            self.scope.topics |= prose.topics(f"{formula.before[-2000:]} {formula.after[:200]}")
            if not formula.display and re.search(r"\n\s*\n|\.\s|。", formula.before):
                self.scope.moment = _place(formula, formula.line)
            declarations.describe(self.scope, self.formulas, self.parsed, at)
            order = _explained_first([statement.qualifies for statement in listed])
            found = {place: list(self._statement(at, place)) for place in order}
            self.found[at] += [finding for place in sorted(found) for finding in found[place]]
        return self.found

    def _statement(self, at: int, place: int) -> Iterator[Finding]:
        formula, earlier, statement = (
            self.formulas[at],
            self.parsed[at][:place],
            self.parsed[at][place],
        )
        sides, aside = list(statement.sides), place > 0 and statement.qualifies
        if statement.continues and formula.display:
            sides[0] = self.last_side
        elif statement.continues and not any(isinstance(side, Node) for side in sides):
            return  # a lone sign, such as an arrow in the prose
        if formula.display and not aside:
            self.last_side = sides[-1]
        named = earlier[-1].sides if ":" in statement.lead and earlier else []
        if len(named) == 1 and isinstance(named[0], Node) and (label := label_of(named[0])):
            self.scope.functions.add(label.base)
        if not statement.relations and formula.display:
            yield self._expression(formula, statement.line, sides[0])
        cues = self.cues[at]
        if aside or any(re.search(r"s\.t|subject", s.lead) for s in [*earlier[-8:], statement]):
            cues = replace(cues, mood=prose.Mood.ASSUMES, passing=aside)
        restates = any(s.sides[0] == sides[0] and not s.qualifies for s in earlier[-1:])
        # In "a = b = 1", each link gives a name its value.
        assigns = all(isinstance(side, Node) and label_of(side) for side in sides[:-1])
        wrong_from: Node | None = None
        for number, relation in enumerate(statement.relations):
            left, right = sides[number : number + 2]
            if isinstance(left, Unread) or isinstance(right, Unread):
                problem = left if isinstance(left, Unread) else right
                yield self._finding(formula, relation.line, "unread", "", str(problem))
                continue
            link = Link(
                left,
                relation.text,
                right,
                line=_place(formula, relation.line),
                start=_place(formula, formula.line),
                cues=cues,
                display=formula.display,
                chained=len(sides) > 2 or statement.continues,
                later=(number > 0 and not assigns) or statement.continues,
                last=number == len(statement.relations) - 1,
                end=statement.end if number == 0 and statement.end else right,
                restates=restates and not statement.same_row,
                implied="⇒" in statement.lead or "⇔" in statement.lead,
                qualified=any(s.qualifies for s in self.parsed[at][place + 1 : place + 2]),
                beside=statement.same_row or bool(statement.lead),
            )
            finding = self._judged(formula, link, wrong_from)
            wrong_from = left if finding.status == "refuted" else None
            yield finding

    def _expression(self, formula: Formula, line: int, side: Node | Unread) -> Finding:
        if isinstance(side, Unread):
            return self._finding(formula, line, "unread", "", str(side))
        (shown,) = plainly(self.scope, side)
        return self._finding(formula, line, "definition", shown, "an expression")

    def _judged(self, formula: Formula, link: Link, wrong_from: Node | None) -> Finding:
        try:
            ruling = rule(self.scope, link)
            if wrong_from and link.sign == "=" and isinstance(ruling, Outcome):
                ruling = self._across(ruling, wrong_from, link)
            return self._reported(formula, link, ruling)
        except Exception as error:  # one bad formula must not stop the rest
            cause = f"the checker failed on it ({type(error).__name__}: {error})"
            return self._reported(formula, link, undecided(cause[:_MAX_SOURCE]))

    def _across(self, outcome: Outcome, before: Node, link: Link) -> Outcome:
        """When the steps on both sides of an expression fail, see whether they do without it."""
        if outcome.verdict.status is not Status.REFUTED:
            return outcome
        trial = Trial(self.scope, before, "=", link.right)
        if trial.confirmation():
            hint = "the left side is the wrong one: the chain holds without it"
        elif trial.readings and (found := trial.refutation(trial.readings[0]).verdict.hint):
            hint = f"with the left side of the step before in place of this one, {found}"
        else:
            return outcome
        return replace(outcome, verdict=replace(outcome.verdict, hint=hint))

    def _reported(self, formula: Formula, link: Link, ruling: Ruling) -> Finding:
        reading = ruling.reading if isinstance(ruling, Outcome) else None
        sides = () if reading else plainly(self.scope, link.left, link.right)
        shown = reading.text if reading else f" {link.sign} ".join(sides)
        if isinstance(ruling, str):
            return self._finding(formula, link.line.number, "definition", shown, ruling)
        verdict = ruling.verdict
        used = [*(reading.trace.unfolded if reading else ()), *ruling.premises]
        return self._finding(
            formula,
            link.line.number,
            str(verdict.status),
            shown,
            verdict.reason,
            using=tuple(map(str, sorted({said.line for said in used}))),
            # That an unstated size is at least 1 goes without saying.
            conditions=tuple(filterfalse(_SIZE.search, map(text, verdict.conditions))),
            hint=verdict.hint,
            **_witness(verdict.counterexample),
        )

    def _finding(
        self, formula: Formula, line: int, status: str, shown: str, reason: str, **more: Any
    ) -> Finding:
        lines = formula.source.split("\n")
        own = lines[min(max(line - formula.line, 0), len(lines) - 1)]
        source = " ".join(own.split() or formula.source.split())
        if len(source) > _MAX_SOURCE:
            source = source[:_MAX_SOURCE] + " …"
        if line in formula.silenced and status != "definition":
            status, reason, more = "unknown", "silenced by a comment", {"silenced": True}
        return Finding(
            self.file, line, status, shown, reason, source, formula.source, formula.cell, **more
        )


def _witness(witness: Counterexample | None) -> dict[str, Any]:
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
