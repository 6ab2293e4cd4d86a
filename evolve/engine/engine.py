"""Scores a population on a robot, on as many threads as pay."""

import os
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...circuit.channels import Interface
from ...circuit.circuit import Circuit
from ...circuit.folding import fold
from ...circuit.interpreter.kernel import compiled_step
from ...circuit.interpreter.program import Program, pack
from ...common.errors import InputError
from ...common.jit.compile import aligned_zeros
from . import rollout
from .disturbance import disturbance_of
from .layout import CAPACITY, OK
from .physics.base import Physics, lane_rows

# Below this much work in a batch, waking another thread costs more than it saves.
SECONDS_WORTH_A_THREAD = 5e-4
SECONDS_WITHOUT_CTRL_C = 0.1
STEPS_WORTH_A_FOLD = 500  # making the tables costs as much as 128 to 256 steps
Keys = Sequence[float] | NDArray[np.float64]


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

    def prepare(self, program: Program, trials: int, slots: int, results: Sequence[NDArray[Any]]) -> None:
        self._alive = program, results  # a thread that is stuck in a task outlives the call that started it
        if len(self.memory) < program.rows * CAPACITY:
            self.memory = aligned_zeros(program.rows * CAPACITY, np.int32)
        else:
            self.memory[: program.rows * CAPACITY] = 0  # idle lanes must hold valid indices
        widths = (program.rows, program.kept_rows, program.varying.shape[1], program.private.shape[1])
        self.job[rollout.TRIALS :] = (trials, len(program.varying), slots, *widths, False)
        arrays = (program.code, program.shared, program.varying, program.private, self.memory)
        self._arguments = (
            *self.head,
            *(array.ctypes.data for array in arrays),
            *self.tail,
            *(array.ctypes.data for array in results),
        )

    def run(self) -> int:
        return rollout.compiled_rollout().call(*self._arguments)


class Engine:
    """No score depends on the number of threads, or on which individuals run together."""

    def __init__(self, physics: Physics, interface: Interface, threads: int | None = None) -> None:
        if threads is not None and threads < 1:
            raise InputError(f"the number of threads must be at least 1, not {threads}")
        self.physics = physics
        cores = os.process_cpu_count() or 1
        count = min(threads or cores, cores) if physics.is_compiled else 1
        self._blocks = [_Block(physics, interface) for _ in range(count)]
        self._pool = ThreadPoolExecutor(count)
        self._last_work = float("inf")
        rollout.compiled_rollout()

    def run(self, circuit: Circuit, keys: Keys = (0.0,), noise_keys: Keys = ()) -> Outcome:
        """Each individual faces one trial for each key; its noise key seeds the disturbances."""
        robot = self.physics.robot
        worth_folding = robot.steps * robot.modules * len(keys) >= STEPS_WORTH_A_FOLD
        program = pack(
            fold(circuit, threads=self._pool if len(self._blocks) > 1 else None) if worth_folding else circuit
        )
        episodes = circuit.population * len(keys)
        trials = np.zeros((len(keys), 2))
        trials[:, 0], trials[: len(noise_keys), 1] = keys, noise_keys
        queue = np.zeros(rollout.TRIALS_BEGUN + circuit.population, np.int64)
        scores, lengths = np.zeros(episodes), np.zeros(episodes, np.int64)
        results = (queue, trials, scores, lengths)
        parts = max(1, int(min(len(self._blocks), episodes, self._last_work / SECONDS_WORTH_A_THREAD)))
        slots = min(CAPACITY // robot.modules, -(-episodes // parts))
        for block in self._blocks[:parts]:
            block.prepare(program, len(keys), slots, results)
        statuses = self._run_blocks(self._blocks[:parts])
        if any(status != OK for status in statuses):
            raise self.physics.failure()
        return Outcome(scores.reshape(-1, len(keys)), int(lengths.sum()) * robot.modules)

    def _run_blocks(self, blocks: Sequence[_Block]) -> list[int]:
        # Compiled code does not see Ctrl-C, so this thread only waits while a long batch runs.
        helps = self._last_work < SECONDS_WITHOUT_CTRL_C or not self.physics.is_compiled
        began, futures = time.perf_counter(), []
        try:
            for block in blocks[helps:]:
                futures.append(self._pool.submit(block.run))
            statuses = [block.run() for block in blocks[:helps]] + [future.result() for future in futures]
        except BaseException:
            for block in blocks:
                block.job[rollout.STOP] = True
            wait(futures)  # they write into the caller's arrays
            raise
        self._last_work = (time.perf_counter() - began) * len(blocks)
        return statuses
