"""Keeps a folder of images to one controller, whichever boards and modules they are for."""

from collections.abc import Mapping
from pathlib import Path

from ..common.leftovers import leftover_images, remove_all
from ..common.owned_files import IMAGE_RECORD_SUFFIX, Record


def write_image(files: Mapping[Path, bytes], folder: Path, board: str, controller_hash: str) -> None:
    """Also removes what only the board's last image had, such as a hook file."""
    record = Record(folder / f"{board}{IMAGE_RECORD_SUFFIX}")
    record.write(files, controller_hash)
    record.remove(record.files.keys() - files.keys())


def remove_other_images(folder: Path, controller_hash: str) -> None:
    remove_all(leftover_images(folder, controller_hash), folder)
