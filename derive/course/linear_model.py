"""The symbols of a linear model on N samples of m features, in index and in matrix notation."""

import sympy as sp

N, m = sp.symbols("N m", integer=True, positive=True)
i, j, k = sp.symbols("i j k", integer=True)

x, y, w = (sp.IndexedBase(name, real=True) for name in "xyw")
b = sp.Symbol("b", real=True)
prediction = sp.Sum(w[j] * x[i, j], (j, 1, m)) + b

# In matrix notation, the intercept is the weight of a column of ones.
X = sp.MatrixSymbol("X", N, m)
targets = sp.MatrixSymbol("y", N, 1)
weights = sp.MatrixSymbol("w", m, 1)
squared_error = (X * weights - targets).T * (X * weights - targets)

_u = sp.Symbol("u", real=True)
_softplus = sp.Lambda(_u, sp.log(1 + sp.exp(_u)))
log_loss = sp.OneMatrix(1, N) * (X * weights).applyfunc(_softplus) - targets.T * X * weights
