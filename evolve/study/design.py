"""The study file: an experiment, the keys to vary, and the seeds."""

import hashlib
import itertools
import json
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from ...common.errors import InputError
from ...common.files import PathLike, suggest
from ...common.schema import Options, validate
from ...common.toml_files import naming_the_file, read_tables
from ..experiment.dotted_keys import (
    Table,
    as_written,
    flattened,
    label,
    nested,
    overridden,
    set_by,
    shown,
)
from ..experiment.experiment import Experiment
from ..robot.reality import Reality
from ..run.evolution import Evolution, single_threaded_blas
from .task_bundle import TaskBundle, pack, portable, sources

MAX_RUNS = 1_000_000
_TABLES = ("task", "reality", "controller", "search")
Seeds = Annotated[int, Field(ge=1, le=MAX_RUNS)]


class _SpecialCase(Options):
    """A `[[case]]` of the file."""

    when: Table
    set: Table


class _Grid(Options):
    title: str = ""
    seeds: Seeds | None = None


class _File(Options):
    title: str = ""
    seeds: Seeds = 10
    compare: str | None = None
    transfer: list[Annotated[int, Field(ge=1)]] = Field(default_factory=list)
    files: list[str] = Field(default_factory=list)
    grid: list[Table] = Field(default_factory=lambda: [Table()], min_length=1)
    case: list[_SpecialCase] = Field(default_factory=list)


class Case(Options):
    """One cell of the grid. Its name comes from its experiment and the task's files, when it is first run."""

    name: str
    title: str = ""  # of its grid
    settings: Table  # the keys that tell it from the other cases
    experiment: Table  # with every default, and no seed
    seeds: int
    # Digests of the keys that the user wrote for it, with the task's files. A folder's case is found by these.
    requests: list[str] = Field(default_factory=list)


class Design(Options):
    title: str
    compare: str | None  # the key whose values a report sets side by side
    transfer: list[int]  # module counts on which each champion is scored too
    cases: list[Case]
    # Whether a task's `recommended_reality` applies. Not in a study begun by 0.2.0, or new cases would not compare.
    takes_reality_advice: bool = False

    @property
    def keys(self) -> list[str]:
        return list(dict.fromkeys(key for case in self.cases for key in case.settings))


@dataclass(frozen=True)
class Study:
    design: Design
    bundle: dict[str, TaskBundle]  # by the name of the case
    folder: Path  # from which its files are found


StudyLike = Mapping[str, Any] | PathLike


def load_study(source: StudyLike, overrides: Sequence[str] = (), stored: Design | None = None) -> Study:
    """Checks every case, so that a mistake shows before the first run.

    A case that is in the `stored` design keeps its name and the defaults that it began with.
    """
    if isinstance(source, Mapping):
        return _study(source, overrides, Path.cwd(), "Study", stored)
    tables = read_tables(source)
    with naming_the_file(source, overrides):
        return _study(tables, overrides, Path(source).resolve().parent, Path(source).stem, stored)


def chosen(design: Design, only: Sequence[str]) -> list[Case]:
    """Each filter reads KEY=VALUE. Filters of one key are alternatives."""
    wanted: dict[str, list[Any]] = {}
    for text in only:
        for key, value in set_by([text]).items():
            wanted.setdefault(key, []).append(value)
    values = [flattened(case.experiment) | case.settings for case in design.cases]
    cases = [case for case, own in zip(design.cases, values, strict=True) if _matches(own, wanted)]
    if not cases:
        raise InputError(f"no case has {' and '.join(only)}; the study varies {', '.join(design.keys)}")
    return cases


