"""Compartments of product units, then summing units, then one product unit."""

from pydantic import Field

from ...circuit.builder import Builder, Signal
from ..genomes.vector import Genes, Reals
from .base import WEIGHT_LIMIT
from .compartments import Compartments
from .product_units import product_units


class CHonn(Compartments):
    products: int = Field(default=4, ge=1, le=50)
    hidden: int = Field(default=4, ge=1, le=50)

    def inner_genes(self, count: int) -> dict[str, Genes]:
        return {
            "first": Genes((count, self.products), scale=0.025, start=0.3, scatter=0.05),
            "hidden": Genes((count, self.hidden, self.products), scale=0.025, start=0.3, scatter=0.05),
            "last": Genes((count, self.hidden), scale=0.025, start=0.3, scatter=0.05),
        }

    def write_inner(self, builder: Builder, source: Signal, genes: dict[str, Reals]) -> Signal:
        weighted = builder.dense(
            "weighted_input", source, genes["input_weight"][..., None, None], limit=WEIGHT_LIMIT
        )
        first = product_units(builder, "first", weighted, genes["first"][..., None])
        hidden = builder.activate(
            "hidden", builder.dense("hidden_sum", first, genes["hidden"], limit=WEIGHT_LIMIT), "tanh"
        )
        return product_units(builder, "compartment", hidden, genes["last"][:, :, None])


class CHonnWithPatterns(CHonn):
    patterns: int = Field(default=5, ge=1, le=300)

    @property
    def templates(self) -> int:
        return self.patterns
