"""Plots, animations and drawings of networks."""
