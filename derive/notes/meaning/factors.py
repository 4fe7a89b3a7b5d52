"""What each factor of a term is, as far as its own form tells."""

from __future__ import annotations

from derive.notes.syntax.tree import Node

BIG = ("Σ", "Π", "⋃", "⋂")
EXTREMES = ("max", "min", "sup", "inf")
OPTIMA = (*EXTREMES, "argmax", "argmin")
LOGS = ("log", "ln", "lg")
Factors = list[Node]


def factors_of(node: Node) -> Factors:
    return list(node.args) if node.kind == "term" else [node]


def bound_by(operator: Node) -> list[Node]:
    """The variables under an operator: i in Σ_{i=1}, both in min_{w,b}."""
    below = operator.script("sub")
    found = []
    for item in below.items if below else ():
        sides = item.args[::2] if item.kind == "relation" else [item]
        middle = sides[1:-1] if len(sides) > 2 else sides[:1]
        found += [part for side in middle for part in _listed(side) if part.core.kind == "name"]
    return list(dict.fromkeys(found))


def _listed(node: Node) -> list[Node]:
    return (node.args[0] if node.kind == "bracket" else node).items


def is_differential(node: Node) -> bool:
    return node.core.text in ("∂", "d", "δ") and node.script("sub") is None


def is_derivative(node: Node) -> bool:
    if node.kind != "fraction" or node.text != "frac":
        return False
    above, below = map(factors_of, node.args)
    return is_differential(above[0]) and is_differential(below[0]) and len(below) > 1


def is_prefix(node: Node) -> bool:
    """Whether a factor is an operator that acts on what follows it."""
    if is_derivative(node):
        return len(factors_of(node.args[0])) == 1
    return node.core.kind == "operator"


def is_bracket(node: Node) -> bool:
    return node.core.kind == "bracket" and node.core.text in ("()", "[]", "⦃⦄")


def mentions(node: Node, names: set[str]) -> bool:
    """Whether any of ``names`` is free in ``node``."""
    if node.kind != "term":
        return node.text in names or any(mentions(arg, names) for arg in node.args)
    for factor in node.args:
        if factor.core.text in (*BIG, *OPTIMA) and factor.core.kind == "operator":
            own = {variable.core.text for variable in bound_by(factor)}
            if mentions(factor, names - own):
                return True
            names = names - own
        elif mentions(factor, names):
            return True
    return False


def binds(operator: Node) -> set[str]:
    variables = bound_by(operator) if operator.core.kind == "operator" else []
    inside = [v.script("sub") or v.core if operator.core.text in BIG else v.core for v in variables]
    return {text for part in inside for text in part.names()}
