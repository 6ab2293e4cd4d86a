"""A run's output folder: one process at a time, one experiment for good."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import filelock

from ...circuit.controller import Controller
from ...common.errors import InputError
from ...common.files import PathLike
from ..experiment.dotted_keys import flattened

BEST_SO_FAR, STUDY = "best-so-far.json", "study.json"
CHECKPOINT, CONTROLLER, HISTORY = "checkpoint.npz", "controller.json", "history.csv"
FITNESS_CURVE, ANIMATION = "fitness.png", "robot.gif"
PAGE, FIGURES, PAGE_RECORD = "report.html", "report-figures", ".report.json"
BUDGET = "search.evaluations"


@contextmanager
def claimed(out: PathLike) -> Iterator[Path]:
    """Locks the folder; the system frees the lock however the process ends. A thread may claim it again."""
    folder = Path(out)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(folder.resolve() / ".lock", blocking=False, is_singleton=True).acquire()
    except filelock.Timeout as error:
        raise InputError(f"another evoflash process is working in {folder}") from error
    except OSError as error:
        raise InputError(f"cannot use {folder} as the output folder: {error.strerror}") from error
    with lock:
        for name in (CHECKPOINT, CONTROLLER, BEST_SO_FAR, HISTORY, FITNESS_CURVE, ANIMATION):
            if (folder / name).exists() and not (folder / CHECKPOINT).exists():
                raise InputError(
                    f"{folder / name} exists and no run there made it; choose another output folder"
                )
            for draft in folder.glob(f".{name}.*.tmp"):  # left by a process that was killed
                draft.unlink()
        yield folder


def check_replaceable(folder: Path, experiment: dict[str, Any]) -> None:
    """A controller in the folder must be this run's own, from a smaller budget."""
    if (folder / STUDY).exists():
        raise InputError(f"{folder} holds a study; choose another output folder")
    if (folder / CONTROLLER).exists():
        stored = flattened(Controller.load(folder / CONTROLLER).experiment)
        if stored | {BUDGET: 0} != flattened(experiment) | {BUDGET: 0}:
            raise InputError(
                f"{folder / CONTROLLER} is from another experiment; move it, or choose another folder"
            )
