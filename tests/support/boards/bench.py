"""A chain of modules in simulated time, with a test as their clocks, wires and lines.

A runtime is an adapter: see `CRuntime` and `MicropythonRuntime`. Its `poll` gives the microseconds that it took,
and those for which it may sleep. The bench lets it sleep, unless a byte comes or the switch moves.
"""

import random
from itertools import pairwise

from evoflash.firmware import protocol

from support.boards.session import Session

HOST, LEFT, RIGHT = range(3)
SLICE_US = 1000
BYTES_A_SLICE = 11  # 115,200 baud


class BenchModule:
    def __init__(self, runtime, image, rate):
        self.heard, self.history = b"", set()
        self.readings = None  # noise
        self._runtime, self._image, self._rate = runtime, image, rate
        self._now = 2**32 - 300_000  # the clock wraps early on
        self._noise = random.Random(str(rate))
        self._boot(protocol.RESET_POWER, switch_is_open=False)

    def _boot(self, cause, switch_is_open):
        self.board = self._runtime(self._image, cause, int(self._now))
        self._incoming = [b""] * 3
        self.set_switch(switch_is_open)

    def reset(self, cause, switch_is_open):
        self.board.close()
        self._boot(cause, switch_is_open)

    def set_switch(self, is_open):
        self._switch_is_open, self._wakes_at = is_open, 0

    def give(self, link, data):
        self._incoming[link] += data

    def run_slice(self):
        self._now += SLICE_US * self._rate
        if self._now >= self._wakes_at or any(self._incoming):
            for link, data in enumerate(self._incoming):
                self._incoming[link] = data and data[self.board.give(link, data) :]
            readings = self.readings or [self._noise.randrange(protocol.FULL_SCALE) for _ in range(2)]
            busy_us, idle_us = self.board.poll(int(self._now), self._switch_is_open, readings)
            self._now += busy_us
            self._wakes_at = int(self._now) + idle_us
            self.history.add((self.board.state, self.board.pin("PWM")))
        self.heard += self.board.take(HOST, BYTES_A_SLICE)


class Bench:
    """`cuts` holds each index for which nothing passes between the modules index and index + 1."""

    def __init__(self, runtime, controller, images):
        rates = (1.01, 0.99, 1.0) if len(images) > 1 else (1.0,)
        self.modules = [BenchModule(runtime, *pair) for pair in zip(images, rates, strict=False)]
        self.runtime, self.cuts, self._controller, self._sessions = runtime, set(), controller, {}

    def run(self, milliseconds):
        for _ in range(milliseconds):
            for module in self.modules:
                module.run_slice()
            for index, (left, right) in enumerate(pairwise(self.modules)):
                rightward = left.board.take(RIGHT, BYTES_A_SLICE)
                leftward = right.board.take(LEFT, BYTES_A_SLICE)
                if index not in self.cuts:
                    right.give(LEFT, rightward)
                    left.give(RIGHT, leftward)

    def exchange(self, index, sent):
        module = self.modules[index]
        module.give(HOST, sent)
        self.run(1)
        heard, module.heard = module.heard, b""
        return heard

    def connect(self, index, nonce=7):
        self._sessions[index] = Session(lambda sent: self.exchange(index, sent), self._controller, nonce)

    def session(self, index=0):
        if index not in self._sessions:
            self.connect(index)
        return self._sessions[index]

    def close(self):
        for module in self.modules:
            module.board.close()
