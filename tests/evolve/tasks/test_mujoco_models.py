"""What a user's own model may hold: keyframes, actuators of any kind, other files, and mistakes."""

import mujoco
import numpy as np
import pytest
from PIL import Image

from evoflash.common.errors import InputError
from evoflash.evolve.analysis.check import check
from evoflash.evolve.experiment.experiment import load_experiment
from evoflash.evolve.robot.reality import Reality
from evoflash.evolve.tasks.mujoco.caterpillar import Caterpillar
from evoflash.evolve.tasks.mujoco.world import Params

from support.command_line import evoflash

FLOOR = '<geom name="floor" type="plane" size="0 0 1"/>'
SERVO = '<position joint="knee" kp="2" ctrlrange="-1 1"/>'
MODEL = """<mujoco><compiler angle="radian"/><worldbody>{floor}
<body name="trunk" pos="0 0 {height}">{base}<site name="imu"/><geom name="trunk" type="box" size="0.05 0.03 0.02"/>
<body pos="0.06 0 0"><joint name="knee" axis="0 1 0" range="-1 1" damping="0.05" armature="0.01" {joint}/>
<geom type="box" pos="0.04 0 0" size="0.03 0.03 0.02"/></body></body></worldbody>
<actuator>{actuator}</actuator>{more}</mujoco>"""
PARTS = {"floor": FLOOR, "height": 0.02, "base": "<freejoint/>", "joint": "", "actuator": SERVO, "more": ""}
PLUGIN = {
    "more": '<extension><plugin plugin="mujoco.pid"/></extension>',
    "actuator": '<plugin joint="knee" plugin="mujoco.pid" ctrlrange="-1 1"><config key="kp" value="2"/></plugin>',
}
VARIED = Reality(vary_params={"strength": 0.2})


@pytest.fixture
def experiment(tmp_path):
    def write(keys="", **parts):
        (tmp_path / "body.xml").write_text(MODEL.format_map(PARTS | parts))
        (tmp_path / "e.toml").write_text(
            f'[task]\nname = "mujoco"\nfile = "body.xml"\njoints = [["knee"]]\nseconds = 0.2\n{keys}'
        )
        return tmp_path / "e.toml"

    return write


def task_of(path):
    return load_experiment(path).scenario.task


def started(path, key=0, **params):
    world = task_of(path).robot().simulation()
    world.reset(key, Params(**params))
    return world


def keyframes(**places):
    keys = (f'<key name="{name}" qpos="{x} 0 0.02 1 0 0 0 0"/>' for name, x in places.items())
    return f"<keyframe>{''.join(keys)}</keyframe>"


@pytest.mark.parametrize(
    ("more", "keys", "x"),
    [
        ("", "", 0),
        (keyframes(sit=1, stand=2), "", 1),
        (keyframes(sit=1, home=2), "", 2),
        (keyframes(home=1, sit=2), 'keyframe = "sit"', 2),
    ],
)
def test_the_keyframe_is_the_start(experiment, more, keys, x):
    path = experiment(keys, more=more)
    assert started(path).data.qpos[0] == pytest.approx(x, abs=0.01)


@pytest.mark.parametrize(("ctrl", "low", "high"), [(-0.5, -0.6, -0.4), (-1, -1, -0.9), (-3, -1, -0.9)])
def test_the_twitch_centres_on_the_keyframe_and_stays_in_range(experiment, ctrl, low, high):
    path = experiment(more=f'<keyframe><key ctrl="{ctrl}"/></keyframe>')
    twitches = {started(path, key).data.ctrl[0] for key in range(8)}
    assert len(twitches) > 1
    assert low <= min(twitches) <= max(twitches) <= high


def torque(world, strength):
    """Of a full command, in one pose and at one speed."""
    world.reset(0, Params(strength=strength))
    data = world.data
    data.qpos[-1], data.qvel[-1], data.ctrl[0], data.act[:] = -0.3, 0.2, 1, 0.5
    mujoco.mj_forward(world.model, data)
    return data.qfrc_actuator[-1]


