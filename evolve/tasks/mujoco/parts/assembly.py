"""Mounts a file's parts on one another, with the copies that lists, `mirror` and `repeat` ask for."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import cast, get_args

from .....common.errors import InputError
from .....common.files import suggest
from ..limits import MAX_PARTS
from .body import Face, Mount, Part, Vector
from .geometry import CORE_FRAME, Frame, frame_on
from .tables import Attached, Brick, Hinge, PartTable, Passive

_OTHER_SIDE: dict[Face, Face] = {"left": "right", "right": "left"}
_LISTS = ("on", "shift", "turn", "tilt", "roll")


@dataclass(frozen=True)
class _Copy:
    part: Part
    frame: Frame
    suffix: str = ""  # which the parts on it inherit
    chain_suffix: str | None = ""  # the same for its front; None where the next link of a repeat sits


def assemble(tables: Mapping[str, PartTable], loose: Mapping[str, Part]) -> tuple[Part, ...]:
    """Depth first from the core, which is the order of MuJoCo's joints."""
    waiting = {name: table for name, table in tables.items() if isinstance(table, Attached)}
    cores = [name for name in tables if name not in waiting]
    if len(cores) != 1:
        found = f"{' and '.join(cores[:2])} both have it" if cores else "none has it"
        raise InputError(f'parts: exactly one needs kind = "core", and {found}')
    assembly = _Assembly(loose[cores[0]])
    while waiting:
        ready = (name for name, table in waiting.items() if all(map(assembly.find, _parents(table))))
        if (name := next(ready, None)) is None:
            raise _why_stuck(waiting, assembly)
        assembly.attach(loose[name], waiting.pop(name))
    return tuple(assembly.below(cores[0]))


class _Assembly:
    def __init__(self, core: Part) -> None:
        self.copies = {core.name: _Copy(core, CORE_FRAME)}

    def find(self, name: str) -> list[_Copy]:
        """All copies of a table, or one copy by its own name."""
        return [copy for copy in self.copies.values() if name in (copy.part.table, copy.part.name)]

    def below(self, name: str) -> Iterator[Part]:
        yield self.copies[name].part
        for child, copy in self.copies.items():
            if copy.part.mount and copy.part.mount.parent == name:
                yield from self.below(child)

    def attach(self, part: Part, table: Attached) -> None:
        mounts = _mounts(part, table)
        for index, mount in enumerate(mounts):
            parents = self.find(mount.parent)
            if mount.face == "front":
                parents = [parent for parent in parents if parent.chain_suffix is not None] or parents
            for parent in parents:
                suffix = (parent.chain_suffix or "") if mount.face == "front" else parent.suffix
                suffix += f"_{index}" if len(mounts) > 1 else ""
                placed = _mirrored(replace(part, mount=mount), parent.part.mirrored)
                for side, twin in _sides(placed, parent) if table.mirror else [("", placed)]:
                    self._add_chain(twin, table, parent, suffix + side, index)

    def _add_chain(self, part: Part, table: Attached, parent: _Copy, suffix: str, index: int) -> None:
        links = table.repeat if isinstance(table, Brick) else 1
        assert part.mount
        mount = part.mount
        for link in range(links):
            own_suffix = f"{suffix}_{link}" if links > 1 else suffix
            part = replace(part, name=part.table + own_suffix, mount=replace(mount, parent=parent.part.name))
            if isinstance(table, Hinge | Passive) and part.joint:
                axis = table.axis[(link if links > 1 else index) % len(table.axis)]
                part = replace(part, joint=replace(part.joint, axis=axis))
            self._require_room(part, parent.part)
            frame = frame_on(part, parent.part, parent.frame)
            parent = self.copies[part.name] = _Copy(
                part, frame, own_suffix, suffix if link == links - 1 else None
            )
            mount = Mount(part.name)

    def _require_room(self, part: Part, parent: Part) -> None:
        assert part.mount
        face = f"{parent.name}.{part.mount.face}"
        if len(self.copies) == MAX_PARTS:
            raise InputError(f"{part.place}: with its copies, the body passes the limit of {MAX_PARTS} parts")
        if part.name in self.copies:
            raise InputError(f"{part.place}: that name is taken by {self.copies[part.name].part.place}")
        if part.mount.face == "back" and parent.mount:
            raise InputError(f"{part.place}: the face {face} is taken, since {parent.name} is mounted by it")
        if any(abs(shift) > max(parent.size) for shift in part.mount.shift):
            raise InputError(f"{part.place}: its shift takes it off {face}; a shift is in metres")
        for other in (copy.part for copy in self.copies.values()):
            if other.mount and _spot(other.mount) == _spot(part.mount):
                raise InputError(
                    f"{part.place}: the face {face} is taken by {other.name}. Choose another, or give one a shift"
                )


