"""What a trial does to a body on a floor: a twitch at the start, a slope, and pushes.

These functions run both compiled and in plain Python, so a trial is the same in every simulator.
"""

import math

from .maths import sincos, uniform

TWITCH = 0.1  # rad/s or m/s on every degree of freedom. Unlike a random pose, it puts no limb into the floor
PUSH_SECONDS = 3.0  # each stretch of this length has one push
# Each use has its own draws in a trial's stream; the low ones belong to the commands.
_TWITCHES, _SLOPE, _PUSHES = 1 << 28, 1 << 29, 1 << 30


def twitch(key: float, dof: int) -> float:
    return TWITCH * (2 * uniform(key, _TWITCHES + dof) - 1)


def sloped(x: float, y: float, z: float, most_degrees: float, key: float) -> tuple[float, float, float]:
    """Gravity as a body feels it on a slope: turned about a level axis, while the floor stays where it is."""
    sine, cosine = sincos(most_degrees * (math.pi / 180) * uniform(key, _SLOPE))
    axis_y, axis_x = sincos(2 * math.pi * uniform(key, _SLOPE + 1))
    along = (axis_x * x + axis_y * y) * (1 - cosine)
    return (
        x * cosine + axis_y * z * sine + axis_x * along,
        y * cosine - axis_x * z * sine + axis_y * along,
        z * cosine + (axis_x * y - axis_y * x) * sine,
    )


def push(most: float, key: float, step: int, period: float) -> tuple[float, float]:
    """The change of the trunk's velocity along x and y before this step, which is mostly none."""
    stretch = max(1, int(PUSH_SECONDS / period))
    draw = _PUSHES + 3 * (step // stretch)
    if step % stretch != int(uniform(key, draw) * stretch):
        return 0.0, 0.0
    sine, cosine = sincos(2 * math.pi * uniform(key, draw + 1))
    size = most * (1 + uniform(key, draw + 2)) / 2
    return size * cosine, size * sine
