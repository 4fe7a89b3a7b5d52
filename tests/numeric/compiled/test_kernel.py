"""The compiled kernel: its own functions, its edges, and its use from threads and children."""

import os
import signal
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import mpmath
import numpy as np
import pytest
import sympy as sp
from numpy.testing import assert_allclose, assert_array_equal
from sympy.codegen.cfunctions import expm1, log1p

from numeric import lambdify
from numeric.compiled.kernel import compile_cascade
from numeric.program.cascade import Cascade
from numeric.program.functions import function_of
from numeric.program.graph import Graph

x, y = sp.symbols("x y", real=True)
random = np.random.default_rng(0)
SIGNED = random.choice([-1, 1], 600) * np.append(
    10 ** random.uniform(-20, 2.8, 300), random.random(300)
)
ANGLES = np.concatenate([SIGNED, random.integers(1, 10**6, 80) * np.pi / 2, [1e7, -1e22]])
POSITIVE = 10 ** random.uniform(-4, 5, 80)
LARGE = 600_000


def kernel_of(formula):
    return compile_cascade(Cascade(Graph([x]), [x], [[formula]]), [True])


@pytest.mark.parametrize(
    ("call", "exact", "values"),
    [
        (sp.exp(x), mpmath.exp, SIGNED),
        (expm1(x), mpmath.expm1, SIGNED),
        (sp.log(x), mpmath.log, np.exp(SIGNED)),
        (log1p(x), mpmath.log1p, SIGNED[SIGNED > -1]),
        (log1p(sp.Min(abs(x), 1)), mpmath.log1p, random.random(600)),
        (sp.erf(x), mpmath.erf, SIGNED),
        (sp.atan(x), mpmath.atan, SIGNED),
        (sp.tanh(x), mpmath.tanh, SIGNED),
        (sp.sin(x), mpmath.sin, ANGLES),
        (sp.cos(x), mpmath.cos, ANGLES),
        (sp.loggamma(x), mpmath.loggamma, POSITIVE),
        *((sp.polygamma(n, x), partial(mpmath.psi, n), POSITIVE) for n in range(3)),
    ],
)
def test_functions_keep_to_the_errors_that_bounds_assume(call, exact, values):
    results = np.empty(len(values))
    assert not kernel_of(call)(values, results)
    function = function_of(call)[0]
    with mpmath.workdps(40):
        for value, result in zip(values, results, strict=True):
            allowed = function.error * abs(truth := exact(value)) + function.absolute
            assert abs(result - truth) <= allowed * 2.0**-53


def test_every_length_is_filled_and_nothing_beyond_it():
    kernel = compile_cascade(Cascade(Graph([x, y]), [x], [[x * y]]), [True, False])
    for rows in range(20):
        room = np.full(40, -1.0)
        assert not kernel(np.arange(float(rows)), np.array(2.0), room[:rows])
        assert_array_equal(room, [*range(0, 2 * rows, 2), *[-1] * (40 - rows)])


def test_a_doubtful_row_is_reported_wherever_it_is():
    kernel = kernel_of(sp.exp(x) - 1)
    for row in range(11):
        values, results = np.ones(11), np.empty(11)
        values[row] = 1e-10
        assert kernel(values, results)
        assert_array_equal(np.isnan(results), values < 1)


def test_a_function_that_llvm_cannot_call_stays_in_numpy():
    assert kernel_of(sp.besselj(0, x)) is None


def test_threads_may_share_a_function_from_its_first_call(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    function, values = lambdify(x, sp.log(1 + sp.exp(3 * x))), np.linspace(-200, 300, LARGE)
    with ThreadPoolExecutor(4) as pool:
        for result in pool.map(function, [values] * 4):
            assert_allclose(result, np.logaddexp(0, 3 * values), rtol=1e-13)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_runs_old_kernels_and_compiles_new_ones(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    function, values = lambdify(x, 5 * x), np.ones(LARGE)
    function(values)
    if (child := os.fork()) == 0:
        signal.alarm(60)
        try:
            os._exit(int(function(values).sum() + lambdify(x, 7 * x)(values).sum() != 12 * LARGE))
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0


def test_memory_is_the_output_and_a_constant(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    function, values = lambdify(x, sp.exp(x) * x), np.ones(4 * LARGE, np.float32)
    function(values)
    tracemalloc.start()
    result = function(values)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < result.nbytes + 2**21
