"""The rules of a travelling body, on made-up motion."""

import math

import numpy as np
import pytest

from evoflash.evolve.robot import locomotion
from evoflash.evolve.robot.locomotion import (
    CENTRE,
    CONTROLS,
    FAILED,
    HIT,
    ORIENTATION,
    POSITION,
    SCORE,
    SPEED,
    Rules,
)
from evoflash.evolve.robot.surroundings import push, sloped

PERIOD, STEPS, TOPS = 0.02, 300, (0.2, 1.0)


def lived(goal, motion, key=3.0, control=lambda step: 0.0, mishap=lambda step, tally: None):
    """`motion` gives the speed and the turn rate for the commands. Gives the last tally, and each step's commands."""
    rules = Rules(goal, PERIOD, STEPS, *TOPS, 0.05, [0, 0, 1], [0, 0, 1], [2.0])
    packed, tally, heading, commands = rules.packed(), np.zeros(rules.tally_size), 0.0, []
    tally[ORIENTATION], tally[CENTRE + 2] = 1, 0.1
    locomotion.begin(packed, tally, key)
    for step in range(STEPS):
        commands.append(tuple(tally[SPEED : SPEED + 2]))
        speed, turn = motion(*commands[-1])
        heading += turn * PERIOD
        tally[POSITION : POSITION + 2] += speed * PERIOD * np.array([math.cos(heading), math.sin(heading)])
        tally[ORIENTATION:CENTRE] = math.cos(heading / 2), 0, 0, math.sin(heading / 2)
        tally[CENTRE : CENTRE + 2], tally[CONTROLS] = tally[POSITION : POSITION + 2], control(step)
        mishap(step, tally)
        locomotion.score_step(packed, tally)
        if tally[FAILED]:
            break
    return tally, commands


def obedient(speed, turn):
    return speed, turn


def test_steering_scores_from_zero_to_one_and_reports_its_errors():
    assert 0.9999 < lived("steer", obedient)[0][SCORE] <= 1
    off = lived("steer", lambda speed, turn: (speed + 0.02, turn - 0.3))[0]
    expected = {"speed_error": 0.02, "turn_error": 0.3, "failed_share": 0}
    assert locomotion.summary([off]) == pytest.approx(expected, abs=1e-4)
    assert 0 < lived("steer", lambda speed, turn: (-5, 9))[0][SCORE] < 0.01 < off[SCORE] < 0.9


def test_commands_fill_their_range_and_sometimes_change_or_are_zero():
    trials = [lived("steer", obedient, float(key))[1] for key in range(1000, 1064)]
    assert 0.5 < np.mean([len(set(commands)) > 1 for commands in trials]) < 0.95
    shares = np.array([commands[end] for commands in trials for end in (0, -1)]) / TOPS
    assert np.abs(shares).max() <= 1
    assert np.histogram2d(*shares.T, bins=3, range=[(-1, 1)] * 2)[0].min() >= 6
    assert 0 < (shares == 0).all(axis=1).mean() < 0.15


def test_the_other_goals_are_metres_along_x_and_radians():
    assert lived("forward", lambda *_: (0.1, 0))[0][SCORE] == pytest.approx(0.6)
    assert lived("turn", lambda *_: (0, -3))[0][SCORE] == pytest.approx(-18)
    assert lived("turn", lambda *_: (0, 100))[0][SCORE] == pytest.approx(600, rel=0.007)


@pytest.mark.parametrize(
    ("entries", "values"),
    [(HIT, 1), (CENTRE + 2, 0.04), (slice(ORIENTATION, CENTRE), (math.cos(0.6), math.sin(0.6), 0, 0))],
    ids=["hit", "collapsed", "rolled"],
)
def test_a_failure_scores_badly_however_late(entries, values):
    def mishap(step, tally):
        if step == STEPS - 2:
            tally[entries] = values

    assert 0 < lived("steer", obedient, mishap=mishap)[0][SCORE] < 0.05
    assert 0.25 < lived("forward", lambda *_: (0.1, 0), mishap=mishap)[0][SCORE] < 0.3


def test_a_smooth_gait_is_free_and_shaking_is_not():
    def score(control):
        return lived("forward", lambda *_: (0.1, 0), control=control)[0][SCORE]

    assert score(lambda step: math.sin(math.tau * 3 * PERIOD * step)) == pytest.approx(0.6)
    assert score(lambda step: 0.05 * (-1) ** step) < 0.2


def test_slopes_and_pushes_keep_within_their_settings():
    gravities = np.array([sloped(0, 0, -9.81, 10.0, key) for key in range(100)])
    assert np.linalg.norm(gravities, axis=1) == pytest.approx(9.81)
    assert 9 < np.degrees(np.arccos(gravities[:, 2] / -9.81)).max() <= 10
    assert len({tuple(signs) for signs in np.sign(gravities)}) == 4
    sizes = np.array([math.hypot(*push(0.4, 7, step, PERIOD)) for step in range(1500)])
    assert np.count_nonzero(sizes) == 10
    assert 0.2 <= sizes[sizes > 0].min() < sizes.max() <= 0.4
