import json
import os
import signal
import subprocess
from pathlib import Path

import psutil
import pytest

from evoflash import api
from evoflash.circuit.controller import Controller
from evoflash.common.errors import InputError
from evoflash.evolve.experiment.experiment import load_experiment
from evoflash.evolve.run.resumable import evolve
from evoflash.evolve.study import runner
from evoflash.evolve.study.design import load_study
from evoflash.evolve.study.job import Job, work
from evoflash.evolve.study.runner import study

from support.benchmarks import benchmark
from support.command_line import COMMAND, evoflash
from support.studies import journal, rows, wait_until, write_study

EXAMPLES = Path(__file__).parents[3] / "examples" / "studies"
PENDULUMS = {"task": {"name": "coupled-pendulums"}}


@pytest.fixture
def in_process(monkeypatch):
    """Spares a test about bookkeeping the start of worker processes."""
    monkeypatch.setattr(runner, "run_locally", lambda jobs, workers: (work(job) for job in jobs))


def test_a_run_of_a_study_is_the_run_that_evolve_makes(tmp_path):
    out = tmp_path / "out"
    assert study(write_study(tmp_path), out, workers=2).finished == 4
    row = rows(out)[3]
    assert (row["controller.hidden"], row["seed"], row["error"]) == ("2", "2", "")
    assert row["evoflash"]
    experiment = Controller.load(out / row["controller"]).experiment
    alone = evolve(experiment, tmp_path / "alone", [f"task.name={tmp_path}/robot.py:Walker"])
    assert (row["hash"], float(row["fitness"])) == (alone.controller.hash, alone.fitness)
    assert len({row["hash"] for row in rows(out)}) == 4


@pytest.mark.usefixtures("in_process")
def test_only_what_is_missing_runs(tmp_path):
    out, file = tmp_path / "out", write_study(tmp_path)
    assert study(file, out, seeds=1, only=["controller.hidden=2"]).ran == 1
    assert [study(file, out).ran for _ in range(2)] == [3, 0]
    before = rows(out)
    grown = study(write_study(tmp_path, "seeds = 3", "controller.hidden = [3, 1, 2]"), out)
    assert (grown.ran, grown.finished, grown.earlier_table) == (5, 9, None)
    assert all(row in rows(out) for row in before)

    before = rows(out)
    (out / before[0]["controller"]).unlink()
    (out / before[1]["controller"]).write_text("")
    (out / "runs.jsonl").write_bytes((out / "runs.jsonl").read_bytes()[:-20])
    assert [study(file, out).ran for _ in range(2)] == [3, 0]
    assert rows(out) == before


@pytest.mark.usefixtures("in_process")
def test_an_edited_controller_outlives_the_repeat_of_its_run(tmp_path):
    out, file = tmp_path / "out", write_study(tmp_path)
    study(file, out, seeds=1, only=["controller.hidden=2"])
    [controller] = (out / "controllers").iterdir()
    controller.write_text("mine")
    (out / "runs.jsonl").unlink()
    study(file, out, seeds=1, only=["controller.hidden=2"])
    assert controller.with_stem(f"{controller.stem}-earlier-1").read_text() == "mine"
    assert Controller.load(controller).hash == rows(out)[0]["hash"]


@pytest.mark.usefixtures("in_process")
def test_new_transfer_counts_need_no_new_evolution(tmp_path, monkeypatch):
    study(write_study(tmp_path), tmp_path / "out")
    monkeypatch.setattr("evoflash.evolve.study.job.Evolution", None)
    assert not study(write_study(tmp_path, "seeds = 2\ntransfer = [1, 2]"), tmp_path / "out").failures
    for row in rows(tmp_path / "out"):
        assert row["fitness_1_modules"] == row["fitness"]
        assert float(row["fitness_2_modules"]) == pytest.approx(2 * float(row["fitness"]))


@pytest.mark.usefixtures("in_process")
def test_an_edited_task_is_another_study_and_the_old_table_is_kept(tmp_path):
    out, file = tmp_path / "out", write_study(tmp_path)
    study(file, out)
    before = rows(out)
    (tmp_path / "wages.py").write_text("def pay(x, u):\n    return 1.0\n")
    result = study(file, out)
    assert [row["fitness"] for row in rows(out)] == ["4.0"] * result.ran
    assert rows(out, result.earlier_table.name) == before
    assert study(write_study(tmp_path), out).ran == 0


