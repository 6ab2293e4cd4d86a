"""What pictures need to know of one moment of a simulation, in axes where the floor is level."""

from typing import Any, NamedTuple

import mujoco
import numpy as np
from numpy.typing import NDArray

from .actuators import joint_name
from .anatomy import carrying_joints, own_geoms
from .world import World


class Joint(NamedTuple):
    name: str
    place: NDArray[np.float64]
    axis: NDArray[np.float64]


class Snapshot(NamedTuple):
    time: float
    places: NDArray[np.float64]  # of the geoms
    turns: NDArray[np.float64]  # their rotation matrices
    trunk: NDArray[np.float64]  # its place
    heading: float  # of the trunk's x, anticlockwise
    command: tuple[float, float] | None


class Observer:
    """The floor is the model's first plane. Without one, the world's own axes stand."""

    def __init__(self, world: World) -> None:
        self._world, model = world, world.model
        self._ours = own_geoms(model, world.root)
        self._is_ground = ~self._ours & (model.body_weldid[model.geom_bodyid] == 0)
        self._origin, self._axes = np.zeros(3), np.eye(3)
        planes = np.flatnonzero(model.geom_type == int(mujoco.mjtGeom.mjGEOM_PLANE))
        self.has_plane = planes.size > 0
        if self.has_plane:
            normal, tilt = world.data.geom_xmat[planes[0], 2::3].copy(), np.zeros(4)
            mujoco.mju_quatZ2Vec(tilt, normal)
            mujoco.mju_quat2Mat(self._axes.ravel(), tilt)
            self._origin = normal * (normal @ world.data.geom_xpos[planes[0]])

    def snapshot(self) -> Snapshot:
        data, trunk = self._world.data, self._world.root
        turns = self._axes.T @ data.geom_xmat.reshape(-1, 3, 3)
        east, north, _ = data.xmat[trunk, ::3] @ self._axes
        places, place = self._levelled(data.geom_xpos), self._levelled(data.xpos[trunk])
        return Snapshot(data.time, places, turns, place, np.arctan2(north, east), self._world.command)

    def joints(self) -> list[Joint]:
        """The robot's own, less those that carry its trunk."""
        model, data, trunk = self._world.model, self._world.data, self._world.root
        ours = np.flatnonzero(model.body_rootid[model.jnt_bodyid] == model.body_rootid[trunk])
        return [
            Joint(
                joint_name(model, joint), self._levelled(data.xanchor[joint]), data.xaxis[joint] @ self._axes
            )
            for joint in np.setdiff1d(ours, carrying_joints(model, trunk)).tolist()
        ]

    def on_the_ground(self) -> set[int]:
        """The robot's geoms on which something fixed is pressing."""
        contact = self._world.data.contact
        ends = contact.geom[
            (contact.efc_address >= 0) & (contact.geom >= 0).all(axis=1)
        ]  # a flex has no geom
        return set(ends[self._ours[ends] & self._is_ground[ends[:, ::-1]]].tolist())

    def part_name(self, geom: int) -> str:
        """The geom's own, else its body's, else after the joint that moves it."""
        model = self._world.model
        body = model.body(model.geom_bodyid[geom])
        if name := model.geom(geom).name or body.name:
            return str(name)
        moving = model.body_weldid[body.id]
        is_trunk = moving == model.body_weldid[self._world.root]
        return "trunk" if is_trunk else f"after {joint_name(model, model.body_jntadr[moving])}"

    def _levelled(self, places: Any) -> NDArray[np.float64]:
        return np.asarray((places - self._origin) @ self._axes)
