"""DXNN genomes: layered neurons, which relatives share, and flat lists of weights and their last changes."""

import math
from dataclasses import dataclass
from functools import cached_property
from random import Random
from typing import Any, NamedTuple

BIAS, RATES = "bias", "rates"


class Group(NamedTuple):
    """The weights that a neuron has for one source."""

    source: int | str  # counts the input groups, then the neurons; or BIAS or RATES
    genes: range  # where they lie in the genome's weights
    modulatory: bool = False


class Neuron(NamedTuple):
    layer: float
    changed: int  # the generation in which its links last changed
    groups: tuple[Group, ...]


@dataclass(frozen=True, eq=False)
class Topology:
    neurons: tuple[Neuron, ...]  # the oldest first
    outputs: tuple[int, ...]
    generation: int = 0

    @cached_property
    def ages(self) -> list[int]:
        return [self.generation - neuron.changed for neuron in self.neurons]

    @cached_property
    def gene_groups(self) -> list[list[range]]:
        return [[group.genes for group in neuron.groups] for neuron in self.neurons]

    @cached_property
    def young_weights(self) -> int:
        return sum(
            len(genes)
            for groups, age in zip(self.gene_groups, self.ages, strict=True)
            for genes in groups
            if age <= 3
        )


class Genome(NamedTuple):
    topology: Topology
    weights: list[float]
    changes: list[float]


@dataclass(frozen=True)
class DxnnSpace:
    input_groups: tuple[tuple[int, ...], ...]
    outputs: int
    max_neurons: int
    max_fan_in: int
    rates: int  # how many learning rates a neuron has
    modulated: bool

    @property
    def weight_limit(self) -> float:
        return (2 if self.rates else 10) * math.pi

    def to_plain(self, genome: Genome) -> Any:
        topology = genome.topology
        return {
            "neurons": [
                [layer, changed, [[g.source, g.genes.start, g.genes.stop, g.modulatory] for g in groups]]
                for layer, changed, groups in topology.neurons
            ],
            "outputs": list(topology.outputs),
            "generation": topology.generation,
            "weights": list(genome.weights),
            "changes": list(genome.changes),
        }

    def from_plain(self, data: Any) -> Genome:
        neurons = tuple(
            Neuron(layer, changed, tuple(Group(source, range(a, b), gates) for source, a, b, gates in groups))
            for layer, changed, groups in data["neurons"]
        )
        topology = Topology(neurons, tuple(data["outputs"]), data["generation"])
        return Genome(topology, list(data["weights"]), list(data["changes"]))


def fresh_weights(count: int, rng: Random) -> list[float]:
    return [rng.random() - 0.5 for _ in range(count)]
