"""Compiles MJCF, and finds the files that a model is made of."""

import logging
import multiprocessing
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import mujoco

from ....common.errors import InputError
from .floor import add_floor
from .parts.reading import read_body
from .parts.spec import ALL_SENSORS_MARKER, spec_of


def load_spec(path: Path) -> Any:
    """A fresh `MjSpec` of an MJCF file, a URDF file or a body file."""
    with _reporting(str(path)):
        if path.suffix.lower() == ".toml":
            return spec_of(read_body(path))
        return mujoco.MjSpec.from_file(str(path))


def compile_spec(spec: Any, where: str) -> Any:
    with _reporting(where):
        return spec.compile()


def compile_model(source: str, *, is_file: bool) -> Any:
    if is_file:
        return compile_spec(load_spec(Path(source)), source)
    with _reporting("the model"):
        return mujoco.MjModel.from_xml_string(source)


def lists_all_sensors(model: Any) -> bool:
    """Whether the robot has no sensors but the model's. Only a body file promises that."""
    return bool(mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_NUMERIC, ALL_SENSORS_MARKER) >= 0)


def add_floor_if_none(spec: Any) -> bool:
    """For a robot's file without its scene."""
    if spec.worldbody.geoms or not any(joint.type == mujoco.mjtJoint.mjJNT_FREE for joint in spec.joints):
        return False
    add_floor(spec)
    return True


@contextmanager
def _reporting(where: str) -> Iterator[None]:
    warnings = list[str]()
    mujoco.set_mju_user_warning(warnings.append)
    try:
        yield
    except InputError:
        raise
    except (ValueError, mujoco.FatalError) as error:
        raise InputError(f"MuJoCo cannot load {where}: {' '.join(str(error).split())}") from error
    finally:
        silence_warnings()
    for warning in warnings:
        _say_once(f"MuJoCo warns of {where}: {' '.join(warning.split())}")


def silence_warnings() -> None:
    """MuJoCo's own handler prints each one, and writes a log file into the current folder."""
    mujoco.set_mju_user_warning(lambda _: None)


def files_of(path: Path) -> list[Path]:
    """MuJoCo's list of dependencies misplaces some assets. The compiled model has those right, and lacks others."""
    source = os.path.abspath(path)  # noqa: PTH100  (assets lie beside a link, not beside its target)
    if path.suffix.lower() == ".toml":
        return [Path(source)]
    assets = compile_model(source, is_file=True).paths.split(b"\0")
    named = [*map(os.fsdecode, assets), *mujoco.mju_getXMLDependencies(source)]
    found = {Path(os.path.normpath(name)) for name in named if Path(name).is_file()}
    return [Path(source), *sorted(found - {Path(source)})]


@cache
def _say_once(message: str) -> None:
    """A command compiles its model several times, and so does each of its workers."""
    if multiprocessing.parent_process() is None:
        logging.getLogger("evoflash").warning(message)
