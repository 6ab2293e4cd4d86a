"""Copies an image to the drive of a DAPLink probe, which names itself in DETAILS.TXT."""

import os
import re
from contextlib import suppress
from pathlib import Path

import psutil

from ...common.errors import DeviceError
from ..image import Image
from .base import Flasher


class Drive(Flasher):
    uses_probe = True

    drive_label: str = "board's"

    def write(self, image: Image) -> None:
        file, drive = image.file(".hex"), self._find_drive()
        try:
            with (drive / file.name).open("wb") as copy:
                copy.write(file.read_bytes())
                copy.flush()
                os.fsync(copy.fileno())
        except OSError as error:
            raise DeviceError(f"cannot copy the image to {drive}: {error.strerror}") from error

    def _find_drive(self) -> Path:
        own_id = re.compile(rf"^Unique ID: {re.escape(self.probe)}\s*$", re.MULTILINE | re.IGNORECASE)
        for partition in psutil.disk_partitions():
            with suppress(OSError):
                if own_id.search(Path(partition.mountpoint, "DETAILS.TXT").read_text(errors="replace")):
                    return Path(partition.mountpoint)
        raise DeviceError(f"no {self.drive_label} drive with the unique ID {self.probe} is mounted")
