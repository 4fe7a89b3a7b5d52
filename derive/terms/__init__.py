"""The vocabulary of claims: SymPy expressions, plus the few nodes that SymPy lacks."""

from derive.terms import corrections  # noqa: F401
