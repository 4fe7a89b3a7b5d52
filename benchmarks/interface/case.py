"""How a module of this package declares what to time."""

from collections.abc import Callable
from dataclasses import dataclass

Prepare = Callable[[int, int], Callable[[], object]]


@dataclass(frozen=True)
class Case:
    """One public call on one kind of input."""

    call: str
    input: str
    usual: int
    prepare: Prepare


def case(call: str, input: str, usual: int) -> Callable[[Prepare], Case]:
    """Declare a case, to be timed at the `usual` size and at ten times that.

    `call` is the public name, such as "derive.gradient" or "derive check". In `input`, `{n}` stands
    for the size: "a sum of {n} terms".

    The decorated function takes a size and a variant, builds an input, and returns the call to
    time, which raises if its result is no good. Different variants must differ enough that no cache
    holds the answer. It reaches the product as `derive.name`, within the call, so that the first
    call pays for its imports.
    """
    return lambda prepare: Case(call, input, usual, prepare)
