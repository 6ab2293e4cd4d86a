"""Writes a starter experiment and the robot that it names."""

from importlib import resources
from pathlib import Path

from ...common.errors import InputError
from ...common.files import PathLike, write_atomically


def init(path: PathLike = "experiment.toml", *, body: bool = False) -> list[Path]:
    """The experiment, then `my_robot.py` or `body.toml` beside it. A path that does not end in `.toml` is a folder."""
    experiment = Path(path) if Path(path).suffix.lower() == ".toml" else Path(path) / "experiment.toml"
    templates = {experiment: "starter.toml", experiment.with_name("my_robot.py"): "starter_robot.py.in"}
    if body:
        if experiment.name.lower() == "body.toml":
            raise InputError(
                f"{experiment} is where the body goes; name the experiment, or a folder for both"
            )
        templates = {
            experiment: "starter_steered.toml",
            experiment.with_name("body.toml"): "starter_body.toml",
        }
    for file in templates:
        if file.exists() or file.is_symlink():
            raise InputError(f"{file} already exists, so nothing was written; name another folder")
    for file, template in templates.items():
        write_atomically(file, resources.files(__package__).joinpath(template).read_bytes())
    return list(templates)
