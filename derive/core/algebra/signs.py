"""What can be seen of a sign, or of a matrix's definiteness, without a search for a proof."""

from __future__ import annotations

from collections.abc import Iterator
from functools import reduce
from itertools import chain
from operator import and_
from typing import TYPE_CHECKING

from derive.core.algebra.bits import (
    ANY,
    NEG,
    NONNEG,
    NONZERO,
    POS,
    ZERO,
    flip,
    plus,
    sign_of,
    times,
)
from derive.core.algebra.clauses import Literal
from derive.core.algebra.factors import diagonal_of
from derive.core.algebra.forms import (
    ONE,
    Atom,
    Form,
    Monomial,
    Number,
    ratio,
    size_of,
    term,
    total,
)
from derive.core.algebra.inverses import Inverse, determinant, rational
from derive.core.algebra.matrices import Matrix, Word, mirrored, spelled
from derive.core.algebra.powers import Exp, Log, enclosure, exp, log
from derive.core.algebra.quotients import (
    Radical,
    canonical,
    cleared,
    factor,
    reciprocal,
)
from derive.core.algebra.workspace import spend
from derive.precision import working_precision

if TYPE_CHECKING:
    from derive.core.algebra.scope import Scope

DECIDED = (NEG, ZERO, POS)
_DEPTH, _TRIES = 5, 24  # of the search that subtracts facts
_MAX_SQUARE_TERMS = 30
_BITS = 512


def sign(form: Form, scope: Scope) -> int:
    spend(30 + 4 * len(form.terms))
    signs = form.atom.sign(scope) if form.atom else _termwise(form, scope)
    for rule in (stated, _numeric, _by_facts, _by_factors, _by_logarithms, _by_squares):
        if signs in DECIDED:
            break
        signs &= rule(form, scope)
    # No sign at all means that the facts are contradictory, which is for others to find.
    return signs or ANY


def power_sign(atom: Atom, exponent: Number, scope: Scope) -> int:
    signs = POS if isinstance(atom, Exp) else scope.sign(atom.base())
    if exponent % 2 != 1:
        signs = signs & ZERO | POS
    return signs & NONZERO or ANY if exponent < 0 else signs


def _term_sign(monomial: Monomial, c: Number, scope: Scope) -> int:
    return reduce(times, (power_sign(atom, e, scope) for atom, e in monomial), sign_of(c))


def _termwise(form: Form, scope: Scope) -> int:
    signs = ZERO
    for monomial, c in form.terms.items():
        signs = plus(signs, _term_sign(monomial, c, scope))
        if signs == ANY:
            break
    return signs


def stated(form: Form, scope: Scope) -> int:
    content, rest = form.primitive
    signs = ANY
    for fact, allowed in scope.facts_about(form):
        scale, other = fact.primitive
        if other == rest:
            signs &= allowed if scale * content > 0 else flip(allowed)
    return signs


def _numeric(form: Form, scope: Scope) -> int:
    with working_precision(_BITS):
        ball = enclosure(form)
    return ANY if ball is None else POS if ball > 0 else NEG if ball < 0 else ANY


def _by_facts(form: Form, scope: Scope) -> int:
    facts = [fact for fact in scope.facts_about(form) if fact[1] != NONZERO]
    below = _lower(form, facts, scope, _DEPTH, [_TRIES])
    return below if below == POS else below & flip(_lower(-form, facts, scope, _DEPTH, [_TRIES]))


def _lower(form: Form, facts: list[Literal], scope: Scope, depth: int, tries: list[int]) -> int:
    """Write the form as multiples of facts plus terms, none of them negative."""
    spend(20 + 5 * len(form.terms) + len(facts))
    signs = {m: _term_sign(m, c, scope) for m, c in form.terms.items()}
    best = reduce(plus, signs.values(), ZERO)
    best = ANY if best & NEG else best | POS
    if best == POS or not depth or not form:
        return best
    target = max([m for m in signs if signs[m] & NEG] or signs)
    # A negative constant may also be outweighed by a bound on another term.
    targets = dict.fromkeys((target, target or max(signs)))
    for fact, allowed, multiple in chain.from_iterable(
        _cancelling(form, m, facts, scope) for m in targets
    ):
        taken = times(_termwise(multiple, scope), allowed)
        if taken & NEG or tries[0] <= 0:
            continue
        tries[0] -= 1
        rest = form - multiple * fact
        new = scope.facts_about(rest) if scope.clauses and depth == _DEPTH else ()
        found = _lower(rest, [*facts, *(f for f in new if f not in facts)], scope, depth - 1, tries)
        if found != ANY:
            best &= POS if POS in (taken, found) else NONNEG
            if best == POS:
                return POS
    return best


def _cancelling(
    form: Form, target: Monomial, facts: list[Literal], scope: Scope
) -> Iterator[tuple[Form, int, Form]]:
    """Each fact of which some multiple has the form's term in ``target``, and that multiplier."""
    powers = dict(target)
    near = set(powers or form.atoms)
    own = (bound for atom in sorted(near) for bound in atom.bounds(scope))
    for fact, allowed in (*facts, *own):
        for monomial, c in () if near.isdisjoint(fact.atoms) else fact.terms.items():
            divides = monomial and all(0 < e <= powers.get(atom, 0) for atom, e in monomial)
            if divides or monomial == target:
                left = {atom: e - dict(monomial).get(atom, 0) for atom, e in target}
                yield fact, allowed, term(ratio(form.terms[target], c), left)


