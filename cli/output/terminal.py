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
from ...common.text import printable
lazy from ...common.files import spreadsheet_text
lazy from ...evolve.analysis.evaluate import Evaluation
lazy from ...evolve.run.resumable import EvolveResult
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
            with suppress(OSError):  # a closed log must not end the work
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
        sys.stdout.reconfigure(encoding="utf-8")  # a saved table keeps its names, whatever the console has
    csv.writer(sys.stdout, lineterminator="\n").writerow(map(spreadsheet_text, header))
    line = ",".join(["%d"] * len(header)) + "\n"
    for first in range(0, len(rows), _ROWS_PRINTED_AT_ONCE):
        block = rows[first : first + _ROWS_PRINTED_AT_ONCE]
        sys.stdout.write(line * len(block) % tuple(block.ravel().tolist()))


def evaluation(result: Evaluation, as_json: bool) -> None:
    show(asdict(result), [("fitness", repr(result.fitness))], as_json)


def evolution(result: EvolveResult, as_json: bool) -> None:
    show(evolution_data(result), [*evolution_lines(result), *file_lines([result.path])], as_json)


def validation(result: HilResult, reports: Sequence[Path], as_json: bool) -> None:
    show(asdict(result) | {"files": reports}, [*summary_lines(result), *file_lines(reports)], as_json)


def _list_lines(label: str, items: Sequence[object]) -> Lines:
    return [("" if index else label, str(item)) for index, item in enumerate(items)]


def file_lines(paths: Sequence[Path]) -> Lines:
    return _list_lines("wrote", paths)


def evolution_data(result: EvolveResult) -> dict[str, Any]:
    keys = (
        "fitness",
        "nudged_fitness",
        "solved",
        "evaluations",
        "module_steps",
        "non_finite",
        "seconds",
        "notes",
    )
    return {key: getattr(result, key) for key in keys} | {"controller": result.path}


def evolution_lines(result: EvolveResult) -> Lines:
    outcome = f"{result.fitness:.6g}{', solved' if result.solved else ''}"
    lines = [("fitness", f"{outcome} after {result.evaluations:,} evaluations in {result.seconds:.1f} s")]
    if (nudged := result.nudged_fitness) is not None and float(f"{nudged:.4g}") < float(
        f"{result.fitness:.4g}"
    ):
        lines.append(
            ("nudged", f"fitness {nudged:.4g} from starts a hair off; reality.vary_start trains for that")
        )
    if result.non_finite:
        lines.append(
            ("not finite", f"{result.non_finite:,} evaluations met a NaN or an infinity, and ranked last")
        )
    return [*lines, *(("note", printable(note)) for note in result.notes)]
