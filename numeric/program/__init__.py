"""Straight-line float programs: what a formula becomes before NumPy or LLVM runs it."""
