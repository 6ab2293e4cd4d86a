"""Keeps of each mesh only what can collide. MuJoCo itself takes no STL in text form, and no large one."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy from scipy.spatial import ConvexHull, QhullError

from .....common.errors import InputError
from .....common.files import explaining

_STL_HEADER_BYTES = 84
_STL_FACE = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("colour", "<u2")])
_VERTEX_LINE = re.compile(
    rb"^[ \t]*(?:v|vertex)[ \t]+(\S+)[ \t]+(\S+)[ \t]+(\S+)", re.MULTILINE
)  # OBJ or STL


def reduce_to_hulls(spec: Any) -> None:
    for mesh in spec.meshes:
        try:
            points = _vertices(Path(mesh.file))
            corners = points[ConvexHull(points).vertices]
        except (ValueError, QhullError) as error:
            raise InputError(f"the mesh {mesh.file} is damaged, empty or flat; export it again") from error
        mesh.uservert = (corners * mesh.scale).ravel()
        mesh.file, mesh.scale = "", [1, 1, 1]


def _vertices(file: Path) -> NDArray[np.float64]:
    with explaining(f"cannot read {file}"):
        content = file.read_bytes()
    faces = int.from_bytes(content[_STL_HEADER_BYTES - 4 : _STL_HEADER_BYTES], "little")
    # A binary STL may begin with "solid" too, but text never gives so small a count.
    if faces and _STL_HEADER_BYTES + faces * _STL_FACE.itemsize <= len(content):
        corners = np.frombuffer(content, _STL_FACE, faces, _STL_HEADER_BYTES)["corners"]
        return corners.reshape(-1, 3).astype(np.float64)
    return np.array(_VERTEX_LINE.findall(content), np.float64).reshape(-1, 3)
