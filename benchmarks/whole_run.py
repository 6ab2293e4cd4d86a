"""A whole evolution on one core, beside evosax + JAX: 3 carts, a 12-20-4 MLP, full CMA-ES.

pip install ".[benchmarks]" && python benchmarks/whole_run.py
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

EVALUATIONS, POPULATION, SEEDS = 20_000, 21, (1, 2)
EXPERIMENT = f"""
task = {{ name = "coupled-pendulums", modules = 3 }}
controller = {{ family = "mlp" }}
search = {{ algorithm = "cma-es", population = {POPULATION}, population_growth = 1 }}
"""


def evolve_command(experiment, seed, evaluations):
    """Its JSON, the seconds from start to exit, and its peak memory in MB."""
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "evoflash", "evolve", experiment, "--out", out, "--json"]
        command += ["--set", f"seed={seed}", "--set", f"search.evaluations={evaluations}"]
        began = time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        usage = os.wait4(process.pid, 0)[2]
        return json.load(process.stdout), time.perf_counter() - began, usage.ru_maxrss / 1024


def report(name, runs):
    rate = sum(steps for _, steps, _ in runs) / sum(seconds for _, _, seconds in runs)
    details = ", ".join(f"fitness {fitness:.2f} in {seconds:.1f} s" for fitness, _, seconds in runs)
    print(f"{name:<14}{rate / 1e6:6.1f}M module-steps/s  ({details})", flush=True)
    return rate


def main():
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    with tempfile.TemporaryDirectory() as folder:
        experiment = Path(folder) / "experiment.toml"
        experiment.write_text(EXPERIMENT)
        starts = [evolve_command(experiment, 1, POPULATION)[1] for _ in range(4)]
        runs = [evolve_command(experiment, seed, EVALUATIONS) for seed in SEEDS]
        print(f"warm start {sorted(starts[1:])[1]:.2f} s, peak memory {max(run[2] for run in runs):.0f} MB")
        ours = report(
            "evoflash", [(run["fitness"], run["module_steps"], run["seconds"]) for run, _, _ in runs]
        )

        # Only now, so that these imports do not count in the children's peak memory.
        import jax_peer

        from evoflash.evolve.evolution import Evolution
        from evoflash.evolve.experiment import load_experiment

        space = Evolution(load_experiment(experiment)).space
    peer = report(
        "evosax + JAX", [jax_peer.evolve(space, POPULATION, EVALUATIONS, 3, seed) for seed in SEEDS]
    )
    print(f"ratio {ours / peer:.1f}")


if __name__ == "__main__":
    main()
