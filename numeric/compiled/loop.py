"""A cascade as one LLVM loop: later rounds run only for the vectors that need them."""

from __future__ import annotations

import ctypes
import math
from collections.abc import Sequence
from functools import cache
from importlib import import_module

import llvmlite.binding as llvm

from numeric.compiled.elementary import LONGEST_ANGLE, VECTORISED
from numeric.compiled.vectors import FLAGS, FLOATS, LANES, Code, literal
from numeric.program.cascade import Cascade
from numeric.program.functions import REALS
from numeric.program.graph import Node, in_order
from numeric.program.intervals import Intervals

# Fusing a product into a sum only drops a rounding, so the error bounds still hold.
_ARITHMETIC = {
    **{op: f"f{op} contract" for op in ("add", "sub", "mul", "div")},
    **{op: f"fcmp o{op}" for op in ("lt", "le", "eq")},
}
_INTRINSICS = {"sqrt", "floor", "ceil"}
_TRUE = "splat (i1 true)"


class NotCompilable(Exception):
    """A formula calls a function that only Python can reach."""


def module_source(cascade: Cascade, varying: Sequence[bool], kind: type[Loop]) -> str:
    """LLVM source for ``kernel(*inputs, *outputs)``, which says whether it left any NaN.

    Every argument is a contiguous float64 NumPy array; an input that does not vary has one entry.
    """
    loop = kind(cascade, varying)
    entry = _entry(len(varying), [*varying, *[True] * cascade.outputs])
    return "\n".join([*loop.code.declarations, *loop.code.lines, *entry])


class Loop:
    """The function ``loop(*pointers, rows)``, for a positive multiple of ``LANES`` rows."""

    def __init__(self, cascade: Cascade, varying: Sequence[bool]) -> None:
        self.code = code = Code()
        self._range = Intervals([REALS] * len(varying))
        self._values: dict[Node, str] = {}
        outputs = range(len(varying), len(varying) + cascade.outputs)
        pointers = ", ".join(f"ptr %p{k}" for k in range(outputs.stop))
        code.lines += [f"define i1 @loop({pointers}, i64 %rows) noinline {{", "before:"]
        for node in cascade.inputs:
            if not varying[node.detail]:
                self._values[node] = code.spread(code.value(f"load double, ptr %p{node.detail}"))
        for node in in_order(cascade.roots(0)):
            if node.op != "input" and all(arg in self._values for arg in node.args):
                self._values[node] = self._instruction(node)
        code.lines += [
            "br label %round0",
            "round0:",
            "%row = phi i64 [0, %before], [%next, %store]",
            "%doubted = phi i1 [false, %before], [%doubtful, %store]",
        ]
        for node in cascade.inputs:
            if varying[node.detail]:
                self._values[node] = code.value(f"load {FLOATS}, {self._at(node.detail)}")
        exits = self._rounds(cascade)
        code.lines += [f"round{len(exits) - 1}:", "br label %store", "store:"]
        for k in range(cascade.outputs):
            sources = (f"[{values[k]}, %round{n}]" for n, values in enumerate(exits))
            code.lines.append(f"%out{k} = phi {FLOATS} {', '.join(sources)}")
        sources = (f"[%doubted, %round{n}]" for n in range(len(exits) - 1))
        code.lines.append(
            f"%doubtful = phi i1 {', '.join(sources)}, [true, %round{len(exits) - 1}]"
        )
        for k, position in enumerate(outputs):
            code.lines.append(f"store {FLOATS} %out{k}, {self._at(position)}")
        code.lines += [
            f"%next = add i64 %row, {LANES}",
            "%more = icmp slt i64 %next, %rows",
            "br i1 %more, label %round0, label %after",
            "after:",
            "ret i1 %doubtful",
            "}",
            '!0 = !{!"branch_weights", i32 100, i32 1}',
        ]

    def _at(self, position: int) -> str:
        return (
            f"ptr {self.code.value(f'getelementptr double, ptr %p{position}, i64 %row')}, align 8"
        )

    def _rounds(self, cascade: Cascade) -> list[list[str]]:
        """Write the rounds, and return the outputs as they stand after each, and if all fail."""
        code, exits = self.code, []
        values = [literal(math.nan)] * cascade.outputs
        for position, attempts in enumerate(cascade.rounds):
            if position:
                code.lines.append(f"round{position}:")
            for node in in_order(cascade.roots(position), self._values):
                self._values[node] = self._instruction(node)
            done = _TRUE
            for one in attempts:
                value, accurate = self._values[one.value], self._values[one.accurate]
                if position:
                    lacking = code.floats("fcmp uno", values[one.output], 0.0)
                    accurate = code.flags("and", accurate, lacking)
                else:
                    done = code.flags("and", done, accurate)
                values[one.output] = code.select(accurate, value, values[one.output])
            for value in values if position else ():
                done = code.flags("and", done, code.floats("fcmp ord", value, 0.0))
            targets = f"label %store, label %round{position + 1}"
            code.lines.append(f"br i1 {code.every(done)}, {targets}, !prof !0")
            # If the first round is the last, every value is accurate and nothing need be masked.
            first = [self._values[one.value] for one in attempts]
            exits.append(list(values) if position else first)
        return [*exits, values]

    def _instruction(self, node: Node) -> str:
        code, args = self.code, [self._values[arg] for arg in node.args]
        match node.op:
            case "constant":
                return literal(node.detail[0])
            case "true":
                return _TRUE
            case "neg":
                return code.value(f"fneg {FLOATS} {args[0]}")
            case "abs":
                return code.intrinsic("fabs", *args)
            case "max" | "min":
                # Bounds test these operands for NaN, so which one a NaN selects is no matter.
                order = "fcmp olt" if node.op == "max" else "fcmp ogt"
                return code.select(code.floats(order, *args), args[1], args[0])
            case "and" | "or":
                return code.flags(node.op, *args)
            case "not":
                return code.flags("xor", args[0], _TRUE)
            case "select":
                return code.select(
                    args[0], args[1], args[2], FLAGS if node.is_condition else FLOATS
                )
            case "call":
                return self._call(node, args)
        return code.floats(_ARITHMETIC[node.op], *args)

    def _call(self, node: Node, args: list[str]) -> str:
        name = node.detail.native
        if name in ("sin", "cos"):
            self.code.declarations |= _periodic(name)
            return self.code.value(f"call {FLOATS} @periodic_{name}({FLOATS} {args[0]})")
        if name in VECTORISED:
            return VECTORISED[name](self.code, args[0], self._range(node.args[0]))
        if name in _INTRINSICS:
            return self.code.intrinsic(name, *args)
        if name.startswith("scipy."):
            return self.code.each_lane(_in_scipy(name.removeprefix("scipy.")), args, ["i32 0"])
        if not (address := name and llvm.address_of_symbol(name)):
            raise NotCompilable(name)
        return self.code.each_lane(address, args)


