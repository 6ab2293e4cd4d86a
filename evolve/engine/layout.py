"""Where a block of lanes keeps its data, and the rules that span the modules of an episode.

A lane is one module of one episode, and an episode's modules lie in neighbouring lanes. Buffers are rows
of lanes with a margin, so that lane - 1 and lane + 1 can always be read. These functions run both compiled
and in plain Python.
"""

import math

from ...common.jit.compile import Floats, Int32s

CAPACITY = 64
MARGIN = 16
STRIDE = CAPACITY + MARGIN

# The first rows of the world. The modules' states follow, and then their next states.
HAS_LEFT, HAS_RIGHT, ALIVE, VERDICT, SCORE_BEFORE, SCORE, STATE = (row * STRIDE for row in range(7))
GOING, DONE, BROKEN, VOID = 0.0, 1.0, 2.0, 3.0  # a void episode met a NaN or an infinity, and has no score

# What a function over lanes returns.
RAISED, OK, SOME_ENDED = range(3)


def deliver_messages(
    world: Floats,
    inputs: Int32s,
    outputs: Int32s,
    lanes: int,
    sensors: int,
    actuators: int,
    width: int,
    flags: int,
) -> None:
    for word in range(width):
        from_left, to_left = (sensors + word) * STRIDE, (actuators + word) * STRIDE
        from_right, to_right = from_left + width * STRIDE, to_left + width * STRIDE
        for lane in range(lanes):
            of_left, of_right = outputs[to_right + lane - 1], outputs[to_left + lane + 1]
            inputs[from_left + lane] = of_left if world[HAS_LEFT + lane] != 0.0 else 0
            inputs[from_right + lane] = of_right if world[HAS_RIGHT + lane] != 0.0 else 0
    if flags:
        first = (sensors + 2 * width) * STRIDE
        for lane in range(lanes):
            inputs[first + lane] = world[HAS_LEFT + lane] != 0.0
            inputs[first + STRIDE + lane] = world[HAS_RIGHT + lane] != 0.0


def verdict(world: Floats, first: int, modules: int) -> float:
    worst = GOING
    for lane in range(first, first + modules):
        worst = max(worst, world[VERDICT + lane])
    return worst


def score(world: Floats, first: int, modules: int) -> float:
    ending = verdict(world, first, modules)
    row = SCORE_BEFORE if ending == BROKEN else SCORE
    total = math.nan if ending == VOID else 0.0
    for lane in range(first, first + modules):
        total += world[row + lane]
    return total
