"""Writes a starter experiment and the robot that it names."""

from importlib import resources
from pathlib import Path

from ...common.errors import InputError
from ...common.files import PathLike, write_atomically


def init(path: PathLike = "experiment.toml") -> list[Path]:
    """The experiment, then `my_robot.py` beside it. A path that does not end in `.toml` is a folder for both."""
    experiment = Path(path) if Path(path).suffix.lower() == ".toml" else Path(path) / "experiment.toml"
    templates = {experiment: "starter.toml", experiment.with_name("my_robot.py"): "starter_robot.py.in"}
    for file in templates:
        if file.exists() or file.is_symlink():
            raise InputError(f"{file} already exists, so nothing was written; name another folder")
    for file, template in templates.items():
        write_atomically(file, resources.files(__package__).joinpath(template).read_bytes())
    return list(templates)
