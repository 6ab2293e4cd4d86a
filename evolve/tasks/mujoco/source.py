"""Turns a user's file into a MuJoCo model, and finds the files that it is made of."""

import logging
import multiprocessing
import os
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import mujoco

from ....common.errors import InputError
from ....common.files import opened_text
from ....common.toml_files import naming_the_file
from .assets import absolute, mend_meshes, mesh_files
from .floor import add_floor, has_no_scenery, has_one_level_floor, stand_on_floor
from .limits import MAX_XML_BYTES, require_a_small_model, require_few_tags
from .parts.checks import check_masses, check_overlaps, check_strength
from .parts.reading import read_body
from .parts.spec import ALL_SENSORS_MARKER, spec_of
from .urdf.document import XACRO
from .urdf.spec import meshes_of_urdf, spec_of_urdf

_COMMENT = re.compile(r"<!--.*?(-->|$)", re.DOTALL)
_FIRST_TAG = re.compile(r"<([A-Za-z]\w*)")


def load_spec(path: Path) -> Any:
    """A fresh `MjSpec` of an MJCF file, a URDF file or a body file."""
    with reporting(str(path)):
        spec, notes = _load_body(path) if _is_a_body_file(path) else _load_xml(path)
    for note in notes:
        say_once(f"note: {path}: {note}")
    return spec


def _is_a_body_file(path: Path) -> bool:
    return path.suffix.lower() == ".toml"


def _load_body(path: Path) -> tuple[Any, list[str]]:
    body = read_body(path)
    with naming_the_file(path):
        check_masses(body)
        spec = spec_of(body)
        model = spec.compile()
        check_overlaps(body, model)
        return spec, check_strength(body, model)


def _load_xml(path: Path) -> tuple[Any, list[str]]:
    text = _read_xml(path)
    with naming_the_file(path):
        if path.suffix.lower() == ".xacro":
            raise InputError(XACRO)
        if _is_urdf(text):
            return spec_of_urdf(text, path.parent)
        require_few_tags(_COMMENT.sub("", text))
        spec = _parse_mjcf(absolute(path))
        require_a_small_model(spec, mesh_files(spec))
    if left_out := ", ".join(mend_meshes(spec)):
        return spec, [f"these meshes are missing, and are left out as they are only for show: {left_out}"]
    return spec, []


def _parse_mjcf(file: Path) -> Any:
    """MuJoCo chooses its parser by the suffix, so a file with an unknown one is offered under another name."""
    if file.suffix in (".xml", ".mjz"):
        return mujoco.MjSpec.from_file(str(file))
    if b"<mujoco" not in (content := file.read_bytes()):
        raise InputError("it is neither MJCF nor URDF, and the name of a body file ends in .toml")
    return mujoco.MjSpec.from_file(f"{file}.xml", include={f"{file}.xml": content})


def _read_xml(path: Path) -> str:
    with opened_text(path, MAX_XML_BYTES, errors="replace") as stream:
        return stream.read()


def _is_urdf(text: str) -> bool:
    root = _FIRST_TAG.search(_COMMENT.sub("", text))
    return root is not None and root[1] == "robot"


def compile_spec(spec: Any, where: str) -> Any:
    with reporting(where):
        return spec.compile()


def compile_mjcf(text: str) -> Any:
    with reporting("the model"):
        return mujoco.MjModel.from_xml_string(text)


def lists_all_sensors(model: Any) -> bool:
    """Whether the robot has no sensors but the model's. Only a body file promises that."""
    return bool(mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_NUMERIC, ALL_SENSORS_MARKER) >= 0)


def add_floor_if_none(spec: Any) -> bool:
    """For a robot's file without its scene. A robot that is written inside a floor is lifted onto it."""
    try:
        with _catching_warnings():
            model = spec.compile()
    except ValueError, mujoco.FatalError:
        return False  # `compile_spec` knows the file, and will say why
    if is_needed := has_no_scenery(model):
        stand_on_floor(spec, model)
        add_floor(spec)
    elif has_one_level_floor(model):
        stand_on_floor(spec, model, only_if_buried=True)
    return is_needed


def silence_warnings() -> None:
    """MuJoCo's own handler prints each one, and writes a log file into the current folder."""
    mujoco.set_mju_user_warning(lambda _: None)


def files_of(path: Path) -> list[Path]:
    """MuJoCo's list of dependencies misplaces some assets. The compiled model has those right, and lacks others."""
    source = absolute(path)
    if _is_a_body_file(path):
        return [source]
    if _is_urdf(text := _read_xml(path)):
        with reporting(str(path)), naming_the_file(path):
            return [source, *sorted(set(meshes_of_urdf(text, path.parent)))]
    assets = compile_spec(load_spec(path), str(path)).paths.split(b"\0")
    named = [*map(os.fsdecode, assets), *mujoco.mju_getXMLDependencies(str(source))]
    found = {Path(os.path.normpath(name)) for name in named if Path(name).is_file()}
    return [source, *sorted(found - {source})]


@contextmanager
def reporting(where: str) -> Iterator[None]:
    """Words MuJoCo's errors for the user, and says each of its warnings once."""
    try:
        with _catching_warnings() as caught:
            yield
    except InputError:
        raise
    except (ValueError, mujoco.FatalError) as error:
        raise InputError(f"MuJoCo cannot load {where}: {' '.join(str(error).split())}") from error
    for warning in caught:
        say_once(f"MuJoCo warns of {where}: {' '.join(warning.split())}")


@contextmanager
def _catching_warnings() -> Iterator[list[str]]:
    """Some reach MuJoCo's handler, and a spec raises others as Python's."""
    caught = list[str]()
    mujoco.set_mju_user_warning(caught.append)
    try:
        with warnings.catch_warnings(record=True, action="always") as raised:
            yield caught
    finally:
        silence_warnings()
    caught += [str(warning.message) for warning in raised]


@cache
def say_once(message: str) -> None:
    """A command compiles its model several times, and so does each of its workers."""
    if multiprocessing.parent_process() is None:
        logging.getLogger("evoflash").warning(message)
