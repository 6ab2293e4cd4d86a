import json
import re
import subprocess
import sys
import tomllib
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest

from evoflash.common.errors import DeviceError, InputError
from evoflash.evolve.run.resumable import evolve
from evoflash.firmware.build import build
from evoflash.reports.validation import hil_with_reports

from support.boards.faulty_line import FaultyLine, rewriting
from support.command_line import evoflash
from support.random_circuits import random_mlp_controller

PLUGIN = "evoflash.hil.pytest_plugin"
WRONG_BIT = rewriting(lambda counter, payload: bytes([payload[0] ^ (counter > 30)]) + payload[1:])
USERS_TESTS = """
import sys

def test_nothing_heavy_is_loaded():
    assert not {"numpy", "numba", "pydantic", "serial"} & set(sys.modules)

def test_right(evoflash_hil):
    assert evoflash_hil("right.json").steps > 0

def test_wrong(evoflash_hil):
    evoflash_hil("wrong.json")

def test_no_board(evoflash_hil):
    evoflash_hil("right.json", ports=())
"""


def reports(folder):
    suite = ElementTree.parse(folder / "hil.xml").find("testsuite")
    return json.loads((folder / "hil.json").read_text()), suite, (folder / "hil.html").read_text()


def test_the_command_writes_three_reports_that_agree(tmp_path):
    evolve({"task": {"name": "double-pole"}, "search": {"evaluations": 50}}, tmp_path)
    options = ["--port", "emulate:microbit", "--soak", 100, "--out", tmp_path]
    finished = evoflash("hil", tmp_path / "controller.json", *options)
    data, suite, page = reports(tmp_path)
    assert (finished.returncode, data["passed"]) == (0, True)
    assert [suite.get(key) for key in ("tests", "failures", "errors", "skipped")] == ["5", "0", "0", "1"]
    for text in (finished.stdout, suite.find("system-out").text, page):
        assert all(
            part in text for part in ("PASS", f"{data['steps']:,}", "not measured", *data["not_covered"])
        )
    assert re.findall(r'(?:src|href)="([^,"]*)', page) == ["data:image/png;base64"] * 2


def test_a_failure_is_in_every_report_and_names_stay_text(tmp_path):
    plain, name = random_mlp_controller(0, 2, 2, 1), "<script>$_^{&"
    outputs = (plain.interface.outputs[0].model_copy(update={"name": name}),)
    controller = replace(
        plain, circuit=replace(plain.circuit, interface=replace(plain.interface, outputs=outputs))
    )
    image = build(controller, tmp_path / "image")
    with FaultyLine(image, alter=WRONG_BIT) as line:
        result = hil_with_reports(controller, tmp_path, ports=[line.port], image=image)
    data, suite, page = reports(tmp_path)
    assert (data["passed"], data["first_mismatch"]["channel"]) == (False, name)
    assert suite.find("*[@name='vectors']/failure").get("message") == result.failure
    assert Path(result.trace).parent == tmp_path
    assert "FAIL" in page
    assert "&lt;script&gt;" in page
    assert "<script>" not in page


def test_no_earlier_pass_outlives_a_broken_run_and_a_users_file_is_kept(delay, delay_image, tmp_path):
    def interrupt(*progress):
        raise KeyboardInterrupt

    with FaultyLine(delay_image) as line:
        options = {"ports": [line.port], "image": delay_image}
        assert hil_with_reports(delay, tmp_path, **options).passed
        with pytest.raises(KeyboardInterrupt):
            hil_with_reports(delay, tmp_path, progress=interrupt, **options)
    assert reports(tmp_path)[0]["failure"] == "the validation did not finish"

    with pytest.raises(DeviceError):
        hil_with_reports(delay, tmp_path, ports=[str(tmp_path / "gone\x01")])
    data, suite, page = reports(tmp_path)
    assert (data["passed"], suite.get("errors")) == (False, "1")
    assert "cannot open" in suite.find("*/error").get("message")
    assert "PASS" not in page

    (tmp_path / "hil.html").write_text("mine")
    with pytest.raises(InputError, match="not written by evoflash"):
        hil_with_reports(delay, tmp_path, emulate="microbit")
    assert (tmp_path / "hil.html").read_text() == "mine"
    assert not (tmp_path / "hil.json").exists()
    assert not (tmp_path / "hil.xml").exists()


@pytest.mark.parametrize(
    "words",
    [
        ["hil", "c.json", "--out", "reports", "--soak", ""],
        ["hil", "c.json", "--soak", "--out", "reports"],
        ["hil", "c.json", "--emulat", "uno", "--out=reports"],
        ["hil", "--out", "reports"],
        ["--json", "hil", "c.json", "--out", "reports"],
        ["hil", "missing.json", "--emulate", "microbit", "--out", "reports"],
    ],
)
def test_no_pass_outlives_a_wrong_command_line(delay, delay_image, tmp_path, words):
    with FaultyLine(delay_image) as line:
        assert hil_with_reports(delay, tmp_path / "reports", ports=[line.port], image=delay_image).passed
    assert evoflash(*words, cwd=tmp_path).returncode == 2
    data, suite, page = reports(tmp_path / "reports")
    assert (data["passed"], suite.get("errors"), "PASS" in page) == (False, "1", False)


def test_a_wrong_command_line_makes_no_folder(tmp_path):
    assert evoflash("hil", "--out", "reports", cwd=tmp_path).returncode == 2
    assert not list(tmp_path.iterdir())


def test_a_trace_goes_when_another_controller_is_validated(delay, delay_image, tmp_path):
    with FaultyLine(delay_image, alter=WRONG_BIT) as line:
        trace = Path(hil_with_reports(delay, tmp_path, ports=[line.port], image=delay_image).trace)
    with FaultyLine(delay_image) as line:
        hil_with_reports(delay, tmp_path, ports=[line.port], image=delay_image)
    assert trace.exists()
    hil_with_reports(random_mlp_controller(0, 2, 2, 1), tmp_path, emulate="microbit")
    assert not trace.exists()


def test_the_fixture_puts_boards_in_a_users_own_tests(delay, delay_image, tmp_path):
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    assert project["entry-points"]["pytest11"] == {PLUGIN: PLUGIN}
    delay.save(tmp_path / "right.json")
    random_mlp_controller(0, 2, 2, 1).save(tmp_path / "wrong.json")
    (tmp_path / "test_robot.py").write_text(USERS_TESTS)
    with FaultyLine(delay_image) as line:
        options = ["-p", PLUGIN, f"--evoflash-port={line.port}", "--junitxml=found.xml"]
        subprocess.run([sys.executable, "-m", "pytest", *options], cwd=tmp_path, timeout=300)
    cases = ElementTree.parse(tmp_path / "found.xml").findall("*/testcase")
    light, right, wrong, no_board = (case.findtext("failure") for case in cases)
    assert (light, right) == (None, None)
    assert "another controller" in wrong
    assert "--evoflash-port" in no_board
