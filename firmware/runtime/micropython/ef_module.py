"""The states of docs/protocol.md, and the tick that senses, steps and drives."""

import struct
import time
from array import array

import ef_config as config
import ef_protocol as protocol
import machine
from ef_controller import Controller
from ef_neighbour import Neighbour
from ef_pins import Pins
from ef_protocol import STATE_DISARMED, STATE_RUNNING, STATE_STOPPED, STATE_TEST, STATE_WAITING
from ef_switch import ARM, DISARM, Switch

PERIOD_US = min(config.PERIOD_US, 1 << 28)  # what ticks_add takes; a wired module's is far below
MOST = 0xFFFF


class Module:
    def __init__(self, pins: Pins, reset_cause: int) -> None:
        self.pins = pins
        self.controller = Controller()
        self.inputs, self.outputs = array("h", config.REST_INPUTS), array("h", config.SAFE_OUTPUTS)
        self.neighbours = [Neighbour(*link) for link in config.NEIGHBOURS]
        self.state = STATE_DISARMED
        self.watchdog: machine.WDT | None = None
        self._reason = protocol.STOP_NONE
        self._reset_cause = reset_cause
        self._steps = self._overruns = self._missed = self._worst_us = 0
        self._due = time.ticks_us()
        self._had_to_wait = False
        self._heartbeat_ms = 0
        self._beat = time.ticks_ms()
        self.switch = Switch()
        self.will_autostart = config.AUTOSTART_MS > 0 and self._reset_cause == protocol.RESET_POWER
        self._booted = time.ticks_ms()

    def status(self) -> bytes:
        counts = self._steps & 0xFFFFFFFF, min(self._overruns, MOST), min(self._missed, MOST), self._worst_us
        return struct.pack(protocol.STATUS_FORMAT, self.state, self._reason, self._reset_cause, *counts)

    def is_armed(self) -> bool:
        return self.state == STATE_WAITING or self.state == STATE_RUNNING

    def wake(self) -> None:
        """Ticks touch pins and hooks only under the watchdog. Once started, it bars the way to the REPL."""
        if config.WIRED and not self.watchdog:
            self.watchdog = machine.WDT(timeout=config.WATCHDOG_MS)

    def arm(self, heartbeat_ms: int = 0) -> None:
        self.wake()
        self.controller.reset()
        self._rest()
        for neighbour in self.neighbours:
            neighbour.reset()
        self._steps = self._overruns = self._missed = self._worst_us = 0
        self._heartbeat_ms = heartbeat_ms
        self.beat()
        self.state = STATE_WAITING
        self._gather()

    def beat(self) -> None:
        self._beat = time.ticks_ms()

    def halt(self, state: int, reason: int = protocol.STOP_NONE) -> None:
        if self.state == STATE_TEST:
            return
        was_armed = self.is_armed()
        self.state, self._reason = state, reason
        if was_armed:
            self.pins.make_safe()
            self._rest()
            for neighbour in self.neighbours:
                neighbour.send_stop()

    def idle_us(self) -> int:
        """How long nothing needs doing unless the host speaks."""
        if self._had_to_wait:
            return 1000
        left = max(0, time.ticks_diff(self._due, time.ticks_us()))
        if config.ARM_PIN is not None:
            left = min(left, protocol.SWITCH_READ_EVERY_US)
        return min(left, 1000) if self.neighbours and self.is_armed() else left

    def poll(self) -> bool:
        """Whether a tick was due, and has run."""
        if config.ARM_PIN is not None:
            self._watch_switch()
        for neighbour in self.neighbours:
            if reason := neighbour.listen(self.is_armed()):
                self.halt(STATE_STOPPED, reason)
        if self.is_armed() and 0 < self._heartbeat_ms < time.ticks_diff(time.ticks_ms(), self._beat):
            self.halt(STATE_STOPPED, protocol.STOP_HEARTBEAT)
        if self.state == STATE_WAITING:
            self._gather()
        now = time.ticks_us()
        late = time.ticks_diff(now, self._due)
        if late < 0:
            return False
        if late < config.PATIENCE_US and self._lacks_a_message():
            self._had_to_wait = True
            return False
        if self.will_autostart and time.ticks_diff(time.ticks_ms(), self._booted) >= config.AUTOSTART_MS:
            self.will_autostart = False
            self.arm()
        self._due = time.ticks_add(now if self._had_to_wait else self._due, PERIOD_US)
        self._had_to_wait = False
        self._tick()
        now = time.ticks_us()
        if time.ticks_diff(now, self._due) > 0:
            self._due = now
            self._overruns += self.state == STATE_RUNNING
        if self.watchdog:
            self.watchdog.feed()
        return True

    def _lacks_a_message(self) -> bool:
        if self.state != STATE_RUNNING or self._steps == 0:
            return False
        return not all(neighbour.has_message(self._steps - 1) for neighbour in self.neighbours)

    def _gather(self, repeat: bool = False) -> None:
        for neighbour in self.neighbours:
            rest_are_ready = all(other.is_ready() for other in self.neighbours if other is not neighbour)
            if rest_are_ready and (repeat or not neighbour.told_ready):
                neighbour.send_ready()
            neighbour.told_ready = rest_are_ready
        if not repeat and all(neighbour.is_ready() for neighbour in self.neighbours):
            self.state, self._due = STATE_RUNNING, time.ticks_us()

    def _tick(self) -> None:
        if self.state == STATE_RUNNING:
            self._step()
        elif self.watchdog:
            self.pins.make_safe()
            if self.state != STATE_TEST and not self.pins.sense(self._steps, self.inputs) and self.is_armed():
                self.halt(STATE_STOPPED, protocol.STOP_SENSOR)
        if self.state == STATE_WAITING:
            self._gather(repeat=True)
        elif self.state == STATE_STOPPED:
            for neighbour in self.neighbours:
                neighbour.send_stop()

    def _step(self) -> None:
        start = time.ticks_us()
        for neighbour in self.neighbours:
            if self._steps and not neighbour.deliver(self._steps - 1, self.inputs):
                self._missed += 1
                if neighbour.misses >= protocol.MISSES_TO_STOP:
                    self.halt(STATE_STOPPED, protocol.STOP_LINK_SILENT)
                    return
        if not self.pins.sense(self._steps, self.inputs):
            self.halt(STATE_STOPPED, protocol.STOP_SENSOR)
            return
        self.controller.step(self.inputs, self.outputs)
        self.pins.drive(self.outputs)
        self._worst_us = max(self._worst_us, time.ticks_diff(time.ticks_us(), start))
        for neighbour in self.neighbours:
            neighbour.send_message(self._steps, self.outputs)
        self._steps += 1

    def _watch_switch(self) -> None:
        order = self.switch.order(not self.pins.switch_is_closed())
        if order == DISARM:
            self.halt(STATE_DISARMED)
        elif order == ARM and self.state == STATE_DISARMED:
            self.arm()

    def _rest(self) -> None:
        for index in range(len(config.SENSORS), len(self.inputs)):
            self.inputs[index] = config.REST_INPUTS[index]
        for index, value in enumerate(config.SAFE_OUTPUTS):
            self.outputs[index] = value
