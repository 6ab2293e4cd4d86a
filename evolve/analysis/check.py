"""Looks for the usual mistakes in a task, by driving it in plain Python and then compiled."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...circuit.channels import Interface
from ...circuit.controller import LEAST_PERIOD
from ...common.errors import InputError
from ..engine.episode import Episode
from ..engine.physics.base import Physics
from ..engine.physics.choose import physics_of
from ..engine.preflight import refuse_unrepeatable_episodes
from ..experiment.experiment import Experiment, ExperimentLike, load_experiment
from ..experiment.scenario import Scenario
from ..experiment.user_classes import names_a_file
from ..robot.dry_run import sample_step
from ..robot.lint import UnrepeatableError, place_of, slow_spots
from ..robot.task import Body, Robot
from ..robot.watch import watched
from ..run.evolution import Evolution

MODULE_STEPS = 4000  # of one episode, at most
OFTEN = 0.01  # a sensor that is out of range in a larger share of its readings is a mistake
# Actuators are held at one value, or draw a new one after this many steps.
_DRIVES: tuple[str | int, ...] = ("idle", "lowest", "highest", 5)
_FURTHER_DRIVES = (1, 2, 3, 4, 7, 10, 20, 50)


@dataclass(frozen=True)
class Finding:
    severity: Literal["mistake", "warning"]
    message: str  # the place, where there is one, and the cause


@dataclass(frozen=True)
class CheckResult:
    passed: bool  # no mistakes; there may be warnings
    findings: tuple[Finding, ...]


class _Run(NamedTuple):
    key: float
    drive: str | int
    rows: NDArray[np.float64]  # for each step: the modules' states and inputs, and the score
    ended: bool


def check(experiment: ExperimentLike, overrides: Sequence[str] = ()) -> CheckResult:
    """An experiment that cannot be loaded at all raises `InputError`, as it does everywhere."""
    try:
        loaded = load_experiment(experiment, overrides)
    except InputError as error:
        if not isinstance(cause := error.__cause__ or error, UnrepeatableError):
            raise
        return CheckResult(False, (Finding("mistake", str(cause)),))
    findings: list[Finding] = []
    try:
        # What NumPy would warn of is reported with its place, and a task's prints are no part of the result.
        with np.errstate(all="ignore"), redirect_stdout(sys.stderr):
            for finding in _findings(loaded, load_experiment(experiment, overrides).scenario):
                findings.append(finding)
    except InputError as error:
        findings.append(Finding("mistake", str(error)))
    ordered = sorted(dict.fromkeys(findings), key=lambda finding: finding.severity)
    return CheckResult(all(finding.severity == "warning" for finding in ordered), tuple(ordered))


def _findings(experiment: Experiment, reloaded: Scenario) -> Iterator[Finding]:
    scenario = experiment.scenario
    robot = scenario.robot()
    readings: list[Sequence[float]] = []
    if robot.period < LEAST_PERIOD:
        yield Finding(
            "mistake",
            f"the period is {robot.period:g} s, but exported code and boards count it in whole microseconds; "
            "give the seconds from one control step to the next",
        )
    if isinstance(robot, Robot):
        sample_step(robot)
    observed = watched(robot, readings.append) if isinstance(robot, Robot) else robot
    plain = physics_of(observed, scenario.reality, compiled=False)
    keys = (2718281828.0, 314159265.0) if robot.random else (0.0, robot.trials - 1.0)
    runs = [_run(plain, key, drive) for key in dict.fromkeys(keys) for drive in _DRIVES]
    for drive in _FURTHER_DRIVES:
        if _is_constant(runs):
            runs.append(_run(plain, keys[drive % 2], drive))
    if isinstance(robot, Robot):
        yield from _strays(robot, readings, names_a_file(scenario.task_name))
    if all(np.isnan(run.rows[-1, -1]) for run in runs):
        raise InputError(f"no episode gets a score: {plain.void_cause or 'the reward is not finite'}")
    refuse_unrepeatable_episodes(plain, scenario.task)
    yield from _constant_fitness(robot, runs)
    again = physics_of(reloaded.robot(), scenario.reality, compiled=False)
    if difference := _difference(again, runs[-1:], 0.0):
        raise InputError(f"the same trial went two ways {difference}; {scenario.task.seed_advice}")
    if isinstance(robot, Robot) and scenario.engine == "compiled":
        for place, cause in slow_spots(robot.sense, robot.step, robot.broken):
            yield Finding("warning", f"{place}: {cause}")
        if difference := _difference(scenario.physics(robot), runs, 1e-9):
            raise InputError(
                f"{place_of(robot.step)}: plain Python and compiled code differ {difference}; "
                "the usual cause is whole numbers, which have 64 bits when compiled and make 2 ** -1 zero"
            )
    evolution = Evolution(experiment, threads=1)
    evolution.refuse_mistakes()
    evolution.advance()  # the family and the search must suit the robot too


def _run(physics: Physics, key: float, drive: str | int) -> _Run:
    robot = physics.robot
    interface = Interface.of(robot.sensors, robot.actuators, robot.messages)
    safe, low, high = np.array([(channel.safe, *channel.range) for channel in interface.outputs]).T
    outputs = low if drive == "lowest" else high if drive == "highest" else safe
    rng = np.random.default_rng(drive if isinstance(drive, int) else 0)
    episode, rows = Episode(physics, interface, key, key), []
    while True:
        states = episode.states if isinstance(robot, Robot) else []
        values = [value for state in states for value in state]
        rows.append(np.concatenate([*values, episode.inputs, episode.fitness], axis=None))
        if episode.done or episode.steps * robot.modules >= MODULE_STEPS:
            return _Run(key, drive, np.array(rows), episode.done)
        if isinstance(drive, int) and episode.steps % drive == 0:
            outputs = rng.integers(low, high + 1, (robot.modules, len(low)))
        episode.advance(outputs)


def _difference(physics: Physics, runs: Sequence[_Run], rounding: float) -> str | None:
    """Only an episode's first difference counts, since an unstable robot magnifies even a rounding error."""
    for run in runs:
        other = _run(physics, run.key, run.drive)
        if np.array_equal(run.rows, other.rows, equal_nan=True):
            continue
        for step, (ours, theirs) in enumerate(zip(run.rows, other.rows, strict=False)):
            if np.array_equal(ours, theirs, equal_nan=True):
                continue
            apart = ~np.isclose(ours, theirs, rounding, rounding, equal_nan=True)
            if not apart.any():
                break
            column = int(apart.argmax())
            name = _column_names(physics.robot)[column]
            return f"after {step} steps: {name} is {ours[column]:.9g}, then {theirs[column]:.9g}"
        else:
            if len(run.rows) != len(other.rows):
                return f"in length: {len(run.rows) - 1} steps, then {len(other.rows) - 1}"
    return None


