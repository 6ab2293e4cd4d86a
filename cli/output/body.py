"""What is printed about a body."""

import math
from dataclasses import asdict

from ...common.text import aligned, printable
from .terminal import file_lines, show
lazy from ...evolve.analysis.body import BodySummary
lazy from ...evolve.tasks.mujoco.joint_list import JointSummary


def show_body(found: BodySummary, as_json: bool) -> None:
    if found.joints and not as_json:
        rows = [["joint", "drive", "range", "stall", "free speed"], *map(_row, found.joints)]
        print(*aligned(rows), "", sep="\n")
    lines = [
        ("parts", str(found.parts)),
        ("mass", f"{found.mass:.4g} kg"),
        ("sensors", printable(", ".join(found.sensors)) or "none"),
    ]
    show(asdict(found), [*lines, *file_lines(found.files)], as_json)


def _row(joint: JointSummary) -> list[str]:
    scale, unit, force = (math.degrees(1), "deg", "N m") if joint.unit == "rad" else (1, "m", "N")
    return [
        joint.name,
        joint.drive,
        f"{joint.range[0] * scale:.4g} .. {joint.range[1] * scale:.4g} {unit}" if joint.range else "no limit",
        f"{joint.stall:.3g} {force}" if joint.stall else "",
        f"{joint.free_speed:.3g} {joint.unit}/s" if joint.free_speed else "",
    ]
