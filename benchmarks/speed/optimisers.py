"""The share of a run that goes to the search's `ask` and `tell`."""

import time

from clock import judged, one_core, table
from workloads import experiment, pendulums

from evoflash.evolve.experiment.catalogue import ALGORITHMS, FAMILIES
from evoflash.evolve.experiment.experiment import load_experiment
from evoflash.evolve.run.evolution import Evolution

FAMILY_OF = {"neat": "neat", "hormone-ga": "ahhs", "memetic": "dxnn", "genetic": "dxnn"}
SMALL, LARGE = pendulums(1), {"name": "visual-discrimination"}


def report():
    with one_core():
        header = ["Family", "Search", "1 cart: run", "share", "3 carts: run", "share"]
        table(
            "The search's share of 20,000 evaluations, under defaults (target: below 40%)", header, defaults()
        )
        header = ["Search", "Family", "1 cart", "Visual discrimination"]
        table("Each search's own time for an evaluation", header, searches())


def defaults():
    for family in FAMILIES:
        cells, algorithms = [], {}
        for carts in (1, 3):
            evolution, seconds, searching = timed(experiment(pendulums(carts), family))
            algorithms[evolution.experiment.algorithm_name] = True
            cells += [f"{seconds:.1f} s", judged(f"{searching / seconds:.0%}", searching < 0.4 * seconds)]
        yield family, ", ".join(algorithms), *cells


def searches():
    for algorithm in ALGORITHMS:
        family = FAMILY_OF.get(algorithm, "mlp")
        runs = [timed(experiment(task, family, 2000, algorithm=algorithm)) for task in (SMALL, LARGE)]
        yield (
            algorithm,
            family,
            *(f"{searching / run.run_state.evaluations * 1e6:,.0f} us" for run, _, searching in runs),
        )


def timed(tables):
    """The run, its seconds, and those of the search alone."""
    evolution, spent = Evolution(load_experiment(tables), threads=1), []

    def clocked(method):
        def call(*arguments):
            began = time.perf_counter()
            result = method(*arguments)
            spent.append(time.perf_counter() - began)
            return result

        return call

    evolution.search.ask, evolution.search.tell = map(clocked, (evolution.search.ask, evolution.search.tell))
    began = time.perf_counter()
    evolution.finish()
    return evolution, time.perf_counter() - began, sum(spent)
