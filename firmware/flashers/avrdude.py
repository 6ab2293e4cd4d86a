"""Flashes an AVR through its serial bootloader."""

from ...common.schema import Options
from ..image import Image
from .base import Flasher


class AvrdudeSettings(Options):
    programmer: str
    part: str
    baud: int


class Avrdude(Flasher):
    program, install = "avrdude", "apt install avrdude"

    avrdude: AvrdudeSettings

    def write(self, image: Image) -> None:
        file, settings = image.file(".hex"), self.avrdude
        chip = ["-c", settings.programmer, "-p", settings.part]
        line = ["-P", self.location.absolute_port(), "-b", str(settings.baud)]
        command = ["avrdude", "-q", *chip, *line, "-D", "-U", f"flash:w:{file.name}:i"]
        self.run(command, file.parent, keeps_port=True)
