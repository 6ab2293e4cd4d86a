"""What a report learns from a controller itself: its cost on a chip, and how it moves."""

from dataclasses import dataclass, replace
from pathlib import Path

from ...circuit.controller import Controller
from ...common.errors import EvoflashError, InputError
from ...evolve.analysis.evaluate import evaluator_of
from ...evolve.experiment.dotted_keys import flattened
from ...firmware.build import temporary_image
from ...firmware.instructions import worst_step_instructions
from ..pictures.run import animation
from .page import Page

BOARD = "microbit"


@dataclass(frozen=True)
class Cost:
    flash_bytes: int | None
    ram_bytes: int | None
    instructions: int | None


class Champions:
    """Where something cannot be had, the page says why and goes on."""

    def __init__(self, page: Page, task: str | None, brief: bool) -> None:
        self._page, self._task = page, task
        self.brief = brief

    def check_task(self, names: list[str]) -> None:
        """Refuses a --task that is none of the folder's tasks."""
        if self._task is not None and not any(map(self._is_named, names)):
            raise InputError(f"--task {self._task} is not the task here: {', '.join(dict.fromkeys(names))}")

    def runnable(self, controller: Controller) -> Controller | None:
        """The controller with a task that can run, from the file that the user named if any; else None."""
        if self._is_named(task_name(controller)):
            table = {**controller.experiment["task"], "name": self._task}
            named = replace(
                controller, experiment={**controller.experiment, "task": table}, task_folder=Path.cwd()
            )
            evaluator_of(named)
            return named
        try:
            evaluator_of(controller)
        except InputError as error:
            self._page.leave_out(f"what needs the task to run: {error}")
            return None
        return controller

    def cost(self, controller: Controller, name: str) -> Cost | None:
        if self.brief:
            return None
        try:
            with temporary_image(controller, BOARD) as image:
                return Cost(image.flash_bytes, image.ram_bytes, worst_step_instructions(controller, image))
        except EvoflashError as error:
            self._page.leave_out(f"the cost of {name}: {error}")
            return None

    def animation(self, controller: Controller | None, file: str) -> str | None:
        picture = None if self.brief or controller is None else animation(controller)
        return self._page.picture(file, picture) if picture else None

    def _is_named(self, stored: str) -> bool:
        """Whether the user named this stored task. Only the class is compared, since the file may have moved."""
        return self._task is not None and ":" in stored and stored.split(":")[-1] == self._task.split(":")[-1]


def task_name(controller: Controller) -> str:
    return str(flattened(controller.experiment).get("task.name", ""))
