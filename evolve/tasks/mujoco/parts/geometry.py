"""Where each part lies in the pose as written."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .body import Body, Face, Part

Array = NDArray[np.float64]
_QUARTER = math.pi / 2
_FACE_ANGLES: dict[Face, tuple[float, float]] = {  # turn and tilt
    "front": (0, 0),
    "back": (math.pi, 0),
    "left": (_QUARTER, 0),
    "right": (-_QUARTER, 0),
    "top": (0, -_QUARTER),
    "bottom": (0, _QUARTER),
}


@dataclass(frozen=True, eq=False)
class Frame:
    origin: Array
    axes: Array  # as columns

    def point(self, local: ArrayLike) -> Array:
        return self.origin + self.axes @ np.asarray(local, np.float64)

    def seen_from(self, other: Frame) -> Frame:
        return Frame(other.axes.T @ (self.origin - other.origin), other.axes.T @ self.axes)


CORE_FRAME = Frame(np.zeros(3), np.eye(3))


def frames_of(body: Body) -> dict[str, Frame]:
    """In the core's axes. A part's origin is where it is mounted, which is also its pivot."""
    parts, frames = {part.name: part for part in body.parts}, dict[str, Frame]()
    for part in body.parts:
        parent = part.mount and part.mount.parent
        frames[part.name] = frame_on(part, parts[parent], frames[parent]) if parent else CORE_FRAME
    return frames


def frame_on(part: Part, parent: Part, parent_frame: Frame) -> Frame:
    assert part.mount
    mount, face_axes = part.mount, _rotation(*_FACE_ANGLES[part.mount.face])
    normal = face_axes[:, 0]
    origin = centre_of(parent) + normal * parent.size / 2 + mount.shift
    if part.shape == "rod" and (parent.shape, mount.face) != ("rod", "front"):
        origin += normal * part.size[1] / 2  # its round end touches the face; two rods share theirs
    axes = parent_frame.axes @ face_axes @ _rotation(mount.turn, mount.tilt, mount.roll)
    return Frame(parent_frame.point(origin), axes)


def centre_of(part: Part) -> Array:
    return np.array([0.0 if part.kind in ("core", "foot") else part.size[0] / 2, 0.0, 0.0])


def _rotation(turn: float, tilt: float, roll: float = 0.0) -> Array:
    (cz, sz), (cy, sy), (cx, sx) = ((math.cos(angle), math.sin(angle)) for angle in (turn, tilt, roll))
    about_z = np.array([[cz, -sz, 0], [sz, cz, 0], [0, 0, 1]])
    about_y = np.array([[cy, 0, sy], [0, 1, 0], [-sy, 0, cy]])
    about_x = np.array([[1, 0, 0], [0, cx, -sx], [0, sx, cx]])
    rotation: Array = (about_z @ about_y @ about_x).round(15)  # so that a quarter turn is exact
    return rotation
