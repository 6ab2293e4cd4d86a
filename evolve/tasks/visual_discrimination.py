"""Visual discrimination: point at the centre of the larger of two boxes, in a picture of 11 by 11 pixels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
lazy from matplotlib.axes import Axes

from ...circuit.channels import Channel
from ..robot.channels import analog
from ..robot.task import Robot, Scorer, Task

SIZE, SHIFT = 11, 5
PICTURES, POINTS, BASE = 75, 30, 10
GOAL = BASE + 0.95 * PICTURES * POINTS
PERIOD = 1.0
NO_ANSWER = -1.0


class Scene(NamedTuple):
    pixels: NDArray[np.float64]  # row by row
    x: float  # the large box's centre
    y: float
    answer: float  # a pixel's index


def large_centre(small: int, shifted: bool) -> int:
    return min(max((small + SHIFT) % SIZE, 1), SIZE - 2) if shifted else small


def reset(index: int, count: int, key: float, p: tuple[()]) -> Scene:
    place, direction = divmod(int(key), 3)
    small_x, small_y = 2 * (place % 5) + 1, 2 * (place // 5) + 1
    x, y = large_centre(small_x, direction != 1), large_centre(small_y, direction != 0)
    pixels = np.zeros(SIZE * SIZE)
    pixels[small_y * SIZE + small_x] = 1.0
    for row in range(y - 1, y + 2):
        for column in range(x - 1, x + 2):
            pixels[row * SIZE + column] = 1.0
    return Scene(pixels, float(x), float(y), NO_ANSWER)


def sense(s: Scene, left: Scene, right: Scene, p: tuple[()]) -> NDArray[np.float64]:
    return s.pixels


def squared_miss(s: Scene, pixel: int) -> float:
    across, down = pixel % SIZE - s.x, pixel // SIZE - s.y
    return across * across + down * down


def step(
    s: Scene, left: Scene, right: Scene, outputs: tuple[float, ...], p: tuple[()]
) -> tuple[Scene, float, bool]:
    answer, strongest = 0, -np.inf
    for pixel, output in enumerate(outputs):
        # Of equally strong outputs the worst counts, so that saturating a whole region earns nothing.
        if output > strongest or (output == strongest and squared_miss(s, pixel) > squared_miss(s, answer)):
            answer, strongest = pixel, output
    points = max(0.0, POINTS - squared_miss(s, answer))
    # A fitness is the mean over the trials, and the benchmark's is their sum.
    return Scene(s.pixels, s.x, s.y, float(answer)), BASE + PICTURES * points, True


_GRID = {
    f"{x}_{y}": (2 * x / (SIZE - 1) - 1, 2 * y / (SIZE - 1) - 1) for y in range(SIZE) for x in range(SIZE)
}
PIXELS = tuple(
    Channel(name=f"pixel_{name}", range=(0, 1), position=place, group="picture")
    for name, place in _GRID.items()
)
POINTERS = tuple(analog(f"point_{name}", -1, 1, bits=16, position=place) for name, place in _GRID.items())


class VisualDiscrimination(Task):
    def robot(self) -> Robot:
        # Each picture is a trial of its own, so a controller with memory cannot learn their order.
        return Robot(
            sensors=PIXELS,
            actuators=POINTERS,
            period=PERIOD,
            steps=1,
            trials=PICTURES,
            reset=reset,
            sense=sense,
            step=step,
        )

    def solved(self, fitness: float, score: Scorer) -> bool:
        return fitness >= GOAL

    def draw(self, axes: Axes, states: Sequence[Scene]) -> None:
        (s,) = states
        edges = np.arange(SIZE + 1) - 0.5
        pixels = s.pixels.reshape(SIZE, SIZE)
        axes.pcolormesh(edges, edges, pixels, cmap="Greys", vmin=-0.45, vmax=1.2, edgecolors="white", lw=0.3)
        if s.answer != NO_ANSWER:
            axes.plot(s.answer % SIZE, s.answer // SIZE, "o", color="C1", markersize=7)
