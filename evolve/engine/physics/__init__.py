"""Puts a robot's functions behind the three calls that the rollout makes."""
