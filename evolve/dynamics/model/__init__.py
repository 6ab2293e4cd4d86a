"""Reads a compiled MuJoCo model into the records of the kernel, or refuses it."""
