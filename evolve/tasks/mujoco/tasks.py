"""Modular bodies in MuJoCo: a chain of servo hinges, and the user's own model."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self, cast

from pydantic import Field
lazy from matplotlib.axes import Axes

from ....circuit.controller import MAX_PERIOD
from ....common.errors import InputError
from ...robot.external import ExternalTask
from ...robot.task import MAX_MODULES, SimulatedRobot
from .drawing import Shape, draw_shapes
lazy from .model import Rig, robot_of
lazy from .probe import require_a_scorable_body
lazy from .source import compile_model, files_of

MODULE_LENGTH, MODULE_MASS, RADIUS = 0.08, 0.08, 0.015  # m, kg, m
STALL_TORQUE, FREE_SPEED, STIFFNESS, ROTOR_INERTIA = 0.2, 5.0, 1.0, 5e-4  # N m, rad/s, N m/rad, kg m^2
MAX_ANGLE, FRICTION = 1.0, 0.8
FEWEST_FOR_A_WAVE = 3
_COLOURS = ("0.17 0.63 0.17 1", "0.6 0.8 0.3 1")


class _Crawler(ExternalTask):
    extra: ClassVar[str] = "mujoco"

    seconds: float = Field(default=20.0, gt=0, le=3600)
    period: float = Field(default=0.05, gt=0, le=MAX_PERIOD)
    messages: int = Field(default=1, ge=0, le=16)  # values sent to each neighbour

    def recommended(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """There is no clock among the sensors, so the rhythm has to come from a recurrent network."""
        search = {"population": 24, "step_size": 1.0, "evaluations": 1440}
        return {"family": "rnn", "hidden": 4, "change_gain": 4}, search

    def draw(self, axes: Axes, states: Sequence[Shape]) -> None:
        draw_shapes(axes, states)


class Caterpillar(_Crawler):
    modules: int = Field(default=5, ge=1, le=MAX_MODULES)
    timestep: float = Field(default=0.005, ge=1e-5, le=0.01)
    train_shorter: bool = True  # a gait evolved at one length often stalls with a module less

    def companions(self) -> list[SimulatedRobot]:
        if not self.train_shorter or self.modules <= FEWEST_FOR_A_WAVE:
            return []
        return [self.model_copy(update={"modules": self.modules - 1}).robot()]

    def robot(self) -> SimulatedRobot:
        return robot_of(
            compile_model(self.mjcf(), is_file=False),
            [[f"hinge_{index}"] for index in range(self.modules)],
            messages=self.messages,
            period=self.period,
            seconds=self.seconds,
            reward_per_metre=1 / (self.modules * MODULE_LENGTH + 2 * RADIUS),
        )

    def mjcf(self) -> str:
        """A module is two halves with a hinge between them, so the halves of two neighbours are one link."""
        shares = [0.5, *[1.0] * (self.modules - 1), 0.5]
        solids = [
            f'<geom fromto="0 0 0 {share * MODULE_LENGTH} 0 0" mass="{share * MODULE_MASS}" '
            f'rgba="{_COLOURS[index % 2]}"/>'
            for index, share in enumerate(shares)
        ]
        links = "".join(
            f'<body pos="{shares[index] * MODULE_LENGTH} 0 0"><joint name="hinge_{index}" class="servo"/>{solid}'
            for index, solid in enumerate(solids[1:])
        )
        servos = "".join(f'<position joint="hinge_{index}"/>' for index in range(self.modules))
        length = self.modules * MODULE_LENGTH
        # The damping is the motor's back EMF: at its free speed, it takes all of the stall torque.
        return f"""<mujoco>
          <compiler angle="radian"/>
          <option timestep="{self.timestep}" integrator="implicitfast"/>
          <statistic extent="{length}"/>
          <default>
            <geom type="capsule" size="{RADIUS}" friction="{FRICTION}" solref="0.01 1"/>
            <position kp="{STIFFNESS}" ctrlrange="{-MAX_ANGLE} {MAX_ANGLE}"
                      forcerange="{-STALL_TORQUE} {STALL_TORQUE}"/>
            <default class="servo">
              <joint axis="0 1 0" range="{-MAX_ANGLE} {MAX_ANGLE}"
                     damping="{STALL_TORQUE / FREE_SPEED}" armature="{ROTOR_INERTIA}"/>
            </default>
          </default>
          <worldbody>
            <geom type="plane" size="0 0 1"/>
            <body pos="{-length / 2} 0 {RADIUS}">
              <joint type="slide" axis="1 0 0"/><joint type="slide" axis="0 0 1"/><joint axis="0 1 0"/>
              {solids[0]}{links}{"</body>" * self.modules}
            </body>
          </worldbody>
          <actuator>{servos}</actuator>
        </mujoco>"""


class MujocoFile(_Crawler):
    file: str
    joints: list[Annotated[list[str], Field(min_length=1)]] = Field(min_length=1, max_length=MAX_MODULES)
    sensors: list[list[str]] = Field(default_factory=list)
    min_height: float | None = None  # of the centre of mass; below it the episode ends
    # The start; by default the one named home, or else the first. Unset, it stays out of the stored table.
    keyframe: str | None = Field(default=None, exclude_if=lambda name: name is None)
    _path: Path
    _as_in_0_2: bool = False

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

    def as_in_0_2(self) -> Self:
        task = self.model_copy()
        task._as_in_0_2 = True
        return task

    def robot(self) -> SimulatedRobot:
        robot = robot_of(
            compile_model(str(self._path), is_file=True),
            self.joints,
            self.sensors,
            messages=self.messages,
            period=self.period,
            seconds=self.seconds,
            min_height=self.min_height,
            keyframe=self.keyframe,
        )
        rig = cast(Rig, robot.simulation)
        if self._as_in_0_2:
            return replace(robot, simulation=replace(rig, keyframe=None, scales_only_forcerange=True))
        require_a_scorable_body(rig)
        return robot
