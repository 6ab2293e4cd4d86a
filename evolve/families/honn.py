"""A higher-order network: one hidden layer of product units, read out by summing units. No biases."""

from pydantic import Field

from ...circuit.builder import Builder, Signal
from ...circuit.channels import Interface
from ..genomes.vector import Genes, Reals, VectorSpace
from .base import WEIGHT_LIMIT, VectorFamily
from .product_units import product_units


class Honn(VectorFamily):
    hidden: int | None = Field(default=None, ge=1, le=1000)

    def space(self, interface: Interface) -> VectorSpace:
        # The paper uses 20 units with velocities, and 100 without.
        has_velocities = any(sensor.group == "speed" for sensor in interface.sensors)
        hidden = self.hidden or (20 if has_velocities else 100)
        blocks = {
            "exponents": Genes((hidden, len(interface.inputs)), scale=1.0),
            "output": Genes((len(interface.outputs), hidden), scale=1.0),
        }
        return VectorSpace(blocks, step_size=0.5)

    def write(self, builder: Builder, genes: dict[str, Reals]) -> Signal:
        hidden = product_units(builder, "hidden", builder.inputs(), genes["exponents"])
        return builder.activate(
            "output_unit", builder.dense("output_sum", hidden, genes["output"], limit=WEIGHT_LIMIT), "tanh"
        )
