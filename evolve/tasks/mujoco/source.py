"""Compiles MJCF, and finds the files that a model is made of."""

import logging
import multiprocessing
import os
from functools import cache
from pathlib import Path
from typing import Any

import mujoco

from ....common.errors import InputError


def compile_model(source: str, *, is_file: bool) -> Any:
    where, warnings = source if is_file else "the model", list[str]()
    mujoco.set_mju_user_warning(warnings.append)
    try:
        model = mujoco.MjModel.from_xml_path(source) if is_file else mujoco.MjModel.from_xml_string(source)
    except (ValueError, mujoco.FatalError) as error:
        raise InputError(f"MuJoCo cannot load {where}: {' '.join(str(error).split())}") from error
    finally:
        silence_warnings()
    for warning in warnings:
        _say_once(f"MuJoCo warns of {where}: {' '.join(warning.split())}")
    return model


def silence_warnings() -> None:
    """MuJoCo's own handler prints each one, and writes a log file into the current folder."""
    mujoco.set_mju_user_warning(lambda _: None)


def files_of(path: Path) -> list[Path]:
    """MuJoCo's list of dependencies misplaces some assets. The compiled model has those right, and lacks others."""
    source = os.path.abspath(path)  # noqa: PTH100  (assets lie beside a link, not beside its target)
    assets = compile_model(source, is_file=True).paths.split(b"\0")
    named = [*map(os.fsdecode, assets), *mujoco.mju_getXMLDependencies(source)]
    found = {Path(os.path.normpath(name)) for name in named if Path(name).is_file()}
    return [Path(source), *sorted(found - {Path(source)})]


@cache
def _say_once(message: str) -> None:
    """A command compiles its model several times, and so does each of its workers."""
    if multiprocessing.parent_process() is None:
        logging.getLogger("evoflash").warning(message)
