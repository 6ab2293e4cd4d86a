"""What `evolve`, `evaluate` and `run` print."""

from dataclasses import asdict
from typing import Any

from ...common.text import printable
from .task import clipping_lines, margin_lines
from .terminal import Lines, file_lines, show
lazy from ...evolve.analysis.evaluate import Evaluation
lazy from ...evolve.run.resumable import EvolveResult
lazy from ...pipeline import RunResult
lazy from ...reports.validation.summary import verdict_lines


def show_evolution(result: EvolveResult, as_json: bool) -> None:
    show(_evolution_data(result), [*_evolution_lines(result), *file_lines([result.path])], as_json)


def show_run(result: RunResult, as_json: bool) -> None:
    data = asdict(result.validation) | _evolution_data(result.evolution)
    data |= {"flash_bytes": result.image.flash_bytes, "ram_bytes": result.image.ram_bytes}
    data |= {"instructions_per_step": result.instructions_per_step, "files": result.files}
    data |= {"robustness": asdict(result.margins), "clipping_sensors": result.usage.clipping_sensors}
    count = result.instructions_per_step
    lines = [
        *_evolution_lines(result.evolution),
        *margin_lines(result.margins),
        *clipping_lines(result.usage),
        *result.image.summary(),
        *([] if count is None else [("step", f"{count:,} instructions at worst")]),
        *verdict_lines(result.validation),
        *file_lines(result.files),
    ]
    show(data, lines, as_json)


def show_evaluation(result: Evaluation, as_json: bool) -> None:
    data = {"fitness": result.fitness, "module_steps": result.module_steps, **result.measures}
    show(data, [("fitness", repr(result.fitness)), *_measure_lines(result.measures).items()], as_json)


def _measure_lines(measures: dict[str, float]) -> dict[str, str]:
    lines = {}
    if "speed_error" in measures:
        lines["errors"] = f"{measures['speed_error']:.3g} m/s and {measures['turn_error']:.3g} rad/s (RMS)"
    if share := measures.get("failed_share"):
        lines["failed"] = f"in {share:.0%} of the trials it fell, or hit itself"
    return lines


def _evolution_data(result: EvolveResult) -> dict[str, Any]:
    data = {
        key: value
        for key, value in vars(result).items()
        if key not in ("controller", "path", "records", "measures")
    }
    return data | result.measures | {"controller": result.path}


def _evolution_lines(result: EvolveResult) -> Lines:
    outcome, nudged = f"{result.fitness:.6g}{', solved' if result.solved else ''}", result.nudged_fitness
    lines = {"fitness": f"{outcome} after {result.evaluations:,} evaluations in {result.seconds:.1f} s"}
    if nudged is not None and float(f"{nudged:.4g}") < float(f"{result.fitness:.4g}"):
        lines["nudged"] = f"fitness {nudged:.4g} from starts a hair off; reality.vary_start trains for that"
    if result.fast_fitness is not None:
        lines["fast engine"] = f"{result.fast_fitness:.6g} on the same trials; the fitness above is MuJoCo's"
    lines |= _measure_lines(result.measures)
    if result.non_finite:
        lines["not finite"] = f"{result.non_finite:,} evaluations met a NaN or an infinity, and ranked last"
    return [*lines.items(), *(("note", printable(note)) for note in result.notes)]
