"""A study's folder: its design, a journal with a line for each run, the controllers, and the tidy table."""

import csv
import io
import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ...common.errors import InputError
from ...common.files import (
    explaining,
    parse_versioned,
    read_text,
    spreadsheet_text,
)
from ...common.owned_files import Record, content_of, digest, move_aside
from ...common.toml_files import validate_table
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
    _study_record(folder).write_moving_aside({folder / STUDY: f"{json.dumps(document)}\n".encode()})


def load_design(folder: Path) -> Design:
    fields = parse_versioned(read_text(folder / STUDY), folder / STUDY, "study", FORMAT_VERSION)
    return validate_table(Design, fields, folder / STUDY)


def load_runs(folder: Path) -> Runs:
    """A run's last line counts. A line that a crash cut short does not, so that run is done again."""
    runs: Runs = {}
    file = folder / JOURNAL
    with explaining(f"cannot read {file}"), suppress(FileNotFoundError), file.open("rb") as journal:
        for line in journal:
            with suppress(ValidationError):
                run = Run.model_validate_json(line)
                runs[run.case, run.seed] = run
    return runs


def record(folder: Path, run: Run, controller: str | None) -> None:
    """The controller goes first, so that a run in the journal is whole.

    Waiting for the disk would cost milliseconds a run. What a power cut leaves empty or torn is run again.
    A controller is seldom written twice, so it needs no record: whatever is in its way is moved aside.
    """
    with explaining(f"cannot record a run in {folder}"):
        if controller is not None:
            file, content = folder / run.controller, controller.encode()
            file.parent.mkdir(exist_ok=True)
            if file.exists(follow_symlinks=False) and content_of(file) not in (b"", content):
                move_aside(file)
            file.write_bytes(content)
        with (folder / JOURNAL).open("a+b") as journal:
            journal.seek(max(journal.tell() - 1, 0))
            mend = b"" if journal.read(1) in (b"", b"\n") else b"\n"
            journal.write(mend + run.model_dump_json().encode() + b"\n")


def whole_runs(folder: Path, runs: Runs) -> Runs:
    """Those that succeeded and still have their controllers."""
    files = (folder / CONTROLLERS).glob("*.json")
    present = {f"{CONTROLLERS}/{file.name}" for file in files if file.exists() and file.stat().st_size}
    return {key: run for key, run in runs.items() if run.controller in present}


def runs_of(case: Case, runs: Runs) -> Iterator[Run]:
    return (runs[case.name, seed] for seed in range(1, case.seeds + 1) if (case.name, seed) in runs)


def refresh_table(folder: Path, design: Design, runs: Runs) -> Path:
    """Gives the table. On Windows a spreadsheet locks the file that it shows, so there is a spare."""
    table, spare = folder / TABLE, folder / SPARE_TABLE
    written, content = _study_record(folder), table_text(design, runs).encode()
    try:
        written.write_moving_aside({table: content})
    except InputError:
        with suppress(InputError):  # the journal has every run, so the next call can write the table
            written.write_moving_aside({spare: content})
        return spare
    with suppress(InputError):
        written.remove([spare])
    return table


def _study_record(folder: Path) -> Record:
    """Where 0.2.0 has left none, its design counts as evoflash's, and its table if the digest beside it matches."""
    written = Record(folder / ".study.json")
    if not written.files:
        written.adopt(folder / STUDY)
        if content_of(folder / f".{TABLE}.sha256") == digest(content_of(folder / TABLE) or b"").encode():
            written.adopt(folder / TABLE)
    return written


def table_text(design: Design, runs: Runs) -> str:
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
    return text.getvalue()


def _cell(value: Any) -> str:
    if value is None or value == "":
        return ""
    if type(value) in (int, float):  # most cells, and far quicker than JSON
        return repr(value)
    return spreadsheet_text(value) if isinstance(value, str) else shown(value)
