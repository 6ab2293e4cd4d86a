"""Draws a controller into a file, without replacing anything else by surprise."""

from pathlib import Path

from ...circuit.controller import ControllerLike, as_controller
from ...common.errors import InputError
from ...common.files import PathLike, write_atomically
lazy from .network import render


def draw(controller: ControllerLike, path: PathLike) -> Path:
    """Writes a .png or .svg. It replaces only a picture that it wrote itself."""
    file, loaded = Path(path), as_controller(controller)
    kind, metadata = picture_format(file, "inspect")
    write_atomically(file, render(loaded, kind, metadata))
    return file


def picture_format(file: Path, command: str) -> tuple[str, dict[str, str | None]]:
    """The kind of file, and metadata that name the command. Only a file that has them may be replaced."""
    kind, mark = file.suffix[1:].lower(), f"evoflash {command}"
    if kind not in ("png", "svg"):
        raise InputError(f"cannot draw {file}: the name must end in .png or .svg")
    _refuse_a_stranger(file, mark)
    return kind, {"Software": mark} if kind == "png" else {"Title": mark, "Date": None}


def _refuse_a_stranger(file: Path, mark: str) -> None:
    marks = f"Software\0{mark}".encode(), f"<dc:title>{mark}</dc:title>".encode()
    try:
        if not file.exists():
            return
        if file.is_file():
            with file.open("rb") as stream:
                head = stream.read(2048)
            if any(own in head for own in marks):
                return
    except OSError as error:
        raise InputError(f"cannot write {file}: {error.strerror}") from error
    raise InputError(f"{file} exists and was not drawn by {mark}; remove it or choose another name")
