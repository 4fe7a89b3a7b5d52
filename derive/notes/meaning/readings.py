"""Every plausible reading of a step, each as a claim that the checker can be given."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import sympy as sp
from sympy.logic.boolalg import Boolean

from derive.notes.limits import MAX_NODES, MAX_READINGS, Senseless, TooBig, Unsupported
from derive.notes.meaning import binders, hypotheses, unfolding
from derive.notes.meaning.arrays import Again, Misfit, is_array, is_listed
from derive.notes.meaning.choices import Choices, every_reading
from derive.notes.meaning.factors import EXTREMES
from derive.notes.meaning.misreadings import misreadings
from derive.notes.meaning.scope import Fact, Scope
from derive.notes.meaning.values import Atom, Meaning, Trace
from derive.notes.syntax.labels import label_of
from derive.notes.syntax.tree import Node, show
from derive.terms.binding import free_variables
from derive.terms.claim import walk
from derive.terms.optimum import Optimum
from derive.terms.probability import Declaration, Moment

_MAX_PASSES = 60
# When the usual reading is in doubt, the others are costly and seldom decide anything.
_DOUBTFUL_NODES = 400
_SIZE_LETTERS = "nNmdKMDpk"


@dataclass
class Reading:
    """One meaning of a step.

    Attributes:
        text: The step with every grouping made plain.
        given: The note's conditions on the step's variables.
        equations: The equations that the note has stated about them.
        work: How many symbols were visited in reading it.
        only_left: The unknowns that the right side lacks.
        only_right: Those that the left side lacks.
    """

    text: str
    lhs: sp.Basic
    rhs: sp.Basic
    trace: Trace
    choices: Choices
    work: int
    given: list[Boolean] = field(default_factory=list)
    equations: dict[Fact, Boolean] = field(default_factory=dict)
    left: frozenset[Atom] = frozenset()
    right: frozenset[Atom] = frozenset()

    @cached_property
    def only_left(self) -> set[Atom]:
        return uncovered(self.left, self.right)

    @cached_property
    def only_right(self) -> set[Atom]:
        return uncovered(self.right, self.left)

    @property
    def lone_atoms(self) -> set[Atom]:
        return self.only_left | self.only_right

    @property
    def one_sided(self) -> set[str]:
        """The names of the unknowns that either side lacks."""
        return {base for base, _ in self.lone_atoms}

    @cached_property
    def size(self) -> int:
        return sum(1 for _ in walk(self.lhs, self.rhs))

    @property
    def is_numeric(self) -> bool:
        return not (self.left or self.right or free_variables(sp.Tuple(self.lhs, self.rhs)))


def uncovered(atoms: frozenset[Atom], others: frozenset[Atom]) -> set[Atom]:
    """The unknowns that ``others`` neither list nor range over."""
    bases = {base for base, _ in others}
    atoms = frozenset((b, None if (b, None) in atoms else member) for b, member in atoms)
    return {
        (base, member)
        for base, member in atoms - others
        if (base, None) not in others and (member is not None or base not in bases)
    }


def readings(
    scope: Scope, left: Node, sign: str, right: Node, *, unfold: bool = True
) -> Iterator[Reading | Unsupported]:
    """Each reading, the most usual first, or the reason why it has no meaning."""
    visited, allowed = 0, MAX_NODES
    for count, choices in enumerate(every_reading()):
        if count == MAX_READINGS or visited > allowed:
            yield TooBig(f"it has more readings than the {count} that were tried")
            return
        m = Meaning(scope, choices, (left, right), unfold)
        yield _attempted(m, left, sign, right)
        visited += m.visited
        if count == 0 and m.trace.doubts:
            allowed = _DOUBTFUL_NODES


def reread(scope: Scope, like: Reading, left: Node, sign: str, right: Node) -> Reading | None:
    """Another step, with each ambiguity settled as it is in ``like``."""
    m = Meaning(scope, Choices(like.choices.taken), (left, right), unfold=True)
    found = _attempted(m, left, sign, right)
    return found if isinstance(found, Reading) else None


def _attempted(m: Meaning, left: Node, sign: str, right: Node) -> Reading | Unsupported:
    try:
        return _settled(m, left, sign, right)
    except Unsupported as error:
        return error
    except (TypeError, ValueError, IndexError, AttributeError, NotImplementedError) as error:
        # SymPy's constructors refuse what has no meaning, each in its own way.
        return Senseless(f"its parts do not fit together ({str(error).strip()[:80]})")


def plainly(scope: Scope, *sides: Node) -> list[str]:
    """The text of each side under its most usual reading."""
    structure = Meaning(scope, Choices(), sides, unfold=False).structure
    try:
        return [show(structure.resolve(side)) for side in sides]
    except Unsupported:
        return [show(side) for side in sides]


def _settled(m: Meaning, left: Node, sign: str, right: Node) -> Reading:
    """Read a step again and again, until a pass learns nothing new."""
    for _ in range(_MAX_PASSES):
        m.begin()
        try:
            return _read(m, left, sign, right)
        except Again:
            continue
        except Senseless as error:
            if m.arrays.stale:
                continue
            if not m.knows("misfit"):
                # Only now is it worth asking whether vectors are rows, and the like.
                m.learnt.add(("misfit",))
                continue
            old = any(known.section != m.scope.section for known in m.trace.unfolded)
            # A capital that nothing declares may be the matrix that makes the shapes fit.
            capitals = {base for _, base in m.arrays.open.values() if base[0].isupper()}
            doubtful = old or capitals - m.trace.counts or m.trace.doubts or m.knows("old shape")
            certain = isinstance(error, Misfit) and not doubtful
            raise (error if certain else Senseless(str(error))) from None
    raise TooBig("its shapes could not be settled")


def _read(m: Meaning, left: Node, sign: str, right: Node) -> Reading:
    trees = [m.structure.resolve(side) for side in (left, right)]
    text = f"{show(trees[0])} {sign} {show(trees[1])}"
    while _same_optimum(*trees):
        m.trace.doubts.append("only the objectives of the two optima are compared")
        trees = [tree.args[1] for tree in trees]
    values, atoms = [], []
    for tree in trees:
        m.trace.atoms = set()
        values.append(_side(m, tree))
        atoms.append(set(m.trace.atoms))
    lhs, rhs = values if any(isinstance(v, Optimum) for v in values) else _compared(m, *values)
    if is_array(lhs) and sp.Tuple(lhs, rhs).has(Moment):
        lhs, rhs = _one_entry(m, lhs, rhs)
    _align_ranges(m)
    m.arrays.settle()
    _name_sizes(m, lhs, rhs)
    m.arrays.settle()
    if m.arrays.broadcast:
        m.trace.doubts.append("a number and an array are combined, which has several meanings")
    if (variable := m.trace.antiderivative) is not None:
        lhs, rhs = (_undone(side, variable) for side in (lhs, rhs))
        m.trace.counts |= {"C", "c"}
    for letter, variables in m.trace.functions.items():
        if letter.name in m.trace.calls:
            m.trace.doubts.append(f"{letter} is used both as a function and as its value")
        function = sp.Function(letter.name)(*dict.fromkeys(variables))
        lhs, rhs = (side.xreplace({letter: function}) for side in (lhs, rhs))
    m.trace.doubts += misreadings(m, trees, lhs, rhs)
    counts = set(m.trace.counts)
    given, equations = hypotheses.gather(m, lhs, rhs)
    m.arrays.settle()
    for side, found in zip((lhs, rhs), atoms, strict=True):
        found |= {
            (str(variable).split("_")[0], None) for variable in hypotheses.parameters(side, given)
        }
    kept = [frozenset(atom for atom in side if atom[0] not in counts) for side in atoms]
    if any(isinstance(fact, sp.Eq) and fact.lhs == lhs for fact in given):
        m.trace.doubts.append("it may be about another law than the one stated before")
    lhs, rhs, given = _with_stated_moments(lhs, rhs, given)
    reading = Reading(text, lhs, rhs, m.trace, m.choices, m.visited, given, equations, *kept)
    if any(side.has(sp.zoo, sp.nan, sp.I) for side in (lhs, rhs)):
        raise Senseless("it divides by zero, or leaves the real numbers")
    return reading


def _with_stated_moments(
    lhs: sp.Basic, rhs: sp.Basic, given: list[Boolean]
) -> tuple[sp.Basic, sp.Basic, list[Boolean]]:
    """The step with its expectations replaced by their values, if the note states every one."""
    stated = {f.lhs: f.rhs for f in given if isinstance(f, sp.Eq) and isinstance(f.lhs, Moment)}
    sides = [side.xreplace(stated) for side in (lhs, rhs)] if stated else []
    if not sides or any(side.has(Moment) for side in sides):
        return lhs, rhs, given
    return sides[0], sides[1], [fact for fact in given if not fact.has(Moment, Declaration)]


def _same_optimum(first: Node, second: Node) -> bool:
    alike = first.kind == second.kind == "apply" and first.args[0] == second.args[0]
    return alike and first.args[0].core.text in EXTREMES and bool(first.args[0].scripts)


def _side(m: Meaning, tree: Node) -> sp.Basic:
    label = label_of(tree)
    known = unfolding.definitions(m, label) if label else []
    body = m.structure.resolve(known[0][0].bodies[0]) if known else tree
    found = binders.optimum(m, body)
    return m.value(tree) if found is None else found


def _compared(m: Meaning, lhs: sp.Basic, rhs: sp.Basic) -> tuple[sp.Basic, sp.Basic]:
    if is_array(lhs) and is_array(rhs) and 1 in lhs.shape and 1 in rhs.shape:
        listed = any(is_listed(side) for side in (lhs, rhs))
        if (lhs.cols == 1) != (rhs.cols == 1) and listed:
            rhs = m.arrays.transpose(rhs)
    before, m.arrays.broadcast = m.arrays.broadcast, False
    sides = m.arrays.alike(lhs, rhs, "the relation")
    if m.arrays.broadcast:
        raise Senseless("one side is a number and the other an array")
    m.arrays.broadcast = before
    return sides


def _one_entry(m: Meaning, lhs: sp.MatrixExpr, rhs: sp.MatrixExpr) -> tuple[sp.Basic, sp.Basic]:
    """Any one entry of each side: the checker knows random numbers, but no random arrays."""
    at = [m.arrays.index() if size != 1 else sp.S.One for size in lhs.shape]
    for index, size in zip(at, lhs.shape, strict=True):
        m.trace.given += [sp.Ge(index, 1), sp.Le(index, size)]
        m.trace.counts.add(str(index))
    row, column = (index - 1 for index in at)
    return m.arrays.entry(lhs, row, column), m.arrays.entry(rhs, row, column)


def _align_ranges(m: Meaning) -> None:
    """Indices in one position of one array have one range."""
    ranges = m.trace.ranges
    for indices in m.trace.slots.values():
        known = [ranges[index] for index in indices if index in ranges]
        known = [ends for ends in known if not free_variables(sp.Tuple(*ends)) & set(ranges)]
        for _, high in known[1:]:
            m.arrays.fits(known[0][1], high)
        for index in indices:
            loose = not index.is_number and not free_variables(index) & set(ranges)
            if (
                known
                and loose
                and isinstance(index, sp.Symbol)
                and not sp.Tuple(*known[0]).has(index)
            ):
                m.trace.given += [sp.Ge(index, low) for low, _ in known]
                m.trace.given += [sp.Le(index, high) for _, high in known if not high.has(index)]
            elif known and index.is_Integer and index > 1:
                m.trace.given += [sp.Le(index, high) for _, high in known if not high.is_number]


def _name_sizes(m: Meaning, lhs: sp.Basic, rhs: sp.Basic) -> None:
    """A size that is not stated may be the n that the step uses as a number."""
    free = sorted(free_variables(sp.Tuple(lhs, rhs)), key=str)
    spare = [
        v for v in free if v.is_Symbol and v.name in _SIZE_LETTERS and v.name not in m.trace.counts
    ]
    spare = [v for v in spare if v not in m.arrays.same.values()]
    for size in filter(m.arrays.unstated, free):
        if spare and (letter := m.choices.among(("size", size), [*spare, None])) is not None:
            m.arrays.fits(size, letter)
            return
    m.trace.counts |= {str(size) for size in m.arrays.same.values()}


def _undone(side: sp.Basic, variable: sp.Symbol) -> sp.Basic:
    """The derivative of a side that holds antiderivatives."""
    if isinstance(side, sp.Integral) and side.limits == ((variable,),):
        return side.function
    if isinstance(side, sp.Add):
        return sp.Add(*(_undone(term, variable) for term in side.args))
    if isinstance(side, sp.Mul):
        scale, rest = side.as_independent(variable, as_Add=False)
        if scale != 1:
            return scale * _undone(rest, variable)
    return sp.Derivative(side, variable)
