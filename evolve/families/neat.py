"""NEAT: a network of tanh units whose topology evolves with its weights."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from pydantic import Field

from ..circuit.arithmetic import UNIT_BITS
from ..circuit.builder import Builder, quantise
from ..circuit.channels import MAX_CHANNELS, Interface
from ..circuit.circuit import Circuit
from ..circuit.network import MAX_FAN_IN, MAX_NODES, WEIGHT_BITS, Link, Network, Node
from ..genomes.neat import Genome, NeatSpace
from .family import WEIGHT_LIMIT, Family


class Neat(Family):
    default_search: ClassVar[str] = "neat"
    search_defaults: ClassVar[Mapping[str, Any]] = {"population": 40, "species": 2}

    recurrent: bool = True
    max_hidden: int = Field(default=100, ge=0, le=MAX_NODES - MAX_CHANNELS)

    def space(self, interface: Interface) -> NeatSpace:
        return NeatSpace(
            len(interface.inputs),
            len(interface.outputs),
            output_activation="tanh",
            hidden_activations=("tanh",),
            recurrent=self.recurrent,
            max_hidden=self.max_hidden,
            weight_limit=WEIGHT_LIMIT,
            weight_power=6.0,
            weight_rate=0.3,
        )

    def lower(self, interface: Interface, space: NeatSpace, genomes: Sequence[Genome]) -> Circuit:
        builder = Builder(interface)
        networks = [_network(genome) for genome in genomes]
        return builder.finish(builder.graph("network", builder.inputs(UNIT_BITS), networks))


def _network(genome: Genome) -> Network:
    weights = quantise(genome.weights, WEIGHT_BITS, WEIGHT_LIMIT).tolist()
    nodes = []
    for unit in genome.topology.units:
        bias = 0 if unit.bias_gene is None else weights[unit.bias_gene] << (UNIT_BITS - WEIGHT_BITS)
        oldest = [weights[gene] for gene in unit.genes[:MAX_FAN_IN]]
        nodes.append(Node(unit.activation, bias, tuple(map(Link, unit.sources, oldest, unit.delayed))))
    return Network(tuple(nodes), tuple(range(len(nodes) - genome.topology.outputs, len(nodes))))
