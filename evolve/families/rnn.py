"""A small recurrent network that can also see how each sensor changed since the last step."""

import numpy as np
from pydantic import Field

from ...circuit.arithmetic import UNIT_BITS
from ...circuit.builder import Builder, Signal
from ...circuit.channels import Interface
from ..genomes.vector import Genes, Reals, VectorSpace
from .base import VectorFamily
from .layers import (
    OUTPUT_UNIT,
    change_in_a_step,
    hidden_layer,
    output_layer,
    single_layer_space,
    without_biases,
)


class Rnn(VectorFamily):
    hidden: int = Field(default=8, ge=0, le=1000)  # with none, the outputs feed back
    bias: bool = True
    changes: bool = True
    change_gain: int = Field(default=8, ge=1, le=1024)  # changes are small, so they are amplified, up to +-1

    def space(self, interface: Interface) -> VectorSpace:
        outputs = len(interface.outputs)
        seen = len(interface.inputs) + self.changes * len(interface.sensors)
        if not self.hidden:
            return single_layer_space(outputs, seen, self.bias, recurrent=True)
        blocks = {
            "hidden": Genes((self.hidden, seen), scale=1.0),
            "recurrent": Genes((self.hidden, self.hidden), scale=0.3),
            "hidden_bias": Genes((self.hidden,), scale=0.5),
            "output": Genes((outputs, self.hidden), scale=0.4),
            "output_bias": Genes((outputs,), scale=0.25),
        }
        return VectorSpace(blocks if self.bias else without_biases(blocks), step_size=0.4)

    def write(self, builder: Builder, genes: dict[str, Reals]) -> Signal:
        seen = builder.inputs(UNIT_BITS)
        if self.changes:
            seen = builder.join("seen", seen, self._changes(builder, seen))
        if not self.hidden:
            memory = builder.delay("memory", OUTPUT_UNIT, len(builder.interface.outputs))
            weights = np.concatenate([genes["output"], genes["recurrent"]], axis=2)
            return output_layer(
                builder, builder.join("sources", seen, memory), weights, genes.get("output_bias")
            )
        sources = builder.join("sources", seen, builder.delay("memory", "hidden", self.hidden))
        weights = np.concatenate([genes["hidden"], genes["recurrent"]], axis=2)
        hidden = hidden_layer(builder, sources, weights, genes.get("hidden_bias"))
        return output_layer(builder, hidden, genes["output"], genes.get("output_bias"))

    def _changes(self, builder: Builder, inputs: Signal) -> Signal:
        sensors = builder.select("sensors", inputs, range(len(builder.interface.sensors)))
        change = change_in_a_step(builder, sensors)
        return builder.rescale("change", change, UNIT_BITS, -1, 1, gain=self.change_gain)
