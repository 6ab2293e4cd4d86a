"""A MuJoCo model whose joints belong to a chain of modules, as a robot that is paid for travelling along x."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import mujoco
import numpy as np
from numpy.typing import ArrayLike, NDArray

from ....circuit.channels import Channel
from ....common.errors import InputError
from ...robot.channels import analog
from .actuators import control_range, control_unit, drivers_of
from .anatomy import HINGE, SLIDE, keyframe_of, look_up, substeps_in
from .feedback import joint_range, reach_of
from .world import MujocoRobot, Params, Rig, World

Names = Sequence[Sequence[str]]  # as (module, channel)
# An episode begins with a random twitch. Unlike a random pose, that cannot put a limb into the floor.
TWITCH_SECONDS, TWITCH_SHARE = 0.1, 0.05  # the share is of a control's range, either way


@dataclass(frozen=True, kw_only=True)
class ChainRig(Rig):
    reward_per_metre: float
    joints: NDArray[np.intp] = field(repr=False, compare=False)  # these as (module, channel)
    readings: NDArray[np.intp] = field(repr=False, compare=False)

    def __call__(self) -> ChainWorld:
        return ChainWorld(self)


class ChainWorld(World):
    _rig: ChainRig

    def __init__(self, rig: ChainRig) -> None:
        super().__init__(rig)
        self._qpos, self._positions = self.data.qpos, self.model.jnt_qposadr[rig.joints]
        ranges = [[control_range(rig.model, actuator) for actuator in row] for row in rig.actuators]
        self._low, self._high = np.moveaxis(np.array(ranges), -1, 0)
        self._wheels = np.nonzero(
            [[not joint_range(rig.model, joint) for joint in row] for row in rig.joints]
        )

    def reset(self, key: int, params: Params) -> None:
        super().reset(key, params)
        low, high, controls = self._low, self._high, self._controls
        twitch = TWITCH_SHARE * np.random.default_rng(key).uniform(low - high, high - low)
        if self._rig.keyframe is None:
            self._ctrl[controls] = twitch
        else:
            self._ctrl[controls] = (self._ctrl[controls].clip(low, high) + twitch).clip(low, high)
        mujoco.mj_step(self.model, self.data, math.ceil(TWITCH_SECONDS / self.model.opt.timestep))
        mujoco.mj_forward(self.model, self.data)
        self._x = float(self.centre[0])

    def sense(self) -> ArrayLike:
        positions: NDArray[np.float64] = self._qpos[self._positions]
        if self._wheels[0].size:
            positions[self._wheels] = (positions[self._wheels] + math.pi) % math.tau - math.pi
        if not self._rig.readings.size:
            return positions
        return np.hstack([positions, self.data.sensordata[self._rig.readings]])

    def step(self, actuators: NDArray[np.float64]) -> tuple[float, bool]:
        rig = self._rig
        if not self._advance(actuators):
            return math.nan, True
        before, self._x = self._x, float(self.centre[0])
        fell = rig.min_height is not None and self.centre[2] < rig.min_height
        return (self._x - before) * rig.reward_per_metre, bool(fell)


def chain_robot(
    model: Any,
    joints: Names,
    sensors: Names = (),
    *,
    messages: int,
    period: float,
    seconds: float,
    reward_per_metre: float = 1.0,
    min_height: float | None = None,
    keyframe: str | None = None,
) -> MujocoRobot:
    substeps = substeps_in(period, model)
    joint_ids = _look_up(joints, [model.joint(i).name for i in range(model.njnt)], "joints")
    if len(set(joint_ids.flat)) < joint_ids.size:
        raise InputError("task.joints names a joint twice")
    if sensors and len(sensors) != len(joints):
        raise InputError(f"task.sensors has {len(sensors)} modules, and task.joints {len(joints)}")
    sensor_ids = _look_up(
        sensors or [[]] * len(joints), [model.sensor(i).name for i in range(model.nsensor)], "sensors"
    )
    positions, controls, drivers, notes = [], [], [], {}
    for index, (ids, names) in enumerate(zip(joint_ids.T, zip(*joints, strict=True), strict=True)):
        unit = "rad" if model.jnt_type[ids[0]] == HINGE else "m"
        positions.append(_spanning(f"position_{index}", [_travel(model, joint) for joint in ids], unit))
        notes[positions[-1].name] = ", ".join(names)
        if actuators := _drivers(model, ids):
            drivers.append(actuators)
            controls.append(_spanning(f"control_{index}", [control_range(model, own) for own in actuators]))
            unit = control_unit(model, actuators[0])  # not the channel's, which is part of a stored hash
            notes[controls[-1].name] = ", ".join(names) + f" ({unit})" * bool(unit)
    if not controls:
        raise InputError("task.joints: none of these joints has an actuator")
    readings, extra_channels = _readings(model, sensor_ids, notes)
    return MujocoRobot(
        sensors=[*positions, *extra_channels],
        actuators=controls,
        messages=[analog(f"message_{index}", -1, 1) for index in range(messages)],
        notes=notes,
        modules=len(joints),
        period=period,
        steps=max(1, round(seconds / period)),
        random=True,
        params=Params(),
        simulation=ChainRig(
            model=model,
            root=int(model.body_rootid[model.jnt_bodyid[joint_ids[0, 0]]]),
            keyframe=keyframe_of(model, keyframe),
            substeps=substeps,
            min_height=min_height,
            actuators=np.array(drivers, np.intp).T,
            reward_per_metre=reward_per_metre,
            joints=joint_ids,
            readings=readings,
        ),
    )


def _look_up(names: Names, known: list[str], key: str) -> NDArray[np.intp]:
    if len({len(row) for row in names}) > 1:
        raise InputError(f"task.{key}: every module runs the same controller, so each needs as many {key}")
    return np.array([[look_up(name, known, key) for name in row] for row in names], np.intp)


def _travel(model: Any, joint: int) -> tuple[float, float]:
    """A wheel's angle is read within one turn."""
    if model.jnt_type[joint] in (HINGE, SLIDE) and (travel := joint_range(model, joint)):
        return travel
    if model.jnt_type[joint] != HINGE:
        raise InputError(f"joint {model.joint(joint).name!r} must be a hinge, or a slide with a range")
    return -math.pi, math.pi


