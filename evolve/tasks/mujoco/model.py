"""A MuJoCo model whose joints belong to modules, as a robot that is paid for travelling along x."""

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any, NamedTuple

import mujoco
import numpy as np
from numpy.typing import ArrayLike, NDArray

from ....circuit.channels import Channel
from ....common.errors import InputError
from ....common.files import suggest
from ...robot.channels import analog
from ...robot.task import SimulatedRobot
from .drawing import Shape
from .source import silence_warnings
from .strength import set_strength

Names = Sequence[Sequence[str]]  # as (module, channel)
# An episode begins with a random twitch. Unlike a random pose, that cannot put a limb into the floor.
TWITCH_SECONDS, TWITCH_SHARE = 0.1, 0.05  # the share is of a control's range, either way
_HINGE, _SLIDE = int(mujoco.mjtJoint.mjJNT_HINGE), int(mujoco.mjtJoint.mjJNT_SLIDE)
_ROUND = int(mujoco.mjtGeom.mjGEOM_SPHERE), int(mujoco.mjtGeom.mjGEOM_CAPSULE)
_OF_UNIT_LENGTH = int(mujoco.mjtDataType.mjDATATYPE_AXIS), int(mujoco.mjtDataType.mjDATATYPE_QUATERNION)
_CORNERS = np.array(list(product((-1, 1), repeat=3)))
_CIRCLE = np.array([(math.cos(a), 0, math.sin(a)) for a in np.linspace(0, 2 * math.pi, 24, endpoint=False)])


class Params(NamedTuple):
    """Factors on the model's own values."""

    friction: float = 1.0
    mass: float = 1.0
    strength: float = 1.0


@dataclass(frozen=True)
class Rig:
    """Opens simulations."""

    keyframe: int | None
    substeps: int
    reward_per_metre: float
    min_height: float | None
    model: Any = field(repr=False, compare=False)
    joints: NDArray[np.intp] = field(repr=False, compare=False)  # these three as (module, channel)
    controls: NDArray[np.intp] = field(repr=False, compare=False)
    readings: NDArray[np.intp] = field(repr=False, compare=False)
    scales_only_forcerange: bool = False  # as evoflash 0.2.0 did

    def __call__(self) -> World:
        return World(self)


class World:
    def __init__(self, rig: Rig) -> None:
        silence_warnings()  # `step` notices what matters
        self._rig, self._params = rig, Params()
        self.model = copy.copy(rig.model)
        self.data = mujoco.MjData(self.model)
        self._positions = self.model.jnt_qposadr[rig.joints]
        self.root = self.model.body_rootid[self.model.jnt_bodyid[rig.joints[0, 0]]]
        self._qpos, self._ctrl, self.centre = (
            self.data.qpos,
            self.data.ctrl,
            self.data.subtree_com[self.root],
        )

    def reset(self, key: int, params: Params) -> None:
        if params != self._params:
            self._scale(params)
        keyframe, controls = self._rig.keyframe, self._rig.controls
        low, high = np.moveaxis(self.model.actuator_ctrlrange[controls], -1, 0)
        twitch = TWITCH_SHARE * np.random.default_rng(key).uniform(low - high, high - low)
        if keyframe is None:
            mujoco.mj_resetData(self.model, self.data)
            self._ctrl[controls] = twitch
        else:
            mujoco.mj_resetDataKeyframe(self.model, self.data, keyframe)
            self._ctrl[controls] = (self._ctrl[controls].clip(low, high) + twitch).clip(low, high)
        mujoco.mj_step(self.model, self.data, math.ceil(TWITCH_SECONDS / self.model.opt.timestep))
        mujoco.mj_forward(self.model, self.data)
        self._x = float(self.centre[0])

    def _scale(self, params: Params) -> None:
        for factor, names in (
            (params.friction, ["geom_friction", "pair_friction"]),
            (params.mass, ["body_mass", "body_inertia"]),
        ):
            for name in names:
                getattr(self.model, name)[:] = factor * getattr(self._rig.model, name)
        self.model.actuator_forcerange[:] = params.strength * self._rig.model.actuator_forcerange
        if not self._rig.scales_only_forcerange:
            set_strength(self.model, self._rig.model, params.strength)
        mujoco.mj_setConst(self.model, self.data)
        self._params = params

    def sense(self) -> ArrayLike:
        positions: NDArray[np.float64] = self._qpos[self._positions]
        if not self._rig.readings.size:
            return positions
        return np.hstack([positions, self.data.sensordata[self._rig.readings]])

    def step(self, actuators: NDArray[np.float64]) -> tuple[float, bool]:
        rig = self._rig
        self._ctrl[rig.controls] = actuators
        mujoco.mj_step(self.model, self.data, rig.substeps)
        if self.data.warning.number.any():  # it diverged or dropped contacts: no score can be trusted
            return math.nan, True
        before, self._x = self._x, float(self.centre[0])
        fell = rig.min_height is not None and self.centre[2] < rig.min_height
        return (self._x - before) * rig.reward_per_metre, bool(fell)

    def states(self) -> Sequence[Shape]:
        """The robot's solids, seen from the side. All but balls and capsules show as their bounding boxes."""
        model, shapes = self.model, []
        for geom in np.flatnonzero(model.body_rootid[model.geom_bodyid] == self.root):
            place, turn = self.data.geom_xpos[geom], self.data.geom_xmat[geom].reshape(3, 3)
            if model.geom_type[geom] in _ROUND:
                radius, half = model.geom_size[geom, 0], model.geom_aabb[geom, 5] - model.geom_size[geom, 0]
                points = np.vstack([place + end * half * turn[:, 2] + radius * _CIRCLE for end in (-1, 1)])
            else:
                points = place + (model.geom_aabb[geom, :3] + _CORNERS * model.geom_aabb[geom, 3:]) @ turn.T
            shapes.append(Shape(points[:, ::2], tuple(model.geom_rgba[geom].tolist()), model.stat.extent))
        return shapes


