"""The one place that knows the `cma` package, private names included. That is why its minor version is pinned."""

import importlib
import math
import sys
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import blas, lapack

from ..genomes.vector import Reals


def _import_without_plotting() -> Any:
    """`cma` loads pyplot and scipy.stats if it can, which takes a second; we use neither through it."""
    hidden = [name for name in ("matplotlib", "scipy.stats") if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        with warnings.catch_warnings(action="ignore"):
            return importlib.import_module("cma")
    finally:
        for name in hidden:
            del sys.modules[name]


cma = _import_without_plotting()


class Strategy:
    """One run of CMA-ES from a mean, with a state of plain arrays."""

    def __init__(
        self, mean: Reals, step_size: float, population: int, diagonal: bool, rng: np.random.Generator
    ) -> None:
        settings = {
            "popsize": population,
            "randn": lambda *shape: rng.standard_normal(shape),
            "seed": math.nan,
            "verbose": -9,
            # Two-point adaptation and mirrors would carry samples from one generation into the next.
            "AdaptSigma": cma.sigma_adaptation.CMAAdaptSigmaCSA,
            "CMA_mirrors": 0,
            "conditioncov_alleviate": None,
            "stall_sigma_change_on_divergence_iterations": 0,
            "CMA_diagonal": diagonal,
            "CMA_sampler": None if diagonal else CholeskySampler(len(mean), rng),
        }
        self._es = es = cma.CMAEvolutionStrategy(mean, step_size, settings)
        self._diagonal = diagonal
        # These archives only map phenotypes back to genotypes, which are the same here.
        es.sent_solutions = es.archive = cma.evolution_strategy.get_CMASolutionDict(False)()
        es.gp.geno = lambda solution, **_: solution
        es._clean_injected_solutions_archive = lambda _: []  # it hashes each solution; none is injected
        es.timer = cma.utilities.utils.ElapsedWCTime()  # `ask` would start it, but `ask_geno` does not

    @property
    def mean(self) -> Reals:
        return np.array(self._es.mean)

    @property
    def spread(self) -> float:
        return float(np.max(self._es.stds))

    def ask(self) -> Reals:
        asked: Reals = self._es.ask_geno()
        self._asked = asked
        return asked

    def tell(self, ranks: NDArray[np.intp], step_factor: float) -> None:
        self._es.tell(self._asked, ranks.astype(float).tolist(), check_points=False)
        self._es.sigma *= step_factor

    def state(self) -> dict[str, NDArray[Any]]:
        state = {name: np.asarray(getattr(owner, name)) for name, owner in self._owners().items()}
        return state | {"waiting": np.array([] if self._diagonal else self._es.sm.waiting)}

    def restore(self, state: dict[str, Any]) -> None:
        es = self._es
        if state["countiter"] > 0:  # pycma settles its learning rates during the first generation
            es.tell(self.ask(), list(range(es.popsize)))
            es._isotropic_mean_shift_iteration = es.adapt_sigma._ps_updated_iteration = -1
        for name, owner in self._owners().items():
            setattr(owner, name, state[name] if state[name].ndim else state[name].item())
        if not self._diagonal:
            es.sm.waiting = list(state["waiting"])

    def _owners(self) -> dict[str, Any]:
        """Everything in pycma that the next generation depends on, and the object that holds it."""
        es = self._es
        owners = dict.fromkeys(("mean", "sigma", "pc", "countiter"), es) | {"ps": es.adapt_sigma}
        if self._diagonal:
            return owners | {"scaling": es.sigma_vec}
        return owners | dict.fromkeys(("covariance", "factor", "variances"), es.sm)


class CholeskySampler(cma.interfaces.StatisticalModelSamplerWithZeroMeanBaseClass):  # type: ignore[name-defined,misc]
    """A full covariance that is sampled through its Cholesky factor, not its eigenvectors.

    Samples come from the last factor, so updates can wait for the next one and be applied in one product.
    """

    variances: Reals = np.ones(0)  # replaces a read-only property
    B = covariance_matrix = None  # pycma then makes no decomposition of its own
    condition_number = 1.0

    def __init__(self, dimension: int, rng: np.random.Generator) -> None:
        self.dimension, self.rng = dimension, rng
        self.covariance = np.eye(dimension, order="F")  # only the lower triangle is used
        self.factor = np.eye(dimension, order="F")
        self.waiting: list[Reals] = []  # for each generation, rows of a weight and then a vector
        self.variances = np.ones(dimension)
        self.D = np.ones(1)

    def sample(self, number: int) -> Reals:
        noise = self.rng.standard_normal((number, self.dimension))
        return blas.dtrmm(1.0, self.factor, noise.T, lower=1).T  # type: ignore[no-any-return]

    def transform_inverse(self, vector: Reals) -> Reals:
        return blas.dtrsv(self.factor, vector, lower=1)  # type: ignore[no-any-return]

    def update(self, vectors: list[Reals], weights: list[float]) -> None:
        self.waiting.append(np.column_stack([weights, vectors]))
        rates = self.parameters()
        if len(self.waiting) * (rates["c1"] + rates["cmu"]) * self.dimension >= 0.5:
            self._apply_waiting()

    def _apply_waiting(self) -> None:
        kept = 1.0
        for rows in reversed(self.waiting):
            decay = 1 - rows[:, 0].sum()
            rows[:, 0] *= kept
            kept *= decay
        rows = np.concatenate(self.waiting)
        self.waiting = []
        scaled = rows[:, 1:] * np.sqrt(np.abs(rows[:, :1]))
        good, bad = scaled[rows[:, 0] > 0], scaled[rows[:, 0] < 0]
        # Giving each bad step the same Mahalanobis length keeps the matrix positive definite.
        lengths = np.linalg.norm(blas.dtrsm(1.0, self.factor, rows[rows[:, 0] < 0, 1:].T, lower=1), axis=0)
        bad *= (np.sqrt(self.dimension) / (lengths + 1e-9))[:, None]
        updated = blas.dsyrk(1.0, good.T, kept, self.covariance, lower=1)
        updated = blas.dsyrk(-1.0, bad.T, 1.0, updated, lower=1, overwrite_c=1)
        factor, failure = lapack.dpotrf(updated, lower=1)
        if not failure:  # rounding can break a very ill-conditioned matrix; the last one then stays
            self.covariance, self.factor = updated, factor
            self.variances = updated.diagonal().copy()
