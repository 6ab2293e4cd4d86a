"""Runs a robot for one step in plain Python, to learn its state's shape and to refuse a wrong one."""

from numbers import Real
from typing import Any

import numpy as np

from ...errors import InputError
from .task import Robot, describe_exception

MAX_STATE = 100_000


def sample_state(robot: Robot) -> Any:
    p, safe = (
        robot.params,
        tuple(channel.safe * channel.scale + channel.offset for channel in robot.actuators),
    )
    try:
        state = robot.reset(0, robot.modules, 0.0, p)
        shape = _shape(state, "reset")
        sensed = robot.sense(state, state, state, p)
        result = robot.step(state, state, state, safe, p)
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"the task raised {describe_exception(error)}") from error
    if not isinstance(sensed, tuple | list | np.ndarray) or len(sensed) != len(robot.sensors):
        raise InputError(
            f"the task's sense must return a tuple of {len(robot.sensors)} values, not {sensed!r:.80}"
        )
    if not isinstance(result, tuple) or len(result) != 3 or not isinstance(result[0], type(state)):
        raise InputError(
            f"the task's step must return ({type(state).__name__}, reward, done), not {result!r:.80}"
        )
    if _shape(result[0], "step") != shape:
        raise InputError("the task's step changes the length of an array in the state")
    return state


def _shape(state: Any, function: str) -> list[int]:
    if not hasattr(state, "_fields"):
        raise InputError(f"the task's {function} must give the state as a NamedTuple, not {state!r:.80}")
    for name, value in zip(state._fields, state, strict=True):
        is_array = (
            isinstance(value, np.ndarray) and value.ndim == 1 and value.size and value.dtype == np.float64
        )
        if not (is_array or isinstance(value, Real | np.bool_)):
            raise InputError(f"the state's {name} must be a number or a flat float array, not {value!r:.80}")
    lengths = [np.size(value) for value in state]
    if sum(lengths) > MAX_STATE:
        raise InputError(f"a module's state holds at most {MAX_STATE:,} numbers, not {sum(lengths):,}")
    return lengths
