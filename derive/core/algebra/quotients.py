"""Division: factoring a form, clearing its denominators, and partial fractions."""

from __future__ import annotations

from fractions import Fraction
from math import floor, gcd, lcm
from typing import TYPE_CHECKING

import flint

from derive.core.algebra.forms import (
    ONE,
    Atom,
    Form,
    Monomial,
    Number,
    Undefined,
    cached_property,
    product,
    ratio,
    term,
    total,
    whole,
)
from derive.core.algebra.workspace import WORKSPACE, spend

if TYPE_CHECKING:
    from derive.core.algebra.change import Change, Direction

Powers = dict[Atom, Number]
# Past these, factoring could take long. A polynomial is then left whole, which is still right.
_MAX_DEGREE, _MAX_TERMS = 200, 2_000
_MAX_DENOMINATORS = 8


class Polynomial(Atom):
    """A factor with several terms. In a form it stands only in denominators."""

    ceiling = 1

    @cached_property
    def has_denominators(self) -> bool:
        """Whether it is a long sum of fractions, which was left as it stood."""
        return any(exponent < 0 for monomial in self.args[0].terms for _, exponent in monomial)

    def base(self) -> Form:
        return self.args[0]

    def carry(self, exponent: Number) -> Form:
        return self.args[0] ** int(exponent)

    def remade(self, change: Change) -> Form:
        return change(self.args[0])

    def slope(self, along: Direction) -> Form:
        return along(self.args[0])


class Exponential(Atom):
    """A positive atom whose powers, to any rational exponent, are all monomials."""


class Radical(Atom):
    """A number that is not negative, raised to an exponent between 0 and 1."""

    ceiling = 1

    def base(self) -> Form:
        return self.args[0]

    def carry(self, exponent: Number) -> Form:
        return self.args[0] ** floor(exponent) * term(1, {self: exponent % 1})


def cleared(form: Form) -> tuple[Powers, Form]:
    """The factor common to all terms, denominators included, and the polynomial that is left."""
    spend(4 * len(form.terms))
    rows = [(dict(monomial), c) for monomial, c in form.terms.items()]
    lowest = ((atom, min(powers.get(atom, 0) for powers, _ in rows)) for atom in form.atoms)
    common = {atom: exponent for atom, exponent in lowest if exponent}
    if not common:
        return common, form
    return common, total(
        term(c, powers | {atom: powers.get(atom, 0) - e for atom, e in common.items()})
        for powers, c in rows
    )


def vanishes(form: Form) -> bool:
    """Whether the form is 0 once its terms are over one denominator."""
    if len(form.terms) < 2:
        return not form
    for atom in form.atoms:
        if isinstance(atom, Polynomial) and atom.has_denominators:
            split = form.powers_of(atom)
            return vanishes(total(c * atom.base() ** int(e - min(split)) for e, c in split.items()))
    return not (apart(form) if is_scattered(form) else cleared(form)[1])


def is_scattered(form: Form) -> bool:
    """Whether it is a sum of many simple fractions, whose one denominator would be huge."""
    if sum(isinstance(atom, Polynomial) for atom in form.atoms) <= _MAX_DENOMINATORS:
        return False
    return all(sum(isinstance(atom, Polynomial) for atom, _ in m) <= 2 for m in form.terms)


def factor(form: Form) -> tuple[Number, Powers]:
    """A rational number and powers of atoms, whose product is the form."""
    known = WORKSPACE.get().factors
    if form not in known:
        common, rest = ({}, apart(form)) if is_scattered(form) else cleared(form)
        content, powers = _factor_polynomial(rest)
        for atom, exponent in common.items():
            powers[atom] = powers.get(atom, 0) + exponent
        known[form] = content, {a: e for a, e in sorted(powers.items()) if e and content}
    return known[form]


