"""Sher's perturbation: a few weights take a random step, plus a share of the last step that each took."""

import math
from collections.abc import MutableSequence, Sequence
from random import Random

from pydantic import Field

from .base import Algorithm


class WithMomentum(Algorithm):
    momentum: float = Field(default=0.5, ge=0, le=1)

    def perturb(
        self,
        weights: MutableSequence[float],
        changes: MutableSequence[float],
        picked: Sequence[int],
        spread: float,
        limit: float,
        rng: Random,
    ) -> None:
        """Works in place. Give it copies, and a rejected trial leaves no trace in either list."""
        for gene in picked:
            changes[gene] = (rng.random() - 0.5) * spread + self.momentum * changes[gene]
            weights[gene] = max(-limit, min(weights[gene] + changes[gene], limit))


def some(items: Sequence[int], rng: Random) -> list[int]:
    """Each of n items with probability 1/sqrt(n), so possibly none."""
    chance = 1 / math.sqrt(len(items))
    return [item for item in items if rng.random() < chance]


def some_genes(groups: Sequence[range], rng: Random) -> list[int]:
    """Some genes of some groups, and at least one: a trial that changes nothing would waste an evaluation."""
    while True:
        if picked := [gene for index in some(range(len(groups)), rng) for gene in some(groups[index], rng)]:
            return picked