def test_a_job_carries_its_task_with_imports_and_data(tmp_path):
    (tmp_path / "studies").mkdir()
    (tmp_path / "rates").mkdir()
    write_study(tmp_path)
    (tmp_path / "wages.py").write_text("from rates.table import RATE\ndef pay(x, u):\n    return RATE\n")
    (tmp_path / "rates/__init__.py").touch()
    (tmp_path / "rates/rate.txt").write_text("2.5")
    reading = "from pathlib import Path\nRATE = float(Path(__file__).with_name('rate.txt').read_text())\n"
    (tmp_path / "rates/table.py").write_text(reading)
    (tmp_path / "private.py").touch()
    file = tmp_path / "studies/s.toml"
    task = f"task = {{ name = '{tmp_path}/robot.py:Walker', engine = 'python' }}"
    file.write_text(f"files = ['../rates/*.txt']\n{task}\nsearch.evaluations = 2")
    loaded = load_study(file)
    [case], [bundle] = loaded.design.cases, loaded.bundle.values()
    assert "private.py" not in bundle.files
    for name in bundle.files:
        (tmp_path / name).unlink()
    run, _ = work(Job(case, 1, [], bundle))
    assert (run.error, run.fitness) == ("", 10.0)


def test_failures_are_recorded_and_the_others_go_on(tmp_path):
    file = write_study(tmp_path, "seeds = 1", 'task.fault = ["crash", "=1+1", ""]')
    finished = evoflash("study", file, "--out", tmp_path / "out", "--workers", 1, "--json")
    assert finished.returncode == 1
    assert [json.loads(finished.stdout)[key] for key in ("runs", "finished")] == [3, 1]
    crashed, raised, good = rows(tmp_path / "out")
    assert "died" in crashed["error"]
    assert "RuntimeError at robot.py, line" in raised["error"]
    assert (raised["task.fault"], raised["fitness"], raised["controller"]) == ("'=1+1", "", "")
    assert float(good["fitness"]) < 0


