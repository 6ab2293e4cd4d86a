"""Shares the episodes of a task in plain Python among processes, since threads would only take turns."""

import os
import time
import warnings
import weakref
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future
from functools import lru_cache
from itertools import pairwise
from typing import Any

import cloudpickle
import loky
import numpy as np

from ...circuit.channels import Interface
from ...circuit.circuit import Circuit
from ...common.child_processes import children_deaf_to_ctrl_c, exit_with_parent
from ...common.errors import InputError
from ...common.interrupts import ctrl_c_put_off
from ..user_files.modules import pickled_as_loaded
from .engine import Engine, Keys, Outcome
from .physics import callbacks
from .physics.base import Physics
from .physics.choose import physics_of

SECONDS_BEFORE_WORKERS = 2.0  # about what it costs to start one
SECONDS_WORTH_A_WORKER = 0.01  # of work in one batch


class Workers:
    """Processes that start once there has been enough work, and end with this object or this process."""

    def __init__(self, threads: int | None) -> None:
        self.threads = threads
        self.seconds_of_work = self.seconds_an_episode = 0.0
        self.pool: Any = None
        self._most = min(threads or loky.cpu_count(), loky.cpu_count()) - 1
        self._starting: list[Future[None]] = []

    def ready(self, wanted: int, recipe: Callable[[], bytes]) -> int:
        """How many can take work now. It never waits for one."""
        try:
            if self._most and not self.pool and self.seconds_of_work >= SECONDS_BEFORE_WORKERS:
                self._start(min(wanted, self._most), recipe())
            return len([future.result() for future in self._starting if future.done()])
        except Exception as error:
            warnings.warn(
                f"the task cannot be sent to other processes, so it runs in one: {error}", stacklevel=1
            )
            self.close()
            self._most = 0
            return 0

    def close(self) -> None:
        if self.pool:
            self._stop()
            self.pool, self._starting = None, []

    def _start(self, count: int, recipe: bytes) -> None:
        self.pool = loky.ProcessPoolExecutor(count, initializer=exit_with_parent, initargs=(os.getpid(),))
        self._stop = weakref.finalize(self, self.pool.shutdown, kill_workers=True)
        with children_deaf_to_ctrl_c():
            self._starting = [self.pool.submit(_prepare, recipe) for _ in range(count)]


class SharedEngine(Engine):
    """This process takes a share too, and works alone until the workers are ready. No score depends on them."""

    def __init__(self, physics: Physics, interface: Interface, workers: Workers) -> None:
        super().__init__(physics, interface, workers.threads)
        self._interface, self._recipe = interface, b""
        self._workers = workers

    def run(self, circuit: Circuit, keys: Keys = (0.0,), noise_keys: Keys = ()) -> Outcome:
        episodes = circuit.population * len(keys)
        worthwhile = int(episodes * self._workers.seconds_an_episode / SECONDS_WORTH_A_WORKER)
        count = min(worthwhile, 1 + self._workers.ready(worthwhile - 1, self._pack)) if worthwhile > 1 else 1
        by_trial = len(keys) > circuit.population
        size = max(len(keys), circuit.population)
        count = min(count, size)
        cuts = [slice(*ends) for ends in pairwise(size * part // count for part in range(count + 1))]
        own, *others = [
            (circuit, keys[cut], noise_keys[cut]) if by_trial else (circuit.part(cut), keys, noise_keys)
            for cut in cuts
        ]
        try:
            futures = [self._workers.pool.submit(_run_share, self._pack(), *share) for share in others]
            outcomes = [self._run_here(*own)]
            for future, share in zip(futures, others, strict=True):
                if isinstance(future.exception(), InputError):
                    self._run_here(*share)  # to fail with the user's file and line, which do not travel
                outcomes.append(future.result())
        except BaseException as error:
            self._workers.close()
            if isinstance(error, BrokenExecutor):
                raise InputError("a worker process died in the task; --threads 1 runs without any") from error
            raise
        scores = np.concatenate([outcome.scores for outcome in outcomes], axis=int(by_trial))
        return Outcome(scores, sum(outcome.module_steps for outcome in outcomes))

    def _run_here(self, circuit: Circuit, keys: Keys, noise_keys: Keys) -> Outcome:
        began = time.perf_counter()
        with ctrl_c_put_off(lambda frame: frame.f_code.co_filename == callbacks.__file__):
            outcome = super().run(circuit, keys, noise_keys)
        if self.physics.failures:  # raised while a lane was parked, which the rollout does not check
            raise self.physics.failure()
        seconds = time.perf_counter() - began
        self._workers.seconds_of_work += seconds
        self._workers.seconds_an_episode = seconds / outcome.scores.size
        return outcome

    def _pack(self) -> bytes:
        if not self._recipe:
            self._recipe = pickled_as_loaded((self.physics.robot, self.physics.reality, self._interface))
        return self._recipe


@lru_cache(maxsize=8)
def _engine(recipe: bytes) -> Engine:
    robot, reality, interface = cloudpickle.loads(recipe)
    return Engine(physics_of(robot, reality, compiled=False), interface, 1)


def _prepare(recipe: bytes) -> None:
    _engine(recipe)


def _run_share(recipe: bytes, circuit: Circuit, keys: Keys, noise_keys: Keys) -> Outcome:
    return _engine(recipe).run(circuit, keys, noise_keys)
