"""A multi-layer perceptron with one hidden layer."""

from pydantic import Field

from ..circuit.builder import Builder, Signal
from ..circuit.channels import Interface
from ..genomes.vector import Genes, Reals, VectorSpace
from .family import WEIGHT_LIMIT, VectorFamily


class Mlp(VectorFamily):
    hidden: int = Field(default=20, ge=1, le=1000)

    def space(self, interface: Interface) -> VectorSpace:
        inputs, outputs = len(interface.inputs), len(interface.outputs)
        blocks = {
            "hidden": Genes((self.hidden, inputs), scale=1.0),
            "hidden_bias": Genes((self.hidden,), scale=0.5),
            "output": Genes((outputs, self.hidden), scale=0.25),
            "output_bias": Genes((outputs,), scale=0.25),
        }
        return VectorSpace(blocks, step_size=0.5)

    def write(self, builder: Builder, genes: dict[str, Reals]) -> Signal:
        sums = builder.dense(
            "hidden_sum", builder.inputs(), genes["hidden"], genes["hidden_bias"], limit=WEIGHT_LIMIT
        )
        hidden = builder.activate("hidden", sums, "tanh")
        sums = builder.dense("output_sum", hidden, genes["output"], genes["output_bias"], limit=WEIGHT_LIMIT)
        return builder.activate("output_unit", sums, "tanh")
