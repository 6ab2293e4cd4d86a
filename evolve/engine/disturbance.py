"""Applies `[reality]` to the raw channels, between a task and its controller.

What a lane must remember lies in extra rows after its outputs, and is 0 at the start but for the key.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...circuit.channels import Interface
from ...common.jit.compile import Floats, Int32s, Native, compile_native
from ...common.jit.vectors import offset
from ..robot.maths import clip, random_bits
from ..robot.reality import Reality, for_each
from .layout import OK, STRIDE

# The settings, followed by four for each sensor and two for each actuator.
SENSORS, ACTUATORS, MESSAGES, DELAY, LOSS, CHANNELS = range(6)
KEY, TICK, HELD = (row * STRIDE for row in range(3))
_FOUR_BYTES_MEAN, _FOUR_BYTES_DEVIATION = 510.0, 147.8


class Disturbance(NamedTuple):
    settings: NDArray[np.float64]
    rows: int  # of outputs, with the extra ones
    on_inputs: Native | None
    on_outputs: Native | None


def disturbance_of(reality: Reality, interface: Interface) -> Disturbance:
    sensors, actuators, width = interface.sensors, interface.actuators, interface.message_width
    names = [sensor.name for sensor in sensors]
    noises = for_each(reality.sensor_noise, names, 0.0, "sensor_noise")
    bits = for_each(reality.sensor_bits, names, 16, "sensor_bits")
    bands = for_each(reality.dead_band, [actuator.name for actuator in actuators], 0.0, "dead_band")
    grids = [max(1.0, (c.high - c.low) / (2**own - 1)) for c, own in zip(sensors, bits, strict=True)]
    settings = [len(sensors), len(actuators), width, reality.actuator_delay, reality.message_loss * 2.0**32]
    for sensor, noise, grid in zip(sensors, noises, grids, strict=True):
        settings += [
            sensor.low,
            sensor.high,
            noise * (sensor.high - sensor.low) / _FOUR_BYTES_DEVIATION,
            grid,
        ]
    for actuator, band in zip(actuators, bands, strict=True):
        settings += [actuator.safe, band * (actuator.high - actuator.low)]
    disturbs_inputs = any(noises) or any(grid > 1 for grid in grids) or reality.message_loss
    return Disturbance(
        np.array(settings, np.float64),
        len(interface.outputs) + HELD // STRIDE + 2 * width + reality.actuator_delay * len(actuators),
        compile_native(disturb_inputs) if disturbs_inputs else None,
        compile_native(disturb_outputs) if any(bands) or reality.actuator_delay else None,
    )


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
    for sensor in range(sensors):
        own, row = offset(settings, CHANNELS + 4 * sensor), offset(inputs, sensor * STRIDE)
        low, high, noise, grid = own[0], own[1], own[2], own[3]
        for lane in range(lanes):
            # The sum of four random bytes is close to a Gaussian, and has no far tails.
            bits = random_bits(memory[KEY + lane], memory[TICK + lane] + sensor)
            bell = (bits & 255) + (bits >> 8 & 255) + (bits >> 16 & 255) + (bits >> 24) - _FOUR_BYTES_MEAN
            row[lane] = np.int32(np.rint(clip(np.rint((row[lane] + bell * noise) / grid) * grid, low, high)))
    for word in range(2 * width):
        row, held = offset(inputs, (sensors + word) * STRIDE), offset(memory, HELD + word * STRIDE)
        draw, loss = sensors + word // width, settings[LOSS]  # a message is lost whole
        for lane in range(lanes):
            lost = random_bits(memory[KEY + lane], memory[TICK + lane] + draw) < loss
            row[lane] = held[lane] = held[lane] if lost else row[lane]
    for lane in range(lanes):
        memory[TICK + lane] += sensors + 2
    return OK


def disturb_outputs(settings: Floats, outputs: Int32s, lanes: int) -> int:
    delay = int(settings[DELAY])
    queues = offset(_memory(settings, outputs), HELD + 2 * int(settings[MESSAGES]) * STRIDE)
    for actuator in range(int(settings[ACTUATORS])):
        own = offset(settings, CHANNELS + 4 * int(settings[SENSORS]) + 2 * actuator)
        row, safe, band = offset(outputs, actuator * STRIDE), int(own[0]), own[1]
        for lane in range(lanes):
            row[lane] = row[lane] - safe if abs(row[lane] - safe) > band else 0
        for stage in range(delay):
            queue = offset(queues, (actuator * delay + stage) * STRIDE)
            for lane in range(lanes):
                row[lane], queue[lane] = queue[lane], row[lane]
        for lane in range(lanes):
            row[lane] += safe
    return OK
