"""The T-maze, visual discrimination and foraging examples over several seeds, each beside its control.

python benchmarks/papers/learning_tasks.py [EXAMPLE ...]
"""

import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from evoflash.circuit.builder import Builder
from evoflash.circuit.operations import Graph
from evoflash.evolve.analysis.evaluate import evaluator_of
from evoflash.evolve.experiment.experiment import load_experiment
from evoflash.evolve.run.evolution import Evolution
from evoflash.evolve.run.trials import Evaluator
from evoflash.evolve.tasks.foraging import SENSORS, Foraging

EXAMPLES = Path(__file__).parents[2] / "examples"
SEEDS = range(1, 6)
SAME_WORLDS = ["seed=1000", "reality.trials=100"]  # no run trains on these or picks its champion by them
BLIND_SEARCH = ['controller={family="rnn",changes=false}', "reality.trials=8", "search={evaluations=1500}"]
DARKNESS = (0.0,) * len(SENSORS)


def sense_nothing(s, left, right, p):
    return DARKNESS


class BlindForaging(Foraging):
    def robot(self):
        return replace(super().robot(), sense=sense_nothing)


def champions(example, seeds=SEEDS):
    for seed in seeds:
        began = time.process_time()
        evolution = Evolution(load_experiment(EXAMPLES / f"{example}.toml", [f"seed={seed}"]), 1)
        run_state, champion = evolution.finish(), evolution.champion()
        print(
            f"  seed {seed}: fitness {champion.fitness:.1f}, {'' if run_state.solved else 'not '}solved after "
            f"{run_state.evaluations:,} evaluations in {time.process_time() - began:.1f} s",
            flush=True,
        )
        yield champion


def without_learning(circuit):
    def frozen(network):
        return network._replace(nodes=tuple(node._replace(rates=None) for node in network.nodes))

    operations = [
        replace(op, networks=tuple(map(frozen, op.networks))) if isinstance(op, Graph) else op
        for op in circuit.operations
    ]
    return replace(circuit, operations=tuple(operations))


def t_maze(example):
    for champion in champions(example):
        frozen = evaluator_of(champion, threads=1).report(without_learning(champion.circuit))
        print(f"    with its learning rates at 0: {frozen:.1f}")


def visual_discrimination(example):
    list(champions(example))


def best_steady_wheels(evaluator, interface):
    """Chosen by the very trials that it is reported on, which favours it. Right turns mirror left turns."""
    turns = [0, *np.geomspace(1 / 2047, 0.5, 16)]
    wheels = [(outer - turn, outer) for outer in (0, 0.25, 0.5, 0.75, 1) for turn in turns]

    def steady(pair):
        builder = Builder(interface)
        return builder.finish(builder.constant("wheels", [pair], limit=1))

    return max(evaluator.report(steady(pair)) for pair in wheels)


def evolved_blind(example):
    """A recurrent network whose sensors read 0: it can still spiral, weave or stop."""
    experiment = load_experiment(EXAMPLES / f"{example}.toml", BLIND_SEARCH)
    task = BlindForaging(**experiment.scenario.task.model_dump())
    evolution = Evolution(replace(experiment, scenario=replace(experiment.scenario, task=task)), 1)
    evolution.finish()
    champion = evolution.champion()
    seeing = evaluator_of(champion, SAME_WORLDS, 1)
    blind = replace(seeing.scenario, task=BlindForaging(**seeing.scenario.task.model_dump()))
    return Evaluator(blind, blind.task.robot(), champion.interface, 1).report(champion.circuit)


def foraging(example):
    for champion in champions(example):
        evaluator = evaluator_of(champion, SAME_WORLDS, 1)
        print(f"    in the common worlds: {evaluator.report(champion.circuit):.1f}")
    print(f"  blind, best steady wheels: {best_steady_wheels(evaluator, champion.interface):.1f}", flush=True)
    print(f"  blind, evolved: {evolved_blind(example):.1f}")


BENCHMARKS = {
    "t-maze": t_maze,
    "visual-discrimination": visual_discrimination,
    "foraging": foraging,
    "foraging-poison": foraging,
}

if __name__ == "__main__":
    for name in sys.argv[1:] or BENCHMARKS:
        print(name)
        BENCHMARKS[name](name)
