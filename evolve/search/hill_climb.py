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
from .momentum import WithMomentum, random_from_plain, random_to_plain, some_genes

_HALVINGS = 4  # no gene has an age, so each trial draws one


class HillClimb(WithMomentum):
    population: int = Field(default=4, ge=1, le=10_000)  # trials a batch; the best may be kept
    spread: float = Field(default=2 * math.pi, gt=0, le=1000)  # the widest, in the family's step sizes
    rescore: int = Field(default=20, ge=1)  # batches on one set of a random task's trials
    patience: int = Field(default=200, ge=1)  # batches without an accepted trial before a restart

    def start(self, space: Any, seed: int, origin: Any = None) -> Search:
        if not isinstance(space, VectorSpace):
            raise InputError(
                'the search "hill-climb" needs a family with a fixed number of real genes, such as "mlp"; '
                "leave search.algorithm out to use this family's own search"
            )
        check_population(self.population, space)
        return _Climber(self, space, seed, origin)


class _Climber:
    def __init__(self, options: HillClimb, space: VectorSpace, seed: int, origin: Reals | None) -> None:
        self._options, self._space, self._origin, self._rng = options, space, origin, Random(seed)
        ends = itertools.accumulate((math.prod(block.shape) for block in space.blocks.values()), initial=0)
        self._groups = [range(first, end) for first, end in itertools.pairwise(ends) if end > first]
        self._asked: list[tuple[Any, Any]] = []
        self.epoch = 0
        self._begin()

    def _begin(self) -> None:
        rng = np.random.default_rng(self._rng.getrandbits(64))
        self._weights = self._space.start(rng) if self._origin is None else self._origin
        self._changes = np.zeros_like(self._weights)
        self._fitness, self._failures = -math.inf, 0
        self._batches = 0  # of this epoch; the first scores the incumbent alone

    @property
    def batch_size(self) -> int:
        return self._options.population if self._batches else 1

    def ask(self) -> list[Reals]:
        self._asked = [(self._weights.copy(), self._changes.copy()) for _ in range(self.batch_size)]
        if self._batches:
            for weights, changes in self._asked:
                spread = self._options.spread * self._space.step_size * 0.5 ** self._rng.randrange(_HALVINGS)
                genes = some_genes(self._groups, self._rng)
                self._options.perturb(weights, changes, genes, spread, math.inf, self._rng)
        return [weights for weights, _ in self._asked]

    def tell(self, fitness: Reals) -> None:
        best = int(fitness.argmax())
        if self._batches:
            self._failures = 0 if fitness[best] > self._fitness else self._failures + 1
        # A tie moves on, since some families start on a plateau that no single step leaves.
        if fitness[best] >= self._fitness or not self._batches:
            (self._weights, self._changes), self._fitness = self._asked[best], float(fitness[best])
        self._batches = (self._batches + 1) % (self._options.rescore + 1)
        if self._failures >= self._options.patience:
            self._begin()
        self.epoch += self._batches == 0

    def state(self) -> dict[str, Any]:
        return {
            "weights": self._weights,
            "changes": self._changes,
            "fitness": np.asarray(self._fitness),
            "counts": [self.epoch, self._batches, self._failures],
            "rng": random_to_plain(self._rng),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self._weights, self._changes, self._fitness = (
            state["weights"],
            state["changes"],
            float(state["fitness"]),
        )
        self.epoch, self._batches, self._failures = state["counts"]
        self._rng = random_from_plain(state["rng"])
