"""A serial line with faults, between a pseudo-terminal and a real image on an emulated micro:bit."""

import os
import random
import select
import termios
import threading
import time
import tty
from contextlib import suppress

from unicorn import UC_HOOK_CODE

from evoflash.common.errors import DeviceError
from evoflash.firmware import protocol
from evoflash.firmware.emulators.cortex_m0 import Memory
from evoflash.firmware.emulators.nrf51 import Nrf51
from evoflash.firmware.hardware.usb_ports import BAUD
from evoflash.hil.link.open_port import COMMON_BAUDS

from support.boards.altered_images import step_offset

MICROBIT = Memory(0, 256 * 1024, 0x20000000, 16 * 1024)
RATES = {getattr(termios, f"B{baud}"): baud for baud in COMMON_BAUDS if hasattr(termios, f"B{baud}")}


def through_uart(data, sender, receiver):
    """What an 8N1 receiver at one rate makes of bytes sent back to back at another."""
    if sender == receiver:
        return data
    bits = [bit for byte in data for bit in (0, *(byte >> place & 1 for place in range(8)), 1)]
    width, heard, earliest = sender / receiver, bytearray(), 0.0

    def level(moment):
        return bits[int(moment)] if moment < len(bits) else 1

    for edge, bit in enumerate(bits):
        falls = not bit and (edge == 0 or bits[edge - 1])
        if falls and edge >= earliest and not level(edge + width / 2):
            heard.append(sum(level(edge + (place + 1.5) * width) << place for place in range(8)))
            earliest = edge + 9.5 * width
    return bytes(heard)


def rewriting(change):
    """An `alter` that gives step replies another payload, `change(counter, payload)`, under a sound CRC."""

    def alter(data):
        frames = [protocol.decode(frame) for frame in data.split(protocol.DELIMITER) if frame]
        step = protocol.STEP | protocol.REPLY
        return b"".join(
            protocol.encode(kind, nonce, counter, change(counter, payload) if kind == step else payload)
            for kind, nonce, counter, payload in frames
        )

    return alter


class FaultyLine:
    """In a `with` block, `port` leads to the image. `steps` counts the calls of its control step.

    boot_noise, boot_seconds   opening the port resets the chip, which sends the noise and is deaf that long
    error_rate                 the share of bytes, each way, that are dropped, flipped or doubled
    regroup                    replies are cut and joined at random
    baud                       the chip's rate; the host's is what it sets on the port
    after, then                when that many steps have run: "unplug", "reset" or "hang"
    alter                      changes what the chip sends
    """

    def __init__(
        self, image, *, boot_noise=b"", boot_seconds=0, error_rate=0, regroup=False, baud=BAUD,
        after=0, then=None, alter=bytes, seed=0,
    ):  # fmt: skip
        self.steps = self.errors = self.most_requests_at_once = 0
        self._flash, self._step_address = image.bin.read_bytes(), step_offset(image)
        self._boot_noise, self._boot_seconds = boot_noise, boot_seconds
        self._error_rate, self._regroup, self._baud = error_rate, regroup, baud
        self._after, self._then, self._alter = after, then, alter
        self._random, self._done = random.Random(seed), threading.Event()
        self._thread = threading.Thread(target=self._serve)

    def __enter__(self):
        self._ours, theirs = os.openpty()
        tty.setraw(theirs)
        self.port = os.ttyname(theirs)
        os.close(theirs)
        self._thread.start()
        return self

    def __exit__(self, *error):
        self._done.set()
        self._thread.join()

    def _serve(self):
        closed = select.poll()
        closed.register(self._ours, select.POLLHUP)
        try:
            while not self._done.wait(0.005):
                if not closed.poll(0):
                    with suppress(OSError):  # the host has closed its end
                        return self._carry()
        except DeviceError:
            pass  # the chip has crashed, and takes its port with it
        finally:
            os.close(self._ours)

    def _boot(self):
        chip = Nrf51(self._flash, MICROBIT)
        chip.core.uc.hook_add(UC_HOOK_CODE, self._count_step, None, self._step_address, self._step_address)
        return chip

    def _count_step(self, *ignored):
        self.steps += 1

    def _carry(self):
        chip, held = self._boot(), self._boot_noise
        deaf_until = time.monotonic() + self._boot_seconds
        while not self._done.is_set():
            received = b""
            if select.select([self._ours], [], [], 0.002 if held else 0.02)[0]:
                received = os.read(self._ours, 4096)
            if self._then and self.steps >= self._after:
                if self._then == "unplug":
                    return
                if self._then == "hang":
                    continue
                chip, self._then = self._boot(), None
            if received and time.monotonic() >= deaf_until:
                requests = set(received.split(protocol.DELIMITER)) - {b""}
                self.most_requests_at_once = max(self.most_requests_at_once, len(requests))
                host = RATES[termios.tcgetattr(self._ours)[4]]
                sent = self._alter(chip.exchange(self._damaged(through_uart(received, host, self._baud))))
                held += self._damaged(through_uart(sent, self._baud, host))
            cut = self._random.randint(0, 2 * len(held)) if self._regroup else len(held)
            held = held[os.write(self._ours, held[:cut]) :]

    def _damaged(self, data):
        if not self._error_rate:
            return data
        arrived = []
        for byte in data:
            if self._random.random() < self._error_rate:
                self.errors += 1
                arrived += self._random.choice([[], [byte ^ 1 << self._random.randrange(8)], [byte, byte]])
            else:
                arrived.append(byte)
        return bytes(arrived)
