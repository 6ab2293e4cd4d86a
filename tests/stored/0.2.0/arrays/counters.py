from typing import NamedTuple

import numpy as np

from evoflash.task import Robot, Task, analog


class State(NamedTuple):
    count: np.ndarray


def reset(index, count, key, p):
    return State(np.zeros(1))


def sense(s, left, right, p):
    return (0.0,)


def step(s, left, right, push, p):
    return State(s.count + 1), left.count[0] - right.count[0] + push[0] / 100, False


class Counters(Task):
    def robot(self):
        channels = {"sensors": [analog("x", -1, 1)], "actuators": [analog("push", -1, 1)]}
        return Robot(**channels, modules=3, period=0.1, steps=10, reset=reset, sense=sense, step=step)
