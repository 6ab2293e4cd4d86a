"""Flashing and monitoring, with the real mpremote on the real interpreter."""

import csv
import json
import signal
import subprocess
from contextlib import ExitStack
from dataclasses import replace

import pytest

from evoflash import api
from evoflash.common.errors import DeviceError, InputError
from evoflash.firmware import protocol

from support.boards.loose_cable import loose_cable
from support.boards.micropython_bench import bench, passing_through, until
from support.command_line import COMMAND, evoflash, evoflash_json

CONTROLLER = passing_through()
SAFE_DUTY, FULL_DUTY = 32768, 65520


def robot_file(folder, ports, more=""):
    wiring = 'board = "micropython"\nwatchdog_ms = 2000\nsensors.angle.adc = 26\nactuators.motor.pwm = 10\n'
    wiring += "actuators.motor.safe_duty = 50\n" + more
    modules = "".join(f'[[module]]\nport = "{port}"\n' for port in ports)
    (folder / "robot.toml").write_text(f"[defaults]\n{wiring}{modules}")
    return folder / "robot.toml"


@pytest.fixture
def pair(tmp_path):
    with ExitStack() as stack:
        yield [stack.enter_context(bench(tmp_path / name, pins={26: 65535})) for name in "ab"]


@pytest.fixture
def flashed(tmp_path):
    """A wired board, its robot file and its controller file."""
    CONTROLLER.save(tmp_path / "controller.json")
    image = api.build_robot(CONTROLLER, robot_file(tmp_path, ["none"]), tmp_path)[0]
    with bench(tmp_path / "board", image, {26: 65535}) as board:
        board.hello()
        board.hang_up()
        yield board, robot_file(tmp_path, [board.port]), tmp_path / "controller.json"


def test_run_flashes_before_it_validates(tmp_path):
    api.init(tmp_path)
    command = [
        "run",
        tmp_path / "experiment.toml",
        "--out",
        tmp_path / "out",
        "--set",
        "search.evaluations=5",
    ]
    with bench(tmp_path / "board") as board:
        assert "--board" in evoflash(*command, "--port", board.port).stderr
        result = evoflash_json(*command, "--port", board.port, "--board", "micropython")
    assert result["passed"]
    assert not result["emulated"]


def test_flashing_does_not_start_a_module_with_autostart(tmp_path):
    with bench(tmp_path / "board", pins={26: 65535}) as board:
        robot = robot_file(tmp_path, [board.port], "autostart = true\n")
        api.flash(CONTROLLER, robot=robot)
        assert board.log(10) == [0, SAFE_DUTY]


def test_a_users_main_is_kept(tmp_path):
    own = "import time\nwhile True: time.sleep(0.1)\n"
    with bench(tmp_path) as board:
        for name in ("main.py", "main_saved_1.py"):
            (board.files / name).write_text(own + f"# {name}")
        before = {file.name: file.read_text() for file in board.files.iterdir()}
        with pytest.raises(InputError, match="that evoflash did not write"):
            api.flash(CONTROLLER, board="micropython", port=board.port)
        assert {file.name: file.read_text() for file in board.files.iterdir()} == before
        api.flash(CONTROLLER, board="micropython", port=board.port, force=True)
        assert (board.files / "main_saved_1.py").read_text() == before["main_saved_1.py"]
        assert (board.files / "main_saved_2.py").read_text() == before["main.py"]
        assert api.hil(CONTROLLER, ports=[board.port]).passed


def test_an_interrupted_flash_says_who_holds_what_and_a_second_try_mends_it(pair, tmp_path):
    ports = [board.port for board in pair]
    api.flash(CONTROLLER, robot=robot_file(tmp_path, ports))
    newer = replace(passing_through(1024), period=0.01)
    with (
        loose_cable(ports[0], 8000) as loose,
        pytest.raises(api.FlashError, match="mpremote failed") as error,
    ):
        api.flash(newer, robot=robot_file(tmp_path, [loose, ports[1]]))
    broken, whole = error.value.result.modules
    assert (broken.outcome, broken.holds, whole.outcome) == ("failed", None, "flashed")
    assert newer.hash[:12] in str(error.value)
    assert not (pair[0].files / "main.py").exists()
    result = api.flash(newer, robot=robot_file(tmp_path, ports))
    assert [(each.outcome, each.holds.module) for each in result.modules] == [("flashed", 0), ("flashed", 1)]


