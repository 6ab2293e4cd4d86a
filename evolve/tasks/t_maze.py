"""The T-maze: 100 runs to the left or the right arm, whose rewards swap once without warning."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
lazy from matplotlib.axes import Axes

from ...circuit.channels import Channel, Side
from ..robot.channels import analog
from ..robot.maths import uniform
from ..robot.task import Robot, Scorer, Task

RUNS, STEPS_A_RUN = 100, 3
FIRST_SWAP, SWAPS = 36, 30
HIGH, LOW, CRASH, BASE = 1.0, 0.2, -0.4, 50.0
IDEAL = BASE + (RUNS - 1) * HIGH + LOW  # one visit to the poor arm is the only way to notice the swap
TURN = 0.33
PERIOD = 0.1


class Walker(NamedTuple):
    x: float  # -1 and 1 are the ends of the left and the right arm
    y: float  # 0 is the start, 1 the crossbar
    runs: float  # finished so far
    swap: float  # how many runs come before the swap
    earned: float


class Params(NamedTuple):
    every_swap: float  # if not 0, the keys 0, 1, 2... go through the possible swaps in turn


def reset(index: int, count: int, key: float, p: Params) -> Walker:
    delay = key if p.every_swap else np.floor(SWAPS * uniform(key, 0))
    return Walker(0.0, 0.0, 0.0, FIRST_SWAP + delay, 0.0)


def payout(s: Walker, arm: float) -> float:
    rich_arm = 1.0 if s.runs < s.swap else -1.0
    return HIGH if arm == rich_arm else LOW if arm == -rich_arm else 0.0


def sense(s: Walker, left: Walker, right: Walker, p: Params) -> tuple[float, ...]:
    at_junction = s.y - abs(s.x)
    return at_junction, 1.0 - s.y, at_junction, payout(s, s.x)


def step(
    s: Walker, left: Walker, right: Walker, steer: tuple[float], p: Params
) -> tuple[Walker, float, bool]:
    turn = 1.0 if steer[0] > TURN else -1.0 if steer[0] < -TURN else 0.0
    at_start, at_end = s.y == 0.0, s.x != 0.0
    crashed = (not at_end) & ((turn != 0.0) == at_start)
    over = at_end | crashed
    reward = CRASH if crashed else payout(s, s.x)
    reward += BASE if at_start & (s.runs == 0.0) else 0.0
    runs = s.runs + 1.0 if over else s.runs
    walker = Walker(0.0 if over else turn, 0.0 if over else 1.0, runs, s.swap, s.earned + reward)
    return walker, reward, runs >= RUNS


def _opening(name: str, side: Side | None, position: tuple[float, float]) -> Channel:
    return Channel(name=name, unit="cell", range=(0, 1), side=side, position=position, group="range")


SENSORS = (
    _opening("range_left", "left", (-1.0, 0.0)),
    _opening("range_ahead", None, (0.0, 1.0)),
    _opening("range_right", "right", (1.0, 0.0)),
    Channel(name="reward", range=(0, 4095), scale=1 / 4095, position=(0.0, -1.0), group="reward"),
)
STEERING = (analog("steer", -1, 1),)


class TMaze(Task):
    def robot(self) -> Robot:
        return _robot(1, every_swap=False)

    def solved(self, fitness: float, score: Scorer) -> bool:
        """Ideal wherever the swap falls."""
        goal = IDEAL - 1e-9
        return fitness >= goal and bool(score(_robot(SWAPS, every_swap=True)).min() >= goal)

    def draw(self, axes: Axes, states: Sequence[Walker]) -> None:
        (s,) = states
        axes.set(xlim=(-2.6, 2.6), ylim=(-0.7, 1.9))
        outline_x, outline_y = (-1.4, 1.4, 1.4, 0.4, 0.4, -0.4, -0.4, -1.4), (1.4, 0.6, -0.4, 0.6)
        axes.fill(outline_x, np.repeat(outline_y, 2), fill=False, edgecolor="0.5")
        for arm in (-1.0, 1.0):
            axes.plot(arm, 1, "o", color="C2", markersize=36 * payout(s, arm) ** 0.5)
            axes.text(1.55 * arm, 1, f"{payout(s, arm):g}", ha="left" if arm > 0 else "right", va="center")
        axes.plot(s.x, s.y, "o", color="C0", markeredgecolor="white", markersize=13)
        axes.text(0.7, -0.2, f"run {min(s.runs + 1, RUNS):.0f}\nfitness {s.earned or BASE:.1f}", color="0.3")


def _robot(trials: int, every_swap: bool) -> Robot:
    return Robot(
        sensors=SENSORS,
        actuators=STEERING,
        period=PERIOD,
        steps=RUNS * STEPS_A_RUN,
        trials=trials,
        random=not every_swap,
        params=Params(float(every_swap)),
        reset=reset,
        sense=sense,
        step=step,
    )
