"""The robot file of docs/reference/robot-file.md: which modules there are, and what is wired to each."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from ...circuit.channels import Raw
from ...common.errors import InputError
from ...common.files import PathLike
from ...common.schema import Options
from ...common.toml_files import read_tables, validate_table
from ..protocol import ANY_MODULE
from .board_file import load_board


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


Pin = Annotated[object, AfterValidator(_pin)]  # a union would give a complaint for each of its types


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


def unwired_module(
    board: PathLike, module: int | None, port: str | None = None, probe: str | None = None
) -> Module:
    """One that the arguments of a command describe, with no robot file."""
    if module is not None and not 0 <= module < ANY_MODULE:
        raise InputError(f"a module id is from 0 to {ANY_MODULE - 1}, not {module}")
    return Module(board=str(board), id=module, port=port, probe=probe)


class _Document(Options):
    defaults: dict[str, Any] = Field(default_factory=dict)
    module: list[dict[str, Any]] = Field(min_length=1, max_length=ANY_MODULE)


@dataclass(frozen=True)
class Robot:
    """`modules[i].id` is i."""

    file: Path
    modules: tuple[Module, ...]


RobotLike = Robot | PathLike


def load_robot(robot: RobotLike) -> Robot:
    if isinstance(robot, Robot):
        return robot
    file = Path(robot)
    tables = read_tables(file)
    if isinstance(tables.get("module"), dict):
        raise InputError(f"{file}: each module starts with [[module]], in double brackets")
    document = validate_table(_Document, tables, file)
    modules = [
        _located(
            validate_table(
                Module, _merged({"id": index, **document.defaults}, table), file, f"module[{index}]"
            ),
            file,
        )
        for index, table in enumerate(document.module)
    ]
    modules.sort(key=lambda module: module.id or 0)
    if fault := _fault(modules):
        raise InputError(f"{file}: {fault}")
    return Robot(file, tuple(modules))


def _merged(defaults: dict[str, Any], table: dict[str, Any]) -> dict[str, Any]:
    merged = {**defaults, **table}
    for key, value in table.items():
        if isinstance(value, dict) and isinstance(defaults.get(key), dict):
            merged[key] = _merged(defaults[key], value)
    return merged


def _located(module: Module, file: Path) -> Module:
    try:
        board = load_board(module.board, file.parent)
    except InputError as error:
        raise InputError(f"{file}: module {module.id}: {error}") from error
    hooks = None if module.hooks is None else str((file.parent / module.hooks).absolute())
    return module.model_copy(update={"board": board.reference, "hooks": hooks})


def _fault(modules: list[Module]) -> str | None:
    ids = [module.id for module in modules]
    if ids != list(range(len(modules))):
        return f"the module ids must be 0 to {len(modules) - 1}, each once, not {ids}"
    for key in ("port", "usb_serial"):
        given = [value for module in modules if (value := getattr(module, key)) is not None]
        if twice := [value for value in given if given.count(value) > 1]:
            return f"two modules have the {key} {twice[0]!r}"
    for index, module in enumerate(modules):
        for side, back, adjacent in (("left", "right", index - 1), ("right", "left", index + 1)):
            named = getattr(module, side)
            if named is not None and (named != adjacent or named >= len(modules)):
                return f"module {index} cannot have {side} = {named}: ids count along the chain from the left"
            if named is not None and getattr(modules[named], back) != index:
                return f"module {index} has {side} = {named}, so module {named} needs {back} = {index}"
    return None
