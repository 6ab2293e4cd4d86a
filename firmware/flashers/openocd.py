"""Flashes a chip with OpenOCD."""

from pydantic import Field

from ..image import Image
from .base import Flasher


class Openocd(Flasher):
    program, install = "openocd", "apt install openocd"
    uses_probe = True

    openocd_scripts: list[str] = Field(min_length=1)

    def write(self, image: Image) -> None:
        file, words = image.file(".hex"), ["openocd", "-s", str(self.board.folder)]
        words += [word for script in self.openocd_scripts for word in ("-f", script)]
        for server in ("gdb", "tcl", "telnet"):
            words += ["-c", f"{server}_port disabled"]
        words += ["-c", f"adapter serial {self.probe}", "-c", f"program {file.name} verify reset exit"]
        self.run(words, file.parent)
