"""Chooses what a central controller senses, and makes a channel of each value."""

import math
from collections.abc import Collection, Sequence
from typing import Any

import mujoco
import numpy as np

from ....circuit.channels import Channel
from ....common.errors import InputError
from ...robot.channels import analog
from .actuators import control_range, drivers_of, gear_of, joint_name, servo_kind
from .anatomy import HINGE, SLIDE, look_up
from .source import lists_all_sensors

_SENSOR = mujoco.mjtSensor
_ANGLE, _SPEED, _TOUCH = int(_SENSOR.mjSENS_JOINTPOS), int(_SENSOR.mjSENS_JOINTVEL), int(_SENSOR.mjSENS_TOUCH)
_GYRO, _ACCELEROMETER = int(_SENSOR.mjSENS_GYRO), int(_SENSOR.mjSENS_ACCELEROMETER)
_TENDON = int(_SENSOR.mjSENS_TENDONPOS)
_OF_UNIT_LENGTH = int(mujoco.mjtDataType.mjDATATYPE_AXIS), int(mujoco.mjtDataType.mjDATATYPE_QUATERNION)
_GRAVITY = 9.80665
# Without a cutoff: an MPU6050 at 500 degrees a second and 4 g, and a quick servo.
_REACHES = {_GYRO: math.radians(500), _ACCELEROMETER: 4 * _GRAVITY, _SPEED: 30.0}
_UNITS = {
    _GYRO: "rad/s",
    _ACCELEROMETER: "m/s^2",
    _TOUCH: "N",
    _TENDON: "m",
    int(_SENSOR.mjSENS_FORCE): "N",
    int(_SENSOR.mjSENS_TORQUE): "N m",
    int(_SENSOR.mjSENS_RANGEFINDER): "m",
    int(_SENSOR.mjSENS_FRAMEPOS): "m",
    int(_SENSOR.mjSENS_VELOCIMETER): "m/s",
    int(_SENSOR.mjSENS_FRAMELINVEL): "m/s",
    int(_SENSOR.mjSENS_FRAMEANGVEL): "rad/s",
}
_ADD_AN_IMU = "give its core imu = true"
_ADD_ANGLES = "choose servos that report it, such as bus servos"


def fit_sensors(
    spec: Any, model: Any, trunk: int, driven: Sequence[int], feedback: Collection[str] | None
) -> bool:
    """Adds to `spec` what the feedback needs and the model lacks, and tells whether there was any."""
    wants_angles = "angles" in feedback if feedback is not None else not lists_all_sensors(model)
    lacks_angles = wants_angles and not _of_kinds(model, trunk, _ANGLE, _SPEED)
    missing = [
        kind
        for kind in (_GYRO, _ACCELEROMETER)
        if "imu" in (feedback or ()) and not _of_kinds(model, trunk, kind)
    ]
    if lists_all_sensors(model) and (lacks_angles or missing):
        what, advice = (
            ("no part that reports an angle", _ADD_ANGLES) if lacks_angles else ("no IMU", _ADD_AN_IMU)
        )
        raise InputError(f"task.feedback: this body has {what}, so a real one could not give that; {advice}")
    for joint in (own for own in driven if lacks_angles and model.jnt_type[own] in (HINGE, SLIDE)):
        element = next(own for own in spec.joints if own.id == joint)
        element.name = joint_name(model, joint)
        kind = _ANGLE if joint_range(model, joint) else _SPEED  # a wheel's angle grows without end
        spec.add_sensor(type=kind, objtype=mujoco.mjtObj.mjOBJ_JOINT, objname=element.name)
    if missing:
        site = next(own for own in spec.bodies if own.id == trunk).add_site(name="evoflash_imu")
        for kind in missing:
            spec.add_sensor(type=kind, objtype=mujoco.mjtObj.mjOBJ_SITE, objname=site.name)
    return bool(lacks_angles or missing)


