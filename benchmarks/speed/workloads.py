"""The experiments that the sections share, and ways to run them that users have."""

import json
import time

import numpy as np
from clock import EXAMPLES, command, scratch

from evoflash import api
from evoflash.evolve.experiment.experiment import load_experiment
from evoflash.evolve.run.evolution import Evolution

SEED = 7001  # no default was chosen on it, or on the seeds after it
BALANCER = f"{EXAMPLES}/balancer/balancer.py:Balancer"
DOUBLE_POLE = {"name": "double-pole"}


def pendulums(carts):
    return {"name": "coupled-pendulums", "modules": carts}


def experiment(task, family=None, evaluations=20_000, seed=SEED, **search):
    controller = {"family": family} if family else {}
    return {
        "seed": seed,
        "task": task,
        "reality": {"vary_start": {}},  # one exact start, as the peers have
        "controller": controller,
        "search": {"evaluations": evaluations, **search},
    }


def through_python(tables, threads=1):
    """The result of `evolve`, and the seconds that the call took."""
    with scratch() as out:
        began = time.perf_counter()
        return api.evolve(tables, out, threads=threads), time.perf_counter() - began


def through_command(tables, threads=1, **environment):
    """Its JSON gains the controller's hash."""
    with scratch() as folder:
        lines = [f"seed = {tables['seed']}"]
        for name in ("task", "reality", "controller", "search"):
            lines += [f"{name}.{key} = {json.dumps(value)}" for key, value in tables[name].items()]
        (folder / "experiment.toml").write_text("\n".join(lines))
        options = ("--out", folder / "out", "--threads", threads, "--json")
        finished = command("evolve", folder / "experiment.toml", *options, **environment)
        written = json.loads((folder / "out/controller.json").read_text())
        return finished._replace(output=json.dumps(finished.json | {"hash": written["hash"]}))


def generations_of(tables, most=None):
    """The run, and the genomes of its generations: all, or `most` spread evenly over it."""
    evolution, generations = Evolution(load_experiment(tables), threads=1), []
    ask = evolution.search.ask

    def recorded():
        generations.append(ask())
        return generations[-1]

    evolution.search.ask = recorded
    evolution.finish()
    picks = np.linspace(0, len(generations) - 1, min(most or len(generations), len(generations)))
    return evolution, [generations[round(pick)] for pick in picks]


def rollouts(evolution, generations):
    """From genomes to fitness, with no search: module-steps and seconds."""
    family, evaluator = evolution.family, evolution.evaluator
    evaluator.work.module_steps, began = 0, time.perf_counter()
    for genomes in generations:
        evaluator.train(family.lower(evolution.interface, evolution.space, genomes), 0)
    return evaluator.work.module_steps, time.perf_counter() - began
