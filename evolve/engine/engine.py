"""Scores a population on a robot, on as many threads as pay."""

import os
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import zip_longest
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...errors import InputError
from ..circuit.channels import Interface
from ..circuit.circuit import Circuit
from ..circuit.folding import fold
from ..circuit.kernel import compiled_step
from ..circuit.native import aligned_zeros
from ..circuit.program import Program, pack
from . import rollout
from .disturbance import disturbance_of
from .layout import CAPACITY, OK
from .physics import Physics, lane_rows

# Below this much work in a batch, waking another thread costs more than it saves.
SECONDS_WORTH_A_THREAD = 5e-4
STEPS_WORTH_A_FOLD = 500  # making the tables costs as much as 128 to 256 steps


class Outcome(NamedTuple):
    scores: NDArray[np.float64]  # (individual, trial)
    module_steps: int  # of live episodes only


def message_layout(interface: Interface) -> tuple[int, int, int, int]:
    return len(interface.sensors), len(interface.actuators), interface.message_width, interface.has_link_flags


class _Block:
    """One thread's buffers."""

    def __init__(self, physics: Physics, interface: Interface) -> None:
        self.job = np.zeros(rollout.JOB_SIZE, np.int64)
        disturbance = disturbance_of(physics.reality, interface)
        self._functions = (compiled_step(), physics.start, physics.sense, physics.step, *disturbance[2:])
        self.job[: rollout.TRIALS] = (
            *(function.address if function else 0 for function in self._functions),
            *(physics.robot.modules, physics.robot.steps, physics.kept_rows),
            *(physics.arrays_start, physics.array_words, physics.is_vectorised, disturbance.rows),
            *message_layout(interface),
        )
        self.slots = np.zeros(2 * CAPACITY, np.int64)
        self.memory = aligned_zeros(0, np.int32)
        self.buffers = (
            lane_rows(physics.rows, np.float64),
            lane_rows(len(interface.inputs), np.int32),
            lane_rows(disturbance.rows, np.int32),
            physics.params,
            disturbance.settings,
        )
        self.head = (self.job.ctypes.data, self.slots.ctypes.data)
        self.tail = tuple(buffer.ctypes.data for buffer in self.buffers)

    def run(self, program: Program, trials: int, episodes: range, results: Sequence[int]) -> int:
        if len(self.memory) < program.rows * CAPACITY:
            self.memory = aligned_zeros(program.rows * CAPACITY, np.int32)
        else:
            self.memory[: program.rows * CAPACITY] = 0  # idle lanes must hold valid indices
        widths = (program.rows, program.kept_rows, program.varying.shape[1], program.private.shape[1])
        self.job[rollout.TRIALS :] = (trials, episodes.start, episodes.stop, *widths)
        arrays = (program.code, program.shared, program.varying, program.private, self.memory)
        return rollout.compiled_rollout().call(
            *self.head, *(array.ctypes.data for array in arrays), *self.tail, *results
        )


class Engine:
    """No score depends on the number of threads, or on which individuals run together."""

    def __init__(self, physics: Physics, interface: Interface, threads: int | None = None) -> None:
        if threads is not None and threads < 1:
            raise InputError(f"the number of threads must be at least 1, not {threads}")
        self.physics = physics
        count = min(threads or _usable_cores(), _usable_cores()) if physics.is_compiled else 1
        self._blocks = [_Block(physics, interface) for _ in range(count)]
        self._pool = ThreadPoolExecutor(count)
        self._last_work = float("inf")
        rollout.compiled_rollout()

    def run(
        self, circuit: Circuit, keys: Sequence[float] = (0.0,), noise_keys: Sequence[float] = ()
    ) -> Outcome:
        """Each individual faces one trial for each key; its noise key seeds the disturbances."""
        robot = self.physics.robot
        worth_folding = robot.steps * robot.modules * len(keys) >= STEPS_WORTH_A_FOLD
        program = pack(fold(circuit) if worth_folding else circuit)
        episodes = circuit.population * len(keys)
        trials = np.array(list(zip_longest(keys, noise_keys, fillvalue=0.0)), np.float64)
        arrays = (trials, np.zeros(episodes), np.zeros(episodes, np.int64))
        results = [array.ctypes.data for array in arrays]
        parts = max(1, int(min(len(self._blocks), episodes, self._last_work / SECONDS_WORTH_A_THREAD)))
        shares = [range(episodes * part // parts, episodes * (part + 1) // parts) for part in range(parts)]
        others = [
            self._pool.submit(block.run, program, len(keys), share, results)
            for block, share in zip(self._blocks[1:], shares[1:], strict=False)
        ]
        began = time.perf_counter()
        try:
            statuses = [self._blocks[0].run(program, len(keys), shares[0], results)]
            self._last_work = (time.perf_counter() - began) * parts
        finally:  # the other threads write into `arrays`, even through a Ctrl-C
            others_statuses = [other.result() for other in others]
        if any(status != OK for status in statuses + others_statuses):
            raise self.physics.failure()
        return Outcome(arrays[1].reshape(-1, len(keys)), int(arrays[2].sum()) * robot.modules)


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
