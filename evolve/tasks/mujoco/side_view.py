"""The robot's solids, for a drawing."""

import math
from collections.abc import Sequence
from itertools import product
from typing import Any

import mujoco
import numpy as np

from .drawing import Shape

_ROUND = int(mujoco.mjtGeom.mjGEOM_SPHERE), int(mujoco.mjtGeom.mjGEOM_CAPSULE)
_CORNERS = np.array(list(product((-1, 1), repeat=3)))
_CIRCLE = np.array([(math.cos(a), 0, math.sin(a)) for a in np.linspace(0, 2 * math.pi, 24, endpoint=False)])


def shapes_of(model: Any, data: Any, root: int) -> Sequence[Shape]:
    """The robot's solids, seen from the side. All but balls and capsules show as their bounding boxes."""
    shapes = []
    for geom in np.flatnonzero(model.body_rootid[model.geom_bodyid] == root):
        place, turn = data.geom_xpos[geom], data.geom_xmat[geom].reshape(3, 3)
        if model.geom_type[geom] in _ROUND:
            radius, half = model.geom_size[geom, 0], model.geom_aabb[geom, 5] - model.geom_size[geom, 0]
            points = np.vstack([place + end * half * turn[:, 2] + radius * _CIRCLE for end in (-1, 1)])
        else:
            points = place + (model.geom_aabb[geom, :3] + _CORNERS * model.geom_aabb[geom, 3:]) @ turn.T
        shapes.append(Shape(points[:, ::2], tuple(model.geom_rgba[geom].tolist()), model.stat.extent))
    return shapes
