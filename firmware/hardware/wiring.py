"""Joins a module of a robot file to a controller's channels, as the integers that a runtime works with."""

import math
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from ...circuit.channels import Channel
from ...common.errors import InputError
from ...common.files import suggest
from ..protocol import FULL_SCALE, PIN_NAME_BYTES
from .board_file import Board
from .module import Actuator, Module, Sensor
lazy from ...circuit.controller import Controller

DEFAULT_WATCHDOG_MS = 250
MAX_WATCHDOG_MS = 8000
SERVO_DEAD_BAND_US = 5
FINE_SCALE = 0.1  # below it, a physical value read as a raw one is at least ten times too small
Use = Literal["pwm", "servo", "hook"]


class SensorWire(NamedTuple):
    """raw = clamp(origin + ((slope * reading + 2048) >> 12), low, high). With no `pin`, a hook gives raw."""

    pin: object
    origin: int
    slope: int
    low: int
    high: int


class ActuatorWire(NamedTuple):
    """With x = clamp(raw, low, high) - origin, the level is min((abs(x) * gain + 32768) >> 16, 4096).

    That is a PWM's duty; a servo's pulse is pulse_low + ((pulse_span * level + 2048) >> 12) microseconds.
    With a `direction` pin, it is high if x * sign < 0. Without one, x * sign < 0 gives level 0.
    """

    use: Use
    pin: object
    direction: object
    sign: int
    origin: int
    gain: int
    low: int
    high: int
    safe: int
    pulse_low: int
    pulse_span: int


class ModuleWiring(NamedTuple):
    """Pins are what `Board.pin_id` gives, and None is no pin.

    Without `wired` there are no wires, no watchdog and no arming. An `autostart_ms` of 0 is no autostart.
    """

    wired: bool
    sensors: list[SensorWire]
    actuators: list[ActuatorWire]
    left: int | None
    right: int | None
    arm_pin: object
    arm_pin_name: bytes
    autostart_ms: int
    watchdog_ms: int
    message_timeout_us: int


def wire(controller: Controller, board: Board, module: Module) -> ModuleWiring:
    if not module.wired:
        return ModuleWiring(False, [], [], None, None, None, b"", 0, 0, 0)
    try:
        return _wire(controller, board, module)
    except InputError as error:
        raise InputError(f"module {module.id}: {error}") from error


def _wire(controller: Controller, board: Board, module: Module) -> ModuleWiring:
    interface, pins = controller.interface, _Pins(board)
    _check_names("sensors", module.sensors, interface.sensors)
    _check_names("actuators", module.actuators, interface.actuators)
    linked = module.left is not None or module.right is not None
    if linked and not board.neighbour_links:
        raise InputError(f"the board {board.name} has no UART for a neighbour")
    if interface.message_width and module.id and module.left is None:
        raise InputError(f"the controller sends messages, so this module needs left = {module.id - 1}")
    period_us = controller.period_us
    message_timeout_us = period_us if module.patience_ms is None else 1000 * module.patience_ms
    least_ms = math.ceil(2 * (period_us + linked * message_timeout_us) / 1000)
    watchdog_ms = module.watchdog_ms or max(DEFAULT_WATCHDOG_MS, least_ms)
    if not least_ms <= watchdog_ms <= MAX_WATCHDOG_MS:
        raise InputError(
            f"watchdog_ms must be at least {least_ms}, twice the longest time between steps, "
            f"and at most {MAX_WATCHDOG_MS}"
        )
    return ModuleWiring(
        wired=True,
        sensors=[_sensor(channel, module.sensors[channel.name], pins) for channel in interface.sensors],
        actuators=[
            _actuator(channel, module.actuators[channel.name], pins) for channel in interface.actuators
        ],
        left=module.left,
        right=module.right,
        arm_pin=pins.take("digital", module.arm_pin, "arm_pin"),
        arm_pin_name=b"" if module.arm_pin is None else str(module.arm_pin).encode()[:PIN_NAME_BYTES],
        autostart_ms=module.autostart_ms if module.autostart else 0,
        watchdog_ms=watchdog_ms,
        message_timeout_us=message_timeout_us,
    )


class _Pins:
    def __init__(self, board: Board) -> None:
        self._board = board
        self._users: dict[str, tuple[str, str]] = {}

    def take(self, use: str, pin: object, user: str) -> object:
        if pin is None:
            return None
        name = str(pin)
        first_use, first_user = self._users.get(name, (None, None))
        if first_use is not None and not first_use == use == "adc":
            raise InputError(f"the pin {name} is wired to both {first_user} and {user}")
        self._users[name] = use, user
        return self._board.pin_id(use, pin, user)


def _check_names(kind: str, wires: Mapping[str, object], channels: Sequence[Channel]) -> None:
    names = [channel.name for channel in channels]
    for name in wires:
        if name not in names:
            raise InputError(f"{kind}.{name} is not a channel of the controller; {suggest(name, names)}")
    if missing := [name for name in names if name not in wires]:
        raise InputError(f"these {kind} are not wired: {', '.join(missing)}")


def _raw(channel: Channel, value: float) -> int:
    return round((value - channel.offset) / channel.scale)


def _refuse_physical(channel: Channel, key: str, pair: list[int] | None) -> None:
    if pair and channel.scale < FINE_SCALE:
        raw = [_raw(channel, value) for value in pair]
        if channel.low <= raw[0] and raw[1] <= channel.high:
            raise InputError(
                f"{channel.name}: {key} = {pair} looks like {channel.unit or 'physical units'}, but a robot "
                f"file takes raw values; that would be {raw}"
            )


