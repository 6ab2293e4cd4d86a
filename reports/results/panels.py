"""Sorts a study's runs into panels: in each, only the compared key differs."""

from dataclasses import dataclass

from ...evolve.experiment.dotted_keys import label, shown
from ...evolve.study.design import Case, Design
from ...evolve.study.store import Run, Runs, runs_of


@dataclass(frozen=True)
class Series:
    """The finished runs of one case."""

    name: str
    colour: int  # the same for this name in every panel
    case: Case
    runs: list[Run]

    def values(self, measure: str = "fitness") -> list[float]:
        return [getattr(run, measure) for run in self.runs]

    def transfer(self, modules: int) -> list[float]:
        return [score for run in self.runs if (score := run.transfer.get(modules)) is not None]

    @property
    def champion(self) -> Run:
        return max(self.runs, key=lambda run: (bool(run.solved), run.fitness, -(run.evaluations or 0)))


@dataclass(frozen=True)
class Panel:
    title: str
    series: list[Series]

    @property
    def measure(self) -> str:
        """What the panel compares: evaluations if most runs solve the task, as their fitness then hardly differs."""
        solved = [bool(run.solved) for series in self.series for run in series.runs]
        return "evaluations" if 2 * sum(solved) > len(solved) else "fitness"


def panels_of(design: Design, runs: Runs) -> list[Panel]:
    groups: dict[tuple[str, str], list[Series]] = {}
    colours: dict[str, int] = {}
    splitting = {title: _splitting_keys(design, title) for title in {case.title for case in design.cases}}
    for case in design.cases:
        name = shown(case.settings[design.compare]) if design.compare in case.settings else "all runs"
        colour = colours.setdefault(name, len(colours))
        rest = {key: case.settings[key] for key in splitting[case.title] if key in case.settings}
        group = groups.setdefault((case.title, label(rest)), [])
        if finished := [run for run in runs_of(case, runs) if not run.error]:
            group.append(Series(name, colour, case, finished))
    return [
        Panel(": ".join(filter(None, titles)) or "All runs", series)
        for titles, series in groups.items()
        if series
    ]


def _splitting_keys(design: Design, title: str) -> list[str]:
    """The keys that split one grid into panels. One that merely follows from the others does not."""
    cases = [case for case in design.cases if case.title == title]
    keys = [key for key in design.keys if key != design.compare]

    def distinct(kept: list[str]) -> int:
        return len(
            {repr([case.settings.get(key) for key in (design.compare or "", *kept)]) for case in cases}
        )

    for key in reversed(keys.copy()):
        if distinct([other for other in keys if other != key]) == distinct(keys):
            keys.remove(key)
    return keys
