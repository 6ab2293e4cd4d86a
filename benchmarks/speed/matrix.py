"""Every family on every task, through Python and through the command line."""

import statistics

from clock import one_core, table
from workloads import BALANCER, DOUBLE_POLE, experiment, pendulums, through_command, through_python

from evoflash.api import InputError
from evoflash.evolve.experiment.catalogue import FAMILIES

TASKS = {  # and the evaluations of a run
    "1 cart": (pendulums(1), 2000),
    "5 carts": (pendulums(5), 2000),
    "double pole": (DOUBLE_POLE, 2000),
    "multi double pole": ({"name": "multi-double-pole"}, 2000),
    "t-maze": ({"name": "t-maze"}, 2000),
    "visual": ({"name": "visual-discrimination"}, 400),
    "foraging": ({"name": "foraging"}, 200),
    "own task": ({"name": BALANCER}, 2000),
    "own task, plain Python": ({"name": BALANCER, "engine": "python"}, 100),
    "Gymnasium Pendulum": ({"name": "gymnasium:Pendulum-v1"}, 20),
    "MuJoCo caterpillar": ({"name": "caterpillar"}, 10),
}


def report():
    for task, _ in TASKS.values():
        through_python(experiment(task, "c-mlp-wp", 1))  # compiles
    with one_core():
        table(
            "Every family on every task: microseconds an evaluation, through Python",
            ["Family", *TASKS],
            rows(),
        )


def rows():
    extra = {name: [] for name in TASKS}
    for family in FAMILIES:
        cells = []
        for name, (task, evaluations) in TASKS.items():
            tables = experiment(task, family, evaluations)
            try:
                result, seconds = through_python(tables)
            except InputError:
                cells.append("refused")
                continue
            typed = through_command(tables)
            assert typed.json["hash"] == result.controller.hash
            extra[name].append(typed.seconds - seconds)
            cells.append(f"{seconds / result.evaluations * 1e6:,.0f}")
        yield family, *cells
    yield "Evaluations in a run, at most", *(f"{evaluations:,}" for _, evaluations in TASKS.values())
    yield "The command adds, median", *(f"{statistics.median(seconds):.2f} s" for seconds in extra.values())
    yield "The command adds, worst", *(f"{max(seconds):.2f} s" for seconds in extra.values())
