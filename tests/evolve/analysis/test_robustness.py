from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from evoflash import api
from evoflash.circuit.channels import Channel
from evoflash.circuit.interpreter.machine import Machine
from evoflash.evolve.analysis.actuator_usage import actuator_uses
from evoflash.evolve.analysis.evaluate import evaluator_of
from evoflash.evolve.analysis.robustness import margins

from support.benchmarks import benchmark, table_rows
from support.command_line import evoflash, evoflash_json

RAMP = """\
from typing import NamedTuple
from evoflash.task import Robot, Task, analog

class State(NamedTuple):
    t: float

class Ramp(Task):
    def robot(self):
        return Robot(
            sensors=[analog("narrow", 0, 74.5), analog("wide", 0, 396), analog("full", 0, 1)],
            actuators=[analog("u", -1, 1)],
            period=0.1, steps=100, reset=lambda *_: State(0.0), sense=lambda s, *_: (s.t, s.t, 1),
            step=lambda s, left, right, act, p: (State(s.t + 1), act[0], False),
        )
"""


def test_each_point_of_a_sweep_is_what_evaluate_gives(tmp_path):
    settings = ["search.evaluations=300", "reality.vary_params.servo_lag=0.2", "reality.sensor_noise=0.003"]
    result = api.evolve(api.init(tmp_path)[0], tmp_path / "out", settings)
    found = api.robustness(result.controller)
    points = {own.disturbance: dict(zip(own.levels, own.fitness, strict=True)) for own in found.sweeps}

    def evaluated(setting):
        return api.evaluate(result.controller, [f"reality.{setting}"]).fitness

    assert list(points) == [
        *["sensor_noise", "sensor_bias", "sensor_drift", "sensor_bits", "sensor_delay"],
        *["actuator_delay", "delay_jitter", "dead_band", "backlash", "vary_params"],
    ]
    assert points["sensor_bias"][0.02] == evaluated("sensor_bias=0.02") != result.fitness
    assert {points[own.disturbance][own.own_level] for own in found.sweeps} == {found.fitness, result.fitness}
    assert points["sensor_bits"][4] == evaluated("sensor_bits=4") != result.fitness
    assert points["vary_params"][2] == evaluated("vary_params.servo_lag=0.4") != result.fitness
    assert points["actuator_delay"][12] < result.fitness - 0.1
    brief = margins(result.controller)
    assert brief.one_more_step_of_delay == points["actuator_delay"][2]
    assert brief.one_percent_more_noise == evaluated(f"sensor_noise={0.003 + 0.01}")


def test_the_plot_replaces_only_its_own_file(three_carts, tmp_path):
    plot, command = tmp_path / "plot.png", ["evaluate", three_carts.path, "--robustness", "--out"]
    assert evoflash_json(*command, plot)["sweeps"][-1]["disturbance"] == "message_loss"
    assert "actuator_delay (steps)" in evoflash(*command, plot).stdout
    Image.new("L", (1, 1)).save(plot)
    before = plot.read_bytes()
    assert evoflash(*command, plot).returncode == 2
    assert plot.read_bytes() == before


def test_usage_counts_what_a_known_ramp_must_give(tmp_path):
    (tmp_path / "ramp.py").write_text(RAMP)
    task = f"{tmp_path / 'ramp.py'}:Ramp"
    result = api.evolve(
        {"task": {"name": task, "engine": "python"}, "search": {"evaluations": 5}}, tmp_path / "out"
    )
    found = api.usage(result.controller)
    narrow, wide, *_ = found.channels
    assert (found.module_steps, found.clipping_sensors) == (100, ("narrow",))
    assert (narrow.used, narrow.saturated, wide.saturated) == (1, 0.25, 0)
    assert wide.used == pytest.approx(0.25, abs=1e-3)
    assert "narrow in 25% of steps" in evoflash("inspect", result.path, "--usage", "--task", task).stdout


def test_chatter_of_known_commands():
    steady, zigzag = [5, 5, 5, 5, 5], [0, 10, 10, 0, 20]
    commands = [[[one, other]] for one, other in zip(steady, zigzag, strict=True)]
    drives = [SimpleNamespace(commands=own, stall=None) for own in (commands, commands[:1])]
    channels = [Channel(name=name, range=(-50, 50)) for name in "ab"]
    uses = actuator_uses(channels, 0.1, drives)
    assert [(use.change, use.reversals, use.stalled) for use in uses] == [(0, 0, None), (0.1, 5, None)]


def test_usage_of_a_signal_equals_a_direct_count(three_carts):
    controller = three_carts.controller
    episode, machine, hidden = (
        evaluator_of(controller).report_episodes()[0],
        Machine(controller.circuit, [0] * 3),
        [],
    )
    while not episode.done and episode.steps < 1000:
        episode.advance(machine.step(episode.inputs))
        hidden.append(machine.signal("hidden"))
    signals = {signal.name: signal for signal in api.usage(controller).signals}
    assert signals["hidden"].seen == (np.min(hidden), np.max(hidden))
    assert 0 < signals["hidden"].saturated == pytest.approx(np.mean(np.abs(hidden) == 4096))
    assert signals["hidden_sum"].saturated is None
    assert all(own.range[0] <= own.seen[0] <= own.seen[1] <= own.range[1] for own in signals.values())


def test_double_pole_champions_trained_with_delay_and_noise_survive_them_more_often():
    rows = table_rows(benchmark("papers/reality.py", 4))
    survivors = {training: int(survive_both.split()[0]) for training, *_, survive_both in rows}
    assert survivors["Without"] < survivors["With both"] >= 3