def chosen_sensors(
    model: Any, trunk: int, feedback: Collection[str] | None, named: Sequence[str]
) -> list[int]:
    """By default, those that a real part could stand for: not the robot's place, speed or inner forces."""
    chosen = _of_kinds(model, trunk, _ANGLE, _SPEED) if feedback is None or "angles" in feedback else []
    if feedback is None or "imu" in feedback:
        chosen += [*_of_kinds(model, trunk, _GYRO)[:1], *_of_kinds(model, trunk, _ACCELEROMETER)[:1]]
    if feedback is None:
        orientations = np.unique(model.sensor_type[np.isin(model.sensor_datatype, _OF_UNIT_LENGTH)])
        chosen += _of_kinds(model, trunk, _TOUCH, *orientations)
    known = [model.sensor(sensor).name for sensor in range(model.nsensor)]
    return list(dict.fromkeys([*chosen, *(look_up(name, known, "sensors") for name in named)]))


def sensor_channels(model: Any, sensor: int) -> list[Channel]:
    kind, name, size = int(model.sensor_type[sensor]), model.sensor(sensor).name, model.sensor_dim[sensor]
    unit, reach = _UNITS.get(kind, ""), reach_of(model, sensor)
    low, high = (0.0 if kind == _TOUCH else -reach), reach
    if kind in (_ANGLE, _SPEED):
        joint = int(model.sensor_objid[sensor])
        is_hinge = model.jnt_type[joint] == HINGE
        word = "speed" if kind == _SPEED else "angle" if is_hinge else "position"
        name = name or f"{joint_name(model, joint)}_{word}"
        unit = ("rad" if is_hinge else "m") + "/s" * (kind == _SPEED)
        if kind == _SPEED and not model.sensor_cutoff[sensor]:
            high = max(high, _top_speed(model, joint))
            low = -high
        if kind == _ANGLE and not reach:
            low, high = joint_range(model, joint) or ((-math.pi, math.pi) if is_hinge else (0, 0))
    name = name or {_GYRO: "gyro", _ACCELEROMETER: "accel"}.get(kind, f"sensor_{sensor}")
    if low == high:
        raise InputError(f"sensor {name!r} needs a cutoff, which gives its range")
    endings = {1: [""], 3: ["_x", "_y", "_z"], 4: ["_w", "_x", "_y", "_z"]}.get(size)
    return [
        analog(name + ending, low, high, unit) for ending in endings or [f"_{part}" for part in range(size)]
    ]


def reach_of(model: Any, sensor: int) -> float:
    """How far its values go either way; 0 if that is not known."""
    if model.sensor_datatype[sensor] in _OF_UNIT_LENGTH:
        return 1.0
    kind = int(model.sensor_type[sensor])
    usual = 2 * _GRAVITY * model.body_mass.sum() if kind == _TOUCH else _REACHES.get(kind, 0.0)
    return float(model.sensor_cutoff[sensor] or usual)


def joint_range(model: Any, joint: int) -> tuple[float, float] | None:
    """Its own, or else what its position servo can ask for."""
    if model.jnt_limited[joint]:
        return float(model.jnt_range[joint, 0]), float(model.jnt_range[joint, 1])
    for servo in drivers_of(model, joint):
        if servo_kind(model, servo) == "position":
            low, high = sorted(end / gear_of(model, servo) for end in control_range(model, servo))
            return low, high
    return None


def _top_speed(model: Any, joint: int) -> float:
    """The most that a velocity actuator can ask of it."""
    motors = (own for own in drivers_of(model, joint) if servo_kind(model, own) == "velocity")
    return max(
        (abs(end / gear_of(model, own)) for own in motors for end in control_range(model, own)), default=0.0
    )


def _of_kinds(model: Any, trunk: int, *kinds: int) -> list[int]:
    """Those that sit on the robot."""
    owners = {
        int(mujoco.mjtObj.mjOBJ_JOINT): model.jnt_bodyid,
        int(mujoco.mjtObj.mjOBJ_SITE): model.site_bodyid,
        int(mujoco.mjtObj.mjOBJ_GEOM): model.geom_bodyid,
        int(mujoco.mjtObj.mjOBJ_BODY): np.arange(model.nbody),
        int(mujoco.mjtObj.mjOBJ_XBODY): np.arange(model.nbody),
    }
    return [
        sensor
        for sensor in np.flatnonzero(np.isin(model.sensor_type, kinds)).tolist()
        if (bodies := owners.get(int(model.sensor_objtype[sensor]))) is not None
        and model.body_rootid[bodies[model.sensor_objid[sensor]]] == model.body_rootid[trunk]
    ]
