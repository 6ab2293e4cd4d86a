"""The part of an experiment that scoring needs: the seed, the task and its disturbances."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field

from ...common.errors import InputError
from ...common.schema import Options, validate
from ..engine.physics.base import Physics
from ..engine.physics.choose import physics_of
from ..engine.probes import PROBES, Prober
from ..robot.external import ExternalTask
from ..robot.lint import refuse_unrepeatable
from ..robot.reality import Reality
from ..robot.task import Body, Robot, SimulatedRobot, Task, blaming
from ..user_files.data_files import digests_of, noting_reads
from ..user_files.modules import importing_beside
from ..user_files.source_code import bare_sources
from .catalogue import TASKS, look_up
from .user_classes import load_class, names_a_file, script_of


class Tables(Options):
    seed: int = Field(default=1, ge=0, lt=2**53)
    task: dict[str, Any]
    reality: dict[str, Any] = Field(default_factory=dict)
    controller: dict[str, Any] = Field(default_factory=dict)
    search: dict[str, Any] = Field(default_factory=dict)


class _Engine(Options):
    engine: Literal["compiled", "python"] = "compiled"


@dataclass(frozen=True)
class Scenario:
    seed: int
    task_name: str
    task: Task
    reality: Reality = field(default_factory=Reality)
    engine: str = "compiled"
    folder: Path | None = field(default=None, compare=False)
    sources: Mapping[str, str] = field(default=frozendict(), compare=False, repr=False)  # the user's own code
    data_folder: Path = field(default_factory=Path.cwd, compare=False)
    files_read: set[Path] = field(default_factory=set, compare=False, repr=False)  # by the user's own code
    own_files: frozenset[Path] = field(default=frozenset(), compare=False, repr=False)  # of that code
    arrays_as_in_0_2: bool = False  # only to recognise a run of that release

    @classmethod
    def of(cls, data: Mapping[str, Any], folder: Path | None = None, data_folder: Path | None = None) -> Self:
        """A task's code is found from `folder`. Without one the data is untrusted, and no code is imported.

        A model is found from `data_folder`, which is by default the same.
        """
        tables, read = validate(Tables, data), set[Path]()
        data_folder = (data_folder or folder or Path()).resolve()
        with _importing_own_code(str(tables.task.get("name")).strip(), folder, read) as own_files:
            name, task_class = _task_class(tables.task.get("name"), folder)
            task = validate(task_class.form_for(tables.task), tables.task, "task", beside=["name", "engine"])
            if isinstance(task, ExternalTask):
                task.require_extra()
                task = task.settled(name.partition(":")[2], data_folder, trusted=folder is not None)
        return cls(
            tables.seed,
            name,
            task,
            validate(Reality, tables.reality, "reality"),
            validate(_Engine, tables.task, "task", beside=set(tables.task) - {"engine"}).engine,
            folder,
            bare_sources(own_files, folder.resolve()) if folder else {},
            data_folder,
            read,
            frozenset(own_files),
        )

    @cached_property
    def data_files(self) -> list[Path]:
        """A model first, then what the user's code reads as it loads, makes its robot and begins an episode."""
        if self.sources and not (isinstance(robot := self.robot(), Robot) and self.engine == "compiled"):
            with noting_reads(self.files_read):
                list(Prober(self.physics(robot)).steps(PROBES[0], most=2))
        return [*(self.task.files() if isinstance(self.task, ExternalTask) else []), *sorted(self.files_read)]

    @cached_property
    def data_digests(self) -> dict[str, str]:
        """Taken once, so that an edit during a run is not mistaken for what the run has read."""
        facts = self.task.facts() if isinstance(self.task, ExternalTask) else {}
        return digests_of(self.data_files, self.data_folder) | facts

    def robot(self) -> Body:
        with blaming("task"), self._noting_reads():
            robot = self.task.robot()
        if not isinstance(robot, Robot | SimulatedRobot):
            raise InputError(f"the task's robot() must return a Robot, not {robot!r:.80}")
        return robot

    def physics(self, robot: Body) -> Physics:
        options = {"sources": repr([*self.sources.values()]), "arrays_as_in_0_2": self.arrays_as_in_0_2}
        with self._noting_reads():
            return physics_of(robot, self.reality, compiled=self.engine == "compiled", **options)

    def _noting_reads(self) -> AbstractContextManager[None]:
        return noting_reads(self.files_read) if self.sources else nullcontext()

    def to_plain(self) -> dict[str, Any]:
        return {
            "seed": self.seed,
            "task": {"name": self.task_name, "engine": self.engine, **self.task.model_dump(mode="json")},
            "reality": self.reality.model_dump(mode="json"),
        }


@contextmanager
def _importing_own_code(name: str, folder: Path | None, data_files: set[Path]) -> Iterator[set[Path]]:
    """Gives the user's Python files that the task is made of."""
    if folder is None or (script := script_of(name, folder.resolve())) is None:
        yield set()
        return
    script, root = (
        (script.resolve(), script.resolve().parent) if names_a_file(name) else (script, folder.resolve())
    )
    with importing_beside(script, root) as own_files, noting_reads(data_files):
        yield own_files


def _task_class(name: object, folder: Path | None) -> tuple[str, type[Task]]:
    kind, colon, argument = (part.strip() for part in str(name).partition(":"))
    if colon and kind.lower() == "gymnasium":
        return f"gymnasium:{argument}", look_up(TASKS, kind, "task.name")[1]
    if not (isinstance(name, str) and names_a_file(name.strip())):
        return look_up(TASKS, name, "task.name")
    if folder is None:
        raise InputError(
            f"this controller's task is the Python file {name!r}, which is run only if you name it: "
            "add --task FILE.py:CLASS (from Python, the override task.name=FILE.py:CLASS)"
        )
    task_class = load_class(name.strip(), folder, Task, "task.name")  # type: ignore[type-abstract]
    refuse_unrepeatable(task_class.robot)
    return name.strip(), task_class
