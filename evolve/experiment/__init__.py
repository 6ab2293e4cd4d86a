"""The experiment file, and what it can name."""
