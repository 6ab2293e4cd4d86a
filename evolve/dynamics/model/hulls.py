"""The part of the table that describes the convex hull of a mesh."""

import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate
from operator import sub
from typing import Any

import numpy as np

from ....common.jit.tracing.records import TableWriter
from ..kernel.layout import Corner, Face, Patch
from .frames import Array

type Point = list[float]

_PATCH_CORNERS = 16
_SLACK = 1e-5  # m, so that rounding never hides a corner


def add_hull(model: Any, mesh: int, table: TableWriter) -> tuple[int, int]:
    """Gives its patches."""
    vertices = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]].astype(float)
    fans = _add_faces(model, mesh, vertices.tolist(), table)
    patches = []
    for group in _groups(vertices, np.array(sorted(fans))):
        corners = [{"position": vertices[own], "faces": fans[own]} for own in group.tolist()]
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


def _add_faces(model: Any, mesh: int, vertices: list[Point], table: TableWriter) -> dict[int, int]:
    """Gives the place of the first around each vertex of the hull."""
    fans = defaultdict(list)
    for polygon in range(model.mesh_polyadr[mesh], model.mesh_polyadr[mesh] + model.mesh_polynum[mesh]):
        indices = model.mesh_polyvert[model.mesh_polyvertadr[polygon] :][
            : model.mesh_polyvertnum[polygon]
        ].tolist()
        outline, face = [vertices[index] for index in indices], {"normal": model.mesh_polynormal[polygon]}
        for turn, vertex in enumerate(indices):
            corners = zip(
                ("first", "second", "third", "fourth"), _support(outline[turn:] + outline[:turn]), strict=True
            )
            fans[vertex].append(face | dict(corners, onwards=Face.size()))
    for fan in fans.values():
        fan[-1]["onwards"] = 0
    start, _ = table.add_all(Face, [face for fan in fans.values() for face in fan])
    places = accumulate((len(fan) * Face.size() for fan in fans.values()), initial=start)
    return dict(zip(fans, places, strict=False))


def _support(outline: list[Point]) -> list[Point]:
    """Four corners, with the first among them, by MuJoCo's greedy search for a large quadrilateral.

    A triangle gets the mesh's centre as its fourth, which never touches.
    """
    if len(outline) <= 4:
        return [*outline, [0.0, 0.0, 0.0]][:4]
    outline, chosen = outline * 2, [0, 1, 2, 3]
    best = _area(*outline[:4])

    def moves(corner: int) -> bool:
        nonlocal best
        corners = [outline[index + (own == corner)] for own, index in enumerate(chosen)]
        if (area := _area(*corners)) <= best:
            return False
        best, chosen[corner] = area, chosen[corner] + 1
        return True

    while moves(3):
        for corner in (2, 1):
            while moves(corner):
                pass
    return [outline[index] for index in chosen]


def _area(a: Point, b: Point, c: Point, d: Point) -> float:
    """Twice that of a quadrilateral, in plain floats, since a large hull asks a million times."""
    (x, y, z), (u, v, w) = map(sub, c, a, strict=True), map(sub, d, b, strict=True)
    return math.sqrt((y * w - z * v) ** 2 + (z * u - x * w) ** 2 + (x * v - y * u) ** 2)
