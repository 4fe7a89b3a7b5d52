"""The primitive rules for goals about the sign of a normal form."""

from derive.core.goals.evidence import Goal, Names, Shown, apply, evident
from derive.core.goals.records import Exporter, Importer

__all__ = ["Exporter", "Goal", "Importer", "Names", "Shown", "apply", "evident"]
