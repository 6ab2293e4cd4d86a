"""CMA-ES, with a full or a diagonal covariance, restarted with a growing population when it stalls."""

import math
from typing import Any, ClassVar

import numpy as np
import psutil
from pydantic import Field

from ...common.errors import InputError
from ..genomes.vector import MAX_BATCH_GENES, Reals, VectorSpace, check_population
from .base import WARM_STEP, Algorithm, Search
from .pycma import Strategy

MAX_POPULATION = 10_000
_MATRIX_COPIES = 6  # the covariance, its factor, their successors, and a checkpoint
_SPREAD_RANGE = (1e-4, 1e3)  # relative to the start; beyond it all samples round or clip to one controller


class CmaEs(Algorithm):
    diagonal: ClassVar[bool] = False

    population: int | None = Field(default=None, ge=6, le=MAX_POPULATION)
    step_size: float | None = Field(default=None, gt=0, le=1000)
    cooling: float | None = Field(default=None, ge=0, le=0.5)
    patience: int = Field(default=400, ge=1)  # generations without progress before a restart
    population_growth: float = Field(default=2.0, ge=1, le=10)

    def start(self, space: Any, seed: int, origin: Any = None) -> Search[Any, Any]:
        if not isinstance(space, VectorSpace):
            raise InputError("CMA-ES needs a family with a fixed number of real genes")
        needed, present = _MATRIX_COPIES * 8 * space.size**2, psutil.virtual_memory().total
        if not self.diagonal and needed > present / 2:
            raise InputError(
                f"a full covariance of {space.size:,} genes needs {needed / 1e9:,.1f} GB, over half of this "
                f'machine\'s {present / 1e9:.1f} GB; set search.algorithm = "sep-cma-es"'
            )
        check_population(self.population or 0, space)
        return _Restarting(self, space, seed, origin)


class SepCmaEs(CmaEs):
    diagonal: ClassVar[bool] = True


class _Restarting(Search[CmaEs, VectorSpace]):
    def __init__(self, options: CmaEs, space: VectorSpace, seed: int, origin: Reals | None) -> None:
        self._cooling = space.cooling if options.cooling is None else options.cooling
        self._step_size = options.step_size or space.step_size * (1 if origin is None else WARM_STEP)
        self.batch_size = options.population or space.population or 4 + int(3 * math.log(max(space.size, 2)))
        super().__init__(options, space, seed, origin)

    def begin(self) -> None:
        mean = self.space.start(self.rng) if self.origin is None else self.origin.copy()
        self._strategy = Strategy(mean, self._step_size, self.batch_size, self.options.diagonal, self.rng)

    def ask(self) -> Reals:
        return self._strategy.ask()

    def best_guess(self) -> Reals:
        return self._strategy.mean

    def tell(self, fitness: Reals) -> None:
        # Near a cliff most samples fail whatever their direction, which reads as noise and keeps the step
        # too large to refine anything. A steady pull downwards mends that; real progress outweighs it.
        self._strategy.tell(np.argsort(np.argsort(-fitness, kind="stable")), step_factor=1 - self._cooling)
        stalled = self.has_stalled(self.sets_record(float(fitness.max())), self.options.patience)
        if stalled or not _SPREAD_RANGE[0] < self._strategy.spread / self._step_size < _SPREAD_RANGE[1]:
            grown = round(self.batch_size * self.options.population_growth)
            self.batch_size = min(grown, MAX_POPULATION, MAX_BATCH_GENES // self.space.size)
            self.restart()

    def state(self) -> dict[str, Any]:
        return super().state() | self._strategy.state()

    def restore(self, state: dict[str, Any]) -> None:
        self.batch_size = state["batch_size"]
        self.begin()
        self._strategy.restore(state)
        super().restore({name: state[name] for name in state.keys() - self._strategy.state().keys()})
