"""Start-up and the host's commands, as typed in a shell and as calls of `evoflash.api` in a running Python."""

import itertools
import json
import statistics
import sys
from functools import partial

import numpy as np
from clock import (
    EXAMPLES,
    TIME_FOR_TEN_TIMES,
    command,
    grown_from,
    judged,
    median_of,
    process,
    scratch,
    seconds_of,
    sets,
    shown,
    table,
)

from evoflash import api
from evoflash.evolve.run.checkpoint import Checkpoint
from evoflash.evolve.study import store
from evoflash.evolve.study.design import load_study

HELP_SECONDS = 0.3
PENDULUMS = EXAMPLES / "pendulums.toml"
FIVE_CARTS = ["task.modules=5", "search.evaluations=200"]
RUNS = {
    "MLP, 1 cart": ["search.evaluations=2000"],
    "ESN, 5 carts": [*FIVE_CARTS, "controller.family=esn"],
    "CMA-ES on 1,320 genes": [*FIVE_CARTS, "controller.family=c-mlp", "search.algorithm=cma-es"],
    "NEAT, population 1,000": [
        "controller.family=neat",
        "search.population=1000",
        "search.evaluations=10000",
    ],
}
SMALL, LARGE, *LARGE_SEARCHES = RUNS
FEW_RUNS = """
seeds = 4
task = { name = "coupled-pendulums", modules = 3 }
search.evaluations = 5000
grid.controller.family = ["mlp", "c-mlp-wp"]
"""
MANY_RUNS = """
seeds = 2
transfer = [1, 3, 5]
task.name = "coupled-pendulums"
search.evaluations = 100
grid.task = { velocities = [true, false], modules = [1, 3, 5] }
grid.controller.family = ["mlp", "esn", "neat", "hyperneat", "ahhs", "honn", "c-mlp", "c-mlp-wp", "c-honn", "c-honn-wp"]
"""


def report():
    with scratch() as folder:
        unused = (folder / str(number) for number in itertools.count())
        runs = {name: api.evolve(PENDULUMS, next(unused), keys).path for name, keys in RUNS.items()}
        few, many = folder / "few.toml", folder / "many.toml"
        few.write_text(FEW_RUNS)
        many.write_text(MANY_RUNS)
        studies = {file: next(unused) for file in (few, many)}
        for file, out in studies.items():
            api.study(file, out)
        table("Start-up", ["A new process", "Command", "Python script"], start_up(unused))
        table(
            "Host commands",
            ["Work", "Input", "Command", "Its memory", "Python call"],
            itertools.chain(about_a_run(runs), checkpoints(runs, unused), reports(runs[SMALL], studies)),
        )
        table(
            f"Replay (in brackets, the growth from the row above; target: at most {TIME_FOR_TEN_TIMES}x)",
            ["Input", "Rows", "Command", "Its memory", "Python, a file", "Python, an array"],
            replays(runs, folder / "inputs.csv"),
        )
        table(
            "Studies, with the start of the workers",
            ["Study", "Through", "One worker", "Two workers", "Gain"],
            workers({"8 runs of 5,000 evaluations": few, "120 runs of 100": many}, unused),
        )


def start_up(unused):
    def script(code, **environment):
        return process(sys.executable, "-P", "-c", code, **environment).seconds

    def evolve_by_command(**environment):
        return command("evolve", PENDULUMS, "--out", next(unused), *sets([budget]), **environment).seconds

    def evolve_by_script(**environment):
        arguments = json.dumps([str(PENDULUMS), str(next(unused)), [budget]])
        return script(f"from evoflash import api; api.evolve(*{arguments})", **environment)

    budget, evolvers = "search.evaluations=1", (evolve_by_command, evolve_by_script)
    helping = median_of(lambda: command("--help").seconds)
    yield (
        f"`evoflash --help` (target: {HELP_SECONDS} s); `import evoflash.api`",
        judged(shown(helping), helping <= HELP_SECONDS),
        shown(median_of(lambda: script("import evoflash.api"))),
    )
    cold = [shown(evolve(EVOFLASH_CACHE=str(next(unused)))) for evolve in evolvers]
    yield "`evolve` for one evaluation, empty cache", *cold
    yield "The same, warm", *(shown(median_of(evolve)) for evolve in evolvers)


