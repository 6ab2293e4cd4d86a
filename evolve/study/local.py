"""Runs jobs on this machine's cores."""

import os
from collections.abc import Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from dataclasses import replace
from tempfile import TemporaryDirectory
from typing import Any

import loky

from ...common.child_processes import children_deaf_to_ctrl_c, exit_with_parent
from .job import Job, Outcome, work

ATTEMPTS = 2  # a process may have been killed through no fault of its run


class _Worker:
    """A pool of one process, so that a crash is known to be its own run's and spares the others."""

    def __init__(self) -> None:
        self._pool: Any = None

    def start(self, job: Job, attempt: int = 1) -> Future[Outcome]:
        self.job, self.attempt = job, attempt
        self._pool = self._pool or loky.ProcessPoolExecutor(
            1, initializer=exit_with_parent, initargs=(os.getpid(),)
        )
        try:
            with children_deaf_to_ctrl_c():
                future: Future[Outcome] = self._pool.submit(work, job)
        except BrokenExecutor as error:  # it died between two runs
            future = Future()
            future.set_exception(error)
        return future

    def stop(self) -> None:
        if self._pool:
            self._pool.shutdown(kill_workers=True)
            self._pool = None


def run_locally(jobs: Iterator[Job], workers: int | None) -> Generator[Outcome | str]:
    with TemporaryDirectory(prefix="evoflash-", ignore_cleanup_errors=True) as scratch:
        yield from _run((replace(job, scratch=scratch) for job in jobs), workers)


def _run(jobs: Iterator[Job], workers: int | None) -> Iterator[Outcome]:
    team = [_Worker() for _ in range(workers or loky.cpu_count())]
    try:
        busy = {worker.start(job): worker for worker, job in zip(team, jobs, strict=False)}
        while busy:
            for future in wait(busy, return_when=FIRST_COMPLETED).done:
                worker = busy.pop(future)
                try:
                    outcome = future.result()
                except BrokenExecutor:
                    worker.stop()
                    if worker.attempt < ATTEMPTS:
                        busy[worker.start(worker.job, worker.attempt + 1)] = worker
                        continue
                    outcome = worker.job.failed(f"its process died {ATTEMPTS} times: a crash, or no memory")
                yield outcome
                if (job := next(jobs, None)) is not None:
                    busy[worker.start(job)] = worker
    finally:
        for worker in team:
            worker.stop()
