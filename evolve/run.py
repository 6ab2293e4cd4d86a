"""Runs an experiment in a folder, so that it can be stopped at any moment and resumed."""

import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from ..errors import InputError
from ..files import PathLike, write_atomically
from ..progress import Progress, silent
from .checkpoint import Checkpoint, opened_checkpoint
from .circuit.controller import Controller
from .engine.physics import robot_digest
from .evolution import Evolution, Tally, single_threaded_blas
from .experiment import ExperimentLike, load_experiment
from .folder import BEST_SO_FAR, CHECKPOINT, CONTROLLER, HISTORY, check_continues, check_replaceable, claimed

CHECKPOINT_SECONDS = 2.0
_WORK_PER_CHECKPOINT = 20  # a large checkpoint is written less often, to stay under 5% of the time


@dataclass(frozen=True)
class EvolveResult:
    controller: Controller
    path: Path
    fitness: float
    solved: bool
    evaluations: int
    module_steps: int  # of live episodes
    non_finite: int  # evaluations whose fitness was NaN or infinite
    seconds: float  # spent evolving, over all sittings
    records: list[tuple[int, float]]  # each new best: evaluation, fitness


def evolve(
    experiment: ExperimentLike,
    out: PathLike,
    overrides: Sequence[str] = (),
    *,
    threads: int | None = None,
    progress: Progress = silent,
) -> EvolveResult:
    """Writes `controller.json` and `history.csv` in `out`. The same call again resumes."""
    loaded = load_experiment(experiment, overrides)
    if loaded.search_follows_size and Path(out, CHECKPOINT).is_file():
        with opened_checkpoint(Path(out, CHECKPOINT)) as checkpoint:
            loaded = loaded.continuing(checkpoint.experiment)
    with single_threaded_blas():
        evolution = Evolution(loaded, threads)
        with claimed(out) as folder:
            _run_to_budget(evolution, folder, progress)
            controller, tally = evolution.champion(), evolution.tally
            rows = "".join(f"{evaluation},{fitness!r}\n" for evaluation, fitness in tally.records)
            write_atomically(folder / HISTORY, "evaluation,best_fitness\n" + rows)
            controller.save(folder / CONTROLLER)
            (folder / BEST_SO_FAR).unlink(missing_ok=True)
    return EvolveResult(
        controller=controller,
        path=folder / CONTROLLER,
        fitness=cast("float", controller.fitness),
        solved=tally.solved,
        evaluations=tally.evaluations,
        module_steps=tally.module_steps,
        non_finite=tally.non_finite,
        seconds=tally.seconds,
        records=tally.records,
    )


def _run_to_budget(evolution: Evolution, folder: Path, progress: Progress) -> None:
    plain = evolution.experiment.to_plain()
    digest = (
        f"{sys.version_info.major}.{sys.version_info.minor}:{robot_digest(evolution.robot)}"  # of bytecode
    )
    if (folder / CHECKPOINT).exists():
        with opened_checkpoint(folder / CHECKPOINT) as checkpoint:
            if checkpoint.tally["evaluations"] or (folder / CONTROLLER).exists():
                check_continues(checkpoint, plain, digest, folder)
                evolution.search.restore(checkpoint.search)
                evolution.tally = Tally(**checkpoint.tally)
    check_replaceable(folder, plain)
    tally = evolution.tally
    origin = time.perf_counter() - tally.seconds

    def save() -> float:
        """Returns when the next checkpoint is due."""
        began = time.perf_counter()
        Checkpoint(plain, digest, vars(tally), evolution.search.state()).save(folder / CHECKPOINT)
        return began + max(CHECKPOINT_SECONDS, _WORK_PER_CHECKPOINT * (time.perf_counter() - began))

    def advance() -> None:
        evolution.advance()
        tally.seconds = time.perf_counter() - origin
        best = "" if tally.fitness is None else f"best {tally.fitness:.4g}"
        progress("evolving", tally.evaluations, evolution.experiment.evaluations, best)

    due, shown = 0.0, 0
    while evolution.next_batch_fits:
        if time.perf_counter() >= due:
            due = save()
            if len(tally.records) > shown:
                shown = len(tally.records)
                with suppress(InputError):  # a champion that fails fresh trials may yet be beaten
                    evolution.champion().save(folder / BEST_SO_FAR)
        advance()
    save()
    # A last, partial batch stays out of the checkpoint: a raised budget then scores that batch whole.
    if evolution.remaining:
        advance()
