"""Golden vectors: inputs, and what the simulator makes of them, for an export's self-test."""

import hashlib
from typing import NamedTuple

import numpy as np

from ...circuit.circuit import Circuit
from ..plan.stages import Array
lazy from ...circuit.interpreter.machine import Machine  # loads Numba

MOST_STEPS, FEWEST_STEPS = 32, 4
VALUE_BUDGET = 1024


class Golden(NamedTuple):
    """One run from a reset. A checksum is stored as the int16 with the same bits."""

    steps: int
    inputs: Array
    outputs: Array
    checksums: Array


def golden_vectors(circuit: Circuit) -> Golden:
    low, high = np.array([channel.range for channel in circuit.interface.inputs]).T
    steps = int(
        np.clip(VALUE_BUDGET // (len(low) + len(circuit.interface.outputs)), FEWEST_STEPS, MOST_STEPS)
    )
    # The noise comes from a hash, since a library's random generator may change between versions.
    noise = np.frombuffer(hashlib.shake_128(b"golden").digest(2 * steps * len(low)), "<u2").reshape(steps, -1)
    rows = low + noise % (high - low + 1)
    middle = (low + high) // 2
    rows[::2] = (
        middle + (rows[::2] - middle) // 8
    )  # every other row stays near the middle, where fewer units saturate
    rows[-2:] = [[-32768], [32767]]

    machine = Machine(circuit)
    outputs, checksums = [], []
    for row in rows:
        outputs.append(machine.step([row])[0])
        checksums += machine.checksums()
    return Golden(
        steps,
        Array.table("golden_inputs", rows),
        Array.table("golden_outputs", outputs),
        Array.table("golden_checksums", np.array(checksums, np.uint16).view(np.int16)),
    )
