"""Two things that SymPy gets wrong as an expression is typed, before any checker could see it.

Importing this module makes SymPy leave them as they were written.
"""

from __future__ import annotations

from typing import Any

import sympy as sp

_merge_powers = sp.MatPow.doit
_content = sp.Subs._hashable_content


def _power(self: sp.MatPow, **hints: Any) -> sp.Basic:
    """``(A²)^(1/2)`` is not ``A``: only a whole power of a power multiplies the exponents."""
    base, exponent = (arg.doit(**hints) if hints.get("deep", True) else arg for arg in self.args)
    if isinstance(base, sp.MatPow) and not exponent.is_integer:
        return sp.MatPow(base, exponent)
    return _merge_powers(sp.MatPow(base, exponent), **{**hints, "deep": False})


def _identity(self: sp.Subs) -> tuple[Any, ...]:
    """SymPy names each variable after its value, so it confuses those that take the same one."""
    return self.args if len(set(self.point)) < len(self.point) else _content(self)


sp.MatPow.doit = _power
sp.Subs._hashable_content = _identity
