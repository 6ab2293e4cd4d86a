"""Scores a stored controller again, on its own task or on a variant of it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

from ...circuit.controller import Controller, ControllerLike, as_controller
from ...common.errors import InputError
from ..run.trials import Evaluator
from .stored_task import stored_task


@dataclass(frozen=True)
class Evaluation:
    fitness: float
    module_steps: int
    measures: dict[str, float]  # the task's further figures, such as a steered body's errors


def evaluate(
    controller: ControllerLike, overrides: Sequence[str] = (), *, threads: int | None = None
) -> Evaluation:
    """Without overrides such as `task.modules=5`, this repeats the fitness that evolution reported."""
    loaded = as_controller(controller)
    evaluator = evaluator_of(loaded, overrides, threads)
    fitness = evaluator.report(loaded.circuit)
    if not math.isfinite(fitness):
        cause = evaluator.why_no_score(loaded.circuit)
        raise InputError(f"the task gave this controller a fitness that is NaN or infinite: {cause}")
    return Evaluation(fitness, evaluator.work.module_steps, evaluator.measures())


def evaluator_of(
    controller: Controller, overrides: Sequence[str] = (), threads: int | None = None
) -> Evaluator:
    scenario, robot = stored_task(controller, overrides)
    for kind, own, offered in (
        ("sensors", controller.interface.sensors, robot.sensors),
        ("actuators", controller.interface.actuators, robot.actuators),
    ):
        has, needs = (", ".join(channel.name for channel in channels) for channels in (own, offered))
        for ours, theirs in zip_longest(
            *([each.meaning for each in channels] for channels in (own, offered))
        ):
            if ours != theirs:
                if has == needs:  # the names alone would show no difference
                    has, needs = ours, theirs
                raise InputError(
                    f"the controller's {kind} ({has}) differ in name, range or scale from the task's ({needs})"
                )
    return Evaluator(scenario, robot, controller.interface, threads)
