"""A check leaves the process as it found it, and does not depend on what came before."""

import cProfile
import pstats
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import flint
import pytest
import sympy as sp

from derive.core.budget import GaveUp
from derive.precision import working_precision
from derive.tactics.bounded import bounded, counted

x = sp.Symbol("x")
COUNT_TWICE = """
import sympy as sp
from derive.tactics import bounded
meters = []
class Kept(bounded._Meter):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        meters.append(self)
bounded._Meter = Kept
x = sp.Symbol("x")
for _ in range(2):
    bounded.counted(lambda: sp.integrate(x * sp.acos(x), x, meijerg=False), 10**8)
print(*(meter.steady_left for meter in meters))
"""


def endless():
    while True:
        sp.prod([])


def test_endless_work_is_stopped():
    with pytest.raises(GaveUp):
        counted(endless, 1000)


def test_a_first_and_a_second_call_are_charged_alike():
    run = subprocess.run([sys.executable, "-c", COUNT_TWICE], capture_output=True, check=True)
    first, second = run.stdout.split()
    assert first == second


def test_an_integral_that_was_stopped_can_be_asked_again():
    from sympy.integrals.manualintegrate import manualintegrate

    with pytest.raises(GaveUp):
        counted(lambda: manualintegrate(x**2 * sp.log(x), x), 2000)
    assert (
        bounded(lambda: manualintegrate(x**2 * sp.log(x), x)) == x**3 * (sp.log(x) / 3) - x**3 / 9
    )


def test_a_profiler_keeps_running():
    def afterwards():
        pass

    with cProfile.Profile() as profile:
        assert bounded(lambda: sp.solve(x - 1)) == [1]
        afterwards()
    assert "afterwards" in {name for _, _, name in pstats.Stats(profile).stats}


def test_the_hooks_of_the_caller_stay_in_place_when_work_is_stopped():
    def hook(*_):
        return None

    before = sys.getprofile(), sys.gettrace()
    try:
        sys.setprofile(hook)
        sys.settrace(hook)
        with pytest.raises(GaveUp):
            counted(endless, 1000)
        assert sys.getprofile() is sys.gettrace() is hook
    finally:
        sys.setprofile(before[0])
        sys.settrace(before[1])


def test_no_thread_changes_the_precision_of_another():
    before, entered = flint.ctx.prec, Event()

    def intrude():
        with working_precision(20):
            entered.set()

    with ThreadPoolExecutor(1) as pool, working_precision(300):
        pool.submit(intrude)
        assert not entered.wait(0.05)
        assert flint.ctx.prec == 300
    assert entered.is_set()
    assert flint.ctx.prec == before


def test_counted_work_shares_the_turn_of_its_caller():
    def inner():
        with working_precision(99):
            return flint.ctx.prec

    with working_precision(300):
        assert bounded(inner) == 99
