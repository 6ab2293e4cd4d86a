"""The experiment file: which robot, which controller family, which search."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field

from ...common.errors import InputError
from ...common.files import PathLike
from ...common.schema import Options, validate
from ...common.toml_files import naming_the_file, read_tables
from ..engine.physics.base import Physics
from ..engine.physics.choose import physics_of
from ..families.base import Family, VectorFamily
from ..robot.external import ExternalTask
from ..robot.reality import Reality
from ..robot.task import Body, Robot, SimulatedRobot, Task, blaming_the_task
from ..search.base import Algorithm
from ..user_files.data_files import digests_of, noting_reads
from ..user_files.modules import importing_beside
from ..user_files.source_code import bare_sources
from .catalogue import ALGORITHMS, FAMILIES, TASKS, look_up
from .dotted_keys import flattened, overridden, set_by, sets_task_name
from .task_file import load_task_class, names_a_file, script_of
from .warm_start import START_KEYS, WarmStart

# Beyond this a full covariance takes as long as the rollouts or longer, and learns no more in a usual budget.
MANY_GENES = 800


class _Tables(Options):
    seed: int = Field(default=1, ge=0, lt=2**53)
    task: dict[str, Any]
    reality: dict[str, Any] = Field(default_factory=dict)
    controller: dict[str, Any] = Field(default_factory=dict)
    search: dict[str, Any] = Field(default_factory=dict)

    def with_recommendations(self, task: Task) -> Self:
        """A task's settings suit its own choice of family and algorithm only. The user's keys win."""
        if "family" in self.controller:
            return self
        with blaming_the_task():
            advice = task.recommended()
        if not (isinstance(advice, tuple) and [type(part) for part in advice] == [dict, dict]):
            raise InputError(f"the task's recommended() must return two dicts, not {advice!r:.80}")
        controller, search = advice
        search = {} if "algorithm" in self.search else search
        return self.model_copy(
            update={"controller": controller | self.controller, "search": search | self.search}
        )


class _Budget(Options):
    evaluations: int = Field(default=20_000, ge=1, le=10**12)


class _Engine(Options):
    engine: Literal["compiled", "python"] = "compiled"


@dataclass(frozen=True)
class Scenario:
    """The part of an experiment that scoring needs."""

    seed: int
    task_name: str
    task: Task
    reality: Reality = field(default_factory=Reality)
    engine: str = "compiled"
    folder: Path | None = field(default=None, compare=False)
    sources: Mapping[str, str] = field(default=frozendict(), compare=False, repr=False)  # the user's own code
    data_folder: Path = field(default_factory=Path.cwd, compare=False)
    files_read: set[Path] = field(default_factory=set, compare=False, repr=False)  # by the user's own code

    @classmethod
    def of(cls, data: Mapping[str, Any], folder: Path | None = None, data_folder: Path | None = None) -> Self:
        """A task's code is found from `folder`. Without one the data is untrusted, and no code is imported.

        A model is found from `data_folder`, which is by default the same.
        """
        tables, read = validate(_Tables, data), set[Path]()
        data_folder = (data_folder or folder or Path()).resolve()
        with _importing_own_code(str(tables.task.get("name")).strip(), folder, read) as own_files:
            name, task_class = _task_class(tables.task.get("name"), folder)
            task = validate(task_class, tables.task, "task", beside=["name", "engine"])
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
        )

    def data_files(self) -> list[Path]:
        """Complete once `robot` has been called. A model comes first."""
        return [*(self.task.files() if isinstance(self.task, ExternalTask) else []), *sorted(self.files_read)]

    @cached_property
    def data_digests(self) -> dict[str, str]:
        """Taken once, so that an edit during a run is not mistaken for what the run has read."""
        return digests_of(self.data_files(), self.data_folder)

    def robot(self) -> Body:
        with blaming_the_task(), noting_reads(self.files_read) if self.sources else nullcontext():
            robot = self.task.robot()
        if not isinstance(robot, Robot | SimulatedRobot):
            raise InputError(f"the task's robot() must return a Robot, not {robot!r:.80}")
        return robot

    def physics(self, robot: Body) -> Physics:
        sources = repr([*self.sources.values()])
        return physics_of(robot, self.reality, compiled=self.engine == "compiled", sources=sources)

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
    return name.strip(), load_task_class(name.strip(), folder)


@dataclass(frozen=True)
class Experiment:
    scenario: Scenario
    family_name: str
    family: Family
    algorithm_name: str
    algorithm: Algorithm
    evaluations: int
    start: WarmStart | None = None
    written: frozenset[str] = field(default=frozenset(), compare=False)  # the user's own keys, dotted

    @classmethod
    def of(cls, data: Mapping[str, Any], folder: Path | None = None) -> Self:
        scenario = Scenario.of(data, folder)
        tables = validate(_Tables, data)
        if "vary_start" not in tables.reality:
            with blaming_the_task():
                reality = scenario.task.recommended_reality() | tables.reality
            scenario = replace(scenario, reality=validate(Reality, reality, "reality"))
        if start := WarmStart.of(tables.search, folder):
            tables = tables.model_copy(update={"controller": start.controller_table(tables.controller)})
        tables = tables.with_recommendations(scenario.task)
        family_name, family_class = look_up(
            FAMILIES, tables.controller.get("family", "mlp"), "controller.family"
        )
        family = validate(family_class, tables.controller, "controller", beside=["family"])
        chosen = (
            tables.search["algorithm"] if "algorithm" in tables.search else _default_search(family, scenario)
        )
        algorithm_name, algorithm_class = look_up(ALGORITHMS, chosen, "search.algorithm")
        defaults = family_class.search_defaults if algorithm_name == family_class.default_search else {}
        written = [key for key, value in flattened(data).items() if value is not None]
        written += [f"search.{key}" for key in START_KEYS if start]  # the start's content is the user's too
        return cls(
            scenario,
            family_name,
            family,
            algorithm_name,
            validate(
                algorithm_class,
                {**defaults, **tables.search},
                "search",
                beside=["algorithm", "evaluations", *START_KEYS],
            ),
            validate(
                _Budget, tables.search, "search", beside=set(tables.search) - {"evaluations"}
            ).evaluations,
            start,
            frozenset(written),
        )

    def to_plain(self) -> dict[str, Any]:
        """With every default written out, so that it keeps its meaning if a default changes."""
        return {
            **self.scenario.to_plain(),
            "controller": {"family": self.family_name, **self.family.model_dump(mode="json")},
            "search": {
                "algorithm": self.algorithm_name,
                "evaluations": self.evaluations,
                **self.algorithm.model_dump(mode="json"),
                **(self.start.to_plain() if self.start else {}),
            },
        }


def _default_search(family: Family, scenario: Scenario) -> str:
    if isinstance(family, VectorFamily):
        with suppress(InputError):  # the run meets it again, and a check can go on to name its cause
            robot = scenario.robot()
            interface = family.interface(robot.sensors, robot.actuators, robot.messages)
            if family.space(interface).size > MANY_GENES:
                return "sep-cma-es"
    return family.default_search


ExperimentLike = Experiment | Mapping[str, Any] | PathLike


def load_experiment(source: ExperimentLike, overrides: Sequence[str] = ()) -> Experiment:
    """From a TOML file or the same data as a mapping. An override reads like `task.modules=5`."""
    if isinstance(source, Experiment):
        if not overrides:
            return source
        home = source.scenario.folder
        changed = _overridden_experiment(source.to_plain(), overrides, home, home)
        return replace(changed, written=source.written.union(set_by(overrides)))
    if isinstance(source, Mapping):
        return _overridden_experiment(source, overrides, Path.cwd(), Path.cwd())
    tables = read_tables(source)
    with naming_the_file(source, overrides):
        home = Path(source).resolve().parent
        folder = Path.cwd() if sets_task_name(overrides) else home
        return _overridden_experiment(tables, overrides, home, folder)


def _overridden_experiment(
    data: Mapping[str, Any], overrides: Sequence[str], home: Path | None, folder: Path | None
) -> Experiment:
    """A start file is found from `home`, or from the current folder if an override names it."""
    changed = overridden(data, overrides)
    search, set_keys = changed.get("search"), set_by(overrides)
    if isinstance(search, dict) and isinstance(name := search.get("start_from"), str):
        if "search.start_from" in set_keys:
            home, search["start_digest"] = Path.cwd(), set_keys.get("search.start_digest")
        if home and folder and home != folder:
            search["start_from"] = Path(os.path.relpath(home / name, folder)).as_posix()
    return Experiment.of(changed, folder)
