"""What DXNN's two searches share: a hall of fame that breeds each generation, and annealed perturbation."""

import math
from abc import abstractmethod
from dataclasses import dataclass
from random import Random
from typing import Any

import numpy as np
from pydantic import Field

from ...common.errors import InputError
from ..genomes.dxnn import DxnnSpace, Genome
from ..genomes.dxnn_growth import Draft, first_genome
from ..genomes.vector import Reals, VectorSpace
from .base import Search
from .momentum import WithMomentum, some, some_genes


class DxnnSearch(WithMomentum):
    population: int = Field(default=10, ge=1, le=10_000)
    spread: float = Field(default=math.pi, gt=0, le=100)  # of a new neuron's steps
    patience: int = Field(default=40, ge=0)  # generations without progress before a restart; 0 for never

    def start(self, space: Any, seed: int, origin: Any = None) -> Search[Any, Any]:
        if not isinstance(space, DxnnSpace):
            other = '"hill-climb"' if isinstance(space, VectorSpace) else "the family's own search"
            raise InputError(
                'the searches "memetic" and "genetic" grow DXNN networks, which this family does not have; '
                f'set controller.family = "dxnn", or use {other}'
            )
        return _Population(self, space, seed, origin)

    @abstractmethod
    def failures_allowed(self, genome: Genome) -> int:
        """Tuning ends after this many rejected trials in a row."""

    @abstractmethod
    def mutate(self, draft: Draft, space: DxnnSpace, rng: Random) -> None: ...

    def perturb_young(self, genome: Genome, space: DxnnSpace, rng: Random) -> None:
        """In place. The older a neuron is, the more rarely it is picked, and the smaller its steps are."""
        ages, oldest = genome.topology.ages, 1 / math.sqrt(1 - rng.random())
        young = [index for index, age in enumerate(ages) if age <= oldest]
        picked = (some(young, rng) or [rng.choice(young)]) if young else [0]
        for index in picked:
            spread = self.spread * 0.5 ** ages[index] if young else self.spread
            genes = some_genes(genome.topology.gene_groups[index], rng)
            self.perturb(genome.weights, genome.changes, genes, spread, space.weight_limit, rng)


@dataclass
class _Agent:
    genome: Genome
    fitness: float = -math.inf
    failures: int = -1  # until it has been scored


class _Population(Search[DxnnSearch, DxnnSpace]):
    """A generation's agents are tuned side by side, and all its evaluations face the same trials."""

    epoch: int

    def __init__(self, options: DxnnSearch, space: DxnnSpace, seed: int, origin: Genome | None) -> None:
        self.random, self.epoch, self.patience = Random(seed), 0, options.patience
        super().__init__(options, space, seed, origin)

    def begin(self) -> None:
        self._hall: dict[int, _Agent] = {}  # the best agent for each number of neurons
        count, origin = self.options.population, self.origin
        if origin is None:
            genomes = [first_genome(self.space, self.random) for _ in range(count)]
        else:
            genomes = [origin, *(self._offspring(origin) for _ in range(count - 1))]
        self._agents = [_Agent(genome) for genome in genomes]

    @property
    def batch_size(self) -> int:  # type: ignore[override]
        return len(self._agents)

    def ask(self) -> list[Genome]:
        self._asked = [
            agent.genome if agent.failures < 0 else self._trial(agent.genome) for agent in self._agents
        ]
        return self._asked

    def _trial(self, genome: Genome) -> Genome:
        trial = Genome(genome.topology, genome.weights.copy(), genome.changes.copy())
        self.options.perturb_young(trial, self.space, self.random)
        return trial

    def tell(self, fitness: Reals) -> None:
        scored, self._agents = zip(self._agents, self._asked, fitness.tolist(), strict=True), []
        for agent, genome, score in scored:
            if score > agent.fitness:
                agent.genome, agent.fitness, agent.failures = genome, score, 0
            else:
                agent.failures += 1
            if agent.failures < self.options.failures_allowed(agent.genome):
                self._agents.append(agent)
            else:
                self._enter(agent)
        if not self._agents:
            self.epoch += 1
            if not self._hall:
                self.restart()
            elif self.has_stalled(False, self.patience + 1) and self.patience:
                self.patience *= 2  # so that a task that needs long runs gets them in the end
                self.restart()
            else:
                self._agents = [_Agent(self._offspring(parent.genome)) for parent in self._parents()]

    def _enter(self, agent: _Agent) -> None:
        size = len(agent.genome.topology.neurons)
        if agent.fitness > (self._hall[size].fitness if size in self._hall else -math.inf):
            if all(agent.fitness > other.fitness for other in self._hall.values()):
                self.stalled = 0
            self._hall[size] = agent

    def _parents(self) -> list[_Agent]:
        """In proportion to fitness for each neuron. If any fitness is negative, the lowest counts as 0."""
        floor = min(0.0, *(agent.fitness for agent in self._hall.values()))
        shares = [(agent.fitness - floor) / size for size, agent in self._hall.items()]
        usable = 0 < sum(shares) < math.inf
        return self.random.choices(
            list(self._hall.values()), shares if usable else None, k=self.options.population
        )

    def _offspring(self, parent: Genome) -> Genome:
        draft = Draft(self.space, parent, self.random)
        for _ in range(self.random.randint(1, round(math.sqrt(len(parent.topology.neurons))))):
            self.options.mutate(draft, self.space, self.random)
        return draft.genome()

    def state(self) -> dict[str, Any]:
        agents = [*self._agents, *self._hall.values()]
        return super().state() | {
            "genomes": [self.space.to_plain(agent.genome) for agent in agents],
            "fitness": np.array([agent.fitness for agent in agents]),
            "failures": [agent.failures for agent in agents],
            "tuning": len(self._agents),
        }

    def restore(self, state: dict[str, Any]) -> None:
        rest = dict(state)
        genomes, tuning = map(self.space.from_plain, rest.pop("genomes")), rest.pop("tuning")
        agents = list(map(_Agent, genomes, rest.pop("fitness").tolist(), rest.pop("failures"), strict=True))
        self._agents = agents[:tuning]
        self._hall = {len(agent.genome.topology.neurons): agent for agent in agents[tuning:]}
        super().restore(rest)
