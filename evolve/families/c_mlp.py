"""Compartments that are perceptrons with one input, one hidden layer and one linear output."""

from pydantic import Field

from ...circuit.builder import Builder, Signal
from ..genomes.vector import Genes, Reals
from .base import WEIGHT_LIMIT
from .compartments import Compartments


class CMlp(Compartments):
    hidden: int = Field(default=20, ge=1, le=200)

    def inner_genes(self, count: int) -> dict[str, Genes]:
        return {
            "hidden": Genes((count, self.hidden), scale=0.03, start=0.3, scatter=0.1),
            "readout": Genes((count, self.hidden), scale=0.006, start=0.06, scatter=0.005),
        }

    def write_inner(self, builder: Builder, source: Signal, genes: dict[str, Reals]) -> Signal:
        weights = genes["hidden"] * genes["input_weight"][..., None]
        sums = builder.dense("hidden_sum", source, weights[..., None], limit=WEIGHT_LIMIT)
        hidden = builder.activate("hidden", sums, "tanh")
        sums = builder.dense("compartment_sum", hidden, genes["readout"][:, :, None], limit=7.99)
        return builder.rescale("compartment", sums, 10, -7.99, 7.99)


class CMlpWithPatterns(CMlp):
    patterns: int = Field(default=1, ge=1, le=300)

    @property
    def templates(self) -> int:
        return self.patterns
