import io
import math

import mujoco
import numpy as np
import pytest
from PIL import Image
from scipy.spatial import ConvexHull

from evoflash import api
from evoflash.evolve.analysis.robustness import margins
from evoflash.evolve.experiment.experiment import load_experiment
from evoflash.evolve.tasks.mujoco import triangles
from evoflash.evolve.tasks.mujoco.snapshot import Observer, Snapshot
from evoflash.evolve.tasks.mujoco.stall import StallMeter
from evoflash.evolve.tasks.mujoco.triangles import solids_of
from evoflash.evolve.tasks.mujoco.world import Params
from evoflash.reports.pictures.body.film import VIEW, body_frames, gauges_of
from evoflash.reports.pictures.body.footfalls import footfall_figure
from evoflash.reports.pictures.body.portrait import portrait
from evoflash.reports.pictures.body.raster import painted
from evoflash.reports.pictures.body.stage import DARK_TILE, LIGHT_TILE, PATH, SHADOW
from evoflash.reports.pictures.encoding import encoded
from evoflash.reports.pictures.run import animation

from support.command_line import evoflash_json

# A red sledge, with an arm that can press on the floor and a mast that cannot.
SLEDGE = """<mujoco>
  <compiler angle="radian"/>
  <option timestep="0.004" integrator="implicitfast"/>
  <default><geom rgba="1 0 0 1"/><joint axis="0 1 0" range="-1 1" damping="0.02" armature="0.001"/></default>
  <worldbody>
    <geom type="plane" size="0 0 1"/>
    <body name="hull $_$" pos="0 0 0.02">
      <freejoint/>
      <geom type="box" size="0.06 0.04 0.02" mass="1"/>
      <body pos="0.07 0 0">
        <joint name="膝 $^$"/><geom type="capsule" fromto="0 0 0 0.06 0 0" size="0.008" mass="0.02"/>
      </body>
      <body pos="0 0 0.03">
        <joint name="mast"/><geom type="cylinder" fromto="0 0 0 0 0 0.04" size="0.008" mass="0.01"/>
      </body>
    </body>
  </worldbody>
  <actuator>
    <position joint="膝 $^$" kp="2" ctrlrange="-1 1" forcerange="-0.1 0.1"/>
    <position joint="mast" kp="1" ctrlrange="-1 1"/>
  </actuator>
</mujoco>"""
STEER = {"goal": "steer", "top_speed": 0.1, "top_turn": 0.5}


def sledge(folder, model=SLEDGE, **keys):
    (folder / "sledge.xml").write_text(model, "utf-8")
    return {"task": {"name": "mujoco", "file": str(folder / "sledge.xml"), "simulator": "mujoco", **keys}}


def world_of(experiment):
    world = load_experiment(experiment).scenario.robot().simulation()
    world.reset(1, Params())
    return world


def driven(world, controls):
    for control in controls:
        world.step(np.array([[control, 0.0]]))
        yield


def solids_in(geoms, assets=""):
    text = f"<mujoco><asset>{assets}</asset><worldbody><body><freejoint/>{geoms}</body></worldbody></mujoco>"
    model = mujoco.MjModel.from_xml_string(text)
    return model, solids_of(model, 1)


def test_each_pixel_is_the_nearest_of_triangles_that_cross_or_leave_the_picture():
    rng = np.random.default_rng(0)
    corners = np.vstack([rng.uniform(-20, 60, (12, 3, 3)), np.full((1, 3, 3), np.nan), np.ones((1, 3, 3))])
    colours = np.repeat(np.arange(1, 15)[:, None], 3, axis=1)
    blank = Image.new("RGBA", (40, 30))
    picture = painted(blank, corners.reshape(-1, 3), np.arange(42).reshape(-1, 3), colours, lit=False)
    centres = np.stack([*np.meshgrid(np.arange(40) + 0.5, np.arange(30) + 0.5), np.ones((30, 40))], axis=-1)
    nearness = [np.full((30, 40), -1e9)]
    for triangle in corners[:12]:
        weights = centres @ np.linalg.inv(np.column_stack([triangle[:, :2], np.ones(3)]))
        nearness.append(np.where((weights > 0).all(axis=-1), weights @ triangle[:, 2], -np.inf))
    assert np.array_equal(np.array(picture)[..., 0], np.argmax(nearness, axis=0))


