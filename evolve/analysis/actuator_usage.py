"""How hard a controller drives its actuators: their chatter, and their time at stall."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...circuit.channels import Channel
from ..engine.episode import Episode
from ..robot.task import Body
lazy from ..tasks.mujoco.stall import StallMeter


@dataclass(frozen=True)
class ActuatorUse:
    name: str
    change: float  # from one step to the next, as a mean share of the range
    reversals: float  # in a second
    stalled: float | None  # the share of time at its greatest force; None where the task knows of none


class Drive:
    """Advances one episode, and keeps what its actuators were told and what that cost them."""

    def __init__(self, episode: Episode, robot: Body) -> None:
        self._episode, self._actuators = episode, len(robot.actuators)
        self.commands: list[NDArray[np.int32]] = []  # raw, each as (module, actuator)
        self.stall = StallMeter(*episode.states) if robot.stands_on_a_floor else None

    def advance(self, outputs: NDArray[np.int32]) -> None:
        self.commands.append(outputs[:, : self._actuators].copy())
        self._episode.advance(outputs)
        if self.stall:
            self.stall.catch_up()


def actuator_uses(
    channels: Sequence[Channel], period: float, drives: Sequence[Drive]
) -> tuple[ActuatorUse, ...]:
    changes = [np.diff(drive.commands, axis=0) for drive in drives]
    stalls = [share for drive in drives if drive.stall for share in drive.stall.shares]
    stalled = np.mean(stalls, axis=0) if stalls else np.full(len(channels), np.nan)
    uses = []
    for index, channel in enumerate(channels):
        series = [module for own in changes for module in own[:, :, index].T]
        steps = max(1, sum(map(len, series)))
        travel = sum(int(np.abs(own).sum()) for own in series) / (channel.high - channel.low)
        reversals = sum(int(np.count_nonzero(np.diff(np.sign(own[own != 0])))) for own in series)
        share = None if np.isnan(stalled[index]) else float(stalled[index])
        uses.append(ActuatorUse(channel.name, travel / steps, reversals / (steps * period), share))
    return tuple(uses)
