"""A task file for the scaling section: a chain of springs whose episodes always last `steps` steps."""

from typing import NamedTuple

from evoflash.task import Robot, Task, analog, clip


class Mass(NamedTuple):
    x: float
    speed: float


def reset(index, count, key, p):
    return Mass(0.5 - index / count, 0.0)


def sense(s, left, right, p):
    return s.x, s.speed, left.x - s.x, right.x - s.x


def step(s, left, right, forces, p):
    speed = clip(s.speed + 0.01 * (forces[0] + left.x + right.x - 3 * s.x), -1.0, 1.0)
    return Mass(s.x + 0.01 * speed, speed), -abs(s.x), False


class Springs(Task):
    modules: int = 1
    steps: int = 1000

    def robot(self):
        return Robot(
            sensors=[analog(name, -2, 2) for name in ("x", "speed", "left_gap", "right_gap")],
            actuators=[analog("force", -1, 1)],
            messages=[analog("message", -1, 1)],
            modules=self.modules,
            period=0.01,
            steps=self.steps,
            reset=reset,
            sense=sense,
            step=step,
        )
