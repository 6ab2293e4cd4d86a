"""DXNN: layers of tanh neurons that grow, with recurrent links and, if asked, weights that learn."""

from collections.abc import Sequence
from functools import lru_cache
from typing import ClassVar, Literal, NamedTuple

from pydantic import Field

from ..circuit.arithmetic import ONE, UNIT_BITS
from ..circuit.builder import Builder
from ..circuit.channels import MAX_CHANNELS, Interface
from ..circuit.circuit import Circuit
from ..circuit.network import MAX_FAN_IN, MAX_NODES, RATE_LIMIT, WEIGHT_BITS, Link, Network, Node
from ..genomes.dxnn import BIAS, RATES, DxnnSpace, Genome, Topology
from .family import Family

_RATE_COUNTS = {"none": 0, "hebbian": 1, "oja": 1, "neuromodulated": 4}
_WIDEST_GROUP = MAX_FAN_IN // 4  # so that a neuron has room for any one group, and more
_WEIGHT_ONE = 1 << WEIGHT_BITS


class _Wiring(NamedTuple):
    """A node, with places in the genome's weights instead of values."""

    bias: int | None
    links: list[tuple[int, int, bool, bool]]
    rates: range | None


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
        networks = [self._network(space, genome) for genome in genomes]
        return builder.finish(builder.graph("network", builder.inputs(UNIT_BITS), networks))

    def _network(self, space: DxnnSpace, genome: Genome) -> Network:
        wirings, outputs = _wire(space, genome.topology)
        weights = genome.weights
        nodes = [
            Node(
                "tanh",
                0 if bias is None else round(weights[bias] * ONE),
                tuple(
                    [
                        Link(source, round(weights[gene] * _WEIGHT_ONE), delayed, modulatory)
                        for source, gene, delayed, modulatory in links
                    ]
                ),
                self._rates(weights[rates.start : rates.stop]) if rates else None,
            )
            for bias, links, rates in wirings
        ]
        return Network(tuple(nodes), outputs)

    def _rates(self, genes: list[float]) -> tuple[int, int, int, int, int]:
        a, b, c, d, *_ = [max(-RATE_LIMIT, min(round(gene * ONE), RATE_LIMIT)) for gene in genes] + [0] * 3
        return a, b, c, d, a if self.plasticity == "oja" else 0


@lru_cache(maxsize=64)  # tuning lowers one topology many times
def _wire(space: DxnnSpace, topology: Topology) -> tuple[list[_Wiring], tuple[int, ...]]:
    """Nodes stand in the order of their layers. A link from the same or a later layer is delayed."""
    neurons, first = topology.neurons, len(space.input_groups)
    inputs = sum(map(len, space.input_groups))
    order = sorted(range(len(neurons)), key=lambda index: neurons[index].layer)
    places = {index: place for place, index in enumerate(order)}
    wirings = []
    for index in order:
        layer, _, groups = neurons[index]
        own, links = {}, []
        for source, genes, modulatory in groups:
            if isinstance(source, str):
                own[source] = genes
            elif source < first:
                channels = zip(space.input_groups[source], genes, strict=True)
                links += [(channel, gene, False, modulatory) for channel, gene in channels]
            else:
                delayed = neurons[source - first].layer >= layer
                links.append((inputs + places[source - first], genes.start, delayed, modulatory))
        learns = not space.modulated or any(group.modulatory for group in groups)
        wirings.append(
            _Wiring(own[BIAS].start if BIAS in own else None, links, own.get(RATES) if learns else None)
        )
    return wirings, tuple(places[index] for index in topology.outputs)
