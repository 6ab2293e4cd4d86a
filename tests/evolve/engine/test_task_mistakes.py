"""Mistakes in a task that `evolve` itself must refuse, or compute rightly."""

import json
import signal
import subprocess
import time

import pytest

from evoflash import api
from evoflash.common.errors import InputError

from support.command_line import COMMAND, evoflash

TEMPLATE = """\
import math
from typing import NamedTuple
import numpy as np
from evoflash.task import Robot, Task, analog, clip, sign, uniform, wrap
{top}
class S(NamedTuple):
    x: float
    now: np.ndarray
    last: np.ndarray
def reset(index, count, key, p): return S({start}, np.zeros(2), np.zeros(2))
def sense(s, left, right, p): return {sense}
def step(s, left, right, a, p):
    {step}
class R(Task):
    def robot(self):
        return Robot(sensors=[analog("x", -{reach}, {reach})], actuators=[analog("u", -1, 1)], period=0.1,
                     steps={steps}, modules={modules}, reset=reset, sense=sense, step=step)
"""
ENVIRONMENT = """\
import gymnasium as gym
import numpy as np

class Slider(gym.Env):
    observation_space, action_space = gym.spaces.Box(-{reach}, {reach}, (2,)), gym.spaces.Box(-1.0, 1.0, (1,))
    episodes = 0

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.episodes += 1
        self.x = {start}
        return np.float32([self.x, {reach}]), {{}}

    def step(self, action):
        self.x += 0.1 * float(action[0])
        return np.float32([{seen}, {reach}]), -abs(self.x), False, False, {{}}

gym.register("Flawed-v0", entry_point=Slider, max_episode_steps=8)
"""
ENGINES = pytest.mark.parametrize("engine", ["compiled", "python"])


def task(folder, step, engine="compiled", **parts):
    parts = {"top": "", "start": 0.0, "sense": "(s.x,)", "reach": 20, "steps": 10, "modules": 1} | parts
    (folder / "r.py").write_text(TEMPLATE.format(step=step, **parts))
    (folder / "e.toml").write_text(
        f'task = {{ name = "r.py:R", engine = "{engine}" }}\ncontroller.hidden = 1\nsearch.evaluations = 40'
    )
    return folder / "e.toml"


def environment(folder, **parts):
    parts = {"reach": 3.0, "start": "self.np_random.uniform(-1, 1)", "seen": "self.x"} | parts
    (folder / "flawed.py").write_text(ENVIRONMENT.format(**parts))
    (folder / "e.toml").write_text('task.name = "gymnasium:flawed:Flawed-v0"\nsearch.evaluations = 24')
    return folder / "e.toml"


def evolve(experiment, *keys):
    return api.evolve(experiment, experiment.with_name("out"), keys)


def assert_refused_by_all(experiment, cause):
    with pytest.raises(InputError, match=cause):
        evolve(experiment)
    assert not experiment.with_name("out").joinpath("controller.json").exists()
    assert not api.check(experiment).passed


@pytest.mark.parametrize(
    "parts",
    [
        {"step": "return S(s.x + 1 + 0 * math.sqrt(a[0]), s.now, s.last), 1.0, s.x > 2"},
        {
            "step": "s.now[0] = 1 + 0 * math.sqrt(a[0]); return S(s.x + 1, s.now, s.last), 1.0, s.x * s.now[0] > 2"
        },
        {
            "step": "s.now[0] = a[0]; return S(s.x + 1, s.now, s.last), 1.0, s.x > 2 and a[0] >= 0",
            "sense": "(math.sqrt(s.now[0]),)",
        },
        {"step": "return S(clip(s.x + 1 + 0 * math.sqrt(a[0]), 0, 9), s.now, s.last), 1.0, s.x > 2"},
        {"step": "return S(wrap(s.x + sign(1 + math.sqrt(a[0])), 9.0), s.now, s.last), 1.0, s.x > 2"},
    ],
    ids=["number", "array", "sensor", "clip", "wrap and sign"],
)
def test_an_episode_that_meets_a_nan_never_wins(tmp_path, parts):
    """A negative command would otherwise escape the end of the episode, and earn 10."""
    result = evolve(task(tmp_path, **parts))
    assert result.fitness == 4
    assert result.non_finite > 0


@ENGINES
def test_a_run_in_which_nothing_scores_stops_early_with_the_cause(tmp_path, engine):
    experiment = task(tmp_path, "return S(s.x * 1e200, s.now, s.last), 1.0, False", engine, start=1.0)
    with pytest.raises(
        InputError, match=r"first 2\d\d controllers.*r\.py, line 12: x is not a finite number but inf"
    ):
        evolve(experiment, "search.evaluations=1000000000")


