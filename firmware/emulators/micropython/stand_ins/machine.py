"""Stands in for a board's `machine` on the Unix port. It is never copied to a board.

The pins are files in the folder above the board's own: see `../server.py`.
"""

import os
import select
import time

PWRON_RESET = 1
WDT_RESET = 3

_bench = open(int(os.getenv("EVOFLASH_BENCH")), "w")
_settings = {}
_frequencies = {}


def tell_bench(*words):
    _bench.write(" ".join(str(word) for word in words) + "\n")


def reset_cause():
    return int(os.getenv("EVOFLASH_RESET_CAUSE"))


class _BackupMemory:
    """Four words, as on an RP2040. Each is a file, which goes when the power does."""

    itemsize = 4

    def __len__(self):
        return 4

    def __getitem__(self, index):
        return _number(f"backup_{index}", 0)

    def __setitem__(self, index, value):
        with open(f"../backup_{index}", "w") as file:
            file.write(str(value))


def mem_backup():
    return _BackupMemory()


def reset():
    tell_bench("reset")
    time.sleep(60)


def _number(name, otherwise):
    try:
        with open(f"../{name}") as file:
            return int(file.read())
    except OSError:
        return otherwise


def _record(pin, *setting):
    if _settings.get(pin) != setting:
        _settings[pin] = setting
        with open("../outputs", "a") as log:
            log.write(f"{pin} {setting[0]} {setting[1]}\n")


class Pin:
    IN, OUT = 0, 1
    PULL_UP, PULL_DOWN = 1, 2

    def __init__(self, id, mode=IN, pull=None, *, value=None):
        self.id = id
        self._idle = int(pull == Pin.PULL_UP)
        if value is not None:
            self.value(value)

    def value(self, level=None):
        return (
            _number(f"pin_{self.id}", self._idle) if level is None else _record(self.id, "level", int(level))
        )


class ADC:
    def __init__(self, pin):
        self._pin = pin.id

    def read_u16(self):
        return _number(f"pin_{self._pin}", 0)


class PWM:
    """As on an RP2040, two adjacent pins share a frequency."""

    def __init__(self, pin, *, freq, duty_u16):
        self._pin = pin.id
        self._timer = pin.id // 2 % 8 if isinstance(pin.id, int) else pin.id
        _frequencies[self._timer] = freq
        self.duty_u16(duty_u16)

    def freq(self):
        return _frequencies[self._timer]

    def duty_u16(self, value):
        _record(self._pin, "duty_u16", value)

    def duty_ns(self, value):
        _record(self._pin, "duty_ns", value)


class UART:
    def __init__(self, id, baudrate, **pins):
        self._rx = open(f"../uart{id}_rx", "r+b")
        self._tx = open(f"../uart{id}_tx", "r+b")
        self._readable, self._writable = select.poll(), select.poll()
        self._readable.register(self._rx, select.POLLIN)
        self._writable.register(self._tx, select.POLLOUT)

    def any(self):
        return len(self._readable.poll(0))

    def read(self, count):
        return self._rx.read(count)

    def write(self, data):
        if self._writable.poll(0):  # a wire that nobody listens to never blocks
            self._tx.write(data)


class WDT:
    def __init__(self, timeout):
        self._timeout = timeout
        self.feed()

    def feed(self):
        tell_bench("watchdog", self._timeout)
