"""Finds a model's meshes where its file names them wrongly, as files from ROS and from Python packages do."""

import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any

import mujoco

_SCHEME = re.compile(r"^\w+://")
_FOLDERS_UP = 4
_USUAL_FOLDERS = ("meshes", "assets")


def absolute(path: str | Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100  (assets lie beside a link, not beside its target)


def find_mesh(name: str, *folders: Path) -> Path | None:
    """Tries ever shorter ends of the name, from each folder and from a few above the first."""
    for place in _places(PurePosixPath(_SCHEME.sub("", name).replace("\\", "/")), folders):
        if os.path.isfile(place):  # noqa: PTH113  (it takes any string)
            return absolute(place)
        if os.path.isdir(place.parent) and (alike := _in_another_case(place)):  # noqa: PTH112
            return absolute(alike)
    return None


def _places(name: PurePosixPath, folders: tuple[Path, ...]) -> Iterator[Path]:
    yield from (folder / name for folder in folders)
    steps = [step for step in name.parts if step not in ("/", "..")]
    for first in range(len(steps)):
        is_bare = first == len(steps) - 1  # a bare name proves too little to look further up
        for folder in (*folders, *([] if is_bare else folders[0].parents[:_FOLDERS_UP])):
            yield folder.joinpath(*steps[first:])
    yield from (folders[0] / usual / name.name for usual in _USUAL_FOLDERS)


def _in_another_case(place: Path) -> Path | None:
    """A file that was made on Windows may say leg.STL for leg.stl."""
    files = place.parent.glob("*")
    return min(
        (file for file in files if file.name.lower() == place.name.lower() and file.is_file()), default=None
    )


def place_of(spec: Any, asset: Any, file: str, is_texture: bool = False) -> Path:
    """Where MuJoCo looks for it."""
    compiler = getattr(asset, "compiler", spec.compiler)
    folder = compiler.texturedir if is_texture else compiler.meshdir
    return absolute(Path(spec.modelfiledir, folder, Path(file).name if spec.strippath else file))


def mesh_files(spec: Any) -> list[Path]:
    return [place_of(spec, mesh, mesh.file) for mesh in spec.meshes if mesh.file]


def mend_meshes(spec: Any) -> list[str]:
    """For MJCF that MuJoCo would refuse. Returns the files that were left out, since they are only for show."""
    lost = [mesh for mesh in spec.meshes if mesh.file and not place_of(spec, mesh, mesh.file).is_file()]
    if not lost or _compiles(spec):
        return []
    folder, left_out = absolute(spec.modelfiledir), []
    for mesh in lost:
        name = mesh.name or Path(mesh.file).stem
        users = [geom for geom in spec.geoms if geom.meshname == name]
        if found := find_mesh(mesh.file, folder, folder / spec.meshdir):
            mesh.file = str(found)
        elif all(_is_only_for_show(spec, geom) for geom in users):
            left_out.append(Path(mesh.file).name)
            for element in (*users, mesh):
                spec.delete(element)
    return left_out


def _compiles(spec: Any) -> bool:
    try:
        spec.copy().compile()
    except ValueError:
        return False
    return True


def _is_only_for_show(spec: Any, geom: Any) -> bool:
    from_geoms = spec.compiler.inertiafromgeom == mujoco.mjtInertiaFromGeom.mjINERTIAFROMGEOM_TRUE
    weighs = (from_geoms or not geom.parent.explicitinertial) and geom.mass != 0 and geom.density != 0
    is_paired = any(geom.name in (pair.geomname1, pair.geomname2) for pair in spec.pairs)
    return not (geom.contype or geom.conaffinity or weighs or is_paired)
