"""Lanes for a body in the fast engine.

A lane's rows of the world hold what the engine keeps and what its sensors read, and its array holds its tally.
Sixteen lanes at a time are copied into one workspace, which so stays in the processor's nearest cache.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....common.jit.compile import Float32s, Floats, Int32s, compile_native
from ....common.jit.vectors import LANES, as_float32s, call, offset
from ...dynamics.step import advance
from ...robot import locomotion
from ...robot.lane_robot import LaneRobot
from ...robot.maths import clip, varied
from ...robot.reality import Reality, for_each
from ...robot.surroundings import push, sloped, twitch
from ..layout import CAPACITY, DONE, OK, SCORE, SOME_ENDED, STATE, STRIDE, VERDICT, VOID
from .base import Physics

# The params begin with the robot's three and their spreads. Then come sizes and functions,
_FACTORS = 3
_KEPT, _READINGS, _COMMANDS, _ACTUATORS, _DOFS, _TALLY_SIZE, _SUBSTEPS, _PERIOD, _PUSH, _SLOPE = range(6, 16)
_ADVANCE, _BEGIN, _SCORE_STEP = range(16, 19)
# the engine's rows,
_QVEL, _GRAVITY, _POSITION, _ORIENTATION, _CENTRE, _HIT, _DIVERGED, _SENSED, _FACTOR_ROWS = range(19, 28)
# places in the world,
_TALLIES, _WORK = range(30, 32)
# and the places of the tables that follow.
_INTS, _REALS, _RULES, _START, _TALLY, _SENSORS, _CONTROLS, _PUSH_AXES, _HEADER = range(32, 41)


class LanePhysics(Physics):
    is_compiled = True

    def __init__(self, robot: LaneRobot, reality: Reality | None = None) -> None:
        super().__init__(robot, reality)
        for_each(self.reality.vary_start, [], 0.0, "vary_start")
        robot, rows = self._disturbed_robot, robot.tables.rows
        self.kept_rows = STATE // STRIDE + len(robot.start)
        self.arrays_start, self.array_words = self.kept_rows * STRIDE, len(robot.tally)
        work_row = self.kept_rows + math.ceil(CAPACITY * self.array_words / STRIDE)
        self.rows = work_row + math.ceil(rows.total * LANES / 2 / STRIDE)
        sensors = [(own.offset, 1 / own.scale, own.low, own.high) for own in robot.sensors]
        controls = [
            (own.offset, own.scale, rows.ctrl + place)
            for own, place in zip(robot.actuators, robot.controls, strict=True)
        ]
        tables = [_as_doubles(robot.tables.ints), _as_doubles(robot.tables.reals), robot.rules.packed()]
        tables += [robot.start, robot.tally, np.ravel(sensors), np.ravel(controls), robot.push_axes.ravel()]
        header = [*self.params, rows.kept, len(robot.start) - rows.kept, robot.commands, len(controls)]
        header += [
            len(robot.push_axes),
            len(robot.tally),
            robot.substeps,
            robot.period,
            robot.push,
            robot.slope,
        ]
        header += [compile_native(own).address for own in (advance, locomotion.begin, locomotion.score_step)]
        header += [
            rows.qvel,
            rows.gravity,
            rows.position,
            rows.orientation,
            rows.centre,
            rows.hit,
            rows.diverged,
        ]
        header += [
            rows.readings,
            rows.friction,
            rows.mass,
            rows.strength,
            self.arrays_start,
            work_row * STRIDE,
        ]
        header += np.cumsum([_HEADER, *map(len, tables[:-1])]).tolist()
        self.params = np.concatenate([np.array(header, np.float64), *tables])
        self.start, self.sense, self.step = map(compile_native, (_start, _sense, _step))

    def states(self, world: NDArray[np.float64]) -> list[Any]:
        raise NotImplementedError("pictures are drawn from MuJoCo")

    def readings(self, world: NDArray[np.float64]) -> NDArray[np.float64]:
        kept, commands = (int(self.params[entry]) for entry in (_KEPT, _COMMANDS))
        given = world[self.arrays_start + locomotion.SPEED :][:commands]
        return np.append(given, world[STATE + kept * STRIDE : self.arrays_start : STRIDE])[None]


def _as_doubles(words: NDArray[Any]) -> NDArray[np.float64]:
    """The same bytes, so that 32-bit tables can lie among the params."""
    return np.pad(words.ravel(), (0, words.size % 2)).view(np.float64)


def _table(params: Floats, entry: int) -> Floats:
    return offset(params, int(params[entry]))


def _tally(world: Floats, params: Floats, lane: int) -> Floats:
    return offset(world, int(params[_TALLIES]) + lane * int(params[_TALLY_SIZE]))


def _row(params: Floats, entry: int, width: int) -> int:
    return int(params[entry]) * width


def _start(
    world: Floats, params: Floats, first: int, modules: int, key: float, noise_key: float, alive: int
) -> int:
    if not alive:
        return OK
    world[VERDICT + first] = world[SCORE + first] = 0.0
    state, tally = offset(world, STATE + first), _tally(world, params, first)
    for row in range(int(params[_KEPT] + params[_READINGS])):
        state[row * STRIDE] = _table(params, _START)[row]
    for index in range(_FACTORS):
        factor = varied(params[index], params[_FACTORS + index] * params[index], noise_key, index)
        state[_row(params, _FACTOR_ROWS + index, STRIDE)] = factor
    for dof in range(int(params[_DOFS])):
        state[_row(params, _QVEL, STRIDE) + dof * STRIDE] += twitch(key, dof)
    if params[_SLOPE]:
        down = offset(state, _row(params, _GRAVITY, STRIDE))
        down[0], down[STRIDE], down[2 * STRIDE] = sloped(
            down[0], down[STRIDE], down[2 * STRIDE], params[_SLOPE], key
        )
    for word in range(int(params[_TALLY_SIZE])):
        tally[word] = _table(params, _TALLY)[word]
    call(int(params[_BEGIN]), (_table(params, _RULES), tally, key))
    return OK


def _sense(world: Floats, params: Floats, inputs: Int32s, lanes: int) -> int:
    commands = int(params[_COMMANDS])
    for sensor in range(commands + int(params[_READINGS])):
        own, raw = offset(_table(params, _SENSORS), 4 * sensor), offset(inputs, sensor * STRIDE)
        shift, gain, low, high = own[0], own[1], own[2], own[3]
        if sensor < commands:
            values, spacing = (
                offset(_tally(world, params, 0), locomotion.SPEED + sensor),
                int(params[_TALLY_SIZE]),
            )
        else:
            values, spacing = offset(world, STATE + (int(params[_KEPT]) + sensor - commands) * STRIDE), 1
        for lane in range(lanes):
            raw[lane] = np.int32(np.rint(clip((values[lane * spacing] - shift) * gain, low, high)))
    return OK


def _step(world: Floats, params: Floats, outputs: Int32s, lanes: int) -> int:
    work, outcome = as_float32s(offset(world, int(params[_WORK]))), OK
    for first in range(0, lanes, LANES):
        count, state = min(LANES, lanes - first), offset(world, STATE + first)
        _load(params, state, work, count)
        for lane in range(count):
            _drive(
                params, _tally(world, params, first + lane), offset(outputs, first + lane), offset(work, lane)
            )
        call(
            int(params[_ADVANCE]),
            (_table(params, _INTS), _table(params, _REALS), work, int(params[_SUBSTEPS])),
        )
        _keep(work, state, int(params[_KEPT]))
        sensed = offset(work, _row(params, _SENSED, LANES))
        _keep(sensed, offset(state, _row(params, _KEPT, STRIDE)), int(params[_READINGS]))
        for lane in range(count):
            tally, own = _tally(world, params, first + lane), offset(work, lane)
            _score(params, tally, own)
            world[SCORE + first + lane] = tally[locomotion.SCORE]
            if own[_row(params, _DIVERGED, LANES)] != 0:
                world[VERDICT + first + lane], outcome = VOID, SOME_ENDED
            elif tally[locomotion.FAILED] != 0:
                world[VERDICT + first + lane], outcome = DONE, SOME_ENDED
    return outcome


def _load(params: Floats, state: Floats, work: Float32s, count: int) -> None:
    """Idle lanes repeat the first, so that they cost no further sweeps."""
    for row in range(int(params[_KEPT])):
        source, target = offset(state, row * STRIDE), offset(work, row * LANES)
        for lane in range(LANES):
            own, first = source[lane], source[0]
            target[lane] = np.float32(own if lane < count else first)


def _keep(work: Float32s, state: Floats, rows: int) -> None:
    for row in range(rows):
        for lane in range(LANES):
            state[row * STRIDE + lane] = work[row * LANES + lane]


def _drive(params: Floats, tally: Floats, outputs: Int32s, work: Float32s) -> None:
    controls = _table(params, _CONTROLS)
    for actuator in range(int(params[_ACTUATORS])):
        own = offset(controls, 3 * actuator)
        value = outputs[actuator * STRIDE] * own[1] + own[0]
        tally[locomotion.CONTROLS + actuator], work[int(own[2]) * LANES] = value, np.float32(value)
    if params[_PUSH]:
        x, y = push(params[_PUSH], tally[locomotion.KEY], int(tally[locomotion.STEP]), params[_PERIOD])
        axes, velocity = _table(params, _PUSH_AXES), offset(work, _row(params, _QVEL, LANES))
        for dof in range(int(params[_DOFS]) if x or y else 0):
            velocity[dof * LANES] += np.float32(axes[2 * dof] * x + axes[2 * dof + 1] * y)


def _score(params: Floats, tally: Floats, work: Float32s) -> None:
    for axis in range(3):
        tally[locomotion.POSITION + axis] = work[_row(params, _POSITION, LANES) + axis * LANES]
        tally[locomotion.CENTRE + axis] = work[_row(params, _CENTRE, LANES) + axis * LANES]
    for part in range(4):
        tally[locomotion.ORIENTATION + part] = work[_row(params, _ORIENTATION, LANES) + part * LANES]
    tally[locomotion.HIT] = work[_row(params, _HIT, LANES)]
    call(int(params[_SCORE_STEP]), (_table(params, _RULES), tally))
