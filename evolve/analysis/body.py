"""Describes a body as it is simulated, and saves it as MJCF."""

from dataclasses import dataclass
from pathlib import Path

from ...common.errors import InputError
from ...common.files import PathLike, write_atomically
from ...common.owned_files import check_stamp, stamped
from ..tasks.mujoco.tasks import MujocoFile
lazy from ..tasks.mujoco.joint_list import JointSummary, joints_of
lazy from ..tasks.mujoco.saving import mjcf_of
lazy from ..tasks.mujoco.source import add_floor_if_none, compile_spec, load_spec, reporting


@dataclass(frozen=True)
class BodySummary:
    parts: int  # solids that move and can collide
    mass: float  # kg
    joints: list[JointSummary]
    sensors: list[str]
    files: list[Path]


def body(file: PathLike, out: PathLike | None = None) -> BodySummary:
    """`file` is a body file, a URDF file or an MJCF file. `out` names an MJCF file to write."""
    MujocoFile.require_extra()
    written = [] if out is None else [Path(out)]
    for target in written:
        if target.suffix != ".xml":
            raise InputError(f"{target} must end in .xml, since it will hold MJCF")
        check_stamp(target)
    spec = load_spec(Path(file))
    add_floor_if_none(spec)
    model = compile_spec(spec, str(file))
    for target in written:
        with reporting(str(file)):
            text = mjcf_of(spec, target.parent)
        write_atomically(target, stamped(text, target.name))
    moves = model.body_weldid != 0
    collides = (model.geom_contype | model.geom_conaffinity) != 0
    return BodySummary(
        parts=int((moves[model.geom_bodyid] & collides).sum()),
        mass=float(model.body_mass[moves].sum()),
        joints=joints_of(model),
        sensors=[name for sensor in range(model.nsensor) if (name := model.sensor(sensor).name)],
        files=written,
    )