@pytest.mark.parametrize(
    ("kind", "joint", "was_scaled"),
    [
        ('motor gear="0.2"', "", False),
        ('motor gear="0.2" forcerange="-1 1"', "", False),
        ('motor gear="0.2" forcerange="-0.1 0.1"', "", True),
        ('motor gear="0.2"', 'actuatorfrcrange="-0.1 0.1"', False),
        ('position kp="2" kv="0.01"', "", False),
        ('position kp="2" forcerange="-50 50"', "", False),
        ('position kp="2" forcerange="-0.2 0.2"', "", True),
        ('position kp="2" forcerange="-0.2 0.2"', 'actuatorfrcrange="-0.1 0.1"', False),
        ('velocity kv="0.1"', "", False),
        ('intvelocity kp="2" actrange="-1 1"', "", False),
        ('general gaintype="affine" gainprm="1 0.2 0.1" biastype="affine" biasprm="0.1 -1 -0.1"', "", False),
        ('muscle lengthrange="-1 1" force="0.5"', "", False),
        ('pid kp="2" kv="0.01" ki="1"', "", False),
        ('dcmotor motorconst="0.1" resistance="2"', "", False),
        ('dcmotor motorconst="0.1" resistance="2" input="pos" controller="2 0 0.01"', "", False),
    ],
)
def test_strength_scales_the_torque_of_any_actuator(experiment, kind, joint, was_scaled):
    task = task_of(experiment(actuator=f'<{kind} joint="knee" ctrlrange="-1 1"/>', joint=joint))
    world = task.robot().simulation()
    full = torque(world, 1)
    assert abs(full) > 0.01
    assert [torque(world, factor) / full for factor in (0.5, 1.5, 1)] == pytest.approx([0.5, 1.5, 1])
    if was_scaled:  # by 0.2.0, whose stored runs must keep their scores
        assert torque(task.as_in_0_2().robot().simulation(), 1.5) == torque(world, 1.5)


def test_a_servo_that_stalls_at_its_limit_keeps_its_stiffness():
    robot = Caterpillar().robot()
    world = robot.simulation()
    world.reset(0, Params(strength=1.9))
    assert np.array_equal(world.model.actuator_gainprm, robot.simulation.model.actuator_gainprm)


def test_a_plugin_has_its_limit_scaled_or_is_refused(experiment):
    world = started(experiment(**PLUGIN, joint='actuatorfrcrange="-0.1 0.1"'))
    assert torque(world, 0.5) == pytest.approx(0.05)
    started(experiment(**PLUGIN), mass=2)
    with pytest.raises(InputError, match="needs a forcerange"):
        started(experiment(**PLUGIN), strength=0.5)


def test_an_actuator_with_two_inputs_does_not_shift_the_others(experiment):
    path = experiment(
        base='<joint type="slide" axis="1 0 0"/><joint name="pitch" axis="0 1 0"/>',
        actuator=f'<pid joint="pitch" kp="0.1" kv="0.01"/>{SERVO}',
    )
    world = started(path)
    world.step(np.array([[0.7]]))
    assert world.data.ctrl.tolist() == [0, 0, 0.7]


def test_an_orientation_sensor_needs_no_cutoff(experiment):
    more = '<sensor><framezaxis name="up" objtype="site" objname="imu"/></sensor>'
    world = started(experiment('sensors = [["up"]]', more=more))
    assert world.sense()[0, 1:] == pytest.approx([0, 0, 1], abs=0.1)


