"""What the tasks that run in another package's simulator have in common."""

from importlib.util import find_spec
from pathlib import Path
from typing import ClassVar, Self

from ...errors import InputError
from .task import SimulatedRobot, Task


class ExternalTask(Task):
    extra: ClassVar[str]  # the optional dependency, which has the name of the package it installs

    def settled(self, argument: str, folder: Path | None) -> Self:
        """The task with all that it takes from outside its table. `argument` follows the colon in its name.

        `folder` is the experiment's. Without one the table is a stranger's, and must cause no code to run.
        """
        return self

    def companions(self) -> list[SimulatedRobot]:
        """Other bodies that a controller must also drive. Evolution counts its worst; reports, `robot` alone."""
        return []

    @classmethod
    def require_extra(cls) -> None:
        if find_spec(cls.extra) is None:
            raise InputError(f"this task needs the package {cls.extra}: pip install 'evoflash[{cls.extra}]'")
