"""The checks that step the boards: vectors, then the closed loop."""

import numpy as np

from ...circuit.controller import Controller
from ...circuit.probe_inputs import boundary_vectors, input_limits, random_vectors
from ...evolve.run.trials import Evaluator
from .comparison import Comparison
from .result import HilResult

SOAK_RUN_STEPS = 4096  # from one reset to the next, which bounds a trace
TIMED_STEPS = 100


def check_vectors(result: HilResult, comparison: Comparison, controller: Controller, soak: int) -> None:
    for check, vectors in (("boundary vectors", boundary_vectors), ("random vectors", random_vectors)):
        comparison.begin(check)
        comparison.stream(vectors(controller.interface))
    low, high = input_limits(controller.interface)
    for run, first in enumerate(range(0, soak, SOAK_RUN_STEPS)):
        if comparison.mismatches:
            break
        comparison.begin("soak", f"run {run}")
        shape = min(SOAK_RUN_STEPS, soak - first), len(low)
        comparison.stream(np.random.default_rng([2, run]).integers(low, high, shape, endpoint=True))
    _note(result, comparison, "vectors", None, f"{comparison.steps:,} steps agree, outputs and state")


def check_closed_loop(
    result: HilResult, comparison: Comparison, controller: Controller, evaluator: Evaluator
) -> None:
    before = comparison.steps
    result.fitness = _drive(result, comparison, evaluator)
    result.closed_loop_steps = comparison.steps - before
    fault = None
    if not comparison.mismatches:
        result.simulator_fitness = evaluator.report(controller.circuit)
        if result.closed_loop_steps == 0:
            fault = "the closed loop ran no steps"
        elif result.fitness != result.simulator_fitness:
            fault = f"the boards' fitness is {result.fitness}, the simulator's {result.simulator_fitness}"
        elif not np.isfinite(result.simulator_fitness):
            fault = "the task gave a fitness that is NaN or infinite"
        result.fitness, result.simulator_fitness = _finite(result.fitness), _finite(result.simulator_fitness)
    agreed = f"{result.closed_loop_steps:,} steps agree, and the fitness equals the simulator's"
    _note(result, comparison, "closed loop", fault, agreed)


def time_without_a_task(result: HilResult, comparison: Comparison, controller: Controller) -> None:
    """Pipelined steps say nothing of a round trip, so some go one at a time."""
    comparison.begin("timed vectors")
    for row in random_vectors(controller.interface)[:TIMED_STEPS]:
        comparison.step(np.tile(row, (comparison.modules, 1)))
    result.recording.trace = comparison.trace(0)
    if comparison.first_mismatch:
        result.note("timing", str(comparison.first_mismatch), "")
    result.skip("closed loop", "the controller stores no experiment, so there is no robot to drive")


def _drive(result: HilResult, comparison: Comparison, evaluator: Evaluator) -> float | None:
    """The fitness that the boards earn, or None if they part from the simulator on the way."""
    episodes = evaluator.report_episodes()
    for trial, episode in enumerate(episodes):
        comparison.begin("closed loop", f"trial {trial}")
        while not episode.done:
            outputs = comparison.step(episode.inputs)
            if comparison.mismatches:
                return None
            episode.advance(outputs)
        if trial == 0:
            result.recording.trace = comparison.trace(0)
    return float(evaluator.combine(np.array([[episode.fitness for episode in episodes]]))[0])


def _note(result: HilResult, comparison: Comparison, name: str, fault: str | None, success: str) -> None:
    result.note(name, str(comparison.first_mismatch) if comparison.first_mismatch else fault, success)


def _finite(value: float | None) -> float | None:
    return value if value is not None and np.isfinite(value) else None
