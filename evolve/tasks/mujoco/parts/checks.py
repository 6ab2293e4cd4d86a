"""Finds what is wrong with a body that its file describes correctly."""

import copy
import math
from typing import Any

import mujoco
import numpy as np

from .....common.errors import InputError
from ..solids import close_geoms
from .body import Body, Part
from .data_sheets import KG_CM
from .spec import close_pairs

_DENSITIES = 3.0, 20_000.0  # kg/m^3: lighter than any foam, and denser than lead
_OVERLAP = 1e-4  # m
_RIGID = 100.0  # the factor that makes any servo strong enough to show its load
_SETTLING_STEPS, _MEASURING_STEPS = 200, 40
_UPRIGHT = math.cos(math.radians(30))
_COMFORTABLE_SHARE = 0.5  # of the stall torque


def check_masses(body: Body) -> None:
    for part in body.parts:
        density = part.mass / _volume(part)
        if density > _DENSITIES[1]:
            raise InputError(
                f"{part.place}: {part.mass:g} kg in that size is denser than lead; "
                f"masses are in kilograms, so for {part.mass:g} g write {part.mass / 1000:g}"
            )
        if density < _DENSITIES[0]:
            raise InputError(
                f"{part.place}: {part.mass:g} kg in that size is lighter than any foam; "
                "masses are in kilograms, and lengths in metres"
            )


def _volume(part: Part) -> float:
    """Of the box around it."""
    length, width, height = part.size
    return (length + width * (part.shape == "rod")) * width * height


def check_overlaps(body: Body, model: Any) -> None:
    parts, data = {part.name: part for part in body.parts}, mujoco.MjData(model)
    joined = {*close_pairs(body), *((part.mount.parent, part.name) for part in body.parts if part.mount)}
    mujoco.mj_kinematics(model, data)
    for geoms in close_geoms(model, data, -_OVERLAP):
        first, second = (model.geom(geom).name for geom in geoms)
        if first in parts and joined.isdisjoint([(first, second), (second, first)]):
            depth = -mujoco.mj_geomDistance(model, data, *geoms, 0.0, None)
            raise InputError(
                f"{parts[second].place} overlaps {first} by {1000 * depth:.1f} mm; shift, turn or shorten one of them"
            )


def check_strength(body: Body, model: Any) -> list[str]:
    """Returns a note if a servo holds the pose, but has little left to walk with."""
    servos = [part for part in body.parts if part.kind == "hinge"]
    if not servos or (loads := _standing_loads(model)) is None:
        return []
    ids = [model.actuator(part.name).id for part in servos]
    shares = loads[ids] / model.actuator_forcerange[ids, 1]
    worst = int(shares.argmax())
    load, stall = loads[ids[worst]], model.actuator_forcerange[ids[worst], 1]
    figures = f"the pose takes {load / KG_CM:.3g} kg cm ({load:.3g} N m), and it stalls at {stall / KG_CM:.3g} kg cm"
    if shares[worst] > 1:
        raise InputError(
            f"{servos[worst].place}: its servo is too weak to stand: {figures}. "
            "Choose a stronger servo, shorter or steeper limbs, or less mass"
        )
    is_strained = shares[worst] > _COMFORTABLE_SHARE
    return [f"{servos[worst].place}: its servo has little left to walk with: {figures}"] * bool(is_strained)


def _standing_loads(model: Any) -> Any:
    """The torque of each actuator; None if the body tips over, as one that must balance does."""
    rigid = copy.copy(model)
    driven = rigid.jnt_dofadr[rigid.actuator_trnid[:, 0]]
    for name in ("actuator_gainprm", "actuator_biasprm", "actuator_forcerange"):
        getattr(rigid, name)[:] *= _RIGID
    rigid.dof_damping[driven] *= _RIGID
    rigid.dof_armature[driven] *= _RIGID
    data, torques = mujoco.MjData(rigid), []
    mujoco.mj_step(rigid, data, _SETTLING_STEPS)
    for _ in range(_MEASURING_STEPS):
        mujoco.mj_step(rigid, data)
        torques.append(data.actuator_force.copy())
    return np.abs(np.mean(torques, axis=0)) if data.xmat[1, 8] > _UPRIGHT else None
