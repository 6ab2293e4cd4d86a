"""The commands: their options, and one call each."""
