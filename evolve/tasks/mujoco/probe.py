"""Refuses a model in which no controller could earn a score, before any time is spent on it."""

from typing import Any

import mujoco
import numpy as np

from ....common.errors import InputError
from .actuators import moved_joints
from .anatomy import FREE, NO_CONTACTS, SLIDE
from .world import Params, Rig, World

_TWITCHES = 3  # one start in which nothing is wrong is enough
_LONGEST_FALL = 2.0  # seconds
_TIES = int(mujoco.mjtEq.mjEQ_CONNECT), int(mujoco.mjtEq.mjEQ_WELD)
_ADD_A_FLOOR = 'put a floor under it that it collides with, such as <geom type="plane" size="0 0 1"/>'


def require_a_scorable_body(rig: Rig) -> None:
    try:
        world = rig()
        for key in range(_TWITCHES):
            if not (fault := _fault_of_a_start(rig, world, key)):
                return
    except mujoco.FatalError as error:
        fault = f"no episode can get a score, since MuJoCo fails: {' '.join(str(error).split())}"
    raise InputError(fault)


def _fault_of_a_start(rig: Rig, world: World, key: int) -> str | None:
    world.reset(key, Params())
    if warning := _warning(world.data):
        return warning
    model, height = world.model, rig.height_of(world.centre)
    own = model.body_rootid == model.body_rootid[world.root]
    carriers = _carriers(rig, world.data)
    if not carriers:
        return (
            "the body is fixed to the world and cannot travel; "
            "give its first body a <freejoint/>, or a slide along x that the controller does not drive"
        )
    if tie := _tie(model, world.data, own):
        return f"the body is fixed to the world by the equality constraint {tie}, and cannot travel"
    if not _has_something_to_push(model, own, carriers):
        return f"the body has no floor that it can touch, so it cannot travel; {_ADD_A_FLOOR}"
    if _only_falls(world):
        return f"the body meets no floor, and only falls; {_ADD_A_FLOOR}"
    if rig.min_height is not None and height < rig.min_height:
        return (
            f"every episode ends at once: the centre of mass starts at a height of {height:.3g} m, below "
            f"task.min_height ({rig.min_height:g} m); lower that, or give the model a keyframe in which it stands"
        )
    return _warning(world.data)


def _warning(data: Any) -> str | None:
    for kind in np.flatnonzero(data.warning.number):
        text = mujoco.mju_warningText(int(kind), int(data.warning.lastinfo[kind]))
        return f"no episode can get a score, since MuJoCo gives a warning at the start: {text}"
    return None


def _carriers(rig: Rig, data: Any) -> list[int]:
    """The joints between the world and the driven ones that let them all move along x."""
    model, bodies = rig.model, set()
    driven = [joint for actuator in rig.actuators.ravel().tolist() for joint in moved_joints(model, actuator)]
    for body in model.jnt_bodyid[driven]:
        while body and body not in bodies:
            bodies.add(body)
            body = model.body_parentid[body]
    slides = (model.jnt_type == SLIDE) & (np.abs(data.xaxis[:, 0]) > 1e-6)
    moving = np.flatnonzero(slides | (model.jnt_type == FREE)).tolist()
    return [joint for joint in moving if model.jnt_bodyid[joint] in bodies and joint not in driven]


def _tie(model: Any, data: Any, own: Any) -> str | None:
    """The name or number of a constraint that holds one of the robot's bodies to one that cannot move."""
    for index in np.flatnonzero(np.isin(model.eq_type, _TIES) & data.eq_active.astype(bool)):
        ends = np.array([model.eq_obj1id[index], model.eq_obj2id[index]])
        if model.eq_objtype[index] == int(mujoco.mjtObj.mjOBJ_SITE):
            ends = model.site_bodyid[ends]
        is_still = model.body_treeid[ends] < 0
        if is_still.any() and own[ends[~is_still]].any():
            return repr(model.equality(index).name or int(index))
    return None


def _has_something_to_push(model: Any, own: Any, carriers: list[int]) -> bool:
    """A swimmer has its fluid, and a cart may have the friction of its rail."""
    rails = model.jnt_dofadr[carriers]
    if model.opt.density or model.opt.viscosity or (model.dof_frictionloss + model.dof_damping)[rails].any():
        return True
    if model.opt.disableflags & NO_CONTACTS:
        return False
    ours = own[model.geom_bodyid]
    our_type, our_affinity, their_type, their_affinity = (
        np.bitwise_or.reduce(bits[geoms])
        for geoms in (ours, ~ours)
        for bits in (model.geom_contype, model.geom_conaffinity)
    )
    is_paired = (ours[model.pair_geom1] != ours[model.pair_geom2]).any()
    return bool(our_type & their_affinity or their_type & our_affinity or is_paired or model.nflex)


def _only_falls(world: World) -> bool:
    """Follows the body while it drops at least half as far as in free fall, so a standing one costs little."""
    gravity, data = world.model.opt.gravity, world.data
    if not gravity.any():
        return False
    start, began = world.centre.copy(), data.time
    while (seconds := data.time - began) < _LONGEST_FALL:
        if data.warning.number.any() or (world.centre - start) @ gravity < gravity @ gravity * seconds**2 / 4:
            return False
        mujoco.mj_step(world.model, data)
        mujoco.mj_kinematics(world.model, data)  # a step leaves the centre of mass where it was before
        mujoco.mj_comPos(world.model, data)
    return True
