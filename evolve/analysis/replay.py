"""Runs one module from reset on recorded inputs."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...circuit.arithmetic import NARROW_MAX
from ...circuit.controller import ControllerLike, as_controller
from ...circuit.interpreter.machine import Machine
from ...common.errors import InputError
from ...common.files import PathLike
from .replay_file import read_blocks

_VALUES_A_BLOCK = 50_000


def replay(controller: ControllerLike, inputs: PathLike | Iterable[Sequence[int]]) -> NDArray[np.int32]:
    """Raw outputs as (step, channel), for rows of raw inputs or for a file of them."""
    loaded = as_controller(controller)
    names = [channel.name for channel in loaded.interface.inputs]
    size = _VALUES_A_BLOCK // len(names)
    if isinstance(inputs, Iterable) and not isinstance(inputs, str):
        blocks = _checked_blocks(inputs, len(names), size)
    else:
        blocks = read_blocks(inputs, names, size)
    machine, limit = Machine(loaded.circuit), np.int64(NARROW_MAX)  # typed, so that it widens a narrow array
    outputs = [machine.run(block.clip(-limit, limit)) for block in blocks]
    return np.concatenate([np.empty((0, len(loaded.interface.outputs)), np.int32), *outputs])


def _checked_blocks(rows: Iterable[Sequence[int]], width: int, size: int) -> Iterator[NDArray[Any]]:
    for index, block in enumerate(_blocks(rows, size)):
        good = next((number for number, row in enumerate(block) if len(row) != width), len(block))
        values = np.array(block[:good]).reshape(good, width)
        if values.dtype.kind != "i":
            with np.errstate(invalid="ignore"):
                good = min(np.flatnonzero((values % 1 != 0).any(axis=1)).tolist(), default=good)
        if good < len(block):
            raise InputError(f"row {index * size + good + 1} does not hold {width} whole numbers")
        yield values


def _blocks(rows: Iterable[Sequence[int]], size: int) -> Iterator[Any]:
    if isinstance(rows, np.ndarray):
        return (rows[first : first + size] for first in range(0, len(rows), size))
    copies = map(tuple, rows)  # a generator may give the same buffer each time
    return iter(lambda: list(islice(copies, size)), [])
