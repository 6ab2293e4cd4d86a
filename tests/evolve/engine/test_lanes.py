"""Whole episodes in the fast engine, against the same in MuJoCo."""

import numpy as np
import pytest

from evoflash import api
from evoflash.evolve.engine.engine import Engine
from evoflash.evolve.engine.episode import Episode

from support.bodies import EXAMPLES, crawler, evolution_of, wild_circuit

KEYS = np.arange(3.0) + 11
EVERYTHING = {"push": 0.2, "slope": 5.0, "sensor_noise": 0.01, "sensor_bias": 0.02, "backlash": 0.02}


def both(evolution):
    scenario = evolution.experiment.scenario
    return evolution.evaluator.physics, scenario.physics(scenario.task.stand_in())


def scores(physics, circuit, threads=1):
    return Engine(physics, circuit.interface, threads).run(circuit, KEYS, KEYS + 5)


@pytest.mark.parametrize(("body", "goal"), [("spider", "steer"), ("snake", "turn"), ("rover", "forward")])
def test_a_trial_is_the_same_in_both_simulators(body, goal):
    evolution = evolution_of(str(EXAMPLES / body / "body.toml"), EVERYTHING, goal=goal, seconds=3.0)
    circuit = wild_circuit(evolution, 4)
    slow, fast = (scores(physics, circuit).scores for physics in both(evolution))
    assert np.median(np.abs(slow - fast)) < 0.03 * np.std(slow)


def test_both_simulators_read_the_same_sensors():
    evolution = evolution_of(goal="steer")
    episodes = [Episode(physics, evolution.interface, 3.0, 4.0) for physics in both(evolution)]
    for step in range(10):
        assert episodes[1].readings == pytest.approx(episodes[0].readings, abs=0.02)
        for episode in episodes:
            episode.advance(np.arange(8) * 10 * step)
    assert np.abs(episodes[0].readings[0, 2:5]).max() > 0.1


def test_a_hit_ends_an_episode_in_both_at_the_same_step(tmp_path):
    whip = """<body pos="0.08 0 0"><joint name="tail" axis="0 0 1" range="-3.1 3.1"/>
        <geom type="capsule" fromto="0 0 0 0.12 0 0" size="0.005" mass="0.01"/></body>"""
    evolution = evolution_of(crawler(tmp_path, actuator='<position joint="tail"/>', tail=whip), goal="steer")
    endings = []
    for physics in both(evolution):
        episode = Episode(physics, evolution.interface)
        while not episode.done:
            episode.advance([min(20 * episode.steps, 2047)])
        endings.append((episode.steps, episode.fitness))
    assert endings[0] == endings[1]
    assert endings[0][0] < 150


def test_a_score_depends_on_no_other_lane_and_no_thread():
    evolution = evolution_of(reality=EVERYTHING, goal="steer", seconds=2.0, min_height=0.06)
    circuit, fast = wild_circuit(evolution, 40, spread=1.0), both(evolution)[1]
    alone = [scores(fast, circuit.individual(index)) for index in range(40)]
    assert len({outcome.module_steps for outcome in alone}) > 5
    for threads in (1, 2):
        assert np.array_equal(scores(fast, circuit, threads).scores, np.vstack([own.scores for own in alone]))


def test_a_lane_that_diverges_gets_no_score_and_harms_no_other(tmp_path):
    file = crawler(tmp_path, "", '<motor joint="waist" gear="1e13" ctrlrange="-1 1"/>')
    evolution = evolution_of(file, seconds=1.0, feedback=[])
    genomes = np.zeros((3, evolution.space.size))
    genomes[1] = 1
    circuit, fast = evolution.family.lower(evolution.interface, evolution.space, genomes), both(evolution)[1]
    found = scores(fast, circuit).scores
    assert np.isnan(found[1]).all()
    assert np.array_equal(found[[0, 2]], np.repeat(scores(fast, circuit.individual(0)).scores, 2, axis=0))


@pytest.mark.parametrize("goal", ["forward", "steer"])
@pytest.mark.parametrize("body", ["spider", "snake", "hexapod", "rover", "starter"])
def test_a_champion_scores_within_a_tenth_of_its_fitness_in_mujoco(body, goal, tmp_path):
    file = api.init(tmp_path, body=True)[1] if body == "starter" else EXAMPLES / body / "body.toml"
    evolution = evolution_of(str(file), {"trials": 1}, goal=goal, seconds=3.0, evaluations=992)
    evolution.finish()
    champion = evolution.champion()
    assert champion.fitness > (0.3 if goal == "forward" else 0.55)
    assert evolution.fast_fitness(champion.circuit) == pytest.approx(champion.fitness, rel=0.1)
