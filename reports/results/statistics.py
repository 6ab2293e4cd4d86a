"""Pairwise Wilcoxon rank-sum tests, with Holm's correction and an effect size."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from math import comb

import numpy as np
from scipy import stats

ALPHA = 0.05


@dataclass(frozen=True)
class RankSumTest:
    effect: float  # Vargha and Delaney's A: the chance that the first is the greater, with ties as halves
    p: float
    corrected: float

    @property
    def significant(self) -> bool:
        return self.corrected < ALPHA


def pairwise(samples: Sequence[Sequence[float]]) -> dict[tuple[int, int], RankSumTest]:
    """Each pair, in both orders. The tests are two-sided."""
    pairs = list(combinations(range(len(samples)), 2))
    tests = [rank_sum(samples[first], samples[second]) for first, second in pairs]
    found = {}
    for (first, second), (effect, p), corrected in zip(
        pairs, tests, holm([p for _, p in tests]), strict=True
    ):
        found[first, second] = RankSumTest(effect, p, corrected)
        found[second, first] = RankSumTest(1 - effect, p, corrected)
    return found


def rank_sum(first: Sequence[float], second: Sequence[float]) -> tuple[float, float]:
    """The effect size and p."""
    if len({*first, *second}) == 1:
        return 0.5, 1.0
    test = stats.mannwhitneyu(first, second)
    return float(test.statistic) / (len(first) * len(second)), float(test.pvalue)


def holm(values: Sequence[float]) -> list[float]:
    order = np.argsort(values)
    corrected = np.empty(len(values))
    corrected[order] = np.maximum.accumulate(np.sort(values) * np.arange(len(values), 0, -1))
    return [min(1.0, float(value)) for value in corrected]


def can_be_significant(sizes: Sequence[int]) -> bool:
    """Whether even two samples that do not overlap would pass the correction."""
    largest, second = sorted(sizes, reverse=True)[:2]
    return comb(len(sizes), 2) * 2 < ALPHA * min(comb(largest + second, second), 10**100)
