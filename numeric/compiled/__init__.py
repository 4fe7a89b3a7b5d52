"""Fused vector kernels, generated through LLVM from the same graphs that NumPy runs."""
