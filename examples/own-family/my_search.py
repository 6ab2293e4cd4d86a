"""The cross-entropy method: draw around a mean, then move to the best of what was drawn."""

import numpy as np

from evoflash.search import Algorithm, Reals, Search, VectorSpace


class CrossEntropy(Algorithm):
    population: int = 50
    elites: int = 10
    patience: int = 20  # generations without a new best before a restart

    def start(self, space: VectorSpace, seed: int, origin: Reals | None = None) -> Search:
        return Cloud(self, space, seed, origin)


class Cloud(Search[CrossEntropy, VectorSpace]):
    """A checkpoint saves each attribute whose name does not start with an underscore."""

    def begin(self) -> None:
        self.batch_size = self.options.population
        self.mean = self.space.start(self.rng) if self.origin is None else self.origin
        self.spread = np.full(self.space.size, self.space.step_size)

    def ask(self) -> Reals:
        self._asked = self.rng.normal(self.mean, self.spread, (self.batch_size, self.space.size))
        return self._asked

    def tell(self, fitness: Reals) -> None:
        elites = self._asked[np.argsort(-fitness, kind="stable")[: self.options.elites]]
        # Around the old mean, so that the cloud stays wide for as long as it moves.
        self.spread = np.sqrt(np.mean((elites - self.mean) ** 2, axis=0))
        self.mean = elites.mean(axis=0)
        if self.has_stalled(self.sets_record(fitness.max()), self.options.patience):
            self.restart()
