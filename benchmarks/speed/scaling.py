"""What ten times the modules, the population or the steps costs, for the same number of generations."""

from pathlib import Path

from clock import TIME_FOR_TEN_TIMES, judged, median_of, one_core, table
from workloads import experiment, through_command, through_python

SPRINGS = f"{Path(__file__).with_name('springs.py')}:Springs"
GENERATIONS = 10
GROWTHS = (("modules", 6), ("population", 20), ("population", 200), ("steps", 1000), ("steps", 10_000))


def report():
    with one_core():
        header = ["Grows", "Family", "Small", "Large", "Ratio", "The command's memory"]
        table(f"Ten times the work (target: at most {TIME_FOR_TEN_TIMES}x the time)", header, rows())


def rows():
    for key, size in GROWTHS:
        for family in ("mlp", "neat"):
            both = [sized(family, **{key: count}) for count in (size, 10 * size)]
            small, large = (median_of(lambda tables=tables: through_python(tables)[1]) for tables in both)
            memory = " to ".join(f"{through_command(tables).megabytes:.0f}" for tables in both)
            ratio = judged(f"{large / small:.1f}x", large <= TIME_FOR_TEN_TIMES * small)
            yield (
                f"{key}, {size:,} to {10 * size:,}",
                family,
                f"{small:.2f} s",
                f"{large:.2f} s",
                ratio,
                f"{memory} MB",
            )


def sized(family, modules=3, population=40, steps=2000):
    task = {"name": SPRINGS, "modules": modules, "steps": steps}
    return experiment(task, family, GENERATIONS * population, population=population)
