"""evoflash beside evosax + JAX and neat-python, each on the same single core."""

import statistics
import sys
import time
from pathlib import Path

from clock import judged, one_core, process, scratch, table
from workloads import (
    DOUBLE_POLE,
    SEED,
    experiment,
    generations_of,
    pendulums,
    rollouts,
    through_command,
    through_python,
)
lazy import jax

from evoflash.evolve.experiment.experiment import load_experiment
from evoflash.evolve.run.evolution import Evolution

lazy from . import jax_double_pole, jax_peer, jax_pendulums, neat_peer

SEEDS = (SEED, SEED + 1)


def report():
    with one_core():  # before JAX starts its threads
        rows = (row for rows in (whole_run, rollouts_alone, neat_run, time_to_solve) for row in rows())
        table("Beside other tools, on one core", ["Work", "evoflash", "Peer", "Ratio", "Target"], rows)


def compared(work, ours, theirs, target):
    """Each side is a list of (module-steps, seconds)."""
    own, peer = (sum(steps for steps, _ in runs) / sum(time for _, time in runs) for runs in (ours, theirs))
    ratio = judged(f"{own / peer:.1f}x", own >= target * peer)
    return work, f"{own / 1e6:.3g}M/s", f"{peer / 1e6:.3g}M/s", ratio, f"{target}x"


def whole_runs(work, tables, peer_runs, target):
    through_python(tables | {"search": tables["search"] | {"evaluations": 100}})
    runs = [through_python(tables | {"seed": seed}) for seed in SEEDS]
    row = compared(
        work, [(run.module_steps, seconds) for run, seconds in runs], [run[1:] for run in peer_runs], target
    )
    own, peer = statistics.mean(run.fitness for run, _ in runs), statistics.mean(run[0] for run in peer_runs)
    return row[0], f"{row[1]}, fitness {own:.2f}", f"{row[2]}, fitness {peer:.2f}", *row[3:]


def whole_run():
    tables = experiment(pendulums(3), "mlp", algorithm="cma-es", population=21, population_growth=1)
    space = Evolution(load_experiment(tables)).space
    theirs = [jax_peer.evolve(jax_pendulums.episode, space, 21, 20_000, seed) for seed in SEEDS]
    yield whole_runs("Whole run, 3 carts, 12-20-4, CMA-ES (evosax)", tables, theirs, 10)


def neat_run():
    theirs = [neat_peer.evolve(1000, seed) for seed in SEEDS]
    yield whole_runs(
        "Whole run, 3 carts, NEAT (neat-python)", experiment(pendulums(3), "neat", 1000), theirs, 100
    )


def rollouts_alone():
    for name, task, family, episode in (
        ("3 carts", pendulums(3), "mlp", jax_pendulums.episode),
        ("double pole", DOUBLE_POLE, None, jax_double_pole.episode),
    ):
        for population in (20, 256):
            runs = [
                generations_of(
                    experiment(task, family, seed=seed, population=population), most=20 if family else None
                )
                for seed in SEEDS
            ]
            work = f"Rollouts, {name}, population {population}"
            yield beside_jax(f"{work}, from real runs (JAX)", runs, episode)
            # JAX's best case: no lane waits for a longer episode.
            evolution = runs[0][0]
            copies = [evolution.space.from_plain(evolution.run_state.champion)] * population
            yield beside_jax(
                f"{work}, all copies of the champion",
                [(evolution, [copies] * (1 if population > 20 else 10))],
                episode,
            )


def beside_jax(work, runs, episode):
    scored, theirs = jax.jit(jax.vmap(episode)), []
    for evolution, generations in runs:
        batches = [jax.device_put(evolution.space.split(genomes)) for genomes in generations]
        jax.block_until_ready(scored(batches[0]))
        began = time.perf_counter()
        steps = sum(int(scored(batch)[1].sum()) for batch in batches)
        theirs.append((steps, time.perf_counter() - began))
    return compared(work, [rollouts(*run) for run in runs], theirs, 10)


def time_to_solve():
    """Both sides find their compiled code on disk."""
    with scratch() as cache:
        script, home = (sys.executable, "-m", "peers.jax_peer"), str(Path(__file__).parents[1])
        turns = [
            (
                through_command(experiment(DOUBLE_POLE, seed=seed)),
                process(*script, seed, cache, PYTHONPATH=home),
            )
            for seed in range(SEED - 1, SEED + 5)
        ][1:]
    assert all(own.json["solved"] for own, _ in turns)
    own, peer = (statistics.median(run.seconds for run in side) for side in zip(*turns, strict=True))
    ratio = judged(f"{peer / own:.1f}x", peer > 3 * own)
    yield "Command typed to double pole solved (evosax)", f"{own:.2f} s", f"{peer:.2f} s", ratio, "3x"
