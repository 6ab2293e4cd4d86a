"""Facts about the robot in a compiled model: its trunk, its floor, and which of its parts can meet."""

from collections.abc import Sequence
from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from ....common.errors import InputError
from ....common.files import suggest

FREE, SLIDE, HINGE = (int(getattr(mujoco.mjtJoint, f"mjJNT_{kind}")) for kind in ("FREE", "SLIDE", "HINGE"))
PLANE = int(mujoco.mjtGeom.mjGEOM_PLANE)
NO_CONTACTS = int(mujoco.mjtDisableBit.mjDSBL_CONTACT) | int(mujoco.mjtDisableBit.mjDSBL_CONSTRAINT)


def look_up(name: str, known: Sequence[str], key: str) -> int:
    """`key` is the task's key under which the user wrote the name."""
    if not name or name not in known:
        hint = suggest(name, filter(None, known)) if any(known) else f"it has no named {key}"
        raise InputError(f"task.{key}: the model has no {name!r}; {hint}")
    return known.index(name)


def keyframe_of(model: Any, name: str | None) -> int | None:
    known = [model.key(index).name for index in range(model.nkey)]
    if name is not None:
        return look_up(name, known, "keyframe")
    if not known:
        return None
    return known.index("home") if "home" in known else 0


def substeps_in(period: float, model: Any) -> int:
    substeps = round(period / model.opt.timestep)
    if not np.isclose(substeps * model.opt.timestep, period, rtol=1e-9, atol=0):
        raise InputError(
            f"task.period ({period} s) must be a multiple of the timestep ({model.opt.timestep} s)"
        )
    return int(substeps)


def posed(model: Any, keyframe: int | None) -> Any:
    """Data for the pose in which an episode starts."""
    data = mujoco.MjData(model)
    if keyframe is not None:
        mujoco.mj_resetDataKeyframe(model, data, keyframe)
    mujoco.mj_forward(model, data)
    return data


def trunk_of(model: Any, driven: Sequence[int]) -> int:
    """The body from which the driven joints hang, past any empty ones that only carry it."""
    root = int(np.bincount(model.body_rootid[model.jnt_bodyid[driven]]).argmax())
    while True:
        children = np.flatnonzero(model.body_parentid == root)
        if len(children) != 1 or model.body_geomnum[root] or children[0] in model.jnt_bodyid[driven]:
            return root
        root = int(children[0])


def carrying_joints(model: Any, trunk: int) -> list[int]:
    """Those between the world and the trunk."""
    joints: list[int] = []
    while trunk:
        joints += np.flatnonzero(model.jnt_bodyid == trunk).tolist()
        trunk = model.body_parentid[trunk]
    return joints


def push_axes(model: Any, trunk: int) -> NDArray[np.float64]:
    """As (degree of freedom, x or y): what a change of the trunk's velocity adds to `qvel`."""
    axes, data = np.zeros((model.nv, 2)), mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    for joint in carrying_joints(model, trunk):
        dof = model.jnt_dofadr[joint]
        if model.jnt_type[joint] == FREE:
            axes[dof : dof + 2] = np.eye(2)
        elif model.jnt_type[joint] == SLIDE:
            axes[dof] = data.xaxis[joint, :2]
    return axes


def own_geoms(model: Any, trunk: int) -> NDArray[np.bool_]:
    return np.asarray(model.body_rootid[model.geom_bodyid] == model.body_rootid[trunk])


def touched_geoms(model: Any, data: Any, trunk: int) -> NDArray[np.int32]:
    """Those of its surroundings."""
    ours = own_geoms(model, trunk)
    ends = data.contact.geom[(data.contact.geom >= 0).all(axis=1)]
    touched = np.unique(ends[ours[ends].sum(axis=1) == 1])
    return np.asarray(touched[~ours[touched]])


def floor_plane(model: Any, data: Any, trunk: int) -> tuple[NDArray[np.float64], float] | None:
    """The normal and the height along it, if all that the robot touches at rest is one plane."""
    if len(ground := touched_geoms(model, data, trunk)) != 1 or model.geom_type[ground[0]] != PLANE:
        return None
    normal = data.geom_xmat[ground[0]].reshape(3, 3)[:, 2].copy()
    return normal, float(normal @ data.geom_xpos[ground[0]])


def colliding_pairs(model: Any, trunk: int) -> NDArray[np.bool_]:
    """As (geom, geom): the robot's own that MuJoCo lets collide with each other."""
    ours, body = own_geoms(model, trunk), model.geom_bodyid
    weld = model.body_weldid[body]
    meets = (model.geom_contype[:, None] & model.geom_conaffinity) != 0
    excluded = weld[:, None] == weld
    if not model.opt.disableflags & int(mujoco.mjtDisableBit.mjDSBL_FILTERPARENT):
        parent = model.body_weldid[model.body_parentid[weld]]
        excluded |= (parent[:, None] == weld) & (weld != 0)
    excluded |= np.isin((body[:, None] << 16) + body, model.exclude_signature)
    pairs = (meets | meets.T) & ~(excluded | excluded.T)
    pairs[model.pair_geom1, model.pair_geom2] = pairs[model.pair_geom2, model.pair_geom1] = True
    return np.asarray(pairs & ours & ours[:, None] & (not model.opt.disableflags & NO_CONTACTS))


def geom_name(model: Any, geom: int) -> str:
    return repr(model.geom(geom).name or model.body(model.geom_bodyid[geom]).name or f"geom {geom}")