@pytest.mark.parametrize("kind", ["sphere", "capsule", "ellipsoid", "cylinder", "box"])
def test_a_solid_has_its_geoms_reach_and_volume(kind):
    model, (solid,) = solids_in(f'<geom type="{kind}" size="0.1 0.2 0.3" density="1"/>')
    assert solid.points.max(axis=0) == pytest.approx(model.geom_aabb[0, 3:], rel=0.03)
    hull = ConvexHull(solid.points)
    a, b, c = solid.points[solid.triangles].transpose(1, 0, 2)
    assert hull.volume == pytest.approx(model.body_mass[1], rel=0.07)
    assert np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / 2 == pytest.approx(hull.area)


@pytest.mark.parametrize(("scale", "group", "shown"), [(1, 0, [0]), (1, 3, [0]), (0.1, 3, [0, 1])])
def test_a_mesh_stands_for_the_collision_shapes_unless_it_is_far_smaller(scale, group, shown):
    mesh = f'<mesh name="m" builtin="sphere" params="1" scale="{scale} {scale} {scale}"/>'
    geoms = '<geom type="mesh" mesh="m" contype="0" conaffinity="0" material="blue"/>'
    _, solids = solids_in(
        f'{geoms}<geom size="1" group="{group}"/>', f'{mesh}<material name="blue" rgba="0 0 1 1"/>'
    )
    assert [solid.geom for solid in solids] == shown
    assert solids[0].colour.tolist() == [0, 0, 1]


def test_a_fine_mesh_is_thinned_and_keeps_its_hole(monkeypatch):
    monkeypatch.setattr(triangles, "MOST_TRIANGLES", 3000)
    ring = '<mesh name="m" builtin="supertorus" params="60 0.3 1 1"/>'
    model, (solid,) = solids_in('<geom type="mesh" mesh="m"/>', ring)
    assert 500 < len(solid.triangles) <= 3000 < model.nmeshface
    radii = np.linalg.norm(solid.points[solid.triangles].mean(axis=1), axis=1)
    assert (radii.min(), radii.max()) == pytest.approx((0.7, 1.3), abs=0.05)


def test_the_camera_follows_a_body_that_fills_the_frame(tmp_path):
    world = world_of(sledge(tmp_path))

    def sliding():
        for _ in range(30):
            world.data.qpos[0] += 0.03
            yield from driven(world, [0.0])

    frames = body_frames(world, sliding())
    assert len(frames) == 30
    for frame in frames:
        view = np.array(frame.convert("RGB"), int)[:, : VIEW[0]]
        rows, columns = np.nonzero(view[..., 0] > 2 * view[..., 1])
        assert 0 < columns.min() < columns.max() < VIEW[0] - 1
        assert 0 < rows.min() < rows.max() < VIEW[1] - 1
        assert np.ptp(columns) > 0.7 * VIEW[0] or np.ptp(rows) > 0.7 * VIEW[1]
    assert all((view == colour).all(axis=-1).any() for colour in (LIGHT_TILE, DARK_TILE, SHADOW, PATH))


def test_a_wall_before_the_body_is_drawn_but_does_not_hide_it(tmp_path):
    wall = '<geom type="box" size="5 0.1 1" pos="0 -0.3 1" rgba="0 1 0 1"/></worldbody>'
    (frame,) = body_frames(world_of(sledge(tmp_path, SLEDGE.replace("</worldbody>", wall))), [0])
    red, green, _ = np.array(frame.convert("RGB"), int)[:, : VIEW[0]].T
    assert min((red > 2 * green).mean(), (green > 2 * red).mean()) > 0.1


def test_the_gauges_read_a_body_that_backs_round_a_circle():
    angles = np.linspace(0, 8, 201)  # at 0.8 rad/s, and 0.5 m from the middle
    places = -0.5 * np.column_stack([np.sin(angles), -np.cos(angles), 0 * angles])
    snapshots = [
        Snapshot(angle / 0.8, None, None, place, math.remainder(angle, math.tau), (-0.3, 1.0))
        for angle, place in zip(angles, places, strict=True)
    ]
    speed, turn = gauges_of(snapshots)
    assert (speed.achieved, turn.achieved) == (pytest.approx(-0.4, abs=1e-3), pytest.approx(0.8))
    assert (set(speed.asked), set(turn.asked)) == ({-0.3}, {1.0})


