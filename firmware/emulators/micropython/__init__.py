"""Runs the MicroPython runtime on the Unix interpreter."""
