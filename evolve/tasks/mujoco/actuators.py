"""What a model's actuators drive, and the range, the unit and the resting value of their controls."""

from typing import Any

import mujoco
import numpy as np

from ....common.errors import InputError
from .anatomy import HINGE, SLIDE

_TRANSMISSION = mujoco.mjtTrn
_ON_A_JOINT = int(_TRANSMISSION.mjTRN_JOINT), int(_TRANSMISSION.mjTRN_JOINTINPARENT)
_ON_A_TENDON = int(_TRANSMISSION.mjTRN_TENDON)
_AFFINE, _FIXED = int(mujoco.mjtBias.mjBIAS_AFFINE), int(mujoco.mjtGain.mjGAIN_FIXED)
_INTEGRATOR, _OF_A_JOINT = int(mujoco.mjtDyn.mjDYN_INTEGRATOR), int(mujoco.mjtWrap.mjWRAP_JOINT)
FREE_SPEED = 20.0  # rad/s, for a velocity actuator that states no range


def joint_of(model: Any, actuator: int) -> int | None:
    return int(model.actuator_trnid[actuator, 0]) if model.actuator_trntype[actuator] in _ON_A_JOINT else None


def drivers_of(model: Any, joint: int) -> list[int]:
    return [actuator for actuator in range(model.nactuator) if joint_of(model, actuator) == joint]


def moved_joints(model: Any, actuator: int) -> list[int]:
    """Its own joint, or those that its tendon is fixed to or runs over."""
    if (joint := joint_of(model, actuator)) is not None:
        return [joint]
    if model.actuator_trntype[actuator] != _ON_A_TENDON:
        return []
    tendon = model.actuator_trnid[actuator, 0]
    wraps = np.arange(model.tendon_num[tendon]) + model.tendon_adr[tendon]
    joints = model.wrap_objid[wraps[model.wrap_type[wraps] == _OF_A_JOINT]]
    sites = model.wrap_objid[wraps[model.wrap_type[wraps] == int(mujoco.mjtWrap.mjWRAP_SITE)]]
    bodies = model.site_bodyid[sites]
    crossed = np.isin(model.jnt_bodyid, bodies[bodies != bodies.min(initial=model.nbody)])
    return [*joints.tolist(), *np.flatnonzero(crossed).tolist()]


def joint_name(model: Any, joint: int) -> str:
    return str(model.joint(joint).name or f"joint_{joint}")


def actuator_name(model: Any, actuator: int) -> str:
    """Its joint's, unless that has several actuators or it has no joint."""
    joint, own = joint_of(model, actuator), model.actuator(actuator).name
    if joint is not None and len(drivers_of(model, joint)) == 1 and (model.joint(joint).name or not own):
        return joint_name(model, joint)
    if not own and model.actuator_trntype[actuator] == _ON_A_TENDON:
        own = model.tendon(model.actuator_trnid[actuator, 0]).name
    return str(own or f"actuator_{actuator}")


def servo_kind(model: Any, actuator: int) -> str | None:
    """Whether the control is a target for "position" or for "velocity"."""
    if model.actuator_gaintype[actuator] != _FIXED or model.actuator_biastype[actuator] != _AFFINE:
        return None
    gain, (_, stiffness, damping) = model.actuator_gainprm[actuator, 0], model.actuator_biasprm[actuator, :3]
    if gain and stiffness == -gain:
        return "velocity" if model.actuator_dyntype[actuator] == _INTEGRATOR else "position"
    return "velocity" if gain and not stiffness and damping == -gain else None


def gear_of(model: Any, actuator: int) -> float:
    return float(model.actuator_gear[model.actuator_outadr[actuator], 0])


def control_range(model: Any, actuator: int) -> tuple[float, float]:
    """The model's own, or else what follows from the joint's range or from a limit on the force."""
    name, joint, kind = actuator_name(model, actuator), joint_of(model, actuator), servo_kind(model, actuator)
    if not model.actuator_ctrlnum[actuator]:
        raise InputError(f"the actuator of {name!r} takes no control")
    control, gear = model.actuator_ctrladr[actuator], gear_of(model, actuator)
    gain, is_limited = model.actuator_gainprm[actuator, 0], joint is not None and model.jnt_limited[joint]
    is_motor = model.actuator_gaintype[actuator] == _FIXED and not model.actuator_biastype[actuator] and gain
    if np.ptp(model.actuator_ctrlrange[control]) > 0:
        ends = model.actuator_ctrlrange[control]
    elif kind == "position" and is_limited:
        ends = gear * model.jnt_range[joint]
    elif kind and joint is not None and model.jnt_type[joint] == HINGE:
        ends = gear * np.array([-1, 1]) * (np.pi if kind == "position" else FREE_SPEED)
    elif is_motor and model.actuator_forcelimited[actuator]:
        ends = model.actuator_forcerange[actuator] / gain
    elif is_motor and joint is not None and model.jnt_actfrclimited[joint]:
        ends = model.jnt_actfrcrange[joint] / (gain * gear)
    else:
        raise InputError(f"the actuator of {name!r} needs a ctrlrange")
    return float(ends.min()), float(ends.max())


def control_unit(model: Any, actuator: int) -> str:
    """None is known behind a gear or a gain other than 1."""
    joint, kind = joint_of(model, actuator), servo_kind(model, actuator)
    if joint is None or model.jnt_type[joint] not in (HINGE, SLIDE) or gear_of(model, actuator) != 1:
        return ""
    length, force = ("rad", "N m") if model.jnt_type[joint] == HINGE else ("m", "N")
    if kind:
        return length if kind == "position" else f"{length}/s"
    is_plain = model.actuator_gaintype[actuator] == _FIXED and not model.actuator_biastype[actuator]
    return force if is_plain and model.actuator_gainprm[actuator, 0] == 1 else ""


def resting_control(model: Any, start: Any, actuator: int) -> float:
    """The keyframe's. Where that gives none, a position servo holds the pose of the start."""
    value = start.ctrl[model.actuator_ctrladr[actuator]]
    if not start.ctrl.any() and servo_kind(model, actuator) == "position":
        value = start.actuator_length[model.actuator_outadr[actuator]]
    return float(np.clip(value, *control_range(model, actuator)))