def test_a_constant_fitness_and_sensor_do_not_stop_evolve(tmp_path):
    assert evolve(task(tmp_path, "return s, 1.0, False")).fitness == 10


@pytest.mark.parametrize(
    ("parts", "line"),
    [
        ({"step": "s.now[int(s.x)] = 1.0; return S(s.x + 1, s.now, s.last), 0.0, False"}, 13),
        (
            {
                "step": "return S(s.x + 1, s.now, s.last), T[int(s.x) // 150], False",
                "top": "T = np.ones(2)",
                "steps": 400,
            },
            13,
        ),
        ({"step": "return S(s.x + 1, s.now, s.last), 0.0, False", "sense": "(s.now[-int(s.x)],)"}, 11),
        (
            {
                "step": "return S(s.x + 1, s.now, s.last), at(s.now, int(s.x)), False",
                "top": "import numba; at = numba.njit('f8(f8[:], i8)')(lambda table, index: table[index])",
            },
            13,
        ),
    ],
    ids=["write", "late read", "sense", "njit"],
)
def test_an_index_out_of_range_is_named_with_its_line(tmp_path, parts, line):
    finished = evoflash("evolve", task(tmp_path, **parts), "--out", tmp_path / "out")
    assert finished.returncode == 2
    [message] = finished.stderr.splitlines()
    assert f"IndexError at {tmp_path / 'r.py'}, line {line}" in message


@ENGINES
@pytest.mark.parametrize("modules", [1, 3])
@pytest.mark.parametrize(
    "step",
    [
        "return S(0.0, s.now + 1, s.last), left.now[0] + right.now[1], False",
        "s.now[:] += 1; return s, left.now[0] + right.now[1], False",
    ],
    ids=["new", "in place"],
)
def test_a_neighbours_array_is_last_steps(tmp_path, engine, modules, step):
    assert evolve(task(tmp_path, step, engine, modules=modules)).fitness == 2 * modules * sum(range(10))


@ENGINES
def test_an_array_can_move_to_another_field(tmp_path, engine):
    step = "return S(0.0, s.now + 1, s.now), s.now[0] - s.last[0], False"
    assert evolve(task(tmp_path, step, engine)).fitness == 9


def test_compiled_code_follows_every_kind_of_edit(tmp_path):
    """Each sitting is a process of its own, so only the cache on disk could serve old code."""
    top = "import enum, numba, wave; from parts.gears import Gear, friction"
    step = "return s, Gear.RATIO.value + 10 * wave.GAIN + friction(s.x), False"
    experiment = task(tmp_path, step, top=top, steps=1)
    (tmp_path / "parts").mkdir()
    for number, (ratio, gain, friction) in enumerate([(1, 1, 100), (2, 1, 100), (2, 3, 100), (2, 3, 500)]):
        (tmp_path / "wave.py").write_text(f"GAIN = {gain}")
        (tmp_path / "parts/gears.py").write_text(
            f"import enum, numba\nclass Gear(enum.IntEnum):\n    RATIO = {ratio}\n"
            f"@numba.vectorize(['f8(f8)'])\ndef friction(x):\n    return {friction}\n"
        )
        finished = evoflash("evolve", experiment, "--out", tmp_path / str(number), "--json")
        assert json.loads(finished.stdout)["fitness"] == ratio + 10 * gain + friction


def test_a_file_that_would_hide_a_module_in_use_is_refused(tmp_path):
    (tmp_path / "platform.py").write_text("GAIN = 1")
    with pytest.raises(InputError, match=r"platform\.py has the name of a module"):
        evolve(task(tmp_path, "return s, platform.GAIN, False", top="import platform"))


def test_a_simulator_that_episodes_share_is_refused(tmp_path):
    top = "class Plant: level = 0.0\nplant = Plant()"
    step = "plant.level += a[0]; return S(plant.level, s.now, s.last), plant.level, False"
    start = "setattr(plant, 'level', 0.0) or 0.0"
    assert_refused_by_all(task(tmp_path, step, "python", top=top, start=start), "shared state")


@pytest.mark.parametrize(
    ("parts", "cause"),
    [
        ({"start": "np.random.uniform(-1, 1)"}, r"two ways.*self\.np_random"),
        ({"start": "self.np_random.uniform(-1, 1) / self.episodes"}, "carries state over"),
        ({"reach": 1e5}, r"'observation_0' stays between .* set task\.ranges\.observation_0"),
        ({"seen": "np.nan"}, "'observation_0' read NaN"),
        ({"seen": "np.inf"}, "'observation_0' read NaN or an infinity"),
    ],
    ids=["unseeded", "carry-over", "wide", "nan", "infinite"],
)
def test_a_flawed_environment_is_refused(tmp_path, parts, cause):
    assert_refused_by_all(environment(tmp_path, **parts), cause)


