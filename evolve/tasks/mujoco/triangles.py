"""The geoms of a model that a picture shows, each as coloured triangles in its own axes."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import mujoco
import numpy as np
from numpy.typing import NDArray

from .anatomy import own_geoms

type Points = NDArray[np.float64]  # as (point, axis)
type Mesh = tuple[Points, NDArray[np.intp]]  # with the corners of each triangle

SHOWN_GROUPS = 3  # MuJoCo's viewer hides the others, and so models put their collision shapes there
SIDES, RINGS = 16, 5  # around a round solid, and over a half of a ball
MOST_TRIANGLES, TERRAIN_ROWS = 100_000, 100  # beyond these an animation would be slow
_GEOM = mujoco.mjtGeom
_NO_COLOUR = (0.5, 0.5, 0.5, 1.0)  # a geom's default, which yields to its material


class Solid(NamedTuple):
    geom: int
    points: Points
    triangles: NDArray[np.intp]
    colour: NDArray[np.float64]  # red, green and blue, from 0 to 1
    is_robot: bool  # otherwise scenery


def solids_of(model: Any, trunk: int) -> list[Solid]:
    """All but planes."""
    colours, ours = model.geom_rgba.astype(np.float64), own_geoms(model, trunk)
    painted = (model.geom_matid >= 0) & (colours == _NO_COLOUR).all(axis=1)
    colours[painted] = model.mat_rgba[model.geom_matid[painted]]
    geoms = np.flatnonzero(_shown(model, ours, colours[:, 3] > 0)).tolist()
    solids = [
        Solid(geom, *_mesh(model, geom), colours[geom, :3].clip(0, 1), bool(ours[geom])) for geom in geoms
    ]
    for cells in (200, 100, 50, 25, 12):
        if sum(len(solid.triangles) for solid in solids) <= MOST_TRIANGLES:
            break
        least = 2 * model.geom_rbound[ours].max()
        solids = [_thinned(own, max(least, np.ptp(own.points, axis=0).max()) / cells) for own in solids]
    return solids


def _shown(model: Any, ours: NDArray[np.bool_], is_opaque: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """As in MuJoCo's viewer, but a part of the robot shows its collision shapes just where nothing stands for them."""
    visible = (model.geom_group < SHOWN_GROUPS) & is_opaque
    collides = (model.geom_contype | model.geom_conaffinity) != 0
    dress = visible & ~collides & (model.geom_type == int(_GEOM.mjGEOM_MESH))

    def greatest_in_its_body(geoms: NDArray[np.bool_]) -> NDArray[np.float64]:
        sizes = np.zeros(model.nbody)
        np.maximum.at(sizes, model.geom_bodyid[geoms], model.geom_rbound[geoms])
        return np.asarray(sizes[model.geom_bodyid])

    enough = greatest_in_its_body(collides) / 2
    is_dressed, is_bare = greatest_in_its_body(dress) >= enough, greatest_in_its_body(visible) < enough
    shown = np.where(ours & collides, is_bare | (visible & ~is_dressed), visible)
    shown |= ours & ~(shown & ours).any()
    return np.asarray(shown & (model.geom_type != int(_GEOM.mjGEOM_PLANE)))


def _mesh(model: Any, geom: int) -> Mesh:
    size, asset = model.geom_size[geom], model.geom_dataid[geom]
    match _GEOM(model.geom_type[geom]):
        case _GEOM.mjGEOM_SPHERE:
            return _capsule(size[[0, 0, 0]], 0.0)
        case _GEOM.mjGEOM_ELLIPSOID:
            return _capsule(size, 0.0)
        case _GEOM.mjGEOM_CAPSULE:
            return _capsule(size[[0, 0, 0]], size[1] / size[0])
        case _GEOM.mjGEOM_CYLINDER:
            return _turned([0, 1, 1, 0], [-1, -1, 1, 1], size[[0, 0, 1]], SIDES)
        case _GEOM.mjGEOM_BOX:
            return _turned([0, math.sqrt(2), math.sqrt(2), 0], [-1, -1, 1, 1], size, 4)
        case _GEOM.mjGEOM_HFIELD:
            return _terrain(model.hfield(asset))
    points = model.mesh_vert[model.mesh_vertadr[asset] :][: model.mesh_vertnum[asset]].astype(np.float64)
    triangles = model.mesh_face[model.mesh_faceadr[asset] :][: model.mesh_facenum[asset]].astype(np.intp)
    return points, triangles


def _capsule(scale: NDArray[np.float64], half_length: float) -> Mesh:
    angles = np.linspace(0, math.pi / 2, RINGS)
    radii, heights = np.cos(angles), half_length + np.sin(angles)
    return _turned([*radii[::-1], *radii], [*-heights[::-1], *heights], scale, SIDES)


def _turned(radii: Sequence[float], heights: Sequence[float], scale: NDArray[np.float64], sides: int) -> Mesh:
    """A profile, turned about z as on a lathe."""
    angles = (np.arange(sides + 1) + 0.5) * math.tau / sides
    axes = np.outer(radii, np.cos(angles)), np.outer(radii, np.sin(angles)), np.outer(heights, angles**0)
    return _sheet(np.stack(axes, axis=-1) * scale)


def _terrain(field: Any) -> Mesh:
    rows, columns = (
        np.linspace(0, count - 1, min(count, TERRAIN_ROWS)).round().astype(int) for count in field.data.shape
    )
    x, y = np.meshgrid(2 * columns / max(columns[-1], 1) - 1, 2 * rows / max(rows[-1], 1) - 1)
    return _sheet(np.stack([x, y, field.data[np.ix_(rows, columns)]], axis=-1) * field.size[:3])


def _sheet(grid: NDArray[np.float64]) -> Mesh:
    """From (row, column, axis), with two triangles in each cell."""
    at = np.arange(grid[..., 0].size).reshape(grid.shape[:2])
    halves = [np.stack([at[:-1, :-1], corner, at[1:, 1:]], axis=-1) for corner in (at[1:, :-1], at[:-1, 1:])]
    return grid.reshape(-1, 3), np.reshape(halves, (-1, 3))


def _thinned(solid: Solid, cell: float) -> Solid:
    """The points in each cell of a grid become one. Unlike a hull, that keeps hollows and holes."""
    cells = ((solid.points - solid.points.min(axis=0)) / cell).astype(np.intp)
    _, merged = np.unique(np.ravel_multi_index(tuple(cells.T), cells.max(axis=0) + 1), return_inverse=True)
    sums = np.stack([np.bincount(merged, axis) for axis in solid.points.T], axis=1)
    corners = np.sort(merged[solid.triangles], axis=1)
    triangles = np.unique(corners[np.diff(corners).all(axis=1)], axis=0)
    return solid._replace(points=sums / np.bincount(merged)[:, None], triangles=triangles)
