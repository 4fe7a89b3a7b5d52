"""A goal about the sign of a form, and how a rule refuses one."""

from __future__ import annotations

from dataclasses import dataclass

from derive.core.algebra.bits import ANY
from derive.core.algebra.forms import Form
from derive.core.algebra.scope import Scope
from derive.core.budget import Refused


@dataclass(frozen=True)
class Goal:
    """That ``form`` has an ``allowed`` sign wherever it has a value and the facts hold."""

    form: Form
    allowed: int
    scope: Scope

    def __post_init__(self) -> None:
        require(isinstance(self.form, Form) and 0 <= self.allowed <= ANY, "a goal is ill-formed")


def require(condition: object, reason: str) -> None:
    if not condition:
        raise Refused(reason)