def _physical(channel: Channel, raw: int) -> str:
    steps = round(raw + channel.offset / channel.scale)  # whole ones, so that 0 reads as 0
    return f"{steps * channel.scale:.4g} {channel.unit}".rstrip()


def _safe(channel: Channel, actuator: Actuator) -> int:
    """The raw safe value. Refuses one that looks physical: a 0 meant as "off" could drive the motor."""
    if actuator.safe is None:
        return channel.safe if actuator.safe_raw is None else actuator.safe_raw
    written, meant = actuator.safe, _raw(channel, actuator.safe)
    far_apart = channel.scale < FINE_SCALE or _raw(channel, 0.0) != 0
    if far_apart and channel.low <= meant <= channel.high and written not in (meant, channel.safe):
        remedy = "leave safe out" if meant == channel.safe else f"write safe_raw = {meant}"
        raise InputError(
            f"{channel.name}: safe = {written} looks like {channel.unit or 'physical units'}, but a robot file "
            f"takes raw values, and raw {written} is {_physical(channel, written)}. For "
            f"{_physical(channel, meant)}, {remedy}; if you do mean raw {written}, write safe_raw = {written}"
        )
    return written


def _check_offset(channel: Channel, offset: int) -> None:
    if abs(offset) > channel.high - channel.low:
        raise InputError(f"the offset of {channel.name} is larger than its whole range")


def _limits(channel: Channel, limits: list[int] | None) -> Sequence[int]:
    _refuse_physical(channel, "limits", limits)
    if limits and not channel.low <= limits[0] < limits[1] <= channel.high:
        raise InputError(f"the limits of {channel.name} are outside its range, {list(channel.range)}")
    return limits or channel.range


def _sensor(channel: Channel, sensor: Sensor, pins: _Pins) -> SensorWire:
    _refuse_physical(channel, "span", sensor.span)
    _check_offset(channel, sensor.offset)
    at_ground, at_full_scale = (sensor.span or channel.range)[:: sensor.sign]
    low, high = _limits(channel, sensor.limits)
    pin = pins.take("adc", sensor.adc, channel.name)
    return SensorWire(pin, at_ground + sensor.offset, at_full_scale - at_ground, low, high)


def _actuator(channel: Channel, actuator: Actuator, pins: _Pins) -> ActuatorWire:
    low, high = _limits(channel, actuator.limits)
    safe = _safe(channel, actuator)
    if not low <= safe <= high:
        raise InputError(f"the safe value of {channel.name}, {safe}, is outside its limits, {[low, high]}")
    reach = channel.high - channel.low
    origin = channel.low if actuator.sign == 1 else channel.high
    _check_offset(channel, actuator.offset)
    if actuator.direction is not None:  # a motor rests at the physical zero, which need not be raw 0
        origin = min(max(_raw(channel, 0.0), channel.low), channel.high)
        reach = max(origin - channel.low, channel.high - origin)
    use: Use = "hook" if actuator.hook else "servo" if actuator.pwm is None else "pwm"
    wired = ActuatorWire(
        use=use,
        pin=pins.take(use, actuator.servo if use == "servo" else actuator.pwm, channel.name),
        direction=pins.take("digital", actuator.direction, f"the direction of {channel.name}"),
        sign=actuator.sign,
        origin=origin - actuator.offset,
        gain=round(FULL_SCALE * 65536 / reach),
        low=low,
        high=high,
        safe=safe,
        pulse_low=actuator.pulse_us[0],
        pulse_span=actuator.pulse_us[1] - actuator.pulse_us[0],
    )
    if use == "pwm":
        _check_safe_duty(channel, wired, actuator.safe_duty)
    elif use == "servo":
        _check_safe_pulse(channel, wired, actuator.safe_pulse_us)
    return wired


def _safe_level(wired: ActuatorWire) -> int:
    distance = wired.sign * (wired.safe - wired.origin)
    distance = max(distance, 0) if wired.direction is None else abs(distance)
    return min((distance * wired.gain + 32768) >> 16, FULL_SCALE)


def _check_safe_duty(channel: Channel, wired: ActuatorWire, declared: int) -> None:
    """Refuses a safe duty other than 0 unless it is declared, since most drivers would turn the motor."""
    level = _safe_level(wired)
    percent = max(round(100 * level / FULL_SCALE), int(level > 0))
    if percent != declared:
        raise InputError(
            f"{channel.name} would get {percent}% duty while disarmed, from its safe value of raw {wired.safe}; "
            f"0% is at raw {wired.origin}. Look at its direction pin, sign, offset and safe value or, if its "
            f"driver rests at that duty, write safe_duty = {percent}"
        )


def _check_safe_pulse(channel: Channel, wired: ActuatorWire, declared: int | None) -> None:
    """Refuses a safe pulse other than the middle one unless it is declared, since a wheel would turn."""
    pulse = wired.pulse_low + ((wired.pulse_span * _safe_level(wired) + 2048) >> 12)
    wanted = wired.pulse_low + wired.pulse_span // 2 if declared is None else declared
    if abs(pulse - wanted) > SERVO_DEAD_BAND_US:
        raise InputError(
            f"{channel.name} would get pulses of {pulse} us while disarmed, not {wanted} us, from its safe value "
            f"of {_physical(channel, wired.safe)} (raw {wired.safe}). If nothing turns at that pulse, write "
            f"safe_pulse_us = {pulse}; if something does, look at its sign, offset and safe value"
        )
