"""The rules of a trial for a body that travels: what it is told, what it earns, and when it has failed.

They are compiled once, and serve MuJoCo and the fast engine alike. `rules` holds a task's settings, and
`tally` one episode's running account, into which the simulator writes the trunk's pose before each `score_step`.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...common.jit.compile import Floats
from .maths import uniform, wrap

GOALS = ("forward", "turn", "steer")
_FORWARD, _TURN, _STEER = range(3)
COMMAND_SECONDS = 3.0  # about this long passes before a command may change
SETTLING_SHARE = 1 / 3  # of that time is not judged
EDGE_WEIGHT = 0.1  # beside 0.25 more in the middle. With none, a gait learns to hide its wobble at the edges
KEEP_CHANCE, STAND_CHANCE, SINGLE_CHANCE = 1 / 4, 1 / 16, 1 / 16  # single: only speed, or only turn
HALF_SCORE_ERROR = 0.5  # as a share of the tops
# A trial that fails earns this score if it is steered, or else this share of its way, times the share that it lasted.
FAILED_SCORE, FAILED_SHARE = 0.05, 0.5
_PLASTIC = 1.324717957244746  # its inverse powers step evenly through a square
LEAST_UPRIGHT = 0.5  # the cosine of 60 degrees
FREE_SHAKE = 0.25  # ranges a second; a smooth gait stays far below it

# The entries of the rules. The inverse of each actuator's range follows.
_GOAL, _PERIOD, _STEPS, _COMMAND_STEPS, _TOP_SPEED, _TOP_TURN, _ACTUATORS, _LEAST_HEIGHT = range(8)
_UP, _NORMAL, _INVERSE_RANGES = 8, 11, 14
# The entries of a tally. The simulator writes up to HIT, and reads the commands.
POSITION, ORIENTATION, CENTRE, HIT, SPEED, TURN, KEY, STEP, FAILED, SCORE, REWARD = 0, 3, 7, *range(10, 18)
_X, _Y, _HEADING_X, _HEADING_Y, _START_X, _TURNED, _SHAKE, _EARNED = range(18, 26)
_WEIGHT, _SPEED_SUM, _TURN_SUM, _JUDGED, _SPEED_SQUARES, _TURN_SQUARES, _EPISODES, CONTROLS = range(26, 34)


class Rules(NamedTuple):
    goal: str
    period: float
    steps: int
    top_speed: float
    top_turn: float
    least_height: float  # of the centre of mass, along `normal`
    up: Sequence[float]  # in the trunk's own axes
    normal: Sequence[float]  # of the floor
    ranges: Sequence[float]  # of the actuators

    def packed(self) -> NDArray[np.float64]:
        command_steps = self.steps // max(1, round(self.steps * self.period / COMMAND_SECONDS))
        head = [GOALS.index(self.goal), self.period, self.steps, max(1, command_steps)]
        head += [self.top_speed, self.top_turn, len(self.ranges), self.least_height]
        return np.array([*head, *self.up, *self.normal, *np.reciprocal(self.ranges)], np.float64)

    @property
    def tally_size(self) -> int:
        """The controls of this step, those of the last, and each one's last change, come at the end."""
        return CONTROLS + 3 * len(self.ranges)


def begin(rules: Floats, tally: Floats, key: float) -> int:
    """The tally must be 0, but for the pose and the controls at rest."""
    count = int(rules[_ACTUATORS])
    for actuator in range(count):
        tally[CONTROLS + count + actuator] = tally[CONTROLS + actuator]
    tally[KEY], tally[_START_X], tally[_EPISODES] = key, tally[CENTRE], 1.0
    _move(tally)
    if rules[_GOAL] == _STEER:
        _draw_command(rules, tally, 0)
    return 1


def score_step(rules: Floats, tally: Floats) -> int:
    """Sets REWARD, so that the rewards add up to SCORE, and FAILED."""
    ahead, turned = _move(tally)
    tally[_TURNED] += turned
    tally[_SHAKE] += _shake(rules, tally)
    tally[STEP] += 1
    if rules[_GOAL] == _STEER:
        _follow(rules, tally, ahead, turned)
    else:
        tally[_EARNED] = tally[_TURNED] if rules[_GOAL] == _TURN else tally[CENTRE] - tally[_START_X]
    shake = tally[_SHAKE] / (rules[_STEPS] * rules[_PERIOD])
    score = min(tally[_EARNED], tally[_EARNED] / (1 + max(shake - FREE_SHAKE, 0.0)))
    if tally[HIT] != 0.0 or _has_fallen(rules, tally):
        tally[FAILED], lasted = 1.0, tally[STEP] / rules[_STEPS]
        score = FAILED_SCORE * lasted if rules[_GOAL] == _STEER else min(score, FAILED_SHARE * score * lasted)
    tally[REWARD] = score - tally[SCORE]
    tally[SCORE] += tally[REWARD]
    return 1


def summary(tallies: Sequence[NDArray[np.float64]]) -> dict[str, float]:
    """From finished episodes' tallies, or sums of them: the share that failed, and the commands' RMS errors."""
    total = np.sum(tallies, axis=0)
    errors = (
        {"speed_error": total[_SPEED_SQUARES], "turn_error": total[_TURN_SQUARES]} if total[_JUDGED] else {}
    )
    rms = {name: math.sqrt(squares / total[_JUDGED]) for name, squares in errors.items()}
    return rms | {"failed_share": float(total[FAILED] / total[_EPISODES])}


