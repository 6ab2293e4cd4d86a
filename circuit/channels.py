"""A module's inputs and outputs: raw 16-bit integers, and what they mean."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from .arithmetic import NARROW_MAX

Side = Literal["left", "right"]
Role = Literal["sensor", "actuator", "message", "link"]
Raw = Annotated[int, Field(ge=-NARROW_MAX, le=NARROW_MAX, strict=True)]
SIDES: tuple[Side, Side] = ("left", "right")
MAX_CHANNELS = 1024
COMMAND = "command"  # the group of inputs that come from a person, not from a sensor
PAUSE = "pause"  # the name of a command that is 1 to stand still, and 0 to go


class Channel(BaseModel):
    """One signal. Its physical value, in `unit`, is raw * scale + offset; `range` and `safe` are raw."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    name: str = Field(min_length=1, max_length=200)
    unit: str = Field(default="", max_length=200)
    range: tuple[Raw, Raw]
    scale: float = Field(default=1.0, gt=0)
    offset: float = 0.0
    safe: Raw = 0
    role: Role = "sensor"
    side: Side | None = None
    position: tuple[float, float] | None = None
    group: str | None = None

    @model_validator(mode="after")
    def _check_range(self) -> Self:
        if self.low >= self.high:
            raise ValueError(f"the range of channel {self.name!r} is empty")
        if not self.low <= self.safe <= self.high:
            raise ValueError(f"the safe value of channel {self.name!r} is outside its range")
        return self

    @property
    def meaning(self) -> str:
        """Two channels that agree in this can stand for one another."""
        return f"{self.name} ({self.low}..{self.high}, scale {self.scale!r}, offset {self.offset!r})"

    @property
    def low(self) -> int:
        return self.range[0]

    @property
    def high(self) -> int:
        return self.range[1]


@dataclass(frozen=True)
class Interface:
    """The channels of one module, in their fixed order.

    Inputs: sensors, messages from the left, messages from the right, then (if a family asks) one
    flag for each side that is 1 where a neighbour is present.
    Outputs: actuators, messages to the left, messages to the right.
    A message arrives one step after it is sent. Before that, and from a missing neighbour, it is 0.
    """

    inputs: tuple[Channel, ...]
    outputs: tuple[Channel, ...]

    @classmethod
    def of(
        cls,
        sensors: Sequence[Channel],
        actuators: Sequence[Channel],
        messages: Sequence[Channel] = (),
        link_flags: bool = False,
    ) -> Self:
        """`messages` are what a module sends to one neighbour."""

        def both_ways(direction: str) -> list[Channel]:
            return [
                message.model_copy(
                    update={"name": f"{message.name}_{direction}_{side}", "role": "message", "side": side}
                )
                for side in SIDES
                for message in messages
            ]

        flags = [Channel(name=f"{side}_present", range=(0, 1), role="link", side=side) for side in SIDES]
        driven = [actuator.model_copy(update={"role": "actuator"}) for actuator in actuators]
        return cls(
            (*sensors, *both_ways("from"), *(flags if link_flags else [])), (*driven, *both_ways("to"))
        )

    @property
    def sensors(self) -> tuple[Channel, ...]:
        return tuple(channel for channel in self.inputs if channel.role == "sensor")

    @property
    def actuators(self) -> tuple[Channel, ...]:
        return tuple(channel for channel in self.outputs if channel.role == "actuator")

    @property
    def message_width(self) -> int:
        """How many values go to one neighbour in a step."""
        return (len(self.outputs) - len(self.actuators)) // 2

    @property
    def has_link_flags(self) -> bool:
        return self.inputs[-1].role == "link"

    def check(self) -> None:
        for kind, channels in (("input", self.inputs), ("output", self.outputs)):
            if not 1 <= len(channels) <= MAX_CHANNELS:
                raise ValueError(f"a module has 1 to {MAX_CHANNELS} {kind} channels, not {len(channels)}")
            if len({channel.name for channel in channels}) < len(channels):
                raise ValueError(f"two {kind} channels have the same name")
        messages = ["message"] * 2 * self.message_width
        inputs = ["sensor"] * len(self.sensors) + messages + ["link"] * 2 * self.has_link_flags
        outputs = ["actuator"] * len(self.actuators) + messages
        if [channel.role for channel in (*self.inputs, *self.outputs)] != inputs + outputs:
            raise ValueError("channels must be sensors or actuators, then as many messages in as out")
