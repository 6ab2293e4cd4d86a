import copy

import mujoco
import numpy as np
import pytest

from evoflash.common.jit.vectors import LANES
from evoflash.evolve.tasks.mujoco.strength import set_strength

from support.dynamics import Lanes
from support.random_bodies import SHAPES, random_body, random_state

SERVO = '<position {0} kp="3" kv=".05" gear="-1.5" ctrlrange="-1 1" forcerange="-1 2"/>'
FEATURES = {
    **{shape: {"shapes": [shape]} for shape in SHAPES},
    "no floor": {"floor": None},
    "fixed root": {"root": "fixed"},
    "planar root": {"root": "planar"},
    "damped root": {"root": "damped"},
    "slope": {"floor": 'euler=".2 -.3 1" pos=".1 .2 .3"'},
    "steep slope": {"floor": 'euler="1 .3 0"'},
    "damping and armature": {"joint": 'damping=".4" armature=".003"'},
    "springs": {"joint": 'stiffness="2" springref=".2" ref="-.1"'},
    "limits": {"joint": 'range="-.05 .4"'},
    "soft limits": {
        "joint": 'range="-.05 .4" margin=".1" solreflimit="-300 -20" solimplimit=".3 .9 .5 .3 2"'
    },
    "joint friction": {"joint": 'frictionloss=".05" solreffriction=".05 1" solimpfriction=".8 .9 .01"'},
    "servos": {"actuator": SERVO},
    "velocity servos": {"actuator": '<velocity {} kv=".1" forcerange="-.1 .1"/>'},
    "motors": {"actuator": '<motor {} gear=".3" damping=".5" armature=".02"/>'},
    "affine": {
        "actuator": '<general {} gaintype="affine" biastype="affine" gainprm="1 .3 -.1" biasprm=".1 -1 -.1"/>'
    },
    "two actuators": {"actuator": SERVO + "<motor {0}/>", "joint": 'actuatorfrcrange="-.5 .8"'},
    "margin and gap": {"geom": 'margin=".01" gap=".004"', "floor": 'margin=".003"'},
    "mixed softness": {
        "geom": 'solref=".05 .7" solimp=".5 .8 .02 .4 1" solmix="3"',
        "floor": 'solimp=".9 .95 .001 .5 1"',
    },
    "priority": {"geom": 'priority="1" friction=".3" solref=".005 1" solimp=".8 .8 .01"'},
    "slippery": {"geom": 'priority="1" friction=".15"'},
    "frictionless": {"geom": 'condim="1"', "floor": 'condim="1"'},
    "impratio": {"option": 'impratio="5" fricmix="geometric"', "geom": 'friction=".4"'},
    "explicit pair": {
        "extra": '<contact><pair geom1="floor" geom2="g1" friction=".3 .3" margin=".02"/></contact>'
    },
    "explicit damping": {"joint": 'damping=".05"', "flag": 'eulerdamp="disable"'},
    "implicitfast": {"option": 'integrator="implicitfast"', "joint": 'damping=".1"', "actuator": SERVO},
    "implicitfast and limits": {
        "option": 'integrator="implicitfast"',
        "joint": 'actuatorfrcrange="-.5 .8" armature=".001"',
        "actuator": '<damper {0} kv=".2" ctrlrange="0 1"/><velocity {0} kv=".3" damping=".1"/>',
    },
    "RK4": {"option": 'integrator="RK4"', "joint": 'damping=".02" armature=".001"', "actuator": SERVO},
}


def relative_errors(ours, theirs, least):
    """For each lane, against the largest of its values."""
    return np.abs(ours - theirs).max(1) / (least + np.abs(theirs).max(1))


def errors_of_a_step(models, lanes, seed, substeps=1, trunk="b0"):
    random = np.random.default_rng(seed)
    states = [random_state(model, random) for model in models]
    lanes.load(states)
    before = lanes.qvel.copy()
    lanes.advance(substeps)
    for model, data in zip(models, states, strict=True):
        mujoco.mj_step(model, data, substeps)
    root = models[0].body(trunk).id
    pose = [[*data.qpos, *data.xpos[root], *data.xquat[root], *data.subtree_com[1]] for data in states]
    assert not lanes.diverged.any()
    return np.max(
        [
            relative_errors(lanes.qvel - before, [data.qvel for data in states] - before, 0.01),
            relative_errors(lanes.readings, [data.sensordata for data in states], 1),
            10
            * relative_errors(
                np.hstack([lanes.qpos, lanes.position, lanes.orientation, lanes.centre]), pose, 1
            ),
        ],
        axis=0,
    )


@pytest.mark.parametrize("feature", FEATURES)
def test_a_step_from_random_states_of_random_bodies_is_mujocos(feature):
    for seed in range(4):
        model = random_body(seed, **FEATURES[feature])
        assert errors_of_a_step([model] * LANES, Lanes(model), seed).max() < 2e-3


@pytest.mark.parametrize("feature", ["servos", "RK4"])
def test_the_outputs_of_several_substeps_have_mujocos_timing(feature):
    model = random_body(0, **FEATURES[feature])
    assert errors_of_a_step([model] * LANES, Lanes(model), 0, substeps=4).max() < 2e-3


def test_the_trunk_may_hang_from_other_bodies():
    model = random_body(0, root="planar")
    assert (
        errors_of_a_step([model] * LANES, Lanes(model, trunk=model.body("b3").id), 0, trunk="b3").max() < 2e-3
    )


def test_a_slippery_floor_does_not_send_the_solver_round_in_circles():
    models = [random_body(seed, geom='priority="1" friction=".04"', shapes=["box"]) for seed in range(12)]
    assert max(errors_of_a_step([model] * LANES, Lanes(model), 0).max() for model in models) < 2e-2


@pytest.mark.parametrize("follows", [True, False])
def test_each_lane_has_its_own_friction_mass_strength_and_gravity(follows):
    joint = 'range="-.3 .4" armature=".003" damping=".1" frictionloss=".02" actuatorfrcrange="-2 2"'
    # A servo that stalls at its limit at every strength keeps its gain.
    original = random_body(
        1, joint=joint, actuator=SERVO.replace('kp="3"', 'kp="1.5"' if follows else 'kp="30"')
    )
    lanes, random = Lanes(original, follows=[follows] * original.nactuator), np.random.default_rng(0)
    lanes.friction[:], lanes.mass[:], lanes.strength[:] = random.uniform(0.4, 2, (3, LANES))
    lanes.gravity += random.normal(size=(LANES, 3))
    models = [copy.copy(original) for _ in range(LANES)]
    for lane, model in enumerate(models):
        model.geom_friction *= lanes.friction[lane]
        model.body_mass *= lanes.mass[lane]
        model.body_inertia *= lanes.mass[lane]
        model.opt.gravity = lanes.gravity[lane]
        set_strength(model, original, float(lanes.strength[lane]))
        mujoco.mj_setConst(model, mujoco.MjData(model))
    assert errors_of_a_step(models, lanes, 0).max() < 2e-3
