import hashlib
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from evoflash.common.jit.vectors import LANES

from support.dynamics import Lanes
from support.random_bodies import random_body, random_state

JOINT = 'range="-.4 .4" damping=".05" armature=".002" frictionloss=".01"'
SERVO = '<position {0} kp="2" ctrlrange="-1 1"/>'


def started(**features):
    """Tumbling bodies of every shape. The floor is slippery, so that some steps take many sweeps."""
    model = random_body(2, joint=JOINT, actuator=SERVO, geom='priority="1" friction=".1"', **features)
    lanes, random = Lanes(model, [(1, 4), (2, 6), (3, 5), (5, 7)]), np.random.default_rng(0)
    lanes.load([random_state(model, random) for _ in range(LANES)])
    lanes.friction[:], lanes.mass[:], lanes.strength[:] = random.uniform(0.5, 1.5, (3, LANES))
    return lanes


def history(lanes, calls=40, between=lambda: None):
    """The bits of all that is kept or put out, as (call, row, lane)."""
    found, end = [], lanes.rows.readings + lanes.readings.shape[1]
    for _ in range(calls):
        between()
        lanes.advance(4)
        found.append(lanes.work[:end].view(np.int32).copy())
    return np.array(found)


@pytest.mark.parametrize("features", [{}, {"root": "planar", "option": 'integrator="RK4"'}])
def test_a_lane_alone_gives_the_bits_that_it_gives_among_others(features):
    together = history(started(**features))
    for lane in range(LANES):
        lanes = started(**features)
        lanes.work[:] = lanes.work[:, [lane]]
        assert (history(lanes)[..., -1] == together[..., lane]).all()


@pytest.mark.parametrize("litter", [np.nan, 1e30, -1.0])
@pytest.mark.parametrize("features", [{}, {"root": "fixed", "option": 'integrator="RK4"'}])
def test_only_the_kept_rows_matter(features, litter):
    lanes = started(**features)
    littered = history(lanes, between=lambda: lanes.work[lanes.rows.kept :].fill(litter))
    assert (littered == history(started(**features))).all()


def test_substeps_may_be_split_between_calls():
    whole, split = started(), started()
    whole.advance(30)
    for _ in range(30):
        split.advance(1)
    assert whole.work[: whole.rows.kept].tobytes() == split.work[: split.rows.kept].tobytes()


@pytest.mark.parametrize("name", ["qpos", "qvel", "gravity"])
@pytest.mark.parametrize("value", [np.nan, np.inf, -1e20])
def test_a_lane_that_diverges_says_so_and_harms_no_other(name, value):
    lanes, sound = started(), started()
    getattr(lanes, name)[5, -1] = value
    others = np.arange(LANES) != 5
    assert (history(lanes, 10)[..., others] == history(sound, 10)[..., others]).all()
    assert lanes.diverged.tolist() == (~others).tolist()
    assert lanes.advance(20) <= sound.advance(20)  # sweeps


def test_a_servo_too_stiff_for_the_timestep_diverges():
    lanes = Lanes(random_body(0, actuator='<position {0} kp="1e5"/>'))
    lanes.ctrl[3] = 1
    lanes.gravity[:] = 0
    lanes.advance(50)
    assert lanes.diverged[3]


def test_a_motion_that_dies_away_ends_at_zero_and_not_in_denormal_numbers():
    lanes = Lanes(random_body(0, root="fixed", floor=None, joint='damping="500"', option='gravity="0 0 0"'))
    lanes.qvel[:] = 1
    lanes.advance(600)
    assert not lanes.qvel.any()


def digest():
    return hashlib.sha256(history(started(), 10)).hexdigest()


def test_a_processor_without_wide_vectors_or_fused_multiplication_gives_the_same_bits():
    script = f"import runpy; print(runpy.run_path({__file__!r})['digest']())"
    older = {
        "NUMBA_CPU_NAME": "generic",
        "NUMBA_CPU_FEATURES": "",
        "PYTHONPATH": str(Path(__file__).parents[2]),
    }
    printed = subprocess.check_output([sys.executable, "-P", "-c", script], env=os.environ | older, text=True)
    assert printed.strip() == digest()
