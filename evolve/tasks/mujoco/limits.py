"""The largest bodies and model files that evoflash takes."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ....common.errors import InputError

MAX_PARTS = 256  # of a body file
MAX_DRIVEN_JOINTS = 64  # of a body file or a URDF file
MAX_ELEMENTS = frozendict(bodies=2048, joints=1024, actuators=512, geoms=8192)  # scenery included
MAX_XML_BYTES = 32 * 2**20
MAX_MESH_BYTES = 512 * 2**20  # all together
_COPIES = re.compile(r"""<replicate\s[^<>]*?\bcount\s*=\s*["'](\d{1,18})""")


def require_at_most(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise InputError(f"it has {count:,} {what}, and the limit is {limit:,}")


def require_few_tags(mjcf: str) -> None:
    """Before it is parsed, which takes MuJoCo half a minute for 100,000 geoms."""
    for tag, kind in (("<body", "bodies"), ("<geom", "geoms")):
        require_at_most(mjcf.count(tag), MAX_ELEMENTS[kind], kind)
    for count in _COPIES.findall(mjcf):
        require_at_most(int(count), MAX_ELEMENTS["geoms"], "copies in one <replicate>")


def require_a_small_model(spec: Any, meshes: Iterable[Path]) -> None:
    """Before it is compiled, which is what takes long."""
    for kind, limit in MAX_ELEMENTS.items():
        require_at_most(len(getattr(spec, kind)), limit, kind)
    size = sum(file.stat().st_size for file in set(meshes) if file.is_file())
    require_at_most(size // 2**20, MAX_MESH_BYTES // 2**20, "MiB of meshes")
