"""Writes pictures that the user names, each with a stamp."""

from pathlib import Path

from ...circuit.controller import ControllerLike, as_controller
from ...common.errors import InputError
from ...common.files import PathLike, write_atomically
from ...common.owned_files import check_stamp, content_of, move_aside, stamped, stamped_png
lazy from .network import render

_MARKS_OF_0_2_0 = (b"Software\0evoflash ", b"<dc:title>evoflash ")  # they cannot show an edit


def draw(controller: ControllerLike, path: PathLike) -> Path:
    """Writes a .png or .svg. It replaces only an unedited picture of evoflash's."""
    file, loaded = Path(path), as_controller(controller)
    return save_picture(file, render(loaded, prepare_picture(file)))


def prepare_picture(file: Path) -> str:
    """Gives the format. Refuses a wrong name, and a user's file in that place."""
    kind = file.suffix[1:].lower()
    if kind not in ("png", "svg"):
        raise InputError(f"cannot draw {file}: the name must end in .png or .svg")
    if any(mark in (content_of(file) or b"")[:2048] for mark in _MARKS_OF_0_2_0):
        move_aside(file)
    check_stamp(file)
    return kind


def save_picture(file: Path, picture: bytes) -> Path:
    if file.suffix.lower() == ".png":
        write_atomically(file, stamped_png(picture))
    else:  # the stamp's line has the XML declaration, so Matplotlib's goes
        write_atomically(file, stamped("\n".join(picture.decode().splitlines()[1:]), file.name.lower()))
    return file
