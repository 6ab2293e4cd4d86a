"""A small recurrent network that can also see how each sensor changed since the last step."""

import numpy as np
from pydantic import Field

from ..circuit.arithmetic import UNIT_BITS
from ..circuit.builder import Builder, Signal
from ..circuit.channels import Interface
from ..genomes.vector import Genes, Reals, VectorSpace
from .family import WEIGHT_LIMIT, VectorFamily


class Rnn(VectorFamily):
    hidden: int = Field(default=8, ge=1, le=1000)
    changes: bool = True
    change_gain: int = Field(default=8, ge=1, le=1024)  # changes are small, so they are amplified, up to +-1

    def space(self, interface: Interface) -> VectorSpace:
        outputs = len(interface.outputs)
        seen = len(interface.inputs) + self.changes * len(interface.sensors)
        blocks = {
            "hidden": Genes((self.hidden, seen), scale=1.0),
            "recurrent": Genes((self.hidden, self.hidden), scale=0.3),
            "hidden_bias": Genes((self.hidden,), scale=0.5),
            "output": Genes((outputs, self.hidden), scale=0.4),
            "output_bias": Genes((outputs,), scale=0.25),
        }
        return VectorSpace(blocks, step_size=0.4)

    def write(self, builder: Builder, genes: dict[str, Reals]) -> Signal:
        seen = builder.inputs(UNIT_BITS)
        if self.changes:
            seen = builder.join("seen", seen, self._changes(builder, seen))
        sources = builder.join("sources", seen, builder.delay("memory", "hidden", self.hidden))
        weights = np.concatenate([genes["hidden"], genes["recurrent"]], axis=2)
        sums = builder.dense("hidden_sum", sources, weights, genes["hidden_bias"], limit=WEIGHT_LIMIT)
        hidden = builder.activate("hidden", sums, "tanh")
        sums = builder.dense("output_sum", hidden, genes["output"], genes["output_bias"], limit=WEIGHT_LIMIT)
        return builder.activate("output_unit", sums, "tanh")

    def _changes(self, builder: Builder, inputs: Signal) -> Signal:
        """Zero on the first step, when there is nothing to compare with."""
        count = len(builder.interface.sensors)
        sensors = builder.select("sensors", inputs, range(count))
        difference = builder.combine("difference", "subtract", sensors, builder.delay("last_sensors", "sensors", count))
        builder.constant("one", [[1.0]], limit=1, bits=0)
        started = builder.select("started_each", builder.delay("started", "one", 1, bits=0), [0] * count)
        change = builder.combine("valid_difference", "multiply", difference, started)
        return builder.rescale("change", change, UNIT_BITS, -1, 1, gain=self.change_gain)
