"""Reads a body file into a `Body`."""

import math
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from .....common.errors import InputError
from .....common.files import suggest
from .....common.schema import validate
from .....common.toml_files import naming_the_file, read_tables
from ..limits import MAX_DRIVEN_JOINTS, MAX_PARTS, require_at_most
from ..motors import Motor
from .assembly import assemble
from .body import Body, Joint, Kind, Part, Shape, Vector
from .data_sheets import PRESETS
from .tables import KINDS, BodyFile, Brick, Core, Foot, Hinge, PartTable, Passive, Wheel

_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,39}")
_FIRST_COPY = re.compile(
    r"^(parts\.\w+\.(?:on|shift|turn|tilt|roll|axis))\.0"
)  # a lone value is read as a list
_AXLE_DAMPING = 1e-5  # N m s/rad, of a wheel with no motor


def read_body(path: Path) -> Body:
    tables = read_tables(path)
    with naming_the_file(path):
        if "task" in tables:
            raise InputError("this is an experiment, not a body file")
        file = validate(BodyFile, tables)
        require_at_most(len(file.parts), MAX_PARTS, "parts")
        written = {name: _table(name, table) for name, table in file.parts.items()}
        parts = assemble(written, {name: _loose_part(name, table, file) for name, table in written.items()})
        driven = sum(bool(part.joint and part.joint.motor) for part in parts)
        require_at_most(driven, MAX_DRIVEN_JOINTS, "driven joints")
        if len(imus := [part for part in parts if part.imu]) > 1:
            raise InputError(f"{imus[1].place}.imu: a body has one IMU, and {imus[0].name} has it")
    return Body(path.stem, parts)


def _table(name: str, table: Mapping[str, Any]) -> PartTable:
    if not _NAME.fullmatch(name) or name in ("world", "floor"):
        raise InputError(
            f"parts: {name!r:.60} cannot name a part. Use up to 40 letters, digits and _, "
            "with a letter first; world and floor are taken"
        )
    kind = table.get("kind")
    if not isinstance(kind, str) or kind not in KINDS:
        fault = " is missing" if kind is None else f": there is no kind {kind!r:.60}"
        raise InputError(f"parts.{name}.kind{fault}; {suggest(str(kind or ''), KINDS)}")
    try:
        return validate(KINDS[kind], table, f"parts.{name}")
    except InputError as error:
        raise InputError(_FIRST_COPY.sub(r"\1", str(error))) from error


def _loose_part(name: str, table: PartTable, file: BodyFile) -> Part:
    """The part before it is mounted."""
    shape, size = _solid(table)
    return Part(
        name,
        cast(Kind, table.kind),
        shape,
        size,
        table.mass,
        joint=_joint(name, table, file),
        friction=table.friction or file.friction,
        imu=table.imu,
        table=name,
    )


def _solid(table: PartTable) -> tuple[Shape, Vector]:
    match table:
        case Core(size=[x, y, z]) | Brick(size=[x, y, z]):
            return "box", (x, y, z)
        case Brick(length=float(length), diameter=float(diameter)):
            return "rod", (length, diameter, diameter)
        case Wheel():
            return "disc", (table.width, table.diameter, table.diameter)
    assert isinstance(table, Foot)
    return "ball", (table.diameter,) * 3


def _joint(name: str, table: PartTable, file: BodyFile) -> Joint | None:
    match table:
        case Hinge():
            servo = _motor(name, "servo", table.servo, table.feedback, file)
            return Joint(table.axis[0], _radians(table.range), servo)
        case Passive():
            return Joint(table.axis[0], _radians(table.range), spring=table.spring, damping=table.damping)
        case Wheel(motor=False):
            return Joint("roll", damping=_AXLE_DAMPING)
        case Wheel():
            return Joint("roll", motor=_motor(name, "motor", table.motor or None, table.feedback, file))
    return None


def _radians(travel: list[float] | None) -> tuple[float, float] | None:
    return (math.radians(travel[0]), math.radians(travel[1])) if travel else None


def _motor(part: str, key: str, own: str | None, feedback: bool | None, file: BodyFile) -> Motor:
    sheets = {name.lower(): sheet for name, sheet in {**PRESETS, **file.motors}.items()}
    known = f"Choose from {', '.join({**file.motors, **PRESETS})}, or give its data sheet as [motors.NAME]"
    name = own or getattr(file, key)
    if name is None:
        raise InputError(f"parts.{part}.{key} is missing, and the top of the file names no {key}. {known}")
    if name.lower() not in sheets:
        raise InputError(f"{f'parts.{part}.' if own else ''}{key}: {name!r:.60} is not known. {known}")
    motor = sheets[name.lower()].motor()
    return motor if feedback is None else replace(motor, reports=feedback)
