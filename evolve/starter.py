"""Writes a starter experiment."""

from importlib import resources
from pathlib import Path

from ..errors import InputError
from ..files import PathLike, write_atomically


def init(path: PathLike = "experiment.toml") -> Path:
    """A path that does not end in `.toml` is a folder to write `experiment.toml` in."""
    file = Path(path) if Path(path).suffix.lower() == ".toml" else Path(path) / "experiment.toml"
    if file.exists():
        raise InputError(f"{file} already exists")
    write_atomically(file, resources.files(__package__).joinpath("starter.toml").read_bytes())
    return file
