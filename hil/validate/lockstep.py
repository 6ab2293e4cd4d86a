"""Steps boards and simulator on the same inputs, and notes where they differ."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...circuit.controller import Controller
from ...circuit.interpreter.machine import Machine
from ...common.progress import Progress, silent
from ..link.link import window
from ..link.session import Session
from .timing import Pace, Times
from .trace import Trace

PROGRESS_EVERY = 50

Values = NDArray[np.integer[Any]]
Replies = list[tuple[bytes, int]]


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


class Lockstep:
    """`assigned` are the modules of the session's boards, in their order; the others are only simulated.

    `timed` are the modules whose clocks tell real time.
    """

    def __init__(
        self,
        controller: Controller,
        session: Session,
        assigned: Sequence[int],
        modules: int,
        timed: Sequence[int] = (),
        pace: Pace | None = None,
        progress: Progress = silent,
    ) -> None:
        self.modules = modules
        self.steps = self.mismatches = 0
        self.first_mismatch: Mismatch | None = None
        self.failing_trace: Trace | None = None
        self.device_times = [Times() for _ in assigned]
        self.link_times = Times()
        self._interface, self._session, self._assigned = controller.interface, session, assigned
        self._outputs = len(controller.interface.outputs)
        self._simulator = Machine(controller.circuit, owners=[0] * modules)
        self._timed, self._pace, self._progress = timed, pace, progress
        self._histories = [bytearray() for _ in assigned]
        self._stage, self._check, self._step = "", "", 0

    def begin(self, stage: str, part: str = "") -> None:
        """Resets boards and simulator. The parts of a stage, such as its trials, share a line of progress."""
        self._stage, self._check, self._step = stage, f"{stage} ({part})" if part else stage, 0
        self._histories = [bytearray() for _ in self._assigned]
        self._session.begin_test()
        self._simulator.reset()
        if self._pace:
            self._pace.start()

    def step(self, inputs: Values) -> Values:
        """From every module's inputs to its outputs: a board's own, where there is a board."""
        rows = inputs.astype("<i2")
        requests = [rows[module].tobytes() for module in self._assigned]
        if self._pace:
            self._pace.wait()
        sent = time.perf_counter_ns()
        self._session.send_step(requests)
        replies = self._session.receive_step(self._outputs)
        round_trip = (time.perf_counter_ns() - sent) // 1000
        if self._pace:
            self._pace.finish_step()
        outputs, slowest = self._compare(inputs, requests, replies)
        self.link_times.add(max(0, round_trip - slowest))
        for module, (found, _) in zip(self._assigned, replies, strict=True):
            outputs[module] = np.frombuffer(found, "<i2", self._outputs)
        return outputs

    def stream(self, rows: Values) -> None:
        """Gives every module these inputs, one row a step, without waiting for each reply."""
        requests = [[row.tobytes()] * len(self._assigned) for row in rows.astype("<i2")]
        ahead = window(2 * rows.shape[1])
        for request in requests[:ahead]:
            self._session.send_step(request)
        for step, row in enumerate(rows):
            replies = self._session.receive_step(self._outputs)
            if step + ahead < len(requests):
                self._session.send_step(requests[step + ahead])
            self._compare(row, requests[step], replies)

    def trace(self, board: int) -> Trace:
        return Trace.of(self._check, self._assigned[board], self._interface, bytes(self._histories[board]))

    def _compare(self, inputs: Values, requests: list[bytes], replies: Replies) -> tuple[Values, int]:
        """The simulator's outputs, and the slowest board's microseconds."""
        outputs = self._simulator.step(inputs).astype("<i2")
        checksums, slowest = self._simulator.checksums(), 0
        for board, module in enumerate(self._assigned):
            found, microseconds = replies[board]
            expected = outputs[module].tobytes() + checksums[module].to_bytes(2, "little")
            self._histories[board] += requests[board] + found + expected
            self.device_times[board].add(microseconds)
            if module in self._timed:
                slowest = max(slowest, microseconds)
            if found != expected:
                self._note_mismatches(board, np.frombuffer(found, "<i2") != np.frombuffer(expected, "<i2"))
        self.steps += len(replies)
        if self._step % PROGRESS_EVERY == 0:
            self._progress(self._stage, self.steps)
        self._step += 1
        return outputs, slowest

    def _note_mismatches(self, board: int, differs: NDArray[np.bool_]) -> None:
        self.mismatches += int(differs.sum())
        if self.first_mismatch is None:
            self.failing_trace = trace = self.trace(board)
            channel = int(differs.argmax())
            values = int(trace.board[-1, channel]), int(trace.simulator[-1, channel])
            self.first_mismatch = Mismatch(
                self._check, trace.module, self._step, trace.compared[channel], *values
            )
