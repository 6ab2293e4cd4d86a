"""Gives a robot a floor, and stands it there."""

from typing import Any

import mujoco
import numpy as np

from .anatomy import FREE, PLANE
from .solids import lowest_point, solids_below

_CLEARANCE = 1e-5  # m, so that rounding does not decide which feet touch at the start
_LIQUID = 100.0  # kg/m^3
_BURIED_SHARE = 0.25  # of the height of its centre of mass above its lowest point


def add_floor(spec: Any) -> None:
    """MuJoCo gives a contact the greater of two frictions, so the floor takes the robot's least."""
    solids = [geom for geom in spec.geoms if geom.contype or geom.conaffinity]
    spec.worldbody.add_geom(
        name="" if spec.geom("floor") else "floor",
        type=mujoco.mjtGeom.mjGEOM_PLANE,
        size=[0, 0, 1],
        rgba=[0.85, 0.85, 0.82, 1],
        friction=min((geom.friction.tolist() for geom in solids), default=[1, 0, 0]),
        contype=int(np.bitwise_or.reduce([1, *(geom.conaffinity for geom in solids)])),
        conaffinity=int(np.bitwise_or.reduce([1, *(geom.contype for geom in solids)])),
    )


def has_no_scenery(model: Any) -> bool:
    """Whether it would fall for ever. A swimmer needs no floor."""
    is_still = model.body_weldid[model.geom_bodyid] == 0
    falls = (model.jnt_type == FREE).any() and model.opt.gravity[2] < 0 and model.opt.density < _LIQUID
    return bool(falls and not is_still.any() and not model.nflex)


def stand_on_floor(spec: Any, model: Any, *, only_if_buried: bool = False) -> None:
    """Moves the robot up or down until it just touches: as it is written, and in each keyframe."""
    free = np.flatnonzero(model.jnt_type == FREE)
    if len(free) != 1 or not (solids := solids_below(model, root := int(model.jnt_bodyid[free[0]]))):
        return
    data, height = mujoco.MjData(model), model.jnt_qposadr[free[0]] + 2

    def lift(pose: Any) -> float:
        data.qpos = pose
        mujoco.mj_kinematics(model, data)
        mujoco.mj_comPos(model, data)
        lowest = lowest_point(model, data, solids)
        depth = _floor_level(model, data) - lowest
        is_buried = depth > _BURIED_SHARE * (data.subtree_com[root, 2] - lowest)
        return depth + _CLEARANCE if is_buried or not only_if_buried else 0.0

    body = spec.bodies[root]
    if body.frame is None:  # a frame may be turned, so its z need not be up
        body.pos[2] += lift(model.qpos0)
    for key, pose in zip(spec.keys, model.key_qpos.copy(), strict=False):
        pose[height] += lift(pose)
        key.qpos = pose


def has_one_level_floor(model: Any) -> bool:
    is_still = model.body_weldid[model.geom_bodyid] == 0
    planes = np.flatnonzero(is_still & (model.geom_type == PLANE))
    return len(planes) == 1 and not model.geom_bodyid[planes[0]] and not model.geom_quat[planes[0], 1:3].any()


def _floor_level(model: Any, data: Any) -> float:
    return float(max(data.geom_xpos[model.geom_type == PLANE, 2], default=0.0))
