"""The genetic algorithm of hormone systems: tournaments, two-point crossover, sparse mutation, restarts."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from ...common.errors import InputError
from ..genomes.hormones import HormoneSpace
from ..genomes.vector import Reals
from .base import Algorithm, Search

STEP_DECADES = 1.0  # each child's step lies this many powers of ten, at most, below `mutation_step`
PROGRESS = 0.02  # the relative gain in fitness that puts off a restart


class HormoneGa(Algorithm):
    population: int = Field(default=64, ge=2, le=10_000)
    elites: int = Field(default=3, ge=0, le=10_000)
    tournament: int = Field(default=8, ge=1, le=1000)
    crossover_rate: float = Field(default=0.5, ge=0, le=1)
    mutation_rate: float = Field(default=0.1, gt=0, le=1)
    mutation_step: float = Field(default=0.5, gt=0, le=1)
    patience: int = Field(default=100, ge=1)  # generations without progress before a restart

    def start(self, space: Any, seed: int, origin: Any = None) -> Search[Any, Any]:
        if not isinstance(space, HormoneSpace):
            raise InputError('hormone-ga needs controller.family = "ahhs"')
        return _Population(self, space, seed, origin)


class _Population(Search[HormoneGa, HormoneSpace]):
    """The parents are the last children and the elites before them, best first. Elites keep their score."""

    def begin(self) -> None:
        self.batch_size = self.options.population
        self.parents: Reals = np.zeros((0, self.space.size))
        self.fitness: Reals = np.zeros(0)

    def ask(self) -> Any:
        if len(self.parents):
            self._children = self._mutated(self._crossed(self._chosen(), self._chosen()))
        elif self.origin is None:
            self._children = self.space.start(self.rng, self.batch_size)
        else:
            copies = np.tile(self.origin, (self.batch_size - 1, 1))
            self._children = np.vstack([self.origin, self._mutated(copies)])
        return self._children

    def tell(self, fitness: NDArray[np.float64]) -> None:
        elites = self.options.elites
        # Children come first, so that they win ties and the population can drift across a plateau.
        scores = np.concatenate([fitness, self.fitness[:elites]])
        order = np.argsort(-scores, kind="stable")
        self.parents = np.concatenate([self._children, self.parents[:elites]])[order]
        self.fitness = scores[order]
        if self.has_stalled(self.sets_record(float(self.fitness[0]), PROGRESS), self.options.patience):
            self.restart()

    def _chosen(self) -> Reals:
        rivals = self.rng.integers(len(self.parents), size=(self.batch_size, self.options.tournament))
        return self.parents[rivals.min(axis=1)]

    def _crossed(self, mothers: Reals, fathers: Reals) -> Reals:
        count, size = mothers.shape
        first, end = np.sort(self.rng.integers(size + 1, size=(2, count, 1)), axis=0)
        mated = self.rng.random((count, 1)) < self.options.crossover_rate
        return np.where(mated & (first <= np.arange(size)) & (np.arange(size) < end), fathers, mothers)

    def _mutated(self, genes: Reals) -> Reals:
        rng, options = self.rng, self.options
        steps = options.mutation_step * 10 ** -rng.uniform(0, STEP_DECADES, (len(genes), 1))
        moved = (genes + steps * rng.standard_normal(genes.shape)).clip(0, 1)
        # A redrawn index is a large change, so a child that takes small steps seldom gets one.
        is_index = self.space.is_index
        hit = rng.random(genes.shape) < options.mutation_rate * np.where(is_index, steps, 1.0)
        return np.where(hit, np.where(is_index, rng.random(genes.shape), moved), genes)
