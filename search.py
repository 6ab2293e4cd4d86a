"""All that a search's file needs: `from evoflash.search import Algorithm, Search`."""

from .evolve.genomes.vector import Reals, VectorSpace
from .evolve.search.base import Algorithm, Search

__all__ = ["Algorithm", "Reals", "Search", "VectorSpace"]
