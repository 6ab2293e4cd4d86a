"""An echo state network: a fixed random reservoir, of which only the readout evolves."""

from functools import cache

import numpy as np
from pydantic import Field

from ...circuit.arithmetic import UNIT_BITS
from ...circuit.builder import Builder, Signal
from ...circuit.channels import Interface
from ..genomes.vector import Genes, Reals, VectorSpace
from .base import VectorFamily


class Esn(VectorFamily):
    units: int = Field(default=100, ge=2, le=1000)
    density: float = Field(default=0.5, gt=0, le=1)
    damping: float = Field(default=0.88, ge=0, le=2)  # the reservoir's spectral radius
    input_scale: float = Field(default=0.5, gt=0, le=4)
    reservoir_seed: int = Field(default=0, ge=0)

    def space(self, interface: Interface) -> VectorSpace:
        return VectorSpace({"readout": Genes((len(interface.outputs), self.units), scale=0.2)}, step_size=0.3)

    def write(self, builder: Builder, genes: dict[str, Reals]) -> Signal:
        inputs = builder.inputs(UNIT_BITS)
        sources = builder.join("sources", inputs, builder.delay("memory", "reservoir", self.units))
        sums = builder.dense("reservoir_sum", sources, reservoir_weights(self, inputs.size)[None], limit=4)
        reservoir = builder.activate("reservoir", sums, "tanh")
        return builder.activate(
            "output_unit",
            builder.dense("output_sum", reservoir, genes["readout"], limit=4),
            "tanh",
        )


@cache
def reservoir_weights(options: Esn, inputs: int) -> Reals:
    """A row for each unit: its weights from the inputs, then from the units."""
    rng, shape = np.random.default_rng(options.reservoir_seed), (options.units, options.units)
    recurrent = rng.uniform(-1, 1, shape) * (rng.random(shape) < options.density)
    # Rounded, so that the last bits of one LAPACK or another cannot reach a weight.
    radius = round(float(np.abs(np.linalg.eigvals(recurrent)).max()), 4)
    feeding = rng.uniform(-options.input_scale, options.input_scale, (options.units, inputs))
    return np.hstack([feeding, recurrent * options.damping / (radius or 1)])