def _by_factors(form: Form, scope: Scope) -> int:
    if len(form.terms) < 2:
        return ANY
    content, powers = factor(form)
    if any(atom.base() == form.primitive[1] for atom in powers):
        return ANY
    return _term_sign(tuple(powers.items()), content, scope)


def logarithmic(form: Form, scope: Scope) -> Form | None:
    """``log a − log b``, which has the sign of ``a − b``, where that is the simpler of the two."""
    if len(form.terms) != 2 or not any(isinstance(a, Exp | Radical) for a in form.atoms):
        return None
    parts = {_term_sign(m, c, scope): Form({m: c}) for m, c in form.terms.items()}
    if parts.keys() != {POS, NEG}:
        return None
    return log(parts[POS], scope) - log(parts[NEG], scope)


def logarithms(form: Form) -> tuple[Form, Form] | None:
    """``(c, L)`` such that ``c·L`` is among the form's terms, and ``L`` a sum of logarithms."""
    lines = {atom: form.powers_of(atom) for atom in form.atoms if isinstance(atom, Log)}
    if not lines or any(line.keys() - {0} != {1} for line in lines.values()):
        return None
    c = lines[max(lines)][1]
    weights = {atom: canonical(line[1] * reciprocal(c)).constant for atom, line in lines.items()}
    return c, total(atom.form * weight for atom, weight in weights.items() if weight)


def unlogged(form: Form, scope: Scope) -> Form | None:
    """A form with the same sign, in which constant multiples of logarithms are undone."""
    logs = logarithms(form)
    if not logs or logs[0].constant is None:
        return None
    gap = exp(form * ratio(1, size_of(logs[0].constant)), scope) - 1
    common, rest = cleared(gap)
    return rest if scope.shows(term(1, common), POS) else gap


def _by_logarithms(form: Form, scope: Scope) -> int:
    gap = logarithmic(form, scope)
    return ANY if gap is None else scope.sign(gap)


def _by_squares(form: Form, scope: Scope) -> int:
    """Complete the square: ``4a(ax² + bx + c) = (2ax + b)² + 4ac − b²``."""
    if not 2 < len(form.terms) <= _MAX_SQUARE_TERMS:
        return ANY
    for atom in form.atoms:
        split = form.powers_of(atom)
        top = max(split)
        if atom.ceiling is None and top % 2 == 0 and split.keys() == {top, top // 2, 0}:
            a, b, c = split[top], split[top // 2], split[0]
            leading = scope.sign(a)
            # The square of a root or a cosine may bring the atom back.
            if leading in (POS, NEG) and atom not in (left := a * c * 4 - b * b).atoms:
                rest = scope.sign(left)
                return ANY if rest & NEG else times(leading, rest | POS)
    return ANY


def definite(matrix: Matrix, scope: Scope) -> int:
    """The possible signs of ``vᵀ·matrix·v`` for ``v ≠ 0``; ``ANY`` unless it is symmetric."""
    signs = _wordwise(matrix, scope)
    for fact, allowed in scope.definite_facts:
        word, c = max(fact.terms.items(), key=lambda item: item[0])
        if word in matrix.terms and scope.shows(c, NONZERO):
            scale = matrix.terms[word] * reciprocal(c)
            rest = _wordwise(matrix - fact * scale, scope)
            signs &= plus(times(scope.sign(scale), allowed), rest)
    return signs or ANY


def _wordwise(matrix: Matrix, scope: Scope) -> int:
    if matrix and (numbers := rational(matrix)) is not None and numbers == numbers.transpose():
        # The eigenvalues are real, so by Descartes' rule these coefficients show their signs.
        for side, signs in ((-1, POS), (1, NEG)):
            coefficients = (numbers * side).charpoly().coeffs()
            if min(coefficients) >= 0:
                return signs if coefficients[0] else signs | ZERO
        return ANY
    if diagonal := diagonal_of(matrix, scope):
        signs = scope.within(diagonal[:1]).sign(diagonal[1])
        return ANY if signs & NONZERO == NONZERO else signs
    signs = ZERO
    for word, c in matrix.terms.items():
        found = _word_definite(word, scope)
        if found == ANY:
            return ANY
        signs = plus(signs, times(scope.sign(c), found))
    return signs


def _word_definite(word: Word, scope: Scope) -> int:
    stated = (allowed for fact, allowed in scope.definite_facts if fact.terms == {word: ONE})
    return reduce(and_, stated, _palindrome_definite(word, scope)) or ANY


def _palindrome_definite(word: Word, scope: Scope) -> int:
    if word != mirrored(word):
        return ANY
    if not word:
        return POS
    if len(word) == 1:
        inverted = word[0][0].args[0] if isinstance(word[0][0], Inverse) else None
        return ANY if inverted is None else _strict(scope.definite(inverted))
    # BᵀCB is as definite as C, and strictly so if B has independent columns.
    middle = scope.definite(spelled(word[1:-1], scope)) if word[2:] else POS
    if middle == ANY:
        return ANY
    gram = spelled((word[0], word[-1]), scope)
    independent = scope.stated(determinant(gram, scope))
    return middle if not independent & ZERO else middle | ZERO


def _strict(signs: int) -> int:
    return signs if signs == ANY else signs & NONZERO or ANY
