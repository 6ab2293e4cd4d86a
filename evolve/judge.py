"""Which trials a controller faces, and what its scores in them amount to."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from .circuit.channels import Interface
from .circuit.circuit import Circuit
from .engine.engine import Engine
from .engine.episode import Episode
from .engine.physics import Physics
from .experiment import Scenario
from .tasks.task import Robot

FRESH_TRIALS = 16
_TRAINING, _SELECTION, _REPORT = range(3)
Scores = NDArray[np.float64]


class Judge:
    """A random task has three separate streams of trials: to train on, to choose a champion, and to report."""

    def __init__(
        self, scenario: Scenario, robot: Robot, interface: Interface, threads: int | None = None
    ) -> None:
        self.scenario, self.robot = scenario, robot
        self.module_steps = 0
        self._interface, self._threads = interface, threads
        self._engines: list[Engine] = []
        self._engine(robot)

    def train(self, circuit: Circuit, epoch: int) -> Scores:
        """Each individual's fitness. All of one epoch face the same trials."""
        return self.combine(self._scores(circuit, self.robot, self._keys(self.robot, _TRAINING, epoch)))

    def select(self, individual: Circuit) -> float:
        return float(
            self.combine(self._scores(individual, self.robot, self._keys(self.robot, _SELECTION)))[0]
        )

    def report(self, individual: Circuit) -> float:
        return float(self.combine(self._scores(individual, self.robot, self._keys(self.robot, _REPORT)))[0])

    def report_episodes(self) -> list[Episode]:
        physics = self._engine(self.robot).physics
        return [Episode(physics, self._interface, key) for key in self._keys(self.robot, _REPORT)]

    def combine(self, scores: Scores) -> Scores:
        """From (individual, trial) to a fitness for each individual, with minus infinity for any failure."""
        with np.errstate(invalid="ignore"):
            fitness = scores.cumsum(axis=1)[:, -1] / scores.shape[1]  # in one order, whatever the shape
        return np.where(np.isfinite(fitness), fitness, -math.inf)

    def solved(self, fitness: float, individual: Callable[[], Circuit]) -> bool:
        """The circuit is made only if the task wants to test it further."""

        def score(robot: Robot) -> Scores:
            return self._scores(individual(), robot, self._keys(robot, _SELECTION))[0]  # type: ignore[no-any-return]

        return math.isfinite(fitness) and bool(self.scenario.task.solved(fitness, score))

    def _keys(self, robot: Robot, stream: int, epoch: int = 0) -> list[float]:
        if not robot.random:
            return [float(trial) for trial in range(robot.trials)]
        count = robot.trials if stream == _TRAINING else max(robot.trials, FRESH_TRIALS)
        seeds = np.random.SeedSequence(self.scenario.seed, spawn_key=(stream, epoch))
        return [float(key) for key in seeds.generate_state(count)]

    def _scores(self, circuit: Circuit, robot: Robot, keys: list[float]) -> Scores:
        outcome = self._engine(robot).run(circuit, keys)
        self.module_steps += outcome.module_steps
        return outcome.scores

    def _engine(self, robot: Robot) -> Engine:
        for engine in self._engines:
            if engine.physics.robot == robot:
                return engine
        self._engines.append(Engine(Physics(robot), self._interface, self._threads))
        return self._engines[-1]
