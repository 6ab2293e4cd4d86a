"""Sensors and actuators, converted as firmware/hardware/wiring.py defines."""

from array import array

import ef_config as config
import micropython
from ef_protocol import FULL_SCALE
from machine import ADC, PWM, Pin

TYPE_CHECKING = False  # a board has no typing module
if TYPE_CHECKING:
    from typing import Any

PWM_HZ = 1000
SERVO_HZ = 50


class Actuator:
    def __init__(self, wire: tuple) -> None:
        self.use, pin, direction, self.sign, self.origin, self.gain = wire[:6]
        self.low, self.high, self.safe, self.pulse_low, self.pulse_span = wire[6:]
        self._name = pin
        self._hertz = SERVO_HZ if self.use == "servo" else PWM_HZ
        self._pwm = None if pin is None else PWM(Pin(pin), freq=self._hertz, duty_u16=0)
        self._direction = None if direction is None else Pin(direction, Pin.OUT, value=0)

    def check_frequency(self) -> None:
        if self._pwm and abs(self._pwm.freq() - self._hertz) > self._hertz // 10:
            raise ValueError(f"pin {self._name} shares its timer with a pin of another frequency")

    def write(self, raw: int) -> None:
        if not self._pwm:
            return
        distance = raw - self.origin
        backwards = distance * self.sign < 0
        level = min((abs(distance) * self.gain + 32768) >> 16, FULL_SCALE)
        if self._direction:
            self._direction.value(backwards)
        elif backwards:
            level = 0
        if self.use == "servo":
            self._pwm.duty_ns(1000 * (self.pulse_low + ((self.pulse_span * level + 2048) >> 12)))
        else:
            self._pwm.duty_u16(min(level << 4, 65535))


class Pins:
    def __init__(self) -> None:
        self._actuators = [Actuator(wire) for wire in config.ACTUATORS]
        for actuator in self._actuators:
            actuator.check_frequency()
        self._safe = [actuator.safe for actuator in self._actuators]
        self._driven = array("h", self._safe)
        self._hooks: Any = None
        self.make_safe()
        self._converters = [None if wire[0] is None else ADC(Pin(wire[0])) for wire in config.SENSORS]
        self._switch = None if config.ARM_PIN is None else Pin(config.ARM_PIN, Pin.IN, Pin.PULL_UP)

    def start_hooks(self) -> None:
        micropython.kbd_intr(3)  # no watchdog runs yet, so Ctrl-C must be able to end a hook that hangs
        hooks = __import__("ef_hooks")
        hooks.start()
        self._hooks = hooks
        self.make_safe()
        micropython.kbd_intr(-1)

    def switch_is_open(self) -> bool:
        return self._switch is not None and bool(self._switch.value())

    def sense(self, step: int, inputs: array) -> bool:
        """False if a sensor failed."""
        sensed, is_sound = inputs[: len(config.SENSORS)], False
        try:
            for index, converter in enumerate(self._converters):
                if converter:
                    _, origin, slope, low, high = config.SENSORS[index]
                    raw = origin + ((slope * (converter.read_u16() >> 4) + 2048) >> 12)
                    sensed[index] = min(max(raw, low), high)
            is_sound = not self._hooks or bool(self._hooks.sense(step, sensed))
        except Exception:  # a bus that does not answer, most often
            pass
        for index, wire in enumerate(config.SENSORS):
            inputs[index] = min(max(sensed[index], wire[3]), wire[4])
        return is_sound

    def drive(self, values: array | list) -> None:
        for index, actuator in enumerate(self._actuators):
            self._driven[index] = min(max(values[index], actuator.low), actuator.high)
            actuator.write(self._driven[index])
        if self._hooks:
            self._hooks.drive(self._driven)

    def make_safe(self) -> None:
        self.drive(self._safe)
