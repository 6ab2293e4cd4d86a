"""Hill climbing with momentum, for the families with a fixed number of genes."""

import itertools
import math
from random import Random
from typing import Any

import numpy as np
from pydantic import Field

from ...common.errors import InputError
from ..genomes.vector import Reals, VectorSpace, check_population
from .base import Search
from .momentum import WithMomentum, some_genes

_HALVINGS = 4  # no gene has an age, so each trial draws one


class HillClimb(WithMomentum):
    population: int = Field(default=4, ge=1, le=10_000)  # trials a batch; the best may be kept
    spread: float = Field(default=2 * math.pi, gt=0, le=1000)  # the widest, in the family's step sizes
    rescore: int = Field(default=20, ge=1)  # batches on one set of a random task's trials
    patience: int = Field(default=200, ge=1)  # batches without an accepted trial before a restart

    def start(self, space: Any, seed: int, origin: Any = None) -> Search[Any, Any]:
        if not isinstance(space, VectorSpace):
            raise InputError(
                'the search "hill-climb" needs a family with a fixed number of real genes, such as "mlp"; '
                "leave search.algorithm out to use this family's own search"
            )
        check_population(self.population, space)
        return _Climber(self, space, seed, origin)


class _Climber(Search[HillClimb, VectorSpace]):
    epoch: int

    def __init__(self, options: HillClimb, space: VectorSpace, seed: int, origin: Reals | None) -> None:
        ends = itertools.accumulate((math.prod(block.shape) for block in space.blocks.values()), initial=0)
        self._groups = [range(first, end) for first, end in itertools.pairwise(ends) if end > first]
        self.random, self.epoch = Random(seed), 0
        super().__init__(options, space, seed, origin)

    def begin(self) -> None:
        rng = np.random.default_rng(self.random.getrandbits(64))
        self.weights: Any = self.space.start(rng) if self.origin is None else self.origin
        self.changes, self.fitness = np.zeros_like(self.weights), -math.inf
        self.batches = 0  # of this epoch; the first scores the incumbent alone

    @property
    def batch_size(self) -> int:  # type: ignore[override]
        return self.options.population if self.batches else 1

    def ask(self) -> list[Reals]:
        self._asked: list[tuple[Any, Any]] = [
            (self.weights.copy(), self.changes.copy()) for _ in range(self.batch_size)
        ]
        if self.batches:
            for weights, changes in self._asked:
                spread = self.options.spread * self.space.step_size * 0.5 ** self.random.randrange(_HALVINGS)
                genes = some_genes(self._groups, self.random)
                self.options.perturb(weights, changes, genes, spread, math.inf, self.random)
        return [weights for weights, _ in self._asked]

    def tell(self, fitness: Reals) -> None:
        best = int(fitness.argmax())
        is_stuck = self.batches and self.has_stalled(fitness[best] > self.fitness, self.options.patience)
        # A tie moves on, since some families start on a plateau that no single step leaves.
        if fitness[best] >= self.fitness or not self.batches:
            (self.weights, self.changes), self.fitness = self._asked[best], float(fitness[best])
        self.batches = (self.batches + 1) % (self.options.rescore + 1)
        if is_stuck:
            self.restart()
        self.epoch += self.batches == 0
