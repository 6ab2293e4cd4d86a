"""Emulates an nRF51, with unicorn's core and evoflash's model of the peripherals."""

from ...common.errors import DeviceError
from .base import Emulator
from .server import ChipServer
lazy from .cortex_m0 import Memory
lazy from .nrf51 import Nrf51


class Unicorn(Emulator):
    def serve(self) -> None:
        if self.machine != "nrf51":
            raise DeviceError(f"unicorn has a model of the nrf51 alone, not of {self.machine!r}")
        ChipServer(Nrf51(self.image.read_bytes(), Memory(*self.memory))).serve_socket()
