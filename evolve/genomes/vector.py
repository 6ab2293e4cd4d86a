"""Genomes that are a fixed number of real numbers."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...common.errors import InputError

Reals = NDArray[np.float64]
MAX_GENES = 1_000_000
MAX_BATCH_GENES = 50_000_000


class Genes(NamedTuple):
    """A block of genes. A search sees them in units of `scale`, so one step size suits all blocks."""

    shape: tuple[int, ...]
    scale: float | Reals = 1.0
    start: float | Reals = 0.0
    scatter: float = 0.0  # the spread of the random start values around `start`


@dataclass(frozen=True)
class VectorSpace:
    blocks: Mapping[str, Genes]
    step_size: float  # the spread that a search begins with
    population: int | None = None  # what suits the family, if not the search's own default
    cooling: float = 0.0  # likewise: the share by which the step size is pulled down in each generation
    search: str | None = None  # likewise, the name of a search

    def __post_init__(self) -> None:
        if self.size > MAX_GENES:
            raise InputError(
                f"this controller would have {self.size:,} genes, over the limit of {MAX_GENES:,}"
            )

    @property
    def size(self) -> int:
        return sum(math.prod(block.shape) for block in self.blocks.values())

    def start(self, rng: np.random.Generator) -> Reals:
        blocks = self.blocks.values()
        return np.concatenate([(rng.normal(b.start, b.scatter, b.shape) / b.scale).ravel() for b in blocks])

    def split(self, genomes: ArrayLike) -> dict[str, Reals]:
        """Each block's real values, as (individual, *shape)."""
        matrix, first, values = np.asarray(genomes, np.float64), 0, {}
        for name, block in self.blocks.items():
            end = first + math.prod(block.shape)
            values[name] = matrix[:, first:end].reshape(len(matrix), *block.shape) * block.scale
            first = end
        return values

    def to_plain(self, genome: Reals) -> Any:
        return genome.tolist()

    def from_plain(self, data: Any) -> Reals:
        return np.array(data, np.float64).reshape(self.size)


def check_population(population: int, space: VectorSpace) -> None:
    if population * space.size > MAX_BATCH_GENES:
        raise InputError(f"search.population times the {space.size:,} genes exceeds {MAX_BATCH_GENES:,}")
