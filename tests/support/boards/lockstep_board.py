"""Runs under MicroPython, in an image's folder: `micropython lockstep_board.py RESET_CAUSE MICROSECONDS`.

The clock, the pins and the lines are what the bench says on standard input, wherever the runtime would wait.
"""

import struct
import sys

POLL = "<QBBhh3H"  # clock, room on the host's line, switch, two readings, byte counts of the links
ANSWER = "<IIBB3H3H"  # time taken, time to sleep, state, stop reason, output pins, byte counts of the links
OUTPUT_PINS = ("PWM", "SERVO", "DIRECTION")
TICKS = 1 << 30  # where a board's ticks wrap

pins, received, sent = dict.fromkeys(OUTPUT_PINS, 0), [b""] * 3, [b""] * 3


class Board:
    module, has_room, now, booted, polled = None, True, 0, 0, 0


def wait_for_bench(milliseconds):
    taken, state = Board.now - Board.polled, tuple(Board.module.status()[:2])
    numbers = state + tuple(pins[name] for name in OUTPUT_PINS) + tuple(map(len, sent))
    sys.stdout.buffer.write(struct.pack(ANSWER, taken, 1000 * milliseconds, *numbers) + b"".join(sent))
    poll = struct.unpack(POLL, sys.stdin.buffer.read(struct.calcsize(POLL)))
    Board.now, Board.has_room, pins["SWITCH"], pins["A0"], pins["A1"] = poll[:5]
    Board.polled = Board.now
    for link, length in enumerate(poll[5:]):
        received[link] += sys.stdin.buffer.read(length) if length else b""
        sent[link] = b""


class Time:
    ticks_us = staticmethod(lambda: Board.now % TICKS)
    ticks_ms = staticmethod(lambda: (Board.now - Board.booted) // 1000)
    ticks_add = staticmethod(lambda ticks, delta: (ticks + delta) % TICKS)
    ticks_diff = staticmethod(lambda new, old: (new - old + TICKS // 2) % TICKS - TICKS // 2)

    @staticmethod
    def sleep_us(microseconds):
        Board.now += microseconds


class Pin:
    """Also its own ADC and PWM, in the units of the C port."""

    IN = OUT = PULL_UP = None

    def __init__(self, name, *mode, value=None):
        self.name = name

    def value(self, level=None):
        if level is not None:
            pins[self.name] = int(level)
        return pins[self.name]

    def read_u16(self):
        if pins[self.name] < 0:
            raise OSError
        return pins[self.name] << 4

    def start_pwm(self, freq, duty_u16):
        self.freq = lambda: freq
        return self

    def duty_u16(self, value):
        self.value((value + 1) >> 4)

    def duty_ns(self, value):
        self.value(value // 1000)


class Uart:
    def __init__(self, number, baud=None, **pins):
        self._link = 1 + number

    def any(self):
        return len(received[self._link])

    def read(self, count):
        data, received[self._link] = received[self._link][:count], received[self._link][count:]
        return data

    def write(self, data):
        sent[self._link] += data


class Console(Uart):
    """Without the REPL, which the tests in real time cover."""

    def __init__(self):
        self._link = 0

    def read(self):
        return super().read(1)[0] if self.any() else -1

    def has_room(self):
        return Board.has_room

    def wait(self, milliseconds):
        wait_for_bench(0 if self.any() else milliseconds)


class Namespace:
    def __init__(self, **members):
        for name, member in members.items():
            setattr(self, name, member)


def main(cause, now):
    sys.path.insert(0, "")
    import ef_protocol as protocol

    Board.now = Board.booted = Board.polled = now
    machine = Namespace(Pin=Pin, ADC=lambda pin: pin, PWM=Pin.start_pwm, UART=Uart)
    machine.WDT = lambda timeout: Namespace(feed=lambda: None)
    machine.PWRON_RESET, machine.WDT_RESET = protocol.RESET_POWER, protocol.RESET_WATCHDOG
    machine.reset_cause, machine.mem_backup = lambda: cause, lambda: memoryview(bytearray(8))
    console = Namespace(Console=Console, MPREMOTE_GREETING=b"\r\x03\r")
    sys.modules.update(time=Time, machine=machine, ef_console=console)
    import ef_module
    import ef_runtime

    class WatchedModule(ef_module.Module):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            Board.module = self
            wait_for_bench(0)

    ef_module.Module = WatchedModule
    ef_runtime.run()


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]))
