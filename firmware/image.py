"""What a build gives."""

from dataclasses import dataclass
from pathlib import Path

from ..common.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Image:
    """What every kind of board has. `board` is its name in the handshake, and `board_reference` finds it.

    `crc` is the CRC-32 that a board holding this image reports.
    """

    board: str
    board_reference: str
    module: int | None
    flash_bytes: int | None
    ram_bytes: int | None
    controller_hash: str
    build_hash: str
    crc: int

    @property
    def files(self) -> list[Path]:
        """What a flasher takes."""
        raise NotImplementedError

    @property
    def written(self) -> list[Path]:
        """What the build wrote: its files, or the folder that holds them."""
        return [self.files[0].parent]

    def file(self, suffix: str) -> Path:
        """The image in one format, such as ".bin"."""
        for file in self.written:
            if file.suffix == suffix:
                return file
        raise InputError(f"the image for {self.board} has no {suffix} file")

    def summary(self) -> list[tuple[str, str]]:
        """Labelled lines for the user, such as its sizes."""
        raise NotImplementedError
