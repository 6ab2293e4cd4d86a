"""Runs circuits against tasks, many episodes side by side."""
