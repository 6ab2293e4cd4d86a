from pathlib import Path

import mujoco
import numpy as np
import pytest

from evoflash.circuit.controller import Controller
from evoflash.circuit.interpreter.machine import Machine
from evoflash.common.errors import InputError
from evoflash.evolve.analysis.evaluate import evaluate, evaluator_of
from evoflash.evolve.experiment.experiment import load_experiment
from evoflash.evolve.run.resumable import evolve
from evoflash.evolve.tasks.mujoco import caterpillar
from evoflash.evolve.tasks.mujoco.caterpillar import Caterpillar
from evoflash.evolve.tasks.mujoco.world import Params
from evoflash.hil.validate.harness import hil

CHAMPION = Path(__file__).parents[3] / "examples/champions/caterpillar.json"
LEG = """<body pos="{x} 0 0"><joint name="{name}" axis="0 1 0" range="-40 40" damping="0.1"/>
<geom type="capsule" fromto="0 0 0 0 0 -0.1" size="0.02"/><site name="{name}" pos="0 0 -0.1" size="0.03"/></body>"""
MODEL = f"""<mujoco><worldbody><geom type="plane" size="0 0 1"/>
<body pos="0 0 0.12"><freejoint name="root"/><geom type="box" size="0.1 0.05 0.02"/>
{LEG.format(x=-0.1, name="back")}{LEG.format(x=0.1, name="front")}</body></worldbody>
<actuator><position joint="front" kp="5" ctrlrange="-0.5 0.5"/><position joint="back" kp="5" ctrlrange="-0.5 0.5"/>
</actuator><sensor><touch name="back" site="back" cutoff="50"/><touch name="front" site="front" cutoff="50"/>
<velocimeter name="pace" site="back"/></sensor></mujoco>"""
EXPERIMENT = """search.evaluations = 6
[task]
name = "mujoco"
file = "body.xml"
joints = [["back"], ["front"]]
sensors = [["back"], ["front"]]
seconds = 0.5
"""


@pytest.fixture
def project(tmp_path):
    (tmp_path / "body.xml").write_text(MODEL)
    (tmp_path / "e.toml").write_text(EXPERIMENT)
    return tmp_path


@pytest.mark.parametrize("override", ["task.modules=5", "task.modules=4", "task.modules=8"])
def test_the_champion_crawls_two_body_lengths_in_20_seconds(override):
    assert evaluate(CHAMPION, [override, "task.seconds=20"], threads=1).fitness >= 2


def crawl(timestep, integrator, friction=True):
    champion = Controller.load(CHAMPION)
    evaluator = evaluator_of(champion, [f"task.timestep={timestep}"])
    model = evaluator.robot.simulation.model
    model.opt.integrator = getattr(mujoco.mjtIntegrator, f"mjINT_{integrator}")
    model.geom_condim[:] = 3 if friction else 1
    episode, machine = evaluator.report_episodes()[0], Machine(champion.circuit, [0] * 5)
    data = evaluator.physics.simulations[0].data
    while not episode.done:
        episode.advance(machine.step(episode.inputs))
        assert data.contact.dist.min(initial=0) > -caterpillar.RADIUS / 2  # contacts are soft
        assert np.abs(data.actuator_force).max() <= caterpillar.STALL_TORQUE
    return episode.fitness


def test_the_gait_comes_from_friction_and_not_from_the_solver():
    as_trained = crawl(0.005, "IMPLICITFAST")
    assert crawl(0.001, "RK4") == pytest.approx(as_trained, rel=0.15)
    assert abs(crawl(0.001, "RK4", friction=False)) < 0.15 * as_trained


def test_parameters_take_effect_and_leave_nothing_behind():
    world, travelled = Caterpillar().robot().simulation(), []
    for params in (Params(), Params(friction=0.5), Params(mass=2), Params(strength=0.5), Params()):
        world.reset(1, params)
        waves = 0.9 * np.sin(0.3 * np.arange(200)[:, None] - 1.2 * np.arange(5))
        travelled.append(sum(world.step(wave[:, None])[0] for wave in waves))
    assert travelled[0] > 1
    assert len(set(travelled)) == 4
    assert travelled[-1] == travelled[0]


def test_training_counts_the_worse_of_two_lengths():
    champion, short = Controller.load(CHAMPION), ["task.seconds=2"]
    alone = [
        evaluator_of(champion, [*short, f"task.modules={n}", "task.train_shorter=false"]).train(
            champion.circuit, 0
        )
        for n in (4, 5)
    ]
    assert alone[0] != alone[1]
    assert evaluator_of(champion, short).train(champion.circuit, 0) == min(alone)


def test_the_champion_passes_on_five_emulated_boards():
    result = hil(CHAMPION, emulate="microbit", overrides=["task.seconds=0.5"])
    assert result.passed, result.failure
    assert (result.modules, result.closed_loop_steps > 0) == (5, True)


def test_a_model_file_is_found_beside_the_experiment_and_an_edit_is_noticed(project):
    result = evolve(project / "e.toml", project / "out", threads=1)
    with pytest.raises(InputError, match=r"--set task.file=PATH"):
        evaluate(result.path, ["task.file=elsewhere.xml"])
    assert evaluate(result.path).fitness == result.fitness
    assert evolve(project / "e.toml", project / "out", ["search.evaluations=8"]).evaluations == 8
    (project / "body.xml").write_text(MODEL.replace('kp="5"', 'kp="6"'))
    with pytest.raises(InputError, match="has changed"):
        evolve(project / "e.toml", project / "out", ["search.evaluations=9"])


def test_each_module_drives_and_senses_its_own_joint(project):
    scenario = load_experiment(project / "e.toml").scenario
    world = scenario.robot().simulation()
    world.reset(0, Params())
    for _ in range(10):
        world.step(np.array([[0.3], [-0.1]]))
    back, front = world.sense()
    assert (back[0] > 0.2, front[0] < 0) == (True, True)
    assert (back[1], front[1]) == (world.data.sensor("back").data[0], world.data.sensor("front").data[0])


def test_a_simulation_that_diverges_gets_no_score_and_leaves_no_log(project, monkeypatch):
    monkeypatch.chdir(project)
    (project / "body.xml").write_text(MODEL.replace('kp="5"', 'kp="1e12"'))
    with pytest.raises(InputError, match="The simulation is unstable"):
        evolve(project / "e.toml", project / "out")
    assert not list(project.glob("MUJOCO*"))


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ('joints=[["bak"], ["front"]]', "did you mean 'back'"),
        ('joints=[["back"], ["back"]]', "twice"),
        ('joints=[["back", "root"], ["front"]]', "as many joints"),
        ('joints=[["root"], ["front"]]', "hinge, or a slide"),
        ('sensors=[["back"]]', "has 1 modules"),
        ('sensors=[["pace"], ["pace"]]', "needs a cutoff"),
        ("period=0.003", "multiple of the timestep"),
        ("file=e.toml", "an experiment, not a body file"),
    ],
)
def test_a_mistake_is_named(project, override, message):
    with pytest.raises(InputError, match=message):
        load_experiment(project / "e.toml", [f"task.{override}"]).scenario.robot()