@pytest.mark.parametrize(
    ("parts", "cause"),
    [
        ({"floor": ""}, "no floor that it can touch"),
        ({"floor": FLOOR.replace("/>", ' contype="2" conaffinity="2"/>')}, "no floor that it can touch"),
        ({"more": '<option><flag contact="disable"/></option>'}, "no floor that it can touch"),
        ({"floor": "", "more": '<option gravity="0 0 0"/>'}, "no floor that it can touch"),
        ({"floor": '<geom type="box" pos="5 0 0" size="1 1 0.1"/>'}, "only falls"),
        ({"floor": "", "more": '<option density="1.2"/>'}, "only falls"),
        ({"base": ""}, "fixed to the world"),
        ({"base": '<joint type="slide" axis="0 0 1"/><joint axis="0 1 0"/>'}, "fixed to the world"),
        ({"more": '<equality><weld name="stand" body1="trunk"/></equality>'}, "fixed .* 'stand'"),
        ({"more": '<size memory="8K"/>'}, "MuJoCo.*memory"),
        ({"more": '<size memory="8K"/>', "height": 0.3}, "MuJoCo.*memory"),
        ({"actuator": SERVO.replace('"2"', '"1e12"')}, "The simulation is unstable"),
        ({"keys": "min_height = 0.1"}, r"height of 0\.0.* m, below task.min_height"),
        ({"keys": 'keyframe = "hom"', "more": keyframes(home=0)}, "did you mean 'home'"),
    ],
)
def test_a_body_that_can_earn_nothing_is_refused_with_the_cause(experiment, parts, cause):
    path = experiment(**parts)
    with pytest.raises(InputError, match=cause) as refusal:
        task_of(path).robot()
    assert [(own.severity, own.message) for own in check(path).findings] == [("mistake", str(refusal.value))]


@pytest.mark.parametrize(
    "parts",
    [
        {"height": 3},
        {"floor": "", "more": '<option density="1000" gravity="0 0 0"/>'},
        {"floor": "", "more": '<option density="1000" viscosity="0.1"/>'},
        {"floor": "", "base": '<joint type="slide" axis="1 0 0" frictionloss="0.1"/>'},
        {"floor": f"<body>{FLOOR}</body>"},
        {"more": '<equality><weld body1="trunk" active="false"/></equality>'},
        {
            "floor": FLOOR.replace("/>", ' contype="0" conaffinity="0"/>'),
            "more": '<contact><pair geom1="floor" geom2="trunk"/></contact>',
        },
    ],
)
def test_an_unusual_body_that_can_travel_is_taken(experiment, parts):
    task_of(experiment(**parts)).robot()


def test_a_warning_about_the_model_is_said_once_and_leaves_no_file(experiment, tmp_path):
    path = experiment(more='<compiler settotalmass="0.2"/>')
    finished = evoflash("check", path, cwd=tmp_path)
    assert finished.returncode == 0, finished.stderr
    assert (finished.stdout + finished.stderr).count("settotalmass") == 1
    assert sorted(file.name for file in tmp_path.iterdir()) == ["body.xml", "e.toml"]


def test_a_model_lists_every_file_that_it_reads(experiment, tmp_path):
    mesh = "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"
    texts = {
        "parts/scene.xml": '<mujoco><include file="dirs.xml"/><asset><mesh file="near.obj"/></asset></mujoco>',
        "parts/dirs.xml": '<mujoco><compiler meshdir="solids" texturedir="looks"/></mujoco>',
        "parts/near.obj": mesh,
        "solids/shell.obj": mesh,
        "tool/tool.xml": """<mujoco><compiler assetdir="own"/><asset><mesh file="tip.obj"/></asset>
            <worldbody><body name="tip" pos="5 0 0"><geom type="mesh" mesh="tip"/></body></worldbody></mujoco>""",
        "tool/own/tip.obj": mesh,
    }
    pictures = ["solids/hills.png", "looks/skin.png", "looks/side.png"]
    for name in (*texts, *pictures, "solids/unused.obj"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(texts.get(name, ""))
    for name in pictures:
        Image.new("RGB", (4, 4)).save(tmp_path / name)
    path = experiment(
        floor=f'{FLOOR}<attach model="tool" body="tip" prefix="tool_"/>',
        more="""<include file="parts/scene.xml"/><asset><mesh file="shell.obj"/>
        <hfield name="hills" file="hills.png" size="1 1 1 1"/><texture name="skin" type="2d" file="skin.png"/>
        <texture name="box" type="cube" fileright="side.png"/><model name="tool" file="tool/tool.xml"/></asset>""",
    )
    assert task_of(path).files() == [tmp_path / name for name in ["body.xml", *sorted([*texts, *pictures])]]
