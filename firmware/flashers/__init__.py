"""Writes images to boards."""
