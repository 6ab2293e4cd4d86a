"""DXNN's genetic search: no tuning, and most mutations perturb weights."""

from random import Random

from pydantic import Field

from ..genomes.dxnn import DxnnSpace, Genome
from ..genomes.dxnn_growth import Draft
from .dxnn import DxnnSearch


class Genetic(DxnnSearch):
    weight_mutation: float = Field(default=0.85, ge=0, le=1)

    def failures_allowed(self, genome: Genome) -> int:
        return 0

    def mutate(self, draft: Draft, space: DxnnSpace, rng: Random) -> None:
        if rng.random() < self.weight_mutation:
            self.perturb_young(draft.genome(), space, rng)  # it shares the draft's weights
        else:
            draft.grow()
