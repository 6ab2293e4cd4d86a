"""Two threads against one, at population 256."""

import statistics

from clock import judged, table
from workloads import BALANCER, DOUBLE_POLE, experiment, generations_of, pendulums, rollouts, through_python

from evoflash.evolve.run.evolution import Evolution

CASES = (  # name, task, family, evaluations, the least ratio that meets the target
    ("3 carts, mlp", pendulums(3), "mlp", 20_000, 1.8),
    ("3 carts, mlp", pendulums(3), "mlp", 100_000, 1.8),
    ("3 carts, esn", pendulums(3), "esn", 10_000, 1.8),
    ("3 carts, c-honn-wp", pendulums(3), "c-honn-wp", 20_000, 1.8),
    ("3 carts, neat", pendulums(3), "neat", 20_000, 1.8),
    ("foraging, mlp", {"name": "foraging"}, "mlp", 2000, 1.8),
    ("double pole (cheap)", DOUBLE_POLE, None, 20_000, 1),
    ("t-maze, mlp (cheap)", {"name": "t-maze"}, "mlp", 20_000, 1),
    ("the tutorial's task (cheap)", {"name": BALANCER}, "mlp", 20_000, 1),
    ("Gymnasium Pendulum, in processes", {"name": "gymnasium:Pendulum-v1"}, "mlp", 1536, 1.8),
)


def report():
    table(
        "Two threads against one, population 256",
        ["Experiment", "Evaluations", "Rollouts", "Whole run", "Target"],
        rows(),
    )


def rows():
    for name, task, family, evaluations, target in CASES:
        tables = experiment(task, family, evaluations, population=256)
        ratios = speed_ups(tables, repeats=1 if evaluations > 20_000 or "gymnasium" in task["name"] else 3)
        yield (
            name,
            f"{evaluations:,}",
            *(judged(f"{ratio:.2f}x", round(ratio, 2) >= target) for ratio in ratios),
            f"{target}x",
        )


def speed_ups(tables, repeats):
    alone, generations = generations_of(tables, most=80)
    shared, turns = Evolution(alone.experiment, threads=2), []
    for _ in range(repeats):
        scoring = rollouts(alone, generations)[1] / rollouts(shared, generations)[1]
        (first, one), (second, two) = through_python(tables, 1), through_python(tables, 2)
        assert first.controller.hash == second.controller.hash
        turns.append((scoring, one / two))
    return map(statistics.median, zip(*turns, strict=True))
