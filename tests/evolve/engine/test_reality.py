from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pytest

from evoflash.circuit.channels import Interface
from evoflash.circuit.interpreter.machine import Machine
from evoflash.common.errors import InputError
from evoflash.evolve.analysis.evaluate import evaluate
from evoflash.evolve.engine.episode import Episode
from evoflash.evolve.engine.physics.choose import physics_of
from evoflash.evolve.experiment.experiment import load_experiment
from evoflash.evolve.robot.reality import Reality
from evoflash.evolve.run.evolution import Evolution
from evoflash.evolve.run.resumable import evolve
from evoflash.task import Channel, Robot


class State(NamedTuple):
    level: float
    driven: float
    mass: float


class Params(NamedTuple):
    mass: float = 2.0


WIDE = {"range": (-1000, 1000)}
PROBE = Robot(
    sensors=[Channel(name="level", **WIDE), Channel(name="other", **WIDE)],
    actuators=[Channel(name="drive", safe=100, **WIDE)],
    messages=[Channel(name="word", range=(0, 30000))],
    modules=2,
    period=0.01,
    steps=5000,
    params=Params(),
    reset=lambda index, count, key, p: State(300.0, 0.0, 0.0),
    sense=lambda s, left, right, p: (s.level, 300.0),
    step=lambda s, left, right, act, p: (State(s.level, act[0], p.mass), 0.0, False),
)
ECHO = replace(PROBE, sense=lambda s, left, right, p: (s.level + s.driven, s.level + s.driven))


def play(drives, noise_key=1.0, robot=PROBE, **settings):
    """The inputs and the states of each step."""
    interface = Interface.of(robot.sensors, robot.actuators, robot.messages)
    episode = Episode(physics_of(robot, Reality(**settings)), interface, 0.0, noise_key)
    inputs, states = [], []
    for step, drive in enumerate(drives, 1):
        episode.advance([[drive, step, step]] * 2)
        inputs.append(episode.inputs)
        states.append(episode.states)
    return np.array(inputs), np.array(states)


def test_noise_has_the_stated_spread_on_the_named_channel_only():
    inputs, _ = play([0] * 3000, sensor_noise={"level": 0.01})
    assert inputs[:, :, 0].mean() == pytest.approx(300, abs=1)
    assert inputs[:, :, 0].std() == pytest.approx(20, rel=0.04)
    assert abs(np.corrcoef(inputs[:, :, 0].T)[0, 1]) < 0.06
    assert (inputs[:, :, 1] == 300).all()


def test_resolution():
    assert play([0], sensor_bits=3)[0][0, 0, 0] == round(2000 / 7)


def test_delay_starts_at_the_safe_value_and_the_dead_band_surrounds_it():
    _, states = play([500, 119, 121, 79, 81, 0, 0], actuator_delay=2, dead_band=0.01)
    assert states[:, 0, 1].tolist() == [100, 100, 500, 100, 121, 79, 100]


def test_a_bias_is_constant_in_a_trial_and_differs_by_trial_module_and_sensor():
    errors = np.array([play([0] * 3, float(key), sensor_bias=0.05)[0][:, :, :2] for key in range(60)]) - 300
    assert (errors == errors[:, :1]).all()
    assert -100 <= errors.min() < -90 < 90 < errors.max() <= 100
    assert np.abs(np.corrcoef(errors[:, 0].reshape(60, 4).T) - np.eye(4)).max() < 0.4


def test_drift_grows_evenly_at_up_to_its_share_a_second():
    drifting = {"sensor_drift": {"level": 0.1}}
    errors = np.array([play([0] * 100, float(key), **drifting)[0][:, :, 0] for key in range(20)]) - 300
    assert np.abs(errors - errors[:, -1:] * np.arange(1, 101)[:, None] / 100).max() <= 1
    assert -200 <= errors.min() < -160 < 160 < errors.max() <= 200


def test_a_delayed_sensor_repeats_its_first_reading():
    inputs, _ = play([1, 2, 3, 4, 5], robot=ECHO, sensor_delay={"level": 3})
    assert inputs[:, 0, :2].T.tolist() == [[300, 300, 300, 301, 302], [301, 302, 303, 304, 305]]


def test_a_varying_delay_covers_its_range_and_keeps_commands_in_order():
    sent = np.arange(101, 1000)
    acted, other_trial = (play(sent, key, actuator_delay=2, delay_jitter=3)[1][:, :, 1] for key in (1.0, 2.0))
    shares = np.bincount((sent[:, None] - acted)[5:].astype(int).ravel()) / acted.size
    assert shares == pytest.approx([0, 0, 0.25, 0.25, 0.25, 0.25], abs=0.06)
    assert np.diff(acted, axis=0).min() == 0
    assert (acted != other_trial).mean() > 0.5


def test_backlash_takes_up_its_play_at_each_reversal():
    _, states = play([140, 500, 420, 400, 300, 390, 410], backlash=0.05)
    assert states[:, 0, 1].tolist() == [100, 450, 450, 450, 350, 350, 360]


def test_one_number_leaves_a_command_alone_and_a_table_may_name_it():
    steered = replace(ECHO, sensors=[PROBE.sensors[0], Channel(name="other", group="command", **WIDE)])
    rough = {"sensor_noise": 0.1, "sensor_bias": 0.1, "sensor_drift": 1, "sensor_bits": 3, "sensor_delay": 1}
    for key, level in rough.items():
        sensed, commanded = play([1, 2, 3], robot=steered, **{key: level})[0][:, 0, :2].T.tolist()
        assert sensed != commanded == [301, 302, 303]
        assert play([1, 2, 3], robot=steered, **{key: {"other": level}})[0][:, 0, 1].tolist() != commanded


