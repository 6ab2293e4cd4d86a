"""Turns a circuit into source code for a device."""
