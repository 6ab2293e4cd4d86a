"""Speaks to one board."""
