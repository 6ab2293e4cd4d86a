"""The MicroPython target."""
