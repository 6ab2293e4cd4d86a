"""Applies `[reality]` to the raw channels, between a task and its controller.

What a lane must remember lies in extra rows after its outputs, and is 0 at the start but for the key.
Each disturbance is a short loop over lanes, which vectorises, and is passed over where it is off.
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...circuit.channels import Channel, Interface
from ...common.jit.compile import Floats, Int32s, Native, compile_native
from ...common.jit.vectors import offset
from ..robot.maths import clip, random_bits
from ..robot.reality import Reality
from .layout import OK, STRIDE

# The settings: those of a module, then those of each sensor, then those of each actuator. All are raw.
SENSORS, ACTUATORS, MESSAGES, DELAY, JITTER, LOSS, CHANNELS = range(7)
LOW, HIGH, NOISE, GRID, BIAS, DRIFT, LAG, READINGS, PER_SENSOR = range(9)
SAFE, BAND, HALF_PLAY, COMMANDS, PER_ACTUATOR = range(5)
# The extra rows. After the held messages come each channel's own, from its READINGS or COMMANDS on.
KEY, SENSED, DRIVEN, LATENESS, HELD = (row * STRIDE for row in range(5))
_FOUR_BYTES_MEAN, _FOUR_BYTES_DEVIATION = 510.0, 147.8
_JITTER_DRAWS, _BIAS_DRAWS = 0x80000000, 0xFFFF0000  # apart from those of noise, which count up from 0


class Disturbance(NamedTuple):
    settings: NDArray[np.float64]
    rows: int  # of outputs, with the extra ones
    on_inputs: Native | None
    on_outputs: Native | None


def disturbance_of(reality: Reality, interface: Interface, period: float) -> Disturbance:
    sensors, actuators, width = interface.sensors, interface.actuators, interface.message_width
    delay, jitter, loss = reality.actuator_delay, reality.delay_jitter, reality.message_loss
    settings = [len(sensors), len(actuators), width, delay, jitter, loss * 2.0**32]
    rows, disturbs_inputs, disturbs_outputs = HELD // STRIDE + 2 * width, bool(loss), bool(delay or jitter)
    keys = ("sensor_noise", "sensor_bits", "sensor_bias", "sensor_drift", "sensor_delay")
    for sensor, noise, bits, bias, drift, lag in _with_settings(reality, sensors, keys):
        span = sensor.high - sensor.low
        grid = max(1.0, span / (2**bits - 1))
        settings += [sensor.low, sensor.high, noise * span / _FOUR_BYTES_DEVIATION, grid]
        settings += [bias * span, drift * period * span, lag, rows * STRIDE]
        rows += lag
        disturbs_inputs |= any([noise, grid > 1, bias, drift, lag])
    for actuator, band, play in _with_settings(reality, actuators, ("dead_band", "backlash")):
        span = actuator.high - actuator.low
        settings += [actuator.safe, band * span, round(play * span / 2), rows * STRIDE]
        rows += delay + (jitter and jitter + 1) + bool(play)
        disturbs_outputs |= any([band, play])
    return Disturbance(
        np.array(settings, np.float64),
        len(interface.outputs) + rows,
        compile_native(disturb_inputs) if disturbs_inputs else None,
        compile_native(disturb_outputs) if disturbs_outputs else None,
    )


def _with_settings(reality: Reality, channels: Sequence[Channel], keys: Sequence[str]) -> Iterable[Any]:
    return zip(channels, *(reality.by_channel(key, channels) for key in keys), strict=True)


def clear_outputs(
    outputs: Int32s, channels: int, rows: int, first: int, modules: int, noise_key: float
) -> None:
    """Readies an episode's lanes. It runs both compiled and in plain Python."""
    for module in range(modules):
        for row in range(rows):
            outputs[row * STRIDE + first + module] = 0
        outputs[channels * STRIDE + KEY + first + module] = random_bits(noise_key, module) >> 1


def _memory(settings: Floats, outputs: Int32s) -> Int32s:
    return offset(outputs, int(settings[ACTUATORS] + 2 * settings[MESSAGES]) * STRIDE)


