"""The part of the table that describes the convex hull of a mesh."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import mujoco
import numpy as np

from ...common.jit.tracing.records import TableWriter
from .frames import Array
from .layout import Corner, Face, Patch

_PATCH_CORNERS = 16
_SLACK = 1e-5  # m, so that rounding never hides a corner


def add_hull(model: Any, mesh: int, table: TableWriter) -> tuple[int, int]:
    """Gives its patches."""
    vertices = model.mesh_vert[model.mesh_vertadr[mesh] :].astype(float)
    faces = defaultdict(list)
    for polygon in range(model.mesh_polyadr[mesh], model.mesh_polyadr[mesh] + model.mesh_polynum[mesh]):
        outline = model.mesh_polyvert[model.mesh_polyvertadr[polygon] :][: model.mesh_polyvertnum[polygon]]
        for turn, vertex in enumerate(outline.tolist()):
            faces[vertex].append((model.mesh_polynormal[polygon], vertices[np.roll(outline, -turn)]))
    patches = []
    for group in _groups(vertices, np.array(sorted(faces))):
        fans = [_add_faces(table, faces[vertex]) for vertex in group.tolist()]
        corners = [{"position": vertices[own], "faces": fan} for own, fan in zip(group, fans, strict=True)]
        low, high = vertices[group].min(0), vertices[group].max(0)
        bounds = {"middle": (low + high) / 2, "half": (high - low) / 2 + _SLACK}
        patches.append(bounds | {"corners": table.add_all(Corner, corners)})
    return table.add_all(Patch, patches)


def _groups(vertices: Array, chosen: Any) -> Iterator[Any]:
    if len(chosen) <= _PATCH_CORNERS:
        yield chosen
        return
    along = vertices[chosen, np.ptp(vertices[chosen], axis=0).argmax()]
    for half in np.array_split(chosen[along.argsort(stable=True)], 2):
        yield from _groups(vertices, half)


def _add_faces(table: TableWriter, faces: list[tuple[Array, Array]]) -> int:
    records = []
    for index, (normal, outline) in enumerate(faces, 1):
        first, second, third, fourth = _support(outline)
        corners = {"first": first, "second": second, "third": third, "fourth": fourth}
        records.append(corners | {"normal": normal, "onwards": Face.size() * (index < len(faces))})
    return table.add_all(Face, records)[0]


def _support(outline: Array) -> Array:
    """Four corners, with the first among them, by MuJoCo's greedy search for a large quadrilateral.

    A triangle gets the mesh's centre as its fourth, which never touches.
    """
    if len(outline) <= 4:
        return np.vstack([outline, np.zeros(3)])[:4]

    def area(corners: Any) -> float:
        a, b, c, d = outline[corners % len(outline)]
        return float(mujoco.mju_norm(np.cross(c - a, d - b)))

    def moves(corner: int) -> bool:
        step = np.arange(4) == corner
        is_larger = area(chosen + step) > area(chosen)
        chosen[corner] += is_larger
        return is_larger

    chosen = np.arange(4)
    while moves(3):
        for corner in (2, 1):
            while moves(corner):
                pass
    return outline[chosen % len(outline)]
