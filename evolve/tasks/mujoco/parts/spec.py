"""Turns a `Body` into a MuJoCo model."""

from typing import Any

import mujoco
import numpy as np

from ..floor import add_floor, stand_on_floor
from ..motors import TIMESTEP, add_gear_motor, add_servo
from .body import Body, Part
from .geometry import Array, Frame, centre_of, frames_of

ALL_SENSORS_MARKER = "evoflash_lists_all_sensors"
_SPRING_SECONDS = 2 * TIMESTEP  # a spring that is quicker than this would be unstable
_GEOM, _SENSOR, _OBJECT = mujoco.mjtGeom, mujoco.mjtSensor, mujoco.mjtObj
_Z_ALONG_X = np.array([[0.0, 0, 1], [0, 1, 0], [-1, 0, 0]])  # MuJoCo's capsules and cylinders lie along z
_COLOURS = {
    "core": [0.20, 0.42, 0.66, 1],
    "brick": [0.55, 0.68, 0.80, 1],
    "passive": [0.62, 0.55, 0.76, 1],
    "wheel": [0.24, 0.26, 0.30, 1],
    "foot": [0.24, 0.26, 0.30, 1],
}
_HINGE_COLOURS = {"yaw": [0.95, 0.62, 0.20, 1], "pitch": [0.30, 0.68, 0.56, 1], "roll": [0.86, 0.42, 0.38, 1]}


def spec_of(body: Body) -> Any:
    """Each part is a geom. Parts with no joint between them share a link, which has the name of the first."""
    spec = mujoco.MjSpec()
    spec.modelname, spec.compiler.degree, spec.option.timestep = body.name, False, TIMESTEP
    spec.add_numeric(name=ALL_SENSORS_MARKER, data=[1], size=1)
    frames, links = frames_of(body), dict[str, Any]()
    for part in body.parts:
        frame = frames[part.name]
        if part.mount is None:
            link = spec.worldbody.add_body(name=part.name)
            link.add_freejoint()
        else:
            link = links[part.mount.parent]
            if part.joint:
                link = link.add_body(name=part.name, **_pose(frame.seen_from(frames[link.name])))
                _add_joint(spec, link, part, frame)
        links[part.name] = link
        centre = Frame(frame.point(centre_of(part)), frame.axes).seen_from(frames[link.name])
        _add_solid(link, part, centre)
        if part.imu:
            _add_imu(spec, link, centre)
    for pair in dict.fromkeys(tuple(links[name].name for name in pair) for pair in close_pairs(body)):
        if (
            pair[0] != pair[1] and spec.body(pair[1]).parent.name != pair[0]
        ):  # MuJoCo leaves out neighbours itself
            spec.add_exclude(bodyname1=pair[0], bodyname2=pair[1])
    stand_on_floor(spec, spec.compile())
    add_floor(spec)
    return spec


def close_pairs(body: Body) -> list[tuple[str, str]]:
    """Parts on either side of a part that is shorter than they are thick, as in a hip of two servos."""
    parts, pairs = {part.name: part for part in body.parts}, []
    for part in body.parts:
        between = part.mount and parts[part.mount.parent]
        if between and between.mount and between.size[0] < max(*between.size[1:], *part.size[1:]):
            pairs.append((between.mount.parent, part.name))
    return pairs


def _pose(frame: Frame) -> dict[str, Array]:
    quaternion = np.zeros(4)
    mujoco.mju_mat2Quat(quaternion, frame.axes.flatten())
    return {"pos": frame.origin.round(12), "quat": quaternion}


def _add_solid(link: Any, part: Part, centre: Frame) -> None:
    half = np.array(part.size) / 2
    shape, size = {
        "box": (_GEOM.mjGEOM_BOX, half),
        "rod": (_GEOM.mjGEOM_CAPSULE, [half[1], half[0], 0]),
        "disc": (_GEOM.mjGEOM_CYLINDER, [half[1], half[0], 0]),
        "ball": (_GEOM.mjGEOM_SPHERE, [half[0], 0, 0]),
    }[part.shape]
    if part.shape in ("rod", "disc"):
        centre = Frame(centre.origin, centre.axes @ _Z_ALONG_X)
    colour = _HINGE_COLOURS[part.joint.axis] if part.joint and part.kind == "hinge" else _COLOURS[part.kind]
    geom = link.add_geom(name=part.name, type=shape, size=size, mass=part.mass, rgba=colour, **_pose(centre))
    geom.friction[0] = part.friction


def _add_joint(spec: Any, link: Any, part: Part, frame: Frame) -> None:
    assert part.joint
    axis = np.eye(3)[("roll", "pitch", "yaw").index(part.joint.axis)]
    if part.kind == "wheel" and abs(leftwards := frame.axes[1, 0]) > 1e-6:
        axis *= np.sign(leftwards)  # a positive speed drives forwards on either side
    elif part.mirrored and part.joint.axis != "pitch":
        axis *= -1
    joint = link.add_joint(name=part.name, axis=axis + 0.0, range=part.joint.travel or [0, 0])
    joint.stiffness[0], joint.damping[0] = part.joint.spring, part.joint.damping
    joint.armature = part.joint.spring * _SPRING_SECONDS**2
    if motor := part.joint.motor:
        is_wheel = part.kind == "wheel"
        (add_gear_motor if is_wheel else add_servo)(spec, joint, motor)
        if motor.reports:
            kind, word = (
                (_SENSOR.mjSENS_JOINTVEL, "speed") if is_wheel else (_SENSOR.mjSENS_JOINTPOS, "angle")
            )
            spec.add_sensor(
                name=f"{part.name}_{word}", type=kind, objtype=_OBJECT.mjOBJ_JOINT, objname=part.name
            )


def _add_imu(spec: Any, link: Any, centre: Frame) -> None:
    link.add_site(name="imu", **_pose(centre))
    for name, kind in (("gyro", _SENSOR.mjSENS_GYRO), ("accel", _SENSOR.mjSENS_ACCELEROMETER)):
        spec.add_sensor(name=name, type=kind, objtype=_OBJECT.mjOBJ_SITE, objname="imu")