def test_a_lost_message_holds_the_last():
    heard = play([0] * 2000, message_loss=0.25)[0][:, 0, 3]
    arrived = heard == np.arange(1, 2001)
    assert arrived.mean() == pytest.approx(0.75, abs=0.03)
    assert (np.diff(heard)[~arrived[1:]] == 0).all()


def test_parameters_vary_by_trial_and_starts_by_module():
    settings = {"vary_params": {"mass": 0.1}, "vary_start": {"level": 5.0}}
    states = np.array([play([0], float(key), **settings)[1][0] for key in range(60)])
    masses, levels = states[:, :, 2], states[:, :, 0]
    assert 1.8 <= masses.min() < 1.84
    assert 2.16 < masses.max() <= 2.2
    assert (masses[:, 0] == masses[:, 1]).all()
    assert 4 < np.abs(levels - 300).max() <= 5
    assert (levels[:, 0] != levels[:, 1]).all()


@pytest.mark.parametrize(
    "key", ["sensor_noise", "sensor_delay", "backlash", "dead_band", "vary_params", "vary_start"]
)
def test_an_unknown_name_is_refused(key):
    with pytest.raises(InputError, match=f"reality.{key}: 'levle' is unknown"):
        play([0], **{key: {"levle": 1}})


ROUGH = {
    "task": {"name": "coupled-pendulums", "modules": 3},
    "reality": {
        **{
            "sensor_noise": 0.01,
            "sensor_bits": 5,
            "actuator_delay": 2,
            "dead_band": 0.01,
            "message_loss": 0.1,
        },
        **{
            "sensor_bias": 0.01,
            "sensor_drift": 0.001,
            "sensor_delay": 1,
            "delay_jitter": 2,
            "backlash": 0.02,
        },
        **{"vary_start": {"angle": 0.1}, "vary_params": {"reward_per_radian": 0.1}, "trials": 2},
    },
    "search": {"evaluations": 200},
}


def test_engine_stepped_episodes_and_plain_python_agree():
    evolution, plain = (
        Evolution(load_experiment(ROUGH, [f"task.engine={e}"])) for e in ("compiled", "python")
    )
    genomes = np.random.default_rng(0).normal(size=(3, evolution.space.size))
    circuit = evolution.experiment.family.lower(evolution.interface, evolution.space, genomes)
    scores = evolution.evaluator.report_scores(circuit)
    assert len(set(scores.flat)) == 48
    assert np.array_equal(scores, plain.evaluator.report_scores(circuit))
    for episode, expected in zip(evolution.evaluator.report_episodes(), scores[2], strict=True):
        machine = Machine(circuit, [2] * 3)
        while not episode.done:
            episode.advance(machine.step(episode.inputs))
        assert episode.fitness == expected


def test_a_random_run_resumes_and_reports_trials_that_did_not_choose_it(tmp_path):
    evolve(ROUGH, tmp_path / "parts", ["search.evaluations=90"])
    parts, whole = evolve(ROUGH, tmp_path / "parts", threads=1), evolve(ROUGH, tmp_path / "whole")
    assert parts.path.read_bytes() == whole.path.read_bytes()
    assert evaluate(whole.path).fitness == whole.fitness != whole.records[-1][1]
    assert evaluate(whole.path, ["reality.fitness=worst"]).fitness < whole.fitness


ADVISED = """\
from evoflash.evolve.tasks.pendulums import CoupledPendulums

class Advised(CoupledPendulums):
    def recommended_reality(self):
        return {"vary_params": {"reward_per_radian": 0.1}, "delay_jitter": 1}
"""


def test_advice_yields_to_a_zero_even_once_stored(tmp_path):
    (tmp_path / "advised.py").write_text(ADVISED)
    tables = {
        "task": {"name": f"{tmp_path / 'advised.py'}:Advised", "engine": "python", "modules": 1},
        "search": {"evaluations": 2},
    }

    def advised(*overrides):
        reality = load_experiment(tables, overrides).scenario.reality
        return reality.delay_jitter, reality.vary_params

    assert advised() == advised("reality.vary_start={}") == (1, {"reward_per_radian": 0.1})
    assert advised("reality.vary_params={}") == (1, {})
    assert advised("reality.vary_params.other=0.2") == (1, {"reward_per_radian": 0.1, "other": 0.2})
    plain = ["reality.delay_jitter=0", "reality.vary_params.reward_per_radian=0"]
    evolve(tables, tmp_path / "out", plain)
    resumed = evolve(tables, tmp_path / "out", [*plain, "search.evaluations=4"])
    assert "delay_jitter" not in resumed.controller.experiment["reality"]
    assert not load_experiment(resumed.controller.experiment).scenario.reality.is_random
    for key, was in (("delay_jitter", 0), ("vary_params.other", 0), ("sensor_bits.angle", 16)):
        with pytest.raises(InputError, match=f"{key} was {was}, now 1"):
            evolve(tables, tmp_path / "out", [*plain, f"reality.{key}=1"])
    evolve(tables, tmp_path / "varied")
    with pytest.raises(InputError, match=r"vary_params was \{'reward_per_radian': 0.1\}, now \{\}"):
        evolve(tables, tmp_path / "varied", ["reality.vary_params={}"])
