"""Imports the `cma` package quickly, and gives it a faster store for its covariance."""

import importlib
import sys
import warnings
from typing import Any

import numpy as np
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
