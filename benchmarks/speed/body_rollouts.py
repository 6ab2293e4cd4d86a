"""The fast engine's bare rollouts beside `mujoco.rollout`, on random gaits.

Run as a script, it prints the figures for the processor that Numba has been told to compile for.
"""

import hashlib
import json
import math
import sys
import time

import mujoco
import numpy as np
from clock import EXAMPLES, judged, one_core, process, table
from mujoco import rollout

from evoflash.common.jit.compile import Float32s, Int32s, aligned_zeros, compile_native
from evoflash.common.jit.vectors import LANES, call
from evoflash.evolve.dynamics.step import advance
from evoflash.evolve.dynamics.tables import tables_of
from evoflash.evolve.tasks.mujoco.source import load_spec

PROCESSORS = {"This processor": {}, "AVX2": {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": ""}}
SECONDS, SUBSTEPS, REPEATS, TARGET = 5, 4, 3, 15


def walker(*shape):
    return mujoco.MjModel.from_xml_string(walker_mjcf(*shape))


def walker_mjcf(legs, lengths=(0.07, 0.11), shape="capsule"):
    """Legs all round a core, each a hip and then knees. With four, it is the spider."""
    radius, limbs = 0.015 * max(4, legs), ""
    for leg in range(legs):
        turn = math.tau * leg / legs
        poses = [f'pos="{radius * math.cos(turn)} {radius * math.sin(turn)} 0" euler="0 0 {turn}"']
        poses += [f'pos="{length} 0 0" euler="0 .6 0"' for length in lengths[:-1]]
        for part, (pose, length) in enumerate(zip(poses, lengths, strict=True)):
            limbs += f"""<body {pose}><joint name="{leg}_{part}" axis="{"0 1 0" if part else "0 0 1"}"/>
                <geom type="{shape}" size=".014" fromto="0 0 0 {length} 0 0" mass=".07"/>"""
        limbs += "</body>" * len(lengths)
    servos = "".join(
        f'<position joint="{leg}_{part}"/>' for leg in range(legs) for part in range(len(lengths))
    )
    return f"""
        <mujoco>
          <compiler angle="radian"/>
          <option timestep=".005"/>
          <default>
            <joint range="-1 1" damping=".08" armature=".002"/>
            <geom contype="1" conaffinity="0" friction=".8"/>
            <position kp="2" forcerange="-.5 .5" ctrlrange="-1 1"/>
          </default>
          <worldbody>
            <geom type="plane" size="0 0 1" contype="0" conaffinity="1"/>
            <body pos="0 0 {0.08 * (len(lengths) - 1)}">
              <freejoint/><geom type="box" size="{0.75 * radius} {0.75 * radius} .02" mass="{0.075 * legs}"/>{limbs}
            </body>
          </worldbody>
          <actuator>{servos}</actuator>
        </mujoco>"""


def example(name):
    """Its parts pass through each other here, so that both simulators do the same work."""
    spec = load_spec(EXAMPLES / name / "body.toml")
    for geom in spec.geoms:
        is_floor = geom.type == mujoco.mjtGeom.mjGEOM_PLANE
        geom.contype, geom.conaffinity = not is_floor, is_floor
    return spec.compile()


def bodies():
    yield "Spider", walker(4)
    yield "Boxes, 4 legs of 3", walker(4, (0.04, 0.07, 0.09), "box")
    yield "Boxes, 6 legs of 3", walker(6, (0.04, 0.07, 0.09), "box")
    for name in ("spider", "hexapod", "snake", "rover"):
        yield f"`examples/{name}`", example(name)
    for legs in (2, 8, 12, 20):
        yield f"Spider with {legs} legs", walker(legs)


def gaits(model, seed=0):
    """As (control step, control, lane)."""
    random, (low, high) = np.random.default_rng(seed), model.actuator_ctrlrange.T[..., None]
    times = np.arange(0, SECONDS, SUBSTEPS * model.opt.timestep)[:, None, None]
    size, phase, middle = random.uniform(-1, 1, (3, model.nu, LANES))
    waves = size * np.sin(math.tau * (random.uniform(0.8, 2.2, LANES) * times + phase)) + 0.4 * middle
    return (low + (high - low) * (1 + waves.clip(-1, 1)) / 2).astype(np.float32)


def play(
    kernel: int,
    ints: Int32s,
    reals: Float32s,
    work: Float32s,
    ctrl: int,
    controls: Float32s,
    size: int,
    steps: int,
) -> int:
    sweeps = 0
    for step in range(steps):
        for index in range(size):
            work[ctrl * LANES + index] = controls[step * size + index]
        sweeps += call(kernel, (ints, reals, work, SUBSTEPS))
    return sweeps


def in_lanes(model, controls):
    """A function that gives each lane's last `qpos`. It watches for hits between all parts but neighbours."""
    body = model.geom_bodyid
    is_watched = (body[:, None] > body) & (model.body_parentid[body][:, None] != body) & (body > 0)
    ints, reals, rows = tables_of(
        model,
        root=1,
        sensors=range(model.nsensor),
        pairs=np.argwhere(is_watched),
        gain_follows_strength=[True] * model.nactuator,
    )
    work = aligned_zeros(rows.total * LANES, np.float32).reshape(-1, LANES)
    kernel, sizes = compile_native(advance).address, {"size": controls[0].size, "steps": len(controls)}
    bound = compile_native(play).bind(
        kernel=kernel, ints=ints, reals=reals, work=work, ctrl=rows.ctrl, controls=controls, **sizes
    )

    def run():
        work[: rows.kept] = 0
        work[[rows.friction, rows.mass, rows.strength]] = 1
        work[rows.qpos :][: model.nq], work[rows.gravity :][:3] = (
            model.qpos0[:, None],
            model.opt.gravity[:, None],
        )
        run.sweeps = bound()
        return work[rows.qpos :][: model.nq].T.copy()

    return run


def in_mujoco(model, controls):
    data, kind = mujoco.MjData(model), mujoco.mjtState.mjSTATE_FULLPHYSICS
    start = np.zeros(mujoco.mj_stateSize(model, kind))
    mujoco.mj_getState(model, data, start, kind)
    held = np.ascontiguousarray(controls.repeat(SUBSTEPS, 0).transpose(2, 0, 1), float)
    return lambda: rollout.rollout(model, data, start, held)[0][:, -1, 1 : 1 + model.nq]


def measure(model):
    """The two take turns, and the least CPU time of each counts."""
    controls = gaits(model)
    runs, ends = [in_lanes(model, controls), in_mujoco(model, controls)], [None, None]
    seconds = np.zeros((REPEATS, 2))
    for repeat, side in np.ndindex(seconds.shape):
        began = time.process_time()
        ends[side] = runs[side]()
        seconds[repeat, side] = time.process_time() - began
    ours, theirs = 1e9 * seconds.min(0) / (len(controls) * SUBSTEPS * LANES)
    apart = np.median(np.linalg.norm((ends[0] - ends[1])[:, :3], axis=1))
    bits = hashlib.sha256(ends[0].tobytes()).hexdigest()
    return {"joints": model.njnt - 1, "ours": ours, "theirs": theirs, "apart": float(apart), "bits": bits}


def report():
    with one_core():
        runs = [process(sys.executable, __file__, **environment).json for environment in PROCESSORS.values()]
    header = ["Body", "Joints", "`mujoco.rollout`", *PROCESSORS, f"Median gap after {SECONDS} s", "Bits"]
    rows = (row(name, [run[name] for run in runs]) for name in runs[0])
    table(f"Rollouts of bodies: time for a step of one episode (target: {TARGET}x)", header, rows)


def row(name, runs):
    first, ratios = runs[0], [run["theirs"] / run["ours"] for run in runs]
    speeds = [
        judged(f"{run['ours']:,.0f} ns ({x:.0f}x)", x >= TARGET) for run, x in zip(runs, ratios, strict=True)
    ]
    bits = "same" if len({run["bits"] for run in runs}) == 1 else "**differ**"
    return (
        name,
        first["joints"],
        f"{first['theirs']:,.0f} ns",
        *speeds,
        f"{1000 * first['apart']:.2g} mm",
        bits,
    )


if __name__ == "__main__":
    print(json.dumps({name: measure(model) for name, model in bodies()}))
