"""How many double-pole champions survive delay and noise, when trained with them and without.

python benchmarks/papers/reality.py [SEEDS]
"""

import statistics
import sys

from evoflash.evolve.analysis.evaluate import evaluate
from evoflash.evolve.experiment.experiment import load_experiment
from evoflash.evolve.run.evolution import Evolution
from evoflash.evolve.tasks.double_pole.scoring import SOLVED_STEPS

SEEDS = 30  # the settings were chosen on seeds from 1000 up
NOISE, UNSEEN_TRIALS = 0.002, 20
DISTURBED = {"actuator_delay": 1, "sensor_noise": NOISE}
TRAININGS = {"Without": {}, "With both": DISTURBED}
TESTS = {"delay": {"actuator_delay": 1, "sensor_noise": 0.0}, "delay and noise": DISTURBED}


def survives(controller, seed, reality):
    """Every step of every trial, from a seed that no run has used."""
    settings = reality | {"trials": UNSEEN_TRIALS, "fitness": "worst"}
    overrides = [f"seed={seed + 10**6}", *(f"reality.{key}={value}" for key, value in settings.items())]
    return evaluate(controller, overrides, threads=1).fitness >= SOLVED_STEPS


def row(reality, seeds):
    survivors, evaluations, solved = dict.fromkeys(TESTS, 0), [], 0
    for seed in seeds:
        run = Evolution(
            load_experiment({"seed": seed, "task": {"name": "double-pole"}, "reality": reality}), 1
        )
        run_state = run.finish()
        evaluations.append(run_state.evaluations)
        solved += run_state.solved
        champion = run.champion()
        for name, test in TESTS.items():
            survivors[name] += survives(champion, seed, test)
    counts = [f"{count} of {len(seeds)}" for count in (solved, *survivors.values())]
    return " | ".join([f"{statistics.median(evaluations):,.0f}", *counts])


def main(seeds=SEEDS):
    print(f"| Trained | Median evaluations | Solved | {' | '.join(f'Survive {name}' for name in TESTS)} |")
    print("|---" * 5 + "|")
    for name, reality in TRAININGS.items():
        print(f"| {name} | {row(reality, range(1, seeds + 1))} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
