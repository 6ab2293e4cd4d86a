"""The part of the table that describes a joint and its actuators."""

from collections.abc import Sequence
from typing import Any

import mujoco
import numpy as np

from ....common.jit.tracing.records import TableWriter
from ..kernel.layout import Actuator, Softness
from .coverage import named
from .frames import SLIDE, Array
from .impedance import Weights, softness

_UNLIMITED = np.array([-1e30, 1e30])  # not infinite, since a strength of 0 multiplies it
_AFFINE_GAIN, _AFFINE_BIAS = int(mujoco.mjtGain.mjGAIN_AFFINE), int(mujoco.mjtBias.mjBIAS_AFFINE)


def _range(is_limited: bool, limits: Array) -> Array:
    return limits if is_limited else _UNLIMITED


def joint_fields(model: Any, joint: int, table: TableWriter, weights: Weights) -> dict[str, Any]:
    name, dof, place = named(model, "joint", joint), model.jnt_dofadr[joint], model.jnt_qposadr[joint]
    weight = weights.of_dof[dof]
    limit = softness(
        model, name, model.jnt_solref[joint], model.jnt_solimp[joint], model.jnt_margin[joint], weight
    )
    friction = softness(model, name, model.dof_solref[dof], model.dof_solimp[dof], 0, weight)
    low, high = _range(model.jnt_limited[joint], model.jnt_range[joint])
    force_low, force_high = _range(model.jnt_actfrclimited[joint], model.jnt_actfrcrange[joint])
    drivers = _drivers(model, joint)
    squares = model.actuator_gear[model.actuator_outadr[drivers], 0] ** 2
    return {
        "is_slide": model.jnt_type[joint] == SLIDE,
        "zero": model.qpos0[place],
        "armature": model.dof_armature[dof] + (model.actuator_armature[drivers] * squares).sum(),
        "damping": model.dof_damping[dof] + (model.actuator_damping[drivers] * squares).sum(),
        "stiffness": model.jnt_stiffness[joint],
        "rest": model.qpos_spring[place],
        "force_low": force_low,
        "force_high": force_high,
        "low": low,
        "high": high,
        "limit": table.add(Softness, **limit),
        "has_friction": model.dof_frictionloss[dof] > 0,
        "friction_loss": model.dof_frictionloss[dof],
        "friction": table.add(Softness, **friction),
    }


def actuators_of(
    model: Any, joint: int, table: TableWriter, ctrl: int, follows: Sequence[bool]
) -> tuple[int, int]:
    return table.add_all(
        Actuator, [_actuator(model, own, ctrl, follows[own]) for own in _drivers(model, joint)]
    )


def _drivers(model: Any, joint: int) -> Any:
    return np.flatnonzero(model.actuator_trnid[:, 0] == joint)


def _actuator(model: Any, actuator: int, ctrl: int, follows_strength: bool) -> dict[str, Any]:
    """The gear is folded into the rest."""
    control, gear = model.actuator_ctrladr[actuator], model.actuator_gear[model.actuator_outadr[actuator], 0]
    geared = np.array([gear, gear**2, gear**2])
    has_terms = model.actuator_gaintype[actuator] == _AFFINE_GAIN
    control_low, control_high = _range(model.actuator_ctrllimited[control], model.actuator_ctrlrange[control])
    low, high = _range(
        model.actuator_forcelimited[actuator], np.sort(gear * model.actuator_forcerange[actuator])
    )
    return {
        "control": ctrl + control,
        "control_low": control_low,
        "control_high": control_high,
        "gain": geared * model.actuator_gainprm[actuator, :3] * [1, has_terms, has_terms],
        "bias": geared
        * model.actuator_biasprm[actuator, :3]
        * (model.actuator_biastype[actuator] == _AFFINE_BIAS),
        "follows_strength": follows_strength,
        "low": low,
        "high": high,
    }
