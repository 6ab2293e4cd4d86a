"""Runs an experiment in a folder, so that it can be stopped at any moment and resumed."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from ...circuit.controller import Controller
from ...common.errors import InputError
from ...common.files import PathLike
from ...common.owned_files import Record
from ...common.progress import Progress, silent
from ..experiment.experiment import ExperimentLike, load_experiment
from .behaviour import behaviour_of
from .checkpoint import Checkpoint
from .evolution import Evolution, single_threaded_blas
from .nudge import nudged_fitness
from .output_folder import (
    BEST_SO_FAR,
    CHECKPOINT,
    CONTROLLER,
    check_replaceable,
    claimed,
    run_record,
    save_result,
)
from .resuming import Sitting, resume

CHECKPOINT_SECONDS = 2.0
_WORK_PER_CHECKPOINT = 20  # a large checkpoint is written less often, to stay under 5% of the time


@dataclass(frozen=True)
class EvolveResult:
    controller: Controller
    path: Path
    fitness: float
    nudged_fitness: float | None  # from starts a hair off the task's fixed one; None if it has no such start
    fast_fitness: float | None  # what the fast engine gives on the same trials, if the run has one
    measures: dict[str, float]  # the task's further figures, such as a steered body's errors
    solved: bool
    evaluations: int
    module_steps: int  # of live episodes
    non_finite: int  # evaluations whose fitness was NaN or infinite
    seconds: float  # spent evolving, over all sittings
    records: list[tuple[int, float]]  # each new best: evaluation, fitness
    notes: list[str]  # what the user should know of this run


def evolve(
    experiment: ExperimentLike,
    out: PathLike,
    overrides: Sequence[str] = (),
    *,
    threads: int | None = None,
    progress: Progress = silent,
) -> EvolveResult:
    """Writes `controller.json` and `history.csv` in `out`. The same call again resumes.

    What evoflash made there from an earlier controller is removed; what it may not remove is named in `notes`.
    """
    loaded = load_experiment(experiment, overrides)
    with single_threaded_blas():
        # A new run is set up before its folder is made, so that a mistake leaves nothing behind.
        new = None if Path(out, CHECKPOINT).exists() else Evolution(loaded, threads)
        with claimed(out) as folder:
            evolution, behaviour, notes = resume(loaded, folder, threads) or _begin(
                new or Evolution(loaded, threads), folder
            )
            record = run_record(folder)
            _run_to_budget(evolution, behaviour, record, progress)
            controller, run_state = evolution.confirmed_champion(), evolution.run_state
            notes += filter(None, [evolution.simulator_note])
            notes += save_result(record, controller, run_state.records)
        nudged = nudged_fitness(evolution.evaluator, controller.circuit)
        fast = evolution.fast_fitness(controller.circuit)
    return EvolveResult(
        controller=controller,
        path=folder / CONTROLLER,
        fitness=cast("float", controller.fitness),
        nudged_fitness=nudged,
        fast_fitness=fast,
        measures=evolution.measures,
        solved=run_state.solved,
        evaluations=run_state.evaluations,
        module_steps=run_state.module_steps,
        non_finite=run_state.non_finite,
        seconds=run_state.seconds,
        records=run_state.records,
        notes=notes,
    )


def _begin(evolution: Evolution, folder: Path) -> Sitting:
    """An empty checkpoint marks the folder as a run's before any of the task's episodes can hang or fail."""
    plain = evolution.experiment.to_plain()
    check_replaceable(folder, plain)
    Checkpoint(plain, vars(evolution.run_state), {}).save(folder / CHECKPOINT)
    evolution.refuse_mistakes()
    return Sitting(evolution, behaviour_of(evolution.evaluator), [])


def _run_to_budget(
    evolution: Evolution, behaviour: dict[str, Any], record: Record, progress: Progress
) -> None:
    plain, written = evolution.experiment.to_plain(), sorted(evolution.experiment.written)
    run_state, folder = evolution.run_state, record.folder
    origin = time.perf_counter() - run_state.seconds

    def save() -> float:
        """Returns when the next checkpoint is due."""
        began = time.perf_counter()
        if run_state.champion is None and (folder / CONTROLLER).exists():
            return began  # a stored run whose champion has lost its score stays until there is a better one
        known_by = {**behaviour, **evolution.experiment.sources, "champion": evolution.champion_hash()}
        Checkpoint(plain, vars(run_state), evolution.search.state(), written, known_by).save(
            folder / CHECKPOINT
        )
        return began + max(CHECKPOINT_SECONDS, _WORK_PER_CHECKPOINT * (time.perf_counter() - began))

    def advance() -> None:
        evolution.advance()
        run_state.seconds = time.perf_counter() - origin
        best = None if run_state.fitness is None else f"best {run_state.fitness:.4g}"
        note = "; ".join(filter(None, [best, evolution.simulator_note]))
        progress("evolving", run_state.evaluations, evolution.experiment.evaluations, note)

    due, shown = 0.0, 0
    while evolution.next_batch_fits:
        if time.perf_counter() >= due:
            due = save()
            if len(run_state.records) > shown:
                shown = len(run_state.records)
                with suppress(InputError):  # a champion that fails fresh trials may yet be beaten
                    file = folder / BEST_SO_FAR
                    record.write_moving_aside({file: evolution.best_so_far().to_json(file).encode()})
        advance()
    save()
    # A last, partial batch stays out of the checkpoint: a raised budget then scores that batch whole.
    if evolution.remaining:
        advance()
    evolution.conclude()
    run_state.seconds = time.perf_counter() - origin
