"""Turns a URDF file into a MuJoCo model that stands on a floor."""

from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from ..anatomy import HINGE
from ..assets import mesh_files
from ..floor import add_floor, stand_on_floor
from ..limits import require_a_small_model
from ..motors import TIMESTEP
from ..solids import close_geoms
from .document import bare_spec, parse
from .drives import add_drives
from .hulls import reduce_to_hulls
from .inertias import mend_inertias

_NAMED = 3  # in a note
_TOUCHING = 0.001  # m; links this close would touch as soon as the servos give a little


def spec_of_urdf(text: str, folder: Path) -> tuple[Any, list[str]]:
    """With notes for the user on what was estimated."""
    robot = parse(text)
    spec = bare_spec(robot, folder)
    require_a_small_model(spec, mesh_files(spec))
    reduce_to_hulls(spec)
    if robot.find("mujoco/option[@timestep]") is None:
        spec.option.timestep = TIMESTEP
    spec.compiler.fusestatic = spec.compiler.discardvisual = (
        False  # either would change the spec as it compiles
    )
    spec.worldbody.first_body().add_freejoint()
    links = mend_inertias(spec)
    spec.fuse_static()
    joints = add_drives(spec, robot)
    model = spec.compile()
    pose = _home_pose(model)
    is_servo = model.actuator_biasprm[:, 1] != 0
    targets = pose[model.jnt_qposadr[model.actuator_trnid[:, 0]]] * is_servo
    spec.add_key(name="home", qpos=pose, ctrl=targets)
    for first, second in _touching_links(model, pose):
        spec.add_exclude(bodyname1=model.body(first).name, bodyname2=model.body(second).name)
    stand_on_floor(spec, spec.compile())
    add_floor(spec)
    estimates = {"inertia": links, "effort or velocity": joints}
    return spec, [_note(what, names) for what, names in estimates.items() if names]


def meshes_of_urdf(text: str, folder: Path) -> list[Path]:
    return mesh_files(bare_spec(parse(text), folder))


def _note(what: str, names: list[str]) -> str:
    more = f" and {len(names) - _NAMED} more" if len(names) > _NAMED else ""
    listed = ", ".join(map(repr, names[:_NAMED]))
    return f"the {what} of {listed}{more} is missing or implausible, and was estimated from the robot's size"


def _home_pose(model: Any) -> Any:
    """A knee that cannot straighten starts half bent, and its hip keeps the foot underneath."""
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    pose, at, (low, high) = data.qpos.copy(), model.jnt_qposadr, model.jnt_range.T
    for knee in np.flatnonzero(model.jnt_limited & ((low > 0) | (high < 0))):
        pose[at[knee]] = (low[knee] + high[knee]) / 2
        hip = model.body_jntadr[model.body_parentid[model.jnt_bodyid[knee]]]
        alignment = data.xaxis[hip] @ data.xaxis[knee]
        if (
            model.jnt_type[hip] == model.jnt_type[knee] == HINGE
            and abs(alignment) > 0.99
            and not pose[at[hip]]
        ):
            pose[at[hip]] = np.clip(-alignment * pose[at[knee]] / 2, low[hip], high[hip])
    for follower, leader, terms in zip(model.eq_obj1id, model.eq_obj2id, model.eq_data, strict=True):
        pose[at[follower]] = terms[0] + terms[1] * pose[at[leader]]
    return pose


def _touching_links(model: Any, pose: Any) -> list[tuple[int, int]]:
    """MuJoCo fills a mesh's hollows, so links that nest in the real robot overlap here."""
    data, pairs = mujoco.MjData(model), set[tuple[int, int]]()
    data.qpos = pose
    mujoco.mj_kinematics(model, data)
    for geoms in close_geoms(model, data, _TOUCHING):
        first, second = sorted(int(model.geom_bodyid[geom]) for geom in geoms)
        if first not in (second, model.body_parentid[second]):
            pairs.add((first, second))
    return sorted(pairs)
