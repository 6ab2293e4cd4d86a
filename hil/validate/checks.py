"""The checks that step the boards: vectors, then the closed loop."""

import numpy as np

from ...circuit.controller import Controller
from ...circuit.probe_inputs import boundary_vectors, input_limits, random_vectors
from ...evolve.run.trials import Evaluator
from .lockstep import Lockstep
from .result import HilResult

SOAK_RUN_STEPS = 4096  # from one reset to the next, which bounds a trace
TIMED_STEPS = 100


def check_vectors(result: HilResult, lockstep: Lockstep, controller: Controller, soak: int) -> None:
    for check, vectors in (("boundary vectors", boundary_vectors), ("random vectors", random_vectors)):
        lockstep.begin(check)
        lockstep.stream(vectors(controller.interface))
    low, high = input_limits(controller.interface)
    for run, first in enumerate(range(0, soak, SOAK_RUN_STEPS)):
        if lockstep.mismatches:
            break
        lockstep.begin("soak", f"run {run}")
        shape = min(SOAK_RUN_STEPS, soak - first), len(low)
        lockstep.stream(np.random.default_rng([2, run]).integers(low, high, shape, endpoint=True))
    _note(result, lockstep, "vectors", None, f"{lockstep.steps:,} steps agree, outputs and state")


def check_closed_loop(
    result: HilResult, lockstep: Lockstep, controller: Controller, evaluator: Evaluator
) -> None:
    before = lockstep.steps
    result.fitness = _drive(result, lockstep, evaluator)
    result.closed_loop_steps = lockstep.steps - before
    fault = None
    if not lockstep.mismatches:
        result.simulator_fitness = evaluator.report(controller.circuit)
        if result.closed_loop_steps == 0:
            fault = "the closed loop ran no steps"
        elif result.fitness != result.simulator_fitness:
            fault = f"the boards' fitness is {result.fitness}, the simulator's {result.simulator_fitness}"
        elif not np.isfinite(result.simulator_fitness):
            fault = "the task gave a fitness that is NaN or infinite"
        result.fitness, result.simulator_fitness = _finite(result.fitness), _finite(result.simulator_fitness)
    agreed = f"{result.closed_loop_steps:,} steps agree, and the fitness equals the simulator's"
    _note(result, lockstep, "closed loop", fault, agreed)


def time_without_a_task(result: HilResult, lockstep: Lockstep, controller: Controller) -> None:
    """Sends some steps one at a time, since pipelined ones say nothing of a round trip."""
    lockstep.begin("timed vectors")
    for row in random_vectors(controller.interface)[:TIMED_STEPS]:
        lockstep.step(np.tile(row, (lockstep.modules, 1)))
    result.recording.trace = lockstep.trace(0)
    if lockstep.first_mismatch:
        result.note("timing", str(lockstep.first_mismatch), "")
    result.skip("closed loop", "the controller stores no experiment, so there is no robot to drive")


def _drive(result: HilResult, lockstep: Lockstep, evaluator: Evaluator) -> float | None:
    """The fitness that the boards earn, or None if they part from the simulator on the way."""
    episode, scores = evaluator.report_episodes(1)[0], []
    for trial, keys in enumerate(zip(*evaluator.report_keys(), strict=True)):
        episode.restart(*keys)
        lockstep.begin("closed loop", f"trial {trial}")
        while not episode.done:
            outputs = lockstep.step(episode.inputs)
            if lockstep.mismatches:
                return None
            episode.advance(outputs)
        scores.append(episode.fitness)
        if trial == 0:
            result.recording.trace = lockstep.trace(0)
    return float(evaluator.combine(np.array([scores]))[0])


def _note(result: HilResult, lockstep: Lockstep, name: str, fault: str | None, success: str) -> None:
    result.note(name, str(lockstep.first_mismatch) if lockstep.first_mismatch else fault, success)


def _finite(value: float | None) -> float | None:
    return value if value is not None and np.isfinite(value) else None
