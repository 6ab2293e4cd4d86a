"""All that a task file needs: `from evoflash.task import Robot, Task, analog`."""

from .evolve.circuit.channels import Channel
from .evolve.tasks.channels import analog
from .evolve.tasks.maths import clip, sign, sincos, uniform, wrap
from .evolve.tasks.task import Robot, SimulatedRobot, Simulation, Task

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
