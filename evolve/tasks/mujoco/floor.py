"""Gives a robot a floor, and stands it there."""

from typing import Any

import mujoco
import numpy as np

_ALL_CONTACT_BITS = 2**31 - 1
_GEOM = mujoco.mjtGeom


def add_floor(spec: Any, height: float = 0.0) -> Any:
    """MuJoCo gives a contact the greater of two frictions, so the floor takes the robot's least."""
    friction = min(geom.friction[0] for geom in spec.geoms)
    is_taken = any(geom.name == "floor" for geom in spec.geoms)
    floor = spec.worldbody.add_geom(
        name="" if is_taken else "floor", type=_GEOM.mjGEOM_PLANE, size=[0, 0, 1], pos=[0, 0, height]
    )
    floor.friction[0], floor.rgba = friction, [0.85, 0.85, 0.82, 1]
    return floor


def lowest_point(model: Any, data: Any) -> float:
    """The height of the lowest solid that can collide, in the pose that `data` holds."""
    mujoco.mj_kinematics(model, data)
    solids = np.flatnonzero((model.geom_contype | model.geom_conaffinity) * model.geom_bodyid)
    return min(float(data.geom_xpos[geom, 2] - _reach_down(model, data, geom)) for geom in solids)


def _reach_down(model: Any, data: Any, geom: int) -> float:
    down, size = -data.geom_xmat[geom, 6:], model.geom_size[geom]  # in the solid's own axes
    match _GEOM(model.geom_type[geom]):
        case _GEOM.mjGEOM_SPHERE:
            return float(size[0])
        case _GEOM.mjGEOM_CAPSULE:
            return float(size[0] + size[1] * abs(down[2]))
        case _GEOM.mjGEOM_CYLINDER:
            return float(size[0] * np.hypot(*down[:2]) + size[1] * abs(down[2]))
        case _GEOM.mjGEOM_ELLIPSOID:
            return float(np.linalg.norm(size * down))
        case _GEOM.mjGEOM_MESH:
            first, count = (
                each[model.geom_dataid[geom]] for each in (model.mesh_vertadr, model.mesh_vertnum)
            )
            return float((model.mesh_vert[first : first + count] @ down).max())
    return float(model.geom_aabb[geom, :3] @ down + model.geom_aabb[geom, 3:] @ np.abs(down))
