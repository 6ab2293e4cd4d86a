"""Foraging: a two-wheeled robot lives as long as it finds plants, and perhaps avoids poison."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
lazy from matplotlib.axes import Axes
lazy from matplotlib.patches import Circle, Rectangle

from ...circuit.channels import Channel, Side
from ..robot.channels import analog
from ..robot.maths import sincos, uniform, wrap
from ..robot.task import Robot, Task

WIDTH, HEIGHT = 800.0, 500.0  # where things appear; no wall keeps the robot there
ROBOT_RADIUS, THING_RADIUS = 10.0, 3.0
REACH = ROBOT_RADIUS + THING_RADIUS
PLANTS, POISONS = 10, 10
START_ENERGY, MAX_ENERGY, PLANT_ENERGY, POISON_ENERGY = 1000.0, 10_000.0, 500.0, -2000.0
LIVING_COST, MOVING_COST = 0.2, 0.1
STEP_REWARD = 0.001
PERIOD, STEPS = 0.01, 20_000
RAYS = 5
RAY_ANGLES = tuple((2 - ray) * math.pi / 10 for ray in range(RAYS))  # from left to right
MISS, POISON_COLOUR, PLANT_COLOUR, NO_COLOUR = -1.0, -1.0, -0.5, 1.0
_SINES, _COSINES = zip(
    *((float(sine), float(cosine)) for sine, cosine in map(sincos, RAY_ANGLES)), strict=True
)

Floats = NDArray[np.float64]


class Forager(NamedTuple):
    x: float
    y: float
    heading: float  # anticlockwise from the x axis
    energy: float
    eaten: float  # plants
    key: float
    draws: float  # how many random numbers have been used
    things: Floats  # x, y of each plant, then of each poison
    sight: Floats  # each ray's range, then each ray's colour


class Params(NamedTuple):
    things: float


def scatter(things: Floats, thing: int, key: float, draws: float) -> float:
    things[2 * thing] = WIDTH * uniform(key, draws)
    things[2 * thing + 1] = HEIGHT * uniform(key, draws + 1)
    return draws + 2


def reset(index: int, count: int, key: float, p: Params) -> Forager:
    things, draws = np.zeros(2 * int(p.things)), 3.0
    for thing in range(int(p.things)):
        draws = scatter(things, thing, key, draws)
    x, y, heading = WIDTH * uniform(key, 0), HEIGHT * uniform(key, 1), 2 * math.pi * uniform(key, 2)
    return Forager(x, y, heading, START_ENERGY, 0.0, key, draws, things, np.zeros(2 * RAYS))


def sense(s: Forager, left: Forager, right: Forager, p: Params) -> Floats:
    sight, (sine, cosine) = s.sight, sincos(s.heading)
    for ray in range(RAYS):
        sight[ray], sight[RAYS + ray] = MISS, NO_COLOUR
    for thing in range(len(s.things) // 2):
        dx, dy = s.things[2 * thing] - s.x, s.things[2 * thing + 1] - s.y
        ahead, leftward = dx * cosine + dy * sine, dy * cosine - dx * sine
        if abs(leftward) * _COSINES[0] - ahead * _SINES[0] > THING_RADIUS:
            continue  # beyond the outermost ray, as most things are
        for ray in range(RAYS):
            aside = leftward * _COSINES[ray] - ahead * _SINES[ray]
            if abs(aside) < THING_RADIUS:
                along = ahead * _COSINES[ray] + leftward * _SINES[ray]
                distance = along - math.sqrt(THING_RADIUS * THING_RADIUS - aside * aside)
                if distance > 0.0 and (sight[ray] == MISS or distance < sight[ray]):
                    sight[ray], sight[RAYS + ray] = (
                        distance,
                        PLANT_COLOUR if thing < PLANTS else POISON_COLOUR,
                    )
    return sight


def step(
    s: Forager, left: Forager, right: Forager, wheels: tuple[float, float], p: Params
) -> tuple[Forager, float, bool]:
    turn, speed = math.pi / 4 * (wheels[1] - wheels[0]), (wheels[0] + wheels[1]) / 2
    heading = wrap(s.heading + turn, 2 * math.pi)
    sine, cosine = sincos(heading)
    x, y = s.x + speed * cosine, s.y + speed * sine
    energy = s.energy - LIVING_COST - MOVING_COST * (abs(speed) + abs(turn))
    plants, draws = 0.0, s.draws
    for thing in range(len(s.things) // 2):
        dx, dy = s.things[2 * thing] - x, s.things[2 * thing + 1] - y
        if dx * dx + dy * dy < REACH * REACH:
            energy = min(energy + (PLANT_ENERGY if thing < PLANTS else POISON_ENERGY), MAX_ENERGY)
            plants += thing < PLANTS
            draws = scatter(s.things, thing, s.key, draws)
    forager = Forager(x, y, heading, energy, s.eaten + plants, s.key, draws, s.things, s.sight)
    return forager, STEP_REWARD + plants, energy <= 0.0


_RAY_NAMES = ("far_left", "left", "ahead", "right", "far_right")
_RAY_SIDES: tuple[Side | None, ...] = ("left", "left", None, "right", "right")
SENSORS = tuple(
    Channel(name=f"{group}_{name}", range=raw, scale=scale, side=side, position=(ray / 2 - 1, y), group=group)
    for group, raw, scale, y in (("range", (-4, 4095), 0.25, 1.0), ("colour", (-4, 4), 0.25, 0.0))
    for ray, (name, side) in enumerate(zip(_RAY_NAMES, _RAY_SIDES, strict=True))
)
WHEELS = (
    analog("wheel_left", -1, 1, side="left", position=(-1.0, -1.0)),
    analog("wheel_right", -1, 1, side="right", position=(1.0, -1.0)),
)


class Foraging(Task):
    poison: bool = False

    def robot(self) -> Robot:
        return Robot(
            sensors=SENSORS,
            actuators=WHEELS,
            period=PERIOD,
            steps=STEPS,
            random=True,
            params=Params(float(PLANTS + POISONS * self.poison)),
            reset=reset,
            sense=sense,
            step=step,
        )

    def draw(self, axes: Axes, states: Sequence[Forager]) -> None:
        (s,) = states
        axes.set(xlim=(-160, WIDTH + 160), ylim=(-30, HEIGHT + 30))
        axes.add_patch(Rectangle((0, 0), WIDTH, HEIGHT, fill=False, edgecolor="0.7", linestyle=":"))
        for angle, distance in zip(RAY_ANGLES, s.sight[:RAYS], strict=True):
            length, colour = (60, "0.7") if distance == MISS else (distance, "C1")
            sine, cosine = sincos(s.heading + angle)
            axes.plot([s.x, s.x + length * cosine], [s.y, s.y + length * sine], color=colour, linewidth=0.7)
        things = s.things.reshape(-1, 2)
        axes.plot(*things[:PLANTS].T, "o", color="C2", markersize=4)
        axes.plot(*things[PLANTS:].T, "x", color="C3", markersize=4)
        axes.add_patch(Circle((s.x, s.y), ROBOT_RADIUS, color="C0", zorder=3))
        axes.text(WIDTH + 15, 0, f"plants\n{s.eaten:.0f}\n\nenergy\n{max(s.energy, 0):.0f}", color="0.3")
