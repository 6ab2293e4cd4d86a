"""All that a family's file needs: `from evoflash.family import Genes, VectorFamily, VectorSpace`."""

from .circuit.builder import Builder, Signal
from .circuit.channels import Channel, Interface
from .evolve.families.base import WEIGHT_LIMIT, VectorFamily
from .evolve.genomes.vector import Genes, Reals, VectorSpace

__all__ = [
    "WEIGHT_LIMIT",
    "Builder",
    "Channel",
    "Genes",
    "Interface",
    "Reals",
    "Signal",
    "VectorFamily",
    "VectorSpace",
]
