"""The loop of evolution, in memory: ask, score, tell."""

import math
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from ...circuit.circuit import Circuit
from ...circuit.controller import Controller, TaskFiles
from ...circuit.proof import prove
from ...common.errors import InputError
from ..engine.preflight import refuse_blind_sensors, refuse_unrepeatable_episodes
from ..experiment.experiment import Experiment
from ..robot.task import blaming
from ..search.base import Search
from .rehearsal import ONE_GENOME_ONE_CIRCUIT, try_family, try_search
from .trials import Evaluator

HOPELESS_EVALUATIONS = 200  # a run ends if none of this many gets a score


@dataclass
class RunState:
    """What a run has done and found so far, as plain data."""

    evaluations: int = 0
    module_steps: int = 0
    non_finite: int = 0
    seconds: float = 0.0
    fitness: float | None = None
    solved: bool = False
    champion: Any = None
    challenged_epoch: int = -1  # of a random task: the last genome sent to the selection trials
    challenged_fitness: float = 0.0
    records: list[tuple[int, float]] = field(default_factory=list)  # each new best: evaluation, fitness

    def __post_init__(self) -> None:
        self.records = [(evaluation, fitness) for evaluation, fitness in self.records]  # JSON has only lists


class Evolution:
    def __init__(self, experiment: Experiment, threads: int | None = None) -> None:
        self.experiment = experiment
        self.robot = robot = experiment.scenario.robot()
        with blaming("family"):
            self.family = experiment.family.at_period(robot.period)
            self.interface = self.family.interface(robot.sensors, robot.actuators, robot.messages)
            self.space = self.family.space(self.interface)
        if not hasattr(self.space, "from_plain"):
            raise InputError(f"the family's space() must return a VectorSpace, not {self.space!r:.80}")
        start = experiment.start
        self._origin = start.genome(self.family, self.interface, self.space) if start else None
        self.search = self._new_search()
        self.run_state = RunState()
        self.evaluator = Evaluator(experiment.scenario, robot, self.interface, threads)
        self.evaluator.check_batch(self.search.batch_size)
        self._proven = False

    @property
    def remaining(self) -> int:
        return 0 if self.run_state.solved else self.experiment.evaluations - self.run_state.evaluations

    @property
    def next_batch_fits(self) -> bool:
        return (1 if self._origin_is_next else self.search.batch_size) <= self.remaining

    @property
    def _origin_is_next(self) -> bool:
        """The start controller is a batch of its own, so that it is the champion until one beats it."""
        return self._origin is not None and not self.run_state.evaluations

    def advance(self) -> None:
        """Scores one batch. If the budget cuts it short, the search cannot go on from here."""
        whole, run_state = self.next_batch_fits and not self._origin_is_next, self.run_state
        with blaming("search"):
            genomes: Any = [self._origin] if self._origin_is_next else self.search.ask()[: self.remaining]
        epoch = run_state.evaluations if self.search.epoch is None else self.search.epoch
        circuit = self._lower(genomes)
        if not self._proven:
            prove(circuit.individual(0), any_genome=True)
            self._proven = True
        self.evaluator.module_steps = run_state.module_steps
        fitness = self.evaluator.train(circuit, epoch)
        best = int(fitness.argmax())
        run_state.evaluations += len(genomes)
        run_state.non_finite += int(np.isinf(fitness).sum())
        self._consider(genomes[best], lambda: circuit.individual(best), float(fitness[best]), epoch)
        run_state.module_steps = self.evaluator.module_steps
        enough = min(HOPELESS_EVALUATIONS, self.experiment.evaluations)
        if run_state.non_finite == run_state.evaluations and run_state.evaluations >= enough:
            cause = self.evaluator.why_no_score(circuit.individual(0), epoch)
            raise InputError(
                f"none of the first {run_state.evaluations:,} controllers got a finite fitness: {cause}"
            )
        if whole:
            with blaming("search"):
                self.search.tell(fitness)

    def refuse_mistakes(self) -> None:
        """Those that would make the run's scores false, or the run impossible to resume."""
        scenario, own_code = self.experiment.scenario, self.experiment.sources
        refuse_unrepeatable_episodes(self.evaluator.physics, scenario.task, thorough=bool(scenario.sources))
        refuse_blind_sensors(self.evaluator.physics, scenario.task)
        if "search" in own_code:
            try_search(self._new_search, self.space)
        if "family" in own_code:
            with blaming("search"):
                genomes = self._new_search().ask()
            try_family(self._lower, genomes)

    def _new_search(self) -> Search[Any, Any]:
        with blaming("search"):
            search = self.experiment.algorithm.start(self.space, self.experiment.scenario.seed, self._origin)
            if (
                not isinstance(search, Search)
                or not isinstance(search.batch_size, int)
                or search.batch_size < 1
            ):
                raise InputError("the search's start() must return a Search whose batch_size is at least 1")
        return search

    def finish(self) -> RunState:
        """Runs to the end, with nothing written."""
        with single_threaded_blas():
            while self.remaining:
                self.advance()
        return self.run_state

    def champion(self) -> Controller:
        run_state = self.run_state
        if run_state.fitness is None:
            raise InputError(
                f"no controller got a finite fitness in all of its trials, in {run_state.evaluations:,} evaluations; "
                "`evoflash check` looks for the cause"
            )
        circuit = self.circuit_of(run_state.champion)
        fitness = self.evaluator.report(circuit) if self.evaluator.is_random else run_state.fitness
        if not math.isfinite(fitness):
            cause = self.evaluator.why_no_score(circuit)
            raise InputError(f"the task gave the best controller no finite fitness on fresh trials: {cause}")
        scenario, plain = self.experiment.scenario, self.experiment.to_plain()
        files = TaskFiles(scenario.data_folder, digests) if (digests := scenario.data_digests) else None
        origin = plain, run_state.champion, scenario.folder, files
        return Controller(circuit, self.robot.period, fitness, *origin, notes=dict(self.robot.notes))

    def confirmed_champion(self) -> Controller:
        """A task in plain Python may keep state where no probe sees it, so new simulations must agree."""
        champion, scenario = self.champion(), self.experiment.scenario
        if (
            "family" in self.experiment.sources
            and self.evaluator.select(champion.circuit) != self.run_state.fitness
        ):
            raise InputError(
                f"the best genome scores otherwise when it is written alone; {ONE_GENOME_ONE_CIRCUIT}"
            )
        if not self.evaluator.physics.is_compiled:
            again = Evaluator(scenario, self.robot, self.interface, threads=1).report(champion.circuit)
            if again != champion.fitness:
                raise InputError(
                    f"the best controller scored {champion.fitness!r}, then {again!r} on the same trials, so the "
                    f"task keeps state between episodes or ignores its seed; {scenario.task.seed_advice}"
                )
        return champion

    def rescore_champion(self, circuit: Circuit, fitness: float) -> None:
        """For a stored run whose scores no longer hold. If the champion has none at all, the run begins again."""
        run_state = self.run_state
        run_state.fitness, run_state.records = fitness, [(run_state.evaluations, fitness)]
        run_state.solved, run_state.challenged_epoch = self.evaluator.solved(fitness, lambda: circuit), -1
        if not math.isfinite(fitness):
            self.run_state = RunState()

    def circuit_of(self, plain_genome: Any) -> Circuit:
        return self._lower([self.space.from_plain(plain_genome)])

    def champion_hash(self) -> str | None:
        genome = self.run_state.champion
        return None if genome is None else Controller(self.circuit_of(genome), self.robot.period).hash

    def _lower(self, genomes: Sequence[Any]) -> Circuit:
        with blaming("family"):
            return self.family.lower(self.interface, self.space, genomes)

    def _consider(self, genome: Any, individual: Callable[[], Circuit], fitness: float, epoch: int) -> None:
        """Makes the best of a batch the champion, if it is better or solves the task."""
        run_state = self.run_state
        record = -math.inf if run_state.fitness is None else run_state.fitness
        if self.evaluator.is_random:
            # A training score may be luck, so a promising genome must win again on the selection trials.
            if fitness <= record or (
                epoch == run_state.challenged_epoch and fitness <= run_state.challenged_fitness
            ):
                return
            run_state.challenged_epoch, run_state.challenged_fitness = epoch, fitness
            fitness = self.evaluator.select(individual())
        run_state.solved = self.evaluator.solved(fitness, individual)
        if run_state.solved or fitness > record:
            run_state.fitness, run_state.champion = fitness, self.space.to_plain(genome)
            run_state.records.append((run_state.evaluations, fitness))


def single_threaded_blas() -> AbstractContextManager[object]:
    """On more threads BLAS sums in another order, which would make a result depend on the machine's cores."""
    return threadpool_limits(1, "blas")  # type: ignore[no-any-return]
