"""Scores a controller beyond its experiment: as each disturbance grows, and on other module counts."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ...circuit.controller import Controller, ControllerLike, as_controller
from ...common.errors import InputError
from ...common.progress import Progress, silent
from ..robot.reality import MAX_DELAY, Reality, is_command
from ..robot.task import Body
from ..run.trials import Evaluator
from .evaluate import evaluate, evaluator_of

LEVELS: dict[str, tuple[str, Sequence[float]]] = {
    "sensor_noise": ("share of range", (0.0, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1)),
    "sensor_bias": ("share of range", (0.0, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1)),
    "sensor_drift": ("share of range a second", (0.0, 0.0002, 0.0005, 0.001, 0.002, 0.005, 0.01)),
    "sensor_bits": ("bits", (16, 10, 8, 6, 5, 4, 3)),
    "sensor_delay": ("steps", (0, 1, 2, 3, 5, 8, 12)),
    "actuator_delay": ("steps", (0, 1, 2, 3, 5, 8, 12)),
    "delay_jitter": ("steps", (0, 1, 2, 3, 5, 8, 12)),
    "dead_band": ("share of range", (0.0, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3)),
    "backlash": ("share of range", (0.0, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2)),
    "message_loss": ("chance", (0.0, 0.05, 0.1, 0.2, 0.5, 0.8, 1.0)),
    "push": ("m/s", (0.0, 0.05, 0.1, 0.2, 0.5, 1.0, 2.0)),
    "slope": ("degrees", (0.0, 1.0, 2.0, 5.0, 10.0, 15.0, 20.0)),
}
MULTIPLES = (0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0)
EXTRA_NOISE = 0.01


@dataclass(frozen=True)
class Sweep:
    disturbance: str  # its key in [reality]
    unit: str
    own_level: float | None  # the experiment's; None where it differs between channels
    levels: tuple[float, ...]  # from mild to harsh
    fitness: tuple[float | None, ...]  # None where it is not finite


@dataclass(frozen=True)
class Robustness:
    fitness: float | None  # under the experiment's own [reality]
    sweeps: tuple[Sweep, ...]


@dataclass(frozen=True)
class Margins:
    """The fitness under a little more than the experiment asked for."""

    one_more_step_of_delay: float | None
    one_percent_more_noise: float | None  # on its sensors, and not on its commands
    is_blind: bool  # it has only commands, so noise changes nothing


class _Plan(NamedTuple):
    key: str
    unit: str
    own_level: float | None
    settings: Mapping[float, Any]  # for each level


def robustness(
    controller: ControllerLike,
    overrides: Sequence[str] = (),
    *,
    threads: int | None = None,
    progress: Progress = silent,
) -> Robustness:
    """Each point is what `evaluate` gives with that setting, and the others as the experiment has them."""
    loaded = as_controller(controller)
    evaluator = evaluator_of(loaded, overrides, threads)
    plans, sweeps = list(_plans(evaluator.scenario.reality, evaluator.robot, loaded)), []
    own_fitness = _fitness(loaded, evaluator)
    for done, (key, unit, own_level, settings) in enumerate(plans):
        progress("sweeping", done, len(plans), key)
        fitness = tuple(
            own_fitness if level == own_level else _fitness(loaded, evaluator, **{key: setting})
            for level, setting in settings.items()
        )
        sweeps.append(Sweep(key, unit, own_level, tuple(settings), fitness))
    return Robustness(own_fitness, tuple(sweeps))


def margins(controller: Controller, threads: int | None = None) -> Margins:
    """Costs two evaluations."""
    evaluator = evaluator_of(controller, threads=threads)
    reality, sensors = evaluator.scenario.reality, evaluator.robot.sensors
    noisier = {
        sensor.name: noise if is_command(sensor) else noise + EXTRA_NOISE
        for sensor, noise in zip(sensors, reality.by_channel("sensor_noise", sensors), strict=True)
    }
    return Margins(
        _fitness(controller, evaluator, actuator_delay=min(reality.actuator_delay + 1, MAX_DELAY)),
        _fitness(controller, evaluator, sensor_noise=noisier),
        _is_blind(evaluator.robot),
    )


def transfer_score(controller: Controller, modules: int) -> float | None:
    """None if the task cannot run this controller on so many modules."""
    try:
        return evaluate(controller, [f"task.modules={modules}"], threads=1).fitness
    except InputError:
        return None


def _is_blind(robot: Body) -> bool:
    return all(map(is_command, robot.sensors))


def _can_disturb(key: str, robot: Body, controller: Controller) -> bool:
    if key.startswith("sensor_"):
        return not _is_blind(robot)
    if key in ("push", "slope"):
        return robot.stands_on_a_floor
    return key != "message_loss" or (robot.modules > 1 and controller.interface.message_width > 0)


def _plans(reality: Reality, robot: Body, controller: Controller) -> Iterator[_Plan]:
    for key, (unit, levels) in LEVELS.items():
        if not _can_disturb(key, robot, controller):
            continue
        own = None if isinstance(getattr(reality, key), dict) else getattr(reality, key)
        ordered = sorted({*levels, levels[0] if own is None else own}, reverse=levels[0] > levels[1])
        yield _Plan(key, unit, own, {level: level for level in ordered})
    # Only the experiment knows which parameters and fields are physical, and how far they may plausibly go.
    for key, most in (("vary_params", 1.0), ("vary_start", math.inf)):
        if any((spreads := getattr(reality, key)).values()):
            settings = {
                multiple: {name: min(spread * multiple, most) for name, spread in spreads.items()}
                for multiple in MULTIPLES
            }
            yield _Plan(key, "times the experiment's", 1.0, settings)


def _fitness(controller: Controller, evaluator: Evaluator, **changes: Any) -> float | None:
    fitness = evaluator.under(evaluator.scenario.reality.model_copy(update=changes)).report(
        controller.circuit
    )
    return fitness if math.isfinite(fitness) else None
