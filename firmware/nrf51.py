"""As much of a micro:bit's nRF51 as the firmware uses. Any other peripheral is unmapped, and faults.

A call into Python costs as much as hundreds of instructions. So registers are plain memory, except in
the pages where an access has an effect: a byte on the UART then takes one call, not three.
The timer stands still, since emulated time would say nothing of a real chip's.
"""

import ctypes
from collections import deque

from ..errors import DeviceError
from .cortex_m0 import READ_WRITE, CortexM0, Memory

PAGE = 0x400
CLOCK = 0x40000000
UART_EVENTS = 0x40002000
UART_DATA = 0x40002400
PLAIN_PAGES = (0x40008000, 0x40008400, 0x50000400, 0xE000E000)  # TIMER0 twice, GPIO, NVIC

# Offsets within their pages
HFCLKSTART, HFCLKSTARTED = 0x000, 0x100
STARTRX, STARTTX, RXDRDY, TXDRDY, INTENSET = 0x000, 0x008, 0x108, 0x11C, 0x304
ENABLE, PSELTXD, PSELRXD, RXD, TXD, BAUDRATE = 0x100, 0x10C, 0x114, 0x118, 0x11C, 0x124
NVIC_ISER = 0xE000E100


class Nrf51:
    def __init__(self, flash: bytes, memory: Memory) -> None:
        self.core = CortexM0(flash, memory)
        self._crystal_runs = False
        self._settings: dict[int, int] = {}
        self._events = (ctypes.c_uint32 * (PAGE // 4))()
        self._received: deque[int] = deque()
        self._sent = bytearray()

        uc = self.core.uc
        for page in PLAIN_PAGES:
            uc.mem_map(page, PAGE, READ_WRITE)
        uc.mem_map_ptr(UART_EVENTS, PAGE, READ_WRITE, ctypes.addressof(self._events))
        uc.mmio_map(CLOCK, PAGE, self._read_clock, None, self._write_clock, None)
        uc.mmio_map(UART_DATA, PAGE, self._read_uart, None, self._write_uart, None)
        self.core.run()
        self._check_set_up()

    def exchange(self, received: bytes) -> bytes:
        """Gives bytes to the UART, and returns what the firmware sends before it sleeps again."""
        self._received.extend(received)
        while self._received:
            self._events[RXDRDY // 4] = 1
            self.core.run()
        sent = bytes(self._sent)
        self._sent.clear()
        return sent

    def _check_set_up(self) -> None:
        """Without any one of these, the real board would stay silent."""
        enabled_interrupts = self.core.uc.mem_read(NVIC_ISER, 1)[0]
        needs = {
            "start the crystal": self._crystal_runs,
            "select pins 24 and 25": (self._settings.get(PSELTXD), self._settings.get(PSELRXD)) == (24, 25),
            "set 115200 baud": self._settings.get(BAUDRATE) == 0x01D7E000,
            "enable the UART": self._settings.get(ENABLE) == 4,
            "start the UART": self._events[STARTRX // 4] and self._events[STARTTX // 4],
            "let the UART wake it": self._events[INTENSET // 4] & enabled_interrupts & 1 << 2,
        }
        for need, met in needs.items():
            if not met:
                raise DeviceError(f"the image went to sleep, and did not {need}")

    def _read_clock(self, uc: object, offset: int, size: int, data: None) -> int:
        return int(offset == HFCLKSTARTED and self._crystal_runs)

    def _write_clock(self, uc: object, offset: int, size: int, value: int, data: None) -> None:
        self._crystal_runs |= offset == HFCLKSTART and value == 1

    def _read_uart(self, uc: object, offset: int, size: int, data: None) -> int:
        if offset != RXD or not self._received:
            return self._settings.get(offset, 0)
        byte = self._received.popleft()
        if self._received:
            self._events[RXDRDY // 4] = 1
        return byte

    def _write_uart(self, uc: object, offset: int, size: int, value: int, data: None) -> None:
        if offset == TXD:
            self._sent.append(value & 0xFF)
            self._events[TXDRDY // 4] = 1
        else:
            self._settings[offset] = value
