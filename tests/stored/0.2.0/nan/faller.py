import math
from typing import NamedTuple

from evoflash.task import Robot, Task, analog


class State(NamedTuple):
    tilt: float


def reset(index, count, key, p):
    return State(0.0)


def sense(s, left, right, p):
    return (s.tilt,)


def step(s, left, right, push, p):
    tilt = s.tilt + 0.1 - 0.001 * math.sqrt(push[0])
    return State(tilt), 1.0, tilt > 0.55


class Faller(Task):
    def robot(self):
        channels = {"sensors": [analog("tilt", -1, 1)], "actuators": [analog("push", -1, 1)]}
        return Robot(**channels, period=0.1, steps=100, reset=reset, sense=sense, step=step)