def _study(
    source: Mapping[str, Any], overrides: Sequence[str], folder: Path, title: str, stored: Design | None
) -> Study:
    data = overridden(source, overrides)
    if isinstance(data.get("grid"), dict):
        data["grid"] = [data["grid"]]
    if "seed" in data:
        raise InputError("a study takes no seed: `seeds = 30` runs each case on seeds 1 to 30")
    file = validate(_File, data, beside=_TABLES)
    base = as_written({name: data[name] for name in _TABLES if name in data})
    cells = list(_cells(file, base))
    for key in set_by(overrides):
        if any(key in settings for settings, _ in cells):
            raise InputError(f"cannot set {key} for all runs: the grid or a [[case]] sets it")
    everywhere = [base | settings for settings, _ in cells]
    keys = dict.fromkeys(key for settings, _ in cells for key in settings)
    varied = [key for key in keys if len({shown(values.get(key)) for values in everywhere}) > 1]
    if file.compare not in (None, *keys):
        raise InputError(f"compare must name a key of the grid; {suggest(str(file.compare), keys)}")
    cases: dict[str, Case] = {}
    bundle: dict[str, TaskBundle] = {}
    packed = cache(lambda named, read: pack(named, file.files, folder, read))
    earlier, takes_advice = (stored.cases, stored.takes_reality_advice) if stored else ([], True)
    by_request = {request: case for case in earlier for request in case.requests}
    by_name = {case.name: case for case in earlier}
    for values, (settings, grid) in zip(everywhere, cells, strict=True):
        with _naming_the_case(settings):
            tables = nested(written := portable(values, folder))
            if not takes_advice:
                tables["reality"] = Reality().model_dump() | tables.get("reality", {})
            experiment = Experiment.of(tables, folder)
            scenario = experiment.scenario
            used = {*scenario.data_files, *scenario.own_files, *experiment.own_files}
        named, seeds = tuple(sources(experiment, folder)), grid.seeds or file.seeds
        files = packed(named, frozenset(used))
        plain = experiment.to_plain()
        del plain["seed"]
        name, request = _name(plain, files), _digest(written, files.bare_digest)
        if known := by_request.get(request) or _stored_by_0_2(plain, packed(named, frozenset()), by_name):
            name, plain = known.name, known.experiment
        elif name not in cases and name not in by_name:
            with _naming_the_case(settings), single_threaded_blas():
                Evolution(experiment, threads=1).refuse_mistakes()
        requests = cases[name].requests if name in cases else []
        requests += [] if request in requests else [request]
        if name in cases and cases[name].seeds >= seeds:  # grids may overlap
            continue
        full = flattened(plain)
        own = {key: full.get(key, values.get(key)) for key in varied if key in values or key in full}
        cases[name] = Case(
            name=name, title=grid.title, settings=own, experiment=plain, seeds=seeds, requests=requests
        )
        bundle[name] = files
    compare = file.compare or min(varied, key=_rank_to_compare, default=None)
    design = Design(
        title=file.title or title,
        compare=compare,
        transfer=file.transfer,
        cases=[*cases.values()],
        takes_reality_advice=takes_advice,
    )
    return Study(design, bundle, folder)


@contextmanager
def _naming_the_case(settings: Table) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{error} (where {label(settings)})" if settings else str(error)) from error


def _name(plain: Table, files: TaskBundle) -> str:
    return f"{plain['controller']['family'].split(':')[-1]}-{_digest(plain, files.digest)[:10]}"


def _stored_by_0_2(plain: Table, files: TaskBundle, stored: Mapping[str, Case]) -> Case | None:
    """That release stored no requests, and knew of no data files. A spread of 0 is as good as none."""
    spreads = {name: spread for name, spread in plain["reality"]["vary_start"].items() if spread}
    tidied = plain | {"reality": plain["reality"] | {"vary_start": spreads}}
    found = (stored.get(_name(own, files)) for own in (plain, tidied))
    return next((case for case in found if case and not case.requests), None)


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()


def _rank_to_compare(key: str) -> tuple[bool, bool]:
    """Fitness compares best between rivals on one task with one budget."""
    return not key.startswith("controller."), not key.startswith("search.") or key == "search.evaluations"


def _cells(file: _File, base: Table) -> Iterator[tuple[Table, _Grid]]:
    """The keys that the grids and each `[[case]]` set for each case, and its grid's own options."""
    if any("seed" in special.set for special in file.case):
        raise InputError("a [[case]] cannot set the seed")
    unused, runs = dict(enumerate(file.case, 1)), 0
    for grid in file.grid:
        options = validate(_Grid, grid, "grid", beside=_TABLES + tuple(key for key in grid if "." in key))
        axes = _alternatives({key: value for key, value in grid.items() if key not in _Grid.model_fields})
        runs += (options.seeds or file.seeds) * math.prod(map(len, axes.values()))
        if runs > MAX_RUNS:
            raise InputError(f"the grid has more than {MAX_RUNS:,} runs")
        for values in itertools.product(*axes.values()):
            settings = dict(zip(axes, values, strict=True))
            for number, special in enumerate(file.case, 1):
                if _matches(base | settings, _alternatives(special.when)):
                    settings |= as_written(special.set)
                    unused.pop(number, None)
            yield settings, options
    for number, special in unused.items():
        raise InputError(f"[[case]] {number} fits no cell of the grid: {label(flattened(special.when))}")


def _alternatives(table: Table) -> dict[str, list[Any]]:
    axes = {key: value if isinstance(value, list) else [value] for key, value in as_written(table).items()}
    for key, values in axes.items():
        if not values:
            raise InputError(f"{key} has an empty list of values")
    return axes


def _matches(values: Table, wanted: Mapping[str, list[Any]]) -> bool:
    return all(key in values and values[key] in allowed for key, allowed in wanted.items())
