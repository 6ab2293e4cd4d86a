"""The states of docs/reference/protocol.md, and the tick that senses, steps and drives."""

import struct
import time
from array import array

import ef_config as config
import ef_protocol as protocol
import machine
from ef_controller import Controller
from ef_neighbour import Neighbour
from ef_pins import Pins
from ef_protocol import STATE_DISARMED, STATE_RUNNING, STATE_STOPPED, STATE_TEST, STATE_WAITING, STOP_NONE
from ef_switch import ARM, DISARM, Switch

PERIOD_US = min(config.PERIOD_US, 1 << 28)  # what ticks_add takes; a wired module's is far below
LINK_READ_EVERY_US = 1000  # only the host's bytes end a wait, and a neighbour's do not
MAX_COUNT = 0xFFFF


class Module:
    def __init__(self, pins: Pins, reset_cause: int) -> None:
        self._pins = pins
        self.controller = Controller()
        self.inputs, self.outputs = array("h", config.REST_INPUTS), array("h", config.SAFE_OUTPUTS)
        self.neighbours = [Neighbour(*link) for link in config.NEIGHBOURS]
        self.state, self._stop_reason, self._reset_cause = STATE_DISARMED, STOP_NONE, reset_cause
        self.watchdog: machine.WDT | None = None
        self._steps = self._overruns = self._misses = self._worst_us = self._heartbeat_us = 0
        self._due = self.last_heartbeat = time.ticks_us()
        self._step_had_to_wait = False
        self.switch = Switch()
        self.will_autostart = config.AUTOSTART_MS > 0 and reset_cause == protocol.RESET_POWER
        self._booted = time.ticks_ms()

    def status(self) -> bytes:
        state = self.state, self._stop_reason, self._reset_cause
        counts = self._steps & 0xFFFFFFFF, min(self._overruns, MAX_COUNT), min(self._misses, MAX_COUNT)
        return struct.pack(protocol.STATUS_FORMAT, *(state + counts), self._worst_us)

    def is_armed(self) -> bool:
        return self.state == STATE_WAITING or self.state == STATE_RUNNING

    def start_watchdog(self) -> None:
        """Ticks touch pins and hooks only under the watchdog. Once started, it bars the way to the REPL."""
        if config.WIRED and not self.watchdog:
            self.watchdog = machine.WDT(timeout=config.WATCHDOG_MS)

    def arm(self, heartbeat_ms: int = 0) -> None:
        if self.state != STATE_DISARMED:
            return
        self.start_watchdog()
        self.controller.reset()
        for neighbour in self.neighbours:
            neighbour.reset()
        self._steps = self._overruns = self._misses = self._worst_us = 0
        self.state, self._heartbeat_us = STATE_WAITING, 1000 * heartbeat_ms

    def halt(self, state: int, reason: int = STOP_NONE) -> None:
        if self.state == STATE_TEST:
            return
        was_armed = self.is_armed()
        self.state, self._stop_reason = state, reason
        if was_armed:
            self._pins.make_safe()
            self.outputs = array("h", config.SAFE_OUTPUTS)
            for index in range(len(config.SENSORS), len(self.inputs)):
                self.inputs[index] = config.REST_INPUTS[index]
            for neighbour in self.neighbours:
                neighbour.send_stop()

    def _stop(self, reason: int) -> None:
        if reason != STOP_NONE and self.is_armed():
            self.halt(STATE_STOPPED, reason)

    def watch_arm_switch(self) -> None:
        order = self.switch.read(self._pins.switch_is_open())
        if order == DISARM:
            self.halt(STATE_DISARMED)
        elif order == ARM:
            self.arm()

    def idle_us(self) -> int:
        """How long nothing needs doing unless the host speaks."""
        left = min(self._time_until_tick(), self._time_until_heartbeat_is_lost())
        if config.ARM_PIN is not None:
            left = min(left, protocol.SWITCH_READ_EVERY_US)
        return max(0, min(left, LINK_READ_EVERY_US) if self.neighbours and self.is_armed() else left)

    def poll(self) -> bool:
        """Whether a tick was due, and has run."""
        for neighbour in self.neighbours:
            self._stop(neighbour.receive(self.is_armed()))
        if self.will_autostart and time.ticks_diff(time.ticks_ms(), self._booted) >= config.AUTOSTART_MS:
            self.will_autostart = False
            self.arm()
        if self._time_until_heartbeat_is_lost() <= 0:
            self._stop(protocol.STOP_HEARTBEAT)
        if self.state == STATE_WAITING and self._announce(repeat=False):
            self.state, self._due = STATE_RUNNING, time.ticks_us()
        if self._time_until_tick() > 0:
            return False
        self._tick()
        return True

    def _time_until_heartbeat_is_lost(self) -> int:
        if not self._heartbeat_us or not self.is_armed():
            return PERIOD_US
        return self._heartbeat_us - time.ticks_diff(time.ticks_us(), self.last_heartbeat)

    def _time_until_tick(self) -> int:
        left = time.ticks_diff(self._due, time.ticks_us())
        if left > 0 or self.state != STATE_RUNNING or self._steps == 0:
            return left
        if all(neighbour.has_message(self._steps - 1) for neighbour in self.neighbours):
            return left
        self._step_had_to_wait = True
        return left + config.MESSAGE_TIMEOUT_US

    def _announce(self, repeat: bool) -> bool:
        """Sends LINK_READY to a side once the other side is ready; again, with `repeat`. True if both are."""
        for neighbour in self.neighbours:
            rest_are_ready = all(other.is_ready() for other in self.neighbours if other is not neighbour)
            if rest_are_ready and (repeat or not neighbour.was_told):
                neighbour.send_ready()
            neighbour.was_told = rest_are_ready
        return all(neighbour.is_ready() for neighbour in self.neighbours)

    def _tick(self) -> None:
        self._due = time.ticks_add(time.ticks_us() if self._step_had_to_wait else self._due, PERIOD_US)
        self._step_had_to_wait = False
        if self.state == STATE_RUNNING:
            self._stop(self._control_step())
        elif self.watchdog:
            self._idle_step()
        if time.ticks_diff(self._due, time.ticks_us()) < 0:
            self._due = time.ticks_us()
            self._overruns += self.state == STATE_RUNNING
        if self.watchdog:
            self.watchdog.feed()

    def _idle_step(self) -> None:
        self._pins.make_safe()
        if self.state != STATE_TEST and not self._pins.sense(self._steps, self.inputs):
            self._stop(protocol.STOP_SENSOR)
        if self.state == STATE_WAITING:
            self._announce(repeat=True)
        elif self.state == STATE_STOPPED:
            for neighbour in self.neighbours:
                neighbour.send_stop()

    def _control_step(self) -> int:
        """Gives a reason to stop, or STOP_NONE."""
        start = time.ticks_us()
        for neighbour in self.neighbours if self._steps else ():
            self._misses += not neighbour.deliver(self._steps - 1, self.inputs)
        if any(neighbour.misses_in_a_row >= protocol.MISSES_TO_STOP for neighbour in self.neighbours):
            return protocol.STOP_LINK_SILENT
        if not self._pins.sense(self._steps, self.inputs):
            return protocol.STOP_SENSOR
        self.controller.step(self.inputs, self.outputs)
        self._pins.drive(self.outputs)
        self._worst_us = max(self._worst_us, time.ticks_diff(time.ticks_us(), start))
        for neighbour in self.neighbours:
            neighbour.send_message(self._steps, self.outputs)
        self._steps += 1
        return STOP_NONE
