import os
import signal
import subprocess
import time
from concurrent.futures import wait

import loky
import numpy as np
import psutil
import pytest

from evoflash.common.errors import InputError
from evoflash.evolve.engine import workers
from evoflash.evolve.experiment.experiment import load_experiment
from evoflash.evolve.run.evolution import Evolution

from support.command_line import COMMAND

pytestmark = pytest.mark.skipif(loky.cpu_count() < 2, reason="one core gets no workers")

SOURCE = """\
import os, time
from pathlib import Path
from typing import NamedTuple
from evoflash.task import Robot, Task, analog
import wages

HERE, PARENT = Path(__file__).parent, os.getpid()

class State(NamedTuple):
    x: float

def reset(index, count, key, p):
    if os.getpid() != PARENT:
        (HERE / "worker").touch()
        if (HERE / "fail").exists():
            (HERE / "failing").touch()
        if (HERE / "crash").exists():
            os.kill(os.getpid(), 9)
    if (HERE / "failing").exists():
        raise ValueError("out of order")
    time.sleep(0.001)
    return State(key % 7 / 7)

def sense(s, left, right, p):
    return (s.x,)

def step(s, left, right, act, p):
    return State(s.x + act[0] / 4), wages.pay(s.x), abs(s.x) > 1

class Walker(Task):
    def robot(self):
        channels = dict(sensors=[analog("x", -2, 2)], actuators=[analog("u", -1, 1)])
        return Robot(**channels, period=0.1, steps=9, random=True, reset=reset, sense=sense, step=step)
"""
EXPERIMENT = """task = { name = "my_robot.py:Walker", engine = "python" }
reality = { sensor_noise = 0.05, trials = 2 }
search = { evaluations = 1000000, population = 21 }
"""


@pytest.fixture
def project(tmp_path):
    (tmp_path / "e.toml").write_text(EXPERIMENT)
    (tmp_path / "my_robot.py").write_text(SOURCE)
    (tmp_path / "wages.py").write_text("def pay(x):\n    return -abs(x)\n")
    return tmp_path


def scores(evolution, genomes):
    circuit, evaluator = evolution._lower(genomes), evolution.evaluator
    evaluator.work.module_steps = 0
    return [
        *evaluator.train(circuit, 0),
        *evaluator.report_scores(circuit.individual(3))[0],
        evaluator.work.module_steps,
    ]


def with_a_ready_worker(experiment, monkeypatch):
    monkeypatch.setattr(workers, "SECONDS_BEFORE_WORKERS", 0)
    monkeypatch.setattr(workers, "SECONDS_WORTH_A_WORKER", 1e-9)
    evolution = Evolution(experiment, 2)
    genomes = evolution.search.ask()
    scores(evolution, genomes)
    wait(evolution.evaluator._workers._starting)
    return evolution, genomes


def test_a_worker_runs_the_code_as_loaded_and_gives_the_same_scores(project, monkeypatch):
    experiment = load_experiment(project / "e.toml")
    (project / "wages.py").write_text("def pay(x):\n    return 0\n")
    shared, genomes = with_a_ready_worker(experiment, monkeypatch)
    alone = scores(Evolution(experiment, 1), genomes)
    assert scores(shared, genomes) == alone
    assert len(np.unique(alone)) > 30
    assert (project / "worker").exists()
    (project / "fail").touch()
    with pytest.raises(InputError, match=r"my_robot.py, line \d+: out of order"):
        scores(shared, genomes)


@pytest.mark.parametrize(
    "task", [{"name": "gymnasium:CartPole-v1", "steps": 20}, {"name": "caterpillar", "seconds": 0.3}]
)
def test_other_simulators_give_the_same_scores_in_a_worker(task, monkeypatch):
    experiment = load_experiment({"task": task, "reality": {"sensor_noise": 0.01}})
    shared, genomes = with_a_ready_worker(experiment, monkeypatch)
    assert scores(shared, genomes) == scores(Evolution(experiment, 1), genomes)
    assert shared.evaluator._workers.pool


def test_a_worker_that_dies_is_reported(project, monkeypatch):
    shared, genomes = with_a_ready_worker(load_experiment(project / "e.toml"), monkeypatch)
    (project / "crash").touch()
    with pytest.raises(InputError, match="a worker process died"):
        scores(shared, genomes)


def test_little_work_or_one_thread_starts_no_worker(project, monkeypatch):
    for threads, seconds in ((2, 1e9), (1, 0)):
        monkeypatch.setattr(workers, "SECONDS_BEFORE_WORKERS", seconds)
        evolution = Evolution(load_experiment(project / "e.toml"), threads)
        scores(evolution, evolution.search.ask())
        assert evolution.evaluator._workers.pool is None


def eventually(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_no_process_outlives_the_command(project, stop):
    command = [*COMMAND, "evolve", "e.toml", "--out", "out", "--threads", "2"]
    with subprocess.Popen(command, cwd=project, stderr=subprocess.PIPE, text=True, process_group=0) as parent:
        try:
            eventually(lambda: (project / "worker").exists() or parent.poll() is not None)
            children = psutil.Process(parent.pid).children(recursive=True)
            (os.killpg if stop == signal.SIGINT else os.kill)(parent.pid, stop)  # a terminal signals them all
            errors = parent.communicate(timeout=120)[1]
        finally:
            parent.kill()
    assert children
    eventually(lambda: all(map(has_ended, children)))
    if stop == signal.SIGINT:
        assert parent.returncode == 130
        assert "Traceback" not in errors
        assert "Warning" not in errors
