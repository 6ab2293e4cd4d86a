"""The experiment file: which robot, which controller family, which search."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from pydantic import Field

from ...common.errors import InputError
from ...common.files import PathLike
from ...common.schema import Options, validate
from ...common.toml_files import naming_the_file, read_tables
from ..families.base import Family, VectorFamily
from ..robot.reality import Reality
from ..robot.task import Task, blaming
from ..search.base import Algorithm
from ..user_files.modules import importing_beside
from ..user_files.source_code import bare_sources
from .catalogue import ALGORITHMS, FAMILIES, look_up
from .dotted_keys import Table, as_written, flattened, overridden, set_by
from .scenario import Scenario, Tables
from .user_classes import file_and_class, load_class, names_a_file
from .warm_start import START_KEYS, WarmStart

# Beyond this a full covariance takes as long as the rollouts or longer, and learns no more in a usual budget.
MANY_GENES = 800
_PARTS: dict[str, tuple[str, dict[str, str], type]] = {
    "family": ("controller.family", FAMILIES, Family),
    "search": ("search.algorithm", ALGORITHMS, Algorithm),
}
FILE_KEYS = ("controller.family", "search.algorithm", "search.start_from")  # besides the task's


class _Budget(Options):
    evaluations: int = Field(default=20_000, ge=1, le=10**12)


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
    # The user's own code of the "family" and of the "search", and its files.
    sources: Mapping[str, Mapping[str, str]] = field(default=frozendict(), compare=False, repr=False)
    own_files: frozenset[Path] = field(default=frozenset(), compare=False, repr=False)

    @classmethod
    def of(cls, data: Mapping[str, Any], folder: Path | None = None) -> Self:
        scenario = Scenario.of(data, folder)
        tables = validate(Tables, data)
        scenario = replace(scenario, reality=_reality(tables.reality, scenario.task))
        if start := WarmStart.of(tables.search, folder):
            tables = tables.model_copy(update={"controller": start.controller_table(tables.controller)})
        controller, search = _with_recommendations(tables, scenario.task)
        own_code: dict[str, frozenset[Path]] = {}
        family_name, family_class = _find("family", controller.get("family", "mlp"), folder, own_code)
        family = validate(family_class, controller, "controller", beside=["family"])
        chosen = search["algorithm"] if "algorithm" in search else _default_search(family, scenario)
        algorithm_name, algorithm_class = _find("search", chosen, folder, own_code)
        defaults = family_class.search_defaults if algorithm_name == family_class.default_search else {}
        others = ["algorithm", "evaluations", *START_KEYS]
        algorithm = validate(algorithm_class, {**defaults, **search}, "search", beside=others)
        budget = validate(_Budget, search, "search", beside=set(search) - {"evaluations"}).evaluations
        written = [key for key, value in as_written(data).items() if value is not None]
        written += [f"search.{key}" for key in START_KEYS if start]  # the start's content is the user's too
        sources = {
            part: bare_sources(files, (folder or Path()).resolve()) for part, files in own_code.items()
        }
        files = frozenset[Path]().union(*own_code.values())
        parts = (scenario, family_name, family, algorithm_name, algorithm, budget, start)
        return cls(*parts, frozenset(written), sources, files)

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


def _reality(written: Table, task: Task) -> Reality:
    """A stored table has every key that is always stored, and is taken as it is. Any other joins the advice."""
    own = validate(Reality, written, "reality")
    if written.keys() >= Reality().model_dump().keys():
        return own
    with blaming("task"):
        advice = dict(task.recommended_reality())
        starts = advice.get("vary_start", {})
        if starts and (written.get("vary_start") == {} or own.vary_start.keys() & starts):
            advice.pop("trials", None)  # they were advised for the task's own spread
        spreads = {
            key: advice.get(key, {}) | getattr(own, key)
            for key in ("vary_params", "vary_start")
            if written.get(key) != {}
        }
    return validate(Reality, advice | written | spreads, "reality")


def _with_recommendations(tables: Tables, task: Task) -> tuple[Table, Table]:
    """A task's settings suit its own choice of family and algorithm only. The user's keys win."""
    if "family" in tables.controller:
        return tables.controller, tables.search
    with blaming("task"):
        advice = task.recommended()
    if not (isinstance(advice, tuple) and [type(part) for part in advice] == [dict, dict]):
        raise InputError(f"the task's recommended() must return two dicts, not {advice!r:.80}")
    return advice[0] | tables.controller, ({} if "algorithm" in tables.search else advice[1]) | tables.search


def _find(part: str, name: Any, folder: Path | None, own_code: dict[str, frozenset[Path]]) -> tuple[str, Any]:
    """The proper name and the class of a family or a search. A user's files are noted in `own_code`."""
    key, built_in, base = _PARTS[part]
    if not names_a_file(name):
        return look_up(built_in, name, key)
    script = ((folder or Path()) / file_and_class(name.strip())[0]).resolve()
    with importing_beside(script, script.parent, with_the_last=True) as files:
        found: type = load_class(name.strip(), folder or Path(), base, key)
    own_code[part] = frozenset(files)
    return name.strip(), found


def _default_search(family: Family, scenario: Scenario) -> str:
    if isinstance(family, VectorFamily):
        with suppress(Exception):  # the run meets it again, and a check can go on to name its cause
            robot = scenario.robot()
            interface = family.interface(robot.sensors, robot.actuators, robot.messages)
            space = family.space(interface)
            if space.search or space.size > MANY_GENES:
                return space.search or "sep-cma-es"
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
        if "parts" in tables and "task" not in tables:
            raise InputError(
                "this is a body file; name it as task.file in an experiment, as `init --body` shows"
            )
        home = Path(source).resolve().parent
        folder = Path.cwd() if "task.name" in set_by(overrides) else home
        return _overridden_experiment(tables, overrides, home, folder)


def _overridden_experiment(
    data: Mapping[str, Any], overrides: Sequence[str], home: Path | None, folder: Path | None
) -> Experiment:
    """A file is found from `home`, or from the current folder if an override names it."""
    changed, set_keys = overridden(data, overrides), set_by(overrides)
    for key in FILE_KEYS:
        table, leaf = key.split(".")
        name = flattened(changed).get(key)
        if isinstance(name, str) and (leaf == "start_from" or names_a_file(name)):
            place = Path.cwd() if key in set_keys else home
            if place and folder and place != folder:
                changed[table][leaf] = Path(os.path.relpath(place / name, folder)).as_posix()
    if "search.start_from" in set_keys:
        changed["search"]["start_digest"] = set_keys.get("search.start_digest")
    return Experiment.of(changed, folder)
