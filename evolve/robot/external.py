"""What the tasks that run in another package's simulator have in common."""

from collections.abc import Sequence
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import ClassVar, Self

from ...common.errors import InputError
from .task import Body, SimulatedRobot, Simulation, Task


class ExternalTask(Task):
    extra: ClassVar[str]  # the optional dependency, which has the name of the package it installs
    selects_in_rounds: ClassVar[bool] = False  # see `run/judging.py`

    def settled(self, argument: str, folder: Path, trusted: bool) -> Self:
        """The task with all that it takes from outside its table. `argument` follows the colon in its name.

        Its files are found from `folder`. A table that is not `trusted` must cause no code to run.
        """
        return self

    def companions(self) -> list[SimulatedRobot]:
        """Other bodies that a controller must also drive. Evolution counts its worst; reports, `robot` alone."""
        return []

    def stand_in(self) -> Body | str | None:
        """A quicker copy of the robot to train on, or what keeps this one from having any; None if none is sought."""
        return None

    def measured(self, simulations: Sequence[Simulation]) -> dict[str, float]:
        """Figures to report beside the fitness, from the simulations that ran its trials."""
        return {}

    def files(self) -> list[Path]:
        """Those that the simulator reads."""
        return []

    def facts(self) -> dict[str, str]:
        """What a controller must remember of the simulator beside its files, by a name for messages."""
        return {}

    def as_in_0_2(self) -> Self | None:
        """The task as that release scored it, if a mend has changed it. It serves to recognise a stored run."""
        return None

    @classmethod
    def simulator_version(cls) -> str:
        return f"{cls.extra} {version(cls.extra)}"

    @classmethod
    def require_extra(cls) -> None:
        if find_spec(cls.extra) is None:
            raise InputError(f"this task needs the package {cls.extra}: pip install 'evoflash[{cls.extra}]'")
