"""One self-contained HTML page about a run or a study."""

from dataclasses import dataclass
from pathlib import Path

from ...common.errors import InputError
from ...common.files import PathLike
from ...common.progress import Progress, silent
from ...evolve.run.output_folder import BEST_SO_FAR, CONTROLLER, STUDY
lazy from ..pictures.encoding import literal_text
lazy from .champions import Champions
lazy from .page import Page
lazy from .run_page import describe_run
lazy from .study_page import describe_study  # loads SciPy's statistics, which is slow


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
    with literal_text():
        template, content = describe(place, page, champions, progress)
    return ReportResult(*page.save(template, content), page.left_out)
