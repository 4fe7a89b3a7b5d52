"""The primitive rules for goals about the sign of a normal form.

A rule takes a goal and a tactic's choices, checks its own side conditions, and yields subgoals.

- ``goal`` and ``evidence``: goals, evidence, and what is plain at a glance.
- ``conditions``: having a value, being new, being smooth.
- ``steps``: cases, lemmas, hypotheses, sums, products, equal arguments and restating.
- ``ranges``: sums of any length, and induction.
- ``calculus``: exponentials, squares, angles, enclosures and the mean value theorem.
- ``limits``: the mean value theorem, starting from a limit.
- ``matrices``: relations, semidefinite matrices and the spectral theorem.
- ``smt``: z3, the one oracle.
- ``grammar``: the check on the forms that a tactic chooses.
- ``records``: evidence as data.
"""

from derive.core.goals.evidence import Names, Shown, apply, evident
from derive.core.goals.goal import Goal
from derive.core.goals.records import Exporter, Importer

__all__ = ["Exporter", "Goal", "Importer", "Names", "Shown", "apply", "evident"]
