"""Machine code for a cascade. It lives in memory only, so there is no cache to go stale."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Sequence
from functools import cache

import llvmlite.binding as llvm

from numeric.compiled.loop import Loop, NotCompilable, module_source
from numeric.compiled.threads import BUILDING
from numeric.program.cascade import Cascade


def compile_cascade(
    cascade: Cascade, varying: Sequence[bool], kind: type[Loop] = Loop
) -> Callable[..., int] | None:
    """The kernel that ``module_source`` describes, or ``None`` if only NumPy can run the cascade.

    The kernel releases the GIL, and checks nothing about its arguments.
    """
    with BUILDING:
        _target()
        try:
            source = module_source(cascade, varying, kind)
        except NotCompilable:
            return None
        return compile_source(source, [ctypes.py_object] * (len(varying) + cascade.outputs))


def compile_source(source: str, arguments: Sequence[type]) -> Callable[..., int]:
    """The function ``kernel`` of an LLVM module, which takes arguments of these C types."""
    with BUILDING:
        machine = _target().create_target_machine(
            cpu=llvm.get_host_cpu_name(), features=llvm.get_host_cpu_features().flatten(), jit=True
        )
        engine = llvm.create_mcjit_compiler(llvm.parse_assembly(source), machine)
        engine.finalize_object()
        kernel = ctypes.CFUNCTYPE(ctypes.c_int, *arguments)(engine.get_function_address("kernel"))
    # The code is freed with its engine.
    kernel.engine = engine  # type: ignore[attr-defined]
    return kernel


@cache
def _target() -> llvm.Target:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    # Making an engine is what lets LLVM look up the C library's functions.
    llvm.create_mcjit_compiler(llvm.parse_assembly(""), target.create_target_machine())
    return target
