"""CMA-ES, with a full or a diagonal covariance, restarted with a growing population when it stalls."""

import math
from typing import Any, ClassVar

import numpy as np
import psutil
from numpy.typing import NDArray
from pydantic import Field

from ...common.errors import InputError
from ..genomes.vector import MAX_BATCH_GENES, Reals, VectorSpace, check_population
from .base import Algorithm, Search
from .pycma import CholeskySampler, cma

MAX_POPULATION = 10_000
_WARM_STEP = 0.1  # a family's own step size is meant to forget where the search began
_MATRIX_COPIES = 6  # the covariance, its factor, their successors, and a checkpoint
_SPREAD_RANGE = (1e-4, 1e3)  # relative to the start; beyond it all samples round or clip to one controller


class CmaEs(Algorithm):
    diagonal: ClassVar[bool] = False

    population: int | None = Field(default=None, ge=6, le=MAX_POPULATION)
    step_size: float | None = Field(default=None, gt=0, le=1000)
    cooling: float | None = Field(default=None, ge=0, le=0.5)
    patience: int = Field(default=400, ge=1)  # generations without progress before a restart
    population_growth: float = Field(default=2.0, ge=1, le=10)

    def start(self, space: Any, seed: int, origin: Any = None) -> Search:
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


class _Restarting:
    def __init__(self, options: CmaEs, space: VectorSpace, seed: int, origin: Reals | None) -> None:
        self._options, self._space, self._origin = options, space, origin
        self._rng = np.random.default_rng(seed)
        self._cooling = space.cooling if options.cooling is None else options.cooling
        self._step_size = options.step_size or space.step_size * (1 if origin is None else _WARM_STEP)
        self._begin(options.population or space.population or 4 + int(3 * math.log(max(space.size, 2))))

    def _begin(self, population: int) -> None:
        self.batch_size = population
        self._best, self._stalled = -math.inf, 0
        settings = {
            "popsize": population,
            "randn": lambda *shape: self._rng.standard_normal(shape),
            "seed": math.nan,
            "verbose": -9,
            # Two-point adaptation and mirrors would carry samples from one generation into the next.
            "AdaptSigma": cma.sigma_adaptation.CMAAdaptSigmaCSA,
            "CMA_mirrors": 0,
            "conditioncov_alleviate": None,
            "stall_sigma_change_on_divergence_iterations": 0,
            "CMA_diagonal": self._options.diagonal,
            "CMA_sampler": None if self._options.diagonal else CholeskySampler(self._space.size, self._rng),
        }
        mean = self._space.start(self._rng) if self._origin is None else self._origin.copy()
        self._es = cma.CMAEvolutionStrategy(mean, self._step_size, settings)
        # These archives only map phenotypes back to genotypes, which are the same here.
        self._es.sent_solutions = self._es.archive = cma.evolution_strategy.get_CMASolutionDict(False)()
        self._es.gp.geno = lambda solution, **_: solution
        self._es._clean_injected_solutions_archive = lambda _: []  # it hashes each solution; none is injected
        self._es.timer = cma.utilities.utils.ElapsedWCTime()  # `ask` would start it, but `ask_geno` does not

    def ask(self) -> Any:
        self._asked: Reals = self._es.ask_geno()
        return self._asked

    def tell(self, fitness: NDArray[np.float64]) -> None:
        ranks = np.argsort(np.argsort(-fitness, kind="stable"))
        self._es.tell(self._asked, ranks.astype(float).tolist(), check_points=False)
        # Near a cliff most samples fail whatever their direction, which reads as noise and keeps the step
        # too large to refine anything. A steady pull downwards mends that; real progress outweighs it.
        self._es.sigma *= 1 - self._cooling
        best = float(fitness.max())
        self._stalled = 0 if best > self._best else self._stalled + 1
        self._best = max(self._best, best)
        spread = float(np.max(self._es.stds)) / self._step_size
        if self._stalled >= self._options.patience or not _SPREAD_RANGE[0] < spread < _SPREAD_RANGE[1]:
            grown = round(self.batch_size * self._options.population_growth)
            self._begin(min(grown, MAX_POPULATION, MAX_BATCH_GENES // self._space.size))

    def _variables(self) -> dict[str, tuple[Any, str]]:
        """Everything in pycma that the next generation depends on."""
        es = self._es
        owned = [(es, "mean"), (es, "sigma"), (es, "pc"), (es, "countiter"), (es.adapt_sigma, "ps")]
        if self._options.diagonal:
            owned += [(es.sigma_vec, "scaling")]
        else:
            owned += [(es.sm, name) for name in ("covariance", "factor", "variances")]
        return {name: (owner, name) for owner, name in [*owned, (self, "_best"), (self, "_stalled")]}

    def state(self) -> dict[str, Any]:
        state = {name: np.asarray(getattr(*place)) for name, place in self._variables().items()}
        waiting = np.array([] if self._options.diagonal else self._es.sm.waiting)
        return {
            **state,
            "waiting": waiting,
            "population": self.batch_size,
            "rng": self._rng.bit_generator.state,
        }

    def restore(self, state: dict[str, Any]) -> None:
        self._begin(state["population"])
        if state["countiter"] > 0:
            # pycma settles its learning rates during the first generation.
            self._es.tell(self.ask(), list(range(self.batch_size)))
            self._es._isotropic_mean_shift_iteration = self._es.adapt_sigma._ps_updated_iteration = -1
        for name, (owner, attribute) in self._variables().items():
            setattr(owner, attribute, state[name] if state[name].ndim else state[name].item())
        if not self._options.diagonal:
            self._es.sm.waiting = list(state["waiting"])
        self._rng.bit_generator.state = state["rng"]
