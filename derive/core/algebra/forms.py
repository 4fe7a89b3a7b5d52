"""Forms, and the atoms that they are made of."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping
from fractions import Fraction
from math import gcd, lcm
from typing import TYPE_CHECKING, Any, Generic, Literal, Self, TypeVar

from derive.core.algebra.bits import ANY
from derive.core.algebra.workspace import WORKSPACE, spend
from derive.core.budget import GaveUp

if TYPE_CHECKING:
    from flint import arb

    from derive.core.algebra.change import Change, Direction
    from derive.core.algebra.scope import Scope

Number = int | Fraction
Monomial = tuple[tuple["Atom", Number], ...]
Box = Mapping[Any, Any]  # A ball for each of some variables.
# Whether all derivatives are asked for. "piecewise" asks only that their normal forms have values.
Smooth = bool | Literal["piecewise"]
MAX_BITS = 100_000
Value = TypeVar("Value")


class cached_property(Generic[Value]):
    """``functools.cached_property``, without the lock that makes it slow in Python 3.11."""

    def __init__(self, compute: Callable[[Any], Value]) -> None:
        self.compute = compute

    def __get__(self, instance: Any, owner: type | None = None) -> Value:
        value = instance.__dict__[self.compute.__name__] = self.compute(instance)
        return value


class Undefined(GaveUp):
    """A division by zero or the like, with the zero in plain sight.

    Nothing is concluded from it: the term may have a value, as an empty sum has.
    """


class Atom(int):
    """Something that arithmetic does not look inside. Each kind says how it behaves.

    An atom is its serial number, so that monomials sort and hash at the speed of integers.
    """

    data: Any
    args: tuple[Any, ...]
    ceiling: int | None = None  # Powers from this one up are rewritten by ``carry``.
    settled = True  # Whether no fact could simplify it, apart from its arguments.

    @classmethod
    def of(cls, data: Hashable, *args: Any) -> Self:
        atoms = WORKSPACE.get().atoms
        atom = atoms.get((cls, data, args))
        if atom is None:
            spend(20)
            atom = atoms[cls, data, args] = cls(len(atoms) + 1)
            atom.data, atom.args = data, args
        return atom

    @cached_property
    def form(self) -> Form:
        return Form({((self, 1),): 1})

    @cached_property
    def inner(self) -> frozenset[Atom]:
        """This atom and all those within it, apart from any that depend on a bound variable."""
        return frozenset([self]).union(*(arg.inner for arg in self.args))

    @cached_property
    def height(self) -> int:
        """How deeply binders nest within."""
        return max((arg.height for arg in self.args), default=0)

    @cached_property
    def sensitive(self) -> bool:
        """Whether a fact could simplify it or anything within."""
        return not self.settled or any(arg.sensitive for arg in self.args)

    @cached_property
    def shape(self) -> int:
        """A number shared by atoms that differ only in the names of indices."""
        shapes = WORKSPACE.get().shapes
        outline = (type(self), self.label(), *(arg.shape for arg in self.args))
        return shapes.setdefault(outline, len(shapes))

    @cached_property
    def slots(self) -> tuple[tuple[Hashable, Form], ...]:
        """Each index and each argument of an undefined function within, and where it stands."""
        within = (slot for arg in self.args for slot in arg.slots)
        return tuple(dict.fromkeys((*self.own_slots(), *within)))

    @property
    def family(self) -> Hashable:
        """What it shares with the same array or function at other indices or arguments."""
        return type(self).__name__, self.label(), frozenset(place for place, _ in self.slots)

    def label(self) -> Hashable:
        return self.data

    def own_slots(self) -> Iterable[tuple[Hashable, Form]]:
        return ()

    def is_integer(self) -> bool:
        return False

    def base(self) -> Form:
        """The atom's value."""
        return self.form

    def carry(self, exponent: Number) -> Form:
        """Its power, for an exponent at or above the ceiling."""
        raise NotImplementedError

    def exponential(self, exponent: Number, scope: Scope) -> Form | None:
        """The exponential of a multiple of it, if that is known in other terms."""
        return None

    def logarithm(self, scope: Scope) -> Form | None:
        """The logarithm of its size, if that is known in other terms."""
        return None

    def remade(self, change: Change) -> Any:
        """The atom built again from changed arguments."""
        return self.form

    def remade_power(self, change: Change, exponent: Number) -> Form:
        return change.power(self.remade(change), exponent)

    def slope(self, along: Direction) -> Any:
        """Its derivative."""
        raise GaveUp("there is no rule for a derivative in this claim")

    def power_slope(self, along: Direction, exponent: Number) -> Form:
        return term(exponent, {self: exponent - 1}) * self.slope(along)

    def sign(self, scope: Scope) -> int:
        return ANY

    def bounds(self, scope: Scope) -> Iterable[tuple[Form, int]]:
        """Forms in this atom that are ``POS`` or ``NONNEG``."""
        return ()

    def ball(self, box: Box) -> arb | None:
        """An enclosure of its values over the box, if it depends on nothing else."""
        return box.get(self)

    def defined(self, scope: Scope, moving: Atom | None, smooth: Smooth) -> bool:
        """Whether it has a value, and if asked all derivatives, under the facts."""
        return all(scope.defined(arg, moving, smooth) for arg in self.args)


