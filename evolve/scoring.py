"""Scores a stored controller again, on its own task or on a variant of it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..errors import InputError
from .circuit.channels import Channel
from .circuit.controller import Controller, ControllerLike, as_controller
from .experiment import Scenario
from .judge import Judge
from .settings import overridden, sets_task_name


@dataclass(frozen=True)
class Evaluation:
    fitness: float
    module_steps: int


def evaluate(
    controller: ControllerLike, overrides: Sequence[str] = (), *, threads: int | None = None
) -> Evaluation:
    """Without overrides such as `task.modules=5`, this repeats the fitness that evolution reported."""
    loaded = as_controller(controller)
    judge = judge_of(loaded, overrides, threads)
    fitness = judge.report(loaded.circuit)
    if not math.isfinite(fitness):
        raise InputError("the task gave this controller a fitness that is NaN or infinite")
    return Evaluation(fitness, judge.module_steps)


def scenario_of(controller: Controller, overrides: Sequence[str] = ()) -> Scenario:
    if not controller.experiment:
        raise InputError("this controller stores no experiment, so there is no task to run it on")
    for override in overrides:
        if override.strip().startswith(("controller.", "search.")):
            raise InputError(
                f"cannot set {override}: an evolved controller takes only seed, task.* and reality.*"
            )
    folder = Path.cwd() if sets_task_name(overrides) else controller.task_folder
    return Scenario.of(overridden(controller.experiment, overrides), folder)


def judge_of(controller: Controller, overrides: Sequence[str] = (), threads: int | None = None) -> Judge:
    scenario = scenario_of(controller, overrides)
    robot = scenario.robot()
    for kind, own, offered in (
        ("sensors", controller.interface.sensors, robot.sensors),
        ("actuators", controller.interface.actuators, robot.actuators),
    ):
        if _meanings(own) != _meanings(offered):
            raise InputError(
                f"the controller's {kind} ({', '.join(channel.name for channel in own)}) differ "
                f"in name, range or scale from the task's ({', '.join(channel.name for channel in offered)})"
            )
    return Judge(scenario, robot, controller.interface, threads)


def _meanings(channels: Sequence[Channel]) -> list[tuple[object, ...]]:
    return [(channel.name, channel.range, channel.scale, channel.offset) for channel in channels]
