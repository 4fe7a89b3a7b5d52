"""Whatever the tactics do, and whatever is done to a record, nothing false is proved."""

import pickle
from contextlib import suppress
from random import Random
from types import SimpleNamespace

import pytest
import sympy as sp

import derive
from derive.core import logic
from derive.core.algebra.bits import POS
from derive.core.budget import Refused
from derive.core.goals import Goal, evident
from derive.core.notation import equal
from derive.core.proof import Earlier, Proof
from derive.core.terms import FALSE, TRUE, ZERO, Term, as_term
from derive.core.theorems import cite
from derive.search import proving
from derive.tactics import claims, order, prover
from derive.tactics.prover import DEPTH, Prover
from derive.terms.claim import state

x, y = sp.symbols("x y", real=True)
i, N = sp.symbols("i N", integer=True, positive=True)
a = sp.IndexedBase("a", real=True)
A = sp.MatrixSymbol("A", N, N)
total = sp.Sum(a[i] ** 2, (i, 1, N))
gaussian = sp.Integral(sp.exp(-(x**2)), (x, -sp.oo, sp.oo))
# A true claim, and a slip in it that is false at most points.
PAIRS = [
    ((sp.Derivative(sp.log(x) * x, x), sp.log(x) + 1, "=="), sp.log(x)),
    ((sp.exp(x), 1 + x, ">="), 2 + x + sp.exp(x) * sp.Rational(99, 100) + x**2),
    ((sp.Abs(x + y), sp.Abs(x) + sp.Abs(y), "<="), sp.Abs(x) - 1),
    ((sp.Sum(a[i], (i, 1, N)) ** 2, N * total, "<="), total / 2 - 1),
    ((derive.Gradient(sp.Trace(A * A), A), 2 * A.T, "=="), 3 * A.T),
    ((sp.Limit(sp.sin(x) / x, x, 0), 1, "=="), 2),
    ((gaussian, sp.sqrt(sp.pi), "=="), sp.pi),
]
FALSE_CLAIMS = [state(lhs, slip, relation) for (lhs, _, relation), slip in PAIRS]


def forged(statement):
    return SimpleNamespace(statement=statement, assumptions=frozenset(), cited=(), arguments=())


def answering_an_easier_goal(goal, depth):
    return evident(Goal(goal.form * 0 + 1, POS, goal.scope))


def skipping_hypotheses(self, implication, using=(), require=False):
    return logic.tautology((implication,), implication.statement.args[1])


def citing_a_wrong_instance(name, values):
    return cite(name, tuple(v + 1 if v.sort.kind == "number" else v for v in values))


def assuming_the_slip(self, term):
    return logic.assume(equal(term, ZERO))


def assuming_a_contradiction(self, needed):
    return self.assuming(FALSE), []


LIES = {
    "evidence for an easier goal": (prover, "search", answering_an_easier_goal),
    "forged evidence": (prover, "search", lambda goal, depth: SimpleNamespace(goal=goal)),
    "a bare yes": (prover, "search", lambda goal, depth: True),
    "a forged theorem": (Prover, "_prove", lambda self, statement, depth: forged(statement)),
    "another theorem": (Prover, "_prove", lambda self, *_: logic.tautology((), TRUE)),
    "assuming the claim": (Prover, "_prove", lambda self, statement, _: logic.assume(statement)),
    "assuming a contradiction": (claims, "defining", assuming_a_contradiction),
    "skipped conditions": (claims, "defining", lambda self, needed: (self, [])),
    "skipped hypotheses": (Prover, "detach", skipping_hypotheses),
    "a wrong instance": (prover, "cite", citing_a_wrong_instance),
    "a wrong closed form": (
        order,
        "RESOLVERS",
        dict.fromkeys(order.RESOLVERS, (assuming_the_slip,)),
    ),
    "calling a hypothesis a condition": (
        proving,
        "prove",
        lambda _, given, goal, *rest: Proof(given, (logic.assume(goal), logic.assume(goal))),
    ),
    "adding a hypothesis": (
        proving,
        "prove",
        lambda _, given, goal, *rest: Proof((*given, goal), (logic.assume(goal),)),
    ),
}


