"""Knows a task by what it does, so that neither a new Python nor a tidied file makes it another."""

from typing import Any

import numpy as np

from ..engine.probes import PROBES, Prober
from ..robot.external import ExternalTask
from ..user_files.data_files import changed_file
from ..user_files.source_code import first_change
from .trials import Evaluator

_SETTINGS = ("period", "steps", "modules", "trials", "random")


def behaviour_of(evaluator: Evaluator) -> dict[str, Any]:
    """As plain data. The probes follow fixed commands, so they notice a change that a champion would absorb."""
    robot, scenario, prober = evaluator.robot, evaluator.scenario, Prober(evaluator.physics)
    channels = [*robot.sensors, *robot.actuators, *robot.messages]
    return {
        "sources": dict(scenario.sources),
        "data": scenario.data_digests,
        "simulator": scenario.task.simulator_version() if isinstance(scenario.task, ExternalTask) else None,
        "settings": {name: np.asarray(getattr(robot, name)).item() for name in _SETTINGS},
        "channels": [[own.name, *own.range, own.scale, own.offset, own.safe] for own in channels],
        "probes": [prober.trace(prober.steps(probe)) for probe in PROBES],
    }


def difference(old: dict[str, Any], new: dict[str, Any]) -> str | None:
    """The first in the task's files, settings and channels, in words."""
    if change := first_change(old["sources"], new["sources"]):
        return change
    if name := changed_file(old["data"], new["data"]):
        return f"{name} has changed"
    for name, was in old["settings"].items():
        if was != new["settings"][name]:
            return f"its {name} was {was}, now {new['settings'][name]}"
    if changed := [channel for channel in new["channels"] if channel not in old["channels"]]:
        return f"its channel {changed[0][0]!r} has changed"
    if old["channels"] != new["channels"]:
        return "its channels have changed"
    return None


def difference_in_probes(old: dict[str, Any], new: dict[str, Any]) -> str | None:
    for (was, sensed), (now, senses) in zip(old["probes"], new["probes"], strict=True):
        if was != now:
            return f"a fixed episode scored {was}, now {now}"
        if sensed != senses:
            return "its sensors read other values in a fixed episode"
    return None
