"""Long vector arithmetic as one Numba intrinsic, written in ordinary Python."""
