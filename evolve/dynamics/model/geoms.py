"""The part of the table that describes shapes: which touch the floor and how, and which may hit each other."""

import copy
from collections.abc import Callable
from functools import cache
from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from ....common.jit.tracing.records import Record, TableWriter
from ..kernel.floor import MOST_CONTACTS
from ..kernel.layout import FloorPair, Geom, Other, Shape, Softness, Watched
from ..kernel.workspace import Placed
from .coverage import UncoveredError, named, word_for
from .frames import WORLD, Frame, Tree
from .hulls import add_hull
from .impedance import Weights, softness

_SHAPES = {int(getattr(mujoco.mjtGeom, f"mjGEOM_{shape.name}")): shape for shape in Shape}
_PLANE = int(mujoco.mjtGeom.mjGEOM_PLANE)


class Geoms:
    def __init__(self, tree: Tree, table: TableWriter, states: list[int], weights: Weights) -> None:
        self._tree, self._model, self._table, self._states, self._weights = (
            tree,
            tree.model,
            table,
            states,
            weights,
        )
        self._places: dict[int, int] = {}
        self._hull = cache(lambda mesh: add_hull(tree.model, mesh, table))
        plane = _plane_of(tree)
        self.floor = WORLD if plane is None else _floor_frame(tree, plane)
        self._contacts = {} if plane is None else _floor_contacts(tree, plane)
        self.touching = sorted(self._contacts)
        self.most_contacts = sum(MOST_CONTACTS[self._shape(geom)] for geom in self._contacts)

    def floor_pairs(self, bodies: list[int], first_recall: int) -> tuple[int, int]:
        pairs = [
            self._floor_pair(geom) | {"recall": recall}
            for recall, geom in enumerate(self.touching, first_recall)
            if self._model.geom_bodyid[geom] in bodies
        ]
        return self._table.add_all(FloorPair, pairs)

    def watched(self, pairs: NDArray[np.intp], reserve: Callable[[type[Record]], int]) -> tuple[int, int]:
        ordered = sorted({(max(pair), min(pair)) for pair in pairs.tolist()})
        geoms = sorted({geom for pair in ordered for geom in pair})
        entries = {geom: {"geom": self._place(geom), "placed": reserve(Placed)} for geom in geoms}
        others = [self._table.add_all(Other, [entries[b] for a, b in ordered if a == geom]) for geom in geoms]
        return self._table.add_all(
            Watched, [entries[geom] | {"others": span} for geom, span in zip(geoms, others, strict=True)]
        )

    def _floor_pair(self, geom: int) -> dict[str, Any]:
        contact, name = self._contacts[geom], named(self._model, "geom", geom)
        if contact.dim > 3:
            raise UncoveredError(f"the condim {contact.dim} of {name}")
        if contact.dim > 1 and contact.friction[0] != contact.friction[1]:
            raise UncoveredError(f"the friction that differs by direction of {name}")
        weight = self._weights.of_body[self._model.geom_bodyid[geom]]
        soft = softness(self._model, name, contact.solref, contact.solimp, contact.includemargin, weight)
        return {
            "geom": self._place(geom),
            "softness": self._table.add(Softness, **soft),
            "friction": contact.friction[0],
            "has_friction": contact.dim > 1,
        }

    def _shape(self, geom: int) -> Shape:
        kind = int(self._model.geom_type[geom])
        if kind not in _SHAPES:
            raise UncoveredError(
                f"the {word_for(mujoco.mjtGeom(kind))} shape of {named(self._model, 'geom', geom)}"
            )
        return _SHAPES[kind]

    def _place(self, geom: int) -> int:
        if geom not in self._places:
            model, shape = self._model, self._shape(geom)
            body, (first, second, third) = model.geom_bodyid[geom], model.geom_size[geom]
            half = {
                Shape.SPHERE: (0, 0, 0),
                Shape.CAPSULE: (0, 0, second),
                Shape.BOX: (first, second, third),
                Shape.CYLINDER: (first, first, second),
                Shape.MESH: np.abs(model.geom_aabb[geom, :3]) + model.geom_aabb[geom, 3:],
            }
            self._places[geom] = self._table.add(
                Geom,
                **self._tree.on_link(body, Frame(model.geom_pos[geom], model.geom_quat[geom])).fields(),
                shape=shape,
                link=self._states[self._tree.part_of[body]],
                half=half[shape],
                radius=first if shape < Shape.BOX else 0,
                reach=model.geom_rbound[geom],
                patches=self._hull(model.geom_dataid[geom]) if shape is Shape.MESH else (0, 0),
            )
        return self._places[geom]


def _plane_of(tree: Tree) -> int | None:
    """The floor, which must be all that the robot can touch beside itself."""
    model = tree.model
    is_own = model.body_rootid[model.geom_bodyid] == tree.root
    kinds, affinities = (
        np.bitwise_or.reduce(bits[is_own]) for bits in (model.geom_contype, model.geom_conaffinity)
    )
    is_met = (model.geom_contype & affinities | model.geom_conaffinity & kinds) != 0
    is_met[model.pair_geom1[is_own[model.pair_geom2]]] = is_met[
        model.pair_geom2[is_own[model.pair_geom1]]
    ] = True
    met = np.flatnonzero(is_met & ~is_own).tolist()
    plane = next((geom for geom in met if model.geom_type[geom] == _PLANE), None)
    for geom in met:
        if geom != plane:
            raise UncoveredError(f"{named(model, 'geom', geom)}, which the robot can touch beside one plane")
    return plane


def _floor_frame(tree: Tree, plane: int) -> Frame:
    """Its x and y are the tangents that MuJoCo gives a contact."""
    normal = tree.data.geom_xmat[plane, 2::3]
    guide = np.eye(3)[1 if abs(normal[1]) < 0.5 else 2]
    tangent = guide - normal * (guide * normal).sum()
    mujoco.mju_normalize3(tangent)
    return Frame.of_matrix(
        tree.data.geom_xpos[plane], np.column_stack([np.cross(tangent, normal), tangent, normal])
    )


def _floor_contacts(tree: Tree, plane: int) -> dict[int, Any]:
    """A contact for each geom that can touch. With the floor lifted over the robot, MuJoCo filters and mixes for us."""
    model = copy.copy(tree.model)
    model.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_MIDPHASE)
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    height = np.abs(data.geom_xpos - data.geom_xpos[plane]).sum(1).max() + model.geom_rbound.max()
    data.geom_xpos[plane] += height * data.geom_xmat[plane, 2::3]
    mujoco.mj_collision(model, data)
    if data.warning.number.any():
        raise UncoveredError("a `memory` that is too small for all geoms to touch the floor at once")
    touching = {int(contact.geom.sum()) - plane: contact for contact in data.contact if plane in contact.geom}
    return {geom: own for geom, own in touching.items() if model.body_weldid[model.geom_bodyid[geom]]}
