"""Decides what drives each joint of a URDF file: a servo, a gear motor, another joint, or nothing."""

import math
import re
from typing import Any
from xml.etree.ElementTree import Element

import mujoco
import numpy as np

from .....common.errors import InputError
from ..limits import MAX_DRIVEN_JOINTS, require_at_most
from ..motors import FULL_TORQUE_ERROR, SPIN_UP_SECONDS, Motor, add_gear_motor, add_servo
from ..solids import reach, solids_below

_UNPOWERED = re.compile(r"cast[eo]r|passive", re.IGNORECASE)
_TRAVEL_WITHOUT_LIMITS = math.pi / 2  # either way
_ROUNDNESS = 0.7  # a wheel's least radius, as a share of its greatest
_USUAL_SHARE, _PLAUSIBLE_SHARE = 0.7, 4.0  # of the torque that holds the robot's weight at the end of a limb
_USUAL_SPEED, _PLAUSIBLE_SPEED = 10.0, 60.0  # rad/s
_PLAUSIBLE_RIM_SPEED, _USUAL_SLIDE_SPEED, _PLAUSIBLE_SLIDE_SPEED = 10.0, 0.2, 5.0  # m/s
_BEARING_DAMPING = 1e-4  # of the robot's weight times the joint's radius, for each rad/s
_GRAVITY = 9.81


def add_drives(spec: Any, robot: Element) -> list[str]:
    """Returns the joints whose effort or velocity was estimated."""
    model = spec.compile()
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    written = {
        joint.get("name", ""): joint
        for joint in robot.findall("joint")
        if joint.get("type") in ("revolute", "continuous", "prismatic")
    }
    radii = {name: _radii(model, data, model.joint(name).id) for name in written}
    wheels = {name for name, joint in written.items() if _is_wheel(spec.joint(name), joint, radii[name])}
    driven = _driven(spec, robot, written, wheels)
    require_at_most(len(driven), MAX_DRIVEN_JOINTS, "driven joints")
    weight, estimated = _GRAVITY * model.body_mass.sum(), []
    limb = max((max(radii[name]) for name in driven - wheels), default=0.0) or model.stat.extent / 2
    for joint in (joint for joint in spec.joints if joint.name in written):
        name, element = joint.name, written[joint.name]
        joint.actfrcrange = [0, 0]  # the actuator holds the limit
        if not _has_range(joint):
            joint.range, joint.limited = [0, 0], mujoco.mjtLimited.mjLIMITED_AUTO
        if name not in driven:
            _leave_loose(joint, weight * max(radii[name]))
            _add_mimic(spec, element, written)
            continue
        lever = max(radii[name]) if name in wheels else limb
        motor, is_as_written = _motor(element, weight, lever, name in wheels)
        estimated += [] if is_as_written else [name]
        if name in wheels:
            add_gear_motor(spec, joint, motor)
        else:
            _add_servo(spec, joint, element, motor, limb)
    return estimated


def _radii(model: Any, data: Any, joint: int) -> list[float]:
    """How far all that the joint carries reaches from its axis, in several directions."""
    solids, axis = solids_below(model, model.jnt_bodyid[joint]), data.xaxis[joint]
    across = np.linalg.svd(axis[None])[2][1:]
    directions = [[math.cos(angle), math.sin(angle)] @ across for angle in np.arange(8) * math.tau / 8]
    return (
        [reach(model, data, solids, way) - data.xanchor[joint] @ way for way in directions]
        if solids
        else [0.0]
    )


def _has_range(joint: Any) -> bool:
    """Exporters write 0 to 0, or huge numbers, for none."""
    return bool(joint.limited != mujoco.mjtLimited.mjLIMITED_FALSE and 0 < np.ptp(joint.range) < 100)


def _is_wheel(joint: Any, element: Element, radii: list[float]) -> bool:
    """The shape decides, since many files call a leg's joints continuous."""
    is_round = min(radii) > _ROUNDNESS * max(radii)
    return bool(element.get("type") != "prismatic" and not _has_range(joint) and is_round)


def _driven(spec: Any, robot: Element, written: dict[str, Element], wheels: set[str]) -> set[str]:
    """Those that a transmission names. If none does, all but casters and the rollers on a wheel."""
    free = {name for name, joint in written.items() if joint.find("mimic") is None}
    named = [*robot.findall("transmission/joint"), *robot.findall("ros2_control/joint[command_interface]")]
    if transmitted := free & {joint.get("name") for joint in named}:
        return transmitted
    rollers = {
        own.name
        for wheel in wheels
        for body in spec.joint(wheel).parent.bodies
        for own in body.find_all("joint")
    }
    return {name for name in free - rollers if not _UNPOWERED.search(name)}


def _motor(element: Element, weight: float, lever: float, is_wheel: bool) -> tuple[Motor, bool]:
    """And whether both of its figures are the file's."""
    effort, velocity = (abs(number(element.find("limit"), key, 0.0)) for key in ("effort", "velocity"))
    load, usual_speed, top_speed = weight * lever, _USUAL_SPEED, _PLAUSIBLE_SPEED
    if element.get("type") == "prismatic":
        load, usual_speed, top_speed = 2 * weight, _USUAL_SLIDE_SPEED, _PLAUSIBLE_SLIDE_SPEED
    elif is_wheel:
        top_speed = _PLAUSIBLE_RIM_SPEED / lever
    motor = Motor(
        effort if 0 < effort <= _PLAUSIBLE_SHARE * load else _USUAL_SHARE * load,
        velocity if 0 < velocity <= top_speed else usual_speed,
    )
    return motor, motor == Motor(effort, velocity)


def _add_servo(spec: Any, joint: Any, element: Element, motor: Motor, limb: float) -> None:
    is_slide = element.get("type") == "prismatic"
    if not _has_range(joint):
        travel = limb / 2 if is_slide else _TRAVEL_WITHOUT_LIMITS
        joint.range = [-travel, travel]
    error = np.ptp(joint.range) / 10 if is_slide else FULL_TORQUE_ERROR
    least_stable_error = 2 * motor.free_speed * spec.option.timestep**2 / SPIN_UP_SECONDS
    add_servo(spec, joint, motor, max(error, least_stable_error))


def _leave_loose(joint: Any, load: float) -> None:
    """A little drag and inertia keep a light roller from spinning up without bound."""
    joint.damping[0] = joint.damping[0] or _BEARING_DAMPING * load
    joint.armature = _BEARING_DAMPING * load * SPIN_UP_SECONDS


def _add_mimic(spec: Any, element: Element, written: dict[str, Element]) -> None:
    if (mimic := element.find("mimic")) is None:
        return
    name, leader = element.get("name"), mimic.get("joint")
    if leader not in written or leader == name:
        raise InputError(f"joint {name!r} mimics {leader!r}, which is not another moving joint")
    equality = spec.add_equality(type=mujoco.mjtEq.mjEQ_JOINT, name1=name, name2=leader)
    equality.data[:5] = [number(mimic, "offset", 0.0), number(mimic, "multiplier", 1.0), 0, 0, 0]
    equality.solref[0] = 2 * spec.option.timestep


def number(element: Element | None, key: str, default: float) -> float:
    text = default if element is None else element.get(key, default)
    try:
        return float(text)
    except ValueError as error:
        raise InputError(f"{key}={text!r:.60} is not a number") from error
