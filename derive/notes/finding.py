"""What the linter reports: a finding for each step, and the findings of a whole run."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

STATUSES = ("refuted", "proved", "tested", "unknown", "definition", "unread")


@dataclass(frozen=True)
class Finding:
    """One relation in a note, and what became of it.

    Attributes:
        file: The file, as it was named.
        line: The line of the relation sign. In a notebook it counts within ``cell``.
        status: A verdict of the checker, ``definition`` or ``unread``.
        read_as: The step with every grouping made plain.
        reason: The rule that proved it, the kind of definition, or what stood in the way.
        source: The LaTeX on that line.
        formula: The whole formula that the step is part of.
        using: The earlier lines whose definitions or equations it was checked with.
        conditions: What it needs beyond what the note says.
        witness: The value of each variable at a point where it fails.
        sides: The values of its two sides there.
        hint: How it is wrong, where that is certain.
    """

    file: str
    line: int
    status: str
    read_as: str
    reason: str
    source: str = ""
    formula: str = ""
    cell: int | None = None
    using: tuple[str, ...] = ()
    conditions: tuple[str, ...] = ()
    witness: dict[str, str] = field(default_factory=dict)
    sides: tuple[str, ...] = ()
    hint: str | None = None
    silenced: bool = False

    @property
    def place(self) -> str:
        cell = "" if self.cell is None else f"cell {self.cell}:"
        return f"{self.file}:{cell}{self.line}"

    @property
    def details(self) -> list[tuple[str, str]]:
        """What there is to say about the step, with a label for each part."""
        lines = ", ".join(self.using)
        rows = {
            "read as": self.read_as,
            "using": lines and f"line{'s' * (len(self.using) > 1)} {lines}",
            "provided": ", ".join(self.conditions),
            "witness": ", ".join(f"{name} = {value}" for name, value in self.witness.items()),
            **dict(zip(("left side", "right side"), self.sides, strict=False)),
            "hint": self.hint,
        }
        return [(label, said) for label, said in rows.items() if said]

    def __repr__(self) -> str:
        rows = [("source", self.source)] * bool(self.source) + self.details
        lines = [f"{self.place}: {self.status}: {self.reason}"]
        lines += [f"    {label + ':':<12}{said}" for label, said in rows]
        # A note must not be able to send escape sequences to the terminal.
        return "\n".join("".join(c if c.isprintable() else "�" for c in line) for line in lines)


@dataclass
class Report:
    """The findings of a run. It is truthy if no step is refuted and every file could be used.

    Attributes:
        steps: The findings, in the order of the text.
        formulas: How many formulas there were: ``display`` and ``inline``, and of those
            ``unread display`` and ``unread inline``. An inline formula with no relation, such as
            a lone symbol, states nothing and is not counted.
        errors: Why each file that could not be used was refused.
    """

    steps: list[Finding] = field(default_factory=list)
    formulas: Counter[str] = field(default_factory=Counter)
    files: int = 0
    errors: list[str] = field(default_factory=list)

    @property
    def refuted(self) -> list[Finding]:
        return [step for step in self.steps if step.status == "refuted"]

    @property
    def counts(self) -> dict[str, int]:
        found = Counter(step.status for step in self.steps)
        return {status: found[status] for status in STATUSES}

    @property
    def summary(self) -> str:
        total = self.formulas["display"] + self.formulas["inline"]
        unread = self.formulas["unread display"] + self.formulas["unread inline"]
        counts = ", ".join(f"{count} {status}" for status, count in self.counts.items())
        silenced = sum(step.silenced for step in self.steps)
        counts += f" ({silenced} silenced)" * bool(silenced)
        return (
            f"{_counted(len(self.steps), 'step')}: {counts}\n"
            f"{_counted(total, 'formula')} in {_counted(self.files, 'file')}, "
            f"{unread} of them not fully read"
        )

    def as_json(self) -> dict[str, object]:
        return {
            # A long chain would repeat its whole formula for every step.
            "steps": [
                {k: v for k, v in vars(step).items() if k != "formula"} for step in self.steps
            ],
            "summary": {"files": self.files, "formulas": dict(self.formulas), "steps": self.counts},
            "errors": self.errors,
        }

    def __bool__(self) -> bool:
        return not self.refuted and not self.errors

    def __repr__(self) -> str:
        return "\n".join([*map(repr, self.steps), *self.errors, self.summary])

    def _repr_html_(self) -> str:
        from derive.notes.page import fragment

        return fragment(self)


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
