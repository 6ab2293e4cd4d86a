"""Writes a model as one MJCF text."""

import os
from pathlib import Path
from typing import Any

from .assets import absolute, place_of


def mjcf_of(spec: Any, folder: Path) -> str:
    """For a file in `folder`. Meshes and textures stay where they are, and are named from there."""
    spec = spec.copy()

    def from_folder(asset: Any, file: str, is_texture: bool = False) -> str:
        return file and Path(os.path.relpath(place_of(spec, asset, file, is_texture), folder)).as_posix()

    for mesh in spec.meshes:
        mesh.name = mesh.name or Path(mesh.file).stem
    for asset in (*spec.meshes, *spec.hfields, *spec.skins):
        asset.file = from_folder(asset, asset.file)
    for texture in spec.textures:
        texture.file = from_folder(texture, texture.file, is_texture=True)
        texture.cubefiles = [from_folder(texture, side, is_texture=True) for side in texture.cubefiles]
    spec.modelfiledir, spec.meshdir, spec.texturedir, spec.strippath = (
        f"{absolute(folder)}{os.sep}",
        "",
        "",
        False,
    )
    return str(spec.to_xml())
