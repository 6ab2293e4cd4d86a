"""A MuJoCo model under one central controller, as a robot that travels, turns or is steered."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import mujoco
import numpy as np
from numpy.typing import ArrayLike, NDArray

from ....common.jit.compile import compile_native
from ...robot import locomotion
from ...robot.locomotion import (
    CENTRE,
    CONTROLS,
    FAILED,
    HIT,
    ORIENTATION,
    POSITION,
    REWARD,
    SPEED,
    TURN,
    Rules,
)
from ...robot.surroundings import twitch
from .world import Params, Rig, World


@dataclass(frozen=True, kw_only=True)
class CentralRig(Rig):
    rules: Rules = field(repr=False, compare=False)
    floor_level: float  # along the rules' normal
    commands: int  # how many of the controller's inputs come before the sensors
    sensors: Sequence[int] = field(repr=False, compare=False)
    rest: NDArray[np.float64] = field(repr=False, compare=False)  # each actuator's control
    hits: NDArray[np.bool_] = field(repr=False, compare=False)  # as (geom, geom): those that must not meet
    leaning: tuple[int, ...]  # two of its own geoms that touch even at rest, if any do

    def __call__(self) -> CentralWorld:
        return CentralWorld(self)

    def height_of(self, point: NDArray[np.float64]) -> float:
        return float(point @ self.rules.normal) - self.floor_level

    @property
    def readings(self) -> NDArray[np.intp]:
        """Where the sensors' values lie in `sensordata`."""
        first, size = self.model.sensor_adr, self.model.sensor_dim
        return np.array([first[own] + part for own in self.sensors for part in range(size[own])], np.intp)


class CentralWorld(World):
    _rig: CentralRig

    def __init__(self, rig: CentralRig) -> None:
        super().__init__(rig)
        self.tally = tally = np.zeros(rig.rules.tally_size)
        self.total = np.zeros_like(tally)  # of the finished episodes' tallies
        account = {"rules": rig.rules.packed(), "tally": tally}
        self._begin = partial(compile_native(locomotion.begin).bind, **account)
        self._score_step = compile_native(locomotion.score_step).bind(**account)
        self._readings, self._sensordata = rig.readings, self.data.sensordata
        self._sensed = np.zeros((1, rig.commands + len(self._readings)))
        self._position, self._orientation = self.data.xpos[rig.root], self.data.xquat[rig.root]
        self._tallied_controls, self._can_hit = tally[CONTROLS : CONTROLS + len(rig.rest)], rig.hits.any()

    @property
    def command(self) -> tuple[float, float] | None:  # type: ignore[override]
        return (self.tally[SPEED], self.tally[TURN]) if self._rig.rules.goal == "steer" else None

    def reset(self, key: int, params: Params) -> None:
        self.rest(key, params)
        self.data.qvel += [twitch(key, dof) for dof in range(self.model.nv)]
        self._begin(key=key)()

    def rest(self, key: int, params: Params) -> None:
        """The start of an episode, before its twitch and its first command."""
        super().reset(key, params)
        self._ctrl[self._controls] = self._rig.rest
        mujoco.mj_forward(self.model, self.data)
        self.tally[:] = 0
        self._tally_pose(self._rig.rest)

    def sense(self) -> ArrayLike:
        commands = self._rig.commands
        self._sensed[0, :commands] = self.tally[SPEED : SPEED + commands]
        if self._readings.size:
            self._sensed[0, commands:] = self._sensordata[self._readings]
        return self._sensed.copy()

    def step(self, actuators: NDArray[np.float64]) -> tuple[float, bool]:
        if not self._advance(actuators):
            return math.nan, True
        self._tally_pose(actuators[0])
        if self._can_hit:
            self.tally[HIT] = penetrating(self.data, self._rig.hits).size > 0
        self._score_step()
        if self.tally[FAILED] or self._steps == self._rig.rules.steps:
            self.total += self.tally
        return self.tally[REWARD], bool(self.tally[FAILED])

    def _tally_pose(self, controls: NDArray[np.float64]) -> None:
        tally = self.tally
        tally[POSITION:ORIENTATION], tally[ORIENTATION:CENTRE] = self._position, self._orientation
        tally[CENTRE:HIT], self._tallied_controls[:] = self.centre, controls


def penetrating(data: Any, pairs: NDArray[np.bool_]) -> NDArray[np.int32]:
    """The geoms of each contact among `pairs`."""
    contact = data.contact
    ends: NDArray[np.int32] = contact.geom
    among = pairs[ends[:, 0], ends[:, 1]]
    if not np.count_nonzero(among):
        return ends[:0]
    return ends.compress(among & (contact.dist < 0) & (ends >= 0).all(axis=1), axis=0)  # a flex has no geom
