"""The trusted evaluator: the value of the original tree at a point, in rationals and Arb balls.

It shares no code with the prover, and never calls ``doit``, ``diff``, ``subs`` or ``lambdify``.
Importing a module of rules registers the meaning of its nodes.
"""

from derive.evaluator import algebra, derivatives, integrals, limits, linear, logic, quantifiers  # noqa: F401
from derive.evaluator.matrices import Matrix
from derive.evaluator.point import evaluate
from derive.evaluator.scalars import NoValue, OutOfReach, Undecided, Undefined, Unsupported

__all__ = ["Matrix", "NoValue", "OutOfReach", "Undecided", "Undefined", "Unsupported", "evaluate"]
