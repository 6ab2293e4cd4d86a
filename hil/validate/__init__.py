"""Compares boards with the simulator."""