def _move(tally: Floats) -> tuple[float, float]:
    """Since the last step: metres along the trunk's heading, and radians anticlockwise."""
    w, x, y, z = tally[ORIENTATION], tally[ORIENTATION + 1], tally[ORIENTATION + 2], tally[ORIENTATION + 3]
    east, north = 1 - 2 * (y * y + z * z), 2 * (x * y + w * z)
    inverse = 1 / math.sqrt(east * east + north * north + 1e-30)
    east, north = east * inverse, north * inverse
    ahead = (tally[POSITION] - tally[_X]) * east + (tally[POSITION + 1] - tally[_Y]) * north
    sine = tally[_HEADING_X] * north - tally[_HEADING_Y] * east
    cosine = tally[_HEADING_X] * east + tally[_HEADING_Y] * north
    tally[_X], tally[_Y], tally[_HEADING_X], tally[_HEADING_Y] = (
        tally[POSITION],
        tally[POSITION + 1],
        east,
        north,
    )
    half_cosine = math.sqrt(max((1 + cosine) / 2, 1e-12))
    # Unlike `atan2`, this has the same bits on every machine. It is within 0.7% up to 2 rad.
    return ahead, 3 * sine / (half_cosine * (2 + half_cosine))


def _has_fallen(rules: Floats, tally: Floats) -> bool:
    w, x, y, z = tally[ORIENTATION], tally[ORIENTATION + 1], tally[ORIENTATION + 2], tally[ORIENTATION + 3]
    upright = rules[_UP] * 2 * (x * z - w * y) + rules[_UP + 1] * 2 * (y * z + w * x)
    upright += rules[_UP + 2] * (1 - 2 * (x * x + y * y))
    height = 0.0
    for axis in range(3):
        height += rules[_NORMAL + axis] * tally[CENTRE + axis]
    return bool(upright < LEAST_UPRIGHT or height < rules[_LEAST_HEIGHT])


def _shake(rules: Floats, tally: Floats) -> float:
    """How abruptly the controls turned back, as a mean share of their ranges. A wave is slow at its crests."""
    count, total = int(rules[_ACTUATORS]), 0.0
    for actuator in range(count):
        now = CONTROLS + actuator
        change, before = tally[now] - tally[now + count], tally[now + 2 * count]
        reversal = min(abs(change), abs(before)) if change * before < 0.0 else 0.0
        total += reversal * rules[_INVERSE_RANGES + actuator]
        tally[now + count], tally[now + 2 * count] = tally[now], change if change != 0.0 else before
    return total / count


def _follow(rules: Floats, tally: Floats, ahead: float, turned: float) -> None:
    """A command is judged by the mean motion, weighted to the middle so that a stride cut short counts little."""
    length, done = int(rules[_COMMAND_STEPS]), int(tally[STEP])
    commands = int(rules[_STEPS]) // length
    if done > commands * length:
        return
    place = (((done - 1) % length + 0.5) / length - SETTLING_SHARE) / (1 - SETTLING_SHARE)
    weight = place * (1 - place) + EDGE_WEIGHT if place > 0.0 else 0.0
    tally[_WEIGHT] += weight * rules[_PERIOD]
    tally[_SPEED_SUM] += weight * ahead
    tally[_TURN_SUM] += weight * turned
    if done % length:
        return
    speed_error = tally[_SPEED_SUM] / tally[_WEIGHT] - tally[SPEED]
    turn_error = tally[_TURN_SUM] / tally[_WEIGHT] - tally[TURN]
    tally[_WEIGHT] = tally[_SPEED_SUM] = tally[_TURN_SUM] = 0.0
    tally[_JUDGED] += 1
    tally[_SPEED_SQUARES] += speed_error * speed_error
    tally[_TURN_SQUARES] += turn_error * turn_error
    speed_error, turn_error = speed_error / rules[_TOP_SPEED], turn_error / rules[_TOP_TURN]
    squared_error = speed_error * speed_error + turn_error * turn_error
    tally[_EARNED] += 1 / (1 + squared_error / HALF_SCORE_ERROR**2) / commands
    if done < commands * length and uniform(tally[KEY], 4 * (done // length)) >= KEEP_CHANCE:
        _draw_command(rules, tally, done // length)


def _draw_command(rules: Floats, tally: Floats, number: int) -> None:
    """The trials of consecutive keys spread their commands evenly, so that a few of them stand for all."""
    key, first = tally[KEY], 4 * number
    kind = uniform(key, first + 1) - STAND_CHANCE
    has_speed, has_turn = kind >= SINGLE_CHANCE, 0.0 <= kind < SINGLE_CHANCE or kind >= 2 * SINGLE_CHANCE
    place = key * (rules[_STEPS] // rules[_COMMAND_STEPS]) + number
    tally[SPEED] = rules[_TOP_SPEED] * (2 * wrap(place / _PLASTIC, 1.0) - 1) if has_speed else 0.0
    tally[TURN] = rules[_TOP_TURN] * (2 * wrap(place / _PLASTIC**2, 1.0) - 1) if has_turn else 0.0
