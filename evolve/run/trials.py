"""Which trials a controller faces, and what its scores in them amount to."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np
from numpy.typing import NDArray

from ...circuit.channels import Interface
from ...circuit.circuit import Circuit
from ...common.errors import InputError
from ..engine.engine import Engine
from ..engine.episode import Episode
from ..engine.physics.choose import physics_of
from ..experiment.scenario import Scenario
from ..robot.external import ExternalTask
from ..robot.reality import Reality
from ..robot.task import Body, Robot, blaming
from ..robot.watch import watched
lazy from ..engine.workers import SharedEngine, Workers

FRESH_TRIALS = 16  # unless the task has `fresh_trials`
MAX_EPISODES = 10**8  # in the first generation
_EPISODES_AT_ONCE = 10**7  # their scores are in memory together
_TRAINING, _SELECTION, _REPORT = range(3)
Keys = NDArray[np.float64]
Scores = NDArray[np.float64]


@dataclass
class Work:
    module_steps: int = 0  # of live episodes


class Evaluator:
    """A random task has three separate streams of trials: to train on, to choose a champion, and to report."""

    def __init__(
        self,
        scenario: Scenario,
        robot: Body,
        interface: Interface,
        threads: int | None = None,
        workers: Workers | None = None,
    ) -> None:
        self.scenario, self.robot = scenario, robot
        self.is_random = robot.random or scenario.reality.is_random
        self.work = Work()
        self._training_trials = robot.trials * (scenario.reality.trials if self.is_random else 1)
        self._interface, self._threads = interface, threads
        self._engines: list[Engine] = []
        self._given_workers = workers
        self.physics = self._engine(robot).physics

    def on(self, stand_in: Body) -> Evaluator:
        """The same trials on another copy of the robot. Its work counts as this one's."""
        other = Evaluator(self.scenario, stand_in, self._interface, self._threads)
        other.work = self.work
        return other

    def under(self, reality: Reality) -> Evaluator:
        """The same robot under other disturbances, on the same worker processes."""
        workers = None if self.physics.is_compiled else self._workers
        return Evaluator(
            replace(self.scenario, reality=reality), self.robot, self._interface, self._threads, workers
        )

    def train(self, circuit: Circuit, epoch: int) -> Scores:
        """Each individual's fitness. All of one epoch face the same trials."""
        size = max(1, _EPISODES_AT_ONCE // self._training_trials)
        if circuit.population <= size:
            return self._worst_body(circuit, _TRAINING, epoch)
        parts = (circuit.part(slice(first, first + size)) for first in range(0, circuit.population, size))
        return np.concatenate([self._worst_body(part, _TRAINING, epoch) for part in parts])

    def select(self, individual: Circuit) -> float:
        return float(self._worst_body(individual, _SELECTION)[0])

    def selection_scores(self, circuit: Circuit) -> Scores:
        return self._scores(circuit, self.robot, _SELECTION)

    def measures(self) -> dict[str, float]:
        """The task's further figures for a report, which must be all that this evaluator has run."""
        task = self.scenario.task
        return task.measured(self.physics.simulations) if isinstance(task, ExternalTask) else {}

    def report(self, individual: Circuit) -> float:
        return float(self.combine(self.report_scores(individual))[0])

    def report_scores(self, circuit: Circuit) -> Scores:
        """As (individual, trial)."""
        return self._scores(circuit, self.robot, _REPORT)

    def report_episodes(self, most: int | None = None) -> list[Episode]:
        trials = list(zip(*self.report_keys(), strict=True))[:most]
        return [Episode(self.physics, self._interface, *trial) for trial in trials]

    def report_keys(self) -> tuple[Keys, Keys]:
        return self._keys(self.robot, _REPORT, 0)

    def check_batch(self, population: int) -> None:
        trials = self._training_trials
        if population * trials > MAX_EPISODES:
            raise InputError(
                f"a population of {population:,} times {trials:,} trials is over the limit of {MAX_EPISODES:,} "
                "episodes in one generation; lower search.population or reality.trials"
            )

    def why_no_score(self, individual: Circuit, epoch: int | None = None) -> str:
        """The cause, from a second run of the trials in plain Python. Without an epoch they are the report's."""
        stream = _REPORT if epoch is None else _TRAINING
        robot = watched(self.robot) if isinstance(self.robot, Robot) else self.robot
        physics = physics_of(robot, self.scenario.reality, compiled=False)
        keys = self._keys(self.robot, stream, epoch or 0)
        void = np.flatnonzero(~np.isfinite(self._scores(individual, self.robot, stream, epoch or 0)[0]))[:1]
        try:
            with np.errstate(all="ignore"):
                Engine(physics, self._interface).run(individual, *(own[[*void, 0][:1]] for own in keys))
        except InputError as error:
            return str(error)
        return physics.void_cause or "a state or a reward was NaN or infinite"

    def combine(self, scores: Scores) -> Scores:
        """From (individual, trial) to a fitness for each individual, with minus infinity for any failure."""
        with np.errstate(invalid="ignore"):
            fitness = scores.cumsum(axis=1)[:, -1] / scores.shape[1]  # in one order, whatever the shape
        chosen = scores.min(axis=1) if self.scenario.reality.fitness == "worst" else fitness
        return np.where(np.isfinite(fitness), chosen, -math.inf)

    def solved(self, fitness: float, individual: Callable[[], Circuit]) -> bool:
        """The circuit is made only if the task wants to test it further."""

        def score(robot: Body) -> Scores:
            return self._scores(individual(), robot, _SELECTION)[0]  # type: ignore[no-any-return]

        with blaming("task"):
            return math.isfinite(fitness) and bool(self.scenario.task.solved(fitness, score))

    @cached_property
    def _bodies(self) -> list[Body]:
        task = self.scenario.task
        return [self.robot, *(task.companions() if isinstance(task, ExternalTask) else [])]

    @cached_property
    def _workers(self) -> Workers:
        return self._given_workers or Workers(self._threads)

    def _worst_body(self, circuit: Circuit, stream: int, epoch: int = 0) -> Scores:
        return reduce(
            np.minimum, (self.combine(self._scores(circuit, b, stream, epoch)) for b in self._bodies)
        )

    def _keys(self, robot: Body, stream: int, epoch: int) -> tuple[Keys, Keys]:
        """For each trial, the task's key and the disturbances'."""
        reality = self.scenario.reality
        if not (robot.random or reality.is_random):
            return np.arange(float(robot.trials)), np.zeros(robot.trials)
        fresh = getattr(self.scenario.task, "fresh_trials", FRESH_TRIALS)
        rounds = reality.trials if stream == _TRAINING else max(reality.trials, -(-fresh // robot.trials))
        count = robot.trials * rounds
        drawn = np.random.SeedSequence(self.scenario.seed, spawn_key=(stream, epoch)).generate_state(
            2 * count
        )
        keys = drawn[:count] if robot.random else np.arange(count) % robot.trials
        keys = keys[0] // 2 + np.arange(count) if robot.consecutive_keys else keys
        return keys.astype(float), drawn[count:].astype(float)

    def _scores(self, circuit: Circuit, robot: Body, stream: int, epoch: int = 0) -> Scores:
        outcome = self._engine(robot).run(circuit, *self._keys(robot, stream, epoch))
        self.work.module_steps += outcome.module_steps
        return outcome.scores

    def _engine(self, robot: Body) -> Engine:
        for engine in self._engines:
            if engine.physics.robot == robot:
                return engine
        physics = self.scenario.physics(robot)
        if physics.is_compiled:
            self._engines.append(Engine(physics, self._interface, self._threads))
        else:
            self._engines.append(SharedEngine(physics, self._interface, self._workers))
        return self._engines[-1]
