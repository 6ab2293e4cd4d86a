"""What a body file may say."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from .....common.schema import Options
from ..limits import MAX_PARTS
from .body import Axis
from .data_sheets import DataSheet

MAX_METRES, MIN_METRES = 2.0, 0.001


def _in_metres(length: float) -> float:
    if abs(length) > MAX_METRES:
        raise ValueError(
            f"lengths are in metres, at most {MAX_METRES:g}; for {length:g} mm write {length / 1000:g}"
        )
    return length


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _listed_vectors(value: Any) -> Any:
    return value if isinstance(value, list) and value and isinstance(value[0], list) else [value]


def _either_way(value: Any) -> Any:
    return [-value, value] if type(value) in (int, float) else value


def _around_zero(travel: list[float]) -> list[float]:
    if not travel[0] <= 0 <= travel[1] or travel[0] == travel[1]:
        raise ValueError("should be a positive angle, or [low, high] around 0, which is the pose as written")
    if travel[1] - travel[0] < 6.3:
        raise ValueError(f"angles are in degrees, and {travel[0]:g} to {travel[1]:g} looks like radians")
    return travel


Length = Annotated[float, Field(ge=MIN_METRES), AfterValidator(_in_metres)]
Size = Annotated[list[Length], Field(min_length=3, max_length=3)]
Shift = Annotated[list[Annotated[float, AfterValidator(_in_metres)]], Field(min_length=3, max_length=3)]
Degrees = Annotated[float, Field(ge=-180, le=180)]
Travel = Annotated[
    list[Degrees],
    Field(min_length=2, max_length=2),
    BeforeValidator(_either_way),
    AfterValidator(_around_zero),
]
Friction = Annotated[float, Field(ge=0.01, le=5)]
type ForEachCopy[Value] = Annotated[
    list[Value], Field(min_length=1, max_length=MAX_PARTS), BeforeValidator(_listed)
]


class PartTable(Options):
    kind: str
    mass: float = Field(ge=1e-4)
    friction: Friction | None = None
    imu: bool = False


class Core(PartTable):
    size: Size


class Attached(PartTable):
    on: ForEachCopy[str]
    shift: Annotated[list[Shift], Field(max_length=MAX_PARTS), BeforeValidator(_listed_vectors)] = Field(
        default=[[0, 0, 0]]
    )
    turn: ForEachCopy[Degrees] = Field(default=[0])
    tilt: ForEachCopy[Degrees] = Field(default=[0])
    roll: ForEachCopy[Degrees] = Field(default=[0])
    mirror: bool = False


class Foot(Attached):
    diameter: Length


class Wheel(Attached):
    diameter: Length
    width: Length
    motor: str | Literal[False] | None = None
    feedback: bool | None = None


class Brick(Attached):
    """A box with `size`, or a rod with `length`."""

    size: Size | None = None
    length: Length | None = None
    diameter: Length | None = None
    repeat: int = Field(default=1, ge=1, le=MAX_PARTS)

    @model_validator(mode="after")
    def _one_shape(self) -> Self:
        if [bool(self.length), bool(self.diameter)] != [not self.size] * 2:
            raise ValueError("give either size for a box, or length and diameter for a rod")
        return self


class Hinge(Brick):
    axis: ForEachCopy[Axis]
    range: Travel = Field(default=[-60, 60])
    servo: str | None = None
    feedback: bool | None = None


class Passive(Brick):
    axis: ForEachCopy[Axis]
    range: Travel | None = None
    spring: float = Field(default=0.0, ge=0, le=1000)
    damping: float = Field(default=0.001, ge=0, le=100)


KINDS: frozendict[str, type[PartTable]] = frozendict(
    core=Core, brick=Brick, hinge=Hinge, passive=Passive, wheel=Wheel, foot=Foot
)


class BodyFile(Options):
    servo: str | None = None
    motor: str | None = None
    friction: Friction = 0.8
    motors: dict[str, DataSheet] = Field(default={})
    parts: dict[str, dict[str, Any]] = Field(min_length=1)
