"""Steps a circuit from Python, on the same kernel that evolution uses."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .circuit import Circuit
from .kernel import compiled_step
from .lanes import LANES
from .native import aligned_zeros
from .program import pack


class Machine:
    """Copies of a circuit side by side. `owners` names the individual that each lane runs."""

    def __init__(self, circuit: Circuit, owners: Sequence[int] = (0,)) -> None:
        self.circuit = circuit
        self._owners = list(owners)
        self._program = program = pack(circuit)
        stride = -(-len(owners) // LANES) * LANES
        self._memory = aligned_zeros(stride * program.rows, np.int32).reshape(-1, program.rows, LANES)
        self._inputs = np.zeros((len(circuit.interface.inputs), stride), np.int32)
        self._outputs = np.zeros((circuit.sizes[circuit.operations[-1].name], stride), np.int32)
        self._step = compiled_step().call
        self._arguments = (
            *(array.ctypes.data for array in (program.code, program.shared, program.private, self._memory)),
            *(program.rows, len(owners), self._inputs.ctypes.data, self._outputs.ctypes.data, stride),
        )
        self.reset()

    def reset(self) -> None:
        program = self._program
        self._memory[:] = 0
        for lane, owner in enumerate(self._owners):
            column = self._memory[lane // LANES, :, lane % LANES]
            column[0] = owner * program.private.shape[1]
            column[1 : 1 + program.varying.shape[1]] = program.varying[owner]

    def step(self, inputs: ArrayLike) -> NDArray[np.int32]:
        """Raw inputs to raw outputs, both as (lane, channel)."""
        lanes = len(self._owners)
        self._inputs.T[:lanes] = inputs
        self._step(*self._arguments)
        return self._outputs.T[:lanes].copy()

    def signal(self, name: str) -> NDArray[np.int32]:
        """A signal's value in the last step, as (lane, element)."""
        first = self._program.signal_rows[name]
        rows = self._memory[:, first : first + self.circuit.sizes[name]]
        return rows.transpose(0, 2, 1).reshape(-1, rows.shape[1])[: len(self._owners)].copy()

    def state(self) -> list[list[int]]:
        """Each lane's state, in the circuit's order."""
        return [
            self._memory[lane // LANES, self._program.state_rows[owner], lane % LANES].tolist()
            for lane, owner in enumerate(self._owners)
        ]

    def checksums(self) -> list[int]:
        """For each lane, what the exported `NAME_checksum` gives."""
        return [state_checksum(values) for values in self.state()]


def state_checksum(values: list[int]) -> int:
    checksum = 0
    for value in values:
        checksum = ((checksum * 31 + (value & 0xFFFF)) * 31 + (value >> 16 & 0xFFFF)) & 0xFFFF
    return checksum
