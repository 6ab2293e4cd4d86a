"""Runs images without a board."""
