"""Taking terms apart, and putting them together."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from derive.core.terms import ONE, ZERO, Term, node


def conjuncts(statement: Term) -> list[Term]:
    return list(dict.fromkeys(flattened("and", statement)))


def flattened(op: str, term: Term) -> list[Term]:
    return [part for arg in term.args for part in flattened(op, arg)] if term.op == op else [term]


def joined(op: str, parts: Sequence[Term]) -> Term:
    return node(op, *parts) if parts[1:] else parts[0] if parts else ZERO if op == "add" else ONE


def replaced(term: Term, values: Mapping[Term, Term]) -> Term:
    """The term with others for some of its parts, the largest first."""
    if term in values or not term.args:
        return values.get(term, term)
    return Term(term.op, tuple(replaced(arg, values) for arg in term.args), term.data)


def subterms(term: Term) -> Iterator[Term]:
    """The parts that lie under no binder, the larger ones first."""
    level = [term]
    while level:
        yield from level
        args = (arg for part in level if part.op not in ("function", "mean") for arg in part.args)
        level = list(dict.fromkeys(args))
