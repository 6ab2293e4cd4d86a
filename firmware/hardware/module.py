"""One `[[module]]` of a robot file: a board, and what is wired to it."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from ...circuit.channels import Raw
from ...common.schema import Options
from ..protocol import ANY_MODULE


def _rising(pair: list[int]) -> list[int]:
    if len(pair) != 2 or pair[0] >= pair[1]:
        raise ValueError(f"should be [low, high] with low below high, not {pair}")
    return pair


def _whole(value: object) -> object:
    if isinstance(value, float):
        raise ValueError(f"should be a raw whole number, not {value}; `evoflash inspect` gives each scale")
    return value


RawValue = Annotated[Raw, BeforeValidator(_whole)]
Span = Annotated[list[RawValue], AfterValidator(_rising)]
Pulses = Annotated[list[Annotated[int, Field(ge=100, le=5000)]], AfterValidator(_rising)]
ModuleId = Annotated[int, Field(ge=0, lt=ANY_MODULE)]


def _pin(pin: object) -> object:
    if type(pin) not in (str, int):
        raise ValueError(f"a pin is a name or a number, not {pin!r}")
    return pin


Pin = Annotated[object, AfterValidator(_pin)]  # `str | int` would give a complaint for each of its types


class _Wire(Options):
    hook: bool = False
    sign: Literal[1, -1] = 1
    offset: RawValue = 0
    limits: Span | None = None

    def _check_source(self, *pin_keys: str) -> None:
        if sum(getattr(self, key) is not None for key in pin_keys) + self.hook != 1:
            raise ValueError(f"give exactly one of {', '.join(pin_keys)} and hook = true")
        if self.hook and (unused := self.model_fields_set - {"hook", "limits", "safe", "safe_raw"}):
            raise ValueError(f"{min(unused)} is for a pin; a hook does its own conversion")


class Sensor(_Wire):
    adc: Pin = None
    span: Span | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        self._check_source("adc")
        return self


class Actuator(_Wire):
    pwm: Pin = None
    direction: Pin = None
    servo: Pin = None
    pulse_us: Pulses = Field(default_factory=lambda: [1000, 2000])
    safe: RawValue | None = None
    safe_raw: RawValue | None = None
    safe_duty: int = Field(default=0, ge=0, le=100)
    safe_pulse_us: int | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        self._check_source("pwm", "servo")
        if self.safe is not None and self.safe_raw is not None:
            raise ValueError("give safe or safe_raw, not both")
        if self.direction is not None and self.pwm is None:
            raise ValueError("direction goes with pwm")
        if "safe_duty" in self.model_fields_set and self.pwm is None:
            raise ValueError("safe_duty goes with pwm")
        for key in ("pulse_us", "safe_pulse_us"):
            if key in self.model_fields_set and self.servo is None:
                raise ValueError(f"{key} goes with servo")
        return self


class Module(Options):
    """One board. `load_robot` makes `board` and `hooks` independent of the working folder."""

    board: str
    id: ModuleId | None = None
    port: str | None = None
    usb_serial: str | None = None
    probe: str | None = None
    left: ModuleId | None = None
    right: ModuleId | None = None
    arm_pin: Pin = None
    autostart: bool = False
    autostart_ms: int = Field(default=5000, ge=1000, le=60_000)
    watchdog_ms: int | None = Field(default=None, ge=15, le=8000)
    patience_ms: int | None = Field(default=None, ge=1, le=8000)
    hooks: str | None = None
    sensors: dict[str, Sensor] = Field(default_factory=dict)
    actuators: dict[str, Actuator] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.port is not None and self.usb_serial is not None:
            raise ValueError("give port or usb_serial, not both")
        if self.autostart and self.arm_pin is not None:
            raise ValueError("give autostart or arm_pin, not both: it would start with the switch open")
        if self.hooks is None and any(
            wire.hook for wire in (*self.sensors.values(), *self.actuators.values())
        ):
            raise ValueError("a channel has hook = true, so hooks must name the hook file")
        if not self.wired and (self.autostart or self.arm_pin is not None or self.hooks is not None):
            raise ValueError("autostart, arm_pin and hooks need the sensors and actuators to be wired")
        return self

    @property
    def wired(self) -> bool:
        return bool(self.sensors or self.actuators)
