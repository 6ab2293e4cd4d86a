"""Lets arrays that are never needed at the same time share memory."""

from collections.abc import Sequence

from .stages import Array, Stage, parts


def share(stages: Sequence[Stage]) -> tuple[dict[Array, int], dict[int, int]]:
    """The start of each scratch array in the pool of its width, and the size of each pool."""
    first: dict[Array, int] = {}
    last: dict[Array, int] = {}
    for time, stage in enumerate(stages):
        for array in parts(stage, Array):
            if array.home == "scratch":
                first.setdefault(array, time)
                last[array] = time

    starts: dict[Array, int] = {}
    pools: dict[int, int] = {}
    for array in sorted(first, key=lambda array: -array.size):
        taken = sorted(
            (start, start + other.size)
            for other, start in starts.items()
            if other.bits == array.bits and first[other] <= last[array] and first[array] <= last[other]
        )
        free = 0
        for start, end in taken:
            if free + array.size <= start:
                break
            free = max(free, end)
        starts[array] = free
        pools[array.bits] = max(pools.get(array.bits, 0), free + array.size)
    return {array: starts[array] for array in first}, pools
