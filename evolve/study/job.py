"""One run, as a worker does it: plain data in, plain data out."""

import os
import platform
import threading
import time
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.metadata import version
from pathlib import Path

from ...circuit.controller import Controller
from ...common.errors import EvoflashError
from ..analysis.evaluate import evaluate
from ..analysis.robustness import transfer_score
from ..experiment.experiment import Experiment
from ..robot.task import describe_exception
from ..run.evolution import Evolution, single_threaded_blas
from .design import Case
from .store import Run
from .task_bundle import TaskBundle

Outcome = tuple[Run, str | None]  # with the text of a new controller
_ONE_AT_A_TIME = threading.Lock()  # a run changes sys.path, and is timed by its process's clock
_SCRATCH = ".evoflash-controller.json"


@dataclass(frozen=True)
class Job:
    case: Case
    seed: int
    transfer: list[int]
    bundle: TaskBundle
    earlier: tuple[Run, str] | None = field(default=None, repr=False)  # if its champion only needs scoring
    home: str = "."  # the study file's folder, from where its controllers are stored
    scratch: str | None = None  # a folder that its owner clears, even if the worker is killed

    def failed(self, cause: str) -> Outcome:
        return Run(case=self.case.name, seed=self.seed, error=cause, versions=versions()), None


def work(job: Job) -> Outcome:
    """A failure is a result."""
    with _ONE_AT_A_TIME, job.bundle.unpacked(job.scratch) as folder, single_threaded_blas():
        try:
            return _rescore(job, folder, *job.earlier) if job.earlier else _evolve(job, folder)
        except (Exception, SystemExit) as error:
            cause = str(error) if isinstance(error, EvoflashError) else describe_exception(error)
            return job.failed(cause.replace(f"{folder}{os.sep}", ""))


@cache
def versions() -> dict[str, str]:
    packages = {name: version(name) for name in ("evoflash", "numpy", "numba", "cma")}
    return packages | {"python": platform.python_version()}


def _evolve(job: Job, folder: Path) -> Outcome:
    began = time.process_time()
    evolution = Evolution(Experiment.of({**job.case.experiment, "seed": job.seed}, folder), threads=1)
    run_state = evolution.finish()
    controller = evolution.confirmed_champion()
    transfer = {count: transfer_score(controller, count) for count in job.transfer}
    run = Run(
        case=job.case.name,
        seed=job.seed,
        fitness=controller.fitness,
        solved=run_state.solved,
        evaluations=run_state.evaluations,
        module_steps=run_state.module_steps,
        cpu_seconds=round(time.process_time() - began, 2),
        hash=controller.hash,
        transfer=transfer,
        records=run_state.records,
        versions=versions(),
    )
    return run, _as_text(controller, job, folder)


def _rescore(job: Job, folder: Path, run: Run, text: str) -> Outcome:
    """The task comes from the study, never from the stored controller."""
    (folder / _SCRATCH).write_text(text, encoding="utf-8")
    experiment = {**job.case.experiment, "seed": job.seed}
    stored = Controller.load(folder / _SCRATCH)
    controller = replace(stored, experiment=experiment, task_folder=folder, task_files=None)
    fitness = evaluate(controller, threads=1).fitness
    if fitness == run.fitness:
        missing = {
            count: transfer_score(controller, count) for count in job.transfer if count not in run.transfer
        }
        return run.model_copy(update={"transfer": run.transfer | missing}), None
    transfer = {count: transfer_score(controller, count) for count in job.transfer}
    rescored = run.model_copy(update={"fitness": fitness, "transfer": transfer, "versions": versions()})
    return rescored, _as_text(replace(stored, fitness=fitness), job, folder)


def _as_text(controller: Controller, job: Job, folder: Path) -> str:
    files = controller.task_files and controller.task_files._replace(folder=Path(job.home))
    replace(controller, task_files=files).save(folder / _SCRATCH)
    return (folder / _SCRATCH).read_text(encoding="utf-8")
