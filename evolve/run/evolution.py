"""The loop of evolution, in memory: ask, score, tell."""

import math
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from ...circuit.circuit import Circuit
from ...circuit.controller import Controller, TaskFiles
from ...circuit.proof import prove
from ...common.errors import InputError
from ..engine.preflight import refuse_blind_sensors, refuse_unrepeatable_episodes
from ..experiment.experiment import Experiment
from ..robot.external import ExternalTask
from ..robot.task import blaming
from ..search.base import Search
from .judging import Judge
from .rehearsal import ONE_GENOME_ONE_CIRCUIT, try_family, try_search
from .run_state import RunState
from .trials import Evaluator

HOPELESS_EVALUATIONS = 200  # a run ends if none of this many gets a score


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
        self.measures: dict[str, float] = {}  # of the confirmed champion
        task = experiment.scenario.task
        found = task.stand_in() if isinstance(task, ExternalTask) else None
        self._uncovered = found if isinstance(found, str) else None
        stand_in = None if isinstance(found, str) else found
        in_rounds = isinstance(task, ExternalTask) and task.selects_in_rounds
        self._judge = Judge(self.evaluator, stand_in, self.circuit_of) if in_rounds else None

    @property
    def simulator_note(self) -> str | None:
        """Why the run trains in MuJoCo, if it was free to take the fast engine."""
        if self._uncovered:
            return f"the run trains in MuJoCo, since the fast engine does not cover {self._uncovered}"
        parted = self.run_state.parted
        return parted and f"{parted}, so the run goes on in MuJoCo"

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
        is_origin, run_state = self._origin_is_next, self.run_state
        whole = self.next_batch_fits and not is_origin
        with blaming("search"):
            genomes: Any = [self._origin] if is_origin else self.search.ask()[: self.remaining]
        epoch = run_state.evaluations if self.search.epoch is None else self.search.epoch
        circuit = self._lower(genomes)
        if not self._proven:
            prove(circuit.individual(0), any_genome=True)
            self._proven = True
        self.evaluator.work.module_steps = run_state.module_steps
        fitness = (self._judge.trainer(run_state) if self._judge else self.evaluator).train(circuit, epoch)
        best = int(fitness.argmax())
        run_state.evaluations += len(genomes)
        run_state.non_finite += int(np.isinf(fitness).sum())
        if self._judge:
            run_state.latest = self.space.to_plain(genomes[best])
        else:
            self._consider(genomes[best], lambda: circuit.individual(best), float(fitness[best]), epoch)
        enough = min(HOPELESS_EVALUATIONS, self.experiment.evaluations)
        if run_state.non_finite == run_state.evaluations and run_state.evaluations >= enough:
            cause = self.evaluator.why_no_score(circuit.individual(0), epoch)
            raise InputError(
                f"none of the first {run_state.evaluations:,} controllers got a finite fitness: {cause}"
            )
        if whole:
            with blaming("search"):
                self.search.tell(fitness)
        if self._judge and is_origin:
            self._judge.conclude(run_state, None)
        elif self._judge:
            self._judge.follow(run_state, self._centre)
        run_state.module_steps = self.evaluator.work.module_steps

    def conclude(self) -> None:
        """Once the budget is spent. No checkpoint may follow, so that a raised budget goes on as if unbroken."""
        if self._judge:
            self.evaluator.work.module_steps = self.run_state.module_steps
            self._judge.conclude(self.run_state, self._centre())
            self.run_state.module_steps = self.evaluator.work.module_steps

    def fast_fitness(self, circuit: Circuit) -> float | None:
        """On the trials of the reported fitness, if the run has a fast engine."""
        fitness = self._judge.fast.report(circuit) if self._judge and self._judge.fast else math.nan
        return fitness if math.isfinite(fitness) else None

    def _centre(self) -> Any:
        with blaming("search"):
            centre = self.search.best_guess()
        return None if centre is None else self.space.to_plain(centre)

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
            self.conclude()
        return self.run_state

    def best_so_far(self) -> Controller:
        """A judged run spares MuJoCo the fresh trials until its end, so this then states no fitness."""
        return (
            self._controller(self.circuit_of(self.run_state.champion), None)
            if self._judge
            else self.champion()
        )

    def champion(self, evaluator: Evaluator | None = None) -> Controller:
        run_state, evaluator = self.run_state, evaluator or self.evaluator
        if run_state.fitness is None:
            raise InputError(
                f"no controller got a finite fitness in all of its trials, in {run_state.evaluations:,} evaluations; "
                "`evoflash check` looks for the cause"
            )
        circuit = self.circuit_of(run_state.champion)
        fitness = evaluator.report(circuit) if evaluator.is_random else run_state.fitness
        if not math.isfinite(fitness):
            cause = evaluator.why_no_score(circuit)
            raise InputError(f"the task gave the best controller no finite fitness on fresh trials: {cause}")
        return self._controller(circuit, fitness)

    def _controller(self, circuit: Circuit, fitness: float | None) -> Controller:
        scenario, plain = self.experiment.scenario, self.experiment.to_plain()
        files = TaskFiles(scenario.data_folder, digests) if (digests := scenario.data_digests) else None
        origin = plain, self.run_state.champion, scenario.folder, files
        return Controller(circuit, self.robot.period, fitness, *origin, notes=dict(self.robot.notes))

    def confirmed_champion(self) -> Controller:
        """A task in plain Python may keep state where no probe sees it, so new simulations must agree."""
        scenario, is_compiled = self.experiment.scenario, self.evaluator.physics.is_compiled
        fresh = None if is_compiled else Evaluator(scenario, self.robot, self.interface, threads=1)
        champion = self.champion(fresh if self._judge else None)  # a body keeps none
        if (
            "family" in self.experiment.sources
            and self.evaluator.select(champion.circuit) != self.run_state.fitness
        ):
            raise InputError(
                f"the best genome scores otherwise when it is written alone; {ONE_GENOME_ONE_CIRCUIT}"
            )
        if fresh and not self._judge and (again := fresh.report(champion.circuit)) != champion.fitness:
            raise InputError(
                f"the best controller scored {champion.fitness!r}, then {again!r} on the same trials, so the "
                f"task keeps state between episodes or ignores its seed; {scenario.task.seed_advice}"
            )
        self.measures = fresh.measures() if fresh else {}
        return champion

    def rescore_champion(self, circuit: Circuit, fitness: float) -> None:
        """For a stored run whose scores no longer hold. If the champion has none at all, the run begins again."""
        run_state = self.run_state
        run_state.fitness, run_state.records = fitness, [(run_state.evaluations, fitness)]
        run_state.solved, run_state.challenged_epoch = self.evaluator.solved(fitness, lambda: circuit), -1
        if not math.isfinite(fitness):
            self.run_state = RunState()

    def circuit_of(self, *plain_genomes: Any) -> Circuit:
        return self._lower([self.space.from_plain(genome) for genome in plain_genomes])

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
