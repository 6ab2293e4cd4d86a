"""Scores a population on a robot, on as many threads as pay."""

import math
import os
import time
from collections.abc import Mapping, Sequence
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
from ...common.jit.vectors import LANES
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


class _Block:
    """One thread's buffers."""

    def __init__(self, physics: Physics, interface: Interface) -> None:
        self.job = np.zeros(rollout.JOB_SIZE, np.int64)
        disturbance = disturbance_of(physics.reality, interface, physics.robot.period)
        self._set_job(
            {
                rollout.CIRCUIT: compiled_step().address,
                rollout.START: physics.start.address,
                rollout.SENSE: physics.sense.address,
                rollout.STEP: physics.step.address,
                rollout.DISTURB_INPUTS: disturbance.on_inputs.address if disturbance.on_inputs else 0,
                rollout.DISTURB_OUTPUTS: disturbance.on_outputs.address if disturbance.on_outputs else 0,
                rollout.MODULES: physics.robot.modules,
                rollout.STEPS: physics.robot.steps,
                rollout.WORLD_ROWS: physics.kept_rows,
                rollout.ARRAYS_START: physics.arrays_start,
                rollout.ARRAY_WORDS: physics.array_words,
                rollout.VECTORISED: physics.is_vectorised,
                rollout.OUTPUT_ROWS: disturbance.rows,
                rollout.SENSORS: len(interface.sensors),
                rollout.ACTUATORS: len(interface.actuators),
                rollout.MESSAGES: interface.message_width,
                rollout.LINK_FLAGS: interface.has_link_flags,
            }
        )
        self._memory = aligned_zeros(0, np.int32)
        self._bind = rollout.compiled_rollout().bind_some(
            job=self.job,
            slots=np.zeros(2 * CAPACITY, np.int64),
            world=lane_rows(physics.rows, np.float64),
            inputs=lane_rows(len(interface.inputs), np.int32),
            outputs=lane_rows(disturbance.rows, np.int32),
            params=physics.params,
            disturbances=disturbance.settings,
        )

    def prepare(self, program: Program, slots: int, batch: Mapping[str, NDArray[Any]]) -> None:
        if len(self._memory) < program.rows * CAPACITY:
            self._memory = aligned_zeros(program.rows * CAPACITY, np.int32)
        else:
            self._memory[: program.rows * CAPACITY] = 0  # idle lanes must hold valid indices
        self._set_job(
            {
                rollout.TRIALS: len(batch["keys"]),
                rollout.POPULATION: len(program.varying),
                rollout.SLOTS: slots,
                rollout.ROWS: program.rows,
                rollout.KEPT_ROWS: program.kept_rows,
                rollout.VARYING: program.varying.shape[1],
                rollout.PRIVATE: program.private.shape[1],
                rollout.STOP: False,
            }
        )
        tables = {name: getattr(program, name) for name in ("code", "shared", "varying", "private")}
        self._call = self._bind(memory=self._memory, **tables, **batch)

    def run(self) -> int:
        return self._call()

    def _set_job(self, entries: Mapping[int, int]) -> None:
        for entry, value in entries.items():
            self.job[entry] = value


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
        batch = {"queue": queue, "keys": trials, "scores": scores, "lengths": lengths}
        parts = max(1, int(min(len(self._blocks), episodes, self._last_work / SECONDS_WORTH_A_THREAD)))
        slots = min(_slots(-(-episodes // parts), robot.modules), robot.most_episodes)
        for block in self._blocks[:parts]:
            block.prepare(program, slots, batch)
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


def _slots(share: int, modules: int) -> int:
    """Episodes of one length end together, so a block that is fuller than its share needs would take another's."""
    most = min(CAPACITY // modules, share)
    if modules > 1:
        return most
    fillings = math.ceil(share / most)
    return min(most, LANES * math.ceil(share / fillings / LANES))
