"""A multi-layer perceptron with one hidden layer, or with none."""

from pydantic import Field

from ...circuit.builder import Builder, Signal
from ...circuit.channels import Interface
from ..genomes.vector import Genes, Reals, VectorSpace
from .base import VectorFamily
from .layers import hidden_layer, output_layer, single_layer_space, without_biases


class Mlp(VectorFamily):
    hidden: int = Field(default=20, ge=0, le=1000)
    bias: bool = True  # without, opposite inputs give opposite outputs

    def space(self, interface: Interface) -> VectorSpace:
        inputs, outputs = len(interface.inputs), len(interface.outputs)
        if not self.hidden:
            return single_layer_space(outputs, inputs, self.bias)
        blocks = {
            "hidden": Genes((self.hidden, inputs), scale=1.0),
            "hidden_bias": Genes((self.hidden,), scale=0.5),
            "output": Genes((outputs, self.hidden), scale=0.25),
            "output_bias": Genes((outputs,), scale=0.25),
        }
        return VectorSpace(blocks if self.bias else without_biases(blocks), step_size=0.5)

    def write(self, builder: Builder, genes: dict[str, Reals]) -> Signal:
        source = builder.inputs()
        if self.hidden:
            source = hidden_layer(builder, source, genes["hidden"], genes.get("hidden_bias"))
        return output_layer(builder, source, genes["output"], genes.get("output_bias"))
