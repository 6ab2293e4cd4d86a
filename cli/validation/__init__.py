"""A validation with its reports: JSON, JUnit XML and one self-contained page."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ...errors import EvoflashError
from ...evolve.circuit.controller import ControllerLike
from ...files import PathLike
from ...firmware.outputs import remove_unchanged, write_outputs
from ...hil.harness import HilResult, hil
from .junit import junit
lazy from .page import page

REPORTS = ("hil.json", "hil.xml", "hil.html")
RECORD = ".hil-reports.json"


def hil_with_reports(controller: ControllerLike, out: PathLike, **options: Any) -> HilResult:
    """`hil`, with its reports and any trace in `out`. However it ends, no earlier PASS is left there."""
    folder = Path(out)
    # First, since one edited report makes every write refuse, which would leave the others as they were.
    remove_unchanged((folder / name for name in REPORTS), folder / RECORD)
    _write(HilResult(failure="the validation did not finish"), folder)
    try:
        result = hil(controller, **{"traces": folder, **options})
    except EvoflashError as error:
        _write(HilResult(failure=str(error)), folder)
        raise
    _write(result, folder)
    return result


def _write(result: HilResult, folder: Path) -> None:
    texts = json.dumps(asdict(result), indent=1, allow_nan=False) + "\n", junit(result), page(result)
    files = {folder / name: text.encode(errors="replace") for name, text in zip(REPORTS, texts, strict=True)}
    write_outputs(files, folder / RECORD)
