"""What is known of a sign: the set of signs that remain possible, as bits."""

from fractions import Fraction

NEG, ZERO, POS = 1, 2, 4
NONNEG, NONPOS, NONZERO, ANY = POS | ZERO, NEG | ZERO, NEG | POS, NEG | ZERO | POS


def sign_of(number: int | Fraction) -> int:
    return POS if number > 0 else NEG if number < 0 else ZERO


def flip(signs: int) -> int:
    return signs & ZERO | (NEG if signs & POS else 0) | (POS if signs & NEG else 0)


def times(a: int, b: int) -> int:
    """The possible signs of a product."""
    return (b if a & POS else 0) | (flip(b) if a & NEG else 0) | (a & ZERO)


def plus(a: int, b: int) -> int:
    """The possible signs of a sum."""
    if ZERO in (a, b):
        return b if a == ZERO else a
    either = (a | b) & NONZERO
    return ANY if either == NONZERO else either | (a & b & ZERO)
