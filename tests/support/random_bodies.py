"""Seeded random trees of bodies for MuJoCo, and random states of them."""

import mujoco
import numpy as np

SHAPES = ("sphere", "capsule", "box", "cylinder", "mesh")
FLOOR = '<geom name="floor" type="plane" size="0 0 1" contype="0" conaffinity="1" {}/>'
SENSORS = """<gyro site="imu" cutoff="3"/><accelerometer site="imu"/><jointpos joint="j1"/><jointvel joint="j2"/>
<framequat objtype="site" objname="imu"/><framexaxis objtype="body" objname="b2"/>
<frameyaxis objtype="geom" objname="g1"/><framezaxis objtype="xbody" objname="b3"/>
<framepos objtype="site" objname="imu"/>"""
ROOTS = {
    "free": "<freejoint/>",
    "damped": '<joint type="free" damping=".3" armature=".02"/>',
    "fixed": "",
    "planar": '<joint type="slide" axis="1 0 0"/><joint type="slide" axis="0 0 1" ref=".1"/><joint axis="0 1 0"/>',
}


def words(numbers):
    return " ".join(map(str, np.ravel(numbers)))


def random_body(
    seed,
    *,
    root="free",
    shapes=SHAPES,
    joint="",
    geom="",
    floor="",
    actuator="",
    option="",
    flag="",
    extra="",
    affinity=0,
):
    """Seven bodies, of which one is welded and one has two joints. The texts are further attributes and elements."""
    random = np.random.default_rng(seed)

    def pose(reach):
        return f'pos="{words(random.uniform(-reach, reach, 3))}" quat="{words(random.normal(size=4))}"'

    def solid(index):
        shape = shapes[(seed + index) % len(shapes)]
        form = f'mesh="m{index % 2}"' if shape == "mesh" else f'size="{words(random.uniform(0.02, 0.06, 3))}"'
        return f'<geom name="g{index}" type="{shape}" {form} {pose(0.04)} conaffinity="{affinity}" {geom}/>'

    def hinge_or_slide(name):
        kind, axis = "slide" if random.random() < 0.25 else "hinge", words(random.normal(size=3))
        anchor = words(random.uniform(-0.03, 0.03, 3))
        return f'<joint name="{name}" type="{kind}" axis="{axis}" pos="{anchor}" {joint}/>'

    def limbs(parent):
        return "".join(
            f'<body name="b{index}" {pose(0.1)}>{"".join(map(hinge_or_slide, joints[index]))}{solid(index)}'
            f"{f'<site name="imu" {pose(0.05)}/>' * (index == 5)}{limbs(index)}</body>"
            for index in range(1, 7)
            if parents[index] == parent
        )

    parents = [None, *(random.integers(index) for index in range(1, 7))]
    joints = [[], ["j1"], ["j2"], [], ["j4", "j4b"], ["j5"], ["j6"]]
    angles = np.sort(random.uniform(0, 2 * np.pi, 9))
    prism = [(0.06 * np.cos(angle), 0.05 * np.sin(angle), end) for angle in angles for end in (-0.02, 0.02)]
    pebble = random.normal(size=(40, 3))
    pebble *= [0.06, 0.04, 0.03] / np.linalg.norm(pebble, axis=1, keepdims=True)
    return mujoco.MjModel.from_xml_string(f"""
        <mujoco>
          <compiler angle="radian"/>
          <option timestep=".004" tolerance="1e-12" {option}><flag {flag}/></option>
          <asset><mesh name="m0" vertex="{words(prism)}"/><mesh name="m1" vertex="{words(pebble)}"/></asset>
          <worldbody>
            {"" if floor is None else FLOOR.format(floor)}
            <body name="b0" {pose(0.05)}>{ROOTS[root]}{solid(0)}{limbs(0)}</body>
          </worldbody>
          <actuator>{"".join(actuator.format(f'joint="{name}"') for names in joints for name in names)}</actuator>
          <sensor>{SENSORS}</sensor>
          {extra}
        </mujoco>""")


def random_state(model, random):
    """A free robot is put a little into the floor."""
    data = mujoco.MjData(model)
    is_turn = model.jnt_type[model.dof_jntid] != int(mujoco.mjtJoint.mjJNT_SLIDE)
    mujoco.mj_integratePos(model, data.qpos, random.normal(size=model.nv) * np.where(is_turn, 1, 0.05), 1)
    data.qvel, data.ctrl = (
        random.normal(size=model.nv) * np.where(is_turn, 1, 0.3),
        random.normal(size=model.nu),
    )
    if model.nq > model.nv and model.geom_bodyid[0] == 0:
        mujoco.mj_kinematics(model, data)
        gap = min(mujoco.mj_geomDistance(model, data, 0, geom, 10, None) for geom in range(1, model.ngeom))
        data.qpos[:3] -= (gap + random.choice([0.0005, 0.005, 0.04])) * data.geom_xmat[0, 2::3]
    data.qpos, data.qvel = data.qpos.astype(np.float32), data.qvel.astype(np.float32)
    return data
