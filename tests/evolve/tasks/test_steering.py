"""The example spider, from its page of text to exported C that steers."""

import pytest

from evoflash import api

from support.benchmarks import benchmark, table_rows
from support.bodies import EXAMPLES, SPIDER


def test_the_exported_c_of_a_blind_spider_follows_fresh_commands_in_plain_mujoco(tmp_path):
    overrides = ["task.feedback=[]", "search.evaluations=3200", "reality.trials=4"]
    result = api.evolve(EXAMPLES / "spider/experiment.toml", tmp_path, overrides, threads=1)
    assert result.fast_fitness == pytest.approx(result.fitness, rel=0.02)
    ((speed, turn),) = table_rows(benchmark("bodies/follow.py", SPIDER, result.path))
    assert max(float(speed), float(turn)) < 0.1


def test_the_stored_spider_earns_its_fitness():
    stored = api.Controller.load(EXAMPLES / "spider/controller.json")
    assert api.evaluate(stored).fitness == pytest.approx(stored.fitness, abs=0.005)
    assert stored.fitness > 0.99
