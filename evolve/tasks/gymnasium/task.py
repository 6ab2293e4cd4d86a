"""A Gymnasium environment as a robot of one module, named `gymnasium:ID`."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from pydantic import Field

from ....circuit.controller import MAX_PERIOD
from ....common.errors import InputError
from ...robot.external import ExternalTask
from ...robot.task import MAX_STEPS, Scorer, SimulatedRobot
lazy from .environment import describe

Range = Annotated[list[float], Field(min_length=2, max_length=2)]
STANDARD_ERRORS = 2 * math.sqrt(
    2
)  # two, of the difference between this mean and that of as many new episodes


class Gymnasium(ExternalTask):
    extra: ClassVar[str] = "gymnasium"
    fresh_trials: ClassVar[int] = 100
    seed_advice: ClassVar[str] = (
        "call super().reset(seed=seed) in the environment's reset, and draw only from self.np_random"
    )
    range_advice: ClassVar[str] = "set task.ranges.{name} = [LOW, HIGH]"

    arguments: dict[str, Any] = Field(default_factory=dict)  # for the environment's constructor
    ranges: dict[str, Range] = Field(default_factory=dict)  # by channel
    episodes: int = Field(default=4, ge=1, le=100)  # in one evaluation
    steps: int | None = Field(default=None, ge=1, le=MAX_STEPS)
    period: float | None = Field(default=None, gt=0, le=MAX_PERIOD)
    target: float | None = None
    _robot: SimulatedRobot
    _facts: dict[str, str]

    def settled(self, argument: str, folder: Path, trusted: bool) -> Self:
        if not argument:
            raise InputError("task.name must read gymnasium:ID, such as gymnasium:CartPole-v1")
        if ":" in argument and not trusted:
            raise InputError(
                f"this controller's task {argument!r} imports a Python module, which happens only if you "
                "name it: add --set task.name=gymnasium:MODULE:ID"
            )
        robot, ranges, threshold = describe(argument, self.arguments, self.ranges, self.steps)
        facts = {"the environment's own period": repr(robot.period)} if ":" in argument else {}
        robot = replace(robot, trials=self.episodes, period=self.period or robot.period)
        target = threshold if self.target is None else self.target
        task = self.model_copy(
            update={"ranges": ranges, "steps": robot.steps, "period": robot.period, "target": target}
        )
        task._robot, task._facts = robot, facts
        return task

    def facts(self) -> dict[str, str]:
        """The stored `period` would hide a change to that of a user's environment."""
        return self._facts

    def robot(self) -> SimulatedRobot:
        return self._robot

    def recommended(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """Wide steps and early restarts, since a poor local optimum is the usual way to fail."""
        search = {"population": 24, "step_size": 3.0, "patience": 40, "population_growth": 1.0}
        return {"family": "mlp", "hidden": 8}, search | {"evaluations": 10_000}

    def solved(self, fitness: float, score: Scorer) -> bool:
        """With a margin, since the first controller to pass has usually had some luck."""
        if self.target is None or fitness < self.target:
            return False
        returns = score(self._robot)
        return bool(returns.mean() - STANDARD_ERRORS * returns.std() / math.sqrt(len(returns)) >= self.target)
