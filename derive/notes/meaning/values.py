"""One reading of a step: its trees as SymPy terms, and what had to be supposed on the way."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

import sympy as sp
from sympy.logic.boolalg import Boolean

from derive.notes.limits import MAX_NODES, Senseless, TooBig, Unsupported
from derive.notes.meaning import (
    binders,
    calls,
    conditions,
    derivatives,
    entries,
    functions,
    symbols,
)
from derive.notes.meaning.arrays import Again, Arrays, is_array
from derive.notes.meaning.choices import Choices
from derive.notes.meaning.numbers import exponential, raised, small
from derive.notes.meaning.scope import Definition, Scope, bases_in
from derive.notes.meaning.structure import Structure
from derive.notes.syntax.labels import (
    INDEX_LETTERS,
    TRANSPOSES,
    Label,
    label_of,
    labels_in,
    subscripts,
)
from derive.notes.syntax.tree import Node, show
from derive.notes.syntax.vocabulary import is_bold
from derive.terms.binding import free_variables

# A variable or an unknown function, and which member or call of it: None stands for all of them.
Atom = tuple[str, Hashable]
_COUNT_LETTERS = set("dijkmnrKMN")


@dataclass
class Trace:
    """What one pass over a step met.

    Attributes:
        atoms: The unknowns of the side that is being read.
        counts: The symbols that serve as a size, a limit or an index.
        doubts: Why a counterexample under this reading would not show a slip.
        needs: Conditions of definedness, each with the term that SymPy may have cancelled.
        slots: The indices that each position of each array was given.
        ranges: The limits of each summation index.
        measures: What each expectation is taken over.
        undeclared: The arrays whose shapes the note has not given.
        inferred: Those of them that are not even set in bold.
    """

    atoms: set[Atom] = field(default_factory=set)
    counts: set[str] = field(default_factory=set)
    doubts: list[str] = field(default_factory=list)
    needs: dict[Boolean, sp.Basic] = field(default_factory=dict)
    given: list[Boolean] = field(default_factory=list)
    slots: dict[Hashable, list[sp.Basic]] = field(default_factory=lambda: defaultdict(list))
    ranges: dict[sp.Basic, tuple[sp.Basic, sp.Basic]] = field(default_factory=dict)
    unfolded: dict[Definition, None] = field(default_factory=dict)
    measures: set[Hashable] = field(default_factory=set)
    calls: set[str] = field(default_factory=set)
    sets: set[Node] = field(default_factory=set)
    unstated: set[str] = field(default_factory=set)
    random: set[str] = field(default_factory=set)
    functions: dict[sp.Symbol, tuple[sp.Symbol, ...]] = field(default_factory=dict)
    unsaid: list[tuple[str, list[Boolean]]] = field(default_factory=list)
    inferred: set[sp.MatrixExpr] = field(default_factory=set)
    undeclared: set[sp.MatrixExpr] = field(default_factory=set)
    locals: set[sp.Basic] = field(default_factory=set)
    opaque: bool = False
    free_derivative: bool = False
    antiderivative: sp.Symbol | None = None


class Meaning:
    """Gives values to trees, under one set of choices.

    Attributes:
        bound: The values of bound variables and of the parameters of definitions.
        varying: The variables of the enclosing derivatives, integrals and limits.
        learnt: Findings about symbols that hold for every later pass, such as "x is a family".
    """

    def __init__(self, scope: Scope, choices: Choices, sides: Sequence[Node], unfold: bool) -> None:
        self.scope, self.choices, self.unfolds = scope, choices, unfold
        self.sides = sides
        self.structure = Structure(scope, choices, sides)
        self.labels = {label for side in sides for label in labels_in(side)}
        plain_sides = [side for side in sides if all(node.text != "∫" for node in side.walk())]
        self.outside = {label for side in plain_sides for label in labels_in(side)}
        self.bases = scope.reachable({label.base for label in self.labels})
        self.arrays = Arrays()
        self.arrays.matrices_about = "matrices" in scope.topics and not any(
            map(is_bold, self.bases)
        )
        self.learnt: set[Hashable] = set()
        self.visited = 0
        self.begin()

    def begin(self) -> None:
        self.arrays.begin()
        self.trace = Trace()
        self.bound: dict[Label, sp.Basic] = {}
        self.varying: tuple[sp.Basic, ...] = ()
        self.totalled: tuple[sp.Basic, ...] = ()
        self.opening: tuple[Definition, ...] = ()

    def learn(self, *finding: Hashable) -> None:
        if finding not in self.learnt:
            self.learnt.add(finding)
            raise Again

    def knows(self, *finding: Hashable) -> bool:
        return finding in self.learnt

    @contextmanager
    def binding(self, values: Mapping[Label, sp.Basic], *varying: sp.Basic) -> Iterator[None]:
        outer = self.bound, self.varying, self.totalled, self.opening
        self.bound, self.varying = {**self.bound, **values}, self.varying + varying
        try:
            yield
        finally:
            self.bound, self.varying, self.totalled, self.opening = outer

    def runs(self, index: Node) -> bool:
        """Whether an index is bound, so that its symbol is one of a family."""
        return any(
            text in INDEX_LETTERS
            or free_variables(self.bound[Label(text)]) & set(self.trace.ranges)
            for text in index.names()
            if Label(text) in self.bound
        )

    def labelled(self, label: Label) -> sp.Basic:
        return symbols.labelled(self, label)

    def written(self, node: Node) -> sp.Basic:
        """The value of a tree that comes straight from the grammar."""
        return self.value(self.structure.resolve(node))

    def count(self, node: Node) -> sp.Expr:
        """The value of a size, a limit or an index."""
        atoms, self.trace.atoms = self.trace.atoms, set()
        try:
            value = self.arrays.number(self.written(node), "an index")
            self.trace.counts |= {base for base, _ in self.trace.atoms}
        finally:
            self.trace.atoms = atoms
        return value

    def value(self, node: Node) -> sp.Basic:
        self.visited += 1
        if self.visited > MAX_NODES:
            raise TooBig(f"with its definitions, the step is over {MAX_NODES:,} symbols long")
        try:
            return self._value(node)
        except RecursionError:
            raise TooBig("its definitions and sizes refer to one another too deeply") from None
        except (Senseless, TooBig):
            raise
        except Unsupported as gap:
            return self.opaque(node, str(gap))

    def opaque(self, node: Node, doubt: str) -> sp.Basic:
        """An unknown that stands for ``node``: enough to confirm a step, never to refute one."""
        if node.kind == "dots":
            raise Senseless("the dots follow no pattern that can be read")
        self.trace.doubts.append(doubt)
        self.trace.opaque = True
        names = self.scope.reachable(bases_in(node)) | node.names()
        inputs = [value for label, value in self.bound.items() if label.base in names]
        inputs += [v for v in self.varying if v not in inputs]
        return symbols.unknown(self, show(node), inputs)

    def _value(self, node: Node) -> sp.Basic:
        kind, text, args = node
        if node.core.kind == "name":
            return symbols.value(self, node)
        match kind:
            case "number":
                if re.match(r"0\d", text):
                    self.trace.doubts.append(f"{text} may not be a decimal number")
                return sp.Rational(text)
            case "sum":
                return self.arrays.add([self.value(term) for term in args])
            case "signed" if text in "+-":
                return self.arrays.multiply([sp.Integer(f"{text}1"), self.value(args[0])])
            case "product" if not text:
                return self.arrays.multiply([self.value(factor) for factor in args])
            case "product" if text in "⊙∘":
                return self._hadamard(*map(self.value, args))
            case "fraction":
                return self._fraction(text, *map(self.value, args))
            case "sub" | "sup" | "postfix" | "bracket":
                return self._scripted(node)
            case "call":
                return calls.call(self, *args)
            case "apply":
                return binders.application(self, *args)
            case "derivative":
                return derivatives.derivative(self, args[0], args[1:])
            case "integral":
                return binders.integral(self, *args)
            case "at":
                return binders.evaluated(self, *args)
            case "table" if text == "cases":
                return conditions.cases(self, node)
            case "table":
                return self._matrix([[*row.args] for row in args], text)
            case "relation" | "logic":
                return conditions.indicator(self, node)
            case "signed":
                raise Senseless(f"{text} stands for two formulas")
        raise Unsupported(f"{'a list' if node.is_list else text} has no value that can be checked")

    def _hadamard(self, first: sp.Basic, second: sp.Basic) -> sp.Basic:
        if not (is_array(first) and is_array(second)):
            self.trace.doubts.append("∘ and ⊙ are read as products of entries")
            return self.arrays.multiply([first, second])
        return self.arrays.entrywise(sp.Mul, first, second)

    def _fraction(self, kind: str, first: sp.Basic, second: sp.Basic) -> sp.Basic:
        if kind == "binom":
            return sp.binomial(
                *(small(self.arrays.number(v, "a count"), 10_000) for v in (first, second))
            )
        if kind == "root":
            return self.power(first, 1 / self.arrays.number(second, "a degree"))
        if is_array(second) and is_array(first) and second.cols == 1:
            return self.arrays.entrywise(lambda a, b: a / b, first, second)
        inverse = self.power(self.arrays.number(second, "a denominator"), sp.S.NegativeOne)
        return self.arrays.multiply([first, inverse])

    def power(self, base: sp.Basic, exponent: sp.Basic) -> sp.Basic:
        if base == sp.E:
            return self.arrays.entrywise(exponential, exponent)
        exponent = small(self.arrays.number(exponent, "an exponent"))
        if is_array(base):
            return self.arrays.power(base, exponent)
        if exponent.is_number:
            if exponent.is_negative:
                self.trace.needs[sp.Ne(base, 0, evaluate=False)] = base
            if not exponent.is_integer and not base.has(sp.MatrixSymbol, sp.Sum):
                self.trace.needs[sp.Ge(base, 0, evaluate=False)] = base
        return raised(base, exponent)

    def operate(self, value: sp.Basic, scripts: Sequence[Node]) -> sp.Basic:
        """``value`` under its powers, transposes, factorials and subscripts."""
        for script in scripts:
            above = script.args[-1]
            if script.kind == "sub":
                value = entries.entry(self, value, subscripts(above))
            elif script.text == "!":
                value = sp.factorial(small(self.arrays.number(value, "a count"), 1000))
            elif script.text == "%":
                value = self.arrays.multiply([value, sp.Rational(1, 100)])
            elif script.text == "'" and not (is_array(value) or self.arrays.matrices_about):
                raise Unsupported("a prime on a bracket names no variable")
            elif script.text == "'" or self._transposes(value, above):
                value = self.arrays.transpose(value)
            elif show(above) in ("−T", "−⊤") and is_array(value):
                value = self.arrays.transpose(self.power(value, sp.S.NegativeOne))
            elif above.kind == "name" and not above.text[0].isalnum():
                raise Unsupported(f"the mark {above.text} on a bracket has no fixed meaning")
            else:
                value = self.power(value, self.written(above))
        return value

    def _transposes(self, value: sp.Basic, above: Node) -> bool:
        if above.kind != "name" or above.text not in TRANSPOSES:
            return False
        counts = above.text == "T" and not is_array(value) and "T" in self.trace.counts
        return (
            value != sp.E
            and not value.is_number
            and (not counts or self.choices.whether("T", False))
        )

    def _scripted(self, node: Node) -> sp.Basic:
        core, scripts = node.core, node.scripts
        if core.kind != "bracket":
            if core.kind == "number" and (below := node.script("sub")) and core.text == "1":
                return symbols.value(self, Node("sub", "", (Node("name", "𝟏"), below)))
            return self.operate(self.value(core), scripts)
        inner = core.args[0]
        if core.text == "‖‖":
            norm = functions.norm(self, self.value(inner), node.script("sub"))
            return self.operate(norm, [script for script in scripts if script.kind != "sub"])
        if core.text == "[]" and (limits := binders.between(self, node)) is not None:
            return limits
        return self.operate(self._bracket(core.text, inner), scripts)

    def _bracket(self, kind: str, inner: Node) -> sp.Basic:
        if kind == "⟨⟩" and len(inner.items) == 2:
            return self.arrays.inner(*map(self.value, inner.items))
        if kind == "||":
            return functions.magnitude(self, inner, label_of(inner))
        if kind in ("⌊⌋", "⌈⌉"):
            return self.arrays.entrywise(
                sp.floor if kind == "⌊⌋" else sp.ceiling, self.value(inner)
            )
        if kind in ("()", "[]") and inner.kind == "listing":
            stacked = any(part.text == ";" for part in inner.args)
            stacked = stacked or self.choices.whether("lists are columns", False)
            return self._matrix([[item] for item in inner.items] if stacked else [inner.items], "")
        if kind not in ("()", "[]", "⦃⦄"):
            raise Unsupported(
                f"the brackets {show(Node('bracket', kind, (Node('', '…'),)))} have no value"
            )
        return self.value(inner)

    def _matrix(self, rows: list[list[Node]], kind: str) -> sp.Basic:
        if any(cell.kind == "dots" for row in rows for cell in row):
            raise Unsupported("a matrix with dots is not checked")
        cells = [[self.value(cell) for cell in row] for row in rows]
        if len(set(map(len, cells))) != 1 or any(is_array(v) for row in cells for v in row):
            raise Unsupported("a matrix of blocks is not checked")
        matrix = sp.ImmutableMatrix(cells)
        letters = {text for row in rows for cell in row for text in cell.names()}
        counts = matrix.shape == (2, 1) and letters and letters <= _COUNT_LETTERS
        if counts and kind != "vmatrix" and self.choices.whether("stacks are binomials", True):
            return self._fraction("binom", *matrix)
        if matrix.shape == (1, 1):
            return matrix[0]
        return functions.determinant(self, matrix) if kind == "vmatrix" else matrix
