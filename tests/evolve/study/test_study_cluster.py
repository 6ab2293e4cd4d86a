import os
import signal
import socket
import subprocess
from pathlib import Path

import pytest
from distributed import LocalCluster

from evoflash.common.errors import DeviceError
from evoflash.evolve.study.runner import study

from support.command_line import COMMAND
from support.studies import journal, rows, wait_until, write_study


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory):
    """A real scheduler, and two worker processes that are restarted if they die."""
    options = {"host": "127.0.0.1", "dashboard_address": None}
    options |= {
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0", "dashboard": False, "allowed_failures": 1}
    }
    folder = str(tmp_path_factory.mktemp("dask"))
    with LocalCluster(n_workers=2, threads_per_worker=1, local_directory=folder, **options) as cluster:
        yield cluster.scheduler_address


def test_a_cluster_equals_local_cores_though_a_worker_and_the_client_are_killed(tmp_path, scheduler):
    gate, out = tmp_path / "gate", tmp_path / "out"
    gate.mkdir()
    grid = f"controller.hidden = [1, 2]\ntask.gate = ['', '{gate}']"
    file = write_study(tmp_path, "seeds = 2\ntransfer = [2]", grid)
    study(file, out, scheduler=scheduler, only=['task.gate=""'], seeds=1)
    with subprocess.Popen([*COMMAND, "study", file, "--out", out, "--scheduler", scheduler]) as client:
        try:
            held = wait_until(lambda: list(gate.iterdir()))[0]
            os.kill(int(held.name), signal.SIGKILL)
            wait_until(lambda: len(list(gate.iterdir())) == 3)  # the other worker, and the new one
            (gate / "open").touch()
            wait_until(lambda: len(journal(out)) > 4)
        finally:
            client.kill()
    kept = journal(out)
    result = study(file, out, scheduler=scheduler)
    assert (result.ran, result.finished, result.failures) == (8 - len(kept), 8, [])
    assert journal(out)[: len(kept)] == kept

    study(file, tmp_path / "local", workers=1)
    assert rows(out) == rows(tmp_path / "local")
    for row in rows(out):
        assert (out / row["controller"]).read_bytes() == (tmp_path / "local" / row["controller"]).read_bytes()


def test_a_run_that_kills_its_workers_fails_alone(tmp_path, scheduler):
    file = write_study(tmp_path, "seeds = 1", 'task.fault = ["crash", ""]')
    result = study(file, tmp_path / "out", scheduler=scheduler)
    assert result.finished == 1
    assert [(f.settings, "died" in f.cause) for f in result.failures] == [("task.fault = crash", True)]


def test_a_missing_scheduler_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr("evoflash.evolve.study.cluster.CONNECT_SECONDS", 0.3)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(DeviceError, match="no Dask scheduler answers"):
            study(
                write_study(tmp_path), tmp_path / "out", scheduler="tcp://{}:{}".format(*deaf.getsockname())
            )


def test_a_users_family_and_search_travel_to_the_workers(tmp_path, scheduler):
    example = Path(__file__).parents[3] / "examples/own-family/experiment.toml"
    keys = ["seeds=2", "search.evaluations=100"]
    assert study(example, tmp_path / "cluster", keys, scheduler=scheduler).finished == 2
    study(example, tmp_path / "local", keys, workers=1)
    assert rows(tmp_path / "cluster") == rows(tmp_path / "local")
