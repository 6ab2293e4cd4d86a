"""A population of networks as arrays: a connectivity, which relatives share, and each individual's numbers.

Evolution never builds a `Network` link by link. One is made only for an individual that is looked at.
"""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple, Self, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .network import Link, Network, Node

# The role of each parameter of a node.
BIAS, LINK, DELAYED_LINK, GATE, DELAYED_GATE, RATE = range(6)
NO_GENE = -1  # the number is 0


def link_role(delayed: bool, modulatory: bool = False) -> int:
    return LINK + delayed + 2 * modulatory


class NodeTemplate(NamedTuple):
    """A node with the places of its numbers in a genome, instead of the numbers."""

    activation: str
    bias: int
    weights: Sequence[int]
    sources: Sequence[int]  # count the inputs, then the nodes
    roles: Sequence[int]
    rates: Sequence[int] = ()


class Connectivity:
    """The arrays have an entry for each number. Node by node, these are the bias, the links and the rates."""

    def __init__(
        self,
        inputs: int,
        nodes: Sequence[NodeTemplate],
        outputs: Sequence[int],
        repeats: NDArray[np.int64] | int = 0,
    ) -> None:
        self.inputs, self.nodes, self.outputs = inputs, nodes, tuple(outputs)
        self.repeats = repeats  # how many earlier links have the same node, source and role
        genes: list[int] = []
        sources: list[int] = []
        roles: list[int] = []
        for node in nodes:
            genes += [node.bias, *node.weights, *node.rates]
            sources += [0, *node.sources, *range(len(node.rates))]
            roles += [BIAS, *node.roles, *[RATE] * len(node.rates)]
        self.genes, self.sources, self.roles = np.array([genes, sources, roles], np.int64)

    def network(self, numbers: list[int]) -> Network:
        remaining, nodes = iter(numbers), []
        for node in self.nodes:
            bias = next(remaining)
            links = tuple(
                Link(source, next(remaining), role in (DELAYED_LINK, DELAYED_GATE), role >= GATE)
                for source, role in zip(node.sources, node.roles, strict=True)
            )
            rates: Any = tuple(next(remaining) for _ in node.rates)
            nodes.append(Node(node.activation, bias, links, rates or None))
        return Network(tuple(nodes), self.outputs)


def gather(
    connectivities: Sequence[Connectivity], genomes: Sequence[ArrayLike]
) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """The gene and the role of every number of a population, end to end."""
    picked = [
        np.asarray(genome).take(connectivity.genes)
        for connectivity, genome in zip(connectivities, genomes, strict=True)
    ]
    values = np.concatenate(picked)
    values[np.concatenate([connectivity.genes for connectivity in connectivities]) == NO_GENE] = 0
    return values, np.concatenate([connectivity.roles for connectivity in connectivities])


class Networks(Sequence[Network]):
    def __init__(self, connectivities: Sequence[Connectivity], numbers: NDArray[np.int32]) -> None:
        """`numbers` are raw, and lie end to end."""
        self.connectivities, self.numbers = tuple(connectivities), numbers
        self._made: dict[int, Network] = {}

    @classmethod
    def of(cls, networks: Sequence[Network], inputs: int) -> Self:
        if isinstance(networks, cls):
            return networks
        numbers = [
            number
            for network in networks
            for node in network.nodes
            for number in (node.bias, *(link.weight for link in node.links), *(node.rates or ()))
        ]
        return cls([_connectivity_of(network, inputs) for network in networks], np.array(numbers, np.int32))

    @cached_property
    def _starts(self) -> list[int]:
        return np.cumsum([0, *(len(connectivity.genes) for connectivity in self.connectivities)]).tolist()  # type: ignore[no-any-return]

    def __len__(self) -> int:
        return len(self.connectivities)

    @overload
    def __getitem__(self, index: int) -> Network: ...

    @overload
    def __getitem__(self, index: slice) -> Self: ...

    def __getitem__(self, index: int | slice) -> Network | Self:
        chosen = range(len(self))[index]
        if isinstance(chosen, range):
            numbers = self.numbers[self._starts[chosen.start] : self._starts[chosen.stop]]
            return type(self)(self.connectivities[index], numbers)  # type: ignore[arg-type]
        if chosen not in self._made:
            own = self.numbers[self._starts[chosen] : self._starts[chosen + 1]]
            self._made[chosen] = self.connectivities[chosen].network(own.tolist())
        return self._made[chosen]


def _connectivity_of(network: Network, inputs: int) -> Connectivity:
    nodes, repeats = [], []
    for node in network.nodes:
        sources = [link.source for link in node.links]
        roles = [link_role(link.delayed, link.modulatory) for link in node.links]
        rates = [NO_GENE] * len(node.rates or ())
        nodes.append(NodeTemplate(node.activation, NO_GENE, [NO_GENE] * len(roles), sources, roles, rates))
        seen: Counter[tuple[int, int]] = Counter()
        repeats.append(0)
        for link in zip(sources, roles, strict=True):
            repeats.append(seen[link])
            seen[link] += 1
        repeats += [0] * len(rates)
    return Connectivity(inputs, nodes, network.outputs, np.array(repeats, np.int64))
