import math
import signal
import subprocess
import time

import numpy as np
import pytest

from evoflash.common.errors import InputError
from evoflash.evolve.analysis.evaluate import evaluate
from evoflash.evolve.engine.engine import Engine
from evoflash.evolve.run.output_folder import claimed
from evoflash.evolve.run.resumable import evolve

from support.command_line import COMMAND, evoflash

SMALL = {"task": {"name": "coupled-pendulums", "modules": 2}, "search": {"evaluations": 500}}


def one_cart(folder):
    (folder / "cart.toml").write_text('task.name = "coupled-pendulums"')
    return folder / "cart.toml"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_one_cart_balances_and_evaluate_repeats_the_fitness(tmp_path):
    result = evolve(one_cart(tmp_path), tmp_path / "out")
    assert result.evaluations == 20_000
    assert result.fitness >= 0.9
    assert evaluate(result.path).fitness == result.fitness


def test_the_result_depends_on_the_seed_and_not_on_threads(tmp_path):
    one, two = (evolve(SMALL, tmp_path / str(count), threads=count) for count in (1, 2))
    assert one.path.read_bytes() == two.path.read_bytes()
    assert evolve(SMALL, tmp_path / "other", ["seed=2"]).controller.hash != one.controller.hash


def test_a_raised_budget_continues_as_if_unbroken(tmp_path):
    evolve(SMALL, tmp_path / "parts", ["search.evaluations=205"])
    seen = []
    parts = evolve(SMALL, tmp_path / "parts", progress=lambda stage, done, *rest: seen.append(done))
    whole = evolve(SMALL, tmp_path / "whole")
    assert seen[0] > 205
    assert parts.path.read_bytes() == whole.path.read_bytes()
    assert (parts.evaluations, parts.module_steps, parts.records) == (500, whole.module_steps, whole.records)
    assert evolve(SMALL, tmp_path / "parts").records == whole.records


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_process_resumes_to_the_same_controller(tmp_path, stop):
    experiment, out = one_cart(tmp_path), tmp_path / "out"
    endless = [*COMMAND, "evolve", experiment, "--out", out, "--set", "search.evaluations=5000"]
    every_batch = (
        "import evoflash.evolve.run.resumable as r; r.CHECKPOINT_SECONDS = 0; import evoflash.__main__"
    )
    endless[2:4] = ["-c", every_batch]
    with subprocess.Popen(endless, stderr=subprocess.PIPE, text=True) as process:
        assert "evolving" in process.stderr.readline()
        first = (out / "checkpoint.npz").stat().st_mtime_ns
        while (out / "checkpoint.npz").stat().st_mtime_ns == first:
            time.sleep(0.01)
        process.send_signal(stop)
        assert "Traceback" not in process.stderr.read()
    assert not (out / "controller.json").exists()
    seen = []
    resumed = evolve(
        experiment, out, ["search.evaluations=5000"], progress=lambda _, done, *rest: seen.append(done)
    )
    assert seen[0] > seen[1] - seen[0]
    assert (
        resumed.path.read_bytes()
        == evolve(experiment, tmp_path / "whole", ["search.evaluations=5000"]).path.read_bytes()
    )


@pytest.mark.parametrize(
    "change",
    ["seed=2", "task.modules=3", "controller.hidden=5", "search.evaluations=100", "search.population=9"],
)
def test_any_other_change_is_refused_by_name(tmp_path, change):
    evolve(SMALL, tmp_path)
    before = contents(tmp_path)
    with pytest.raises(InputError, match=change.split("=")[0] + " was"):
        evolve(SMALL, tmp_path, [change])
    assert contents(tmp_path) == before


def test_changed_task_code_is_refused(tmp_path, monkeypatch):
    evolve(SMALL, tmp_path)
    monkeypatch.setattr("evoflash.evolve.tasks.pendulums.STEPS", 100)
    with pytest.raises(InputError, match="code has changed"):
        evolve(SMALL, tmp_path)


def test_a_second_process_is_refused(tmp_path):
    with claimed(tmp_path / "out"):
        finished = evoflash("evolve", one_cart(tmp_path), "--out", tmp_path / "out")
    assert finished.returncode == 2
    assert "another evoflash process" in finished.stderr


def test_a_controller_from_elsewhere_is_not_overwritten(tmp_path):
    (tmp_path / "controller.json").write_text("mine")
    with pytest.raises(InputError, match=r"controller\.json exists"):
        evolve(SMALL, tmp_path)
    assert (tmp_path / "controller.json").read_text() == "mine"


def test_a_damaged_or_pickled_checkpoint_is_refused(tmp_path):
    evolve(SMALL, tmp_path)
    checkpoint = tmp_path / "checkpoint.npz"
    checkpoint.write_bytes(checkpoint.read_bytes()[:5000])
    with pytest.raises(InputError, match="damaged"):
        evolve(SMALL, tmp_path)
    np.savez(checkpoint, header=np.array([print], dtype=object))
    with pytest.raises(InputError, match="damaged"):
        evolve(SMALL, tmp_path)


def test_non_finite_scores_are_counted_and_never_win(tmp_path, monkeypatch):
    real, spoilt = Engine.run, []

    def spoiling(self, *arguments):
        outcome = real(self, *arguments)
        if len(outcome.scores) > 1:
            outcome.scores[:2, 0] = (math.nan, math.inf)
            spoilt.extend((0, 1))
        return outcome

    monkeypatch.setattr(Engine, "run", spoiling)
    result = evolve(SMALL, tmp_path, ["reality.vary_start.angle=0"])
    assert result.non_finite == len(spoilt)
    assert 0 < result.fitness < 1


def test_a_controller_for_three_carts_runs_on_any_number(three_carts):
    scores = [evaluate(three_carts.path, [f"task.modules={count}"]).fitness for count in range(1, 6)]
    assert scores[2] == three_carts.fitness
    assert len(set(scores)) == 5
    with pytest.raises(InputError, match="sensors"):
        evaluate(three_carts.path, ["task.velocities=false"])


def test_many_genes_get_a_diagonal_covariance(tmp_path):
    def algorithm(folder, *keys):
        return evolve(SMALL, tmp_path / folder, keys).controller.experiment["search"]["algorithm"]

    many = "controller.hidden=47"  # 803 genes
    assert algorithm("few", "controller.hidden=46", "search.evaluations=30") == "cma-es"
    assert algorithm("many", many, "search.evaluations=30") == "sep-cma-es"
    assert algorithm("many", many, "search.evaluations=60") == "sep-cma-es"
    assert algorithm("full", many, "search.evaluations=30", "search.algorithm=cma-es") == "cma-es"
    with pytest.raises(InputError, match="was 'cma-es', now 'sep-cma-es'"):
        algorithm("full", many, "search.evaluations=90", "search.algorithm=sep-cma-es")
