"""Repeats the experiments of Sher's "Momentum Enhanced Neuroevolution" (2015), and prints Markdown tables."""

import argparse
import json
import time
from concurrent.futures import Executor, ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray
from scipy import stats

from evoflash.evolve.experiment.experiment import load_experiment
from evoflash.evolve.run.evolution import Evolution

MOMENTA = {"on": 0.5, "off": 0.0}
PAPER_RUNS, MOMENTUM_RUNS = 100, 20
PAPER = {  # mean and standard deviation of the evaluations; all runs solved
    ("memetic", "on"): (941, 433),
    ("memetic", "off"): (1223, 979),
    ("genetic", "on"): (1528, 3123),
    ("genetic", "off"): (2687, 10644),
}


def setup(task: dict[str, Any], evaluations: int, algorithm: str = "memetic", **controller: Any) -> Any:
    return {
        "task": task,
        "controller": {"family": "dxnn", **controller},
        "search": {"algorithm": algorithm, "evaluations": evaluations},
    }


DOUBLE_POLE = {"name": "double-pole", "physics": "sher", "velocities": False}
BENCHMARKS = {
    "double pole": setup(DOUBLE_POLE, 20_000),
    "multi double pole": setup({"name": "multi-double-pole"}, 10_000),
    "visual discrimination": setup(
        {"name": "visual-discrimination"}, 2000, "hill-climb", family="mlp", hidden=8
    ),
    "T-maze": setup({"name": "t-maze"}, 5000, plasticity="hebbian"),
    "foraging": setup({"name": "foraging"}, 600),
    "foraging with poison": setup({"name": "foraging", "poison": True}, 600),
}


class Run(NamedTuple):
    evaluations: int
    solved: bool
    fitness: float
    records: list[tuple[int, float]]
    cpu_seconds: float


def run(experiment: Any, overrides: list[str]) -> Run:
    began = time.process_time()
    evolution = Evolution(load_experiment(experiment, overrides), threads=1)
    run_state = evolution.finish()
    fitness = evolution.champion().fitness
    return Run(
        run_state.evaluations, run_state.solved, fitness, run_state.records, time.process_time() - began
    )


class Runner:
    def __init__(self, pool: Executor, seeds: int) -> None:
        self._pool, self._seeds = pool, range(1, seeds + 1)
        self.cpu_seconds = 0.0

    def on_and_off(self, experiment: Any, *overrides: str) -> dict[str, list[Run]]:
        results = {}
        for name, momentum in MOMENTA.items():
            settings = [[f"seed={seed}", f"search.momentum={momentum}", *overrides] for seed in self._seeds]
            results[name] = list(self._pool.map(run, [experiment] * len(settings), settings))
            self.cpu_seconds += sum(result.cpu_seconds for result in results[name])
        return results


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_head(*cells: str) -> None:
    print_row(*cells)
    print("|---" * len(cells) + "|")


def table_1(runner: Runner, algorithms: list[str], *overrides: str) -> None:
    """An unsolved run counts with its whole budget."""
    print_head(
        "Search", "Momentum", "Solved", "Mean", "SD", "Median", "Paper: mean / SD", "p, paper", "p, on/off"
    )
    for algorithm in algorithms:
        results = runner.on_and_off(setup(DOUBLE_POLE, 20_000, algorithm), *overrides)
        counts = {name: [result.evaluations for result in runs] for name, runs in results.items()}
        between = stats.mannwhitneyu(counts["on"], counts["off"]).pvalue
        for name, runs in results.items():
            mean, deviation = np.mean(counts[name]), np.std(counts[name], ddof=1)
            paper = PAPER[algorithm, name]
            welch = stats.ttest_ind_from_stats(
                mean, deviation, len(runs), *paper, PAPER_RUNS, equal_var=False
            )
            print_row(
                algorithm,
                name,
                f"{sum(result.solved for result in runs)} of {len(runs)}",
                *(f"{value:,.0f}" for value in (mean, deviation, np.median(counts[name]))),
                f"{paper[0]:,} / {paper[1]:,}",
                f"{welch.pvalue:.2g}",
                f"{between:.2g}" if name == "on" else "",
            )


def compare_momentum(runner: Runner, picture: Path) -> None:
    print_head("Benchmark", "Budget", "Measure", "On: median (quartiles)", "Off: median (quartiles)", "p")
    for name, experiment in BENCHMARKS.items():
        results, budget = runner.on_and_off(experiment), experiment["search"]["evaluations"]
        measure = "evaluations" if experiment["task"] is DOUBLE_POLE else "fitness"
        on, off = ([getattr(result, measure) for result in runs] for runs in results.values())
        cells = ["{:.4g} ({:.4g} to {:.4g})".format(*np.percentile(side, [50, 25, 75])) for side in (on, off)]
        print_row(name, f"{budget:,}", measure, *cells, f"{stats.mannwhitneyu(on, off).pvalue:.2g}")
        if name == "multi double pole":
            draw_curves(results, budget, picture)


def best_so_far(result: Run, evaluations: NDArray[np.float64]) -> NDArray[np.float64]:
    times, values = np.array(result.records).T
    return values[times.searchsorted(evaluations, side="right") - 1]


def draw_curves(results: dict[str, list[Run]], budget: int, path: Path) -> None:
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    means, medians = figure.subplots(1, 2)
    evaluations = np.linspace(budget / 200, budget, 200)
    for name, runs in results.items():
        curves = np.array([best_so_far(result, evaluations) for result in runs])
        means.plot(evaluations, curves.mean(axis=0), label=f"momentum {name}")
        low, median, high = np.percentile(curves, [25, 50, 75], axis=0)
        medians.plot(evaluations, median)
        medians.fill_between(evaluations, low, high, alpha=0.2)
    for axes, title in ((means, "Mean"), (medians, "Median and quartiles")):
        axes.set(title=title, xlabel="evaluations", ylabel="best fitness so far", yscale="log")
        axes.locator_params(axis="x", nbins=5)
    means.legend()
    figure.suptitle(f"Multi double pole, memetic search, {len(runs)} runs each")
    figure.savefig(path, dpi=100)


def design() -> list[tuple[Any, list[str], int]]:
    """Each case's experiment, overrides and runs. examples/studies/sher.toml has the same."""
    table = [(setup(DOUBLE_POLE, 20_000, name), PAPER_RUNS) for name in ("memetic", "genetic")]
    others = [(experiment, MOMENTUM_RUNS) for name, experiment in BENCHMARKS.items() if name != "double pole"]
    return [
        (experiment, [f"search.momentum={momentum}"], runs)
        for experiment, runs in table + others
        for momentum in MOMENTA.values()
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["table", "no-restarts", "momentum", "design"])
    parser.add_argument("--runs", type=int, help="seeds 1 to this; 100 by default, and 20 for momentum")
    parser.add_argument("--processes", type=int, help="one for each core by default")
    parser.add_argument(
        "--picture", type=Path, default=Path("momentum.png"), help="for the multi-pole curves"
    )
    options = parser.parse_args()
    if options.part == "design":
        print(json.dumps(design()))
        return
    with ProcessPoolExecutor(options.processes) as pool:
        runner = Runner(pool, options.runs or (MOMENTUM_RUNS if options.part == "momentum" else PAPER_RUNS))
        if options.part == "table":
            table_1(runner, ["memetic", "genetic"])
        elif options.part == "no-restarts":
            table_1(runner, ["genetic"], "search.patience=0")
        else:
            compare_momentum(runner, options.picture)
    print(f"\n{runner.cpu_seconds:.0f} CPU seconds")


if __name__ == "__main__":
    main()
