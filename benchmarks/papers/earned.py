"""The fitness that a default run on one cart reports, beside what its exported C earns on fresh starts.

python benchmarks/papers/earned.py     # needs gcc
"""

import ctypes
import statistics
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from evoflash import api
from evoflash.evolve.analysis.evaluate import evaluator_of

SEEDS = range(9001, 9006)  # no default was chosen on these
FRESH_STARTS = ["seed=424242", "reality.trials=100"]


def earned_by_the_c(controller, folder):
    api.export(controller, folder)
    subprocess.run(["gcc", "-O2", "-shared", "-fPIC", "controller.c", "-o", "c.so"], cwd=folder, check=True)
    library, state = ctypes.CDLL(folder / "c.so"), ctypes.create_string_buffer(4096)
    outputs, scores = np.zeros(len(controller.interface.outputs), np.int16), []
    for episode in evaluator_of(controller, FRESH_STARTS).report_episodes():
        library.controller_reset(state)
        while not episode.done:
            library.controller_step(state, episode.inputs.astype(np.int16).ctypes, outputs.ctypes)
            episode.advance(outputs)
        scores.append(episode.fitness)
    return statistics.mean(scores)


def main():
    print("| Seed | Reported | Earned by the C |\n|---|---|---|")
    for seed in SEEDS:
        with TemporaryDirectory() as out:
            result = api.evolve({"seed": seed, "task": {"name": "coupled-pendulums"}}, out)
            earned = earned_by_the_c(result.controller, Path(out, "c"))
            print(f"| {seed} | {result.fitness:.3f} | {earned:.3f} |", flush=True)


if __name__ == "__main__":
    main()
