"""NEAT: a network of tanh units whose topology evolves with its weights."""

from collections.abc import Sequence
from typing import Any, ClassVar

from pydantic import Field

from ...circuit.arithmetic import UNIT_BITS
from ...circuit.builder import Builder, quantise
from ...circuit.channels import MAX_CHANNELS, Interface
from ...circuit.circuit import Circuit
from ...circuit.network import MAX_FAN_IN, MAX_NODES, WEIGHT_BITS
from ...circuit.packed_networks import (
    BIAS,
    DELAYED_LINK,
    LINK,
    NO_GENE,
    Connectivity,
    Networks,
    NodeTemplate,
    gather,
)
from ...common.weak_cache import kept_while_alive
from ..genomes.neat import Genome, NeatSpace, Topology
from .base import WEIGHT_LIMIT, Family


class Neat(Family):
    default_search: ClassVar[str] = "neat"
    search_defaults: ClassVar[frozendict[str, Any]] = frozendict(population=40, species=2)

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
        connectivities = [_connectivity(genome.topology) for genome in genomes]
        genes, roles = gather(connectivities, [genome.weights for genome in genomes])
        numbers = quantise(genes, WEIGHT_BITS, WEIGHT_LIMIT)
        numbers[roles == BIAS] <<= UNIT_BITS - WEIGHT_BITS
        return builder.finish(
            builder.graph("network", builder.inputs(UNIT_BITS), Networks(connectivities, numbers))
        )


@kept_while_alive
def _connectivity(topology: Topology) -> Connectivity:
    oldest = slice(MAX_FAN_IN)
    nodes = [
        NodeTemplate(
            unit.activation,
            NO_GENE if unit.bias_gene is None else unit.bias_gene,
            unit.genes[oldest],
            unit.sources[oldest],
            [DELAYED_LINK if delayed else LINK for delayed in unit.delayed[oldest]],
        )
        for unit in topology.units
    ]
    return Connectivity(topology.inputs, nodes, range(len(nodes) - topology.outputs, len(nodes)))
