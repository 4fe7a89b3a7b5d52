"""LLVM instructions on short vectors, as text."""

from __future__ import annotations

import struct
from collections.abc import Sequence

# Two AVX2 registers or one of AVX-512: enough independent work to hide latency, without spills.
LANES = 8
FLOATS = f"<{LANES} x double>"
INTEGERS = f"<{LANES} x i64>"
FLAGS = f"<{LANES} x i1>"
Operand = str | float


class Code:
    """The body of a function. An operand is a register's name or a Python number.

    A pure instruction that was already written is not written again, so the caller must only ask
    for it where the first one has surely run.
    """

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.declarations: dict[str, None] = {}
        self._registers: dict[str, str] = {}

    def value(self, instruction: str) -> str:
        if instruction not in self._registers:
            self._registers[instruction] = f"%v{len(self._registers)}"
            self.lines.append(f"{self._registers[instruction]} = {instruction}")
        return self._registers[instruction]

    def floats(self, op: str, a: Operand, b: Operand) -> str:
        """Arithmetic or a comparison, such as ``fadd`` or ``fcmp olt``."""
        return self.value(f"{op} {FLOATS} {literal(a)}, {literal(b)}")

    def integers(self, op: str, a: str, b: str | int) -> str:
        return self.value(f"{op} {INTEGERS} {a}, {b if isinstance(b, str) else f'splat (i64 {b})'}")

    def flags(self, op: str, a: str, b: str) -> str:
        return self.value(f"{op} {FLAGS} {a}, {b}")

    def select(self, condition: str, a: Operand, b: Operand, kind: str = FLOATS) -> str:
        return self.value(f"select {FLAGS} {condition}, {kind} {literal(a)}, {kind} {literal(b)}")

    def intrinsic(self, name: str, *args: Operand) -> str:
        function = f"{FLOATS} @llvm.{name}.v{LANES}f64"
        self.declarations[f"declare {function}({', '.join([FLOATS] * len(args))})"] = None
        return self.value(f"call {function}({', '.join(f'{FLOATS} {literal(a)}' for a in args)})")

    def multiply_add(self, a: Operand, b: Operand, c: Operand) -> str:
        return self.intrinsic("fmuladd", a, b, c)

    def polynomial(self, x: str, coefficients: Sequence[float]) -> str:
        """Horner's rule on the even and the odd terms apart, which halves the latency."""
        square, halves = self.floats("fmul", x, x), []
        for terms in (coefficients[0::2], coefficients[1::2]):
            total: Operand = terms[-1]
            for coefficient in reversed(terms[:-1]):
                total = self.multiply_add(total, square, coefficient)
            halves.append(total)
        return self.multiply_add(halves[1], x, halves[0])

    def to_bits(self, x: str) -> str:
        return self.value(f"bitcast {FLOATS} {x} to {INTEGERS}")

    def from_bits(self, bits: str) -> str:
        return self.value(f"bitcast {INTEGERS} {bits} to {FLOATS}")

    def spread(self, scalar: str) -> str:
        first = self.value(f"insertelement {FLOATS} poison, double {scalar}, i32 0")
        zeros = f"<{LANES} x i32> zeroinitializer"
        return self.value(f"shufflevector {FLOATS} {first}, {FLOATS} poison, {zeros}")

    def every(self, condition: str) -> str:
        bits = self.value(f"bitcast {FLAGS} {condition} to i{LANES}")
        return self.value(f"icmp eq i{LANES} {bits}, -1")

    def each_lane(self, address: int, args: Sequence[str], extra: Sequence[str] = ()) -> str:
        """Call a scalar C function once for each lane."""
        result = "poison"
        for lane in range(LANES):
            parts = (self.value(f"extractelement {FLOATS} {arg}, i32 {lane}") for arg in args)
            listed = ", ".join([*(f"double {part}" for part in parts), *extra])
            one = self.value(f"call double inttoptr (i64 {address} to ptr)({listed})")
            result = self.value(f"insertelement {FLOATS} {result}, double {one}, i32 {lane}")
        return result


def bits_of(number: float) -> int:
    return struct.unpack("<q", struct.pack("<d", number))[0]


def literal(operand: Operand) -> str:
    if isinstance(operand, str):
        return operand
    return f"splat (double 0x{bits_of(operand) % 2**64:016X})"
