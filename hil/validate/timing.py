"""Times of steps, kept in constant memory, and the pace of a real-time run."""

import time
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from ...circuit.controller import Controller
from ...firmware.emulate import emulator_of
from ...firmware.hardware.board_file import load_board
from ...firmware.image import Image
from ...firmware.instructions import worst_step_instructions

EXACT_BITS = 10


@dataclass(frozen=True)
class Spread:
    median_us: int
    p99_us: int
    worst_us: int
    samples: int

    def __str__(self) -> str:
        return f"median {self.median_us:,} us, 99th percentile {self.p99_us:,} us, worst {self.worst_us:,} us"


class Times:
    """Microseconds: exact below 1,024 and for the worst, and else rounded down by at most 0.2%."""

    def __init__(self) -> None:
        self.counts: Counter[int] = Counter()
        self.worst = 0

    def add(self, microseconds: int) -> None:
        dropped = max(0, microseconds.bit_length() - EXACT_BITS)
        self.counts[microseconds >> dropped << dropped] += 1
        self.worst = max(self.worst, microseconds)

    def spread(self) -> Spread | None:
        if not self.counts:
            return None
        values, counts = list(self.counts), list(self.counts.values())
        median, p99 = np.quantile(values, [0.5, 0.99], weights=counts, method="inverted_cdf")
        return Spread(int(median), int(p99), self.worst, sum(counts))


@dataclass(frozen=True)
class DeviceTime:
    """A board's own time for a step. Where it is not `measured`, a count on an emulated chip may stand in.

    `estimated_us` comes from counted cycles, and is exact. `least_us` gives each counted instruction one cycle.
    """

    module: int
    measured: Spread | None = None
    not_measured: str | None = None
    estimated_instructions: int | None = None
    estimated_us: int | None = None
    least_us: int | None = None

    @property
    def worst_us(self) -> int | None:
        return self.measured.worst_us if self.measured else self.estimated_us

    def too_slow_for(self, period_us: int) -> str | None:
        if (self.worst_us or self.least_us or 0) <= period_us:
            return None
        took = f"took {self.worst_us:,}" if self.worst_us else f"takes at least {self.least_us:,}"
        return f"module {self.module} is too slow: a step {took} us, and the period is {period_us:,} us"

    def __str__(self) -> str:
        if self.measured:
            return str(self.measured)
        if self.estimated_us:
            return f"worst {self.estimated_us:,} us, from counted cycles ({self.not_measured})"
        text = f"not measured ({self.not_measured})"
        if self.estimated_instructions:
            return f"{text}; estimate: {self.estimated_instructions:,} instructions at worst"
        return text


@dataclass
class Timing:
    """`link` is the time from sending a step to having every board's reply, less the slowest board's own."""

    period_us: int
    devices: list[DeviceTime] = field(default_factory=list)
    link: Spread | None = None
    paced_steps: int = 0
    missed_deadlines: int | None = None


def estimate(
    controller: Controller, module: int, reason: str, image: Image | None, times: Times
) -> DeviceTime:
    """What emulation can count of a step that was not measured, for this `reason`."""
    if image is None:
        return DeviceTime(module, not_measured=reason)
    board = load_board(image.board_reference)
    if board.emulator and emulator_of(board).counts_cycles:
        return DeviceTime(module, not_measured=reason, estimated_us=times.worst or None)
    count, core = worst_step_instructions(controller, image), board.core()
    least_us = count // core.clock_mhz if count and core and core.clock_mhz else None
    return DeviceTime(module, not_measured=reason, estimated_instructions=count, least_us=least_us)


class Pace:
    """Lets a step begin once a period. As on a board, lost time is not made up."""

    def __init__(self, period: float, max_missed: int | None = None) -> None:
        self.steps = self.missed = 0
        self._period, self.max_missed = period, max_missed
        self._due = 0.0

    def start(self) -> None:
        self._due = time.monotonic()

    def wait(self) -> None:
        time.sleep(max(0.0, self._due - time.monotonic()))

    def finish_step(self) -> None:
        now, deadline = time.monotonic(), self._due + self._period
        self.steps += 1
        self.missed += now > deadline
        self._due = max(now, deadline)
