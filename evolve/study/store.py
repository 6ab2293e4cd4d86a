"""A study's folder: its design, a journal with a line for each run, the controllers, and the tidy table."""

import csv
import hashlib
import io
import itertools
import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ...common.errors import InputError
from ...common.files import parse_versioned, read_text, spreadsheet_text, write_atomically
from ...common.schema import validate
from ..experiment.dotted_keys import shown
from ..run.output_folder import STUDY
from .design import Case, Design

JOURNAL, TABLE, CONTROLLERS = "runs.jsonl", "results.csv", "controllers"
SPARE_TABLE = "results-latest.csv"
FORMAT_VERSION = 2
_MEASURES = ("fitness", "solved", "evaluations", "module_steps", "cpu_seconds")


class Run(BaseModel):
    """One seed of one case. It failed if it has an error."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    case: str
    seed: int
    error: str = ""
    fitness: float | None = None
    solved: bool | None = None
    evaluations: int | None = None
    module_steps: int | None = None
    cpu_seconds: float | None = None
    hash: str = ""
    transfer: dict[int, float | None] = Field(default_factory=dict)  # None: the task refused that count
    records: list[tuple[int, float]] = Field(default_factory=list)
    versions: dict[str, str] = Field(default_factory=dict)

    @property
    def controller(self) -> str:
        """From the study's folder."""
        return "" if self.error else f"{CONTROLLERS}/{self.case}-{self.seed}.json"


Runs = dict[tuple[str, int], Run]


def save_design(folder: Path, design: Design) -> None:
    document = {"format": "evoflash-study", "version": FORMAT_VERSION, **design.model_dump(mode="json")}
    write_atomically(folder / STUDY, json.dumps(document) + "\n")


def load_design(folder: Path) -> Design:
    fields = parse_versioned(read_text(folder / STUDY), folder / STUDY, "study", FORMAT_VERSION)
    try:
        return validate(Design, fields)
    except InputError as error:
        raise InputError(f"{folder / STUDY}: {error}") from error


def load_runs(folder: Path) -> Runs:
    """A run's last line counts. A line that a crash cut short does not, so that run is done again."""
    runs: Runs = {}
    try:
        with suppress(FileNotFoundError), (folder / JOURNAL).open("rb") as journal:
            for line in journal:
                with suppress(ValidationError):
                    run = Run.model_validate_json(line)
                    runs[run.case, run.seed] = run
    except OSError as error:
        raise InputError(f"cannot read {folder / JOURNAL}: {error.strerror}") from error
    return runs


def record(folder: Path, run: Run, controller: str | None) -> None:
    """The controller goes first, so that a run in the journal is whole.

    Waiting for the disk would cost milliseconds a run. What a power cut leaves empty or torn is run again.
    """
    try:
        if controller is not None:
            (folder / CONTROLLERS).mkdir(exist_ok=True)
            (folder / run.controller).write_bytes(controller.encode())
        with (folder / JOURNAL).open("a+b") as journal:
            journal.seek(max(journal.tell() - 1, 0))
            mend = b"" if journal.read(1) in (b"", b"\n") else b"\n"
            journal.write(mend + run.model_dump_json().encode() + b"\n")
    except OSError as error:
        raise InputError(f"cannot record a run in {folder}: {error.strerror}") from error


def whole_runs(folder: Path, runs: Runs) -> Runs:
    """Those that succeeded and still have their controllers."""
    files = (folder / CONTROLLERS).glob("*.json")
    present = {f"{CONTROLLERS}/{file.name}" for file in files if file.stat().st_size}
    return {key: run for key, run in runs.items() if run.controller in present}


def runs_of(case: Case, runs: Runs) -> Iterator[Run]:
    return (runs[case.name, seed] for seed in range(1, case.seeds + 1) if (case.name, seed) in runs)


def unused_earlier_table(folder: Path) -> Path:
    names = (folder / f"results-earlier-{number}.csv" for number in itertools.count(1))
    return next(path for path in names if not path.exists())


def refresh_table(folder: Path, design: Design, runs: Runs) -> Path:
    """Gives the table. On Windows a spreadsheet locks the file that it shows, so there is a spare."""
    table, spare = folder / TABLE, folder / SPARE_TABLE
    try:
        _replace_table(table, design, runs)
    except InputError, OSError:
        with suppress(InputError, OSError):  # the journal has every run, so the next call can write the table
            _replace_table(spare, design, runs)
        return spare
    with suppress(OSError):
        if _is_as_written(spare):
            spare.unlink()
            _record_of(spare).unlink()
    return table


def _replace_table(table: Path, design: Design, runs: Runs) -> None:
    """A table that the user has edited is moved aside, not lost."""
    if table.exists() and not _is_as_written(table):
        table.rename(unused_earlier_table(table.parent))
    save_table(table, design, runs)
    write_atomically(_record_of(table), _digest(table))


def _is_as_written(table: Path) -> bool:
    return _record_of(table).exists() and _record_of(table).read_bytes() == _digest(table)


def _record_of(table: Path) -> Path:
    return table.with_name(f".{table.name}.sha256")


def _digest(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).hexdigest().encode()


def save_table(path: Path, design: Design, runs: Runs) -> None:
    """One row for each run of the design that has ended."""
    keys = design.keys
    packages = list(dict.fromkeys(name for run in runs.values() for name in run.versions))
    text = io.StringIO()
    table = csv.writer(text, lineterminator="\r\n")
    head = [*keys, "seed", *_MEASURES, *(f"fitness_{count}_modules" for count in design.transfer)]
    table.writerow(map(_cell, [*head, "error", "controller", "hash", *packages]))
    for case in design.cases:
        settings = [_cell(case.settings.get(key)) for key in keys]
        for run in runs_of(case, runs):
            cells = [run.seed, *(getattr(run, name) for name in _MEASURES)]
            cells += [*map(run.transfer.get, design.transfer), run.error, run.controller, run.hash]
            table.writerow([*settings, *map(_cell, [*cells, *map(run.versions.get, packages)])])
    write_atomically(path, text.getvalue())


def _cell(value: Any) -> str:
    if value is None or value == "":
        return ""
    if type(value) in (int, float):  # most cells, and far quicker than JSON
        return repr(value)
    return spreadsheet_text(value) if isinstance(value, str) else shown(value)
