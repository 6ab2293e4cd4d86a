"""The main job: evolve, export, build, validate, and draw."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..codegen.export import export
from ..evolve.experiment import ExperimentLike, load_experiment
from ..evolve.folder import ANIMATION, FITNESS_CURVE, claimed
from ..evolve.run import EvolveResult, evolve
from ..files import PathLike
from ..firmware.boards import load_board
from ..firmware.build import Image, build
from ..firmware.instructions import worst_step_instructions
from ..hil.harness import HilResult, hil
from ..progress import Progress, silent


@dataclass(frozen=True)
class RunResult:
    evolution: EvolveResult
    image: Image
    instructions_per_step: int
    validation: HilResult
    files: list[Path]


def run(
    experiment: ExperimentLike,
    out: PathLike,
    overrides: Sequence[str] = (),
    *,
    board: str = "microbit",
    ports: Sequence[str] = (),
    threads: int | None = None,
    progress: Progress = silent,
) -> RunResult:
    """Validates on one emulated board for each module, or on the boards at `ports`."""
    from . import pictures

    load_board(board)  # a wrong name should not wait for the end of evolution
    plain = load_experiment(experiment, overrides).to_plain()
    with claimed(out) as folder:
        evolution = evolve(plain, folder, threads=threads, progress=progress)
        controller = evolution.controller
        progress("drawing")
        files = [evolution.path, pictures.fitness_curve(evolution, folder / FITNESS_CURVE)]
        files += pictures.animation(controller, folder / ANIMATION)
        progress("building", note="the first build on a machine takes some seconds")
        files += export(controller, folder / "c")
        image = build(controller, folder / "firmware", board=board)
        validation = hil(
            controller, ports=ports, emulate=None if ports else board, image=image, progress=progress
        )
        return RunResult(
            evolution, image, worst_step_instructions(controller, image), validation, [*files, image.hex]
        )
