"""DXNN: layers of tanh neurons that grow, with recurrent links and, if asked, weights that learn."""

from collections.abc import Sequence
from functools import lru_cache
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from ...circuit.arithmetic import ONE, UNIT_BITS
from ...circuit.builder import Builder
from ...circuit.channels import MAX_CHANNELS, Interface
from ...circuit.circuit import Circuit
from ...circuit.network import MAX_FAN_IN, MAX_NODES, RATE_LIMIT, WEIGHT_BITS
from ...circuit.packed_networks import NO_GENE, RATE, Connectivity, Networks, NodeTemplate, gather, link_role
from ..genomes.dxnn import BIAS, RATES, DxnnSpace, Genome, Neuron
from .base import Family

_RATE_COUNTS = {"none": 0, "hebbian": 1, "oja": 1, "neuromodulated": 4}
_WIDEST_GROUP = MAX_FAN_IN // 4  # so that a neuron has room for any one group, and more
_ONE_OF_ROLE = np.array([ONE, *[1 << WEIGHT_BITS] * 4, ONE], np.float64)  # the bias, the links, the rates


class Dxnn(Family):
    default_search: ClassVar[str] = "memetic"

    plasticity: Literal["none", "hebbian", "oja", "neuromodulated"] = "none"
    max_hidden: int = Field(default=100, ge=0, le=MAX_NODES - MAX_CHANNELS)

    def space(self, interface: Interface) -> DxnnSpace:
        named: dict[str | None, list[int]] = {}
        for index, channel in enumerate(interface.inputs):
            named.setdefault(channel.group, []).append(index)
        groups = tuple(
            tuple(members[first : first + _WIDEST_GROUP])
            for members in named.values()
            for first in range(0, len(members), _WIDEST_GROUP)
        )
        outputs = len(interface.outputs)
        return DxnnSpace(
            groups,
            outputs,
            max_neurons=outputs + self.max_hidden,
            max_fan_in=MAX_FAN_IN,
            rates=_RATE_COUNTS[self.plasticity],
            modulated=self.plasticity == "neuromodulated",
        )

    def lower(self, interface: Interface, space: DxnnSpace, genomes: Sequence[Genome]) -> Circuit:
        builder = Builder(interface)
        connectivities = [
            _wire(space, self.plasticity, genome.topology.neurons, genome.topology.outputs)
            for genome in genomes
        ]
        genes, roles = gather(connectivities, [genome.weights for genome in genomes])
        numbers = np.rint(genes * _ONE_OF_ROLE[roles]).astype(np.int32)
        if space.rates:
            numbers = np.where(roles == RATE, numbers.clip(-RATE_LIMIT, RATE_LIMIT), numbers)
        return builder.finish(
            builder.graph("network", builder.inputs(UNIT_BITS), Networks(connectivities, numbers))
        )


@lru_cache(maxsize=64)  # tuning lowers one topology many times
def _wire(
    space: DxnnSpace, plasticity: str, neurons: tuple[Neuron, ...], outputs: tuple[int, ...]
) -> Connectivity:
    """Nodes stand in the order of their layers. A link from the same or a later layer is delayed."""
    first, inputs = len(space.input_groups), sum(map(len, space.input_groups))
    order = sorted(range(len(neurons)), key=lambda index: neurons[index].layer)
    places = {index: place for place, index in enumerate(order)}
    nodes = []
    for index in order:
        layer, _, groups = neurons[index]
        own: dict[str, range] = {}
        weights: list[int] = []
        sources: list[int] = []
        roles: list[int] = []
        for source, genes, modulatory in groups:
            if isinstance(source, str):
                own[source] = genes
                continue
            weights += genes
            sources += space.input_groups[source] if source < first else [inputs + places[source - first]]
            delayed = source >= first and neurons[source - first].layer >= layer
            roles += [link_role(delayed, modulatory)] * len(genes)
        rates = []
        if RATES in own and (not space.modulated or any(group.modulatory for group in groups)):
            a, b, c, d, *_ = *own[RATES], NO_GENE, NO_GENE, NO_GENE
            rates = [a, b, c, d, a if plasticity == "oja" else NO_GENE]
        nodes.append(
            NodeTemplate("tanh", own[BIAS].start if BIAS in own else NO_GENE, weights, sources, roles, rates)
        )
    return Connectivity(inputs, nodes, [places[index] for index in outputs])
