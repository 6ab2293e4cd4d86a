"""A run's output folder: one process at a time, one experiment for good."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import filelock

from ...circuit.controller import Controller
from ...common.errors import InputError
from ...common.files import PathLike
from ...common.leftovers import (
    Leftovers,
    leftover_exports,
    leftover_images,
    leftovers_recorded_in,
    remove_unedited,
)
from ...common.owned_files import Record, content_of
from ..experiment.dotted_keys import flattened

BEST_SO_FAR, STUDY = "best-so-far.json", "study.json"
CHECKPOINT, CONTROLLER, HISTORY = "checkpoint.npz", "controller.json", "history.csv"
FITNESS_CURVE, ANIMATION = "fitness.png", "robot.gif"
PAGE, FIGURES = "report.html", "report-figures"
SOURCES, FIRMWARE, EXPORT_NAME = "c", "firmware", "controller"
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


def run_record(folder: Path) -> Record:
    """Where 0.2.0 has left none, the controllers count as evoflash's, since each is checked by its hash."""
    record = Record(folder / ".run.json")
    if not record.files:
        for name in (CONTROLLER, BEST_SO_FAR):
            record.adopt(folder / name)
    return record


def save_result(record: Record, controller: Controller, records: list[tuple[int, float]]) -> list[str]:
    """Writes the history and the controller, whatever is in their way. Gives notes for the user."""
    folder = record.folder
    rows = "".join(f"{evaluation},{fitness!r}\n" for evaluation, fitness in records)
    history = f"evaluation,best_fitness\n{rows}".encode()
    if history.startswith(content_of(folder / HISTORY) or b""):  # an unedited history of 0.2.0
        record.adopt(folder / HISTORY)
    try:
        notes = _remove_outdated(folder, controller.hash)
    except InputError as error:
        notes = [f"outdated files may be left: {error}"]
    text = controller.to_json(folder / CONTROLLER)
    record.write_moving_aside({folder / HISTORY: history, folder / CONTROLLER: text.encode()})
    record.remove([folder / BEST_SO_FAR])
    return notes


def _remove_outdated(folder: Path, current_hash: str) -> list[str]:
    """Removes what was made from the folder's earlier controller, and names what must stay."""
    is_finished = (folder / CONTROLLER).exists()
    if not (is_finished or (folder / PAGE).exists()):
        return []
    earlier_hash = Controller.load(folder / CONTROLLER).hash if is_finished else current_hash
    places, found = [folder, folder / SOURCES, folder / FIRMWARE], {}
    if earlier_hash != current_hash:  # these are outdated even with no record, which 0.2.0 did not keep
        found = {
            folder / name: False for name in (FITNESS_CURVE, ANIMATION, PAGE) if (folder / name).exists()
        }
    for place in places:
        found |= _leftovers(place, current_hash, earlier_hash)
    remove_unedited(found, folder)
    removed = {file.relative_to(folder).parts[0] for file, is_ours in found.items() if is_ours}
    kept = [file for file, is_ours in found.items() if not is_ours]
    # Any other folder may be a copy that the user keeps on purpose.
    for place in sorted({*folder.glob("[!.]*/"), *folder.glob("[!.]*/[!.]*/")} - set(places)):
        if place.parent != folder and (
            place.parent in (*places, *kept) or (place.parent / CONTROLLER).exists()
        ):
            continue
        with suppress(InputError):
            if not (place / CONTROLLER).exists() and _leftovers(place, current_hash, earlier_hash):
                kept.append(place)
    notes = {
        "removed as outdated": sorted(name for name in removed if name[0] != "."),
        "outdated, but left alone since it may be your work": [
            str(path.relative_to(folder)) for path in kept
        ],
    }
    return [f"{text}: {', '.join(names)}" for text, names in notes.items() if names]


def _leftovers(place: Path, current_hash: str, earlier_hash: str) -> Leftovers:
    """An export under a name of its own counts only if it is of this run's earlier controller."""
    found = leftover_images(place, current_hash) | leftovers_recorded_in(place.glob(".*.json"), current_hash)
    for name in sorted(
        {path.stem for pattern in ("*.[ch]", "*.cmake", "*.py", "*/") for path in place.glob(pattern)}
    ):
        found |= leftover_exports(place, name, current_hash, "" if name == EXPORT_NAME else earlier_hash)
    return found
