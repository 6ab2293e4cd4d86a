"""The three fitnesses of pole balancing, as a robot's `reset` and `step`, for any number of carts."""

from collections import namedtuple
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from .cart import Cart

SOLVED_STEPS, DAMPING_STEPS, WINDOW = 100_000, 1000, 100
TIME_WEIGHT, CALM_WEIGHT = 0.1, 0.9 * 0.75
LEAST_UNREST = 1e-9  # keeps the fitness of a cart at perfect rest finite

Functions = tuple[Callable[..., Any], Callable[..., Any]]


class Params(NamedTuple):
    start_angle: float


class Plant(NamedTuple):
    """One or more carts, whose values lie one after the other in a flat tuple."""

    fields: tuple[str, ...]
    start: Callable[[float, Params], Cart]  # from a trial's key
    advance: Callable[[Cart, tuple[float, ...]], tuple[Cart, bool]]  # from the forces
    unrest: Callable[[Cart], float]


def _state_type(*fields: str) -> Any:
    return namedtuple("Poles", fields)


@cache
def standard(plant: Plant) -> Functions:
    """The number of steps survived."""
    fields, start, advance, _ = plant
    state, size = _state_type(*fields), len(fields)

    def reset(index: int, count: int, key: float, p: Params) -> Any:
        return state(*start(key, p))

    def step(s: Any, left: Any, right: Any, forces: tuple[float, ...], p: Params) -> tuple[Any, float, bool]:
        carts, failed = advance(s[:size], forces)
        return state(*carts), 0.0 if failed else 1.0, failed

    return reset, step


@cache
def gruau_damping(plant: Plant) -> Functions:
    """A little for each step survived, and at the end more for the calm of the last 100 of them."""
    fields, start, advance, unrest = plant
    state, size = _state_type(*fields, "survived", "recent_unrest"), len(fields)

    def reset(index: int, count: int, key: float, p: Params) -> Any:
        return state(*start(key, p), 0.0, np.zeros(WINDOW))

    def step(s: Any, left: Any, right: Any, forces: tuple[float, ...], p: Params) -> tuple[Any, float, bool]:
        carts, failed = advance(s[:size], forces)
        survived, reward = s.survived, 0.0
        if not failed:
            s.recent_unrest[int(survived) % WINDOW] = unrest(carts)
            survived += 1
        done = failed or survived >= DAMPING_STEPS
        if done:
            reward = TIME_WEIGHT * (survived / DAMPING_STEPS)
            if survived >= WINDOW:
                reward += CALM_WEIGHT / max(s.recent_unrest.sum(), LEAST_UNREST)
        return state(*carts, survived, s.recent_unrest), reward, done

    return reset, step


@cache
def sher_damping(plant: Plant) -> Functions:
    """Like Gruau's, but paid at every step, for the calm just before it."""
    fields, start, advance, unrest = plant
    state, size = _state_type(*fields, "steps"), len(fields)

    def reset(index: int, count: int, key: float, p: Params) -> Any:
        return state(*start(key, p), 0.0)

    def step(s: Any, left: Any, right: Any, forces: tuple[float, ...], p: Params) -> tuple[Any, float, bool]:
        carts, failed = advance(s[:size], forces)
        steps = s.steps + 1
        calm = CALM_WEIGHT / max(unrest(s[:size]), LEAST_UNREST) if steps >= WINDOW else 0.0
        return state(*carts, steps), 0.0 if failed else TIME_WEIGHT / DAMPING_STEPS * steps + calm, failed

    return reset, step
