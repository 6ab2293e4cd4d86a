"""The ways in which a real robot differs from its model: an experiment's `[reality]` table."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Literal

from pydantic import Field

from ...common.errors import InputError
from ...common.files import suggest
from ...common.schema import Options

Share = Annotated[float, Field(ge=0, le=1)]
Bits = Annotated[int, Field(ge=1, le=16)]
MAX_DELAY = 100


class Reality(Options):
    """A number stands for every channel; a table names channels. Shares are of a channel's whole range."""

    sensor_bits: Bits | dict[str, Bits] = 16
    sensor_noise: Share | dict[str, Share] = 0.0  # standard deviation
    actuator_delay: int = Field(default=0, ge=0, le=MAX_DELAY)  # steps
    dead_band: Share | dict[str, Share] = 0.0  # on each side of the safe value
    message_loss: Share = 0.0
    vary_params: dict[str, Share] = Field(default_factory=dict)  # up to this share of the value, either way
    vary_start: dict[str, Annotated[float, Field(ge=0)]] = Field(
        default_factory=dict
    )  # in the field's own unit
    trials: int = Field(default=1, ge=1, le=1000)
    fitness: Literal["mean", "worst"] = "mean"

    @property
    def is_random(self) -> bool:
        noise = self.sensor_noise.values() if isinstance(self.sensor_noise, dict) else [self.sensor_noise]
        return any([*noise, self.message_loss, *self.vary_params.values(), *self.vary_start.values()])


def for_each[Value: (int, float)](
    setting: Value | Mapping[str, Value], names: Sequence[str], otherwise: Value, key: str
) -> list[Value]:
    """A setting's value for each name."""
    if not isinstance(setting, Mapping):
        return [setting] * len(names)
    for name in setting:
        if name not in names:
            hint = suggest(name, names) if names else "this task has none"
            raise InputError(f"reality.{key}: {name!r} is unknown; {hint}")
    return [setting.get(name, otherwise) for name in names]
