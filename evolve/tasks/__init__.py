"""The task interface and the simulated robots."""
