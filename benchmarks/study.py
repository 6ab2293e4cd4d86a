"""Times a study on two cores against one, and the bookkeeping of 18,000 runs."""

import argparse
import tempfile
import time
from pathlib import Path

from evoflash.evolve.study import store
from evoflash.evolve.study.design import load_study
from evoflash.evolve.study.runner import study

CAZENILLE = Path(__file__).parents[1] / "examples" / "studies" / "cazenille.toml"
SMALL = {
    "task": {"name": "coupled-pendulums", "modules": 3},
    "grid": {"controller.family": ["mlp", "c-mlp-wp"]},
}


def cores(folder: Path, seeds: int) -> None:
    """Whole calls, with the start of the workers; the compiled code is cached first."""
    study(SMALL, folder / "warm-up", ["seeds=1", "search.evaluations=100"])
    seconds = {}
    for workers in (1, 2):
        began = time.perf_counter()
        result = study(SMALL, folder / str(workers), [f"seeds={seeds}"], workers=workers)
        seconds[workers] = time.perf_counter() - began
        print(f"{workers} worker(s): {result.finished} runs in {seconds[workers]:.1f} s", flush=True)
    print(f"speed-up {seconds[1] / seconds[2]:.2f}")


def bookkeeping(folder: Path, seeds: int) -> None:
    """Copies of one real run's record fill the Cazenille design; the controllers' files are stand-ins."""
    study(
        CAZENILLE,
        folder / "real",
        seeds=1,
        only=["controller.family=mlp", "task.modules=3", "task.velocities=true"],
    )
    [real] = store.load_runs(folder / "real").values()
    overrides = [f"seeds={seeds}"]
    design = load_study(CAZENILLE, overrides).design
    store.save_design(folder, design)
    recording = 0.0
    for case in design.cases:
        for seed in range(1, seeds + 1):
            run = real.model_copy(update={"case": case.name, "seed": seed})
            began = time.perf_counter()
            store.record(folder, run, "{}")
            recording += time.perf_counter() - began
    began, cpu = time.perf_counter(), time.process_time()
    result = study(CAZENILLE, folder, overrides)
    seconds, cpu = time.perf_counter() - began, time.process_time() - cpu
    print(f"recording a run: {1000 * recording / result.finished:.2f} ms")
    print(f"resuming {result.finished:,} runs, {result.ran} missing: {seconds:.1f} s ({cpu:.1f} s of CPU)")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["cores", "bookkeeping"])
    parser.add_argument("--seeds", type=int, help="6 for cores and 300 for bookkeeping by default")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        if options.part == "cores":
            cores(Path(temporary), options.seeds or 6)
        else:
            bookkeeping(Path(temporary), options.seeds or 300)
