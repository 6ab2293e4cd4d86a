"""Parts that several families share: dense tanh layers, and the change of the sensors."""

from ...circuit.builder import Builder, Signal
from ..genomes.vector import Genes, Reals, VectorSpace
from .base import WEIGHT_LIMIT

OUTPUT_UNIT = "output_unit"


def hidden_layer(builder: Builder, source: Signal, weights: Reals, bias: Reals | None) -> Signal:
    sums = builder.dense("hidden_sum", source, weights, bias, limit=WEIGHT_LIMIT)
    return builder.activate("hidden", sums, "tanh")


def output_layer(builder: Builder, source: Signal, weights: Reals, bias: Reals | None) -> Signal:
    sums = builder.dense("output_sum", source, weights, bias, limit=WEIGHT_LIMIT)
    return builder.activate(OUTPUT_UNIT, sums, "tanh")


def change_in_a_step(builder: Builder, sensors: Signal) -> Signal:
    """Zero on the first step, when there is nothing to compare with."""
    last = builder.delay("last_sensors", sensors.name, sensors.size)
    difference = builder.combine("difference", "subtract", sensors, last)
    builder.constant("one", [[1.0]], limit=1, bits=0)
    started = builder.select("started_each", builder.delay("started", "one", 1, bits=0), [0] * sensors.size)
    return builder.combine("valid_difference", "multiply", difference, started)


def without_biases(blocks: dict[str, Genes]) -> dict[str, Genes]:
    return {name: block for name, block in blocks.items() if not name.endswith("_bias")}


def single_layer_space(outputs: int, inputs: int, bias: bool, recurrent: bool = False) -> VectorSpace:
    """The genes of a network that has only its output layer."""
    blocks = {"output": Genes((outputs, inputs), scale=1.0)}
    if recurrent:
        blocks["recurrent"] = Genes((outputs, outputs), scale=0.3)
    if bias:
        blocks["output_bias"] = Genes((outputs,), scale=0.25)
    return VectorSpace(blocks, step_size=1.0)