def disturb_inputs(settings: Floats, inputs: Int32s, outputs: Int32s, lanes: int) -> int:
    sensors, width, memory = int(settings[SENSORS]), int(settings[MESSAGES]), _memory(settings, outputs)
    draws = sensors + 2  # in a step
    for sensor in range(sensors):
        own, row = offset(settings, CHANNELS + PER_SENSOR * sensor), offset(inputs, sensor * STRIDE)
        for stage in range(int(own[LAG])):
            queue = offset(memory, int(own[READINGS]) + stage * STRIDE)
            for lane in range(lanes):  # the first reading stands in for those before it
                newer, older = row[lane], queue[lane]
                row[lane], queue[lane] = older if memory[SENSED + lane] else newer, newer
        if own[BIAS] or own[DRIFT]:
            _add_bias(own, row, memory, sensor, lanes)
        if own[NOISE] or own[GRID] > 1:
            _add_noise_and_round(own, row, memory, sensor, draws, lanes)
    loss = settings[LOSS]
    for word in range(2 * width if loss else 0):
        row, held = offset(inputs, (sensors + word) * STRIDE), offset(memory, HELD + word * STRIDE)
        draw = sensors + word // width  # a message is lost whole
        for lane in range(lanes):
            lost = random_bits(memory[KEY + lane], memory[SENSED + lane] * draws + draw) < loss
            row[lane] = held[lane] = held[lane] if lost else row[lane]
    for lane in range(lanes):
        memory[SENSED + lane] += 1
    return OK


def _add_bias(own: Floats, row: Int32s, memory: Int32s, sensor: int, lanes: int) -> None:
    low, high, bias, drift = own[LOW], own[HIGH], own[BIAS], own[DRIFT]
    for lane in range(lanes):
        bits = random_bits(memory[KEY + lane], _BIAS_DRAWS + sensor)
        error = bias * _either_way(bits & 0xFFFF) + drift * _either_way(bits >> 16) * memory[SENSED + lane]
        row[lane] = np.int32(np.rint(clip(row[lane] + error, low, high)))


def _either_way(two_bytes: int) -> float:
    return float(np.int32(two_bytes)) * (2 / 0xFFFF) - 1


def _add_noise_and_round(own: Floats, row: Int32s, memory: Int32s, draw: int, draws: int, lanes: int) -> None:
    low, high, noise, grid = own[LOW], own[HIGH], own[NOISE], own[GRID]
    for lane in range(lanes):
        # The sum of four random bytes is close to a Gaussian, and has no far tails.
        bits = random_bits(memory[KEY + lane], memory[SENSED + lane] * draws + draw)
        bell = (bits & 255) + (bits >> 8 & 255) + (bits >> 16 & 255) + (bits >> 24) - _FOUR_BYTES_MEAN
        row[lane] = np.int32(np.rint(clip(np.rint((row[lane] + bell * noise) / grid) * grid, low, high)))


def disturb_outputs(settings: Floats, outputs: Int32s, lanes: int) -> int:
    """A command is kept as its distance from the safe value, so that an empty queue holds safe ones."""
    delay, jitter, memory = int(settings[DELAY]), int(settings[JITTER]), _memory(settings, outputs)
    if jitter:
        _vary_lateness(memory, jitter, lanes)
    for actuator in range(int(settings[ACTUATORS])):
        own = offset(settings, CHANNELS + PER_SENSOR * int(settings[SENSORS]) + PER_ACTUATOR * actuator)
        row, kept = offset(outputs, actuator * STRIDE), offset(memory, int(own[COMMANDS]))
        safe, band, half_play = int(own[SAFE]), int(own[BAND]), int(own[HALF_PLAY])
        for lane in range(lanes):
            away = np.int32(row[lane] - safe)
            row[lane] = away if abs(away) > band else 0
        for _ in range(delay):
            for lane in range(lanes):
                row[lane], kept[lane] = kept[lane], row[lane]
            kept = offset(kept, STRIDE)
        if jitter:
            _take_late_command(row, kept, offset(memory, LATENESS), jitter, lanes)
            kept = offset(kept, (jitter + 1) * STRIDE)
        for lane in range(lanes if half_play else 0):
            least, most = np.int32(row[lane] - half_play), np.int32(row[lane] + half_play)
            row[lane] = kept[lane] = min(max(kept[lane], least), most)
        for lane in range(lanes):
            row[lane] += safe
    return OK


def _vary_lateness(memory: Int32s, jitter: int, lanes: int) -> None:
    """It starts anywhere, and then moves by at most 1 a step, so no command overtakes another."""
    for lane in range(lanes):
        step = memory[DRIVEN + lane]
        chance = random_bits(memory[KEY + lane], _JITTER_DRAWS + step) >> 16
        moved = min(max(memory[LATENESS + lane] + (chance * 3 >> 16) - 1, 0), jitter)
        memory[LATENESS + lane] = moved if step else chance * (jitter + 1) >> 16
        memory[DRIVEN + lane] = step + 1


def _take_late_command(row: Int32s, history: Int32s, lateness: Int32s, jitter: int, lanes: int) -> None:
    for lane in range(lanes):
        history[lane] = row[lane]
    for age in range(jitter, 0, -1):
        older, newer = offset(history, age * STRIDE), offset(history, (age - 1) * STRIDE)
        for lane in range(lanes):
            late, chosen = older[lane], row[lane]
            row[lane], older[lane] = late if lateness[lane] == age else chosen, newer[lane]
