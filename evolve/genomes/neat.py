"""NEAT genomes: a topology, which relatives share, and one weight for each of its links.

Nodes are numbered: the inputs, the constant 1, the outputs, then hidden nodes as evolution invents them.
"""

import itertools
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .vector import Reals


class NodeGene(NamedTuple):
    number: int
    activation: str


class LinkGene(NamedTuple):
    innovation: int
    source: int
    target: int
    enabled: bool = True


class Unit(NamedTuple):
    """A node that reaches an output, with its enabled links. `genes` index the genome's weights."""

    activation: str
    bias_gene: int | None
    genes: tuple[int, ...]
    sources: tuple[int, ...]  # count the inputs, then the units
    delayed: tuple[bool, ...]


@dataclass(frozen=True)
class Topology:
    inputs: int
    outputs: int
    nodes: tuple[NodeGene, ...]  # in the order of computation: hidden nodes, then the outputs
    links: tuple[LinkGene, ...]  # by rising innovation number

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        return hash(self.links)

    @property
    def hidden(self) -> int:
        return len(self.nodes) - self.outputs

    @cached_property
    def innovations(self) -> NDArray[np.int64]:
        return np.array([link.innovation for link in self.links], np.int64)

    @cached_property
    def places(self) -> dict[int, int]:
        """Where each node stands in `nodes`."""
        return {node.number: place for place, node in enumerate(self.nodes)}

    def is_recurrent(self, source: int, target: int) -> bool:
        """A link from an output, or from a node that is not computed yet, carries the last step's value."""
        return self.places.get(source, -1) >= min(self.places[target], self.hidden)

    @cached_property
    def units(self) -> tuple[Unit, ...]:
        """The network that the genome expresses. The outputs come last."""
        feeds: dict[int, dict[int, int]] = {node.number: {} for node in self.nodes}
        for gene, (_, source, target, enabled) in enumerate(self.links):
            if enabled:
                feeds[target][source] = gene
        pending = [node.number for node in self.nodes[self.hidden :]]
        needed = set(pending)
        while pending:
            found = (feeds[pending.pop()].keys() & feeds.keys()) - needed
            needed |= found
            pending += found
        kept = [node for node in self.nodes if node.number in needed]
        index = {node.number: self.inputs + place for place, node in enumerate(kept)}
        first_output = self.inputs + len(kept) - self.outputs
        units = []
        for number, activation in kept:
            bias_gene = feeds[number].pop(self.inputs, None)
            sources = tuple([index.get(source, source) for source in feeds[number]])
            first_delayed = min(index[number], first_output)
            delayed = tuple([source >= first_delayed for source in sources])
            units.append(Unit(activation, bias_gene, tuple(feeds[number].values()), sources, delayed))
        return tuple(units)


class Genome(NamedTuple):
    topology: Topology
    weights: Reals


class Ridges(NamedTuple):
    """Gaussian nodes for the first generation, each with its crest through one of `points`."""

    nodes: int
    points: Reals  # (point, input)
    steepness: float


@dataclass(frozen=True)
class NeatSpace:
    inputs: int
    outputs: int
    output_activation: str
    hidden_activations: tuple[str, ...]
    recurrent: bool
    max_hidden: int
    weight_limit: float
    weight_power: float  # the size of a weight mutation that suits the family
    weight_rate: float  # and the share of the weights that it moves
    ridges: Ridges | None = None

    def first_topology(self) -> Topology:
        """Every input, and the constant, linked to every node, and every hidden node to every output."""
        numbers = itertools.count(self.inputs + 1)
        outputs = [NodeGene(next(numbers), self.output_activation) for _ in range(self.outputs)]
        hidden = [NodeGene(next(numbers), "gaussian") for _ in range(self.ridges.nodes if self.ridges else 0)]
        ends = [(source, node.number) for node in hidden + outputs for source in range(self.inputs + 1)]
        ends += [(source.number, target.number) for target in outputs for source in hidden]
        links = tuple(LinkGene(innovation, *pair) for innovation, pair in enumerate(ends))
        return Topology(self.inputs, self.outputs, (*hidden, *outputs), links)

    def first_generation(self, size: int, spread: float, rng: np.random.Generator) -> list[Genome]:
        """All get the same weights into the hidden nodes, so that crossover mixes like with like."""
        topology = self.first_topology()
        weights = rng.uniform(-spread, spread, (size, len(topology.links)))
        if self.ridges:
            nodes, points, steepness = self.ridges
            crests = points[np.resize(rng.permutation(len(points)), nodes)]
            slopes = rng.uniform(-steepness, steepness, crests.shape)
            shared = np.column_stack([slopes, -(slopes * crests).sum(axis=1)]).ravel()
            weights[:, : len(shared)] = shared
        return [Genome(topology, row) for row in weights.clip(-self.weight_limit, self.weight_limit)]

    def to_plain(self, genome: Genome) -> Any:
        genes = {key: list(map(list, rows)) for key, rows in self.topology_to_plain(genome.topology).items()}
        return {**genes, "weights": genome.weights.tolist()}

    def from_plain(self, data: Any) -> Genome:
        return Genome(self.topology_from_plain(data), np.array(data["weights"], np.float64))

    def topology_to_plain(self, topology: Topology) -> dict[str, Any]:
        return {"nodes": topology.nodes, "links": topology.links}

    def topology_from_plain(self, data: Any) -> Topology:
        nodes, links = map(NodeGene._make, data["nodes"]), map(LinkGene._make, data["links"])
        return Topology(self.inputs, self.outputs, tuple(nodes), tuple(links))
