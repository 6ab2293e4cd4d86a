"""Input sequences that reach what a task's own inputs do not: saturated outputs hide most faults."""

import numpy as np
from numpy.typing import NDArray

from .channels import Interface

INT16 = np.iinfo(np.int16)
STEPS_OF_A_KIND = 64
MAX_LONE_CHANNELS = 32


def boundary_vectors(interface: Interface) -> NDArray[np.int16]:
    """Every channel at each edge value; one channel at a time at its limits; then mixtures of edges."""
    low, high = input_limits(interface)
    plain = [np.full_like(low, value) for value in (0, 1, -1, INT16.min, INT16.max)]
    edges = np.array([*plain, low, high, low + 1, high - 1, low - 1, high + 1]).clip(INT16.min, INT16.max)
    random = np.random.default_rng(0)
    lone = np.eye(len(low), dtype=int)[np.sort(random.permutation(len(low))[:MAX_LONE_CHANNELS])]
    mixtures = np.take_along_axis(
        edges, random.integers(len(edges), size=(STEPS_OF_A_KIND, len(low))), axis=0
    )
    return np.concatenate([edges, lone * low, lone * high, mixtures]).astype(np.int16)


def random_vectors(interface: Interface) -> NDArray[np.int16]:
    """Over each channel's range; near its middle, where fewer units saturate; then over all of int16."""
    low, high = input_limits(interface)
    random = np.random.default_rng(1)
    shape = (STEPS_OF_A_KIND, len(low))
    middle, reach = (low + high) // 2, (high - low) // 16
    everything = np.full_like(low, INT16.min), np.full_like(low, INT16.max)
    spans = [(low, high), (low, high), (middle - reach, middle + reach), everything]
    return np.concatenate([random.integers(*span, shape, endpoint=True) for span in spans]).astype(np.int16)


def input_limits(interface: Interface) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    low, high = np.array([channel.range for channel in interface.inputs], dtype=np.int64).T
    return low, high
