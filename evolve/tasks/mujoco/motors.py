"""Servos and gear motors, from a data sheet's two figures to MuJoCo's joints and actuators."""

from dataclasses import dataclass
from typing import Any

import mujoco

TIMESTEP = 0.005  # of a model whose file names none; a quarter of a servo's frame
FULL_TORQUE_ERROR = 0.17  # rad: a servo pushes with all it has when it is about 10 degrees off
SPIN_UP_SECONDS = 0.025  # the time constant of an unloaded motor, which gives its rotor's inertia


@dataclass(frozen=True)
class Motor:
    stall_torque: float  # N m, or N on a slide
    free_speed: float  # rad/s, or m/s
    reports: bool = False  # a servo its angle, a gear motor its speed

    @property
    def back_emf(self) -> float:
        """As damping: at the free speed it takes all of the stall torque."""
        return self.stall_torque / self.free_speed


def add_servo(spec: Any, joint: Any, motor: Motor, full_torque_error: float = FULL_TORQUE_ERROR) -> None:
    """Its control is the target position, within the joint's range."""
    joint.damping[0] += motor.back_emf
    actuator = _add_actuator(spec, joint, motor, *joint.range)
    actuator.set_to_position(kp=motor.stall_torque / full_torque_error)


def add_gear_motor(spec: Any, joint: Any, motor: Motor) -> None:
    """Its control is the voltage, given as the speed that it would reach with no load."""
    actuator = _add_actuator(spec, joint, motor, -motor.free_speed, motor.free_speed)
    actuator.set_to_velocity(kv=motor.back_emf)


def _add_actuator(spec: Any, joint: Any, motor: Motor, low: float, high: float) -> Any:
    joint.armature += motor.back_emf * SPIN_UP_SECONDS
    return spec.add_actuator(
        name=joint.name,
        target=joint.name,
        trntype=mujoco.mjtTrn.mjTRN_JOINT,
        ctrlrange=[low, high],
        forcerange=[-motor.stall_torque, motor.stall_torque],
    )
