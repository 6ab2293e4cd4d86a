"""A mass on a rail, to be brought to rest in the middle."""

from typing import NamedTuple

from rail import DRAG

from evoflash.task import Robot, Task, analog, uniform

PERIOD = 0.05


class State(NamedTuple):
    x: float
    speed: float


def reset(index, count, key, p):
    return State(uniform(key, 0) - 0.5, 0.0)


def sense(s, left, right, p):
    return s.x, s.speed


def step(s, left, right, push, p):
    """One step of Euler's rule."""
    speed = s.speed + (push[0] - DRAG * s.speed) * PERIOD
    return State(s.x + speed * PERIOD, speed), -abs(s.x), False


class Slider(Task):
    def robot(self):
        return Robot(
            sensors=[analog("x", -2, 2), analog("speed", -2, 2)],
            actuators=[analog("push", -1, 1)],
            period=PERIOD,
            steps=40,
            random=True,
            trials=2,
            reset=reset,
            sense=sense,
            step=step,
        )