def test_swapped_ports_are_refused_and_the_other_modules_are_disarmed(pair, tmp_path):
    ports = [board.port for board in pair]
    api.flash(CONTROLLER, robot=robot_file(tmp_path, ports))
    with pytest.raises(InputError, match="is module 1, not 0"):
        api.flash(CONTROLLER, robot=robot_file(tmp_path, ports[::-1]))
    for board in pair:
        board.hello()
        board.arm()
        until(lambda board=board: board.log(10)[-1] == FULL_DUTY)
        board.hang_up()
    assert len(api.flash(CONTROLLER, robot=robot_file(tmp_path, ports), module=1).modules) == 1
    assert [board.log(10)[-1] for board in pair] == [SAFE_DUTY] * 2


def test_the_harness_validates_the_wired_image_on_the_robot_files_port(flashed):
    _, robot, controller = flashed
    assert evoflash_json("hil", controller, "--robot", robot)["passed"]


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"board": "micropython"}, "no port is ever guessed"),
        ({"board": "micropython", "port": "socket://127.0.0.1:1"}, "only a serial port"),
        ({"board": "micropython", "port": "p", "tool": "avrdude"}, "not flashed with"),
        ({"board": "micropython", "port": "p", "module": 255}, "module id"),
    ],
)
def test_bad_choices_are_refused(options, reason):
    with pytest.raises(InputError, match=reason):
        api.flash(CONTROLLER, **options)


def test_a_missing_port_is_device_trouble(tmp_path):
    with pytest.raises(DeviceError, match="cannot open"):
        api.flash(CONTROLLER, board="micropython", port=str(tmp_path / "gone"))


def test_the_monitor_arms_only_when_told_to_and_records(flashed, tmp_path):
    board, robot, controller = flashed
    watched = evoflash_json(
        "monitor", controller, "--robot", robot, "--seconds", 0.3, "--csv", tmp_path / "a.csv"
    )
    assert watched["modules"][0]["samples"] > 0
    assert FULL_DUTY not in board.log(10)
    with pytest.raises(InputError, match="exists"):
        api.monitor(controller, robot=robot, arm=True, csv=tmp_path / "a.csv")
    with pytest.raises(DeviceError, match="another controller"):
        api.monitor(passing_through(1024), robot=robot, arm=True)
    api.monitor(controller, robot=robot, arm=True, seconds=0.3, csv=tmp_path / "b.csv")
    assert board.log(10) == [0, SAFE_DUTY, FULL_DUTY, SAFE_DUTY]
    with (tmp_path / "b.csv").open() as stream:
        last = list(csv.DictReader(stream))[-1]
    assert (last["state"], last["angle"], last["motor"]) == ("running", "2047", "2047")


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_however_the_monitor_ends_the_motor_stops(flashed, ending):
    board, robot, controller = flashed
    command = [*COMMAND, "monitor", controller, "--robot", robot, "--arm", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        until(lambda: board.log(10)[-1] == FULL_DUTY, 60)
        process.send_signal(ending)
        output = process.communicate(timeout=30)[0]
    until(lambda: board.log(10)[-1] == SAFE_DUTY)
    board.hello()
    if ending == signal.SIGKILL:
        assert board.status().reason == protocol.STOP_HEARTBEAT
    else:
        assert board.status().state == protocol.STATE_DISARMED
        assert json.loads(output)["failure"] is None


def test_a_missing_port_does_not_keep_the_monitor_from_disarming_the_others(flashed, tmp_path):
    board, _, _ = flashed
    board.hello()
    board.arm()
    until(lambda: board.log(10)[-1] == FULL_DUTY)
    board.hang_up()
    with pytest.raises(DeviceError, match="unplugged"):
        api.monitor(CONTROLLER, ports=[str(tmp_path / "unplugged"), board.port], seconds=0)
    assert board.log(10)[-1] == SAFE_DUTY