@cache
def _periodic(name: str) -> dict[str, None]:
    """Declarations for the sine or cosine of a vector. Long angles are left to the C library."""
    code = Code()
    code.lines.append(f"define internal {FLOATS} @periodic_{name}({FLOATS} %x) {{")
    short = code.every(code.floats("fcmp ule", code.intrinsic("fabs", "%x"), LONGEST_ANGLE))
    code.lines += [f"br i1 {short}, label %short, label %long", "short:"]
    code.lines += [f"ret {FLOATS} {VECTORISED[name](code, '%x', REALS)}", "long:"]
    code.lines += [f"ret {FLOATS} {code.each_lane(llvm.address_of_symbol(name), ['%x'])}", "}"]
    return {**code.declarations, "\n".join(code.lines): None}


@cache
def _in_scipy(name: str) -> int:
    """The address of a function of one double in SciPy's Cython interface."""
    prototype = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    pointer = prototype(("PyCapsule_GetPointer", ctypes.pythonapi))
    signature = "double (double, int __pyx_skip_dispatch)"
    for key, capsule in import_module("scipy.special.cython_special").__pyx_capi__.items():
        # A function of several types has one entry for each, with a numbered prefix.
        named = key.removeprefix("__pyx_fuse_").lstrip("0123456789_") == name
        if named and f'"{signature}"' in repr(capsule):
            return pointer(capsule, signature.encode())
    raise NotCompilable(name)


def _entry(first_output: int, varying: Sequence[bool]) -> list[str]:
    """The function ``kernel``. It runs the last few rows through padded copies."""
    arrays = range(len(varying))
    # NumPy's C interface puts these first in an array: the data, the rank, and the shape.
    data, shape = object.__basicsize__, object.__basicsize__ + 2 * ctypes.sizeof(ctypes.c_void_p)
    lines = [f"define i32 @kernel({', '.join(f'ptr %a{k}' for k in arrays)}) {{", "entry:"]
    for k in arrays:
        lines += [
            f"%field{k} = getelementptr i8, ptr %a{k}, i64 {data}",
            f"%p{k} = load ptr, ptr %field{k}",
            f"%copy{k} = alloca {FLOATS}",
        ]
    whole = ", ".join(f"ptr %p{k}" for k in arrays)
    padded = ", ".join(f"ptr %{'copy' if varying[k] else 'p'}{k}" for k in arrays)
    lines += [
        f"%field = getelementptr i8, ptr %a{first_output}, i64 {shape}",
        "%shape = load ptr, ptr %field",
        "%rows = load i64, ptr %shape",
        f"%left = and i64 %rows, {LANES - 1}",
        "%full = sub i64 %rows, %left",
        "%some = icmp ne i64 %full, 0",
        "br i1 %some, label %main, label %rest",
        "main:",
        f"%early = call i1 @loop({whole}, i64 %full)",
        "br label %rest",
        "rest:",
        "%sofar = phi i1 [false, %entry], [%early, %main]",
        "%ragged = icmp ne i64 %left, 0",
        "br i1 %ragged, label %tail, label %end",
        "tail:",
        "%bytes = mul i64 %left, 8",
    ]
    copy = "call void @llvm.memcpy.p0.p0.i64(ptr %{}, ptr %{}, i64 %bytes, i1 false)"
    for k in filter(varying.__getitem__, arrays):
        lines.append(f"%last{k} = getelementptr double, ptr %p{k}, i64 %full")
        if k < first_output:
            lines += [
                f"%pad{k} = load double, ptr %last{k}",
                f"%one{k} = insertelement {FLOATS} poison, double %pad{k}, i32 0",
                f"%all{k} = shufflevector {FLOATS} %one{k}, {FLOATS} poison, "
                f"<{LANES} x i32> zeroinitializer",
                f"store {FLOATS} %all{k}, ptr %copy{k}",
                copy.format(f"copy{k}", f"last{k}"),
            ]
    return [
        *lines,
        f"%late = call i1 @loop({padded}, i64 {LANES})",
        *(copy.format(f"last{k}", f"copy{k}") for k in arrays[first_output:]),
        "%either = or i1 %sofar, %late",
        "br label %end",
        "end:",
        "%doubtful = phi i1 [%sofar, %rest], [%either, %tail]",
        "%answer = zext i1 %doubtful to i32",
        "ret i32 %answer",
        "}",
        "declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)",
    ]
