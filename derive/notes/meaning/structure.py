"""Settle what the grammar leaves open: how far each operator reaches, and what is a call."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

from derive.notes.limits import Senseless, Unsupported
from derive.notes.meaning.choices import Choices
from derive.notes.meaning.ellipses import spanned
from derive.notes.meaning.factors import (
    BIG,
    LOGS,
    OPTIMA,
    Factors,
    binds,
    factors_of,
    is_bracket,
    is_derivative,
    is_differential,
    is_prefix,
    mentions,
)
from derive.notes.meaning.scope import FUNCTION_LETTERS, Scope
from derive.notes.syntax.labels import TRANSPOSES, Label, label_of, labels_in, peel
from derive.notes.syntax.tree import Node, name
from derive.notes.syntax.vocabulary import is_bold, is_letter, plain

INDICATORS = ("𝟙", "𝟏", "𝕀")
_TAKE_SQUARE = ("E", "𝔼", "𝐄", "P", "ℙ", "𝕍", "I", *INDICATORS)
_TIMES = ("·", "×", "*")


class Structure:
    """One reading's view of the trees of a step."""

    def __init__(self, scope: Scope, choices: Choices, sides: Sequence[Node]) -> None:
        self.scope, self.choices = scope, choices
        self.uncalled: set[Label] = set()
        self.units: dict[tuple[Node, ...], tuple[Node, Factors]] = {}
        for side in sides:
            self.notice(side)

    def notice(self, tree: Node) -> None:
        """Record the symbols that stand without a bracket after them, and so are variables."""
        if tree.core.kind == "name":
            self.uncalled.update(labels_in(tree))
            return
        for part, following in pairwise([*tree.args, Node("")]):
            if not (tree.kind == "term" and part.core.kind == "name" and is_bracket(following)):
                self.notice(part)

    def resolve(self, node: Node) -> Node:
        """``node`` with every term replaced by products, calls and applications."""
        if node.kind == "sum":
            return self._sum(node.args)
        if node.kind == "term":
            return self._term(list(node.args))
        if is_derivative(node):
            return self._term([node])
        if node.kind in ("sub", "at"):
            return node._replace(args=(self.resolve(node.args[0]), node.args[1]))
        return node._replace(args=tuple(map(self.resolve, node.args)))

    def _sum(self, signed: Sequence[Node]) -> Node:
        rest = list(signed)
        done: list[Node] = []
        while rest:
            term = rest.pop(0)
            factors = factors_of(term.args[0])
            if factors[-1].kind == "dots" and len(factors) > 1 and rest:
                rest.insert(0, rest[0]._replace(args=(factors.pop(),)))
            if factors[0].kind == "dots" and len(factors) > 1 and done:
                rest.insert(0, term._replace(args=(_joined("term", factors[1:]),)))
                factors = factors[:1]
            for at, factor in enumerate(factors):
                if count := self._absorbed(factor, factors[at + 1 :], rest):
                    own = factors[at + 1 :] and [
                        Node("signed", "+", (_joined("term", factors[at + 1 :]),))
                    ]
                    inner = Node("sum", "", (*own, *rest[:count]))
                    factors, rest = (
                        [*factors[: at + 1], Node("bracket", "()", (inner,))],
                        rest[count:],
                    )
                    break
            done.append(term._replace(args=(self._term(factors),)))
        while (at := next((n for n, t in enumerate(done) if t.args[0].kind == "dots"), -1)) >= 0:
            if not 0 < at < len(done) - 1 or done[at - 1].text != done[at + 1].text:
                raise Unsupported("a series that ends in dots, or alternates, has no stated term")
            total = spanned("Σ", [term.args[0] for term in done[:at]], done[at + 1].args[0])
            done[at - 1 : at + 2] = [done[at - 1]._replace(args=(total,))]
        return (
            done[0].args[0] if [term.text for term in done] == ["+"] else Node("sum", "", (*done,))
        )

    def _absorbed(self, operator: Node, own: Factors, later: list[Node]) -> int:
        """How many later terms an operator takes in: Σ_i a_i + b_i runs on to b_i."""
        if not is_prefix(operator) or not later:
            return 0
        if operator.core.text == "∫":
            closed = [any(map(is_differential, factors_of(term.args[0]))) for term in later]
            return (
                closed.index(True) + 1 if any(closed) and not any(map(is_differential, own)) else 0
            )
        if operator.core.text in ("argmax", "argmin"):
            return len(later)
        names, count = binds(operator), 0 if own else 1
        if is_derivative(operator):
            names = operator.args[1].names() - {"d"}
        if is_derivative(operator) or operator.core.text in ("∇", "∂"):
            others = any(is_prefix(n) or is_derivative(n) for t in later for n in t.walk())
            if others or not own or is_bracket(own[0]) or self.choices.whether(operator, True):
                return count
        elif operator.core.text not in (*BIG, *OPTIMA, "lim"):
            return count
        for at, term in enumerate(later, 1):
            if operator.core.text == "lim" and any(n.text == "lim" for n in term.walk()):
                break
            count = at if mentions(term, names) else count
        return count

    def _term(self, factors: Factors) -> Node:
        product: list[Node] = []
        rest = list(factors)
        while rest:
            if rest[0].kind != "sign":
                if rest[1:] and rest[0].kind == rest[1].core.kind == "number":
                    raise Senseless("two numbers stand side by side")
                unit, rest = self._unit(rest)
                product.append(unit)
                continue
            sign, rest = rest[0].text, rest[1:]
            if not product or not rest:
                raise Senseless(f"{sign} lacks an operand")
            if sign == "/":
                many = not (rest[0].kind == "number" and product[-1].kind == "number")
                ends = [self._run(rest), self._first(rest)][:: 1 if many else -1]
                end = self.choices.among(("/", *rest), ends)
                below, rest = self._term(rest[:end]), rest[end:]
                product = [Node("fraction", "frac", (self._product(product), below))]
            elif sign not in _TIMES:
                end = self._run(rest)
                right, rest = self._term(rest[:end]), rest[end:]
                product = [Node("product", sign, (self._product(product), right))]
        return self._product(product)

    def _product(self, units: list[Node]) -> Node:
        at = next((n for n, unit in enumerate(units) if unit.kind == "dots"), -1)
        if 0 < at < len(units) - 1:
            whole = spanned("Π", units[:at], units[at + 1])
            return self._product([*units[: at - 1], whole, *units[at + 2 :]])
        return _joined("product", units)

    def _first(self, factors: Factors) -> int:
        """The length of the first unit."""
        return len(factors) - len(self._unit(factors)[1])

    def _run(self, factors: Factors, through_signs: bool = False) -> int:
        """The length of the run of units that no sign and no further operator interrupts."""
        end = self._first(factors)
        while (
            end < len(factors) and not is_prefix(factors[end]) and not is_derivative(factors[end])
        ):
            if factors[end].kind == "sign" and not through_signs:
                break
            end += 1
        return end - (factors[end - 1].kind == "sign")

    def _unit(self, factors: Factors) -> tuple[Node, Factors]:
        """The first factor with whatever it acts on, and the factors that remain."""
        key = tuple(factors)
        if key not in self.units:
            self.units[key] = self._new_unit(factors)
        return self.units[key]

    def _new_unit(self, factors: Factors) -> tuple[Node, Factors]:
        first, rest = factors[0], factors[1:]
        if first.kind == "sign":
            if first.text not in "+-" or not rest:
                raise Senseless(f"{first.text} lacks an operand")
            unit, rest = self._unit(rest)
            return Node("sum", "", (Node("signed", first.text, (unit,)),)), rest
        slash = next((at for at, factor in enumerate(factors[:-2]) if factor.text == "/"), 0)
        if slash and is_differential(first) and factors[slash + 1].core == first.core:
            halves = (
                _joined("term", factors[:slash]),
                _joined("term", factors[slash + 1 : slash + 3]),
            )
            first, rest = Node("fraction", "frac", halves), factors[slash + 3 :]
        if is_derivative(first):
            return self._leibniz(first, rest)
        if first.core.kind == "operator":
            if not rest:
                raise Senseless(f"{first.core.text} has nothing to act on")
            return self._operator(first, rest)
        if first.core.kind == "name" and rest:
            if is_bracket(rest[0]) and self._is_call(first, rest[0].core):
                call = Node("call", "", (first, self.resolve(rest[0].core)))
                return self._scripted(call, rest[0]), rest[1:]
            if first.core.text == "𝔼" or (first.core.text == "E" and "∼" in _signs(first)):
                return Node("call", "", (first, _grouped(self._term(rest)))), []
        return self.resolve(first), rest

    def _scripted(self, node: Node, bracket: Node) -> Node:
        """``node`` under the scripts that were written on its closing bracket."""
        return _rescripted(node, self.resolve(_rescripted(name(""), bracket.scripts)).scripts)

    def _is_call(self, head: Node, bracket: Node) -> bool:
        label, operations = peel(head, lambda label, script: False)
        text, inner = head.core.text, bracket.args[0]
        worded = not is_letter(text) and text[0] != "Δ"
        if inner.kind in ("relation", "logic", "given"):
            return True
        if any(script.args[-1].names() & set(TRANSPOSES) for script in operations):
            return False
        if bracket.text != "()" and not (worded or text in _TAKE_SQUARE):
            return self.scope.is_function(text) and label not in self.uncalled
        if inner.is_list or (bracket.text == "[]" and text == "E" and label not in self.uncalled):
            return True
        variable = label in self.uncalled or self.scope.is_variable(label)
        if label_of(inner.bare) or inner.kind == "number":
            known = self.scope.is_function(text) or not variable
            return known or self.choices.whether(("call", label), text in FUNCTION_LETTERS)
        inside = Structure(self.scope, self.choices, [inner]).uncalled
        if label in inside and not worded:
            return False
        if worded or self.scope.is_function(text) or text in ("𝔼", "Γ", "𝒪", "O", *INDICATORS):
            return not (worded and self.scope.is_variable(label))
        usual = plain(text)[0] in FUNCTION_LETTERS + "E" and not is_bold(text)
        if self.scope.is_variable(label) or (variable and (operations or text not in "fgLJ")):
            return False
        return self.choices.whether(("call", label), usual and not operations)

    def _operator(self, operator: Node, rest: Factors) -> tuple[Node, Factors]:
        text = operator.core.text
        if text == "∫":
            return self._integral(operator, rest)
        if text in ("∇", "∂"):
            return self._nabla(operator, rest)
        listed = is_bracket(rest[0]) and rest[0].core.args[0].is_list
        if text in BIG:
            end = self._reach(rest, binds(operator))
            end = self.choices.among((operator, *rest), [end, len(rest)] if text == "Π" else [end])
        elif text == "lim" or (text in OPTIMA and not listed):
            end = len(rest)
        elif is_bracket(rest[0]):
            outer = rest[0].scripts and self.choices.whether((text, rest[0]), text not in LOGS)
            if outer:
                return self._scripted(
                    _applied(operator, self.resolve(rest[0].core)), rest[0]
                ), rest[1:]
            more = text in LOGS and rest[1:] and (rest[0].scripts or rest[1].core.kind == "bracket")
            end = self.choices.among((text, *rest), [1, self._run(rest)] if more else [1])
        else:
            ends = [self._run(rest), self._first(rest), self._run(rest, through_signs=True)]
            ends += [len(rest)] if text in LOGS else []
            end = self.choices.among((text, *rest), ends)
        return _applied(self.resolve(operator), self._term(rest[:end])), rest[end:]

    def _reach(self, factors: Factors, names: set[str]) -> int:
        """The length of ``factors`` without the last units, if those are free of the index."""
        end = 0
        while end < len(factors) and mentions(Node("term", "", (*factors[end:],)), names):
            end += factors[end].kind == "sign"
            if factors[end - 1].text == "/":
                return len(factors)
            end += self._first(factors[end:])
        return end or len(factors)

    def _integral(self, operator: Node, rest: Factors) -> tuple[Node, Factors]:
        depth = 1
        for at, (factor, variable) in enumerate(pairwise(rest)):
            depth += (factor.core.text == "∫") - (factor == name("d"))
            last = factor == name("d") and rest[at + 2 : at + 3] != [factor]
            if depth == 0 and last and variable.core.kind == "name":
                body = self._term(rest[:at] or [Node("number", "1")])
                return Node("integral", "", (self.resolve(operator), body, variable)), rest[
                    at + 2 :
                ]
        raise Unsupported("the integral has no differential after its integrand")

    def _operand(self, operator: Node, rest: Factors) -> int:
        """How many factors a derivative acts on."""
        if not rest:
            raise Senseless("a derivative has nothing to act on")
        whole = next((at for at, f in enumerate(rest) if at and is_derivative(f)), len(rest))
        whole -= rest[whole - 1].kind == "sign"
        first = self._first(rest)
        closed = is_bracket(rest[first - 1]) and not rest[first - 1].scripts
        return self.choices.among((operator, *rest), [whole, first] if closed else [whole])

    def _nabla(self, operator: Node, rest: Factors) -> tuple[Node, Factors]:
        head = label_of(rest[0])
        called = len(rest) > 1 and is_bracket(rest[1])
        function = head and (called or plain(head.base)[0] in FUNCTION_LETTERS)
        if operator.script("sub") and not (function and (not called or rest[1].scripts)):
            end = self._operand(operator, rest)
        elif head and called:
            call = Node("call", "", (rest[0], self.resolve(rest[1].core)))
            return self._scripted(_applied(operator, call), rest[1]), rest[2:]
        else:
            end = self._first(rest)
        return _applied(operator, self._term(rest[:end])), rest[end:]

    def _is_evaluated(self, function: Node, point: list[Node]) -> bool:
        """Whether the bracket in (df/dx)(…) holds the point at which the derivative is taken."""
        if not point or not label_of(function):
            return False
        lettered = function.core.text in FUNCTION_LETTERS
        return all(map(_is_point, point)) or (
            lettered and self.choices.whether((function, *point), True)
        )

    def _leibniz(self, fraction: Node, rest: Factors) -> tuple[Node, Factors]:
        (_, *above), below = map(factors_of, fraction.args)
        variables: list[Node] = []
        for mark, variable in pairwise(below):
            if is_differential(mark) and not is_differential(variable):
                order = mark.script("sup")
                if (
                    variable.kind == "sup"
                    and variable.args[1].text in tuple("2345")
                    and factors_of(fraction.args[0])[0].scripts
                ):
                    variable, order = variable.args
                variables += [variable] * (
                    int(order.text) if order and order.text in tuple("2345") else 1
                )
        order = factors_of(fraction.args[0])[0].script("sup") or Node("number", "1")
        if len(below) != 2 * sum(map(is_differential, below)) or order.text != str(len(variables)):
            raise Unsupported("the order or the variable of a derivative is not plain")
        point = rest[0].args[0].items if rest and rest[0].text == "()" else []
        if not above:
            end = self._operand(fraction, rest)
            body, rest = self._term(rest[:end]), rest[end:]
        elif len(above) == 1 and self._is_evaluated(above[0], point):
            body, rest = Node("call", "", (above[0], self.resolve(rest[0]))), rest[1:]
        else:
            body = self._term(above)
        return Node("derivative", "", (body, *variables)), rest


def _is_point(node: Node) -> bool:
    return node.kind == "number" or label_of(node) is not None


def _signs(node: Node) -> set[str]:
    return {part.text for part in node.walk() if part.kind == "sign"}


def _grouped(node: Node) -> Node:
    return Node("bracket", "()", (node,))


def _applied(operator: Node, operand: Node) -> Node:
    return Node("apply", "", (operator, operand))


def _joined(kind: str, parts: Sequence[Node], text: str = "") -> Node:
    return parts[0] if len(parts) == 1 else Node(kind, text, tuple(parts))


def _rescripted(node: Node, scripts: list[Node]) -> Node:
    for script in scripts:
        node = script._replace(args=(node, *script.args[1:]))
    return node
