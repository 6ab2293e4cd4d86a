"""Short episodes under fixed commands, which show how a robot behaves without any controller."""

import hashlib
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...circuit.channels import Interface
from ..robot.maths import uniform
from .episode import Episode
from .physics.base import Physics

PROBE_STEPS = 100


class Probe(NamedTuple):
    key: float
    share: float  # of each actuator's range, around its safe value
    hold: int  # steps between new commands


# Checkpoints store what these give, so they must never change.
PROBES = (Probe(0.0, 0.1, 1), Probe(1.0, 0.5, 4), Probe(2.0, 1.0, 12))


class Prober:
    """Runs one probe after another in the same episode, as the engine reuses a lane."""

    def __init__(self, physics: Physics) -> None:
        self.robot = robot = physics.robot
        interface = Interface.of(robot.sensors, robot.actuators, robot.messages)
        self._outputs = np.array([(channel.safe, *channel.range) for channel in interface.outputs]).T
        self.episode = Episode(physics, interface)

    def steps(self, probe: Probe, most: int = PROBE_STEPS) -> Iterator[Episode]:
        """Gives the episode before each step."""
        robot, episode, (safe, low, high) = self.robot, self.episode, self._outputs
        episode.restart(probe.key if robot.random else probe.key % robot.trials, probe.key)
        count = robot.modules * len(safe)
        while not episode.done and episode.steps < most:
            yield episode
            if episode.steps % probe.hold == 0:
                draws = np.array(
                    [uniform(probe.key, episode.steps * count + index) for index in range(count)]
                )
                outputs = np.rint(
                    safe + probe.share * (low + draws.reshape(-1, len(safe)) * (high - low) - safe)
                )
            episode.advance(outputs)

    def trace(self, steps: Iterator[Episode]) -> list[str]:
        """The score, as text since it may be NaN, and a digest of all that the sensors read."""
        inputs = hashlib.sha256()
        for episode in steps:
            inputs.update(episode.inputs.astype("<i4").tobytes())
        return [repr(self.episode.fitness), inputs.hexdigest()[:16]]
