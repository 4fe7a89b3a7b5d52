"""The two passes over rows of scores that turn a loss of the margin into a softmax loss.

Each lane of a vector is a row, so one loop serves any number of outputs. The last vector of rows
overlaps the one before it, so there must be at least ``LANES`` rows.
"""

from __future__ import annotations

import ctypes
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache

import numpy as np

from numeric.compiled import elementary
from numeric.compiled.kernel import compile_source
from numeric.compiled.vectors import FLOATS, LANES, Code, literal
from numeric.program.functions import NEGATIVE, POSITIVE


def pool(z: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's margin, and the shares that ``spread`` needs. Labels count from 0.

    A column of the shares has each rival's exponential over the greatest, and last the sum of all
    but that greatest, which holds the digits that ``1 − share`` would lose.
    """
    rows, count = z.shape
    margins, shares = np.empty(rows), np.empty((count + 1, rows))
    _call(_pool(), (z, labels, margins, shares), (rows, count, *z.strides))
    return margins, shares


def spread(
    shares: np.ndarray, labels: np.ndarray, slope: np.ndarray, curve: np.ndarray, out: np.ndarray
) -> None:
    """Fill ``out``, of shape (2, outputs, rows), given the loss's derivatives in the margin."""
    sizes = (len(labels), out.shape[1], out.strides[1])
    _call(_spread(), (shares, labels, slope, curve, *out), sizes)


def _call(kernel: Callable[..., int], arrays: Sequence[np.ndarray], sizes: Sequence[int]) -> None:
    kernel(*(array.ctypes.data for array in arrays), *sizes)


@cache
def _pool() -> Callable[..., int]:
    code = _Rows(("z", "labels", "margins", "shares"), ("across", "along"))
    with code.rows():
        labels = code.load("labels")
        with code.outputs(top=-math.inf, own=0.0) as running:
            score, chosen = code.scores(), code.is_label(labels)
            rival = code.select(chosen, -math.inf, score)
            code.store(rival, "shares", code.output)
            top = code.select(code.floats("fcmp ogt", rival, "%top"), rival, "%top")
            running += top, (own := code.select(chosen, score, "%own"))
        with code.outputs(below=0.0, ties=-1.0) as running:
            rival = code.load("shares", code.output)
            share = elementary.exp(code, code.floats("fsub", rival, top), NEGATIVE)
            code.store(share, "shares", code.output)
            tied = code.floats("fcmp oeq", rival, top)
            running.append(code.floats("fadd", "%below", code.select(tied, 0.0, share)))
            running.append(code.floats("fadd", "%ties", code.select(tied, 1.0, 0.0)))
        rest = code.floats("fadd", *running)
        code.store(rest, "shares", "%count")
        lead = code.floats("fsub", own, top)
        code.store(code.floats("fsub", lead, elementary.log1p(code, rest, POSITIVE)), "margins")
    return code.compiled()


@cache
def _spread() -> Callable[..., int]:
    """A rival's share ``q`` of the rivals' sum gives ``−f′q`` and ``f″q² − f′q(1 − q)``."""
    code = _Rows(("shares", "labels", "slope", "curve", "gradient", "hessian"), ("stride",))
    with code.rows():
        labels, slope, curve = map(code.load, ("labels", "slope", "curve"))
        rest = code.load("shares", "%count")
        inverse = code.floats("fdiv", 1.0, code.floats("fadd", rest, 1.0))
        with code.outputs():
            scaled, chosen = code.load("shares", code.output), code.is_label(labels)
            share = code.floats("fmul", scaled, inverse)
            others = code.floats("fadd", code.floats("fsub", 1.0, scaled), rest)
            bend = code.floats("fmul", slope, code.floats("fmul", others, inverse))
            first = code.floats("fmul", code.floats("fsub", 0.0, slope), share)
            second = code.floats("fsub", code.floats("fmul", curve, share), bend)
            second = code.floats("fmul", second, share)
            code.store(code.select(chosen, slope, first), "gradient", code.output, "%stride")
            code.store(code.select(chosen, curve, second), "hessian", code.output, "%stride")
    return code.compiled()


class _Rows(Code):
    """A kernel of some arrays, then ``rows``, ``count`` and further sizes. Strides are in bytes."""

    def __init__(self, arrays: Sequence[str], sizes: Sequence[str]) -> None:
        super().__init__()
        sizes = ("rows", "count", *sizes)
        self._types = [ctypes.c_void_p] * len(arrays) + [ctypes.c_int64] * len(sizes)
        listed = [*(f"ptr %{name}" for name in arrays), *(f"i64 %{name}" for name in sizes)]
        self.lines += [f"define i32 @kernel({', '.join(listed)}) {{", "entry:"]
        self._block, self._loops = "rows0", 0
        self.output = ""  # The register that counts the outputs, inside a loop over them.

    def compiled(self) -> Callable[..., int]:
        return compile_source("\n".join([*self.declarations, *self.lines]), self._types)

    @contextmanager
    def rows(self) -> Iterator[None]:
        self.lines += [
            "%width = mul i64 %rows, 8",
            f"%last = sub i64 %rows, {LANES}",
            "br label %rows0",
            "rows0:",
            "%row = phi i64 [0, %entry], [%next, %rows1]",
        ]
        yield
        self.lines += [
            "br label %rows1",
            "rows1:",
            f"%ahead = add i64 %row, {LANES}",
            "%fits = icmp slt i64 %ahead, %last",
            "%next = select i1 %fits, i64 %ahead, i64 %last",
            "%more = icmp slt i64 %row, %last",
            "br i1 %more, label %rows0, label %end",
            "end:",
            "ret i32 0",
            "}",
        ]

    @contextmanager
    def outputs(self, **carried: float) -> Iterator[list[str]]:
        """A loop over the outputs. The body lists the next values of the ``carried`` vectors."""
        self._loops += 1
        name, before = f"outputs{self._loops}", self._block
        self.lines += [f"br label %{name}", f"{name}:"]
        head = len(self.lines)
        following: list[str] = []
        self.output = f"%k{self._loops}"
        yield following
        self.lines[head:head] = [
            f"{self.output} = phi i64 [0, %{before}], [%{name}.next, %{name}]",
            *(
                f"%{vector} = phi {FLOATS} [{literal(first)}, %{before}], [{value}, %{name}]"
                for (vector, first), value in zip(carried.items(), following, strict=True)
            ),
        ]
        self._block = f"{name}.end"
        self.lines += [
            f"%{name}.next = add i64 {self.output}, 1",
            f"%{name}.more = icmp slt i64 %{name}.next, %count",
            f"br i1 %{name}.more, label %{name}, label %{self._block}",
            f"{self._block}:",
        ]

    def _address(self, array: str, line: str, stride: str) -> str:
        offset = self.value(f"mul i64 {line}, {stride}")
        start = self.value(f"getelementptr i8, ptr %{array}, i64 {offset}")
        return self.value(f"getelementptr double, ptr {start}, i64 %row")

    def load(self, array: str, line: str = "0") -> str:
        return self.value(f"load {FLOATS}, ptr {self._address(array, line, '%width')}, align 8")

    def store(self, value: str, array: str, line: str = "0", stride: str = "%width") -> None:
        address = self._address(array, line, stride)
        self.lines.append(f"store {FLOATS} {value}, ptr {address}, align 8")

    def is_label(self, labels: str) -> str:
        output = self.spread(self.value(f"sitofp i64 {self.output} to double"))
        return self.floats("fcmp oeq", labels, output)

    def scores(self) -> str:
        """This output's score in each row."""
        column, vector = self.value(f"mul i64 {self.output}, %along"), "poison"
        for lane in range(LANES):
            row = self.value(f"mul i64 {self.value(f'add i64 %row, {lane}')}, %across")
            offset = self.value(f"add i64 {row}, {column}")
            address = self.value(f"getelementptr i8, ptr %z, i64 {offset}")
            score = self.value(f"load double, ptr {address}, align 1")
            vector = self.value(f"insertelement {FLOATS} {vector}, double {score}, i32 {lane}")
        return vector
