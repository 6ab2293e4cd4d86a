"""A body as a plain value: a tree of parts, in metres, kilograms and radians."""

from dataclasses import dataclass
from typing import Literal

from ..motors import Motor

Kind = Literal["core", "brick", "hinge", "passive", "wheel", "foot"]
Shape = Literal["box", "rod", "disc", "ball"]
Face = Literal["front", "back", "left", "right", "top", "bottom"]
Axis = Literal["roll", "pitch", "yaw"]
Vector = tuple[float, float, float]


@dataclass(frozen=True)
class Mount:
    """Where a part sits. Its own x points away from the face, and its z up as far as it can."""

    parent: str
    face: Face = "front"
    shift: Vector = (0.0, 0.0, 0.0)  # from the middle of the face, in the parent's axes
    turn: float = 0.0  # to the left, then
    tilt: float = 0.0  # downwards, then
    roll: float = 0.0  # about its own length


@dataclass(frozen=True)
class Joint:
    axis: Axis
    travel: tuple[float, float] | None = None  # None turns without end
    motor: Motor | None = None
    spring: float = 0.0  # N m/rad
    damping: float = 0.0  # N m s/rad


@dataclass(frozen=True)
class Part:
    name: str
    kind: Kind
    shape: Shape
    size: Vector  # along its own x, y and z; a rod's length leaves out its round ends
    mass: float
    mount: Mount | None = None  # None for the core
    joint: Joint | None = None  # between it and its parent
    mirrored: bool = False  # its joint turns as its twin's does in a mirror
    friction: float = 0.8
    imu: bool = False
    table: str = ""  # the table of the file that it came from, for messages

    @property
    def place(self) -> str:
        table = self.table or self.name
        return f"parts.{table}" if table == self.name else f"parts.{table} ({self.name})"


@dataclass(frozen=True)
class Body:
    name: str
    parts: tuple[Part, ...]  # the core first, and each part before those that it carries
