"""Flashes an Arm chip with pyOCD."""

from ..image import Image
from .base import Flasher


class Pyocd(Flasher):
    program, install = "pyocd", "pip install pyocd"
    uses_probe = True

    pyocd_target: str

    def write(self, image: Image) -> None:
        file, chip = image.file(".hex"), [f"--target={self.pyocd_target}", f"--uid={self.probe}"]
        self.run(["pyocd", "load", "--no-wait", *chip, file.name], file.parent)
