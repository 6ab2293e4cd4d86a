"""The genetic algorithm of hormone systems: tournaments, two-point crossover, sparse mutation, restarts."""

import math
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

    def start(self, space: Any, seed: int, origin: Any = None) -> Search:
        if not isinstance(space, HormoneSpace):
            raise InputError('hormone-ga needs controller.family = "ahhs"')
        return _Population(self, space, seed, origin)


class _Population:
    """The parents are the last children and the elites before them, best first. Elites keep their score."""

    def __init__(self, options: HormoneGa, space: HormoneSpace, seed: int, origin: Reals | None) -> None:
        self._options, self._space, self._origin = options, space, origin
        self._rng = np.random.default_rng(seed)
        self.batch_size = options.population
        self._begin()

    def _begin(self) -> None:
        self._parents, self._fitness = np.zeros((0, self._space.size)), np.zeros(0)
        self._record, self._stalled = -math.inf, 0

    def ask(self) -> Any:
        if len(self._parents):
            self._children = self._mutated(self._crossed(self._chosen(), self._chosen()))
        elif self._origin is None:
            self._children = self._space.start(self._rng, self.batch_size)
        else:
            copies = np.tile(self._origin, (self.batch_size - 1, 1))
            self._children = np.vstack([self._origin, self._mutated(copies)])
        return self._children

    def tell(self, fitness: NDArray[np.float64]) -> None:
        elites = self._options.elites
        # Children come first, so that they win ties and the population can drift across a plateau.
        scores = np.concatenate([fitness, self._fitness[:elites]])
        order = np.argsort(-scores, kind="stable")
        self._parents = np.concatenate([self._children, self._parents[:elites]])[order]
        self._fitness = scores[order]
        best = float(self._fitness[0])
        self._stalled += 1
        if best - PROGRESS * abs(best) > self._record:
            self._record, self._stalled = best, 0
        if self._stalled >= self._options.patience:
            self._begin()

    def _chosen(self) -> Reals:
        rivals = self._rng.integers(len(self._parents), size=(self.batch_size, self._options.tournament))
        return self._parents[rivals.min(axis=1)]

    def _crossed(self, mothers: Reals, fathers: Reals) -> Reals:
        count, size = mothers.shape
        first, end = np.sort(self._rng.integers(size + 1, size=(2, count, 1)), axis=0)
        mated = self._rng.random((count, 1)) < self._options.crossover_rate
        return np.where(mated & (first <= np.arange(size)) & (np.arange(size) < end), fathers, mothers)

    def _mutated(self, genes: Reals) -> Reals:
        rng, options = self._rng, self._options
        steps = options.mutation_step * 10 ** -rng.uniform(0, STEP_DECADES, (len(genes), 1))
        moved = (genes + steps * rng.standard_normal(genes.shape)).clip(0, 1)
        # A redrawn index is a large change, so a child that takes small steps seldom gets one.
        is_index = self._space.is_index
        hit = rng.random(genes.shape) < options.mutation_rate * np.where(is_index, steps, 1.0)
        return np.where(hit, np.where(is_index, rng.random(genes.shape), moved), genes)

    def state(self) -> dict[str, Any]:
        return {
            "parents": self._parents,
            "fitness": self._fitness,
            "record": np.asarray(self._record),
            "stalled": self._stalled,
            "rng": self._rng.bit_generator.state,
        }

    def restore(self, state: dict[str, Any]) -> None:
        self._parents, self._fitness = state["parents"], state["fitness"]
        self._record, self._stalled = float(state["record"]), state["stalled"]
        self._rng.bit_generator.state = state["rng"]
