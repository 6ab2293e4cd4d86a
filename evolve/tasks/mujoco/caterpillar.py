"""A chain of servo hinges that crawls in the vertical plane."""

from pydantic import Field

from ...robot.task import MAX_MODULES, SimulatedRobot
from .tasks import ChainTask
lazy from .chain import chain_robot
lazy from .source import compile_mjcf

MODULE_LENGTH, MODULE_MASS, RADIUS = 0.08, 0.08, 0.015  # m, kg, m
STALL_TORQUE, FREE_SPEED, STIFFNESS, ROTOR_INERTIA = 0.2, 5.0, 1.0, 5e-4  # N m, rad/s, N m/rad, kg m^2
MAX_ANGLE, FRICTION = 1.0, 0.8
FEWEST_FOR_A_WAVE = 3
_COLOURS = ("0.17 0.63 0.17 1", "0.6 0.8 0.3 1")


class Caterpillar(ChainTask):
    modules: int = Field(default=5, ge=1, le=MAX_MODULES)
    timestep: float = Field(default=0.005, ge=1e-5, le=0.01)
    train_shorter: bool = True  # a gait evolved at one length often stalls with a module less

    def companions(self) -> list[SimulatedRobot]:
        if not self.train_shorter or self.modules <= FEWEST_FOR_A_WAVE:
            return []
        return [self.model_copy(update={"modules": self.modules - 1}).robot()]

    def robot(self) -> SimulatedRobot:
        return chain_robot(
            compile_mjcf(self.mjcf()),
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
