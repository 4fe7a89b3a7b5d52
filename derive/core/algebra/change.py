"""The two passes over a form: building it again after a change, and differentiating it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

from derive.core.algebra.forms import Atom, Form, Number, number, product, total
from derive.core.algebra.quotients import raised
from derive.core.algebra.workspace import spend

if TYPE_CHECKING:
    from derive.core.algebra.scope import Scope


class Change:
    """Replaces atoms by values, and builds what holds them again under the facts of ``scope``.

    A thorough change also rebuilds everything else that the facts could simplify.
    """

    def __init__(self, scope: Scope, values: Mapping[Any, Any], thorough: bool = False) -> None:
        self.scope = scope
        self.values = values
        self.thorough = thorough
        self._images: dict[tuple[Atom, Number], Any] = {}
        # Inside a binder: the change outside it, and the indices that it binds.
        self._outer: Change | None = None
        self._indices: Iterable[Atom] = ()

    def touches(self, part: Any) -> bool:
        if self.thorough and (part.sensitive or self.scope.rewrites):
            return True
        return not part.inner.isdisjoint(self.values)

    def __call__(self, form: Any) -> Any:
        if not self.touches(form):
            return form
        if not isinstance(form, Form):
            return form.changed(self)
        spend(5 * len(form.terms))
        terms = []
        for monomial, c in form.terms.items():
            images = [(factor, self.image(*factor)) for factor in monomial]
            kept = Form({tuple(factor for factor, image in images if image is None): c})
            terms.append(product((kept, *(image for _, image in images if image is not None))))
        return self.scope.solve(total(terms)) if self.thorough else total(terms)

    def image(self, atom: Atom, exponent: Number = 1) -> Any:
        """What a power of an atom, or a matrix factor, becomes; ``None`` if it stays."""
        if not self.touches(atom):
            return None
        if self._outer and atom.inner.isdisjoint(self._indices):
            return self._outer.image(atom, exponent)
        if (atom, exponent) not in self._images:
            self._images[atom, exponent] = (
                self.power(self.values[atom], exponent)
                if atom in self.values
                else atom.remade_power(self, exponent)
            )
        return self._images[atom, exponent]

    @staticmethod
    def power(form: Form, exponent: Number) -> Form:
        return raised(form, exponent.__index__())  # type: ignore[union-attr]

    def under(self, scope: Scope, values: Mapping[Any, Any]) -> Change:
        """The same change inside a binder."""
        inside = Change(scope, {**self.values, **values}, self.thorough)
        inside._outer, inside._indices = self, values
        return inside


class Direction:
    """Differentiates in one variable. At a kink it follows the branch that the point is on.

    ``leaf`` gives the derivative of the variable itself or, for an array, of one of its entries.
    """

    def __init__(self, scope: Scope, variable: Atom, leaf: Callable[[Any, Scope], Any]) -> None:
        self.scope = scope
        self.variable = variable
        self.leaf = leaf
        self._slopes: dict[tuple[Atom, Number], Form] = {}

    def __call__(self, form: Any) -> Any:
        if not isinstance(form, Form):
            return form.differentiated(self)
        terms = []
        for monomial, c in form.terms.items():
            for position, factor in enumerate(monomial):
                if self.variable in factor[0].inner:
                    if factor not in self._slopes:
                        self._slopes[factor] = factor[0].power_slope(self, factor[1])
                    others = Form({monomial[:position] + monomial[position + 1 :]: c})
                    terms.append(others * self._slopes[factor])
        return total(terms)

    def under(self, scope: Scope) -> Direction:
        return Direction(scope, self.variable, self.leaf)


def substitute(form: Any, values: Mapping[Any, Any], scope: Scope) -> Any:
    return Change(scope, values)(form)


def derivative(form: Any, variable: Atom, scope: Scope) -> Any:
    """The derivative in a scalar variable."""
    return Direction(scope, variable, lambda atom, scope: number(1))(form)
