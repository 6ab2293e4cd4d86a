"""The ways in which a real robot differs from its model: an experiment's `[reality]` table."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal

from pydantic import Field

from ...circuit.channels import COMMAND, Channel
from ...common.errors import InputError
from ...common.files import suggest
from ...common.schema import Options

MAX_DELAY = 100
Share = Annotated[float, Field(ge=0, le=1)]
Bits = Annotated[int, Field(ge=1, le=16)]
Steps = Annotated[int, Field(ge=0, le=MAX_DELAY)]
# Stored tables, and the names of a study's cases, then stay as they were before such a key existed.
_STORED_IF_SET = Field(exclude_if=lambda value: not value)
_RANDOM_KEYS = (
    "sensor_noise", "sensor_bias", "sensor_drift", "delay_jitter", "message_loss",
    "push", "slope", "vary_params", "vary_start",
)  # fmt: skip


class Reality(Options):
    """A number stands for every channel; a table names channels. Shares are of a channel's whole range."""

    sensor_bits: Bits | dict[str, Bits] = 16
    sensor_noise: Share | dict[str, Share] = 0.0  # standard deviation
    sensor_bias: Annotated[Share | dict[str, Share], _STORED_IF_SET] = 0.0  # up to this, either way
    sensor_drift: Annotated[Share | dict[str, Share], _STORED_IF_SET] = 0.0  # likewise, in each second
    sensor_delay: Annotated[Steps | dict[str, Steps], _STORED_IF_SET] = 0
    actuator_delay: Steps = 0
    delay_jitter: Annotated[Steps, _STORED_IF_SET] = 0  # up to so many more
    dead_band: Share | dict[str, Share] = 0.0  # on each side of the safe value
    backlash: Annotated[Share | dict[str, Share], _STORED_IF_SET] = 0.0  # the whole play
    message_loss: Share = 0.0
    push: Annotated[float, Field(ge=0, le=10), _STORED_IF_SET] = 0.0  # m/s
    slope: Annotated[float, Field(ge=0, le=45), _STORED_IF_SET] = 0.0  # degrees
    vary_params: dict[str, Share] = Field(default_factory=dict)  # up to this share of the value, either way
    vary_start: dict[str, Annotated[float, Field(ge=0)]] = Field(
        default_factory=dict
    )  # in the field's own unit
    trials: int = Field(default=1, ge=1, le=1000)
    fitness: Literal["mean", "worst"] = "mean"

    @property
    def is_random(self) -> bool:
        settings = (getattr(self, key) for key in _RANDOM_KEYS)
        return any(any(own.values()) if isinstance(own, dict) else own for own in settings)

    def by_channel(self, key: str, channels: Sequence[Channel]) -> list[Any]:
        """A setting's value for each channel. Only a table can disturb a person's command."""
        setting, off = getattr(self, key), Reality.model_fields[key].default
        if not isinstance(setting, dict):
            setting = {channel.name: setting for channel in channels if not is_command(channel)}
        return for_each(setting, [channel.name for channel in channels], off, key)


def is_command(channel: Channel) -> bool:
    return channel.role == "sensor" and channel.group == COMMAND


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
