"""The main job: evolve, export, build, flash, validate, and draw."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .codegen.export import export
from .common.errors import InputError
from .common.files import PathLike
from .common.owned_files import Record
from .common.progress import Progress, silent
from .evolve.analysis.evaluate import evaluator_of
from .evolve.analysis.range_usage import Usage, usage
from .evolve.analysis.robustness import Margins, margins
from .evolve.experiment.experiment import ExperimentLike, load_experiment
from .evolve.run.output_folder import ANIMATION, EXPORT_NAME, FIRMWARE, FITNESS_CURVE, SOURCES, claimed
from .evolve.run.resumable import EvolveResult, evolve
from .firmware.build import build
from .firmware.emulate import emulator_of
from .firmware.flashers.base import Flasher
from .firmware.hardware.board_file import DEFAULT_BOARD, load_board
from .firmware.hardware.module import Module
from .firmware.hardware.usb_ports import is_url
from .firmware.image import Image
from .firmware.instructions import worst_step_instructions
from .hil.flash import choose_flashers, flash_images
from .hil.validate.assignment import check_port_count
from .hil.validate.harness import hil
from .hil.validate.result import HilResult
from .reports.validation import keep_trace
lazy from .reports.pictures.encoding import encoded
lazy from .reports.pictures.run import animation
lazy from .reports.results.figures import history_figure


@dataclass(frozen=True)
class RunResult:
    evolution: EvolveResult
    image: Image
    instructions_per_step: int | None
    validation: HilResult
    files: list[Path]
    margins: Margins
    usage: Usage


def run(
    experiment: ExperimentLike,
    out: PathLike,
    overrides: Sequence[str] = (),
    *,
    board: str | None = None,
    ports: Sequence[str] = (),
    threads: int | None = None,
    progress: Progress = silent,
) -> RunResult:
    """Validates on one emulated board for each module, by default a microbit; or flashes the boards at `ports`
    and validates there. A URL is validated as it is."""
    # Check the board and its flasher first, so that a mistake shows before evolution.
    flashers = _flashers(board, ports)
    board = DEFAULT_BOARD if board is None else board
    described = load_board(board)
    if not ports:
        emulator_of(described)
    loaded = load_experiment(experiment, overrides)
    with claimed(out) as folder:
        evolution = evolve(loaded, folder, threads=threads, progress=progress)
        controller = evolution.controller
        progress("disturbing")
        measured = margins(controller, threads), usage(controller)
        progress("drawing")
        files = [evolution.path, *_draw(evolution, folder)]
        progress("building", note="the first build on a machine takes some seconds")
        files += export(controller, folder / SOURCES, name=EXPORT_NAME)
        image = build(controller, folder / FIRMWARE, board=board)
        if flashers:
            check_port_count(ports, evaluator_of(controller).robot.modules)
            flash_images(flashers, [image] * len(flashers), progress=progress)
        validation = hil(
            controller,
            ports=ports,
            emulate=None if ports else board,
            image=image,
            traces=folder,
            progress=progress,
        )
        keep_trace(validation, folder)
        instructions = worst_step_instructions(controller, image)
        return RunResult(evolution, image, instructions, validation, [*files, *image.files], *measured)


def _draw(evolution: EvolveResult, folder: Path) -> list[Path]:
    """Draws the fitness curve and the animation. A user's picture in their place stays, and gets a note."""
    curve = encoded(history_figure(evolution.records, evolution.evaluations), dpi=135)
    record, files = Record(folder / ".pictures.json"), {}
    for name, picture in {
        FITNESS_CURVE: curve,
        ANIMATION: animation(evolution.controller),
    }.items():
        if picture and record.may_write(folder / name, picture):
            files[folder / name] = picture
        elif picture:
            evolution.notes.append(f"{name} may be your work, so it was not drawn anew; remove it for that")
    record.write(files, evolution.controller.hash)
    return list(files)


def _flashers(board: str | None, ports: Sequence[str]) -> list[Flasher]:
    devices = [port for port in ports if not is_url(port)]
    if devices and board is None:
        raise InputError(f"{devices[0]} will be flashed, so name its board with --board")
    return choose_flashers([Module(board=str(board), port=port) for port in devices])
