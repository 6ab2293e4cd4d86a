"""A forgiving version of the coupled pendulums, to train on before the real task.

The physics, sensors and motors are the task's own. Episodes are short, and a second trial starts with the
poles upright. Coming close to a crash costs reward, and does not end the episode.
"""

import math
from dataclasses import replace
from typing import NamedTuple

from evoflash.evolve.tasks import pendulums
from evoflash.task import Robot, sincos

UPRIGHT_ENERGY = 3 * pendulums.GRAVITY / pendulums.POLE_LENGTH
SAFE_SPACING, SAFE_REACH, OUT_OF_REACH = (0.14, 0.41), 0.85, 1.5  # metres
FALLEN = 0.6  # radians


class Cart(NamedTuple):
    x: float
    speed: float
    angle: float
    spin: float
    place: float
    trespass: float  # the furthest that it has been outside the safe region
    began_upright: float


class Params(NamedTuple):
    reward_per_radian: float
    tolerance: float


def reset(index, count, key, p):
    x, speed, angle, spin, place = pendulums.reset(index, count, key, p)
    return Cart(x, speed, 0.0 if key else angle, spin, place, 0.0, key)


def outside(spacing):
    return max(SAFE_SPACING[0] - spacing, spacing - SAFE_SPACING[1])


def step(s, left, right, motors, p):
    (x, speed, angle, spin, place), height, _ = pendulums.step(s, left, right, motors, p)
    trespass = max(s.trespass, abs(x) - SAFE_REACH)
    trespass = max(trespass, outside(right.x - s.x) if right.place > place else 0.0)
    trespass = max(trespass, outside(s.x - left.x) if left.place < place else 0.0)
    # Height alone pays well for a spinning pole, so having the energy of a standing one pays too.
    energy = spin * spin / (2 * UPRIGHT_ENERGY) + (1 + sincos(angle)[1]) / 2
    standing = math.pi * p.reward_per_radian / (1 + 4 * abs(energy - 1))
    reward = (height + standing) / 2 / (1 + trespass / p.tolerance)
    fell = (s.began_upright == 1) & (abs(angle - math.pi) < math.pi - FALLEN)
    cart = Cart(x, speed, angle, spin, place, trespass, s.began_upright)
    return cart, reward, fell | (abs(x) > OUT_OF_REACH)


class Practice(pendulums.CoupledPendulums):
    seconds: int = 10
    tolerance: float = 0.3  # the trespass, in metres, that halves a cart's reward

    def robot(self) -> Robot:
        steps = round(self.seconds / pendulums.DT)
        params = Params(1 / (math.pi * steps * self.modules), self.tolerance)
        changes = {"reset": reset, "step": step, "broken": None, "params": params}
        return replace(super().robot(), steps=steps, trials=2, **changes)
