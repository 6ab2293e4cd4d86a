"""As much of a micro:bit's nRF51 as the firmware uses. Any other peripheral is unmapped, and faults.

A call into Python costs as much as hundreds of instructions. So registers are plain memory, except in
the pages where an access has an effect: a byte on the UART then takes one call, not three.
Time passes only while the core sleeps, since emulated time would say nothing of a real chip's.
"""

import ctypes
from collections import deque

from ...common.errors import DeviceError
from .cortex_m0 import READ_WRITE, CortexM0, Memory

PAGE = 0x400
CLOCK = 0x40000000
UART_EVENTS = 0x40002000
UART_DATA = 0x40002400
TIMER0_DATA = 0x40008400
NVIC = 0xE000E000
ADC_EVENTS, ADC_DATA = 0x40007000, 0x40007400
RESET_CAUSE, TIMER0_EVENTS, GPIO = 0x40000400, 0x40008000, 0x50000400
TIMERS_1_AND_2, WATCHDOG = (0x40009000, 0x40009400, 0x4000A000, 0x4000A400), (0x40010000, 0x40010400)
PLAIN_PAGES = (RESET_CAUSE, TIMER0_EVENTS, GPIO, ADC_DATA, *TIMERS_1_AND_2, *WATCHDOG)

# Offsets within their pages
HFCLKSTART, HFCLKSTARTED = 0x000, 0x100
STARTRX, STARTTX, RXDRDY, TXDRDY, INTENSET = 0x000, 0x008, 0x108, 0x11C, 0x304
ENABLE, PSELTXD, PSELRXD, RXD, TXD, BAUDRATE = 0x100, 0x10C, 0x114, 0x118, 0x11C, 0x124
NOW, ALARM = 0x140, 0x144
ADC_RESULT, GPIO_IN, NVIC_ISER = 0x108, 0x110, 0x100

UART_IRQ = 2
BYTES_AN_INTERRUPT = 64


class Nrf51:
    def __init__(self, flash: bytes, memory: Memory) -> None:
        self.core = CortexM0(flash, memory)
        self._crystal_runs = False
        self._settings: dict[int, int] = {}
        self._events = (ctypes.c_uint32 * (PAGE // 4))()
        self._timer = (ctypes.c_uint32 * (PAGE // 4))()
        self._enabled_interrupts = 0
        self._received: deque[int] = deque()
        self._sent = bytearray()

        uc = self.core.uc
        for page in PLAIN_PAGES:
            uc.mem_map(page, PAGE, READ_WRITE)
        uc.mem_map_ptr(UART_EVENTS, PAGE, READ_WRITE, ctypes.addressof(self._events))
        uc.mem_map_ptr(TIMER0_DATA, PAGE, READ_WRITE, ctypes.addressof(self._timer))
        uc.mem_write(ADC_DATA + ADC_RESULT, (512).to_bytes(4, "little"))  # every input stands at mid-scale
        uc.mem_write(GPIO + GPIO_IN, b"\xff" * 4)  # and every switch is open
        uc.mmio_map(ADC_EVENTS, PAGE, lambda *_: 1, None, lambda *_: None, None)  # always done
        uc.mmio_map(NVIC, PAGE, lambda *_: 0, None, self._write_nvic, None)
        uc.mmio_map(CLOCK, PAGE, self._read_clock, None, self._write_clock, None)
        uc.mmio_map(UART_DATA, PAGE, self._read_uart, None, self._write_uart, None)
        self.core.run()
        self._check_set_up()

    def exchange(self, received: bytes) -> bytes:
        """Gives bytes to the UART, and returns what the firmware sends before it sleeps again."""
        for start in range(0, len(received), BYTES_AN_INTERRUPT):
            self._received.extend(received[start : start + BYTES_AN_INTERRUPT])
            self._events[RXDRDY // 4] = 1
            self.core.interrupt(UART_IRQ)
            self.core.run()
        return self._take_sent()

    @property
    def idle_seconds(self) -> float:
        return float((self._timer[ALARM // 4] - self._timer[NOW // 4]) % 2**32 / 1e6)

    def elapse(self, seconds: float) -> bytes:
        while seconds > 0:
            passing = min(seconds, self.idle_seconds)
            self._timer[NOW // 4] += round(passing * 1e6)
            seconds -= passing
            self.core.run()
        return self._take_sent()

    def _take_sent(self) -> bytes:
        sent = bytes(self._sent)
        self._sent.clear()
        return sent

    def _check_set_up(self) -> None:
        """Without any one of these, the real board would stay silent."""
        needs = {
            "start the crystal": self._crystal_runs,
            "select pins 24 and 25": (self._settings.get(PSELTXD), self._settings.get(PSELRXD)) == (24, 25),
            "set 115200 baud": self._settings.get(BAUDRATE) == 0x01D7E000,
            "enable the UART": self._settings.get(ENABLE) == 4,
            "start the UART": self._events[STARTRX // 4] and self._events[STARTTX // 4],
            "let the UART wake it": self._events[INTENSET // 4] & self._enabled_interrupts & 1 << UART_IRQ,
        }
        for need, met in needs.items():
            if not met:
                raise DeviceError(f"the image went to sleep, and did not {need}")

    def _write_nvic(self, uc: object, offset: int, size: int, value: int, data: None) -> None:
        if offset == NVIC_ISER:
            self._enabled_interrupts |= value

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
