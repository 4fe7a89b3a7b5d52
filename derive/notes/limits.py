"""The stated limits of the linter, and the ways in which reading can stop."""

MAX_FILE_BYTES = 20_000_000  # a notebook holds its pictures
MAX_TEXT = 2_000_000  # characters: about a thousand pages
MAX_TOKENS = 10_000  # in one formula, once its macros are expanded
MAX_NESTING = 30
MAX_DIGITS = 4_000  # of a number, whether written out or a power or a factorial
MAX_NODES = 3_000  # visited in reading a step, with its definitions unfolded
MAX_READINGS = 16


class UnusableInput(ValueError):
    """A file cannot be checked at all. The message names the file and the cause."""


class Unread(Exception):
    """The grammar does not cover a piece of LaTeX."""


class Unsupported(Exception):
    """A formula was read, but says something that the checker has no terms for."""


class Senseless(Unsupported):
    """One way of reading a formula gives it no meaning, so its author meant another."""


class TooBig(Unsupported):
    """A step is past one of the limits above."""
