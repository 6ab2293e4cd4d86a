"""The Arduino library around the C."""