def _column_names(robot: Body) -> list[str]:
    state = sample_step(robot).state._asdict() if isinstance(robot, Robot) else {}
    fields = [f"the state's {name}" for name, value in state.items() for _ in range(np.size(value))]
    inputs = Interface.of(robot.sensors, robot.actuators, robot.messages).inputs
    return [*fields * robot.modules, *[f"the raw {own.name}" for own in inputs] * robot.modules, "the score"]


def _is_constant(runs: Sequence[_Run]) -> bool:
    return len({(run.key, run.rows[-1, -1]) for run in runs}) == len({run.key for run in runs})


def _constant_fitness(robot: Body, runs: Sequence[_Run]) -> Iterator[Finding]:
    if _is_constant(runs):
        place = f"{place_of(robot.step)}: " if isinstance(robot, Robot) else ""
        yield Finding(
            "mistake" if all(run.ended for run in runs) else "warning",
            f"{place}the fitness is {runs[0].rows[-1, -1]:.6g} after {len(runs[0].rows) - 1:,} step(s) whether the "
            "actuators idle, push or move at random, so evolution has nothing to follow; look at reward and done",
        )


def _strays(robot: Robot, readings: Sequence[Sequence[float]], is_users: bool) -> Iterator[Finding]:
    """The built-in tasks' sensors saturate by design."""
    for sensor, values in zip(robot.sensors, np.array(readings, float).T, strict=True):
        low, high = (raw * sensor.scale + sensor.offset for raw in sensor.range)
        excess = np.maximum(low - values, values - high)
        if share := float(np.mean(excess > sensor.scale)):
            yield Finding(
                "mistake" if is_users and share > OFTEN else "warning",
                f"{place_of(robot.sense)}: sensor {sensor.name!r} leaves its range of {low:.4g} to "
                f"{high:.4g} in {100 * share:.3g}% of readings, and reaches {values[excess.argmax()]:.4g}; widen "
                "the range, end the episode sooner, or clip it in sense if the real one saturates",
            )
