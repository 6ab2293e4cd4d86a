import math

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from evoflash.circuit.channels import Interface
from evoflash.evolve.engine.episode import Episode
from evoflash.evolve.engine.physics.choose import physics_of
from evoflash.evolve.robot.maths import sincos, wrap
from evoflash.evolve.tasks.pendulums import Cart, CoupledPendulums


def start(modules, velocities=True):
    robot = CoupledPendulums(modules=modules, velocities=velocities).robot()
    return robot, Episode(physics_of(robot), Interface.of(robot.sensors, robot.actuators, robot.messages))


def test_sincos_and_wrap_match_the_library():
    for angle in np.linspace(-50, 50, 5001):
        assert sincos(angle) == pytest.approx((math.sin(angle), math.cos(angle)), abs=1e-10)
        assert wrap(angle, 2 * math.pi) == pytest.approx(angle % (2 * math.pi), abs=1e-12)
    assert wrap(-1e-20, 2 * math.pi) == 0


def test_motion_matches_an_independent_integrator():
    _, episode = start(1)
    state, braked = np.array([-0.4, 0, 0.8 * math.pi, 0]), False
    for step in range(300):
        drive = round(60 * math.cos(step / 14))
        acceleration = (2 * drive / 127 - state[1]) / 0.01 if step % 50 < 40 else -state[1] / 0.01
        drive = drive if step % 50 < 40 else 0
        most = 7.0 if acceleration * state[1] >= 0 else 8.5
        braked |= abs(acceleration) > most == 8.5
        a = min(max(acceleration, -most), most)

        def rates(_, y, a=a):
            swing = 3 * 9.81 * math.sin(y[2]) - 3 * a * math.cos(y[2])
            return [y[1], a, y[3], swing - 0.005 * y[3] * abs(y[3]) - 0.05 * np.sign(y[3])]

        state = solve_ivp(rates, (0, 0.01), state, method="DOP853", rtol=1e-9, atol=1e-10).y[:, -1]
        episode.advance([[max(drive, 0), max(-drive, 0)]])
        assert episode.states[0][:2] == pytest.approx(state[:2], abs=1e-7)
        assert episode.states[0][2:4] == pytest.approx([state[2] % (2 * math.pi), state[3]], abs=0.01)
    assert braked
    assert not episode.done


def test_an_idle_cart_scores_its_free_swing():
    _, episode = start(1)
    while not episode.done:
        episode.advance([[0, 0]])
    assert episode.steps == 4000
    assert episode.fitness == pytest.approx(0.091, abs=0.001)


def test_sensors_at_known_states():
    robot, _ = start(3)
    cart = Cart(x=0.0, speed=-1.0, angle=0.25 * math.pi, spin=2.5 * math.pi, place=1)
    left = cart._replace(x=-0.3, place=0)
    assert robot.sense(cart, left, cart, robot.params) == (63, 0, 0, 0, 101, 6, 63, 0, 0, 63)
    for quarter, expected in [(1.25, (0, 0, 95, 0)), (2.25, (0, 31, 0, 0)), (3.75, (0, 0, 0, 95))]:
        assert (
            robot.sense(cart._replace(angle=quarter * math.pi / 2), left, cart, robot.params)[:4] == expected
        )
    assert start(3, velocities=False)[1].inputs.shape == (3, 8)


@pytest.mark.parametrize(
    ("drives", "limit"),
    [
        ([10], lambda carts: carts[0].x > 0.95),
        ([10, 0], lambda carts: carts[1].x - carts[0].x < 0.1),
        ([0, 10], lambda carts: carts[1].x - carts[0].x > 0.45),
    ],
)
def test_the_step_that_breaks_a_limit_ends_the_episode_and_earns_nothing(drives, limit):
    _, episode = start(len(drives))
    outputs = [[drive, 0] + [0, 0] * (len(drives) > 1) for drive in drives]
    earned = 0
    while not episode.done:
        assert not limit(episode.states)
        episode.advance(outputs)
        earned += 0 if episode.done else sum(abs(cart.angle - math.pi) for cart in episode.states)
    assert limit(episode.states)
    assert episode.fitness == pytest.approx(earned / (math.pi * 4000 * len(drives)))


def test_messages_arrive_a_step_later_and_the_ends_hear_zero():
    _, episode = start(3)
    assert not episode.inputs[:, 10:].any()
    episode.advance([[0, 0, 1, 2], [0, 0, 3, 4], [0, 0, 5, 6]])
    assert episode.inputs[:, 10:].tolist() == [[0, 3], [2, 5], [4, 0]]
