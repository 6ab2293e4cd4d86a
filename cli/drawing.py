"""Draws a controller into a file, without replacing anything else by surprise."""

from pathlib import Path

from ..errors import InputError
from ..evolve.circuit.controller import ControllerLike, as_controller
from ..files import PathLike, write_atomically

MARK = "evoflash inspect"  # in the file's metadata; only a file that has it is replaced
_METADATA: dict[str, dict[str, str | None]] = {
    "png": {"Software": MARK},
    "svg": {"Title": MARK, "Date": None},
}


def draw(controller: ControllerLike, path: PathLike) -> Path:
    """Writes a .png or .svg. It replaces only a picture that it wrote itself."""
    file, loaded = Path(path), as_controller(controller)
    kind = file.suffix[1:].lower()
    if kind not in _METADATA:
        raise InputError(f"cannot draw {file}: the name must end in .png or .svg")
    _refuse_a_stranger(file)
    from .network_picture import render

    write_atomically(file, render(loaded, kind, _METADATA[kind]))
    return file


def _refuse_a_stranger(file: Path) -> None:
    marks = f"Software\0{MARK}".encode(), f"<dc:title>{MARK}</dc:title>".encode()
    try:
        if not file.exists():
            return
        if file.is_file():
            with file.open("rb") as stream:
                head = stream.read(2048)
            if any(mark in head for mark in marks):
                return
    except OSError as error:
        raise InputError(f"cannot write {file}: {error.strerror}") from error
    raise InputError(f"{file} exists and was not drawn by evoflash inspect; remove it or choose another name")
