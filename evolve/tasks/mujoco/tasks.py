"""The `[task]` tables of a user's own MuJoCo model: under one central controller, or as a chain of modules."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self, cast

from pydantic import Field, field_validator, model_validator

from ....circuit.controller import MAX_PERIOD
from ....common.errors import InputError
from ...robot.external import ExternalTask
from ...robot.task import MAX_MODULES, Body, SimulatedRobot, Simulation, Task
lazy from ...robot.locomotion import summary
lazy from .central import CentralRig, CentralWorld
lazy from .central_robot import Mission, central_robot
lazy from .chain import chain_robot
lazy from .probe import require_a_scorable_body
lazy from .source import compile_spec, files_of, load_spec
lazy from .stand_in import stand_in
lazy from .world import MujocoRobot

Seconds = Annotated[float, Field(gt=0, le=3600)]
Period = Annotated[float, Field(gt=0, le=MAX_PERIOD)]
Simulator = Literal["auto", "mujoco"]
TRAVELLING_SECONDS, STEERED_SECONDS = 20.0, 6.0


class _MujocoTask(ExternalTask):
    extra: ClassVar[str] = "mujoco"


class ChainTask(_MujocoTask):
    seconds: Seconds = TRAVELLING_SECONDS
    period: Period = 0.05
    messages: int = Field(default=1, ge=0, le=16)  # values sent to each neighbour
    # A chain has one choice of each, so these stay out of its stored table.
    goal: Literal["forward"] = Field(default="forward", exclude=True)
    control: Literal["modular"] = Field(default="modular", exclude=True)
    simulator: Simulator = Field(default="auto", exclude=True)

    def stand_in(self) -> Body | str | None:
        return "a chain of modules" if self.simulator == "auto" else None

    @model_validator(mode="before")
    @classmethod
    def _refuse_central_keys(cls, table: dict[str, Any]) -> dict[str, Any]:
        asked: list[str] = [key for key in ("feedback", "top_speed", "top_turn") if key in table]
        asked += [
            key for key, only in (("goal", "forward"), ("control", "modular")) if table.get(key, only) != only
        ]
        if asked:
            raise ValueError(
                f"{asked[0]} = {table[asked[0]]!r} does not apply to a chain of modules; "
                'for one central controller, use name = "mujoco" without joints'
            )
        return table

    def recommended(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """There is no clock among the sensors, so the rhythm has to come from a recurrent network."""
        search = {"population": 24, "step_size": 1.0, "evaluations": 1440}
        return {"family": "rnn", "hidden": 4, "change_gain": 4}, search


class MujocoFile(_MujocoTask):
    file: str
    min_height: float | None = None  # of the centre of mass; below it the episode ends
    # The start; by default the one named home, or else the first. Unset, it stays out of the stored table.
    keyframe: str | None = Field(default=None, exclude_if=lambda name: name is None)
    _path: Path

    @classmethod
    def form_for(cls, table: Mapping[str, Any]) -> type[Task]:
        return ChainFile if "joints" in table else CentralFile

    def settled(self, argument: str, folder: Path, trusted: bool) -> Self:
        """A model is data, so a stored controller may name one."""
        self._path = folder / self.file
        if not self._path.is_file():
            raise InputError(
                f"task.file: there is no file {self._path}; give its place with --set task.file=PATH"
            )
        return self

    def files(self) -> list[Path]:
        """The model first, then every file that it reads."""
        return files_of(self._path)


class ChainFile(MujocoFile, ChainTask):
    joints: list[Annotated[list[str], Field(min_length=1)]] = Field(min_length=1, max_length=MAX_MODULES)
    sensors: list[list[str]] = Field(default_factory=list)
    _as_in_0_2: bool = False

    def as_in_0_2(self) -> Self:
        task = self.model_copy()
        task._as_in_0_2 = True
        return task

    def robot(self) -> SimulatedRobot:
        robot = chain_robot(
            compile_spec(load_spec(self._path), str(self._path)),
            self.joints,
            self.sensors,
            messages=self.messages,
            period=self.period,
            seconds=self.seconds,
            min_height=self.min_height,
            keyframe=self.keyframe,
        )
        if self._as_in_0_2:
            return replace(robot, simulation=replace(robot.rig, keyframe=None, scales_only_forcerange=True))
        require_a_scorable_body(robot.rig)
        return robot


class CentralFile(MujocoFile):
    goal: Literal["forward", "turn", "steer"] = "forward"
    top_speed: float = Field(default=0.2, gt=0, le=100)  # m/s
    top_turn: float = Field(default=1.0, gt=0, le=20)  # rad/s
    feedback: list[Literal["angles", "imu"]] | None = None  # by default, what the model reports
    sensors: list[str] = Field(default_factory=list)  # further ones of the model
    seconds: Seconds = Field(
        default_factory=lambda keys: STEERED_SECONDS if keys["goal"] == "steer" else TRAVELLING_SECONDS
    )
    period: Period | None = None  # by default, the multiple of the timestep nearest to a servo's frame
    control: Literal["central"] = "central"
    simulator: Simulator = "auto"
    _robot: MujocoRobot | None = None
    selects_in_rounds: ClassVar[bool] = True

    @field_validator("control", mode="before")
    @classmethod
    def _refuse_modular(cls, control: Any) -> Any:
        if control == "modular":
            raise ValueError(
                "a copy of the controller in each module needs a chain of them, listed in task.joints"
            )
        return control

    @field_validator("sensors", mode="before")
    @classmethod
    def _take_one_module(cls, sensors: Any) -> Any:
        """A chain lists them module by module, and a central controller is one module."""
        is_nested = isinstance(sensors, list) and len(sensors) == 1 and isinstance(sensors[0], list)
        return sensors[0] if is_nested else sensors

    def recommended(self) -> tuple[dict[str, Any], dict[str, Any]]:
        return {"family": "cpg"}, {}

    def recommended_reality(self) -> dict[str, Any]:
        spreads = {"mass": 0.1, "friction": 0.2, "strength": 0.1}
        return {"vary_params": spreads, "delay_jitter": 1, "trials": 6 if self.goal == "steer" else 2}

    @property
    def fresh_trials(self) -> int:
        return 32 if self.goal == "steer" else 16

    def stand_in(self) -> Body | str | None:
        robot = self.robot()
        return stand_in(robot, cast("CentralRig", robot.rig)) if self.simulator == "auto" else None

    def measured(self, simulations: Sequence[Simulation]) -> dict[str, float]:
        return summary([cast("CentralWorld", own).total for own in simulations])

    def robot(self) -> MujocoRobot:
        if self._robot is None:
            mission = Mission(**{key: getattr(self, key) for key in Mission._fields})
            self._robot = central_robot(self._path, mission)
        return self._robot
