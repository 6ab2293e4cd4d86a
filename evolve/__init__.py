"""Experiments: evolving and scoring controllers on the host."""