class Form:
    """A sum of monomials with rational coefficients. Immutable."""

    def __init__(self, terms: dict[Monomial, Number]) -> None:
        self.terms = terms
        self._hash: int | None = None
        # The rational number that it is, if it is one.
        self.constant = terms.get((), None if terms else 0) if len(terms) < 2 else None

    def __hash__(self) -> int:
        if self._hash is None:
            self._hash = hash(frozenset(self.terms.items()))
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Form) and self.terms == other.terms

    def __bool__(self) -> bool:
        return bool(self.terms)

    @property
    def offset(self) -> Number:
        return self.terms.get((), 0)

    @cached_property
    def atoms(self) -> list[Atom]:
        return sorted({atom for monomial in self.terms for atom, _ in monomial})

    @cached_property
    def atom(self) -> Atom | None:
        """The atom that it is, if it is one."""
        return self.atoms[0] if len(self.atoms) == 1 and self == self.atoms[0].form else None

    @cached_property
    def key(self) -> tuple[tuple[Monomial, Number], ...]:
        return tuple(sorted(self.terms.items()))

    @cached_property
    def inner(self) -> frozenset[Atom]:
        return frozenset().union(*(atom.inner for atom in self.atoms))

    @cached_property
    def height(self) -> int:
        return max((atom.height for atom in self.atoms), default=0)

    @cached_property
    def sensitive(self) -> bool:
        return any(atom.sensitive for atom in self.atoms)

    @property
    def shape(self) -> Hashable:
        return tuple(sorted(tuple(sorted((a.shape, e) for a, e in m)) for m in self.terms))

    @property
    def slots(self) -> list[tuple[Hashable, Form]]:
        return [slot for atom in self.atoms for slot in atom.slots]

    @cached_property
    def is_integer(self) -> bool:
        return all(
            c.denominator == 1 and all(e > 0 and atom.is_integer() for atom, e in monomial)
            for monomial, c in self.terms.items()
        )

    @cached_property
    def primitive(self) -> tuple[Number, Form]:
        """A rational factor, and the rest: coprime whole coefficients, the last one positive."""
        if not self.terms:
            return 1, self
        values = self.terms.values()
        content = ratio(gcd(*(c.numerator for c in values)), lcm(*(c.denominator for c in values)))
        content = content if self.terms[max(self.terms)] > 0 else -content
        return content, self if content == 1 else self * ratio(1, content)

    @property
    def _words(self) -> int:
        """How long a typical coefficient is, so that work on huge numbers is counted."""
        c = next(iter(self.terms.values()))
        return 1 + (c.numerator.bit_length() + c.denominator.bit_length()) // 2000

    def powers_of(self, atom: Atom) -> dict[Number, Form]:
        """The coefficient of each power of ``atom``."""
        spend(2 * len(self.terms))
        split: dict[Number, dict[Monomial, Number]] = {}
        for monomial, c in self.terms.items():
            rest = tuple(factor for factor in monomial if factor[0] != atom)
            split.setdefault(dict(monomial).get(atom, 0), {})[rest] = c
        return {exponent: Form(terms) for exponent, terms in split.items()}

    def linear_in(self, atom: Atom) -> tuple[Form, Form] | None:
        """``(a, b)``, both free of ``atom``, if the form is ``a·atom + b``."""
        split = self.powers_of(atom)
        if split.keys() - {0} != {1} or any(atom in part.inner for part in split.values()):
            return None
        return split[1], split.get(0, NIL)

    def __add__(self, other: Form | Number) -> Form:
        return total((self, other if isinstance(other, Form) else number(other)))

    def __sub__(self, other: Form | Number) -> Form:
        return self + -other

    def __rsub__(self, other: Number) -> Form:
        return -self + other

    def __neg__(self) -> Form:
        return Form({monomial: -c for monomial, c in self.terms.items()})

    def __mul__(self, other: Form | Number) -> Form:
        if not isinstance(other, Form):
            spend(1 + len(self.terms))
            return Form({m: whole(c * other) for m, c in self.terms.items()}) if other else NIL
        if other.constant is not None:
            return self if other.constant == 1 else self * other.constant
        if self.constant is not None:
            return other * self
        width = 5 + len(next(iter(self.terms))) + len(next(reversed(self.terms)))
        spend(width * len(self.terms) * len(other.terms) * self._words * other._words)
        terms: dict[Monomial, Number] = {}
        carried = []
        for left, a in self.terms.items():
            for right, b in other.terms.items():
                powers, overflow = dict(left), False
                for atom, exponent in right:
                    if atom not in powers:
                        powers[atom] = exponent
                    elif summed := powers[atom] + exponent:
                        powers[atom] = whole(summed)
                        overflow = overflow or (atom.ceiling is not None and summed >= atom.ceiling)
                    else:
                        del powers[atom]
                if overflow:
                    carried.append(term(a * b, powers))
                else:
                    monomial = tuple(sorted(powers.items()))
                    terms[monomial] = terms.get(monomial, 0) + a * b
        result = Form({monomial: whole(c) for monomial, c in terms.items() if c})
        return total((result, *carried)) if carried else result

    def __pow__(self, exponent: int) -> Form:
        sizes = (max(abs(c.numerator), c.denominator) - 1 for c in self.terms.values())
        if exponent * max(sizes, default=0).bit_length() > MAX_BITS:
            raise GaveUp("a power is too large to work with exactly")
        if len(self.terms) == 1:
            [(monomial, c)] = self.terms.items()
            return term(c**exponent, {atom: e * exponent for atom, e in monomial})
        return product(self for _ in range(exponent if self else min(exponent, 1)))


