"""Steps a circuit from Python, on the same kernel that evolution uses."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...common.jit.compile import Int32s, aligned_zeros, compile_native
from ...common.jit.vectors import LANES, call
from ..circuit import Circuit
from .kernel import compiled_step
from .program import pack


class Machine:
    """Copies of a circuit side by side. `owners` names the individual that each lane runs."""

    def __init__(self, circuit: Circuit, owners: Sequence[int] = (0,)) -> None:
        self.circuit = circuit
        self._owners = list(owners)
        self._program = program = pack(circuit)
        self._state_rows = cache(program.state_rows)  # the harness asks for the state at every step
        stride = -(-len(owners) // LANES) * LANES
        self._memory = aligned_zeros(stride * program.rows, np.int32).reshape(-1, program.rows, LANES)
        self._inputs = np.zeros((len(circuit.interface.inputs), stride), np.int32)
        self._outputs = np.zeros((circuit.sizes[circuit.operations[-1].name], stride), np.int32)
        self._arguments = {name: getattr(program, name) for name in ("code", "shared", "private", "rows")}
        self._arguments |= {"memory": self._memory, "inputs": self._inputs, "outputs": self._outputs}
        self._arguments |= {"lanes": len(owners), "stride": stride}
        self._step = compiled_step().bind(**self._arguments)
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
        self._step()
        return self._outputs.T[:lanes].copy()

    def run(self, inputs: ArrayLike) -> NDArray[np.int32]:
        """Many steps of a machine with one lane, in one compiled call. Inputs and outputs are (step, channel)."""
        given = np.ascontiguousarray(inputs, np.int32)
        (width, _), (results, _) = self._inputs.shape, self._outputs.shape
        if len(self._owners) != 1 or given.shape[1:] != (width,):
            raise ValueError(
                f"run takes one lane and rows of {width}, not {len(self._owners)} and {given.shape}"
            )
        outputs = np.empty((len(given), results), np.int32)
        rows = {"count": len(given), "given": given, "width": width, "produced": outputs, "results": results}
        compile_native(_steps).bind(**rows, step=compiled_step().address, **self._arguments)()
        return outputs

    def signal(self, name: str) -> NDArray[np.int32]:
        """A signal's value in the last step, as (lane, element)."""
        first = self._program.signal_rows[name]
        rows = self._memory[:, first : first + self.circuit.sizes[name]]
        return rows.transpose(0, 2, 1).reshape(-1, rows.shape[1])[: len(self._owners)].copy()

    def state(self) -> list[list[int]]:
        """Each lane's state, in the circuit's order."""
        return [
            self._memory[lane // LANES, self._state_rows(owner), lane % LANES].tolist()
            for lane, owner in enumerate(self._owners)
        ]

    def checksums(self) -> list[int]:
        """For each lane, what the exported `NAME_checksum` gives."""
        return [state_checksum(values) for values in self.state()]


def _steps(
    count: int,
    given: Int32s,
    width: int,
    produced: Int32s,
    results: int,
    step: int,
    code: Int32s,
    shared: Int32s,
    private: Int32s,
    memory: Int32s,
    rows: int,
    lanes: int,
    inputs: Int32s,
    outputs: Int32s,
    stride: int,
) -> int:
    """Feeds lane 0 with each row of `given`. The arguments after `step` are that function's own."""
    for row in range(count):
        for channel in range(width):
            inputs[channel * stride] = given[row * width + channel]
        call(step, (code, shared, private, memory, rows, lanes, inputs, outputs, stride))
        for channel in range(results):
            produced[row * results + channel] = outputs[channel * stride]
    return 1


def state_checksum(values: list[int]) -> int:
    checksum = 0
    for value in values:
        checksum = ((checksum * 31 + (value & 0xFFFF)) * 31 + (value >> 16 & 0xFFFF)) & 0xFFFF
    return checksum
