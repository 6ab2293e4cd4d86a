"""Double pole balancing: one force keeps a long and a short pole upright on a cart."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import model_validator
lazy from matplotlib.axes import Axes

from ....circuit.channels import Channel
from ...robot.channels import analog
from ...robot.task import Robot, Scorer, Task
from . import scoring
from .cart import FIELDS, MAX_FORCE, MODELS, PERIOD, Advance, Cart, draw_cart, unrest
from .scoring import DAMPING_STEPS, SOLVED_STEPS, TIME_WEIGHT, Params, Plant

UNITS = ("m", "m/s", "rad", "rad/s", "rad", "rad/s")
TRACK_SPACING = 1.35
# The generalisation test starts from every combination of five shares of these four limits.
START_LIMITS, START_SHARES = (2.16, 1.35, 0.06283152, 0.15009752), (-0.9, -0.5, 0.0, 0.5, 0.9)
STARTS, STARTS_TO_PASS = 625, 200


@cache
def sense_function(size: int, velocities: bool) -> Callable[..., Any]:
    stride = 1 if velocities else 2

    def sense(s: Any, left: Any, right: Any, p: Params) -> Any:
        return s[0:size:stride]

    return sense


class PoleBalancing(Task):
    """What the tasks with one and with several carts share."""

    prefixes: ClassVar[tuple[str, ...]]  # of each cart's channel names

    physics: Literal["gomez", "sher"] = "gomez"
    velocities: bool = True
    fitness: Literal["standard", "damping"] = "standard"

    @model_validator(mode="before")
    @classmethod
    def _sher_damps_by_default(cls, data: dict[str, Any]) -> dict[str, Any]:
        sher = data.get("physics", cls.model_fields["physics"].default) == "sher"
        return {"fitness": "damping", **data} if sher else data

    @abstractmethod
    def plant(self) -> Plant: ...

    def robot(self) -> Robot:
        if self.fitness == "standard":
            return self._robot(scoring.standard(self.plant()), SOLVED_STEPS)
        if self.physics == "sher":
            return self._robot(scoring.sher_damping(self.plant()), SOLVED_STEPS)
        return self._robot(scoring.gruau_damping(self.plant()), DAMPING_STEPS)

    def recommended(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """Near upright the plant is linear and symmetric, so one unbiased unit for each force is enough."""
        family = {"family": "mlp"} if self.velocities else {"family": "rnn", "change_gain": 16}
        return {**family, "hidden": 0, "bias": False}, {"patience": 30}

    def solved(self, fitness: float, score: Scorer) -> bool:
        if self.fitness == "standard":
            return fitness >= SOLVED_STEPS
        # A damping fitness only hints at the time survived. Below this, the episode surely ended early.
        time_paid = SOLVED_STEPS**2 / 2 / DAMPING_STEPS if self.physics == "sher" else 1
        if fitness < TIME_WEIGHT * time_paid or not self.generalises(score):
            return False
        return bool(score(self._robot(scoring.standard(self.plant()), SOLVED_STEPS))[0] >= SOLVED_STEPS)

    def generalises(self, score: Scorer) -> bool:
        return True

    def draw(self, axes: Axes, states: Sequence[Any]) -> None:
        carts, size = len(self.prefixes), len(FIELDS)
        axes.set(xlim=(-2.8, 2.8), ylim=(-1.4, 1.4))
        for index in range(carts):
            draw_cart(axes, states[0][index * size :], (carts / 2 - 1 - index) * TRACK_SPACING + 0.05)

    def _robot(self, functions: scoring.Functions, steps: int) -> Robot:
        sensors, forces = self._channels()
        return Robot(
            sensors=sensors,
            actuators=forces,
            period=PERIOD,
            steps=steps,
            params=Params(MODELS[self.physics].start_angle),
            reset=functions[0],
            sense=sense_function(len(self.plant().fields), self.velocities),
            step=functions[1],
        )

    def _channels(self) -> tuple[list[Channel], list[Channel]]:
        kinds = list(zip(FIELDS, MODELS[self.physics].sensor_limits, UNITS, strict=True))
        sensors = [
            analog(prefix + name, -limit, limit, unit, group="state")
            for prefix in self.prefixes
            for name, limit, unit in kinds[:: 1 if self.velocities else 2]
        ]
        return sensors, [analog(f"{prefix}force", -MAX_FORCE, MAX_FORCE, "N") for prefix in self.prefixes]


def tilted_start(key: float, p: Params) -> Cart:
    return 0.0, 0.0, p.start_angle, 0.0, 0.0, 0.0


def grid_value(key: float, index: int) -> float:
    """The key's four digits in base 5 choose the shares."""
    return START_LIMITS[index] * START_SHARES[int(key) // 5**index % 5]


def grid_start(key: float, p: Params) -> Cart:
    return grid_value(key, 0), grid_value(key, 1), grid_value(key, 2), grid_value(key, 3), 0.0, 0.0


@cache
def one_cart(advance: Advance) -> Plant:
    def advance_one(cart: Cart, forces: tuple[float, ...]) -> tuple[Cart, bool]:
        return advance(cart, forces[0])

    return Plant(FIELDS, tilted_start, advance_one, unrest)


class DoublePole(PoleBalancing):
    prefixes: ClassVar[tuple[str, ...]] = ("",)

    def plant(self) -> Plant:
        return one_cart(MODELS[self.physics].advance)

    def generalisation_robot(self) -> Robot:
        """Scores the steps survived, of 1,000, from each of the 625 starts."""
        functions = scoring.standard(self.plant()._replace(start=grid_start))
        return replace(self._robot(functions, DAMPING_STEPS), trials=STARTS)

    def generalises(self, score: Scorer) -> bool:
        """Sher's task has no such test."""
        if self.physics == "sher":
            return True
        return bool(np.sum(score(self.generalisation_robot()) >= DAMPING_STEPS) >= STARTS_TO_PASS)
