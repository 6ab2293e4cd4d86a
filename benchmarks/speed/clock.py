"""How every section of the speed benchmark times its work and prints its table."""

import json
import os
import statistics
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import psutil

EXAMPLES = Path(__file__).parents[2] / "examples"
TIME_FOR_TEN_TIMES = 12


class Finished(NamedTuple):
    seconds: float  # from start to exit
    megabytes: float  # peak resident memory
    output: str

    @property
    def json(self):
        return json.loads(self.output)


def process(*command, **environment):
    """Runs a program to its end. Memory is sampled, since `wait4` would count the parent's own too."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        began, peak = time.perf_counter(), 0
        child = psutil.Popen(
            list(map(str, command)), stdout=output, stderr=errors, env=os.environ | environment
        )
        while os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is None:
            peak = max(peak, child.memory_info().rss)
            time.sleep(0.005)
        seconds = time.perf_counter() - began
        output.seek(0)
        errors.seek(0)
        if child.wait():
            raise RuntimeError(f"{' '.join(map(str, command))} failed:\n{errors.read()}")
        return Finished(seconds, peak / 2**20, output.read())


def command(*arguments, **environment):
    """`evoflash ARGUMENTS`, as a user types it."""
    return process(Path(sys.executable).with_name("evoflash"), *arguments, **environment)


def seconds_of(function, *arguments, **keywords):
    began = time.perf_counter()
    function(*arguments, **keywords)
    return time.perf_counter() - began


def median_of(measure, repeats=3):
    """`measure` returns seconds. A first call warms the caches and is dropped."""
    measure()
    return statistics.median(measure() for _ in range(repeats))


@contextmanager
def scratch():
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


@contextmanager
def one_core():
    """Also binds the processes that start within."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def judged(text, met):
    """A miss is bold."""
    return text if met else f"**{text}**"


def table(title, header, rows):
    """Prints each row as soon as it is measured."""
    print(f"\n## {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def sets(keys):
    return [word for key in keys for word in ("--set", key)]


def grown_from(before, seconds):
    return judged(f"{shown(seconds)} ({seconds / before:.1f}x)", seconds <= TIME_FOR_TEN_TIMES * before)


def shown(seconds):
    return f"{seconds:.2f} s" if seconds >= 0.099 else f"{1000 * seconds:.2g} ms"