def _drivers(model: Any, joints: NDArray[np.intp]) -> list[int]:
    """The actuators of one joint in each module. There are none if all of these joints are passive."""
    found = [drivers_of(model, joint) for joint in joints]
    for joint, drivers in zip(joints, found, strict=True):
        if any(found) and len(drivers) != 1:
            raise InputError(f"joint {model.joint(joint).name!r} must have one actuator, not {len(drivers)}")
    return [driver for drivers in found for driver in drivers]


def _readings(
    model: Any, sensor_ids: NDArray[np.intp], notes: dict[str, str]
) -> tuple[NDArray[np.intp], list[Channel]]:
    """Where each module's values lie in `sensordata`, and their channels, whose names are added to `notes`."""
    addresses, channels = [], []
    for index, ids in enumerate(sensor_ids.T):
        for sensor in ids:
            name = model.sensor(sensor).name
            if reach_of(model, sensor) <= 0:
                raise InputError(f"sensor {name!r} needs a cutoff, which gives its range")
            if any(array[sensor] != array[ids[0]] for array in (model.sensor_type, model.sensor_dim)):
                raise InputError(f"sensor {name!r} is of another kind than {model.sensor(ids[0]).name!r}")
        reach = max(reach_of(model, sensor) for sensor in ids)
        for part in range(model.sensor_dim[ids[0]]):
            addresses.append(model.sensor_adr[ids] + part)
            channels.append(analog(f"sensor_{index}_{part}", -reach, reach))
            notes[channels[-1].name] = ", ".join(model.sensor(sensor).name for sensor in ids)
    return np.array(addresses, np.intp).T, channels


def _spanning(name: str, ranges: Sequence[tuple[float, float]], unit: str = "") -> Channel:
    return analog(name, float(np.min(ranges)), float(np.max(ranges)), unit)
