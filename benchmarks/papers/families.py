"""Each family's fitness on the pendulums under default settings, and the cost of its rollouts.

python benchmarks/papers/families.py fitness CARTS [FAMILY ...]
python benchmarks/papers/families.py covariance
python benchmarks/papers/families.py rollouts
"""

import itertools
import statistics
import sys
import time

import numpy as np

from evoflash.evolve.experiment.catalogue import FAMILIES
from evoflash.evolve.experiment.experiment import load_experiment
from evoflash.evolve.run.evolution import Evolution

EXACT_START = "reality.vary_start.angle=0"


def start(family, carts, seed, *keys, **search):
    task = {"name": "coupled-pendulums", "modules": carts}
    experiment = {"seed": seed, "task": task, "controller": {"family": family}, "search": search}
    return Evolution(load_experiment(experiment, keys), threads=1)


def champions_fitness(evolution):
    evolution.finish()
    return evolution.champion().fitness


def fitness(carts, *families):
    for family in families or FAMILIES:
        scores = [champions_fitness(start(family, int(carts), seed)) for seed in range(1, 6)]
        print(
            f"| `{family}` | {statistics.median(scores):.3f} | {min(scores):.2f} to {max(scores):.2f} |",
            flush=True,
        )


def covariance():
    """The default search for many genes, beside a full covariance: median and mean of 10 seeds."""
    for family, carts in itertools.product(("c-mlp", "c-honn"), (1, 3)):
        cells = []
        for algorithm in ("sep-cma-es", "cma-es"):
            scores = [
                champions_fitness(start(family, carts, seed, EXACT_START, algorithm=algorithm))
                for seed in range(1, 11)
            ]
            cells.append(f"{statistics.median(scores):.3f}, {statistics.mean(scores):.3f}")
        print(f"| `{family}` | {carts} | {' | '.join(cells)} |", flush=True)


def rollouts():
    """Real populations, early in a run on 3 carts. The families take turns, so that all meet the same load."""
    runs = {
        family: start(family, 3, 1, evaluations=3000)
        for family in ("mlp", "c-mlp", "c-mlp-wp", "c-honn", "c-honn-wp")
    }
    costs = {family: [] for family in runs}
    for evolution in runs.values():
        evolution.finish()
    for _ in range(40):
        for family, evolution in runs.items():
            circuit = evolution.family.lower(evolution.interface, evolution.space, evolution.search.ask())
            evolution.evaluator.work.module_steps, began = 0, time.thread_time()
            evolution.evaluator.train(circuit, 0)
            costs[family].append((time.thread_time() - began, evolution.evaluator.work.module_steps))
    for family, batches in costs.items():
        seconds, steps = np.sum(batches, axis=0)
        print(f"| `{family}` | {1e9 * seconds / steps:.1f} ns |")


if __name__ == "__main__":
    {"fitness": fitness, "covariance": covariance, "rollouts": rollouts}[sys.argv[1]](*sys.argv[2:])
