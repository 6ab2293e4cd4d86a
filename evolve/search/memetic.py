"""DXNN's memetic search: mutation grows a network, then hill climbing tunes its weights."""

import math
from random import Random

from pydantic import Field

from ..genomes.dxnn import DxnnSpace, Genome
from ..genomes.dxnn_growth import Draft
from .dxnn import DxnnSearch


class Memetic(DxnnSearch):
    attempts: int = Field(default=10, ge=0, le=100_000)

    def failures_allowed(self, genome: Genome) -> int:
        return self.attempts + min(100, round(math.sqrt(genome.topology.young_weights)))

    def mutate(self, draft: Draft, space: DxnnSpace, rng: Random) -> None:
        draft.grow()
