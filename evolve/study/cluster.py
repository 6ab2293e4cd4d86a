"""Runs jobs on an existing Dask cluster."""

import logging
from collections.abc import Generator, Iterator
from concurrent.futures import CancelledError
from contextlib import suppress
from importlib.util import find_spec
from itertools import islice
from typing import Any

lazy from distributed import Client, KilledWorker, wait

from ...common.errors import DeviceError, InputError
from .job import Job, Outcome, work

CONNECT_SECONDS = 10
_SECONDS_BETWEEN_LOOKS = 2
_SPARE_JOBS = 8  # queued even with no workers, so that an adaptive cluster sees a demand


def require_dask() -> None:
    if find_spec("distributed") is None:
        raise InputError("--scheduler needs Dask: pip install 'evoflash[cluster]'")


def run_on_cluster(jobs: Iterator[Job], address: str) -> Generator[Outcome | str]:
    """Gives each outcome as it comes, and now and then a few words on the cluster."""
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # it logs tracebacks of what it raises
    try:
        client = Client(address, timeout=CONNECT_SECONDS)
    except ValueError as error:
        raise InputError(f"--scheduler reads like tcp://HOST:8786, not {address!r}") from error
    except (OSError, RuntimeError) as error:
        raise DeviceError(f"no Dask scheduler answers at {address}: {error}") from error
    with client:
        try:
            yield from _feed(client, jobs)
        except (OSError, CancelledError) as error:
            raise DeviceError(f"lost the scheduler at {address}; the same command resumes") from error


def _feed(client: Any, jobs: Iterator[Job]) -> Iterator[Outcome | str]:
    """When a worker dies, Dask blames every job that it held. So such jobs are tried again last, each alone."""
    suspects: list[Job] = []
    yield from _run(client, jobs, suspects)
    for job in suspects:
        guilty: list[Job] = []
        yield from _run(client, iter([job]), guilty)
        if guilty:
            yield job.failed("each worker that tried it died: a crash, or no memory")


def _run(client: Any, jobs: Iterator[Job], suspects: list[Job]) -> Iterator[Outcome | str]:
    """Only a few jobs for each worker are out at a time, since each carries the task's files."""
    out: dict[Any, Job] = {}
    while True:
        threads = list(client.nthreads().values())
        for job in islice(jobs, max(0, 2 * len(threads) + _SPARE_JOBS - len(out))):
            out[client.submit(work, job, pure=False, fifo_timeout=0)] = job
        if not out:
            return
        yield _describe(threads)
        with suppress(TimeoutError):
            wait(list(out), _SECONDS_BETWEEN_LOOKS, "FIRST_COMPLETED")
        for future in [future for future in out if future.status in ("finished", "error", "cancelled")]:
            if future.status != "error":
                with suppress(TimeoutError):  # its worker died holding the result, so Dask runs it again
                    yield future.result(timeout=CONNECT_SECONDS)
                    del out[future]
            elif isinstance(error := future.exception(), KilledWorker):
                suspects.append(out.pop(future))
            else:
                cause = f"{type(error).__name__}: {' '.join(str(error).split()):.200}"
                raise DeviceError(f"the scheduler and each worker need this evoflash; one said {cause}")


def _describe(threads: list[int]) -> str:
    if not threads:
        return "waiting for workers"
    idle = " (each runs one at a time: start them with --nthreads 1)" if max(threads) > 1 else ""
    return f"{len(threads)} worker(s){idle}"
