"""A natural evolution strategy for noisy fitness: mirrored samples, a spread for each gene, and a cooling step size.

CMA-ES takes its step size from the path of its mean, which noise can send either way. Here it follows a schedule.
"""

import math
from typing import Any

import numpy as np
from pydantic import Field

from ...common.errors import InputError
from ..genomes.vector import Reals, VectorSpace, check_population
from .base import WARM_STEP, Algorithm, Search

_SHAPE_LIMIT = math.log(4)  # no gene's spread lies further from the step size than this factor
_LEAST_SHARE = 0.1  # of the first step size


class NaturalEs(Algorithm):
    population: int = Field(default=32, ge=4, le=10_000, multiple_of=2)
    step_size: float | None = Field(default=None, gt=0, le=1000)
    halving: int = Field(default=400, ge=1)  # generations until the step size is half of its first
    learning_rate: float = Field(default=0.13, gt=0, le=10)  # each gene's move in a generation, in spreads
    shape_rate: float = Field(default=0.02, ge=0, le=1)  # how fast the genes' spreads part from each other

    def start(self, space: Any, seed: int, origin: Any = None) -> Search[Any, Any]:
        if not isinstance(space, VectorSpace):
            raise InputError("natural-es needs a family with a fixed number of real genes")
        check_population(self.population, space)
        return _Mirrored(self, space, seed, origin)


class _Mirrored(Search[NaturalEs, VectorSpace]):
    def begin(self) -> None:
        self.batch_size, self.generation = self.options.population, 0
        self.mean = self.space.start(self.rng) if self.origin is None else self.origin.copy()
        self.shape = np.zeros(self.space.size)  # the logarithm of each gene's spread over the step size

    def best_guess(self) -> Reals:
        return np.array(self.mean)

    def ask(self) -> Reals:
        self._noise = self.rng.standard_normal((self.batch_size // 2, self.space.size))
        return np.array(self.mean + self._spreads() * np.vstack([self._noise, -self._noise]))

    def tell(self, fitness: Reals) -> None:
        """Within a pair, the difference shows the slope, and the sum how much the genes' spread costs."""
        ordered = np.sort(fitness)
        ranks = np.searchsorted(ordered, fitness, "left") + np.searchsorted(
            ordered, fitness, "right"
        )  # ties share
        ahead, behind = np.split(ranks - ranks.mean(), 2)
        self.mean = self.mean + self.options.learning_rate * self._spreads() * (
            _unit(ahead - behind) @ self._noise
        )
        shape = self.shape + self.options.shape_rate * (_unit(ahead + behind) @ (self._noise**2 - 1))
        self.shape = (shape - shape.mean()).clip(-_SHAPE_LIMIT, _SHAPE_LIMIT)
        self.generation += 1

    def _spreads(self) -> Reals:
        first = self.options.step_size or self.space.step_size * (1 if self.origin is None else WARM_STEP)
        return np.array(
            first * max(1 / (1 + self.generation / self.options.halving), _LEAST_SHARE) * np.exp(self.shape)
        )


def _unit(weights: Reals) -> Reals:
    return weights / (float(np.linalg.norm(weights)) or 1.0)