def test_ctrl_c_keeps_finished_runs_and_leaves_no_worker(tmp_path):
    gate, out = tmp_path / "gate", tmp_path / "out"
    gate.mkdir()
    file = write_study(tmp_path, "seeds = 1", f"task.gate = ['', '{gate}']")
    command = [*COMMAND, "study", file, "--out", out, "--workers", "1"]
    (scratch := tmp_path / "scratch").mkdir()
    options = {"stderr": subprocess.PIPE, "text": True, "env": os.environ | {"TMPDIR": str(scratch)}}
    with subprocess.Popen(command, **options) as client:
        [noted] = wait_until(lambda: list(gate.iterdir()))
        with pytest.raises(InputError, match="another evoflash process"):
            study(file, out)
        client.send_signal(signal.SIGINT)
        assert "Traceback" not in client.communicate(timeout=60)[1]
    assert len(journal(out)) == len(rows(out)) == 1
    wait_until(lambda: not psutil.pid_exists(int(noted.name)))
    assert not list(scratch.iterdir())


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (
            {"grid": {"controller.family": ["mlp", "mpl"]}},
            "did you mean 'mlp'.*where controller.family = mpl",
        ),
        ({"grid": {"task.modules": []}}, "empty list"),
        ({"grid": {"seed": [1, 2]}}, "did you mean 'seeds'"),
        ({"seed": 3}, "takes no seed"),
        ({"seeds": 0}, "seeds"),
        ({"gird": {}}, "did you mean 'grid'"),
        ({"compare": "family", "grid": {"controller.family": ["mlp"]}}, "compare must name"),
        ({"case": [{"when": {"task.modules": 2}, "set": {}}]}, "fits no cell"),
        ({"seeds": 10**6, "grid": {"task.modules": [1, 2]}}, "more than 1,000,000 runs"),
        ({"files": ["*.nothing"]}, "no file"),
        (
            {"search": {"algorithm": "cma-es"}, "grid": {"controller.family": ["mlp", "neat"]}},
            "fixed number of real genes.*where controller.family = neat",
        ),
        ({"grid": {"reality.vary_start.angel": [0.1]}}, "did you mean 'angle'"),
    ],
)
def test_a_mistake_shows_before_anything_is_written(tmp_path, data, message):
    with pytest.raises(InputError, match=message):
        study(PENDULUMS | data, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_options_that_would_mislead_are_refused(tmp_path):
    data = PENDULUMS | {"grid": {"task.modules": [1, 2]}}
    with pytest.raises(InputError, match=r"no case has task\.modules=4"):
        study(data, tmp_path, only=["task.modules=4"])
    with pytest.raises(InputError, match="the grid or"):
        study(data, tmp_path, ["task.modules=4"])
    (tmp_path / "results.csv").write_text("mine")
    with pytest.raises(InputError, match="no study made it"):
        study(data, tmp_path)
    assert (tmp_path / "results.csv").read_text() == "mine"


def test_the_cazenille_study_is_the_papers_design():
    cases = load_study(EXAMPLES / "cazenille.toml").design.cases
    assert (len(cases), sum(case.seeds for case in cases)) == (60, 1800)
    budgets = {(c.experiment["task"]["velocities"], c.experiment["search"]["evaluations"]) for c in cases}
    assert budgets == {(True, 20_000), (False, 50_000)}


def test_the_sher_study_is_the_benchmarks_design():
    design = json.loads(benchmark("papers/sher.py", "design"))
    expected = [(load_experiment(setup, overrides).to_plain(), seeds) for setup, overrides, seeds in design]
    cases = load_study(EXAMPLES / "sher.toml").design.cases
    assert [(case.experiment | {"seed": 1}, case.seeds) for case in cases] == expected


def test_an_edited_table_is_kept_and_a_single_run_stays_out(tmp_path):
    experiment = {"task": {"name": "coupled-pendulums"}, "search": {"evaluations": 5}}
    design = experiment | {"seeds": 1, "grid": {"controller.hidden": [1, 2]}}
    for _ in range(2):
        table = api.study(design, tmp_path, workers=1).table
    assert not list(tmp_path.glob("results-earlier*"))
    fresh = table.read_bytes()
    table.write_bytes(fresh + b"my note")
    api.study(design, tmp_path, workers=1)
    assert (table.read_bytes(), (tmp_path / "results-earlier-1.csv").read_bytes()) == (
        fresh,
        fresh + b"my note",
    )
    with pytest.raises(api.InputError, match="holds a study"):
        api.evolve(experiment, tmp_path)


def test_a_study_outlives_a_table_that_a_spreadsheet_has_locked(tmp_path, monkeypatch):
    design = {"task": {"name": "coupled-pendulums"}, "search": {"evaluations": 5}}
    api.study(design | {"seeds": 1}, tmp_path, workers=1)
    replace = Path.replace

    def as_on_windows(draft, target):
        if target.name == "results.csv":
            raise PermissionError(13, "Permission denied")
        return replace(draft, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", as_on_windows)
        result = api.study(design | {"seeds": 3}, tmp_path, workers=1)
    assert (result.finished, len(rows(tmp_path, result.table.name)), len(rows(tmp_path))) == (3, 3, 1)
    assert "locked" in result.notes[0]
    assert api.study(design | {"seeds": 3}, tmp_path).ran == 0
    assert len(rows(tmp_path)) == 3
    assert [path.name for path in tmp_path.glob("*results*.csv")] == ["results.csv"]


def test_an_empty_table_turns_the_tasks_spreads_off_as_it_does_for_evolve():
    def starts(**tables):
        return [
            case.experiment["reality"]["vary_start"] for case in load_study(PENDULUMS | tables).design.cases
        ]

    off, grid = {"reality": {"vary_start": {}}}, {"seeds": 1, "task.modules": [1, 2]}
    assert starts(**off) == [{}]
    exact, varied = starts(grid=grid, case=[{"when": {"task.modules": 1}, "set": off}])
    assert (exact, bool(varied)) == ({}, True)
    own = [{"when": {"task.modules": 1}, "set": {"reality.vary_start.angle": 0.5}}]
    assert [start.get("angle") for start in starts(**off, grid=grid, case=own)] == [0.5, None]