NIL, ONE = Form({}), Form({(): 1})


def whole(value: Number) -> Number:
    """``value`` as an ``int`` where it is one, since fractions are slow."""
    return value.numerator if value.denominator == 1 else value


def size_of(value: Number) -> Number:
    return -value if value < 0 else value


def ratio(a: Number, b: Number) -> Number:
    return a if b == 1 else whole(Fraction(a, b))


def number(value: Number) -> Form:
    return Form({(): whole(value)}) if value else NIL


def term(coefficient: Number, powers: Mapping[Atom, Number]) -> Form:
    """A multiple of a product of powers."""
    kept, carried = [], []
    for atom, exponent in sorted(powers.items()):
        if atom.ceiling is not None and exponent >= atom.ceiling:
            carried.append(atom.carry(whole(exponent)))
        elif exponent:
            kept.append((atom, whole(exponent)))
    return product((Form({tuple(kept): whole(coefficient)}), *carried))


def total(forms: Iterable[Form]) -> Form:
    terms: dict[Monomial, Number] = {}
    work = 1
    for form in forms:
        work += len(form.terms)
        for monomial, c in form.terms.items():
            if monomial not in terms:
                terms[monomial] = c
            elif summed := terms[monomial] + c:
                terms[monomial] = whole(summed)
            else:
                del terms[monomial]
    spend(work)
    return Form(terms)


def product(forms: Iterable[Form]) -> Form:
    result = None
    for form in forms:
        result = form if result is None else result * form
    return ONE if result is None else result
