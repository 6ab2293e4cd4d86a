"""Small MuJoCo bodies, and experiments on them."""

from pathlib import Path

import numpy as np

from evoflash.evolve.engine.episode import Episode
from evoflash.evolve.experiment.experiment import load_experiment
from evoflash.evolve.run.evolution import Evolution

EXAMPLES = Path(__file__).parents[2] / "examples"
SPIDER = str(EXAMPLES / "spider/body.toml")
NO_VARIATION = {"vary_params": {}, "delay_jitter": 0}


def model_file(folder, bodies, rest=""):
    path = folder / "model.xml"
    path.write_text(
        f"""<mujoco><compiler angle="radian"/><option timestep="0.005" integrator="implicitfast"/>
        <default><joint damping="0.05" armature="0.001"/></default>
        <worldbody><geom type="plane" size="0 0 1"/>{bodies}</worldbody>{rest}</mujoco>"""
    )
    return str(path)


def crawler(folder, joint='range="-1 1"', actuator='<position joint="waist" kp="2"/>', tail="", rest=""):
    """A trunk and one limb."""
    bodies = f"""<body name="trunk" pos="0 0 0.02"><freejoint/><site name="middle"/>
        <geom name="back" type="box" size="0.05 0.03 0.02" mass="0.1"/>
        <body pos="0.06 0 0"><joint name="waist" axis="0 1 0" {joint}/>
        <geom type="box" pos="0.04 0 0" size="0.03 0.03 0.02" mass="0.05"/>{tail}</body></body>"""
    return model_file(folder, bodies, f"<actuator>{actuator}</actuator>{rest}")


def tables(file=SPIDER, reality=None, evaluations=64, seed=1, **task):
    task = {"name": "mujoco", "file": file, **task}
    return {"seed": seed, "task": task, "reality": reality or {}, "search": {"evaluations": evaluations}}


def robot_of(file=SPIDER, **task):
    return load_experiment(tables(file, **task)).scenario.robot()


def evolution_of(file=SPIDER, reality=None, threads=1, **task):
    return Evolution(load_experiment(tables(file, reality, **task)), threads)


def wild_circuit(evolution, count, spread=0.4, seed=0):
    genomes = np.random.default_rng(seed).normal(0, spread, (count, evolution.space.size))
    return evolution.family.lower(evolution.interface, evolution.space, genomes)


def driven(evolution, controls, key=0.0):
    """A finished episode in MuJoCo. `controls` gives each step's, in physical units."""
    episode = Episode(evolution.evaluator.physics, evolution.interface, key)
    offset, scale = np.array([(own.offset, own.scale) for own in evolution.interface.outputs]).T
    while not episode.done:
        episode.advance(np.rint((controls(episode.steps) - offset) / scale))
    return episode
