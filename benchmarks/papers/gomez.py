"""Evaluations to solve the pole-balancing tasks with the default settings, beside the published means.

python benchmarks/papers/gomez.py
"""

import statistics

from evoflash.evolve.experiment.experiment import load_experiment
from evoflash.evolve.run.evolution import Evolution

SEEDS = range(1, 51)  # the defaults were chosen on seeds from 1000 up
# The best means in Gomez, Schmidhuber and Miikkulainen (JMLR 9, 2008), on their physics.
CASES = (
    ({"name": "double-pole"}, "895 (CMA-ES)"),
    ({"name": "double-pole", "velocities": False}, "1,249 (CoSyNE)"),
    ({"name": "double-pole", "velocities": False, "fitness": "damping"}, "3,416 (CoSyNE)"),
    ({"name": "double-pole", "velocities": False, "physics": "sher"}, ""),
    ({"name": "multi-double-pole"}, ""),
)


def main():
    print("| Task | Solved | Mean | SD | Median | Worst | Published mean |\n" + "|---" * 7 + "|")
    for task, published in CASES:
        runs = [Evolution(load_experiment({"seed": seed, "task": task}), 1).finish() for seed in SEEDS]
        counts = [run.evaluations for run in runs]  # an unsolved run counts with its whole budget
        figures = (statistics.mean(counts), statistics.stdev(counts), statistics.median(counts), max(counts))
        options = [f"{key} = {value}".lower() for key, value in task.items() if key != "name"]
        solved = f"{sum(run.solved for run in runs)} of {len(runs)}"
        cells = (", ".join([task["name"], *options]), solved, *(f"{x:,.0f}" for x in figures), published)
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