def test_state_that_shows_only_after_many_episodes_is_caught_at_the_end(tmp_path):
    experiment = environment(tmp_path, start="self.np_random.uniform(-1, 1) / (1 + self.episodes // 12)")
    with pytest.raises(InputError, match="keeps state between episodes"):
        evolve(experiment, "search.evaluations=480")


def test_an_observation_on_its_bound_is_not_clipping(tmp_path):
    assert api.usage(evolve(environment(tmp_path)).controller).clipping_sensors == ()


def test_a_sensor_that_rounds_to_nothing_is_refused_but_a_slow_one_is_not(tmp_path):
    step = "return S(s.x + 0.01 * abs(a[0]), s.now, s.last), s.x, False"
    assert_refused_by_all(task(tmp_path, step, reach=4000), "the sensor 'x' stays between 0 and 0.0")
    assert_refused_by_all(task(tmp_path, step, reach=4e6, steps=500, modules=64), "the sensor 'x' stays")
    assert evolve(task(tmp_path, step, reach=4000, steps=1000)).fitness > 0


def test_a_sensor_that_is_all_but_constant_is_accepted(tmp_path):
    sagging = "return S(s.x - 1e-5 * abs(a[0]), s.now, s.last), 1.0, False"
    assert evolve(task(tmp_path, sagging, start=7.401)).fitness == 10


def test_a_second_ctrl_c_ends_a_task_that_never_returns(tmp_path):
    step = "y = s.x\n    while y > 3: y = 5 + math.sin(y)\n    return S(s.x + 1, s.now, s.last), y, False"
    command = [*COMMAND, "evolve", task(tmp_path, step), "--out", tmp_path / "out"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            while not (tmp_path / "out/checkpoint.npz").exists():
                assert process.poll() is None
                time.sleep(0.05)
            time.sleep(1)
            for _ in range(2):
                process.send_signal(signal.SIGINT)
                time.sleep(0.1)
            assert "did not return" in process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert process.returncode == 130


def test_a_trajectory_learnt_by_heart_is_shown_up_by_a_nudge(tmp_path):
    """The score is 10 only if the doubling map ends where it does from the exact start."""
    step = "return S(s.x * 2 % 1, s.now, s.last), 10.0 * (s.x == END), False"
    experiment = task(tmp_path, step, top="END = 0.1 * 2**30 % 1", start=0.1, steps=31)
    finished = evoflash("evolve", experiment, "--out", tmp_path / "out")
    assert "fitness  10 " in finished.stdout
    assert "nudged   fitness 0 from starts a hair off" in finished.stdout


def test_a_nudge_leaves_clocks_alone_and_a_steady_task_says_nothing(tmp_path):
    step = "s.now[0] += 0.25; return S(s.x / 2, s.now, s.last), (s.now[0] == 1) + s.x, False"
    experiment = task(tmp_path, step, start=0.1)
    result = evolve(experiment)
    assert result.nudged_fitness != result.fitness
    assert result.nudged_fitness == pytest.approx(result.fitness, abs=1e-5)
    assert "nudged" not in evoflash("evolve", experiment, "--out", tmp_path / "out").stdout


def test_the_pendulums_start_varies_unless_the_experiment_says_otherwise(tmp_path):
    cart = {"task": {"name": "coupled-pendulums"}, "search": {"evaluations": 40}}
    varied, exact = (
        api.evolve(cart, tmp_path / "a"),
        api.evolve(cart, tmp_path / "b", ["reality.vary_start.angle=0"]),
    )
    assert varied.controller.experiment["reality"]["vary_start"] == {"angle": 0.02}
    assert varied.nudged_fitness is None
    more = api.evolve(cart, tmp_path / "c", ["reality.vary_start.x=0.01"]).controller.experiment["reality"]
    assert more["vary_start"] == {"angle": 0.02, "x": 0.01}
    assert exact.nudged_fitness is not None
    assert exact.fitness == exact.records[-1][1]


def test_an_environment_whose_period_has_changed_is_named(tmp_path, monkeypatch):
    path = evolve(environment(tmp_path)).path
    file = tmp_path / "flawed.py"
    file.write_text(file.read_text().replace("episodes = 0", "episodes, dt = 0, 0.2"))
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="the environment's own period has changed"):
        api.evaluate(path, ["task.name=gymnasium:flawed:Flawed-v0"])
