"""Scores a stored controller again, on its own task or on a variant of it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..errors import InputError
from .circuit.channels import Channel
from .circuit.controller import Controller, ControllerLike, as_controller
from .engine.engine import Engine
from .engine.episode import Episode
from .engine.physics import Physics
from .experiment import Scenario, overridden


@dataclass(frozen=True)
class Evaluation:
    fitness: float
    module_steps: int


def evaluate(
    controller: ControllerLike, overrides: Sequence[str] = (), *, threads: int | None = None
) -> Evaluation:
    """Without overrides such as `task.modules=5`, this repeats the fitness that evolution reported."""
    loaded = as_controller(controller)
    physics = _physics(loaded, scenario_of(loaded, overrides))
    outcome = Engine(physics, loaded.interface, threads).run(loaded.circuit)
    fitness = combine(outcome.scores[0])
    if not math.isfinite(fitness):
        raise InputError(f"the task gave this controller the fitness {fitness}")
    return Evaluation(fitness, outcome.module_steps)


def open_episodes(controller: ControllerLike, overrides: Sequence[str] = ()) -> list[Episode]:
    """The trials of `evaluate`, to be stepped by the caller."""
    loaded = as_controller(controller)
    return [Episode(_physics(loaded, scenario_of(loaded, overrides)), loaded.interface)]


def combine(scores: Sequence[float] | np.ndarray) -> float:
    """The fitness of a controller with these scores in its trials."""
    return float(np.mean(scores))


def scenario_of(controller: Controller, overrides: Sequence[str] = ()) -> Scenario:
    if not controller.experiment:
        raise InputError("this controller stores no experiment, so there is no task to run it on")
    for override in overrides:
        if override.strip().startswith(("controller.", "search.")):
            raise InputError(f"cannot set {override}: an evolved controller takes only seed and task.* keys")
    return Scenario.of(overridden(controller.experiment, overrides))


def _physics(controller: Controller, scenario: Scenario) -> Physics:
    robot = scenario.task.robot()
    for kind, own, offered in (
        ("sensors", controller.interface.sensors, robot.sensors),
        ("actuators", controller.interface.actuators, robot.actuators),
    ):
        if _meanings(own) != _meanings(offered):
            raise InputError(
                f"the controller's {kind} ({', '.join(channel.name for channel in own)}) differ "
                f"in name, range or scale from the task's ({', '.join(channel.name for channel in offered)})"
            )
    return Physics(robot)


def _meanings(channels: Sequence[Channel]) -> list[tuple[object, ...]]:
    return [(channel.name, channel.range, channel.scale, channel.offset) for channel in channels]
