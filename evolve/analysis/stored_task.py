"""Finds the task of a stored controller again, and refuses one that has changed unasked."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ...circuit.controller import Controller
from ...common.errors import InputError
from ..experiment.dotted_keys import overridden, set_by
from ..experiment.scenario import Scenario
from ..robot.task import Body
from ..user_files.data_files import changed_file, digests_of

ACCEPT_FILES = "task.accept_changed_files"
_NAMING_KEYS = (
    "task.name",
    "task.engine",
    "task.file",
)  # these say where a task is, and ask for no other period


def stored_task(controller: Controller, overrides: Sequence[str] = ()) -> tuple[Scenario, Body]:
    if not controller.experiment:
        raise InputError("this controller stores no experiment, so there is no task to run it on")
    asked = set_by(overrides)
    for key in asked:
        if key.startswith(("controller.", "search.")):
            raise InputError(f"cannot set {key}: an evolved controller takes only seed, task.* and reality.*")
    scenario, robot = _load(controller, overrides)
    if change := _change(controller, scenario, robot, asked):
        # If the task is still the same without the user's keys, the change is one that they asked for.
        naming = [own for own in overrides if set_by([own]).keys() <= {*_NAMING_KEYS, ACCEPT_FILES}]
        if len(naming) < len(overrides) and "task.period" not in asked:
            change = _change(controller, *_load(controller, naming), asked)
        if change:
            raise InputError(change)
    return scenario, robot


def _load(controller: Controller, overrides: Sequence[str]) -> tuple[Scenario, Body]:
    data, asked = overridden(controller.experiment, overrides), set_by(overrides)
    task = data["task"] if isinstance(data.get("task"), dict) else {}
    task.pop(ACCEPT_FILES.removeprefix("task."), None)
    folder = Path.cwd() if "task.name" in asked else controller.task_folder
    is_stored_model = (
        task.get("name") == "mujoco" and isinstance(task.get("file"), str) and "task.file" not in asked
    )
    data_folder = (
        _find_model(controller, task) if is_stored_model else Path.cwd() if "task.file" in asked else None
    )
    scenario = Scenario.of(data, folder, data_folder)
    return scenario, scenario.robot()


def _find_model(controller: Controller, task: dict[str, Any]) -> Path:
    """The folder that holds the model: where it was from the controller, else beside or above it, or here."""
    home, files = controller.found_in, controller.task_files
    folders = [*filter(None, [controller.task_folder]), Path.cwd(), *([home, *home.parents] if home else [])]
    if files:
        task["file"] = next(iter(files.digests))  # the experiment may give an absolute path
        folders.insert(0, files.folder)
    holding = [folder for folder in folders if (folder / task["file"]).is_file()]
    if files and files.folder not in holding:  # a file of that name elsewhere may be another model
        holding.sort(
            key=lambda own: bool(digests_of([own / task["file"]], own).items() - files.digests.items())
        )
    return [*holding, *folders][0]


def _change(controller: Controller, scenario: Scenario, robot: Body, asked: dict[str, Any]) -> str | None:
    if robot.period != controller.period and "task.period" not in asked:
        return (
            f"the task's period is {robot.period:g} s, but this controller was evolved for {controller.period:g} s, "
            "and a board steps at that; restore the period, or evolve again"
        )
    files = controller.task_files
    if not files or "task.file" in asked or asked.get(ACCEPT_FILES) is True:
        return None
    name = changed_file(files.digests, scenario.data_digests)
    return name and (
        f"{name} has changed since this controller was evolved on it; restore it, or add "
        f"--set {ACCEPT_FILES}=true to use the task as it is now"
    )
