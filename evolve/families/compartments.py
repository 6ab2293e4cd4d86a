"""What the compartment families share: small networks, each wired from one input to one output.

The connectivity evolves. With patterns, compartments are copies of a few evolved templates.
"""

from abc import abstractmethod

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from ...circuit.builder import Builder, Signal
from ...circuit.channels import Interface
from ..genomes.vector import Genes, Reals, VectorSpace
from .base import WEIGHT_LIMIT, VectorFamily

# An index is the whole part of its gene, wrapped around. Each starts in the middle of its unit
# interval, and at this scale a rewiring is rare enough not to drown the weights' signal.
INDEX_SCALE = 0.03


class Compartments(VectorFamily):
    compartments: int = Field(default=30, ge=1, le=300)

    @property
    def templates(self) -> int | None:
        """How many patterns there are, or None if each compartment has its own weights."""
        return None

    @abstractmethod
    def inner_genes(self, count: int) -> dict[str, Genes]:
        """The weights of `count` compartments or patterns.

        They should start near a straight line of slope 0.3, and move slowly: one step in a pattern
        changes every copy at once.
        """

    @abstractmethod
    def write_inner(self, builder: Builder, source: Signal, genes: dict[str, Reals]) -> Signal:
        """One input to one 16-bit output in each compartment, `input_weight` included."""

    def connectivity_genes(self, interface: Interface) -> dict[str, Genes]:
        count, inputs = self.compartments, len(interface.inputs)
        each = np.arange(count, dtype=np.float64)
        blocks = {
            "input": Genes((count,), INDEX_SCALE, start=each % inputs + 0.5),
            "output": Genes((count,), INDEX_SCALE, start=each // inputs + 0.5),
            "input_weight": Genes((count,), scale=0.1, start=0.8),
            # A module with no neighbour to run into can afford bolder steps.
            "output_weight": Genes((count,), scale=1.5 if interface.message_width else 3.0),
        }
        if self.templates:
            blocks["pattern"] = Genes((count,), INDEX_SCALE, start=each % self.templates + 0.5)
        return blocks

    def space(self, interface: Interface) -> VectorSpace:
        blocks = self.inner_genes(self.templates or self.compartments) | self.connectivity_genes(interface)
        return VectorSpace(blocks, step_size=0.6, cooling=0.002)

    def write(self, builder: Builder, genes: dict[str, Reals]) -> Signal:
        inputs, outputs = len(builder.interface.inputs), len(builder.interface.outputs)
        if self.templates:
            individuals = np.arange(len(genes["pattern"]))[:, None]
            chosen = as_index(genes["pattern"], self.templates)
            genes = genes | {name: genes[name][individuals, chosen] for name in self.inner_genes(1)}
        source = builder.select("wired_input", builder.inputs(), as_index(genes["input"], inputs))
        results = self.write_inner(builder, source, genes)
        wired = as_index(genes["output"], outputs)[:, None] == np.arange(outputs)[:, None]
        return builder.dense(
            "output_sum", results, wired * genes["output_weight"][:, None], limit=WEIGHT_LIMIT
        )


def as_index(genes: Reals, choices: int) -> NDArray[np.int32]:
    return (np.floor(genes) % choices).astype(np.int32)
