"""Knows a task by what it does, so that neither a new Python nor a tidied file makes it another."""

import hashlib
from typing import Any

import numpy as np

from .circuit.channels import Interface
from .engine.episode import Episode
from .engine.physics import Physics
from .judge import Judge
from .source_code import first_change
from .tasks.maths import uniform

PROBE_STEPS = 100
# For each probe episode: its key, the share of each actuator's range that it uses, and the steps between draws.
_PROBES = ((0.0, 0.1, 1), (1.0, 0.5, 4), (2.0, 1.0, 12))
_SETTINGS = ("period", "steps", "modules", "trials", "random")


def behaviour_of(judge: Judge) -> dict[str, Any]:
    """As plain data. The probes follow fixed commands, so they notice a change that a champion would absorb."""
    robot = judge.robot
    channels = [*robot.sensors, *robot.actuators, *robot.messages]
    return {
        "sources": dict(judge.scenario.sources),
        "settings": {name: np.asarray(getattr(robot, name)).item() for name in _SETTINGS},
        "channels": [[own.name, *own.range, own.scale, own.offset, own.safe] for own in channels],
        "probes": [_probe(judge.physics, *probe) for probe in _PROBES],
    }


def difference(old: dict[str, Any], new: dict[str, Any]) -> str | None:
    """The first, in words."""
    if change := first_change(old["sources"], new["sources"]):
        return change
    for name, was in old["settings"].items():
        if was != new["settings"][name]:
            return f"its {name} was {was}, now {new['settings'][name]}"
    if changed := [channel for channel in new["channels"] if channel not in old["channels"]]:
        return f"its channel {changed[0][0]!r} has changed"
    if old["channels"] != new["channels"]:
        return "its channels have changed"
    for (was, sensed), (now, senses) in zip(old["probes"], new["probes"], strict=True):
        if was != now:
            return f"a fixed episode scored {was}, now {now}"
        if sensed != senses:
            return "its sensors read other values in a fixed episode"
    return None


def _probe(physics: Physics, key: float, share: float, hold: int) -> list[str]:
    """The score, as text since it may be NaN, and a digest of all that the sensors read."""
    robot = physics.robot
    interface = Interface.of(robot.sensors, robot.actuators, robot.messages)
    safe, low, high = np.array([(channel.safe, *channel.range) for channel in interface.outputs]).T
    episode = Episode(physics, interface, key if robot.random else key % robot.trials, key)
    readings, count = hashlib.sha256(), robot.modules * len(safe)
    while not episode.done and episode.steps < PROBE_STEPS:
        readings.update(episode.inputs.astype("<i4").tobytes())
        if episode.steps % hold == 0:
            draws = np.array([uniform(key, episode.steps * count + index) for index in range(count)])
            outputs = np.rint(safe + share * (low + draws.reshape(-1, len(safe)) * (high - low) - safe))
        episode.advance(outputs)
    return [repr(episode.fitness), readings.hexdigest()[:16]]
