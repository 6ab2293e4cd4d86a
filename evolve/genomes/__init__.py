"""What evolution varies."""