def _factor_polynomial(form: Form) -> tuple[Number, Powers]:
    if len(form.terms) < 2:
        monomial, c = next(iter(form.terms.items()), ((), 0))
        return c, dict(monomial)
    content, form = form.primitive
    # Each atom becomes a generator, in units that make its exponents whole and small.
    units = {atom: _unit(form, atom) for atom in form.atoms}
    rows = {
        tuple(int(ratio(powers.get(atom, 0), unit)) for atom, unit in units.items()): c
        for powers, c in ((dict(monomial), c) for monomial, c in form.terms.items())
    }
    degree = max(map(sum, rows))
    if degree == 1 or degree > _MAX_DEGREE or len(rows) > _MAX_TERMS or min(map(min, rows)) < 0:
        return content, {Polynomial.of(None, form): 1}
    spend(100 + len(rows) * (len(units) + degree))
    ring = flint.fmpz_mpoly_ctx.get(("x", len(units)), "lex")
    leading, pieces = ring.from_dict(rows).factor()
    content *= int(leading)
    powers: Powers = {}
    for piece, count in pieces:
        terms: dict[Monomial, Number] = {
            tuple(
                (a, whole(int(e) * u)) for (a, u), e in zip(units.items(), row, strict=True) if e
            ): int(c)
            for row, c in piece.terms()
        }
        scale, found = Form(terms).primitive
        content *= scale ** int(count)
        single = next(iter(found.terms)) if len(found.terms) == 1 else None
        for atom, exponent in single or [(Polynomial.of(None, found), 1)]:
            powers[atom] = powers.get(atom, 0) + exponent * int(count)
    return content, powers


def _unit(form: Form, atom: Atom) -> Number:
    if not isinstance(atom, Exponential | Radical):
        return 1
    exponents = [e for monomial in form.terms for a, e in monomial if a == atom]
    return ratio(gcd(*(e.numerator for e in exponents)), lcm(*(e.denominator for e in exponents)))


def reciprocal(form: Form) -> Form:
    content, powers = factor(form)
    if not content:
        raise Undefined("it divides by zero")
    inverse = {a: -e % 1 if isinstance(a, Radical) else -e for a, e in powers.items()}
    under_roots = (raised(a.base(), floor(-e)) for a, e in powers.items() if isinstance(a, Radical))
    return product((term(Fraction(1, content), inverse), *under_roots))


def raised(form: Form, exponent: int) -> Form:
    """A whole power, positive or not."""
    if exponent == 1:
        return form
    return form**exponent if exponent >= 0 else reciprocal(form) ** -exponent


def canonical(form: Form) -> Form:
    """The form as one fraction in lowest terms, so that equal arguments make the same atom."""
    if len(form.terms) < 2 or not any(isinstance(atom, Polynomial) for atom in form.atoms):
        return form
    content, powers = factor(form)
    return term(content, powers) if content else Form({})


def apart(form: Form) -> Form:
    """The form in partial fractions, as far as needs no new denominator.

    Sums and exponentials act term by term, so their arguments must split in one way only.
    """
    if not any(isinstance(atom, Polynomial) for atom in form.atoms):
        return form
    done = []
    while form:
        steps = [(m, c, _divide(m)) for m, c in form.terms.items()]
        done.append(Form({m: c for m, c, step in steps if step is None}))
        form = total(step * c for _, c, step in steps if step is not None)
    return total(done)


def _divide(monomial: Monomial) -> Form | None:
    """One step of long division by a denominator, from its top term or from its bottom one."""
    powers = dict(monomial)
    polynomials = [a for a in powers if isinstance(a, Polynomial) and not a.has_denominators]
    pivots = {p: max(p.base().atoms, key=lambda atom: (atom.shape, atom)) for p in polynomials}
    for denominator, pivot in pivots.items():
        split = denominator.base().powers_of(pivot)
        exponent = powers.get(pivot, 0)
        if pivot.ceiling is not None or 0 <= exponent < max(split) or 0 not in split:
            continue
        end = max(split) if exponent > 0 else 0
        if len(split[end].terms) > 1:
            continue
        [(lead, c)] = split[end].terms.items()
        if all(isinstance(a, Exponential) or not 0 <= powers.get(a, 0) < e for a, e in lead):
            divisor = {**dict(lead), pivot: end}
            left = {a: powers.get(a, 0) - divisor.get(a, 0) for a in powers | divisor}
            if any(isinstance(a, Radical) and e < 0 for a, e in left.items()):
                continue
            others = denominator.base() - term(c, divisor)
            cancelled = left | {denominator: left[denominator] + 1}
            return (term(1, cancelled) - term(1, left) * others) * Fraction(1, c)
    return None


def denominator_free(form: Form) -> tuple[Form, Form]:
    """A numerator and a denominator, both without negative powers."""
    common, rest = cleared(form)
    above = {atom: e for atom, e in common.items() if e > 0}
    below = {atom: -e for atom, e in common.items() if e < 0}
    return rest * term(1, above), term(1, below) if below else ONE
