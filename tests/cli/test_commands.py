import json
import subprocess
from importlib.metadata import version
from pathlib import Path

import pytest
import typer
from PIL import Image

from evoflash import api
from evoflash.cli.main import app

from support.command_line import COMMAND, evoflash, evoflash_json


def test_the_version_is_the_packages():
    finished = evoflash("--version")
    assert (finished.returncode, finished.stdout) == (0, f"evoflash {version('evoflash')}\n")


def test_the_manual_lists_every_command():
    rows = (Path(__file__).parents[2] / "docs/reference/commands.md").read_text().splitlines()
    listed = {row.split()[1].strip("`") for row in rows if row.startswith("| `")}
    assert listed >= set(typer.main.get_command(app).commands) > {"hil"}


def test_run_does_the_whole_job(tmp_path):
    assert evoflash("init", cwd=tmp_path).returncode == 0
    settings = ["--set", "task.modules=2", "--set", "search.evaluations=100"]
    result = evoflash_json("run", "experiment.toml", "--out", "out", *settings, cwd=tmp_path)
    assert (result["passed"], result["mismatches"], len(result["boards"])) == (True, 0, 2)
    assert result["closed_loop_steps"] > 0
    assert min(result["flash_bytes"], result["ram_bytes"], result["instructions_per_step"]) > 100
    assert all((tmp_path / name).stat().st_size for name in result["files"])
    with Image.open(tmp_path / "out/robot.gif") as animation:
        assert animation.n_frames > 1
    assert 0 < result["robustness"]["one_more_step_of_delay"] != result["fitness"]
    again = evoflash_json("evaluate", "out/controller.json", "--task", "my_robot.py:BallOnBeam", cwd=tmp_path)
    assert again["fitness"] == result["fitness"]


def test_replay_export_and_build(three_carts, tmp_path):
    interface = three_carts.controller.interface
    (tmp_path / "in.csv").write_text(",".join(c.name for c in interface.inputs) + "\n" + ",".join(["9"] * 12))
    header, row = evoflash("replay", three_carts.path, tmp_path / "in.csv").stdout.splitlines()
    assert header.split(",") == [channel.name for channel in interface.outputs]
    assert json.loads(f"[[{row}]]") == api.replay(three_carts.controller, [[9] * 12]).tolist()
    evoflash_json("export", three_carts.path, "--target", "c", "--name", "cart", "--out", tmp_path)
    assert "cart_step" in (tmp_path / "cart.h").read_text()
    image = evoflash_json("build", three_carts.path, "--board", "microbit", "--out", tmp_path)
    assert image["flash_bytes"] == (tmp_path / "microbit.bin").stat().st_size


def test_hil_tells_a_served_board_of_this_controller_from_another(three_carts, tmp_path):
    other = api.evolve(three_carts.controller.experiment, tmp_path, ["seed=9", "search.evaluations=30"])
    with subprocess.Popen([*COMMAND, "emulate", other.path], stdout=subprocess.PIPE, text=True) as emulator:
        try:
            port = emulator.stdout.readline().strip()
            assert port.startswith("socket://127.0.0.1:")
            assert evoflash_json("hil", other.path, "--port", port)["fitness"] == other.fitness
            wrong = evoflash("hil", three_carts.path, "--port", port)
        finally:
            emulator.terminate()
    assert wrong.returncode == 1
    assert "FAIL" in wrong.stdout
    assert evoflash("hil", other.path, "--port", tmp_path / "no-such-port").returncode == 3


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("evolve missing.toml --out out", "missing.toml"),
        ("evolve experiment.toml --out out --set task.carts=2", "task.carts"),
        ("evolve experiment.toml --out out --set modules", "KEY=VALUE"),
        ("evolve experiment.toml --out experiment.toml", "output folder"),
        ("run experiment.toml --out out --board abacus", "abacus"),
        ("evaluate cut.json", "cut short"),
        ("evaluate newer.json", "newer evoflash"),
        ("export good.json --name 2fast --out out", "2fast"),
        ("init", "already exists"),
    ],
)
def test_bad_input_gets_one_line_and_status_2(three_carts, tmp_path, arguments, cause):
    text = three_carts.path.read_text()
    api.init(tmp_path)
    (tmp_path / "good.json").write_text(text)
    (tmp_path / "cut.json").write_text(text[:900])
    (tmp_path / "newer.json").write_text(json.dumps(json.loads(text) | {"version": 99}))
    finished = evoflash(*arguments.split(), cwd=tmp_path)
    assert (finished.returncode, finished.stdout) == (2, "")
    [line] = finished.stderr.splitlines()
    assert cause in line
    assert not (tmp_path / "out").exists()


def test_a_file_that_a_task_leaves_open_is_written_out(tmp_path):
    _, robot = api.init(tmp_path)
    robot.write_text(f"{robot.read_text()}\nlog = open('log.txt', 'w')\nlog.write('loaded')\n")
    evoflash_json("evolve", "experiment.toml", "--out", "out", "--set", "search.evaluations=1", cwd=tmp_path)
    assert (tmp_path / "log.txt").read_text() == "loaded"
