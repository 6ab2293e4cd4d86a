"""Emulates an AVR with simavr."""

from pathlib import Path

from ..avr import BOOT_SECONDS, Avr
from .base import Emulator
from .server import ChipServer


class Simavr(Emulator):
    install = "apt install gcc libsimavr-dev libelf-dev"
    has_bootloader = counts_cycles = True

    @classmethod
    def is_installed(cls) -> bool:
        """simavr is a library, which a small runner is compiled against."""
        return any(Path(root, "include/simavr/sim_avr.h").is_file() for root in ("/usr", "/usr/local"))

    def serve(self) -> None:
        chip = Avr(self.image.read_bytes(), self.machine, self.bootloader)
        if self.bootloader:  # avrdude wants a terminal, and opening it resets the chip as DTR does on an Uno
            ChipServer(chip).serve_pty(reset=chip.reset)
        else:
            chip.elapse(BOOT_SECONDS)
            ChipServer(chip).serve_socket()
