"""A user's own code and data: importing it, and noticing a change."""
