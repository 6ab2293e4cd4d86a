"""Runs a robot for a few steps in plain Python, to learn its state's shape and to refuse a wrong one."""

import copy
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from ...common.errors import InputError
from .lint import USE_THE_KEY, place_of, refuse_unrepeatable, signature_of
from .task import MAX_FIELDS, Robot, describe_exception

MAX_STATE = 100_000
_ARGUMENTS = {
    "reset": ("index", "count", "key", "p"),
    "sense": ("s", "left", "right", "p"),
    "step": ("s", "left", "right", "actuators", "p"),
    "broken": ("s", "left", "right", "p"),
}
_CURES = {
    "can't set attribute": "a state cannot be changed, so return a new one",
    "'tuple' object has no attribute": "give the Robot its params, as a NamedTuple",
    "tuple index out": "indices start at 0",
    "cannot be interpreted as an integer": "the state and the params hold floats, so write int(...)",
    "'tuple'": "the actuators are a tuple, even if there is only one: write actuators[0]",
}


class Sample(NamedTuple):
    state: Any
    readings: Any  # as `sense` gave them


def sample_step(robot: Robot) -> Sample:
    for name, arguments in _ARGUMENTS.items():
        _check_signature(robot, name, arguments)
    refuse_unrepeatable(robot.reset, robot.sense, robot.step, robot.broken)
    try:
        first, second = _first_step(robot), _first_step(robot)
    except InputError:
        raise
    except Exception as error:
        cure = next((f"; {cure}" for sign, cure in _CURES.items() if sign in str(error)), "")
        raise InputError(f"the task raised {describe_exception(error)}{cure}") from error
    for name, results in first.items():
        if not np.array_equal(np.hstack(results), np.hstack(second[name]), equal_nan=True):
            raise _refusal(
                robot,
                name,
                f"gave two results for the same arguments; keep what changes in the state, and {USE_THE_KEY}",
            )
    return Sample(first["reset"], first["sense"])


def _check_signature(robot: Robot, name: str, arguments: tuple[str, ...]) -> None:
    function = getattr(robot, name)
    if name == "broken" and function is None:
        return
    try:
        signature_of(function).bind(*arguments)
    except TypeError as error:
        raise _refusal(robot, name, f"must be a function of ({', '.join(arguments)})") from error


def _first_step(robot: Robot) -> dict[str, Any]:
    """What each function returned."""
    p, count = robot.params, len(robot.sensors)
    safe = tuple(channel.safe * channel.scale + channel.offset for channel in robot.actuators)
    state = robot.reset(0, robot.modules, 0.0, p)
    shape, start = _shape(robot, "reset", state), copy.deepcopy(state)
    sensed = copy.copy(robot.sense(state, state, state, p))
    if not isinstance(sensed, tuple | list | np.ndarray) or len(sensed) != count or not _are_numbers(*sensed):
        example = ", such as (s.x,)" if count == 1 else ", a number for each sensor"
        raise _refusal(robot, "sense", f"must return a tuple of {count} values{example}, not {sensed!r:.80}")
    result = robot.step(state, state, state, safe, p)
    if not isinstance(result, tuple) or len(result) != 3 or not isinstance(result[0], type(state)):
        raise _refusal(
            robot, "step", f"must return ({type(state).__name__}, reward, done), not {result!r:.80}"
        )
    moved, reward, done = result
    if not _are_numbers(reward, done):
        raise _refusal(
            robot, "step", f"must give a number and a bool after the state, not {result[1:]!r:.80}"
        )
    if isinstance(reward, bool) and isinstance(done, float):
        raise _refusal(robot, "step", "must give the reward before done, not after it")
    if _shape(robot, "step", moved) != shape:
        raise _refusal(robot, "step", "changes the length of an array in the state")
    return {"reset": start, "sense": sensed, "step": copy.deepcopy((*moved, reward, done))}


def _are_numbers(*values: Any) -> bool:
    return all(isinstance(value, Real | np.bool_) for value in values)


def _shape(robot: Robot, function: str, state: Any) -> list[int]:
    if not (isinstance(state, tuple) and hasattr(state, "_fields") and state):
        raise _refusal(robot, function, f"must give the state as a NamedTuple, not {state!r:.80}")
    for name, value in zip(state._fields, state, strict=True):  # type: ignore[attr-defined]
        is_array = (
            isinstance(value, np.ndarray) and value.ndim == 1 and value.size and value.dtype == np.float64
        )
        if not (is_array or _are_numbers(value)):
            raise _refusal(
                robot,
                function,
                f"must give the state's {name} as a number or a flat float array, not {value!r:.80}",
            )
    if len(state) > MAX_FIELDS:
        raise InputError(
            f"a state has at most {MAX_FIELDS} fields, not {len(state):,}; put the rest in an array"
        )
    lengths = [np.size(value) for value in state]
    if sum(lengths) > MAX_STATE:
        raise InputError(f"a module's state holds at most {MAX_STATE:,} numbers, not {sum(lengths):,}")
    return lengths


def _refusal(robot: Robot, function: str, complaint: str) -> InputError:
    place = place_of(getattr(robot, function))
    return InputError(f"{place}{': ' if place else ''}the task's {function} {complaint}")
