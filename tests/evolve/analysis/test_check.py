import re

import pytest

from evoflash import api
from evoflash.common.errors import InputError

from support.command_line import evoflash

REWARD = "reward = (1.0 - abs(position) / HALF_LENGTH) / STEPS"
SENSED = "return s.position, s.speed"
LENGTH = "HALF_LENGTH = 0.3"
PLAIN = ["task.engine=python"]
NAMES = """\
import math, random, time
import numpy as np
from random import gauss
TABLE, GAINS, LOG, RNG = np.zeros(4), {"a": 1.0}, [], np.random.default_rng(1)
"""


def edited(folder, old, new):
    """The starter with one change, and the line on which the change ends."""
    experiment, robot = api.init(folder)
    text = robot.read_text().replace("from typing", NAMES + "from typing")
    line = text[: text.index(old)].count("\n") + new.count("\n") + 1
    robot.write_text(text.replace(old, new))
    return experiment, line


def test_the_starter_is_clean_and_learns_under_noise_and_delay(tmp_path):
    experiment, _ = api.init(tmp_path)
    assert api.check(experiment) == api.CheckResult(True, ())
    result = api.evolve(experiment, tmp_path / "out")
    reality = result.controller.experiment["reality"]
    assert result.fitness > 0.95
    assert min(reality["sensor_noise"], reality["actuator_delay"]) > 0


@pytest.mark.parametrize(
    "override", ["task.name=coupled-pendulums", "task.name=double-pole", "controller.family=neat"]
)
def test_the_starters_keys_suit_other_tasks_and_families(tmp_path, override):
    assert api.check(api.init(tmp_path)[0], [override]).passed


@pytest.mark.parametrize("name", ["experiment.toml", "my_robot.py"])
def test_init_overwrites_nothing(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match=f"{name} already exists"):
        api.init(tmp_path)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [(name, "mine")]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (SENSED, "return 1000 * s.position, s.speed", "sensor 'position' leaves its range of -0.3 to 0.3"),
        (SENSED, "return s.position, np.log(s.speed)", "speed is not a finite number but -inf"),
        (REWARD, REWARD + "; tilt *= 1e200 * 1e200", "tilt is not a finite number"),
        (REWARD, REWARD + " + TABLE[int(abs(position) * 20)]", "line LINE: index 4 is out of bounds"),
        (REWARD, "reward = 0.0", "the fitness is 0 .* nothing to follow"),
        (REWARD, REWARD + " + 2 ** -int(1 + abs(position))", "compiled code differ after 1 steps: the score"),
        (REWARD, REWARD + "; LOG.append(0); reward += len(LOG) > 99", "the same trial went two ways"),
        (REWARD, REWARD + " + random.random()", "line LINE: random.random would make scores unrepeatable"),
        (REWARD, REWARD + " * GAINS['a']", "line LINE: .*'dict'.*Use constants.*plain Python"),
        (REWARD, REWARD + " if speed < 99 else rewrd", "line LINE: .*'rewrd' is not defined"),
        (REWARD, REWARD + "; s.speed += 1", "line LINE: .*return a new one"),
        (
            "State(position, speed, tilt)",
            "s._replace(position=position, speed=speed)",
            "line LINE: .*all of its fields",
        ),
        ("period=PERIOD", "period=1e-9", "the period is 1e-09 s, .* whole microseconds"),
        ("tilt", "view", "Rename the field `view`"),
        ("actuators[0]", "actuators", r"line LINE: .*write actuators\[0\]"),
        ("sense(s, left, right, p)", "sense(s)", r"line LINE: .*function of \(s, left, right, p\)"),
        ("params=Params()", "params=Params", r"such as Params\(\)"),
        ('[analog("servo", -0.25, 0.25, "rad")]', '["servo"]', "actuators must be a list of channels"),
    ],
)
def test_a_mistake_is_found_with_its_place_and_cause(tmp_path, old, new, message):
    experiment, line = edited(tmp_path, old, new)
    result = api.check(experiment)
    assert not result.passed
    assert re.search(message.replace("LINE", str(line)), result.findings[0].message)


def test_what_is_only_slow_is_a_warning(tmp_path):
    experiment, line = edited(tmp_path, REWARD, REWARD + " + sum([0, math.sin(speed % 2)])")
    result = api.check(experiment)
    causes = {finding.message.partition(f"line {line}: ")[2].split()[0] for finding in result.findings}
    assert (result.passed, causes) == (True, {"%", "math.sin", "a"})


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (REWARD, REWARD + " if speed < 99 else np.random.normal()"),
        (REWARD, REWARD + " + gauss(0, 1)"),
        (REWARD, REWARD + " + RNG.normal()"),
        (REWARD, REWARD + " + np.random.default_rng().normal()"),
        (REWARD, REWARD + " + time.time()"),
        (REWARD, REWARD + "; global COUNT; COUNT = speed"),
        (LENGTH, "HALF_LENGTH = random.uniform(0.2, 0.3)"),
        ("params=Params()", "params=Params(np.random.uniform(6, 7))"),
    ],
)
def test_evolve_refuses_what_it_could_not_repeat(tmp_path, old, new):
    experiment, line = edited(tmp_path, old, new)
    with pytest.raises(InputError, match=f"my_robot.py, line {line}: "):
        api.evolve(experiment, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_evolve_refuses_a_global_that_is_changed_in_place(tmp_path):
    experiment, _ = edited(tmp_path, REWARD, "LOG.append(0); reward = len(LOG)")
    with pytest.raises(InputError, match="step gave two results for the same arguments"):
        api.evolve(experiment, tmp_path / "out", PLAIN)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (LENGTH, "HALF_LENGTH = RNG.uniform(0.29, 0.3)"),
        (LENGTH, "random.seed(1); HALF_LENGTH = random.uniform(0.29, 0.3)"),
        ("uniform(key, index)", "np.random.default_rng(int(key)).random()"),
    ],
)
def test_seeded_randomness_is_welcome(tmp_path, old, new):
    assert api.check(edited(tmp_path, old, new)[0], PLAIN).passed


@pytest.mark.parametrize(
    ("old", "new", "override", "message"),
    [
        (LENGTH, LENGTH, "task.modules=65", "from 1 to 64"),
        ("steps=STEPS", "steps=10**7 + 1", "seed=1", "from 1 to 10,000,000"),
        (
            "sensors=[",
            "sensors=[analog(f's{n}', 0, 1) for n in range(1023)] + [",
            "seed=1",
            "1 to 1024 input",
        ),
        (
            "sensors=[",
            "sensors=[analog(f's{n}', 0, 1) for n in range(999)] + [",
            "controller.hidden=1000",
            "limit of 1,000,000",
        ),
        pytest.param(LENGTH, LENGTH + " " * 2**22, "seed=1", "limit of 4 MiB", id="file size"),
    ],
)
def test_the_limits_are_enforced(tmp_path, old, new, override, message):
    with pytest.raises(InputError, match=message):
        api.evolve(edited(tmp_path, old, new)[0], tmp_path / "out", [override])


def test_the_command_exits_with_1_on_a_mistake(tmp_path):
    finished = evoflash("check", edited(tmp_path, REWARD, "reward = time.time()")[0])
    assert (finished.returncode, finished.stdout.split()[0]) == (1, "mistake")
