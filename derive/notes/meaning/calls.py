"""The value of a call: of a note's own function, a probability, an expectation or an unknown."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import sympy as sp

from derive.notes.limits import Unsupported
from derive.notes.meaning import derivatives, symbols, unfolding
from derive.notes.meaning.arrays import is_array
from derive.notes.meaning.functions import MOMENTS, USUAL, softmax, usual_name
from derive.notes.meaning.scope import PROBABILITIES, Definition, bases_in
from derive.notes.meaning.structure import INDICATORS
from derive.notes.syntax.labels import TRANSPOSES, Label, label_of, labels_in
from derive.notes.syntax.tree import Node, show
from derive.notes.syntax.vocabulary import is_bold, plain
from derive.terms.binding import free_variables
from derive.terms.probability import Cov, E

if TYPE_CHECKING:
    from derive.notes.meaning.values import Meaning


def call(m: Meaning, head: Node, bracket: Node) -> sp.Basic:
    """The value of ``head(…)``."""
    label, operations = symbols.split(m, head)
    inner = bracket.args[0]
    if any(show(script.args[-1]) == "−1" for script in operations):
        raise Unsupported(f"the inverse function of {label.text} is not checked")
    powers = [script.args[1] for script in operations if script.kind == "sup"]
    if any(power.names() - {*TRANSPOSES} for power in powers):
        m.trace.doubts.append(f"a power of {label.text} may mean its repeated application")
    function, order = _differentiated(m, label)
    if order == 0 or unfolding.definitions(m, label):
        return m.operate(_call(m, label, head, inner), operations)
    first, *others = inner.items

    def at(point: Node) -> sp.Basic:
        return _call(m, function, head, inner.replaced({first: point}) if others else point)

    if others:
        m.trace.doubts.append("a prime on a function of several variables names no variable")
    return m.operate(derivatives.slope(m, at, first, order), operations)


def _differentiated(m: Meaning, label: Label) -> tuple[Label, sp.Expr]:
    """The function that f'' or f^{(n)} is a derivative of, and the order."""
    function = label._replace(base=label.base.rstrip("'"))
    if function != label:
        return function, sp.Integer(len(label.base) - len(function.base))
    plain_one = label._replace(samples=())
    if (
        len(label.samples) == 1
        and not unfolding.definitions(m, label)
        and (label.base in "fg" or unfolding.definitions(m, plain_one))
        and m.choices.whether(label, True)
    ):
        return plain_one, m.count(label.samples[0])
    return label, sp.S.Zero


def _call(m: Meaning, label: Label, head: Node, inner: Node) -> sp.Basic:
    arguments = inner.items
    for known, places in unfolding.definitions(m, label):
        matched = _matched(m, known, arguments)
        if matched is not None:
            values = {parameter: m.value(node) for parameter, node in matched.items()}
            if (found := unfolding.unfold(m, known, places, values)) is not None:
                return found
            break
    text = usual_name(label.base)
    if inner.kind in ("relation", "logic") and (text in INDICATORS or text in ("I", "𝐈", "δ")):
        return m.value(inner)
    if text in ("O", "𝒪"):
        raise Unsupported("an order of growth is only checked as the remainder of an expansion")
    if text in MOMENTS:
        return _moment(m, MOMENTS[text], head.script("sub"), inner)
    if text == "softmax" and len(arguments) == 1:
        return softmax(m, m.value(inner))
    function, count, topic = USUAL.get(text, (None, 0, ""))
    meant = not topic or topic in m.scope.topics
    if (
        function
        and len(arguments) == count
        and not label.positions
        and (meant or m.choices.whether(text, False))
    ):
        values = {Label(str(n)): m.value(argument) for n, argument in enumerate(arguments)}
        if len(values) > 1 and any(map(is_array, values.values())):
            raise Unsupported(f"{label.text} of vectors is not checked")
        if not meant:
            m.trace.doubts.append(f"{label.text} is taken for the usual {topic} function")
        return m.arrays.entrywise(function, *values.values())
    if label.base in PROBABILITIES:
        return _probability(m, label, inner)
    return _unknown(m, label, label.text, [_argument(m, argument) for argument in arguments])


def _matched(m: Meaning, known: Definition, arguments: list[Node]) -> dict[Label, Node] | None:
    """What each parameter of a definition is bound to in a call."""
    used = m.scope.reachable(known.bases)
    letters = {plain(base) for base in used}
    if known.head.arguments is None:
        labels = [label_of(argument) for argument in arguments]
        return {} if all(label and plain(label.base) in letters for label in labels) else None
    if len(known.head.arguments) != len(arguments):
        return None
    matched: dict[Label, Node] = {}
    for written, argument in zip(known.head.arguments, arguments, strict=True):
        pattern = m.structure.resolve(written)
        if pattern.kind == argument.kind == "relation" and pattern.args[:-1] == argument.args[:-1]:
            pattern, argument = pattern.args[-1], argument.args[-1]
        if pattern.kind == "sup" and pattern.args[1].text == "2" and pattern != argument:
            root = Node("fraction", "root", (argument, pattern.args[1]))
            squared = argument.kind == "sup" and argument.args[1] == pattern.args[1]
            pattern, argument = pattern.args[0], argument.args[0] if squared else root
        parameter, given = label_of(pattern), label_of(argument)
        if pattern == argument:
            continue
        if parameter is None or argument.kind in ("relation", "dots"):
            return None
        renamed = given and (
            plain(given.base)[0] != plain(parameter.base)[0]
            or (is_bold(given.base) and given.indices != parameter.indices)
        )
        if known.head.label.base in PROBABILITIES and renamed and given not in m.bound:
            return None
        if parameter.base not in used:
            if plain(parameter.base) not in letters and len(arguments) == 1:
                return None
            if given and given.indices != parameter.indices:
                m.trace.doubts.append(f"line {known.line} may use the index of {parameter.text}")
            spelt = {plain(label.text) for label in labels_in(known.bodies[0])}
            if plain(parameter.text) in spelt or (
                not is_bold(parameter.base) and plain(parameter.base) in letters
            ):
                m.trace.doubts.append(f"line {known.line} writes {parameter.text} in two ways")
        matched[parameter] = argument
    return matched


def _argument(m: Meaning, node: Node) -> sp.Basic:
    if node.kind == "dots":
        raise Unsupported("a function of a list with dots is not checked")
    return m.value(node)


def _unknown(m: Meaning, label: Label, text: str, inputs: list[sp.Basic]) -> sp.Basic:
    members = [i for i in label.positions if any(Label(n) in m.bound for n in i.names())]
    if members:
        m.learn("members", label.kind)
    if m.knows("members", label.kind):
        inputs = [*map(m.written, label.positions), *inputs]
        text = text.replace(label.text, label.base + "_·", 1)
    if (
        any(free_variables(value) & set(m.totalled) for value in inputs[len(members) :])
        and plain(label.base)[0] in "pPqQfDπ"
    ):
        m.trace.doubts.append(f"{label.text} may be a density, whose total is 1")
    if is_bold(label.base):
        m.arrays.ranks.setdefault(text, 2 if plain(label.base).isupper() else 1)
    # Only an optimum needs to know that a logarithm of a probability is always defined.
    chance = {"positive": True} if label.base in PROBABILITIES and m.knows("optimum") else {}
    return symbols.unknown(m, text, inputs, (), **chance)


def _probability(m: Meaning, label: Label, inner: Node) -> sp.Basic:
    """p(x) and p(y) are different functions, and P(A | B) is P(A, B) / P(B)."""
    groups = (
        [part for part in inner.args if part.kind != "sign"] if inner.kind == "given" else [inner]
    )
    events = [[e for item in group.items for e in _events(m, item)] for group in groups]

    def joint(listed: Sequence[tuple[str, list[sp.Basic]]], condition: str = "") -> sp.Basic:
        text = f"{label.text}({', '.join(name for name, _ in listed)}{condition})"
        if len(listed) == 1 and m.knows("ratios"):
            m.trace.counts.add(text)  # Bayes' rule moves marginals from side to side
        return _unknown(m, label, text, [value for _, values in listed for value in values])

    ordered = [sorted(group, key=_event_order) for group in events]
    if len(events) == 2 and m.choices.whether("conditional probabilities are ratios", False):
        m.learn("ratios")
        return joint(sorted(events[0] + events[1], key=_event_order)) / joint(ordered[1])
    return joint(
        [e for group in ordered for e in group], f" | {len(events[0])}" * (len(events) > 1)
    )


def _event_order(event: tuple[str, list[sp.Basic]]) -> tuple:
    return event[0], [value.sort_key() for value in event[1]]


def _events(m: Meaning, node: Node) -> list[tuple[str, list[sp.Basic]]]:
    """Each event of a probability, as the kind of event and the values that it depends on."""
    if (node.kind == "logic" and node.args[1].text == "∧") or node[:2] == ("product", "∩"):
        return [event for part in node.args if part.kind != "sign" for event in _events(m, part)]
    if node.kind == "relation":
        sides = node.args[::2]
        subject = label_of(sides[0])
        if subject and subject not in m.bound:
            signs = "".join(sign.text for sign in node.args[1::2])
            values = [*map(m.count, subject.positions), *(_argument(m, side) for side in sides[1:])]
            return [(subject.base + signs, values)]
        raise Unsupported("the probability of this event is not checked")
    letters = sorted({plain(label.base)[0] for label in labels_in(node)})
    return [("".join(letters), [_argument(m, node)])]


def _moment(m: Meaning, kind: type, over: Node | None, inner: Node) -> sp.Basic:
    body, *condition = inner.args if inner.kind == "given" else [inner]
    m.trace.measures.add((over, *condition))
    if len(m.trace.measures) > 1:
        m.learn("several measures")
    if m.knows("several measures"):
        raise Unsupported("expectations over different variables are not compared")
    if over or condition:
        m.trace.random |= bases_in(
            over.args[0] if over and over.kind == "relation" else over or Node("")
        )
    values = [m.value(item) for item in body.items]
    if any(value.has(sp.MatrixSymbol) for value in values):
        m.learn("random vectors")  # the checker knows random numbers, so go entry by entry
    if len(values) == 1 and kind is not E and (kind is Cov or is_array(values[0])):
        kind, values = Cov, values * 2
    if len(values) != 1 + (kind is Cov):
        raise Unsupported(f"{kind.__name__} of {len(values)} arguments is not checked")
    if kind is E or not any(map(is_array, values)):
        return m.arrays.entrywise(kind, *values, by_entry=True)
    if not all(is_array(value) and value.cols == 1 for value in values):
        raise Unsupported("the covariance of anything but columns is not checked")
    first, second = values
    return m.arrays.tabulate(
        (first.rows, second.rows),
        lambda i, j: Cov(m.arrays.entry(first, i, 0), m.arrays.entry(second, j, 0)),
    )
