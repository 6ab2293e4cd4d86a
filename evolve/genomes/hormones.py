"""The genome of an artificial homeostatic hormone system: 12 genes for each rule, 3 for each hormone."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .vector import Reals

RULE_GENES, HORMONE_GENES = 12, 3
MIN_WIDTH = 1 / 16
MAX_PRODUCTION, MAX_DIFFUSION = 0.1, 0.5
START_DOSE = 0.2  # small first doses keep the first robots from crashing at once
_WEIGHTS, _DOSES, _INDICES = slice(0, 4), slice(6, 8), slice(8, 12)


class Rules(NamedTuple):
    """Each field is (individual, rule)."""

    sensor_weight: Reals
    linear_weight: Reals
    nonlinear_weight: Reals
    actuator_weight: Reals
    centre: Reals
    width: Reals
    dependent_dose: Reals
    fixed_dose: Reals
    sensor: NDArray[np.int64]
    actuator: NDArray[np.int64]
    input_hormone: NDArray[np.int64]
    output_hormone: NDArray[np.int64]


class Hormones(NamedTuple):
    """Each field is (individual, hormone)."""

    production: Reals
    decay: Reals
    diffusion: Reals


@dataclass(frozen=True)
class HormoneSpace:
    """A genome is a vector of genes in 0..1: the rules one after another, then the hormones."""

    rules: int
    hormones: int
    sensors: int  # of one compartment
    actuators: int

    @property
    def size(self) -> int:
        return self.rules * RULE_GENES + self.hormones * HORMONE_GENES

    @property
    def is_index(self) -> NDArray[np.bool_]:
        """The genes that pick one of several things, and so have no neighbouring values."""
        return self._mask(_INDICES)

    def start(self, rng: np.random.Generator, count: int) -> Reals:
        genes = rng.random((count, self.size))
        return np.where(self._mask(_DOSES), 0.5 + START_DOSE * (genes - 0.5), genes)

    def decode(self, genomes: ArrayLike) -> tuple[Rules, Hormones]:
        genes = np.asarray(genomes, np.float64).clip(0, 1)
        end = self.rules * RULE_GENES
        rule = genes[:, :end].reshape(len(genes), self.rules, RULE_GENES).transpose(2, 0, 1)
        production, decay, diffusion = (
            genes[:, end:].reshape(len(genes), -1, HORMONE_GENES).transpose(2, 0, 1)
        )
        weights = rule[_WEIGHTS] + 1e-9  # four zeros share equally
        counts = np.array([self.sensors, self.actuators, self.hormones, self.hormones])[:, None, None]
        indices = np.minimum(rule[_INDICES] * counts, counts - 1).astype(np.int64)
        window = rule[4], MIN_WIDTH + (1 - MIN_WIDTH) * rule[5]
        rules = Rules._make([*weights / weights.sum(axis=0), *window, *2 * rule[_DOSES] - 1, *indices])
        return rules, Hormones(MAX_PRODUCTION * production, decay, MAX_DIFFUSION * diffusion)

    def to_plain(self, genome: Reals) -> Any:
        return genome.tolist()

    def from_plain(self, data: Any) -> Reals:
        return np.array(data, np.float64).reshape(self.size)

    def _mask(self, genes_of_a_rule: slice) -> NDArray[np.bool_]:
        mask = np.zeros(self.size, np.bool_)
        mask[: self.rules * RULE_GENES].reshape(self.rules, RULE_GENES)[:, genes_of_a_rule] = True
        return mask
