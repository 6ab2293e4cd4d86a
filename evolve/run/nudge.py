"""Scores a controller from starts a hair off its task's fixed one, which exposes a trajectory learnt by heart."""

import copy
import math
from contextlib import suppress

import numpy as np

from ...circuit.circuit import Circuit
from ...common.errors import InputError
from ...common.jit.compile import Pointer
from ..engine.engine import Engine
from ..engine.physics.base import START_ARGUMENTS, Physics
from ..engine.physics.callbacks import as_native
from ..engine.probes import PROBES, Prober
from ..robot.maths import varied
from .trials import FRESH_TRIALS, Evaluator

NUDGE = 1e-6  # in each number's own unit


def nudged_fitness(evaluator: Evaluator, circuit: Circuit) -> float | None:
    """None where the start varies anyway, or where the state has nothing continuous to nudge."""
    if any(evaluator.scenario.reality.vary_start.values()) or not evaluator.physics.state_words(0):
        return None
    prober = Prober(evaluator.physics)
    histories = [np.array([episode.state_values for episode in prober.steps(probe)]) for probe in PROBES[1:]]
    if evaluator.robot.random and not np.array_equal(histories[0][0], histories[1][0]):
        return None
    # A number that stays whole is a counter, a flag or an index, and one that stays the same is a constant.
    with np.errstate(invalid="ignore"):
        moves = [(own % 1 != 0).any(axis=(0, 1)) & np.ptp(own, axis=0).any(axis=0) for own in histories]
    if not (continuous := np.flatnonzero(np.any(moves, axis=0)).tolist()):
        return None
    keys, noise_keys = evaluator.report_keys()
    if not evaluator.is_random:
        keys = np.tile(keys, math.ceil(FRESH_TRIALS / len(keys)))
        noise_keys = np.arange(float(len(keys)))
    with suppress(InputError):  # a task may fail on a state that it never makes itself
        engine = Engine(_nudged(evaluator.physics, continuous), circuit.interface, threads=1)
        if math.isfinite(
            fitness := float(evaluator.combine(engine.run(circuit, keys, noise_keys).scores)[0])
        ):
            return fitness
    return None


def _nudged(physics: Physics, numbers: list[int]) -> Physics:
    """The start is moved from Python, so that nothing is compiled again."""

    def start(
        world: Pointer, params: Pointer, first: int, modules: int, key: float, noise: float, alive: int
    ) -> int:
        address = np.asarray(world[:1]).ctypes.data
        status = physics.start.call(address, physics.params.ctypes.data, first, modules, key, noise, alive)
        for module in range(modules * alive):
            words = physics.state_words(first + module)
            for number in numbers:
                world[words[number]] = varied(
                    world[words[number]], NUDGE, noise, module * len(words) + number
                )
        return status

    nudged = copy.copy(physics)
    nudged.start = as_native(start, START_ARGUMENTS, physics.failures)
    return nudged
