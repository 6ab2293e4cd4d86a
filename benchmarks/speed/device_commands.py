"""`export`, `build`, `hil` and `run`, as typed in a shell and as calls of `evoflash.api` in a running Python."""

import itertools
import os
import statistics
from dataclasses import replace
from functools import partial
from typing import NamedTuple
from unittest import mock

from clock import (
    EXAMPLES,
    TIME_FOR_TEN_TIMES,
    command,
    grown_from,
    judged,
    median_of,
    scratch,
    seconds_of,
    sets,
    shown,
    table,
)

from evoflash import api

EXPORT_SECONDS, BUILD_SECONDS, FLAT_MEMORY = 1, 2, 1.05
PENDULUMS = EXAMPLES / "pendulums.toml"
THREE_CARTS = ["task.modules=3", "search.evaluations=300"]
RUNS = {
    "MLP": ["search.evaluations=2000"],
    "C-MLP, folded": [*THREE_CARTS, "controller.family=c-mlp"],
    "NEAT": ["task.modules=3", "search.evaluations=3000", "controller.family=neat"],
    "ESN, 100 units": [*THREE_CARTS, "controller.family=esn"],
    "ESN, 300 units": [*THREE_CARTS, "controller.family=esn", "controller.units=300"],
}
SMALL, FOLDED, GRAPH, LARGE, _ = RUNS
TARGETS = ("c", "micropython", "arduino")
EMULATED = ("microbit", "stm32f405", "uno", "micropython")
BOARDS = (*EMULATED, "arduino")


class Validation(NamedTuple):
    steps: int
    times: tuple[float, float]  # of the command and of the call
    megabytes: float


def report():
    with scratch() as folder:
        unused = (folder / str(number) for number in itertools.count())
        files = {name: api.evolve(PENDULUMS, next(unused), keys).path for name, keys in RUNS.items()}
        table(
            f"Export: command / Python call (target: {EXPORT_SECONDS} s)",
            ["Controller", *(f"`{target}`" for target in TARGETS)],
            exports(files, unused),
        )
        table(
            f"Build: command / Python call (target: {BUILD_SECONDS} s, warm)",
            ["Controller", *(f"`{board}`" for board in BOARDS)],
            builds(files, unused),
        )
        table(
            f"Validation on emulated boards, build included (target: ten times the steps in at most "
            f"{TIME_FOR_TEN_TIMES}x the time, with flat memory)",
            ["Controller", "Boards", "Steps", "Command", "Its memory", "Python call"],
            validations(files, folder / "taskless.json"),
        )
        table(
            "`run`, from the experiment to the verdict",
            ["Experiment", "Command", "Of which evolution", "Python call"],
            whole_runs(unused),
        )


def exports(files, unused):
    def cell(file, target):
        called = median_of(lambda: seconds_of(api.export, file, next(unused), target=target))
        typed = [command("export", file, "--target", target, "--out", next(unused)).seconds for _ in range(3)]
        return pair(statistics.median(typed), called, EXPORT_SECONDS)

    for name, file in files.items():
        yield name, *(cell(file, target) for target in TARGETS)
    cold = command("export", files[FOLDED], "--out", next(unused), EVOFLASH_CACHE=str(next(unused))).seconds
    yield f"{FOLDED}, empty cache", judged(shown(cold), cold <= EXPORT_SECONDS), "", ""


def builds(files, unused):
    def by_command(file, board):
        return command("build", file, "--board", board, "--out", next(unused)).seconds

    def by_call(file, board):
        return seconds_of(api.build, file, next(unused), board=board)

    def warm(file, board):
        try:
            called = median_of(partial(by_call, file, board), repeats=1)
        except api.InputError as error:
            if "does not fit" not in str(error):
                raise
            return "does not fit"
        return pair(by_command(file, board), called, BUILD_SECONDS)

    def cold(measure, board):
        with mock.patch.dict(os.environ, EVOFLASH_CACHE=str(next(unused))):  # zig's cache is in there too
            return shown(measure(files[SMALL], board))

    for name, file in files.items():
        yield name, *(warm(file, board) for board in BOARDS)
    yield f"{SMALL}, empty cache", *(f"{cold(by_command, own)} / {cold(by_call, own)}" for own in BOARDS)


def validations(files, taskless):
    """In brackets, the growth from the row above."""

    def row(name, file, board, modules=1, soak=0, before=None):
        ports = [f"emulate:{board}"] * modules
        options = [word for port in ports for word in ("--port", port)]
        typed = command("hil", file, *options, "--soak", soak, "--json")
        times = typed.seconds, seconds_of(api.hil, file, ports=ports, soak=soak)
        cells, memory = [*map(shown, times)], f"{typed.megabytes:.0f} MB"
        if before:
            cells = [*map(grown_from, before.times, times, strict=True)]
            memory = judged(memory, typed.megabytes <= FLAT_MEMORY * before.megabytes)
        yield name, f"{modules} `{board}`", f"{typed.json['steps']:,}", cells[0], memory, cells[1]
        return Validation(typed.json["steps"], times, typed.megabytes)

    short = yield from row(SMALL, files[SMALL], "microbit")
    yield from row(SMALL, files[SMALL], "microbit", soak=9 * short.steps, before=short)
    for board in EMULATED[1:]:
        yield from row(SMALL, files[SMALL], board)
    yield from row(f"{LARGE}, 3 carts", files[LARGE], "microbit", modules=3)
    replace(api.Controller.load(files[GRAPH]), experiment={}).save(taskless)  # no track holds ten carts
    alone = yield from row(f"{GRAPH}, with no task", taskless, "microbit")
    yield from row(f"{GRAPH}, with no task", taskless, "microbit", modules=10, before=alone)


def whole_runs(unused):
    for name, keys in (
        ("`examples/pendulums.toml`", []),
        (f"{LARGE}, 3 carts, 300 evaluations", RUNS[LARGE]),
    ):
        called = seconds_of(api.run, PENDULUMS, next(unused), keys)
        typed = command("run", PENDULUMS, "--out", next(unused), *sets(keys), "--json")
        yield name, shown(typed.seconds), shown(typed.json["seconds"]), shown(called)


def pair(typed, called, target):
    return f"{judged(shown(typed), typed <= target)} / {judged(shown(called), called <= target)}"