def about_a_run(runs):
    for name in (SMALL, LARGE):
        check = partial(api.check, PENDULUMS, RUNS[name])
        yield "`check`", name, *both_ways(["check", PENDULUMS, *sets(RUNS[name])], check)
    for words, function in (
        ("evaluate", api.evaluate),
        ("evaluate --robustness", api.robustness),
        ("inspect", api.inspect),
        ("inspect --usage", api.usage),
    ):
        for name in (SMALL, LARGE):
            yield f"`{words}`", name, *both_ways([*words.split(), runs[name]], partial(function, runs[name]))


def checkpoints(runs, unused):
    """Resuming a run that has ended reads its checkpoint, restores the search and saves it again."""
    for name in (SMALL, *LARGE_SEARCHES):
        out, file = runs[name].parent, runs[name].with_name("checkpoint.npz")
        saving = median_of(partial(seconds_of, Checkpoint.load(file).save, next(unused)))
        yield "Saving a checkpoint", f"{name}: {file.stat().st_size / 2**20:.2g} MB", "", "", shown(saving)
        resume = partial(api.evolve, PENDULUMS, out, RUNS[name])
        yield "Resuming", "", *both_ways(["evolve", PENDULUMS, "--out", out, *sets(RUNS[name])], resume)


def reports(run, studies):
    (_, small), (many, large) = studies.items()
    for name, out in ((f"A run: {SMALL}", run.parent), ("2 cases, 8 runs", small)):
        yield "`report`", name, *both_ways(["report", out], partial(api.report, out), repeats=1)
    grown = fill(large, load_study(many, ["seeds=300"]).design)
    name, resume = f"60 cases, {grown:,} runs", partial(api.study, many, large, ["seeds=300"])
    arguments = ["study", many, "--out", large, *sets(["seeds=300"])]
    yield "`study`, with nothing missing", name, *both_ways(arguments, resume, repeats=1)
    brief = partial(api.report, large, brief=True)
    yield "`report --brief`", name, *both_ways(["report", large, "--brief"], brief, repeats=1)


def fill(folder, design):
    """Further seeds are copies of the real runs' records. Their controllers are stand-ins, which nothing reads."""
    recorded = store.load_runs(folder)
    for case in design.cases:
        real = list(store.runs_of(case, recorded))
        for seed in range(len(real) + 1, case.seeds + 1):
            store.record(folder, real[seed % len(real)].model_copy(update={"seed": seed}), "{}")
    return sum(case.seeds for case in design.cases)


def replays(runs, file):
    for name, counts in ((SMALL, (1_000, 10_000, 100_000, 1_000_000)), (LARGE, (10_000, 100_000))):
        channels, before = api.inspect(runs[name]).inputs, None
        low, high = np.array([channel.range for channel in channels]).T
        for count in counts:
            rows = np.random.default_rng(count).integers(low, high + 1, (count, len(channels)))
            np.savetxt(file, rows, "%d", ",", header=",".join(own.name for own in channels), comments="")
            calls = [median_of(partial(seconds_of, api.replay, runs[name], given)) for given in (file, rows)]
            typed = command("replay", runs[name], file)
            times = [typed.seconds, *calls]
            cells = [*map(grown_from, before, times, strict=True)] if before else [*map(shown, times)]
            yield "" if before else name, f"{count:,}", cells[0], f"{typed.megabytes:.0f} MB", *cells[1:]
            before = times


def workers(files, unused):
    def by_command(file, count):
        return command("study", file, "--out", next(unused), "--workers", count).seconds

    def by_call(file, count):
        return seconds_of(api.study, file, next(unused), workers=count)

    for name, file in files.items():
        for label, way, measure in ((name, "Command", by_command), ("", "Python", by_call)):
            one, two = measure(file, 1), measure(file, 2)
            yield label, way, shown(one), shown(two), f"{one / two:.2f}x"


def both_ways(arguments, call, repeats=3):
    """The cells for a command and for its function. One more call comes first, and fills the caches."""
    called = median_of(partial(seconds_of, call), repeats)
    typed = [command(*arguments) for _ in range(repeats)]
    seconds, megabytes = statistics.median(own.seconds for own in typed), max(own.megabytes for own in typed)
    return shown(seconds), f"{megabytes:.0f} MB", shown(called)
