"""How NEAT genomes are compared, crossed and mutated. Weights are handled for a whole population at once."""

import bisect
import itertools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from .neat import Genome, LinkGene, NeatSpace, NodeGene, Topology
from .vector import Reals

_LINK_ATTEMPTS = 20
_NUMBER_BITS = 40  # of an innovation or a node


class GenePool:
    """The link genes of many genomes, end to end."""

    def __init__(self, genomes: Sequence[Genome]) -> None:
        self.sizes = np.array([len(genome.weights) for genome in genomes])
        self.innovations = np.concatenate([genome.topology.innovations for genome in genomes])
        self.weights: Reals = np.concatenate([genome.weights for genome in genomes])

    @property
    def owners(self) -> NDArray[np.intp]:
        return np.arange(len(self.sizes)).repeat(self.sizes)

    def keep(self, genomes: NDArray[np.bool_]) -> None:
        genes = genomes.repeat(self.sizes)
        self.sizes, self.innovations, self.weights = (
            self.sizes[genomes],
            self.innovations[genes],
            self.weights[genes],
        )

    def distances(self, other: Genome, mismatch_cost: float, weight_cost: float) -> Reals:
        """For each genome: the genes that only one of the two has, and the mean gap of the shared weights."""
        places, found = _find(other.topology.innovations, self.innovations)
        # Never 0: the first genes are common to all.
        shared = np.add.reduceat(found, self.sizes.cumsum() - self.sizes, dtype=np.intp)
        gaps = np.bincount(self.owners, found * np.abs(self.weights - other.weights[places]))
        mismatches = self.sizes + len(other.weights) - 2 * shared
        distances: Reals = mismatch_cost * mismatches + weight_cost * gaps / shared
        return distances

    def cross(self, mates: GenePool, averaged: NDArray[np.bool_], rng: np.random.Generator) -> None:
        """A gene that the genome's mate has too gets either weight or, in an `averaged` genome, their mean."""
        places, found = _find(mates._keys(), self._keys())
        share = np.where(averaged.repeat(self.sizes), 0.5, rng.random(len(found)) < 0.5) * found
        self.weights = (1 - share) * self.weights + share * mates.weights[places]

    def perturb(self, rates: Reals, powers: Reals, limit: float, rng: np.random.Generator) -> None:
        """Each weight moves with its genome's rate, uniformly by up to its genome's power."""
        chosen = rng.random(len(self.weights)) < rates.repeat(self.sizes)
        steps = rng.uniform(-1, 1, len(chosen)) * powers.repeat(self.sizes)
        self.weights = (self.weights + chosen * steps).clip(-limit, limit)

    def split(self) -> list[Reals]:
        ends = itertools.pairwise([0, *self.sizes.cumsum().tolist()])
        return [self.weights[first:end].copy() for first, end in ends]

    def _keys(self) -> NDArray[np.int64]:
        return self.owners << _NUMBER_BITS | self.innovations


def _find(
    ordered: NDArray[np.int64], wanted: NDArray[np.int64]
) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
    places = ordered[:-1].searchsorted(wanted)
    return places, ordered[places] == wanted


class Innovator:
    """One generation's structural mutations. The same change gets the same numbers in every genome.

    A change that is impossible leaves the genome as it was. No genome may have one link split twice.
    """

    def __init__(self, space: NeatSpace, rng: np.random.Generator, next_number: int) -> None:
        self._space, self._rng, self.next_number = space, rng, next_number
        self._numbers: dict[tuple[object, ...], int] = {}

    def add_link(self, genome: Genome, weight: float) -> Genome:
        """Links two nodes, or enables their disabled link with the new weight."""
        topology = genome.topology
        # One integer for both ends: thousands of new pairs would set off the garbage collector.
        present = {
            link.source << _NUMBER_BITS | link.target: gene for gene, link in enumerate(topology.links)
        }
        targets = [node.number for node in topology.nodes]
        sources = [*range(topology.inputs + 1), *targets]
        for _ in range(_LINK_ATTEMPTS):
            ends = self._pick(sources), self._pick(targets)
            if not self._space.recurrent and topology.is_recurrent(*ends):
                continue
            gene = present.get(ends[0] << _NUMBER_BITS | ends[1])
            if gene is None:
                return self._with_link(genome, *ends, weight)
            if not topology.links[gene].enabled:
                weights = genome.weights.copy()
                weights[gene] = weight
                return Genome(_switched(topology, gene, enabled=True), weights)
        return genome

    def add_node(self, genome: Genome) -> Genome:
        """Splits a link: weight 1 leads into the new node, and the old weight out of it."""
        topology = genome.topology
        genes = [
            g for g, link in enumerate(topology.links) if link.enabled and link.source != topology.inputs
        ]
        if topology.hidden >= self._space.max_hidden or not genes:
            return genome
        gene = self._pick(genes)
        innovation, source, target, _ = topology.links[gene]
        activation = self._pick(self._space.hidden_activations)
        node = NodeGene(self._number("node", innovation, activation), activation)
        # Standing before the target, and after the source if that is earlier, it adds no step of delay.
        last = min(topology.places[target], topology.hidden)
        place = self._pick(range(min(topology.places.get(source, -1) + 1, last), last + 1))
        nodes = (*topology.nodes[:place], node, *topology.nodes[place:])
        split = Genome(replace(_switched(topology, gene, enabled=False), nodes=nodes), genome.weights)
        split = self._with_link(split, source, node.number, 1.0)
        return self._with_link(split, node.number, target, genome.weights[gene])

    def _with_link(self, genome: Genome, source: int, target: int, weight: float) -> Genome:
        link, links = LinkGene(self._number("link", source, target), source, target), genome.topology.links
        at = bisect.bisect(links, link)
        weights = np.concatenate([genome.weights[:at], [weight], genome.weights[at:]])
        return Genome(replace(genome.topology, links=(*links[:at], link, *links[at:])), weights)

    def _number(self, *change: object) -> int:
        if change not in self._numbers:
            self._numbers[change] = self.next_number
            self.next_number += 1
        return self._numbers[change]

    def _pick[Item](self, items: Sequence[Item]) -> Item:
        return items[int(self._rng.random() * len(items))]


def _switched(topology: Topology, gene: int, *, enabled: bool) -> Topology:
    links = list(topology.links)
    links[gene] = links[gene]._replace(enabled=enabled)
    return replace(topology, links=tuple(links))
