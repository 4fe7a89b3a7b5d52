"""The vocabulary of claims: SymPy expressions, plus the few nodes that SymPy lacks."""