def _spot(mount: Mount) -> tuple[str, Face, Vector]:
    return mount.parent, mount.face, mount.shift


def _parents(table: Attached) -> list[str]:
    return [place.partition(".")[0] for place in table.on]


def _mounts(part: Part, table: Attached) -> list[Mount]:
    """One for each entry of the table's lists."""
    lengths = {key: len(getattr(table, key)) for key in _LISTS}
    count = max(lengths.values())
    if isinstance(table, Hinge | Passive) and table.repeat == 1:
        lengths["axis"] = len(table.axis)
    for key, length in lengths.items():
        if length not in (1, count):
            raise InputError(
                f"{part.place}.{key} has {length} values; give one, or one for each copy ({count})"
            )
    mounts = []
    for index in range(count):
        on, shift, *angles = (getattr(table, key)[index % lengths[key]] for key in _LISTS)
        parent, dot, face = on.partition(".")
        if dot and face not in get_args(Face):
            raise InputError(
                f"{part.place}.on: there is no face {face!r:.60}; {suggest(face, get_args(Face))}"
            )
        mounts.append(Mount(parent, cast(Face, face or "front"), tuple(shift), *map(math.radians, angles)))
    return mounts


def _mirrored(part: Part, really: bool = True) -> Part:
    """Left and right change places, as its parent sees them."""
    if not really or not (mount := part.mount):
        return part
    x, y, z = mount.shift
    face = _OTHER_SIDE.get(mount.face, mount.face)
    image = Mount(mount.parent, face, (x, -y, z), -mount.turn, mount.tilt, -mount.roll)
    return replace(part, mount=image, mirrored=not part.mirrored)


def _sides(part: Part, parent: _Copy) -> list[tuple[str, Part]]:
    """The twins are named by the robot's left and right, whichever way their parent points."""
    twins = [part, _mirrored(part)]
    twins.sort(key=lambda twin: -round(frame_on(twin, parent.part, parent.frame).origin[1], 9))
    return list(zip(("_left", "_right"), twins, strict=True))


def _why_stuck(waiting: Mapping[str, Attached], assembly: _Assembly) -> InputError:
    """Follows the missing parents until one is unknown, or comes round again."""
    trail = [next(iter(waiting))]
    while trail.count(trail[-1]) == 1:
        missing = next(parent for parent in _parents(waiting[trail[-1]]) if not assembly.find(parent))
        tables = [name for name in waiting if missing == name or missing.startswith(f"{name}_")]
        if missing not in waiting and not set(tables) - {trail[-1]}:
            known = dict.fromkeys(
                [*(copy.part.table for copy in assembly.copies.values()), *waiting, *assembly.copies]
            )
            return InputError(
                f"parts.{trail[-1]}.on: there is no part {missing!r:.60}; {suggest(missing, known)}"
            )
        trail.append(max(tables, key=len))
    circle = trail[trail.index(trail[-1]) :]
    return InputError(
        f"parts.{circle[0]}.on goes round in a circle and never reaches the core: {' on '.join(circle)}"
    )