def test_a_tilted_floor_is_drawn_level(tmp_path):
    tilted = SLEDGE.replace('size="0 0 1"', 'size="0 0 1" pos="0 0 -0.1" euler="0.2 0.1 0"')
    snapshot = Observer(world_of(sledge(tmp_path, tilted))).snapshot()
    assert snapshot.turns[0, :, 2] == pytest.approx([0, 0, 1])
    assert snapshot.places[0, 2] == pytest.approx(0)


def test_footfalls_show_by_name_when_each_part_is_down(tmp_path):
    world = world_of(sledge(tmp_path, **STEER))
    figure = footfall_figure(world, driven(world, [0.0] * 25 + [1.0] * 25), 0.02)
    (axes,) = figure.axes
    assert [label.get_text() for label in axes.get_yticklabels()] == ["hull $_$", "after 膝 $^$"]
    hull, arm = (np.vstack([bar.vertices for bar in bars.get_paths()])[:, 0] for bars in axes.collections)
    assert hull.min() < 0.1 < 0.5 < arm.min() < 0.7
    assert arm.max() == hull.max() == 1.0
    assert f"{world.command[0]:+z.2f} m/s" in axes.texts[0].get_text()
    assert encoded(figure)


def test_stall_counts_the_start_of_a_step_and_only_actuators_with_a_limit(tmp_path):
    world = world_of(sledge(tmp_path))
    meter = StallMeter(world)
    for _ in driven(world, [0.0] * 5 + [-0.055] * 5 + [1.0] * 20):
        meter.catch_up()
    arm, mast = np.transpose(meter.shares)
    assert (arm[:5].max(), arm[10:].min()) == (0, 1)
    assert 0 < arm[5] < 1
    assert np.isnan(mast).all()


def test_the_portrait_names_each_joint_inside_the_picture(tmp_path):
    (axes,) = portrait(world_of(sledge(tmp_path))).axes
    names = {text.get_text(): text.get_position() for text in axes.texts}
    assert names["mast"][0] < 0 < names["膝 $^$"][0]
    assert all(0 < y < axes.get_ylim()[0] for _, y in names.values())


def test_check_draws_a_task_and_replaces_no_file_of_the_users(tmp_path):
    experiment, _ = api.init(tmp_path)
    found = evoflash_json(
        "check", experiment, "--set", "task.engine=python", "--draw", tmp_path / "robot.png"
    )
    assert (found["passed"], found["files"]) == (True, [str(tmp_path / "robot.png")])
    assert api.draw_robot(sledge(tmp_path), tmp_path / "robot.png").is_file()
    (tmp_path / "mine.png").write_text("mine")
    with pytest.raises(api.InputError, match=r"mine\.png"):
        api.draw_robot(experiment, tmp_path / "mine.png")
    with pytest.raises(api.InputError, match="has no draw method"):
        api.draw_robot({"task": {"name": "gymnasium:CartPole-v1"}}, tmp_path / "cart.png")


def test_the_report_of_a_blind_body(tmp_path, monkeypatch):
    monkeypatch.setattr(type(load_experiment(sledge(tmp_path)).scenario.task), "fresh_trials", 1)
    experiment = sledge(tmp_path, **STEER, seconds=0.2, feedback=[]) | {"search": {"evaluations": 2}}
    controller = api.evolve(experiment, tmp_path / "run", threads=1).controller
    swept = {sweep.disturbance for sweep in api.robustness(controller, threads=1).sweeps}
    assert {"push", "slope", "delay_jitter"} <= swept
    assert not [key for key in swept if key.startswith("sensor_")]
    assert margins(controller, 1).is_blind
    result = api.report(tmp_path / "run", brief=True)
    assert "footfalls.png" in [path.name for path in result.figures]
    assert "no limit" in (tmp_path / "run/report.html").read_text("utf-8")
    assert Image.open(io.BytesIO(animation(controller))).n_frames == 6
