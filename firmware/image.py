"""What a build gives."""

from dataclasses import dataclass
from pathlib import Path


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


@dataclass(frozen=True, kw_only=True)
class NativeImage(Image):
    """`ram_bytes` includes `stack_bytes`, an upper bound."""

    flash_bytes: int
    ram_bytes: int
    optimize: str
    compiler: str
    elf: Path
    hex: Path
    bin: Path
    stack_bytes: int
    flash_capacity: int
    ram_capacity: int

    @property
    def files(self) -> list[Path]:
        return [self.hex]
