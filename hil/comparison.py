"""Steps boards and simulator on the same inputs, and notes where they differ."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..evolve.circuit.controller import Controller
from ..evolve.circuit.machine import Machine
from .boards import Boards, Replies

STATE_CHECKSUM = "state checksum"
PROGRESS_EVERY = 50

Progress = Callable[[str, int], None]
"""Called with the name of the running check and the number of board steps compared so far."""


@dataclass(frozen=True)
class Mismatch:
    """`step` counts from 0 at the reset that begins `check`."""

    check: str
    module: int
    step: int
    channel: str
    board: int
    simulator: int

    def __str__(self) -> str:
        return (
            f"module {self.module}, step {self.step} of the {self.check}, channel {self.channel!r}: "
            f"the board gave {self.board}, the simulator {self.simulator}"
        )


class Comparison:
    """The first `len(boards)` modules are boards; any others are only simulated."""

    def __init__(
        self, controller: Controller, boards: Boards, modules: int, progress: Progress | None
    ) -> None:
        self.modules = modules
        self.steps = 0
        self.mismatches = 0
        self.first_mismatch: Mismatch | None = None
        self.worst_microseconds = 0
        self._boards = boards
        self._simulator = Machine(controller.circuit, owners=[0] * modules)
        self._channels = [*(channel.name for channel in controller.interface.outputs), STATE_CHECKSUM]
        self._progress = progress
        self._check = ""
        self._step = 0

    def begin(self, check: str) -> None:
        self._check, self._step = check, 0
        self._boards.reset()
        self._simulator.reset()

    def step(self, inputs: NDArray[np.integer[Any]]) -> NDArray[np.integer[Any]]:
        """Every module's outputs: a board's own, where there is a board."""
        real = len(self._boards)
        replies = self._boards.step(inputs[:real])
        outputs = np.array(self._simulator.step(inputs))
        checksums = self._simulator.checksums()[:real]
        if replies.checksums != checksums or replies.outputs.tolist() != outputs[:real].tolist():
            self._note_mismatches(replies, np.column_stack([outputs[:real], checksums]))
        self.steps += real
        self.worst_microseconds = max(self.worst_microseconds, *replies.microseconds)
        if self._progress and self._step % PROGRESS_EVERY == 0:
            self._progress(self._check, self.steps)
        self._step += 1
        outputs[:real] = replies.outputs
        return outputs

    def _note_mismatches(self, replies: Replies, expected: NDArray[np.integer[Any]]) -> None:
        found = np.column_stack([replies.outputs, replies.checksums])
        differences = np.argwhere(found != expected).tolist()
        self.mismatches += len(differences)
        if self.first_mismatch is None:
            module, channel = differences[0]
            values = int(found[module, channel]), int(expected[module, channel])
            self.first_mismatch = Mismatch(self._check, module, self._step, self._channels[channel], *values)
