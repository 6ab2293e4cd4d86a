import cmath
import math
from pathlib import Path

import numpy as np
import pytest

from evoflash.api import evolve
from evoflash.circuit.channels import Interface
from evoflash.evolve.engine.episode import Episode
from evoflash.evolve.engine.physics.choose import physics_of
from evoflash.evolve.tasks.foraging import Foraging

ROBOT = Foraging(poison=True).robot()
INTERFACE = Interface.of(ROBOT.sensors, ROBOT.actuators)
PLANT, POISON = 0, 10


@pytest.fixture(scope="module")
def physics():
    return physics_of(ROBOT)


def world(placed=(), **fields):
    """A robot at the origin that faces along x. All things but those placed lie far behind it."""
    things = np.full((20, 2), -500.0)
    for thing, place in dict(placed).items():
        things[thing] = place
    state = ROBOT.reset(0, 1, 7.0, ROBOT.params)
    return state._replace(**{"x": 0.0, "y": 0.0, "heading": 0.0, "things": things.ravel(), **fields})


def sense(state):
    return ROBOT.sense(state, state, state, ROBOT.params).tolist()


def step(state, left, right):
    return ROBOT.step(state, state, state, (left, right), ROBOT.params)


def test_worlds_differ_by_key_and_fill_the_field():
    states = [ROBOT.reset(0, 1, float(key), ROBOT.params) for key in range(50)]
    places = np.concatenate([state.things for state in states]).reshape(-1, 2)
    assert len(np.unique(places, axis=0)) == 50 * 20
    assert (places.min(axis=0) >= 0).all()
    assert places.max(axis=0) == pytest.approx([800, 500], rel=0.01)
    plain = Foraging().robot()
    assert len(plain.reset(0, 1, 0.0, plain.params).things) == 2 * 10


def test_the_robot_turns_then_advances_and_pays_for_both():
    state, reward, done = step(world(), 0.0, 1.0)
    assert (state.x, state.y, state.heading) == pytest.approx((0.5 / 2**0.5, 0.5 / 2**0.5, math.pi / 4))
    assert state.energy == pytest.approx(1000 - 0.2 - 0.1 * 0.5 - 0.1 * math.pi / 4)
    assert (reward, done) == (0.001, False)
    state, _, _ = step(world(), -1.0, -1.0)
    assert (state.x, state.energy) == pytest.approx((-1, 999.7))


@pytest.mark.parametrize(
    ("thing", "x", "energy", "after", "reward"),
    [
        (PLANT, 14.1, 1000, 999.7, 0.001),
        (PLANT, 13.9, 1000, 1499.7, 1.001),
        (PLANT, 13.9, 9900, 10_000, 1.001),
        (POISON, 13.9, 3000, 999.7, 0.001),
        (POISON, 13.9, 1000, -1000.3, 0.001),
    ],
)
def test_what_the_robot_touches_is_eaten_and_appears_elsewhere(thing, x, energy, after, reward):
    state, earned, done = step(world({thing: (x, 0)}, energy=energy), 1.0, 1.0)
    assert (state.energy, earned, done) == (pytest.approx(after), reward, after < 0)
    assert (state.things[2 * thing] != x) == (x < 14)


def test_a_ray_reads_the_nearest_surface_and_its_colour():
    far_left = cmath.rect(50, math.pi / 5)
    placed = {PLANT: (200, 0), POISON: (100, 1.8), PLANT + 1: (far_left.real, far_left.imag), 2: (-20, 0)}
    assert sense(world(placed)) == pytest.approx([47, -1, 100 - 2.4, -1, -1, -0.5, 1, -1, 1, 1])


def test_the_compiled_rays_match_a_search_of_every_thing(physics):
    hits = 0
    for key in range(300):
        episode = Episode(physics, INTERFACE, key)
        (s,), ranges, colours = episode.states, [], []
        for degrees in (36, 18, 0, -18, -36):
            ray = cmath.rect(1, s.heading + math.radians(degrees))
            found = [
                (seen.real - math.sqrt(9 - seen.imag**2), -0.5 if thing < 10 else -1)
                for thing, (x, y) in enumerate(s.things.reshape(-1, 2))
                if abs((seen := complex(x - s.x, y - s.y) / ray).imag) < 3
            ]
            distance, colour = min((hit for hit in found if hit[0] > 0), default=(-1, 1))
            ranges.append(distance)
            colours.append(colour)
            hits += distance > 0
        assert episode.inputs[0] / 4 == pytest.approx(ranges + colours, abs=0.126)
    assert hits > 100


def test_a_robot_at_rest_starves_after_5000_steps(physics):
    episode = Episode(physics, INTERFACE, 1)
    while not episode.done:
        episode.advance([[0, 0]])
    assert episode.steps in (5000, 5001)  # 0.2 is not exact
    assert episode.fitness == pytest.approx(episode.steps / 1000)


def test_the_example_learns_to_forage(tmp_path):
    example = Path(__file__).parents[3] / "examples/foraging.toml"
    result = evolve(example, tmp_path, overrides=["search.evaluations=600"], threads=1)
    assert result.fitness > 30  # the best blind controller found earns under 6
