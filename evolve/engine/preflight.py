"""Refuses a task whose scores would mean nothing, before any budget is spent on it."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

import numpy as np
from numpy.typing import NDArray

from ...common.errors import InputError
from ..robot.task import Task
from .episode import Episode
from .physics.base import Physics
from .probes import PROBE_STEPS, PROBES, Probe, Prober

_THOROUGH_STEPS = 4000
_MODULE_STEPS = 20_000  # of one episode, in which a sensor gets its chance to move
# Further commands for a sensor that has not moved yet, some of them held for long.
_FURTHER_PROBES = (*PROBES, *(Probe(3.0 + key, 1.0, hold) for key, hold in enumerate((50, 200, 10**7) * 2)))
_FEWEST_LEVELS = 16  # a channel with fewer is a switch or a counter, and rounds on purpose
_STEADY_SHARE = 0.01  # a value that changes by less than this share of itself is simply constant
_NOISE, _SIMULATOR_NOISE = 1e-9, 1e-3  # smaller changes are rounding errors, or a contact solver's


def refuse_unrepeatable_episodes(physics: Physics, task: Task, thorough: bool = False) -> None:
    """Compiled code has no state but the episode's. Plain Python can keep some anywhere."""
    if physics.is_compiled:
        return
    first, second = Prober(physics), Prober(physics)
    probe, other = PROBES[2], PROBES[1]
    most = max(PROBE_STEPS, _THOROUGH_STEPS // physics.robot.modules * thorough)
    if first.trace(first.steps(probe, most)) != second.trace(second.steps(probe, most)):
        raise InputError(f"the same trial went two ways, so no score could be repeated; {task.seed_advice}")
    fresh = Prober(physics)
    alone = fresh.trace(fresh.steps(probe))
    first.trace(first.steps(other))
    if first.trace(first.steps(probe)) != alone:
        raise InputError(
            "the same trial went two ways after an earlier episode, so the task carries state over; "
            "reset must set all of it, and running statistics such as NormalizeObservation's are not exported"
        )
    if first.trace(_in_turns(first.steps(probe), second.steps(other))) != alone:
        raise InputError(
            "the same trial went two ways beside another episode, so they have shared state, such as one "
            "global simulator; keep it in the state, or give each simulation an object of its own"
        )


def _in_turns(steps: Iterator[Episode], others: Iterator[Episode]) -> Iterator[Episode]:
    return (episode for episode, _ in zip_longest(steps, others) if episode)


def refuse_blind_sensors(physics: Physics, task: Task) -> None:
    """A sensor is blind if its value changes in whole episodes, but never by enough to change its raw reading."""
    prober, sensors = Prober(physics), physics.robot.sensors
    shift, scale, levels = np.array([(own.offset, own.scale, own.high - own.low) for own in sensors]).T
    noise = _NOISE if physics.state_words(0) else np.minimum(_SIMULATOR_NOISE, _STEADY_SHARE * scale)
    for probes, steps in (
        (PROBES[1:], PROBE_STEPS // 2),
        (_FURTHER_PROBES, _MODULE_STEPS // physics.robot.modules),
    ):
        least, most, share_seen = _extremes(prober, probes, steps)
        with np.errstate(invalid="ignore"):
            moves = most - least > np.maximum(noise, _STEADY_SHARE * np.maximum(-least, most))
            is_stuck = np.rint((least - shift) / scale) == np.rint((most - shift) / scale)
        if not (blind := np.flatnonzero(moves & is_stuck & (levels >= _FEWEST_LEVELS))).size:
            return
    # Where episodes were cut short, a steady drift might have reached the next raw value later.
    for index in blind[(most - least)[blind] < share_seen * scale[blind]].tolist():
        raise InputError(
            f"the sensor {sensors[index].name!r} stays between {least[index]:.4g} and {most[index]:.4g}, but its "
            f"range is so wide that one raw step is {scale[index]:.4g}, so a controller would read a constant; "
            + task.range_advice.format(name=sensors[index].name)
        )


def _extremes(
    prober: Prober, probes: Sequence[Probe], steps: int
) -> tuple[NDArray[np.float64], NDArray[np.float64], float]:
    """Each sensor's least and greatest value, and the least share of an episode that was seen."""
    least, most, share_seen = np.array(np.inf), np.array(-np.inf), 1.0
    for probe in probes:
        readings = np.vstack([episode.readings for episode in prober.steps(probe, steps)])
        least, most = np.fmin(least, np.fmin.reduce(readings)), np.fmax(most, np.fmax.reduce(readings))
        share_seen = share_seen if prober.episode.done else steps / prober.robot.steps
    return least, most, share_seen
