"""What the page about a study holds."""

from pathlib import Path
from typing import Any

import numpy as np

from ...circuit.controller import Controller
from ...common.errors import InputError
from ...common.progress import Progress
from ...evolve.experiment.dotted_keys import label
from ...evolve.study.design import Design
from ...evolve.study.store import load_design, load_runs, runs_of
from . import figures
from .champions import BOARD, Champions
from .page import Page
from .panels import Panel, Series, panels_of
from .statistics import can_be_significant, pairwise

FAILURES_LISTED = 50


def describe_study(
    folder: Path, page: Page, champions: Champions, progress: Progress
) -> tuple[str, dict[str, Any]]:
    design, runs = load_design(folder), load_runs(folder)
    champions.check_task([str(case.experiment["task"]["name"]) for case in design.cases])
    ended = [(case, run) for case in design.cases for run in runs_of(case, runs)]
    if not ended:
        raise InputError(f"no run of the study in {folder} has ended yet")
    panels, sections = panels_of(design, runs), []
    for number, panel in enumerate(panels, 1):
        progress("reporting", number - 1, len(panels), panel.title)
        sections.append(
            _statistics(panel, number, design, page) | _champions(panel, number, folder, page, champions)
        )
    failures = [(label(case.settings), run) for case, run in ended if run.error]
    versions = dict.fromkeys(tuple(run.versions.items()) for _, run in ended)
    return "study.html.j2", {
        "title": design.title,
        "compare": design.compare,
        "planned": sum(case.seeds for case in design.cases),
        "finished": len(ended) - len(failures),
        "failed": len(failures),
        "failures": failures[:FAILURES_LISTED],
        "cpu_seconds": sum(run.cpu_seconds or 0.0 for _, run in ended),
        "versions": [", ".join(map(" ".join, packages)) for packages in versions],
        "sections": sections,
        "board": BOARD,
    }


def _statistics(panel: Panel, number: int, design: Design, page: Page) -> dict[str, Any]:
    samples = [series.values(panel.measure) for series in panel.series]
    sign = -1 if panel.measure == "evaluations" else 1
    counts = [count for count in design.transfer if any(series.transfer(count) for series in panel.series)]
    return {
        "panel": panel,
        "quartiles": [np.percentile(values, [25, 50, 75]) for values in samples],
        "results": page.figure(f"{number}-results", figures.results_figure(panel, design.compare)),
        "tests": pairwise([[sign * value for value in values] for values in samples]),
        "too_few": len(samples) > 1 and not can_be_significant([len(values) for values in samples]),
        "transfer": counts and page.figure(f"{number}-transfer", figures.transfer_figure(panel, counts)),
    }


def _champions(panel: Panel, number: int, folder: Path, page: Page, champions: Champions) -> dict[str, Any]:
    controllers = [None if champions.brief else _load(series, folder, page) for series in panel.series]
    costs = [
        champions.cost(controller, series.champion.controller) if controller else None
        for series, controller in zip(panel.series, controllers, strict=True)
    ]
    known = [(series, cost) for series, cost in zip(panel.series, costs, strict=True) if cost]
    best, controller = max(
        zip(panel.series, controllers, strict=True), key=lambda pair: pair[0].champion.fitness or 0.0
    )
    return {
        "costs": costs,
        "cost": known and page.figure(f"{number}-cost", figures.cost_figure(panel.title, known)),
        "best": best,
        "animation": controller
        and champions.animation(champions.runnable(controller), f"{number}-champion.gif"),
    }


def _load(series: Series, folder: Path, page: Page) -> Controller | None:
    try:
        return Controller.load(folder / series.champion.controller)
    except InputError as error:
        page.leave_out(f"a champion: {error}")
        return None
