"""What only the C runtime has to show: memory safety, and the shape of its files."""

import subprocess
from graphlib import TopologicalSorter

import pytest

from support.boards.c_bench import BOARDS, HOST_BOARD, CRuntime
from support.boards.robots import robot_of
from support.boards.scenario_robots import MODULE, SAFE_DUTY, SWITCHED, TALKING


def middle_of_three(folder, module):
    return robot_of(folder, *[module | {"board": HOST_BOARD}] * 3, chained=True).modules[1]


def test_it_survives_a_fuzzer_under_sanitizers(tmp_path):
    flags = ("-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all", BOARDS / "fuzz.c")
    fuzzer = CRuntime.build(TALKING, middle_of_three(tmp_path, MODULE), tmp_path, flags)
    for seed in "123":
        command = [fuzzer, seed, "15000", str(SAFE_DUTY)]
        visits = subprocess.run(command, stdout=subprocess.PIPE, check=True, timeout=100).stdout.split()
        assert min(map(int, visits)) > 20  # of each state


@pytest.fixture(scope="module")
def symbols(tmp_path_factory):
    """For each of the runtime's files, the letter that nm gives each of its names."""
    folder = tmp_path_factory.mktemp("objects")
    CRuntime.build(TALKING, middle_of_three(folder, SWITCHED), folder, ("-shared", "-fPIC", "-save-temps"))
    return {
        file.stem.split("-")[-1]: dict(
            line.split()[:2] for line in subprocess.check_output(["nm", "-P", file], text=True).splitlines()
        )
        for file in folder.glob("*ef_*.o")
    }


def test_it_has_no_variable_but_the_module_of_a_port_that_declares_none(symbols):
    variables = [
        (file, name) for file in symbols for name, letter in symbols[file].items() if letter in "bBCdD"
    ]
    assert variables == [("ef_default", "module")]


def test_no_calls_among_its_files_form_a_cycle(symbols):
    homes = {name: file for file in symbols for name, letter in symbols[file].items() if letter == "T"}
    calls = {file: {homes[name] for name in symbols[file] if name in homes} - {file} for file in symbols}
    assert "ef_states" in calls["ef_host"]
    TopologicalSorter(calls).prepare()
