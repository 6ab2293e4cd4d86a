"""Runs what is missing of a study, and keeps its folder up to date."""

import os
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from ...common.errors import InputError
from ...common.files import PathLike, read_text, refuse_a_link, write_atomically
from ...common.owned_files import unused_earlier_name
from ...common.progress import Progress, silent
from ..experiment.dotted_keys import label
from ..run.output_folder import CHECKPOINT, STUDY, claimed
from . import store
from .cluster import require_dask, run_on_cluster
from .design import Case, Design, Study, StudyLike, chosen, load_study
from .job import Job, Outcome, work
from .local import run_locally
from .task_bundle import TaskBundle

_SECONDS_BETWEEN_TABLES = 5.0
_WORK_PER_TABLE = 20


@dataclass(frozen=True)
class Failure:
    settings: str
    seed: int
    cause: str


@dataclass(frozen=True)
class StudyResult:
    table: Path
    runs: int  # of the whole design
    finished: int
    ran: int  # by this call
    failures: list[Failure]  # of the runs that this call asked for
    cpu_seconds: float  # of the finished runs
    earlier_table: Path | None  # of the folder's last design, if it had runs that this one lacks
    notes: list[str]


def study(
    source: StudyLike,
    out: PathLike,
    overrides: Sequence[str] = (),
    *,
    seeds: int | None = None,
    only: Sequence[str] = (),
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> StudyResult:
    """Writes `results.csv` and `controllers/` in `out`. The same call again runs what is missing or failed.

    `seeds` and `only` (such as `task.modules=3`) pick a part of the design to run now.
    """
    _check_options(seeds, workers, scheduler)
    stored = store.load_design(Path(out)) if Path(out, STUDY).exists() else None
    loaded = load_study(source, overrides, stored)
    design, cases = loaded.design, chosen(loaded.design, only)
    # Seed by seed, so that a study that is stopped early is still balanced.
    wanted = [(case, seed) for case in cases for seed in range(1, min(case.seeds, seeds or case.seeds) + 1)]
    wanted.sort(key=lambda pair: pair[1])
    with claimed(out) as folder:
        refuse_a_link(folder / store.JOURNAL)
        runs = store.load_runs(folder)
        notes = _score_old_champions_again(loaded, stored.cases if stored else [], folder, runs)
        earlier_table = _adopt(folder, design, runs)
        whole = store.whole_runs(folder, runs)
        missing = [
            (case, seed)
            for case, seed in wanted
            if (case.name, seed) not in whole or set(design.transfer) - set(runs[case.name, seed].transfer)
        ]
        try:
            if missing:
                jobs = _jobs(loaded, missing, whole, folder)
                source_of_outcomes = (
                    run_on_cluster(jobs, scheduler) if scheduler else run_locally(jobs, workers)
                )
                _collect(source_of_outcomes, len(missing), folder, design, runs, progress)
        finally:
            table = store.refresh_table(folder, design, runs)
    if table.name != store.TABLE:
        notes.append(
            f"{folder / store.TABLE} is locked, perhaps by a spreadsheet; the same command renews it"
        )
    finished = [run for case in design.cases for run in store.runs_of(case, runs) if not run.error]
    return StudyResult(
        table=table,
        runs=sum(case.seeds for case in design.cases),
        finished=len(finished),
        ran=len(missing),
        failures=[
            Failure(label(case.settings), seed, cause)
            for case, seed in wanted
            if (cause := runs[case.name, seed].error)
        ],
        cpu_seconds=round(sum(run.cpu_seconds or 0.0 for run in finished), 2),
        earlier_table=earlier_table,
        notes=notes,
    )


def _check_options(seeds: int | None, workers: int | None, scheduler: str | None) -> None:
    for name, count in (("seeds", seeds), ("workers", workers)):
        if count is not None and count < 1:
            raise InputError(f"{name} must be at least 1, not {count}")
    if scheduler is not None:
        if not scheduler.strip():
            raise InputError("--scheduler is empty; it reads like tcp://HOST:8786")
        if workers is not None:
            raise InputError("--workers counts local processes, so it cannot go with --scheduler")
        require_dask()


def _score_old_champions_again(
    loaded: Study, stored: list[Case], folder: Path, runs: store.Runs
) -> list[str]:
    """Mends since 0.2.0 can change the scores in a user's own task or model. A champion without one runs again."""
    old = {
        case.name for case in stored if not case.requests and loaded.bundle.get(case.name, TaskBundle()).files
    }
    if not old:
        return []
    cases, whole = {case.name: case for case in loaded.design.cases}, store.whole_runs(folder, runs)
    changed = 0
    for job in _jobs(loaded, [(cases[name], seed) for name, seed in whole if name in old], whole, folder):
        run, controller = work(job)
        if controller or run.error:
            store.record(folder, run, controller)
            runs[run.case, run.seed], changed = run, changed + 1
    return (
        [f"{changed:,} stored champion(s) score otherwise in this release, and were scored again"]
        if changed
        else []
    )


def _adopt(folder: Path, design: Design, runs: store.Runs) -> Path | None:
    """Makes this the folder's design. If runs would drop out of the table, the old table is kept."""
    kept = None
    if (folder / STUDY).exists():
        old, seeds = store.load_design(folder), {case.name: case.seeds for case in design.cases}
        ended = (run for case in old.cases for run in store.runs_of(case, runs))
        if any(run.seed > seeds.get(run.case, 0) and not run.error for run in ended):
            kept = unused_earlier_name(folder / store.TABLE)
            write_atomically(kept, store.table_text(old, runs))
    else:
        for name in (store.TABLE, store.JOURNAL, store.CONTROLLERS, CHECKPOINT):
            if (folder / name).exists():
                raise InputError(f"{folder / name} exists and no study made it; choose another output folder")
    store.save_design(folder, design)
    return kept


def _jobs(loaded: Study, missing: list[tuple[Case, int]], whole: store.Runs, folder: Path) -> Iterator[Job]:
    home = loaded.folder
    with suppress(ValueError):  # on another drive
        home = Path(os.path.relpath(home, folder.resolve() / store.CONTROLLERS))
    for case, seed in missing:
        run = whole.get((case.name, seed))
        earlier = (run, read_text(folder / run.controller)) if run else None
        yield Job(case, seed, loaded.design.transfer, loaded.bundle[case.name], earlier, home.as_posix())


def _collect(
    outcomes: Generator[Outcome | str],
    total: int,
    folder: Path,
    design: Design,
    runs: store.Runs,
    progress: Progress,
) -> None:
    began = due = time.monotonic()
    done, failed, cluster, left = 0, 0, "", ""
    progress("running", done, total)
    with closing(outcomes):
        for outcome in outcomes:
            if isinstance(outcome, str):
                cluster = outcome
            else:
                run, controller = outcome
                store.record(folder, run, controller)
                runs[run.case, run.seed] = run
                done, failed, now = done + 1, failed + bool(run.error), time.monotonic()
                left = f"about {timedelta(seconds=round((now - began) / done * (total - done)))} left"
                if now >= due:
                    store.refresh_table(folder, design, runs)
                    due = now + max(_SECONDS_BETWEEN_TABLES, _WORK_PER_TABLE * (time.monotonic() - now))
            progress(
                "running",
                done,
                total,
                ", ".join(filter(None, (left, f"{failed} failed" if failed else "", cluster))),
            )
