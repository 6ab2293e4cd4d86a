"""How far a model's solids reach, in the pose that `data` holds."""

from collections.abc import Iterable, Iterator
from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

_GEOM = mujoco.mjtGeom
_DOWN = np.array([0.0, 0.0, -1.0])


def solids_below(model: Any, body: int) -> list[int]:
    """The geoms that can collide, of a body and of all that it carries."""
    carried = np.arange(model.nbody) == body
    for later in range(body + 1, model.nbody):
        carried[later] = carried[model.body_parentid[later]]
    collides = (model.geom_contype | model.geom_conaffinity) != 0
    return [int(geom) for geom in np.flatnonzero(carried[model.geom_bodyid] & collides)]


def lowest_point(model: Any, data: Any, geoms: Iterable[int]) -> float:
    return -reach(model, data, geoms, _DOWN)


def reach(model: Any, data: Any, geoms: Iterable[int], direction: NDArray[np.float64]) -> float:
    """From the world's origin, along a unit vector."""
    return max(
        float(data.geom_xpos[geom] @ direction)
        + _own_reach(model, geom, direction @ data.geom_xmat[geom].reshape(3, 3))
        for geom in geoms
    )


def close_geoms(model: Any, data: Any, gap: float) -> Iterator[tuple[int, int]]:
    """The pairs that are nearer than `gap`. A negative one is the depth by which they overlap."""
    places, radii = data.geom_xpos, model.geom_rbound
    for first in range(model.ngeom):
        clearances = (
            np.linalg.norm(places[first + 1 :] - places[first], axis=1) - radii[first + 1 :] - radii[first]
        )
        for second in (first + 1 + np.flatnonzero(clearances < gap)).tolist():
            if mujoco.mj_geomDistance(model, data, first, second, abs(gap), None) < gap:
                yield first, second


def _own_reach(model: Any, geom: int, direction: NDArray[np.float64]) -> float:
    size = model.geom_size[geom]
    match _GEOM(model.geom_type[geom]):
        case _GEOM.mjGEOM_SPHERE:
            return float(size[0])
        case _GEOM.mjGEOM_CAPSULE:
            return float(size[0] + size[1] * abs(direction[2]))
        case _GEOM.mjGEOM_CYLINDER:
            return float(size[0] * np.hypot(*direction[:2]) + size[1] * abs(direction[2]))
        case _GEOM.mjGEOM_ELLIPSOID:
            return float(np.linalg.norm(size * direction))
        case _GEOM.mjGEOM_MESH:
            mesh = model.geom_dataid[geom]
            vertices = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
            return float((vertices @ direction).max())
    return float(model.geom_aabb[geom, :3] @ direction + model.geom_aabb[geom, 3:] @ np.abs(direction))