def robot_of(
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
) -> SimulatedRobot:
    substeps = round(period / model.opt.timestep)
    if not math.isclose(substeps * model.opt.timestep, period):
        raise InputError(
            f"task.period ({period} s) must be a multiple of the timestep ({model.opt.timestep} s)"
        )
    joint_ids = _look_up(joints, [model.joint(i).name for i in range(model.njnt)], "joints")
    if len(set(joint_ids.flat)) < joint_ids.size:
        raise InputError("task.joints names a joint twice")
    if sensors and len(sensors) != len(joints):
        raise InputError(f"task.sensors has {len(sensors)} modules, and task.joints {len(joints)}")
    sensor_ids = _look_up(
        sensors or [[]] * len(joints), [model.sensor(i).name for i in range(model.nsensor)], "sensors"
    )
    controls = np.array([[_control_of(model, joint) for joint in row] for row in joint_ids])
    readings, extra_channels = _readings(model, sensor_ids)
    start = _keyframe_of(model, keyframe)
    positions = [
        _spanning(
            f"position_{index}", model.jnt_range[ids], "rad" if model.jnt_type[ids[0]] == _HINGE else "m"
        )
        for index, ids in enumerate(joint_ids.T)
    ]
    return SimulatedRobot(
        sensors=[*positions, *extra_channels],
        actuators=[
            _spanning(f"control_{index}", model.actuator_ctrlrange[ids])
            for index, ids in enumerate(controls.T)
        ],
        messages=[analog(f"message_{index}", -1, 1) for index in range(messages)],
        modules=len(joints),
        period=period,
        steps=max(1, round(seconds / period)),
        random=True,
        params=Params(),
        simulation=Rig(start, substeps, reward_per_metre, min_height, model, joint_ids, controls, readings),
    )


def _look_up(names: Names, known: list[str], key: str) -> NDArray[np.intp]:
    if len({len(row) for row in names}) > 1:
        raise InputError(f"task.{key}: every module runs the same controller, so each needs as many {key}")
    for name in (name for row in names for name in row):
        if not name or name not in known:
            hint = suggest(name, filter(None, known)) if any(known) else f"it has no named {key}"
            raise InputError(f"task.{key}: the model has no {name!r}; {hint}")
    return np.array([[known.index(name) for name in row] for row in names], np.intp)


def _keyframe_of(model: Any, name: str | None) -> int | None:
    known = [model.key(index).name for index in range(model.nkey)]
    if name is not None:
        return int(_look_up([[name]], known, "keyframe").item())
    if not known:
        return None
    return known.index("home") if "home" in known else 0


def _control_of(model: Any, joint: int) -> int:
    """The place in `ctrl` of the first input of the joint's actuator."""
    name = model.joint(joint).name
    if model.jnt_type[joint] not in (_HINGE, _SLIDE) or not model.jnt_limited[joint]:
        raise InputError(f"joint {name!r} must be a hinge or a slide with a range")
    on_joints = model.actuator_trntype == int(mujoco.mjtTrn.mjTRN_JOINT)
    drivers = np.flatnonzero(on_joints & (model.actuator_trnid[:, 0] == joint))
    if len(drivers) != 1:
        raise InputError(f"joint {name!r} must have one actuator, not {len(drivers)}")
    control = int(model.actuator_ctrladr[drivers[0]])
    if not (model.actuator_ctrlnum[drivers[0]] and model.actuator_ctrllimited[control]):
        raise InputError(f"the actuator of joint {name!r} needs a ctrlrange")
    return control


def _readings(model: Any, sensor_ids: NDArray[np.intp]) -> tuple[NDArray[np.intp], list[Channel]]:
    """Where each module's values lie in `sensordata`, and their channels."""
    addresses, channels = [], []
    reaches = np.where(np.isin(model.sensor_datatype, _OF_UNIT_LENGTH), 1.0, model.sensor_cutoff)
    for index, ids in enumerate(sensor_ids.T):
        for sensor in ids:
            name = model.sensor(sensor).name
            if reaches[sensor] <= 0:
                raise InputError(f"sensor {name!r} needs a cutoff, which gives its range")
            if any(array[sensor] != array[ids[0]] for array in (model.sensor_type, model.sensor_dim)):
                raise InputError(f"sensor {name!r} is of another kind than {model.sensor(ids[0]).name!r}")
        reach = float(reaches[ids].max())
        for part in range(model.sensor_dim[ids[0]]):
            addresses.append(model.sensor_adr[ids] + part)
            channels.append(analog(f"sensor_{index}_{part}", -reach, reach))
    return np.array(addresses, np.intp).T, channels


def _spanning(name: str, ranges: NDArray[np.float64], unit: str = "") -> Channel:
    return analog(name, float(ranges.min()), float(ranges.max()), unit)
