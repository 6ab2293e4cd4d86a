"""A validation with its reports: JSON, JUnit XML and one self-contained page."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ...circuit.controller import ControllerLike
from ...common.errors import EvoflashError
from ...common.files import PathLike
from ...common.leftovers import leftovers_recorded_in, remove_unedited
from ...common.owned_files import Record
lazy from ...hil.validate.harness import hil
lazy from ...hil.validate.result import HilResult
lazy from .junit import junit
lazy from .page import page

REPORTS = ("hil.json", "hil.xml", "hil.html")
RECORD, TRACE_RECORD = ".hil-reports.json", ".hil-traces.json"


def hil_with_reports(controller: ControllerLike, out: PathLike, **options: Any) -> HilResult:
    """`hil`, with its reports and any trace in `out`. However it ends, no earlier PASS is left there."""
    folder = Path(out)
    _fail(folder, "the validation did not finish")
    try:
        result = hil(controller, **{"traces": folder, **options})
    except EvoflashError as error:
        _fail(folder, str(error))
        raise
    _write(result, folder)
    keep_trace(result, folder)
    return result


def withdraw_reports(folder: Path, cause: str) -> None:
    """Turns the reports in a folder, if it has any, into failing ones."""
    if (folder / RECORD).is_file():
        _fail(folder, cause)


def keep_trace(result: HilResult, folder: Path) -> None:
    """Removes other controllers' traces, and records this one's so that it can be removed in its turn."""
    remove_unedited(leftovers_recorded_in([folder / TRACE_RECORD], result.controller_hash), folder)
    if result.trace:
        Record(folder / TRACE_RECORD).adopt(folder / Path(result.trace).name, result.controller_hash)


def _fail(folder: Path, cause: str) -> None:
    # Remove the reports first: an edited one makes the write refuse, which would leave the others' PASS.
    Record(folder / RECORD).remove(folder / name for name in REPORTS)
    _write(HilResult(failure=cause), folder)


def _write(result: HilResult, folder: Path) -> None:
    texts = json.dumps(asdict(result), indent=1, allow_nan=False) + "\n", junit(result), page(result)
    files = {folder / name: text.encode(errors="replace") for name, text in zip(REPORTS, texts, strict=True)}
    Record(folder / RECORD).write(files, result.controller_hash)
