"""Stands between the engine and a robot's functions in plain Python, to name a value that is not finite."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...common.errors import InputError
from .lint import place_of
from .task import Robot


def watched(robot: Robot, on_readings: Callable[[Sequence[float]], None] = lambda _: None) -> Robot:
    """`on_readings` gets the sensors' values before they are clamped or rounded."""

    def reset(index: int, count: int, key: float, p: Any) -> Any:
        state = robot.reset(index, count, key, p)
        _require_finite(robot.reset, state._fields, state, "")
        return state

    def sense(s: Any, left: Any, right: Any, p: Any) -> Any:
        values = robot.sense(s, left, right, p)
        _require_finite(robot.sense, [own.name for own in robot.sensors], values, s)
        on_readings(tuple(values))
        return values

    def step(s: Any, left: Any, right: Any, actuators: Any, p: Any) -> Any:
        moved, reward, done = robot.step(s, left, right, actuators, p)
        _require_finite(robot.step, (*moved._fields, "the reward"), (*moved, reward), s)
        return moved, reward, done

    return replace(robot, reset=reset, sense=sense, step=step)


def _require_finite(function: Callable[..., Any], names: Sequence[str], values: Any, state: Any) -> None:
    for name, value in zip(names, values, strict=True):
        if isinstance(value, float) and math.isfinite(value):  # nearly all, and NumPy is slow on one number
            continue
        if isinstance(value, complex) or not np.isfinite(value * 1.0).all():
            origin = state and f", from {state!r:.200}"
            raise InputError(f"{place_of(function)}: {name} is not a finite number but {value}{origin}")
