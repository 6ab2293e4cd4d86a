"""Folds a model's bodies into links, using where MuJoCo puts everything at `qpos0`."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import mujoco
import numpy as np
from numpy.typing import NDArray

type Array = NDArray[np.float64]

FREE, SLIDE = int(mujoco.mjtJoint.mjJNT_FREE), int(mujoco.mjtJoint.mjJNT_SLIDE)


class Frame(NamedTuple):
    position: Array
    orientation: Array

    @staticmethod
    def of_matrix(position: Array, matrix: Array) -> Frame:
        orientation = np.zeros(4)
        mujoco.mju_mat2Quat(orientation, matrix.flatten())
        return Frame(position, orientation)

    @property
    def matrix(self) -> Array:
        matrix = np.zeros(9)
        mujoco.mju_quat2Mat(matrix, self.orientation)
        return matrix.reshape(3, 3)

    def __matmul__(self, inner: Frame) -> Frame:
        both = Frame(np.zeros(3), np.zeros(4))
        mujoco.mju_mulPose(*both, *self, *inner)
        return both

    def inverse(self) -> Frame:
        inverse = Frame(np.zeros(3), np.zeros(4))
        mujoco.mju_negPose(*inverse, *self)
        return inverse

    def fields(self) -> dict[str, Array]:
        return {"position": self.position, "orientation": self.orientation, "rotation": self.matrix.T}


WORLD = Frame(np.zeros(3), np.array([1.0, 0, 0, 0]))


@dataclass
class Part:
    """A link, as the host sees it."""

    joint: int | None  # None for a fixed base
    parent: int
    frame: Frame
    bodies: list[int] = field(default_factory=list)


class Tree:
    """The base comes first, and the rest depth first."""

    def __init__(self, model: Any, root: int) -> None:
        self.model, self.root, self.data = model, root, mujoco.MjData(model)
        mujoco.mj_kinematics(model, self.data)
        first = int(model.body_jntadr[root])
        self.is_free = first >= 0 and model.jnt_type[first] == FREE
        base = self.body_frame(root) if self.is_free else WORLD._replace(position=self.data.xpos[root])
        self.parts, self.part_of = [Part(first if self.is_free else None, 0, base)], {0: 0}
        for body in np.flatnonzero(model.body_rootid == root).tolist():
            at = self.part_of[model.body_parentid[body]]
            for joint in np.flatnonzero((model.jnt_bodyid == body) & (model.jnt_type != FREE)).tolist():
                frame = Frame(self.data.xanchor[joint], np.zeros(4))
                mujoco.mju_quatZ2Vec(frame.orientation, self.data.xaxis[joint])
                self.parts.append(Part(joint, at, frame))
                at = len(self.parts) - 1
            self.part_of[body] = at
            self.parts[at].bodies.append(body)
        del self.part_of[0]
        self._order_depth_first()

    def _order_depth_first(self) -> None:
        def below(index: int) -> list[int]:
            return [index, *(deeper for child in self.children(index) for deeper in below(child))]

        new = {old: place for place, old in enumerate(below(0))}
        self.parts = [self.parts[old] for old in new]
        self.part_of = {body: new[old] for body, old in self.part_of.items()}
        for part in self.parts:
            part.parent = new[part.parent]

    def children(self, index: int) -> list[int]:
        return [child for child, part in enumerate(self.parts) if child and part.parent == index]

    def chains(self) -> list[range]:
        starts = [
            index
            for index, part in enumerate(self.parts)
            if part.parent == 0 or len(self.children(part.parent)) > 1
        ]
        return list(map(range, starts, [*starts[1:], len(self.parts)], strict=True))

    def body_frame(self, body: int) -> Frame:
        return Frame(self.data.xpos[body], self.data.xquat[body])

    def on_link(self, body: int, local: Frame = WORLD) -> Frame:
        """A frame that is given on a body, as its link sees it."""
        return self.parts[self.part_of[body]].frame.inverse() @ self.body_frame(body) @ local

    def inertia(self, part: Part) -> dict[str, Any]:
        model = self.model
        frames = [
            self.on_link(body, Frame(model.body_ipos[body], model.body_iquat[body])) for body in part.bodies
        ]
        masses = model.body_mass[part.bodies]
        places = np.reshape([frame.position for frame in frames], (-1, 3))
        centre = np.einsum("b,bi", masses, places) / (masses.sum() or 1)  # BLAS would round by processor
        tensor = np.zeros((3, 3))
        for body, mass, frame in zip(part.bodies, masses, frames, strict=True):
            spread = np.outer(frame.position - centre, frame.position - centre)
            tensor += np.einsum("ik,k,jk", frame.matrix, model.body_inertia[body], frame.matrix)
            tensor += mass * (spread.trace() * np.eye(3) - spread)
        moments, axes, unused = np.zeros(3), np.zeros(9), np.zeros(4)
        scale = tensor.trace() or 1  # MuJoCo's tolerance is absolute
        mujoco.mju_eig3(moments, axes, unused, tensor.flatten() / scale)
        major, minor, _ = (axes.reshape(3, 3) * np.sqrt(scale * np.abs(moments - moments[2]))).T
        least = scale * moments[2]
        return {
            "mass": masses.sum(),
            "centre": centre,
            "least_inertia": least,
            "major": major,
            "minor": minor,
        }
