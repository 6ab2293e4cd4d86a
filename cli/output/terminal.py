"""What the commands print: results on standard output, progress on standard error."""

import csv
import io
import json
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, redirect_stdout, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

lazy import numpy as np
lazy from numpy.typing import NDArray
lazy from rich import progress as bars
lazy from rich.console import Console

from ...common.progress import Progress
lazy from ...common.files import spreadsheet_text
lazy from ...hil.validate.result import HilResult
lazy from ...reports.validation.summary import summary_lines

Lines = Sequence[tuple[str, str]]
_SECONDS_BETWEEN_LOG_LINES = 5.0
_ROWS_PRINTED_AT_ONCE = 4096


def show(data: Mapping[str, Any], lines: Lines, as_json: bool) -> None:
    if as_json:
        print(json.dumps(data, default=str, allow_nan=False), flush=True)
        return
    width = max(len(label) for label, _ in lines)
    for label, text in lines:
        print(f"{label:<{width}}  {text}")


@contextmanager
def progress() -> Iterator[Progress]:
    """A bar on a terminal, and a line now and then in a log. What a task prints meanwhile goes there too."""
    with redirect_stdout(sys.stderr), _bar() if sys.stderr.isatty() else nullcontext(_Log()) as report:
        yield report


@contextmanager
def _bar() -> Iterator[Progress]:
    note_column = bars.TextColumn("{task.fields[note]}", markup=False)
    columns = (*bars.Progress.get_default_columns(), note_column)
    with bars.Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=4) as bar:
        stages = {"starting": bar.add_task("starting (a first run compiles)", total=None, note="")}

        def report(stage: str, done: int = 0, total: int | None = None, note: str = "") -> None:
            if stage not in stages:
                bar.remove_task(stages.popitem()[1])
                stages[stage] = bar.add_task(stage, total=total, completed=done, note=note)
            bar.update(stages[stage], completed=done, note=note)

        yield report


class _Log:
    def __init__(self) -> None:
        self._stage, self._due = "", 0.0

    def __call__(self, stage: str, done: int = 0, total: int | None = None, note: str = "") -> None:
        if stage != self._stage or time.monotonic() >= self._due:
            self._stage, self._due = stage, time.monotonic() + _SECONDS_BETWEEN_LOG_LINES
            count = f"{done:,} of {total:,}" if total else ""
            with suppress(OSError):  # go on working if standard error is closed
                print("  ".join(part for part in (stage, count, note) if part), file=sys.stderr)


def files(paths: Sequence[Path], as_json: bool) -> None:
    show({"files": paths}, file_lines(paths), as_json)


def port(url: str, as_json: bool) -> None:
    print(json.dumps({"port": url}) if as_json else url, flush=True)


def table(header: Sequence[str], rows: NDArray[np.int32], as_json: bool) -> None:
    if as_json:
        show({"channels": header, "rows": rows.tolist()}, (), as_json)
        return
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8")  # a redirected table is UTF-8, whatever the console has
    csv.writer(sys.stdout, lineterminator="\n").writerow(map(spreadsheet_text, header))
    line = ",".join(["%d"] * len(header)) + "\n"
    for first in range(0, len(rows), _ROWS_PRINTED_AT_ONCE):
        block = rows[first : first + _ROWS_PRINTED_AT_ONCE]
        sys.stdout.write(line * len(block) % tuple(block.ravel().tolist()))


def validation(result: HilResult, reports: Sequence[Path], as_json: bool) -> None:
    show(asdict(result) | {"files": reports}, [*summary_lines(result), *file_lines(reports)], as_json)


def file_lines(paths: Sequence[Path]) -> Lines:
    return [("" if index else "wrote", str(path)) for index, path in enumerate(paths)]
