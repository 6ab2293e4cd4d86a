"""Compiles plain Python to machine code with Numba."""
