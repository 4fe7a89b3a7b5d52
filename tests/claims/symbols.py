"""The symbols of the claim sets, and the record that holds a claim."""

from typing import NamedTuple

import sympy as sp

N, M, K, T, n, m, k, l = sp.symbols("N M K T n m k l", integer=True, positive=True)
i, j, r = sp.symbols("i j r", integer=True)
x, y, z, b, c, h, t, mu = sp.symbols("x y z b c h t mu", real=True)
a, s, d, lam, p, q = sp.symbols("a s d lam p q", positive=True)
xs, ys, zs, ws, Xs, Ws = (
    sp.IndexedBase(name, real=True) for name in ("x_", "y_", "z_", "w_", "X_", "W_")
)
ps, qs = (sp.IndexedBase(name, positive=True) for name in ("p_", "q_"))
f, g = sp.Function("f", real=True), sp.Function("g", real=True)
A, B, C, S, P = (sp.MatrixSymbol(name, n, n) for name in "ABCSP")
X, Z = sp.MatrixSymbol("X", n, m), sp.MatrixSymbol("Z", n, m)
R = sp.MatrixSymbol("R", m, m)
u, v = sp.MatrixSymbol("u", n, 1), sp.MatrixSymbol("v", n, 1)
w = sp.MatrixSymbol("w", m, 1)
In, Im = sp.Identity(n), sp.Identity(m)
half = sp.S.Half
pd = sp.Q.positive_definite


class Case(NamedTuple):
    """A model-labelled claim."""

    name: str
    lhs: sp.Basic
    relation: str
    rhs: sp.Basic
    given: tuple = ()


def claim(name, lhs, relation, rhs, *given):
    return Case(name, sp.sympify(lhs), relation, sp.sympify(rhs), given)


def total(body, index=i, top=N):
    return sp.Sum(body, (index, 1, top))


def mean(array):
    return total(array[r], r) / N


def sigmoid(value):
    return 1 / (1 + sp.exp(-value))


def softmax(index):
    return sp.exp(zs[index]) / total(sp.exp(zs[r]), r, K)


def huber(value):
    return sp.Piecewise((value**2 / 2, abs(value) <= d), (d * (abs(value) - d / 2), True))
