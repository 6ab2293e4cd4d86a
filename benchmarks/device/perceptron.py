"""The network that the device benchmarks share."""

import numpy as np

from evoflash.circuit.builder import Builder
from evoflash.circuit.channels import Channel, Interface
from evoflash.circuit.controller import Controller
from evoflash.evolve.families.mlp import Mlp


def reference():
    """A 12-20-4 tanh perceptron with random weights, none of them 0, and 12-bit channels."""
    random = np.random.default_rng(0)
    weights = [random.normal(0, 1.5 / columns**0.5, (rows, columns)) for rows, columns in ((20, 12), (4, 20))]
    biases = [random.normal(0, 0.3, len(layer)) for layer in weights]
    channels = [Channel(name=f"c{index}", range=(-2047, 2047)) for index in range(12)]
    builder = Builder(Interface.of(channels, channels[:4]))
    genes = dict(zip(("hidden", "output", "hidden_bias", "output_bias"), weights + biases, strict=True))
    output = Mlp().write(builder, {name: values[None] for name, values in genes.items()})
    return Controller(builder.finish(output), 0.01), weights, biases
