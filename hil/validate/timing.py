"""Times of steps, kept in constant memory, and the pace of a real-time run."""

import time
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from ...circuit.controller import Controller
from ...firmware.hardware.board_file import NativeBoard, load_board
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


class Estimator:
    """What a board's emulator can count of a step."""

    def __init__(self, controller: Controller) -> None:
        self._controller = controller
        self._instructions: dict[str, int | None] = {}  # by build hash, since counting is slow

    def device_time(self, module: int, doubt: str, image: Image | None, times: Times) -> DeviceTime:
        board = load_board(image.board_reference) if image else None
        if image is None or not isinstance(board, NativeBoard):
            return DeviceTime(module, not_measured=doubt)
        if board.emulator and board.emulator.program == "simavr":  # its clock runs on counted cycles
            return DeviceTime(module, not_measured=doubt, estimated_us=times.worst or None)
        if image.build_hash not in self._instructions:
            self._instructions[image.build_hash] = worst_step_instructions(self._controller, image)
        count = self._instructions[image.build_hash]
        least_us = count // board.clock_mhz if count and board.clock_mhz else None
        return DeviceTime(module, not_measured=doubt, estimated_instructions=count, least_us=least_us)


class Pace:
    """Lets a step begin once a period. As on a board, lost time is not made up."""

    def __init__(self, period: float) -> None:
        self.steps = self.missed = 0
        self._period = period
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
