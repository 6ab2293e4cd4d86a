"""All that a task file needs: `from evoflash.task import Robot, Task, analog`."""

from .circuit.channels import Channel
from .evolve.robot.channels import analog
from .evolve.robot.maths import clip, sign, sincos, uniform, wrap
from .evolve.robot.task import Robot, SimulatedRobot, Simulation, Task

__all__ = [
    "Channel",
    "Robot",
    "SimulatedRobot",
    "Simulation",
    "Task",
    "analog",
    "clip",
    "sign",
    "sincos",
    "uniform",
    "wrap",
]
