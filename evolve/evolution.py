"""The loop of evolution, in memory: ask, score, tell."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..errors import InputError
from .circuit.controller import Controller
from .circuit.proof import prove
from .engine.engine import Engine
from .engine.physics import Physics
from .experiment import Experiment


@dataclass
class Tally:
    """What a run has done and found so far, as plain data."""

    evaluations: int = 0
    module_steps: int = 0
    non_finite: int = 0
    seconds: float = 0.0
    fitness: float | None = None
    champion: Any = None
    records: list[tuple[int, float]] = field(default_factory=list)  # each new best: evaluation, fitness

    def __post_init__(self) -> None:
        self.records = [(evaluation, fitness) for evaluation, fitness in self.records]  # JSON has only lists


class Evolution:
    def __init__(self, experiment: Experiment, threads: int | None = None) -> None:
        self.experiment = experiment
        self.robot = robot = experiment.scenario.task.robot()
        self.interface = experiment.family.interface(robot.sensors, robot.actuators, robot.messages)
        self.space = experiment.family.space(self.interface)
        self.search = experiment.algorithm.start(self.space, experiment.scenario.seed)
        self.tally = Tally()
        self._engine = Engine(Physics(robot), self.interface, threads)
        self._proven = False

    @property
    def remaining(self) -> int:
        return self.experiment.evaluations - self.tally.evaluations

    @property
    def next_batch_fits(self) -> bool:
        return self.search.batch_size <= self.remaining

    def advance(self) -> None:
        """Scores one batch. If the budget cuts it short, the search cannot go on from here."""
        whole, tally = self.next_batch_fits, self.tally
        genomes = self.search.ask()[: self.remaining]
        circuit = self.experiment.family.lower(self.interface, self.space, genomes)
        if not self._proven:
            prove(circuit, any_genome=True)
            self._proven = True
        outcome = self._engine.run(circuit)
        fitness = outcome.scores.mean(axis=1)
        failed = ~np.isfinite(fitness)
        fitness[failed] = -math.inf
        if whole:
            self.search.tell(fitness)

        best = int(fitness.argmax())
        if fitness[best] > (-math.inf if tally.fitness is None else tally.fitness):
            tally.fitness, tally.champion = float(fitness[best]), self.space.to_plain(genomes[best])
            tally.records.append((tally.evaluations + best + 1, tally.fitness))
        tally.evaluations += len(genomes)
        tally.module_steps += outcome.module_steps
        tally.non_finite += int(failed.sum())

    def champion(self) -> Controller:
        tally = self.tally
        if tally.fitness is None:
            raise InputError(f"the task gave no finite fitness in {tally.evaluations:,} evaluations")
        circuit = self.experiment.family.lower(
            self.interface, self.space, [self.space.from_plain(tally.champion)]
        )
        return Controller(
            circuit, self.robot.period, tally.fitness, self.experiment.to_plain(), tally.champion
        )
