"""Scores a controller from starts a hair off its task's fixed one, which exposes a trajectory learnt by heart."""

import copy
import math
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from ...circuit.circuit import Circuit
from ...common.errors import InputError
from ...common.jit.compile import Floats
from ..engine.engine import Engine
from ..engine.physics.base import Physics
from ..engine.physics.callbacks import as_native
from ..engine.probes import PROBES, Prober
from ..robot.maths import varied
from .trials import FRESH_TRIALS, Evaluator

_ROUNDING = 1e-12
NUDGE = 1e-6  # in each number's own unit


def nudged_fitness(evaluator: Evaluator, circuit: Circuit) -> float | None:
    """None where the start varies anyway, or where the state has nothing continuous to nudge."""
    if any(evaluator.scenario.reality.vary_start.values()) or not evaluator.physics.state_words(0):
        return None
    prober = Prober(evaluator.physics)
    histories = [np.array([episode.state_values for episode in prober.steps(probe)]) for probe in PROBES[1:]]
    continuous = np.flatnonzero(np.any([_is_continuous(history) for history in histories], axis=0)).tolist()
    starts = [history[0][:, continuous] for history in histories]
    if not continuous or (evaluator.robot.random and not np.array_equal(*starts)):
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


def _is_continuous(history: NDArray[np.float64]) -> NDArray[np.bool_]:
    """For each number of the state. One that stays whole is a flag or an index; a steady one, a clock or a constant."""
    with np.errstate(invalid="ignore"):
        is_unsteady = np.abs(np.diff(history, 2, axis=0)) > _ROUNDING * np.abs(history[2:])
        return (history % 1 != 0).any(axis=(0, 1)) & is_unsteady.any(axis=(0, 1))  # type: ignore[no-any-return]


def _nudged(physics: Physics, numbers: list[int]) -> Physics:
    """The start is moved from Python, so that nothing is compiled again."""

    def start(
        world: Floats, params: Floats, first: int, modules: int, key: float, noise: float, alive: int
    ) -> int:
        lanes = {"first": first, "modules": modules, "alive": alive, "key": key, "noise_key": noise}
        status = physics.start.bind(world=np.asarray(world), params=physics.params, **lanes)()
        for module in range(modules * alive):
            words = physics.state_words(first + module)
            for number in numbers:
                world[words[number]] = varied(
                    world[words[number]], NUDGE, noise, module * len(words) + number
                )
        return status

    nudged = copy.copy(physics)
    nudged.start = as_native(start, physics.failures)
    return nudged