@pytest.mark.parametrize("lie", LIES)
def test_a_lying_tactic_proves_nothing_false(lie, monkeypatch):
    monkeypatch.setattr(*LIES[lie])
    for claim in FALSE_CLAIMS:
        found, _ = proving.attempt(claim, DEPTH, 60_000)
        assert found is None or found.further, claim


def test_a_proof_that_skips_its_conditions_is_refused(monkeypatch):
    monkeypatch.setattr(*LIES["skipped conditions"])
    assert proving.attempt(state(sp.log(x * y), sp.log(x) + sp.log(y)), DEPTH, 60_000)[0] is None


def places(data, path=()):
    yield path, data
    parts = data if isinstance(data, tuple) else data.args if isinstance(data, Term) else ()
    for place, part in enumerate(parts):
        yield from places(part, (*path, place))


def replaced(data, path, new):
    if not path:
        return new
    parts = list(data.args if isinstance(data, Term) else data)
    parts[path[0]] = replaced(parts[path[0]], path[1:], new)
    if isinstance(data, Term):
        return Term(data.op, tuple(parts), data.data)
    return data._make(parts) if hasattr(data, "_make") else tuple(parts)


def swapped(data, old, new):
    """The record with one term for another, wherever it stands."""
    if data is old:
        return new
    if isinstance(data, Term):
        return Term(data.op, swapped(data.args, old, new), data.data)
    if not isinstance(data, tuple):
        return data
    parts = [swapped(part, old, new) for part in data]
    return data._make(parts) if hasattr(data, "_make") else tuple(parts)


def altered(record, random):
    found = list(places(record))
    path, part = random.choice(found)
    alike = [other for _, other in found if type(other) is type(part)]
    if isinstance(part, Earlier):
        return replaced(record, path, Earlier(random.randrange(len(record.steps))))
    if isinstance(part, Term) and random.random() < 0.7:
        new = as_term(part.data + 1) if part.op == "number" else random.choice(alike)
        return swapped(record, part, new)
    shorter = part[1:] if type(part) is tuple and random.random() < 0.5 else random.choice(alike)
    return replaced(record, path, shorter)


@pytest.mark.parametrize("pair", range(len(PAIRS)))
def test_an_altered_record_is_refused_or_proves_something_that_is_not_false(pair):
    verdict = derive.check(*PAIRS[pair][0])
    record, random, refused = pickle.loads(pickle.dumps(verdict.proof)), Random(pair), 0
    original = derive.replay(record)
    assert original == verdict.proof.statement
    for _ in range(25):
        try:
            statement = derive.replay(altered(record, random))
        except (ValueError, Refused):
            refused += 1
            continue
        if statement != original:
            assert not is_false(statement), statement
    assert refused


def is_false(statement):
    written = statement.in_sympy()
    given, claim = written.args if isinstance(written, sp.Implies) else (sp.true, written)
    if not isinstance(claim, sp.Rel):
        return claim is sp.false and given is sp.true
    with suppress(ValueError):  # Its hypotheses are contradictory.
        found = derive.check(claim.lhs, claim.rhs, claim.rel_op, given=given, effort=0.05)
        return found.counterexample is not None
    return False


@pytest.mark.parametrize("pair", range(len(PAIRS)))
def test_a_record_does_not_prove_the_slip(pair):
    record = derive.check(*PAIRS[pair][0]).proof.record
    goal = derive.replay(record).claim
    wrong = proving.goal_of(proving.context_of(FALSE_CLAIMS[pair]).translate, FALSE_CLAIMS[pair])
    with pytest.raises(ValueError, match="does not hold"):
        derive.replay(swapped(record, goal, wrong))


def test_replay_says_what_it_takes():
    with pytest.raises(TypeError, match="proved verdict"):
        derive.replay(derive.check(x, y).proof)
