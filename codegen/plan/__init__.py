"""Lowers a circuit to a plan that every target renders."""
