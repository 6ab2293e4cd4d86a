"""NEAT's genetic algorithm: species that share fitness, crossover by innovation number, growing topologies."""

import math
from dataclasses import dataclass, field
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from ...common.errors import InputError
from ..genomes.neat import Genome, NeatSpace
from ..genomes.neat_variation import GenePool, Innovator
from ..genomes.vector import Reals
from .base import Algorithm, Search

Share = Annotated[float, Field(ge=0, le=1)]
Size = Annotated[float, Field(ge=0, le=1000)]
Indices = NDArray[np.intp]
_KEEPS_ITS_CHAMPION = 5  # the offspring that a species needs for one of them to be its best member, unchanged


class NeatSearch(Algorithm):
    population: int = Field(default=100, ge=2, le=10_000)
    species: int = Field(default=6, ge=1, le=1000)  # the threshold moves to reach this many
    threshold: Size = 3.0
    threshold_step: Size = 0.3
    mismatch_cost: Size = 1.0
    weight_cost: Size = 6.0  # for a mean gap of one `weight_power`
    survival: Share = 0.1
    drop_off: int = Field(default=100, ge=1)  # generations without progress before a species dies
    mutate_only: Share = 0.25
    mate_only: Share = 0.2
    averaging: Share = 0.4
    interspecies: Share = 0.01
    add_node: Share = 0.02
    add_link: Share = 0.1
    weight_mutation: Share = 0.9  # for each genome
    weight_rate: Share | None = None  # for each of its weights
    weight_power: float | None = Field(default=None, ge=1e-6, le=1000)
    power_spread: float = Field(default=20.0, ge=1, le=1000)  # a genome's power is divided by up to this
    initial_weight: Size = 0.02  # as a share of `weight_power`
    patience: int = Field(default=100, ge=1)  # generations without progress before a restart

    def start(self, space: Any, seed: int, origin: Any = None) -> Search[Any, Any]:
        if not isinstance(space, NeatSpace):
            raise InputError('the search "neat" needs controller.family = "neat" or "hyperneat"')
        return _Population(self, space, seed, origin)


@dataclass
class _Species:
    representative: Genome
    best: float = -math.inf
    stalled: int = 0
    members: Indices = field(default_factory=lambda: np.zeros(0, np.intp))  # the fittest first


