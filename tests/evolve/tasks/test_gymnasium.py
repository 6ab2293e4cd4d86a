import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest

from evoflash.circuit.controller import Controller
from evoflash.circuit.interpreter.machine import Machine
from evoflash.common.errors import InputError
from evoflash.evolve.analysis.evaluate import evaluate, evaluator_of
from evoflash.evolve.experiment.experiment import load_experiment
from evoflash.evolve.run.resumable import evolve
from evoflash.evolve.tasks.gymnasium import environment as gymnasium_environment
from evoflash.hil.validate.harness import hil

EXAMPLES = Path(__file__).parents[3] / "examples"
OWN = """\
import gymnasium, numpy as np
from gymnasium.spaces import Box, Discrete
from pathlib import Path

Path(__file__).with_name("ran").touch()

class Echo(gymnasium.Env):
    observation_space, action_space = Discrete(3, start=5), Discrete(3, start=-1)

    def __init__(self, wild=False):
        if wild:
            self.action_space = Box(-np.inf, np.inf, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.shown = int(self.np_random.integers(5, 8))
        return self.shown, {}

    def step(self, action):
        return self.shown, float(action == self.shown - 6), True, False, {}

gymnasium.register("Echo-v0", Echo, reward_threshold=1)
"""


def plain_returns(controller, name, seeds):
    """Gymnasium's own loop, which shares only the circuit with the engine."""
    environment, actuators = gymnasium.make(name), controller.interface.actuators
    offset, scale, low, high = np.array(
        [(c.offset, c.scale, *c.range) for c in controller.interface.sensors]
    ).T
    returns = []
    for seed in seeds:
        machine, (seen, _), total, over = (
            Machine(controller.circuit, [0]),
            environment.reset(seed=seed),
            0,
            False,
        )
        while not over:
            raw = machine.step(np.clip(np.rint((seen - offset) * (1 / scale)), low, high).astype(int)[None])[
                0
            ]
            action = int(raw.argmax()) if len(raw) > 1 else np.float32(raw * actuators[0].scale)
            seen, reward, *ends = environment.step(action)
            total, over = total + reward, any(ends)
        returns.append(total)
    return returns


@pytest.fixture(scope="module")
def cartpole(tmp_path_factory):
    return evolve(EXAMPLES / "cartpole.toml", tmp_path_factory.mktemp("cartpole"), threads=1)


@pytest.fixture
def own(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "own_env.py").write_text(OWN)
    (tmp_path / "e.toml").write_text('task.name = "gymnasium:own_env:Echo-v0"')
    yield tmp_path
    sys.modules.pop("own_env", None)
    gymnasium.registry.pop("Echo-v0", None)


def test_the_defaults_solve_cartpole_in_gymnasiums_own_loop(cartpole):
    assert cartpole.solved
    assert cartpole.fitness >= 475
    assert np.mean(plain_returns(cartpole.controller, "CartPole-v1", range(20))) >= 475


def test_the_pendulum_champion_swings_up_in_gymnasiums_own_loop():
    champion = Controller.load(EXAMPLES / "champions/pendulum-gym.json")
    assert np.mean(plain_returns(champion, "Pendulum-v1", range(100))) >= -200


@pytest.mark.parametrize("name", ["CartPole-v1", "Pendulum-v1"])
def test_the_engine_earns_what_gymnasiums_own_loop_earns(name, tmp_path):
    experiment = {"task": {"name": f"gymnasium:{name}", "steps": 200}, "search": {"evaluations": 1}}
    controller = evolve(experiment, tmp_path, threads=1).controller
    engine, keys = evaluator_of(controller)._engines[0], [3, 4, 5]
    assert engine.run(controller.circuit, keys).scores[0] == pytest.approx(
        plain_returns(controller, name, keys)
    )


def test_measured_ranges_are_stored_and_not_measured_again(cartpole, monkeypatch):
    assert set(cartpole.controller.experiment["task"]["ranges"]) == {"observation_1", "observation_3"}
    monkeypatch.setattr(gymnasium_environment, "HEADROOM", 7.0)
    assert evaluate(cartpole.path, threads=1).fitness == cartpole.fitness


def test_the_experiments_ranges_win():
    task = {"name": "Gymnasium:cartpole-v1", "ranges": {"observation_0": [-1, 3], "observation_1": [-5, 5]}}
    first, second, *_ = load_experiment({"task": task}).scenario.robot().sensors
    assert (first.offset, first.scale * first.high, second.scale * second.high) == pytest.approx((1, 2, 5))


def test_cartpole_and_the_pendulum_pass_on_an_emulated_board(cartpole):
    for controller in (cartpole.path, EXAMPLES / "champions/pendulum-gym.json"):
        result = hil(controller, emulate="microbit", overrides=["task.steps=8"])
        assert result.passed, result.failure
        assert result.closed_loop_steps == 100 * 8


def test_a_module_is_imported_only_if_the_user_names_it(own, monkeypatch):
    result = evolve(own / "e.toml", own / "out", threads=1)
    assert result.fitness == 1  # discrete spaces that do not start at 0
    del sys.modules["own_env"], gymnasium.registry["Echo-v0"]
    (own / "ran").unlink()
    monkeypatch.chdir(own)
    with pytest.raises(InputError, match="only if you name it"):
        evaluate(result.path)
    assert not (own / "ran").exists()
    assert evaluate(result.path, ["task.name=gymnasium:own_env:Echo-v0"]).fitness == 1


def test_unbounded_actions_need_a_range(own):
    with pytest.raises(InputError, match=r"set task.ranges.action_0"):
        load_experiment(own / "e.toml", ["task.arguments.wild=true"])
    loaded = load_experiment(own / "e.toml", ["task.arguments.wild=true", "task.ranges.action_0=[2, 4]"])
    assert loaded.scenario.robot().actuators[0].offset == 3


@pytest.mark.parametrize(
    ("task", "message"),
    [
        ({"name": "gymnasium"}, "must read gymnasium:ID"),
        ({"name": "gymnasium:CartPol-v1"}, "did you mean 'CartPole-v1'"),
        ({"name": "gymnasium:Blackjack-v1"}, "only Box and Discrete"),
        ({"name": "gymnasium:no_such_module:A-v0"}, "No module named 'no_such_module'"),
        ({"arguments": {"gravity": 1}}, "gravity"),
        ({"ranges": {"observation1": [0, 1]}}, "did you mean 'observation_1'"),
        ({"ranges": {"observation_1": [1, 0]}}, "low < high"),
    ],
)
def test_a_mistake_is_named(task, message):
    with pytest.raises(InputError, match=message):
        load_experiment({"task": {"name": "gymnasium:CartPole-v1", **task}})


@pytest.mark.parametrize(
    ("name", "extra"), [("gymnasium:CartPole-v1", "gymnasium"), ("caterpillar", "mujoco")]
)
def test_a_missing_extra_is_named(name, extra, monkeypatch):
    monkeypatch.setitem(sys.modules, extra, None)
    with pytest.raises(InputError, match=rf"pip install 'evoflash\[{extra}\]'"):
        load_experiment({"task": {"name": name}})
