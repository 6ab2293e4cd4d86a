"""What the page about one run holds."""

from pathlib import Path
from typing import Any

from ...circuit.controller import Controller
from ...common.errors import InputError
from ...common.files import read_text
from ...common.progress import Progress
from ...evolve.analysis.range_usage import usage
from ...evolve.analysis.robustness import robustness, transfer_score
from ...evolve.experiment.dotted_keys import flattened, shown
from ...evolve.run.checkpoint import Checkpoint, blaming_damage
from ...evolve.run.output_folder import BEST_SO_FAR, CHECKPOINT, CONTROLLER, HISTORY
from ..pictures.run import footfalls, robustness_figure
from . import figures
from .champions import BOARD, Champions, task_name
from .page import Page

MODULES_EITHER_WAY = 4


def describe_run(
    folder: Path, page: Page, champions: Champions, progress: Progress
) -> tuple[str, dict[str, Any]]:
    finished = (folder / CONTROLLER).is_file()
    file = folder / (CONTROLLER if finished else BEST_SO_FAR)
    controller = Controller.load(file)
    champions.check_task([task_name(controller)])
    runnable = champions.runnable(controller)
    records, end = _history(folder, finished)
    settings = {key: shown(value) for key, value in flattened(controller.experiment).items()}
    if not champions.brief:
        progress("building")
    cost = champions.cost(controller, file.name)
    sweeps = runnable and robustness(runnable, progress=progress)
    progress("drawing")
    gait = runnable and footfalls(runnable)
    return "run.html.j2", {
        "title": f"{settings.get('controller.family', 'A controller')} on {task_name(controller) or 'no task'}",
        "controller": controller,
        "finished": finished,
        "settings": settings,
        "board": BOARD,
        "cost": cost,
        "found": records and records[-1][0],
        "history": records and page.figure("fitness", figures.history_figure(records, end)),
        "animation": champions.animation(runnable, "champion.gif"),
        "footfalls": gait and page.figure("footfalls", gait),
        "transfer": runnable and _transfer(runnable, page),
        "robustness": sweeps and page.figure("robustness", robustness_figure(sweeps)),
        "usage": runnable and usage(runnable),
    }


def _history(folder: Path, finished: bool) -> tuple[list[tuple[int, float]], int]:
    """Each new best, and how far the run went."""
    records, end = [], 1
    if (folder / CHECKPOINT).is_file():
        checkpoint = Checkpoint.load(folder / CHECKPOINT)
        with blaming_damage(folder / CHECKPOINT):
            records = [(int(evaluation), float(best)) for evaluation, best in checkpoint.tally["records"]]
            end = int(checkpoint.tally["evaluations"])
    if finished and (folder / HISTORY).is_file():
        rows = [line.split(",") for line in read_text(folder / HISTORY).split()[1:]]
        try:
            records = [(int(evaluation), float(best)) for evaluation, best in rows]
        except ValueError as error:
            raise InputError(f"{folder / HISTORY} is damaged: {error}") from error
    return records, max([end, *(evaluation for evaluation, _ in records)])


def _transfer(controller: Controller, page: Page) -> str | None:
    own = controller.experiment["task"].get("modules")
    if type(own) is not int:
        return None
    counts = range(max(1, own - MODULES_EITHER_WAY), own + MODULES_EITHER_WAY + 1)
    scores = {count: score for count in counts if (score := transfer_score(controller, count)) is not None}
    return page.figure("transfer", figures.modules_figure(scores, own)) if len(scores) > 1 else None