class _Population(Search[NeatSearch, NeatSpace]):
    def begin(self) -> None:
        options, space = self.options, self.space
        self.batch_size = options.population
        self._power = options.weight_power or space.weight_power
        self._rate = space.weight_rate if options.weight_rate is None else options.weight_rate
        self._genomes = self._first_generation()
        topology = self._genomes[0].topology
        self._species: list[_Species] = []
        self.threshold = options.threshold
        used = max(topology.links[-1].innovation, *topology.places)
        self.next_number = max(len(topology.links) + topology.inputs, used) + 1

    def _first_generation(self) -> list[Genome]:
        spread, origin = self.options.initial_weight * self._power, self.origin
        if origin is None:
            return self.space.first_generation(self.batch_size, spread, self.rng)
        copies = self.batch_size - 1
        pool = GenePool([origin] * copies)
        pool.perturb(np.ones(copies), np.full(copies, spread), self.space.weight_limit, self.rng)
        return [origin, *(Genome(origin.topology, weights) for weights in pool.split())]

    def ask(self) -> list[Genome]:
        return self._genomes

    def tell(self, fitness: Reals) -> None:
        if self.has_stalled(self.sets_record(float(fitness.max())), self.options.patience):
            self.restart()
            return
        self._speciate(fitness)
        counts = self._offspring_counts(fitness)
        self._species = [species for species, count in zip(self._species, counts, strict=True) if count]
        counts = counts[counts > 0]
        fittest = fitness.argmax()
        keeps = (counts >= _KEEPS_ITS_CHAMPION) | [species.members[0] == fittest for species in self._species]
        champions = [
            species.representative for species, keep in zip(self._species, keeps, strict=True) if keep
        ]
        self._genomes = champions + self._breed(counts - keeps, fitness)

    def _speciate(self, fitness: Reals) -> None:
        """A genome joins the first species whose last champion is near, or founds a new one."""
        options, free = self.options, np.argsort(-fitness, kind="stable")
        pool = GenePool([self._genomes[index] for index in free])
        old, self._species = iter(self._species), []
        while len(free):
            species = next(old, None) or _Species(self._genomes[free[0]])
            distances = pool.distances(
                species.representative, options.mismatch_cost, options.weight_cost / self._power
            )
            near = distances <= self.threshold
            species.members, free = free[near], free[~near]
            if len(species.members):
                pool.keep(~near)
                best = float(fitness[species.members[0]])
                species.stalled = 0 if best > species.best else species.stalled + 1
                species.best = max(species.best, best)
                species.representative = self._genomes[species.members[0]]
                self._species.append(species)
        step = options.threshold_step * float(np.sign(len(self._species) - options.species))
        self.threshold = max(self.threshold + step, options.threshold_step)

    def _offspring_counts(self, fitness: Reals) -> Indices:
        """In proportion to each species' mean rank, so that any scale of fitness works."""
        ranks = np.sort(fitness).searchsorted(fitness) + 1.0
        shares = np.array([ranks[species.members].mean() for species in self._species])
        leads = np.array([species.members[0] == fitness.argmax() for species in self._species])
        shares *= leads | [species.stalled < self.options.drop_off for species in self._species]
        ends = np.rint(shares.cumsum() / shares.sum() * (self.batch_size - 1)).astype(np.intp)
        counts: Indices = np.diff(ends, prepend=0) + leads  # the fittest genome always has a place
        return counts

    def _parents(self, counts: Indices) -> Indices:
        survivors = [s.members[: int(self.options.survival * len(s.members)) + 1] for s in self._species]
        sizes = np.array([len(members) for members in survivors])
        picks = (sizes.cumsum() - sizes).repeat(counts) + self.rng.integers(sizes.repeat(counts))
        return np.concatenate(survivors)[picks]  # type: ignore[no-any-return]

    def _breed(self, counts: Indices, fitness: Reals) -> list[Genome]:
        options, rng, size = self.options, self.rng, int(counts.sum())
        if not size:
            return []

        def chance(probability: float) -> NDArray[np.bool_]:
            return rng.random(size) < probability

        mothers, fathers = self._parents(counts), self._parents(counts)
        champions = rng.choice([species.members[0] for species in self._species], size)
        fathers = np.where(chance(options.interspecies), champions, fathers)
        fathers = np.where(chance(options.mutate_only), mothers, fathers)
        fitter = np.where(fitness[fathers] > fitness[mothers], fathers, mothers)
        parents = [self._genomes[index] for index in fitter]
        pool = GenePool(parents)
        mates = GenePool([self._genomes[index] for index in mothers + fathers - fitter])
        pool.cross(mates, chance(options.averaging), rng)

        mutated = (mothers == fathers) | ~chance(options.mate_only)
        new_node = mutated & chance(options.add_node)
        new_link = mutated & ~new_node & chance(options.add_link)
        perturbed = mutated & ~new_node & ~new_link & chance(options.weight_mutation)
        powers = self._power / options.power_spread ** rng.random(size)
        pool.perturb(perturbed * self._rate, powers, self.space.weight_limit, rng)
        children = list(map(Genome, [parent.topology for parent in parents], pool.split(), strict=True))

        innovator = Innovator(self.space, rng, self.next_number)
        for index in np.flatnonzero(new_node):
            children[index] = innovator.add_node(children[index])
        for index in np.flatnonzero(new_link):
            children[index] = innovator.add_link(children[index], rng.uniform(-1, 1) * powers[index])
        self.next_number = innovator.next_number
        return children

    def state(self) -> dict[str, Any]:
        genomes = self._genomes + [species.representative for species in self._species]
        topologies: dict[Any, int] = {}
        shapes = [topologies.setdefault(genome.topology, len(topologies)) for genome in genomes]
        return super().state() | {
            "topologies": [self.space.topology_to_plain(topology) for topology in topologies],
            "shapes": shapes,
            "weights": GenePool(genomes).weights,
            "species_best": np.array([species.best for species in self._species]),
            "species_stalled": [species.stalled for species in self._species],
        }

    def restore(self, state: dict[str, Any]) -> None:
        rest = dict(state)
        distinct = [self.space.topology_from_plain(data) for data in rest.pop("topologies")]
        topologies = [distinct[shape] for shape in rest.pop("shapes")]
        ends = np.cumsum([len(topology.links) for topology in topologies])
        genomes = list(map(Genome, topologies, np.split(rest.pop("weights"), ends[:-1]), strict=True))
        self._genomes, representatives = genomes[: self.batch_size], genomes[self.batch_size :]
        records = rest.pop("species_best").tolist(), rest.pop("species_stalled")
        self._species = list(map(_Species, representatives, *records, strict=True))
        super().restore(rest)
