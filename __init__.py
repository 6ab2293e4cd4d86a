"""Evolve neural controllers in fixed point, and flash them bit for bit. See `evoflash.api`."""
