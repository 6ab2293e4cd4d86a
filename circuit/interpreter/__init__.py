"""Runs circuits on the host, many lanes at once."""
