"""Evolves in a folder, and lets nothing that was made from the folder's earlier controller pass for current."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from .circuit.controller import Controller
from .common.errors import InputError
from .common.files import PathLike
from .common.progress import Progress, silent
from .evolve.experiment.experiment import ExperimentLike
from .evolve.run import resumable as evolution
from .evolve.run.output_folder import ANIMATION, CONTROLLER, FIGURES, FITNESS_CURVE, PAGE, PAGE_RECORD
from .evolve.run.resumable import EvolveResult
lazy from .codegen.export import leftover_exports
lazy from .common.leftovers import Leftover, remove_ours
lazy from .common.owned_files import leftover_outputs, outputs_among
lazy from .firmware.image_folder import leftover_images
lazy from .reports.validation import leftover_validations

SOURCES, FIRMWARE, EXPORT_NAME = "c", "firmware", "controller"
PICTURE_RECORD = ".pictures.json"
_RECORDED = {PICTURE_RECORD: (FITNESS_CURVE, ANIMATION), PAGE_RECORD: (PAGE, f"{FIGURES}/[!.]*")}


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
    return evolution.evolve(
        experiment, out, overrides, threads=threads, progress=progress, make_way=_make_way
    )


def _make_way(folder: Path, controller: Controller) -> list[str]:
    """Gives notes for the user."""
    if not ((folder / CONTROLLER).exists() or (folder / PAGE).exists()):
        return []
    earlier = Controller.load(folder / CONTROLLER).hash if (folder / CONTROLLER).exists() else controller.hash
    places = [folder, folder / SOURCES, folder / FIRMWARE]
    own = [each for place in places for each in _leftovers(place, controller.hash, earlier)]
    for record, patterns in _RECORDED.items():
        files = sorted(file for pattern in patterns for file in folder.glob(pattern))
        if earlier == controller.hash:
            own += leftover_outputs(files, folder / record, controller.hash)
        else:  # with or without a record, they are not of this controller
            own += outputs_among(files, folder / record)
    remove_ours(own, folder)
    removed = sorted({each.file.relative_to(folder).parts[0] for each in own if each.is_ours})
    kept = [each.file for each in own if not each.is_ours]
    # Any other folder may be a copy that the user keeps on purpose.
    for place in sorted(set(folder.glob("[!.]*/")) - set(places)):
        with suppress(InputError, OSError):  # what cannot be read there must not cost the run its controller
            if not (place / CONTROLLER).exists() and _leftovers(place, controller.hash, earlier):
                kept.append(place)
    notes = {
        "removed as outdated": [name for name in removed if name[0] != "."],
        "outdated, but left alone since it may be your work": [
            str(path.relative_to(folder)) for path in kept
        ],
    }
    return [f"{text}: {', '.join(names)}" for text, names in notes.items() if names]


def _leftovers(place: Path, current_hash: str, earlier_hash: str) -> list[Leftover]:
    """An export under a name of its own may be of quite another controller, and is then none of this run's."""
    leftovers = leftover_images(place, current_hash) + leftover_validations(place, current_hash)
    leftovers += leftover_exports(place, EXPORT_NAME, current_hash)
    names = {path.stem for pattern in ("*.h", "*.py", "*/") for path in place.glob(pattern)}
    for name in sorted(names - {EXPORT_NAME}):
        leftovers += leftover_exports(place, name, current_hash, only_of=earlier_hash)
    return leftovers
