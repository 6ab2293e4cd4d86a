"""One self-contained HTML page about a run or a study."""

import warnings
from dataclasses import dataclass
from pathlib import Path

lazy from matplotlib import rc_context

from ...common.errors import InputError
from ...common.files import PathLike
from ...common.owned_files import record_outputs
from ...common.progress import Progress, silent
from ...evolve.run.output_folder import BEST_SO_FAR, CONTROLLER, PAGE_RECORD, STUDY
lazy from .champions import Champions
lazy from .page import Page
lazy from .run_page import describe as describe_run
lazy from .study_page import describe as describe_study  # loads SciPy's statistics, which is slow


@dataclass(frozen=True)
class ReportResult:
    page: Path
    figures: list[Path]
    left_out: list[str]  # each with its reason


def report(
    folder: PathLike, *, task: str | None = None, brief: bool = False, progress: Progress = silent
) -> ReportResult:
    """Writes `report.html` and `report-figures/` in the output folder of a run or a study.

    A task in a Python file is run only if `task` names it. `brief` leaves out builds and animations.
    """
    place = Path(folder)
    if not any((place / name).is_file() for name in (STUDY, CONTROLLER, BEST_SO_FAR)):
        raise InputError(f"{place} is not the output folder of a run or a study: no {CONTROLLER}, no {STUDY}")
    page = Page(place)
    champions = Champions(page, task, brief)
    describe = describe_study if (place / STUDY).is_file() else describe_run
    with rc_context({"text.parse_math": False}), warnings.catch_warnings():  # a user's $ is no formula
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        template, content = describe(place, page, champions, progress)
    file, figures = page.save(template, content)
    if describe is describe_run:  # so that a later controller can take this one's page away
        record_outputs([file, *figures], place / PAGE_RECORD, content["controller"].hash)
    return ReportResult(file, figures, page.left_out)
