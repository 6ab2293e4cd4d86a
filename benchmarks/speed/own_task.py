"""CPU time for a module-step of the tutorial's task file, beside the built-in pendulums.

python benchmarks/speed/own_task.py
"""

import statistics
import time
from pathlib import Path

from evoflash.evolve.experiment.experiment import load_experiment
from evoflash.evolve.run.evolution import Evolution

BALANCER = Path(__file__).parents[2] / "examples/balancer/experiment.toml"
BARE = {"task": {"name": f"{BALANCER.with_name('balancer.py')}:Balancer"}}
CASES = {
    "coupled-pendulums, defaults": {"task": {"name": "coupled-pendulums"}},
    "Balancer, defaults": BARE,
    "Balancer, the tutorial's experiment": BALANCER,
}
SEEDS, EVALUATIONS = range(1, 6), 3000


def nanoseconds(experiment, seed):
    """Of a whole run on one thread, search included and compilation not."""
    run = Evolution(load_experiment(experiment, [f"seed={seed}", f"search.evaluations={EVALUATIONS}"]), 1)
    began = time.process_time()
    run_state = run.finish()
    return (time.process_time() - began) / run_state.module_steps * 1e9


def main():
    turns = [[nanoseconds(experiment, seed) for experiment in CASES.values()] for seed in SEEDS]
    print("| Experiment | Median ns a module-step | Range |\n|---|---|---|")
    for name, times in zip(CASES, zip(*turns, strict=True), strict=True):
        print(f"| {name} | {statistics.median(times):.0f} | {min(times):.0f} to {max(times):.0f} |")


if __name__ == "__main__":
    main()
